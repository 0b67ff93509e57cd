//! Sorts 64-bit words.
//!
//! A long slice is dealt into buckets that fit the cache. Their bounds follow a fine histogram, since the leading bits
//! of floats are far from uniform. A bucket is put in order of a few more bits than it takes to tell its words apart,
//! in two or three counting passes. That leaves a few short runs to be finished. Each step looks only at the bits that vary.

use girih_tile::{Cancellation, Result};

use super::PIECE;
use crate::instructions::vectorised;

/// Up to this many words, comparisons beat counting.
const FEW: usize = 192;
/// Up to this many words and as many spare ones stay in the second cache. Their counts fit in 16 bits.
const CACHED: usize = 1 << 15;
/// The most cells in the histogram of a long slice.
const CELLS: usize = 1 << 16;
/// Buckets that are aimed at: few enough that the line being filled in each stays in the first cache.
const BUCKETS: usize = 256;
/// The most bits in one counting pass.
const DIGIT: u32 = 10;

pub(super) struct Sorter<'a> {
    /// As many words as [`cells_for`] gives.
    pub cells: &'a mut [u64],
    pub cancellation: &'a Cancellation,
}

/// The size of the histogram for slices of at most this length.
pub(super) fn cells_for(length: usize) -> usize {
    if length > CACHED { CELLS.min(1 << (length / 8).ilog2()) } else { 0 }
}

/// The bits of a set of words that vary.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub least: u64,
    /// Once `least` is subtracted, all words are zero below this bit, and from `high` up.
    pub low: u32,
    pub high: u32,
}

impl Spread {
    /// That of `words`, without their lowest `ignored` bits.
    pub fn of(words: &[u64], ignored: u32) -> Self {
        let (first, mask) = (words[0], u64::MAX << ignored);
        let (least, most, varying) = vectorised(
            #[inline(always)]
            || {
                let widen = |(least, most, varying): (u64, u64, u64), &word: &u64| {
                    (least.min(word), most.max(word), varying | (word ^ first))
                };
                words.iter().fold((first, first, 0), widen)
            },
        );
        let high = u64::BITS - ((most & mask) - (least & mask)).leading_zeros();
        Self { least: least & mask, low: (varying & mask).trailing_zeros().min(high), high }
    }

    pub fn width(self) -> u32 {
        self.high - self.low
    }
}

