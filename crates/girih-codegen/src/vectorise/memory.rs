//! Loads and stores: whole vectors where the lanes' elements are neighbours, and otherwise an element at a time.

use girih_ir::BinaryOp;
use girih_tile::DType;

use super::Vectoriser;
use super::values::{Linear, Value, integer};
use crate::loops::{BufferId, Expression, Operand, Statement, Variable};

impl Vectoriser<'_> {
    pub fn load(&mut self, buffer: BufferId, offset: &Value) -> Value {
        let dtype = self.buffers[buffer.0].dtype;
        let parts = match *offset {
            Value::Uniform(offset) => return Value::Uniform(self.scalar(Expression::Load { buffer, offset })),
            Value::Linear(Linear { base, stride, last: None }) if stride == 1.into() => self.load_parts(buffer, base),
            Value::Mostly(ref mostly) => {
                let is_unusual = self.is_unusual(mostly);
                self.load_either(buffer, is_unusual, offset, |this| {
                    let loaded = this.load(buffer, &mostly.usual);
                    let loaded = this.cast(&loaded, this.stored_type(buffer));
                    this.parts(&loaded, loaded.dtype())
                })
            }
            Value::Linear(Linear { base, stride, last: Some(last) }) if stride == 1.into() => {
                let is_partial = self.is_partial(last);
                self.load_either(buffer, is_partial, offset, |this| this.load_parts(buffer, base))
            }
            Value::Linear(Linear { base, stride, last: None }) if stride == (-1).into() => {
                self.load_backwards(buffer, base)
            }
            _ => {
                return self.lane_by_lane(&Expression::Load { buffer, offset: 0.into() }, std::slice::from_ref(offset));
            }
        };
        self.cast(&Value::Varying(parts), dtype)
    }

    pub fn store(&mut self, buffer: BufferId, offset: &Value, value: &Value) {
        match *offset {
            Value::Linear(Linear { base, stride, last }) if stride == 1.into() => {
                let value = if value.dtype() == DType::Bool { &self.cast(value, DType::U8) } else { value };
                let parts = self.parts(value, value.dtype());
                match last {
                    Some(last) => self.store_up_to(buffer, base, last, &parts),
                    None => self.store_parts(buffer, base, &parts),
                }
            }
            _ => (0..self.lanes).for_each(|lane| {
                let [offset, value] = [offset, value].map(|each| self.lane(each, lane));
                self.statements.push(Statement::Store { buffer, offset, value });
            }),
        }
    }

    /// The gang's elements from `start` on. Bools are bytes.
    fn load_parts(&mut self, buffer: BufferId, start: Operand) -> Vec<Variable> {
        let dtype = self.stored_type(buffer);
        let (lanes, all) = (self.part_lanes(dtype), self.lanes);
        let part = |first: u8| {
            let offset = self.binary(BinaryOp::Add, start, i64::from(first));
            self.define(dtype, lanes, Expression::Load { buffer, offset })
        };
        (0..all).step_by(lanes.into()).map(part).collect()
    }

    pub fn store_parts(&mut self, buffer: BufferId, start: Operand, parts: &[Variable]) {
        for (first, &part) in (0..).step_by(parts[0].lanes.into()).zip(parts) {
            let offset = self.binary(BinaryOp::Add, start, first);
            self.statements.push(Statement::Store { buffer, offset, value: part.into() });
        }
    }

    fn load_backwards(&mut self, buffer: BufferId, highest: Operand) -> Vec<Variable> {
        let start = self.binary(BinaryOp::Subtract, highest, i64::from(self.lanes) - 1);
        let parts = self.load_parts(buffer, start);
        let reverse = |part: Variable| {
            self.define(part.dtype, part.lanes, Expression::Shuffle(part, part, (0..part.lanes).rev().collect()))
        };
        parts.into_iter().rev().map(reverse).collect()
    }

    /// What `usual` loads, except in the rare case. That goes by way of the stack, which takes the least code.
    fn load_either(
        &mut self,
        buffer: BufferId,
        is_rare: Operand,
        offsets: &Value,
        usual: impl FnOnce(&mut Self) -> Vec<Variable>,
    ) -> Vec<Variable> {
        let dtype = self.stored_type(buffer);
        let zeros = self.parts(&Value::Uniform(integer(dtype, 0)), dtype);
        let (parts, local) = (self.copies(&zeros), self.local(self.buffers[buffer.0].dtype));
        let one_by_one = |this: &mut Self| {
            this.for_lanes(i64::from(this.lanes).into(), |this, lane| {
                let offset = this.recomputed(offsets, lane);
                this.move_element((buffer, offset), (local, lane));
            });
            let loaded = this.load_parts(local, 0.into());
            this.assign_parts(&parts, &loaded);
        };
        self.rarely(is_rare, one_by_one, |this| {
            let loaded = usual(this);
            this.assign_parts(&parts, &loaded);
        });
        self.copies(&parts)
    }

    /// The memory after the last lane's element may not exist.
    fn store_up_to(&mut self, buffer: BufferId, start: Operand, last: Operand, parts: &[Variable]) {
        let (is_partial, local) = (self.is_partial(last), self.local(self.buffers[buffer.0].dtype));
        let partly = |this: &mut Self| {
            this.store_parts(local, 0.into(), parts);
            let count = this.binary(BinaryOp::Add, last, 1);
            this.for_lanes(count, |this, lane| {
                let offset = this.binary(BinaryOp::Add, start, lane);
                this.move_element((local, lane), (buffer, offset));
            });
        };
        self.rarely(is_partial, partly, |this| this.store_parts(buffer, start, parts));
    }

    fn move_element(&mut self, (source, from): (BufferId, Operand), (buffer, offset): (BufferId, Operand)) {
        let value = self.scalar(Expression::Load { buffer: source, offset: from });
        self.statements.push(Statement::Store { buffer, offset, value });
    }

    fn is_partial(&mut self, last: Operand) -> Operand {
        self.binary(BinaryOp::Less, last, i64::from(self.lanes) - 1)
    }

    fn stored_type(&self, buffer: BufferId) -> DType {
        Some(self.buffers[buffer.0].dtype).filter(|&dtype| dtype != DType::Bool).unwrap_or(DType::U8)
    }
}
