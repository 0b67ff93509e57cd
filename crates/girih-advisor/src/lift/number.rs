//! Numbers, with the types that Python and NumPy give them.

use girih::internal::{BINARY_FUNCTIONS, UNARY_FUNCTIONS};
use girih::terms::{Kind as Node, Term};
use girih_ir::{BinaryOp, UnaryOp, evaluate_binary, evaluate_unary};
use girih_tile::{DType, Error, Result, Scalar, promote};

use super::linear::{ANY, Linear};

#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub dtype: DType,
    /// One of Python's own numbers takes the type of a NumPy number that it meets.
    pub is_python: bool,
}

#[derive(Clone)]
pub struct Number {
    pub term: Term,
    pub is_python: bool,
    /// For an `int64` that is a sum.
    sum: Option<Linear>,
    /// Whether it is what a tally starts from, and so changes nothing that it is combined with.
    pub is_neutral: bool,
    /// For a comparison: sums that are not negative if it fails, and if it holds.
    pub facts: [Vec<Linear>; 2],
}

impl Kind {
    /// The type of an operation on the two.
    pub fn meeting(self, other: Self) -> DType {
        let rank = |kind: Self| u8::from(kind.dtype != DType::Bool) + u8::from(kind.dtype.is_float());
        match [self, other].into_iter().zip([other, self]).find(|(own, other)| own.is_python && !other.is_python) {
            Some((python, numpy)) if rank(python) <= rank(numpy) => numpy.dtype,
            _ => promote(self.dtype, other.dtype),
        }
    }

    /// The type of a variable that may hold either. A narrow integer would not hold Python's.
    pub fn merged(self, other: Self) -> Self {
        let met = self.meeting(other);
        let dtype = if met.is_float() || met == DType::U64 { met } else { promote(self.dtype, other.dtype) };
        Self { dtype, is_python: self.is_python && other.is_python }
    }
}

impl Number {
    pub fn new(term: Term, is_python: bool) -> Self {
        Self { term, is_python, sum: None, is_neutral: false, facts: Default::default() }
    }

    /// One that the source spells out.
    pub fn written(value: impl Into<Scalar>) -> Self {
        Self::new(Term::constant(value), true)
    }

    pub fn given(value: impl Into<Scalar>, is_python: bool) -> Self {
        Self::new(Term::argument(value), is_python)
    }

    pub fn of_sum(sum: Linear, is_python: bool) -> Self {
        Self { sum: Some(sum.clone()), ..Self::new(sum.term(), is_python) }
    }

    pub fn kind(&self) -> Kind {
        Kind { dtype: self.term.dtype(), is_python: self.is_python }
    }

    /// `kind`, or a wider one if this is a number of Python's that lies outside its range.
    pub fn holder(&self, kind: Kind) -> Kind {
        let is_lost = |value: Scalar| match kind.dtype {
            DType::U64 => value.as_f64() < 0.0,
            dtype => dtype.is_float() && value.as_f64().is_finite() && value.cast(dtype).as_f64().is_infinite(),
        };
        if self.is_python && self.known().is_some_and(is_lost) { Kind { dtype: DType::F64, ..kind } } else { kind }
    }

    pub fn known(&self) -> Option<Scalar> {
        self.term.known_value()
    }

    pub fn converted(&self, kind: Kind) -> Self {
        let same =
            if kind.dtype == self.term.dtype() { self.clone() } else { Self::new(cast(&self.term, kind.dtype), false) };
        Self { is_python: kind.is_python, is_neutral: self.is_neutral, ..same }
    }

    /// For an integer.
    pub fn sum(&self) -> Linear {
        let span = self.term.dtype().integer_range().map_or(ANY, |(least, most)| [least, most.min(ANY[1])]);
        match (&self.sum, self.known()) {
            (Some(sum), _) => sum.clone(),
            (_, Some(value)) => (value.as_integer().min(ANY[1]) as i64).into(),
            _ => Linear::atom(self.term.to_index(), span, false),
        }
    }

    pub fn truth(&self) -> Term {
        cast(&self.term, DType::Bool)
    }

    /// This one where `condition` holds.
    pub fn or_else(&self, condition: &Term, other: &Self) -> Self {
        let kind = self.holder(other.holder(self.kind().merged(other.kind())));
        let (own, other) = (self.converted(kind), other.converted(kind));
        match condition.known_value().map(Scalar::is_true) {
            Some(false) => other,
            _ if own.term.address() == other.term.address() => own,
            Some(true) => own,
            None => Self::new(condition.select(&own.term, &other.term), kind.is_python),
        }
    }
}

/// A length is known, but the cast of terms would not fold it.
pub fn cast(term: &Term, dtype: DType) -> Term {
    folded(term.cast(dtype), &[term])
}

/// An element-wise function, by its name in the Array API.
pub fn apply(name: &str, operands: &[&Term]) -> Result<Term> {
    let result = match operands {
        [only] => UNARY_FUNCTIONS.iter().find(|own| own.0 == name).map(|own| own.1(&only.to_array())),
        [left, right] => {
            BINARY_FUNCTIONS.iter().find(|own| own.0 == name).map(|own| own.1(&left.to_array(), &right.to_array()))
        }
        _ => None,
    };
    Ok(folded(
        Term::of_array(&result.ok_or_else(|| Error::Internal(format!("no function is called {name}")))?)?,
        operands,
    ))
}

/// The value itself if the operands are known. It is part of the program only if they all are.
pub fn folded(term: Term, operands: &[&Term]) -> Term {
    fn evaluate(term: &Term) -> Option<Scalar> {
        let operand = |at: usize| evaluate(&term.operands()[at]);
        match *term.kind() {
            Node::Unary(op) => Some(evaluate_unary(op, operand(0)?)),
            Node::Binary(op) => Some(evaluate_binary(op, operand(0)?, operand(1)?)),
            Node::Select => operand(if operand(0)?.is_true() { 1 } else { 2 }),
            Node::Cast => Some(operand(0)?.cast(term.dtype())),
            Node::Reinterpret => Some(Scalar::from_bits(term.dtype(), operand(0)?.bits())),
            _ => term.known_value(),
        }
    }
    match operands.iter().all(|operand| operand.known_value().is_some()).then(|| evaluate(&term)).flatten() {
        Some(value) if operands.iter().all(|own| matches!(own.kind(), Node::Constant(_) | Node::Number(_))) => {
            Term::constant(value)
        }
        Some(value) => Term::argument(value),
        None => term,
    }
}

/// The sign goes into a factor, so that a sum of such terms is still a sum of products.
pub fn negated(value: &Term) -> Result<Term> {
    match (value.kind(), value.operands()) {
        (Node::Binary(BinaryOp::Multiply), [left, right]) => Ok(negated(left)?.binary(BinaryOp::Multiply, right)),
        _ => apply("negative", &[value]),
    }
}

pub fn not(condition: &Term) -> Term {
    folded(condition.unary(UnaryOp::Not), &[condition])
}

pub fn both(first: &Term, second: &Term) -> Term {
    joined(BinaryOp::And, first, second)
}

pub fn either(first: &Term, second: &Term) -> Term {
    joined(BinaryOp::Or, first, second)
}

fn joined(op: BinaryOp, first: &Term, second: &Term) -> Term {
    match [(first, second), (second, first)].into_iter().find_map(|(own, other)| Some((own.known_value()?, own, other)))
    {
        Some((value, own, other)) => if value.is_true() == (op == BinaryOp::And) { other } else { own }.clone(),
        None => first.binary(op, second),
    }
}
