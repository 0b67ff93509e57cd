//! The normal distribution of probabilistic PCA.

use std::f64::consts::TAU;

use super::{matrix_shape, with_columns};
use crate::{Array, DType, Error, Result};

/// A normal distribution with a variance of its own along each component, and that of the noise in all other
/// directions. It comes from [`PcaModel::gaussian`](super::PcaModel::gaussian), or from a model's saved parts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gaussian {
    mean: Array,
    components: Array,
    variances: Vec<f64>,
    noise_variance: f64,
}

impl Gaussian {
    /// `components` has an orthonormal row for each of the `variances`.
    pub fn new(mean: impl Into<Array>, components: impl Into<Array>, variances: &[f64], noise_variance: f64) -> Self {
        let variances = variances.iter().map(|variance| variance.max(noise_variance)).collect();
        Self { mean: mean.into(), components: components.into(), variances, noise_variance }
    }

    /// The lazy covariance matrix of the columns.
    pub fn covariance(&self) -> Array {
        self.with_eigenvalues(self.variances.clone(), self.noise_variance).unwrap_or_else(Array::from)
    }

    /// The lazy inverse of the covariance matrix. It fails if that is singular.
    pub fn precision(&self) -> Array {
        let inverse = |(inside, outside)| self.with_eigenvalues(inside, outside);
        self.precisions().and_then(inverse).unwrap_or_else(Array::from)
    }

    /// The lazy logarithm of the density at each row of `data`. It fails if the covariance matrix is singular, and
    /// never forms that matrix.
    pub fn log_likelihood(&self, data: &Array) -> Array {
        self.try_log_likelihood(data).unwrap_or_else(Array::from)
    }

    fn try_log_likelihood(&self, data: &Array) -> Result<Array> {
        let ((count, columns), (inside, outside)) = (self.shape()?, self.precisions()?);
        let centred = with_columns("the data", data, columns) - &self.mean;
        let scores = centred.matmul(self.components.transpose());
        let mut log_precision: f64 = inside.iter().map(|precision| precision.ln()).sum();
        let mut squares = (scores.astype(DType::F64).square() * Array::from_vec(inside, &[count])).sum(1);
        if count < columns {
            // Taking the scores' squares from the row's would cancel when there is little noise.
            let residuals = &centred - scores.matmul(&self.components);
            squares = squares + residuals.astype(DType::F64).square().sum(1) * outside;
            log_precision += (columns - count) as f64 * outside.ln();
        }
        Ok(((squares + (columns as f64 * TAU.ln() - log_precision)) * -0.5).astype(scores.dtype()?))
    }

    /// The inverse variances along the components, and in the other directions if there are any.
    fn precisions(&self) -> Result<(Vec<f64>, f64)> {
        let (count, columns) = self.shape()?;
        let inside: Vec<_> = self.variances.iter().map(|variance| variance.recip()).collect();
        let outside = if count < columns { self.noise_variance.recip() } else { 0.0 };
        if !inside.iter().chain([&outside]).all(|precision| precision.is_finite()) {
            let cause = "the model has no variance in some direction, so its covariance has no inverse";
            return Err(Error::Value(format!("{cause}; keep fewer components than the rank of the data")));
        }
        Ok((inside, outside))
    }

    /// The symmetric matrix with these eigenvalues along the components, and one more for all other directions.
    fn with_eigenvalues(&self, inside: Vec<f64>, outside: f64) -> Result<Array> {
        let ((count, columns), components) = (self.shape()?, self.components.astype(DType::F64));
        let excess = Array::from_vec(inside, &[count]) - outside;
        let matrix = (components.transpose() * excess).matmul(&components);
        Ok((matrix + Array::eye(columns, columns, 0, DType::F64) * outside).astype(self.components.dtype()?))
    }

    fn shape(&self) -> Result<(usize, usize)> {
        matrix_shape("the components", &self.components)
    }
}
