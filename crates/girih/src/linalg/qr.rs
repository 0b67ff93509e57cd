//! QR factorisations, of tall matrices by TSQR (Demmel, Grigori, Hoemmen and Langou).
//!
//! The rows are viewed as a batch of blocks. The blocks' triangles, with the rows left over, make a far shorter matrix
//! that has the same `R`, and so on until one block remains. `Q` is never kept: a product with it goes back through the
//! levels, and factors each block again. Every step is a Householder factorisation, so the whole is backward stable.

use girih_ir::{BinaryOp, Named};
use girih_tile::{DType, Result};

use super::matrices::{Matrices, results};
use crate::Array;
use crate::terms::{Extent, Term, tabulate};

/// A block of this size stays in cache, and fits any sensible limit.
const BLOCK_ELEMENTS: usize = 1 << 17;
/// A block may have this many rows for each column, however large that makes it. It has at least half as many, so each
/// level halves the matrix.
const LEAST_ASPECT: usize = 4;
/// Where the number of rows depends on the data, there are levels enough to shorten the matrix this many times.
const OPEN_SHORTENING: usize = 10_000;

/// `Q` with orthonormal columns and an upper triangular `R`, whose product is the matrix. For `m` by `n`, they meet
/// along an axis of the lesser length. A tall or a wide matrix may be far larger than memory.
pub fn qr(matrix: &Array) -> (Array, Array) {
    factors(matrix, false).into()
}

/// [`qr`] with a square `Q`, which must fit in memory.
pub fn qr_complete(matrix: &Array) -> (Array, Array) {
    factors(matrix, true).into()
}

fn factors(matrix: &Array, is_complete: bool) -> [Array; 2] {
    results(|| {
        let given = Matrices::of("qr", matrix)?;
        let (matrix, (rows, columns)) = (given.doubles()?, given.lengths("qr")?);
        let (basis, triangle) = if rows < columns {
            let (turned, side) = (matrix.transposed()?, matrix.rows());
            let [square, rest] = [(0, rows), (rows, columns - rows)]
                .map(|(start, count)| turned.some_rows(&start.into(), &count.into())?.transposed());
            let factors = Factored::whole(square?)?;
            let basis = factors.times(&matrix.identity(side, DType::F64)?)?;
            let rest = Matrices(basis.transposed()?.array().matmul(rest?.array()).term()?.clone());
            (basis, factors.triangle.joined(&rest, -1)?)
        } else if is_complete {
            let factors = Factored::whole(matrix.clone())?;
            (factors.times(&matrix.identity(matrix.rows(), DType::F64)?)?, padded(&factors.triangle, rows - columns)?)
        } else {
            let factors = Factored::tall(matrix.clone())?;
            (factors.times(&matrix.identity(matrix.columns(), DType::F64)?)?, factors.triangle)
        };
        Ok(([basis.0, triangle.0], given.result_dtype()))
    })
}

/// With more rows, of zeros.
pub(super) fn padded(matrix: &Matrices, rows: usize) -> Result<Matrices> {
    let zeros = tabulate(&matrix.shape_with([rows.into(), matrix.columns().clone()]), |_| Term::zero(DType::F64))?;
    matrix.joined(&Matrices(zeros), -2)
}

/// The factorisation of float64 matrices with no more columns than rows.
pub(super) struct Factored {
    /// The blocks of each level, with one more batch axis than the matrix.
    levels: Vec<Matrices>,
    last: Matrices,
    pub triangle: Matrices,
}

impl Factored {
    /// As one block.
    pub fn whole(matrix: Matrices) -> Result<Self> {
        Ok(Self { levels: Vec::new(), triangle: matrix.applied(Named::Triangle, None)?, last: matrix })
    }

    /// If the number of rows depends on the data, it may be any, but only the triangle is of use.
    pub fn tall(mut matrix: Matrices) -> Result<Self> {
        let (mut levels, columns) = (Vec::new(), matrix.columns().known().unwrap_or(0));
        let most = (BLOCK_ELEMENTS / columns.max(1)).max(columns.saturating_mul(LEAST_ASPECT));
        let mut shortening = if matrix.rows().is_traced() { OPEN_SHORTENING } else { 1 };
        while !matrix.0.shape().contains(&0.into()) {
            let (count, height) = match matrix.rows().known() {
                Some(rows) if rows > most => {
                    // Threads mostly come in pairs.
                    let count = rows.div_ceil(most).next_multiple_of(2);
                    (count.into(), rows / count)
                }
                None if shortening < OPEN_SHORTENING => {
                    (matrix.rows().combined(BinaryOp::FloorDivide, &most.into()), most)
                }
                _ => break,
            };
            let (blocks, rest) = split(&matrix, &count, &height.into())?;
            matrix = merged(&blocks.applied(Named::Triangle, None)?, &rest)?;
            shortening = shortening.saturating_mul(height / columns);
            levels.push(blocks);
        }
        let last = if matrix.rows().known().is_some() { matrix } else { padded(&matrix, columns)? };
        Ok(Self { levels, ..Self::whole(last)? })
    }

    /// `Q` times matrices with as many rows as the triangle; or, if it is one block, with up to as many as that has.
    pub fn times(&self, right: &Matrices) -> Result<Matrices> {
        if *self.last.columns() == 0 {
            let missing = self.last.rows().combined(BinaryOp::Subtract, right.rows());
            return padded(right, missing.known().unwrap_or(0));
        }
        self.levels.iter().rev().try_fold(self.last.applied(Named::Reflect, Some(right))?, |product, blocks| {
            let (tops, rest) = split(&product, &blocks.batch()[product.batch().len()], blocks.columns())?;
            merged(&blocks.applied(Named::Reflect, Some(&tops))?, &rest)
        })
    }
}

/// The first rows as `count` blocks along a new batch axis, and the rows that are left.
fn split(matrix: &Matrices, count: &Extent, height: &Extent) -> Result<(Matrices, Matrices)> {
    let (axis, taken) = (matrix.batch().len(), count.times(height));
    let blocks = tabulate(&matrix.shape_with([count, height, matrix.columns()].map(Extent::clone)), |index| {
        let row = index[axis].times(&height.value()).plus(&index[axis + 1]);
        matrix.0.read(index[..axis].iter().chain([&row, &index[axis + 2]]))
    })?;
    Ok((Matrices(blocks), matrix.some_rows(&taken, &matrix.rows().combined(BinaryOp::Subtract, &taken))?))
}

/// The inverse of [`split`].
fn merged(blocks: &Matrices, rest: &Matrices) -> Result<Matrices> {
    let (axis, height) = (rest.batch().len(), blocks.rows());
    let rows = tabulate(&rest.shape_with([blocks.batch()[axis].times(height), rest.columns().clone()]), |index| {
        let [block, row] =
            [BinaryOp::FloorDivide, BinaryOp::Remainder].map(|op| index[axis].binary(op, &height.value()));
        blocks.0.read(index[..axis].iter().chain([&block, &row, &index[axis + 1]]))
    })?;
    Matrices(rows).joined(rest, -2)
}
