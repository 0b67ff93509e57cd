//! Sparse matrices from files.

use std::sync::Arc;

use girih_formats::{Compressed, Coordinates, Symmetry};
use girih_ir::BinaryOp::LessEqual;
use girih_tile::{DType, Result, TileSource};

use super::building::from_word;
use super::{Guess, Matrix, array, term};
use crate::Array;
use crate::terms::{Extent, Term, elementwise};

type Input<'a> = &'a dyn Fn(Arc<dyn TileSource>) -> Term;

/// No header says whether a line has an index twice. The matrix is read as if none did; a read of the indices that finds
/// otherwise fails, and the call is made again with the repeats added up first.
pub(crate) fn from_compressed_file(file: Compressed, input: Input<'_>) -> Term {
    let Compressed { shape, by_columns, offsets, indices, indices_with_repeats, values } = file;
    let (dtypes, guess) =
        ([&offsets, &indices, &values].map(|source| source.dtype()), guess(shape, indices.shape()[0]));
    let operands = [offsets, indices, indices_with_repeats, values].map(input).into();
    let method = move |vectors: &[Term], site: crate::terms::Site| {
        let [offsets, indices, with_repeats, values] = [0, 1, 2, 3].map(|at| vectors[at].clone());
        if site.adds_repeats {
            return Matrix::new(shape.map(Extent::from), by_columns, [offsets, with_repeats, values], guess)
                .with_repeats_added();
        }
        // Even what needs only the values must have the indices looked at.
        let values = elementwise([&values, &indices], |[value, index]| {
            value.required(&Term::zero(index.dtype()).binary(LessEqual, &index), "an index is negative", &[])
        })?;
        Ok(Matrix::new(shape.map(Extent::from), by_columns, [offsets, indices, values], guess))
    };
    Matrix::deferred(shape.map(Extent::from), by_columns, dtypes, guess, operands, method).term()
}

pub(crate) fn from_coordinate_file(file: Coordinates, input: Input<'_>) -> Result<Term> {
    let Coordinates { shape, dtype, entries, symmetry, ordered_by } = file;
    let count = entries.shape()[0];
    let table = array(&input(entries));
    let [mut rows, mut columns, words] = [0, 1, 2].map(|field| table.at((.., field)));
    let mut values = array(&elementwise([words.term()?], |[word]| from_word(&word, dtype))?);
    if symmetry != Symmetry::Nothing {
        let is_off_diagonal = rows.not_equal(&columns);
        let mirrored = if symmetry == Symmetry::Negated && dtype != DType::Bool { -&values } else { values.clone() };
        let added = crate::array::compress(&Array::terms([&columns, &rows, &mirrored])?, is_off_diagonal.term()?)?;
        let joined = |own: &Array, field: usize| Array::concat(&[own.clone(), array(&added[field])], 0);
        (rows, columns, values) = (joined(&rows, 0), joined(&columns, 1), joined(&values, 2));
    }
    let (rows, extents) = (term(rows)?, shape.map(Extent::from));
    let [columns, values] = [columns, values].map(|field| field.term()?.conformed(rows.shape()));
    let (columns, values) = (columns?, values?);
    Ok(match (ordered_by, symmetry) {
        (Some(0), Symmetry::Nothing) => {
            Matrix::from_ordered(&extents, false, [rows, columns, values], guess(shape, count))
        }
        (Some(_), Symmetry::Nothing) => {
            Matrix::from_ordered(&extents, true, [columns, rows, values], guess(shape, count))
        }
        _ => {
            let most = guess(shape, if symmetry == Symmetry::Nothing { count } else { 2 * count });
            Matrix::from_coordinates(&extents, most.suits_columns(), [&rows, &columns, &values], most)
        }
    }?
    .term())
}

pub(super) fn guess(shape: [usize; 2], entries: usize) -> Guess {
    Guess { lengths: shape.map(|length| length as f64), entries: entries as f64 }
}

impl Guess {
    /// Whether the offsets of the rows would far outweigh both the entries and the offsets of the columns.
    pub(super) fn suits_columns(self) -> bool {
        self.lengths[0] > 16.0 * self.entries.max(self.lengths[1]).max(65536.0)
    }
}
