//! Codes for the few distinct strings of a column.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use arrow_array::{GenericStringArray, OffsetSizeTrait};
use girih_tile::{Budget, Cancellation, DType, IoContext, Result, Span, TilePool, TileSource, prefetch_after};
use rustc_hash::FxBuildHasher;

use crate::Pool;
use crate::batches::{Layout, Rows};
use crate::derived::{cost, fill_by_batches, new_source};

/// A string of at most so many bytes is its own tag.
const SHORT: usize = 7;
/// Short strings are looked up so many at a time.
const GROUP: usize = 32;
/// A column's strings are guessed from so many rows, unless they would take more than this.
const FIRST_ROWS: usize = 2048;
const MOST_FIRST_BYTES: usize = 8 << 10;

/// Distinct strings, each with its position.
#[derive(Debug)]
pub struct Dictionary {
    texts: Vec<Box<str>>,
    /// A power of two of them, at most half full, that are probed in turn. A tag of zero marks a free one.
    slots: Vec<(u64, u32)>,
    bytes: usize,
}

impl Dictionary {
    /// Repeats keep their positions, but only the first is found.
    pub fn new(texts: impl IntoIterator<Item = impl Into<Box<str>>>) -> Self {
        let mut dictionary = Self { texts: Vec::new(), slots: vec![(0, 0); 256], bytes: 0 };
        texts.into_iter().for_each(|text| _ = dictionary.push(text.into()));
        dictionary
    }

    pub fn texts(&self) -> &[Box<str>] {
        &self.texts
    }

    /// About the memory that it takes, together with a pool of its strings.
    pub fn bytes_with_pool(&self) -> usize {
        const BYTES_PER_STRING: usize = 48;
        2 * self.bytes + BYTES_PER_STRING * self.texts.len() + size_of_val(&self.slots[..])
    }

    #[inline(always)]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.search(text).ok()
    }

    /// The position, or else the free slot at which the search ended.
    #[inline(always)]
    fn search(&self, text: &str) -> Result<u32, usize> {
        self.search_by(tag(text.as_bytes()), |own| own == text)
    }

    /// `is_same` tells whether a string with this tag is the one that is sought.
    #[inline(always)]
    fn search_by(&self, tag: u64, is_same: impl Fn(&str) -> bool) -> Result<u32, usize> {
        let (mask, mut slot) = (self.slots.len() - 1, self.first_slot(tag));
        loop {
            match self.slots[slot & mask] {
                (own, at) if own == tag && (tag >> 63 == 0 || is_same(&self.texts[at as usize])) => return Ok(at),
                (0, _) => return Err(slot & mask),
                _ => slot += 1,
            }
        }
    }

    #[inline(always)]
    fn first_slot(&self, tag: u64) -> usize {
        (tag.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (self.slots.len() - 1)
    }

    /// Sets the codes, with no branch, from words that start with the strings. They are right only if it returns true, which
    /// needs each string to be short and in its first slot.
    #[inline(always)]
    fn guess(&self, codes: &mut [u16; GROUP], word_at: impl Fn(usize) -> (u64, usize)) -> bool {
        let (mut differences, mut lengths) = (0, 0);
        for (codes, first) in codes.as_chunks_mut::<4>().0.iter_mut().zip((0..).step_by(4)) {
            *codes = std::array::from_fn(|offset| {
                let (word, length) = word_at(first + offset);
                let tag = short_tag(word, length & SHORT);
                let (own, position) = self.slots[self.first_slot(tag)];
                (differences, lengths) = (differences | own ^ tag, lengths | length);
                position as u16
            });
        }
        differences == 0 && lengths <= SHORT
    }

    fn push(&mut self, text: Box<str>) -> u32 {
        self.bytes += text.len();
        self.texts.push(text);
        let last = self.texts.len() - 1;
        let grows = 2 * self.texts.len() > self.slots.len();
        if grows {
            self.slots = vec![(0, 0); 2 * self.slots.len()];
        }
        for position in if grows { 0 } else { last }..=last {
            if let Err(slot) = self.search(&self.texts[position]) {
                self.slots[slot] = (tag(self.texts[position].as_bytes()), position as u32);
            }
        }
        last as u32
    }
}

