//! Asks for what a loop will soon read of its inputs.
//!
//! A processor's own prefetching keeps ahead only of a loop that does little else. One that computes between its loads, or
//! that takes short rows side by side, would get a third of the memory's bandwidth.

use girih_ir::{BinaryOp, NodeId, Op, Pattern, Value};

use super::Lowerer;
use super::emit::Place;
use super::pace::{Pace, STRANDS};
use crate::loops::{Operand, Statement};

pub(super) const CACHE_LINE: i64 = girih_tile::CACHE_LINE as i64;
/// How far ahead a stream is asked for along a long row, and at most across short ones.
const BYTES_ALONG: i64 = 2048;
const BYTES_ACROSS: i64 = 8192;
const LEAST_ROWS_AHEAD: i64 = 2;
/// Short rows are taken to have the least of these sizes that they can, which saves a division for each.
const ROW_BYTES: [i64; 4] = [4096, 1024, 256, 64];
/// How far beyond the start of a row of entries the next ones are asked for, in cache lines.
const LINES_AHEAD: [i64; 2] = [16, 17];

/// With so many streams, and at most so many additions for each, the processor keeps ahead by itself. Asking then only takes
/// the place of loads, the more so since the reads of a stencil all ask for the same lines.
const MANY_STREAMS: u32 = 3;
const LIGHT_COST: u32 = 2;

/// A loop around the statements that are being written.
#[derive(Clone, Copy)]
pub(super) struct OpenLoop {
    pub index: Value,
    pub start: Operand,
    pub length: Operand,
    /// The rounds that go side by side, or at least start together.
    pub width: i64,
    /// A strand goes more slowly than a whole loop, and so looks less far ahead.
    pub pace: Pace,
    /// Whether its lanes are now running the loops within it in turn.
    pub takes_turns: bool,
    /// Whether its body [keeps up unaided](Lowerer::keeps_up_unaided).
    pub is_unaided: bool,
}

/// The rounds of a loop that are being written as one.
#[derive(Clone, Copy)]
pub(super) struct Jam {
    pub index: Value,
    pub first: Operand,
    pub count: i64,
}

