//! Factorisations of stacks of float64 matrices.
//!
//! LU, Cholesky and QR halve their matrix recursively, so that nearly all their work is done by the tuned product.
//! Eigenvalues and singular values are faer's. One workspace, whose size follows from the shapes, serves a whole stack.

mod cholesky;
mod dense;
mod lu;
mod qr;
mod spectral;
#[cfg(test)]
mod tests;

use faer::{MatMut, MatRef};
use girih_tile::{DType, Error, Result, Tile, TileMut};

use self::dense::{Arena, area};
use crate::stack::{Stack, batch_of};
use crate::workers::Workspace;
use crate::{Context, workspace_bytes};

/// Beyond this many elements in a matrix, sums of sizes could overflow, in faer's arithmetic too.
const MOST_ELEMENTS: usize = usize::MAX >> 10;

/// What to compute from each matrix `A`, and from a second operand if there is one. `A` is square unless it is said to
/// be tall, which is to have no more columns than rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factorisation {
    /// The lower `L` with `A = L Lᵀ`, from the lower triangle.
    Cholesky,
    /// The determinant, its sign, and the logarithm of its magnitude.
    Determinant,
    /// The `X` with `A X = B`.
    Solve,
    /// The square `R` of a tall `A = Q R`.
    Triangle,
    /// `Q B`, with the square `Q` that belongs to that `R`. `B` is taken to have zeros for the rows that it lacks.
    Reflect,
    /// The ascending eigenvalues, and the eigenvectors as columns, from the lower triangle.
    Eigh,
    Eigenvalues,
    /// `U`, the descending singular values, and `Vᵀ`.
    Svd,
    SingularValues,
}

/// The shape of `A`, and the columns of a second operand.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub rows: usize,
    pub columns: usize,
    pub right_columns: usize,
}

/// Fills the part of `outputs` that belongs to the batch of `operands`. All may have any strides.
///
/// A matrix that has no such factorisation is an [`Error::LinAlg`]. NaN and infinity spread through LU and QR, and are
/// such an error elsewhere.
pub fn factorise(kind: Factorisation, operands: &[Tile], outputs: &mut [TileMut], context: &Context<'_>) -> Result<()> {
    let mut dtypes = operands.iter().map(|tile| tile.dtype()).chain(outputs.iter().map(|tile| tile.dtype()));
    if let Some(dtype) = dtypes.find(|&dtype| dtype != DType::F64) {
        return Err(Error::Type(format!("a factorisation needs float64, not {dtype}")));
    }
    let batch = batch_of(&operands[0])?;
    let given = operands.iter().map(|tile| Stack::reading(tile, &batch)).collect::<Result<Vec<_>>>()?;
    let wanted = outputs.iter_mut().map(|tile| Stack::writing(tile, &batch)).collect::<Result<Vec<_>>>()?;
    let sizes = kind.checked_sizes(&given, &wanted)?;
    let _packing = context.pool.budget().lease(kind.packing_bytes(sizes))?;
    let mut workspace = Workspace::take(kind.elements(sizes) * size_of::<f64>(), context)?;
    let mut work = || {
        let (memory, mut operands, mut results) = (workspace.elements(), Vec::new(), Vec::new());
        batch.try_for_each_index(|index| {
            context.cancellation.check()?;
            // SAFETY: the tiles hold float64, and each stack was checked to cover the batch.
            operands.extend(given.iter().map(|stack| unsafe { dense::view(stack.item(index)) }));
            // SAFETY: as above, and the outputs are exclusive.
            results.extend(wanted.iter().map(|stack| unsafe { dense::view_mut(stack.item(index)) }));
            kind.one(&operands, &mut results, Arena(memory), context).map_err(|error| match error {
                Error::LinAlg(cause) if !index.is_empty() => Error::LinAlg(format!("{cause} (matrix {index:?})")),
                other => other,
            })?;
            operands.clear();
            results.clear();
            Ok(())
        })
    };
    if kind.packing_bytes(sizes) > 0 { spectral::apart(sizes.rows, &mut work) } else { work() }
}

