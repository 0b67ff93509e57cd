//! Codes for the few distinct strings of a column.

use std::hash::BuildHasher;

use arrow_array::{GenericStringArray, OffsetSizeTrait};
use girih_tile::prefetch_after;
use rustc_hash::FxBuildHasher;

use crate::batches::{Layout, Rows};

/// A string of at most so many bytes is its own tag.
const SHORT: usize = 7;
/// The low byte of any other tag. That of a short string is one more than its length.
const HASHED: u8 = u8::MAX;
/// Short strings are looked up so many at a time.
const GROUP: usize = 8;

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

    /// Of the strings alone.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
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
                (own, at) if own == tag && (tag as u8 != HASHED || is_same(&self.texts[at as usize])) => return Ok(at),
                (0, _) => return Err(slot & mask),
                _ => slot += 1,
            }
        }
    }

    #[inline(always)]
    fn first_slot(&self, tag: u64) -> usize {
        // Only the highest bits of the product depend on every byte.
        (tag.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - self.slots.len().trailing_zeros())) as usize
    }

    /// Sets the codes from `start` on, and gives the first row whose string it lacks. Its positions must fit the codes.
    pub(crate) fn find_all(&self, rows: Rows<'_>, codes: &mut [u16], start: usize) -> usize {
        match rows.plain() {
            Some(Layout::Views(strings)) => {
                let views = strings.views().inner().as_chunks().0;
                self.find_by_tags(rows, codes, start, move |first| tags_of_views(views, first))
            }
            Some(Layout::Small(strings)) => {
                self.find_by_tags(rows, codes, start, |first| tags_by_offsets(strings, first))
            }
            Some(Layout::Large(strings)) => {
                self.find_by_tags(rows, codes, start, |first| tags_by_offsets(strings, first))
            }
            None => self.find_by_tags(rows, codes, start, |_| Some(|_| None)),
        }
    }

    /// Keys are mostly short, and are then found with no branch on their lengths. For the group of rows from any one, `tags_at`
    /// may give the tags of those that are short.
    fn find_by_tags<Tags: Fn(usize) -> Option<u64>>(
        &self,
        rows: Rows<'_>,
        codes: &mut [u16],
        mut first: usize,
        tags_at: impl Fn(usize) -> Option<Tags>,
    ) -> usize {
        while first < rows.len {
            first = self.find_in_first_slots(codes, first, &tags_at);
            let (tags, end) = (tags_at(first), rows.len.min(first + GROUP));
            for (row, code) in (first..).zip(&mut codes[first..end]) {
                let tag = tags.as_ref().and_then(|tags| tags(row - first));
                let by_tag = tag.and_then(|tag| self.search_by(tag, |_| false).ok());
                let Some(position) = by_tag.or_else(|| self.find(rows.get(row))) else { return row };
                *code = position as u16;
            }
            first = end;
        }
        rows.len
    }

    /// Goes on for as long as each tag is in its first slot, and gives the first row left. It makes no call, so that all it needs
    /// stays in registers.
    #[inline(never)]
    fn find_in_first_slots<Tags: Fn(usize) -> Option<u64>>(
        &self,
        codes: &mut [u16],
        mut first: usize,
        tags_at: &impl Fn(usize) -> Option<Tags>,
    ) -> usize {
        for codes in codes[first..].as_chunks_mut::<GROUP>().0 {
            let Some(tags) = tags_at(first) else { break };
            for (offset, code) in codes.iter_mut().enumerate() {
                match tags(offset).map(|tag| (tag, self.slots[self.first_slot(tag)])) {
                    Some((tag, (own, position))) if own == tag => *code = position as u16,
                    _ => return first + offset,
                }
            }
            first += GROUP;
        }
        first
    }

    pub(crate) fn push(&mut self, text: Box<str>) -> u32 {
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
        _ => FxBuildHasher.hash_one(bytes) << 8 | u64::from(HASHED),
    }
}

/// From a word that starts with the string, whatever follows it.
#[inline(always)]
fn short_tag(word: u64, length: usize) -> u64 {
    // Reading the mask is quicker than shifting it into place.
    const MASKS: [u64; SHORT + 1] =
        [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff];
    marked((word & MASKS[length]) << 8, length)
}

