//! Python's operators and functions on numbers, with the exceptions that Python raises and NumPy does not.

use girih::terms::{self, Term};
use girih_ir::BinaryOp;
use girih_tile::{DType, Scalar};

use super::linear::{ANY, Linear};
use super::machine::{Failure, Flow, Machine};
use super::number::{Kind, Number, apply, both, cast, either, negated, not};
use crate::model::Operator;

const PYTHON_FLOAT: Kind = Kind { dtype: DType::F64, is_python: true };
const PYTHON_INTEGER: Kind = Kind { dtype: DType::I64, is_python: true };

impl Machine<'_> {
    pub fn apply(&mut self, operator: Operator, operands: &[Number]) -> Flow<Number> {
        use Operator::*;
        let first = &operands[0];
        let arithmetic = |own: &Number| {
            if own.is_python && own.term.dtype() == DType::Bool { own.converted(PYTHON_INTEGER) } else { own.clone() }
        };
        let of_one = |name: &str| Ok(Number::new(apply(name, &[&arithmetic(first).term])?, first.is_python));
        match operator {
            Negate if first.term.dtype() == DType::I64 && first.known().is_none() => {
                Ok(Number::of_sum(first.sum().times(-1), first.is_python))
            }
            Negate => of_one("negative"),
            Abs => of_one("abs"),
            Invert => of_one("bitwise_invert"),
            Not => {
                let [fails, holds] = first.facts.clone();
                Ok(Number::new(not(&first.truth()), true).with_facts([holds, fails]))
            }
            ToBool => Ok(first.converted(Kind { dtype: DType::Bool, is_python: true })),
            ToFloat => Ok(first.converted(PYTHON_FLOAT)),
            Cast(dtype) => Ok(first.converted(Kind { dtype, is_python: false })),
            ToInteger | Math("trunc") => self.whole("trunc", first),
            Round => self.whole("round", first),
            Math(name @ ("floor" | "ceil")) => self.whole(name, first),
            Math(name) => self.math(name, operands),
            NumPy(name) => {
                let dtype = operands
                    .iter()
                    .fold(first.kind(), |all, own| Kind {
                        dtype: all.meeting(own.kind()),
                        is_python: all.is_python && own.is_python,
                    })
                    .dtype;
                let terms: Vec<_> = operands
                    .iter()
                    .map(|own| if own.is_python { cast(&own.term, dtype) } else { own.term.clone() })
                    .collect();
                Ok(Number::new(apply(name, &terms.iter().collect::<Vec<_>>())?, false))
            }
            Least | Greatest => self.extreme(operator == Least, first, &operands[1]),
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => self.compare(operator, first, &operands[1]),
            BitAnd | BitOr | BitXor => self.combine(operator, first, &operands[1]),
            _ => self.combine(operator, &arithmetic(first), &arithmetic(&operands[1])),
        }
    }

    fn combine(&mut self, operator: Operator, left: &Number, right: &Number) -> Flow<Number> {
        use Operator::*;
        let (is_python, mut dtype) = (left.is_python && right.is_python, left.kind().meeting(right.kind()));
        let is_negative_power =
            operator == Power && is_python && right.known().is_some_and(|exponent| exponent.as_f64() < 0.0);
        if (operator == Divide || is_negative_power) && !dtype.is_float() {
            dtype = DType::F64;
        }
        let kind = Kind { dtype, is_python };
        let (left, mut right) = (left.converted(kind), right.converted(kind));
        if let (Add | Multiply, Some(other)) =
            (operator, [(&left, &right), (&right, &left)].into_iter().find(|pair| pair.0.is_neutral))
        {
            return Ok(other.1.clone());
        }
        if operator == Subtract && left.is_neutral && dtype.is_float() {
            return Ok(Number::new(negated(&right.term)?, is_python));
        }
        if is_python && matches!(operator, Divide | FloorDivide | Remainder) {
            let is_valid = self.compare(NotEqual, &right, &Number::written(0i64))?;
            right = self.required(right, &is_valid.term, Failure::ZeroDivision)?;
        } else if dtype.is_integer()
            && matches!(operator, Power | ShiftLeft | ShiftRight)
            && (is_python || operator == Power)
        {
            let is_valid = self.compare(GreaterEqual, &right, &Number::written(0i64))?;
            right = self.required(right, &is_valid.term, Failure::Negative)?;
        }
        if let (true, DType::I64, Some(left), Some(right)) =
            (is_python && self.is_at_host(), dtype, left.known(), right.known())
        {
            self.required(
                Number::written(true),
                &Term::constant(fits(operator, left.as_integer(), right.as_integer())),
                Failure::TooLarge,
            )?;
        }
        if dtype == DType::I64 && (left.known().is_none() || right.known().is_none()) {
            let (first, second) = (left.sum(), right.sum());
            let sum = match (operator, first.known(), second.known()) {
                (Add, ..) => Some(first.plus(&second)),
                (Subtract, ..) => Some(first.minus(&second)),
                (Multiply, Some(factor), _) => Some(second.times(factor)),
                (Multiply, _, Some(factor)) => Some(first.times(factor)),
                (FloorDivide | Remainder, _, Some(divisor @ 1..)) => {
                    Some(divided(operator, &first, divisor, &right.term))
                }
                _ => None,
            };
            if let Some(sum) = sum {
                return Ok(Number::of_sum(sum, is_python));
            }
        }
        let name = match operator {
            Add => "add",
            Subtract => "subtract",
            Multiply => "multiply",
            Divide => "divide",
            FloorDivide => "floor_divide",
            Remainder => "remainder",
            BitAnd => "bitwise_and",
            BitOr => "bitwise_or",
            BitXor => "bitwise_xor",
            ShiftLeft => "bitwise_left_shift",
            ShiftRight => "bitwise_right_shift",
            _ => return Ok(Number::new(power(&left.term, &right.term)?, is_python)),
        };
        Ok(Number::new(apply(name, &[&left.term, &right.term])?, is_python))
    }

    pub fn compare(&mut self, operator: Operator, left: &Number, right: &Number) -> Flow<Number> {
        let (dtype, is_python) = (left.kind().meeting(right.kind()), left.is_python && right.is_python);
        let is_whole = |own: &Number| own.term.dtype().is_integer();
        // Integers are compared exactly, whatever their types.
        let [first, second] = [left, right]
            .map(|own| if is_whole(left) && is_whole(right) { own.term.clone() } else { cast(&own.term, dtype) });
        let name = match operator {
            Operator::Less => "less",
            Operator::LessEqual => "less_equal",
            Operator::Greater => "greater",
            Operator::GreaterEqual => "greater_equal",
            Operator::Equal => "equal",
            _ => "not_equal",
        };
        let result = Number::new(apply(name, &[&first, &second])?, is_python);
        if [left, right].iter().any(|own| own.term.dtype() != DType::I64) || result.known().is_some() {
            return Ok(result);
        }
        // A difference that may wrap around says nothing of the order.
        let (left, right) = (left.sum(), right.sum());
        let (excess, is_exact) =
            (left.minus(&right), [&left, &right].iter().all(|own| own.span().iter().all(|end| end.abs() < ANY[1] / 2)));
        let [least, most] = if is_exact { excess.span() } else { return Ok(result) };
        let (facts, outcome) = match operator.order() {
            Some((is_less, takes_ties)) => {
                let margin = if is_less { excess.times(-1) } else { excess }.shifted(i64::from(takes_ties) - 1);
                let [least, most] = margin.span();
                ([vec![margin.times(-1).shifted(-1)], vec![margin]], (least >= 0 || most < 0).then_some(least >= 0))
            }
            None => {
                let beside =
                    [(least == 0).then(|| excess.shifted(-1)), (most == 0).then(|| excess.times(-1).shifted(-1))];
                let mut facts = [beside.into_iter().flatten().collect(), vec![excess.times(-1), excess]];
                facts.rotate_left(usize::from(operator == Operator::NotEqual));
                (facts, (least > 0 || most < 0).then_some(operator == Operator::NotEqual))
            }
        };
        Ok(outcome.map_or(result.with_facts(facts), |holds| Number::new(Term::constant(holds), is_python)))
    }

    fn extreme(&mut self, is_least: bool, best: &Number, candidate: &Number) -> Flow<Number> {
        let is_better = self.compare(if is_least { Operator::Less } else { Operator::Greater }, candidate, best)?;
        if let Some(holds) = is_better.known() {
            return Ok(if holds.is_true() { candidate } else { best }.clone());
        }
        let chosen = candidate.or_else(&is_better.term, best);
        if [best, candidate].iter().any(|own| own.term.dtype() != DType::I64) {
            return Ok(chosen);
        }
        let (sums, sign) = ([best.sum(), candidate.sum()], if is_least { 1 } else { -1 });
        let span = [0, 1].map(|end| sums.iter().map(|sum| sum.span()[end] * sign).min().unwrap_or(0) * sign);
        let term = sums[0].term().binary(if is_least { BinaryOp::Minimum } else { BinaryOp::Maximum }, &sums[1].term());
        let own = Linear::atom(term, span, sums.iter().all(Linear::is_visible));
        self.state
            .facts
            .extend(sums.iter().filter(|sum| sum.span() != ANY).map(|sum| sum.minus(&own).times(sign as i64)));
        Ok(Number::of_sum(own, chosen.is_python))
    }

    /// Python's integer for a number that has been rounded by this function.
    fn whole(&mut self, name: &str, value: &Number) -> Flow<Number> {
        if !value.term.dtype().is_float() {
            return Ok(value.converted(PYTHON_INTEGER));
        }
        let wide = cast(&value.term, DType::F64);
        // The conversion itself truncates.
        let rounded = if name == "trunc" { wide } else { apply(name, &[&wide])? };
        let is_valid = apply("less", &[&apply("abs", &[&rounded])?, &Term::constant(i64::MAX as f64)])?;
        Ok(self.required(Number::new(rounded, true), &is_valid, Failure::NoInteger)?.converted(PYTHON_INTEGER))
    }

    fn math(&mut self, name: &'static str, operands: &[Number]) -> Flow<Number> {
        let kind = if matches!(name, "gcd" | "lcm") { PYTHON_INTEGER } else { PYTHON_FLOAT };
        let terms: Vec<_> = operands.iter().map(|operand| operand.converted(kind).term).collect();
        let (x, all) = (&terms[0], terms.iter().collect::<Vec<_>>());
        let against = |name: &str, value: &Term, bound: f64| apply(name, &[value, &Term::constant(bound)]);
        let result = match (name, operands) {
            ("log", [value, base]) => {
                let logarithms =
                    [self.math(name, std::slice::from_ref(value))?, self.math(name, std::slice::from_ref(base))?];
                return self.apply(Operator::Divide, &logarithms);
            }
            ("fabs", _) => apply("abs", &all),
            ("exp2", _) => apply("pow", &[&Term::constant(2.0), x]),
            ("degrees", _) => against("multiply", x, 1f64.to_degrees()),
            ("radians", _) => against("multiply", x, 1f64.to_radians()),
            ("pow", _) => power(x, &terms[1]),
            _ => apply(name, &all),
        }?;
        let (is_outside, failure) = match name {
            "sqrt" => (against("less", x, 0.0)?, Failure::Domain),
            "log" | "log2" | "log10" => (against("less_equal", x, 0.0)?, Failure::Domain),
            "log1p" => (against("less_equal", x, -1.0)?, Failure::Domain),
            "asin" | "acos" => (against("greater", &apply("abs", &all)?, 1.0)?, Failure::Domain),
            "atanh" => (against("greater_equal", &apply("abs", &all)?, 1.0)?, Failure::Domain),
            "acosh" => (against("less", x, 1.0)?, Failure::Domain),
            "sin" | "cos" | "tan" => (apply("isinf", &all)?, Failure::Domain),
            "exp" | "exp2" | "expm1" | "sinh" | "cosh" => {
                (both(&apply("isinf", &[&result])?, &apply("isfinite", &all)?), Failure::Range)
            }
            "pow" | "fmod" => {
                let was_nan = either(&apply("isnan", &[x])?, &apply("isnan", &[&terms[1]])?);
                (both(&apply("isnan", &[&result])?, &not(&was_nan)), Failure::Domain)
            }
            _ => return Ok(Number::new(result, true)),
        };
        self.required(Number::new(result, true), &not(&is_outside), failure)
    }
}

