//! Has a cluster run one stage: says where its inputs are, and takes over what its parts leave.

mod inputs;
mod merging;
mod sinks;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use girih_tile::{Result, TileSource};

use super::part::name;
use super::stage::collectors;
use super::{Run, Share};
use crate::cluster::{Duty, Job, Link, Mosaic, Output, Returns, Work, count_parts};
use crate::graph::ArrayId;
use crate::plan::{NEVER_SPILLED_BYTES, Place, Stage, Whereabouts, is_spread};
use crate::remembered::Remembered;
use crate::report::MOST_TASK_TIMINGS;
use crate::structure::Phase;
use crate::task::Task;
use crate::{Api, StageReport, Stored, TaskTiming};

/// One stage on its way through a cluster.
struct Spreading<'a, 'b> {
    run: &'b mut Run<'a>,
    link: &'a Link<'a>,
    phase: &'a Phase,
    stage: &'b Stage,
    share: Share,
    parts: usize,
    /// Its position in the report.
    position: usize,
}

impl Run<'_> {
    /// A call's first stage on more than a few numbers always does, so that a cluster that was named is used, and a
    /// mistake in setting it up shows on small data too.
    pub(super) fn goes_to_the_cluster(&self, stage: &Stage) -> bool {
        let Some((link, _)) = self.cast.cluster else { return false };
        let whereabouts = |array: ArrayId| match link.resident(self.value(array)) {
            Some(mosaic) if mosaic.is_held() => Whereabouts::Cluster,
            None if self.value(array).source_as::<Remembered>().is_none() => Whereabouts::Driver,
            _ => Whereabouts::Shared,
        };
        let is_owed = |array: ArrayId| {
            let is_data = self.value(array).source_as::<Remembered>().is_some();
            is_data || self.plan.graph[array].bytes() > NEVER_SPILLED_BYTES
        };
        let is_due = is_spread(self.plan, stage, &whereabouts);
        let has_data = is_due || stage.inputs(&self.plan.graph).into_iter().any(is_owed);
        let is_first = has_data && self.settings.session.spreads();
        is_due || is_first
    }

    pub(super) fn spread(&mut self, stage: &Stage, share: Share, start: Instant) -> Result<()> {
        let (link, phase) = self.cast.cluster.expect("only a cluster is given stages");
        let parts = count_parts(self.plan, stage, &link.capacity, link.shares_storage()?);
        let position = self.report.add_stage(StageReport { name: stage.name.clone(), runs: 1, ..Default::default() });
        Spreading { run: self, link, phase, stage, share, parts, position }.run()?;
        *self.stage_runs.entry(stage.number).or_default() += 1;
        self.report.stages[position].seconds += start.elapsed().as_secs_f64();
        Ok(())
    }
}

impl Spreading<'_, '_> {
    fn run(&mut self) -> Result<()> {
        let (graph, places) = (&self.run.plan.graph, &self.run.plan.places);
        let (returns, outputs) = &mut self.run_steps()?;
        for array in self.stored() {
            let (dtype, shape) = (graph[array].dtype, &graph[array].shape);
            if let Some(Place::Sink(position)) = places[array.0] {
                self.fill_sink(array, position, outputs.iter().find(|(own, _)| *own == array), returns)?;
                continue;
            }
            let mosaic = returns.mosaic(self.link, &name(array), dtype, Some(shape))?;
            self.run.values[array.0] = Some(match places[array.0] {
                Some(Place::Memory) => {
                    self.note_fetched(&mosaic);
                    Stored::Memory(mosaic.load(shape, 0, &self.run.budget, self.run.monitor.cancellation)?.freeze())
                }
                _ => Stored::Source(Arc::new(mosaic)),
            });
        }
        for node in collectors(graph, self.stage) {
            for &array in graph[node].outputs.iter().filter(|&&array| !graph[array].shape.is_empty()) {
                let mosaic = returns.mosaic(self.link, &name(array), graph[array].dtype, Some(&graph[array].shape))?;
                self.run.set_count(node, mosaic.bytes() / mosaic.dtype().size());
                self.run.values[array.0] = Some(Stored::Source(Arc::new(mosaic)));
            }
        }
        self.merge(returns)
    }

    /// The outputs of the roots that do not accumulate.
    fn stored(&self) -> Vec<ArrayId> {
        let roots = self.stage.grid.roots.iter().filter(|root| !root.accumulates);
        roots.flat_map(|root| &self.run.plan.graph[root.node].outputs).copied().collect()
    }

