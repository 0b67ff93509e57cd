//! How a thread finds its share of the work, and how a team combines what its lanes have found.

use girih_ir::{BinaryOp, Sink};
use girih_tile::{DType, Result};

use super::Work;
use crate::gpu::GROUP;
use crate::loops::{Expression, GridWord, Operand, Statement, Storage, Word};
use crate::lower::Lowerer;
use crate::lower::emit::Place;
use crate::lower::nest::Bounds;

/// The numbers of a thread.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Thread {
    pub in_group: Operand,
    pub in_launch: Operand,
    pub in_sweep: Operand,
    /// The threads in the launch.
    pub launched: Operand,
}

/// The adjacent threads that work on one item.
#[derive(Clone, Copy)]
pub(super) struct Team {
    /// Teams beyond the last item repeat its work, so that they reach every barrier.
    pub item: Operand,
    pub lane: Operand,
    /// The logarithm of the number of lanes.
    pub shift: Operand,
    /// Whether this is the first lane of a team that repeats no other.
    pub leads: Operand,
}

impl Lowerer<'_> {
    pub(super) fn start_thread(&mut self) {
        let (in_group, group) = (self.define(Expression::Thread).into(), self.define(Expression::Group));
        let in_launch = self.multiply_add(group.into(), (GROUP as i64).into(), in_group);
        let (first_group, launched) = (self.grid(GridWord::FirstGroup), self.grid(GridWord::Threads));
        let in_sweep = self.multiply_add(first_group, (GROUP as i64).into(), in_launch);
        self.thread = Some(Thread { in_group, in_launch, in_sweep, launched });
    }

    pub(super) fn own_thread(&self) -> Thread {
        self.thread.expect("a sweep starts by finding its thread")
    }

    pub(super) fn grid(&mut self, word: GridWord) -> Operand {
        self.word(DType::I64, Word::Grid(word))
    }

    pub(super) fn multiply_add(&mut self, left: Operand, right: Operand, addend: Operand) -> Operand {
        let product = self.binary(BinaryOp::Multiply, left, right);
        self.binary(BinaryOp::Add, product, addend)
    }

    /// The quotient and the remainder, of numbers that fit 32 bits, in which a GPU divides several times as fast.
    pub(super) fn divide(&mut self, dividend: Operand, divisor: Operand) -> [Operand; 2] {
        let [narrow, by] = [dividend, divisor].map(|number| self.compute(Expression::Cast(DType::U32, number)));
        let quotient = self.binary(BinaryOp::FloorDivide, narrow, by);
        let quotient = self.compute(Expression::Cast(DType::I64, quotient));
        let whole = self.binary(BinaryOp::Multiply, quotient, divisor);
        [quotient, self.binary(BinaryOp::Subtract, dividend, whole)]
    }

    /// The number of indices that the box has on `axes`.
    pub(super) fn volume(&mut self, work: Work<'_>, axes: &[usize]) -> Operand {
        axes.iter().fold(1.into(), |volume, &axis| {
            let length = self.length(work.bounds[axis]);
            self.binary(BinaryOp::Multiply, volume, length)
        })
    }

    /// The position of the current index among those.
    pub(super) fn rank(&mut self, work: Work<'_>, axes: &[usize]) -> Operand {
        axes.iter().fold(0.into(), |rank, &axis| {
            let index = self.scalar(self.program[work.pattern.body].parameters[axis]);
            let offset = self.binary(BinaryOp::Subtract, index, work.bounds[axis].start);
            let length = self.length(work.bounds[axis]);
            self.multiply_add(rank, length, offset)
        })
    }

    /// Makes the index at that position the current one.
    pub(super) fn go_to(&mut self, work: Work<'_>, axes: &[usize], mut rank: Operand) {
        for (position, &axis) in axes.iter().enumerate().rev() {
            let length = self.length(work.bounds[axis]);
            let [rest, offset] = if position == 0 { [0.into(), rank] } else { self.divide(rank, length) };
            rank = rest;
            self.go_along(work, axis, offset);
        }
    }

    /// Sets the index on one axis, counting from the start of the box.
    pub(super) fn go_along(&mut self, work: Work<'_>, axis: usize, offset: Operand) {
        let index = self.binary(BinaryOp::Add, work.bounds[axis].start, offset);
        self.scalars.insert(self.program[work.pattern.body].parameters[axis], index);
    }

    /// Runs `fill` in one thread for each of so many items.
    pub(super) fn in_threads(
        &mut self,
        items: Operand,
        fill: impl FnOnce(&mut Self, Operand) -> Result<()>,
    ) -> Result<()> {
        let item = self.own_thread().in_sweep;
        let has_item = self.binary(BinaryOp::Less, item, items);
        self.only_if(has_item, |this| fill(this, item))
    }

    /// This thread's team, among those for so many items.
    pub(super) fn team(&mut self, items: Operand) -> Team {
        let (thread, shift) = (self.own_thread().in_sweep, self.grid(GridWord::LaneShift));
        let number = self.binary(BinaryOp::ShiftRight, thread, shift);
        let first = self.binary(BinaryOp::ShiftLeft, number, shift);
        let (lane, has_item) =
            (self.binary(BinaryOp::Subtract, thread, first), self.binary(BinaryOp::Less, number, items));
        let is_first = self.binary(BinaryOp::Equal, lane, 0);
        Team { item: self.clamped(number, items), lane, shift, leads: self.binary(BinaryOp::And, has_item, is_first) }
    }

    /// `position`, or the last one below `length`.
    pub(super) fn clamped(&mut self, position: Operand, length: Operand) -> Operand {
        let last = self.binary(BinaryOp::Subtract, length, 1);
        self.binary(BinaryOp::Minimum, position, last)
    }

    pub(super) fn lanes(&mut self, team: Team) -> Operand {
        self.binary(BinaryOp::ShiftLeft, 1, team.shift)
    }

    /// The rounds of this lane, if the positions below `length` are dealt to the team.
    pub(super) fn rounds_of_lane(&mut self, team: Team, length: Operand) -> Operand {
        let length = self.binary(BinaryOp::Maximum, length, 0);
        let last = self.binary(BinaryOp::Subtract, length, 1);
        // A lane beyond the end gets -1 from the shift.
        let beyond = self.binary(BinaryOp::Subtract, last, team.lane);
        let later = self.binary(BinaryOp::ShiftRight, beyond, team.shift);
        self.binary(BinaryOp::Add, later, 1)
    }

    /// Variables that hold each sink's identity.
    pub(super) fn start_totals(&mut self, sinks: &[Sink]) -> Vec<Vec<Place>> {
        let start = |sink: &Sink| {
            let identity = self.scalars(&sink.fold().expect("only folds have totals").identity);
            identity.into_iter().map(|field| Place::Variable(self.define(Expression::Copy(field)))).collect()
        };
        sinks.iter().map(start).collect()
    }

    /// Combines the lanes' totals by halves, through local memory, and gives the outcome to them all.
    pub(super) fn combine_lanes(&mut self, team: Team, sinks: &[Sink], totals: &[Vec<Place>]) -> Result<()> {
        let room = |this: &mut Self, &value| this.buffer(this.program.dtype(value), Storage::Shared(GROUP));
        let shared: Vec<Vec<_>> =
            sinks.iter().map(|sink| sink.values.iter().map(|value| room(self, value)).collect()).collect();
        let at =
            |sink: usize, thread| shared[sink].iter().map(|&buffer| Place::Element(buffer, thread)).collect::<Vec<_>>();
        let own = self.own_thread().in_group;
        (0..sinks.len()).for_each(|sink| self.transfer(&totals[sink], &at(sink, own)));
        self.statements.push(Statement::Barrier);
        let lanes = self.lanes(team);
        let half = self.binary(BinaryOp::ShiftRight, lanes, 1);
        self.repeat(Bounds::below(team.shift), 1, |this, level| {
            let distance = this.binary(BinaryOp::ShiftRight, half, level);
            let (takes, other) =
                (this.binary(BinaryOp::Less, team.lane, distance), this.binary(BinaryOp::Add, own, distance));
            this.only_if(takes, |this| {
                sinks.iter().enumerate().try_for_each(|(position, sink)| {
                    let later = this.read_all(&at(position, other));
                    this.combine_into(sink.combine().expect("a fold combines"), &at(position, own), &later)
                })
            })?;
            this.statements.push(Statement::Barrier);
            Ok(())
        })?;
        let first = self.binary(BinaryOp::Subtract, own, team.lane);
        (0..sinks.len()).for_each(|sink| self.transfer(&at(sink, first), &totals[sink]));
        Ok(())
    }
}
