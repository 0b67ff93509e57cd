//! The patterns, with Python functions as bodies. A body takes a list of nodes and gives a list.

use girih::Array;
use girih::patterns::{dynamic, group_by};
use pyo3::prelude::*;

use crate::error::{Result, guarded, unknown};
use crate::node::{Node, arrays};

fn nodes(arrays: &[Array]) -> Vec<Node> {
    arrays.iter().cloned().map(Node).collect()
}

fn call(body: &Bound<'_, PyAny>, arguments: &[Array]) -> Result<Vec<Array>> {
    Ok(arrays(body.call1((nodes(arguments),))?.extract()?))
}

/// The body gets the fields of the earlier record, followed by those of the later.
fn combining(body: &Bound<'_, PyAny>) -> impl FnMut(&[Array], &[Array]) -> Result<Vec<Array>> {
    move |earlier, later| call(body, &[earlier, later].concat())
}

fn trace(pattern: impl FnOnce() -> Result<Vec<Array>>) -> Result<Vec<Node>> {
    guarded(pattern).map(|results| nodes(&results))
}

#[pyfunction]
pub fn map(body: &Bound<'_, PyAny>, inputs: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::map(&arrays(inputs), &mut |items| call(body, items)))
}

#[pyfunction]
pub fn tabulate(body: &Bound<'_, PyAny>, shape: Vec<usize>) -> Result<Vec<Node>> {
    trace(|| dynamic::tabulate(&shape, &mut |index| call(body, index)))
}

#[pyfunction]
pub fn reduce(body: &Bound<'_, PyAny>, inputs: Vec<Node>, identity: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::reduce(&arrays(inputs), &arrays(identity), &mut combining(body)))
}

#[pyfunction]
pub fn reduce_groups(
    body: &Bound<'_, PyAny>,
    keys: &Node,
    values: Vec<Node>,
    size: usize,
    identity: Vec<Node>,
) -> Result<Vec<Node>> {
    trace(|| dynamic::reduce_groups(&keys.0, &arrays(values), size, &arrays(identity), &mut combining(body)))
}

#[pyfunction]
pub fn aggregate_groups(name: &str, keys: &Node, values: &Node, size: usize) -> Result<Node> {
    let groups = group_by(&keys.0, &values.0, size);
    Node::build(|| match name {
        "count" => groups.count(),
        "sum" => groups.sum(),
        "mean" => groups.mean(),
        "min" => groups.min(),
        "max" => groups.max(),
        _ => unknown(name).into(),
    })
}

/// The condition gives one node, not a list.
#[pyfunction]
pub fn while_loop(condition: &Bound<'_, PyAny>, step: &Bound<'_, PyAny>, initial: Vec<Node>) -> Result<Vec<Node>> {
    let mut holds = |state: &[Array]| Ok(condition.call1((nodes(state),))?.extract::<Node>().map_err(PyErr::from)?.0);
    trace(|| dynamic::while_loop(&arrays(initial), &mut holds, &mut |state| call(step, state)))
}

#[pyfunction]
pub fn until_converged(
    step: &Bound<'_, PyAny>,
    initial: Vec<Node>,
    tolerance: f64,
    rounds: usize,
) -> Result<Vec<Node>> {
    trace(|| dynamic::until_converged(&arrays(initial), tolerance, rounds, &mut |state| call(step, state)))
}
