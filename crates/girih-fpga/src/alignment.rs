//! Numbers that all of a buffer's positions are multiples of. Each factor of two saves it a level of shifting.
//!
//! Terms are joined by `or`, whose lowest set bit is then the greatest power of two that divides all their sums.

use crate::expression::{Axis, Counter, Factors};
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
    fn terms_of(&self, factors: &Factors, width: impl Fn(Axis) -> i64) -> i64 {
        factors.iter().fold(0, |all, (&(axis, counter), factor)| {
            all | factor.wrapping_mul(match counter {
                Counter::Origin if self.loops.contains(&axis) => self.sizes[&axis],
                Counter::Index if width(axis) < self.sizes[&axis] => width(axis),
                Counter::Length => 1,
                _ => 0,
            })
        })
    }

    /// For a pipe's first lane.
    pub fn terms_of_position(&self, part: &Part, position: &Position, lanes: &Lanes) -> i64 {
        let counted = self.terms_of(&position.counted, |axis| lanes.along(axis));
        position.computed.iter().fold(of_slots(part) | position.constant | counted, |all, (_, pitch)| all | pitch)
    }

    /// For the first lane of each beat of a load or a store, apart from the beats' own width. An append starts anywhere.
    pub fn terms_of_beats(&self, nests: &Nests, part: &Part, is_append: bool) -> i64 {
        let (first, (_, strides)) = (self.first_of_run(nests, part), nests.in_memory(part.array).expect("it moves"));
        part.sides.iter().zip(strides).enumerate().fold(of_slots(part), |all, (at, (side, &stride))| {
            let (is_counted, fixed) = (at < first, |value| nests.graph.fixed(value).unwrap_or(1));
            let start = side.offset.map_or(0, fixed)
                | self.terms_of(&side.start, |_| 1)
                | i64::from(is_counted || is_append && at == 0);
            all | start.wrapping_mul(fixed(stride)) | if is_counted { part.pitches[at] } else { 0 }
        })
    }
}
