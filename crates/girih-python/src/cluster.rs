//! The driver's side of a cluster. The engine calls an object of `girih.spark._cluster`, from any of its threads.

use std::ffi::OsString;
use std::os::fd::{IntoRawFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih::internal::Region;
use girih::internal::cluster::{self, Capacity, Defaults, Errand, Held, Span, Status, Underway};
use girih::{Error, Options, Settings};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::error::{Result, guarded};
use crate::node::{Node, arrays};
use crate::work::perform;

#[derive(Debug)]
struct Proxy {
    object: Py<PyAny>,
    defaults: Defaults,
}

/// An object of Python's, as the value of the `cluster` option.
#[pyclass(frozen, module = "girih._girih")]
pub struct Cluster(pub Arc<dyn cluster::Cluster>);

#[pymethods]
impl Cluster {
    /// Without `task_memory`, so many `tasks` share what this machine would give one call.
    #[new]
    fn new(
        object: Py<PyAny>,
        options: Vec<(String, String)>,
        task_memory: Option<usize>,
        tasks: usize,
    ) -> Result<Self> {
        for (name, text) in &options {
            let checked = Options::new().set(name, text);
            checked.map_err(|cause| Error::Value(format!("spark.girih.{name}: {cause}")))?;
        }
        let alone = || Options::new().cluster(None).scope(Settings::current).map(|settings| settings.memory());
        let task_memory = task_memory.map_or_else(|| alone().map(|memory| (memory / tasks.max(1)).max(1)), Ok)?;
        Ok(Self(Arc::new(Proxy { object, defaults: Defaults { options, task_memory } })))
    }
}

fn failed(py: Python<'_>, error: &PyErr) -> Error {
    Error::Cluster(error.value(py).to_string())
}

fn call<'py, T>(py: Python<'py>, object: &Py<PyAny>, name: &str, arguments: impl PyCallArgs<'py>) -> girih::Result<T>
where
    T: FromPyObjectOwned<'py>,
{
    let result = object.bind(py).call_method1(name, arguments).and_then(|result| result.extract().map_err(Into::into));
    result.map_err(|error| failed(py, &error))
}

fn object(held: &Held) -> &Py<PyAny> {
    held.downcast_ref().expect("this cluster holds only objects of Python's")
}

fn objects(held: &[Held]) -> Vec<&Py<PyAny>> {
    held.iter().map(object).collect()
}

fn held(object: Py<PyAny>) -> Held {
    Arc::new(object)
}

fn copies(records: Vec<PyBackedBytes>) -> Vec<Vec<u8>> {
    records.into_iter().map(|record| record.to_vec()).collect()
}

impl cluster::Cluster for Proxy {
    fn defaults(&self) -> &Defaults {
        &self.defaults
    }

    fn capacity(&self) -> girih::Result<Capacity> {
        let (identity, slots, task_cores, result_bytes, small_bytes) =
            Python::attach(|py| call(py, &self.object, "capacity", ()))?;
        Ok(Capacity { identity, slots, task_cores, result_bytes, small_bytes })
    }

    fn shared_folder(&self, spill_dir: &Path, is_chosen: bool) -> girih::Result<Option<PathBuf>> {
        Python::attach(|py| call(py, &self.object, "shared_folder", (spill_dir, is_chosen)))
    }

    fn start(&self, errand: Errand<'_>) -> girih::Result<Box<dyn Underway>> {
        let job = Python::attach(|py| match errand {
            Errand::Work { name, order, parts, feeds, keeps } => {
                call(py, &self.object, "work", (name, order, parts, objects(feeds), keeps))
            }
            Errand::Fetch { held, part } => call(py, &self.object, "fetch", (object(held), part)),
        });
        Ok(Box::new(Job(job?)))
    }

    fn send(&self, records: Vec<Vec<u8>>) -> girih::Result<Held> {
        Python::attach(|py| call(py, &self.object, "send", (records,))).map(held)
    }

    fn route(&self, sources: &[Held], table: &[u8], parts: usize) -> girih::Result<Held> {
        Python::attach(|py| call(py, &self.object, "route", (objects(sources), table, parts))).map(held)
    }
}

struct Job(Py<PyAny>);

impl Underway for Job {
    fn poll(&mut self) -> girih::Result<Status> {
        Python::attach(|py| match call(py, &self.0, "wait", ())? {
            Some(done) => Ok(Status::Running(done)),
            None => {
                let (records, kept): (_, Option<Py<PyAny>>) = call(py, &self.0, "outcome", ())?;
                Ok(Status::Ended(copies(records), kept.map(held)))
            }
        })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Whatever keeps a job from being cancelled has ended it too.
        let _: girih::Result<Py<PyAny>> = Python::attach(|py| call(py, &self.0, "cancel", ()));
    }
}

#[pyclass(frozen, module = "girih._girih")]
pub struct Gathering(cluster::Gathering);

#[pymethods]
impl Gathering {
    #[new]
    fn new(py: Python<'_>) -> Result<Self> {
        perform(py, cluster::begin_gathering).map(Self)
    }

    #[getter]
    fn terms(&self) -> &[u8] {
        &self.0.terms
    }

    #[getter]
    fn keeps(&self) -> bool {
        self.0.keeps()
    }

    fn finish(&self, replies: Vec<PyBackedBytes>, kept: Option<Py<PyAny>>) -> Result<Vec<(String, Node)>> {
        let arrays = guarded(|| cluster::finish_gathering(&self.0, copies(replies), kept.map(held)))?;
        Ok(arrays.into_iter().map(|(name, array)| (name, Node(array))).collect())
    }
}

/// The start and the stop along each axis.
pub type Bounds = Vec<(usize, usize)>;

pub fn region(bounds: Bounds) -> Region {
    bounds.into_iter().map(|(start, stop)| Span::new(start, stop)).collect()
}

#[pyclass(frozen, module = "girih._girih")]
pub struct Scattering(cluster::Scattering);

#[pymethods]
impl Scattering {
    #[new]
    fn new(py: Python<'_>, nodes: Vec<Node>, needs: Vec<Vec<(usize, Bounds)>>) -> Result<Self> {
        let boxes = |boxes: Vec<_>| boxes.into_iter().map(|(array, bounds)| (array, region(bounds))).collect();
        let needs: Vec<_> = needs.into_iter().map(boxes).collect();
        perform(py, move || cluster::scatter(&arrays(nodes), &needs)).map(Self)
    }

    #[getter]
    fn addresses<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.addresses)
    }

    #[getter]
    fn feeds(&self) -> Vec<&Py<PyAny>> {
        objects(&self.0.feeds)
    }
}

/// A folder for a driver's spills, and a descriptor to close once it is removed. If the process dies first, a later one clears it.
#[pyfunction]
pub fn spill_folder(py: Python<'_>, parent: PathBuf) -> PyResult<(OsString, RawFd)> {
    let (folder, claim) = py.detach(|| girih::internal::private_folder_in(&parent))?;
    Ok((folder.into(), claim.into_raw_fd()))
}
