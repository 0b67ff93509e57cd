//! The operations that are one call of the Rust API each.

use girih::random::Generator;
use girih::statistics::{self, Bins, Interpolation};
use girih::{Array, Axes, Padding, Side};
use pyo3::prelude::*;

use crate::error::{Result, guarded, unknown};
use crate::node::{Node, arrays, dtype_named, listed};

/// Each expression gives an array, or after `several` a list of them, and may use `?`.
macro_rules! operations {
    (
        $($name:ident($($parameter:ident: $kind:ty),*) => $build:expr;)*
        => several:
        $($list:ident($($given:ident: $form:ty),*) => $parts:expr;)*
    ) => {
        $(
            #[pyfunction]
            fn $name($($parameter: $kind),*) -> Result<Node> {
                guarded(|| checked($build))
            }
        )*
        $(
            #[pyfunction]
            fn $list($($given: $form),*) -> Result<Vec<Node>> {
                guarded(|| $parts.into_iter().map(checked).collect())
            }
        )*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            $(module.add_function(wrap_pyfunction!($list, module)?)?;)*
            Ok(())
        }
    };
}

/// The axes of a reduction, and whether it keeps them.
type Reduced = (Option<Vec<isize>>, bool);
/// A generator's seed, and how many arrays it has given.
type State = (u64, u64);

operations! {
    linspace(start: &Node, stop: &Node, count: usize, endpoint: bool) => {
        Array::linspace(&start.0, &stop.0, count, endpoint)
    };
    tril(x: &Node, diagonal: isize) => x.0.tril(diagonal);
    triu(x: &Node, diagonal: isize) => x.0.triu(diagonal);
    diag(x: &Node, diagonal: isize) => x.0.diag(diagonal);
    clip_below(x: &Node, least: &Node) => x.0.clip_below(&least.0);
    clip_above(x: &Node, greatest: &Node) => x.0.clip_above(&greatest.0);
    array_equal(x: &Node, other: &Node, equal_nan: bool) => x.0.array_equal(&other.0, equal_nan);
    isclose(x: &Node, other: &Node, relative: f64, absolute: f64) => x.0.isclose(&other.0, relative, absolute);

    move_axes(x: &Node, sources: Vec<isize>, destinations: Vec<isize>) => x.0.move_axes(&sources, &destinations);
    roll(x: &Node, axis: isize, shift: &Node) => x.0.roll(&shift.0, axis);
    tile(x: &Node, counts: Vec<usize>) => x.0.tile(&counts);
    repeat(x: &Node, axis: isize, counts: &Node) => x.0.repeat(&counts.0, axis);
    prepend(x: &Node, axis: isize, value: &Node) => x.0.prepend(&value.0, axis);
    pad(x: &Node, axis: isize, widths: (usize, usize), mode: &str, values: (Node, Node)) => {
        x.0.pad(widths.0, widths.1, &padding(mode, values)?, axis)
    };
    with_least_rank(x: &Node, rank: usize) => x.0.with_least_rank(rank);
    hstack(parts: Vec<Node>) => Array::hstack(&arrays(parts));
    vstack(parts: Vec<Node>) => Array::vstack(&arrays(parts));
    column_stack(parts: Vec<Node>) => Array::column_stack(&arrays(parts));
    diff(x: &Node, axis: isize) => x.0.diff(axis);
    take_along_axis(x: &Node, axis: isize, positions: &Node) => x.0.take_along_axis(&positions.0, axis);

    sort(x: &Node, axis: isize, descending: bool) => x.0.sort(axis, descending);
    argsort(x: &Node, axis: isize, descending: bool) => x.0.argsort(axis, descending);
    cumulative_sum(x: &Node, axis: isize) => x.0.cumulative_sum(axis);
    cumulative_prod(x: &Node, axis: isize) => x.0.cumulative_prod(axis);
    nancumsum(x: &Node, axis: isize) => x.0.nancumsum(axis);
    nancumprod(x: &Node, axis: isize) => x.0.nancumprod(axis);
    ptp(x: &Node, axes: Reduced) => x.0.ptp(reduced(axes));
    logsumexp(x: &Node, axes: Reduced) => x.0.logsumexp(reduced(axes));
    digitize(x: &Node, edges: &Node, holds_upper: bool) => x.0.digitize(&edges.0, holds_upper);
    interpolate(x: &Node, points: &Node, heights: &Node, left: Option<&Node>, right: Option<&Node>) => {
        x.0.interpolate(&points.0, &heights.0, inner(left), inner(right))
    };
    isin(x: &Node, others: &Node) => x.0.isin(&others.0);
    search_sorted(x: &Node, values: &Node, right: bool) => {
        x.0.search_sorted(&values.0, if right { Side::Right } else { Side::Left })
    };

    covariance(x: &Node, axis: isize, correction: f64) => statistics::covariance(&x.0, axis, correction);
    correlation(x: &Node, axis: isize) => statistics::correlation(&x.0, axis);
    weighted_mean(x: &Node, weights: &Node, axes: Reduced) => {
        statistics::weighted_mean(&x.0, &weights.0, reduced(axes))
    };
    bincount(x: &Node, weights: Option<&Node>, least: usize) => statistics::bincount(&x.0, inner(weights), least);
    quantiles(x: &Node, shares: Vec<f64>, axes: Reduced, method: &str, skips_nan: bool) => {
        let quantiles = if skips_nan { statistics::nanquantiles } else { statistics::quantiles };
        quantiles(&x.0, &shares, reduced(axes), interpolation(method)?)
    };

    random_floats(state: State, name: &str, shape: Vec<usize>, dtype: &str) => match name {
        "uniform" => generator(state).uniform(&shape, dtype_named(dtype)?),
        "normal" => generator(state).normal(&shape, dtype_named(dtype)?),
        "exponential" => generator(state).exponential(&shape, dtype_named(dtype)?),
        _ => unknown(name).into(),
    };
    random_integers(state: State, least: i128, greatest: i128, shape: Vec<usize>, dtype: &str) => {
        generator(state).integers(least..=greatest, &shape, dtype_named(dtype)?)
    };
    shuffled(state: State, items: &Node) => generator(state).shuffled(&items.0);
    choice(state: State, items: &Node, shape: Vec<usize>, replace: bool, weights: Option<&Node>) => {
        generator(state).choice(&items.0, &shape, replace, inner(weights))
    };

    => several:
    broadcast_arrays(parts: Vec<Node>) => Array::broadcast_arrays(&arrays(parts))?;
    split(x: &Node, axis: isize, parts: usize, exactly: bool) => x.0.split(parts, exactly, axis)?;
    split_at(x: &Node, axis: isize, points: Vec<isize>) => x.0.split_at(&points, axis);
    nonzero(x: &Node) => x.0.nonzero()?;
    compressed_rows(x: &Node) => girih::internal::compressed_rows(&x.0)?;
    stored_entries(x: &Node) => girih::internal::stored_entries(&x.0)?;
    top_k(x: &Node, axis: isize, k: usize, largest: bool) => <[Array; 2]>::from(x.0.top_k(k, axis, largest));
    unique(x: &Node, equal_nan: bool) => {
        let unique = x.0.unique(equal_nan);
        [unique.values(), unique.indices(), unique.inverse(), unique.counts()]
    };
    histogram(x: &Node, count: usize, range: Option<(f64, f64)>, edges: Option<&Node>, weights: Option<&Node>) => {
        let even = range.map_or(Bins::Count(count), |(low, high)| Bins::Range(count, low, high));
        let bins = edges.map_or(even, |edges| Bins::Edges(edges.0.clone()));
        let histogram = statistics::histogram(&x.0, bins, inner(weights));
        [histogram.density(), histogram.counts, histogram.edges]
    };
}

