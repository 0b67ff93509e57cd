//! What only vectors do. One that is smaller than a register lies in its low lanes, and the others hold anything.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Type, Value, types};
use girih_codegen::loops::Variable;
use girih_tile::{DType, Kind, Scalar};

use super::VECTOR_BYTES;
use super::scalars::scalar_type;
use super::statements::Translator;

pub(super) fn vector_type(dtype: DType) -> Type {
    filled_with(scalar_type(dtype))
}

pub(super) fn filled_with(lane: Type) -> Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("a scalar's size is a power of two")
}

impl Translator<'_> {
    pub fn vector_constant(&mut self, value: Scalar) -> Value {
        let size = value.dtype().size();
        let bytes = value.bits().to_le_bytes()[..size].repeat(VECTOR_BYTES / size);
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(vector_type(value.dtype()), constant)
    }

    pub fn build(&mut self, scalars: &[Value]) -> Value {
        let ty = filled_with(self.type_of(scalars[0]));
        let first = self.ins().splat(ty, scalars[0]);
        (1..).zip(&scalars[1..]).fold(first, |vector, (lane, &scalar)| self.ins().insertlane(vector, scalar, lane))
    }

    /// Applies `each` to a scalar, or to every lane of a vector.
    pub fn lane_by_lane(&mut self, lanes: u8, x: Value, each: impl Fn(&mut Self, Value) -> Value) -> Value {
        if lanes == 1 {
            return each(self, x);
        }
        let result = |lane| {
            let scalar = self.ins().extractlane(x, lane);
            each(self, scalar)
        };
        let scalars: Vec<_> = (0..lanes).map(result).collect();
        self.build(&scalars)
    }

    pub fn shuffle(&mut self, first: Variable, second: Variable, positions: &[u8]) -> Value {
        let (x, y, lanes) = (self.read(first), self.read(second), first.lanes);
        let in_register = (VECTOR_BYTES / first.dtype.size()) as u8;
        let positions: Vec<_> = positions.iter().map(|&at| at % lanes + at / lanes * in_register).collect();
        self.pick_lanes(first.dtype, x, y, &positions)
    }

    pub fn any(&mut self, mask: Variable) -> Value {
        let vector = self.read(mask);
        let mut bits = self.ins().vhigh_bits(types::I32, vector);
        if u32::from(mask.lanes) < self.type_of(vector).lane_count() {
            bits = self.ins().band_imm_u(bits, (1 << mask.lanes) - 1);
        }
        self.ins().icmp_imm_u(IntCC::NotEqual, bits, 0)
    }

    pub fn cast_vector(&mut self, from: DType, to: DType, lanes: u8, x: Value) -> Value {
        match (from, to) {
            (DType::F32, DType::F64) => self.ins().fvpromote_low(x),
            (DType::F64, DType::F32) => self.ins().fvdemote(x),
            (DType::I32, DType::F32) => self.ins().fcvt_from_sint(types::F32X4, x),
            (DType::I32, DType::F64) => {
                let wide = self.ins().swiden_low(x);
                self.ins().fcvt_from_sint(types::F64X2, wide)
            }
            _ if !from.is_integer() || !to.is_integer() => {
                self.lane_by_lane(lanes, x, |this, x| this.cast_scalar(from, to, x))
            }
            _ if from.size() == to.size() => x,
            _ if from.kind() == Kind::Signed => self.ins().swiden_low(x),
            _ => self.ins().uwiden_low(x),
        }
    }

    /// The lanes at these positions in two whole registers, set end to end.
    fn pick_lanes(&mut self, dtype: DType, x: Value, y: Value, positions: &[u8]) -> Value {
        let size = dtype.size() as u8;
        let bytes = positions.iter().flat_map(|&position| position * size..(position + 1) * size);
        let bytes: Vec<_> = bytes.cycle().take(VECTOR_BYTES).collect();
        let (order, [x, y]) =
            (self.builder.func.dfg.immediates.push(bytes.into()), [x, y].map(|half| self.bitcast(types::I8X16, half)));
        let picked = self.ins().shuffle(x, y, order);
        self.bitcast(vector_type(dtype), picked)
    }
}
