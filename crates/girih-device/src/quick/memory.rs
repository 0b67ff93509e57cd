//! Arguments, loads and stores.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Type, Value, types};
use girih_codegen::loops::{BufferId, Operand, Storage};
use girih_tile::DType;

use super::VECTOR_BYTES;
use super::scalars::scalar_type;
use super::statements::Translator;
use super::vectors::{filled_with, vector_type};

/// The launch has been checked, but a vector may lie anywhere.
const ELEMENTS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Translator<'_> {
    pub fn take_arguments(&mut self, buffers: Value, words: Value) {
        let argument = |this: &mut Self, list, position: usize| {
            this.ins().load(types::I64, MemFlagsData::trusted(), list, 8 * position as i32)
        };
        for buffer in &self.signature.buffers {
            let address = self.builder.declare_var(types::I64);
            self.addresses.push(address);
            if let Storage::Local(length) = buffer.storage {
                let (bytes, alignment) = ((length * buffer.dtype.size()) as u32, VECTOR_BYTES.ilog2() as u8);
                let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, alignment);
                let slot = self.builder.create_sized_stack_slot(slot);
                let start = self.ins().stack_addr(types::I64, slot, 0);
                self.builder.def_var(address, start);
            }
        }
        for (position, (buffer, _)) in self.signature.passed_buffers().enumerate() {
            let start = argument(self, buffers, position);
            self.builder.def_var(self.addresses[buffer.0], start);
        }
        for (position, &(variable, _)) in self.signature.words.iter().enumerate() {
            let word = argument(self, words, position);
            let value = self.unpack_word(word, variable.dtype);
            self.define(variable, value);
        }
    }

    pub fn load(&mut self, buffer: BufferId, offset: Operand, lanes: u8) -> Value {
        let (dtype, (address, displacement)) = (self.signature.buffers[buffer.0].dtype, self.address(buffer, offset));
        let value = self.ins().load(stored_type(dtype, lanes), ELEMENTS, address, displacement);
        match lanes {
            1 if dtype == DType::Bool => self.ins().icmp_imm_u(IntCC::NotEqual, value, 0),
            _ if lanes == 1 || self.type_of(value).is_vector() => value,
            _ => {
                let register = filled_with(self.type_of(value));
                let vector = self.ins().scalar_to_vector(register, value);
                self.bitcast(vector_type(dtype), vector)
            }
        }
    }

    pub fn store(&mut self, buffer: BufferId, offset: Operand, operand: Operand) {
        let (mut value, ty) = (self.operand(operand, 1), stored_type(operand.dtype(), operand.lanes()));
        if ty != self.type_of(value) {
            let vector = self.bitcast(filled_with(ty), value);
            value = self.ins().extractlane(vector, 0);
        }
        let (address, displacement) = self.address(buffer, offset);
        self.ins().store(ELEMENTS, value, address, displacement);
    }

    /// With a constant to add, so that neighbouring vectors share the rest.
    fn address(&mut self, buffer: BufferId, offset: Operand) -> (Value, i32) {
        let size = self.signature.buffers[buffer.0].dtype.size();
        let sum = if let Operand::Variable(variable) = offset { self.sums.get(&variable) } else { None };
        let (offset, steps) = sum.copied().unwrap_or_else(|| (self.operand(offset, 1), 0));
        let (start, bytes) =
            (self.builder.use_var(self.addresses[buffer.0]), self.ins().ishl_imm_u(offset, i64::from(size.ilog2())));
        (self.ins().iadd(start, bytes), i32::from(steps) * size as i32)
    }
}

/// A vector that is smaller than a register moves as one scalar.
fn stored_type(dtype: DType, lanes: u8) -> Type {
    match usize::from(lanes) * dtype.size() {
        _ if lanes == 1 => scalar_type(dtype),
        2 => types::I16,
        4 => types::F32,
        8 => types::F64,
        _ => vector_type(dtype),
    }
}