fn checked(array: Array) -> Result<Node> {
    array.check()?;
    Ok(Node(array))
}

fn reduced((axes, keep_dims): Reduced) -> Axes {
    listed(axes).keep_dims(keep_dims)
}

fn inner(node: Option<&Node>) -> Option<&Array> {
    node.map(|node| &node.0)
}

fn generator((seed, draws): State) -> Generator {
    Generator::new(seed).skip(draws)
}

fn padding(name: &str, (before, after): (Node, Node)) -> girih::Result<Padding> {
    match name {
        "constant" => Ok(Padding::Constant(before.0, after.0)),
        "edge" => Ok(Padding::Edge),
        "reflect" => Ok(Padding::Reflect),
        "symmetric" => Ok(Padding::Symmetric),
        "wrap" => Ok(Padding::Wrap),
        _ => Err(unknown(name)),
    }
}

fn interpolation(name: &str) -> girih::Result<Interpolation> {
    match name {
        "linear" => Ok(Interpolation::Linear),
        "lower" => Ok(Interpolation::Lower),
        "higher" => Ok(Interpolation::Higher),
        "nearest" => Ok(Interpolation::Nearest),
        "midpoint" => Ok(Interpolation::Midpoint),
        _ => {
            Err(girih::Error::Value(format!("method must be linear, lower, higher, nearest or midpoint, not {name:?}")))
        }
    }
}
