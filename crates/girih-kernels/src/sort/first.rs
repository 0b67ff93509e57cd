//! Marks the first element with each value, by a hash set with linear probing that is at most half full.

use girih_tile::{DType, Error, Result, Span, Tile, TileMut};

use super::GROUP;
use crate::Context;
use crate::micro::prefetch;
use crate::vectors::{Vectors, VectorsMut, for_each_group};
use crate::workers::Workspace;

/// How many keys ahead a slot is fetched.
const AHEAD: usize = 16;

/// The most workspace that [`first_in_block`] takes for vectors of this length.
pub fn first_in_block_bytes(length: usize) -> usize {
    length.saturating_mul(2).saturating_add(GROUP).saturating_mul(size_of::<u64>())
}

/// Sets each element of `output` to whether that of `keys` is the first with its bits in its vector along the last
/// axis. `output` holds bools, and contains the region of `keys`.
pub fn first_in_block(keys: &Tile, output: &mut TileMut, context: &Context<'_>) -> Result<()> {
    if output.dtype() != DType::Bool || !output.region().contains(keys.region()) {
        return Err(Error::Value(format!("cannot mark the elements of {keys:?} in {output:?}")));
    }
    if keys.region().volume() == 0 {
        return Ok(());
    }
    let length = keys.region().last().map_or(0, |span| span.len());
    let mut workspace = Workspace::take(first_in_block_bytes(length), context)?;
    let (words, slots) = workspace.elements().split_at_mut(GROUP);
    let values = 1usize.checked_shl(8 * keys.dtype().size() as u32).unwrap_or(usize::MAX);
    let mut set = Set { slots: &mut slots[..2 * length.min(values)], has_zero: false };
    let most = if keys.dtype() == DType::Bool { 1 } else { u64::MAX };
    for_each_group(keys.region(), GROUP, &mut |group| {
        let (keys, mut output) = (Vectors::of(keys, group), VectorsMut::of(output, group));
        // A group that has several spans is one vector.
        for span in Span::new(0, length).chunks(GROUP) {
            context.cancellation.check()?;
            let words = &mut words[..keys.count * span.len()];
            keys.part(span).load(words, |bits| bits.min(most));
            for words in words.chunks_exact_mut(span.len()) {
                if span.start == 0 {
                    set.clear();
                }
                set.insert_all(words);
            }
            output.part(span).store(words, |is_first| is_first);
        }
        Ok(())
    })
}

struct Set<'a> {
    /// Zero marks an empty slot.
    slots: &'a mut [u64],
    has_zero: bool,
}

impl Set<'_> {
    fn clear(&mut self) {
        self.slots.fill(0);
        self.has_zero = false;
    }

    /// Inserts each key, and replaces it by whether it was new.
    fn insert_all(&mut self, keys: &mut [u64]) {
        for at in 0..keys.len() {
            if let Some(&later) = keys.get(at + AHEAD) {
                prefetch::<false>(self.slots.as_ptr().wrapping_add(self.home(later)).cast());
            }
            keys[at] = self.insert(keys[at]).into();
        }
    }

    fn home(&self, key: u64) -> usize {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        // The keys may be hashes already, or differ only in their high bits, as whole floats do.
        let mixed = (key ^ key >> 32).wrapping_mul(ODD);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(ODD);
        ((u128::from(mixed) * self.slots.len() as u128) >> 64) as usize
    }

    fn insert(&mut self, key: u64) -> bool {
        if key == 0 {
            return !std::mem::replace(&mut self.has_zero, true);
        }
        let mut at = self.home(key);
        while self.slots[at] != key && self.slots[at] != 0 {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        std::mem::replace(&mut self.slots[at], key) == 0
    }
}
