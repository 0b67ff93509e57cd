//! Matrix products: the named node for two float matrices, and a fold for everything else.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use crate::Array;
use crate::array::{Aggregate, common_dtype, float_result, without_half};
use crate::graph::{Domain, Kind, Shape, Term, Type, broadcast_shapes, describe, tabulate, volume};

impl Array {
    /// NumPy's `@`. A vector counts as a row on the left and as a column on the right, and axes before the last two
    /// are broadcast. Products of float32 are summed in float64 across tiles.
    pub fn matmul(&self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::attempt(|| product(self.term()?, other.term()?, false))
    }

    /// [`matmul`](Self::matmul) with a float64 result. Operands of float32 are multiplied as they are, at the speed of
    /// float32, but the sum across tiles is not rounded back.
    pub fn matmul_f64(&self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::attempt(|| product(self.term()?, other.term()?, true))
    }
}

fn product(left: &Term, right: &Term, wide: bool) -> Result<Term> {
    let refuse = |cause: &str| {
        let (left, right) = (describe(left.shape()), describe(right.shape()));
        Err(Error::Value(format!("the shapes {left} and {right} cannot be multiplied as matrices: {cause}")))
    };
    let (Some(left_terms), Some(right_terms)) =
        (left.shape().last(), right.shape().get(right.rank().saturating_sub(2)))
    else {
        return refuse("a scalar has no axes; use `*`");
    };
    let Some(terms) = left_terms.unified(right_terms) else {
        return refuse(&format!("{left_terms} columns meet {right_terms} rows"));
    };
    let with_terms = |side: &Term, axis: usize| {
        side.conformed(&[&side.shape()[..axis], std::slice::from_ref(&terms), &side.shape()[axis + 1..]].concat())
    };
    let (left, right) = (&with_terms(left, left.rank() - 1)?, &with_terms(right, right.rank().saturating_sub(2))?);
    let common = common_dtype([left, right]);
    let (operands, dtype) =
        if wide { (float_result(common), DType::F64) } else { (without_half(common), without_half(common)) };
    let ([rows, _], [_, columns], true) = (left.shape(), right.shape(), operands.is_float()) else {
        return product_as_fold(left, right, dtype);
    };
    let shape = [rows.clone(), columns.clone()];
    if volume(&shape)? == 0 || terms == 0 {
        return tabulate(&shape, |_| Term::zero(dtype));
    }
    // Transposes become flags before any conversion hides them, so that `x.T @ x` is seen to have one operand.
    let [(left, left_transposed), (right, right_transposed)] =
        [left, right].map(|side| side.untransposed().map_or((side, false), |matrix| (matrix, true)));
    let converted = left.converted(operands)?;
    let other = if left.address() == right.address() { converted.clone() } else { right.converted(operands)? };
    let kind = Kind::Matmul { left_transposed, right_transposed };
    Ok(Term::new(kind, vec![converted, other], Type::new(dtype, &shape)))
}

/// The product of operands whose inner lengths agree, as a fold over (batch, row, term, column).
pub fn product_as_fold(left: &Term, right: &Term, dtype: DType) -> Result<Term> {
    // With a vector on one side, the domain can follow the order in which the matrix is stored.
    if let (Some(matrix), 1) = (left.untransposed(), right.rank()) {
        return product_as_fold(right, matrix, dtype);
    }
    if let (1, Some(matrix)) = (left.rank(), right.untransposed()) {
        return product_as_fold(matrix, left, dtype);
    }
    let [(left_batch, left_matrix), (right_batch, right_matrix)] =
        [left, right].map(|side| side.shape().split_at(side.rank().saturating_sub(2)));
    let batch = broadcast_shapes([left_batch, right_batch])?;
    let shape: Shape = [&batch, left_matrix, &right_matrix[1..]].concat();
    let term_axis = batch.len() + left_matrix.len() - 1;

    let domain = Domain::new(&shape)?;
    let working = if dtype.is_float() { DType::F64 } else { dtype };
    let factor = |side: &Term, matrix_axes: std::ops::Range<usize>| {
        let axes = (0..batch.len()).chain(matrix_axes);
        let (index, extents): (Vec<_>, Vec<_>) =
            axes.map(|axis| (domain.index()[axis].clone(), shape[axis].clone())).unzip();
        side.read_broadcast(&index, &extents).cast(working)
    };
    let (multiply, add) =
        if dtype == DType::Bool { (BinaryOp::And, Aggregate::Any) } else { (BinaryOp::Multiply, Aggregate::Sum) };
    let element = factor(left, batch.len()..term_axis + 1).binary(multiply, &factor(right, term_axis..shape.len()));
    let kept = (0..shape.len()).filter(|&axis| axis != term_axis).collect();
    domain.fold(kept, vec![element], add.monoid(working), None)?[0].converted(dtype)
}
