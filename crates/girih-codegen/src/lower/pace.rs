//! Deals out the indices of a loop: at once, in stretches, or in [strands](girih_tile::STRANDS) that start far apart and take turns.

use girih_ir::BinaryOp;
use girih_tile::Result;

use super::Lowerer;
use super::jam::Rounds;
use super::nest::{Bounds, Nest};
use crate::loops::Operand;
use crate::schedule::Run;

/// The rounds of a nested loop between two looks for a cancellation. Any number of lanes divides it.
const STRETCH: i64 = 1 << 14;
pub(super) const STRANDS: i64 = girih_tile::STRANDS as i64;
/// Shorter strands would share pages, and are then slower than one.
const LEAST_TURNS: i64 = 8;
/// So are strands of longer rows, whose turns break each stream without keeping the others going.
const LONGEST_ROW: i64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    AtOnce,
    /// In stretches, with a look for a cancellation before each.
    Watchful,
    /// In strands, which take `turn` indices at a time, if the launch's sizes suit them.
    Stranded {
        turn: i64,
        suits_sizes: Operand,
    },
}

impl Lowerer<'_> {
    /// The planner keeps the kernel's own box short, but a nested loop can run for any time. A GPU cannot be asked to stop.
    pub fn pace(&mut self, nest: Nest<'_>, depth: usize) -> Pace {
        let bound = self.facts.bound(nest.pattern.domain[nest.schedule.order[depth]]);
        if self.facts.is_nested(nest.pattern) && bound.is_none() && self.thread.is_none() {
            return Pace::Watchful;
        }
        let Some(turn) = nest.schedule.strand_turn(depth) else { return Pace::AtOnce };
        if matches!(nest.schedule.runs[depth], Run::Jammed(_)) {
            // These rounds run side by side, and so keep every stream going.
            return Pace::Stranded { turn, suits_sizes: true.into() };
        }
        let length = self.length(nest.bounds[nest.schedule.order[depth]]);
        let mut suits_sizes = self.binary(BinaryOp::LessEqual, LEAST_TURNS * STRANDS * turn, length);
        if let Some(&inner) = nest.schedule.order.get(depth + 1) {
            let row = self.length(nest.bounds[inner]);
            let is_short = self.binary(BinaryOp::LessEqual, row, LONGEST_ROW);
            suits_sizes = self.binary(BinaryOp::And, suits_sizes, is_short);
        }
        Pace::Stranded { turn, suits_sizes }
    }

    /// Chooses by whether this launch runs a loop in strands.
    pub fn if_stranded(&mut self, pace: Pace, then: i64, otherwise: i64) -> Operand {
        let Pace::Stranded { suits_sizes, .. } = pace else { return otherwise.into() };
        self.select(suits_sizes, then.into(), otherwise.into())
    }

    /// Calls `fill` on each of the stretches that `pace` cuts a loop into.
    pub fn in_stretches(
        &mut self,
        bounds: Bounds,
        pace: Pace,
        fill: impl FnOnce(&mut Self, Bounds) -> Result<()>,
    ) -> Result<()> {
        match pace {
            Pace::AtOnce => fill(self, bounds),
            Pace::Watchful => self.in_strips(bounds, STRETCH, |this, stretch| {
                this.stop_if_cancelled();
                fill(this, stretch)
            }),
            Pace::Stranded { turn, suits_sizes } => self.in_strands(bounds, turn, suits_sizes, fill),
        }
    }

    pub fn in_strips(
        &mut self,
        bounds: Bounds,
        length: i64,
        fill: impl FnOnce(&mut Self, Bounds) -> Result<()>,
    ) -> Result<()> {
        self.repeat(bounds, length, |this, start| {
            let end = this.binary(BinaryOp::Add, start, length);
            let end = this.binary(BinaryOp::Minimum, end, bounds.end);
            fill(this, Bounds { start, end })
        })
    }

    /// Deals out a whole number of groups of `count` rounds. In strands, each comes from a strand of its own.
    pub fn in_groups(
        &mut self,
        bounds: Bounds,
        count: i64,
        pace: Pace,
        mut fill: impl FnMut(&mut Self, Rounds) -> Result<()>,
    ) -> Result<()> {
        if !matches!(pace, Pace::Stranded { .. }) {
            return self.in_stretches(bounds, pace, |this, stretch| {
                this.repeat(stretch, count, |this, first| fill(this, Rounds::adjacent(first, count)))
            });
        }
        let length = self.length(bounds);
        let spacing = self.binary(BinaryOp::FloorDivide, length, count);
        let end = self.binary(BinaryOp::Add, bounds.start, spacing);
        self.repeat(Bounds { end, ..bounds }, 1, |this, first| fill(this, Rounds { first, count, spacing }))
    }

    /// Calls `fill` on each `turn` indices, which is a power of two. What the strands leave over comes last, in order.
    fn in_strands(
        &mut self,
        bounds: Bounds,
        turn: i64,
        suits_sizes: Operand,
        fill: impl FnOnce(&mut Self, Bounds) -> Result<()>,
    ) -> Result<()> {
        use BinaryOp::*;
        let (length, strand_bits) = (self.length(bounds), i64::from(STRANDS.ilog2()));
        let shared = self.binary(And, length, -STRANDS * turn);
        let shared = self.select(suits_sizes, shared, 0.into());
        let strand_length = self.binary(ShiftRight, shared, strand_bits);
        self.repeat(Bounds::below(length), turn, |this, done| {
            let turns = this.binary(ShiftRight, done, i64::from(turn.ilog2()));
            let (strand, own_turns) =
                (this.binary(And, turns, STRANDS - 1), this.binary(ShiftRight, turns, strand_bits));
            let (origin, along) =
                (this.binary(Multiply, strand, strand_length), this.binary(Multiply, own_turns, turn));
            let (in_strand, is_shared) = (this.binary(Add, origin, along), this.binary(Less, done, shared));
            let offset = this.select(is_shared, in_strand, done);
            let start = this.binary(Add, bounds.start, offset);
            let end = this.binary(Add, start, turn);
            let end = this.binary(Minimum, end, bounds.end);
            fill(this, Bounds { start, end })
        })
    }
}
