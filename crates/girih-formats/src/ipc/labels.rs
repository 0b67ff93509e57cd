//! Reads the columns that are labels, some rows of a batch at a time.

use std::sync::Arc;

use arrow_array::ArrayRef;
use girih_tile::{Result, Span};

use super::batch::Batch;
use super::cells::{Cells, update_dictionary};
use super::index::Index;
use crate::columnar::PIECE;

pub struct LabelReader {
    index: Arc<Index>,
    columns: Vec<usize>,
    row: usize,
    /// The batch that has `row`, and a reader for each column.
    open: Option<(Batch, Vec<Cells>)>,
    /// For each column: the values of its dictionary, and the number of the file's dictionaries that were looked at.
    dictionaries: Vec<(Option<ArrayRef>, usize)>,
}

impl LabelReader {
    pub fn new(index: Arc<Index>, columns: Vec<usize>) -> Self {
        Self { dictionaries: vec![(None, 0); columns.len()], index, columns, row: 0, open: None }
    }

    pub fn next(&mut self) -> Result<Option<(usize, Vec<ArrayRef>)>> {
        let index = &*self.index;
        let Some((offset, all)) = index.batches(Span::new(self.row, self.row + 1)).next() else { return Ok(None) };
        let fields = || self.columns.iter().map(|&column| &index.fields[column]);
        let open = match self.open.take().filter(|(batch, _)| batch.offset == offset) {
            Some(open) => open,
            None => {
                let batch = Batch::read(&index.input, offset)?;
                let cells =
                    fields().map(|field| Cells::new(&batch, field.place, &field.data_type)).collect::<Result<_>>()?;
                (batch, cells)
            }
        };
        let (batch, cells) = self.open.insert(open);
        let rows = Span::new(self.row - all.start, all.len().min(self.row - all.start + PIECE));
        let mut columns = Vec::new();
        for ((field, cells), (values, seen)) in fields().zip(cells).zip(&mut self.dictionaries) {
            update_dictionary((&index.input, &index.dictionaries), field, offset, values, seen)?;
            columns.push(cells.read(batch, rows, values.as_ref())?);
        }
        self.row += rows.len();
        Ok(Some((rows.len(), columns)))
    }
}
