//! Casts, as chains of the few that vectors have. A change of width changes the number of vectors too.

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::{DType, Kind, Scalar};

use super::Vectoriser;
use super::values::{Value, mask_type};
use crate::loops::{Expression, Operand, Variable};

impl Vectoriser<'_> {
    pub fn cast(&mut self, value: &Value, to: DType) -> Value {
        let (from, value) = (value.dtype(), &self.settled(value));
        if let (&Value::Linear(linear), DType::I32) = (value, to) {
            return self.linear_lanes(linear, to);
        }
        let parts = match (from.kind(), to.kind()) {
            _ if from == to => return value.clone(),
            (_, Kind::Bool) => return self.on_vectors(BinaryOp::NotEqual, value, &number(from, 0)),
            (Kind::Bool, _) => return self.select(value, &number(to, 1), &number(to, 0)),
            (Kind::Float, Kind::Unsigned) if to == DType::U64 => None,
            (Kind::Float, _) if to == DType::I64 && self.target.vector_bytes == 32 => return self.through_int32(value),
            (Kind::Float, Kind::Signed | Kind::Unsigned) => return self.truncate(value, to),
            (Kind::Signed | Kind::Unsigned, Kind::Float)
                if to == DType::F64 && (from == DType::U64 || from == DType::I64 && self.target.vector_bytes == 32) =>
            {
                return self.by_halves(value);
            }
            (Kind::Unsigned, Kind::Float) if from == DType::U64 => None,
            (Kind::Signed | Kind::Unsigned, Kind::Float) => {
                let signed = if from.size() < 4 || from == DType::I32 { DType::I32 } else { DType::I64 };
                let parts = self.parts(value, from);
                Some(self.resize(parts, signed))
            }
            _ => Some(self.parts(value, from)),
        };
        match parts {
            Some(parts) if to.is_float() => Value::Varying(self.convert(parts, to)),
            Some(parts) => Value::Varying(self.resize(parts, to)),
            None => self.lane_by_lane(&Expression::Cast(to, 0.into()), std::slice::from_ref(value)),
        }
    }

    /// The nearest integer towards zero that the type has, or zero for NaN. A vector's own cast takes only what fits.
    fn truncate(&mut self, value: &Value, to: DType) -> Value {
        let (least, greatest) = to.integer_range().expect("it is an integer");
        let value = if greatest > i32::MAX.into() { self.cast(value, DType::F64) } else { value.clone() };
        let (from, signed) = (value.dtype(), mask_type(value.dtype().size()));
        let [low, high] = [least, greatest + 1].map(|limit| number(from, limit));
        let (is_low, is_high) =
            (self.on_vectors(BinaryOp::Less, &value, &low), self.on_vectors(BinaryOp::LessEqual, &high, &value));
        let raised = self.select(&is_low, &low, &value);
        let fits = self.on_vectors(BinaryOp::Less, &value, &high);
        let safe = self.select(&fits, &raised, &number(from, 0));
        let parts = self.parts(&safe, from);
        let whole = Value::Varying(self.convert(parts, signed));
        let limited = self.select(&is_high, &number(signed, greatest), &whole);
        self.cast(&limited, to)
    }

    /// Truncates to int64 with AVX2, which converts only to int32. Most floats that become integers fit that.
    fn through_int32(&mut self, value: &Value) -> Value {
        let value = self.cast(value, DType::F64);
        let size = self
            .varying(&Expression::Unary(UnaryOp::Abs, Operand::Constant(0f64.into())), std::slice::from_ref(&value));
        let fits = self.on_vectors(BinaryOp::Less, &size, &number(DType::F64, 1 << 31));
        let (misfits, zeros) = (self.not(&fits), self.parts(&number(DType::I64, 0), DType::I64));
        let (is_any_misfit, results) = (self.any(&misfits), self.copies(&zeros));
        let any_size = |this: &mut Self| {
            let whole = this.truncate(&value, DType::I64);
            let parts = this.parts(&whole, DType::I64);
            this.assign_parts(&results, &parts);
        };
        let small = |this: &mut Self| {
            let mut parts = this.parts(&value, DType::F64);
            for to in [DType::I32, DType::I64] {
                parts
                    .iter_mut()
                    .for_each(|part| *part = this.define(to, part.lanes, Expression::Cast(to, (*part).into())));
            }
            this.assign_parts(&results, &parts);
        };
        self.rarely(is_any_misfit, any_size, small);
        // Steps on a variable that is assigned are not shared.
        Value::Varying(self.copies(&results))
    }

    /// From 64-bit integers to float64, where vectors have no such cast. Each half is put in the fraction of a power of two,
    /// and those powers are taken off exactly. So only the last sum rounds.
    fn by_halves(&mut self, value: &Value) -> Value {
        let (dtype, [low_unit, high_unit]) = (value.dtype(), [52, 84].map(|power| 2f64.powi(power)));
        // Flipping the sign adds 2⁶³, so that no number is negative.
        let (sign, shift) = if dtype == DType::I64 { (1 << 31, 2f64.powi(63)) } else { (0, 0.0) };
        let (bits, word) = (self.reinterpreted(value, DType::U64), |word: u64| number(DType::U64, word.into()));
        let mut half = |(op, operand), unit: u64| {
            let half = self.on_vectors(op, &bits, &word(operand));
            let float = self.on_vectors(BinaryOp::Xor, &half, &word(unit));
            self.reinterpreted(&float, DType::F64)
        };
        let low = half((BinaryOp::And, u32::MAX.into()), low_unit.to_bits());
        let high = half((BinaryOp::ShiftRight, 32), high_unit.to_bits() | sign);
        let excess = Value::Uniform(Operand::Constant((high_unit + shift + low_unit).into()));
        let high = self.on_vectors(BinaryOp::Subtract, &high, &excess);
        self.on_vectors(BinaryOp::Add, &high, &low)
    }

    fn reinterpreted(&mut self, value: &Value, to: DType) -> Value {
        let parts = self.parts(value, value.dtype());
        let each = |part: Variable| match part.dtype == to {
            true => part,
            false => self.define(to, part.lanes, Expression::Reinterpret(to, part.into())),
        };
        Value::Varying(parts.into_iter().map(each).collect())
    }

    /// Casts integers or masks to any other type of integer.
    pub fn resize(&mut self, mut parts: Vec<Variable>, to: DType) -> Vec<Variable> {
        while parts[0].dtype.size() < to.size() {
            // Once zeros have been added the sign is right.
            let wider = mask_type(2 * parts[0].dtype.size());
            parts = self.convert(parts, wider);
        }
        while parts[0].dtype.size() > to.size() {
            parts = self.low_halves(&parts);
        }
        self.convert(parts, to)
    }

    /// Takes the even lanes of a type half as wide, which one instruction can do for two vectors.
    fn low_halves(&mut self, parts: &[Variable]) -> Vec<Variable> {
        let (dtype, lanes) = (mask_type(parts[0].dtype.size() / 2), parts[0].lanes);
        let split = |&part: &Variable| self.define(dtype, 2 * lanes, Expression::Reinterpret(dtype, part.into()));
        let halves: Vec<_> = parts.iter().map(split).collect();
        self.join(&halves, 2)
    }

    /// A lanewise cast.
    fn convert(&mut self, parts: Vec<Variable>, to: DType) -> Vec<Variable> {
        let (Variable { dtype: from, lanes: had, .. }, lanes) = (parts[0], self.part_lanes(to));
        if from == to {
            return parts;
        }
        let mut converted = Vec::new();
        for part in parts {
            for first in (0..had).step_by(lanes.into()) {
                let piece = match lanes < had {
                    true => self.define(from, lanes, Expression::Shuffle(part, part, (first..first + lanes).collect())),
                    false => part,
                };
                converted.push(self.define(to, piece.lanes, Expression::Cast(to, piece.into())));
            }
        }
        if had < lanes { self.join(&converted, 1) } else { converted }
    }

    /// Full vectors of every `step`th lane of each two neighbours, or of the only one.
    fn join(&mut self, parts: &[Variable], step: u8) -> Vec<Variable> {
        let (dtype, lanes) = (parts[0].dtype, self.part_lanes(parts[0].dtype));
        let join = |pair: &[Variable]| {
            let positions = (0..lanes).map(|lane| step * lane).collect();
            self.define(dtype, lanes, Expression::Shuffle(pair[0], pair[pair.len() - 1], positions))
        };
        parts.chunks(2).map(join).collect()
    }
}

fn number(dtype: DType, value: i128) -> Value {
    Value::Uniform(Operand::Constant(Scalar::from_integer(dtype, value)))
}
