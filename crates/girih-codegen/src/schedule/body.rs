//! What a pattern's body would cost along each axis, and which orders of its rounds would suit memory.

use girih_ir::{NodeId, Op, Pattern, Sink, SinkKind, Value};
use rustc_hash::FxHashMap;

use crate::facts::Facts;

/// Costs in additions of vectors, as `UnaryOp::cost` counts them.
const STRIDED_READ_COST: u32 = 16;
const STRIDED_WRITE_COST: u32 = 24;
const NESTED_LOOP_COST: u32 = 200;
/// What a scalar step costs in the same units, and a round's share in starting a short loop.
const SCALAR_COST: u32 = 4;
const SHORT_LOOP_COST: u32 = 8;
/// The rounds of a strided innermost loop whose cache lines stay near until the loops around it have used them up.
const STRIP: i64 = 64;
const STRIP_OF_SHORT_ROWS: i64 = 256;
/// A body runs in strands if at most so many of its reads move with every loop.
const FEW_STREAMS: usize = 3;

/// A pattern's body, with a bit for each axis on which a node or a value depends.
pub(super) struct Body<'a> {
    facts: &'a Facts<'a>,
    pattern: &'a Pattern,
    pub nodes: Vec<(NodeId, u64)>,
    values: FxHashMap<Value, u64>,
}

impl<'a> Body<'a> {
    pub fn new(facts: &'a Facts<'a>, pattern: &'a Pattern) -> Self {
        let block = &facts.program[pattern.body];
        let values = block.parameters.iter().enumerate().map(|(axis, &index)| (index, 1 << axis)).collect();
        let mut body = Self { facts, pattern, nodes: Vec::new(), values };
        for &node in &block.nodes {
            let axes = body.axes_of(&facts.program.free_values(node));
            body.values.extend(facts.program[node].results.iter().map(|&result| (result, axes)));
            body.nodes.push((node, axes));
        }
        body
    }

    pub fn axes_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> u64 {
        values.into_iter().filter_map(|value| self.values.get(value)).fold(0, |all, axes| all | axes)
    }

    /// A body that can fail keeps its order, so that the first fault is the one reported.
    pub fn suits_strands(&self) -> bool {
        let (facts, all_axes) = (self.facts, (0..self.pattern.domain.len()).fold(0, |all, axis| all | 1 << axis));
        let is_stream = |&&(node, axes): &&(NodeId, u64)| {
            axes == all_axes && matches!(facts.program[node].op, Op::Read { array, .. } if facts.is_input(array))
        };
        let takes_any_order = |sink: &Sink| match &sink.kind {
            SinkKind::Write => true,
            SinkKind::Fold { fold, .. } => fold.commutative && facts.is_straight_block(fold.combine),
            _ => false,
        };
        !facts.is_nested(self.pattern)
            && (1..=FEW_STREAMS).contains(&self.nodes.iter().filter(is_stream).count())
            && self.pattern.sinks.iter().all(takes_any_order)
            && facts.is_straight_block(self.pattern.body)
    }

    /// The cost of one round of the innermost loop, were it over `axis`.
    pub fn cost(&self, axis: usize) -> u32 {
        let node_cost = |&(node, _): &(NodeId, u64)| match &self.facts.program[node].op {
            Op::Unary(op, _) => op.cost(),
            Op::Binary(op, ..) => op.cost(),
            Op::Pattern(_) | Op::While { .. } | Op::Copy(_) | Op::Named(..) => NESTED_LOOP_COST,
            _ => 1,
        };
        let steps: u32 = self.nodes.iter().filter(|(_, axes)| axes >> axis & 1 == 1).map(node_cost).sum();
        let strided = self.strided_cost(axis);
        match self.strip(axis) {
            _ if self.facts.is_short(self.pattern, axis) => SCALAR_COST * steps + SHORT_LOOP_COST + strided,
            Some(STRIP_OF_SHORT_ROWS) => steps + strided / SCALAR_COST,
            _ if self.has_short_rows(axis) => SCALAR_COST * steps + SHORT_LOOP_COST + strided,
            _ => steps + strided,
        }
    }

    fn strided_cost(&self, axis: usize) -> u32 {
        let moves = |axes: u64| axes >> axis & 1 == 1;
        let is_strided_read = |&&(node, _): &&(NodeId, u64)| match &self.facts.program[node].op {
            Op::Read { array, index } => {
                let across = index.iter().enumerate().filter(|&(at, _)| Some(at) != self.facts.unit_axis(*array));
                moves(self.axes_of(across.map(|(_, position)| position)))
            }
            _ => false,
        };
        let is_strided_sink = |sink: &&Sink| match &sink.kind {
            SinkKind::Fold { kept, .. } => kept.contains(&axis) && kept.last() != Some(&axis),
            SinkKind::KeyedFold { key, kept, .. } => {
                moves(self.axes_of([key])) || kept.contains(&axis) && kept.last() != Some(&axis)
            }
            _ => axis + 1 != self.pattern.domain.len(),
        };
        let writes: usize = self.pattern.sinks.iter().filter(is_strided_sink).map(|sink| sink.values.len()).sum();
        STRIDED_READ_COST * self.nodes.iter().filter(is_strided_read).count() as u32
            + STRIDED_WRITE_COST * writes as u32
    }

    /// Whether a loop over `axis` would stride over the rows of a short axis.
    fn has_short_rows(&self, axis: usize) -> bool {
        let mut others = (0..self.pattern.domain.len()).filter(|&other| other != axis);
        others.any(|other| self.facts.is_short(self.pattern, other)) && self.strided_cost(axis) > 0
    }

    /// The length of the strips that an innermost loop over `axis` needs, if it can have them.
    pub fn strip(&self, axis: usize) -> Option<i64> {
        let keeps_order = |sink: &Sink| match &sink.kind {
            SinkKind::Write => true,
            SinkKind::Fold { kept, fold } => fold.commutative || kept.contains(&axis),
            SinkKind::Scan { axis: along, .. } => *along != axis,
            _ => false,
        };
        // What does not move with the axis is computed again for each strip.
        let is_cheap =
            |&(node, axes): &(NodeId, u64)| axes >> axis & 1 == 1 || self.facts.program[node].op.blocks().is_empty();
        let is_needed =
            self.pattern.domain.len() > 1 && !self.facts.is_nested(self.pattern) && self.strided_cost(axis) > 0;
        let length = if self.has_short_rows(axis) { STRIP_OF_SHORT_ROWS } else { STRIP };
        (is_needed && self.pattern.sinks.iter().all(keeps_order) && self.nodes.iter().all(is_cheap)).then_some(length)
    }
}
