//! Linear algebra. Products are the methods [`Array::matmul`] and [`Array::matmul_f64`].

mod product;

use girih_ir::Named;
use girih_tile::{Error, Result};

pub(crate) use self::product::product_as_fold;
use crate::Array;
use crate::array::float_result;
use crate::graph::{Kind, Term, Type, describe};

/// `XᵀX`: the inner products of a matrix's columns. It takes one pass over the rows.
pub fn gram(matrix: &Array) -> Array {
    let matrix = only_matrix(matrix);
    matrix.transpose().matmul(&matrix)
}

/// `XXᵀ`: the inner products of a matrix's rows.
pub fn gram_rows(matrix: &Array) -> Array {
    let matrix = only_matrix(matrix);
    matrix.matmul(matrix.transpose())
}

/// The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns. Only the lower triangle is read.
/// The matrix must fit in memory a few times over.
pub fn eigh(matrix: &Array) -> (Array, Array) {
    match decompose(matrix) {
        Ok(parts) => (Array::new(parts[0].clone()), Array::new(parts[1].clone())),
        Err(error) => (error.clone().into(), error.into()),
    }
}

fn only_matrix(matrix: &Array) -> Array {
    match matrix.term().map(Term::shape) {
        Ok(shape) if shape.len() != 2 => {
            Error::Value(format!("a Gram matrix needs an array of 2 axes, but the shape is {}", describe(shape))).into()
        }
        _ => matrix.clone(),
    }
}

fn decompose(matrix: &Array) -> Result<Vec<Term>> {
    let (shape, dtype) = (matrix.term()?.shape(), float_result(matrix.dtype()?));
    if !matches!(shape, [rows, columns] if rows == columns) {
        return Err(Error::Value(format!("eigh needs a square matrix, but the shape is {}", describe(shape))));
    }
    let types = [Type::new(dtype, &shape[..1]), Type::new(dtype, shape)];
    Ok(Term::several(Kind::Named(Named::Eigh), vec![matrix.term()?.converted(dtype)?], types))
}
