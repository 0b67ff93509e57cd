//! Copies the rows that a gang's lanes will read many times side by side, so that each load fills a vector.
//!
//! The copy reads memory in a burst, and the loops after it read none. So those loops prefetch the next gang's rows.

use girih_ir::{BinaryOp, Op, Value};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::View;
use super::emit::Place;
use super::nest::Bounds;
use super::prefetch::CACHE_LINE;
use crate::loops::{BufferId, Operand, Statement};
use crate::schedule::Staging;

/// The copy that a read goes to.
#[derive(Clone)]
pub(super) struct Staged {
    view: View,
    /// The values that index it.
    indices: Vec<Value>,
    ahead: Option<Ahead>,
}

/// The next gang's rows, if they are dense. Each round of one loop prefetches an equal part.
#[derive(Clone, Copy)]
struct Ahead {
    index: Value,
    buffer: BufferId,
    /// The offset of each lane's own row.
    row: Operand,
    /// In elements.
    length: Operand,
    rounds: i64,
}

impl Lowerer<'_> {
    pub fn stage(&mut self, staging: &Staging) -> Result<()> {
        let Staging { read, ref extents, ref axes, capacity, repeating } = *staging;
        let Op::Read { array, ref index } = self.program[read].op else { unreachable!("only reads are staged") };
        let (indices, lengths): (Vec<_>, Vec<_>) = axes.iter().map(|&(at, extent)| (at, self.scalar(extent))).unzip();
        let length =
            lengths.iter().fold(1.into(), |length: Operand, &next| self.binary(BinaryOp::Multiply, length, next));
        let view = self.local(self.program.dtype(array), capacity, &lengths);
        let mut is_read = Operand::from(true);
        for extent in self.scalars(extents) {
            let has_rounds = self.binary(BinaryOp::Less, 0, extent);
            is_read = self.binary(BinaryOp::And, is_read, has_rounds);
        }
        let copy = |this: &mut Self, index: &[Operand]| {
            this.scalars.extend(indices.iter().copied().zip(index.iter().copied()));
            this.node(read)?;
            let place = this.element(&view, index);
            this.write(place, this.scalar(this.program[read].results[0]));
            Ok(())
        };
        self.only_if(is_read, |this| this.for_each_index(&lengths, Vec::new(), &copy))?;

        self.scalars.extend(indices.iter().map(|&index| (index, 0.into())));
        let start = self.element(&self.arrays[&array].clone(), &self.scalars(index));
        let ahead = match (start, repeating) {
            (Place::Element(buffer, row), Some((index, rounds))) => Some(Ahead { index, buffer, row, length, rounds }),
            _ => None,
        };
        self.staged.insert(read, Staged { view, indices, ahead });
        Ok(())
    }

    pub fn read_staged(&mut self, Staged { view, indices, .. }: &Staged) -> Operand {
        let element = self.element(view, &self.scalars(indices));
        self.read(element)
    }

    /// Called in each round of the loop over `index`.
    pub fn prefetch(&mut self, index: Value) -> Result<()> {
        let due = self.staged.values().filter_map(|staged| staged.ahead).filter(|ahead| ahead.index == index);
        let (due, Some(lane)): (Vec<_>, _) = (due.collect(), self.lane) else { return Ok(()) };
        for Ahead { buffer, row, length, rounds, .. } in due {
            let line = CACHE_LINE / self.signature.buffers[buffer.0].dtype.size() as i64;
            let all = self.binary(BinaryOp::Multiply, length, i64::from(lane.lanes));
            let part = self.binary(BinaryOp::Add, all, rounds - 1);
            let part = self.binary(BinaryOp::FloorDivide, part, rounds);
            let (passed, next) =
                (self.binary(BinaryOp::Multiply, self.scalar(index), part), self.binary(BinaryOp::Add, row, all));
            let start = self.binary(BinaryOp::Add, next, passed);
            self.repeat(Bounds::below(part), line, |this, distance| {
                let offset = this.binary(BinaryOp::Add, start, distance);
                this.statements.push(Statement::Prefetch { buffer, offset });
                Ok(())
            })?;
        }
        Ok(())
    }
}
