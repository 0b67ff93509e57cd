//! Several arrays as one.

use std::borrow::Borrow;

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::axes::resolve_axis;
use super::{Array, common_dtype};
use crate::graph::{Kind, Shape, Term, Type, describe, tabulate, volume};

impl Array {
    /// The arrays end to end along `axis`. Their other axes must match.
    #[doc(alias = "concatenate")]
    pub fn concat(arrays: &[impl Borrow<Self>], axis: isize) -> Self {
        Self::attempt(|| concat(&Self::terms(arrays.iter().map(Borrow::borrow))?, axis))
    }

    /// Arrays of one shape side by side along a new axis, which is `axis` of the result.
    pub fn stack(arrays: &[impl Borrow<Self>], axis: isize) -> Self {
        Self::attempt(|| stack(&Self::terms(arrays.iter().map(Borrow::borrow))?, axis))
    }
}

fn first_of(parts: &[Term]) -> Result<&Term> {
    parts.first().ok_or_else(|| Error::Value("there are no arrays to join".into()))
}

fn mismatch(first: &Term, other: &Term, axis: isize) -> Error {
    let (first, other) = (describe(first.shape()), describe(other.shape()));
    Error::Value(format!("the shapes {first} and {other} cannot be joined along axis {axis}"))
}

fn stack(parts: &[Term], axis: isize) -> Result<Term> {
    let (first, dtype) = (first_of(parts)?, common_dtype(parts));
    let mut shape = Shape::from(first.shape());
    shape.insert(resolve_axis(axis, first.rank() + 1)?, 1);
    let expanded = parts.iter().map(|part| match part.shape() == first.shape() {
        true => part.typed(dtype)?.reshaped(&shape),
        false => Err(mismatch(first, part, axis)),
    });
    concat(&expanded.collect::<Result<Vec<_>>>()?, axis)
}

fn concat(parts: &[Term], named_axis: isize) -> Result<Term> {
    let (first, dtype) = (first_of(parts)?, common_dtype(parts));
    let axis = resolve_axis(named_axis, first.rank())?;
    let mut shape = Shape::from(first.shape());
    shape[axis] = 0;
    for part in parts {
        let agrees = |other: usize| other == axis || part.shape()[other] == shape[other];
        if part.rank() != first.rank() || !(0..first.rank()).all(agrees) {
            return Err(mismatch(first, part, named_axis));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    let filled = parts.iter().filter(|part| part.shape()[axis] > 0).map(|part| part.converted(dtype));
    match filled.collect::<Result<Vec<_>>>()? {
        _ if volume(&shape)? == 0 => tabulate(&shape, |_| Term::zero(dtype)),
        mut only if only.len() == 1 => Ok(only.remove(0)),
        parts => Ok(Term::new(Kind::Join(axis), parts, Type::new(dtype, &shape))),
    }
}

/// A join for the inside of a pattern. Each element reads every part at the nearest valid position, and selects one.
pub fn join_as_map(parts: &[Term], axis: usize, Type { dtype, shape }: &Type) -> Result<Term> {
    tabulate(shape, |index| {
        let (zero, one) = (Term::zero(DType::I64), Term::one(DType::I64));
        let (mut joined, mut start) = (None, zero.clone());
        for part in parts {
            let (extent, offset) = (Term::extent(part.shape()[axis]), index[axis].minus(&start));
            let mut nearest = index.to_vec();
            nearest[axis] = offset.binary(BinaryOp::Maximum, &zero).binary(BinaryOp::Minimum, &extent.minus(&one));
            let element = part.read(&nearest);
            joined = Some(match joined {
                Some(earlier) => offset.binary(BinaryOp::Less, &zero).select(&earlier, &element),
                None => element,
            });
            start = start.plus(&extent);
        }
        joined.unwrap_or_else(|| Term::zero(*dtype))
    })
}
