//! Runs a stage in batches of tasks. What they send out goes to a log too, and between two batches, when no task is under way,
//! the partial results are saved with the length of that log. The batches change neither the tasks nor their order.

use std::path::Path;
use std::time::Instant;

use girih_tile::{IoContext, Order, Region, Result, Tile, TilePool};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Mark, Reader, Record, Subject, Writer};
use crate::execute::committer::{Outlet, Totals};
use crate::execute::ledger::Ledger;
use crate::execute::stage::Filling;
use crate::execute::{Run, Share};
use crate::graph::{ArrayId, Work};
use crate::plan::Stage;

/// The least tasks of a batch, for each lane. All lanes wait for the last.
const LEAST_TURNS: usize = 2;

#[derive(Default, Serialize, Deserialize)]
struct Heading {
    /// Another build might cut the stage differently.
    outline: String,
    tasks: usize,
    log: Mark,
}

struct Logging<'a> {
    outlet: &'a mut dyn Outlet,
    /// The first failure ends it.
    log: Result<Writer>,
}

impl Run<'_> {
    /// [`run_tasks`](Self::run_tasks), less those that the checkpoint has.
    pub(in crate::execute) fn resume_tasks(
        &mut self,
        stage: &Stage,
        share: Share,
        filling: &Filling,
        outlet: &mut dyn Outlet,
    ) -> Result<(Totals, Ledger)> {
        let (graph, count) = (&self.plan.graph, stage.tasks.count);
        let path = self.shelf.as_ref().and_then(|shelf| {
            // The arrays of a collection are as long as they could ever be.
            let roots = stage.grid.roots.iter().filter(|root| !matches!(graph[root.node].work, Work::Collect));
            let is_worth = shelf.is_worth(stage.price.seconds, roots.map(|root| graph.output_bytes(root.node)).sum());
            Some(shelf.folder.join(format!("stage-{}", stage.number))).filter(|path| is_worth || path.exists())
        });
        let Some(path) = path else {
            return self.run_tasks(stage, share, filling, outlet, Default::default());
        };

        let (mut heading, mut so_far) =
            (Heading { outline: stage.outline(graph), ..Heading::default() }, <(Totals, Ledger)>::default());
        self.replay(&path, &mut heading, filling, outlet, &mut so_far.0)?;
        self.report.resumed_tiles += heading.tasks as u64;
        let mut logging = Logging { outlet, log: Writer::at(&path.with_extension("log"), heading.log) };
        let (least, mut timer) = (LEAST_TURNS * stage.flow(self.threads.count).lanes, self.timer());
        let mut length = least;
        while heading.tasks < count {
            let (tasks, start) = (heading.tasks..count.min(heading.tasks + length), Instant::now());
            let [before, own] = [tasks.start, tasks.len()].map(|tasks| share.own * tasks as f64 / count as f64);
            let batch = &stage.clone().with_only(tasks.clone().flat_map(|task| stage.steps_of(task)).collect());
            so_far = self.run_tasks(
                batch,
                Share { before: share.before + before, own, ..share },
                filling,
                &mut logging,
                so_far,
            )?;
            // It grows by steps, since the first tasks may be unlike the rest.
            let pace = timer.interval().as_secs_f64() / start.elapsed().as_secs_f64();
            (heading.tasks, length) = (tasks.end, ((length as f64 * pace.min(8.0)) as usize).max(least));
            let saved = logging.log.as_mut().map_err(|error| error.clone()).and_then(|log| {
                self.log_filled(batch, filling, log)?;
                heading.log = log.mark;
                timer.time(|| save(&path, &heading, &mut so_far.0))
            });
            if let Err(error) = saved {
                (logging.log, length) = (Err(error.clone()), count);
                self.note_saved(Err(error))?;
            }
        }
        Ok(so_far)
    }

    /// Does again all that the saved tasks did outside themselves, and sets the `heading` to say how far they came.
    fn replay(
        &self,
        path: &Path,
        heading: &mut Heading,
        filling: &Filling,
        outlet: &mut dyn Outlet,
        totals: &mut Totals,
    ) -> Result<()> {
        let (pool, cancellation) = (&TilePool::new(&self.budget, 0), self.monitor.cancellation);
        let found = Reader::whole::<Heading>(path, cancellation).filter(|(found, _)| found.outline == heading.outline);
        let found = found.and_then(|(found, rest)| {
            Some((Reader::up_to(&path.with_extension("log"), found.log, cancellation)?, rest, found))
        });
        // An interrupted check must not pass for damage, since the log would then be cut.
        cancellation.check()?;
        let Some((log, rest, found)) = found else { return Ok(()) };
        for mut reader in [log, rest] {
            while let Some(Record { subject, tile }) = reader.next(&self.budget)? {
                cancellation.check()?;
                match subject {
                    Subject::Written(array) => {
                        _ = outlet.write(array, &tile.freeze(), IoContext { pool, cancellation })?
                    }
                    Subject::Appended(array) => _ = outlet.append(array, &tile.freeze())?,
                    Subject::Filled(array) => filling[&array].claim(&tile.region().clone()).copy_from(&tile.freeze()),
                    Subject::Total(node) => match totals.last_mut().filter(|(last, _)| *last == node) {
                        Some((_, tiles)) => tiles.push(tile),
                        None => totals.push((node, vec![tile])),
                    },
                    Subject::Value(_) => unreachable!("a stage saves no values"),
                }
            }
        }
        *heading = found;
        Ok(())
    }

    /// Tasks put these boxes in place themselves.
    fn log_filled(&self, batch: &Stage, filling: &Filling, log: &mut Writer) -> Result<()> {
        let (graph, steps) = (&self.plan.graph, batch.only.iter().flatten().filter(|_| !filling.is_empty()));
        self.with_demand(batch, |demand| {
            for emit in steps.flat_map(|&step| demand.pass(&batch.grid.goals(graph, step)).emits) {
                let Some(whole) = filling.get(&emit.array) else { continue };
                let fetch = |piece: &Region| self.monitor.cancellation.check().map(|()| whole.claim(piece).freeze());
                log.add_in_pieces(Subject::Filled(emit.array), graph[emit.array].dtype, &emit.region, &fetch)?;
            }
            Ok(())
        })
    }
}

fn save(path: &Path, heading: &Heading, totals: &mut Totals) -> Result<()> {
    Writer::replace(path, heading, |writer| {
        for (node, tiles) in totals {
            for tile in tiles {
                let (dtype, region) = (tile.dtype(), tile.region().clone());
                writer.add(
                    Subject::Total(*node),
                    dtype,
                    &region,
                    tile.as_bytes_mut(Order::RowMajor).expect("it is dense"),
                )?;
            }
        }
        Ok(())
    })
}

impl Logging<'_> {
    fn add(&mut self, subject: Subject, tile: &Tile) {
        let bytes = tile.as_bytes(Order::RowMajor).expect("what leaves a task is dense");
        if let Ok(Err(error)) = self.log.as_mut().map(|log| log.add(subject, tile.dtype(), tile.region(), bytes)) {
            self.log = Err(error);
        }
    }
}

impl Outlet for Logging<'_> {
    fn write(&mut self, array: ArrayId, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        self.add(Subject::Written(array), tile);
        self.outlet.write(array, tile, context)
    }

    fn append(&mut self, array: ArrayId, vector: &Tile) -> Result<u64> {
        self.add(Subject::Appended(array), vector);
        self.outlet.append(array, vector)
    }
}