    /// Also gives what the parts did with the results that go to sinks.
    fn run_steps(&mut self) -> Result<(Returns, Vec<(ArrayId, Output)>)> {
        let mut outputs = self.outputs()?;
        loop {
            let mut job = Job { name: &self.stage.name, parts: self.parts, ..Job::default() };
            self.choose_returned(&outputs, &mut job)?;
            let brief = self.brief(self.stage.inputs(&self.run.plan.graph), &mut job)?;
            let work = Work::Steps { bounds: self.stage.grid.bounds.clone(), outputs: outputs.clone() };
            let error = match self.perform(Duty::Plan(brief, work), job) {
                Ok(returns) => return Ok((returns, outputs)),
                Err(error) => error,
            };
            let is_unseen = |(_, output): &(_, Output)| matches!(output, Output::Direct(opening) if self.is_unseen(&error, opening));
            outputs.remove(outputs.iter().position(is_unseen).ok_or_else(|| error.clone())?);
            self.warn_of_unseen_output();
        }
    }

    /// What the driver needs comes with the replies, as far as it is small.
    fn choose_returned(&self, outputs: &[(ArrayId, Output)], job: &mut Job<'_>) -> Result<()> {
        let (graph, places, mut room) = (&self.run.plan.graph, &self.run.plan.places, self.link.inline_bytes()?);
        let stored = self.stored().into_iter().map(|array| (array, graph[array].bytes()));
        let partial_bytes = |array: ArrayId| self.parts * graph[array].volume() * graph.accumulator_dtype(array).size();
        let partial = self.accumulating().into_iter().flat_map(|node| &graph[node].outputs);
        let mut arrays: Vec<_> = stored.chain(partial.map(|&array| (array, partial_bytes(array)))).collect();
        arrays.sort_by_key(|&(_, bytes)| bytes);
        job.stores = collectors(graph, self.stage).next().is_some();
        for (array, bytes) in arrays {
            match outputs.iter().find(|(own, _)| *own == array) {
                Some((_, Output::Direct(_))) => {}
                None if bytes <= room && places[array.0] != Some(Place::File) => {
                    room -= bytes;
                    job.returned.push(name(array));
                }
                _ => job.stores = true,
            }
        }
        Ok(())
    }

    /// Runs a job, and adds what its parts measured to the report.
    fn perform(&mut self, duty: Duty, job: Job<'_>) -> Result<Returns> {
        let progress = |done| self.run.show_progress(&self.stage.name, self.share, done);
        progress(0.0);
        let (began, mut returns) = (self.run.start.elapsed().as_secs_f64(), self.link.run(duty, job, &progress)?);
        let (now, ended) = (SystemTime::now(), self.run.start.elapsed().as_secs_f64());
        let (report, run) = (&mut self.run.report, self.run.stage_runs.get(&self.stage.number).copied().unwrap_or(0));
        for (index, tally) in returns.tallies().into_iter().enumerate() {
            let StageReport { seconds, read_seconds, bytes_read, .. } = tally.stage;
            self.link.report.borrow_mut().task_seconds += seconds;
            report.add_stage(StageReport { name: self.stage.name.clone(), runs: 0, seconds: 0.0, ..tally.stage });
            report.bytes_read += bytes_read;
            report.bytes_written += tally.bytes_written;
            report.bytes_spilled += tally.bytes_spilled;
            report.compilations += tally.compilations;
            report.peak_memory = report.peak_memory.max(tally.peak_memory);
            let names = ["cpu", Api::OpenCl.name(), Api::Cuda.name(), "dense", "sparse"];
            for (counts, own) in [&mut report.tiles, &mut report.products].into_iter().zip(tally.counts) {
                let known = names.iter().filter_map(|name| Some((*name, own.get(*name)?)));
                known.for_each(|(name, count)| *counts.entry(name).or_default() += count);
            }
            tally.devices.into_iter().for_each(|device| _ = report.add_device(device));
            tally.warnings.into_iter().for_each(|warning| report.warn(format!("on an executor, {warning}")));
            // An executor's clock is not trusted to put its task outside the job.
            let ago = tally.start.and_then(|start| now.duration_since(start).ok()).unwrap_or_default();
            report.tasks.extend((report.tasks.len() < MOST_TASK_TIMINGS).then(|| TaskTiming {
                id: Task { job: self.run.digest, stage: self.stage.number, run, index }.to_string(),
                stage: self.position,
                thread: index % self.link.capacity.slots,
                device: None,
                start: (ended - ago.as_secs_f64().max(seconds)).max(began),
                seconds,
                read_seconds,
            }));
        }
        Ok(returns)
    }

    /// Counts a mosaic that the driver reads whole, unless it came with the replies.
    fn note_fetched(&self, mosaic: &Mosaic) {
        self.link.report.borrow_mut().bytes_collected += if mosaic.is_private() { 0 } else { mosaic.bytes() as u64 };
    }
}
