//! What an executor does with an order.

use std::fs::OpenOptions;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use girih_tile::{
    Budget, Cancellation, DType, DenseFile, Encoder, Error, IoContext, Opening, Order as Layout, Region, Result, Span,
    TilePool, TileSource,
};

use super::mail::{Inbox, Outbox, publish};
use super::mosaic::Mosaic;
use super::order::{Brief, Duty, Input, Options, Order, Output, Tally, Work};
use super::wire::unseal;
use crate::devices::Crew;
use crate::execute::{Assignment, Part, Target};
use crate::plan::{Place, Plan};
use crate::structure::Phase;
use crate::{Session, Settings, StageReport, Stored, cache};

const COPIED_BYTES: usize = 4 << 20;

/// What the runtime does not know of files.
pub trait Formats {
    /// The sources that a [recipe](crate::Recipe) opens.
    fn open(&self, recipe: &str, settings: &Settings, cancellation: &Cancellation) -> Result<Vec<Arc<dyn TileSource>>>;

    fn encoder(&self, name: &str, dtype: DType) -> Result<Arc<dyn Encoder>>;
}

/// What one task has of its executor.
pub struct Station<'a> {
    pub threads: usize,
    /// The tasks that may share its machine's devices, itself among them.
    pub neighbours: usize,
    pub formats: &'a dyn Formats,
    pub cancellation: &'a Cancellation,
}

/// Does one part of an order. It fails only where another attempt might not: other errors are in the outbox's reply.
pub fn work(order: &[u8], part: usize, inbox: &mut Inbox, station: &Station<'_>) -> Result<Outbox> {
    let (start, (Order { options, terms, parts, duty }, bytes)) = (SystemTime::now(), unseal(order)?);
    let mut outbox = Outbox::new(terms, inbox.scratch());
    let outcome = crate::without_panics(|| {
        let settings = &settings(options, inbox, station);
        let mut worker = Worker { part, parts, bytes, inbox, outbox: &mut outbox, settings, station };
        match duty {
            Duty::Survey => Ok(Tally { offer: Crew::of(settings)?.offer(settings), ..Tally::default() }),
            Duty::Plan(brief, work) => worker.follow(*brief, work),
            Duty::Copy(address, opening) => {
                let mosaic = worker.inbox.open(address)?;
                worker.copy(&mosaic, &opening)
            }
        }
    });
    match outcome {
        Ok(mut tally) => {
            (tally.start, tally.stage.seconds) = (Some(start), start.elapsed().unwrap_or_default().as_secs_f64());
            outbox.outcome = Ok(tally);
        }
        Err(error) => outbox.fail(error)?,
    }
    Ok(outbox)
}

fn settings(options: Options, inbox: &Inbox, station: &Station<'_>) -> Settings {
    let Options { memory, devices, device_memory, tier, density_threshold, cache_dir } = options;
    Settings {
        memory,
        reserved: 0,
        headroom: 0,
        threads: station.threads.max(1),
        devices,
        device_memory,
        session: Session::among(station.neighbours),
        cluster: None,
        fusion: true,
        tier,
        runs: 1,
        numa: false,
        density_threshold,
        spill_dir: inbox.scratch().map(Into::into),
        cache_dir,
        checkpoint: None,
    }
}

/// The bytes of a vector of this length that one of so many parts copies.
pub(crate) fn copied_by(part: usize, parts: usize, length: usize) -> Span {
    let share = length.div_ceil(parts);
    Span::new(length.min(part * share), length.min((part + 1) * share))
}

struct Worker<'a> {
    part: usize,
    parts: usize,
    /// Those of the order.
    bytes: &'a [u8],
    inbox: &'a mut Inbox,
    outbox: &'a mut Outbox,
    settings: &'a Settings,
    station: &'a Station<'a>,
}

