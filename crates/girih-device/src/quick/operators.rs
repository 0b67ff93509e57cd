//! Expressions, and the operators that are spelled alike for scalars and for vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value, types};
use girih_codegen::loops::{Expression, Operand, Variable};
use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::{DType, Kind, Scalar};

use super::scalars::scalar_type;
use super::statements::Translator;
use super::vectors::vector_type;

impl Translator<'_> {
    pub fn expression(&mut self, expression: &Expression, Variable { dtype, lanes, .. }: Variable) -> Value {
        let mut get = |operand| self.operand(operand, lanes);
        match *expression {
            Expression::Copy(operand) => get(operand),
            Expression::Unary(op, operand) => {
                let x = get(operand);
                self.unary(op, operand.dtype(), lanes, x)
            }
            Expression::Binary(op @ (BinaryOp::ShiftLeft | BinaryOp::ShiftRight), left, Operand::Constant(count))
                if expression.is_lanewise() =>
            {
                let (x, count) = (get(left), self.constant(count, 1));
                self.shift(op, dtype, x, count)
            }
            Expression::Binary(op, left, right) => {
                let [x, y] = [left, right].map(get);
                self.binary(op, left.dtype(), lanes, x, y)
            }
            Expression::MultiplyAdd(left, right, addend) => {
                let [x, y, z] = [left, right, addend].map(get);
                self.ins().fma(x, y, z)
            }
            Expression::Select { condition, then, otherwise } => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(get);
                self.select(condition, then, otherwise)
            }
            Expression::Cast(to, operand) => match get(operand) {
                x if to == operand.dtype() => x,
                x if lanes == 1 => self.cast_scalar(operand.dtype(), to, x),
                x => self.cast_vector(operand.dtype(), to, lanes, x),
            },
            Expression::Reinterpret(to, operand) => {
                let x = get(operand);
                self.bitcast(if lanes == 1 { scalar_type(to) } else { vector_type(to) }, x)
            }
            Expression::Load { buffer, offset } => self.load(buffer, offset, lanes),
            Expression::Address(buffer) => self.builder.use_var(self.addresses[buffer.0]),
            Expression::IsCancelled => {
                let flag = self.cancelled;
                self.ins().atomic_load(types::I8, MemFlagsData::trusted(), flag)
            }
            Expression::Splat(operand) => {
                let x = self.operand(operand, 1);
                self.ins().splat(vector_type(dtype), x)
            }
            Expression::Build(ref operands) => {
                let scalars: Vec<_> = operands.iter().map(|&operand| self.operand(operand, 1)).collect();
                self.build(&scalars)
            }
            Expression::Lane(vector, lane) => {
                let vector = self.read(vector);
                self.ins().extractlane(vector, lane)
            }
            Expression::Shuffle(first, second, ref positions) => self.shuffle(first, second, positions),
            Expression::Any(mask) => self.any(mask),
            Expression::LaneNumber { .. } | Expression::Exchange(..) => unreachable!("the vectoriser leaves no gangs"),
            Expression::Thread | Expression::Group => unreachable!("only a GPU has threads"),
        }
    }

    pub fn constant(&mut self, value: Scalar, lanes: u8) -> Value {
        match value.dtype() {
            _ if lanes > 1 => self.vector_constant(value),
            DType::F32 => self.ins().f32const(f32::from_bits(value.bits() as u32)),
            DType::F64 => self.ins().f64const(f64::from_bits(value.bits())),
            dtype => self.ins().iconst(scalar_type(dtype), value.bits() as i64),
        }
    }

    pub fn bitcast(&mut self, ty: Type, x: Value) -> Value {
        match self.type_of(x) == ty {
            true => x,
            false => self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x),
        }
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let (mask, ty) = (self.type_of(condition), self.type_of(then));
        if !mask.is_vector() {
            return self.ins().select(condition, then, otherwise);
        }
        let [then, otherwise] = [then, otherwise].map(|side| self.bitcast(mask, side));
        let chosen = match self.isa.has_blendv_lowering(mask) {
            true => self.ins().blendv(condition, then, otherwise),
            false => self.ins().bitselect(condition, then, otherwise),
        };
        self.bitcast(ty, chosen)
    }

    pub fn compare(&mut self, op: BinaryOp, dtype: DType, x: Value, y: Value) -> Value {
        let (float, signed) = match op {
            BinaryOp::Equal => (FloatCC::Equal, IntCC::Equal),
            BinaryOp::NotEqual => (FloatCC::NotEqual, IntCC::NotEqual),
            BinaryOp::Less => (FloatCC::LessThan, IntCC::SignedLessThan),
            _ => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        };
        match dtype.kind() {
            Kind::Float => self.ins().fcmp(float, x, y),
            Kind::Signed => self.ins().icmp(signed, x, y),
            Kind::Unsigned | Kind::Bool => self.ins().icmp(signed.unsigned(), x, y),
        }
    }

    /// `count` must be less than the type's width.
    pub fn shift(&mut self, op: BinaryOp, dtype: DType, x: Value, count: Value) -> Value {
        match (op, dtype.kind()) {
            (BinaryOp::ShiftLeft, _) => self.ins().ishl(x, count),
            (_, Kind::Signed) => self.ins().sshr(x, count),
            _ => self.ins().ushr(x, count),
        }
    }

    fn unary(&mut self, op: UnaryOp, dtype: DType, lanes: u8, x: Value) -> Value {
        use {Kind::*, UnaryOp::*};
        match (op, dtype.kind()) {
            (Negate, Float) => self.ins().fneg(x),
            (Negate, _) => self.ins().ineg(x),
            (Not, Bool) => self.ins().bxor_imm_u(x, 1),
            (Not, _) => self.ins().bnot(x),
            (Abs, Float) => self.ins().fabs(x),
            (Abs, Signed) => self.ins().iabs(x),
            (Abs, _) => x,
            (Sqrt, _) => self.ins().sqrt(x),
            (Floor, _) if self.isa.has_round() => self.ins().floor(x),
            (Ceil, _) if self.isa.has_round() => self.ins().ceil(x),
            (Trunc, _) if self.isa.has_round() => self.ins().trunc(x),
            (Round, _) if self.isa.has_round() => self.ins().nearest(x),
            _ => self.lane_by_lane(lanes, x, |this, x| this.call_unary(op, dtype, x)),
        }
    }

    fn binary(&mut self, op: BinaryOp, dtype: DType, lanes: u8, x: Value, y: Value) -> Value {
        use BinaryOp::*;
        match (op, dtype.is_float()) {
            (Add, true) => self.ins().fadd(x, y),
            (Add, false) => self.ins().iadd(x, y),
            (Subtract, true) => self.ins().fsub(x, y),
            (Subtract, false) => self.ins().isub(x, y),
            (Multiply, true) => self.ins().fmul(x, y),
            (Multiply, false) => self.ins().imul(x, y),
            (Divide, _) => self.ins().fdiv(x, y),
            (And, _) => self.ins().band(x, y),
            (Or, _) => self.ins().bor(x, y),
            (Xor, _) => self.ins().bxor(x, y),
            (Equal | NotEqual | Less | LessEqual, _) => self.compare(op, dtype, x, y),
            (Minimum | Maximum, is_float) => {
                let (lower, upper) = if op == Minimum { (x, y) } else { (y, x) };
                let mut wins = self.compare(Less, dtype, lower, upper);
                if is_float {
                    let is_nan = self.ins().fcmp(FloatCC::Unordered, x, x);
                    wins = self.ins().bor(wins, is_nan);
                }
                self.select(wins, x, y)
            }
            (CopySign, _) => {
                let sign_bit = self.constant(Scalar::from_float(dtype, -0.0), lanes);
                let (size, sign) = (self.ins().fabs(x), self.ins().band(y, sign_bit));
                self.ins().bor(size, sign)
            }
            (ShiftLeft | ShiftRight, _) => self.shift_by_any_count(op, dtype, x, y),
            (FloorDivide | Remainder, false) => self.divide_integers(op, dtype, x, y),
            (FloorDivide | Remainder | Power | Atan2 | Hypot, _) => self.call_binary(op, dtype, x, y),
        }
    }
}
