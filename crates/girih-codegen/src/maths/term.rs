//! Lets the functions be written as formulas: computing with a [`Term`] appends statements.

use std::cell::{Cell, RefCell};
use std::ops;

use girih_ir::{BinaryOp, UnaryOp, evaluate_binary, evaluate_unary};
use girih_tile::{DType, Scalar};

use crate::loops::{Expression, Operand, Statement, Variable};

pub(super) struct Writer {
    statements: RefCell<Vec<Statement>>,
    variables: Cell<u32>,
    has_fma: bool,
}

impl Writer {
    pub fn new(variables: u32, has_fma: bool) -> Self {
        Self { statements: RefCell::default(), variables: variables.into(), has_fma }
    }

    pub fn variables(&self) -> u32 {
        self.variables.get()
    }

    /// The statements since the last call.
    pub fn take(&self) -> Vec<Statement> {
        self.statements.take()
    }

    pub fn term(&self, operand: impl Into<Operand>) -> Term<'_> {
        Term { writer: self, operand: operand.into() }
    }

    fn define(&self, dtype: DType, expression: Expression) -> Variable {
        let variable = Variable::scalar(self.variables.replace(self.variables() + 1), dtype);
        self.statements.borrow_mut().push(Statement::Let(variable, expression));
        variable
    }
}

/// A float, the unsigned integer that holds its bits, or a bool.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    writer: &'a Writer,
    operand: Operand,
}

/// A term, or a number that takes the type of the term beside it.
pub(super) trait Beside<'a> {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Beside<'a> for Term<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Beside<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.constant(self)
    }
}

impl<'a> Beside<'a> for u64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.fixed(Scalar::from_bits(other.dtype(), self))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, Right: Beside<'a>> ops::$trait<Right> for Term<'a> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(BinaryOp::$op, right)
            }
        }

        impl<'a> ops::$trait<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, right: Term<'a>) -> Term<'a> {
                right.constant(self).binary(BinaryOp::$op, right)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRight);

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Negate)
    }
}

/// Single steps. What constants decide is folded away.
impl<'a> Term<'a> {
    pub fn operand(self) -> Operand {
        self.operand
    }

    pub fn dtype(self) -> DType {
        self.operand.dtype()
    }

    pub fn has_fused_multiply_add(self) -> bool {
        self.writer.has_fma
    }

    /// The first for 32 bits, the second for 64.
    pub fn pick<T>(self, [narrow, wide]: [T; 2]) -> T {
        if self.dtype().size() == 4 { narrow } else { wide }
    }

    /// `value`, in this term's type.
    pub fn constant(self, value: f64) -> Self {
        self.fixed(Scalar::from_float(self.dtype(), value))
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match self.operand {
            Operand::Constant(value) => self.fixed(evaluate_unary(op, value)),
            operand => self.define(self.dtype(), Expression::Unary(op, operand)),
        }
    }

    pub fn mul_add(self, factor: impl Beside<'a>, addend: impl Beside<'a>) -> Self {
        let (factor, addend) = (factor.beside(self), addend.beside(self));
        match self.writer.has_fma {
            true => self.define(self.dtype(), Expression::MultiplyAdd(self.operand, factor.operand, addend.operand)),
            false => self * factor + addend,
        }
    }

    pub fn select(self, then: Self, otherwise: impl Beside<'a>) -> Self {
        let (condition, otherwise) = (self.operand, otherwise.beside(then));
        match condition.as_bool() {
            Some(true) => then,
            Some(false) => otherwise,
            None => self.define(
                then.dtype(),
                Expression::Select { condition, then: then.operand, otherwise: otherwise.operand },
            ),
        }
    }

    /// A select that computes `then` only when it is needed.
    pub fn rarely(self, then: impl FnOnce() -> Self, otherwise: Self) -> Self {
        let result = self.writer.define(otherwise.dtype(), Expression::Copy(otherwise.operand));
        let before = self.writer.take();
        let assignment = Statement::Assign(result, then().operand);
        let mut then = self.writer.statements.replace(before);
        then.push(assignment);
        self.writer.statements.borrow_mut().push(Statement::rarely(self.operand, then));
        self.writer.term(result)
    }

    pub fn cast(self, dtype: DType) -> Self {
        match self.operand {
            Operand::Constant(value) => self.fixed(value.cast(dtype)),
            operand => self.define(dtype, Expression::Cast(dtype, operand)),
        }
    }

    pub fn reinterpret(self, dtype: DType) -> Self {
        match self.operand {
            Operand::Constant(value) => self.fixed(Scalar::from_bits(dtype, value.bits())),
            operand => self.define(dtype, Expression::Reinterpret(dtype, operand)),
        }
    }

