//! Expands each maths function into arithmetic without branches, which every back end has and which vectorises.
//!
//! A function brings its argument into a small interval by an identity, takes a polynomial there, and picks special
//! values by selects. Every result is within 4 ulp, with fused multiply-adds or without. float32 is computed in
//! float32, except in `pow`. A function that is left in the loop IR is a call to the C library. Signs and the
//! casts of float16 are expanded too, and never left.

mod angles;
mod coefficients;
mod exponential;
mod half;
mod logarithm;
mod power;
mod term;
mod trigonometric;

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::DType;

use self::term::{Term, Writer};
use crate::Target;
use crate::loops::{Expression, Function, Statement};

/// Any more functions in one kernel stay calls, which compile far sooner.
const MOST_EXPANSIONS: usize = 96;

/// `function` must be scalar.
pub(crate) fn expand(function: &mut Function, target: &Target) {
    let writer = Writer::new(function.variables, target.has_fma);
    expand_all(&mut function.body, &writer, &mut { MOST_EXPANSIONS });
    function.variables = writer.variables();
}

fn expand_all(statements: &mut Vec<Statement>, writer: &Writer, allowance: &mut usize) {
    for mut statement in std::mem::take(statements) {
        if let Statement::Let(_, expression) = &mut statement {
            let long = || (*allowance > 0).then(|| long_expansion(expression, writer))?.inspect(|_| *allowance -= 1);
            if let Some(result) = short_expansion(expression, writer).or_else(long) {
                *expression = Expression::Copy(result.operand());
                statements.append(&mut writer.take());
            }
        }
        statement.bodies_mut().for_each(|body| expand_all(body, writer, allowance));
        statements.push(statement);
    }
}

fn short_expansion<'a>(expression: &Expression, writer: &'a Writer) -> Option<Term<'a>> {
    Some(match *expression {
        Expression::Cast(to, x) if to == x.dtype() => writer.term(x),
        Expression::Cast(to, x) if x.dtype() == DType::F16 => half::widen(writer.term(x)).cast(to),
        Expression::Cast(DType::F16, x) => half::narrow(writer.term(x)),
        Expression::Unary(UnaryOp::SignBit, x) => {
            let x = writer.term(x);
            x.reinterpret(x.pick([DType::I32, DType::I64])).below(0)
        }
        Expression::Unary(UnaryOp::Sign, x) => {
            let x = writer.term(x);
            let not_above = x.below(0).select(x.constant(-1.0), x.is_zero().select(x.constant(0.0), x));
            x.above(0).select(x.constant(1.0), not_above)
        }
        _ => return None,
    })
}

fn long_expansion<'a>(expression: &Expression, writer: &'a Writer) -> Option<Term<'a>> {
    use {BinaryOp::*, UnaryOp::*};
    Some(match *expression {
        Expression::Unary(op, x) => {
            let x = writer.term(x);
            match op {
                Exp => exponential::exp(x),
                Expm1 => exponential::expm1(x),
                Sinh => exponential::sinh(x),
                Cosh => exponential::cosh(x),
                Tanh => exponential::tanh(x),
                Log => logarithm::log(x),
                Log1p => logarithm::log1p(x),
                Log2 => logarithm::log2(x),
                Log10 => logarithm::log10(x),
                Asinh => logarithm::asinh(x),
                Acosh => logarithm::acosh(x),
                Atanh => logarithm::atanh(x),
                Sin | Cos | Tan => trigonometric::circular(op, x),
                Asin => angles::asin(x),
                Acos => angles::acos(x),
                Atan => angles::atan(x),
                _ => return None,
            }
        }
        Expression::Binary(op, left, right) if left.dtype().is_float() => {
            let (left, right) = (writer.term(left), writer.term(right));
            match op {
                Power => power::power(left, right),
                Hypot => power::hypot(left, right),
                Atan2 => angles::atan2(left, right),
                _ => return None,
            }
        }
        _ => return None,
    })
}
