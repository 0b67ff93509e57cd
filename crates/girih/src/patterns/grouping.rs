//! How items find their groups.
//!
//! Keys in a known range index the results themselves. Any others are first made distinct. While those fit in memory,
//! each item looks up its group; beyond that the items are sorted by key, and each group is a run of them.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::dynamic::open_records;
use super::lookup::{BYTES_PER_KEY, counting, probe};
use crate::Array;
use crate::array::{compress, distinct, sort_together, starts_of_runs};
use crate::graph::{Domain, Extent, Groups, Monoid, Term, branch, describe, tabulate};

/// For each element of a group's results, with their copies in the tasks that are under way.
const BYTES_PER_ELEMENT: i64 = 64;
/// A table of more keys misses the cache so often that items which are single numbers are sooner sorted.
const CACHED_KEYS: i64 = 1 << 18;

#[derive(Clone, Debug)]
pub(super) struct Grouping {
    keys: Array,
    /// The key of each group.
    pub groups: Array,
    is_dense: bool,
}

/// Makes a monoid for each fold that needs one.
type Monoids<'a, E> = &'a mut dyn FnMut() -> Result<Monoid, E>;

impl Grouping {
    pub fn dense(keys: Array, size: &Array) -> Self {
        let groups = Array::attempt(|| match keys.dtype()? {
            dtype if dtype.is_float() => {
                Err(Error::Type(format!("the keys of group_by must be integers, not {dtype}")))
            }
            _ => counting(&[Extent::of(size.term()?)?]),
        });
        Self { keys, groups, is_dense: true }
    }

    pub fn hashed(keys: Array) -> Self {
        Self { groups: Array::attempt(|| distinct(keys.term()?)), keys, is_dense: false }
    }

    /// The number of items, which both the keys and `values` must have.
    pub fn length_with(&self, values: &Term) -> Result<Extent> {
        let keys = self.keys.term()?;
        let length =
            if let ([keys], [values, ..]) = (keys.shape(), values.shape()) { keys.unified(values) } else { None };
        length.ok_or_else(|| {
            let shapes =
                format!("the keys have shape {} and the values {}", describe(keys.shape()), describe(values.shape()));
            Error::Value(format!("group_by needs a vector with one key for each item, but {shapes}"))
        })
    }

    /// Folds the items of arrays of one shape within each group, in order.
    pub fn fold<E: From<Error>>(&self, arrays: &[Term], monoid: Monoids<'_, E>) -> Result<Vec<Term>, E> {
        let (length, groups) = (self.length_with(&arrays[0])?, self.groups.term()?);
        let inputs = [self.keys.term()?].into_iter().chain(arrays).map(|array| array.with_length(&length));
        let (inputs, count) = (inputs.collect::<Result<Vec<_>>>()?, &groups.shape()[0]);
        if self.is_dense {
            return Ok(by_position(&inputs[0], count, &inputs[1..], monoid()?)?);
        }
        let elements = Extent::product(&arrays[0].shape()[1..]).times(&arrays.len().into()).value();
        let each = elements.times(&Term::constant(BYTES_PER_ELEMENT)).plus(&Term::constant(BYTES_PER_KEY));
        let mut fits = count.value().times(&each).binary(BinaryOp::LessEqual, &Term::memory());
        if arrays[0].rank() == 1 {
            fits = fits.binary(BinaryOp::And, &count.value().binary(BinaryOp::LessEqual, &Term::constant(CACHED_KEYS)));
        }
        branch(&fits, &[std::slice::from_ref(groups), &inputs].concat(), &mut |fits, inputs| match fits {
            true => Ok(by_position(&probe(&inputs[0], &inputs[1])?, count, &inputs[2..], monoid()?)?),
            false => Ok(by_runs(&inputs[1], count, &inputs[2..], monoid()?)?),
        })
    }
}

fn by_position(keys: &Term, count: &Extent, arrays: &[Term], monoid: Monoid) -> Result<Vec<Term>> {
    let (domain, record) = open_records(arrays)?;
    let groups = Groups { key: keys.read(&domain.index()[..1]).to_index(), count: count.clone() };
    domain.fold((1..arrays[0].rank()).collect(), record, monoid, Some(groups))
}

/// Vectors move with their keys. Larger items stay where they are, and are read by their positions.
fn by_runs(keys: &Term, count: &Extent, arrays: &[Term], monoid: Monoid) -> Result<Vec<Term>> {
    let (length, item) = arrays[0].shape().split_at(1);
    let moved = if item.is_empty() { arrays.to_vec() } else { vec![counting(length)?] };
    let sorted = sort_together([vec![keys.clone()], moved].concat(), false);
    let starts = compress(&[counting(length)?], &starts_of_runs(&sorted[0])?)?.remove(0);
    let offsets = Array::concat(&[starts, tabulate(&[1.into()], |_| length[0].value())?].map(Array::new), 0);
    let offsets = offsets.term()?;

    let mut groups = Domain::new(std::slice::from_ref(count))?;
    let group = groups.index()[0].clone();
    let [start, end] =
        [group.clone(), group.plus(&Term::one(DType::I64))].map(|at| offsets.read([&at.checked(&offsets.shape()[0])]));
    let run = Domain::new(&[&[start.segment(&end, &length[0])], item].concat())?;
    let (position, within) = (start.plus(&run.index()[0]), &run.index()[1..]);
    let record = match item {
        [] => sorted[1..].iter().map(|array| array.read([&position])).collect(),
        _ => {
            let row = sorted[1].read([&position]).checked(&length[0]);
            arrays.iter().map(|array| array.read([&row].into_iter().chain(within))).collect()
        }
    };
    let totals = run.fold((1..=item.len()).collect(), record, monoid, None)?;
    let within = groups.extend(item)?;
    let elements = totals.iter().map(|total| total.read(within)).collect();
    Ok(groups.write(elements))
}
