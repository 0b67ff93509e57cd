//! Keeps a run's finished work in its checkpoint, and takes it from there. Work that is little slower to do than to write is
//! not kept. A checkpoint that cannot be written is a warning, and the run goes on without.

mod tasks;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use girih_tile::{Budget, Cancellation, Error, IoContext, Order, Region, Result, TileMut, TilePool};

use super::named::BRIEF_OPERATIONS;
use super::{Run, Spill};
use crate::checkpoint::{Reader, Record, Subject, Writer};
use crate::graph::{ArrayId, Work};
use crate::named::Problem;
use crate::plan::{Place, Plan};
use crate::request::encoder;
use crate::structure::Phase;
use crate::{Destination, Settings, Stored};

/// Work is kept if it takes this long, and a second for so many of the bytes that it leaves.
const LEAST_SECONDS: f64 = 0.005;
const BYTES_FOR_A_SECOND: f64 = 250e6;
/// The same for arguments in memory, whose checksums name the entry.
const CHECKED_BYTES_FOR_A_SECOND: f64 = 2e9;
/// The least time between two saves of work that is under way.
const INTERVAL: Duration = Duration::from_millis(500);

/// Where the steps of a plan, or of one round of a loop, keep their work.
#[derive(Clone)]
pub(crate) struct Shelf {
    folder: PathBuf,
    least_seconds: f64,
    thrift: f64,
}

/// Says when work that is under way is to be saved: rarely enough to cost a tenth of the time at most.
pub(super) struct Timer {
    start: Instant,
    saved: Instant,
    cost: Duration,
    thrift: f64,
}

impl Shelf {
    /// `None` without a checkpoint, or if the plan has nothing worth keeping.
    pub fn of(
        phase: &Phase,
        plan: &Plan,
        (arguments, destinations): (&[Stored], &[Destination]),
        settings: &Settings,
        cancellation: &Cancellation,
    ) -> Result<Option<Self>> {
        let Some(checkpoint) = settings.checkpoint.as_ref().filter(|_| plan.request.spread.is_none()) else {
            return Ok(None);
        };
        let (graph, seconds) = (&plan.graph, plan.seconds());
        let is_long = |node: &crate::graph::Node| match node.work {
            Work::Named(named) => Problem::of(named, node, graph).operations() > BRIEF_OPERATIONS,
            _ => false,
        };
        let in_memory: usize = arguments.iter().filter(|own| matches!(own, Stored::Memory(_))).map(bytes).sum();
        if seconds < checkpoint.thrift * LEAST_SECONDS.max(in_memory as f64 / CHECKED_BYTES_FOR_A_SECOND)
            && !graph.nodes.iter().any(is_long)
        {
            return Ok(None);
        }
        // A log holds text as it was spelled.
        let spelling = |destination: &Destination| match destination {
            Destination::Sink(sink) => encoder(&**sink, settings).map(|encoder| encoder.name()),
            _ => None,
        };
        let folder = checkpoint.entry(
            &phase.digest,
            (&plan.request, destinations.iter().map(spelling).collect()),
            arguments,
            cancellation,
        )?;
        Ok(Some(Self { folder, least_seconds: LEAST_SECONDS, thrift: checkpoint.thrift }))
    }

    /// A quick round is saved only as part of its loop.
    pub(super) fn of_round(&self, name: &str, round: u64) -> Self {
        Self { folder: self.rounds(name).join(round.to_string()), least_seconds: INTERVAL.as_secs_f64(), ..*self }
    }

    fn rounds(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("rounds")
    }

    /// It must also leave the disk room for spills and outputs.
    fn is_worth(&self, seconds: f64, bytes: usize) -> bool {
        let free = || self.folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok());
        seconds >= self.thrift * self.least_seconds.max(bytes as f64 / BYTES_FOR_A_SECOND)
            && free()
                .is_none_or(|disk| disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) / 3 > bytes as u64)
    }
}

impl Timer {
    fn interval(&self) -> Duration {
        (self.start.elapsed() / 16).clamp(INTERVAL, Duration::from_secs(60)).max(10 * self.cost).mul_f64(self.thrift)
    }

