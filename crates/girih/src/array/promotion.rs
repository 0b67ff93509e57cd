//! NumPy 2's rules for the type of a result.

use std::borrow::Borrow;

use girih_tile::{DType, Error, Result, promote};

use super::Array;
use crate::terms::{Number, Term};

/// The type to which an operation on these operands promotes them.
pub fn result_type(operands: &[impl Borrow<Array>]) -> Result<DType> {
    match Array::terms(operands.iter().map(Borrow::borrow))? {
        terms if terms.is_empty() => Err(Error::Value("result_type needs at least one operand".into())),
        terms => Ok(common_dtype(&terms)),
    }
}

/// Numbers count only where they are of a higher kind than all the arrays.
pub(crate) fn common_dtype<'a>(operands: impl IntoIterator<Item = &'a Term> + Clone) -> DType {
    let arrays = operands.clone().into_iter().filter(|operand| operand.as_number().is_none());
    let of_arrays = arrays.map(Term::dtype).fold(DType::Bool, promote);
    operands.into_iter().fold(of_arrays, |dtype, operand| match operand.as_number() {
        Some(Number::Integer(_)) if dtype == DType::Bool => DType::I64,
        Some(Number::Float(_)) if !dtype.is_float() => DType::F64,
        _ => dtype,
    })
}

/// The type in which elements of `dtype` are worked on.
pub(crate) fn without_half(dtype: DType) -> DType {
    if dtype == DType::F16 { DType::F32 } else { dtype }
}

/// The type of a mean, a variance or a factorisation.
pub(crate) fn float_result(dtype: DType) -> DType {
    if dtype.is_float() { without_half(dtype) } else { DType::F64 }
}

/// The type in which a fold combines elements of `dtype`.
pub(crate) fn folding_dtype(dtype: DType) -> DType {
    if dtype.is_float() { DType::F64 } else { dtype }
}

/// The spacing of float32 or float64 at 1.
pub(crate) fn epsilon(dtype: DType) -> f64 {
    if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}
