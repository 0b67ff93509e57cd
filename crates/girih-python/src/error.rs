//! From Girih's errors, and from panics, to Python's exceptions.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use girih::Error;
use pyo3::create_exception;
use pyo3::exceptions::{
    PyIndexError, PyKeyboardInterrupt, PyMemoryError, PyNotImplementedError, PyOSError, PyRuntimeError,
    PyRuntimeWarning, PyTypeError, PyValueError,
};
use pyo3::prelude::*;

create_exception!(girih, FormatError, PyValueError, "A file's content is not what its format requires.");
create_exception!(girih, MemoryLimitError, PyMemoryError, "The work cannot be done within the memory limit.");
create_exception!(girih, DeviceError, PyRuntimeError, "A device, or the compiler that it needs, is missing or failed.");
create_exception!(girih, ClusterError, PyRuntimeError, "A cluster could not run its share of the work.");
create_exception!(girih, DeviceWarning, PyRuntimeWarning, "A device is missing or failed, and others did its work.");
pyo3::import_exception!(numpy.linalg, LinAlgError);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Lets `?` take both kinds of error, so that the exception of a traced body passes through the engine unchanged.
pub enum Failure {
    Engine(Error),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Engine(error) => exception(error),
            Failure::Python(error) => error,
        }
    }
}

/// Turns a panic into an error. PyO3 would raise an exception that `except Exception` does not catch.
pub fn guarded<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
        Err(Error::Internal(text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default()).into())
    })
}

/// The error for a name that the Python side should never have passed.
pub fn unknown(name: &str) -> Error {
    Error::Internal(format!("the extension module does not know {name:?}"))
}

fn exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Format { .. } => FormatError::new_err(text),
        Error::Io { path, kind, os_code, message, .. } => os_error(path, kind, os_code, message),
        Error::MemoryLimit(_) => MemoryLimitError::new_err(text),
        Error::Value(_) => PyValueError::new_err(text),
        Error::Type(_) => PyTypeError::new_err(text),
        Error::Index(_) => PyIndexError::new_err(text),
        Error::LinAlg(_) => LinAlgError::new_err(text),
        Error::Device(_) => DeviceError::new_err(text),
        Error::Cluster(_) => ClusterError::new_err(text),
        Error::Unsupported(_) => PyNotImplementedError::new_err(text),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyRuntimeError::new_err(text),
    }
}

/// `OSError` picks its own subclass by the number, so an error that has none is given the one of its kind.
fn os_error(path: PathBuf, kind: ErrorKind, os_code: Option<i32>, message: String) -> PyErr {
    let name = match kind {
        ErrorKind::NotFound => "ENOENT",
        ErrorKind::PermissionDenied => "EACCES",
        ErrorKind::IsADirectory => "EISDIR",
        ErrorKind::NotADirectory => "ENOTDIR",
        ErrorKind::StorageFull => "ENOSPC",
        ErrorKind::QuotaExceeded => "EDQUOT",
        ErrorKind::FileTooLarge => "EFBIG",
        ErrorKind::ReadOnlyFilesystem => "EROFS",
        ErrorKind::InvalidInput => "EINVAL",
        _ => "EIO",
    };
    let number = os_code.map_or_else(|| Python::attach(|py| py.import("errno")?.getattr(name)?.extract()), Ok);
    number.map_or_else(|error| error, |number| PyOSError::new_err((number, message, path.into_os_string())))
}
