//! The type in which values of several types meet.

use girih_formats::table::MOST_DIGITS;
use girih_tile::{DType, Error, Result, promote};

use super::Context;
use crate::table::rows::Column;
use crate::table::value::digits;
use crate::table::{DataType, Value};

/// A type that holds the values of both, if there is one. It is float64 for numbers that no exact type holds.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::{Date, Datetime, Decimal, Duration, Null, Number};
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Number(left), Number(right)) => promote(*left, *right).into(),
        (Decimal { .. } | Number(_), Decimal { .. } | Number(_)) => match (exact_digits(left), exact_digits(right)) {
            (Some([whole, scale]), Some([other_whole, other_scale])) => {
                decimal(whole.max(other_whole), scale.max(other_scale))
            }
            _ => DType::F64.into(),
        },
        (Date, time @ Datetime(_, None)) | (time @ Datetime(_, None), Date) => time.clone(),
        (Datetime(unit, zone), Datetime(other, other_zone)) if zone.is_some() == other_zone.is_some() => {
            Datetime(*unit.max(other), zone.clone())
        }
        (Duration(unit), Duration(other)) => Duration(*unit.max(other)),
        _ => return None,
    })
}

/// The digits before and after the point of an integer or a decimal type.
pub(super) fn exact_digits(data_type: &DataType) -> Option<[u8; 2]> {
    match *data_type {
        DataType::Decimal { precision, scale } => Some([precision.saturating_sub(scale), scale]),
        DataType::Number(DType::Bool) => Some([1, 0]),
        DataType::Number(dtype) => Some([digits(dtype.integer_range()?.1), 0]),
        _ => None,
    }
}

/// The decimal with these digits before and after the point, or float64 if they are too many.
pub(super) fn decimal(whole: u8, scale: u8) -> DataType {
    if whole + scale <= MOST_DIGITS {
        DataType::Decimal { precision: (whole + scale).max(1), scale }
    } else {
        DType::F64.into()
    }
}

/// A column's type when it meets another. A constant takes that one if it can.
pub(super) fn type_beside(column: &Column, other: &DataType) -> DataType {
    let is_decimal = matches!(other, DataType::Decimal { .. });
    match &column.literal {
        Some(Value::Integer(value)) if is_decimal => decimal(digits(*value), 0),
        Some(Value::Float(_) | Value::Decimal(..)) if !other.is_float() => column.data_type.clone(),
        Some(Value::Bool(_)) => column.data_type.clone(),
        Some(value) if *other != DType::Bool.into() && value.stored_as(other).is_some() => match (value, other) {
            (Value::Datetime(..), DataType::Date) => column.data_type.clone(),
            _ => other.clone(),
        },
        _ => column.data_type.clone(),
    }
}

/// The types of two operands.
pub(super) fn types_together(left: &Column, right: &Column) -> [DataType; 2] {
    match (&left.literal, &right.literal) {
        (Some(_), Some(_)) => [left.data_type.clone(), right.data_type.clone()],
        _ => [type_beside(left, &right.data_type), type_beside(right, &left.data_type)],
    }
}

pub(super) fn mismatch(doing: &str, left: &Column, right: &Column) -> Error {
    Error::Type(format!("cannot {doing} {} and {}; `cast` one of them", left.describe(), right.describe()))
}

/// The type in which two operands meet.
pub(super) fn meeting_type(doing: &str, left: &Column, right: &Column) -> Result<DataType> {
    let [first, second] = types_together(left, right);
    common_type(&first, &second).ok_or_else(|| mismatch(doing, left, right))
}

impl Context<'_> {
    /// Both in their common type.
    pub(super) fn unify(self, doing: &str, left: &Column, right: &Column) -> Result<[Column; 2]> {
        let common = meeting_type(doing, left, right)?;
        Ok([self.coerce(left, &common)?, self.coerce(right, &common)?])
    }
}
