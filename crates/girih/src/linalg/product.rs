//! Matrix products: named nodes for float matrices and for stacks of them, and a fold for everything else.

use girih_ir::{BinaryOp, Named};
use girih_tile::{DType, Error, Result};

use super::matrices::Matrices;
use crate::array::{Aggregate, common_dtype, float_result, folding_dtype, without_half};
use crate::terms::{Domain, Extent, Kind, Shape, Term, Type, broadcast_shapes, describe, tabulate, volume};
use crate::{Array, Index};

/// Below this many multiply-adds for each matrix of a stack, generated loops beat a call of the tuned product.
const LEAST_TUNED: usize = 2048;
/// The elements of two matrices and their product. From the first bound, a short stack is taken apart, so that each
/// product can be tiled. Up to the second, a long one is multiplied a whole matrix at a time.
const WHOLE_ELEMENTS: (usize, usize) = (1 << 18, 1 << 22);
const SHORT_STACK: usize = 256;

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
    if let Some(product) = crate::sparse::product(left, right, operands, dtype)? {
        return Ok(product);
    }
    if operands.is_float()
        && left.rank().min(right.rank()) >= 2
        && left.rank().max(right.rank()) > 2
        && let Some(stack) = product_of_stacks(&Matrices(left.clone()), &Matrices(right.clone()), operands, wide)?
    {
        return stack.converted(dtype);
    }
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

/// The product by the tuned kernels for `dtype`, unless a fold is better.
fn product_of_stacks(left: &Matrices, right: &Matrices, dtype: DType, wide: bool) -> Result<Option<Term>> {
    let batch = broadcast_shapes([left.batch(), right.batch()])?;
    let shape = [&batch[..], &[left.rows().clone(), right.columns().clone()]].concat();
    let (count, is_traced) = (volume(&batch)?.known(), left.0.is_traced() || right.0.is_traced());
    let [Some(rows), Some(terms), Some(columns)] = [left.rows(), left.columns(), right.columns()].map(Extent::known)
    else {
        return Ok(None);
    };
    if let (Some(count @ 1..), [], false) = (count, right.batch(), is_traced) {
        let all_rows = left.0.reshaped(&[count.saturating_mul(rows).into(), terms.into()])?;
        return product(&all_rows, &right.0, wide)?.reshaped(&shape).map(Some);
    }
    let elements = (rows * terms).saturating_add(terms * columns).saturating_add(rows.saturating_mul(columns));
    if rows.min(columns) == 1 || (rows * terms).saturating_mul(columns) < LEAST_TUNED {
        return Ok(None);
    }
    let (left, right) = (left.with_batch(&batch)?, right.with_batch(&batch)?);
    if let Some(count @ 1..=SHORT_STACK) = count.filter(|_| elements > WHOLE_ELEMENTS.0 && !is_traced) {
        let one = |number: usize| {
            let lengths: Vec<_> = batch.iter().filter_map(Extent::known).collect();
            let position = |axis: usize| number / lengths[axis + 1..].iter().product::<usize>() % lengths[axis];
            let [left, right] = [&left, &right]
                .map(|side| side.array().at((0..batch.len()).map(position).map(Index::from).collect::<Vec<_>>()));
            Array::attempt(|| product(left.term()?, right.term()?, wide))
        };
        return Array::stack(&(0..count).map(one).collect::<Vec<_>>(), 0).term()?.reshaped(&shape).map(Some);
    }
    let (left, right) = (Matrices(left.0.converted(dtype)?), Matrices(right.0.converted(dtype)?));
    (elements <= WHOLE_ELEMENTS.1).then(|| Ok(left.applied(Named::Multiply, Some(&right))?.0)).transpose()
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
    let factor = |side: &Term, matrix_axes: std::ops::Range<usize>| {
        let axes = (0..batch.len()).chain(matrix_axes);
        let (index, extents): (Vec<_>, Vec<_>) =
            axes.map(|axis| (domain.index()[axis].clone(), shape[axis].clone())).unzip();
        side.read_broadcast(&index, &extents).cast(folding_dtype(dtype))
    };
    let factors = [factor(left, batch.len()..term_axis + 1), factor(right, term_axis..shape.len())];
    sum_of_products(domain, &factors, (0..shape.len()).filter(|&axis| axis != term_axis).collect())?.converted(dtype)
}

/// The product of scalars of one type, summed over the axes of `domain` that are not `kept`.
pub(super) fn sum_of_products(domain: Domain, factors: &[Term], kept: Vec<usize>) -> Result<Term> {
    let dtype = factors[0].dtype();
    let (multiply, add) =
        if dtype == DType::Bool { (BinaryOp::And, Aggregate::Any) } else { (BinaryOp::Multiply, Aggregate::Sum) };
    let element =
        vec![factors[1..].iter().fold(factors[0].clone(), |product, factor| product.binary(multiply, factor))];
    let is_summed = kept.len() < domain.index().len();
    Ok(if is_summed { domain.fold(kept, element, add.monoid(dtype), None)? } else { domain.write(element) }.remove(0))
}
