//! Singular values, and what is built on them. A matrix that is not square is first reduced to the triangle of its QR
//! factorisation, or of its transpose's, so it may be far larger than memory.

use girih_ir::{BinaryOp, Named};
use girih_tile::{DType, Result};

use super::matrices::{Matrices, results};
use super::qr::{Factored, padded};
use super::square::fitted;
use crate::Array;
use crate::Index::Ellipsis;
use crate::array::{common_dtype, epsilon, float_result};
use crate::terms::{Term, tabulate};

/// So many right-hand sides, or as many as there are columns, are cheaper to factor with the matrix than `Q` is to form.
const FEW_SIDES: usize = 16;

/// `U`, the descending singular values `S`, and `Vᵀ`, with `matrix = (U * S) @ Vᵀ`. For `m` by `n`, there are as many
/// values as the lesser length.
///
/// ```
/// use girih::{Array, linalg};
///
/// let matrix = Array::from_vec(vec![0.0, 3.0, 2.0, 0.0, 0.0, 4.0], &[3, 2]);
/// let (left, values, right) = linalg::svd(&matrix);
/// assert_eq!(values.round().compute()?.to_vec::<f64>(), [5.0, 2.0]);
/// assert!((left * values).matmul(right).isclose(&matrix, 0.0, 1e-12).all(..).compute()?.item()?.is_true());
/// # Ok::<(), girih::Error>(())
/// ```
pub fn svd(matrix: &Array) -> (Array, Array, Array) {
    results(|| Reduced::of("svd", matrix, false)?.decomposed(false)).into()
}

/// [`svd`] with square `U` and `Vᵀ`, which must fit in memory.
pub fn svd_full(matrix: &Array) -> (Array, Array, Array) {
    results(|| Reduced::of("svd", matrix, true)?.decomposed(true)).into()
}

/// The singular values of [`svd`], for less work.
pub fn svdvals(matrix: &Array) -> Array {
    Array::attempt(|| {
        let reduced = Reduced::of("svdvals", matrix, false)?;
        reduced.values()?.term()?.converted(reduced.given.result_dtype())
    })
}

/// The int64 number of singular values above `tolerance` times the largest. That is broadcast with the batch, and by
/// default is the greater length times the type's epsilon.
pub fn matrix_rank(matrix: &Array, tolerance: Option<&Array>) -> Array {
    Array::attempt(|| {
        let reduced = Reduced::of("matrix_rank", matrix, false)?;
        significant(&reduced.values()?, &reduced.given, tolerance).sum(-1).term().cloned()
    })
}

/// The Moore-Penrose pseudo-inverse. The singular values that [`matrix_rank`] does not count are taken for zero.
pub fn pinv(matrix: &Array, tolerance: Option<&Array>) -> Array {
    Array::attempt(|| {
        let reduced = Reduced::of("pinv", matrix, false)?;
        let [left, values, right] = reduced.square.apply(Named::Svd, None)?.map(Array::new);
        let weights = significant(&values, &reduced.given, tolerance).select(values.reciprocal(), 0.0);
        let small = Matrices((left * weights.expand_dims(-2)).matmul(right).term()?.clone());
        // Tolerances may add to the batch.
        let turned = match small.batch() == reduced.given.batch() {
            true => reduced.expanded(&small)?,
            false => Reduced::of("pinv", &reduced.given.with_batch(small.batch())?.array(), false)?.expanded(&small)?,
        };
        if reduced.is_wide { turned } else { turned.transposed()? }.0.converted(reduced.given.result_dtype())
    })
}

/// What [`lstsq`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquares {
    /// The shortest of the best solutions: a vector for a vector, and otherwise a column for each right-hand side.
    pub solution: Array,
    /// The sum of squared errors for each right-hand side, whatever the rank.
    pub residuals: Array,
    /// As [`matrix_rank`] gives it.
    pub rank: Array,
    /// The matrix's singular values.
    pub singular_values: Array,
}

/// The `x` that brings `matrix @ x` nearest to `sides`, which is as for [`solve`](super::solve). `tolerance` is as for
/// [`matrix_rank`]. A tall matrix with few right-hand sides is read once, and its number of rows may depend on the data.
pub fn lstsq(matrix: &Array, sides: &Array, tolerance: Option<f64>) -> LeastSquares {
    let is_vector = sides.rank() == Ok(1);
    let columns = if is_vector { sides.expand_dims(1) } else { sides.clone() };
    let [solution, residuals, rank, singular_values] = least_squares(matrix, &columns, tolerance)
        .unwrap_or_else(|error| std::array::from_fn(|_| error.clone().into()));
    LeastSquares { solution: if is_vector { solution.squeeze(-1) } else { solution }, residuals, rank, singular_values }
}

