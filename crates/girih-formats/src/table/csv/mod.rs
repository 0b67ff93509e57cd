//! Delimited text as tables: CSV, TSV and lists of edges.
//!
//! `layout` looks at the first lines. The index of the array reader then scans the whole file on all threads, and
//! `inference` sees every field on the way. A read parses whole `block`s, which the other columns find in the cache.

mod block;
mod dialect;
mod inference;
mod layout;
mod values;

use std::collections::HashMap;

use girih_tile::{DType, Error, Result, Span};

use self::block::Cells;
use self::dialect::Piece;
use self::inference::{Scanner, Seen};
use self::layout::Layout;
use super::handle::Handle;
use super::shard::{Cost, Extent, Facts, Read, Shard};
use super::{DataType, Field, MOST_DIGITS, StringBatch, Visit};
use crate::OpenOptions;
use crate::bounds::not_dense;
use crate::input::Input;
use crate::text::{BUFFER_BYTES, Fault, Index};

const BYTES_PER_MICROSECOND: u64 = 400;
/// Enough for all the columns of a tile, which is what a thread reads before it moves on.
const KEPT_BYTES: usize = 12 << 20;

/// How to read text as a table. Whatever is `None` is detected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CsvOptions {
    /// What stands between fields. A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    /// Whether the first row has the names of the columns.
    pub header: Option<bool>,
    /// The words for a null in every column, in place of `NA` and the like in columns that are not text.
    pub null_values: Option<Vec<String>>,
    /// The types of the columns with these names.
    pub types: Vec<(String, DataType)>,
    /// What a line that is to be skipped starts with. If it is empty, none is skipped.
    pub comment: Option<String>,
    /// New names for the first columns.
    pub names: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct CsvShard {
    file: Handle,
    bytes: u64,
    scanner: Scanner,
    index: Index,
    fields: Vec<Field>,
    seen: Vec<Seen>,
}

impl CsvShard {
    /// Its types are open until they are [settled](settle_types).
    pub fn open(input: &Input, file: Handle, options: &OpenOptions, csv: &CsvOptions) -> Result<Self> {
        if let Some(byte) = csv.separator.filter(|byte| !byte.is_ascii() || b"\"\r\n".contains(byte)) {
            return Err(Error::Value(format!("'{}' cannot be a separator", byte.escape_ascii())));
        }
        let placed = |fault: Box<Fault>| fault.into_error(input, &options.cancellation);
        let Layout { dialect, body, names } = Layout::detect(input, csv).map_err(placed)?;
        let scanner = Scanner { dialect, null_values: csv.null_values.clone() };
        let (index, summaries) = Index::build(input, body, &scanner, options).map_err(placed)?;
        let mut seen = vec![Seen::NOTHING; names.len()];
        for summary in summaries {
            seen.iter_mut().zip(summary.columns).for_each(|(seen, more)| *seen = seen.and(more));
        }
        let fields = names.into_iter().map(|name| Field::new(name, DataType::String)).collect();
        Ok(Self { file, bytes: input.bytes, scanner, index, fields, seen })
    }

    /// The most that these columns of a block take once they are parsed. Latin-1 doubles as UTF-8.
    fn block_bytes(&self, rows: usize, text_bytes: usize, projected: &[usize]) -> usize {
        let has_strings = projected.iter().any(|&column| self.fields[column].data_type == DataType::String);
        9 * (rows + 2) * projected.len() + if has_strings { 2 * text_bytes } else { 0 }
    }

    /// Shows `visit` the column in each block that has some of the rows, and those rows as the block counts them.
    fn for_each_block(&self, read: &Read<'_>, mut visit: impl FnMut(&Cells, Span) -> Result<()>) -> Result<u64> {
        let place = read.projected.binary_search(&read.column).map_err(|_| not_dense())?;
        let (mut row, mut bytes_read) = (read.rows.start, 0);
        while row < read.rows.end {
            let marks @ [from, to] = self.index.around(row);
            let block = read.cached([from.items, 0, 0], || {
                bytes_read += to.offset - from.offset;
                block::parse(self, &*self.file.get(read.io.cancellation)?, marks, read.projected, read.io)
            })?;
            let end = to.items.min(read.rows.end);
            visit(&block[place], Span::new(row - from.items, end - from.items))?;
            row = end;
        }
        Ok(bytes_read)
    }

