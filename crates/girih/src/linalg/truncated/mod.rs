//! The leading part of an SVD, to a rank or to a tolerance.
//!
//! Each method finds an orthonormal basis near the leading right singular vectors: [`quic`] by cosine trees, [`krylov`]
//! from random vectors, and [`gram`] from a Gram matrix. One [`extraction`] then turns any basis into factors, and measures
//! their error on the data. [`search`] says which steps each method takes, and [`choice`] which method suits.

mod basis;
mod choice;
mod extraction;
mod filter;
mod goal;
mod gram;
mod krylov;
mod quic;
mod search;
mod subject;
mod tree;

use std::fmt;
use std::str::FromStr;

pub(crate) use self::basis::nearest_orthonormal;
pub(crate) use self::extraction::signs_of_largest_entries;
use self::goal::Goal;
pub(crate) use self::gram::leading_eigenpairs;
use self::search::Search;
use self::subject::{Stop, Subject};
use crate::ml::finite::check_finite;
use crate::ml::model_dtype;
use crate::run::Rehearsal;
use crate::{Array, DType, Error, Result};

/// How a truncated SVD is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Whichever suits the shape, the density, the memory limit and the passes allowed.
    #[default]
    Auto,
    /// QUIC-SVD, whose basis is the centroids of cosine trees. It takes two passes over a matrix of low rank.
    Quic,
    /// Block Krylov iteration from random vectors, with a pass for each step.
    Randomized,
    /// The eigenvectors of the smaller Gram matrix, which must fit in memory. It takes two passes, but cannot see values
    /// below about 1e-7 of the largest.
    Gram,
    /// The whole SVD, by way of QR, in one pass. It is exact, and suits a matrix with one short side.
    Direct,
}

/// A request for a truncated SVD.
///
/// ```
/// use girih::Array;
/// use girih::linalg::TruncatedSvd;
///
/// let matrix = Array::from_vec(vec![3.0, 0.0, 4.0, 0.0, 0.0, 1e-9], &[3, 2]);
/// let found = TruncatedSvd::to_tolerance(1e-6).of(&matrix)?;
/// assert!(found.converged && found.error <= 1e-6);
/// assert_eq!(found.values.round().compute()?.to_vec::<f64>(), [5.0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TruncatedSvd {
    goal: Goal,
    method: Method,
    seed: u64,
    max_passes: Option<usize>,
}

/// A matrix as nearly `(left * values) @ right`. The factors have been computed, and are float32 for float32 or float16
/// data and float64 otherwise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LowRank {
    /// `U`, with orthonormal columns.
    pub left: Array,
    /// `S`, descending.
    pub values: Array,
    /// `Vᵀ`, with orthonormal rows. The entry of greatest magnitude in each is positive.
    pub right: Array,
    /// The Frobenius norm of what the factors leave of the matrix, over that of the matrix, as measured on the data.
    pub error: f64,
    /// The Frobenius norm of the matrix.
    pub norm: f64,
    /// False only if the limit on passes, or the precision, kept the request from being met.
    pub converged: bool,
    /// The method that gave the result, which is never `Auto`.
    pub method: Method,
    /// How many times the matrix was gone through.
    pub passes: usize,
    /// The nodes of all cosine trees.
    pub nodes: usize,
}

impl TruncatedSvd {
    /// The `count` leading values and their vectors. The values are right to 1e-6 of the largest, or 1e-4 in float32.
    pub fn to_rank(count: usize) -> Self {
        Self::new(Goal::Count(count))
    }

    /// Factors whose [error](LowRank::error) is at most `tolerance`, and whose rank is at most 1.25 times the least that
    /// would do, plus 2.
    pub fn to_tolerance(tolerance: f64) -> Self {
        Self::new(Goal::Tolerance(tolerance))
    }

    fn new(goal: Goal) -> Self {
        Self { goal, method: Method::Auto, seed: 0, max_passes: None }
    }

    /// The method. The default is [`Method::Auto`].
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Fixes the random choices, on any number of threads. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Stops after so many passes, at least 2, with the best factors so far.
    pub fn max_passes(self, passes: usize) -> Self {
        Self { max_passes: Some(passes), ..self }
    }

