//! Stable sorts along the last axis.
//!
//! Every type is turned into 64-bit keys (`keys`), so that one routine sorts them all (`radix`). A lone array is
//! rebuilt from its sorted keys. When other arrays follow it, each word holds as much of a key as fits above its
//! position; words that tie are sorted again by the rest of their keys, and the arrays are gathered by position. Short
//! vectors are ranked by comparing every pair, many vectors at a time.

mod best;
mod first;
mod heap;
mod keys;
mod radix;
#[cfg(test)]
mod tests;

use girih_tile::{Error, Region, Result, Span, Tile, TileMut};

pub use best::Best;
pub use first::{first_in_block, first_in_block_bytes};

use self::keys::Coding;
use self::radix::{Sorter, Spread, cells_for};
use crate::Context;
use crate::instructions::vectorised;
use crate::vectors::{Vectors, VectorsMut, for_each_group};
use crate::workers::Workspace;

/// Vectors up to this length are ranked.
const SHORT: usize = 16;
/// The elements in a group of short vectors.
const GROUP: usize = 1024;
/// The elements between two looks at the cancellation.
const PIECE: usize = 1 << 20;

/// The most workspace that [`sort`] takes for vectors of this length.
pub fn sort_bytes(length: usize) -> usize {
    length.max(GROUP).saturating_mul(2).saturating_add(cells_for(length)).saturating_mul(size_of::<u64>())
}

/// Sorts each vector along the last axis of the first operand, and puts those of the others in the same order.
///
/// The order is that of `Scalar::sort_key` or its reverse, and equal keys keep theirs. The operands share one region.
/// Each output contains it, and is written at the same indices.
pub fn sort(operands: &[Tile], outputs: &mut [TileMut], descending: bool, context: &Context<'_>) -> Result<()> {
    let region = operands.first().ok_or_else(|| Error::Value("there is nothing to sort".into()))?.region();
    let fits = |(operand, output): (&Tile, &TileMut)| {
        operand.region() == region && output.region().contains(region) && operand.dtype() == output.dtype()
    };
    if operands.len() != outputs.len() || !operands.iter().zip(&*outputs).all(fits) {
        return Err(Error::Value("the arrays that are sorted together must have one shape".into()));
    }
    if region.volume() == 0 {
        return Ok(());
    }
    let length = region.last().map_or(0, |span| span.len());
    let mut workspace = Workspace::take(sort_bytes(length), context)?;
    let (cells, rest) = workspace.elements().split_at_mut(cells_for(length));
    let (words, spare) = rest.split_at_mut(rest.len() / 2);
    let coding = Coding::new(operands[0].dtype(), descending);
    let mut sort = Sort { operands, outputs, coding, sorter: Sorter { cells, cancellation: context.cancellation } };
    for_each_group(region, GROUP, &mut |group| {
        context.cancellation.check()?;
        sort.group(group, &mut words[..group.volume()], &mut spare[..group.volume()])
    })
}

struct Sort<'a> {
    operands: &'a [Tile],
    outputs: &'a mut [TileMut],
    coding: Coding,
    sorter: Sorter<'a>,
}

