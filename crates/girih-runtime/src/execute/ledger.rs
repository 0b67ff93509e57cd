//! Adds up what the tasks of a stage measured, for the report.

use std::time::Instant;

use girih_device::gpu::{Activity, Interval, Log};

use super::Run;
use super::lane::Measures;
use crate::plan::Stage;
use crate::report::{MOST_COMMANDS, MOST_TASK_TIMINGS};
use crate::task::Task;
use crate::{Command, DeviceReport, StageReport, TaskTiming};

#[derive(Default)]
pub(super) struct Ledger {
    pub stage: StageReport,
    pub bytes_written: u64,
    pub bytes_spilled: u64,
    first_tasks: Vec<Measures>,
    dense_products: u64,
    sparse_products: u64,
    compilations: u64,
    /// By position in the crew.
    devices: Vec<DeviceReport>,
    /// Each with its member and its lane.
    first_commands: Vec<(usize, usize, Interval)>,
}

impl Ledger {
    pub fn add(&mut self, measures: Measures, log: Log) {
        self.stage.read_seconds += measures.read_seconds;
        self.stage.compute_seconds += measures.seconds - measures.read_seconds - measures.encode_seconds;
        self.stage.write_seconds += measures.encode_seconds;
        self.stage.bytes_read += measures.bytes_read;
        self.stage.tiles += 1;
        self.dense_products += measures.dense_products;
        self.sparse_products += measures.sparse_products;
        self.first_tasks.extend((self.first_tasks.len() < MOST_TASK_TIMINGS).then_some(measures));
        self.compilations += log.compilations;
        let Some(member) = measures.member else { return };
        self.devices.resize_with(self.devices.len().max(member + 1), DeviceReport::default);
        let device = &mut self.devices[member];
        device.tiles += 1;
        device.bytes_uploaded += log.bytes_uploaded;
        device.bytes_downloaded += log.bytes_downloaded;
        for interval in &log.intervals {
            *match interval.activity {
                Activity::Upload => &mut device.upload_seconds,
                Activity::Kernel => &mut device.kernel_seconds,
                Activity::Download => &mut device.download_seconds,
            } += (interval.end - interval.start).as_secs_f64();
        }
        // Commands are joined where the gap between them would not show.
        let is_one = |a: &Interval, b: &Interval| {
            a.activity == b.activity && b.start - a.end <= (b.end - b.start).max(a.end - a.start) / 8
        };
        let joined = log
            .intervals
            .chunk_by(is_one)
            .map(|run| (member, measures.lane, Interval { end: run[run.len() - 1].end, ..run[0] }));
        self.first_commands.extend(joined.take(MOST_COMMANDS - self.first_commands.len()));
    }
}

impl Run<'_> {
    pub(super) fn record(&mut self, stage: &Stage, start: Instant, ledger: Ledger) {
        let (report, since_start) = (&mut self.report, |time: Instant| (time - self.start).as_secs_f64());
        report.bytes_read += ledger.stage.bytes_read;
        report.bytes_written += ledger.bytes_written;
        report.bytes_spilled += ledger.bytes_spilled;
        report.compilations += ledger.compilations;
        *report.products.entry("dense").or_default() += ledger.dense_products;
        *report.products.entry("sparse").or_default() += ledger.sparse_products;
        *report.tiles.entry("cpu").or_default() +=
            ledger.stage.tiles - ledger.devices.iter().map(|device| device.tiles).sum::<u64>();
        let devices = ledger.devices.into_iter().zip(&self.cast.crew.members).map(|(device, member)| {
            let (description, peak_memory) = (member.description(), member.arena.peak() as u64);
            (device.tiles > 0).then(|| {
                *report.tiles.entry(description.api.name()).or_default() += device.tiles;
                report.add_device(DeviceReport {
                    name: description.to_string(),
                    model: description.model.clone(),
                    peak_memory,
                    ..device
                })
            })
        });
        let devices: Vec<_> = devices.collect();
        let seconds = start.elapsed().as_secs_f64();
        let position = report.add_stage(StageReport { name: stage.name.clone(), runs: 1, seconds, ..ledger.stage });

        let runs = self.stage_runs.entry(stage.number).or_default();
        let room = MOST_TASK_TIMINGS - report.tasks.len();
        report.tasks.extend(ledger.first_tasks.into_iter().take(room).enumerate().map(|(index, task)| TaskTiming {
            id: Task { job: self.digest, stage: stage.number, run: *runs, index }.to_string(),
            stage: position,
            thread: task.lane,
            device: task.member.and_then(|member| devices[member]),
            start: since_start(task.start),
            seconds: task.seconds,
            read_seconds: task.read_seconds,
        }));
        *runs += 1;
        let room = MOST_COMMANDS - report.commands.len();
        report.commands.extend(ledger.first_commands.into_iter().take(room).filter_map(
            |(member, thread, interval)| {
                let activity = match interval.activity {
                    Activity::Upload => "upload",
                    Activity::Kernel => "kernel",
                    Activity::Download => "download",
                };
                let seconds = (interval.end - interval.start).as_secs_f64();
                Some(Command {
                    device: devices[member]?,
                    thread,
                    activity,
                    start: since_start(interval.start),
                    seconds,
                })
            },
        ));
    }
}
