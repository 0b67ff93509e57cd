//! Writes a table to a file, a batch at a time.

mod csv;
mod ipc;
mod parquet;
mod spool;

use std::fs::File;
use std::path::Path;

use arrow_array::{Array, RecordBatch};
use arrow_schema::SchemaRef;
use girih_tile::{Cancellation, Error, Result};

use super::stack::check_names;
use super::{DataType, Field, arrow_schema};
use crate::output::StagedFile;

/// A file that is being written. Nothing appears at its path before [`commit`](Self::commit), and dropping it leaves
/// nothing behind.
pub trait TableSink: Send {
    /// Adds rows. The batch has the [`arrow_schema()`] of the sink's fields.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Puts the file in place, whole.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// What differs between the formats.
trait Encoder: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

struct Sink {
    staged: StagedFile,
    schema: SchemaRef,
    encoder: Box<dyn Encoder>,
    bytes_noted: u64,
}

/// Starts to write a table in the format that the extension of `path` names. It buffers at most about `memory` bytes.
pub fn create(path: &Path, fields: &[Field], memory: usize) -> Result<Box<dyn TableSink>> {
    let refuse = |cause: String| Error::Value(format!("{}: {cause}", path.display()));
    check_names(fields).map_err(refuse)?;
    if let Some(field) = fields.iter().find(|field| matches!(field.data_type, DataType::Other(_))) {
        return Err(refuse(format!(
            "the column {:?} is {}, which cannot be written; drop it",
            field.name, field.data_type
        )));
    } else if fields.is_empty() {
        return Err(refuse("a table without columns cannot be written".into()));
    }
    type Start = fn(File, &Path, &[Field], usize) -> Result<Box<dyn Encoder>>;
    let start: Start = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("parquet") => parquet::start,
        Some("csv") => |file, path, fields, _| csv::start(file, path, fields, b','),
        Some("tsv") => |file, path, fields, _| csv::start(file, path, fields, b'\t'),
        Some("arrow" | "feather") => ipc::start,
        _ => return Err(refuse("a table is written as .parquet, .csv, .tsv, .arrow or .feather".into())),
    };
    let staged = StagedFile::create(path)?;
    let encoder = start(staged.file().try_clone().map_err(|error| staged.error(error))?, path, fields, memory)?;
    Ok(Box::new(Sink { staged, schema: arrow_schema(fields), encoder, bytes_noted: 0 }))
}

impl Sink {
    /// Waits if the disk has fallen behind.
    fn note_growth(staged: &mut StagedFile, bytes_noted: &mut u64) -> Result<()> {
        let bytes = staged.file().metadata().map_err(|error| staged.error(error))?.len();
        staged.note_written(bytes - std::mem::replace(bytes_noted, bytes), &Cancellation::default())
    }
}

impl TableSink for Sink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let declared = self.schema.fields().iter().map(|field| field.data_type());
        if !batch.columns().iter().map(|column| column.data_type()).eq(declared) {
            return Err(Error::Internal(format!("a batch of {} is written as {}", batch.schema(), self.schema)));
        }
        self.encoder.write(batch)?;
        Self::note_growth(&mut self.staged, &mut self.bytes_noted)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self { mut staged, encoder, mut bytes_noted, .. } = *self;
        encoder.finish()?;
        Self::note_growth(&mut staged, &mut bytes_noted)?;
        staged.commit()
    }
}

/// What the batch's own rows take, if it is a slice.
fn bytes_of(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum()
}

/// Slices that take about `bytes` or less, or else have one row.
fn slices(batch: &RecordBatch, bytes: usize, most_rows: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    let step = rows.div_ceil(bytes_of(batch).div_ceil(bytes.max(1)).max(1)).clamp(1, most_rows);
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
}
