//! What can stand between NumPy's square brackets.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::Array;

/// One item of a [`Key`]. Integers, ranges and arrays convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Index {
    /// A position, or an integer array of positions. Negative ones count from the end. A bool array stands for as many
    /// axes as it has, and keeps the items at which it is true.
    At(Array),
    /// Python's `start:stop:step`. Bounds beyond the axis are moved to its ends.
    Slice {
        /// The first position, or the end from which the step leads inwards.
        start: Option<isize>,
        /// The position before which it stops, or the other end.
        stop: Option<isize>,
        /// The distance between positions. It may be negative, but not zero.
        step: isize,
    },
    /// A slice whose bounds are integer scalars that are computed, such as a pattern's index. Its length is open.
    Between {
        /// As for a [`Slice`](Self::Slice).
        start: Option<Array>,
        /// As for a [`Slice`](Self::Slice).
        stop: Option<Array>,
        /// As for a [`Slice`](Self::Slice).
        step: isize,
    },
    /// A new axis of length 1.
    NewAxis,
    /// All of each axis that the other items leave.
    Ellipsis,
}

/// The argument of [`Array::at`]: one [`Index`], a tuple of them, or a `Vec`.
#[derive(Clone, Debug)]
pub struct Key(pub(super) Vec<Index>);

impl Index {
    /// Every `step`-th position of a whole axis, from its end if `step` is negative.
    pub fn every(step: isize) -> Self {
        Self::Slice { start: None, stop: None, step }
    }
}

impl<T: Into<Array>> From<T> for Index {
    fn from(position: T) -> Self {
        Self::At(position.into())
    }
}

impl From<RangeFull> for Index {
    fn from(_: RangeFull) -> Self {
        Self::every(1)
    }
}

impl From<Range<&Array>> for Index {
    fn from(range: Range<&Array>) -> Self {
        Self::Between { start: Some(range.start.clone()), stop: Some(range.end.clone()), step: 1 }
    }
}

/// A bound too large for `isize` is beyond every axis, as `isize::MAX` is.
fn bound(bound: impl TryInto<isize>) -> Option<isize> {
    Some(bound.try_into().unwrap_or(isize::MAX))
}

macro_rules! ranges {
    (@one $kind:ty, $range:ident => $start:expr, $stop:expr) => {
        impl From<$kind> for Index {
            fn from($range: $kind) -> Self {
                Self::Slice { start: $start, stop: $stop, step: 1 }
            }
        }
    };
    ($($integer:ty),*) => {$(
        ranges!(@one Range<$integer>, range => bound(range.start), bound(range.end));
        ranges!(@one RangeFrom<$integer>, range => bound(range.start), None);
        ranges!(@one RangeTo<$integer>, range => None, bound(range.end));
    )*};
}

ranges!(i32, isize, usize);

impl<T: Into<Index>> From<T> for Key {
    fn from(index: T) -> Self {
        Self(vec![index.into()])
    }
}

impl From<Vec<Index>> for Key {
    fn from(indices: Vec<Index>) -> Self {
        Self(indices)
    }
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<$($item: Into<Index>),*> From<($($item),*)> for Key {
            fn from(indices: ($($item),*)) -> Self {
                Self(vec![$(indices.$position.into()),*])
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
