//! Least squares with an L2 penalty.

use super::descent::Descent;
use super::finite::check_finite;
use super::samples::Samples;
use super::{LinearModel, check_not_negative, computed, number, persisted, squared_lengths};
use crate::linalg::{diagonal, gram, gram_rows, pinv, solve};
use crate::{Array, DType, Error, Result, Settings};

/// The copies of a Gram matrix that solving it holds.
const COPIES: usize = 8;
/// Beyond this side, a Gram matrix and its factors cost more than the steps of iteration over sparse data, or dense.
const LONGEST_SIDE: [usize; 2] = [2048, 8192];

/// Ridge regression. It solves the normal equations in two passes, in float64, by the smaller Gram matrix. If that is too
/// large, it iterates, with a pass for each step.
///
/// ```
/// use girih::{Array, ml::Ridge};
///
/// let data = Array::from_vec(vec![0.0, 1.0, 2.0], &[3, 1]);
/// let model = Ridge::new(1e-6).fit(&data, &(&data * 2.0 + 1.0))?;
/// let predicted = model.linear().scores(&Array::from_vec(vec![10.0], &[1, 1]));
/// assert_eq!(predicted.round().compute()?.to_vec::<f64>(), [21.0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Ridge {
    alphas: Vec<f64>,
    has_intercept: bool,
    tol: f64,
    max_iter: usize,
    weights: Option<Array>,
}

impl Ridge {
    /// It minimises the sum of the squared errors, plus `alpha` times the squared coefficients.
    pub fn new(alpha: f64) -> Self {
        Self::for_each_target(&[alpha])
    }

    /// The same with an alpha for each column of the targets.
    pub fn for_each_target(alphas: &[f64]) -> Self {
        Self { alphas: alphas.to_vec(), has_intercept: true, tol: 1e-4, max_iter: 1000, weights: None }
    }

    /// Whether there are intercepts, as there are by default. Those are not penalised.
    pub fn intercept(self, has_intercept: bool) -> Self {
        Self { has_intercept, ..self }
    }

