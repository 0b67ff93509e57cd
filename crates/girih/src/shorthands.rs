//! Short forms of the public calls, for algorithms that compute in several steps.

use crate::{Array, Element, HostArray, Result};

/// Computes arrays in one plan.
pub fn computed<const COUNT: usize>(arrays: [Array; COUNT]) -> Result<[HostArray; COUNT]> {
    Ok(crate::compute(&arrays)?.try_into().expect("there is a result for each array"))
}

/// The same for arrays that need not fit in memory.
pub fn persisted<const COUNT: usize>(arrays: [Array; COUNT]) -> Result<[Array; COUNT]> {
    Ok(crate::persist(&arrays)?.try_into().expect("there is a result for each array"))
}

/// Computes a scalar.
pub fn number(scalar: &Array) -> Result<f64> {
    Ok(scalar.compute()?.item()?.as_f64())
}

/// Computes an integer or bool scalar that is not negative.
pub fn whole_number(scalar: &Array) -> Result<usize> {
    Ok(scalar.compute()?.item()?.as_integer() as usize)
}

pub fn vector<T: Element>(values: Vec<T>) -> Array {
    let length = values.len();
    Array::from_vec(values, &[length])
}
