//! Comparisons, and logic in which null is unknown.

use girih_strings::{Measure, compared};
use girih_tile::{DType, Error, Result};

use super::Context;
use super::casts::coerced;
use super::promotion::{meeting_type, mismatch};
use crate::Array;
use crate::table::expr::op::Comparison::{self, *};
use crate::table::expr::op::Logic;
use crate::table::rows::{Column, both, constant, source};
use crate::table::{DataType, Value};

impl Comparison {
    fn apply(self, left: &Array, right: impl Into<Array>) -> Array {
        match self {
            Equal => left.equal(right),
            NotEqual => left.not_equal(right),
            Less => left.less(right),
            LessEqual => left.less_equal(right),
            Greater => left.greater(right),
            GreaterEqual => left.greater_equal(right),
        }
    }

    /// NaN equals itself, and is greater than any other float.
    fn apply_to_floats(self, left: &Array, right: &Array) -> Array {
        match self {
            Equal => left.equal(right) | (left.isnan() & right.isnan()),
            NotEqual => !Equal.apply_to_floats(left, right),
            Less => !GreaterEqual.apply_to_floats(left, right),
            LessEqual => left.less_equal(right) | right.isnan(),
            Greater | GreaterEqual => self.mirrored().apply_to_floats(right, left),
        }
    }
}

impl Context<'_> {
    pub(super) fn compare(self, how: Comparison, left: &Column, right: &Column) -> Result<Column> {
        if left.literal.is_some() && right.literal.is_none() {
            return self.compare(how.mirrored(), right, left);
        }
        let is_integer = |column: &Column| column.data_type.is_integer();
        let values = match (&left.data_type, &right.literal) {
            _ if [left, right].iter().any(|column| column.data_type == DataType::Null) => constant(false),
            (DataType::String, Some(Value::String(text))) => match how {
                Equal => left.measure(Measure::Equals(text.clone()), self.steps)?,
                NotEqual => !left.measure(Measure::Equals(text.clone()), self.steps)?,
                _ => how.apply(&left.measure(Measure::Compare(text.clone()), self.steps)?, 0),
            },
            (DataType::String, _) if right.data_type == DataType::String => {
                let [first, second] = self.side_by_side([left, right])?;
                how.apply(&source(compared(&first.pool, &second.pool)), 0)
            }
            // A constant is brought to the column's own integers, which is exact and costs the rows nothing.
            (data_type, Some(value)) if let Some([below, above]) = value.between(data_type) => match how {
                Equal | NotEqual if below != above => constant(how == NotEqual),
                Less | GreaterEqual => how.apply(&left.values, above),
                _ => how.apply(&left.values, below),
            },
            _ if is_integer(left) && is_integer(right) => how.apply(&left.values, &right.values),
            _ => {
                let common = meeting_type("compare", left, right)?;
                let [left, right] = [coerced(left, &common)?.0.values, coerced(right, &common)?.0.values];
                if left.dtype()?.is_float() { how.apply_to_floats(&left, &right) } else { how.apply(&left, right) }
            }
        };
        Ok(Column::new(DType::Bool, values, both(&left.valid, &right.valid)))
    }

    pub(super) fn logic(self, how: Logic, left: &Column, right: &Column) -> Result<Column> {
        const DOING: &str = "apply `&`, `|` or `^` to";
        let [first, second] = self.unify(DOING, left, right)?;
        let (valid, data_type) = (both(&first.valid, &second.valid), first.data_type.clone());
        let (values, is_known) = match (how, &data_type) {
            // One side can settle it, whatever the other is.
            (Logic::And, DataType::Number(DType::Bool) | DataType::Null) => {
                let values = first.or(true) & second.or(true);
                (values.clone(), valid.map(|valid| valid | !values))
            }
            (Logic::Or, DataType::Number(DType::Bool) | DataType::Null) => {
                let values = first.truth() | second.truth();
                (values.clone(), valid.map(|valid| valid | values))
            }
            (_, DataType::Number(dtype)) if dtype.is_float() => return Err(mismatch(DOING, left, right)),
            (Logic::And, DataType::Number(_)) => (first.values & second.values, valid),
            (Logic::Or, DataType::Number(_)) => (first.values | second.values, valid),
            (Logic::Xor, DataType::Number(_) | DataType::Null) => (first.values ^ second.values, valid),
            _ => return Err(mismatch(DOING, left, right)),
        };
        Ok(Column::new(values.dtype()?, values, is_known))
    }

    pub(super) fn not(self, column: &Column) -> Result<Column> {
        match column.data_type {
            DataType::Number(dtype) if !dtype.is_float() => Ok(column.with(dtype, !&column.values)),
            DataType::Null => Ok(Column::nulls(&DType::Bool.into())),
            _ => Err(Error::Type(format!("`~` is not defined for {}", column.describe()))),
        }
    }
}
