//! The calls that compute: each lowers some arrays to one program, and hands it to the runtime.

mod activity;
pub mod cluster;
mod devices;
mod explanation;
mod files;
mod holding;
mod host;
mod in_place;
mod labels;
mod oracle;
mod recipe;
mod rehearsal;
mod report;
mod results;
mod saving;
mod session;
mod spectrum;
mod table_recipe;
mod timeline;
mod trifles;
mod tuning;

use std::borrow::Borrow;
use std::path::Path;
use std::time::Instant;

use girih_runtime::cluster::cluster_of;
use girih_runtime::{Destination, Job, Monitor, STREAM_OR_RAISE, Stored};
use girih_tile::{Error, Result};

pub use self::activity::{DeviceCommand, DeviceReport};
pub use self::devices::{DeviceInfo, Devices, devices};
pub use self::explanation::Explanation;
pub(crate) use self::explanation::note_on_plan;
pub(crate) use self::files::FileIdentity;
pub use self::files::{FileInfo, OpenOptions, open};
pub use self::holding::as_one_call;
pub(crate) use self::holding::{held_bytes, spilled};
pub use self::host::HostArray;
pub use self::in_place::{Home, compute_at, note_change};
pub(crate) use self::labels::Annotations;
pub use self::labels::Labels;
pub use self::oracle::{interpret, program};
pub(crate) use self::recipe::{ascii, opening};
pub use self::rehearsal::Rehearsal;
pub(crate) use self::rehearsal::foresee;
pub(crate) use self::report::note_spectrum;
pub use self::report::{Report, Stage, last_run, measure};
use self::results::Results;
use self::saving::save_job;
pub use self::session::in_one_session;
pub(crate) use self::table_recipe::open_table;
pub use self::trifles::is_trifling;
pub use self::tuning::{DeviceRates, Tuning, tune};
use crate::terms::{Site, Term, lower};
use crate::{Array, Options, Settings};

/// Computes several arrays in one plan, so that they share their passes over the data. Results that cannot fit the
/// memory limit are refused before work starts; [`save`] has no such bound.
///
/// ```
/// let x = girih::Array::from_vec(vec![3, 1, 2], &[3]);
/// let ends = girih::compute(&[x.min(..), x.max(..)])?;
/// assert_eq!((ends[0].item()?.as_integer(), ends[1].item()?.as_integer()), (1, 3));
/// # Ok::<(), girih::Error>(())
/// ```
pub fn compute(arrays: &[impl Borrow<Array>]) -> Result<Vec<HostArray>> {
    let results = Results::returned(arrays)?;
    let stored =
        match run(&|adds_repeats| job(&results.terms, Purpose::Run { adds_repeats }, &mut |_| Ok(Destination::Memory)))
        {
            // Results that are too large by themselves are refused before the planner has found a limit that works.
            // A size that depends on the data cannot be planned for again.
            Err(Error::MemoryLimit(refusal))
                if refusal.ends_with(STREAM_OR_RAISE) && check_compute(arrays).is_err() =>
            {
                return Err(Error::MemoryLimit(refusal + &rehearsal::sufficient_limit(|| check_compute(arrays))?));
            }
            stored => stored?,
        };
    results.into_host_arrays(stored)
}

/// Computes several arrays in one plan and keeps them, in memory if there is room and otherwise in spill files.
/// Whatever is built from the results starts from those values.
///
/// ```
/// let x = girih::Array::arange(0, 10, 1);
/// let large = x.at(x.greater(6));
/// assert_eq!(large.partial_shape()?, [None]);
/// assert_eq!(girih::persist(&[large])?[0].shape()?, [3]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn persist(arrays: &[impl Borrow<Array>]) -> Result<Vec<Array>> {
    let results = Results::kept(arrays)?;
    let stored =
        run(&|adds_repeats| job(&results.terms, Purpose::Run { adds_repeats }, &mut |_| Ok(Destination::Kept)))?;
    let kept = results.into_arrays(stored).into_iter();
    Ok(kept.zip(arrays).map(|(kept, array)| kept.labelled_as(array.borrow(), Some)).collect())
}

/// Computes `array` into a file, a tile at a time. The extension picks the format, and the array's
/// [labels](Array::labels) are written where it has room. The file appears whole or not at all, and an older one
/// survives a failure.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("squares.csv");
/// girih::save(&path, &girih::Array::arange(1, 5, 1).reshape(&[2, 2]).square())?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1,4\n9,16\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save(path: impl AsRef<Path>, array: &Array) -> Result<()> {
    save_all(&[(path, array)])
}

/// [`save`] for several arrays in one plan. No file is put in place until all have been written in full.
pub fn save_all(outputs: &[(impl AsRef<Path>, impl Borrow<Array>)]) -> Result<()> {
    run(&|adds_repeats| save_job(&borrowed(outputs), Purpose::Run { adds_repeats })).map(drop)
}

/// Fails if no array could be saved at `path`, so that a long computation need not find that out. Creates nothing.
pub fn check_save_path(path: impl AsRef<Path>) -> Result<()> {
    girih_formats::check_output_format(path.as_ref())
}

