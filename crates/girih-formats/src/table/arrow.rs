//! Between Arrow's types and ours.

use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType as Arrow, Schema, SchemaRef};
use girih_tile::{DType, Error, Result};

use super::{DataType, Field, MOST_DIGITS, TimeUnit};
use crate::columnar::{decimal_form, fixed_cells, number_type};

const UNITS: [(TimeUnit, arrow_schema::TimeUnit); 4] = [
    (TimeUnit::Seconds, arrow_schema::TimeUnit::Second),
    (TimeUnit::Milliseconds, arrow_schema::TimeUnit::Millisecond),
    (TimeUnit::Microseconds, arrow_schema::TimeUnit::Microsecond),
    (TimeUnit::Nanoseconds, arrow_schema::TimeUnit::Nanosecond),
];

/// The type that a column of Arrow's is read as.
pub fn data_type_of(stored: &Arrow) -> DataType {
    let unit = |unit| UNITS.iter().find(|(_, theirs)| theirs == unit).map_or(TimeUnit::Seconds, |&(ours, _)| ours);
    let other = || DataType::Other(stored.to_string().into());
    if let Some((precision, scale)) = decimal_form(stored) {
        return match u8::try_from(scale).map(|scale| (precision.max(scale), scale)) {
            Ok((precision @ 1..=MOST_DIGITS, scale)) => DataType::Decimal { precision, scale },
            _ => DType::F64.into(),
        };
    }
    match stored {
        Arrow::Null => DataType::Null,
        Arrow::Float16 => DType::F32.into(),
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Timestamp(step, zone) => DataType::Datetime(unit(step), zone.clone().filter(|zone| !zone.is_empty())),
        Arrow::Duration(step) => DataType::Duration(unit(step)),
        Arrow::Dictionary(keys, values) if keys.is_dictionary_key_type() => match **values {
            Arrow::Dictionary(..) => other(),
            _ => data_type_of(values),
        },
        _ => number_type(stored).map_or_else(other, DataType::Number),
    }
}

pub fn arrow_type(data_type: &DataType) -> Arrow {
    use Arrow::*;
    match data_type {
        DataType::Null | DataType::Other(_) => Null,
        DataType::Number(dtype) => {
            let all = [Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64];
            all.into_iter().find(|candidate| number_type(candidate) == Some(*dtype)).unwrap_or(Null)
        }
        DataType::String => LargeUtf8,
        DataType::Date => Date32,
        DataType::Datetime(unit, zone) => Timestamp(UNITS[*unit as usize].1, zone.clone()),
        DataType::Duration(unit) => Duration(UNITS[*unit as usize].1),
        DataType::Decimal { precision, scale } => Decimal128(*precision, *scale as i8),
    }
}

/// The schema of the batches that hold a table with these columns.
pub fn arrow_schema(fields: &[Field]) -> SchemaRef {
    let field = |field: &Field| arrow_schema::Field::new(&field.name, arrow_type(&field.data_type), true);
    Arc::new(Schema::new(fields.iter().map(field).collect::<Vec<_>>()))
}

/// A column of `rows` values of the type's storage. `validity` has a byte for each, which is zero for a null. The buffer
/// is shared, unless it holds bools or decimals or is not aligned.
pub fn numbers_to_arrow(
    data_type: &DataType,
    values: Buffer,
    validity: Option<&[u8]>,
    rows: usize,
) -> Result<ArrayRef> {
    let stored = arrow_type(data_type);
    if *data_type == DataType::Null {
        return Ok(new_null_array(&stored, rows));
    }
    let bytes = data_type.storage().and_then(|dtype| rows.checked_mul(dtype.size()));
    let fits = |&bytes: &usize| bytes <= values.len() && validity.is_none_or(|validity| rows <= validity.len());
    let Some(bytes) = bytes.filter(fits) else {
        return Err(Error::Internal(format!("{} bytes do not hold {rows} values of {data_type}", values.len())));
    };
    let packed = |bytes: &[u8]| BooleanBuffer::collect_bool(rows, |row| bytes[row] != 0);
    let values = match stored {
        Arrow::Boolean => packed(&values).into_inner(),
        Arrow::Decimal128(..) => {
            let narrow = values[..bytes].as_chunks().0.iter();
            Buffer::from_vec(narrow.map(|&value| i128::from(i64::from_le_bytes(value))).collect())
        }
        _ => values,
    };
    let nulls = validity.map(|validity| NullBuffer::new(packed(validity)));
    fixed_cells(&stored, rows, values, nulls, None).map_err(|error| Error::Internal(error.to_string()))
}
