//! The patterns for callers who know the number of arrays only at run time, or whose bodies can fail with an error of
//! their own. Each means what its namesake in [`patterns`](super) does, and returns no failed array.
//!
//! ```
//! use girih::patterns::dynamic;
//! use girih::{Array, Error};
//!
//! let columns = vec![Array::arange(0, 3, 1); 4];
//! let totals = dynamic::map::<Error>(&columns, &mut |items| Ok(vec![Array::stack(items, 0).sum(..)]))?;
//! assert_eq!(totals[0].compute()?.to_vec::<i64>(), [0, 4, 8]);
//! # Ok::<(), girih::Error>(())
//! ```

use std::cell::RefCell;

use girih_tile::{DType, Error, Result};

use super::combine::{Records, combines_elements, conformed, monoid_of};
use super::groups::GroupBy;
use super::items;
use crate::Array;
use crate::array::{compress, without_half};
use crate::terms::{self, Domain, Extent, Shape, Term, describe, repeat};

/// A body from some arrays to others.
pub type Body<'a, E> = &'a mut dyn FnMut(&[Array]) -> Result<Vec<Array>, E>;

/// A body that takes the earlier record and the later one.
pub type Combine<'a, E> = &'a mut dyn FnMut(&[Array], &[Array]) -> Result<Vec<Array>, E>;

/// See [`patterns::map`](super::map).
pub fn map<E: From<Error>>(inputs: &[Array], body: Body<'_, E>) -> Result<Vec<Array>, E> {
    let length = common_length("map", inputs)?;
    let items = &mut |index: &[Term]| Ok::<_, E>(Array::terms(&body(&items_of(inputs, &index[0], &length))?)?);
    Ok(arrays(&tabulate_terms(std::slice::from_ref(&length), items)?))
}

/// The item of each input at an index that runs over their common length.
fn items_of(inputs: &[Array], index: &Term, length: &Extent) -> Vec<Array> {
    let position = |input: &Array| Array::attempt(|| Ok(input.ragged_or_term()?.shape()[0].position(index, length)));
    inputs.iter().map(|input| input.at(position(input))).collect()
}

/// See [`patterns::tabulate`](super::tabulate).
pub fn tabulate<E: From<Error>>(shape: &[Array], body: Body<'_, E>) -> Result<Vec<Array>, E> {
    let shape = shape.iter().map(|length| Extent::of(length.term()?)).collect::<Result<Shape>>()?;
    Ok(arrays(&tabulate_terms::<E>(&shape, &mut |index| Ok(Array::terms(&body(&arrays(index))?)?))?))
}

type TermBody<'a, E> = &'a mut dyn FnMut(&[Term]) -> Result<Vec<Term>, E>;
type Close<'a> = &'a mut dyn FnMut(Domain, &[Term]) -> Result<Vec<Term>>;

pub(super) fn tabulate_terms<E: From<Error>>(shape: &[Extent], body: TermBody<'_, E>) -> Result<Vec<Term>, E> {
    for_each_shape(shape, body, 0, &mut |mut domain, items| {
        let inner = domain.extend(items[0].shape())?;
        let elements = items.iter().map(|item| item.read(inner)).collect();
        Ok(domain.write(elements))
    })
}

/// Has `close` make a pattern of the body's results that have one shape. A pattern has one domain, so results of another
/// shape need a pattern, and with it a trace, of their own. Only the first `ragged` axes of a result may vary in length.
fn for_each_shape<E: From<Error>>(
    shape: &[Extent],
    body: TermBody<'_, E>,
    ragged: usize,
    close: Close<'_>,
) -> Result<Vec<Term>, E> {
    let mut results: Vec<Option<Term>> = Vec::new();
    while results.is_empty() || results.iter().any(Option::is_none) {
        let domain = Domain::holding(shape)?;
        let items = body(domain.index())?;
        if results.is_empty() {
            results.resize(items.len(), None);
        }
        let Some(first) = results.iter().position(Option::is_none).filter(|_| items.len() == results.len()) else {
            return Err(Error::Value("a body must return at least one array, and as many each time".into()).into());
        };
        if items[first].shape().iter().skip(ragged).any(|extent| domain.varies(extent)) {
            let cause = "the length of a body's result varies from item to item, so the results cannot be stacked";
            return Err(Error::Value(format!("{cause}; reduce it, or join the first axes with `flat_map`")).into());
        }
        let alike = items.iter().cloned().enumerate().filter(|(_, item)| item.shape() == items[first].shape());
        let (positions, alike): (Vec<_>, Vec<_>) = alike.unzip();
        positions.into_iter().zip(close(domain, &alike)?).for_each(|(at, result)| results[at] = Some(result));
    }
    Ok(results.into_iter().flatten().collect())
}

