//! The named nodes, which the interpreter reaches through a trait, and their plainest implementation.

use girih_tile::{Budget, DType, Error, Order, Region, Result, Scalar, Span, Tile, TileMut};
use rustc_hash::FxHashSet;

use crate::Named;

/// Jacobi's method converges quadratically, so only a matrix that holds a NaN takes this many sweeps.
const MOST_SWEEPS: usize = 60;

/// The operations that are not written as patterns. Operands may have any strides.
pub trait NamedNodes {
    /// The product, with elements of `dtype`.
    fn matmul(&self, left: &Tile, right: &Tile, dtype: DType) -> Result<Tile>;

    /// Fills `outputs`, which have the results' shapes. A scalar operand is a tile of rank 0.
    fn apply(&self, named: Named, operands: &[Tile], outputs: &mut [TileMut]) -> Result<()>;
}

/// The oracle's named nodes: the plainest methods, in float64.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain;

impl NamedNodes for Plain {
    fn matmul(&self, left: &Tile, right: &Tile, dtype: DType) -> Result<Tile> {
        let (rows, inner, columns) = (left.shape()[0], left.shape()[1], right.shape()[1]);
        let (left, right) = (left.to_f64_vec(), right.to_f64_vec());
        tabulate(dtype, &[rows, columns], |at| {
            (0..inner).fold(0.0, |sum, k| sum + left[at[0] * inner + k] * right[k * columns + at[1]])
        })
    }

    fn apply(&self, named: Named, operands: &[Tile], outputs: &mut [TileMut]) -> Result<()> {
        let shape = operands[0].shape();
        let (batch, core) = shape.split_at(shape.len() - named.core_rank());
        Region::whole(batch).try_for_each_index(|at| {
            let part = |region: &Region| -> Region {
                at.iter().map(|&at| Span::new(at, at + 1)).chain(region.iter().skip(at.len()).copied()).collect()
            };
            let elements = |tile: &Tile| {
                let (mut elements, region) = (Vec::new(), tile.region());
                if region.is_empty() { region.clone() } else { part(region) }
                    .for_each_index(|at| elements.push(tile.get(at)));
                elements
            };
            let results = one_problem(named, core, &operands.iter().map(elements).collect::<Vec<_>>())?;
            for (output, result) in outputs.iter_mut().zip(results) {
                let (mut result, dtype) = (result.into_iter(), output.dtype());
                part(output.region())
                    .for_each_index(|at| output.set(at, result.next().expect("an element").cast(dtype)));
            }
            Ok(())
        })
    }
}

/// The elements of each result in row-major order, from those of the operands. `core` is the first one's shape.
fn one_problem(named: Named, core: &[usize], operands: &[Vec<Scalar>]) -> Result<Vec<Vec<Scalar>>> {
    let first = &operands[0];
    Ok(match named {
        Named::Eigh if core[0] != core[1] => {
            return Err(Error::Value(format!("eigh needs a square matrix, not {core:?}")));
        }
        Named::Eigh => eigh(core[0], &first.iter().map(|element| element.as_f64()).collect::<Vec<_>>()),
        Named::Sort | Named::SortDescending => {
            let mut order: Vec<_> = (0..first.len()).collect();
            order.sort_by_key(|&at| if named == Named::Sort { first[at].sort_key() } else { !first[at].sort_key() });
            operands.iter().map(|operand| order.iter().map(|&at| operand[at]).collect()).collect()
        }
        Named::FirstInBlock => {
            let (length, mut seen) = (operands[1][0].bits().max(1) as usize, FxHashSet::default());
            vec![first.iter().enumerate().map(|(at, key)| seen.insert((at / length, *key)).into()).collect()]
        }
    })
}

fn eigh(size: usize, given: &[f64]) -> Vec<Vec<Scalar>> {
    let square = |element: &dyn Fn(usize, usize) -> f64| -> Vec<Vec<f64>> {
        (0..size).map(|i| (0..size).map(|j| element(i, j)).collect()).collect()
    };
    let mut matrix = square(&|i, j| given[i.max(j) * size + i.min(j)]);
    let mut vectors = square(&|i, j| f64::from(i == j));
    for _ in 0..MOST_SWEEPS {
        let pairs = (0..size).flat_map(|q| (0..q).map(move |p| (p, q)));
        if pairs.filter(|&(p, q)| rotate(&mut matrix, &mut vectors, p, q)).count() == 0 {
            break;
        }
    }
    let mut order: Vec<_> = (0..size).collect();
    order.sort_by(|&a, &b| matrix[a][a].total_cmp(&matrix[b][b]));
    let values = order.iter().map(|&at| matrix[at][at].into()).collect();
    vec![values, vectors.iter().flat_map(|row| order.iter().map(|&at| row[at].into())).collect()]
}

/// Zeroes the element at `p, q`, unless it is negligible already. Returns whether it rotated.
fn rotate(matrix: &mut [Vec<f64>], vectors: &mut [Vec<f64>], p: usize, q: usize) -> bool {
    let (first, second, off) = (matrix[p][p], matrix[q][q], matrix[p][q]);
    if off.abs() <= f64::EPSILON / 4.0 * first.abs().sqrt() * second.abs().sqrt() {
        return false;
    }
    let ratio = (second - first) / (2.0 * off);
    let tangent = ratio.signum() / (ratio.abs() + ratio.hypot(1.0));
    let cosine = 1.0 / tangent.hypot(1.0);
    let turn = |x: f64, y: f64| (cosine * (x - tangent * y), cosine * (tangent * x + y));
    for row in matrix.iter_mut().chain(vectors) {
        (row[p], row[q]) = turn(row[p], row[q]);
    }
    let (above, below) = matrix.split_at_mut(q);
    for (x, y) in above[p].iter_mut().zip(&mut below[0]) {
        (*x, *y) = turn(*x, *y);
    }
    (matrix[p][q], matrix[q][p]) = (0.0, 0.0);
    true
}

fn tabulate(dtype: DType, shape: &[usize], element: impl Fn(&[usize]) -> f64) -> Result<Tile> {
    let region = Region::whole(shape);
    let mut tile = TileMut::zeros(dtype, region.clone(), Order::RowMajor, &Budget::unlimited())?;
    region.for_each_index(|index| tile.set(index, Scalar::from_float(dtype, element(index))));
    Ok(tile.freeze())
}