fn least_squares(matrix: &Array, sides: &Array, tolerance: Option<f64>) -> Result<[Array; 4]> {
    let (given, sides) = fitted("lstsq", &Matrices::of("lstsq", matrix)?, sides)?;
    let dtype = float_result(common_dtype([&given.0, &sides.0]));
    let (matrix, sides) = shortened(given.doubles()?, sides.doubles()?)?;
    let [left, values, right] = Reduced::of("lstsq", &matrix, false)?.decomposed(false)?.0.map(Array::new);
    let counts = significant(&values, &given, tolerance.map(Array::from).as_ref());
    let weights = counts.select(values.reciprocal(), 0.0).expand_dims(-1);
    let solution = right.matrix_transpose().matmul(left.matrix_transpose().matmul(&sides) * weights);
    let residuals = (sides - matrix.matmul(&solution)).square().sum(-2);
    Ok([solution.astype(dtype), residuals.astype(dtype), counts.sum(-1), values.astype(dtype)])
}

/// A system with the same solutions and residuals and few rows: the triangle of the matrix and its sides together.
fn shortened(matrix: Matrices, sides: Matrices) -> Result<(Array, Array)> {
    let lengths = matrix.columns().known().zip(sides.columns().known());
    let pays = |&(columns, count): &(usize, usize)| {
        matrix.rows().known().is_none_or(|rows| rows > columns + count && count <= columns.max(FEW_SIDES))
    };
    let Some((columns, _)) = lengths.filter(pays) else { return Ok((matrix.array(), sides.array())) };
    let triangle = Factored::tall(matrix.joined(&sides, -1)?)?.triangle.array();
    Ok((triangle.at((Ellipsis, ..columns)), triangle.at((Ellipsis, columns..))))
}

/// Which of the descending singular values of `matrix` count.
fn significant(values: &Array, matrix: &Matrices, tolerance: Option<&Array>) -> Array {
    let longer = Array::new(matrix.rows().combined(BinaryOp::Maximum, matrix.columns()).value());
    let tolerance =
        tolerance.map_or_else(|| longer * epsilon(matrix.result_dtype()), |tolerance| tolerance.astype(DType::F64));
    values.greater(values.at((Ellipsis, ..1)) * tolerance.expand_dims(-1))
}

/// A matrix, or its transpose if it is wide, as `Q` times a square.
struct Reduced {
    given: Matrices,
    is_wide: bool,
    /// The greater length less the lesser.
    excess: usize,
    factors: Option<Factored>,
    square: Matrices,
}

impl Reduced {
    fn of(name: &str, matrix: &Array, is_complete: bool) -> Result<Self> {
        let given = Matrices::of(name, matrix)?;
        let (rows, columns) = given.lengths(name)?;
        let tall = if rows < columns { given.transposed()? } else { given.clone() }.doubles()?;
        let factor = if is_complete { Factored::whole } else { Factored::tall };
        let factors = (rows != columns).then(|| factor(tall.clone())).transpose()?;
        let square = factors.as_ref().map_or(tall, |factors| factors.triangle.clone());
        Ok(Self { given, is_wide: rows < columns, excess: rows.abs_diff(columns), factors, square })
    }

    fn values(&self) -> Result<Array> {
        self.square.apply(Named::SingularValues, None).map(|[values]| Array::new(values))
    }

    fn expanded(&self, small: &Matrices) -> Result<Matrices> {
        self.factors.as_ref().map_or_else(|| Ok(small.clone()), |factors| factors.times(small))
    }

    fn decomposed(&self, is_complete: bool) -> Result<([Term; 3], DType)> {
        let [left, values, right] = self.square.apply(Named::Svd, None)?;
        let left = if is_complete { with_ones_after(&Matrices(left), self.excess)? } else { Matrices(left) };
        let (left, right) = (self.expanded(&left)?, Matrices(right));
        let (left, right) = if self.is_wide { (right.transposed()?, left.transposed()?) } else { (left, right) };
        Ok(([left.0, values, right.0], self.given.result_dtype()))
    }
}

/// A square matrix whose diagonal goes on with `count` ones.
fn with_ones_after(square: &Matrices, count: usize) -> Result<Matrices> {
    let (axis, side) = (square.batch().len(), square.rows());
    let ones = tabulate(&square.shape_with([side.plus(&count.into()), count.into()]), |index| {
        index[axis].binary(BinaryOp::Equal, &index[axis + 1].plus(&side.value())).cast(DType::F64)
    })?;
    padded(square, count)?.joined(&Matrices(ones), -1)
}