/// A short string itself, or else a hash. It is never zero.
#[inline(always)]
fn tag(bytes: &[u8]) -> u64 {
    let four = |at: usize| u64::from(u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")));
    let length = bytes.len();
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    match length {
        0 => short_tag(0, 0),
        1..4 => short_tag(byte(0) | byte(length / 2) | byte(length - 1), length),
        4..=SHORT => short_tag(four(0) | four(length - 4) << (8 * (length - 4)), length),
        _ => FxBuildHasher.hash_one(bytes) | 1 << 63,
    }
}

/// From a word that starts with the string, whatever follows it.
#[inline(always)]
fn short_tag(word: u64, length: usize) -> u64 {
    // Reading the mask and the mark is quicker than shifting them into place.
    const SHAPES: [[u64; SHORT + 1]; 2] = {
        let (mut shapes, mut length) = ([[0; SHORT + 1]; 2], 0);
        while length <= SHORT {
            (shapes[0][length], shapes[1][length]) = ((1 << (8 * length)) - 1, (length as u64 + 1) << 56);
            length += 1;
        }
        shapes
    };
    let [masks, marks] = &SHAPES;
    word & masks[length] | marks[length]
}

/// Makes a dictionary of the strings that a plan reads through it, unless there are too many.
#[derive(Debug)]
pub struct Collector {
    dictionary: RwLock<Dictionary>,
    is_overfull: AtomicBool,
}

impl Collector {
    /// A larger dictionary would leave the cache, and take memory that no plan counts.
    pub const MOST_ENTRIES: usize = u16::MAX as usize;
    pub const MOST_BYTES: usize = 4 << 20;

    /// With a uint16 for each string, which depends on the order in which threads meet them. [`finish`](Self::finish) gives
    /// what does not. The `expected` strings keep their positions.
    pub fn new(pool: &Pool, expected: Dictionary) -> (Arc<Self>, Arc<dyn TileSource>) {
        let collector = Arc::new(Self { dictionary: expected.into(), is_overfull: false.into() });
        let (filler, watcher) = (collector.clone(), collector.clone());
        let fill = move |rows: Rows<'_>, codes: &mut [u16]| filler.fill(rows, codes);
        let (pool, length) = (pool.clone(), pool.rows());
        let source = new_source(DType::U16, length, cost(&[&pool], length, 3), move |rows, bytes, context| {
            // Once it is too full, the rest of the pass reads nothing.
            if watcher.is_overfull.load(Ordering::Relaxed) {
                return Ok(0);
            }
            fill_by_batches(&pool, rows, bytes, context, &fill)
        });
        (collector, source)
    }

    /// The distinct strings among the pool's first, in ascending order; or none, if they are so many that there must be more.
    pub fn first_strings(pool: &Pool, cancellation: &Cancellation) -> Result<Dictionary> {
        let (mut texts, mut bytes) = (BTreeSet::<Box<str>>::new(), 0);
        let context = IoContext { pool: &TilePool::new(&Budget::unlimited(), 0), cancellation };
        pool.scan(Span::new(0, pool.rows().min(FIRST_ROWS)), context, &mut |batch| {
            for text in Rows::of(batch).iter() {
                if bytes <= MOST_FIRST_BYTES && !texts.contains(text) {
                    bytes += text.len() + size_of::<Box<str>>();
                    texts.extend((bytes <= MOST_FIRST_BYTES).then(|| text.into()));
                }
            }
            Ok(())
        })?;
        Ok(Dictionary::new(texts.into_iter().filter(|_| bytes <= MOST_FIRST_BYTES)))
    }

    fn fill(&self, rows: Rows<'_>, codes: &mut [u16]) {
        let mut row = find_short(&self.dictionary.read().unwrap_or_else(PoisonError::into_inner), rows, codes);
        while !self.is_overfull.load(Ordering::Relaxed) {
            row = find_known(&self.dictionary.read().unwrap_or_else(PoisonError::into_inner), rows, codes, row);
            if row == rows.len {
                return;
            }
            let (text, mut dictionary) =
                (rows.get(row), self.dictionary.write().unwrap_or_else(PoisonError::into_inner));
            match dictionary.find(text) {
                Some(_) => {}
                None if dictionary.texts.len() == Self::MOST_ENTRIES
                    || dictionary.bytes + text.len() > Self::MOST_BYTES =>
                {
                    self.is_overfull.store(true, Ordering::Relaxed);
                }
                None => _ = dictionary.push(text.into()),
            }
        }
    }

    /// The strings in ascending order, and the position there for each number that was given out.
    pub fn finish(&self) -> Option<(Dictionary, Vec<u16>)> {
        if self.is_overfull.load(Ordering::Relaxed) {
            return None;
        }
        let found = self.dictionary.read().unwrap_or_else(PoisonError::into_inner);
        let mut sorted: Vec<_> = found.texts.iter().zip(0..).collect();
        sorted.sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(rank, &(_, code)): (_, &(_, usize))| ranks[code] = rank as u16);
        Some((Dictionary::new(sorted.into_iter().map(|(text, _)| text.clone())), ranks))
    }
}

