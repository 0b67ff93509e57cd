//! What a table offers in order to be read a column and a tile at a time.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::ArrayRef;
use girih_tile::{Access, IoContext, Result, Span, TileSource};

use super::Field;

/// An opened table.
pub trait TableSource: Debug + Send + Sync {
    fn fields(&self) -> &[Field];

    fn rows(&self) -> usize;

    /// For a plan's reader, such as `lineitem.parquet` or `an Arrow table`.
    fn title(&self) -> String;

    /// The columns at these positions, none of an [other](super::DataType::Other) type. Nothing is read. Stretches of
    /// rows are left out where it is known that none meets all the conditions; which those are does not depend on `columns`.
    fn project(&self, columns: &[usize], conditions: &[Condition]) -> Result<Projection>;
}

/// That a column is not null, and lies within bounds, which are included.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: usize,
    pub within: Within,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Within {
    /// Of the integers that are [stored](super::DataType::storage).
    Integers(RangeInclusive<i128>),
    /// NaN is the greatest float, so it meets the condition if the upper bound is infinite.
    Floats(RangeInclusive<f64>),
    /// By their bytes. `None` is no upper bound.
    Strings(String, Option<String>),
}

#[derive(Clone, Debug)]
pub struct Projection {
    /// The length of each column.
    pub rows: usize,
    pub columns: Vec<ColumnSource>,
}

#[derive(Clone, Debug)]
pub struct ColumnSource {
    pub values: Values,
    /// A bool vector that is false at the nulls, unless it is known that there are none.
    pub validity: Option<Arc<dyn TileSource>>,
    /// Holds every stored integer of the whole table that is not null, if that is known without reading. Reads fail on a
    /// file whose claim is false.
    pub bounds: Option<RangeInclusive<i128>>,
}

/// A null has any value.
#[derive(Clone, Debug)]
pub enum Values {
    Nulls,
    /// A vector of the type's storage.
    Numbers(Arc<dyn TileSource>),
    Strings(Arc<dyn Strings>),
}

/// A vector of strings, which any number of threads read at once.
pub trait Strings: Debug + Send + Sync {
    fn rows(&self) -> usize;

    /// As for a vector of numbers. Without `decoding`, any row is read by itself in constant time. The workspace covers
    /// the batches.
    fn access(&self) -> Access;

    /// Shows `visit` these rows in order, in batches that take at most a few megabytes of new memory, or else have one
    /// row. Returns the stored bytes that this read.
    fn scan(&self, rows: Span, context: IoContext<'_>, visit: Visit<'_>) -> Result<u64>;
}

pub type Visit<'a> = &'a mut dyn FnMut(StringBatch<'_>) -> Result<()>;

#[derive(Clone, Copy)]
pub struct StringBatch<'a> {
    /// Utf8, LargeUtf8 or Utf8View. Its own nulls mean nothing.
    pub strings: &'a ArrayRef,
    /// If set, the rows are the strings at these positions, which are all in range.
    pub picks: Option<&'a [u32]>,
}

/// Fills `target` with the entries at the first of these positions. Fails if one is out of range.
#[inline]
pub fn pick_entries<T: Copy>(entries: &[T], picks: &[u32], target: &mut [T]) -> Option<()> {
    // A loop that may stop early is not unrolled unless its length is fixed.
    let (groups, rest) = target.as_chunks_mut::<8>();
    for (group, picks) in groups.iter_mut().zip(picks.as_chunks::<8>().0) {
        for (value, &pick) in group.iter_mut().zip(picks) {
            *value = *entries.get(pick as usize)?;
        }
    }
    for (value, &pick) in rest.iter_mut().zip(&picks[8 * groups.len()..]) {
        *value = *entries.get(pick as usize)?;
    }
    Some(())
}
