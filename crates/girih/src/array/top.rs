//! The few greatest or least elements of an axis.

use girih_ir::BinaryOp::{Less, LessEqual};
use girih_ir::Named;
use girih_tile::{DType, Error, Result, Scalar};

use super::{Array, float_result, resolve_axis, sort_together};
use crate::sparse::index_dtype;
use crate::terms::{Domain, Extent, Kind, Monoid, Term, Type, tabulate, volume};

/// An axis with fewer elements than this for each that is wanted is simply sorted.
const SHORT_AXIS: usize = 8;
/// So is any, for more than this many.
const MOST_KEPT: usize = 1 << 18;

impl Array {
    /// The `k` greatest elements along `axis` in descending order, or without `largest` the least in ascending order,
    /// and their int64 positions. They are the first `k` of [`sort`](Self::sort) and [`argsort`](Self::argsort), but
    /// take one pass and no sort. An axis with fewer elements is an error.
    pub fn top_k(&self, k: usize, axis: isize, largest: bool) -> (Self, Self) {
        let results = best_of_rows(&self.move_axes(&[axis], &[-1]), k, largest);
        let result = |which: usize| Self::attempt(|| Ok(results.clone()?[which].clone())).move_axes(&[-1], &[axis]);
        (result(0), result(1))
    }

    /// The int64 position of a least float along `axis`, and how far the next least lies above it. If that is zero, the
    /// position is any of those that tie. NaN is passed over. It is quicker than [`top_k`](Self::top_k) of two.
    pub(crate) fn argmin_with_margin(&self, axis: isize) -> (Self, Self) {
        let results = self.term().and_then(|array| two_least(array, resolve_axis(axis, array.rank())?));
        let [least, position, next] = [0, 1, 2].map(|field| Self::attempt(|| Ok(results.clone()?[field].clone())));
        (position.astype(DType::I64), next - least)
    }
}

fn best_of_rows(rows: &Array, k: usize, largest: bool) -> Result<Vec<Term>> {
    let (array, last) = (rows.term()?, rows.rank()? - 1);
    let length = &array.shape()[last];
    if length.known().is_some_and(|length| length < k) {
        return Err(Error::Value(format!("an axis of length {length} has no top {k}")));
    }
    let is_long = length.known().is_none_or(|length| length / SHORT_AXIS >= k);
    let sorted = match is_long && (1..=MOST_KEPT).contains(&k) && !array.is_traced() {
        true => by_heaps(array, k, largest)?,
        false => sort_together(vec![array.clone(), tabulate(array.shape(), |index| index[last].clone())?], largest),
    };
    let Extent::Open(length) = length else {
        return sorted.iter().map(|sorted| window(sorted, &0.into(), &k.into())).collect();
    };
    let (wanted, complaint) = (Term::extent(k), "an axis of length {} has no top {}");
    let (is_enough, details) = (wanted.binary(LessEqual, length), [length, &wanted]);
    let start = Extent::open(&Term::position(0).required(&is_enough, complaint, &details));
    // The start guards the read, but no index is needed to read a row of one element.
    sorted.iter().map(|sorted| window(sorted, &start, &k.into())?.provided(&is_enough, complaint, &details)).collect()
}

/// So many elements of each row, from `start` on.
fn window(rows: &Term, start: &Extent, count: &Extent) -> Result<Term> {
    let last = rows.rank() - 1;
    tabulate(&[&rows.shape()[..last], std::slice::from_ref(count)].concat(), |index| {
        let position = if *start == 0 { index[last].clone() } else { index[last].plus(&start.value()) };
        rows.read(index[..last].iter().chain([&position.bounded(&rows.shape()[last])]))
    })
}

fn by_heaps(array: &Term, k: usize, largest: bool) -> Result<Vec<Term>> {
    let (batch, length) = array.shape().split_at(array.rank() - 1);
    let working = match array.dtype() {
        DType::F16 => DType::F32,
        dtype if dtype.is_float() || dtype == DType::U64 => dtype,
        _ => DType::I64,
    };
    let (rows, k) = (volume(batch)?, Extent::from(k));
    let operands = vec![array.reshaped(&[rows.clone(), length[0].clone()])?.converted(working)?, k.value()];
    let types = [working, DType::I64].map(|dtype| Type::new(dtype, &[rows.clone(), k.clone()]));
    let best = Term::several(Kind::Named(if largest { Named::Greatest } else { Named::Least }), operands, types);
    let shape = [batch, &[k]].concat();
    Ok(vec![best[0].converted(array.dtype())?.reshaped(&shape)?, best[1].reshaped(&shape)?])
}

/// The least element, its position and the next least.
fn two_least(array: &Term, axis: usize) -> Result<Vec<Term>> {
    let (domain, dtype, positions) =
        (Domain::new(array.shape())?, float_result(array.dtype()), index_dtype(&array.shape()[axis]));
    let infinity = Term::constant(Scalar::from_float(dtype, f64::INFINITY));
    let record = vec![array.read(domain.index()).cast(dtype), domain.index()[axis].cast(positions), infinity.clone()];
    let lesser = |other: &Term, own: &Term| other.binary(Less, own).select(other, own);
    let monoid = Monoid::commutative(
        [infinity.clone(), Term::zero(positions), infinity],
        |[least, at, next], [other, other_at, other_next]| {
            let wins = other.binary(Less, &least);
            [
                lesser(&other, &least),
                wins.select(&other_at, &at),
                lesser(&wins.select(&least, &other), &lesser(&other_next, &next)),
            ]
        },
    );
    domain.fold((0..array.rank()).filter(|&kept| kept != axis).collect(), record, monoid, None)
}
