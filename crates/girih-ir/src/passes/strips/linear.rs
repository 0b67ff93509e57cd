//! Integers as sums of multiples of other values.

use std::collections::BTreeMap;

use girih_tile::DType;
use rustc_hash::FxHashMap;

use crate::passes::survey::Survey;
use crate::{BinaryOp, Op, Program, UnaryOp, Value};

/// These keep all the arithmetic on spans far from overflow. No buffer would suit a greater factor.
const MOST_FACTOR: i64 = 1 << 16;
const MOST_CONSTANT: i64 = 1 << 36;
const MOST_TERMS: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Linear {
    terms: BTreeMap<Value, i64>,
    pub constant: i64,
}

impl Linear {
    pub fn of_terms(terms: impl IntoIterator<Item = (Value, i64)>) -> Self {
        Self { terms: terms.into_iter().collect(), constant: 0 }
    }

    pub fn terms(&self) -> impl Iterator<Item = (Value, i64)> {
        self.terms.iter().map(|(&value, &factor)| (value, factor))
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn plus(mut self, other: &Self, times: i64) -> Self {
        other.terms().for_each(|(value, factor)| *self.terms.entry(value).or_default() += factor * times);
        self.terms.retain(|_, factor| *factor != 0);
        Self { constant: self.constant + other.constant * times, ..self }
    }

    pub fn less(self, other: &Self, constant: i64) -> Self {
        Self { constant: self.constant - constant, ..self }.plus(other, -1)
    }

    fn is_small(&self) -> bool {
        self.constant.unsigned_abs() < MOST_CONSTANT as u64
            && self.terms.len() <= MOST_TERMS
            && self.terms().all(|(_, factor)| factor.abs() < MOST_FACTOR)
    }
}

/// The values that are sums. Any other is its own only term.
pub(super) struct Linears(FxHashMap<Value, Linear>);

impl Linears {
    pub fn new(survey: &Survey<'_>) -> Self {
        let (program, mut linears) = (survey.program, Self(FxHashMap::default()));
        program.walk(Program::ROOT, &mut |node| {
            if let [result] = program[node].results[..]
                && program.dtype(result) == DType::I64
                && let Some(sum) = linears.find(survey, &program[node].op).filter(Linear::is_small)
            {
                linears.0.insert(result, sum);
            }
        });
        linears
    }

    pub fn of(&self, value: Value) -> Linear {
        self.0.get(&value).cloned().unwrap_or_else(|| Linear::of_terms([(value, 1)]))
    }

    /// Whether the index that gives this checked one is always in range.
    pub fn is_needless_check(&self, checked: Value) -> bool {
        self.0.contains_key(&checked)
    }

    fn find(&self, survey: &Survey<'_>, op: &Op) -> Option<Linear> {
        let times = |own: Value, by: Value| {
            let factor = self.of(by).as_constant().filter(|factor| factor.abs() < MOST_FACTOR)?;
            Some(Linear::default().plus(&self.of(own), factor))
        };
        match *op {
            Op::Constant(value) => Some(Linear { constant: value.as_integer() as i64, ..Linear::default() }),
            Op::Unary(UnaryOp::Negate, operand) => Some(Linear::default().plus(&self.of(operand), -1)),
            Op::Binary(BinaryOp::Add, left, right) => Some(self.of(left).plus(&self.of(right), 1)),
            Op::Binary(BinaryOp::Subtract, left, right) => Some(self.of(left).plus(&self.of(right), -1)),
            Op::Binary(BinaryOp::Multiply, left, right) => times(left, right).or_else(|| times(right, left)),
            Op::CheckIndex { index, extent } => {
                let [least, most] = self.bounds(survey, &self.of(index));
                let room = self.of(extent).less(&most, 0);
                (least.as_constant()? >= 0 && room.as_constant()? > 0).then(|| self.of(index))
            }
            _ => None,
        }
    }

    /// The least and the greatest that a sum is, as its indices run.
    pub fn bounds(&self, survey: &Survey<'_>, sum: &Linear) -> [Linear; 2] {
        [-1, 1].map(|direction| {
            sum.terms().fold(sum.clone(), |bound, (value, factor)| {
                let Some(extent) = survey.extent_of(value) else { return bound };
                let last = self.of(extent).less(&Linear::default(), 1);
                bound
                    .plus(&Linear::of_terms([(value, 1)]), -factor)
                    .plus(&last, if factor * direction > 0 { factor } else { 0 })
            })
        })
    }
}
