//! From a basis to factors. One pass projects the rows and measures what they lose. The SVD of the projection, by way of QR,
//! gives the left factor and the values, and turns the basis into the right factor. Where the values are all of one size, the
//! projection's Gram matrix gives the same for far less.

use super::basis::by_gram;
use super::goal::Goal;
use super::subject::{Outcome, Subject};
use super::{LowRank, Method};
use crate::array::epsilon;
use crate::linalg::{svd, svdvals};
use crate::ml::squared_lengths;
use crate::shorthands::vector;
use crate::{Array, DType, Result};

/// The difference of a row's squared length and its projection's is wrong by about so many roundings.
const ROUNDINGS: f64 = 8.0;
/// The error is measured to this share of itself, or of the tolerance.
const RESOLUTION: f64 = 0.1;
/// A sparse matrix is not subtracted from a dense one of more elements than this merely to refine a tiny error.
const MOST_FILLED_IN: f64 = 1e9;
/// Going by a Gram matrix magnifies rounding by the ratio of its greatest eigenvalue to its least, which may be this.
const WIDEST_SQUARES: f64 = 256.0;

pub(super) struct Extraction {
    /// `None` stands for the identity.
    basis: Option<Array>,
    projected: Array,
    /// The squares of its singular values.
    pub squares: Vec<f64>,
    /// Its right singular vectors, as rows, if its Gram matrix gave them.
    rotation: Option<Array>,
    /// The sums of squares that the projection lost, and of the whole matrix.
    outside: f64,
    pub total: f64,
}

/// All that a search has found.
pub(super) struct Found {
    pub extraction: Extraction,
    pub goal: Goal,
    pub converged: bool,
    pub method: Method,
    pub nodes: usize,
}

/// The lazy projection, and the sums of squares of the matrix and of what is lost. Unless that is found by subtracting
/// the rows themselves, which takes another product, half of its digits are noise.
pub(super) fn pass(subject: &Subject, basis: Option<&Array>, subtracts_rows: bool) -> Result<[Array; 3]> {
    let data = &subject.data;
    let lengths = subject.lengths.clone().unwrap_or_else(|| squared_lengths(data));
    let Some(basis) = basis else { return Ok([data.to_dense(), lengths.sum(..), 0.0.into()]) };
    let basis = basis.astype(data.dtype()?);
    let projected = data.matmul(basis.transpose());
    let lost = match subtracts_rows {
        true => squared_lengths(&(data - projected.matmul(&basis))),
        false => &lengths - squared_lengths(&projected),
    };
    Ok([projected, lengths.sum(..), lost.sum(..).maximum(0.0)])
}

pub(super) fn subtracts_rows(error: f64, working: DType) -> bool {
    (RESOLUTION * error).powi(2) < ROUNDINGS * epsilon(working)
}

impl Extraction {
    pub fn new(subject: &mut Subject, basis: Option<Array>, goal: Goal) -> Outcome<Self> {
        let is_exact = matches!(goal, Goal::Tolerance(tolerance) if subtracts_rows(tolerance, subject.working));
        let kept = crate::persist(&pass(subject, basis.as_ref(), is_exact)?)?;
        let sums = crate::compute(&kept[1..])?;
        subject.passes += 1;
        let (total, mut outside) = (subject.checked(sums[0].item()?.as_f64())?, sums[1].item()?.as_f64());
        if let (Goal::Count(_), Some(basis)) = (goal, &basis)
            && subtracts_rows((outside / total).sqrt(), subject.working)
            && subject.can_spare(0)
            && subject.shape[0] as f64 * subject.shape[1] as f64
                <= MOST_FILLED_IN.max(super::choice::stored_elements(subject)?)
        {
            let lost = &subject.data - kept[0].matmul(basis.astype(subject.working));
            (outside, subject.passes) =
                (squared_lengths(&lost).sum(..).compute()?.item()?.as_f64(), subject.passes + 1);
        }
        let projected = kept[0].astype(DType::F64);
        let (squares, rotation) =
            match basis.as_ref().map(|_| by_gram(&projected, WIDEST_SQUARES)).transpose()?.flatten() {
                Some((squares, rotation)) => (squares, Some(rotation)),
                None => (svdvals(&projected).square().compute()?.to_vec(), None),
            };
        // Rounding to a narrower type adds an error of its own.
        let rounding =
            if subject.dtype == subject.working { 0.0 } else { epsilon(subject.dtype).powi(2) / 4.0 * total };
        Ok(Self { basis, projected, squares, rotation, outside: outside + rounding, total })
    }

