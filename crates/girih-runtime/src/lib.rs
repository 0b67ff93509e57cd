//! Plans a program as passes over tiles that fit a memory limit, and runs them.

#![forbid(unsafe_code)]

mod job;
mod report;
mod settings;

pub use job::{Destination, Job, Monitor, Outcome, Progress, Stored};
pub use report::{Explanation, Report, StageReport, TaskTiming};
pub use settings::{Settings, Tier};

use girih_tile::{Error, Result};

/// Plans `job`, or finds its plan in the cache, and runs it. Sinks are committed only if everything succeeds.
pub fn run(_job: Job, _settings: &Settings, _monitor: Monitor<'_>) -> Result<Outcome> {
    Err(Error::Unsupported("no planner".into()))
}

/// Plans `job` and describes the plan, without reading or computing anything.
pub fn explain(_job: &Job, _settings: &Settings) -> Result<Explanation> {
    Err(Error::Unsupported("no planner".into()))
}
