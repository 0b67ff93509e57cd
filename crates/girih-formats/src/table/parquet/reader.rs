//! Reads some rows of one column chunk.

use std::cell::Cell;
use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use girih_tile::{Error, Result, Span};

use super::column::Column;
use super::page::{FALSE_CLAIM, Loader, Page, TOO_FEW, Values, are_within, with_size};
use crate::bounds::not_dense;
use crate::panics::{guarded, lock};
use crate::parquet::chunk::{NO_DICTIONARY, StoredChunk};
use crate::parquet::header::{Header, PageKind};
use crate::parquet::hybrid::Runs;
use crate::table::memory::{PICKS, at_least_one};
use crate::table::pick_entries;
use crate::table::shard::{Extent, Read};
use crate::table::storage::expand;
use crate::table::{StringBatch, Visit};

const BAD_KEY: &str = "it has a key that is not in its dictionary";
/// Keys are unpacked this many at a time, so that they stay in the nearest cache.
const KEYS: usize = 1024;
const MOST_PLACES: usize = 64;
/// In the cache, the list of a chunk's pages and its dictionary stand in place of a page's number.
const LISTING: usize = usize::MAX;
const DICTIONARY: usize = usize::MAX - 1;

pub struct Reader<'a> {
    pub stored: StoredChunk<'a>,
    pub column: &'a Column,
    pub extent: &'a Extent,
    pub read: &'a Read<'a>,
    /// The row group of the chunk.
    pub part: usize,
    pub bytes_read: &'a Cell<u64>,
}

/// A page that has rows.
struct Listed {
    offset: u64,
    header: Header,
    /// The rows up to its end.
    end: usize,
}

/// The rows that are read of one page.
struct Portion {
    page: Arc<Page>,
    offset: u64,
    rows: Span,
}

fn list_pages(stored: &StoredChunk<'_>) -> Result<Vec<Listed>> {
    let (mut pages, mut offset, mut end) = (Vec::new(), 0, 0);
    while end < stored.chunk.levels {
        let header = stored.header(offset)?;
        if header.kind == PageKind::Data && header.levels > 0 {
            end += header.levels;
            if end > stored.chunk.levels {
                return Err(stored.damage(offset, "it has more values than the footer says"));
            }
            pages.push(Listed { offset, header, end });
        }
        offset += header.stored as u64;
    }
    Ok(pages)
}