    fn copy(&self, read: &Read<'_>, mut rest: &mut [u8], of: fn(&Cells) -> &[u8]) -> Result<u64> {
        let size = rest.len() / read.rows.len();
        self.for_each_block(read, |cells, rows| {
            let target = rest.split_off_mut(..rows.len() * size).ok_or_else(not_dense)?;
            target.copy_from_slice(&of(cells)[rows.start * size..rows.end * size]);
            Ok(())
        })
    }
}

/// Gives each column the type that was stated, or else the one that fits its values in all the shards.
pub fn settle_types(shards: &mut [CsvShard], options: &CsvOptions) -> Result<()> {
    let mut all = HashMap::<String, Seen>::new();
    for (field, &seen) in shards.iter().flat_map(|shard| shard.fields.iter().zip(&shard.seen)) {
        all.entry(field.name.clone()).and_modify(|all| *all = all.and(seen)).or_insert(seen);
    }
    let mut types: HashMap<_, _> = all.into_iter().map(|(name, seen)| (name, seen.data_type())).collect();
    for (name, stated) in &options.types {
        let Some(data_type) = types.get_mut(name) else {
            let names: Vec<_> = shards.iter().take(1).flat_map(|it| &it.fields).take(20).map(|it| &it.name).collect();
            return Err(Error::Value(format!("a type is given for {name:?}, but the columns are {names:?}")));
        };
        *data_type = match *stated {
            DataType::Number(DType::F16) => DType::F32.into(),
            DataType::Decimal { precision, .. } if precision > MOST_DIGITS => DType::F64.into(),
            DataType::Decimal { precision, scale } if precision > 0 && scale <= precision => stated.clone(),
            DataType::Decimal { .. } | DataType::Null | DataType::Other(_) => {
                return Err(Error::Type(format!("the column {name:?} cannot be read from text as {stated}")));
            }
            _ => stated.clone(),
        };
    }
    for field in shards.iter_mut().flat_map(|shard| &mut shard.fields) {
        field.data_type = types[&field.name].clone();
    }
    Ok(())
}

impl Shard for CsvShard {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn parts(&self) -> Vec<usize> {
        vec![self.index.items]
    }

    fn facts(&self, _: usize, column: usize) -> Facts {
        let (seen, data_type) = (self.seen[column], &self.fields[column].data_type);
        let extent = match seen.extent(data_type) {
            Some([least, most]) if least <= most => Extent::Integers(least.into(), most.into()),
            Some(_) => Extent::Empty,
            None => Extent::Unknown,
        };
        Facts { may_have_nulls: seen.may_have_nulls(data_type), extent }
    }

    /// The columns of a projection share one parse.
    fn cost(&self, _: usize, projected: &[usize]) -> Result<Cost> {
        let (rows, text_bytes, columns) = (self.index.widest_gap, self.index.widest_bytes(), projected.len().max(1));
        let (block, stored_bytes) = (self.block_bytes(rows, text_bytes, projected), self.bytes / columns as u64);
        // A record that does not fit the buffer is gathered apart from it.
        let splitting = BUFFER_BYTES + 2 * (text_bytes + size_of::<Piece>() * self.fields.len());
        let all = 2 * self.block_bytes(self.index.items, self.bytes as usize, projected);
        Ok(Cost {
            stored_bytes,
            chunk_rows: rows,
            microseconds: stored_bytes / BYTES_PER_MICROSECOND,
            workspace_bytes: splitting + block,
            kept_bytes: KEPT_BYTES.min(all).max(2 * block).div_ceil(columns),
            ahead_bytes: 0,
        })
    }

    fn numbers(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        self.copy(read, target, |cells| &cells.numbers)
    }

    fn validity(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        self.copy(read, target, |cells| &cells.validity)
    }

    fn strings(&self, read: &Read<'_>, visit: Visit<'_>) -> Result<u64> {
        self.for_each_block(read, |cells, rows| {
            let strings = cells.strings.as_ref().ok_or_else(not_dense)?.slice(rows.start, rows.len());
            visit(StringBatch { strings: &strings, picks: None })
        })
    }

    fn prefetch(&self, _: usize, _: usize, rows: Span) {
        if let Some(input) = self.file.if_open() {
            self.index.prefetch(&input, rows);
        }
    }
}
