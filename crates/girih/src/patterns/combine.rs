//! From a user's combining function to a fold, whose records are made of scalars.

use girih_tile::{DType, Error, Result};
use rustc_hash::FxHashSet;

use super::dynamic::{Combine, arrays};
use crate::Array;
use crate::array::{common_dtype, folding_dtype, without_half};
use crate::terms::{Extent, Kind, Monoid, Scope, Term, Type, describe, unified_shapes};

/// Arrays whose items are combined element by element, as records of scalars.
pub(super) struct Records {
    /// In the types in which they are combined.
    pub arrays: Vec<Term>,
    identity: Vec<Term>,
    /// The types of the results.
    dtypes: Vec<DType>,
}

impl Records {
    /// `None` if the items must be combined as whole arrays.
    pub fn new<E: From<Error>>(inputs: &[Term], identity: &[Term], combine: Combine<'_, E>) -> Result<Option<Self>, E> {
        let dtypes = result_dtypes(inputs, identity)?;
        let shape =
            inputs.iter().try_fold(inputs[0].shape().to_vec(), |shape, input| unified_shapes(&shape, input.shape()));
        let Some(shape) = shape.filter(|_| identity.iter().all(|field| field.rank() == 0)) else { return Ok(None) };
        let field = |((input, identity), &dtype): ((&Term, &Term), &DType)| {
            let identity = match identity.as_number() {
                Some(number) => Term::constant(number.to_scalar(folding_dtype(dtype))?),
                None => identity.cast(folding_dtype(dtype)),
            };
            Ok((input.conformed(&shape)?.converted(folding_dtype(dtype))?, identity))
        };
        let (arrays, identity): (_, Vec<_>) =
            inputs.iter().zip(identity).zip(&dtypes).map(field).collect::<Result<_>>()?;
        Ok(combines_elements(&identity, &shape[1..], combine)?.then_some(Self { arrays, identity, dtypes }))
    }

    pub fn monoid<E: From<Error>>(&self, combine: Combine<'_, E>) -> Result<Monoid, E> {
        monoid_of(&self.identity, combine)
    }

    /// The results in their own types.
    pub fn finish(&self, results: &[Term]) -> Result<Vec<Array>> {
        narrowed(results, &self.dtypes)
    }
}

pub(super) fn narrowed(results: &[Term], dtypes: &[DType]) -> Result<Vec<Array>> {
    results.iter().zip(dtypes).map(|(result, &dtype)| result.converted(dtype).map(Array::new)).collect()
}

pub(super) fn result_dtypes(inputs: &[Term], identity: &[Term]) -> Result<Vec<DType>> {
    if identity.len() != inputs.len() {
        return Err(Error::Value(format!("the identity must have {} part(s), one for each array", inputs.len())));
    }
    Ok(inputs.iter().zip(identity).map(|(input, identity)| without_half(common_dtype([input, identity]))).collect())
}

/// Traces `combine` on scalars of the types of `identity`.
pub(super) fn monoid_of<E: From<Error>>(identity: &[Term], combine: Combine<'_, E>) -> Result<Monoid, E> {
    let (scope, combined) = trace(identity, &[], combine)?;
    Ok(Monoid { scope, identity: identity.to_vec(), combined, commutative: false })
}

/// Whether scalars will do for items of this shape.
pub(super) fn combines_elements<E: From<Error>>(
    fields: &[Term],
    shape: &[Extent],
    combine: Combine<'_, E>,
) -> Result<bool, E> {
    Ok(shape.is_empty()
        || trace(fields, shape, combine).map(|(scope, combined)| is_elementwise(&combined, scope, shape))?)
}

fn trace<E: From<Error>>(fields: &[Term], shape: &[Extent], combine: Combine<'_, E>) -> Result<(Scope, Vec<Term>), E> {
    let scope = Scope::new();
    let both = fields.iter().chain(fields).enumerate();
    let both: Vec<_> = both.map(|(at, field)| scope.parameter(at, Type::new(field.dtype(), shape))).collect();
    let (earlier, later) = both.split_at(fields.len());
    Ok((scope, combined(combine, earlier, later)?))
}

/// What `combine` gives, in the types of its operands.
pub(super) fn combined<E: From<Error>>(
    combine: Combine<'_, E>,
    earlier: &[Term],
    later: &[Term],
) -> Result<Vec<Term>, E> {
    Ok(conformed("a combining function", &combine(&arrays(earlier), &arrays(later))?, earlier)?)
}

/// Whether each element of `results` is one function of the elements at the same index in the scope's parameters.
fn is_elementwise(results: &[Term], scope: Scope, shape: &[Extent]) -> bool {
    let (mut pending, mut seen): (Vec<_>, _) = (results.iter().collect(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        if !seen.insert(term.address()) {
            continue;
        }
        let is_own_index = |index: &[Term]| index.iter().enumerate().all(|(axis, index)| index.axis() == Some(axis));
        match (term.kind(), term.operands()) {
            (Kind::Read, [array, index @ ..]) if array.depends_on(scope) && is_own_index(index) => pending.push(array),
            (Kind::Read, [array, ..]) if array.depends_on(scope) => return false,
            (Kind::Read, [_, index @ ..]) => pending.extend(index),
            (Kind::Write(_), elements) if term.shape() == shape => pending.extend(elements),
            (Kind::Unary(_) | Kind::Binary(_) | Kind::Select | Kind::Cast, operands) => pending.extend(operands),
            (Kind::Parameter { .. }, _) if term.depends_on(scope) => {}
            // Anything else must be the same for every element, as the scalars that the function captures are.
            _ if term.rank() > 0 || term.depends_on(scope) || term.varies_inside(scope) => return false,
            _ => {}
        }
    }
    true
}

/// What a body returned, in the types of the values that it replaces. Only conversions that lose nothing are made.
pub(super) fn conformed(body: &str, results: &[Array], wanted: &[Term]) -> Result<Vec<Term>> {
    if results.len() != wanted.len() {
        return Err(Error::Value(format!("{body} must return {} array(s), not {}", wanted.len(), results.len())));
    }
    let conform = |(result, wanted): (&Array, &Term)| {
        let (result, dtype) = (result.term()?, wanted.dtype());
        if unified_shapes(result.shape(), wanted.shape()).is_none() {
            let (wanted, got) = (describe(wanted.shape()), describe(result.shape()));
            return Err(Error::Value(format!("{body} must keep the shape {wanted}, but gives {got}")));
        }
        if common_dtype([result, wanted]) != dtype {
            let got = result.dtype();
            return Err(Error::Type(format!(
                "{body} must keep the type {dtype}, but gives {got}; convert with `astype`"
            )));
        }
        result.converted(dtype)?.conformed(wanted.shape())
    };
    results.iter().zip(wanted).map(conform).collect()
}
