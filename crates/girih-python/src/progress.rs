//! Progress on long work: the command's bar at a terminal, and otherwise a line on Python's `sys.stderr`, which is what
//! a notebook shows.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use girih::{Progress, Settings};
use girih_cli::ProgressBar;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

/// Work that ends sooner shows nothing.
const QUIET_TIME: Duration = Duration::from_secs(1);

/// The progress of one call.
pub struct Display {
    shared: Arc<Shared>,
    start: Instant,
    /// The characters in the longest line that was written to `sys.stderr`.
    width: usize,
}

struct Shared {
    bar: ProgressBar,
    /// Left here for the caller to write, so that the work never waits for the GIL.
    line: Mutex<Option<String>>,
}

impl Display {
    pub fn new() -> Self {
        let shared = Arc::new(Shared { bar: ProgressBar::new(), line: Mutex::new(None) });
        Self { shared, start: Instant::now(), width: 0 }
    }

    /// For the thread that works.
    pub fn callback(&self) -> impl Fn(&Progress<'_>) + Send + Sync + 'static {
        let (shared, start) = (self.shared.clone(), self.start);
        move |progress| {
            // A line from just before the end of the quiet time must be there to be shown.
            if start.elapsed() < QUIET_TIME / 2 {
                return;
            }
            let round = progress.round().map(|round| format!("round {round}, ")).unwrap_or_default();
            let line = format!("girih: {round}{:.0}% {}", 100.0 * progress.fraction(), progress.stage());
            *shared.line.lock().unwrap_or_else(PoisonError::into_inner) = Some(line);
            if io::stderr().is_terminal() {
                shared.bar.show(progress);
            }
        }
    }

    /// For the caller, while it waits.
    pub fn refresh(&mut self, py: Python<'_>) -> PyResult<()> {
        if self.start.elapsed() < QUIET_TIME {
            return Ok(());
        }
        let Some(line) = self.shared.line.lock().unwrap_or_else(PoisonError::into_inner).take() else { return Ok(()) };
        let is_asked_for = || Settings::current().is_ok_and(|settings| settings.progress() == Some(true));
        if !is_notebook(py)? && (io::stderr().is_terminal() || !is_asked_for()) {
            return Ok(());
        }
        self.width = self.width.max(line.chars().count());
        write(py, &format!("\r{line:0$}", self.width))
    }

    pub fn clear(&self, py: Python<'_>) -> PyResult<()> {
        self.shared.bar.clear();
        if self.width == 0 { Ok(()) } else { write(py, &format!("\r{:1$}\r", "", self.width)) }
    }
}

fn is_notebook(py: Python<'_>) -> PyResult<bool> {
    let stream = py.import("sys")?.getattr("stderr")?;
    let module = stream.get_type().module()?.to_string();
    Ok(["ipykernel", "marimo"].iter().any(|kernel| module.starts_with(kernel)))
}

/// A closed or missing stream must not end the work, but a `KeyboardInterrupt` during the write must.
fn write(py: Python<'_>, text: &str) -> PyResult<()> {
    let stream = py.import("sys")?.getattr("stderr")?;
    match stream.call_method1("write", (text,)).and_then(|_| stream.call_method0("flush")) {
        Err(error) if !error.is_instance_of::<PyException>(py) => Err(error),
        _ => Ok(()),
    }
}
