//! Covariances, histograms and quantiles. Means and variances are methods of [`Array`].
//!
//! ```
//! use girih::Array;
//! use girih::statistics::{self, Bins, Interpolation};
//!
//! let values = Array::from_vec(vec![4.0, 1.0, 9.0, 2.0], &[4]);
//! let median = statistics::quantiles(&values, &[0.5], .., Interpolation::Linear);
//! assert_eq!(median.compute()?.to_vec::<f64>(), [3.0]);
//! let halves = statistics::histogram(&values, Bins::Range(2, 0.0, 10.0), None);
//! assert_eq!(halves.counts.compute()?.to_vec::<i64>(), [3, 1]);
//! # Ok::<(), girih::Error>(())
//! ```

mod counting;
mod quantiles;

use girih_tile::{DType, Error};

pub use self::counting::{Bins, Histogram, bincount, histogram};
pub use self::quantiles::{Interpolation, nanquantiles, quantiles};
use crate::patterns::tabulate;
use crate::terms::describe;
use crate::{Array, Axes};

/// The float64 covariances of the variables of a matrix whose observations lie along `axis`: with axis 0, of its
/// columns. `correction` is as for [`Array::var`]. One pass finds the means, and the next multiplies what is left
/// without them, so that a large offset does no harm.
#[doc(alias = "cov")]
pub fn covariance(matrix: &Array, axis: isize, correction: f64) -> Array {
    if let Some(shape) = matrix.term().ok().map(|term| term.shape()).filter(|shape| shape.len() != 2) {
        return Error::Value(format!("a covariance needs a matrix, not the shape {}", describe(shape))).into();
    }
    let wide = matrix.astype(DType::F64);
    let centred = (&wide - wide.mean(Axes::from(axis).keep_dims(true))).move_axes(&[axis], &[0]);
    centred.transpose().matmul(&centred) / (matrix.length(axis) - correction).maximum(0.0)
}

/// Pearson's coefficients for the variables of a [`covariance`]. One that is constant gives NaN.
#[doc(alias = "corrcoef")]
pub fn correlation(matrix: &Array, axis: isize) -> Array {
    let covariances = covariance(matrix, axis, 0.0);
    let spreads = tabulate([covariances.length(0)], |[variable]| covariances.at((&variable, &variable)).sqrt());
    (covariances / spreads.expand_dims(1) / spreads).clip(-1.0, 1.0)
}

/// The float64 means along `axes`, in which each element counts as much as its weight. The weights are broadcast.
#[doc(alias = "average")]
pub fn weighted_mean(values: &Array, weights: &Array, axes: impl Into<Axes>) -> Array {
    let (axes, weights) = (axes.into(), weights.astype(DType::F64));
    Array::attempt(|| {
        let weights = Array::new(weights.term()?.broadcast(values.term()?.shape())?);
        ((values * &weights).sum(axes.clone()) / weights.sum(axes)).term().cloned()
    })
}
