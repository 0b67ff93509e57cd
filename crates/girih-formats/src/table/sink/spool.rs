//! Holds batches in a file without a name, from which they come back a column at a time.

use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use girih_tile::private_file_in;
use parquet::errors::{ParquetError, Result};

pub(super) struct Spool {
    file: File,
    /// For each time that batches were added, where each column's stream starts.
    starts: Vec<Vec<u64>>,
    end: u64,
}

impl Spool {
    pub fn beside(output: &Path) -> Result<Self> {
        let file = private_file_in(&std::path::absolute(output)?.with_file_name(""))?;
        Ok(Self { file, starts: Vec::new(), end: 0 })
    }

    /// The number of streams, each of which takes a word of memory.
    pub fn pieces(&self) -> usize {
        self.starts.iter().map(Vec::len).sum()
    }

    /// There must be a batch, and nothing may have been read back yet.
    pub fn add(&mut self, batches: &[RecordBatch]) -> Result<()> {
        let mut starts = Vec::new();
        for column in 0..batches[0].num_columns() {
            let bytes = stream_of(batches, column).map_err(failure)?;
            self.file.write_all(&bytes)?;
            starts.push(self.end);
            self.end += bytes.len() as u64;
        }
        self.starts.push(starts);
        Ok(())
    }

    /// Shows `visit` the column of every batch, in order.
    pub fn read(&self, column: usize, mut visit: impl FnMut(&ArrayRef) -> Result<()>) -> Result<()> {
        for starts in &self.starts {
            (&self.file).seek(SeekFrom::Start(starts[column]))?;
            let mut batches = StreamReader::try_new(BufReader::new(&self.file), None).map_err(failure)?;
            batches.try_for_each(|batch| visit(batch.map_err(failure)?.column(0)))?;
        }
        Ok(())
    }
}

fn stream_of(batches: &[RecordBatch], column: usize) -> Result<Vec<u8>, ArrowError> {
    let mut stream = StreamWriter::try_new(Vec::new(), &batches[0].schema_ref().project(&[column])?)?;
    batches.iter().try_for_each(|batch| stream.write(&batch.project(&[column])?))?;
    stream.into_inner()
}

fn failure(error: ArrowError) -> ParquetError {
    if let ArrowError::IoError(_, cause) = error { cause.into() } else { ParquetError::External(error.into()) }
}
