//! From a user's combining function to a fold, whose records are made of scalars.

use girih_tile::{Error, Result};
use rustc_hash::FxHashSet;

use super::dynamic::{Combine, arrays};
use crate::Array;
use crate::array::{common_dtype, without_half};
use crate::graph::{Domain, Kind, Monoid, Scope, Term, Type, describe};

/// A domain over `inputs`, the record at its index, and the identity in that record's types.
pub(super) fn records_of(inputs: &[Term], identity: &[Term]) -> Result<(Domain, Vec<Term>, Vec<Term>)> {
    if identity.len() != inputs.len() || identity.iter().any(|field| field.rank() > 0) {
        return Err(Error::Value(format!("the identity must be {} scalar(s), one for each array", inputs.len())));
    }
    if let Some(other) = inputs.iter().find(|input| input.shape() != inputs[0].shape()) {
        let (first, other) = (describe(inputs[0].shape()), describe(other.shape()));
        return Err(Error::Value(format!("arrays that are reduced together need one shape, not {first} and {other}")));
    }
    let domain = Domain::new(inputs[0].shape())?;
    let field = |(input, identity): (&Term, &Term)| {
        let dtype = without_half(common_dtype([input, identity]));
        let identity = match identity.as_number() {
            Some(number) => Term::constant(number.to_scalar(dtype)?),
            None => identity.cast(dtype),
        };
        Ok((input.read(domain.index()).cast(dtype), identity))
    };
    let (record, identity) = inputs.iter().zip(identity).map(field).collect::<Result<_>>()?;
    Ok((domain, record, identity))
}

/// Traces `combine` on scalars. If the items are arrays it is first traced on those, to see that scalars will do.
pub(super) fn monoid_of<E: From<Error>>(
    identity: Vec<Term>,
    item_shape: &[usize],
    combine: Combine<'_, E>,
) -> Result<Monoid, E> {
    let mut trace = |shape: &[usize]| -> Result<_, E> {
        let scope = Scope::new();
        let fields = identity.iter().chain(&identity).enumerate();
        let both: Vec<_> = fields.map(|(at, field)| scope.parameter(at, Type::new(field.dtype(), shape))).collect();
        let (earlier, later) = both.split_at(identity.len());
        Ok((scope, conformed("a combining function", &combine(&arrays(earlier), &arrays(later))?, earlier)?))
    };
    if !item_shape.is_empty() {
        let (scope, combined) = trace(item_shape)?;
        if !is_elementwise(&combined, scope, item_shape) {
            let cause = "items that are arrays can only be combined element by element, and with scalars alone";
            return Err(Error::Unsupported(format!("{cause}; pass their parts as a tuple of vectors")).into());
        }
    }
    let (scope, combined) = trace(&[])?;
    Ok(Monoid { scope, identity, combined, commutative: false })
}

/// Whether each element of `results` is one function of the elements at the same index in the scope's parameters.
fn is_elementwise(results: &[Term], scope: Scope, shape: &[usize]) -> bool {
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
        if result.shape() != wanted.shape() {
            let (wanted, got) = (describe(wanted.shape()), describe(result.shape()));
            return Err(Error::Value(format!("{body} must keep the shape {wanted}, but gives {got}")));
        }
        if common_dtype([result, wanted]) != dtype {
            let got = result.dtype();
            return Err(Error::Type(format!(
                "{body} must keep the type {dtype}, but gives {got}; convert with `astype`"
            )));
        }
        result.converted(dtype)
    };
    results.iter().zip(wanted).map(conform).collect()
}