impl Reader<'_> {
    pub fn numbers(&self, mut rest: &mut [u8]) -> Result<()> {
        let size = self.column.size();
        self.for_each_portion(|portion| {
            let target = rest.split_off_mut(..portion.rows.len() * size).ok_or_else(not_dense)?;
            let (present, values) = portion.values();
            let dense = &mut target[..values.len() * size];
            let is_within = match &portion.page.values {
                Values::Numbers(numbers, is_within) => {
                    dense.copy_from_slice(&numbers[values.start * size..values.end * size]);
                    *is_within
                }
                _ => {
                    let dictionary = self.dictionary(portion)?;
                    let Values::Numbers(entries, is_within) = &dictionary.values else { return Err(not_dense()) };
                    let mut keys = [0; KEYS];
                    self.with_keys(portion, values.start, |runs| {
                        for (piece, dense) in values.chunks(KEYS).zip(dense.chunks_mut(KEYS * size)) {
                            runs.read(piece.start, &mut keys[..piece.len()]).ok_or(TOO_FEW)?;
                            with_size!(size, SIZE => pick_entries(entries.as_chunks::<SIZE>().0, &keys, dense.as_chunks_mut().0)).ok_or(BAD_KEY)?;
                        }
                        Ok(())
                    })?;
                    *is_within
                }
            };
            // A dictionary may have entries that no row picks.
            if !is_within && !are_within(dense, size, self.extent) {
                return Err(self.damage(portion, FALSE_CLAIM));
            }
            if let Some(present) = present {
                with_size!(size, SIZE => spread(target.as_chunks_mut().0, values.len(), &present, [0; SIZE]));
            }
            Ok(())
        })
    }

    pub fn validity(&self, mut rest: &mut [u8]) -> Result<()> {
        if self.stored.chunk.has_nulls == Some(false) {
            rest.fill(1);
            return Ok(());
        }
        self.for_each_portion(|Portion { page, rows, .. }| {
            let target = rest.split_off_mut(..rows.len()).ok_or_else(not_dense)?;
            match &page.present {
                Some(present) => expand(&present.slice(rows.start, rows.len()), target),
                None => target.fill(1),
            }
            Ok(())
        })
    }

    pub fn strings(&self, visit: Visit<'_>) -> Result<()> {
        let mut picks = Vec::new();
        self.for_each_portion(|portion| {
            if let Values::Strings(strings) = &portion.page.values {
                let strings = strings.slice(portion.rows.start, portion.rows.len());
                return visit(StringBatch { strings: &strings, picks: None });
            }
            let dictionary = self.dictionary(portion)?;
            let Values::Strings(strings) = &dictionary.values else { return Err(not_dense()) };
            let (entries, strings) = (strings.len() as u32, at_least_one(strings));
            for rows in portion.rows.chunks(PICKS) {
                let (present, values) = Portion { page: portion.page.clone(), rows, ..*portion }.values();
                picks.resize(rows.len(), 0);
                self.with_keys(portion, values.start, |runs| {
                    let keys = &mut picks[..values.len()];
                    runs.read(values.start, keys).ok_or(TOO_FEW)?;
                    if keys.iter().fold(false, |is_bad, &key| is_bad | (key >= entries)) {
                        Err(BAD_KEY)
                    } else {
                        Ok(())
                    }
                })?;
                if let Some(present) = present {
                    spread(&mut picks, values.len(), &present, 0);
                }
                visit(StringBatch { strings: &strings, picks: Some(&picks) })?;
            }
            Ok(())
        })
    }

    fn for_each_portion(&self, mut visit: impl FnMut(&Portion) -> Result<()>) -> Result<()> {
        let (part, &Read { column, rows, .. }) = (self.part, self.read);
        let pages = self.read.cached([part, column, LISTING], || {
            let pages = guarded(self.stored.input, || list_pages(&self.stored))?;
            let bytes = pages.capacity() * size_of::<Listed>();
            Ok((pages, bytes))
        })?;
        let first = pages.partition_point(|page| page.end <= rows.start);
        for (number, &Listed { offset, header, end }) in pages.iter().enumerate().skip(first) {
            let start = end - header.levels;
            if start >= rows.end {
                break;
            }
            self.read.io.cancellation.check()?;
            let page = self.read.cached([part, column, number], || self.load(offset, header))?;
            visit(&Portion {
                page,
                offset,
                rows: Span::new(rows.start.max(start) - start, rows.end.min(end) - start),
            })?;
        }
        Ok(())
    }

    fn load(&self, offset: u64, header: Header) -> Result<(Page, usize)> {
        self.bytes_read.update(|bytes| bytes + header.stored as u64);
        let Self { ref stored, column, extent, read, .. } = *self;
        guarded(stored.input, || {
            Loader { stored, column, extent, offset, io: read.io, leases: Vec::new() }.load(header)
        })
    }

    /// Whether another thread is decoding the dictionary.
    pub fn awaits_dictionary(&self) -> bool {
        self.read.is_being_made(self.dictionary_key())
    }

    /// Decodes the dictionary for a later read, which is left to report any damage.
    pub fn prepare_dictionary(&self) {
        if !self.awaits_dictionary()
            && let Ok(Some(header)) = self.stored.dictionary_header()
        {
            _ = self.read.cached(self.dictionary_key(), || self.load(0, header));
        }
    }

    fn dictionary_key(&self) -> [usize; 3] {
        [self.part, self.read.column, DICTIONARY]
    }

    fn dictionary(&self, portion: &Portion) -> Result<Arc<Page>> {
        self.read.cached(self.dictionary_key(), || {
            self.load(0, self.stored.dictionary_header()?.ok_or_else(|| self.damage(portion, NO_DICTIONARY))?)
        })
    }

    /// Gives `work` the page's keys, from a run that starts no later than `first`.
    fn with_keys(
        &self,
        portion: &Portion,
        first: usize,
        work: impl FnOnce(&mut Runs<'_>) -> Result<(), &'static str>,
    ) -> Result<()> {
        let Values::Keys { width, runs, places } = &portion.page.values else { return Err(not_dense()) };
        let from = lock(places).iter().rfind(|place| place.first <= first).copied().unwrap_or_default();
        let mut runs = Runs::new(runs, *width, from).ok_or_else(|| self.damage(portion, "its keys are too wide"))?;
        work(&mut runs).map_err(|cause| self.damage(portion, cause))?;
        let mut places = lock(places);
        if places.len() == MOST_PLACES {
            places.remove(0);
        }
        if let Err(position) = places.binary_search_by_key(&runs.place.first, |place| place.first) {
            places.insert(position, runs.place);
        }
        Ok(())
    }

    fn damage(&self, portion: &Portion, cause: &str) -> Error {
        self.stored.damage(portion.offset, cause)
    }
}

impl Portion {
    /// Which of its rows have values, unless all do, and where those are among the page's.
    fn values(&self) -> (Option<BooleanBuffer>, Span) {
        let Some(all) = &self.page.present else { return (None, self.rows) };
        let present = all.slice(self.rows.start, self.rows.len());
        let (first, count) = (all.slice(0, self.rows.start).count_set_bits(), present.count_set_bits());
        (Some(present), Span::new(first, first + count))
    }
}

/// Moves the `count` values at the start of `target` to the rows that are present.
fn spread<T: Copy>(target: &mut [T], mut count: usize, present: &BooleanBuffer, null: T) {
    for (row, is_present) in present.iter().enumerate().rev() {
        if count > row {
            break;
        }
        count -= usize::from(is_present);
        target[row] = std::hint::select_unpredictable(is_present, target[count], null);
    }
}
