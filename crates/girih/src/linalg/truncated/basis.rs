//! Orthonormal rows that grow a block at a time, by Gram-Schmidt with reorthogonalisation.

use crate::linalg::{eigh, gram, gram_rows, svd};
use crate::ml::squared_lengths;
use crate::run::Rehearsal;
use crate::shorthands::persisted;
use crate::{Array, DType, Result};

/// A Gram matrix shows the directions well enough if its greatest eigenvalue is less than this many times its least.
const WIDEST_SQUARES: f64 = 1e10;

#[derive(Clone)]
pub(super) struct Basis {
    /// Of float64, and made of computed arrays.
    pub rows: Array,
    pub count: usize,
    width: usize,
}

impl Basis {
    pub fn empty(width: usize) -> Self {
        Self { rows: Array::zeros(&[0, width], DType::F64), count: 0, width }
    }

    /// `rows` are orthonormal already.
    pub fn of(rows: &Array) -> Result<Self> {
        Ok(Self { rows: rows.persist()?, count: rows.shape()?[0], width: rows.shape()?[1] })
    }

    pub fn room(&self) -> usize {
        self.width - self.count
    }

    /// What is left of some rows outside the basis, in their own type.
    pub fn outside(&self, rows: &Array) -> Result<Array> {
        let basis = self.rows.astype(rows.dtype()?);
        Ok(if self.count == 0 { rows.clone() } else { rows - rows.matmul(basis.transpose()).matmul(&basis) })
    }

    /// Adds the directions in which `rows` leave the basis by more than `floor` of their lengths. Returns how many.
    pub fn extend(&mut self, rows: &Array, floor: f64) -> Result<usize> {
        if self.room() == 0 || rows.shape()?[0] == 0 {
            return Ok(0);
        }
        let rows = rows.astype(DType::F64).to_dense().persist()?;
        let lengths = squared_lengths(&rows).sqrt().expand_dims(1);
        let left = self.outside(&(&rows / lengths.greater(0).select(&lengths, 1.0)))?.persist()?;
        drop((rows, lengths));
        let (values, directions) = self.computed_directions(left)?;
        let count = values.iter().take_while(|&&value| value > floor).count().min(self.room());
        if count > 0 {
            // A faint direction has magnified what rounding left of the basis in it.
            let added = nearest_orthonormal(&self.outside(&directions.at(..count))?);
            (self.rows, self.count) = (Array::concat(&[&self.rows, &added], 0).persist()?, self.count + count);
        }
        Ok(count)
    }

    /// The [`directions`] of rows outside the basis. Their Gram matrix takes a fraction of the time, and mostly serves.
    fn computed_directions(&self, rows: Array) -> Result<(Vec<f64>, Array)> {
        if rows.shape()?[0] <= self.room()
            && let Some((squares, rotation)) = by_gram(&rows.transpose(), WIDEST_SQUARES)?
        {
            let values: Vec<_> = squares.into_iter().map(f64::sqrt).collect();
            let scaled = rotation / Array::from_vec(values.clone(), &[values.len(), 1]);
            return Ok((values, scaled.matmul(rows).persist()?));
        }
        let [values, directions] = persisted(directions(&rows))?;
        Ok((values.compute()?.to_vec(), directions))
    }

    /// Plans the largest step of [`extend`](Self::extend), for rows of this shape.
    pub fn rehearse(shape: [usize; 2], rehearsal: &mut Rehearsal) -> Result<()> {
        rehearsal.persist("new vectors of the basis", &directions(&Rehearsal::stand_in(&shape, DType::F64)))
    }
}

/// The singular values and right vectors. Rows can depend on one another to any degree, which a Gram matrix would not show.
fn directions(rows: &Array) -> [Array; 2] {
    let (_, values, directions) = svd(rows);
    [values, directions]
}

pub(crate) fn nearest_orthonormal(rows: &Array) -> Array {
    let (values, vectors) = eigh(&gram_rows(rows));
    (&vectors / values.sqrt()).matmul(vectors.transpose()).matmul(rows)
}

/// The squares of the singular values, and the right vectors, unless the squares are spread by a ratio of `widest`, or so
/// small that their terms may have underflowed.
pub(super) fn by_gram(matrix: &Array, widest: f64) -> Result<Option<(Vec<f64>, Array)>> {
    let shape = matrix.shape()?;
    if !(1..=shape[0]).contains(&shape[1]) {
        return Ok(None);
    }
    let (squares, rotation) = descending_eigenpairs(&gram(matrix))?;
    Ok((widest * squares[shape[1] - 1] > squares[0].max(f64::MIN_POSITIVE.sqrt())).then_some((squares, rotation)))
}

/// The eigenvalues of a symmetric matrix, descending and none below zero, and its eigenvectors as computed rows.
pub(super) fn descending_eigenpairs(matrix: &Array) -> Result<(Vec<f64>, Array)> {
    let (values, vectors) = eigh(matrix);
    let kept = crate::persist(&[values.flip(0).maximum(0.0), vectors.flip(1).transpose()])?;
    Ok((kept[0].compute()?.to_vec(), kept[1].clone()))
}
