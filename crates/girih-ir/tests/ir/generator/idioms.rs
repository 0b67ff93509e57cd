//! The groups of nodes that the front end makes, and that chance alone would not.

use girih_ir::{BinaryOp, Complaint, Fold, Matmul, Named, Op, Part, Pattern, Sink, SinkKind, Type, Value, Values};
use girih_tile::DType;

use super::{Generator, Scope};

impl Generator {
    pub(super) fn idiom(&mut self, scope: &Scope) -> Values {
        let array = self.recent(&scope.arrays);
        match self.below(12) {
            0..4 => self.filter(scope, array),
            4 => self.flat_map(scope, array),
            5 => {
                let named = self.pick(&[Named::Sort, Named::SortDescending]);
                self.program
                    .add(scope.block, Op::Named(named, [array, array][..1 + self.dtype.is_float() as usize].into()))
            }
            6 if scope.nested => self.copy(scope, array),
            6 => self.join(scope, array),
            7 | 8 if self.dtype.is_float() => self.chain(scope),
            7 => self.checked_bits(scope),
            _ => self.all_pairs(scope),
        }
    }

    fn matrix(&mut self, scope: &Scope) -> Value {
        let matrices: Vec<_> = scope.arrays.iter().copied().filter(|&array| self.shape(array).len() == 2).collect();
        self.recent(&matrices)
    }

    /// A pattern with one sink, which `fill` makes from the body and its index.
    fn plain(
        &mut self,
        scope: &Scope,
        domain: &[Value],
        fill: impl FnOnce(&mut Self, &Scope, &[Value]) -> Sink,
    ) -> Value {
        let mut inner = Scope { nested: true, ..self.enter(scope) };
        let index: Values =
            domain.iter().map(|_| self.program.add_parameter(inner.block, Type::scalar(DType::I64))).collect();
        inner.indices.extend(index.iter().copied().zip(domain.iter().copied()));
        let sinks = vec![fill(self, &inner, &index)];
        self.add(scope, Pattern { domain: domain.into(), body: inner.block, sinks }.into())
    }

    fn read(&mut self, scope: &Scope, array: Value, index: &[Value]) -> Value {
        self.add(scope, Op::Read { array, index: index.into() })
    }

    /// A sink that adds up `value`, for a pattern in `scope`.
    fn sum(&mut self, scope: &Scope, value: Value, kept: &[usize]) -> Sink {
        let (inner, dtype) = (self.enter(scope), self.program.dtype(value));
        let [earlier, later] = [(); 2].map(|()| self.program.add_parameter(inner.block, Type::scalar(dtype)));
        let (sum, zero) = (self.add(&inner, Op::Binary(BinaryOp::Add, earlier, later)), self.constant(scope, dtype, 0));
        self.program.set_yields(inner.block, [sum]);
        let fold = Fold { identity: [zero][..].into(), combine: inner.block, commutative: true };
        Sink::new(SinkKind::Fold { kept: kept.into(), fold }, &[value])
    }

    /// One or two arrays that are filtered by one mask.
    fn filter(&mut self, scope: &Scope, array: Value) -> Values {
        let shape = self.shape(array);
        let leading = 1 + self.below(shape.len());
        let mask = self.plain(scope, &shape[..leading], |this, inner, _| {
            let index = this.indices(inner, array);
            let op = Op::Binary(BinaryOp::LessEqual, this.scalar(inner, 1), this.read(inner, array, &index));
            Sink::new(SinkKind::Write, &[this.add(inner, op)])
        });
        let size = self.plain(scope, &shape[..leading], |this, inner, index| {
            let is_kept = this.read(inner, mask, index);
            let count = this.add(inner, Op::Cast(DType::I64, is_kept));
            this.sum(scope, count, &[])
        });
        let filtered = |copy| {
            self.plain(scope, &shape, |this, inner, index| {
                let value = if copy == 0 { this.read(inner, array, index) } else { this.scalar(inner, 1) };
                let guard = Some(this.read(inner, mask, &index[..leading]));
                Sink { guard, ..Sink::new(SinkKind::Append { size, leading, blocks: None }, &[value]) }
            })
        };
        (0..1 + size.index() % 2).map(filtered).collect()
    }

