//! Asks for what a loop will soon read of its inputs.
//!
//! A processor's own prefetching keeps ahead only of a loop that does little else. One that computes between its loads, or
//! that takes short rows side by side, would get a third of the memory's bandwidth.

use girih_ir::{BinaryOp, Op, Pattern, Value};

use super::Lowerer;
use super::emit::Place;
use crate::loops::{Operand, Statement};

pub(super) const CACHE_LINE: i64 = girih_tile::CACHE_LINE as i64;
/// How far ahead a stream is asked for along a long row, and at most across short ones.
const BYTES_ALONG: i64 = 2048;
const BYTES_ACROSS: i64 = 8192;
/// Short rows are taken to have the least of these sizes that they can, which saves a division for each.
const ROW_BYTES: [i64; 4] = [4096, 1024, 256, 64];
/// How far beyond the start of a row of entries the next ones are asked for, in cache lines.
const LINES_AHEAD: [i64; 2] = [16, 17];

/// A loop around the statements that are being written.
#[derive(Clone, Copy)]
pub(super) struct OpenLoop {
    pub index: Value,
    pub length: Operand,
    /// The rounds that go side by side, or at least start together.
    pub width: i64,
    /// Whether its lanes are now running the loops within it in turn.
    pub takes_turns: bool,
}

impl Lowerer<'_> {
    /// Called before each read. A stream is a read that moves with every loop around it, and with a gang's lanes through
    /// neighbouring elements.
    pub fn prefetch_stream(&mut self, array: Value, index: &[Value]) {
        let (Some(lane), Some(&inner)) = (self.lane, self.open_loops.last()) else { return };
        let axis_of = |open: &OpenLoop| index.iter().position(|&at| self.facts.follows(at, open.index));
        let is_stream = self.facts.is_input(array)
            && !self.facts.is_paged(array)
            && inner.width == i64::from(lane.lanes)
            && axis_of(&inner) == self.facts.unit_axis(array)
            && self.open_loops.iter().all(|open| axis_of(open).is_some());
        if !is_stream {
            return;
        }
        let (view, size) = (self.arrays[&array].clone(), self.program.dtype(array).size() as i64);
        let mut distance = Operand::from(BYTES_ALONG / size);
        if let [.., outer, _] = self.open_loops[..]
            && let Some(axis) = axis_of(&outer)
        {
            // The rows of a tile need not follow each other in memory.
            for bytes in ROW_BYTES {
                // The gang has just read these rows for its own nodes. Looking further leaves each pass half of the fetching.
                let rows = outer.width.max(BYTES_ACROSS / bytes) + if outer.takes_turns { outer.width / 2 } else { 0 };
                let across = self.binary(BinaryOp::Multiply, rows, view.strides[axis]);
                let is_short = self.binary(BinaryOp::LessEqual, inner.length, bytes / size);
                distance = self.select(is_short, across, distance);
            }
        }
        let Place::Element(buffer, here) = self.element(&view, &self.scalars(index)) else { return };
        let ahead = self.binary(BinaryOp::Add, here, distance);
        for element in (0..inner.width).step_by((CACHE_LINE / size) as usize) {
            let offset = self.binary(BinaryOp::Add, ahead, element);
            self.statements.push(Statement::Prefetch { buffer, offset });
        }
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
