//! Polynomials with integer coefficients, in numbered symbols.

use std::collections::BTreeMap;

use crate::model::{Expression, Operator};

pub type SymbolId = usize;
/// The factors, in order.
pub type Monomial = Vec<SymbolId>;

/// Beyond these, a value is better taken as unknown. They also keep all arithmetic here far from overflow.
const MOST_TERMS: usize = 32;
const MOST_FACTORS: usize = 4;
const GREATEST_COEFFICIENT: i128 = 1 << 48;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<Monomial, i128>);

impl Polynomial {
    pub fn constant(value: impl Into<i128>) -> Self {
        [(Monomial::new(), value.into())].into_iter().collect()
    }

    pub fn symbol(symbol: SymbolId) -> Self {
        [(vec![symbol], 1)].into_iter().collect()
    }

    /// An expression of sums and products, with each variable as its own symbol.
    pub fn of_variables(expression: &Expression) -> Option<Self> {
        match expression {
            &Expression::Integer(value) => Self::constant(value).if_small(),
            &Expression::Variable(variable) => Some(Self::symbol(variable)),
            Expression::Apply(operator, operands) => {
                Self::apply(*operator, &operands.iter().map(Self::of_variables).collect::<Option<Vec<_>>>()?)
            }
            _ => None,
        }
    }

    pub fn apply(operator: Operator, operands: &[Self]) -> Option<Self> {
        match (operator, operands) {
            (Operator::Add, [left, right]) => left.plus(right),
            (Operator::Subtract, [left, right]) => left.minus(right),
            (Operator::Multiply, [left, right]) => left.times(right),
            (Operator::Negate, [only]) => only.scaled(-1),
            (Operator::ShiftLeft, [left, right]) => {
                left.scaled(1 << right.as_constant().filter(|bits| (0..32).contains(bits))?)
            }
            _ => return None,
        }
        .if_small()
    }

    pub fn if_small(self) -> Option<Self> {
        let is_small = |(factors, coefficient): (&Monomial, i128)| {
            factors.len() <= MOST_FACTORS && coefficient.abs() <= GREATEST_COEFFICIENT
        };
        (self.0.len() <= MOST_TERMS && self.terms().all(is_small)).then_some(self)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(factors, &coefficient)| (factors, coefficient))
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.0.keys().flatten().copied()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.symbols().next().is_none().then(|| self.coefficient(&[]))
    }

    pub fn coefficient(&self, factors: &[SymbolId]) -> i128 {
        self.0.get(factors).copied().unwrap_or(0)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn shifted(&self, distance: i128) -> Self {
        self.plus(&Self::constant(distance))
    }

    pub fn scaled(&self, factor: i128) -> Self {
        self.terms().map(|(factors, coefficient)| (factors.clone(), coefficient * factor)).collect()
    }

    pub fn times(&self, other: &Self) -> Self {
        self.terms()
            .flat_map(|(left, a)| other.terms().map(move |(right, b)| ([&left[..], right].concat(), a * b)))
            .collect()
    }

    /// The terms that have `symbol`, with it taken out once.
    pub fn quotient(&self, symbol: SymbolId) -> Self {
        let without = |(factors, coefficient): (&Monomial, i128)| {
            let at = factors.iter().position(|&own| own == symbol)?;
            Some(([&factors[..at], &factors[at + 1..]].concat(), coefficient))
        };
        self.terms().filter_map(without).collect()
    }

    pub fn renamed(&self, rename: &dyn Fn(SymbolId) -> SymbolId) -> Self {
        self.terms()
            .map(|(factors, coefficient)| (factors.iter().map(|&own| rename(own)).collect(), coefficient))
            .collect()
    }

    /// With `value` in the place of each symbol that is `chosen`.
    pub fn pinned(&self, chosen: &dyn Fn(SymbolId) -> bool, value: i128) -> Self {
        let pin = |(factors, coefficient): (&Monomial, i128)| {
            let (pinned, rest): (Monomial, _) = factors.iter().partition(|&&own| chosen(own));
            (rest, coefficient * value.pow(pinned.len() as u32))
        };
        self.terms().map(pin).collect()
    }

    pub fn evaluate(&self, value: &dyn Fn(SymbolId) -> f64) -> f64 {
        self.terms()
            .map(|(factors, coefficient)| factors.iter().map(|&own| value(own)).product::<f64>() * coefficient as f64)
            .sum()
    }

    /// What is added first, and the constant last.
    pub fn spell(&self, name: &dyn Fn(SymbolId) -> String) -> String {
        let (mut terms, mut text): (Vec<_>, _) = (self.terms().collect(), String::new());
        terms.sort_by_key(|&(factors, coefficient)| (coefficient < 0, factors.is_empty()));
        for (factors, coefficient) in terms {
            let number = (coefficient.abs() != 1 || factors.is_empty()).then(|| coefficient.abs().to_string());
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(coefficient < 0)];
            text += &number.into_iter().chain(factors.iter().map(|&own| name(own))).collect::<Vec<_>>().join(" * ");
        }
        if text.is_empty() { "0".into() } else { text }
    }
}

impl FromIterator<(Monomial, i128)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, i128)>>(terms: I) -> Self {
        let mut sum = BTreeMap::new();
        for (mut factors, coefficient) in terms {
            factors.sort_unstable();
            *sum.entry(factors).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}