    /// Each step adds up to three items.
    fn flat_map(&mut self, scope: &Scope, array: Value) -> Values {
        let (shape, limit) = (self.shape(array), self.constant(scope, DType::I64, 4));
        let length = |this: &mut Self, inner: &Scope, index: &[Value]| {
            let element = this.read(inner, array, index);
            let element = this.add(inner, Op::Cast(DType::I64, element));
            this.add(inner, Op::Binary(BinaryOp::Remainder, element, limit))
        };
        let size = self.plain(scope, &shape, |this, inner, index| {
            let length = length(this, inner, index);
            this.sum(scope, length, &[])
        });
        let joined = self.plain(scope, &shape, |this, inner, index| {
            let length = length(this, inner, index);
            let vector = this.plain(inner, &[length], |this, inner, index| {
                let position = this.add(inner, Op::Cast(this.dtype, index[0]));
                let op = Op::Binary(BinaryOp::Add, position, this.scalar(inner, 1));
                Sink::new(SinkKind::Write, &[this.add(inner, op)])
            });
            Sink::new(SinkKind::Append { size, leading: shape.len(), blocks: None }, &[vector])
        });
        if self.below(2) == 0 {
            return [joined][..].into();
        }
        self.pattern(scope, self.shape(joined), joined, |this, _, item| {
            vec![Sink::new(SinkKind::Fold { kept: Vec::new(), fold: this.fold(scope, 1) }, &[item])]
        })
    }

    fn copy(&mut self, scope: &Scope, array: Value) -> Values {
        let (shape, zero) = (self.shape(array), self.constant(scope, DType::I64, 0));
        let part = Part { array, start: Values::from_elem(zero, shape.len()), shape };
        self.program.add(scope.block, Op::Copy(Box::new(part)))
    }

    fn join(&mut self, scope: &Scope, array: Value) -> Values {
        let rows = self.shape(array)[0];
        let extent = self.add(scope, Op::Binary(BinaryOp::Add, rows, rows));
        self.program.add(scope.block, Op::Join { axis: 0, extent, parts: vec![array, array] })
    }

    /// A scalar that passes a requirement and keeps its bits.
    fn checked_bits(&mut self, scope: &Scope) -> Values {
        let (value, zero) = (self.recent(&scope.scalars), self.constant(scope, DType::I64, 0));
        let condition = self.add(scope, Op::Binary(BinaryOp::Less, zero, self.sizes[0]));
        let complaint = Box::new(Complaint { text: "there are {} rows".into(), details: self.sizes[..1].into() });
        let value = self.add(scope, Op::Require { condition, value, complaint });
        let bits = self.add(scope, Op::Reinterpret(DType::U64, value));
        self.program.add(scope.block, Op::Reinterpret(self.dtype, bits))
    }

    /// `X Xᵀ` or `Xᵀ X`, times a matrix or a vector.
    fn chain(&mut self, scope: &Scope) -> Values {
        let (matrix, left_transposed, dtype) = (self.matrix(scope), self.below(2) == 0, self.dtype);
        let right_transposed = !left_transposed;
        let square = Matmul { left: matrix, right: matrix, left_transposed, right_transposed, dtype, symmetric: false };
        let left = self.add(scope, Op::Matmul(square));
        if self.below(2) == 0 {
            let right_transposed = left_transposed;
            return self.program.add(scope.block, Op::Matmul(Matmul { left, right_transposed, ..square }));
        }
        let kept = self.below(2);
        let product = self.plain(scope, &self.shape(left), |this, inner, index| {
            let weight = this.add(inner, Op::Cast(dtype, index[1 - kept]));
            let op = Op::Binary(BinaryOp::Multiply, this.read(inner, left, index), weight);
            let term = this.add(inner, op);
            this.sum(scope, term, &[kept])
        });
        [product][..].into()
    }

    /// For each row of a matrix, a fold over all its rows of a sum over both.
    fn all_pairs(&mut self, scope: &Scope) -> Values {
        let (matrix, op) = (self.matrix(scope), self.pick(&[BinaryOp::Multiply, BinaryOp::Maximum]));
        let shape = self.shape(matrix);
        let result = self.plain(scope, &shape[..1], |this, outer, row| {
            let folded = this.plain(outer, &shape[..1], |this, middle, other| {
                let sum = this.plain(middle, &shape[1..], |this, inner, column| {
                    let [left, right] = [row, other].map(|at| this.read(inner, matrix, &[at[0], column[0]]));
                    let term = this.add(inner, Op::Binary(op, left, right));
                    this.sum(middle, term, &[])
                });
                let op = Op::Binary(BinaryOp::Add, sum, this.scalar(middle, 1));
                Sink::new(SinkKind::Fold { kept: Vec::new(), fold: this.fold(outer, 1) }, &[this.add(middle, op)])
            });
            Sink::new(SinkKind::Write, &[folded])
        });
        [result][..].into()
    }
}
