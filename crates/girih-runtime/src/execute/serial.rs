//! Runs a serial loop: one launch on the caller's thread, which changes its arrays where they are.

use std::time::Instant;

use girih_ir::{Kernel, Launch};
use girih_tile::{Canvas, Error, Order, Region, Result, TileMut, TilePool};

use super::Run;
use crate::Stored;
use crate::graph::{ArrayId, NodeId};

impl Run<'_> {
    pub(super) fn serial(&mut self, id: NodeId, kernel: &Kernel) -> Result<Vec<Stored>> {
        let (start, graph, node) = (Instant::now(), &self.plan.graph, &self.plan.graph[id]);
        let arrays: Vec<_> = node.inputs.iter().map(|&input| self.tile(input).clone()).collect();
        let scalars: Vec<_> = node.scalars.iter().map(|&scalar| self.scalar(scalar)).collect();
        let output = |(position, &array): (usize, &ArrayId)| match kernel.changed_input(position) {
            Some(input) => Canvas::behind(&arrays[input])
                .map(|canvas| canvas.lend())
                .ok_or_else(|| Error::Internal("a serial loop can change only a canvas".into())),
            None => TileMut::unset(graph[array].dtype, graph[array].whole(), Order::RowMajor, &self.budget),
        };
        let mut outputs = node.outputs.iter().enumerate().map(output).collect::<Result<Vec<_>>>()?;
        let launch = &mut Launch {
            domain: &Region::whole(&[1]),
            scalars: &scalars,
            arrays: &arrays,
            paged: &mut [],
            outputs: &mut outputs,
            first: 0,
            pool: &TilePool::new(&self.budget, 0),
            cancellation: self.monitor.cancellation,
        };
        self.launchers.launch(self.plan.routines.of_node[&id], launch)?;
        *self.report.tiles.entry("cpu").or_default() += 1;
        Ok(self.finish_whole("serial loop".into(), start, 1, outputs))
    }
}