impl Sorter<'_> {
    /// Sorts `words`, and overwrites `spare`, which is as long. Words that differ only in their lowest `ignored` bits
    /// must be in order already.
    pub fn sort(&mut self, words: &mut [u64], spare: &mut [u64], ignored: u32) -> Result<()> {
        if words.len() <= FEW {
            words.sort_unstable();
            return Ok(());
        }
        self.cancellation.check()?;
        let Some(last) = words.windows(2).position(|pair| pair[0] > pair[1]) else { return Ok(()) };
        if words.len() <= PIECE && words[last + 1..].is_sorted() {
            merge(words, last + 1, spare);
            return Ok(());
        }
        let spread = Spread::of(words, ignored);
        if words.len() > CACHED {
            self.deal(words, spare, spread, ignored)
        } else {
            self.count(words, spare, spread, ignored)
        }
    }

    fn deal(&mut self, words: &mut [u64], spare: &mut [u64], spread: Spread, ignored: u32) -> Result<()> {
        let bits = cells_for(words.len()).ilog2().min(spread.width());
        let cell = |word: u64| ((word - spread.least) >> (spread.high - bits)) as usize;
        let cells = &mut self.cells[..1 << bits];
        cells.fill(0);
        for piece in words.chunks(PIECE) {
            self.cancellation.check()?;
            piece.iter().for_each(|&word| cells[cell(word)] += 1);
        }
        // Any two neighbours hold more than `target` together, which bounds the number of buckets.
        let target = words.len().div_ceil(BUCKETS).max(CACHED / 8);
        let (mut next, mut bucket, mut total) = ([0; 2 * BUCKETS + 1], 0, 0);
        for cell in cells.iter_mut().filter(|cell| **cell > 0) {
            let count = *cell as usize;
            if total > next[bucket] && total - next[bucket] + count > target {
                bucket += 1;
                next[bucket] = total;
            }
            (*cell, total) = (bucket as u64, total + count);
        }
        for piece in words.chunks(PIECE) {
            self.cancellation.check()?;
            for &word in piece {
                let next = &mut next[cells[cell(word)] as usize];
                spare[*next] = word;
                *next += 1;
            }
        }
        let mut start = 0;
        for &end in &next[..=bucket] {
            words[start..end].copy_from_slice(&spare[start..end]);
            self.sort(&mut words[start..end], &mut spare[start..end], ignored)?;
            start = end;
        }
        Ok(())
    }

    fn count(&mut self, words: &mut [u64], spare: &mut [u64], spread: Spread, ignored: u32) -> Result<()> {
        let length = words.len();
        let digit = (length.ilog2() / 2 + 3).min(DIGIT).min(spread.width().div_ceil(2));
        // As a fraction of the whole spread, so that the digits are counted from the top.
        let fraction = |word: u64| (word - spread.least) << (u64::BITS - spread.high);
        let mask = (1 << digit) - 1;
        let digit_at = |word: u64, place: usize| {
            (fraction(word) >> (u64::BITS - digit * (place as u32 + 1)) & mask) as usize % (1 << DIGIT)
        };
        let mut next = [[0u16; 1 << DIGIT]; 3];
        for &word in &*words {
            (0..2).for_each(|place| next[place][digit_at(word, place)] += 1);
        }
        // The first digit of floats of both signs says little, so a third makes up for it.
        let pairs: u64 = next[0][..1 << digit].iter().map(|&count| u64::from(count).pow(2)).sum();
        let places = if pairs >> digit > length as u64 / 4 && 2 * digit < spread.width() { 3 } else { 2 };
        if places == 3 {
            for (&word, copy) in words.iter().zip(&mut *spare) {
                next[2][digit_at(word, 2)] += 1;
                *copy = word;
            }
        }
        let mut pass = |from: &[u64], to: &mut [u64], place: usize| {
            let next = &mut next[place];
            next[..1 << digit].iter_mut().fold(0, |total, count| total + std::mem::replace(count, total));
            for &word in from {
                let next = &mut next[digit_at(word, place)];
                to[usize::from(*next)] = word;
                *next += 1;
            }
        };
        if places == 3 {
            pass(spare, words, 2);
        }
        pass(words, spare, 1);
        pass(spare, words, 0);
        let bits = (digit * places).min(spread.width());
        let prefix = |word: u64| fraction(word) >> (u64::BITS - bits);
        if bits == spread.width() {
            return Ok(());
        }
        // Only words with one prefix can still be out of order.
        let mut done = 0;
        while let Some(offset) = words[done..].windows(2).position(|pair| pair[0] > pair[1]) {
            let (at, shared) = (done + offset, prefix(words[done + offset]));
            let start = at - words[..at].iter().rev().take_while(|&&word| prefix(word) == shared).count();
            done = at + words[at..].iter().take_while(|&&word| prefix(word) == shared).count();
            self.sort(&mut words[start..done], &mut spare[start..done], ignored)?;
        }
        Ok(())
    }
}

/// Sorts words that are in order both before `middle` and from there on, as the entries of two matrices are.
fn merge(words: &mut [u64], middle: usize, spare: &mut [u64]) {
    let first = &mut spare[..middle];
    first.copy_from_slice(&words[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle && right < words.len() {
        let (own, other) = (first[left], words[right]);
        words[left + right - middle] = own.min(other);
        (left, right) = (left + usize::from(own <= other), right + usize::from(own > other));
    }
    words[left + right - middle..right].copy_from_slice(&first[left..]);
}
