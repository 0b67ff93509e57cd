//! Finding keys by their hashes.
//!
//! The table is a [`Directory`] of the keys. Where the queries are far fewer, it is made of them, and the keys pass by it once.

use girih_ir::BinaryOp::*;
use girih_tile::{DType, Error, Result};

use super::directory::{Directory, hash};
use crate::Array;
use crate::array::{Aggregate, common_dtype, sort_together};
use crate::terms::{Domain, Extent, Groups, Term, branch, describe, elementwise, tabulate, volume};

/// A table of so few keys fits in any memory.
const FEW_KEYS: usize = 1 << 14;
/// A table is probed at random only if the memory limit has this many bytes for each key.
pub(super) const BYTES_PER_KEY: i64 = 128;

/// With at least so many keys for each query, the queries make the table. With fewer, sorting the keys is as fast.
const KEYS_PER_QUERY: usize = 16;

/// For each element of `queries`, the int64 position of the first equal element of the vector `keys`, or -1. NaN finds
/// NaN.
///
/// ```
/// use girih::{Array, patterns};
///
/// let found = patterns::lookup(Array::from_vec(vec![30, 10, 20], &[3]), Array::from_vec(vec![20, 99], &[2]));
/// assert_eq!(found.compute()?.to_vec::<i64>(), [2, -1]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn lookup(keys: impl Into<Array>, queries: impl Into<Array>) -> Array {
    let (keys, queries) = (keys.into(), queries.into());
    Array::attempt(|| {
        let (keys, queries) = (keys.term()?, queries.term()?);
        let [count] = keys.shape() else {
            return Err(Error::Value(format!(
                "lookup needs a vector of keys, not the shape {}",
                describe(keys.shape())
            )));
        };
        // A body's queries are many, taken over all its runs, and share one table of the keys.
        let asked = volume(queries.shape())?.known().filter(|_| !queries.is_traced() && !keys.is_traced());
        let most = count.known().map_or(FEW_KEYS, |count| if count > FEW_KEYS { count / KEYS_PER_QUERY } else { 0 });
        match asked.filter(|asked| (1..=most).contains(asked)) {
            Some(..=FEW_KEYS) => return stream_keys(keys, queries),
            Some(asked) => {
                let arm = &mut |fits, both: &[Term]| {
                    Ok(vec![if fits { stream_keys } else { probe_in_order }(&both[0], &both[1])?])
                };
                return Ok(
                    branch::<Error>(&table_fits(&asked.into()), &[keys.clone(), queries.clone()], arm)?.remove(0)
                );
            }
            None => {}
        }
        if queries.rank() == 0 || count.known().is_some_and(|count| count <= FEW_KEYS) {
            return probe(keys, queries);
        }
        let arm = &mut |fits, queries: &[Term]| Ok(vec![if fits { probe } else { probe_in_order }(keys, &queries[0])?]);
        Ok(branch::<Error>(&table_fits(count), std::slice::from_ref(queries), arm)?.remove(0))
    })
}

fn table_fits(count: &Extent) -> Term {
    count.value().binary(LessEqual, &Term::memory().binary(FloorDivide, &Term::constant(BYTES_PER_KEY)))
}

/// [`lookup`] by one search for each key. The first of equal queries keeps the least position for them all.
fn stream_keys(keys: &Term, queries: &Term) -> Result<Term> {
    let count = volume(queries.shape())?;
    let table = Directory::new(&queries.reshaped(std::slice::from_ref(&count))?, common_kind(keys, queries))?;
    let (domain, zero) = (Domain::new(keys.shape())?, Term::zero(DType::I64));
    let (found, record) = (table.find(&keys.read(domain.index()))?, domain.index().to_vec());
    let groups = Groups { key: found.binary(Maximum, &zero), count: count.clone() };
    let matches = domain.only_where(zero.binary(LessEqual, &found));
    let least = matches.fold(Vec::new(), record, Aggregate::Least.monoid(DType::I64), Some(groups))?.remove(0);

    let domain = Domain::new(queries.shape())?;
    let first = least.read([&table.find(&queries.read(domain.index()))?.checked(&count)]);
    let position = first.binary(Equal, &Term::constant(i64::MAX)).select(&Term::constant(-1i64), &first);
    Ok(domain.write(vec![position]).remove(0))
}

/// [`lookup`] by one search for each query.
pub(super) fn probe(keys: &Term, queries: &Term) -> Result<Term> {
    let table = Directory::new(keys, common_kind(keys, queries))?;
    let domain = Domain::new(queries.shape())?;
    let found = table.find(&queries.read(domain.index()))?;
    Ok(domain.write(vec![found]).remove(0))
}

/// Queries in the order of their hashes walk a table on disk once.
fn probe_in_order(keys: &Term, queries: &Term) -> Result<Term> {
    let flat = queries.reshaped(&[volume(queries.shape())?])?;
    let hashes = elementwise([&flat], |[query]| hash(&query, common_kind(keys, queries)))?;
    let sorted = sort_together(vec![hashes, flat.clone(), counting(flat.shape())?], false);
    sort_together(vec![sorted[2].clone(), probe(keys, &sorted[1])?], false)[1].reshaped(queries.shape())
}

pub(super) fn counting(shape: &[Extent]) -> Result<Term> {
    tabulate(shape, |index| index[0].clone())
}

/// The type in which keys and queries are compared. Integers are compared by their bits.
fn common_kind(keys: &Term, queries: &Term) -> DType {
    match (keys.dtype().is_float(), queries.dtype().is_float()) {
        (false, false) => DType::U64,
        _ => common_dtype([keys, queries]),
    }
}
