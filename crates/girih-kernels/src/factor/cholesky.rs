//! Cholesky's factorisation.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use girih_tile::{Error, Result};

use super::dense::{Arena, Half, LEAF, columns, copy, halfway, substitute, subtract_product};
use crate::Context;

pub(super) fn cholesky(matrix: MatRef<f64>, out: MatMut<f64>, mut arena: Arena, context: &Context<'_>) -> Result<()> {
    let mut lower = arena.copy_of(matrix);
    factor(lower.rb_mut(), context)?;
    columns(lower.rb_mut()).enumerate().for_each(|(at, column)| column[..at].fill(0.0));
    copy(out, lower.rb());
    Ok(())
}

/// Leaves anything above the diagonal.
fn factor(matrix: MatMut<f64>, context: &Context<'_>) -> Result<()> {
    if matrix.nrows() <= LEAF {
        return factor_leaf(matrix);
    }
    let cut = halfway(matrix.nrows());
    let (mut head, _, mut below, mut tail) = matrix.split_at_mut(cut, cut);
    factor(head.rb_mut(), context)?;
    substitute(head.rb(), Half::Lower, below.rb_mut().transpose_mut(), context)?;
    subtract_product(tail.rb_mut().transpose_mut(), below.rb(), None, context)?;
    factor(tail, context)
}

fn factor_leaf(mut matrix: MatMut<f64>) -> Result<()> {
    for column in 0..matrix.ncols() {
        for row in column..matrix.nrows() {
            let rest =
                (0..column).fold(matrix[(row, column)], |rest, at| rest - matrix[(row, at)] * matrix[(column, at)]);
            matrix[(row, column)] = match row == column {
                false => rest / matrix[(column, column)],
                true if rest > 0.0 && rest.is_finite() => rest.sqrt(),
                true => return Err(Error::LinAlg("the matrix is not positive definite".into())),
            };
        }
    }
    Ok(())
}
