//! Seeded random programs: every sink, nested, under branches and loops, with indices that can be shown in range.

mod idioms;

use girih_ir::{BinaryOp, BlockId, Fold, Matmul, Op, Pattern, Program, Sink, SinkKind, Type, UnaryOp, Value, Values};
use girih_tile::{DType, Scalar, Tile};

use crate::{array, size};

const MOST_DEPTH: usize = 3;

/// A program over elements of `dtype`, float64 or int64, and arguments for it. If it is `exact`, its floats are whole
/// numbers, whose sums are the same in any order.
pub fn generate(seed: u64, dtype: DType, exact: bool) -> (Program, Vec<Tile>) {
    let (program, sizes) = Default::default();
    let mut generator = Generator { state: seed, dtype, exact, program, sizes, offsets: None };
    let mut scope = Scope { block: Program::ROOT, nested: false, scalars: vec![], arrays: vec![], indices: vec![] };
    let arguments = generator.parameters(&mut scope);
    for _ in 0..2 + generator.below(7) {
        generator.statement(&mut scope);
    }
    let mut yields = vec![*scope.arrays.last().unwrap(), *scope.scalars.last().unwrap()];
    yields.extend([generator.recent(&scope.arrays), generator.recent(&scope.scalars)]);
    generator.program.set_yields(Program::ROOT, yields);
    (generator.program, arguments)
}

/// What a block may use.
#[derive(Clone)]
struct Scope {
    block: BlockId,
    nested: bool,
    scalars: Vec<Value>,
    arrays: Vec<Value>,
    /// Each with an extent that it is below.
    indices: Vec<(Value, Value)>,
}

struct Generator {
    state: u64,
    dtype: DType,
    exact: bool,
    program: Program,
    sizes: Vec<Value>,
    /// A segment for each index of the first size, within the second.
    offsets: Option<Value>,
}

