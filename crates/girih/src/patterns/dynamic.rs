//! The patterns for callers who know the number of arrays only at run time, or whose bodies can fail with an error of
//! their own. Each means what its namesake in [`patterns`](super) does, and returns no failed array.

use girih_tile::{DType, Error, Result};

use super::combine::{conformed, monoid_of, records_of};
use super::groups::GroupBy;
use crate::Array;
use crate::graph::{Domain, Kind, Scope, Term, describe};

/// A body from some arrays to others.
pub type Body<'a, E> = &'a mut dyn FnMut(&[Array]) -> Result<Vec<Array>, E>;

/// A body that takes the earlier record and the later one.
pub type Combine<'a, E> = &'a mut dyn FnMut(&[Array], &[Array]) -> Result<Vec<Array>, E>;

/// See [`patterns::map`](super::map).
pub fn map<E: From<Error>>(inputs: &[Array], body: Body<'_, E>) -> Result<Vec<Array>, E> {
    let length = common_length("map", &Array::terms(inputs)?)?;
    tabulate(&[length], &mut |index| body(&inputs.iter().map(|input| input.at(&index[0])).collect::<Vec<_>>()))
}

/// See [`patterns::tabulate`](super::tabulate).
pub fn tabulate<E: From<Error>>(shape: &[usize], body: Body<'_, E>) -> Result<Vec<Array>, E> {
    let mut results: Vec<Option<Term>> = Vec::new();
    // A pattern has one domain, so results of another shape need a pattern, and with it a trace, of their own.
    loop {
        let mut domain = Domain::new(shape)?;
        let items = Array::terms(&body(&arrays(domain.index()))?)?;
        if results.is_empty() {
            results.resize(items.len(), None);
        }
        let open = results.iter().position(Option::is_none);
        let Some(item_shape) = open.filter(|_| items.len() == results.len()).map(|first| items[first].shape()) else {
            return Err(Error::Value("a body must return at least one array, and as many each time".into()).into());
        };
        let inner = domain.extend(item_shape)?;
        let alike = items.iter().enumerate().filter(|(_, item)| item.shape() == item_shape);
        let (positions, elements): (Vec<_>, _) = alike.map(|(position, item)| (position, item.read(inner))).unzip();
        for (position, result) in positions.into_iter().zip(domain.write(elements)) {
            results[position] = Some(result);
        }
        if results.iter().all(Option::is_some) {
            return Ok(results.into_iter().flatten().map(Array::new).collect());
        }
    }
}

/// See [`patterns::reduce`](super::reduce).
pub fn reduce<E: From<Error>>(inputs: &[Array], identity: &[Array], combine: Combine<'_, E>) -> Result<Vec<Array>, E> {
    fold_items("reduce", inputs, None, identity, combine)
}

/// See [`GroupBy::reduce`]. The records are the items of `values`, side by side.
pub fn reduce_groups<E: From<Error>>(
    keys: &Array,
    values: &[Array],
    size: usize,
    identity: &[Array],
    combine: Combine<'_, E>,
) -> Result<Vec<Array>, E> {
    fold_items("group_by", values, Some(&super::group_by(keys, keys, size)), identity, combine)
}

fn fold_items<E: From<Error>>(
    name: &str,
    inputs: &[Array],
    groups: Option<&GroupBy>,
    identity: &[Array],
    combine: Combine<'_, E>,
) -> Result<Vec<Array>, E> {
    let inputs = Array::terms(inputs)?;
    common_length(name, &inputs)?;
    let (domain, record, identity) = records_of(&inputs, &Array::terms(identity)?)?;
    let groups = groups.map(|groups| groups.in_domain(&domain, inputs[0].shape())).transpose()?;
    let monoid = monoid_of(identity, &inputs[0].shape()[1..], combine)?;
    Ok(arrays(&domain.fold((1..inputs[0].rank()).collect(), record, monoid, groups)?))
}

