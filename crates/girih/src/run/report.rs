//! What the last call measured.

use std::cell::RefCell;
use std::time::Instant;

use super::{DeviceCommand, DeviceReport, timeline};

thread_local! {
    static LAST: RefCell<Option<Report>> = const { RefCell::new(None) };
    /// For each open [`measure`], when it began and what it has gathered.
    static MEASURING: RefCell<Vec<(Instant, Report)>> = const { RefCell::new(Vec::new()) };
}

/// The report of this thread's last call that computed, with all its internal steps together.
pub fn last_run() -> Option<Report> {
    LAST.with_borrow(Clone::clone)
}

/// Runs `work`, and makes one report of all that it computes on this thread. If it computes anything, that is also
/// the [`last_run`] afterwards.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Report) {
    let mut report = Report::default();
    (measure_into(Some(&mut report), work), report)
}

/// A report that is not wanted here need not be copied.
pub(super) fn measure_into<T>(wanted: Option<&mut Report>, work: impl FnOnce() -> T) -> T {
    /// Closes the measurement even if the work panics.
    struct Open<'a>(Option<&'a mut Report>);

    impl Drop for Open<'_> {
        fn drop(&mut self) {
            let Some((start, mut report)) = MEASURING.with_borrow_mut(Vec::pop) else { return };
            report.measured.seconds = start.elapsed().as_secs_f64();
            self.0.iter_mut().for_each(|wanted| **wanted = report.clone());
            if report.runs > 0 {
                record(report, start);
            }
        }
    }

    MEASURING.with_borrow_mut(|open| open.push((Instant::now(), Report::default())));
    let _open = Open(wanted);
    work()
}

/// Adds descending singular values to the report of the work that is being measured.
pub(crate) fn note_spectrum(values: Vec<f64>) {
    MEASURING.with_borrow_mut(|open| open.last_mut().map(|(_, report)| report.spectrum = values));
}

pub(super) fn record(report: Report, start: Instant) {
    MEASURING.with_borrow_mut(|open| {
        if let Some((began, total)) = open.last_mut() {
            total.absorb_at(&report, start.duration_since(*began).as_secs_f64());
        }
    });
    LAST.set(Some(report));
}

/// The measurements of a call, from [`last_run`] or [`measure`].
///
/// ```
/// let x = girih::Array::arange(0, 100, 1);
/// let (total, report) = girih::measure(|| x.persist()?.sum(..).compute());
/// assert_eq!(total?.item()?.as_integer(), 4950);
/// assert_eq!((report.runs(), report.bytes_spilled()), (2, 0));
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Report {
    measured: girih_runtime::Report,
    runs: u64,
    spectrum: Vec<f64>,
}

/// One stage of a [`Report`], with all the times that it ran added up. Its three parts are summed over threads, so
/// together they can exceed its `seconds`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// What the stage does.
    pub name: String,
    /// How often it ran.
    pub runs: u64,
    /// Its time by the clock.
    pub seconds: f64,
    /// The time spent reading.
    pub read_seconds: f64,
    /// The time spent computing.
    pub compute_seconds: f64,
    /// The time spent writing.
    pub write_seconds: f64,
    /// The bytes read from files and spills.
    pub bytes_read: u64,
    /// The number of tile tasks.
    pub tiles: u64,
}

impl Report {
    pub(super) fn of_run(measured: girih_runtime::Report) -> Self {
        Self { measured, runs: 1, spectrum: Vec::new() }
    }

    /// The number of plans that were run.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The time by the clock.
    pub fn seconds(&self) -> f64 {
        self.measured.seconds
    }

    /// The bytes read from files and spills. Arrays in memory do not count.
    pub fn bytes_read(&self) -> u64 {
        self.measured.bytes_read
    }

    /// The bytes written to outputs.
    pub fn bytes_written(&self) -> u64 {
        self.measured.bytes_written
    }

    /// The bytes written to spill files.
    pub fn bytes_spilled(&self) -> u64 {
        self.measured.bytes_spilled
    }

    /// The most bytes held at once.
    pub fn peak_memory(&self) -> u64 {
        self.measured.peak_memory
    }

    /// The kernels compiled, not counting those found in the cache.
    pub fn compilations(&self) -> u64 {
        self.measured.compilations
    }

    /// The plans made, not counting those found in the cache.
    pub fn plans(&self) -> u64 {
        self.measured.plans
    }

    /// The number of tile tasks on each device, such as `cpu`.
    pub fn tiles(&self) -> impl Iterator<Item = (&str, u64)> {
        self.measured.tiles.iter().map(|(&device, &count)| (device, count))
    }

    /// The number of tile products by each kernel, such as `dense`.
    pub fn products(&self) -> impl Iterator<Item = (&str, u64)> {
        self.measured.products.iter().map(|(&kernel, &count)| (kernel, count))
    }

    /// The stages, in the order in which they first ran.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.measured.stages.iter().cloned().map(|stage| Stage {
            name: stage.name,
            runs: stage.runs,
            seconds: stage.seconds,
            read_seconds: stage.read_seconds,
            compute_seconds: stage.compute_seconds,
            write_seconds: stage.write_seconds,
            bytes_read: stage.bytes_read,
            tiles: stage.tiles,
        })
    }

    /// Each GPU that was given work.
    pub fn devices(&self) -> impl Iterator<Item = DeviceReport> {
        self.measured.devices.iter().map(DeviceReport::of)
    }

    /// The first few thousand uploads, kernels and downloads of those.
    pub fn commands(&self) -> impl Iterator<Item = DeviceCommand> {
        self.measured.commands.iter().map(DeviceCommand::of)
    }

    /// What went wrong without spoiling the results, each said once, such as a device whose tiles went to the host.
    /// Girih prints none of it.
    pub fn warnings(&self) -> &[String] {
        &self.measured.warnings
    }

    /// The singular values that the last PCA or truncated SVD in the call kept, if there was one.
    pub fn spectrum(&self) -> &[f64] {
        &self.spectrum
    }

    /// Adds a report of work that followed this one's, perhaps on another thread.
    #[doc(hidden)]
    pub fn absorb(&mut self, later: &Self) {
        self.absorb_at(later, self.seconds());
    }

    fn absorb_at(&mut self, later: &Self, offset: f64) {
        self.measured.absorb(later.measured.clone(), offset);
        self.runs += later.runs;
        if !later.spectrum.is_empty() {
            self.spectrum.clone_from(&later.spectrum);
        }
    }

    /// A JSON object with a key for each measurement, under its method's name, and the timings of the first `tasks`.
    pub fn to_json(&self) -> String {
        let mut measured = self.measured.clone();
        // Readers can then count on these keys, even after a run that had no tiles or no products.
        measured.tiles.entry("cpu").or_default();
        for kernel in ["dense", "sparse"] {
            measured.products.entry(kernel).or_default();
        }
        let mut object = serde_json::to_value(measured).expect("a report has only strings as keys");
        if !self.spectrum.is_empty() {
            object["spectrum"] = self.spectrum.clone().into();
        }
        format!("{object:#}")
    }

    /// A self-contained page that lists the warnings, stages and GPUs, and draws any spectrum, and a timeline of the tasks
    /// and of what the GPUs did.
    pub fn to_html(&self) -> String {
        timeline::page(&self.measured, &self.spectrum)
    }
}
