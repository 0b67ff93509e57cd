//! Plans a program as passes over tiles that fit a memory limit, and runs them.
//!
//! A job's program is optimised once (`structure`), and for each set of sizes turned into a `graph` and a `plan`; both
//! are kept in the `cache`. A plan is a list of stages, which `execute` runs as tasks on threads. What one step of
//! a stage fetches and computes is worked out in one place, `demand`, for the planner and the runtime alike. A
//! program whose sizes depend on its data is first cut into `phases`, each of which is planned when its turn comes.
//! With `devices`, the plan also says which of a stage's nodes they compute, and they draw tasks beside the host. With a
//! `cluster`, its executors run the steps of the large stages.

#![forbid(unsafe_code)]

mod cache;
mod checkpoint;
pub mod cluster;
mod demand;
mod devices;
mod execute;
mod graph;
mod identity;
mod job;
mod named;
mod offsets;
mod phases;
mod plan;
mod remembered;
mod report;
mod request;
mod settings;
mod structure;
mod task;
mod tuning;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

pub use checkpoint::Checkpoint;
pub use devices::{DeviceRates, Session};
pub use girih_device::gpu::{Api, Description, find as find_devices};
pub use girih_kernels::sparse_product_bytes;
use girih_tile::{Cancellation, Error, Result};
pub use job::{Destination, Job, MakeSink, Monitor, Outcome, Progress, Stored};
pub use plan::STREAM_OR_RAISE;
pub use remembered::{Recipe, remembered};
pub use report::{ClusterReport, Command, DeviceReport, Explanation, Report, StageReport, TaskTiming};
pub use settings::{Devices, Settings, Tier};
pub use tuning::{Tuning, tune};

/// The settings' processors, for a caller that runs kernels by itself, without a plan.
pub mod processors {
    pub use crate::devices::{Crew, LEAST_HOST_SECONDS, Member};
    pub use crate::execute::on_threads;
    pub use crate::tuning::selector;
}

use self::phases::{Performance, Rehearsal};

/// Plans `job`, or finds its plans in the cache, and runs it. Sinks are committed only if everything succeeds.
pub fn run(job: Job, settings: &Settings, monitor: Monitor<'_>) -> Result<Outcome> {
    without_panics(|| {
        let (start, mut performance) = (Instant::now(), Performance::new(monitor));
        let (structure, arguments, mut destinations) = job.prepare(settings, monitor.cancellation)?;
        let results = phases::drive(&structure, arguments, &mut destinations, settings, &mut performance)?;
        let mut report = performance.report;
        execute::commit(destinations, monitor.cancellation, &mut report)?;
        report.seconds = start.elapsed().as_secs_f64();
        Ok(Outcome { results, report })
    })
}

/// Plans `job` and describes the plans, without reading or computing anything.
pub fn explain(job: Job, settings: &Settings, cancellation: &Cancellation) -> Result<Explanation> {
    without_panics(|| {
        let (structure, arguments, mut destinations) = job.prepare(settings, cancellation)?;
        let mut rehearsal = Rehearsal::new(cancellation);
        phases::drive(&structure, arguments, &mut destinations, settings, &mut rehearsal)?;
        Ok(rehearsal.finish(&structure.remarks))
    })
}

/// A broken invariant must reach the caller as an error, and must not leave other threads waiting.
pub fn without_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(Error::Internal(message.unwrap_or("a panic").to_owned()))
    })
}
