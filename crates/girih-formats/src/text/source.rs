//! Reads tiles of float64 from a text table.

use std::sync::Arc;

use girih_tile::{
    Access, DType, Decoding, Descriptor, IoContext, Layout, Order, Region, Result, Skipped, Span, TileMut, TileSource,
};

use super::cursor::{BUFFER_BYTES, Cursor, Field};
use super::fault::{Fault, Parsed};
use super::guard::names_totals;
use super::index::Index;
use super::names;
use super::number::NOT_A_NUMBER;
use super::rows::parse_row;
use super::table::Table;
use crate::bounds::{check_tile, elements};
use crate::input::{Input, excerpt};
use crate::{Contents, OpenOptions};

const BYTES_PER_MICROSECOND: u64 = 600;

#[derive(Debug)]
pub struct TextSource {
    input: Arc<Input>,
    table: Table,
    index: Index,
    shape: [usize; 2],
    /// The options that were not left to detection.
    choices: Vec<(String, String)>,
}

impl TextSource {
    pub fn open(input: Input, options: &OpenOptions) -> Result<Contents> {
        let input = Arc::new(input);
        let placed = |fault: Box<Fault>| fault.into_error(&input, &options.cancellation);
        let (table, index) = study(&input, options).map_err(placed)?;
        let labels = names::of_table(&input, &table, index.records, options).map_err(placed)?;
        let source = Self { shape: [index.records, table.columns], input, table, index, choices: choices(options) };
        Ok(Contents { labels, ..Contents::dense(Arc::new(source)) })
    }

    fn whole(&self) -> Layout {
        Layout::dense(DType::F64, Region::whole(&self.shape), Order::RowMajor)
    }

    fn parse(&self, cursor: &mut Cursor, skipped_rows: usize, columns: Span, values: &mut [f64]) -> Parsed<()> {
        for (position, row) in values.chunks_exact_mut(columns.len()).enumerate() {
            go_to_row(cursor, if position == 0 { skipped_rows } else { 0 }, &self.input)?;
            parse_row(cursor, &self.table, columns, row)?;
        }
        Ok(())
    }
}

fn choices(options: &OpenOptions) -> Vec<(String, String)> {
    let character = |byte: u8| char::from(byte).to_string();
    let given = [
        ("columns", options.columns.as_ref().map(|names| format!("{names:?}"))),
        ("header", options.header.map(|header| header.to_string())),
        ("row_names", options.row_names.map(|names| names.to_string())),
        ("delimiter", options.delimiter.map(character)),
        ("decimal", options.decimal.map(character)),
    ];
    given.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// Most bad files show it in their first rows or their last, so those are checked before any work starts.
fn study(input: &Input, options: &OpenOptions) -> Parsed<(Table, Index)> {
    let table = Table::detect(input, options)?;
    let check_row = |cursor: &mut Cursor| parse_row(cursor, &table, Span::new(0, 0), &mut []);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut cursor = Cursor::new(input, table.body.clone(), table.delimiter, &mut buffer, &options.cancellation);
    for _ in 0..table.sampled_rows {
        go_to_row(&mut cursor, 0, input)?;
        check_row(&mut cursor).map_err(|fault| suggest_picking(fault, &table))?;
    }
    let (index, _) = Index::build(input, table.body.clone(), &table, options)?;
    if let last @ 1.. = index.records.saturating_sub(1) {
        let (bytes, mark) = index.locate(Span::new(last, last + 1));
        cursor.seek(bytes.start);
        go_to_row(&mut cursor, last - mark.items, input)?;
        if table.has_row_names {
            refuse_totals(&mut cursor)?;
        }
        check_row(&mut cursor)?;
    }
    Ok((table, index))
}

/// Text in the first rows is likelier to be a column of its own than damage.
fn suggest_picking(mut fault: Box<Fault>, table: &Table) -> Box<Fault> {
    if let Fault::Content { cause, .. } = &mut *fault
        && cause.ends_with(NOT_A_NUMBER)
        && table.header.is_some()
        && table.picks.is_none()
    {
        cause.push_str("; if its column is text, pick the others with the `columns` option");
    }
    fault
}

/// Moves past some rows to the start of one that the file is known to have.
fn go_to_row(cursor: &mut Cursor, mut skipped_rows: usize, input: &Input) -> Parsed<()> {
    while cursor.next_record()? {
        if skipped_rows == 0 {
            return Ok(());
        }
        cursor.skip_record()?;
        skipped_rows -= 1;
    }
    Err(input.changed().into())
}

/// A spreadsheet's totals would pass for one more sample, and outweigh all the others.
fn refuse_totals(cursor: &mut Cursor) -> Parsed<()> {
    let Field { text, offset, .. } = cursor.field()?;
    if names_totals(text) {
        let advice = "remove it if it holds totals, or rename it if it is data";
        return Err(Fault::in_line(offset, format!("the last row is named {}; {advice}", excerpt(text))));
    }
    cursor.seek(offset);
    Ok(())
}

impl TileSource for TextSource {
    fn dtype(&self) -> DType {
        DType::F64
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        Access {
            order: Order::RowMajor,
            stored_bytes: self.input.bytes,
            decoding: Some(Decoding {
                chunk: [self.index.widest_gap, self.shape[1]].into_iter().collect(),
                is_regular: false,
                microseconds: self.input.bytes / BYTES_PER_MICROSECOND,
            }),
            workspace_bytes: BUFFER_BYTES,
        }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole(), tile)?;
        if tile.region().volume() == 0 {
            return Ok(0);
        }
        let (rows, columns) = (tile.region()[0], tile.region()[1]);
        let ((bytes, mark), values) = (self.index.locate(rows), elements(tile)?);
        Cursor::read(&self.input, bytes, self.table.delimiter, context, |cursor| {
            self.parse(cursor, rows.start - mark.items, columns, values)
        })
    }

    fn prefetch(&self, region: &Region) {
        if region.volume() > 0 && self.whole().region().contains(region) {
            self.index.prefetch(&self.input, region[0]);
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(Descriptor { options: self.choices.clone(), ..self.input.descriptor("csv") })
    }

    fn skipped(&self) -> Skipped {
        Skipped { titles: self.table.titles, header: self.table.header.is_some(), row_names: self.table.has_row_names }
    }
}