    /// The least rank that meets the goal, if any does.
    pub fn rank(&self, goal: Goal) -> Option<usize> {
        goal.rank(&self.squares, self.outside, self.total)
    }

    pub fn is_surely_near_best(&self, goal: Goal) -> bool {
        self.rank(goal).is_some_and(|rank| goal.is_surely_near_best(rank, &self.squares, self.total))
    }

    /// Whether all that lies outside the basis is below `share` of the largest value.
    pub fn misses_less_than(&self, share: f64) -> bool {
        self.outside <= share * share * self.squares.first().unwrap_or(&0.0)
    }

    /// The lazy factors of this rank.
    pub fn factors(&self, rank: usize) -> [Array; 3] {
        let (Some(rotation), Some(basis)) = (&self.rotation, &self.basis) else {
            return factors(&self.projected, self.basis.as_ref(), rank);
        };
        let (rotation, values) = (rotation.at(..rank), vector(self.squares[..rank].to_vec()).sqrt());
        [self.projected.matmul(rotation.transpose() / &values), values, rotation.matmul(basis)]
    }
}

pub(super) fn factors(projected: &Array, basis: Option<&Array>, rank: usize) -> [Array; 3] {
    let (left, values, rotation) = svd(projected);
    [
        left.at((.., ..rank)),
        values.at(..rank),
        basis.iter().fold(rotation.at(..rank), |rotation, basis| rotation.matmul(*basis)),
    ]
}

impl Found {
    pub fn finished(self, subject: &Subject, matrix: &Array) -> Result<LowRank> {
        let Self { extraction, goal, converged, method, nodes } = self;
        let Extraction { ref squares, outside, total, .. } = extraction;
        // If the tolerance is out of reach, values that would not lower the error are left out.
        let nearest = || Goal::Tolerance((1.01 * outside / total).sqrt()).rank(squares, outside, total);
        let (met, unit) = (extraction.rank(goal), subject.unit.unwrap_or(1.0));
        let rank = met.or_else(nearest).unwrap_or(squares.len());
        let error = if total > 0.0 { ((outside + squares[rank..].iter().sum::<f64>()) / total).sqrt() } else { 0.0 };

        let spectrum = squares[..rank].iter().map(|square| square.sqrt() * unit).collect();
        let [mut left, values, mut right] = extraction.factors(rank);
        drop(extraction);
        if subject.is_transposed {
            (left, right) = (right.transpose(), left.transpose());
        }
        let kept = crate::persist(&[left, values * unit, right].map(|factor| factor.astype(subject.dtype)))?;
        crate::run::note_spectrum(spectrum);
        let signs = signs_of_largest_entries(&kept[2]).astype(subject.dtype).persist()?;
        Ok(LowRank {
            // Adding zero turns a negative zero into a plain one.
            left: (&kept[0] * &signs + 0.0).with_labels(0, matrix.labels(0)?),
            values: kept[1].clone(),
            right: (&kept[2] * signs.expand_dims(1) + 0.0).with_labels(1, matrix.labels(1)?),
            error,
            norm: total.sqrt() * unit,
            converged: converged && met.is_some(),
            method,
            passes: subject.passes,
            nodes,
        })
    }
}

/// For each row, the sign of its entry of greatest magnitude, of which the first wins a tie.
pub(crate) fn signs_of_largest_entries(rows: &Array) -> Array {
    let (highest, lowest) = (rows.max(1), -rows.min(1));
    let is_positive =
        highest.equal(&lowest).select(rows.argmax(1).less_equal(rows.argmin(1)), highest.greater(&lowest));
    is_positive.select(1.0, -1.0)
}
