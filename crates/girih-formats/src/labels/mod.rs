//! Ways to make [`Labels`], and to walk them.

mod cell;
mod cursor;
mod stacked;

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use girih_tile::{Error, Result};

pub use self::cell::{as_text, write_cell};
pub use self::cursor::Cursor;
pub use self::stacked::stacked;
use crate::{Batches, Labels};

/// The most rows in a batch that is made here.
pub const BATCH_ROWS: usize = 16 << 10;
/// A batch of text ends once it has this many bytes.
const BATCH_BYTES: usize = 2 << 20;

struct Lazy<Start> {
    schema: SchemaRef,
    start: Start,
}

impl<Start> fmt::Debug for Lazy<Start> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.schema.fields().iter().map(|field| field.name())).finish()
    }
}

impl<Start: Fn() -> Result<Batches<'static>> + Send + Sync> Labels for Lazy<Start> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn batches(self: Arc<Self>) -> Result<Batches<'static>> {
        (self.start)()
    }
}

/// Labels whose batches `start` gives, each time that they are read.
pub fn from_batches(
    schema: SchemaRef,
    start: impl Fn() -> Result<Batches<'static>> + Send + Sync + 'static,
) -> Arc<dyn Labels> {
    Arc::new(Lazy { schema, start })
}

/// Labels that are in memory. Each batch must have this schema.
pub fn in_memory(schema: SchemaRef, batches: Vec<RecordBatch>) -> Arc<dyn Labels> {
    from_batches(schema, move || {
        let slices = |batch: RecordBatch| {
            let rows = batch.num_rows();
            (0..rows).step_by(BATCH_ROWS).map(move |start| Ok(batch.slice(start, BATCH_ROWS.min(rows - start))))
        };
        Ok(Box::new(batches.clone().into_iter().flat_map(slices)))
    })
}

fn from_batch(batch: RecordBatch) -> Arc<dyn Labels> {
    in_memory(batch.schema(), vec![batch])
}

/// One column of text that is in memory.
pub fn from_names(column: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Arc<dyn Labels> {
    let names: ArrayRef = Arc::new(StringArray::from_iter_values(names.into_iter().collect::<Vec<_>>()));
    from_batch(RecordBatch::try_new(text_schema(&[column]), vec![names]).expect("the column is of text"))
}

/// One column of text, which `start` yields each time that it is read.
pub fn from_strings<Names>(column: &str, start: impl Fn() -> Result<Names> + Send + Sync + 'static) -> Arc<dyn Labels>
where
    Names: Iterator<Item = Result<String>> + Send + 'static,
{
    from_rows(&[column], move || Ok(start()?.map(|name| name.map(|name| [name]))))
}

/// Columns of text, whose rows `start` yields each time that they are read. A short row ends in nulls.
pub fn from_rows<Rows, Row>(
    columns: &[&str],
    start: impl Fn() -> Result<Rows> + Send + Sync + 'static,
) -> Arc<dyn Labels>
where
    Rows: Iterator<Item = Result<Row>> + Send + 'static,
    Row: AsRef<[String]>,
{
    let schema = text_schema(columns);
    from_batches(schema.clone(), move || {
        let (mut rows, schema) = (start()?.fuse(), schema.clone());
        Ok(Box::new(std::iter::from_fn(move || text_batch(&schema, &mut rows).transpose())))
    })
}

fn text_schema(columns: &[&str]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(|&name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>()))
}

fn text_batch<Row: AsRef<[String]>>(
    schema: &SchemaRef,
    rows: &mut impl Iterator<Item = Result<Row>>,
) -> Result<Option<RecordBatch>> {
    let mut columns: Vec<_> = schema.fields().iter().map(|_| StringBuilder::new()).collect();
    let (mut count, mut bytes) = (0, 0);
    while count < BATCH_ROWS && bytes < BATCH_BYTES {
        let Some(row) = rows.next().transpose()? else { break };
        let cells = row.as_ref();
        columns.iter_mut().enumerate().for_each(|(position, column)| column.append_option(cells.get(position)));
        (count, bytes) = (count + 1, bytes + cells.iter().map(String::len).sum::<usize>());
    }
    let columns = columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect();
    (count > 0).then(|| batch(schema, columns)).transpose()
}

/// A batch of columns that were made to match `schema`.
pub fn batch(schema: &SchemaRef, columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    RecordBatch::try_new(schema.clone(), columns).map_err(|error: ArrowError| Error::Internal(error.to_string()))
}