/// Sets the first codes, for as long as each group of rows can be [guessed](Dictionary::guess). Gives the first row left.
#[inline(never)]
fn find_short(dictionary: &Dictionary, rows: Rows<'_>, codes: &mut [u16]) -> usize {
    fn by_offsets<Offset: OffsetSizeTrait>(
        dictionary: &Dictionary,
        strings: &GenericStringArray<Offset>,
        groups: &mut [[u16; GROUP]],
    ) -> usize {
        let (bytes, offsets) = (strings.value_data(), strings.value_offsets());
        let guess = |(codes, first): (&mut _, usize)| {
            let ends: &[_; GROUP + 1] = offsets[first..].first_chunk().expect("each row has two ends");
            let word = |start: usize| bytes.get(start..).and_then(<[u8]>::first_chunk).copied();
            prefetch_after(ends);
            dictionary.guess(codes, |row| match word(ends[row].as_usize()) {
                Some(word) => (u64::from_le_bytes(word), (ends[row + 1] - ends[row]).as_usize()),
                None => (0, SHORT + 1),
            })
        };
        groups.iter_mut().zip((0..).step_by(GROUP)).map(guess).take_while(|&is_right| is_right).count()
    }
    let groups = codes.as_chunks_mut().0;
    let guessed = match rows.plain() {
        Some(Layout::Views(strings)) => {
            let guess = |(codes, views): (&mut _, &[u128; GROUP])| {
                prefetch_after(views);
                dictionary.guess(codes, |row| word_of_view(views[row]))
            };
            groups.iter_mut().zip(strings.views().as_chunks().0).map(guess).take_while(|&is_right| is_right).count()
        }
        Some(Layout::Small(strings)) => by_offsets(dictionary, strings, groups),
        Some(Layout::Large(strings)) => by_offsets(dictionary, strings, groups),
        None => 0,
    };
    guessed * GROUP
}

/// The eight bytes with which a short string starts, and the length of any.
#[inline(always)]
fn word_of_view(view: u128) -> (u64, usize) {
    ((view >> 32) as u64, view as u32 as usize)
}

/// Sets the codes from `start` on, and gives the first row that has none yet.
fn find_known(dictionary: &Dictionary, rows: Rows<'_>, codes: &mut [u16], start: usize) -> usize {
    match rows.plain() {
        Some(Layout::Views(strings)) => {
            let views = strings.views()[start..].iter().inspect(|&view| prefetch_after(view));
            let words = views.map(|&view| Some(word_of_view(view)));
            find_by_words(dictionary, rows, codes, start, words)
        }
        Some(Layout::Small(strings)) => find_by_words(dictionary, rows, codes, start, words_of(strings, start)),
        Some(Layout::Large(strings)) => find_by_words(dictionary, rows, codes, start, words_of(strings, start)),
        None => find_by_words(dictionary, rows, codes, start, std::iter::repeat(None)),
    }
}

/// The eight bytes at which each string starts, and its length.
fn words_of<Offset: OffsetSizeTrait>(
    strings: &GenericStringArray<Offset>,
    start: usize,
) -> impl Iterator<Item = Option<(u64, usize)>> {
    let bytes = strings.value_data();
    strings.value_offsets()[start..].windows(2).map(move |ends| {
        let word = bytes.get(ends[0].as_usize()..)?.first_chunk()?;
        Some((u64::from_le_bytes(*word), (ends[1] - ends[0]).as_usize()))
    })
}

/// Keys are mostly short, and are then found by one load and with no branch on their lengths.
#[inline(never)]
fn find_by_words(
    dictionary: &Dictionary,
    rows: Rows<'_>,
    codes: &mut [u16],
    start: usize,
    words: impl Iterator<Item = Option<(u64, usize)>>,
) -> usize {
    for (row, (code, word)) in (start..).zip(codes[start..].iter_mut().zip(words)) {
        let found = match word {
            Some((word, length @ ..=SHORT)) => dictionary.search_by(short_tag(word, length), |_| true),
            _ => dictionary.search(rows.get(row)),
        };
        let Ok(found) = found else { return row };
        *code = found as u16;
    }
    codes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_that_differ_in_any_byte_or_in_length_are_told_apart() {
        let with_one = |length: usize, at: usize| (0..length).map(|own| if own == at { 'a' } else { '\0' }).collect();
        let texts: Vec<String> = (0..30).flat_map(|length| (0..=length).map(move |at| with_one(length, at))).collect();
        let dictionary = Dictionary::new(texts.iter().map(String::as_str));
        assert!(texts.iter().zip(0..).all(|(text, position)| dictionary.find(text) == Some(position)));
        assert_eq!(dictionary.find("b"), None);
    }
}
