//! Learning. Each estimator holds its parameters, and its `fit` gives a model. Samples are the rows of a matrix, dense or
//! sparse.
//!
//! All of this is written in the crate's public arrays and patterns, so it runs on data of any size, within the memory
//! limit, and gains whatever the engine does.
//!
//! A model's own arrays are computed, and what it gives for rows is lazy. The data's shape must be known, so
//! [`persist`](Array::persist) it first if it is filtered.
//!
//! ```
//! use girih::Array;
//! use girih::ml::{GaussianNb, Pca, accuracy};
//!
//! let data = Array::from_vec(vec![0.0, 0.0, 1.0, 1.0, 8.0, 9.0, 9.0, 9.0], &[4, 2]);
//! let labels = Array::from_vec(vec![3, 3, 7, 7], &[4]);
//! let scores = Pca::new(1).fit(&data)?.transform(&data);
//! let model = GaussianNb::new().fit(&scores, &labels)?;
//!
//! // A classifier gives positions among its classes.
//! let predicted = Array::from(&model.classes).at(model.normals().classify(&scores).likeliest());
//! assert_eq!(accuracy(&labels, &predicted, None)?, 1.0);
//! # Ok::<(), girih::Error>(())
//! ```

mod bayes;
mod centers;
mod classes;
mod descent;
mod discriminant;
pub(crate) mod finite;
mod gaussian;
mod kmeans;
mod lbfgs;
mod linear;
mod logistic;
mod pca;
mod projection;
pub(crate) mod random;
mod relocation;
mod ridge;
mod samples;
mod seeding;
mod spectrum;
mod standard;

pub use self::bayes::{GaussianNb, GaussianNbModel, Normals};
pub use self::centers::Centers;
pub use self::classes::{Evidence, accuracy};
pub use self::discriminant::{Lda, LdaModel};
pub use self::gaussian::Gaussian;
pub use self::kmeans::{Init, KMeans, KMeansModel};
pub use self::linear::{Linear, LinearModel};
pub use self::logistic::{ClassWeights, LogisticModel, LogisticRegression};
pub use self::pca::{Components, Pca, PcaModel};
pub use self::projection::Projection;
pub use self::ridge::{Ridge, r_squared};
pub use self::standard::{Missing, Scale};
use crate::array::{epsilon, float_result};
use crate::shorthands::{computed, number, persisted, vector};
use crate::{Array, DType, Error, Result};

/// The numbers of rows and columns.
fn matrix_shape(name: &str, matrix: &Array) -> Result<(usize, usize)> {
    match *matrix.shape()? {
        [rows, columns] if columns > 0 => Ok((rows, columns)),
        ref shape => {
            Err(Error::Value(format!("{name} must be a matrix with at least 1 column, but its shape is {shape:?}")))
        }
    }
}

/// `matrix`, failed unless it has this many columns.
fn with_columns(name: &str, matrix: &Array, wanted: usize) -> Array {
    match matrix_shape(name, matrix) {
        Ok((_, columns)) if columns == wanted => matrix.clone(),
        Ok((_, columns)) => Error::Value(format!("{name} has {columns} columns, but the model needs {wanted}")).into(),
        Err(error) => error.into(),
    }
}

/// The type of a model that is fitted to `data`.
pub(crate) fn model_dtype(data: &Array) -> Result<DType> {
    data.dtype().map(float_result)
}

/// The float64 squared length of each row.
pub(crate) fn squared_lengths(rows: &Array) -> Array {
    rows.astype(DType::F64).square().sum(1)
}

/// Rows of this type, each of length 1 unless it is all zeros. `squares` are their [`squared_lengths`].
pub(crate) fn unit_rows(rows: &Array, squares: &Array, dtype: DType) -> Array {
    (rows.astype(DType::F64) * squares.equal(0).select(0.0, 1.0 / squares.sqrt()).expand_dims(1)).astype(dtype)
}

fn check_not_negative(name: &str, value: f64) -> Result<()> {
    match value >= 0.0 && value.is_finite() {
        true => Ok(()),
        false => Err(Error::Value(format!("{name} must be finite and zero or more, not {value}"))),
    }
}
