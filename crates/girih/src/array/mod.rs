//! The lazy array. Each NumPy-style operation is a short composition of the graph's patterns.

mod arranging;
mod assignment;
mod axes;
mod compress;
mod creation;
mod divisors;
mod elementwise;
mod functions;
mod gathering;
mod indexing;
mod joining;
mod key;
mod masks;
mod missing;
mod operators;
mod padding;
mod picking;
mod piecewise;
mod promotion;
mod reductions;
mod scans;
mod searching;
mod shaping;
mod sorting;
mod splitting;
mod top;
mod unique;

use std::fmt;
use std::sync::Arc;

use girih_tile::{DType, Error, Result};

pub use self::axes::Axes;
pub(crate) use self::axes::resolve_axis;
pub(crate) use self::compress::{collected, compress, follows_vast_product};
pub use self::functions::{BINARY_FUNCTIONS, UNARY_FUNCTIONS};
pub(crate) use self::gathering::{by_memory, gather_in_order};
pub(crate) use self::joining::join_as_map;
pub use self::key::{Index, Key};
pub use self::padding::Padding;
pub use self::promotion::result_type;
pub(crate) use self::promotion::{common_dtype, epsilon, float_result, folding_dtype, without_half};
pub(crate) use self::reductions::{Aggregate, best_of, merged_moments};
pub use self::searching::Side;
pub(crate) use self::searching::by_halves;
pub(crate) use self::sorting::{distinct, sort_together, starts_of_runs};
pub use self::unique::Unique;
use crate::run::Annotations;
use crate::terms::{Extent, Kind, Number, Term, describe};

/// A lazy, immutable array of any rank. Cloning is cheap.
///
/// ```
/// use girih::Array;
///
/// let x = Array::arange(0, 6, 1).reshape(&[2, 3]);
/// let totals = (&x * 10 + 1).sum(0);
/// assert_eq!(totals.shape()?, [3]);
/// assert_eq!(totals.compute()?.to_vec::<i64>(), [32, 52, 72]);
/// assert!(x.matmul(&x).sum(..).compute().is_err());
/// # Ok::<(), girih::Error>(())
/// ```
///
/// # Errors
/// Operations return arrays and not results. One that is given wrong shapes or types returns a *failed* array, which
/// passes its error on to whatever is built from it. The error comes out of [`check`](Self::check), of
/// [`shape`](Self::shape), and of any call that computes.
///
/// # Types
/// Operands are broadcast and promoted as in NumPy 2. A Rust number can stand for an array in any operation, and like
/// a Python number it takes the type of the array that it meets: float32 times `2.0` is float32. An integer outside
/// that type's range is an error. Use [`scalar`](Self::scalar) for a number with a type of its own.
///
/// float16 is for storage: element-wise operations on it round their float32 result, and reductions and products give
/// float32.
#[derive(Clone)]
#[must_use = "an array is lazy: nothing happens until it is computed"]
pub struct Array(Result<Term, Arc<Error>>, Option<Arc<Annotations>>);

impl Array {
    /// The array itself, or the error of the first operation that failed while it was built.
    pub fn check(&self) -> Result<&Self> {
        self.ragged_or_term().map(|_| self)
    }

    /// The length of each axis. Fails if one is not known until the array is computed.
    pub fn shape(&self) -> Result<&[usize]> {
        let term = self.term()?;
        term.lengths().ok_or_else(|| {
            let shape = describe(term.shape());
            Error::Value(format!("the shape {shape} depends on the data; `persist` or `compute` the array to know it"))
        })
    }

    /// The length of each axis, with `None` for one that depends on the data.
    pub fn partial_shape(&self) -> Result<Vec<Option<usize>>> {
        let term = self.ragged_or_term()?;
        let mut shape: Vec<_> = term.shape().iter().map(Extent::known).collect();
        if let (Kind::Segments, [_, values]) = (term.kind(), term.operands()) {
            shape.extend([None].into_iter().chain(values.shape()[1..].iter().map(Extent::known)));
        }
        Ok(shape)
    }

    /// The length of an axis as an integer scalar, even where it depends on the data.
    pub fn length(&self, axis: isize) -> Self {
        Self::attempt(|| {
            let shape = if axis == 0 { self.ragged_or_term() } else { self.term() }?.shape();
            Ok(match &shape[axes::resolve_axis(axis, shape.len())?] {
                Extent::Known(length) => Term::number(Number::Integer(*length as i128)),
                Extent::Open(length) => length.clone(),
            })
        })
    }

    /// The number of axes.
    #[doc(alias = "ndim")]
    pub fn rank(&self) -> Result<usize> {
        self.partial_shape().map(|shape| shape.len())
    }

    /// The type of the elements.
    pub fn dtype(&self) -> Result<DType> {
        self.ragged_or_term().map(Term::dtype)
    }

    /// Whether the array depends on the parameters of a pattern's body, so that it cannot be computed by itself.
    pub fn is_traced(&self) -> bool {
        self.0.as_ref().is_ok_and(Term::is_traced)
    }

    pub(crate) fn new(term: Term) -> Self {
        Self(Ok(term), None)
    }

    pub(crate) fn annotated(self, annotations: Annotations) -> Self {
        Self(self.0, Some(Arc::new(annotations)))
    }

    pub(crate) fn annotations(&self) -> Option<&Annotations> {
        self.1.as_deref()
    }

    /// The array that `build` gives, or a failed one.
    pub(crate) fn attempt(build: impl FnOnce() -> Result<Term>) -> Self {
        Self(build().map_err(Arc::new), None)
    }

    pub(crate) fn term(&self) -> Result<&Term> {
        let term = self.ragged_or_term()?;
        match term.kind() {
            Kind::Segments => Err(Error::Type("the rows of `segments` differ in length: `map` over them".into())),
            _ => Ok(term),
        }
    }

    /// The term, even if it stands for rows of several lengths.
    pub(crate) fn ragged_or_term(&self) -> Result<&Term> {
        self.0.as_ref().map_err(|error| Error::clone(error))
    }

    pub(crate) fn terms<'a>(arrays: impl IntoIterator<Item = &'a Self>) -> Result<Vec<Term>> {
        arrays.into_iter().map(|array| array.term().cloned()).collect()
    }
}

impl From<&Self> for Array {
    fn from(array: &Self) -> Self {
        array.clone()
    }
}

/// A failed array, by which the body of a pattern can report an error.
impl From<Error> for Array {
    fn from(error: Error) -> Self {
        Self(Err(Arc::new(error)), None)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(term) => {
                let traced = if term.is_traced() { ", traced" } else { "" };
                write!(formatter, "Array({}, {}{traced})", describe(term.shape()), term.dtype())
            }
            Err(error) => write!(formatter, "Array(failed: {error})"),
        }
    }
}
