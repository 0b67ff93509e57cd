//! Writes Parquet. Batches are held until they make a row group, which is then encoded a column at a time.
//!
//! The footer stays in memory, and grows with the groups. Once it has some size, a group gathers more batches on disk.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use girih_tile::{DType, Error, Result, Span};
use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::spool::Spool;
use super::{Encoder, slices};
use crate::columnar::PIECE;
use crate::parquet::writing::{GROUP_ROWS, element_type, failure, label_type, mismatch, properties, write};
use crate::table::parquet::ARROW_SCHEMA;
use crate::table::{DataType, Field, TimeUnit, arrow_schema, memory};

const GROUP_BYTES: std::ops::RangeInclusive<usize> = 256 << 10..=128 << 20;
const PAGE_BYTES: usize = 256 << 10;
/// What the writer keeps for the footer of each column in each row group.
const CHUNK_BYTES: usize = 1000;
/// The footer may take this much beyond the memory limit, and so many times the writer's share of it.
const FREE_FOOTER_BYTES: usize = 20 << 20;
const FOOTER_SHARES: usize = 3;
/// Groups are gathered on disk once so many chunks have been written, in at most so many pieces.
const FEW_CHUNKS: usize = 2000;
const MOST_PIECES: usize = 1 << 19;

struct ParquetEncoder {
    path: PathBuf,
    writer: SerializedFileWriter<File>,
    types: Vec<DataType>,
    group_bytes: usize,
    most_groups: usize,
    held: Vec<RecordBatch>,
    held_bytes: usize,
    /// The batches of the same group that came before those held.
    spool: Option<Spool>,
    spooled_bytes: usize,
    /// Of all the group's batches.
    rows: usize,
}

pub(super) fn start(file: File, path: &Path, fields: &[Field], memory: usize) -> Result<Box<dyn Encoder>> {
    let (failed, schema) = (|error| failure(path, error), arrow_schema(fields));
    // A stream that has no batch yet is its schema.
    let hint = StreamWriter::try_new(Vec::new(), &schema).map_err(|error| Error::Internal(error.to_string()))?;
    let hint = KeyValue::new(ARROW_SCHEMA.into(), BASE64_STANDARD.encode(hint.get_ref()));
    // The rest is for a column's encoder, which holds the pages of a chunk until its dictionary is complete.
    let group_bytes = (memory / 2).clamp(*GROUP_BYTES.start(), *GROUP_BYTES.end());
    let properties = properties(PAGE_BYTES.min(group_bytes / 8)).set_key_value_metadata(Some(vec![hint]));
    let columns = fields.iter().zip(schema.fields()).map(|(field, arrow)| stored_type(field, arrow).map(Arc::new));
    let root = Type::group_type_builder("schema").with_fields(columns.collect::<Result<_, _>>().map_err(failed)?);
    let writer = SerializedFileWriter::new(file, Arc::new(root.build().map_err(failed)?), Arc::new(properties.build()));
    Ok(Box::new(ParquetEncoder {
        path: path.into(),
        writer: writer.map_err(failed)?,
        types: fields.iter().map(|field| field.data_type.clone()).collect(),
        group_bytes,
        most_groups: memory.saturating_mul(FOOTER_SHARES).saturating_add(FREE_FOOTER_BYTES)
            / CHUNK_BYTES
            / fields.len(),
        held: Vec::new(),
        held_bytes: 0,
        spool: None,
        spooled_bytes: 0,
        rows: 0,
    }))
}

fn stored_type(Field { name, data_type, .. }: &Field, arrow: &arrow_schema::Field) -> Result<Type, ParquetError> {
    let annotated = |physical, logical| Type::primitive_type_builder(name, physical).with_logical_type(Some(logical));
    match *data_type {
        DataType::Null => annotated(Physical::INT32, LogicalType::Unknown).build(),
        DataType::Duration(_) => Type::primitive_type_builder(name, Physical::INT64).build(),
        DataType::Decimal { precision, scale } => {
            let builder = annotated(Physical::INT64, LogicalType::decimal(scale.into(), precision.into()));
            builder.with_precision(precision.into()).with_scale(scale.into()).build()
        }
        DataType::Number(dtype) => element_type(name, dtype, Repetition::OPTIONAL),
        _ => label_type(name, arrow.data_type()),
    }
}

impl ParquetEncoder {
    /// Frees the memory of the batches that are held.
    fn make_room(&mut self) -> Result<()> {
        let is_small = self.spooled_bytes + 2 * self.group_bytes <= *GROUP_BYTES.end()
            && self.spool.as_ref().map_or(0, Spool::pieces) < MOST_PIECES;
        match is_small && (self.writer.flushed_row_groups().len() + 1) * self.types.len() > FEW_CHUNKS {
            true => self.spool_held().map_err(|error| failure(&self.path, error)),
            false => self.flush(),
        }
    }

