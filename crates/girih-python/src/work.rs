//! The one way to do anything that can take long: without the GIL, open to Ctrl-C, with progress and a report.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use girih::{Cancellation, Error, Options, Report};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::{Result, guarded};
use crate::helper::{Helper, soon};
use crate::progress::Display;

/// How often the waiting caller runs Python's signal handlers.
const TICK: Duration = Duration::from_millis(50);

thread_local! {
    /// The engine keeps the last report on the thread that did the work, which need not be the caller's.
    static LAST_REPORT: RefCell<Option<Report>> = const { RefCell::new(None) };
}

pub fn last_report() -> Option<Report> {
    LAST_REPORT.with_borrow(Clone::clone)
}

/// Makes one report of an earlier call and the last one.
pub fn prepend_report(mut earlier: Report) {
    LAST_REPORT.take().iter().for_each(|last| earlier.absorb(last));
    LAST_REPORT.set(Some(earlier));
}

/// Runs `work` with the caller's options, and if it succeeds issues its warnings.
pub fn perform<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> girih::Result<T> + Send + 'static,
) -> Result<T> {
    // Python handles signals on its main thread only, so any other thread can do the work itself.
    match is_main_thread(py)? {
        true => conclude(py, on_helper(py, move || girih::measure(|| guarded(work)))?),
        false => perform_here(py, work),
    }
}

/// The same, with no progress and no way to interrupt it.
pub fn perform_here<T: Send>(py: Python<'_>, work: impl FnOnce() -> girih::Result<T> + Send) -> Result<T> {
    conclude(py, py.detach(move || girih::measure(|| guarded(work))))
}

fn conclude<T>(py: Python<'_>, (result, report): (girih::Result<T>, Report)) -> Result<T> {
    let warnings = report.warnings().to_vec();
    if report.runs() > 0 {
        LAST_REPORT.set(Some(report));
    }
    let result = result?;
    warnings.iter().try_for_each(|warning| crate::devices::warn(py, warning))?;
    Ok(result)
}

/// It is asked each time, because the thread that forks becomes the child's main thread.
fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    static MAIN_THREAD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static GET_IDENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let main = MAIN_THREAD.import(py, "threading", "main_thread")?.call0()?.getattr(intern!(py, "ident"))?;
    main.eq(GET_IDENT.import(py, "threading", "get_ident")?.call0()?)
}

fn on_helper<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (cancellation, mut display) = (Cancellation::default(), Display::new());
    let options = Options::current().cancellation(cancellation.clone()).on_progress(display.callback());
    let helper = Helper::take().map_err(PyErr::from)?;
    let mut outcome = helper.start(move || options.scope(work));

    let finished = wait(py, &mut outcome, || display.refresh(py));
    if finished.is_err() {
        cancellation.cancel();
        // The exception waits until the work has removed its files, unless a second one comes.
        wait(py, &mut outcome, || Ok(()))?;
    }
    helper.put_back();
    display.clear(py)?;
    Ok(finished?.ok_or_else(|| Error::Internal("the helper thread ended early".into()))?)
}

/// Waits without the GIL. Fails if a signal handler or `on_tick` raises, and gives `None` if nothing can come.
fn wait<T: Send>(
    py: Python<'_>,
    outcome: &mut Receiver<T>,
    mut on_tick: impl FnMut() -> PyResult<()>,
) -> PyResult<Option<T>> {
    loop {
        // A receiver can be sent but not shared, so the closure needs the exclusive reference.
        let outcome = &mut *outcome;
        match py.detach(move || soon(outcome).map_or_else(|| outcome.recv_timeout(TICK), Ok)) {
            Err(RecvTimeoutError::Timeout) => py.check_signals().and_then(|()| on_tick())?,
            received => return Ok(received.ok()),
        }
    }
}
