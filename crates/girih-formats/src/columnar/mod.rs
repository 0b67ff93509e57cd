//! What Parquet and Arrow IPC share: which columns are the matrix and which are labels, and missing values.

mod cells;
mod choice;
mod decimals;

use arrow_schema::DataType;
use girih_tile::{DType, Error, Result, Scalar};

pub use self::cells::{fixed_cells, variable_cells};
pub use self::choice::{Choice, Column, Kind, OWN_KEY};
pub use self::decimals::{decimal_form, decimal_value, unscaled_decimal};
use crate::input::Input;

/// Values are decoded this many at a time, so that they stay in cache and a cancellation is seen.
pub const PIECE: usize = 4096;

/// The type of element that a column of this type gives, if it is numeric.
pub fn number_type(data_type: &DataType) -> Option<DType> {
    use DataType::*;
    Some(match data_type {
        Boolean => DType::Bool,
        Int8 => DType::I8,
        Int16 => DType::I16,
        Int32 => DType::I32,
        Int64 => DType::I64,
        UInt8 => DType::U8,
        UInt16 => DType::U16,
        UInt32 => DType::U32,
        UInt64 => DType::U64,
        Float16 => DType::F16,
        Float32 => DType::F32,
        Float64 | Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => DType::F64,
        _ => return None,
    })
}

/// Sets these elements to NaN.
pub fn fill_missing(input: &Input, dtype: DType, target: &mut [u8]) -> Result<()> {
    if !dtype.is_float() {
        return Err(input.error("a column has nulls, although the file's own counts say that it has none"));
    }
    let nan = Scalar::from_float(dtype, f64::NAN).bits().to_le_bytes();
    target.chunks_exact_mut(dtype.size()).for_each(|element| element.copy_from_slice(&nan[..element.len()]));
    Ok(())
}

/// The error for a list that is not as long as the first. `length` is `None` if it is only known to be longer.
pub fn ragged(input: &Input, column: &str, row: usize, length: Option<usize>, width: usize) -> Error {
    let length = length.map_or_else(|| format!("more than {width}"), |length| length.to_string());
    input.error(format!(
        "row {row} (counting from 0) of the column {column:?} has {length} values, but the first has {width}; the \
         lists of a matrix must be equally long"
    ))
}
