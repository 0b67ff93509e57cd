//! Parallel patterns with closures as bodies.
//!
//! A body is not run on the data. It is called with *traced* arrays, which stand for any item, and the operations that
//! it applies to them become the pattern. Patterns nest to any depth, and a body may use any array that it captures.
//! Where a pattern takes or gives [`Arrays`], that is one array or a tuple of them. An error fails the results; for
//! bodies with an error type of their own, see [`dynamic`].
//!
//! ```
//! use girih::Array;
//! use girih::patterns::{group_by, map, until_converged};
//!
//! let points = Array::from_vec(vec![0.0, 1.0, 10.0, 11.0], &[4, 1]);
//! let step = |means: Array| {
//!     let nearest = map(&points, |point| map(&means, |mean| (&point - mean).square().sum(..)).argmin(..));
//!     group_by(nearest, &points, 2).mean()
//! };
//! let means = until_converged(points.at(..2), 1e-6, 100, step);
//! assert_eq!(means.compute()?.to_vec::<f64>(), [0.5, 10.5]);
//! # Ok::<(), girih::Error>(())
//! ```

mod arrays;
mod combine;
mod directory;
pub mod dynamic;
mod grouping;
mod groups;
mod items;
mod lookup;
mod routes;

use girih_ir::BinaryOp;
use girih_tile::{Error, Result};

pub use self::arrays::Arrays;
use self::arrays::rebuild;
pub(crate) use self::arrays::{flatten, owned, rebuild_or_fail};
pub(crate) use self::directory::{Directory, hash};
pub(crate) use self::grouping::Grouping;
pub use self::groups::{GroupBy, group_by, group_by_hash};
pub use self::lookup::lookup;
pub(crate) use self::routes::{Bands, Routes};
use crate::Array;
use crate::terms::{Kind, Term, Type, describe};

/// `body` on each item along the first axis of `inputs`, whose lengths must agree. The results are stacked along a
/// new first axis. The body is traced once for each distinct shape among its results.
///
/// ```
/// use girih::{Array, patterns};
///
/// let rows = Array::from_vec(vec![1.0, 3.0, 2.0, 2.0], &[2, 2]);
/// let shares = patterns::map(&rows, |row| &row / row.sum(..));
/// assert_eq!(shares.compute()?.to_vec::<f64>(), [0.25, 0.75, 0.5, 0.5]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn map<In: Arrays, Out: Arrays>(inputs: In, mut body: impl FnMut(In::Owned) -> Out) -> Out::Owned {
    rebuild_or_fail::<Out>(dynamic::map(&flatten(inputs), &mut |items| Ok(flatten(body(rebuild::<In>(items))))))
}

/// `body` at each index of `shape`. It gets an int64 scalar for each axis, which can be used in [`Array::at`]. If it
/// returns arrays, their axes follow those of `shape`. A length is a number, or an integer scalar that is computed.
///
/// ```
/// use girih::{Array, patterns};
///
/// let x = Array::from_vec(vec![1, 4, 9, 16], &[4]);
/// let steps = patterns::tabulate([3], |[i]| x.at(&i + 1) - x.at(i));
/// assert_eq!(steps.compute()?.to_vec::<i32>(), [3, 5, 7]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn tabulate<const RANK: usize, Out: Arrays>(
    shape: [impl Into<Array>; RANK],
    mut body: impl FnMut([Array; RANK]) -> Out,
) -> Out::Owned {
    let mut traced = |index: &[Array]| Ok(flatten(body(std::array::from_fn(|axis| index[axis].clone()))));
    rebuild_or_fail::<Out>(dynamic::tabulate(&shape.map(Into::into), &mut traced))
}

/// The items along the first axis of `inputs`, combined in order. `combine` takes the earlier and the later, and must
/// be associative, with `identity` as its neutral element. Floats are combined in float64. It is fastest where items that
/// are arrays have one shape and are combined element by element, and the identity is scalar.
///
/// ```
/// use girih::{Array, patterns};
///
/// // Each digit is the map from `x` to `10 x + digit`. Maps compose, though not in any order.
/// let (scales, digits) = (Array::from_vec(vec![10, 10, 10], &[3]), Array::from_vec(vec![4, 0, 7], &[3]));
/// let (_, number) = patterns::reduce((scales, digits), (1, 0), |(a, b), (c, d)| (a * &c, b * c + d));
/// assert_eq!(number.compute()?.item()?.as_integer(), 407);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn reduce<In: Arrays, Out: Arrays<Owned = In::Owned>>(
    inputs: In,
    identity: impl Arrays<Owned = In::Owned>,
    combine: impl FnMut(In::Owned, In::Owned) -> Out,
) -> In::Owned {
    rebuild_or_fail::<In>(dynamic::reduce(&flatten(inputs), &flatten(identity), &mut on_slices::<In, _>(combine)))
}

/// Each item combined with all before it, as by [`reduce`].
///
/// ```
/// use girih::{Array, patterns};
///
/// let records = patterns::scan(Array::from_vec(vec![2, 1, 5, 3], &[4]), 0, |best, next| best.maximum(next));
/// assert_eq!(records.compute()?.to_vec::<i32>(), [2, 2, 5, 5]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn scan<In: Arrays, Out: Arrays<Owned = In::Owned>>(
    inputs: In,
    identity: impl Arrays<Owned = In::Owned>,
    combine: impl FnMut(In::Owned, In::Owned) -> Out,
) -> In::Owned {
    rebuild_or_fail::<In>(dynamic::scan(&flatten(inputs), &flatten(identity), &mut on_slices::<In, _>(combine)))
}

