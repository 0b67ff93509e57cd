//! The public ways to make a sparse matrix, and to change how a matrix is stored.

use girih_ir::BinaryOp::LessEqual;
use girih_tile::{DType, Error, Result};

use super::checking::{FALLING, has_no_repeats};
use super::files::guess;
use super::{Guess, Matrix, array};
use crate::Array;
use crate::terms::{Extent, Term, describe, elementwise, tabulate, unified_shapes, volume};

const IN_A_BODY: &str = "a sparse matrix cannot be made inside the body of a pattern";

impl Array {
    /// A sparse matrix in compressed rows. Row `i` has the `indices` and `values` from `offsets[i]` up to
    /// `offsets[i + 1]`, in any order, and those with one index add up.
    ///
    /// Vectors in memory are checked now, and are not copied if their integers are int32 or int64.
    ///
    /// ```
    /// use girih::Array;
    ///
    /// let (offsets, indices) = (Array::from_vec(vec![0, 1, 3], &[3]), Array::from_vec(vec![2, 0, 1], &[3]));
    /// let matrix = Array::from_csr([2, 3], &offsets, &indices, &Array::from_vec(vec![5.0, 1.0, 2.0], &[3]));
    /// assert_eq!(matrix.sum(1).compute()?.to_vec::<f64>(), [5.0, 3.0]);
    ///
    /// let [_, _, values] = (matrix * 2.0).compute()?.csr().expect("scaling keeps it sparse");
    /// assert_eq!(values.as_slice::<f64>()?, [10.0, 2.0, 4.0]);
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn from_csr(shape: [usize; 2], offsets: &Self, indices: &Self, values: &Self) -> Self {
        Self::attempt(|| compressed(shape, false, [offsets.term()?, indices.term()?, values.term()?]))
    }

    /// As [`from_csr`](Self::from_csr), in compressed columns.
    pub fn from_csc(shape: [usize; 2], offsets: &Self, indices: &Self, values: &Self) -> Self {
        Self::attempt(|| compressed(shape, true, [offsets.term()?, indices.term()?, values.term()?]))
    }

    /// A sparse matrix from the row, the column and the value of each entry. Those with one place add up. They are sorted
    /// whenever the matrix is computed with, so [`persist`](Self::persist) it if that is often.
    pub fn from_coo(shape: [usize; 2], rows: &Self, columns: &Self, values: &Self) -> Self {
        Self::attempt(|| {
            let (extents, [rows, columns, values]) =
                (shape.map(Extent::from), [rows.term()?, columns.term()?, values.term()?]);
            check_vectors(&extents, [rows, columns, values], [rows, columns])?;
            let most = guess_for(shape, values);
            let [rows, columns] = [rows, columns].map(|places| not_negative(&places.conformed(values.shape())?));
            Ok(Matrix::from_coordinates(&extents, most.suits_columns(), [&rows?, &columns?, values], most)?.term())
        })
    }

    /// Whether this is a matrix of which only some entries are stored, and the rest are zero. Such a matrix is
    /// [computed](Self::compute) in compressed rows.
    pub fn is_sparse(&self) -> bool {
        self.term().is_ok_and(|term| Matrix::plain(term).is_some())
    }

    /// The number of a sparse matrix's stored entries, as an int64 scalar; for any other array, that of its elements.
    #[doc(alias = "nnz")]
    pub fn stored_count(&self) -> Self {
        Self::attempt(|| match Matrix::plain(self.term()?) {
            Some(matrix) => matrix.checked_count(),
            None => Ok(volume(self.term()?.shape())?.value()),
        })
    }

    /// The int64 row, the int64 column and the value of each stored entry, row by row. Those of a matrix that is not sparse
    /// are its elements other than zero.
    pub fn entries(&self) -> [Self; 3] {
        let sparse = if self.is_sparse() { self.clone() } else { self.to_sparse() };
        let matrix = sparse.term().and_then(|term| Matrix::plain(term).ok_or_else(|| Error::Type(IN_A_BODY.into())));
        let matrix = matrix.and_then(|matrix| matrix.with_lines_along(0));
        let part = |part: usize| {
            Self::attempt(|| matrix.clone().and_then(|own| if part < 2 { own.places(part) } else { Ok(own.values) }))
        };
        [0, 1, 2].map(part)
    }

    /// The same matrix, with its elements other than zero as its stored entries.
    pub fn to_sparse(&self) -> Self {
        Self::attempt(|| match self.term()? {
            matrix if matrix.rank() != 2 => {
                Err(Error::Value(format!("only a matrix can be sparse, not the shape {}", describe(matrix.shape()))))
            }
            matrix if matrix.is_traced() => Ok(matrix.clone()),
            matrix => Ok(Matrix::from_elements(matrix)?.term()),
        })
        .labelled_as(self, Some)
    }