impl Number {
    pub fn with_facts(mut self, facts: [Vec<Linear>; 2]) -> Self {
        self.facts = facts;
        self
    }
}

/// A quotient or a remainder by a positive divisor.
fn divided(operator: Operator, value: &Linear, divisor: i64, term: &Term) -> Linear {
    let (op, span, is_visible) = match (operator, value.span().map(|end| end.div_euclid(divisor.into()))) {
        (Operator::FloorDivide, span) => (BinaryOp::FloorDivide, span, value.is_visible()),
        (_, [first, last]) if first == last => return value.shifted((-first * i128::from(divisor)) as i64),
        _ => (BinaryOp::Remainder, [0, i128::from(divisor) - 1], true),
    };
    Linear::atom(value.term().binary(op, term), span, is_visible)
}

/// The powers that are written most often are products.
fn power(base: &Term, exponent: &Term) -> girih_tile::Result<Term> {
    match exponent.known_value().map(Scalar::as_f64).filter(|_| base.dtype() != DType::Bool) {
        Some(small @ (3.0 | 4.0)) => {
            let square = apply("square", &[base])?;
            apply("multiply", &[&square, if small == 3.0 { base } else { &square }])
        }
        Some(small @ (-1.0 | 0.0 | 1.0 | 2.0)) => {
            apply("pow", &[base, &Term::number(terms::Number::Integer(small as i128))])
        }
        _ => apply("pow", &[base, exponent]),
    }
}

fn fits(operator: Operator, left: i128, right: i128) -> bool {
    let exact = match operator {
        Operator::Add => Some(left + right),
        Operator::Subtract => Some(left - right),
        Operator::Multiply => Some(left * right),
        Operator::Power => left.checked_pow(right.min(128) as u32),
        Operator::ShiftLeft => left.checked_mul(1 << right.min(64)),
        _ => Some(0),
    };
    exact.is_some_and(|value| i64::try_from(value).is_ok())
}
