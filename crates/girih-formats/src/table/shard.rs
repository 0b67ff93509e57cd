//! What each format implements. A table is a stack of shards, and a shard is a stack of parts, such as row groups.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use girih_tile::{IoContext, Result, Span};

use super::cache::Cache;
use super::{Field, Visit, Within};

/// Each read returns the stored bytes that it took.
pub trait Shard: Debug + Send + Sync {
    fn fields(&self) -> &[Field];

    /// The rows in each part.
    fn parts(&self) -> Vec<usize>;

    fn facts(&self, part: usize, column: usize) -> Facts;

    /// `projected` has all the columns that are read together.
    fn cost(&self, column: usize, projected: &[usize]) -> Result<Cost>;

    /// Fills `target` with elements of the column's storage.
    fn numbers(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64>;

    /// Fills `target` with a byte for each row, which is zero for a null.
    fn validity(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64>;

    fn strings(&self, read: &Read<'_>, visit: Visit<'_>) -> Result<u64>;

    fn prefetch(&self, _part: usize, _column: usize, _rows: Span) {}
}

/// Some rows of one column of one part.
pub struct Read<'a> {
    pub part: usize,
    /// The part that is read after it, if this shard has that and the cache has room to start on it.
    pub next_part: Option<usize>,
    pub column: usize,
    /// Counted from the start of the part, and never empty.
    pub rows: Span,
    pub projected: &'a [usize],
    pub io: IoContext<'a>,
    pub(super) shard: usize,
    pub(super) cache: &'a Cache,
}

impl Read<'_> {
    /// What an earlier read of this shard left under `key`, or else what `make` gives, with its size in bytes.
    pub fn cached<T: Any + Send + Sync>(
        &self,
        [first, second, third]: [usize; 3],
        make: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        self.cache.get([self.shard, first, second, third], make)
    }

    /// Whether another thread is making that now.
    pub fn is_being_made(&self, [first, second, third]: [usize; 3]) -> bool {
        self.cache.is_being_made([self.shard, first, second, third])
    }
}

/// What reading a column of a shard takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub stored_bytes: u64,
    /// The most rows that must be decoded together, or zero if each can be read by itself.
    pub chunk_rows: usize,
    pub microseconds: u64,
    pub workspace_bytes: usize,
    /// What a thread should keep between reads, so as not to decode it again.
    pub kept_bytes: usize,
    /// What it takes besides to decode some of the next part early.
    pub ahead_bytes: usize,
}

impl Cost {
    /// Of both shards, one after the other.
    pub fn and(self, other: Self) -> Self {
        Self {
            stored_bytes: self.stored_bytes.saturating_add(other.stored_bytes),
            chunk_rows: self.chunk_rows.max(other.chunk_rows),
            microseconds: self.microseconds.saturating_add(other.microseconds),
            workspace_bytes: self.workspace_bytes.max(other.workspace_bytes),
            kept_bytes: self.kept_bytes.max(other.kept_bytes),
            ahead_bytes: self.ahead_bytes.max(other.ahead_bytes),
        }
    }
}

/// What is known of a column of a part without reading it.
#[derive(Clone, Debug)]
pub struct Facts {
    pub may_have_nulls: bool,
    pub extent: Extent,
}

/// Bounds on the values that are not null.
#[derive(Clone, Debug)]
pub enum Extent {
    Unknown,
    /// All are null.
    Empty,
    Integers(i128, i128),
    Floats {
        least: f64,
        most: f64,
        may_have_nan: bool,
    },
    Strings(Arc<[u8]>, Arc<[u8]>),
}

impl Extent {
    pub fn may_meet(&self, within: &Within) -> bool {
        match (self, within) {
            (Self::Empty, _) => false,
            (Self::Integers(least, most), Within::Integers(range)) => least <= range.end() && most >= range.start(),
            (Self::Floats { least, most, may_have_nan }, Within::Floats(range)) => {
                let is_outside = least > range.end() || most < range.start();
                !is_outside || (*may_have_nan && *range.end() == f64::INFINITY)
            }
            (Self::Strings(least, most), Within::Strings(from, to)) => {
                **most >= *from.as_bytes() && to.as_ref().is_none_or(|to| **least <= *to.as_bytes())
            }
            _ => true,
        }
    }
}