    fn binary(self, op: BinaryOp, right: impl Beside<'a>) -> Self {
        match (self.operand, right.beside(self).operand) {
            (Operand::Constant(left), Operand::Constant(right)) => self.fixed(evaluate_binary(op, left, right)),
            (left, right) => self.define(op.result_dtype(self.dtype()), Expression::Binary(op, left, right)),
        }
    }

    fn fixed(self, value: Scalar) -> Self {
        self.writer.term(Operand::Constant(value))
    }

    fn define(self, dtype: DType, expression: Expression) -> Self {
        self.writer.term(self.writer.define(dtype, expression))
    }
}

/// Arithmetic. A comparison with NaN is false, and a limit lets NaN through.
impl<'a> Term<'a> {
    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    pub fn round(self) -> Self {
        self.unary(UnaryOp::Round)
    }

    pub fn equals(self, other: impl Beside<'a>) -> Self {
        self.binary(BinaryOp::Equal, other)
    }

    pub fn is_zero(self) -> Self {
        self.equals(0)
    }

    pub fn below(self, other: impl Beside<'a>) -> Self {
        self.binary(BinaryOp::Less, other)
    }

    pub fn above(self, other: impl Beside<'a>) -> Self {
        other.beside(self).below(self)
    }

    pub fn at_least(self, limit: f64) -> Self {
        self.below(limit).select(self.constant(limit), self)
    }

    pub fn at_most(self, limit: f64) -> Self {
        self.above(limit).select(self.constant(limit), self)
    }

    /// By Horner's rule. A long one is split into its even and odd terms, which halves the chain of dependent steps.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let horner = |x: Self, first: usize, step: usize| {
            let terms = coefficients[first..].iter().step_by(step).rev().map(|&coefficient| x.constant(coefficient));
            terms.reduce(|sum, coefficient| sum.mul_add(x, coefficient)).unwrap_or(x.constant(0.0))
        };
        if coefficients.len() < 8 {
            return horner(self, 0, 1);
        }
        let square = self * self;
        horner(square, 1, 2).mul_add(self, horner(square, 0, 2))
    }

    /// The sum with a `smaller` term, and what its rounding lost.
    pub fn two_sum(self, smaller: Self) -> (Self, Self) {
        let sum = self + smaller;
        (sum, smaller - (sum - self))
    }

    /// The product of two float64, and what its rounding lost.
    pub fn two_product(self, other: Self) -> (Self, Self) {
        let product = self * other;
        if self.writer.has_fma {
            return (product, self.mul_add(other, -product));
        }
        // Dekker's method: halves of 26 bits multiply exactly.
        let [(a, a_low), (b, b_low)] = [self, other].map(|x| {
            let spread = x * f64::from((1 << 27) + 1);
            let high = spread - (spread - x);
            (high, x - high)
        });
        (product, a * b - product + a * b_low + a_low * b + a_low * b_low)
    }
}

/// The fields of a float. Whole numbers pass between floats and bits by addition, since many processors cannot convert
/// vectors of 64-bit integers.
impl Term<'_> {
    pub fn fraction_bits(self) -> u64 {
        self.pick([23, 52])
    }

    pub fn exponent_bias(self) -> u64 {
        self.pick([127, 1023])
    }

    pub fn to_bits(self) -> Self {
        self.reinterpret(self.pick([DType::U32, DType::U64]))
    }

    pub fn to_float(self) -> Self {
        self.reinterpret(self.pick([DType::F32, DType::F64]))
    }

    pub fn sign_bit(self) -> Self {
        self.to_bits() & self.constant(-0.0).to_bits()
    }

    /// Negated if `sign_bit` is set.
    pub fn flipped_by(self, sign_bit: Self) -> Self {
        (self.to_bits() ^ sign_bit).to_float()
    }

    /// The whole number nearest to the product with `factor`.
    pub fn nearest_multiple(self, factor: f64) -> Self {
        self.mul_add(factor, self.rounder()) - self.rounder()
    }

    /// Bits of which the lowest are those of this whole number plus `offset`.
    pub fn low_bits(self, offset: u64) -> Self {
        (self + (self.rounder() + offset as f64)).to_bits()
    }

    /// The small number that these bits spell, less `offset`, as a float.
    pub fn to_whole(self, offset: u64) -> Self {
        let rounder = self.fixed(Scalar::from_float(self.pick([DType::F32, DType::F64]), self.rounder()));
        (self | rounder.to_bits()).to_float() - (rounder + offset as f64)
    }

    /// The power of two whose exponent field holds the lowest of these bits.
    pub fn to_exponent(self) -> Self {
        (self << self.fraction_bits()).to_float()
    }

    /// Two to the power of this whole number plus `offset`.
    pub fn power_of_two(self, offset: i64) -> Self {
        self.low_bits(self.exponent_bias().wrapping_add_signed(offset)).to_exponent()
    }

    /// Near this number, floats are one apart.
    fn rounder(self) -> f64 {
        (3u64 << (self.fraction_bits() - 1)) as f64
    }
}
