//! The verifier: the rules of scope, type and shape that every program keeps.
//!
//! Some rules are left to others. That a fold is associative is the user's promise, that an append's size is right is
//! the front end's, and that an index is in range is
//! shown for each launch, by [`Kernel::check`](crate::Kernel::check).

use girih_tile::{DType, Error, Result};

use crate::{BlockId, Blocks, Fold, Matmul, NodeId, Op, Pattern, Program, Sink, SinkKind, Type, Value};

/// Fails with [`Error::Internal`], naming the first node that breaks a rule.
pub fn verify(program: &Program) -> Result<()> {
    let mut verifier = Verifier {
        program,
        visible: vec![false; program.value_count()],
        owned: vec![false; program.block_count()],
        current: None,
    };
    verifier.root().map_err(|rule| {
        let place = verifier.current.map_or("the root block".into(), |node| format!("`{}`", program.describe(node)));
        Error::Internal(format!("{place}: {rule}"))
    })
}

/// The error is the rule that was broken.
type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.into()) }
}

struct Verifier<'a> {
    program: &'a Program,
    visible: Vec<bool>,
    owned: Vec<bool>,
    /// The innermost node that is being checked.
    current: Option<NodeId>,
}

impl Verifier<'_> {
    fn root(&mut self) -> Verdict {
        let program = self.program;
        for &parameter in &program[Program::ROOT].parameters {
            for &extent in &program.type_of(parameter).shape {
                let given = matches!(program.op_of(extent), None | Some(Op::Constant(_)));
                let valid = given && program.block_of(extent) == Program::ROOT && self.is(extent, DType::I64);
                require(valid, "a parameter's extent must be an int64 parameter or constant")?;
            }
        }
        self.enter(Program::ROOT)
    }

    /// Checks a block, and leaves its values in scope.
    fn enter(&mut self, block: BlockId) -> Verdict {
        let (block, owner) = (&self.program[block], self.current);
        self.show(&block.parameters, true);
        for &node in &block.nodes {
            self.current = Some(node);
            self.node(node)?;
            self.show(&self.program[node].results, true);
        }
        self.current = owner;
        self.in_scope(&block.yields)
    }

    fn leave(&mut self, block: BlockId) {
        let program = self.program;
        self.show(&program[block].parameters, false);
        program[block].nodes.iter().for_each(|&node| self.show(&program[node].results, false));
    }

    fn show(&mut self, values: &[Value], visible: bool) {
        values.iter().for_each(|value| self.visible[value.index()] = visible);
    }

    fn in_scope(&self, values: &[Value]) -> Verdict {
        match values.iter().find(|value| self.visible.get(value.index()) != Some(&true)) {
            Some(value) => Err(format!("{value:?} is not in scope")),
            None => Ok(()),
        }
    }

    fn is(&self, value: Value, dtype: DType) -> bool {
        *self.program.type_of(value) == Type::scalar(dtype)
    }

    fn scalars(&self, values: &[Value]) -> Verdict {
        self.in_scope(values)?;
        require(values.iter().all(|&value| self.program.type_of(value).is_scalar()), "an array is used as a scalar")
    }

    fn all_of(&self, dtype: DType, values: &[Value], role: &str) -> Verdict {
        self.in_scope(values)?;
        match values.iter().all(|&value| self.is(value, dtype)) {
            true => Ok(()),
            false => Err(format!("{role} must be a scalar of {dtype}")),
        }
    }

    fn alike(&self, left: &[Value], right: &[Value], rule: &str) -> Verdict {
        let program = self.program;
        let same = |(&left, &right): (&Value, &Value)| {
            let (left, right) = (program.type_of(left), program.type_of(right));
            left.dtype == right.dtype && program.same_shape(&left.shape, &right.shape)
        };
        require(left.len() == right.len() && left.iter().zip(right).all(same), rule)
    }

    /// Checks a block that takes values like `parameters`.
    fn block(&mut self, block: BlockId, parameters: &[Value]) -> Verdict {
        let actual = &self.program[block].parameters;
        self.alike(actual, parameters, "a block's parameters have the wrong number or types")?;
        actual.iter().try_for_each(|&parameter| self.in_scope(&self.program.type_of(parameter).shape))?;
        self.enter(block)?;
        self.leave(block);
        Ok(())
    }

    fn node(&mut self, id: NodeId) -> Verdict {
        let program = self.program;
        let node = &program[id];
        for block in node.op.blocks() {
            require(program[block].parent == Some(node.block), "a block was started under another parent")?;
            require(!std::mem::replace(&mut self.owned[block.index()], true), "a block has two owners")?;
        }
        if let Op::Pattern(pattern) = &node.op {
            return self.pattern(pattern);
        }
        let operands = node.op.operands();
        self.in_scope(&operands)?;
        let reads = matches!(node.op, Op::Read { .. } | Op::Copy(_));
        require(!reads || node.block != Program::ROOT, "the root block cannot read an array")?;
        match node.op {
            Op::Constant(_) | Op::Pattern(_) => Ok(()),
            Op::Cast(..) => self.scalars(&operands),
            Op::Unary(op, operand) => self.operator(&operands, op.accepts(program.dtype(operand))),
            Op::Binary(op, left, _) => self.operator(&operands, op.accepts(program.dtype(left))),
            Op::Select { condition, .. } => {
                self.all_of(DType::Bool, &[condition], "a condition")?;
                self.operator(&operands[1..], true)
            }
            Op::Read { array, ref index } => self.element(array, index),
            Op::Copy(ref part) => [&part.start, &part.shape].iter().try_for_each(|list| self.element(part.array, list)),
            Op::CheckIndex { .. } => self.all_of(DType::I64, &operands, "an index or an extent"),
            Op::Segment { .. } => self.all_of(DType::I64, &operands, "a bound or a limit"),
            Op::Reinterpret(dtype, operand) => {
                self.scalars(&operands)?;
                let given = program.dtype(operand);
                let fits = given.size() == dtype.size() && ![given, dtype].contains(&DType::Bool);
                require(fits, "bits can be read only as another number of their size")
            }
            Op::Require { condition, ref complaint, .. } => {
                self.scalars(&operands)?;
                self.all_of(DType::Bool, &[condition], "a condition")?;
                self.all_of(DType::I64, &complaint.details, "a detail")?;
                let is_plain = complaint.details.len() <= 3 && !complaint.text.contains(['"', '\n']);
                require(is_plain, "a complaint is one line without quotes, and has at most three details")
            }
            Op::If { condition, then, otherwise } => {
                self.all_of(DType::Bool, &[condition], "a condition")?;
                for branch in [then, otherwise] {
                    self.block(branch, &[])?;
                    self.alike(&program[branch].yields, &node.results, "the branches must yield the same types")?;
                }
                node.results.iter().try_for_each(|&result| self.in_scope(&program.type_of(result).shape))
            }
            Op::While { condition, ref initial, body } => {
                self.all_of(DType::Bool, &[condition], "a condition")?;
                self.block(body, initial)?;
                self.alike(&program[body].yields, &operands, "the body must yield a condition and the carried types")
            }
            Op::Matmul(product) => self.matmul(product),
            Op::Named(named, _) => named.result_types(program, &operands).map(drop).map_err(Into::into),
            Op::Sparse(sparse, _) => {
                require(sparse.result_types(program, &operands).is_some(), "the operands do not make up its matrices")
            }
            Op::Join { axis, extent, ref parts } => {
                self.all_of(DType::I64, &[extent], "an extent")?;
                let whole = program.type_of(node.results[0]);
                let fits = |part: &Type| {
                    let agrees = |at: usize| at == axis || self.may_be_equal(part.shape[at], whole.shape[at]);
                    (part.dtype, part.shape.len()) == (whole.dtype, whole.shape.len())
                        && (0..part.shape.len()).all(agrees)
                };
                require(parts.iter().all(|&part| fits(program.type_of(part))), "the parts must differ on one axis only")
            }
        }
    }

    fn operator(&self, operands: &[Value], accepted: bool) -> Verdict {
        self.all_of(self.program.dtype(operands[0]), operands, "each operand")?;
        require(accepted, "the operator does not take this type")
    }

    fn element(&self, array: Value, index: &[Value]) -> Verdict {
        let rank = self.program.type_of(array).shape.len();
        require(rank > 0 && rank == index.len(), "an element needs an array, and an index for each of its axes")?;
        self.all_of(DType::I64, index, "an index")
    }

    fn matrix(&self, value: Value) -> Verdict {
        let Type { dtype, shape } = self.program.type_of(value);
        require(shape.len() == 2 && matches!(dtype, DType::F32 | DType::F64), "expected a matrix of float32 or float64")
    }

    /// Sizes that depend on the data can only be compared when the program runs.
    fn may_be_equal(&self, left: Value, right: Value) -> bool {
        self.program.constant(left).zip(self.program.constant(right)).is_none_or(|(left, right)| left == right)
    }

    fn matmul(&self, product: Matmul) -> Verdict {
        let Matmul { left, right, left_transposed, right_transposed, dtype, symmetric } = product;
        self.matrix(left)?;
        self.matrix(right)?;
        let mirrored = left == right && left_transposed != right_transposed;
        require(!symmetric || mirrored, "a symmetric product takes one array, transposed on one side")?;
        let (left, right) = (self.program.type_of(left), self.program.type_of(right));
        require(left.dtype == right.dtype, "the operands must have one type")?;
        require(dtype == left.dtype || dtype == DType::F64, "the result must have the operands' type or float64")?;
        let inner = (left.shape[usize::from(!left_transposed)], right.shape[usize::from(right_transposed)]);
        require(self.may_be_equal(inner.0, inner.1), "the inner extents differ")
    }

    fn pattern(&mut self, pattern: &Pattern) -> Verdict {
        let body = &self.program[pattern.body];
        self.all_of(DType::I64, &pattern.domain, "an extent")?;
        self.alike(&body.parameters, &pattern.domain, "a pattern's body takes an int64 for each axis")?;
        require(body.yields.is_empty(), "a pattern's body yields nothing")?;
        if pattern.sinks.iter().any(|sink| matches!(sink.kind, SinkKind::Whole { .. })) {
            let is_single = matches!(pattern.domain[..], [only] if self.program.constant(only) == Some(1i64.into()));
            require(pattern.is_whole() && is_single, "values are taken whole by the one sink of a single index")?;
        }
        self.enter(pattern.body)?;
        pattern.sinks.iter().try_for_each(|sink| self.sink_inside(sink))?;
        self.leave(pattern.body);
        pattern.sinks.iter().try_for_each(|sink| self.sink_outside(sink, pattern.domain.len()))
    }

    /// Checks what a sink takes from the body.
    fn sink_inside(&self, sink: &Sink) -> Verdict {
        require(!sink.values.is_empty(), "a sink takes at least one value")?;
        self.in_scope(&sink.values)?;
        let shape = |value: Value| &self.program.type_of(value).shape;
        match (&sink.kind, &shape(sink.values[0])[..]) {
            (SinkKind::Append { .. }, length @ [_]) => {
                let alike = sink.values.iter().all(|&value| self.program.same_shape(shape(value), length));
                require(alike, "the vectors that are appended together must have one length")?;
            }
            (SinkKind::Whole { .. }, _) => {}
            _ => self.scalars(&sink.values)?,
        }
        self.all_of(DType::Bool, sink.guard.as_slice(), "a guard")?;
        match &sink.kind {
            SinkKind::Write | SinkKind::Whole { .. } => require(sink.guard.is_none(), "a write has no guard"),
            SinkKind::KeyedFold { key, .. } => self.all_of(DType::I64, &[*key], "a key"),
            SinkKind::Scatter { target, index, .. } => self.element(*target, index),
            SinkKind::Fold { .. } | SinkKind::Append { .. } | SinkKind::Scan { .. } => Ok(()),
        }
    }

    /// Checks the parts of a sink that cannot use the body's values.
    fn sink_outside(&mut self, sink: &Sink, rank: usize) -> Verdict {
        let ascending = |kept: &[usize]| require(kept.is_sorted_by(|a, b| a < b), "the kept axes must ascend");
        match &sink.kind {
            SinkKind::Write => {}
            SinkKind::Whole { .. } => {
                sink.values.iter().try_for_each(|&value| self.in_scope(&self.program.type_of(value).shape))?
            }
            SinkKind::Append { size, leading, .. } => {
                self.all_of(DType::I64, &[*size], "a size")?;
                require((1..=rank).contains(leading), "an append runs along the domain's first axes")?;
            }
            SinkKind::Fold { kept, .. } => ascending(kept)?,
            SinkKind::KeyedFold { size, kept, .. } => {
                self.all_of(DType::I64, &[*size], "a size")?;
                ascending(kept)?;
            }
            SinkKind::Scan { axis, .. } => require(*axis < rank, "a scan's axis must be one of the domain's")?,
            SinkKind::Scatter { target, combine, .. } => {
                self.in_scope(&[*target])?;
                let fits = sink.values.len() == 1 && self.is(sink.values[0], self.program.dtype(*target));
                require(fits, "a scatter takes one value, of its target's type")?;
                combine.iter().try_for_each(|&block| self.combine(block, &sink.values))?;
            }
        }
        if let Some(Blocks { length, ends }) = sink.blocks() {
            self.all_of(DType::I64, &[*length], "a block's length")?;
            self.in_scope(ends)?;
        }
        let Some(Fold { identity, combine, .. }) = sink.fold() else { return Ok(()) };
        self.in_scope(identity)?;
        self.alike(identity, &sink.values, "an identity must have the record's types")?;
        self.combine(*combine, &sink.values)
    }

    fn combine(&mut self, block: BlockId, record: &[Value]) -> Verdict {
        self.block(block, &[record, record].concat())?;
        self.alike(&self.program[block].yields, record, "a combine must yield the record's types")
    }
}