    /// Iteration stops once no standardised column's covariance with the errors is more than this share of the targets'
    /// deviation, beyond what the penalty asks. The default is 1e-4.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// The most steps of iteration. The default is 1000.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// A weight for each row.
    pub fn weights(self, weights: impl Into<Array>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Fits finite `data` to a vector of targets, or to a matrix with a column for each kind of them.
    pub fn fit(&self, data: &Array, targets: &Array) -> Result<LinearModel> {
        self.alphas.iter().try_for_each(|&alpha| check_not_negative("alpha", alpha))?;
        crate::as_one_call(|| {
            let samples = Samples::new(data, self.weights.as_ref())?;
            let targets = as_columns(targets, samples.rows)?;
            check_finite("y of ridge regression", &targets)?;
            let alphas = match (self.alphas.len(), targets.shape()?[1]) {
                (1, count) => vec![self.alphas[0]; count],
                (given, count) if given == count => self.alphas.clone(),
                (given, count) => return Err(Error::Value(format!("{count} target(s) cannot have {given} alphas"))),
            };
            let side = samples.rows.min(samples.columns);
            let fits = side.saturating_mul(side) <= Settings::current()?.memory() / (COPIES * size_of::<f64>());
            match fits && side <= LONGEST_SIDE[usize::from(!data.is_sparse())] {
                true => self.solved(&samples, &targets, &alphas),
                false => self.iterated(&samples, &targets, alphas),
            }
        })
    }

    fn solved(&self, samples: &Samples, targets: &Array, alphas: &[f64]) -> Result<LinearModel> {
        samples.data.term()?.expect_passes();
        let (mut data, mut targets) = (samples.data.astype(DType::F64), targets.clone());
        let mut means = [samples.columns, alphas.len()].map(|length| Array::zeros(&[length], DType::F64));
        if self.has_intercept {
            means = persisted([samples.mean(&data)?, samples.mean(&targets)?])?;
            (data, targets) = (data - &means[0], targets - &means[1]);
        }
        let (data, targets, is_tall) =
            (samples.root_weighted(&data)?, samples.root_weighted(&targets)?, samples.rows >= samples.columns);
        let [matrix, sides] = persisted(match is_tall {
            true => [gram(&data).to_dense(), data.transpose().matmul(targets)],
            false => [gram_rows(&data).to_dense(), targets],
        })?;
        samples.check("ridge regression", &matrix)?;
        let mut columns = Vec::new();
        let mut start = 0;
        for alike in alphas.chunk_by(|own, next| own == next) {
            columns.push(penalised_solution(&matrix, alike[0], &sides.at((.., start..start + alike.len())))?);
            start += alike.len();
        }
        let solution = Array::concat(&columns, 1);
        let coefficients = if is_tall { solution } else { data.transpose().matmul(solution) };
        LinearModel::through(&coefficients.transpose(), &means[0], &means[1], samples.dtype)
    }

    fn iterated(&self, samples: &Samples, targets: &Array, penalties: Vec<f64>) -> Result<LinearModel> {
        let spread = if self.has_intercept { targets.var(0, 0.0) } else { targets.square().mean(0) };
        let loss = |scores: &Array| (squared_lengths(&(scores - targets)) / 2.0, scores - targets);
        check_not_negative("tol", self.tol)?;
        let descent = Descent {
            estimator: "ridge regression",
            samples,
            loss: &loss,
            curvature: 1.0,
            penalties,
            has_intercept: self.has_intercept,
            tolerance: self.tol * number(&spread.equal(0).select(1.0, &spread).min(..))?.sqrt(),
            most_steps: self.max_iter,
        };
        descent.run()
    }
}

/// The computed solution with `alpha` added to the diagonal of a Gram matrix; the shortest, if there are many.
fn penalised_solution(matrix: &Array, alpha: f64, sides: &Array) -> Result<Array> {
    let side = matrix.shape()?[0];
    let penalised = matrix + Array::eye(side, side, 0, DType::F64) * alpha;
    // Columns in very different units would otherwise look dependent.
    let squares = diagonal(&penalised, 0);
    let units = squares.equal(0).select(1.0, 1.0 / squares.sqrt()).expand_dims(1);
    let balanced = &penalised * &units * units.transpose();
    let is_regular = alpha > 1e-12 * number(&squares.max(..))?
        || number(&crate::linalg::eigvalsh(&balanced).min(..))? > 10.0 * f64::EPSILON * side as f64;
    if is_regular { solve(&balanced, &(sides * &units)) * &units } else { pinv(&penalised, None).matmul(sides) }
        .persist()
}

/// Float64 targets as a matrix with this many rows.
fn as_columns(targets: &Array, rows: usize) -> Result<Array> {
    match *targets.shape()? {
        [length] if length == rows => Ok(targets.astype(DType::F64).expand_dims(1)),
        [length, count] if length == rows && count > 0 => Ok(targets.astype(DType::F64).to_dense()),
        ref shape => {
            Err(Error::Value(format!("y must have an item for each of {rows} samples, but its shape is {shape:?}")))
        }
    }
}

/// Computes the share of the variance of `truth` that `predicted` explains, with the rows' `weights` if there are any. For
/// matrices it is the mean over their columns. A constant column counts as 1 if it is predicted exactly, and else as 0.
pub fn r_squared(truth: &Array, predicted: &Array, weights: Option<&Array>) -> Result<f64> {
    let predicted = as_columns(predicted, predicted.shape()?.first().copied().unwrap_or(0))?;
    let samples = Samples::new(&predicted, weights)?;
    let truth = as_columns(truth, samples.rows)?;
    if truth.shape()? != predicted.shape()? {
        return Err(Error::Value(format!("y must have {} column(s), not {}", samples.columns, truth.shape()?[1])));
    }
    let mean_square = |guess: &Array| samples.mean(&(&truth - guess).square());
    let [left, all] = computed([mean_square(&predicted)?, mean_square(&samples.mean(&truth)?)?])?.map(Array::from);
    number(&all.equal(0).select(left.equal(0).astype(DType::F64), 1.0 - &left / &all).mean(..))
}
