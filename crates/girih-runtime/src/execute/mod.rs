//! Runs a plan's steps in order, holding the stored arrays between them.

mod committer;
mod lane;
mod launchers;
mod ledger;
mod named;
mod part;
mod pools;
mod prefetch;
mod product;
mod queue;
mod resume;
mod roster;
mod serial;
mod spill;
mod spread;
mod stage;
mod threads;
mod topology;

use std::cell::Cell;
use std::time::{Duration, Instant};

use girih_kernels::Selector;
use girih_tile::{Budget, Cancellation, Error, Result, Scalar, Tile, TileMut, TileSink};
use rustc_hash::{FxHashMap, FxHashSet};

use self::lane::Encoders;
pub(crate) use self::lane::{STRETCH_LINES, stretch_entries};
use self::launchers::Launchers;
pub(crate) use self::part::{Assignment, Part, Target};
pub use self::pools::on_threads;
pub(crate) use self::resume::Shelf;
use self::roster::Roster;
pub(crate) use self::spill::Spill;
use self::threads::Threads;
use crate::cluster::Link;
use crate::devices::Crew;
use crate::graph::{ArrayId, NodeId, Work};
use crate::plan::{Place, Plan, Step, StepKind};
use crate::request::encoder;
use crate::structure::Phase;
use crate::{Destination, Monitor, Outcome, Report, Settings, StageReport, Stored};

/// Leases may pass the limit by this much before they fail. It covers reused buffers that are a little larger than
/// asked for, and tiles that are a little larger than those priced.
const GRACE_BYTES: usize = 16 << 20;
/// How often a waiting caller looks for a cancellation and reports progress.
const POLL: Duration = Duration::from_millis(50);
/// How long the caller and its helpers look out for one another before they sleep. Waking a thread can take as long as a
/// brief stage, and can put it on the waker's own core.
const VIGIL: Duration = Duration::from_millis(1);

/// Writes to the sinks among `destinations`, but does not [`commit`] them.
pub(crate) fn execute(
    (plan, cast): (&Plan, Cast<'_>),
    arguments: Vec<Stored>,
    destinations: &mut [Destination],
    (digest, shelf): (u64, Option<Shelf>),
    settings: &Settings,
    monitor: Monitor<'_>,
    start: Instant,
) -> Result<Outcome> {
    let mut run = Run::new(plan, cast, &|_| true, settings, monitor, start)?;
    for &result in &plan.graph.results {
        if let Some(Place::Sink(position)) = plan.places[result.0] {
            run.encoders.extend(encoder(sink(destinations, position), settings).map(|encoder| (result, encoder)));
        }
    }
    (run.sinks, run.digest, run.shelf) = (destinations, digest, shelf);
    run.take_arguments(arguments)?;
    run.steps(&plan.steps, None)?;
    run.finish()
}

pub(crate) fn budget(settings: &Settings) -> Budget {
    Budget::new((settings.memory.saturating_add(settings.headroom) - settings.reserved).saturating_add(GRACE_BYTES))
}

fn sink(destinations: &mut [Destination], position: usize) -> &mut dyn TileSink {
    let Destination::Sink(sink) = &mut destinations[position] else {
        unreachable!("the plan was made for these destinations")
    };
    &mut **sink
}

/// Who runs a plan beside the host.
#[derive(Clone, Copy)]
pub(crate) struct Cast<'a> {
    pub crew: &'a Crew,
    /// With the phase from which its executors make the plan.
    pub cluster: Option<(&'a Link<'a>, &'a Phase)>,
}

struct Run<'a> {
    plan: &'a Plan,
    cast: Cast<'a>,
    /// What was learnt of each processor's speed when a stage last ran.
    paces: FxHashMap<usize, Roster>,
    settings: &'a Settings,
    monitor: Monitor<'a>,
    launchers: Launchers,
    selector: Selector,
    threads: Threads,
    budget: Budget,
    /// The stored arrays that exist now.
    values: Vec<Option<Stored>>,
    /// What a loop has released since memory was last taken. The system would have to clear new pages for each round.
    idle: Vec<TileMut>,
    sinks: &'a mut [Destination],
    encoders: Encoders,
    report: Report,
    start: Instant,
    digest: u64,
    /// Where the steps under way keep their work, if there is a checkpoint.
    shelf: Option<Shelf>,
    /// How many times each stage has run.
    stage_runs: FxHashMap<usize, u64>,
    /// When progress was last reported. Long work may be made of stages, or of runs, that are all brief.
    shown: Cell<Option<Instant>>,
}

