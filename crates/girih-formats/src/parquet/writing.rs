//! What the writers of matrices and of tables share: settings, types, and how values are handed to the crate.

use std::path::Path;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, TimeUnit};
use bytes::Bytes;
use girih_tile::{DType, Error, Kind};
use parquet::basic::{self, Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::Type;

use crate::columnar::{PIECE, decimal_form, number_type};
use crate::convert::widen;
use crate::labels::as_text;

pub const GROUP_ROWS: usize = 1 << 20;

pub fn properties(page_bytes: usize) -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_created_by(concat!("girih version ", env!("CARGO_PKG_VERSION")).into())
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_data_page_size_limit(page_bytes)
        .set_dictionary_page_size_limit(page_bytes)
}

pub fn element_type(name: &str, dtype: DType, repetition: Repetition) -> Result<Type> {
    let integer = LogicalType::integer(8 * dtype.size() as i8, dtype.kind() == Kind::Signed);
    let (physical, logical) = match (dtype.kind(), dtype.size()) {
        (Kind::Bool, _) => (Physical::BOOLEAN, None),
        (Kind::Float, 2) => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Float16)),
        (Kind::Float, 4) => (Physical::FLOAT, None),
        (Kind::Float, _) => (Physical::DOUBLE, None),
        (_, 8) => (Physical::INT64, Some(integer)),
        _ => (Physical::INT32, Some(integer)),
    };
    let builder = Type::primitive_type_builder(name, physical).with_logical_type(logical).with_repetition(repetition);
    if dtype == DType::F16 { builder.with_length(2) } else { builder }.build()
}

/// Numbers, dates and instants keep their types, and other labels become text.
pub fn label_type(name: &str, data_type: &DataType) -> Result<Type> {
    let instant = |zone: &Option<_>, unit| (Physical::INT64, LogicalType::timestamp(zone.is_some(), unit));
    let (physical, logical) = match (data_type, stored_as(data_type)) {
        (_, None) => (Physical::BYTE_ARRAY, LogicalType::String),
        (DataType::Date32, _) => (Physical::INT32, LogicalType::Date),
        (DataType::Timestamp(TimeUnit::Microsecond, zone), _) => instant(zone, basic::TimeUnit::MICROS),
        (DataType::Timestamp(TimeUnit::Nanosecond, zone), _) => instant(zone, basic::TimeUnit::NANOS),
        (DataType::Timestamp(_, zone), _) => instant(zone, basic::TimeUnit::MILLIS),
        (_, Some(dtype)) => return element_type(name, dtype, Repetition::OPTIONAL),
    };
    Type::primitive_type_builder(name, physical).with_logical_type(Some(logical)).build()
}

fn stored_as(data_type: &DataType) -> Option<DType> {
    match data_type {
        DataType::Date32 => Some(DType::I32),
        DataType::Timestamp(..) => Some(DType::I64),
        other => number_type(other).filter(|_| decimal_form(other).is_none()),
    }
}

pub fn write_elements(writer: &mut ColumnWriter<'_>, dtype: DType, bytes: &[u8]) -> Result<()> {
    bytes.chunks(PIECE * dtype.size()).try_for_each(|piece| write(writer, dtype, piece, None))
}

pub fn write_labels(writer: &mut ColumnWriter<'_>, column: &dyn Array) -> Result<()> {
    let nulls = column.logical_nulls();
    let is_present = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
    let levels: Vec<_> = (0..column.len()).map(|row| i16::from(is_present(&row))).collect();
    let (present, data) = ((0..column.len()).filter(is_present), column.to_data());
    let Some(dtype) = stored_as(column.data_type()) else {
        let ColumnWriter::ByteArrayColumnWriter(writer) = writer else { return Err(mismatch()) };
        let values: Vec<_> = as_text(column).iter().flatten().map(ByteArray::from).collect();
        return writer.write_batch(&values, Some(&levels), None).map(drop);
    };
    let cell = |row: usize| &data.buffers()[0][(data.offset() + row) * dtype.size()..][..dtype.size()];
    let bytes: Vec<u8> = match column.data_type() {
        DataType::Boolean => present.map(|row| column.as_boolean().value(row).into()).collect(),
        // Parquet has no unit of seconds.
        DataType::Timestamp(TimeUnit::Second, _) => {
            present.flat_map(|row| data.buffer::<i64>(0)[row].saturating_mul(1000).to_le_bytes()).collect()
        }
        _ => present.flat_map(cell).copied().collect(),
    };
    write(writer, dtype, &bytes, Some(&levels))
}

pub fn write(writer: &mut ColumnWriter<'_>, dtype: DType, bytes: &[u8], levels: Option<&[i16]>) -> Result<()> {
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => {
            writer.write_batch(&bytes.iter().map(|&byte| byte != 0).collect::<Vec<_>>(), levels, None)
        }
        ColumnWriter::Int32ColumnWriter(writer) if dtype.size() < 4 => {
            let mut values = vec![0; bytes.len() / dtype.size()];
            widen(dtype, bytes, DType::I32, bytemuck::cast_slice_mut::<i32, u8>(&mut values));
            writer.write_batch(&values, levels, None)
        }
        ColumnWriter::Int32ColumnWriter(writer) => writer.write_batch(&aligned(bytes), levels, None),
        ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&aligned(bytes), levels, None),
        ColumnWriter::FloatColumnWriter(writer) => writer.write_batch(&aligned(bytes), levels, None),
        ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&aligned(bytes), levels, None),
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
            let all = Bytes::copy_from_slice(bytes);
            let halves = (0..all.len()).step_by(2).map(|start| ByteArray::from(all.slice(start..start + 2)).into());
            writer.write_batch(&halves.collect::<Vec<_>>(), levels, None)
        }
        _ => Err(mismatch()),
    }
    .map(drop)
}

fn aligned<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

pub fn mismatch() -> ParquetError {
    ParquetError::General("a column is not of the type that was declared".into())
}

pub fn failure(path: &Path, error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(error) => Error::io(path, *error),
            Err(other) => Error::Internal(other.to_string()),
        },
        other => Error::Value(format!("{}: {other}", path.display())),
    }
}
