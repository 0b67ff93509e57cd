//! Parses the footer, and checks the row groups that it lists.

use std::fmt::Display;

use girih_tile::{Error, Result, Span, format_bytes};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy, RowGroupMetaData,
};

use super::chunk::Chunk;
use super::{MAGIC, thrift};
use crate::OpenOptions;
use crate::input::Input;

const MOST_FOOTER_BYTES: usize = 256 << 20;
/// A parsed footer is up to this many times as large as the stored one.
const PARSED_GROWTH: usize = 12;
/// What parsing may take under any memory limit.
const FREE_BYTES: usize = 32 << 20;
/// The crate recurses into groups, and so would overflow the stack.
const MOST_DEPTH: usize = 100;
/// Each leaf holds the names of all the groups around it. This many copies are made of them, and each takes so much more.
const NAME_COPIES: usize = 3;
const NAME_BYTES: usize = 32;

pub struct Metadata<'a> {
    input: &'a Input,
    pub parsed: ParquetMetaData,
    /// Where the footer starts.
    data_end: u64,
}

/// A row group that has rows.
pub struct Group<'a> {
    file: &'a Metadata<'a>,
    number: usize,
    pub parsed: &'a RowGroupMetaData,
    pub rows: Span,
}

impl<'a> Metadata<'a> {
    pub fn read(input: &'a Input, options: &OpenOptions) -> Result<Self> {
        parse(input, options).map(|(parsed, data_end)| Self { input, parsed, data_end })
    }

    pub fn for_each_group(&self, mut visit: impl FnMut(Group<'_>) -> Result<()>) -> Result<()> {
        let (input, mut total) = (self.input, 0usize);
        for (number, parsed) in self.parsed.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0) {
            let end = usize::try_from(parsed.num_rows()).ok().and_then(|rows| rows.checked_add(total));
            let end =
                end.ok_or_else(|| input.error(format!("row group {number} claims {} rows", parsed.num_rows())))?;
            visit(Group { file: self, number, parsed, rows: Span::new(total, end) })?;
            total = end;
        }
        match self.parsed.file_metadata().num_rows() {
            // Some writers leave the total at zero.
            claimed if claimed == 0 || i64::try_from(total) == Ok(claimed) => Ok(()),
            claimed => Err(input.error(format!("the footer claims {claimed} rows, but its groups have {total}"))),
        }
    }
}

impl Group<'_> {
    /// Of the leaf at this position, which errors call `name`.
    pub fn chunk(&self, position: usize, name: &str) -> Result<Chunk> {
        Chunk::new(self.parsed.column(position), self.rows.len(), self.file.data_end)
            .map_err(|cause| self.file.input.error(format!("the column {name:?} in row group {} {cause}", self.number)))
    }
}

/// Also returns where the footer starts.
fn parse(input: &Input, options: &OpenOptions) -> Result<(ParquetMetaData, u64)> {
    let mut tail = [0; 8];
    if input.bytes >= 12 {
        input.read_at(&mut tail, input.bytes - 8)?;
    }
    let [a, b, c, d, ending @ ..] = tail;
    if ending != MAGIC {
        let cause = "the file starts as Parquet does, but has no footer: it is truncated, or is still being written";
        return Err(input.error(cause));
    }
    let length = u32::from_le_bytes([a, b, c, d]) as usize;
    let size = format_bytes(length as u64);
    if length as u64 > input.bytes - 12 {
        return Err(input.error(format!("the footer claims {size}, which is more than the file has")));
    }
    if length > MOST_FOOTER_BYTES {
        return Err(input.error(format!("the footer has {size}, and Girih reads those of up to 256 MiB")));
    }
    let check_room = |needed: usize| {
        if options.memory == 0 || needed <= options.memory.saturating_add(FREE_BYTES) {
            return Ok(());
        }
        let (path, needed) = (input.path.display(), format_bytes(needed as u64));
        Err(Error::MemoryLimit(format!(
            "{path}: parsing its footer of {size} needs {needed} of memory; raise the `memory` option"
        )))
    };
    check_room(length * PARSED_GROWTH)?;
    let (mut bytes, start) = (vec![0; length], input.bytes - 8 - length as u64);
    input.read_at(&mut bytes, start)?;
    let damaged = |cause: &dyn Display| input.error(format!("the footer at byte {start} is damaged: {cause}"));
    let (depth, path_bytes) = measure_schema(&bytes).ok_or_else(|| damaged(&"its schema cannot be read"))?;
    if depth > MOST_DEPTH {
        return Err(input.error(format!("the schema nests its groups beyond the limit of {MOST_DEPTH} levels")));
    }
    check_room(path_bytes.saturating_mul(NAME_COPIES))?;
    let skipping = ParquetMetaDataOptions::new()
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let parsed = ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&skipping));
    Ok((parsed.map_err(|error| damaged(&error))?, start))
}

/// How deep its groups are nested, as far as the limit, and the bytes in the paths of all its leaves.
fn measure_schema(mut rest: &[u8]) -> Option<(usize, usize)> {
    thrift::seek(&mut rest, 2, thrift::LIST)?;
    // The children that each open group still lacks, and the bytes in its path.
    let (mut open, mut depth, mut all) = (Vec::<(i64, usize)>::new(), 0, 0usize);
    for _ in 0..thrift::start_list(&mut rest)?.0 {
        let (mut name, mut children) = (0, 0);
        thrift::walk(&mut rest, &mut |path, value| {
            match path {
                [4] => name = usize::try_from(u32::try_from(value).ok()?).ok()?,
                [5] => children = value,
                _ => {}
            }
            Some(())
        })?;
        let bytes = open.last_mut().map_or(0, |(lacking, above)| {
            *lacking -= 1;
            *above + name + NAME_BYTES
        });
        if children > 0 {
            open.push((children, bytes));
            depth = depth.max(open.len());
        } else {
            all = all.saturating_add(bytes);
        }
        while open.pop_if(|(lacking, _)| *lacking == 0).is_some() {}
        if depth > MOST_DEPTH {
            break;
        }
    }
    Some((depth, all))
}