    pub fn is_due(&self) -> bool {
        self.saved.elapsed() >= self.interval()
    }

    fn time<T>(&mut self, save: impl FnOnce() -> T) -> T {
        let (start, outcome) = (Instant::now(), save());
        (self.saved, self.cost) = (Instant::now(), start.elapsed());
        outcome
    }
}

fn bytes(array: &Stored) -> usize {
    Region::whole(&array.shape()).volume() * array.dtype().size()
}

impl Run<'_> {
    pub(super) fn timer(&self) -> Timer {
        let (now, thrift) = (Instant::now(), self.shelf.as_ref().map_or(1.0, |shelf| shelf.thrift));
        Timer { start: now, saved: now, cost: Duration::ZERO, thrift }
    }

    /// Keeps the results of a node, or what a loop carries after so many rounds, if the time since the last save repays it.
    pub(super) fn save_values(&mut self, name: &str, rounds: u64, values: &[Stored], timer: &mut Timer) -> Result<()> {
        let seconds = timer.saved.elapsed().as_secs_f64();
        let Some(shelf) = self.shelf.as_ref().filter(|shelf| shelf.is_worth(seconds, values.iter().map(bytes).sum()))
        else {
            return Ok(());
        };
        let (pool, cancellation) = (&TilePool::new(&Budget::unlimited(), 0), self.monitor.cancellation);
        let fill = |writer: &mut Writer| {
            values.iter().enumerate().try_for_each(|(at, value)| {
                let fetch = |piece: &Region| {
                    cancellation.check().and_then(|()| value.fetch(piece, IoContext { pool, cancellation }))
                };
                writer.add_in_pieces(Subject::Value(at), value.dtype(), &Region::whole(&value.shape()), &fetch)
            })
        };
        let saved = timer.time(|| Writer::replace(&shelf.folder.join(name), &rounds, fill));
        self.note_saved(saved.map(|()| _ = fs::remove_dir_all(shelf.rounds(name))))
    }

    /// What [`save_values`](Self::save_values) kept, if anything, and its rounds. That replaces `values`, which are those of `arrays`.
    pub(super) fn restore_values(
        &self,
        name: &str,
        arrays: &[ArrayId],
        values: &mut Vec<Stored>,
    ) -> Result<Option<u64>> {
        let (graph, cancellation) = (&self.plan.graph, self.monitor.cancellation);
        let found = self.shelf.as_ref().and_then(|shelf| Reader::whole(&shelf.folder.join(name), cancellation));
        let Some((rounds, mut reader)) = found else { return Ok(None) };
        values.clear();
        let mut next = reader.next(&self.budget)?;
        for (position, &id) in arrays.iter().enumerate() {
            let (array, is_own) =
                (&graph[id], |own: &mut Record| matches!(own.subject, Subject::Value(at) if at == position));
            let mut fill = |put: &mut dyn FnMut(TileMut) -> Result<()>| {
                while let Some(record) = next.take_if(is_own) {
                    cancellation.check().and_then(|()| put(record.tile))?;
                    next = reader.next(&self.budget)?;
                }
                Result::Ok(())
            };
            values.push(if self.plan.places[id.0] == Some(Place::File) {
                let spill = Spill::create(array.dtype, &array.shape, self.settings.spill_dir.as_deref())?;
                fill(&mut |piece| spill.write(&piece.freeze(), cancellation).map(drop))?;
                Stored::Source(Arc::new(spill))
            } else {
                let mut whole = TileMut::unset(array.dtype, array.whole(), Order::RowMajor, &self.budget)?;
                fill(&mut |piece| {
                    whole.paste(&piece.region().clone(), &piece.freeze());
                    Ok(())
                })?;
                Stored::Memory(whole.freeze())
            });
        }
        Ok(Some(rounds))
    }

    /// After a failure to write, the room is given back and nothing more is kept.
    fn note_saved(&mut self, saved: Result<()>) -> Result<()> {
        let Err(Error::Io { message, .. }) = saved else { return saved };
        self.report.warn(format!("some work could not be kept in the checkpoint ({message})"));
        self.shelf.take().into_iter().for_each(|shelf| _ = fs::remove_dir_all(shelf.folder));
        Ok(())
    }
}
