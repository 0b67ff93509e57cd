//! What is asked for, and what that means for a list of squared singular values.

use crate::array::epsilon;
use crate::{DType, Error, Result};

/// A sum of squares is trusted down to so many roundings of the whole matrix's.
const ROUNDINGS: f64 = 1000.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Goal {
    Count(usize),
    Tolerance(f64),
}

impl Goal {
    pub fn check(self, [rows, columns]: [usize; 2]) -> Result<()> {
        match (self, rows.min(columns)) {
            (Self::Count(count), most) if !(1..=most).contains(&count) => Err(Error::Value(format!(
                "the rank must be from 1 to {most} for {rows} rows and {columns} columns, not {count}"
            ))),
            (Self::Tolerance(tolerance), _) if !(tolerance > 0.0 && tolerance < 1.0) => {
                Err(Error::Value(format!("the tolerance must be between 0 and 1, not {tolerance}")))
            }
            _ => Ok(()),
        }
    }

    /// Whether the error can be told from a difference of squares in this type.
    pub fn shows_in_squares(self, dtype: DType) -> bool {
        match self {
            Self::Count(_) => true,
            Self::Tolerance(tolerance) => tolerance * tolerance >= ROUNDINGS * epsilon(dtype),
        }
    }

    /// How many of the descending `squares` to keep, if any number will do. `outside` is the part of `total` that none of
    /// them accounts for.
    pub fn rank(self, squares: &[f64], outside: f64, total: f64) -> Option<usize> {
        match self {
            Self::Count(count) => (count <= squares.len()).then_some(count),
            Self::Tolerance(tolerance) => {
                let allowed = tolerance * tolerance * total - outside;
                let tails = squares.iter().rev().scan(0.0, |tail, square| {
                    *tail += square;
                    Some(*tail)
                });
                (allowed >= 0.0).then(|| squares.len() - tails.take_while(|&tail| tail <= allowed).count())
            }
        }
    }

    /// Whether `rank` is sure to be as low as promised. The values of a projected matrix are at most the true ones, so the
    /// best rank is at least what they would need with nothing outside them.
    pub fn is_surely_near_best(self, rank: usize, squares: &[f64], total: f64) -> bool {
        self.rank(squares, 0.0, total).is_some_and(|least| 4 * rank <= 5 * least + 8)
    }
}

/// With some more vectors, which part the wanted ones from the rest of the spectrum.
pub(super) fn with_margin(rank: usize, most: usize) -> usize {
    (rank + (rank / 8).max(8)).next_multiple_of(8).min(most)
}