/// From a word that has the string after a zero byte.
#[inline(always)]
fn marked(word: u64, length: usize) -> u64 {
    word + length as u64 + 1
}

/// For a group of rows, the tag of each that is short. A view has a length, and then such a string, padded with zeros.
#[inline(always)]
fn tags_of_views(views: &[[u8; 16]], first: usize) -> Option<impl Fn(usize) -> Option<u64>> {
    let views: &[_; GROUP] = views[first..].first_chunk()?;
    prefetch_after(views);
    Some(|row: usize| {
        let length = u32::from_le_bytes(*views[row].first_chunk()?) as usize;
        // This starts with the length's high byte. Should the padding not be zeros, the tag is that of no string.
        let word = u64::from_le_bytes(*views[row][3..].first_chunk()?);
        (length <= SHORT).then(|| marked(word, length))
    })
}

/// The same for strings that lie end to end, where there is a whole word to read.
#[inline(always)]
fn tags_by_offsets<Offset: OffsetSizeTrait>(
    strings: &GenericStringArray<Offset>,
    first: usize,
) -> Option<impl Fn(usize) -> Option<u64>> {
    let (bytes, ends) = (strings.value_data(), strings.value_offsets()[first..].first_chunk::<{ GROUP + 1 }>()?);
    Some(move |row: usize| {
        let word = bytes.get(ends[row].as_usize()..)?.first_chunk()?;
        let length = (ends[row + 1] - ends[row]).as_usize();
        (length <= SHORT).then(|| short_tag(u64::from_le_bytes(*word), length))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Arc;

    use arrow_array::{ArrayRef, LargeStringArray, StringArray, StringViewArray};
    use girih_formats::table::StringBatch;

    use super::*;

    #[test]
    fn strings_that_differ_in_any_byte_or_in_length_are_told_apart() {
        let with_one = |length: usize, at: usize| (0..length).map(|own| if own == at { 'a' } else { '\0' }).collect();
        let texts: Vec<String> = (0..30).flat_map(|length| (0..=length).map(move |at| with_one(length, at))).collect();
        let dictionary = Dictionary::new(texts.iter().map(String::as_str));
        assert!(texts.iter().zip(0..).all(|(text, position)| dictionary.find(text) == Some(position)));
        assert_eq!(dictionary.find("b"), None);
    }

    #[test]
    fn strings_that_differ_in_one_byte_are_spread_over_the_slots() {
        for at in 0..SHORT + 3 {
            let text = |byte: u8| {
                format!("{}{}{}", "x".repeat(at), char::from(byte), "x".repeat(SHORT.saturating_sub(at + 1)))
            };
            let dictionary = Dictionary::new((b'0'..=b'z').map(text));
            let slots = dictionary.texts().iter().map(|text| dictionary.first_slot(tag(text.as_bytes())));
            assert!(slots.collect::<BTreeSet<_>>().len() > dictionary.texts().len() / 2, "at byte {at}");
        }
    }

    #[test]
    fn rows_get_their_codes_in_every_layout_up_to_the_first_unknown() {
        let texts: Vec<_> = (0..300).map(|number| format!("{number}{}", "\0".repeat(number % 13))).collect();
        let dictionary = Dictionary::new(texts.iter().map(String::as_str));
        let wanted: Vec<_> =
            (0..1003).map(|row: usize| (if row < 500 { row % 3 } else { row * 7 % 300 }) as u16).collect();
        for unknown in [0, 17, 700, 1002, 1003] {
            let text = |row| if row == unknown { "0\0" } else { texts[usize::from(wanted[row])].as_str() };
            let all = || (0..wanted.len()).map(text);
            let layouts: [ArrayRef; 3] = [
                Arc::new(StringArray::from_iter_values(all())),
                Arc::new(LargeStringArray::from_iter_values(all())),
                Arc::new(StringViewArray::from_iter_values(all())),
            ];
            for strings in &layouts {
                let (rows, mut codes) = (Rows::of(StringBatch { strings, picks: None }), vec![0; wanted.len()]);
                assert_eq!(dictionary.find_all(rows, &mut codes, 0), unknown);
                assert_eq!(dictionary.find_all(rows, &mut codes, rows.len.min(unknown + 1)), rows.len);
                assert!((0..rows.len).all(|row| row == unknown || codes[row] == wanted[row]));
            }
        }
    }
}
