//! The calls that read, compute or write, and what they report.

use std::ffi::OsString;
use std::path::PathBuf;

use girih::internal::{in_one_session, is_trifling};
use girih::{DType, OpenOptions};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Result, guarded};
use crate::memory::Computed;
use crate::node::{Node, arrays};
use crate::work::{last_report, perform, perform_here, prepend_report};

/// The keywords of `girih.open`.
#[derive(Default, FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    key: Option<String>,
    columns: Option<Vec<String>>,
    decode: Option<bool>,
    header: Option<bool>,
    row_names: Option<bool>,
    delimiter: Option<char>,
    decimal: Option<char>,
}

#[pyfunction]
pub fn open(py: Python<'_>, paths: Vec<PathBuf>, reading: Option<Reading>) -> Result<Node> {
    let Reading { key, columns, decode, header, row_names, delimiter, decimal } = reading.unwrap_or_default();
    let options = key.into_iter().fold(OpenOptions::new(), OpenOptions::key);
    let options = columns.into_iter().fold(options, OpenOptions::columns);
    let options = decode.into_iter().fold(options, OpenOptions::decode);
    let options = header.into_iter().fold(options, OpenOptions::header);
    let options = row_names.into_iter().fold(options, OpenOptions::row_names);
    let options = delimiter.into_iter().fold(options, OpenOptions::delimiter);
    let options = decimal.into_iter().fold(options, OpenOptions::decimal);
    perform(py, move || options.open_all(&paths)).map(Node)
}

#[pyfunction]
pub fn compute(py: Python<'_>, nodes: Vec<Node>) -> Result<Vec<Computed>> {
    let arrays = arrays(nodes);
    // In one session, the question and the work share a look at the environment.
    let at_once = || is_trifling(&arrays).then(|| perform_here(py, || girih::compute(&arrays)));
    let results = in_one_session(at_once).unwrap_or_else(|| perform(py, move || girih::compute(&arrays)))?;
    Ok(results.into_iter().map(Computed).collect())
}

/// The one element of an array, as Python's own bool, int or float.
#[pyfunction]
pub fn compute_item(py: Python<'_>, node: Node) -> Result<Bound<'_, PyAny>> {
    let item = compute(py, vec![Node(node.0.to_dense())])?[0].0.item()?;
    Ok(match item.dtype() {
        DType::Bool => item.is_true().into_bound_py_any(py),
        dtype if dtype.is_float() => item.as_f64().into_bound_py_any(py),
        _ => item.as_integer().into_bound_py_any(py),
    }?)
}

#[pyfunction]
pub fn persist(py: Python<'_>, node: Node) -> Result<Node> {
    perform(py, move || node.0.persist()).map(Node)
}

#[pyfunction]
pub fn save(py: Python<'_>, path: PathBuf, node: Node) -> Result<()> {
    perform(py, move || girih::save(path, &node.0))
}

/// The plan's text, loops, peak memory, bytes read and flops, and the source of its kernels if that is wanted.
#[pyfunction]
pub fn explain(py: Python<'_>, nodes: Vec<Node>, source: bool) -> Result<(String, usize, u64, u64, f64, Vec<String>)> {
    let plan = perform(py, move || girih::explain(&arrays(nodes)))?;
    let sources = guarded::<_, girih::Error>(|| Ok(if source { plan.sources() } else { Vec::new() }))?;
    Ok((plan.to_string(), plan.loops(), plan.peak_memory(), plan.bytes_read(), plan.flops(), sources))
}

/// Runs the `girih` command, which handles Ctrl-C and shows progress by itself, and gives its exit status.
#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> Result<u8> {
    py.detach(|| guarded(|| Ok(girih_cli::run(arguments))))
}

#[pyclass(frozen, module = "girih._girih")]
pub struct Report(girih::Report);

#[pymethods]
impl Report {
    fn to_json(&self) -> Result<String> {
        guarded(|| Ok(self.0.to_json()))
    }

    fn to_html(&self) -> Result<String> {
        guarded(|| Ok(self.0.to_html()))
    }
}

/// As plans and errors spell it.
#[pyfunction]
pub fn format_bytes(count: f64) -> String {
    girih::internal::format_bytes(count as u64)
}

#[pyfunction]
pub fn last_run() -> Option<Report> {
    last_report().map(Report)
}

#[pyfunction]
pub fn begin_last_run_with(earlier: &Report) {
    prepend_report(earlier.0.clone());
}