impl Lowerer<'_> {
    /// Whether a loop with this body does little but read several arrays.
    pub fn keeps_up_unaided(&self, pattern: &Pattern, nodes: &[NodeId]) -> bool {
        let (mut reads, mut cost) = (0, 0);
        for &node in nodes {
            match self.program[node].op {
                Op::Read { .. } => reads += 1,
                Op::Unary(op, _) => cost += op.cost(),
                Op::Binary(op, ..) => cost += op.cost(),
                // Reads at random crowd out the processor's own prefetching.
                Op::CheckIndex { .. } => return false,
                ref op if op.blocks().is_empty() => cost += 1,
                _ => return false,
            }
        }
        // Rows that are jammed for the sake of a fold are often short, which the processor cannot follow.
        let can_follow = self.jam.is_none() || self.facts.streams_outputs(pattern);
        can_follow && reads >= MANY_STREAMS && cost <= LIGHT_COST * reads
    }

    /// Called before each read. A stream is a read that moves with every loop around it, and with a gang's lanes through
    /// neighbouring elements.
    pub fn prefetch_stream(&mut self, array: Value, index: &[Value]) {
        let (Some(lane), Some(&inner)) = (self.lane, self.open_loops.last()) else { return };
        let axis_of = |open: &OpenLoop| index.iter().position(|&at| self.facts.follows(at, open.index));
        let is_stream = self.facts.is_input(array)
            && !self.facts.is_paged(array)
            && !inner.is_unaided
            && inner.width == i64::from(lane.lanes)
            && axis_of(&inner) == self.facts.unit_axis(array)
            && self.open_loops.iter().all(|open| axis_of(open).is_some());
        if !is_stream {
            return;
        }
        let (view, size) = (self.arrays[&array].clone(), self.program.dtype(array).size() as i64);
        let mut distance = self.if_stranded(inner.pace, BYTES_ALONG / STRANDS / size, BYTES_ALONG / size);
        let mut shift = Operand::from(0);
        if let [.., outer, _] = self.open_loops[..]
            && let Some(axis) = axis_of(&outer)
        {
            // The rows of a tile need not follow each other in memory.
            for bytes in ROW_BYTES {
                // The gang has just read these rows for its own nodes. Looking further leaves each pass half of the fetching.
                let rows = outer.width.max(BYTES_ACROSS / bytes) + if outer.takes_turns { outer.width / 2 } else { 0 };
                let rows = self.if_stranded(outer.pace, (rows / STRANDS).max(LEAST_ROWS_AHEAD), rows);
                let across = self.binary(BinaryOp::Multiply, rows, view.strides[axis]);
                let is_short = self.binary(BinaryOp::LessEqual, inner.length, bytes / size);
                distance = self.select(is_short, across, distance);
            }
            shift = self.shift_to_address_order([outer, inner], view.strides[axis], ROW_BYTES[0] / size);
        }
        let Place::Element(buffer, here) = self.element(&view, &self.scalars(index)) else { return };
        let ahead = self.binary(BinaryOp::Add, here, distance);
        let ahead = self.binary(BinaryOp::Add, ahead, shift);
        for element in (0..inner.width).step_by((CACHE_LINE / size) as usize) {
            let offset = self.binary(BinaryOp::Add, ahead, element);
            self.statements.push(Statement::Prefetch { buffer, offset });
        }
    }

    /// Jammed rows are read a column at a time, but memory is quicker when it is asked in order. If the rows follow each other
    /// and have at most `longest` elements, this is the distance from a copy's read to the place that has its turn in that order.
    fn shift_to_address_order(&mut self, [outer, inner]: [OpenLoop; 2], stride: Operand, longest: i64) -> Operand {
        let are_adjacent = !matches!(outer.pace, Pace::Stranded { .. });
        let Some(jam) = self.jam.filter(|jam| jam.index == outer.index && jam.count > 1 && are_adjacent) else {
            return 0.into();
        };
        let is_dense = self.binary(BinaryOp::Equal, stride, inner.length);
        let is_short = self.binary(BinaryOp::LessEqual, inner.length, longest);
        let applies = self.binary(BinaryOp::And, is_dense, is_short);
        let back = self.binary(BinaryOp::Subtract, inner.width, stride);
        let mut part = |index: Value, first: Operand, factor: Operand| {
            let passed = self.binary(BinaryOp::Subtract, self.scalar(index), first);
            let factor = self.select(applies, factor, 0.into());
            self.binary(BinaryOp::Multiply, passed, factor)
        };
        let parts = [part(outer.index, jam.first, back), part(inner.index, inner.start, (jam.count - 1).into())];
        self.binary(BinaryOp::Add, parts[0], parts[1])
    }

    /// Called before a nested pattern. Reads at random in a loop over a row of entries crowd out the processor's own
    /// prefetching of the rows that follow.
    pub fn prefetch_next_rows(&mut self, pattern: &Pattern) {
        let (program, body) = (self.program, &self.program[pattern.body]);
        let [length] = pattern.domain[..] else { return };
        let Some(&Op::Segment { start, .. }) = program.op_of(length) else { return };
        let operations = || body.nodes.iter().map(|&node| &program[node].op);
        if self.lane.is_some() || self.thread.is_some() || !operations().any(|op| matches!(op, Op::CheckIndex { .. })) {
            return;
        }
        let entry = Op::Binary(BinaryOp::Add, start, body.parameters[0]);
        for op in operations() {
            if let &Op::Read { array, ref index } = op
                && matches!(index[..], [position] if program.op_of(position) == Some(&entry))
                && self.facts.is_input(array)
                && !self.facts.is_paged(array)
                && let Place::Element(buffer, first) = self.element(&self.arrays[&array].clone(), &[self.scalar(start)])
            {
                for lines in LINES_AHEAD {
                    let offset =
                        self.binary(BinaryOp::Add, first, lines * CACHE_LINE / program.dtype(array).size() as i64);
                    self.statements.push(Statement::Prefetch { buffer, offset });
                }
            }
        }
    }
}