/// The plan that [`compute`] would run. Nothing is read or computed. If the results are too large to return, it says
/// so, and is the plan that streams them to disk.
///
/// ```
/// use girih::{Array, Options};
///
/// // These values would take 8 GB, but they are summed as they are made.
/// let total = Array::arange(0, 1_000_000_000, 1).sqrt().sum(..);
/// let plan = Options::new().memory(64_000_000).scope(|| girih::explain(&[total]))?;
/// assert_eq!(plan.loops(), 1);
/// assert!(plan.peak_memory() <= 64_000_000);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn explain(arrays: &[impl Borrow<Array>]) -> Result<Explanation> {
    match explain_compute(arrays) {
        Err(Error::MemoryLimit(refusal)) => {
            let streamed = explain_persist(arrays)?;
            Ok(streamed.with_note(&format!("this plan streams to disk, because `compute` is refused: {refusal}")))
        }
        explanation => explanation,
    }
}

/// Fails if [`compute`] would be refused for these arrays. Nothing is read or computed.
pub fn check_compute(arrays: &[impl Borrow<Array>]) -> Result<()> {
    explain_compute(arrays).map(drop)
}

fn explain_compute(arrays: &[impl Borrow<Array>]) -> Result<Explanation> {
    Explanation::of(|| job(&Results::returned(arrays)?.terms, Purpose::Explain, &mut |_| Ok(Destination::Memory)))
}

fn explain_persist(arrays: &[impl Borrow<Array>]) -> Result<Explanation> {
    Explanation::of(|| job(&Results::kept(arrays)?.terms, Purpose::Explain, &mut |_| Ok(Destination::Kept)))
}

/// The plan that [`save_all`] would run. Nothing is read or computed, and no file appears.
pub fn explain_save(outputs: &[(impl AsRef<Path>, impl Borrow<Array>)]) -> Result<Explanation> {
    Explanation::of(|| save_job(&borrowed(outputs), Purpose::Explain))
}

impl Array {
    /// [`compute`] for this array alone.
    pub fn compute(&self) -> Result<HostArray> {
        Ok(compute(&[self])?.remove(0))
    }

    /// [`persist`] for this array alone.
    pub fn persist(&self) -> Result<Self> {
        Ok(persist(&[self])?.remove(0))
    }
}

fn terms(arrays: &[impl Borrow<Array>]) -> Result<Vec<Term>> {
    Array::terms(arrays.iter().map(Borrow::borrow))
}

fn borrowed(outputs: &[(impl AsRef<Path>, impl Borrow<Array>)]) -> Vec<(&Path, &Array)> {
    outputs.iter().map(|(path, array)| (path.as_ref(), array.borrow())).collect()
}

/// Whether a job is to run, or only to be explained.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run { adds_repeats: bool },
    Explain,
}

impl Purpose {
    fn site(self) -> Result<Site> {
        let (adds_repeats, is_run) = (self == Self::Run { adds_repeats: true }, self != Self::Explain);
        let runtime = &Settings::current()?.runtime;
        Ok(Site {
            memory: runtime.memory,
            top_level: true,
            has_cluster: runtime.cluster.is_some(),
            adds_repeats,
            is_run,
        })
    }
}

/// `destination` is given each result's position.
fn job(results: &[Term], purpose: Purpose, destination: &mut dyn FnMut(usize) -> Result<Destination>) -> Result<Job> {
    let (program, arguments) = lower(results, purpose.site()?)?;
    Ok(Job { program, arguments, destinations: (0..results.len()).map(destination).collect::<Result<_>>()? })
}

/// The results that did not go to sinks. `job` is told whether a sparse file has turned out to repeat an entry.
fn run(job: &dyn Fn(bool) -> Result<Job>) -> Result<Vec<Stored>> {
    // Lowering a query runs its earlier steps, whose results count against the limit.
    as_one_call(|| run_as_one_of(1, job))
}

/// `runs` like it are expected.
fn run_as_one_of(runs: usize, job: &dyn Fn(bool) -> Result<Job>) -> Result<Vec<Stored>> {
    let first = job(false)?;
    let (settings, start) = (session::settings()?, Instant::now());
    let callback = settings.progress_callback();
    let monitor = Monitor { cancellation: &settings.cancellation, progress: callback.as_ref().map(|call| call as _) };
    // Work on an array that lives on a cluster goes there.
    if let Some(cluster) = first.arguments.iter().filter(|_| settings.runtime.cluster.is_none()).find_map(cluster_of) {
        drop(first);
        return Options::new().cluster(Some(cluster)).scope(|| run(job));
    }
    let repeated = (runs > 1).then(|| girih_runtime::Settings { runs, ..settings.runtime.clone() });
    let runtime = repeated.as_ref().unwrap_or(&settings.runtime);
    let outcome = match girih_runtime::run(first, runtime, monitor) {
        Err(Error::Repeats) => girih_runtime::run(job(true)?, runtime, monitor),
        outcome => outcome,
    }?;
    report::record(Report::of_run(outcome.report), start);
    let results: Vec<_> = outcome.results.into_iter().flatten().collect();
    holding::count(&results, settings.memory());
    Ok(results)
}