impl Worker<'_> {
    fn follow(&mut self, brief: Brief, work: Work) -> Result<Tally> {
        let Brief { program, line_folds, digest, request, stage, outline, recipes, inputs } = brief;
        let Station { formats, cancellation, .. } = *self.station;
        let phase = Phase::restored(program, line_folds, digest)?;
        let (plan, _) = &cache::plan(&phase, request, cancellation)?;
        let stage = plan.stage(stage).filter(|stage| stage.outline(&plan.graph) == outline).ok_or_else(|| {
            Error::Cluster("an executor made another plan than the driver; install one wheel of Girih on all".into())
        })?;
        let files = recipes.iter().map(|recipe| formats.open(recipe, self.settings, cancellation));
        let (files, budget) = (files.collect::<Result<Vec<_>>>()?, crate::execute::budget(self.settings));
        let mut values = vec![None; plan.graph.arrays.len()];
        for (array, input) in inputs {
            values[array.0] = Some(match input {
                Input::Broadcast(packed) => Stored::Memory(packed.unpack(self.bytes, &budget)?),
                Input::File { recipe, source } => Stored::Source(files[recipe][source].clone()),
                Input::Mosaic(address) if plan.places[array.0] == Some(Place::Memory) => {
                    let loaded = self.inbox.open(address)?.load(&plan.graph[array].shape, 0, &budget, cancellation)?;
                    Stored::Memory(loaded.freeze())
                }
                Input::Mosaic(address) => Stored::Source(Arc::new(self.inbox.open(address)?)),
            });
        }
        let assignment = self.assignment(plan, work)?;
        let part = Part { plan, stage, values, budget, settings: self.settings, cancellation };
        part.run(assignment, self.outbox)
    }

    fn assignment(&mut self, plan: &Plan, work: Work) -> Result<Assignment> {
        Ok(match work {
            Work::Steps { bounds, outputs } => {
                let target = |(array, output)| {
                    let crate::graph::Array { dtype, ref shape, .. } = plan.graph[array];
                    let target = match output {
                        Output::Direct(opening) => Target::File(open(&opening, dtype, shape)?),
                        Output::Encoded(name) => Target::Encoded(self.station.formats.encoder(&name, dtype)?),
                    };
                    Ok((array, target))
                };
                let targets = outputs.into_iter().map(target).collect::<Result<_>>()?;
                Assignment::Steps { part: self.part, parts: self.parts, bounds, targets }
            }
            Work::Merge { nodes, count, fan } => {
                let mut opened = Vec::new();
                for (node, addresses) in nodes {
                    let mosaics = addresses.into_iter().map(|address| self.inbox.open(address));
                    opened.push((node, mosaics.collect::<Result<_>>()?));
                }
                Assignment::Merge { nodes: opened, positions: self.part * fan..count.min((self.part + 1) * fan) }
            }
        })
    }

    fn copy(&self, mosaic: &Mosaic, opening: &Opening) -> Result<Tally> {
        let (file, cancellation) = (open(opening, DType::U8, mosaic.shape())?, self.station.cancellation);
        let (own, pool) =
            (copied_by(self.part, self.parts, mosaic.shape()[0]), &TilePool::new(&Budget::unlimited(), 0));
        let start = Instant::now();
        for span in own.chunks(COPIED_BYTES) {
            let mut tile = pool.take(DType::U8, Region::from([span]), Layout::RowMajor)?;
            mosaic.read(&mut tile, IoContext { pool, cancellation })?;
            file.write(&tile.freeze(), cancellation)?;
        }
        publish(&file.file).map_err(|error| Error::io(&file.path, error))?;
        let write_seconds = start.elapsed().as_secs_f64();
        Ok(Tally { stage: StageReport { write_seconds, ..StageReport::default() }, ..Tally::default() })
    }
}

/// It is never created here, so that a task that outlives its job leaves nothing behind.
fn open(Opening { path, offset }: &Opening, dtype: DType, shape: &[usize]) -> Result<DenseFile> {
    let file = OpenOptions::new().write(true).open(path).map_err(|error| Error::io(path, error))?;
    Ok(DenseFile { file, path: path.clone(), offset: *offset, dtype, shape: shape.to_vec(), order: Layout::RowMajor })
}