    fn spool_held(&mut self) -> Result<(), ParquetError> {
        if !self.held.is_empty() {
            let spool = self.spool.take().map_or_else(|| Spool::beside(&self.path), Ok)?;
            self.spool.insert(spool).add(&std::mem::take(&mut self.held))?;
            self.spooled_bytes += std::mem::take(&mut self.held_bytes);
        }
        Ok(())
    }

    /// Ends the row group.
    fn flush(&mut self) -> Result<()> {
        if self.held.is_empty() && self.spool.is_none() {
            return Ok(());
        }
        if self.writer.flushed_row_groups().len() >= self.most_groups {
            return Err(Error::MemoryLimit(format!(
                "{}: the footer for {} columns in {} row groups is too much for the memory limit; raise the \
                 `memory` option, or write an .arrow file",
                self.path.display(),
                self.types.len(),
                self.most_groups + 1,
            )));
        }
        self.write_group().map_err(|error| failure(&self.path, error))
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.writer.next_row_group()?;
        for (column, data_type) in self.types.iter().enumerate() {
            let mut writer = group.next_column()?.ok_or_else(mismatch)?;
            let mut write = |array: &ArrayRef| {
                let mut pieces = Span::new(0, array.len()).chunks(PIECE);
                pieces.try_for_each(|rows| write_piece(writer.untyped(), data_type, array, rows))
            };
            self.spool.iter().try_for_each(|spool| spool.read(column, &mut write))?;
            self.held.iter().try_for_each(|batch| write(batch.column(column)))?;
            writer.close()?;
        }
        (self.held, self.held_bytes, self.spool, self.spooled_bytes, self.rows) = (Vec::new(), 0, None, 0, 0);
        group.close().map(drop)
    }
}

fn write_piece(
    writer: &mut ColumnWriter<'_>,
    data_type: &DataType,
    array: &ArrayRef,
    rows: Span,
) -> Result<(), ParquetError> {
    let mut validity = vec![0; rows.len()];
    memory::validity(array, rows, &mut validity);
    let levels: Vec<_> = validity.iter().map(|&byte| i16::from(byte)).collect();
    let present = || (0..rows.len()).filter(|&row| validity[row] != 0);
    if let ColumnWriter::ByteArrayColumnWriter(writer) = writer {
        let strings = array.as_string::<i64>();
        let (all, offsets) = (Bytes::from_owner(strings.values().clone()), &strings.offsets()[rows.start..]);
        let string = |row: usize| ByteArray::from(all.slice(offsets[row] as usize..offsets[row + 1] as usize));
        return writer.write_batch(&present().map(string).collect::<Vec<_>>(), Some(&levels), None).map(drop);
    }
    let Some(dtype) = data_type.storage() else { return write(writer, DType::I32, &[], Some(&levels)) };
    let (size, mut bytes) = (dtype.size(), vec![0; rows.len() * dtype.size()]);
    memory::numbers(array, rows, &mut bytes).map_err(|_| mismatch())?;
    if validity.contains(&0) {
        present().enumerate().for_each(|(to, from)| bytes.copy_within(from * size..(from + 1) * size, to * size));
        bytes.truncate(present().count() * size);
    }
    // Parquet has no unit of seconds.
    if let DataType::Datetime(TimeUnit::Seconds, _) = data_type {
        for instant in bytes.as_chunks_mut().0 {
            let seconds = i64::from_le_bytes(*instant);
            let too_far = || ParquetError::General(format!("{seconds} seconds from 1970 is too far to be written"));
            *instant = seconds.checked_mul(1000).ok_or_else(too_far)?.to_le_bytes();
        }
    }
    write(writer, dtype, &bytes, Some(&levels))
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        // A slice keeps all of its buffers alive, and even one row has its arrays' descriptions.
        let bytes = batch.get_array_memory_size();
        for slice in slices(batch, self.group_bytes, GROUP_ROWS) {
            if self.rows + slice.num_rows() > GROUP_ROWS {
                self.flush()?;
            } else if self.held_bytes + bytes > self.group_bytes {
                self.make_room()?;
            }
            (self.rows, self.held_bytes) = (self.rows + slice.num_rows(), self.held_bytes + bytes);
            self.held.push(slice);
        }
        if self.held_bytes > self.group_bytes {
            self.make_room()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        self.writer.finish().map(drop).map_err(|error| failure(&self.path, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_footer_that_would_pass_the_limit_is_refused() {
        let field = |number| Field::new(format!("c{number}"), DataType::Null);
        let fields = Vec::from_iter((0..=FREE_FOOTER_BYTES / CHUNK_BYTES).map(field));
        let (folder, nulls) = (tempfile::tempdir().unwrap(), Arc::new(arrow_array::NullArray::new(1)) as ArrayRef);
        let batch = RecordBatch::try_new(arrow_schema(&fields), vec![nulls; fields.len()]).unwrap();
        let mut sink = start(tempfile::tempfile().unwrap(), &folder.path().join("t.parquet"), &fields, 0).unwrap();
        sink.write(&batch).unwrap();
        assert!(matches!(sink.finish(), Err(Error::MemoryLimit(text)) if text.contains("the footer for")));
    }
}
