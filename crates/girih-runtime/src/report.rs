//! What a plan projects, and what a run measured.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// A report keeps the timings of at most this many tasks, so that it stays small however long the run.
pub(crate) const MOST_TASK_TIMINGS: usize = 4096;
pub(crate) const MOST_COMMANDS: usize = 8192;

/// A plan, described.
#[derive(Clone, Default)]
pub struct Explanation {
    /// The stages, for people to read.
    pub text: String,
    /// The number of stages, less those that only finish a reduction's results or start an iteration.
    pub loops: usize,
    pub peak_memory: u64,
    /// From files and spills. A loop counts as one round, here and in `flops`.
    pub bytes_read: u64,
    pub flops: f64,
    pub(crate) plans: Vec<Arc<Plan>>,
}

impl Explanation {
    /// The generated source of each distinct kernel.
    pub fn sources(&self) -> Vec<String> {
        self.plans.iter().flat_map(|plan| crate::plan::sources(plan)).collect()
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// The measurements of one run, or of several in a row.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub seconds: f64,
    /// From files and spills; arrays in memory do not count.
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub bytes_spilled: u64,
    pub peak_memory: u64,
    /// Kernels compiled, not counting those found in the cache.
    pub compilations: u64,
    pub compile_seconds: f64,
    /// Plans made, not counting those found in the cache.
    pub plans: u64,
    /// Tile tasks, by device.
    pub tiles: BTreeMap<&'static str, u64>,
    /// The tasks, and the rounds of loops, that were taken from a checkpoint.
    pub resumed_tiles: u64,
    pub resumed_rounds: u64,
    /// Tile products, by kernel.
    pub products: BTreeMap<&'static str, u64>,
    pub stages: Vec<StageReport>,
    /// The first few thousand tasks.
    pub tasks: Vec<TaskTiming>,
    /// Each device other than the host that was given work.
    pub devices: Vec<DeviceReport>,
    /// The first few thousand things that those did.
    pub commands: Vec<Command>,
    /// What went wrong without changing the results, each said once.
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterReport>,
}

/// What a cluster did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ClusterReport {
    pub jobs: u64,
    pub tasks: u64,
    /// The orders, with the small arrays that go to every task; each counted once.
    pub bytes_broadcast: u64,
    /// The driver's own large arrays.
    pub bytes_sent: u64,
    /// From executors to executors.
    pub bytes_shuffled: u64,
    /// To the driver.
    pub bytes_collected: u64,
    /// Summed over the tasks, from the start of each one's work to its end.
    pub task_seconds: f64,
    /// By the clock, while the driver waited for jobs.
    pub job_seconds: f64,
}

/// What one device did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeviceReport {
    /// Such as `opencl:0`.
    pub name: String,
    pub model: String,
    pub tiles: u64,
    pub bytes_uploaded: u64,
    pub bytes_downloaded: u64,
    /// By the device's own timer, summed over its streams.
    pub upload_seconds: f64,
    pub kernel_seconds: f64,
    pub download_seconds: f64,
    /// The most of its memory that was held at once.
    pub peak_memory: u64,
}

/// When a device ran a command, or several of one kind in a row.
#[derive(Clone, Debug, Serialize)]
pub struct Command {
    /// A position in the report's devices.
    pub device: usize,
    /// The thread that gave the command, as tasks number it.
    pub thread: usize,
    /// `upload`, `kernel` or `download`.
    pub activity: &'static str,
    /// Seconds since the report began.
    pub start: f64,
    pub seconds: f64,
}

/// One stage, with all the times that a loop ran it added up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageReport {
    pub name: String,
    pub runs: u64,
    /// By the clock. The three parts below are summed over threads, so together they can be more.
    pub seconds: f64,
    pub read_seconds: f64,
    pub compute_seconds: f64,
    pub write_seconds: f64,
    pub bytes_read: u64,
    pub tiles: u64,
}

