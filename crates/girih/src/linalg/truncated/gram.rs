//! A basis from the eigenvectors of `AᵀA`.

use super::basis::{Basis, descending_eigenpairs};
use super::goal::{Goal, with_margin};
use super::krylov::{Leading, Space};
use super::subject::{Outcome, Stop, Subject};
use crate::linalg::trace;
use crate::random::Generator;
use crate::shorthands::{number, persisted};
use crate::{Array, DType, Error, Result};

/// A few leading eigenvectors are found by iteration if the matrix has so many rows for each.
const ROWS_PER_VECTOR: usize = 24;

pub(super) fn matrix(data: &Array) -> Array {
    data.transpose().matmul_f64(data)
}

pub(super) fn iterates(goal: Goal, width: usize) -> bool {
    matches!(goal, Goal::Count(count) if ROWS_PER_VECTOR * with_margin(count, width) <= width)
}

pub(super) fn leading(subject: &mut Subject, goal: Goal, generator: Generator) -> Outcome<Leading> {
    let (gram, width) = (matrix(&subject.data).persist()?, subject.width());
    subject.passes += 1;
    let total = subject.checked(number(&trace(&gram, 0))?)?;
    if iterates(goal, width) {
        return Space::new(subject, Basis::empty(width), Some(generator)).with_gram(gram, total).converge(goal);
    }
    let (squares, vectors) = descending_eigenpairs(&gram)?;
    let rank = goal.rank(&squares, 0.0, total).unwrap_or(width);
    Ok(Leading { vectors: vectors.at(..with_margin(rank, width)).persist()?, converged: true })
}

/// The `count` leading eigenvalues of a computed, finite Gram matrix, and their eigenvectors as computed rows. Steps take no
/// passes here, so they go on until the vectors too are good for `dtype`.
pub(crate) fn leading_eigenpairs(gram: Array, count: usize, dtype: DType, seed: u64) -> Result<(Vec<f64>, Array)> {
    crate::as_one_call(|| {
        let (side, total) = (gram.shape()?[0], number(&trace(&gram, 0))?);
        let mut subject = Subject::new(&gram, [side, side], [DType::F64; 2], usize::MAX);
        subject.accuracy = if dtype == DType::F32 { 1e-8 } else { 1e-14 };
        let space =
            Space::new(&mut subject, Basis::empty(side), Some(Generator::new(seed))).with_gram(gram.clone(), total);
        let leading = space.converge(Goal::Count(count)).map_err(|stop| match stop {
            Stop::Failed(error) => error,
            _ => Error::Value("the data is too large to square; scale it down".into()),
        })?;
        let vectors = leading.vectors.at(..count);
        let [values, vectors] = persisted([(vectors.matmul(&gram) * &vectors).sum(1).maximum(0.0), vectors])?;
        Ok((values.compute()?.to_vec(), vectors))
    })
}
