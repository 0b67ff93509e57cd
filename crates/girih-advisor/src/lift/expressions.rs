//! The values of expressions.

use girih::terms::Term;
use girih_tile::{DType, Error};

use super::arrays::ArrayId;
use super::linear::Linear;
use super::machine::{Failure, Flow, Machine, Stop};
use super::number::{Kind, Number, both, either};
use crate::model::{Expression, Measure, Operator, VariableId};

impl Machine<'_> {
    pub fn number(&mut self, expression: &Expression) -> Flow<Number> {
        match expression {
            &Expression::Integer(value) => Ok(Number::written(value)),
            &Expression::Float(value) => Ok(Number::written(value)),
            &Expression::Bool(value) => Ok(Number::written(value)),
            &Expression::Variable(variable) => self.scalar(variable),
            Expression::Element(element) => self.load(element),
            &Expression::Measure(array, measure) => self.measure(array, measure),
            Expression::Apply(operator @ (Operator::And | Operator::Or), operands) => {
                self.shortcut(*operator == Operator::And, operands)
            }
            Expression::Apply(Operator::Choose, operands) => {
                let condition = self.number(&operands[0])?;
                if let Some(holds) = condition.truth().known_value() {
                    return self.number(&operands[if holds.is_true() { 1 } else { 2 }]);
                }
                let then = self.assuming(&condition, true, |this| this.number(&operands[1]))?;
                Ok(then
                    .or_else(&condition.truth(), &self.assuming(&condition, false, |this| this.number(&operands[2]))?))
            }
            Expression::Apply(Operator::AsElement, operands) => {
                let (value, array) = (
                    self.number(&operands[0])?,
                    self.array_named(&operands[1]).expect("an element of it has been read"),
                );
                let dtype = self.arrays[array].base.dtype();
                if self.site.is_contribution
                    && !dtype.is_float()
                    && (value.term.dtype().is_float() || dtype == DType::Bool)
                {
                    return Err(Stop::Unfit("each step of the scan is rounded to an integer"));
                }
                Ok(value.converted(Kind { dtype, is_python: false }))
            }
            Expression::Apply(Operator::SameShape, operands) => {
                let shapes = operands
                    .iter()
                    .flat_map(Expression::variables)
                    .map(|own| Ok(self.arrays[self.array(own)?].lengths.clone()));
                let shapes = shapes.collect::<Flow<Vec<_>>>()?;
                let mut all = Term::constant(shapes[0].len() == shapes[1].len());
                for (own, other) in shapes[0].iter().zip(&shapes[1]) {
                    let [own, other] = [own, other].map(|length| Number::of_sum(length.clone(), true));
                    all = both(&all, &self.compare(Operator::Equal, &own, &other)?.term);
                }
                Ok(Number::new(all, true))
            }
            Expression::Apply(operator, operands) => {
                let operands = operands.iter().map(|operand| self.number(operand)).collect::<Flow<Vec<_>>>()?;
                self.apply(*operator, &operands).map_err(|stop| match stop {
                    Stop::Error(Error::Type(text)) => {
                        Error::Type(format!("{}: {text}", self.analysis.function.locate(self.place))).into()
                    }
                    stop => stop,
                })
            }
            Expression::Opaque(opaque) => Err(self.refusal(&opaque.what, opaque.instead)),
        }
    }

    /// `role` says what it is for.
    pub fn integer(&mut self, expression: &Expression, role: &str) -> Flow<Linear> {
        match self.number(expression)? {
            value if value.term.dtype().is_integer() => Ok(value.sum()),
            value if value.term.dtype() == DType::Bool && role != "subscript" => Ok(value.sum()),
            value => Err(self.refusal(
                &format!("a {role} that is, or may be, of type {}", value.term.dtype()),
                "write `int(...)` around it",
            )),
        }
    }

    fn scalar(&mut self, variable: VariableId) -> Flow<Number> {
        let name = self.analysis.function.name_of(variable);
        match (&self.state.slots[variable], self.bindings[variable], self.unusable.get(&variable)) {
            (Some(value), ..) => Ok(value.clone()),
            (_, Some(_), _) => {
                Err(self.refusal(&format!("`{name}`, which is a whole array here,"), "write a loop over its elements"))
            }
            (.., Some(what)) => {
                Err(self.refusal(&format!("`{name}`, which is {what},"), "pass a number or a NumPy array"))
            }
            _ => self.required(Number::written(0i64), &Term::constant(false), Failure::Unassigned),
        }
    }

    pub fn array(&self, variable: VariableId) -> Flow<ArrayId> {
        self.bindings[variable].ok_or_else(|| {
            let other = self.state.slots[variable]
                .as_ref()
                .map(|_| "a number")
                .or(self.unusable.get(&variable).map(String::as_str));
            let what = format!(
                "`{}`, which is {} and not an array,",
                self.analysis.function.name_of(variable),
                other.unwrap_or("without a value")
            );
            self.refusal(&what, "pass a NumPy array")
        })
    }

    fn measure(&mut self, variable: VariableId, measure: Measure) -> Flow<Number> {
        let lengths = self.arrays[self.array(variable)?].lengths.clone();
        let mut numbers = lengths.iter().map(|length| Number::of_sum(length.clone(), true));
        match measure {
            Measure::Rank => Ok(Number::written(lengths.len() as i64)),
            Measure::Size => {
                numbers.try_fold(Number::written(1i64), |size, length| self.apply(Operator::Multiply, &[size, length]))
            }
            Measure::Length(axis) => {
                let position = usize::try_from(if axis < 0 { axis + lengths.len() as i64 } else { axis });
                let text = || format!("`{}` has no axis {axis}", self.analysis.function.name_of(variable));
                position.ok().and_then(|at| numbers.nth(at)).ok_or_else(|| self.explained(Error::Index(text())))
            }
        }
    }

    fn shortcut(&mut self, is_and: bool, operands: &[Expression]) -> Flow<Number> {
        let first = self.number(&operands[0])?;
        if let Some(holds) = first.truth().known_value() {
            return if holds.is_true() == is_and { self.number(&operands[1]) } else { Ok(first) };
        }
        let second = self.assuming(&first, is_and, |this| this.number(&operands[1]))?;
        if [&first, &second].iter().any(|own| own.term.dtype() != DType::Bool) {
            return Ok(if is_and {
                second.or_else(&first.truth(), &first)
            } else {
                first.or_else(&first.truth(), &second)
            });
        }
        let (mut facts, side): ([Vec<_>; 2], _) = (Default::default(), usize::from(is_and));
        facts[side] = [&first.facts[side][..], &second.facts[side]].concat();
        let term = if is_and { both(&first.term, &second.term) } else { either(&first.term, &second.term) };
        Ok(Number::new(term, first.is_python && second.is_python).with_facts(facts))
    }
}