/// The items along the first axis for which `predicate` gives true, in order.
///
/// ```
/// use girih::{Array, patterns};
///
/// let odd = patterns::filter(Array::arange(0, 6, 1), |number| (number % 2).equal(1));
/// assert_eq!(odd.compute()?.to_vec::<i64>(), [1, 3, 5]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn filter<In: Arrays>(inputs: In, mut predicate: impl FnMut(In::Owned) -> Array) -> In::Owned {
    rebuild_or_fail::<In>(dynamic::filter(&flatten(inputs), &mut |items| Ok(vec![predicate(rebuild::<In>(items))])))
}

/// The arrays that `body` gives for each item, end to end along their first axes, which may have any lengths.
///
/// ```
/// use girih::{Array, patterns};
///
/// let counted = patterns::flat_map(Array::from_vec(vec![2, 0, 3], &[3]), |count| Array::arange(0, count, 1));
/// assert_eq!(counted.compute()?.to_vec::<i64>(), [0, 1, 0, 1, 2]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn flat_map<In: Arrays, Out: Arrays>(inputs: In, mut body: impl FnMut(In::Owned) -> Out) -> Out::Owned {
    rebuild_or_fail::<Out>(dynamic::flat_map(&flatten(inputs), &mut |items| Ok(flatten(body(rebuild::<In>(items))))))
}

/// `target` with its items at the integer `positions` replaced by `values`, which are converted to its type and
/// broadcast. Where positions repeat, the last value stays.
///
/// ```
/// use girih::{Array, patterns};
///
/// let marked = patterns::scatter(Array::arange(0, 4, 1), Array::from_vec(vec![3, 1], &[2]), -1);
/// assert_eq!(marked.compute()?.to_vec::<i64>(), [0, -1, 2, -1]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn scatter(target: impl Into<Array>, positions: impl Into<Array>, values: impl Into<Array>) -> Array {
    dynamic::scatter::<Error>(&target.into(), &positions.into(), &values.into(), None).unwrap_or_else(Array::from)
}

/// [`scatter`], where `combine` takes each element that is there and the new one, in order, and gives what stays.
pub fn scatter_with(
    target: impl Into<Array>,
    positions: impl Into<Array>,
    values: impl Into<Array>,
    combine: impl FnMut(Array, Array) -> Array,
) -> Array {
    let combine = &mut on_slices::<Array, _>(combine);
    dynamic::scatter(&target.into(), &positions.into(), &values.into(), Some(combine)).unwrap_or_else(Array::from)
}

/// Rows of several lengths: row `i` is the items of `values` from `offsets[i]` up to `offsets[i + 1]`. The result can be
/// given to [`map`] and [`flat_map`], or indexed by one position. Offsets out of order or out of range are an
/// [`Error::Index`] when their row is computed.
///
/// ```
/// use girih::{Array, patterns};
///
/// let rows = patterns::segments(Array::from_vec(vec![0, 3, 3, 5], &[4]), Array::arange(1, 6, 1));
/// assert_eq!(patterns::map(rows, |row| row.sum(..)).compute()?.to_vec::<i64>(), [6, 0, 9]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn segments(offsets: impl Into<Array>, values: impl Into<Array>) -> Array {
    let (offsets, values) = (offsets.into(), values.into());
    Array::attempt(|| {
        let (offsets, values) = (offsets.term()?, values.term()?);
        match offsets.shape() {
            [count] if *count != 0 && offsets.dtype().is_integer() && values.rank() > 0 => {
                let ty = Type::new(values.dtype(), &[count.combined(BinaryOp::Subtract, &1.into())]);
                Ok(Term::new(Kind::Segments, vec![offsets.clone(), values.clone()], ty))
            }
            shape => Err(Error::Value(format!(
                "segments needs a vector of at least one integer offset and an array of values, not {} of shape {} and {}",
                offsets.dtype(),
                describe(shape),
                describe(values.shape()),
            ))),
        }
    })
}

/// Applies `step` for as long as `condition` gives true, and gives the last state. The step must keep the state's
/// shapes and types. The loop is planned and compiled once, however many rounds it runs.
///
/// ```
/// use girih::{Array, patterns};
///
/// let (power, exponent) =
///     patterns::while_loop((1, 0), |(power, _)| power.less(1000), |(power, exponent)| (power * 2, exponent + 1));
/// assert_eq!(Array::stack(&[power, exponent], 0).compute()?.to_vec::<i64>(), [1024, 10]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn while_loop<State: Arrays, Out: Arrays<Owned = State::Owned>>(
    initial: State,
    mut condition: impl FnMut(State::Owned) -> Array,
    mut step: impl FnMut(State::Owned) -> Out,
) -> State::Owned {
    rebuild_or_fail::<State>(dynamic::while_loop(
        &flatten(initial),
        &mut |state| Ok(condition(rebuild::<State>(state))),
        &mut |state| Ok(flatten(step(rebuild::<State>(state)))),
    ))
}

/// Applies `step` until it moves no element by more than `tolerance`, or `most_rounds` times. An element that is NaN
/// before and after a step has not moved.
pub fn until_converged<State: Arrays, Out: Arrays<Owned = State::Owned>>(
    initial: State,
    tolerance: f64,
    most_rounds: usize,
    mut step: impl FnMut(State::Owned) -> Out,
) -> State::Owned {
    let mut traced = |state: &[Array]| Ok(flatten(step(rebuild::<State>(state))));
    rebuild_or_fail::<State>(dynamic::until_converged(&flatten(initial), tolerance, most_rounds, &mut traced))
}

fn on_slices<In: Arrays, Out: Arrays>(
    mut combine: impl FnMut(In::Owned, In::Owned) -> Out,
) -> impl FnMut(&[Array], &[Array]) -> Result<Vec<Array>> {
    move |earlier, later| Ok(flatten(combine(rebuild::<In>(earlier), rebuild::<In>(later))))
}
