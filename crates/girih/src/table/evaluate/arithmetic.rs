//! Arithmetic on numbers, decimals and times.

use girih_tile::{DType, Error, Result};

use super::Context;
use super::casts::{OUT_OF_RANGE, as_float};
use super::promotion::{common_type, decimal, exact_digits, mismatch, types_together};
use crate::Array;
use crate::table::expr::op::Arithmetic::{self, *};
use crate::table::expr::op::Math;
use crate::table::rows::{Column, both, constant};
use crate::table::{DataType, TimeUnit, Value};

impl Arithmetic {
    fn verb(self) -> &'static str {
        match self {
            Add => "add",
            Subtract => "subtract",
            Multiply => "multiply",
            Divide | FloorDivide | Remainder => "divide",
            Power => "take a power of",
        }
    }

    fn apply(self, left: &Array, right: &Array) -> Array {
        match self {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            FloorDivide => left.floor_divide(right),
            Remainder => left % right,
            Power => left.pow(right),
        }
    }
}

impl Context<'_> {
    pub(super) fn arithmetic(self, how: Arithmetic, left: &Column, right: &Column) -> Result<Column> {
        use DataType::{Date, Datetime, Decimal, Duration, Null, Number, String};
        let [first, second] = types_together(left, right);
        let wrong = || mismatch(how.verb(), left, right);
        let result =
            |data_type: DataType, values: Array| Column::new(data_type, values, both(&left.valid, &right.valid));
        let of_times = |own: &DataType, other: &DataType, data_type: DataType| {
            let (own, other) = (self.coerce(left, own)?.values, self.coerce(right, other)?.values);
            let values = how.apply(&own, &other);
            // Without an overflow, the result lies on the side of the left operand to which the right one moves it.
            let is_less = match how {
                Add => Some(other.less(0)),
                Subtract => Some(other.greater(0)),
                _ => None,
            };
            self.required(
                result(data_type, values.clone()),
                is_less.map(|is_less| values.less(own).equal(is_less)),
                OUT_OF_RANGE,
            )
        };
        match (how, &first, &second) {
            (_, Null, other) | (_, other, Null) => Ok(Column::nulls(other)),
            (Add, String, String) => self.concatenate(left, "", right),
            (_, Number(_) | Decimal { .. }, Number(_) | Decimal { .. }) => {
                self.of_numbers(how, [left, right], [first, second])
            }
            (Subtract, Date | Datetime(..), Date | Datetime(..)) => {
                let (unit, common) = match common_type(&first, &second).ok_or_else(wrong)? {
                    Datetime(unit, zone) => (unit, Datetime(unit, zone)),
                    _ => (TimeUnit::Microseconds, Datetime(TimeUnit::Microseconds, None)),
                };
                of_times(&common, &common, Duration(unit))
            }
            (Add, Duration(_), Date | Datetime(..)) => self.arithmetic(how, right, left),
            (Add | Subtract, Date, Duration(unit)) => {
                let days = how.apply(&constant(0i64), &right.values).floor_divide(constant(unit.per_second() * 86_400));
                Ok(result(Date, &left.values + days.astype(DType::I32)))
            }
            (Add | Subtract, Datetime(own, zone), Duration(other)) => {
                let is_held = right.literal.as_ref().is_some_and(|value| value.stored_as(&Duration(*own)).is_some());
                let unit = if is_held { *own } else { *own.max(other) };
                of_times(&Datetime(unit, zone.clone()), &Duration(unit), Datetime(unit, zone.clone()))
            }
            (Add | Subtract | Divide, Duration(own), Duration(other)) => {
                let common = Duration(*own.max(other));
                of_times(&common, &common, if how == Divide { DType::F64.into() } else { common.clone() })
            }
            (Multiply, Number(_), Duration(_)) => self.arithmetic(how, right, left),
            (Multiply | Divide, Duration(_), Number(dtype)) => {
                let factor = right.values.astype(if dtype.is_float() { DType::F64 } else { DType::I64 });
                let values = how.apply(&left.values, &factor);
                Ok(result(first, values.astype(DType::I64)).only_where(Some(values.isfinite())))
            }
            _ => Err(wrong()),
        }
    }

    fn of_numbers(self, how: Arithmetic, [left, right]: [&Column; 2], types: [DataType; 2]) -> Result<Column> {
        let (valid, float) = (both(&left.valid, &right.valid), DataType::from(DType::F64));
        let is_decimal = types.iter().any(|own| matches!(own, DataType::Decimal { .. }));
        let data_type = match (how, types.each_ref().map(exact_digits)) {
            (Add | Subtract, [Some(own), Some(other)]) if is_decimal => {
                decimal(own[0].max(other[0]) + 1, own[1].max(other[1]))
            }
            (Multiply, [Some(own), Some(other)]) if is_decimal => {
                let [left, right] = [left, right].map(|column| &column.values);
                return Ok(match decimal(own[0] + other[0], own[1] + other[1]) {
                    exact @ DataType::Decimal { .. } => {
                        Column::new(exact, left.astype(DType::I64) * right.astype(DType::I64), valid)
                    }
                    // The integers are multiplied, so that the result is rounded once unless it is vast.
                    _ => {
                        let one = constant(10f64.powi((own[1] + other[1]).into()));
                        Column::new(float, left.astype(DType::F64) * right.astype(DType::F64) / one, valid)
                    }
                });
            }
            (Divide, [Some(_), Some(_)]) => float,
            (Power, [Some(_), Some(_)]) if is_decimal || !matches!(right.literal, Some(Value::Integer(0..))) => float,
            _ => match common_type(&types[0], &types[1]).expect("numbers have a common type") {
                DataType::Number(DType::Bool) => DType::I64.into(),
                DataType::Decimal { .. } if !matches!(how, FloorDivide | Remainder) => float,
                other => other,
            },
        };
        let (own, other) = (self.coerce(left, &data_type)?.values, self.coerce(right, &data_type)?.values);
        let values = match right.literal.as_ref().and_then(Value::as_float) {
            Some(2.0) if how == Power => own.square(),
            _ => how.apply(&own, &other),
        };
        let is_constant = right.literal.as_ref().and_then(Value::as_float).is_some_and(|value| value != 0.0);
        let may_lack = matches!(how, FloorDivide | Remainder) && !own.dtype()?.is_float() && !is_constant;
        let data_type = if how == FloorDivide { values.dtype()?.into() } else { data_type };
        Ok(Column::new(data_type, values, valid).only_where(may_lack.then(|| other.not_equal(0))))
    }

    pub(super) fn math(self, how: Math, column: &Column) -> Result<Column> {
        let (values, data_type) = (&column.values, &column.data_type);
        let same = |values: Array| Ok(column.with(data_type.clone(), values));
        let is_float = data_type.is_float();
        match (how, data_type) {
            (Math::IsNanOfAny, _) => Column::plain(if is_float { values.isnan() } else { constant(false) }),
            (Math::OfFloat(_, function), DataType::Number(_) | DataType::Decimal { .. } | DataType::Null) => {
                let values = function(&as_float(column));
                Ok(column.with(values.dtype()?, values))
            }
            (_, DataType::Null) => Ok(column.clone()),
            (Math::Negate, DataType::Number(dtype))
                if dtype.kind() == girih_tile::Kind::Unsigned || *dtype == DType::Bool =>
            {
                Err(Error::Type(format!("{} cannot be negated; `cast` it to a signed type", column.describe())))
            }
            (Math::Negate, DataType::Number(_) | DataType::Decimal { .. } | DataType::Duration(_)) => same(-values),
            (Math::Abs, DataType::Number(_) | DataType::Decimal { .. } | DataType::Duration(_)) => same(values.abs()),
            (Math::Floor, DataType::Number(_)) => same(values.floor()),
            (Math::Ceil, DataType::Number(_)) => same(values.ceil()),
            (Math::Round(_), DataType::Number(_)) if !is_float => same(values.clone()),
            (Math::Round(decimals), DataType::Number(dtype)) => {
                let one = 10f64.powi(decimals.into());
                let rounded = ((values.astype(DType::F64) * one).round() / one).astype(*dtype);
                same(rounded.isfinite().select(&rounded, values))
            }
            (Math::Floor | Math::Ceil | Math::Round(_), &DataType::Decimal { precision, scale }) => {
                let kept = if let Math::Round(decimals) = how { decimals.min(scale) } else { 0 };
                let step = 10i64.pow((scale - kept).into());
                let below = values.floor_divide(constant(step));
                let (rest, precision) = (values - &below * step, (precision + 1).min(18));
                let goes_up = match how {
                    Math::Floor => constant(false),
                    Math::Ceil => rest.greater(0),
                    _ => (rest * 2 + (&below & 1)).greater(step),
                };
                Ok(column.with(DataType::Decimal { precision, scale }, (below + goes_up.astype(DType::I64)) * step))
            }
            _ => {
                let name =
                    if let Math::OfFloat(name, _) = how { name.into() } else { format!("{how:?}").to_lowercase() };
                Err(Error::Type(format!("{name} is not defined for {}", column.describe())))
            }
        }
    }
}
