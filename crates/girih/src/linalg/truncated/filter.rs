//! Chebyshev filtering (Zhou and Saad, 2007), for iteration on a Gram matrix that has been computed.
//!
//! A product with that matrix costs far less than the rest of a step. So where the wanted values lie close to the others,
//! a step applies a whole polynomial of it, which stays within 1 over the unwanted values and grows quickly beyond them.
//!
//! The recurrence is run on the residuals, and not on the vectors. Its rounding errors thus shrink with them, so that float32
//! serves for any accuracy.

use crate::ml::{squared_lengths, unit_rows};
use crate::shorthands::persisted;
use crate::{Array, DType, Result};

const MOST_DEGREE: usize = 12;
/// A lower degree gains too little over the residuals themselves.
const LEAST_DEGREE: usize = 3;
/// The most by which one direction may outgrow another, which loses as many digits.
const MOST_GROWTH: f64 = 1e5;
/// Rounding to float32 blurs the values that are further below the greatest than this factor.
const WIDEST_COARSE_RANGE: f64 = 1e3;

/// A matrix, divided by `unit`.
#[derive(Clone)]
pub(super) struct Scaled {
    matrix: Array,
    unit: f64,
}

pub(super) struct Filter {
    /// The eigenvalues from zero to this are damped.
    cutoff: f64,
    degree: usize,
}

impl Filter {
    /// `None` if the values from `cutoff` to `highest` are so far apart that plain steps are quick.
    pub fn between(cutoff: f64, highest: f64) -> Option<Self> {
        let degree = ((MOST_GROWTH.acosh() / (2.0 * highest / cutoff - 1.0).acosh()) as usize).min(MOST_DEGREE);
        (cutoff > 0.0 && degree >= LEAST_DEGREE).then_some(Self { cutoff, degree })
    }

    /// For each approximate eigenvector, what filtering adds to a multiple of it. That is found from its value and its
    /// residual. The results are kept clear of the `settled` eigenvectors, whose values may be far higher.
    pub fn apply(&self, gram: &Scaled, values: &[f64], residuals: &Array, settled: &Array) -> Result<Array> {
        let (dtype, count) = (gram.matrix.dtype()?, values.len());
        let clear = |rows: Array, settled: &Array| match settled.shape()?[0] {
            0 => rows.persist(),
            _ => (&rows - rows.matmul(settled.transpose()).matmul(settled)).persist(),
        };
        let units = unit_rows(residuals, &squared_lengths(residuals), dtype);
        let [units, settled] = persisted([units, settled.astype(dtype)])?;
        let (mut earlier, mut latest) = (Array::zeros(units.shape()?, dtype).persist()?, units.clone());
        // The polynomials of the last two degrees at each value.
        let points: Vec<_> = values.iter().map(|value| 2.0 * value / self.cutoff - 1.0).collect();
        let (mut lower, mut higher) = (vec![1.0; count], points.clone());
        for _ in 1..self.degree {
            let weights = Array::from_vec(higher.clone(), &[count, 1]).astype(dtype);
            let mapped = latest.matmul(&gram.matrix) * (2.0 * gram.unit / self.cutoff) - &latest;
            (latest, earlier) = (clear((mapped + weights * &units) * 2.0 - earlier, &settled)?, latest);
            (0..count).for_each(|at| lower[at] = 2.0 * points[at] * higher[at] - lower[at]);
            std::mem::swap(&mut lower, &mut higher);
        }
        Ok(latest)
    }

    /// The matrix to apply it with. `highest` is about the greatest eigenvalue, and `coarse` keeps a copy in float32.
    pub fn operand(&self, gram: &Array, highest: f64, coarse: &mut Option<Scaled>) -> Result<Scaled> {
        if highest > WIDEST_COARSE_RANGE * self.cutoff {
            return Ok(Scaled { matrix: gram.clone(), unit: 1.0 });
        }
        let kept = coarse.take().map_or_else(
            || (gram / highest).astype(DType::F32).persist().map(|matrix| Scaled { matrix, unit: highest }),
            Ok,
        )?;
        Ok(coarse.insert(kept).clone())
    }
}