/// See [`patterns::filter`](super::filter). The predicate gives one array.
pub fn filter<E: From<Error>>(inputs: &[Array], predicate: Body<'_, E>) -> Result<Vec<Array>, E> {
    let truths = &mut |items: &[Array]| match &predicate(items)?[..] {
        [result] => Ok::<_, E>(vec![Array::new(truth("the predicate of a filter", result)?)]),
        _ => Err(Error::Value("the predicate of a filter must give one scalar".into()).into()),
    };
    let mask = map(inputs, truths)?;
    Ok(arrays(&compress(&Array::terms(inputs)?, mask[0].term()?)?))
}

/// See [`patterns::flat_map`](super::flat_map).
pub fn flat_map<E: From<Error>>(inputs: &[Array], body: Body<'_, E>) -> Result<Vec<Array>, E> {
    let length = [common_length("flat_map", inputs)?];
    let items = &mut |index: &[Term]| match Array::terms(&body(&items_of(inputs, &index[0], &length[0]))?)? {
        items if items.iter().all(|item| item.rank() > 0) => Ok::<_, E>(items),
        _ => Err(Error::Value("the body of flat_map must return arrays, not scalars".into()).into()),
    };
    let mut fixed = Vec::new();
    let lengths = tabulate_terms::<E>(&length, &mut |index| {
        let items = items(index)?;
        fixed = items.iter().map(|item| item.shape()[0].known()).collect();
        Ok(items.iter().map(|item| item.shape()[0].value()).collect())
    })?;
    let size = |(lengths, fixed): (&Array, Option<usize>)| match fixed {
        Some(each) => Ok(length[0].times(&each.into())),
        None => lengths.sum(..).term().map(Extent::open),
    };
    let sizes = arrays(&lengths).iter().zip(fixed).map(size).collect::<Result<Vec<_>>>()?;
    // Each pattern must know which of the results its first is.
    let traced = RefCell::new(Vec::new());
    let noted = &mut |index: &[Term]| items(index).inspect(|items| *traced.borrow_mut() = items.clone());
    let joined = for_each_shape(&length, noted, 1, &mut |mut domain, items| {
        let position = traced.borrow().iter().position(|item| item.address() == items[0].address());
        let (own, rest) = items[0].shape().split_at(1);
        let inner = domain.extend(rest)?.to_vec();
        let vector = |item: &Term| terms::tabulate(own, |index| item.read(index.iter().chain(&inner)));
        let vectors = items.iter().map(vector).collect::<Result<_>>()?;
        Ok(domain.append(1, sizes[position.expect("the item has been traced")].clone(), vectors))
    })?;
    Ok(arrays(&joined))
}

/// See [`patterns::reduce`](super::reduce).
pub fn reduce<E: From<Error>>(inputs: &[Array], identity: &[Array], combine: Combine<'_, E>) -> Result<Vec<Array>, E> {
    let (length, inputs, identity) = (common_length("reduce", inputs)?, Array::terms(inputs)?, Array::terms(identity)?);
    let Some(records) = Records::new(&inputs, &identity, combine)? else {
        return items::reduce(&inputs, &identity, &length, combine);
    };
    let (domain, record) = open_records(&records.arrays)?;
    Ok(records.finish(&domain.fold((1..inputs[0].rank()).collect(), record, records.monoid(combine)?, None)?)?)
}

/// See [`patterns::scan`](super::scan).
pub fn scan<E: From<Error>>(inputs: &[Array], identity: &[Array], combine: Combine<'_, E>) -> Result<Vec<Array>, E> {
    let (length, inputs, identity) = (common_length("scan", inputs)?, Array::terms(inputs)?, Array::terms(identity)?);
    let Some(records) = Records::new(&inputs, &identity, combine)? else {
        return items::scan(&inputs, &identity, &length, combine);
    };
    let (domain, record) = open_records(&records.arrays)?;
    Ok(records.finish(&domain.scan(0, record, records.monoid(combine)?))?)
}

