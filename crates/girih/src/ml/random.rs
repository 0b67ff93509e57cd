//! Random choices that are the same on every platform, from the SplitMix64 generator.

use std::collections::HashMap;

use crate::{Array, DType};

const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
/// The shift and the multiplier of each round that scrambles the counter.
const ROUNDS: [(u32, u64); 3] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];

pub(super) struct Random(pub u64);

impl Random {
    /// `count` distinct numbers below `bound`, by a shuffle that stores only the places that it has touched.
    pub fn distinct(&mut self, count: usize, bound: usize) -> Vec<i64> {
        let mut moved = HashMap::new();
        let draw = |place: usize| {
            let other = place + self.below(bound - place);
            let displaced = moved.get(&place).copied().unwrap_or(place);
            moved.insert(other, displaced).unwrap_or(other) as i64
        };
        (0..count).map(draw).collect()
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(INCREMENT);
        let bits = ROUNDS.iter().fold(self.0, |bits, &(shift, factor)| (bits ^ (bits >> shift)).wrapping_mul(factor));
        ((u128::from(bits) * bound as u128) >> 64) as usize
    }
}

/// A fixed lazy matrix of values spread evenly between -1/2 and 1/2.
pub(super) fn noise(rows: usize, columns: usize) -> Array {
    let counter = Array::arange(0, rows as u64, 1).expand_dims(1) * columns + Array::arange(1, columns as u64 + 1, 1);
    let start = counter.astype(DType::U64) * INCREMENT;
    ROUNDS.iter().fold(start, |bits, &(shift, factor)| (&bits ^ (&bits >> shift)) * factor) / u64::MAX - 0.5
}
