//! Distances from rows to the centres of clusters.

use super::{matrix_shape, with_columns};
use crate::patterns::map;
use crate::{Array, DType};

/// What a [`KMeansModel`](super::KMeansModel) does to data, made from its centres alone, such as after they were saved.
#[derive(Clone, Debug)]
pub struct Centers(Array);

impl Centers {
    /// The centres that are the rows of a float matrix.
    pub fn new(centers: impl Into<Array>) -> Self {
        Self(centers.into())
    }

    /// The lazy int64 index of the centre nearest to each row of `data`. The first wins a tie.
    pub fn predict(&self, data: &Array) -> Array {
        self.for_each_row(data, |squares| squares.argmin(..))
    }

    /// The lazy Euclidean distance from each row of `data` to each centre.
    pub fn transform(&self, data: &Array) -> Array {
        self.for_each_row(data, |squares| squares.sqrt())
    }

    /// The lazy float64 sum of the squared distances from each row of `data` to its nearest centre.
    pub fn inertia(&self, data: &Array) -> Array {
        self.least_squares(data).sum(..)
    }

    /// The terms of the inertia.
    pub(super) fn least_squares(&self, data: &Array) -> Array {
        self.for_each_row(data, |squares| squares.min(..).astype(DType::F64))
    }

    /// Applies `finish` to each row's squared distances. They are sums of squared differences, since expanding the
    /// square into products would cancel far from the origin.
    fn for_each_row(&self, data: &Array, finish: fn(Array) -> Array) -> Array {
        let data = match matrix_shape("the centres", &self.0) {
            Ok((_, columns)) => with_columns("the data", data, columns),
            Err(error) => error.into(),
        };
        map(data, |row| finish(map(&self.0, |center| (&row - center).square().sum(..))))
    }
}