/// A domain over arrays of one shape, and their elements at its index.
pub(super) fn open_records(arrays: &[Term]) -> Result<(Domain, Vec<Term>)> {
    let domain = Domain::new(arrays[0].shape())?;
    let record = arrays.iter().map(|array| array.read(domain.index())).collect();
    Ok((domain, record))
}

/// See [`GroupBy::reduce`]. The records are the items of `values`, side by side, and take the place of the groups' own.
pub fn reduce_groups<E: From<Error>>(
    groups: &GroupBy<impl Sized>,
    values: &[Array],
    identity: &[Array],
    combine: Combine<'_, E>,
) -> Result<Vec<Array>, E> {
    common_length("group_by", values)?;
    let records = Records::new(&Array::terms(values)?, &Array::terms(identity)?, combine)?.ok_or_else(only_elements)?;
    Ok(records.finish(&groups.fold_records(&records.arrays, &mut || records.monoid(combine))?)?)
}

fn only_elements() -> Error {
    let cause = "here, items that are arrays can only be combined element by element, and with scalars alone";
    Error::Unsupported(format!("{cause}; pass their parts as a tuple of vectors"))
}

/// See [`patterns::scatter`](super::scatter) and [`scatter_with`](super::scatter_with).
pub fn scatter<E: From<Error>>(
    target: &Array,
    positions: &Array,
    values: &Array,
    combine: Option<Combine<'_, E>>,
) -> Result<Array, E> {
    let (target, positions) = (target.term()?, positions.term()?);
    let (Some((length, item)), true) = (target.shape().split_first(), positions.dtype().is_integer()) else {
        let given = format!("the shape is {} and the positions are {}", describe(target.shape()), positions.dtype());
        return Err(
            Error::Type(format!("scatter needs an array with items, and integer positions, but {given}")).into()
        );
    };
    let (shape, zero) = ([positions.shape(), item].concat(), [Term::zero(without_half(target.dtype()))]);
    let monoid = combine.map(|combine| match combines_elements(&zero, item, combine)? {
        true => monoid_of(&zero, combine),
        false => Err(only_elements().into()),
    });
    let (monoid, dtype) = (monoid.transpose()?, zero[0].dtype());
    let (values, domain) = (values.term()?.stored_as(dtype)?.broadcast(&shape)?, Domain::new(&shape)?);
    let (outer, inner) = domain.index().split_at(positions.rank());
    let (position, value) = ([&[positions.read(outer).checked(length)], inner].concat(), values.read(domain.index()));
    Ok(Array::new(domain.scatter(&target.converted(dtype)?, position, value, monoid).converted(target.dtype())?))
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
    let holds = &mut |state: &[Term]| Ok::<_, E>(truth("the condition of a loop", &condition(&arrays(state))?)?);
    let next = &mut |state: &[Term]| Ok(conformed("the step of a loop", &step(&arrays(state))?, state)?);
    Ok(arrays(&repeat(&initial, holds, next)?))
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

fn truth(name: &str, condition: &Array) -> Result<Term> {
    match condition.term()?.shape() {
        [] => condition.term()?.converted(DType::Bool),
        shape => Err(Error::Value(format!(
            "{name} must be a scalar, but its shape is {}; use `any` or `all`",
            describe(shape)
        ))),
    }
}

/// The length of the first axis, which all the inputs must share.
fn common_length(name: &str, inputs: &[Array]) -> Result<Extent> {
    let shapes = inputs.iter().map(|input| input.ragged_or_term().map(Term::shape)).collect::<Result<Vec<_>>>()?;
    let lengths = shapes.iter().map(|shape| shape.first().cloned());
    lengths.reduce(|common, length| common?.unified(&length?)).flatten().ok_or_else(|| {
        let shapes = shapes.iter().map(|shape| describe(shape)).collect::<Vec<_>>().join(", ");
        Error::Value(format!("{name} needs arrays with first axes of one length, but the shapes are [{shapes}]"))
    })
}

pub(super) fn arrays(terms: &[Term]) -> Vec<Array> {
    terms.iter().cloned().map(Array::new).collect()
}