/// The part of a block's progress that one stage makes.
#[derive(Clone, Copy, Default)]
struct Share {
    before: f64,
    own: f64,
    round: Option<u64>,
}

impl<'a> Run<'a> {
    /// It has no values and no sinks yet. Only the routines that are `wanted` are compiled.
    fn new(
        plan: &'a Plan,
        cast: Cast<'a>,
        wanted: &dyn Fn(usize) -> bool,
        settings: &'a Settings,
        monitor: Monitor<'a>,
        start: Instant,
    ) -> Result<Self> {
        let mut report = Report::default();
        Ok(Self {
            plan,
            cast,
            paces: FxHashMap::default(),
            settings,
            monitor,
            launchers: Launchers::compile(&plan.routines, wanted, settings, monitor.cancellation, &mut report)?,
            selector: match plan.graph.nodes.iter().any(|node| matches!(node.work, Work::Product(_))) {
                true => crate::tuning::selector(settings),
                false => Selector::default(),
            },
            threads: Threads::new(settings.threads.max(1), settings.numa),
            budget: budget(settings),
            values: vec![None; plan.graph.arrays.len()],
            idle: Vec::new(),
            sinks: &mut [],
            encoders: Encoders::default(),
            report,
            start,
            digest: 0,
            shelf: None,
            stage_runs: FxHashMap::default(),
            shown: Cell::new(None),
        })
    }

    fn take_arguments(&mut self, arguments: Vec<Stored>) -> Result<()> {
        for (&id, argument) in self.plan.graph.arguments.iter().zip(arguments) {
            let array = &self.plan.graph[id];
            if (argument.dtype(), argument.shape()) != (array.dtype, array.shape.clone()) {
                return Err(Error::Internal(format!("{argument:?} does not have its parameter's type")));
            }
            self.values[id.0] = Some(argument);
        }
        Ok(())
    }

    fn steps(&mut self, steps: &[Step], round: Option<u64>) -> Result<()> {
        let seconds = |step: &Step| if let StepKind::Stage(stage) = &step.kind { stage.price.seconds } else { 0.0 };
        let total = steps.iter().map(seconds).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut share = Share { before: 0.0, own: 0.0, round };
        for (position, step) in steps.iter().enumerate() {
            self.monitor.cancellation.check()?;
            if let Some(Step { kind: StepKind::Stage(next), .. }) = steps.get(position + 1) {
                self.threads.prepare_for(next);
            }
            share = Share { before: share.before + share.own, own: seconds(step) / total, round };
            match &step.kind {
                StepKind::Whole(node) => self.whole(*node, share)?,
                StepKind::Stage(stage) => self.stage(stage, share)?,
                StepKind::Loop(node, body) => self.repeat(*node, body)?,
            }
            for array in &step.releases {
                if let Some(Stored::Memory(tile)) = self.values[array.0].take().filter(|_| round.is_some())
                    && !tile.shape().is_empty()
                {
                    self.idle.extend(tile.thaw());
                }
            }
        }
        Ok(())
    }

    fn whole(&mut self, id: NodeId, share: Share) -> Result<()> {
        let node = &self.plan.graph[id];
        if !matches!(node.work, Work::Scalar(_)) {
            self.idle.clear();
        }
        let outputs = match &node.work {
            Work::Scalar(op) => {
                let operands = op.operands();
                let get =
                    |value| self.scalar(node.scalars[operands.iter().take_while(|&&other| other != value).count()]);
                let value = girih_ir::evaluate_scalar(op, get);
                let value = value.ok_or_else(|| Error::Internal(format!("{op:?} is outside any pattern")))??;
                vec![Stored::Memory(Tile::from_scalar(value))]
            }
            Work::Named(named) if self.shelf.is_some() => {
                let (name, mut outputs, mut timer) = (format!("node-{}", id.0), Vec::new(), self.timer());
                if self.restore_values(&name, &node.outputs, &mut outputs)?.is_none() {
                    outputs = self.named(*named, node, share)?;
                    self.save_values(&name, 0, &outputs, &mut timer)?;
                }
                outputs
            }
            Work::Named(named) => self.named(*named, node, share)?,
            Work::Turn => self.turn(node)?,
            Work::Serial(kernel) => self.serial(id, kernel)?,
            _ => vec![self.value(node.inputs[0]).clone()],
        };
        self.set(&node.outputs, outputs);
        Ok(())
    }

