//! Norms of vectors and of matrices. They are worked out in float64, and an empty array's is zero.

use girih_tile::DType;

use super::matrices::Matrices;
use super::svdvals;
use crate::array::{Aggregate, float_result};
use crate::{Array, Axes};

/// The kinds of [`matrix_norm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of squares.
    Frobenius,
    /// The sum of the singular values.
    Nuclear,
    /// The largest singular value: the norm of order 2.
    Spectral,
    /// The smallest singular value: order -2.
    LeastSingularValue,
    /// The greatest sum of magnitudes in a column: order 1.
    GreatestColumn,
    /// The least such sum: order -1.
    LeastColumn,
    /// The greatest sum of magnitudes in a row: order infinity.
    GreatestRow,
    /// The least such sum: order minus infinity.
    LeastRow,
}

/// The `order`-th root of the sum along `axes` of the magnitudes to that power. Order 0 counts the elements other than
/// zero, and the infinities give the greatest and the least magnitude.
pub fn vector_norm(array: &Array, axes: impl Into<Axes>, order: f64) -> Array {
    let (axes, elements) = (axes.into(), array.astype(DType::F64));
    let norm = match order {
        0.0 => elements.not_equal(0).sum(axes),
        1.0 => elements.abs().sum(axes),
        2.0 => elements.square().sum(axes).sqrt(),
        f64::INFINITY => greatest(&elements.abs(), axes),
        f64::NEG_INFINITY => elements.abs().min(axes),
        _ => elements.abs().pow(order).sum(axes).pow(1.0 / order),
    };
    Array::attempt(|| norm.term()?.converted(float_result(array.dtype()?)))
}

/// The norm of each matrix. Those from singular values take the route of [`svdvals`].
pub fn matrix_norm(matrix: &Array, kind: MatrixNorm) -> Array {
    Array::attempt(|| {
        let matrix = Matrices::of("matrix_norm", matrix)?;
        let doubles = matrix.doubles()?.array();
        let norm = match kind {
            MatrixNorm::Frobenius => vector_norm(&doubles, [-2, -1], 2.0),
            MatrixNorm::Nuclear => svdvals(&doubles).sum(-1),
            MatrixNorm::Spectral => greatest(&svdvals(&doubles), (-1).into()),
            MatrixNorm::LeastSingularValue => svdvals(&doubles).min(-1),
            MatrixNorm::GreatestColumn => greatest(&doubles.abs().sum(-2), (-1).into()),
            MatrixNorm::LeastColumn => doubles.abs().sum(-2).min(-1),
            MatrixNorm::GreatestRow => greatest(&doubles.abs().sum(-1), (-1).into()),
            MatrixNorm::LeastRow => doubles.abs().sum(-1).min(-1),
        };
        norm.term()?.converted(matrix.result_dtype())
    })
}

/// The greatest of magnitudes, or zero of none.
fn greatest(magnitudes: &Array, axes: Axes) -> Array {
    magnitudes.aggregated(axes, Aggregate::Greatest).maximum(0.0)
}
