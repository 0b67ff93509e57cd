//! The rounds of a counted loop.

use girih::terms::{Extent, Term};
use girih_ir::BinaryOp;
use girih_tile::DType;

use super::linear::Linear;
use super::machine::{Failure, Flow, Machine};
use super::number::Number;
use crate::model::{Operator, Range};

#[derive(Clone)]
pub struct Rounds {
    pub start: Linear,
    pub step: Number,
    /// It is negative, or zero, where there are none.
    pub count: Linear,
}

/// The index of a pattern that has `count` rounds.
pub fn index_below(index: &Term, count: &Linear) -> Linear {
    Linear::atom(index.clone(), [0, (count.span()[1] - 1).max(0)], count.is_visible() && count.span()[1] > 0)
}

impl Rounds {
    pub fn is_empty(&self) -> bool {
        self.count.span()[1] <= 0
    }

    /// There are none unless `guard` holds.
    pub fn extent(&self, guard: &Term) -> Extent {
        let zero = Term::zero(DType::I64);
        match (self.count.known(), guard.known_value()) {
            (Some(count), Some(_)) => (count as usize).into(),
            (_, Some(_)) => Extent::open(&self.count.term().binary(BinaryOp::Maximum, &zero)),
            _ => Extent::open(&guard.select(&self.count.term().binary(BinaryOp::Maximum, &zero), &zero)),
        }
    }
}

impl Machine<'_> {
    pub fn rounds(&mut self, range: &Range) -> Flow<Rounds> {
        let (start, end) = (self.integer(&range.start, "bound")?, self.integer(&range.end, "bound")?);
        let step = self.integer(&range.step, "step")?;
        let step = step
            .known()
            .filter(|_| range.step.as_integer().is_some())
            .map_or_else(|| Number::of_sum(step.clone(), true), Number::written);
        let is_valid = self.compare(Operator::NotEqual, &step, &Number::written(0i64))?;
        let step = self.required(step, &is_valid.term, Failure::ZeroStep)?;
        let count = match step.sum().known() {
            Some(unit @ (1 | -1)) => end.minus(&start).times(unit),
            _ => self
                .apply(Operator::FloorDivide, &[Number::of_sum(start.minus(&end), false), step.clone()])?
                .sum()
                .times(-1),
        };
        Ok(Rounds { start, step, count })
    }

    /// The index in the round that follows `done` others.
    pub fn index_after(&mut self, rounds: &Rounds, done: &Linear) -> Flow<Number> {
        let distance = self.apply(Operator::Multiply, &[rounds.step.clone(), Number::of_sum(done.clone(), true)])?;
        Ok(Number::of_sum(rounds.start.plus(&distance.sum()), true))
    }

    /// Notes that there is such a round.
    pub fn note_round(&mut self, rounds: &Rounds, done: &Linear) {
        if rounds.count.known().is_none() && rounds.count.span() != super::linear::ANY {
            self.state.facts.extend([rounds.count.minus(done).shifted(-1), rounds.count.shifted(-1)]);
        }
    }

    pub fn has_rounds(&mut self, rounds: &Rounds) -> Flow<Number> {
        self.compare(Operator::Greater, &Number::of_sum(rounds.count.clone(), true), &Number::written(0i64))
    }
}