    /// Computes the factors of a finite matrix, dense or sparse, of any size.
    pub fn of(&self, matrix: &Array) -> Result<LowRank> {
        crate::as_one_call(|| {
            let has_open_size = matrix.rank()? == 2 && matrix.shape().is_err();
            let matrix = &if has_open_size { matrix.persist()? } else { matrix.clone() };
            Rehearsal::of("the SVD", |rehearsal| self.rehearse(matrix, rehearsal))?;
            matrix.term()?.expect_passes();
            let mut subject = self.subject(matrix)?;
            loop {
                match Search::new(self, &mut subject).run() {
                    Ok(found) => return found.finished(&subject, matrix),
                    Err(Stop::Failed(error)) => return Err(error),
                    Err(Stop::Coarse) => subject.widen(),
                    Err(Stop::OutOfRange) => subject.rescale(|| check_finite("the SVD", matrix))?,
                }
            }
        })
    }

    /// Plans the steps that are known beforehand.
    #[doc(hidden)]
    pub fn rehearse(&self, matrix: &Array, rehearsal: &mut Rehearsal) -> Result<()> {
        rehearsal.beside_kept(|rehearsal| Search::new(self, &mut self.subject(matrix)?).rehearse(rehearsal))
    }

    /// The method that suits, among those that do not use trees.
    pub(crate) fn suited_method(&self, matrix: &Array) -> Result<Method> {
        choice::method(&self.subject(matrix)?, self.goal, false)
    }

    /// Whether the vectors are so few that iteration on a Gram matrix of this side is quicker than decomposing it.
    pub(crate) fn iterates_on_gram(&self, side: usize) -> bool {
        gram::iterates(self.goal, side)
    }

    /// Plans that iteration.
    pub(crate) fn rehearse_on_gram(&self, side: usize, rehearsal: &mut Rehearsal) -> Result<()> {
        let Goal::Count(count) = self.goal else { return Ok(()) };
        rehearsal.beside_kept(|rehearsal| basis::Basis::rehearse([goal::with_margin(count, side), side], rehearsal))
    }

    fn subject(&self, matrix: &Array) -> Result<Subject> {
        let shape = match *matrix.shape()? {
            [rows, columns] if rows > 0 && columns > 0 => [rows, columns],
            ref shape => {
                return Err(Error::Value(format!("the SVD needs a matrix with elements, not shape {shape:?}")));
            }
        };
        self.goal.check(shape)?;
        if let Some(passes @ ..2) = self.max_passes {
            return Err(Error::Value(format!("max_passes must be at least 2, not {passes}")));
        }
        let dtype = model_dtype(matrix)?;
        let working = if self.goal.shows_in_squares(dtype) { dtype } else { DType::F64 };
        Ok(Subject::new(matrix, shape, [working, dtype], self.max_passes.unwrap_or(usize::MAX)))
    }
}

impl LowRank {
    /// The lazy variance of the rows' scores on each component, and its share of that of all the columns of `matrix`, which
    /// these factors are of. Computing the shares takes a pass.
    pub fn explained_variance(&self, matrix: &Array) -> (Array, Array) {
        let (variances, total) = ((&self.left * &self.values).var(0, 0.0), matrix.var(0, 0.0).sum(..));
        (variances.clone(), &variances / total.equal(0).select(1.0, &total))
    }
}

impl Method {
    const NAMES: [(Self, &str); 5] = [
        (Self::Auto, "auto"),
        (Self::Quic, "quic"),
        (Self::Randomized, "randomized"),
        (Self::Gram, "gram"),
        (Self::Direct, "direct"),
    ];
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::NAMES.iter().filter(|(method, _)| method == self).try_for_each(|(_, name)| formatter.write_str(name))
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown =
            || format!("the method must be one of {}, not {text:?}", Self::NAMES.map(|named| named.1).join(", "));
        Self::NAMES.iter().find(|(_, name)| *name == text).map(|named| named.0).ok_or_else(|| Error::Value(unknown()))
    }
}
