//! A stable sort within a body.
//!
//! A short vector is sorted by counting, for each element, those that go before it: more comparisons than needed, but
//! made by vectors and with no branch. A longer one is merged in runs of doubling length, to a spare copy and back.

use girih_ir::{BinaryOp, UnaryOp, Value};
use girih_tile::{DType, Result};

use super::Lowerer;
use super::arrays::{Destination, unsupported};
use super::emit::Place;
use super::nest::Bounds;
use crate::loops::{Expression, Operand, Statement};

/// One vector of each operand. The first holds the keys.
#[derive(Clone, Copy)]
struct Problem<'a> {
    batch: &'a [Operand],
    length: Operand,
    is_descending: bool,
}

impl Lowerer<'_> {
    pub fn sort(&mut self, operands: &[Value], results: &[Value], is_descending: bool) -> Result<()> {
        let shape = &self.program.type_of(operands[0]).shape;
        let is_plain = |&operand: &Value| {
            !self.facts.is_input(operand) && self.program.same_shape(&self.program.type_of(operand).shape, shape)
        };
        if !operands.iter().all(is_plain) {
            return Err(unsupported("a nested sort of whole inputs, or of arrays whose shapes may differ"));
        }
        let sources: Vec<_> = operands.iter().map(|operand| Destination::Array(self.arrays[operand].clone())).collect();
        let (targets, extents) = (self.allocate_all(results)?, self.scalars(shape));
        let (&length, batch) = extents.split_last().expect("a sort has an axis");
        let is_short = length.as_index().is_some_and(|length| (0..=crate::facts::LONGEST_LOCAL).contains(&length));
        let spares = if is_short { Vec::new() } else { self.allocate_all(results)? };
        self.for_each_index(batch, Vec::new(), &|this, batch| {
            let problem = Problem { batch, length, is_descending };
            if is_short {
                this.sort_by_counting(problem, &sources, &targets)
            } else {
                this.merge_sort(problem, &sources, &spares, &targets)
            }
        })?;
        self.bind(results, &targets);
        Ok(())
    }

    fn sort_by_counting(
        &mut self,
        problem: Problem<'_>,
        sources: &[Destination],
        targets: &[Destination],
    ) -> Result<()> {
        self.elementwise(Bounds::below(problem.length), DType::I32.size(), |this, own| {
            let (key, rank) =
                (this.key(problem, sources, own), this.define(Expression::Copy(Operand::Constant(0i32.into()))));
            let own_place = this.compute(Expression::Cast(DType::I32, own));
            this.repeat(Bounds::below(problem.length), 1, |this, other| {
                let (other_key, other_place) =
                    (this.key(problem, sources, other), this.compute(Expression::Cast(DType::I32, other)));
                let [is_before, is_after] =
                    [[other_key, key], [key, other_key]].map(|keys| this.precedes(problem, keys));
                let is_earlier = this.binary(BinaryOp::Less, other_place, own_place);
                let wins_tie = this.binary(BinaryOp::Less, is_after, is_earlier);
                let wins = this.binary(BinaryOp::Or, is_before, wins_tie);
                let step = this.compute(Expression::Cast(DType::I32, wins));
                this.advance(rank, step);
                Ok(())
            })?;
            let rank = this.compute(Expression::Cast(DType::I64, rank.into()));
            this.move_record(problem, (sources, own), (targets, rank));
            Ok(())
        })
    }

    fn merge_sort(
        &mut self,
        problem: Problem<'_>,
        sources: &[Destination],
        spares: &[Destination],
        targets: &[Destination],
    ) -> Result<()> {
        self.merge_runs(problem, 1.into(), sources, targets)?;
        let width = self.define(Expression::Copy(2.into()));
        let condition = self.define(Expression::Binary(BinaryOp::Less, 2.into(), problem.length));
        let body = self.collect(|this| {
            for (from, to) in [(targets, spares), (spares, targets)] {
                this.stop_if_cancelled();
                let now = this.read(Place::Variable(width));
                this.merge_runs(problem, now, from, to)?;
                this.advance(width, now);
            }
            let goes_on = this.binary(BinaryOp::Less, width, problem.length);
            this.write(Place::Variable(condition), goes_on);
            Ok(())
        })?;
        self.statements.push(Statement::While { condition, body });
        Ok(())
    }

    /// Merges each two neighbouring runs of `width` elements. One loop does them all, so short runs mispredict nothing.
    fn merge_runs(
        &mut self,
        problem: Problem<'_>,
        width: Operand,
        from: &[Destination],
        to: &[Destination],
    ) -> Result<()> {
        use BinaryOp::*;
        let (last, pair) = (self.binary(Subtract, problem.length, 1), self.binary(Add, width, width));
        let (start_bits, taken) =
            (self.compute(Expression::Unary(UnaryOp::Negate, pair)), self.define(Expression::Copy(0.into())));
        self.repeat(Bounds::below(problem.length), 1, |this, position| {
            // `taken` counts the elements that have come from the pair's second run.
            let start = this.binary(And, position, start_bits);
            let (is_new, so_far) = (this.binary(Equal, start, position), this.read(Place::Variable(taken)));
            let so_far = this.select(is_new, 0.into(), so_far);
            let (left, middle) = (this.binary(Subtract, position, so_far), this.binary(Add, start, width));
            let right = this.binary(Add, middle, so_far);
            let readable = this.binary(Minimum, right, last);
            let keys = [readable, left].map(|at| this.key(problem, from, at));
            let tests = [(Less, so_far, width), (LessEqual, right, last), (LessEqual, middle, left)];
            let [is_unspent, exists, is_left_spent] = tests.map(|(op, x, y)| this.binary(op, x, y));
            let (has_right, is_before) = (this.binary(And, is_unspent, exists), this.precedes(problem, keys));
            let wins = this.binary(Or, is_before, is_left_spent);
            let wins = this.binary(And, has_right, wins);
            // By arithmetic, since a compiler may make a branch of a select.
            let (step, distance) =
                (this.compute(Expression::Cast(DType::I64, wins)), this.binary(Subtract, right, left));
            let (jump, next) = (this.binary(Multiply, step, distance), this.binary(Add, so_far, step));
            let source = this.binary(Add, left, jump);
            this.write(Place::Variable(taken), next);
            this.move_record(problem, (from, source), (to, position));
            Ok(())
        })
    }

    fn key(&mut self, problem: Problem<'_>, arrays: &[Destination], position: Operand) -> Operand {
        let place = self.places(&arrays[..1], &[problem.batch, &[position]].concat())[0];
        match self.read(place) {
            key if key.dtype() == DType::F16 => self.compute(Expression::Cast(DType::F32, key)),
            key => key,
        }
    }

    /// Whether the first key must go before the second. NaN is the greatest.
    fn precedes(&mut self, problem: Problem<'_>, [first, second]: [Operand; 2]) -> Operand {
        let (lower, upper) = if problem.is_descending { (second, first) } else { (first, second) };
        if !lower.dtype().is_float() {
            return self.binary(BinaryOp::Less, lower, upper);
        }
        let (is_not_less, is_number) =
            (self.binary(BinaryOp::LessEqual, upper, lower), self.binary(BinaryOp::Equal, lower, lower));
        self.binary(BinaryOp::Less, is_not_less, is_number)
    }

    fn move_record(&mut self, problem: Problem<'_>, from: (&[Destination], Operand), to: (&[Destination], Operand)) {
        let [from, to] = [from, to].map(|(arrays, at)| self.places(arrays, &[problem.batch, &[at]].concat()));
        self.transfer(&from, &to);
    }
}
