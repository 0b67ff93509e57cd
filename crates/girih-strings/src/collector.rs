//! Finds the distinct strings of a column, and gives each row its code, in one pass.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use girih_tile::{Cancellation, DType, Result, Span, TileSource};

use crate::batches::{Rows, for_each_text};
use crate::derived::{cost, fill_by_batches, new_source};
use crate::{Dictionary, Pool};

/// A column's strings are guessed from so many rows, unless they would take more than this.
const FIRST_ROWS: usize = 2048;
const MOST_FIRST_BYTES: usize = 8 << 10;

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
        for_each_text(pool, Span::new(0, pool.rows().min(FIRST_ROWS)), cancellation, |text| {
            if bytes <= MOST_FIRST_BYTES && !texts.contains(text) {
                bytes += text.len() + size_of::<Box<str>>();
                texts.extend((bytes <= MOST_FIRST_BYTES).then(|| text.into()));
            }
        })?;
        Ok(Dictionary::new(texts.into_iter().filter(|_| bytes <= MOST_FIRST_BYTES)))
    }

    fn fill(&self, rows: Rows<'_>, codes: &mut [u16]) {
        let mut row = 0;
        while !self.is_overfull.load(Ordering::Relaxed) {
            row = self.dictionary.read().unwrap_or_else(PoisonError::into_inner).find_all(rows, codes, row);
            if row == rows.len {
                return;
            }
            let (text, mut dictionary) =
                (rows.get(row), self.dictionary.write().unwrap_or_else(PoisonError::into_inner));
            match dictionary.find(text) {
                Some(_) => {}
                None if dictionary.texts().len() == Self::MOST_ENTRIES
                    || dictionary.bytes() + text.len() > Self::MOST_BYTES =>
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
        let mut sorted: Vec<_> = found.texts().iter().zip(0..).collect();
        sorted.sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(rank, &(_, code)): (_, &(_, usize))| ranks[code] = rank as u16);
        Some((Dictionary::new(sorted.into_iter().map(|(text, _)| text.clone())), ranks))
    }
}