impl Generator {
    /// SplitMix64.
    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |x: u64, shift: u32, factor: u64| (x ^ x >> shift).wrapping_mul(factor);
        (mix(mix(self.state, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb) >> 33) as usize % count
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Late values are likelier, which makes chains.
    fn recent(&mut self, values: &[Value]) -> Value {
        let window = self.pick(&[1, 2, 3, usize::MAX]).min(values.len());
        self.pick(&values[values.len() - window..])
    }

    fn add(&mut self, scope: &Scope, op: Op) -> Value {
        self.program.add_one(scope.block, op)
    }

    fn constant(&mut self, scope: &Scope, dtype: DType, value: usize) -> Value {
        self.add(scope, Op::Constant(Scalar::from_integer(dtype, value as i128)))
    }

    fn shape(&self, array: Value) -> Values {
        self.program.type_of(array).shape.clone()
    }

    fn parameters(&mut self, scope: &mut Scope) -> Vec<Tile> {
        let (n, d) = (1 + self.below(4), 1 + self.below(4));
        let mut arguments = [n, d, n + 1].map(|extent| size(extent as i64)).to_vec();
        let [rows, columns, ends] =
            [(); 3].map(|()| self.program.add_parameter(Program::ROOT, Type::scalar(DType::I64)));
        self.sizes = vec![rows, columns, rows, columns, self.constant(scope, DType::I64, 1)];
        self.offsets = Some(self.program.add_parameter(Program::ROOT, Type::array(DType::I64, &[ends])));
        let mut offsets: Vec<_> = (0..=n).map(|_| self.below(d + 1) as i64).collect();
        offsets.sort_unstable();
        arguments.push(array(&offsets, &[n + 1]));
        for axes in [&[][..], &[1], &[0, 4], &[0], &[0, 1]] {
            let (extents, shape): (Vec<_>, Vec<_>) = axes.iter().map(|&a| (self.sizes[a], [n, d, n, d, 1][a])).unzip();
            let parameter = self.program.add_parameter(Program::ROOT, Type::array(self.dtype, &extents));
            self.declare(scope, &[parameter]);
            let values: Vec<_> = (0..shape.iter().product()).map(|_: usize| self.below(19) as i64 - 9).collect();
            arguments.push(match self.dtype {
                DType::I64 => array(&values, &shape),
                _ => array(
                    &values.iter().map(|&value| value as f64 / if self.exact { 1.0 } else { 7.0 }).collect::<Vec<_>>(),
                    &shape,
                ),
            });
        }
        arguments
    }

    fn declare(&self, scope: &mut Scope, values: &[Value]) {
        for &value in values.iter().filter(|&&value| self.program.dtype(value) == self.dtype) {
            if self.shape(value).is_empty() { &mut scope.scalars } else { &mut scope.arrays }.push(value);
        }
    }

    fn enter(&mut self, scope: &Scope) -> Scope {
        Scope { block: self.program.add_block(scope.block), ..scope.clone() }
    }

    fn statement(&mut self, scope: &mut Scope) {
        let deep = self.program[scope.block].depth >= MOST_DEPTH;
        let results = match self.below(26) {
            0 if !deep => self.branch(scope),
            1 if !deep => self.repeat(scope),
            2 if self.dtype.is_float() => self.product(scope),
            3 => {
                // The same choices twice make a common subexpression.
                let state = self.state;
                let first = self.any_pattern(scope);
                self.state = state;
                [first, self.any_pattern(scope)].concat().into()
            }
            4 if scope.indices.iter().any(|&(_, extent)| extent == self.sizes[0]) => self.segment(scope),
            5..11 => self.idiom(scope),
            _ => self.any_pattern(scope),
        };
        self.declare(scope, &results);
    }

    fn index(&mut self, scope: &Scope, extent: Value) -> Value {
        let matching: Vec<_> =
            scope.indices.iter().filter(|&&(_, own)| own == extent).map(|&(index, _)| index).collect();
        if matching.is_empty() || self.below(16) == 0 {
            let data = self.recent(&scope.scalars);
            let data = self.add(scope, Op::Cast(DType::I64, data));
            let index = self.add(scope, Op::Binary(BinaryOp::Remainder, data, extent));
            return self.add(scope, Op::CheckIndex { index, extent });
        }
        let (index, one) = (self.recent(&matching), self.constant(scope, DType::I64, 1));
        match self.below(16) {
            0 if self.sizes.contains(&extent) => {
                let last = self.add(scope, Op::Binary(BinaryOp::Subtract, extent, one));
                self.add(scope, Op::Binary(BinaryOp::Subtract, last, index))
            }
            1 => {
                let divisor = self.add(scope, Op::Binary(BinaryOp::Add, one, one));
                self.add(scope, Op::Binary(BinaryOp::FloorDivide, index, divisor))
            }
            2 => self.add(scope, Op::CheckIndex { index, extent }),
            3 if self.sizes.contains(&extent) => self.add(scope, Op::Binary(BinaryOp::Multiply, index, one)),
            _ => index,
        }
    }

    fn indices(&mut self, scope: &Scope, array: Value) -> Values {
        self.shape(array).into_iter().map(|extent| self.index(scope, extent)).collect()
    }

    fn scalar(&mut self, scope: &Scope, depth: usize) -> Value {
        use BinaryOp::*;
        let op = match self.below(if depth == 0 { 6 } else { 14 }) {
            0..4 if scope.nested => {
                let array = self.recent(&scope.arrays);
                Op::Read { array, index: self.indices(scope, array) }
            }
            4 => Op::Constant(Scalar::from_integer(self.dtype, self.below(3) as i128)),
            0..6 => return self.recent(&scope.scalars),
            6 => Op::Unary(self.pick(&[UnaryOp::Negate, UnaryOp::Abs]), self.scalar(scope, depth - 1)),
            7 => Op::Select {
                condition: self.condition(scope),
                then: self.scalar(scope, depth - 1),
                otherwise: self.scalar(scope, depth - 1),
            },
            8 => {
                let (dtype, operand) = (self.pick(&[DType::F32, DType::I8, self.dtype]), self.scalar(scope, depth - 1));
                Op::Cast(self.dtype, self.add(scope, Op::Cast(dtype, operand)))
            }
            _ => {
                let last = if !self.dtype.is_float() {
                    Power
                } else if self.exact {
                    Minimum
                } else {
                    Divide
                };
                let op = self.pick(&[Add, Subtract, Multiply, Maximum, last]);
                Op::Binary(op, self.scalar(scope, depth - 1), self.scalar(scope, depth - 1))
            }
        };
        self.add(scope, op)
    }

    fn condition(&mut self, scope: &Scope) -> Value {
        let op = Op::Binary(BinaryOp::Less, self.scalar(scope, 0), self.scalar(scope, 0));
        self.add(scope, op)
    }

    /// Each field is summed, or keeps its last value other than zero.
    fn fold(&mut self, scope: &Scope, fields: usize) -> Fold {
        let (inner, zero) = (self.enter(scope), self.constant(scope, self.dtype, 0));
        let parameters: Vec<_> =
            (0..2 * fields).map(|_| self.program.add_parameter(inner.block, Type::scalar(self.dtype))).collect();
        let commutative = self.below(4) > 0;
        let combine = |(&earlier, &later): (&Value, &Value)| {
            let condition = self.add(&inner, Op::Binary(BinaryOp::Equal, later, zero));
            let last = Op::Select { condition, then: earlier, otherwise: later };
            self.add(&inner, if commutative { Op::Binary(BinaryOp::Add, earlier, later) } else { last })
        };
        let yields: Vec<_> = parameters.iter().zip(&parameters[fields..]).map(combine).collect();
        self.program.set_yields(inner.block, yields);
        Fold { identity: vec![zero; fields].into(), combine: inner.block, commutative }
    }

    fn any_pattern(&mut self, scope: &Scope) -> Values {
        let model = self.recent(&scope.arrays);
        let mut domain = self.shape(model);
        match self.below(10) {
            0 => domain.reverse(),
            1 if domain.len() < 3 => domain.push(self.pick(&self.sizes.clone())),
            2 => domain.truncate(domain.len() - 1),
            _ => {}
        }
        let sinks = if self.below(10) == 0 { 2 } else { 1 };
        self.pattern(scope, domain, model, |this, inner, first| {
            (0..sinks).map(|_| this.sink(scope, inner, first)).collect()
        })
    }

    /// A pattern whose body starts from an element of `model`.
    fn pattern(
        &mut self,
        scope: &Scope,
        domain: Values,
        model: Value,
        sinks: impl FnOnce(&mut Self, &Scope, Value) -> Vec<Sink>,
    ) -> Values {
        let mut inner = Scope { nested: true, ..self.enter(scope) };
        for &extent in &domain {
            inner.indices.push((self.program.add_parameter(inner.block, Type::scalar(DType::I64)), extent));
        }
        let read = Op::Read { array: model, index: self.indices(&inner, model) };
        inner.scalars.push(self.add(&inner, read));
        if self.program[inner.block].depth < MOST_DEPTH && self.below(4) == 0 {
            (0..1 + self.below(4)).for_each(|_| self.statement(&mut inner));
        }
        let mut value = *inner.scalars.last().unwrap();
        if self.below(4) > 0 {
            let op = Op::Binary(BinaryOp::Add, value, self.scalar(&inner, 2));
            value = self.add(&inner, op);
        }
        let sinks = sinks(self, &inner, value);
        self.program.add(scope.block, Pattern { domain, body: inner.block, sinks }.into())
    }

    fn sink(&mut self, outer: &Scope, inner: &Scope, first: Value) -> Sink {
        let rank = self.program[inner.block].parameters.len();
        let mut values = Values::from_slice(&[first]);
        values.extend((self.below(6) == 0).then(|| self.scalar(inner, 1)));
        let kept = (0..rank.min(2)).filter(|_| self.below(3) == 0).collect();
        let kind = match self.below(24) {
            0..7 => SinkKind::Fold { kept, fold: self.fold(outer, values.len()) },
            7..10 => {
                let size = self.pick(&self.sizes.clone());
                let (key, fold) = (self.index(inner, size), self.fold(outer, values.len()));
                SinkKind::KeyedFold { key, size, kept, fold }
            }
            10 if rank > 0 => {
                let size = inner.indices[inner.indices.len() - rank].1;
                return Sink::new(SinkKind::Append { size, leading: 1, blocks: None }, &values);
            }
            11 if rank > 0 => {
                SinkKind::Scan { axis: self.below(rank), fold: self.fold(outer, values.len()), blocks: None }
            }
            12 => {
                values.truncate(1);
                let (target, combine) = (self.recent(&outer.arrays), self.below(2) == 0);
                let combine = combine.then(|| self.fold(outer, 1).combine);
                SinkKind::Scatter { target, index: self.indices(inner, target), combine }
            }
            _ => return Sink::new(SinkKind::Write, &values),
        };
        Sink { kind, values, guard: (self.below(4) == 0).then(|| self.condition(inner)) }
    }

    /// An array with the type of `model`, after some other work.
    fn like(&mut self, scope: &mut Scope, model: Value) -> Value {
        (0..self.below(3)).for_each(|_| self.statement(scope));
        match self.below(5) {
            0 => model,
            _ => self
                .pattern(scope, self.shape(model), model, |_, _, value| vec![Sink::new(SinkKind::Write, &[value])])[0],
        }
    }

    fn branch(&mut self, scope: &Scope) -> Values {
        let (condition, model) = (self.condition(scope), self.recent(&scope.arrays));
        let [then, otherwise] = [(); 2].map(|()| {
            let mut inner = self.enter(scope);
            let yields = [self.like(&mut inner, model), self.scalar(&inner, 2)];
            self.program.set_yields(inner.block, yields);
            inner.block
        });
        self.program.add(scope.block, Op::If { condition, then, otherwise })
    }

    /// A loop of two rounds at most.
    fn repeat(&mut self, scope: &Scope) -> Values {
        let initial = [self.constant(scope, DType::Bool, 1), self.recent(&scope.scalars), self.recent(&scope.arrays)];
        let (condition, mut inner) = (self.condition(scope), self.enter(scope));
        let carried = initial.map(|value| self.program.add_parameter(inner.block, self.program.type_of(value).clone()));
        self.declare(&mut inner, &carried);
        let (array, scalar) = (self.like(&mut inner, carried[2]), self.scalar(&inner, 2));
        let no = self.constant(&inner, DType::Bool, 0);
        self.program.set_yields(inner.block, [carried[0], no, scalar, array]);
        self.program.add(scope.block, Op::While { condition, initial: initial[..].into(), body: inner.block })
    }

    fn product(&mut self, scope: &Scope) -> Values {
        let matrices: Vec<_> = scope.arrays.iter().copied().filter(|&array| self.shape(array).len() == 2).collect();
        let (left, right, left_transposed) = (self.recent(&matrices), self.recent(&matrices), self.below(2) == 0);
        let inner = self.shape(left)[usize::from(!left_transposed)];
        let right = if self.shape(right).contains(&inner) { right } else { left };
        let right_transposed = self.shape(right)[0] != inner;
        let product = Matmul { left, right, left_transposed, right_transposed, dtype: self.dtype, symmetric: false };
        self.program.add(scope.block, Op::Matmul(product))
    }

    /// One segment of an array, as an array.
    fn segment(&mut self, scope: &Scope) -> Values {
        let (row, limit) = (self.index(scope, self.sizes[0]), self.sizes[1]);
        let one = self.constant(scope, DType::I64, 1);
        let [start, end] = [row, self.add(scope, Op::Binary(BinaryOp::Add, row, one))]
            .map(|at| self.add(scope, Op::Read { array: self.offsets.unwrap(), index: Values::from_slice(&[at]) }));
        let bounds = [start, self.add(scope, Op::Segment { start, end, limit })];
        let vectors: Vec<_> = scope.arrays.iter().copied().filter(|&array| self.shape(array)[..] == [limit]).collect();
        let (array, inner) = (self.recent(&vectors), self.enter(scope));
        let position = self.program.add_parameter(inner.block, Type::scalar(DType::I64));
        let index = [self.add(&inner, Op::Binary(BinaryOp::Add, bounds[0], position))].into_iter().collect();
        let sinks = vec![Sink::new(SinkKind::Write, &[self.add(&inner, Op::Read { array, index })])];
        self.program.add(scope.block, Pattern { domain: bounds[1..].into(), body: inner.block, sinks }.into())
    }
}
