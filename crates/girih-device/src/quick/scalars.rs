//! What only scalars do. A bool is a byte that is 0 or 1, and a float16 is its bits.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Type, Value, types};
use girih_ir::BinaryOp;
use girih_tile::{DType, Kind, Scalar};

use super::statements::Translator;

pub(super) fn scalar_type(dtype: DType) -> Type {
    match dtype {
        DType::F32 => types::F32,
        DType::F64 => types::F64,
        _ => [types::I8, types::I16, types::I32, types::I64][dtype.size().ilog2() as usize],
    }
}

impl Translator<'_> {
    /// The bits of `x`, extended with zeros.
    pub fn pack_word(&mut self, x: Value) -> Value {
        let bits = self.bitcast(self.type_of(x).as_int(), x);
        self.resize(bits, Kind::Unsigned, types::I64)
    }

    pub fn unpack_word(&mut self, word: Value, dtype: DType) -> Value {
        let bits = self.resize(word, Kind::Unsigned, scalar_type(dtype).as_int());
        self.bitcast(scalar_type(dtype), bits)
    }

    pub fn shift_by_any_count(&mut self, op: BinaryOp, dtype: DType, x: Value, count: Value) -> Value {
        let width = 8 * dtype.size() as i64;
        let fits = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, count, width);
        let shifted_out = match (op, dtype.kind()) {
            (BinaryOp::ShiftRight, Kind::Signed) => self.ins().sshr_imm_u(x, width - 1),
            _ => self.number(dtype, 0),
        };
        let shifted = self.shift(op, dtype, x, count);
        self.select(fits, shifted, shifted_out)
    }

    /// The divisors that could trap, 0 and -1, are replaced by 1.
    pub fn divide_integers(&mut self, op: BinaryOp, dtype: DType, x: Value, y: Value) -> Value {
        let (is_signed, one) = (dtype.kind() == Kind::Signed, self.number(dtype, 1));
        let raised = if is_signed { self.ins().iadd(y, one) } else { y };
        let is_awkward = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, raised, i64::from(is_signed));
        let divisor = self.select(is_awkward, one, y);
        let mut quotient = if is_signed { self.ins().sdiv(x, divisor) } else { self.ins().udiv(x, divisor) };
        if is_signed {
            let (product, signs) = (self.ins().imul(quotient, divisor), self.ins().bxor(x, y));
            let is_inexact = self.ins().icmp(IntCC::NotEqual, product, x);
            let is_negative = self.ins().icmp_imm_s(IntCC::SignedLessThan, signs, 0);
            let was_rounded_up = self.ins().band(is_inexact, is_negative);
            let excess = self.cast_scalar(DType::Bool, dtype, was_rounded_up);
            quotient = self.ins().isub(quotient, excess);
        }
        if op == BinaryOp::Remainder {
            let product = self.ins().imul(quotient, divisor);
            return self.ins().isub(x, product);
        }
        let product = self.ins().imul(x, y);
        self.select(is_awkward, product, quotient)
    }

    pub fn cast_scalar(&mut self, from: DType, to: DType, x: Value) -> Value {
        let ty = scalar_type(to);
        match (from, to) {
            (_, DType::Bool) => {
                let zero = self.number(from, 0);
                self.compare(BinaryOp::NotEqual, from, x, zero)
            }
            (DType::F32, DType::F64) => self.ins().fpromote(ty, x),
            (DType::F64, DType::F32) => self.ins().fdemote(ty, x),
            (DType::F32 | DType::F64, _) => self.truncate(to, x),
            (DType::U64, DType::F32 | DType::F64) => self.ins().fcvt_from_uint(ty, x),
            (_, DType::F32 | DType::F64) => {
                let wide = self.resize(x, from.kind(), types::I64);
                self.ins().fcvt_from_sint(ty, wide)
            }
            _ => self.resize(x, from.kind(), ty),
        }
    }

    /// The nearest value of the integer type `to`, towards zero.
    fn truncate(&mut self, to: DType, x: Value) -> Value {
        let mut wide = match to {
            DType::U64 => self.ins().fcvt_to_uint_sat(types::I64, x),
            _ => self.ins().fcvt_to_sint_sat(types::I64, x),
        };
        if let Some(range) = to.integer_range().filter(|_| to.size() < 8) {
            let [least, greatest] = <[_; 2]>::from(range).map(|limit| self.number(DType::I64, limit));
            wide = self.ins().smax(wide, least);
            wide = self.ins().smin(wide, greatest);
        }
        self.unpack_word(wide, to)
    }

    fn resize(&mut self, x: Value, kind: Kind, ty: Type) -> Value {
        match self.type_of(x).bits() {
            bits if bits == ty.bits() => x,
            bits if bits > ty.bits() => self.ins().ireduce(ty, x),
            _ if kind == Kind::Signed => self.ins().sextend(ty, x),
            _ => self.ins().uextend(ty, x),
        }
    }

    fn number(&mut self, dtype: DType, value: i128) -> Value {
        self.constant(Scalar::from_integer(dtype, value), 1)
    }
}
