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
use crate::terms::{Domain, Extent, Groups, Monoid, Term, branch, describe, tabulate};

/// For each element of a group's results, with their copies in the tasks that are under way.
const BYTES_PER_ELEMENT: i64 = 64;
/// A table of more keys misses the cache so often that items which are single numbers are sooner sorted.
const CACHED_KEYS: i64 = 1 << 18;
/// Sorting this many columns takes about as long as fetching each item from a file at random.
const MOST_SORTED_COLUMNS: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Grouping {
    keys: Array,
    /// The key of each group.
    pub groups: Array,
    is_dense: bool,
}

/// Makes a monoid for each fold that needs one.
pub(super) type Monoids<'a, E> = &'a mut dyn FnMut() -> Result<Monoid, E>;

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

    /// The key of each item of `values` and the number of groups, if the keys are the groups' positions.
    pub fn positions(&self, values: &Term) -> Result<Option<(Term, Extent)>> {
        let keys = self.keys.term()?.with_length(&self.length_with(values)?)?;
        Ok(Some((keys, self.groups.term()?.shape()[0].clone())).filter(|_| self.is_dense))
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

/// Each column of small items is sorted with the keys, and then read in order.
fn by_runs(keys: &Term, count: &Extent, arrays: &[Term], monoid: Monoid) -> Result<Vec<Term>> {
    let (length, item) = arrays[0].shape().split_at(1);
    if Extent::product(item).known().is_none_or(|elements| elements > MOST_SORTED_COLUMNS) {
        return by_runs_of_positions(keys, count, arrays, monoid);
    }
    let (rank, turned) = (item.len(), [item, length].concat());
    let columns = arrays.iter().map(|array| array.permuted(&(1..=rank).chain([0]).collect::<Vec<_>>()));
    let sorted = sort_together([keys.broadcast(&turned)].into_iter().chain(columns).collect::<Result<_>>()?, false);
    let in_order = if rank == 0 { sorted[0].clone() } else { sort_together(vec![keys.clone()], false).remove(0) };

    let groups = Domain::new(&[item, std::slice::from_ref(count)].concat())?;
    let (start, items) = run_of(&in_order, &groups.index()[rank])?;
    let run = Domain::new(&[items])?;
    let position = start.plus(&run.index()[0]);
    let record = sorted[1..].iter().map(|array| array.read(groups.index()[..rank].iter().chain([&position]))).collect();
    let totals = groups.write(run.fold(Vec::new(), record, monoid, None)?);
    totals.iter().map(|total| total.permuted(&[rank].into_iter().chain(0..rank).collect::<Vec<_>>())).collect()
}

/// Large items stay where they are, and are read by their positions.
fn by_runs_of_positions(keys: &Term, count: &Extent, arrays: &[Term], monoid: Monoid) -> Result<Vec<Term>> {
    let (length, item) = arrays[0].shape().split_at(1);
    let sorted = sort_together(vec![keys.clone(), counting(length)?], false);
    let mut groups = Domain::new(std::slice::from_ref(count))?;
    let (start, items) = run_of(&sorted[0], &groups.index()[0])?;
    let run = Domain::new(&[&[items], item].concat())?;
    let row = sorted[1].read([&start.plus(&run.index()[0])]).checked(&length[0]);
    let record = arrays.iter().map(|array| array.read([&row].into_iter().chain(&run.index()[1..]))).collect();
    let totals = run.fold((1..=item.len()).collect(), record, monoid, None)?;
    let within = groups.extend(item)?;
    let elements = totals.iter().map(|total| total.read(within)).collect();
    Ok(groups.write(elements))
}

/// Where a group starts among the sorted keys, and its length.
fn run_of(sorted: &Term, group: &Term) -> Result<(Term, Extent)> {
    let length = &sorted.shape()[0];
    let starts = compress(&[counting(sorted.shape())?], &starts_of_runs(sorted)?)?.remove(0);
    let offsets = Array::concat(&[starts, tabulate(&[1.into()], |_| length.value())?].map(Array::new), 0);
    let offsets = offsets.term()?;
    let bounds = [group.clone(), group.plus(&Term::one(DType::I64))];
    let [start, end] = bounds.map(|at| offsets.read([&at.checked(&offsets.shape()[0])]));
    let items = start.segment(&end, length);
    Ok((start, items))
}
