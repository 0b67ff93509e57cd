//! The eigendecomposition of a symmetric matrix, by way of faer.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{MatMut, MatRef, Par};
use girih_tile::{Budget, DType, Error, Order, Region, Result, Tile, TileMut};

use crate::matrix::Matrix;
use crate::micro::LINE;

/// faer's products pack at most this many terms of each operand, in a buffer of their own.
const PACKED_TERMS: usize = 512;
/// That buffer lasts as long as its thread. From this side it is large enough to be worth a thread that ends.
const OWN_THREAD_FROM: usize = 128;

/// The eigenvalues of a symmetric float32 or float64 matrix in ascending order, and its eigenvectors as the columns of
/// a row-major matrix, both of its type and indexed from zero. Only the lower triangle is read.
///
/// The work is done in float64, on one thread.
pub fn eigh(matrix: &Tile, budget: &Budget) -> Result<(Tile, Tile)> {
    let (dtype, source) = (matrix.dtype(), Matrix::reading(matrix)?);
    let side = source.rows;
    if !matches!(dtype, DType::F32 | DType::F64) {
        return Err(Error::Type(format!("eigh needs float32 or float64, not {dtype}")));
    }
    if side != source.columns {
        return Err(Error::Value(format!("eigh needs a square matrix, but the shape is {:?}", matrix.shape())));
    }
    let zeros = |dtype, shape: &[usize]| TileMut::zeros(dtype, Region::whole(shape), Order::RowMajor, budget);
    if side == 0 {
        return Ok((zeros(dtype, &[0])?.freeze(), zeros(dtype, &[0, 0])?.freeze()));
    }
    // Each row of these is a column of faer's, aligned alike, so that addresses have no bearing on the result.
    let padded = [side, padded(side)];
    let (mut values, mut vectors) = (zeros(DType::F64, &[side])?, zeros(DType::F64, &padded)?);
    let scale = {
        let mut lower = zeros(DType::F64, &padded)?;
        let scale = copy_lower(&source, floats(&mut lower))?;
        let mut work = || decompose(floats(&mut lower), floats(&mut values), floats(&mut vectors), budget);
        if side < OWN_THREAD_FROM { work() } else { on_own_thread(work) }?;
        scale
    };
    let (values, vectors) = (floats(&mut values), floats(&mut vectors));
    let values = rounded(zeros(dtype, &[side])?, values.iter().map(|value| value * scale));
    let by_rows = (0..side).flat_map(|row| vectors[row..].iter().step_by(padded[1]).copied());
    Ok((values, rounded(zeros(dtype, &[side, side])?, by_rows)))
}

/// The most that [`eigh`] leases at once for a matrix of `n` rows, its results included.
pub fn eigh_bytes(dtype: DType, n: usize) -> usize {
    // Beyond this side the bytes would overflow, in faer's arithmetic too.
    if n > 1 << (usize::BITS / 2 - 4) {
        return usize::MAX;
    }
    if n == 0 {
        return 0;
    }
    let square = n * padded(n) * size_of::<f64>();
    let working = square + scratch(n).size_bytes() + LINE + packing_bytes(n);
    square + n * size_of::<f64>() + working.max((n * n + n) * dtype.size())
}

fn padded(side: usize) -> usize {
    side.next_multiple_of(LINE / size_of::<f64>())
}

fn scratch(side: usize) -> StackReq {
    self_adjoint_evd_scratch::<f64>(side, ComputeEigenvectors::Yes, Par::Seq, Default::default())
}

fn packing_bytes(side: usize) -> usize {
    2 * padded(side) * side.min(PACKED_TERMS) * size_of::<f64>()
}

fn floats(tile: &mut TileMut) -> &mut [f64] {
    tile.as_mut_slice().expect("the tile was made dense, of float64")
}

/// Copies the lower triangle into padded columns, divided by a power of two that brings it near 1, so that no square
/// overflows or vanishes. Returns that power.
fn copy_lower(source: &Matrix, lower: &mut [f64]) -> Result<f64> {
    let mut largest = 0.0f64;
    for (column, copy) in lower.chunks_exact_mut(padded(source.rows)).enumerate() {
        for (row, copy) in copy.iter_mut().enumerate().take(source.rows).skip(column) {
            let address = source.at(row, column);
            // SAFETY: the element is within the caller's tile, which holds floats of this size.
            *copy = unsafe { if source.size == 4 { (*address.cast::<f32>()).into() } else { *address.cast::<f64>() } };
            if !copy.is_finite() {
                return Err(Error::Value(format!(
                    "eigh needs finite values, but row {row}, column {column} is {copy}"
                )));
            }
            largest = largest.max(copy.abs());
        }
    }
    let exponent_only = f64::INFINITY.to_bits();
    let scale = f64::from_bits(largest.max(f64::MIN_POSITIVE).to_bits() & exponent_only);
    lower.iter_mut().for_each(|value| *value /= scale);
    Ok(scale)
}

