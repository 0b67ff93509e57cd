//! Operations that are too long or too rare to spell out. The code calls the IR's own arithmetic for them.

use cranelift_codegen::ir::{InstBuilder, Value, types};
use girih_ir::{BinaryOp, UnaryOp, evaluate_binary, evaluate_unary};
use girih_tile::{DType, Scalar};

use super::statements::Translator;

/// Takes the positions of an operator and of the operands' type; and then the operands' bits.
type Routine = extern "C" fn(usize, usize, u64, u64) -> u64;

extern "C" fn unary(op: usize, dtype: usize, operand: u64, _: u64) -> u64 {
    evaluate_unary(UnaryOp::ALL[op], scalar(dtype, operand)).bits()
}

extern "C" fn binary(op: usize, dtype: usize, left: u64, right: u64) -> u64 {
    evaluate_binary(BinaryOp::ALL[op], scalar(dtype, left), scalar(dtype, right)).bits()
}

fn scalar(dtype: usize, bits: u64) -> Scalar {
    Scalar::from_bits(DType::ALL[dtype], bits)
}

fn position<T: PartialEq>(all: &[T], item: T) -> usize {
    all.iter().take_while(|other| **other != item).count()
}

impl Translator<'_> {
    pub fn call_unary(&mut self, op: UnaryOp, dtype: DType, x: Value) -> Value {
        self.call_library(unary, position(UnaryOp::ALL, op), [dtype, op.result_dtype(dtype)], [x, x])
    }

    pub fn call_binary(&mut self, op: BinaryOp, dtype: DType, x: Value, y: Value) -> Value {
        self.call_library(binary, position(BinaryOp::ALL, op), [dtype, op.result_dtype(dtype)], [x, y])
    }

    fn call_library(&mut self, routine: Routine, which: usize, [from, to]: [DType; 2], operands: [Value; 2]) -> Value {
        let [routine, which, dtype] = [routine as usize, which, position(&DType::ALL, from)]
            .map(|number| self.ins().iconst(types::I64, number as i64));
        let [x, y] = operands.map(|operand| self.pack_word(operand));
        let result = self.call(routine, &[which, dtype, x, y]);
        self.unpack_word(result, to)
    }
}