/// See [`patterns::while_loop`](super::while_loop). The condition is traced twice.
pub fn while_loop<E: From<Error>>(
    initial: &[Array],
    condition: &mut dyn FnMut(&[Array]) -> Result<Array, E>,
    step: Body<'_, E>,
) -> Result<Vec<Array>, E> {
    // A number must have its final type before the condition sees it.
    let initial = initial.iter().map(|array| array.term()?.typed(array.dtype()?)).collect::<Result<Vec<_>>>()?;
    if initial.is_empty() {
        return Err(Error::Value("a loop must carry at least one array".into()).into());
    }
    let starts = truth(&condition(&arrays(&initial))?)?;
    let (scope, types) = (Scope::new(), initial.iter().map(|term| term.ty().clone()));
    let state: Vec<_> = types.clone().enumerate().map(|(position, ty)| scope.parameter(position, ty)).collect();
    let next = conformed("the step of a loop", &step(&arrays(&state))?, &state)?;
    let continues = truth(&condition(&arrays(&next))?)?;
    let operands = [starts].into_iter().chain(initial.iter().cloned()).chain([continues]).chain(next).collect();
    Ok(arrays(&Term::several(Kind::While(scope), operands, types)))
}

/// See [`patterns::until_converged`](super::until_converged).
pub fn until_converged<E: From<Error>>(
    initial: &[Array],
    tolerance: f64,
    most_rounds: usize,
    step: Body<'_, E>,
) -> Result<Vec<Array>, E> {
    if tolerance.is_nan() || tolerance < 0.0 {
        return Err(Error::Value(format!("the tolerance must be zero or more, not {tolerance}")).into());
    }
    let (moving, rounds) = (Array::new(Term::constant(true)), Array::new(Term::zero(DType::I64)));
    let mut last = while_loop::<E>(
        &[&[moving, rounds], initial].concat(),
        &mut |state| Ok(&state[0] & state[1].less(i64::try_from(most_rounds).unwrap_or(i64::MAX))),
        &mut |state| {
            let before = &state[2..];
            let after = arrays(&conformed("the step of a loop", &step(before)?, &Array::terms(before)?)?);
            let each = before.iter().zip(&after).map(|(before, after)| moved(before, after, tolerance).any(..));
            let moving = each.reduce(|some, other| some | other).unwrap_or_else(|| false.into());
            Ok([vec![moving, &state[1] + Array::new(Term::one(DType::I64))], after].concat())
        },
    )?;
    Ok(last.split_off(2))
}

fn moved(before: &Array, after: &Array, tolerance: f64) -> Array {
    let distance = (after.astype(DType::F64) - before.astype(DType::F64)).abs();
    // The distance alone misjudges infinities, which it makes NaN, and neighbouring large integers, which it merges.
    let is_near = distance.less_equal(tolerance) & (tolerance > 0.0);
    !(before.equal(after) | is_near | (before.isnan() & after.isnan()))
}

fn truth(condition: &Array) -> Result<Term> {
    match condition.shape()? {
        [] => condition.term()?.converted(DType::Bool),
        shape => Err(Error::Value(format!(
            "the condition of a loop must be a scalar, but its shape is {}; use `any` or `all`",
            describe(shape)
        ))),
    }
}

/// The length of the first axis, which all the inputs must share.
fn common_length(name: &str, inputs: &[Term]) -> Result<usize> {
    let length = inputs.first().and_then(|first| first.shape().first());
    match length {
        Some(&length) if inputs.iter().all(|input| input.shape().first() == Some(&length)) => Ok(length),
        _ => {
            let shapes: Vec<_> = inputs.iter().map(|input| describe(input.shape())).collect();
            let shapes = shapes.join(", ");
            Err(Error::Value(format!(
                "{name} needs arrays with first axes of one length, but the shapes are [{shapes}]"
            )))
        }
    }
}

pub(super) fn arrays(terms: &[Term]) -> Vec<Array> {
    terms.iter().cloned().map(Array::new).collect()
}
