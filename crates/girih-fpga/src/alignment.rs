//! Numbers that all of a buffer's positions are multiples of. Each factor of two saves it a level of shifting.
//!
//! Terms are joined by `or`, whose lowest set bit is then the greatest power of two that divides all their sums.

use crate::expression::{Axis, Counter, Factors, Id};
use crate::nests::Nests;
use crate::tiling::{Lanes, Part, Position, Tiling};

/// The greatest power of two that divides `terms`, up to `most`.
pub fn step(terms: i64, most: i64) -> i64 {
    1 << (terms | most).trailing_zeros()
}

fn of_slots(part: &Part) -> i64 {
    if part.slots > 1 { part.capacity } else { 0 }
}

impl Tiling {
    /// `step` gives a number that each value of a counter is a multiple of. That of an origin is known here.
    fn terms_of(&self, factors: &Factors, step: impl Fn(Axis, Counter) -> i64) -> i64 {
        factors.iter().fold(0, |all, (&(axis, counter), factor)| {
            all | factor.wrapping_mul(match counter {
                Counter::Origin if self.loops.contains(&axis) => self.sizes[&axis],
                Counter::Origin => 0,
                _ => step(axis, counter),
            })
        })
    }

    /// For a pipe's first lane.
    pub fn terms_of_position(&self, part: &Part, position: &Position, lanes: &Lanes) -> i64 {
        let counted = self.terms_of(&position.counted, |axis, counter| match counter {
            Counter::Index if lanes.along(axis) < self.sizes[&axis] => lanes.along(axis),
            Counter::Index => 0,
            _ => 1,
        });
        position.computed.iter().fold(of_slots(part) | position.constant | counted, |all, (_, pitch)| all | pitch)
    }

    /// For the first lane of each beat of a load or a store, apart from the beats' own width. They hold in every run.
    pub fn terms_of_beats(&self, nests: &Nests, part: &Part, is_append: bool) -> i64 {
        let starts = self.terms_of_runs(nests, part, is_append, |value| nests.graph.fixed(value).unwrap_or(1), |_| 1);
        let pitches = part.pitches[..self.first_of_run(nests, part)].iter().copied();
        starts.chain(pitches).fold(of_slots(part), |all, terms| all | terms)
    }

    /// What each side of a part adds to the element of memory at which a run starts. `steady` and `length` give numbers
    /// that a steady value, and the length of a tile, are multiples of. An append starts anywhere.
    pub fn terms_of_runs(
        &self,
        nests: &Nests,
        part: &Part,
        is_append: bool,
        steady: impl Fn(Id) -> i64,
        length: impl Fn(Axis) -> i64,
    ) -> impl Iterator<Item = i64> {
        let (first, (_, strides)) = (self.first_of_run(nests, part), nests.in_memory(part.array).expect("it moves"));
        part.sides.iter().zip(strides).enumerate().map(move |(at, (side, &stride))| {
            let start = side.offset.map_or(0, &steady)
                | self.terms_of(&side.start, |axis, _| length(axis))
                | i64::from(at < first || is_append && at == 0);
            start.wrapping_mul(steady(stride))
        })
    }
}
