//! Plans a program as passes over tiles that fit a memory limit, and runs them.
//!
//! A job's program is optimised once (`structure`), and for each set of sizes turned into a `graph` and a `plan`; both
//! are kept in the `cache`. A plan is a list of stages, which `execute` runs as tasks on an `Executor`. What one step of
//! a stage fetches and computes is worked out in one place, `demand`, for the planner and the runtime alike.

#![forbid(unsafe_code)]

mod cache;
mod demand;
mod execute;
mod graph;
mod job;
mod plan;
mod report;
mod request;
mod settings;
mod structure;
mod task;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use girih_tile::{Cancellation, Error, Result};
pub use job::{Destination, Job, Monitor, Outcome, Progress, Stored};
pub use report::{Explanation, Report, StageReport, TaskTiming};
pub use settings::{Settings, Tier};
pub use task::Task;

/// Plans `job`, or finds its plan in the cache, and runs it. Sinks are committed only if everything succeeds.
pub fn run(mut job: Job, settings: &Settings, monitor: Monitor<'_>) -> Result<Outcome> {
    without_panics(|| {
        let start = Instant::now();
        let (structure, plan, is_new) = cache::plan(&mut job, settings, monitor.cancellation)?;
        let digest = task::job_digest(&structure.digest, &plan.request, &job.arguments);
        let mut outcome = execute::execute(&plan, job, digest, settings, monitor, start)?;
        outcome.report.plans = is_new.into();
        Ok(outcome)
    })
}

/// Plans `job` and describes the plan, without reading or computing anything.
pub fn explain(mut job: Job, settings: &Settings, cancellation: &Cancellation) -> Result<Explanation> {
    without_panics(|| {
        let (structure, plan, _) = cache::plan(&mut job, settings, cancellation)?;
        Ok(plan::explain(&plan, &structure.refusals, &job.arguments, settings.threads.max(1)))
    })
}

/// A broken invariant must reach the caller as an error, and must not leave other threads waiting.
fn without_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(Error::Internal(message.unwrap_or("a panic").to_owned()))
    })
}