fn decompose(lower: &[f64], values: &mut [f64], vectors: &mut [f64], budget: &Budget) -> Result<()> {
    let side = values.len();
    let _packing = budget.lease(packing_bytes(side))?;
    let bytes = Region::whole(&[scratch(side).size_bytes() + LINE]);
    let mut memory = TileMut::zeros(DType::U8, bytes, Order::RowMajor, budget)?;
    let memory = memory.as_bytes_mut(Order::RowMajor).expect("the tile was made dense");
    // SAFETY: the bytes are exclusive, and nothing reads them after faer, which may leave some uninitialised.
    let stack = MemStack::new(unsafe { std::slice::from_raw_parts_mut(memory.as_mut_ptr().cast(), memory.len()) });
    let lower = MatRef::from_column_major_slice(lower, padded(side), side).subrows(0, side);
    let vectors = MatMut::from_column_major_slice_mut(vectors, padded(side), side).subrows_mut(0, side);
    self_adjoint_evd(lower, DiagMut::from_slice_mut(values), Some(vectors), Par::Seq, stack, Default::default())
        .map_err(|_| Error::Value("the eigenvalues did not converge".into()))
}

fn on_own_thread(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    std::thread::scope(|scope| match std::thread::Builder::new().spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => Err(Error::MemoryLimit(format!("the system refused a thread: {error}"))),
    })
}

/// Fills a dense tile of either float type.
fn rounded(mut tile: TileMut, values: impl Iterator<Item = f64>) -> Tile {
    match tile.as_mut_slice::<f32>() {
        Some(singles) => singles.iter_mut().zip(values).for_each(|(single, value)| *single = value as f32),
        None => floats(&mut tile).iter_mut().zip(values).for_each(|(double, value)| *double = value),
    }
    tile.freeze()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// A matrix with `entry` in its lower triangle, and NaN above.
    fn lower(dtype: DType, side: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Tile {
        let tile = TileMut::zeros(dtype, Region::whole(&[side, side]), Order::RowMajor, &Budget::unlimited());
        let indices = (0..side * side).map(|index| (index / side, index % side));
        rounded(tile.unwrap(), indices.map(|(row, column)| if column <= row { entry(row, column) } else { f64::NAN }))
    }

    /// Checks, under a budget of exactly `eigh_bytes`, that the vectors are orthonormal and rebuild the matrix.
    fn check(matrix: &Tile, scale: f64) {
        let side = matrix.shape()[0];
        let budget = Budget::new(eigh_bytes(matrix.dtype(), side));
        let (values, vectors) = eigh(matrix, &budget).unwrap();
        assert_eq!(budget.used(), values.bytes() + vectors.bytes());
        assert!(vectors.dtype() == matrix.dtype() && vectors.is_dense(Order::RowMajor));
        let tolerance = if matrix.dtype() == DType::F32 { 1e-5 } else { 1e-12 } * side as f64;
        let [matrix, values, vectors] = [matrix, &values, &vectors].map(Tile::to_f64_vec);
        assert!(values.is_sorted());
        for (row, column) in (0..side).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let terms = || (0..side).map(|index| vectors[row * side + index] * vectors[column * side + index]);
            let rebuilt: f64 = terms().zip(&values).map(|(term, value)| term * (value / scale)).sum();
            assert!((rebuilt - matrix[row * side + column] / scale).abs() < tolerance, "side {side}");
            assert!((terms().sum::<f64>() - f64::from(row == column)).abs() < tolerance, "side {side}");
        }
    }

    #[test]
    fn random_matrices_are_rebuilt_within_the_stated_memory() {
        let mut random = Random::new(1);
        for side in [0, 1, 2, 3, 17, 127, 128, 300] {
            check(&lower(DType::F32, side, |_, _| random.signed_unit()), 1.0);
            check(&lower(DType::F64, side, |_, _| random.signed_unit()), 1.0);
        }
    }

    #[test]
    fn degenerate_and_extreme_matrices_are_rebuilt() {
        let mut random = Random::new(2);
        for side in [5, 200] {
            check(&lower(DType::F64, side, |_, _| 0.0), 1.0);
            check(&lower(DType::F64, side, |_, _| 1.0), 1.0);
            check(&lower(DType::F64, side, |row, column| f64::from(row == column)), 1.0);
            check(&lower(DType::F64, side, |row, column| f64::from(row % 3 == 0 && column % 3 == 0)), 1.0);
            check(
                &lower(DType::F64, side, |row, column| random.signed_unit() * 0.8f64.powi((row + column) as i32)),
                1.0,
            );
            for scale in [1e-300, 1e300] {
                check(&lower(DType::F64, side, |_, _| random.signed_unit() * scale), scale);
            }
        }
    }

    #[test]
    fn bad_matrices_are_errors() {
        let budget = Budget::unlimited();
        let infinite = lower(DType::F64, 3, |row, _| if row == 2 { f64::INFINITY } else { 1.0 });
        assert!(matches!(eigh(&infinite, &budget), Err(Error::Value(_))));
        assert!(matches!(eigh(&Tile::from_vec(vec![0.0; 6], &[2, 3]).unwrap(), &budget), Err(Error::Value(_))));
        assert!(matches!(eigh(&Tile::from_vec(vec![0i32; 4], &[2, 2]).unwrap(), &budget), Err(Error::Type(_))));
        assert!(matches!(eigh(&lower(DType::F64, 9, |_, _| 1.0), &Budget::new(999)), Err(Error::MemoryLimit(_))));
    }
}
