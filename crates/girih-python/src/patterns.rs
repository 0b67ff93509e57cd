//! The patterns, with Python functions as bodies. A body takes a list of nodes and gives a list.

use girih::Array;
use girih::patterns::{self, GroupBy, dynamic, group_by, group_by_hash};
use pyo3::prelude::*;

use crate::error::{Result, guarded, unknown};
use crate::node::{Node, arrays};

fn nodes(arrays: &[Array]) -> Vec<Node> {
    arrays.iter().cloned().map(Node).collect()
}

pub fn call(body: &Bound<'_, PyAny>, arguments: &[Array]) -> Result<Vec<Array>> {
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
pub fn tabulate(body: &Bound<'_, PyAny>, shape: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::tabulate(&arrays(shape), &mut |index| call(body, index)))
}

#[pyfunction]
pub fn reduce(body: &Bound<'_, PyAny>, inputs: Vec<Node>, identity: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::reduce(&arrays(inputs), &arrays(identity), &mut combining(body)))
}

#[pyfunction]
pub fn scan(body: &Bound<'_, PyAny>, inputs: Vec<Node>, identity: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::scan(&arrays(inputs), &arrays(identity), &mut combining(body)))
}

#[pyfunction]
pub fn filter(predicate: &Bound<'_, PyAny>, inputs: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::filter(&arrays(inputs), &mut |items| call(predicate, items)))
}

#[pyfunction]
pub fn flat_map(body: &Bound<'_, PyAny>, inputs: Vec<Node>) -> Result<Vec<Node>> {
    trace(|| dynamic::flat_map(&arrays(inputs), &mut |items| call(body, items)))
}

#[pyfunction]
pub fn scatter(target: &Node, positions: &Node, values: &Node, combine: Option<&Bound<'_, PyAny>>) -> Result<Node> {
    let mut combine = combine.map(combining);
    guarded(|| dynamic::scatter(&target.0, &positions.0, &values.0, combine.as_mut().map(|body| body as _)).map(Node))
}

#[pyfunction]
pub fn segments(offsets: &Node, values: &Node) -> Result<Node> {
    Node::build(|| patterns::segments(&offsets.0, &values.0))
}

#[pyfunction]
pub fn lookup(keys: &Node, queries: &Node) -> Result<Node> {
    Node::build(|| patterns::lookup(&keys.0, &queries.0))
}

/// The groups of some keys, which any values can then be folded by.
#[pyclass(frozen, module = "girih._girih")]
pub struct Groups(pub GroupBy);

#[pymethods]
impl Groups {
    #[new]
    fn new(keys: &Node, size: Option<&Node>) -> Result<Self> {
        let keys = &keys.0;
        guarded(|| Ok(Self(size.map_or_else(|| group_by_hash(keys, keys), |size| group_by(keys, keys, &size.0)))))
    }

    fn aggregate(&self, name: &str, values: &Node) -> Result<Node> {
        Node::build(|| match (name, self.0.of(&values.0)) {
            ("keys", groups) => groups.keys(),
            ("count", groups) => groups.count(),
            ("sum", groups) => groups.sum(),
            ("mean", groups) => groups.mean(),
            ("min", groups) => groups.min(),
            ("max", groups) => groups.max(),
            _ => unknown(name).into(),
        })
    }

    fn reduce(&self, body: &Bound<'_, PyAny>, values: Vec<Node>, identity: Vec<Node>) -> Result<Vec<Node>> {
        trace(|| dynamic::reduce_groups(&self.0, &arrays(values), &arrays(identity), &mut combining(body)))
    }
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
