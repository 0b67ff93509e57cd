//! Reading and making batches of strings.

use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeStringArray, StringArray, StringViewArray};
use girih_formats::table::{StringBatch, Visit, strings_of};
use girih_tile::{Budget, Cancellation, IoContext, Result, Span, TilePool};

use crate::Pool;

/// A batch that is made here ends at either size, so that it stays in cache.
pub(crate) const BATCH_ROWS: usize = 4096;
pub(crate) const BATCH_BYTES: usize = 64 << 10;

/// The rows of a batch, whatever its layout.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    layout: Layout<'a>,
    picks: Option<&'a [u32]>,
    pub len: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Layout<'a> {
    Small(&'a StringArray),
    Large(&'a LargeStringArray),
    Views(&'a StringViewArray),
}

impl<'a> Rows<'a> {
    pub fn of(StringBatch { strings, picks }: StringBatch<'a>) -> Self {
        let layout = match (strings.as_string_opt(), strings.as_string_opt()) {
            (Some(small), _) => Layout::Small(small),
            (_, Some(large)) => Layout::Large(large),
            _ => Layout::Views(strings.as_string_view()),
        };
        Self { layout, picks, len: picks.map_or(strings.len(), <[u32]>::len) }
    }

    /// The strings, if they are the rows themselves.
    pub fn plain(&self) -> Option<Layout<'a>> {
        self.picks.is_none().then_some(self.layout)
    }

    /// The position of a row among the batch's strings.
    #[inline(always)]
    pub fn position(&self, row: usize) -> usize {
        self.picks.map_or(row, |picks| picks[row] as usize)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &'a str {
        match self.layout {
            Layout::Small(strings) => strings.value(self.position(row)),
            Layout::Large(strings) => strings.value(self.position(row)),
            Layout::Views(strings) => strings.value(self.position(row)),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len).map(move |row| self.get(row))
    }
}

/// The strings that a batch picks from, and its picks, if it is less work to go through those strings than through its rows.
pub(crate) fn as_dictionary(batch: StringBatch<'_>) -> Option<(Rows<'_>, &[u32])> {
    let picks = batch.picks.filter(|picks| batch.strings.len() <= picks.len())?;
    Some((Rows::of(StringBatch { picks: None, ..batch }), picks))
}

/// Gathers new strings into batches.
pub(crate) struct Batcher<'a> {
    builder: LargeStringBuilder,
    visit: Visit<'a>,
}

impl<'a> Batcher<'a> {
    pub fn new(visit: Visit<'a>) -> Self {
        Self { builder: LargeStringBuilder::new(), visit }
    }

    pub fn push(&mut self, text: &str) -> Result<()> {
        self.builder.append_value(text);
        match self.builder.len() >= BATCH_ROWS || self.builder.values_slice().len() >= BATCH_BYTES {
            true => self.flush(),
            false => Ok(()),
        }
    }

    /// Hands on what has been pushed, and then a batch that needs no copy.
    pub fn pass(&mut self, batch: StringBatch<'_>) -> Result<()> {
        self.flush()?;
        (self.visit)(batch)
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.builder.is_empty() {
            return Ok(());
        }
        (self.visit)(StringBatch { strings: &(Arc::new(self.builder.finish()) as ArrayRef), picks: None })
    }
}

/// A pool of these strings, in memory.
pub fn pool_of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Pool {
    strings_of(vec![Arc::new(LargeStringArray::from_iter_values(texts))])
}

/// A few rows of a pool, outside any plan.
pub fn listed(pool: &Pool, rows: Span, cancellation: &Cancellation) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for_each_text(pool, rows, cancellation, |text| texts.push(text.into()))?;
    Ok(texts)
}

/// Visits a few rows of a pool, outside any plan.
pub(crate) fn for_each_text(
    pool: &Pool,
    rows: Span,
    cancellation: &Cancellation,
    mut visit: impl FnMut(&str),
) -> Result<()> {
    let context = IoContext { pool: &TilePool::new(&Budget::unlimited(), 0), cancellation };
    let mut visit_all = |batch: StringBatch<'_>| {
        Rows::of(batch).iter().for_each(&mut visit);
        Ok(())
    };
    pool.scan(rows, context, &mut visit_all).map(drop)
}