    /// A sparse matrix that stores the elements at which `mask`, a bool matrix of the same shape, is true, even if they are
    /// zero. It takes one pass, so it suits picking a few elements of a product that is too large to keep.
    pub fn entries_where(&self, mask: &Self) -> Self {
        Self::attempt(|| {
            let (matrix, mask) = (self.to_dense(), mask.to_dense().astype(DType::Bool));
            let (matrix, mask) = (matrix.term()?, mask.term()?);
            match unified_shapes(matrix.shape(), mask.shape()).filter(|shape| shape.len() == 2) {
                _ if matrix.is_traced() || mask.is_traced() => Err(Error::Type(IN_A_BODY.into())),
                Some(shape) => {
                    Ok(Matrix::from_elements_where(&matrix.conformed(&shape)?, &mask.conformed(&shape)?)?.term())
                }
                None => {
                    let [own, other] = [matrix, mask].map(|term| describe(term.shape()));
                    Err(Error::Value(format!("a matrix and a mask of its shape are needed, not {own} and {other}")))
                }
            }
        })
        .labelled_as(self, Some)
    }

    /// The same array, with every element stored.
    pub fn to_dense(&self) -> Self {
        Self::attempt(|| match self.term()? {
            matrix if Matrix::of(matrix).is_some() => tabulate(matrix.shape(), |index| matrix.read(index)),
            other => Ok(other.clone()),
        })
        .labelled_as(self, Some)
    }
}

impl Matrix {
    /// A file's header counts an entry that is repeated twice, which only a look at the indices shows.
    fn checked_count(&self) -> Result<Term> {
        match self.entries() {
            Extent::Known(_) => Ok(self.entries().value()),
            Extent::Open(_) => array(&self.indices).greater_equal(0).sum(..).term().cloned(),
        }
    }
}

/// Without a known length, one entry is taken to lie in each row and column.
pub(super) fn guess_for(shape: [usize; 2], values: &Term) -> Guess {
    guess(shape, values.shape()[0].known().unwrap_or(shape[0].max(shape[1])))
}

/// `positions` are those of the `vectors` that hold integers, and the last two have one length.
pub(super) fn check_vectors(shape: &[Extent; 2], vectors: [&Term; 3], positions: [&Term; 2]) -> Result<()> {
    volume(shape)?;
    if let Some(other) = positions.iter().find(|vector| !vector.dtype().is_integer()) {
        return Err(Error::Type(format!("the positions of sparse entries must be integers, not {}", other.dtype())));
    }
    if vectors.iter().any(|vector| vector.is_traced()) {
        return Err(Error::Type(IN_A_BODY.into()));
    }
    if vectors.iter().any(|vector| vector.rank() != 1)
        || vectors[1].shape()[0].unified(&vectors[2].shape()[0]).is_none()
    {
        let shapes = vectors.map(|vector| describe(vector.shape())).join(", ");
        return Err(Error::Value(format!(
            "a sparse matrix needs vectors with one item for each entry, not the shapes {shapes}"
        )));
    }
    Ok(())
}

/// An entry's place does not count from the end.
fn not_negative(places: &Term) -> Result<Term> {
    elementwise([places], |[place]| {
        let place = place.to_index();
        place.required(&Term::zero(DType::I64).binary(LessEqual, &place), "a sparse entry has the index {}", &[&place])
    })
}

fn compressed(shape: [usize; 2], by_columns: bool, vectors @ [offsets, indices, values]: [&Term; 3]) -> Result<Term> {
    let (extents, [lines, across]) =
        (shape.map(Extent::from), [by_columns, !by_columns].map(|axis| shape[usize::from(axis)]));
    check_vectors(&extents, vectors, [offsets, indices])?;
    if offsets.shape()[0].known().is_some_and(|count| count != lines + 1) {
        return Err(Error::Value(format!("{lines} lines need {} offsets, not {}", lines + 1, offsets.shape()[0])));
    }
    let (values, most) = (values.conformed(indices.shape())?, guess_for(shape, indices));
    if let (Some(starts), Some(places)) = (offsets.tile(), indices.tile())
        && has_no_repeats(starts, places, across)?
    {
        return Ok(Matrix::new(extents, by_columns, [offsets.clone(), indices.clone(), values], most).term());
    }
    let offsets = array(&offsets.conformed(&[(lines + 1).into()])?).astype(DType::I64);
    let are_valid = offsets.at(1..).greater_equal(offsets.at(..lines)).all(..)
        & offsets.at(0).equal(0)
        & offsets.at(lines).equal(array(&indices.shape()[0].value()));
    let offsets = offsets.term()?.provided(are_valid.term()?, FALLING, &[])?;
    Ok(Matrix::new(extents, by_columns, [offsets, not_negative(indices)?, values], most).with_repeats_added()?.term())
}
