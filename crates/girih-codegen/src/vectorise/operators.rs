//! Expressions, each in the cheapest class that its operands allow.

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::DType;

use super::Vectoriser;
use super::values::{Linear, Value, mask_type};
use crate::loops::{Expression, Operand, Variable};

impl Vectoriser<'_> {
    pub fn expression(&mut self, expression: &Expression) -> Value {
        let mut operands = Vec::new();
        expression.for_each_operand(|operand| operands.push(self.value(operand)));
        match *expression {
            Expression::LaneNumber { .. } => {
                let last = self.lane(&operands[0], 0);
                let is_full = last.as_index().is_some_and(|last| last + 1 >= self.lanes.into());
                Value::Linear(Linear { base: 0.into(), stride: 1.into(), last: Some(last).filter(|_| !is_full) })
            }
            _ if operands.iter().all(|operand| matches!(operand, Value::Uniform(_))) => {
                Value::Uniform(self.in_lane(expression, &operands, 0))
            }
            // A variable that is assigned may change while its copy is in use.
            Expression::Copy(_) => match operands[0].vectors() {
                Some(parts) => Value::of(operands[0].dtype(), self.copies(parts)),
                None => operands.remove(0),
            },
            Expression::Exchange(_, bit) => self.exchange(&operands[0], bit),
            Expression::Load { buffer, .. } => self.load(buffer, &operands[0]),
            _ => self.mostly(expression, &operands).unwrap_or_else(|| self.varying(expression, &operands)),
        }
    }

    /// The vectors that an operator, a cast or a select gives on these operands in place of its own.
    pub fn varying(&mut self, expression: &Expression, operands: &[Value]) -> Value {
        match *expression {
            Expression::Select { .. } => self.select(&operands[0], &operands[1], &operands[2]),
            Expression::Unary(UnaryOp::Not, operand) if operand.dtype() == DType::Bool => self.not(&operands[0]),
            Expression::Binary(op, left, _) if left.dtype() == DType::Bool => {
                self.logic(op, &operands[0], &operands[1])
            }
            Expression::Binary(op, ..) if expression.is_lanewise() => self.on_vectors(op, &operands[0], &operands[1]),
            Expression::Binary(BinaryOp::Multiply, left, _) => {
                let [x, y] = [0, 1].map(|side| self.cast(&operands[side], DType::I16));
                let product = self.on_vectors(BinaryOp::Multiply, &x, &y);
                self.cast(&product, left.dtype())
            }
            Expression::Cast(dtype, _) => self.cast(&operands[0], dtype),
            _ if expression.is_lanewise() => {
                let operands: Vec<_> = operands.iter().map(|operand| (operand, operand.dtype())).collect();
                Value::Varying(self.zip(expression.dtype(self.buffers), &operands, |parts| with(expression, parts)))
            }
            _ => self.lane_by_lane(expression, operands),
        }
    }

    /// The scalar step of `expression` in each lane, on these operands in place of its own.
    pub fn lane_by_lane(&mut self, expression: &Expression, operands: &[Value]) -> Value {
        let scalars: Vec<_> = (0..self.lanes).map(|lane| self.in_lane(expression, operands, lane)).collect();
        self.build(&scalars)
    }

    pub fn in_lane(&mut self, expression: &Expression, operands: &[Value], lane: u8) -> Operand {
        let scalars: Vec<_> = operands.iter().map(|operand| self.lane(operand, lane)).collect();
        match expression {
            Expression::Copy(Operand::Constant(_)) | Expression::Exchange(..) => scalars[0],
            _ => self.scalar(with(expression, &scalars)),
        }
    }

    /// Index arithmetic that keeps a value linear.
    pub fn linear(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Option<Value> {
        use {BinaryOp::*, Value::*};
        let (bases, strides, last) = match (op, left, right) {
            (Multiply, &Linear(x), &Uniform(factor)) | (Multiply, &Uniform(factor), &Linear(x)) => {
                ([x.base, factor], [x.stride, factor], x.last)
            }
            (Add | Subtract, &Linear(x), &Uniform(y)) => ([x.base, y], [x.stride, 0.into()], x.last),
            (Add | Subtract, &Uniform(x), &Linear(y)) => ([x, y.base], [0.into(), y.stride], y.last),
            (Add | Subtract, &Linear(x), &Linear(y)) if x.last == y.last => {
                ([x.base, y.base], [x.stride, y.stride], x.last)
            }
            _ => return None,
        };
        let [base, stride] = [bases, strides].map(|[left, right]| self.binary(op, left, right));
        Some(Linear(self::Linear { base, stride, last }))
    }

    /// A lanewise operator on numbers.
    pub fn on_vectors(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        let dtype = left.dtype();
        let result = if op.is_comparison() { mask_type(dtype.size()) } else { dtype };
        let parts =
            self.zip(result, &[(left, dtype), (right, dtype)], |sides| Expression::Binary(op, sides[0], sides[1]));
        Value::of(op.result_dtype(dtype), parts)
    }

    pub fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        let dtype =
            if then.dtype() == DType::Bool { self.narrowest(&[condition, then, otherwise]) } else { then.dtype() };
        // The masks are made here, so that a constant condition is not left as a bool.
        let condition = Value::Truths(self.parts(condition, mask_type(dtype.size())));
        let operands = [(&condition, mask_type(dtype.size())), (then, dtype), (otherwise, dtype)];
        let select =
            |parts: &[Operand]| Expression::Select { condition: parts[0], then: parts[1], otherwise: parts[2] };
        Value::of(then.dtype(), self.zip(dtype, &operands, select))
    }

    pub fn not(&mut self, truths: &Value) -> Value {
        let truths = &self.settled(truths);
        let dtype = self.lane_type(truths);
        Value::Truths(self.zip(dtype, &[(truths, dtype)], |masks| Expression::Unary(UnaryOp::Not, masks[0])))
    }

    /// Any operator on bools.
    pub fn logic(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        use BinaryOp::*;
        let (left, right) = (&self.settled(left), &self.settled(right));
        let (left, op) = match op {
            Minimum => (left.clone(), And),
            Maximum => (left.clone(), Or),
            NotEqual => (left.clone(), Xor),
            Equal => (self.not(left), Xor),
            Less => (self.not(left), And),
            LessEqual => (self.not(left), Or),
            _ => (left.clone(), op),
        };
        let dtype = self.narrowest(&[&left, right]);
        let operands = [(&left, dtype), (right, dtype)];
        Value::Truths(self.zip(dtype, &operands, |masks| Expression::Binary(op, masks[0], masks[1])))
    }

    /// Whether a bool is true in any lane.
    pub fn any(&mut self, truths: &Value) -> Operand {
        let truths = &self.settled(truths);
        let masks = self.parts(truths, self.lane_type(truths));
        let either = |x: Variable, y: Variable| {
            self.define(x.dtype, x.lanes, Expression::Binary(BinaryOp::Or, x.into(), y.into()))
        };
        let mask = masks.into_iter().reduce(either).expect("a gang has lanes");
        self.scalar(Expression::Any(mask))
    }

    /// The type of mask in which these bools are cheapest to combine.
    fn narrowest(&self, truths: &[&Value]) -> DType {
        let masks = truths.iter().filter_map(|truths| Some(truths.vectors()?[0].dtype));
        masks.min_by_key(|dtype| dtype.size()).unwrap_or(self.lane_type(truths[0]))
    }

    /// One step for each vector of the result. Each operand is taken in the type beside it, and all have one size.
    fn zip(
        &mut self,
        dtype: DType,
        operands: &[(&Value, DType)],
        step: impl Fn(&[Operand]) -> Expression,
    ) -> Vec<Variable> {
        let lanes = self.part_lanes(dtype);
        let count = usize::from(self.lanes / lanes);
        let spread = |&(value, dtype): &(&Value, DType)| match *value {
            Value::Uniform(constant @ Operand::Constant(_)) => vec![self.as_element(constant, dtype); count],
            _ => self.parts(value, dtype).into_iter().map(Operand::from).collect(),
        };
        let operands: Vec<Vec<Operand>> = operands.iter().map(spread).collect();
        let part = |at: usize| {
            let expression = step(&operands.iter().map(|parts| parts[at]).collect::<Vec<_>>());
            self.define(dtype, lanes, expression)
        };
        (0..count).map(part).collect()
    }
}

/// The step of `expression` on other operands.
pub(super) fn with(expression: &Expression, operands: &[Operand]) -> Expression {
    let mut operands = operands.iter();
    expression.map(|_| *operands.next().expect("there is one for each"))
}
