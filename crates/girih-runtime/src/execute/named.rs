//! Runs a named node that has no batch to be tiled over, such as the factorisation of one matrix.

use std::sync::mpsc;
use std::time::Instant;

use girih_ir::{Named, NamedNodes};
use girih_tile::{Cancellation, Error, Order, Region, Result, SparseTile, TileMut, TilePool};

use super::{POLL, Run, Share, pools};
use crate::graph::{ArrayId, Node};
use crate::named::{Problem, Tuned};
use crate::{StageReport, Stored};

/// A named node of this many operations is over before an interruption could matter.
pub(super) const BRIEF_OPERATIONS: f64 = 80e6;

impl Run<'_> {
    pub(super) fn named(&mut self, named: Named, node: &Node, share: Share) -> Result<Vec<Stored>> {
        let (start, graph) = (Instant::now(), &self.plan.graph);
        let operands: Vec<_> = node.inputs.iter().map(|&input| self.tile(input).clone()).collect();
        let name = format!("{} of {}", named.name(), crate::plan::sizes(&operands[0].shape()));
        let zeros = |&id: &ArrayId| TileMut::zeros(graph[id].dtype, graph[id].whole(), Order::RowMajor, &self.budget);
        let mut outputs = node.outputs.iter().map(zeros).collect::<Result<Vec<_>>>()?;
        let problem = Problem::of(named, node, graph);
        let (pool, cancellation) =
            (TilePool::new(&self.budget, problem.workspace_bytes()), self.monitor.cancellation.clone());
        let solve = move || {
            let tuned = Tuned(girih_kernels::Context { pool: &pool, cancellation: &cancellation, threads: 1 });
            crate::without_panics(|| tuned.apply(named, &operands, &mut outputs)).map(|()| outputs)
        };
        let results = match problem.operations() <= BRIEF_OPERATIONS {
            true => solve(),
            false => abandonable(solve, self.monitor.cancellation, || self.show_progress(&name, share, 0.0)),
        }?;
        Ok(self.finish_whole(name, start, 0, results))
    }

    pub(super) fn turn(&mut self, node: &Node) -> Result<Vec<Stored>> {
        let (start, graph) = (Instant::now(), &self.plan.graph);
        let [offsets, indices, values] = [0, 1, 2].map(|at| self.tile(node.inputs[at]).clone());
        let region = Region::whole(&[offsets.shape()[0], graph[node.outputs[0]].shape[0]].map(|ends| ends - 1));
        let name = format!("turn of {}", indices.shape()[0]);
        let [first, second, third] = [0, 1, 2].map(|at| {
            let array = &graph[node.outputs[at]];
            TileMut::unset(array.dtype, array.whole(), Order::RowMajor, &self.budget)
        });
        let (matrix, mut outputs) = (
            SparseTile { region, by_columns: false, offsets, indices, values, background: None },
            [first?, second?, third?],
        );
        girih_kernels::turn(&matrix, &mut outputs)?;
        Ok(self.finish_whole(name, start, 0, outputs.into()))
    }

    /// Reports a step that made its outputs whole, in memory.
    pub(super) fn finish_whole(
        &mut self,
        name: String,
        start: Instant,
        tiles: u64,
        outputs: Vec<TileMut>,
    ) -> Vec<Stored> {
        let seconds = start.elapsed().as_secs_f64();
        let stage = StageReport { name, runs: 1, tiles, seconds, compute_seconds: seconds, ..Default::default() };
        self.report.add_stage(stage);
        outputs.into_iter().map(TileMut::freeze).map(Stored::Memory).collect()
    }
}

/// Runs work that cannot be interrupted on a thread of its own, which a cancellation leaves to finish unheard.
fn abandonable<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
    cancellation: &Cancellation,
    waiting: impl Fn(),
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || _ = sender.send(work())).map_err(pools::refused)?;
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(mpsc::RecvTimeoutError::Timeout) => cancellation.check()?,
            Err(error) => return Err(Error::Internal(error.to_string())),
        }
        waiting();
    }
}
