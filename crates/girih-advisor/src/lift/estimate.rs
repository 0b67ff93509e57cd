//! How much work a loop will be, by the sizes at hand.

use super::machine::Machine;
use crate::advice::{ASSUMED_ROUNDS, cost};
use crate::model::{Expression, Loop, Measure, Operator, Statement};

/// In additions.
#[derive(Default)]
pub struct Estimate {
    pub total: f64,
    /// That of the largest parallel loop inside, in a round from the middle.
    pub largest_parallel: f64,
}

struct Estimator<'m, 'a> {
    machine: &'m Machine<'a>,
    values: Vec<Option<f64>>,
    /// The shapes of the arrays.
    shapes: Vec<Vec<Option<f64>>>,
    largest_parallel: f64,
}

impl Machine<'_> {
    pub fn estimate(&self, repeat: &Loop) -> Estimate {
        let values = self.state.slots.iter().map(|slot| Some(slot.as_ref()?.known()?.as_f64())).collect();
        let shape =
            |array: usize| self.arrays[array].lengths.iter().map(|length| Some(length.known()? as f64)).collect();
        let shapes = self.bindings.iter().map(|binding| binding.map(shape).unwrap_or_default()).collect();
        let mut estimator = Estimator { machine: self, values, shapes, largest_parallel: 0.0 };
        Estimate { total: estimator.repeat(repeat), largest_parallel: estimator.largest_parallel }
    }
}

impl Estimator<'_, '_> {
    fn repeat(&mut self, repeat: &Loop) -> f64 {
        let bounds = repeat
            .range()
            .and_then(|range| Some([self.value(&range.start)?, self.value(&range.end)?, self.value(&range.step)?]));
        repeat
            .range()
            .into_iter()
            .for_each(|range| self.values[range.index] = bounds.map(|[start, end, _]| start.midpoint(end).floor()));
        bounds.map_or(ASSUMED_ROUNDS, |[start, end, step]| ((end - start) / step).ceil().max(0.0))
            * self.block(&repeat.body)
    }

    fn block(&mut self, block: &[Statement]) -> f64 {
        let mut total = 0.0;
        for statement in block {
            for expression in statement.expressions() {
                expression.visit(&mut |part| total += f64::from(part.as_element().is_some()));
                total += 1.0 + cost(expression);
            }
            match statement {
                Statement::Assign { variable, value, .. } => {
                    self.values[*variable] = self.value(value);
                    self.shapes[*variable] =
                        value.as_variable().map(|array| self.shapes[array].clone()).unwrap_or_default();
                }
                Statement::Loop(inner) => {
                    let work = self.repeat(inner);
                    let is_parallel = self.machine.analysis.verdicts[inner.id].is_parallel();
                    (total, self.largest_parallel) =
                        (total + work, self.largest_parallel.max(if is_parallel { work } else { 0.0 }));
                }
                _ => total += statement.blocks().into_iter().map(|inner| self.block(inner)).sum::<f64>(),
            }
        }
        total
    }

    fn value(&self, expression: &Expression) -> Option<f64> {
        match *expression {
            Expression::Integer(value) => Some(value as f64),
            Expression::Variable(variable) => self.values[variable],
            Expression::Measure(array, Measure::Size) => self.shapes[array].iter().copied().product(),
            Expression::Measure(array, Measure::Length(axis)) => {
                *self.shapes[array].get(axis.checked_rem_euclid(self.shapes[array].len() as i64)? as usize)?
            }
            Expression::Apply(operator, ref operands) => {
                match (operator, &operands.iter().map(|own| self.value(own)).collect::<Option<Vec<_>>>()?[..]) {
                    (Operator::Add, [a, b]) => Some(a + b),
                    (Operator::Subtract, [a, b]) => Some(a - b),
                    (Operator::Multiply, [a, b]) => Some(a * b),
                    (Operator::Divide | Operator::FloorDivide, [a, b]) => Some(a / b),
                    (Operator::Least, [a, b]) => Some(a.min(*b)),
                    (Operator::Greatest, [a, b]) => Some(a.max(*b)),
                    (Operator::Negate, [a]) => Some(-a),
                    (Operator::ToInteger | Operator::Math("floor" | "ceil"), [a]) => Some(*a),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