/// The most that [`factorise`] leases at once on one thread.
pub fn factorise_bytes(kind: Factorisation, sizes: Sizes) -> usize {
    let Sizes { rows, columns, right_columns } = sizes;
    let widest = columns.max(right_columns);
    if rows.saturating_mul(widest) > MOST_ELEMENTS {
        return usize::MAX;
    }
    let product = |rows, depth| workspace_bytes(DType::F64, rows, widest, depth, 1);
    let products = match kind.packing_bytes(sizes) {
        0 => product(rows, columns).max(product(columns, rows)),
        faers => faers,
    };
    kind.elements(sizes) * size_of::<f64>() + products
}

impl Factorisation {
    fn one(self, given: &[MatRef<f64>], out: &mut [MatMut<f64>], arena: Arena, context: &Context<'_>) -> Result<()> {
        match self {
            Self::Cholesky => cholesky::cholesky(given[0], out[0].as_mut(), arena, context),
            Self::Determinant => lu::determinant(given[0], arena, context)
                .map(|values| out.iter_mut().zip(values).for_each(|(out, value)| out[(0, 0)] = value)),
            Self::Solve => lu::solve(given[0], given[1], out[0].as_mut(), arena, context),
            Self::Triangle => qr::triangle(given[0], out[0].as_mut(), arena, context),
            Self::Reflect => qr::reflect(given[0], given[1], out[0].as_mut(), arena, context),
            Self::Eigh | Self::Eigenvalues => spectral::eigh(given[0], out, arena),
            Self::Svd | Self::SingularValues => spectral::svd(given[0], out, arena),
        }
    }

    /// The length of the arena.
    fn elements(self, sizes: Sizes) -> usize {
        let Sizes { rows, right_columns, .. } = sizes;
        match self {
            Self::Cholesky => area(rows, rows),
            Self::Determinant | Self::Solve => area(rows, rows + 1 + right_columns),
            Self::Triangle | Self::Reflect => qr::elements(sizes, self == Self::Reflect),
            Self::Eigh | Self::Eigenvalues => spectral::eigh_elements(rows, self == Self::Eigh),
            Self::Svd | Self::SingularValues => spectral::svd_elements(rows, self == Self::Svd),
        }
    }

    fn packing_bytes(self, sizes: Sizes) -> usize {
        let is_faers = matches!(self, Self::Eigh | Self::Eigenvalues | Self::Svd | Self::SingularValues);
        if is_faers { spectral::packing_bytes(sizes.rows) } else { 0 }
    }

    fn checked_sizes(self, given: &[Stack<'_>], wanted: &[Stack<'_>]) -> Result<Sizes> {
        let shapes: Vec<_> = given.iter().map(Stack::shape).collect();
        let ((rows, columns), right_columns) = (shapes[0], shapes.get(1).map_or(0, |shape| shape.1));
        let (square, vector, is_square) = ((columns, columns), (columns, 1), rows == columns);
        let (fits, results): (_, &[_]) = match (self, &shapes[1..]) {
            (Self::Cholesky, []) => (is_square, &[square]),
            (Self::Determinant, []) => (is_square, &[(1, 1); 3]),
            (Self::Solve, [right]) => (is_square && right.0 == rows, &[(rows, right_columns)]),
            (Self::Triangle, []) => (rows >= columns, &[square]),
            (Self::Reflect, [right]) => (rows >= columns.max(right.0), &[(rows, right_columns)]),
            (Self::Eigh, []) => (is_square, &[vector, square]),
            (Self::Svd, []) => (is_square, &[square, vector, square]),
            (Self::Eigenvalues | Self::SingularValues, []) => (is_square, &[vector]),
            _ => (false, &[]),
        };
        match fits && wanted.iter().map(Stack::shape).eq(results.iter().copied()) {
            true => Ok(Sizes { rows, columns, right_columns }),
            false => Err(Error::Value(format!("{self:?} does not apply to matrices of the shapes {shapes:?}"))),
        }
    }
}
