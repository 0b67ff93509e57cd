//! The items at which a mask is true.

use girih_tile::{Error, Result};

use crate::Array;
use crate::graph::{Domain, Extent, Term, describe, unified_shapes};

/// An append is cut along its first axis only, so a mask with longer rows is flattened.
const LONGEST_ROW: usize = 1 << 16;

/// The items of each array along the axes of a bool `mask`, which become one axis. The results share its length.
pub(crate) fn compress(arrays: &[Term], mask: &Term) -> Result<Vec<Term>> {
    let count = Extent::open(Array::new(mask.clone()).sum(..).term()?);
    let kept = |array: &Term| {
        let (front, rest) = array.shape().split_at(mask.rank().min(array.rank()));
        let Some(mut leading) = unified_shapes(mask.shape(), front) else {
            let (mask, shape) = (describe(mask.shape()), describe(array.shape()));
            return Err(Error::Index(format!("a mask of shape {mask} does not fit an array of shape {shape}")));
        };
        let (mut array, mut mask) = (array.conformed(&[&leading, rest].concat())?, mask.conformed(&leading)?);
        if leading.is_empty() || Extent::product(&leading[1..]).known().is_none_or(|row| row > LONGEST_ROW) {
            leading = vec![Extent::product(&leading)];
            (array, mask) = (array.reshaped(&[&leading, rest].concat())?, mask.reshaped(&leading)?);
        }
        let domain = Domain::new(array.shape())?;
        let (guard, element) = (mask.read(&domain.index()[..leading.len()]), array.read(domain.index()));
        Ok(domain.only_where(guard).append(leading.len(), count.clone(), vec![element]).remove(0))
    };
    arrays.iter().map(kept).collect()
}
