//! Linear algebra, by the names of the Rust API.

use girih::Array;
use girih::linalg::{self, MatrixNorm, Pairs, TruncatedSvd};
use pyo3::prelude::*;

use crate::error::{Result, guarded, unknown};
use crate::node::{Node, arrays, listed};
use crate::work::perform;

/// Any function of arrays and integers. An array that is optional comes last.
#[pyfunction]
pub fn linear_algebra(name: &str, operands: Vec<Node>, integers: Vec<isize>) -> Result<Vec<Node>> {
    let operands = arrays(operands);
    nodes(|| match (name, &operands[..], &integers[..]) {
        ("cholesky", [x], []) => vec![linalg::cholesky(x)],
        ("cross", [x, y], &[axis]) => vec![linalg::cross(x, y, axis)],
        ("det", [x], []) => vec![linalg::det(x)],
        ("diagonal", [x], &[offset]) => vec![linalg::diagonal(x, offset)],
        ("dot", [x, y], []) => vec![linalg::dot(x, y)],
        ("eigh", [x], []) => <[Array; 2]>::from(linalg::eigh(x)).into(),
        ("eigvalsh", [x], []) => vec![linalg::eigvalsh(x)],
        ("inner", [x, y], []) => vec![linalg::inner(x, y)],
        ("inv", [x], []) => vec![linalg::inv(x)],
        ("kron", [x, y], []) => vec![linalg::kron(x, y)],
        ("matrix_power", [x], &[power]) => vec![linalg::matrix_power(x, power as i64)],
        ("matrix_rank", [x, tolerance @ ..], []) => vec![linalg::matrix_rank(x, tolerance.first())],
        ("outer", [x, y], []) => vec![linalg::outer(x, y)],
        ("pinv", [x, tolerance @ ..], []) => vec![linalg::pinv(x, tolerance.first())],
        ("qr", [x], []) => <[Array; 2]>::from(linalg::qr(x)).into(),
        ("qr_complete", [x], []) => <[Array; 2]>::from(linalg::qr_complete(x)).into(),
        ("slogdet", [x], []) => <[Array; 2]>::from(linalg::slogdet(x)).into(),
        ("solve", [x, y], []) => vec![linalg::solve(x, y)],
        ("svd", [x], []) => <[Array; 3]>::from(linalg::svd(x)).into(),
        ("svd_full", [x], []) => <[Array; 3]>::from(linalg::svd_full(x)).into(),
        ("svdvals", [x], []) => vec![linalg::svdvals(x)],
        ("trace", [x], &[offset]) => vec![linalg::trace(x, offset)],
        ("vecdot", [x, y], &[axis]) => vec![linalg::vecdot(x, y, axis)],
        _ => vec![unknown(name).into()],
    })
}

fn nodes(build: impl FnOnce() -> Vec<Array>) -> Result<Vec<Node>> {
    guarded(|| build().into_iter().map(|result| Node::build(|| result)).collect())
}

#[pyfunction]
pub fn lstsq(matrix: &Node, sides: &Node, tolerance: Option<f64>) -> Result<Vec<Node>> {
    nodes(|| {
        let fit = linalg::lstsq(&matrix.0, &sides.0, tolerance);
        vec![fit.solution, fit.residuals, fit.rank, fit.singular_values]
    })
}

#[pyfunction]
pub fn tensordot(left: &Node, right: &Node, left_axes: Vec<isize>, right_axes: Vec<isize>) -> Result<Node> {
    Node::build(|| linalg::tensordot(&left.0, &right.0, &left_axes, &right_axes))
}

#[pyfunction]
pub fn einsum(subscripts: &str, operands: Vec<Node>) -> Result<Node> {
    Node::build(|| linalg::einsum(subscripts, &arrays(operands)))
}

#[pyfunction]
pub fn vector_norm(x: &Node, axes: Option<Vec<isize>>, keep_dims: bool, order: f64) -> Result<Node> {
    Node::build(|| linalg::vector_norm(&x.0, listed(axes).keep_dims(keep_dims), order))
}

#[pyfunction]
pub fn matrix_norm(x: &Node, order: &str) -> Result<Node> {
    let kind = match order {
        "fro" => MatrixNorm::Frobenius,
        "nuc" => MatrixNorm::Nuclear,
        "2" => MatrixNorm::Spectral,
        "-2" => MatrixNorm::LeastSingularValue,
        "1" => MatrixNorm::GreatestColumn,
        "-1" => MatrixNorm::LeastColumn,
        "inf" => MatrixNorm::GreatestRow,
        "-inf" => MatrixNorm::LeastRow,
        _ => return Err(unknown(order).into()),
    };
    Node::build(|| linalg::matrix_norm(&x.0, kind))
}

/// The factors; the error and whether it converged; and the method, passes and nodes.
type Truncated = ([Node; 3], (f64, bool), (String, usize, usize));

#[pyfunction]
pub fn truncated_svd(
    py: Python<'_>,
    matrix: Node,
    k: Option<usize>,
    tol: Option<f64>,
    method: &str,
    seed: u64,
    max_passes: Option<usize>,
) -> Result<Truncated> {
    let request = match (k, tol) {
        (Some(count), None) => TruncatedSvd::to_rank(count),
        (None, Some(tolerance)) => TruncatedSvd::to_tolerance(tolerance),
        _ => return Err(girih::Error::Value("give either k or tol".into()).into()),
    };
    let request = max_passes.into_iter().fold(request.method(method.parse()?).seed(seed), TruncatedSvd::max_passes);
    let found = perform(py, move || request.of(&matrix.0))?;
    let how = (found.method.to_string(), found.passes, found.nodes);
    Ok(([found.left, found.values, found.right].map(Node), (found.error, found.converged), how))
}

/// `groups` has the labels of both sets of rows. A set whose size depends on the data is computed now.
#[pyfunction]
pub fn pairs(
    py: Python<'_>,
    sets: (Node, Option<Node>),
    metric: &str,
    threshold: Option<f64>,
    top_k: Option<usize>,
    groups: Option<(Node, Node)>,
    upper: bool,
) -> Result<Node> {
    let search = threshold.into_iter().fold(Pairs::new(metric.parse()?).upper(upper), Pairs::threshold);
    let search = top_k.into_iter().fold(search, Pairs::top_k);
    let search = groups.into_iter().fold(search, |search, (own, other)| search.groups(&own.0, &other.0));
    let (Node(data), others) = sets;
    let found = move || others.map_or_else(|| search.of(&data), |others| search.between(&data, &others.0));
    perform(py, move || found().check().cloned()).map(Node)
}
