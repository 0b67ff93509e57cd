//! Walks the pages of one column chunk.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use girih_tile::{Budget, Cancellation, Error, Lease, Result};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::ParquetError;

use super::chunk::{Chunk, NO_DICTIONARY, StoredChunk, cause_of, pads_halves};
use super::decoder::{Batch, Decoder};
use super::footer::Footer;
use super::header::{Header, PageKind};
use crate::panics::caught;

const MOST_MARKS: usize = 1 << 15;

/// The start of a page. The default is that of the chunk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    /// From the start of the chunk.
    pub offset: u64,
    /// The values and nulls before it.
    pub level: usize,
    /// The rows that begin before it.
    pub rows: usize,
}

/// Where earlier reads ended, so that the next need not walk from the top of a large chunk.
#[derive(Debug, Default)]
pub struct Marks(Mutex<BTreeMap<(usize, usize, usize), Mark>>);

impl Marks {
    /// The last known page that lies no further than the start of `row`.
    pub fn before(&self, group: usize, column: usize, row: usize) -> Mark {
        let Ok(marks) = self.0.lock() else { return Mark::default() };
        marks.range((group, column, 0)..=(group, column, row)).next_back().map_or_else(Mark::default, |(_, &mark)| mark)
    }

    pub fn add(&self, group: usize, column: usize, mark: Mark) {
        if let (Ok(mut marks), true) = (self.0.lock(), mark.rows > 0) {
            if marks.len() == MOST_MARKS {
                marks.clear();
            }
            marks.insert((group, column, mark.rows), mark);
        }
    }
}

pub struct Pages {
    footer: Arc<Footer>,
    group: usize,
    column: usize,
    chunk: Chunk,
    /// The next page. Only its `offset` and `level` are kept up.
    pub next: Mark,
    /// The page that was loaded last, likewise.
    pub loaded: Mark,
    /// Values and nulls that were loaded, but neither read nor skipped.
    left: usize,
    decoder: Decoder,
    budget: Budget,
    cancellation: Cancellation,
    dictionary: Option<Lease>,
    page: Option<Lease>,
    pub bytes_read: u64,
}

impl Pages {
    pub fn new(
        footer: &Arc<Footer>,
        group: usize,
        column: usize,
        from: Mark,
        budget: &Budget,
        cancellation: &Cancellation,
    ) -> Self {
        let (leaf, chunk) = (&footer.leaves[column], footer.chunk(group, column));
        Self {
            footer: footer.clone(),
            group,
            column,
            chunk,
            next: from,
            loaded: from,
            left: 0,
            decoder: Decoder::new(&leaf.column, pads_halves(leaf, &chunk)),
            budget: budget.clone(),
            cancellation: cancellation.clone(),
            dictionary: None,
            page: None,
            bytes_read: 0,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.next.level == self.chunk.levels
    }

    /// The header of the next page that has values.
    pub fn peek(&mut self) -> Result<Header> {
        loop {
            self.cancellation.check()?;
            let header = self.stored().header(self.next.offset)?;
            if header.kind == PageKind::Data && header.levels > self.chunk.levels - self.next.level {
                return Err(self.damage_at(self.next.offset, "it has more values than the footer says"));
            } else if header.kind == PageKind::Data && header.levels > 0 {
                return Ok(header);
            }
            self.next.offset += header.stored as u64;
        }
    }

    /// Moves past the page that [`peek`](Self::peek) gave.
    pub fn pass(&mut self, header: Header) {
        self.next.offset += header.stored as u64;
        self.next.level += header.levels;
    }

    /// Loads the page that [`peek`](Self::peek) gave. Returns its repetition levels.
    pub fn load(&mut self, header: Header) -> Result<Bytes> {
        self.loaded = self.next;
        let (page, lease) = self.unpack(self.next.offset, header)?;
        // Writers give up on a dictionary that grows large, so most pages of floats do not need it.
        if self.dictionary.is_none()
            && [Encoding::PLAIN_DICTIONARY, Encoding::RLE_DICTIONARY].contains(&page.encoding())
        {
            let header = self.stored().dictionary_header()?.ok_or_else(|| self.damage(NO_DICTIONARY))?;
            let (dictionary, lease) = self.unpack(0, header)?;
            self.decoder.feed(dictionary).map_err(|error| self.failure(error))?;
            self.dictionary = Some(lease);
        }
        self.page = Some(lease);
        self.left += header.levels;
        self.pass(header);
        self.decoder.feed(page).map_err(|error| self.failure(error))
    }

    /// Moves on to this position in a flat column. Nothing may have been loaded.
    pub fn seek(&mut self, level: usize) -> Result<()> {
        loop {
            let header = self.peek()?;
            if level < self.next.level + header.levels {
                self.load(header)?;
                return self.skip(level - self.loaded.level);
            }
            self.pass(header);
        }
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.left -= count;
        self.decode(|decoder| decoder.skip(count))
    }

    /// The next values and nulls. More pages are loaded if need be.
    pub fn read(&mut self, count: usize) -> Result<Batch> {
        self.cancellation.check()?;
        while self.left < count {
            let header = self.peek()?;
            self.load(header)?;
        }
        self.left -= count;
        self.decode(|decoder| decoder.read(count))
    }

    /// Some of the crate's decoders panic on a damaged page.
    fn decode<T>(&mut self, work: impl FnOnce(&mut Decoder) -> Result<T, ParquetError>) -> Result<T> {
        let decoded = caught(|| work(&mut self.decoder)).map_err(|cause| self.damage(cause))?;
        decoded.map_err(|error| self.failure(error))
    }

    /// An error about the page that was loaded last.
    pub fn damage(&self, cause: impl Display) -> Error {
        self.damage_at(self.loaded.offset, cause)
    }

    fn failure(&self, error: ParquetError) -> Error {
        self.damage(cause_of(error))
    }

    fn damage_at(&self, offset: u64, cause: impl Display) -> Error {
        self.stored().damage(offset, cause)
    }

    fn stored(&self) -> StoredChunk<'_> {
        self.footer.stored(self.group, self.column)
    }

    fn unpack(&mut self, offset: u64, header: Header) -> Result<(Page, Lease)> {
        self.bytes_read += header.stored as u64;
        self.stored().unpack(offset, header, &self.budget)
    }
}