impl Sort<'_> {
    fn group(&mut self, group: &Region, words: &mut [u64], spare: &mut [u64]) -> Result<()> {
        let (keys, coding) = (Vectors::of(&self.operands[0], group), self.coding);
        let (length, cancellation) = (keys.length, self.sorter.cancellation);
        // A group that has several pieces is one vector.
        let pieces = || {
            let with_words = |span: Span| (span, span.start * keys.count..span.end * keys.count);
            Span::new(0, length).chunks(PIECE).map(with_words).map(|piece| cancellation.check().map(|()| piece))
        };
        for piece in pieces() {
            let (span, range) = piece?;
            vectorised(
                #[inline(always)]
                || keys.part(span).load(&mut words[range], |bits| coding.key(bits)),
            );
        }
        let is_alone = self.operands.len() == 1 && length > SHORT;
        let position_bits = length.next_power_of_two().ilog2();
        let order = if length <= SHORT {
            rank(words, spare, length);
            spare
        } else {
            for (vector, words) in words.chunks_exact_mut(length).enumerate() {
                if is_alone {
                    self.sort_values(keys.vector(vector), words, &mut spare[..length])?;
                } else {
                    self.sort_positions(keys.vector(vector), words, &mut spare[..length], position_bits)?;
                }
            }
            words
        };
        for (operand, output) in self.operands.iter().zip(&mut *self.outputs) {
            let (source, mut output) = (Vectors::of(operand, group), VectorsMut::of(output, group));
            for piece in pieces() {
                let (span, range) = piece?;
                if is_alone {
                    output.part(span).store(&order[range], |bits| bits);
                } else {
                    output.part(span).gather(source, &order[range], (1 << position_bits) - 1);
                }
            }
        }
        Ok(())
    }

    /// Replaces the keys of `vector` by the bits of its elements, in order.
    fn sort_values(&mut self, vector: Vectors<'_>, words: &mut [u64], spare: &mut [u64]) -> Result<()> {
        let coding = self.coding;
        self.sorter.sort(words, spare, 0)?;
        let mut shared = coding.shared_keys().map(|key| (key, words.binary_search(&key).is_ok()));
        let shared = [shared.next(), shared.next()].map(|shared| {
            shared.filter(|shared| shared.1).map(|(key, _)| (key, words.partition_point(|&word| word < key)))
        });
        vectorised(
            #[inline(always)]
            || words.iter_mut().for_each(|word| *word = coding.bits(*word)),
        );
        // A key has lost the sign of a zero and the payload of a NaN.
        for (key, mut next) in shared.into_iter().flatten() {
            for span in Span::new(0, vector.length).chunks(GROUP) {
                self.sorter.cancellation.check()?;
                vector.part(span).load(&mut spare[..span.len()], |bits| bits);
                for &bits in spare[..span.len()].iter().filter(|&&bits| coding.key(bits) == key) {
                    words[next] = bits;
                    next += 1;
                }
            }
        }
        Ok(())
    }

    /// Replaces the keys of `vector` by words whose lowest `bits` bits are its positions, in order.
    fn sort_positions(&mut self, vector: Vectors<'_>, words: &mut [u64], spare: &mut [u64], bits: u32) -> Result<()> {
        let spread = Spread::of(words, 0);
        if spread.width() <= words.len().ilog2() && words.len() <= PIECE {
            count_positions(words, spare, spread);
            return Ok(());
        }
        let dropped = spread.high.saturating_sub(u64::BITS - bits).max(spread.low);
        for (position, word) in words.iter_mut().enumerate() {
            *word = (*word - spread.least) >> dropped << bits | position as u64;
        }
        self.sorter.sort(words, spare, bits)?;
        self.break_ties(vector, words, spare, Spread { high: dropped, ..spread }, bits)
    }

    /// Sorts each run of words that differ only in their positions by the `rest` of their keys.
    fn break_ties(
        &mut self,
        vector: Vectors<'_>,
        words: &mut [u64],
        spare: &mut [u64],
        rest: Spread,
        bits: u32,
    ) -> Result<()> {
        if rest.width() == 0 {
            return Ok(());
        }
        let dropped = rest.high.saturating_sub(u64::BITS - bits).max(rest.low);
        for run in words.chunk_by_mut(|first, second| (first ^ second) >> bits == 0).filter(|run| run.len() > 1) {
            for piece in run.chunks_mut(PIECE) {
                self.sorter.cancellation.check()?;
                vector.look_up(piece, (1 << bits) - 1, |position, element| {
                    let key = self.coding.key(element) - rest.least;
                    (key & ((1 << rest.high) - 1)) >> dropped << bits | position
                });
            }
            self.sorter.sort(run, &mut spare[..run.len()], bits)?;
            self.break_ties(vector, run, spare, Spread { high: dropped, ..rest }, bits)?;
        }
        Ok(())
    }
}

/// Replaces keys that span no more values than there are of them, such as the columns of a sparse matrix's entries, by
/// their positions in order. It takes one counting pass.
fn count_positions(words: &mut [u64], spare: &mut [u64], spread: Spread) {
    let (order, next) = pulp::bytemuck::cast_slice_mut::<_, u32>(spare).split_at_mut(words.len());
    let (next, cell) = (&mut next[..1 << spread.width()], |key: u64| ((key - spread.least) >> spread.low) as usize);
    next.fill(0);
    words.iter().for_each(|&key| next[cell(key)] += 1);
    next.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total));
    for (position, &key) in (0..).zip(&*words) {
        let next = &mut next[cell(key)];
        order[*next as usize] = position;
        *next += 1;
    }
    words.iter_mut().zip(order).for_each(|(word, position)| *word = u64::from(*position));
}

/// Fills `order` with the positions of the elements of each vector, in the order of their `keys`.
fn rank(keys: &[u64], order: &mut [u64], length: usize) {
    #[inline(always)]
    fn all(keys: &[u64], order: &mut [u64], length: usize) {
        for (keys, order) in keys.chunks_exact(length).zip(order.chunks_exact_mut(length)) {
            for (position, &key) in keys.iter().enumerate() {
                let earlier = keys[..position].iter().filter(|&&other| other <= key).count();
                order[earlier + keys[position + 1..].iter().filter(|&&other| other < key).count()] = position as u64;
            }
        }
    }
    // A constant length unrolls the loops.
    macro_rules! unrolled {
        ($($length:literal)*) => {
            match length {
                $($length => all(keys, order, $length),)*
                _ => all(keys, order, length),
            }
        };
    }
    unrolled!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}