    fn repeat(&mut self, id: NodeId, body: &[Step]) -> Result<()> {
        let node = &self.plan.graph[id];
        let Work::Loop(repeat) = &node.work else { unreachable!("only a loop has a body") };
        // The state is what the loop carries, and then whether it goes on.
        let (first, name, mut timer) = (self.value(node.scalars[0]).clone(), format!("loop-{}", id.0), self.timer());
        self.idle.clear();
        let mut state = [self.take(&node.inputs), vec![first]].into_iter().flatten().collect();
        let restored =
            self.restore_values(&name, &[&repeat.carried[..], &[repeat.next_condition]].concat(), &mut state)?;
        let holds = |state: &[Stored]| matches!(state.last(), Some(Stored::Memory(tile)) if tile.get(&[]).is_true());
        let mut round = restored.unwrap_or(0);
        self.report.resumed_rounds += round;
        while holds(&state) {
            self.monitor.cancellation.check()?;
            round += 1;
            self.set(&repeat.carried, state);
            let outer = self.shelf.take();
            self.shelf = outer.as_ref().map(|shelf| shelf.of_round(&name, round));
            self.steps(body, Some(round))?;
            let next = self.value(repeat.next_condition).clone();
            (self.shelf, state) = (self.shelf.take().and(outer), self.take(&repeat.next));
            state.push(next);
            if self.shelf.is_some() && (timer.is_due() || !holds(&state)) {
                self.save_values(&name, round, &state, &mut timer)?;
            }
        }
        repeat.carried.iter().for_each(|array| self.values[array.0] = None);
        self.idle.clear();
        self.set(&node.outputs, state);
        Ok(())
    }

    fn finish(mut self) -> Result<Outcome> {
        let mut addresses = FxHashSet::default();
        let mut results = Vec::new();
        for array in &self.plan.graph.results {
            // Two results can be one stored array, and a scalar can be an argument.
            results.push(match self.values[array.0].take() {
                Some(Stored::Memory(tile)) if tile.region().is_empty() || !addresses.insert(tile.as_ptr()) => {
                    Some(Stored::Memory(tile.copied(&self.budget)?.freeze()))
                }
                result => result,
            });
        }
        self.report.peak_memory = self.report.peak_memory.max((self.settings.reserved + self.budget.peak()) as u64);
        self.cast.crew.warnings().for_each(|warning| self.report.warn(warning));
        self.report.seconds = self.start.elapsed().as_secs_f64();
        Ok(Outcome { results, report: self.report })
    }

    fn show_progress(&self, stage: &str, share: Share, done: f64) {
        if let Some(show) = self.monitor.progress
            && self.shown.get().is_none_or(|shown| shown.elapsed() >= POLL)
        {
            self.shown.set(Some(Instant::now()));
            show(&crate::Progress { stage, fraction: share.before + share.own * done.min(1.0), round: share.round });
        }
    }

    fn value(&self, array: ArrayId) -> &Stored {
        self.values[array.0].as_ref().expect("a plan stores an array before it uses it")
    }

    fn tile(&self, array: ArrayId) -> &Tile {
        let Stored::Memory(tile) = self.value(array) else { unreachable!("scalars and operands are never spilled") };
        tile
    }

    fn scalar(&self, array: ArrayId) -> Scalar {
        self.tile(array).get(&[])
    }

    fn set(&mut self, arrays: &[ArrayId], values: Vec<Stored>) {
        arrays.iter().zip(values).for_each(|(array, value)| self.values[array.0] = Some(value));
    }

    /// The values that a loop carries. An array is a store made for the loop alone, and is moved; a scalar is not.
    fn take(&mut self, arrays: &[ArrayId]) -> Vec<Stored> {
        let values = arrays.iter().map(|&array| self.value(array).clone()).collect();
        let moved = arrays.iter().filter(|&&array| !self.plan.graph[array].shape.is_empty());
        moved.for_each(|array| self.values[array.0] = None);
        values
    }
}

/// Puts the outputs in place, once all of them are whole.
pub(crate) fn commit(destinations: Vec<Destination>, cancellation: &Cancellation, report: &mut Report) -> Result<()> {
    let sink = |destination| if let Destination::Sink(sink) = destination { Some(sink) } else { None };
    let (start, mut sinks) =
        (Instant::now(), destinations.into_iter().filter_map(sink).collect::<Vec<Box<dyn TileSink>>>());
    sinks.retain(|sink| sink.painter().is_none());
    if !sinks.is_empty() {
        sinks.iter_mut().try_for_each(|sink| sink.flush(cancellation))?;
        cancellation.check()?;
        sinks.into_iter().try_for_each(|sink| sink.commit())?;
        let (name, seconds) = ("commit to disk".into(), start.elapsed().as_secs_f64());
        report.add_stage(StageReport { name, runs: 1, seconds, write_seconds: seconds, ..StageReport::default() });
    }
    Ok(())
}
