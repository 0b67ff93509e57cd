//! Chebyshev filtering (Zhou and Saad, 2007), for iteration on a Gram matrix that has been computed.
//!
//! A product with that matrix costs far less than the rest of a step. So where the wanted values lie close to the others,
//! a step applies a whole polynomial of it, which stays within 1 over the unwanted values and grows quickly beyond them.

use crate::{Array, Result};

const MOST_DEGREE: usize = 12;
/// A lower degree gains too little over the residuals themselves.
const LEAST_DEGREE: usize = 3;
/// The most by which one direction may outgrow another, which loses as many digits.
const MOST_GROWTH: f64 = 1e5;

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

    /// The filtered `rows`. They are kept clear of the `settled` eigenvectors, whose values may be far higher.
    pub fn apply(&self, gram: &Array, rows: &Array, settled: &Array) -> Result<Array> {
        let (mut earlier, mut latest) = (rows.persist()?, rows.persist()?);
        for degree in 0..self.degree {
            let [own, other] = if degree == 0 { [1.0, 0.0] } else { [2.0, 1.0] };
            let mut next = (latest.matmul(gram) * (2.0 / self.cutoff) - &latest) * own - &earlier * other;
            if settled.shape()?[0] > 0 {
                next = &next - next.matmul(settled.transpose()).matmul(settled);
            }
            (earlier, latest) = (latest, next.persist()?);
        }
        Ok(latest)
    }
}
