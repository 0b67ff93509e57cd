//! The advisor, and functions that are lifted from their source.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use girih::internal::Canvas;
use girih::{Error, Scalar};
use girih_advisor::Advisor;
use girih_advisor::lift::{self, Argument, Definition, Meaning, Raised, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Result, guarded};
use crate::memory::{Computed, borrowed_tile};
use crate::node::{Node, dtype_named};
use crate::work::perform;

/// A function's text, its file, and the line on which the text starts.
type Source = (String, String, usize);

#[derive(FromPyObject)]
enum Answer {
    Library(String),
    Function(usize, Source),
}

/// The advice as text, and as JSON.
#[pyfunction]
pub fn advise(py: Python<'_>, path: PathBuf, include: Vec<PathBuf>, define: Vec<String>) -> Result<(String, String)> {
    let advisor = define.into_iter().fold(include.into_iter().fold(Advisor::new(), Advisor::include), Advisor::define);
    perform(py, move || advisor.advise(path).map(|advice| (advice.to_string(), advice.to_json())))
}

/// One value for a call, which takes it.
#[pyclass(frozen, module = "girih._girih")]
pub struct Input(Mutex<Option<Argument>>);

#[pymethods]
impl Input {
    #[staticmethod]
    fn number(dtype: &str, bits: u64, is_python: bool) -> Result<Self> {
        Ok(Argument::Number(Scalar::from_bits(dtype_named(dtype)?, bits), is_python).into())
    }

    #[staticmethod]
    fn read_only(node: Node) -> Self {
        Argument::ReadOnly(node.0).into()
    }

    /// `None` if the elements are read-only, misaligned or in the other byte order.
    #[staticmethod]
    fn writable(ndarray: &Bound<'_, PyAny>, dtype: &str) -> Result<Option<Self>> {
        let is_writable = ndarray.getattr("flags")?.getattr("writeable")?.is_truthy()?;
        // SAFETY: NumPy says that the elements can be written, and `parallel` documents that nothing else may use them
        // during a call.
        let canvas = borrowed_tile(ndarray, dtype)?.filter(|_| is_writable).map(|tile| unsafe { Canvas::over(tile) });
        Ok(canvas.map(|canvas| Argument::Writable(canvas).into()))
    }

    #[staticmethod]
    fn other(what: String) -> Self {
        Argument::Other(what).into()
    }
}

impl From<Argument> for Input {
    fn from(argument: Argument) -> Self {
        Self(Mutex::new(Some(argument)))
    }
}

#[pyclass(frozen, module = "girih._girih")]
pub struct Lifted(Arc<lift::Lifted>);

#[pymethods]
impl Lifted {
    /// `surroundings` takes a function's number and a dotted name, and gives a library's full name, a function's number and
    /// source, or `None`.
    #[new]
    fn new(source: Source, surroundings: &Bound<'_, PyAny>) -> Result<Self> {
        let (definition, mut failure) =
            (|(text, file, first_line): Source| Definition { text, file, first_line }, None);
        let meaning =
            &mut |number: usize, name: &str| match surroundings.call1((number, name)).and_then(|own| own.extract()) {
                Ok(Some(Answer::Library(name))) => Ok(Meaning::Library(name)),
                Ok(Some(Answer::Function(number, source))) => Ok(Meaning::Function(number, definition(source))),
                Ok(None) => Ok(Meaning::Value),
                Err(error) => {
                    failure = Some(error);
                    Err(Error::Cancelled)
                }
            };
        let lifted = guarded(|| lift::Lifted::new(definition(source), meaning));
        failure.map_or(Ok(()), Err)?;
        Ok(Self(Arc::new(lifted?)))
    }

    fn inputs(&self) -> Vec<(Option<usize>, String)> {
        self.0.inputs()
    }

    /// What was returned or raised, as a tuple that starts with its kind.
    fn call(&self, py: Python<'_>, inputs: Vec<PyRef<'_, Input>>) -> Result<Py<PyAny>> {
        let (lifted, arguments) =
            (self.0.clone(), inputs.iter().filter_map(|input| input.0.lock().ok()?.take()).collect());
        Ok(match perform(py, move || lifted.call(arguments))? {
            Ok(value) => converted(py, value),
            Err(Raised { function, name, message }) => ("raised", function, name, message).into_py_any(py),
        }?)
    }

    /// As text, and as JSON.
    fn advice(&self, py: Python<'_>) -> Result<(String, String)> {
        let lifted = self.0.clone();
        perform(py, move || Ok(lifted.advice())).map(|advice| (advice.to_string(), advice.to_json()))
    }
}

fn converted(py: Python<'_>, value: Value) -> PyResult<Py<PyAny>> {
    match value {
        Value::Nothing => ("nothing",).into_py_any(py),
        Value::Number(value, is_python) => ("number", value.dtype().name(), value.bits(), is_python).into_py_any(py),
        Value::Input(position) => ("input", position).into_py_any(py),
        Value::Array(number, array) => ("array", number, Computed(array)).into_py_any(py),
        Value::Slice(whole, start, end) => ("slice", converted(py, *whole)?, start, end).into_py_any(py),
        Value::Tuple(items) => {
            ("tuple", items.into_iter().map(|item| converted(py, item)).collect::<PyResult<Vec<_>>>()?).into_py_any(py)
        }
    }
}
