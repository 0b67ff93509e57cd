//! The ways to name axes.

use std::ops::RangeFull;

use girih_tile::{Error, Result};

/// The axes that an operation works on: `..` for all, one number, or a list. Negative numbers count from the last.
///
/// ```
/// use girih::{Array, Axes, DType};
///
/// let x = Array::ones(&[2, 3, 4], DType::F32);
/// assert_eq!(x.sum(..).rank()?, 0);
/// assert_eq!(x.sum([0, -1]).shape()?, [3]);
/// assert_eq!(x.sum(Axes::from(1).keep_dims(true)).shape()?, [2, 1, 4]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    listed: Option<Vec<isize>>,
    pub(crate) keep_dims: bool,
}

impl Axes {
    /// Every axis.
    pub const ALL: Self = Self { listed: None, keep_dims: false };

    /// Whether a reduction leaves these axes in its result, with length 1.
    #[must_use]
    #[doc(alias = "keepdims")]
    pub fn keep_dims(self, keep_dims: bool) -> Self {
        Self { keep_dims, ..self }
    }

    pub(crate) fn is_all(&self) -> bool {
        self.listed.is_none()
    }

    /// For each axis of an array of this rank, whether it is named.
    pub(crate) fn mask(&self, rank: usize) -> Result<Vec<bool>> {
        let mut named = vec![self.is_all(); rank];
        for &axis in self.listed.iter().flatten() {
            if std::mem::replace(&mut named[resolve_axis(axis, rank)?], true) {
                return Err(Error::Value(format!("axis {axis} is named twice")));
            }
        }
        Ok(named)
    }
}

pub(crate) fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let position = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis.unsigned_abs()) };
    let out_of_range = || Error::Value(format!("axis {axis} is out of range for an array of rank {rank}"));
    position.filter(|&position| position < rank).ok_or_else(out_of_range)
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self::ALL
    }
}

impl From<Vec<isize>> for Axes {
    fn from(axes: Vec<isize>) -> Self {
        Self { listed: Some(axes), keep_dims: false }
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        vec![axis].into()
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        axes.to_vec().into()
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes.to_vec().into()
    }
}