/// When one task ran, and where.
#[derive(Clone, Debug, Serialize)]
pub struct TaskTiming {
    /// The same in every run of one plan on the same files.
    pub id: String,
    /// A position in the report's stages.
    pub stage: usize,
    /// The threads that feed devices come after those that compute.
    pub thread: usize,
    /// A position in the report's devices, unless the host ran the task.
    pub device: Option<usize>,
    /// Seconds since the report began.
    pub start: f64,
    pub seconds: f64,
    pub read_seconds: f64,
}

impl Report {
    /// Adds the report of a run that began `offset` seconds after this report did. Stages of one name add up, so that
    /// a loop on the host does not make the report grow.
    pub fn absorb(&mut self, later: Self, offset: f64) {
        self.seconds = self.seconds.max(offset + later.seconds);
        self.bytes_read += later.bytes_read;
        self.bytes_written += later.bytes_written;
        self.bytes_spilled += later.bytes_spilled;
        self.peak_memory = self.peak_memory.max(later.peak_memory);
        self.compilations += later.compilations;
        self.compile_seconds += later.compile_seconds;
        self.plans += later.plans;
        self.resumed_tiles += later.resumed_tiles;
        self.resumed_rounds += later.resumed_rounds;
        for (counts, more) in [(&mut self.tiles, later.tiles), (&mut self.products, later.products)] {
            more.into_iter().for_each(|(name, count)| *counts.entry(name).or_default() += count);
        }
        let positions: Vec<_> = later.stages.into_iter().map(|stage| self.add_stage(stage)).collect();
        let room = MOST_TASK_TIMINGS.saturating_sub(self.tasks.len());
        let devices: Vec<_> = later.devices.into_iter().map(|device| self.add_device(device)).collect();
        self.tasks.extend(later.tasks.into_iter().take(room).map(|task| TaskTiming {
            stage: positions[task.stage],
            device: task.device.map(|device| devices[device]),
            start: task.start + offset,
            ..task
        }));
        let moved =
            |command: Command| Command { device: devices[command.device], start: command.start + offset, ..command };
        let room = MOST_COMMANDS.saturating_sub(self.commands.len());
        self.commands.extend(later.commands.into_iter().take(room).map(moved));
        later.warnings.into_iter().for_each(|warning| self.warn(warning));
        if let Some(more) = later.cluster {
            let known = self.cluster.get_or_insert_default();
            known.jobs += more.jobs;
            known.tasks += more.tasks;
            known.bytes_broadcast += more.bytes_broadcast;
            known.bytes_sent += more.bytes_sent;
            known.bytes_shuffled += more.bytes_shuffled;
            known.bytes_collected += more.bytes_collected;
            known.task_seconds += more.task_seconds;
            known.job_seconds += more.job_seconds;
        }
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Returns the device's position.
    pub(crate) fn add_device(&mut self, device: DeviceReport) -> usize {
        let Some(position) = self.devices.iter().position(|known| known.name == device.name) else {
            self.devices.push(device);
            return self.devices.len() - 1;
        };
        let known = &mut self.devices[position];
        known.tiles += device.tiles;
        known.bytes_uploaded += device.bytes_uploaded;
        known.bytes_downloaded += device.bytes_downloaded;
        known.upload_seconds += device.upload_seconds;
        known.kernel_seconds += device.kernel_seconds;
        known.download_seconds += device.download_seconds;
        known.peak_memory = known.peak_memory.max(device.peak_memory);
        position
    }

    /// Returns the stage's position.
    pub(crate) fn add_stage(&mut self, stage: StageReport) -> usize {
        let Some(position) = self.stages.iter().rposition(|known| known.name == stage.name) else {
            self.stages.push(stage);
            return self.stages.len() - 1;
        };
        let known = &mut self.stages[position];
        known.runs += stage.runs;
        known.seconds += stage.seconds;
        known.read_seconds += stage.read_seconds;
        known.compute_seconds += stage.compute_seconds;
        known.write_seconds += stage.write_seconds;
        known.bytes_read += stage.bytes_read;
        known.tiles += stage.tiles;
        position
    }
}
