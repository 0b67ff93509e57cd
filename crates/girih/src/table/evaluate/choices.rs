//! Choosing between columns, and among constants.

use std::sync::Arc;

use girih_strings::{Dictionary, Measure, pool_of};
use girih_tile::{Budget, DType, Error, Order, Region, Result, Scalar, TileMut};

use super::Context;
use super::promotion::{common_type, mismatch, type_beside};
use crate::Array;
use crate::patterns::lookup;
use crate::shorthands::vector;
use crate::table::rows::{Column, Frame, Text, chain, constant};
use crate::table::{DataType, Value};

/// So few constants are compared one by one.
const MOST_COMPARED: usize = 12;

impl Context<'_> {
    pub(super) fn choose(self, condition: &Array, then: &Column, otherwise: &Column) -> Result<Column> {
        let mut both = self.unify("choose between", then, otherwise)?;
        let text = chain(&mut both, self.steps)?;
        let [then, otherwise] = both;
        let may_lack = then.valid.is_some() || otherwise.valid.is_some();
        let valid = may_lack.then(|| condition.select(then.is_valid(), otherwise.is_valid()));
        Ok(Column { text, ..Column::new(then.data_type, condition.select(then.values, otherwise.values), valid) })
    }

    pub(super) fn coalesce(self, first: &Column, second: &Column) -> Result<Column> {
        let [first, second] = self.unify("choose between", first, second)?;
        match first.valid.clone() {
            Some(valid) => self.choose(
                &valid,
                &Column { valid: None, literal: None, ..first },
                &Column { literal: None, ..second },
            ),
            None => Ok(Column { literal: None, ..first }),
        }
    }

    pub(super) fn position(self, column: &Column, values: &[Value]) -> Result<Column> {
        let (mut found, mut texts, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for (position, value) in values.iter().enumerate().filter(|(_, value)| **value != Value::Null) {
            let literal = Column::literal(value)?;
            if common_type(&column.data_type, &type_beside(&literal, &column.data_type)).is_none() {
                return Err(mismatch("compare", column, &literal));
            }
            // A constant that the column's type cannot hold equals none of its values.
            match (value, value.stored_as(&column.data_type)) {
                (Value::String(text), _) if column.text.is_some() => texts.push(text.as_str()),
                (_, Some(number)) => numbers.push(number),
                _ => continue,
            }
            found.push(position as i64);
        }
        let among_found = match numbers.len() {
            _ if column.text.is_some() => {
                column.measure(Measure::Position(Arc::new(Dictionary::new(texts))), self.steps)?
            }
            ..=MOST_COMPARED => numbers.iter().enumerate().rev().fold(constant(-1i32), |later, (at, &number)| {
                let is_equal =
                    if number.as_f64().is_nan() { column.values.isnan() } else { column.values.equal(number) };
                is_equal.select(constant(at as i32), later)
            }),
            _ => lookup(vector_of(column.values.dtype()?, &numbers)?, &column.values),
        };
        if found.iter().zip(0..).all(|(&position, at)| position == at) {
            return Ok(column.with(DType::I64, among_found.astype(DType::I64)));
        }
        // An index of -1 is the last.
        Ok(column.with(DType::I64, vector([found, vec![-1]].concat()).at(among_found)))
    }

    pub(super) fn pick(self, position: &Column, values: &[Value]) -> Result<Column> {
        if values.is_empty() {
            return Ok(Column::nulls(&DataType::Null));
        }
        let listed = Frame::new(values.len(), [column_of(values)?]);
        Ok(listed.taken(&position.values.maximum(0), self.frame.rows, self.steps)?.column(0).clone())
    }
}

/// A column with these values, in their common type.
pub fn column_of(values: &[Value]) -> Result<Column> {
    let mut data_type = DataType::Null;
    for value in values {
        let own = value.typed()?.0;
        let wrong = || Error::Type(format!("{value} ({own}) cannot be in one column with {data_type}"));
        data_type = common_type(&data_type, &own).ok_or_else(wrong)?;
    }
    let present: Vec<_> = values.iter().map(|value| Scalar::from(*value != Value::Null)).collect();
    let valid = values.contains(&Value::Null).then(|| vector_of(DType::Bool, &present)).transpose()?;
    Ok(match data_type.storage() {
        None if data_type == DataType::Null => Column::nulls(&data_type),
        None => {
            let texts = values.iter().map(|value| if let Value::String(text) = value { text.as_str() } else { "" });
            Column::aligned(Text::new(pool_of(texts)), valid)
        }
        Some(dtype) => {
            let stored = |value: &Value| match (value.stored_as(&data_type), value) {
                (Some(number), _) => Ok(number),
                (None, Value::Null | Value::Bool(_)) => Ok(value.typed()?.1.cast(dtype)),
                (None, _) => Err(Error::Value(format!("{value} is out of range for {data_type}"))),
            };
            Column::new(
                data_type.clone(),
                vector_of(dtype, &values.iter().map(stored).collect::<Result<Vec<_>>>()?)?,
                valid,
            )
        }
    })
}

fn vector_of(dtype: DType, numbers: &[Scalar]) -> Result<Array> {
    let mut tile = TileMut::zeros(dtype, Region::whole(&[numbers.len()]), Order::RowMajor, &Budget::unlimited())?;
    numbers.iter().enumerate().for_each(|(at, &number)| tile.set(&[at], number));
    Ok(Array::from_tile(tile.freeze()))
}
