//! From the graph to a program of the IR.
//!
//! The program is the key of the plan cache, so it depends on the graph's structure alone: sizes and scalars become
//! parameters. Equal sizes share one parameter, which is how fusion knows that two domains are the same.

use std::sync::Arc;

use girih_ir::{self as ir, BlockId, Named, Op, Pattern, Program, SinkKind, Value, Values};
use girih_runtime::Stored;
use girih_tile::{DType, Error, Result, Scalar, Tile};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::places::{Owner, Places};
use super::{Closing, Extent, Input, Kind, Node, Scope, Sink, Site, Term, Type, tabulate};
use crate::array::join_as_map;
use crate::linalg::product_as_fold;
use crate::run::FileIdentity;

/// A program that yields `results`, and an argument for each of its parameters.
pub fn lower(results: &[Term], site: Site) -> Result<(Program, Vec<Stored>)> {
    if results.iter().any(Term::is_traced) {
        return Err(Error::Type(
            "a traced value exists only inside the body of its pattern, so it cannot be computed there or used after \
             it; to choose between values by a traced condition, use `where` in place of `if`"
                .into(),
        ));
    }
    let mut lowering = Lowering { site, ..Lowering::default() };
    // An explicit stack, because chains can be far deeper than the thread's.
    let mut pending: Vec<_> = results.iter().rev().map(|term| Step::Reach(term.node.clone(), Program::ROOT)).collect();
    while let Some(step) = pending.pop() {
        match step {
            Step::Reach(node, user) if lowering.find(&node, user).is_some() => {}
            Step::Reach(node, user) => {
                let home = lowering.places.home(&node, user);
                pending.push(Step::Enter(node.clone(), home));
                pending.extend(node.sizes().map(|size| Step::Reach(size.node.clone(), home)));
            }
            Step::Enter(node, home) => lowering.enter(node, home, &mut pending)?,
            Step::Leave(node, home) => {
                let values = lowering.leave(&node, home);
                lowering.lowered.entry(Arc::as_ptr(&node)).or_default().push((home, values));
            }
            Step::Replace(node, home, replacement) => {
                let values = replacement.iter().map(|term| lowering.value(term, home)).collect();
                lowering.lowered.entry(Arc::as_ptr(&node)).or_default().push((home, values));
                lowering.replacements.extend(replacement);
            }
        }
    }
    let yields: Values = results.iter().map(|result| lowering.value(result, Program::ROOT)).collect();
    lowering.program.set_yields(Program::ROOT, yields);
    Ok((lowering.program, lowering.arguments))
}

/// The terms that stand for a node that has no operation of its own here.
fn replacement(node: &Arc<Node>, site: Site) -> Result<Option<Vec<Term>>> {
    Ok(match &node.kind {
        Kind::Deferred(method) => Some(method(&node.operands, site)?),
        Kind::Matrix(_) => Some(vec![crate::sparse::densified(&Term { node: node.clone(), output: 0 }, site)?]),
        _ if site.top_level => None,
        _ => nested_form(node)?.map(|term| vec![term]),
    })
}

/// The patterns that stand in a body for a node that has no loops of its own there.
fn nested_form(node: &Node) -> Result<Option<Term>> {
    let ty = &node.types[0];
    match node.kind {
        Kind::Matmul { left_transposed, right_transposed } => {
            let turned = |matrix: &Term, turn| if turn { matrix.permuted(&[1, 0]) } else { Ok(matrix.clone()) };
            let (left, right) = (&node.operands[0], &node.operands[1]);
            product_as_fold(&turned(left, left_transposed)?, &turned(right, right_transposed)?, ty.dtype).map(Some)
        }
        Kind::Named(Named::Multiply) => product_as_fold(&node.operands[0], &node.operands[1], ty.dtype).map(Some),
        Kind::Join(axis) => join_as_map(&node.operands, axis, ty).map(Some),
        Kind::Sparse(ir::Sparse::Lines) => crate::sparse::lines_by_search(&node.operands[0], &ty.shape).map(Some),
        // Its users only save work by it.
        Kind::Named(Named::FirstInBlock) => tabulate(&ty.shape, |_| Term::constant(true)).map(Some),
        _ => Ok(None),
    }
}

enum Step {
    /// The block needs the node.
    Reach(Arc<Node>, BlockId),
    /// The node's lengths are done. Here and below, the block is its home.
    Enter(Arc<Node>, BlockId),
    /// The node's operands are done.
    Leave(Arc<Node>, BlockId),
    /// The node has the values of terms that are done.
    Replace(Arc<Node>, BlockId, Vec<Term>),
}

/// What makes two leaves the same value.
#[derive(PartialEq, Eq, Hash)]
enum Leaf {
    Constant(Scalar),
    Argument(Scalar),
    Extent(usize),
    MemoryLimit,
    File(FileIdentity),
    Source(usize),
    Memory { address: usize, dtype: DType, shape: Vec<usize>, strides: Vec<isize> },
}

#[derive(Default)]
struct Lowering {
    site: Site,
    program: Program,
    arguments: Vec<Stored>,
    /// A node that a body holds is lowered again for a user outside it.
    lowered: FxHashMap<*const Node, SmallVec<[(BlockId, Values); 1]>>,
    /// Kept alive so that no address in `lowered` is used again.
    replacements: Vec<Term>,
    places: Places,
    leaves: FxHashMap<Leaf, Value>,
}

impl Lowering {
    /// The node's values, if it has been lowered where `user` can see it.
    fn find(&self, node: &Arc<Node>, user: BlockId) -> Option<&Values> {
        let copies = self.lowered.get(&Arc::as_ptr(node))?;
        copies.iter().find(|(home, _)| self.places.is_visible(*home, user)).map(|(_, values)| values)
    }

    fn value(&self, term: &Term, user: BlockId) -> Value {
        self.find(&term.node, user).expect("a term is lowered before its user")[term.output]
    }

    /// Opens the node's blocks, and schedules its operands before it.
    fn enter(&mut self, node: Arc<Node>, home: BlockId, pending: &mut Vec<Step>) -> Result<()> {
        // Whether a loop lies in a pattern is known only once its body is complete, so this choice waits until now.
        let site = Site { top_level: self.places.is_top_level(home), ..self.site };
        if let Some(replacement) = replacement(&node, site)? {
            let first: Vec<_> = replacement.iter().map(|term| Step::Reach(term.node.clone(), home)).collect();
            pending.extend([Step::Replace(node, home, replacement)].into_iter().chain(first));
            return Ok(());
        }
        let indices = |rank| vec![Type::scalar(DType::I64); rank];
        match &node.kind {
            Kind::Write(body) => {
                self.open(*body, home, Owner::Pattern, node.holds, &indices(node.types[0].shape.len()))
            }
            Kind::Whole { body, .. } => self.open(*body, home, Owner::Pattern, None, &indices(1)),
            Kind::Pattern(closing) => {
                self.open(closing.body, home, Owner::Pattern, node.holds, &indices(closing.domain.len()));
                if let Some(combine) = closing.combine {
                    let fields = node.types.iter().chain(&node.types).map(|ty| Type::scalar(ty.dtype));
                    self.open(combine, home, Owner::Pattern, None, &fields.collect::<Vec<_>>());
                }
            }
            Kind::While(body) => self.open(*body, home, Owner::Loop, node.holds, &node.types),
            &Kind::If([then, otherwise]) => {
                self.open(then, home, Owner::Branch, node.holds, &[]);
                self.open(otherwise, home, Owner::Branch, None, &[]);
            }
            _ => {}
        }
        pending.push(Step::Leave(node.clone(), home));
        let operands = node.operands.iter().enumerate().rev();
        pending.extend(operands.map(|(at, term)| Step::Reach(term.node.clone(), self.places.user(&node, home, at))));
        Ok(())
    }

    fn open(&mut self, scope: Scope, parent: BlockId, owner: Owner, holds: Option<Scope>, parameters: &[Type]) {
        let block = self.program.add_block(parent);
        for ty in parameters {
            let ty = self.ty(ty, parent);
            self.program.add_parameter(block, ty);
        }
        self.places.open(scope, block, parent, owner, holds);
    }

    fn leave(&mut self, node: &Node, block: BlockId) -> Values {
        let operand = |(at, term)| self.value(term, self.places.user(node, block, at));
        let (operands, ty): (Values, _) = (node.operands.iter().enumerate().map(operand).collect(), &node.types[0]);
        let one = |value| Values::from_elem(value, 1);
        let op = match node.kind {
            Kind::Input(ref input) => return one(self.input(input, ty)),
            Kind::Number(number) => return one(self.argument(Leaf::Argument(number.on_its_own()), number.on_its_own())),
            Kind::Argument(value) => return one(self.argument(Leaf::Argument(value), value)),
            Kind::Constant(value) => return one(self.constant(value)),
            Kind::Extent(extent) => return one(self.extent(extent)),
            Kind::Parameter { position, .. } => return one(self.program[block].parameters[position]),
            Kind::Memory => {
                return one(
                    self.argument(Leaf::MemoryLimit, i64::try_from(self.site.memory).unwrap_or(i64::MAX).into())
                );
            }
            Kind::Size | Kind::Gate => return operands,
            Kind::Segments => unreachable!("rows of several lengths are no operand"),
            Kind::Matrix(_) | Kind::Deferred(_) => unreachable!("it was replaced"),
            Kind::Sparse(sparse) => Op::Sparse(sparse, operands),
            Kind::Reinterpret => Op::Reinterpret(ty.dtype, operands[0]),
            Kind::Segment => Op::Segment { start: operands[0], end: operands[1], limit: operands[2] },
            Kind::Require(ref text) => {
                let complaint = Box::new(ir::Complaint { text: text.clone(), details: operands[2..].into() });
                Op::Require { condition: operands[0], value: operands[1], complaint }
            }
            Kind::Unary(op) => Op::Unary(op, operands[0]),
            Kind::Binary(op) => Op::Binary(op, operands[0], operands[1]),
            Kind::Select => Op::Select { condition: operands[0], then: operands[1], otherwise: operands[2] },
            Kind::Cast => Op::Cast(ty.dtype, operands[0]),
            Kind::CheckIndex => Op::CheckIndex { index: operands[0], extent: operands[1] },
            Kind::Read => {
                let read = Op::Read { array: operands[0], index: operands[1..].into() };
                if self.places.is_top_level(block) { self.once(block, read) } else { read }
            }
            Kind::Write(body) => {
                let sinks = operands.iter().map(|&element| ir::Sink::new(SinkKind::Write, &[element])).collect();
                Pattern { domain: self.extents(&ty.shape, block), body: self.places.block(body), sinks }.into()
            }
            Kind::Whole { body, is_long } => {
                let sinks = vec![ir::Sink::new(SinkKind::Whole { is_long }, &operands)];
                Pattern { domain: one(self.extent(1)), body: self.places.block(body), sinks }.into()
            }
            Kind::Pattern(ref closing) => self.pattern(closing, &operands, &node.types, block),
            Kind::Matmul { left_transposed, right_transposed } => {
                let (left, right, dtype) = (operands[0], operands[1], ty.dtype);
                Op::Matmul(ir::Matmul { left, right, left_transposed, right_transposed, dtype, symmetric: false })
            }
            Kind::Named(named) => Op::Named(named, operands),
            Kind::Join(axis) => {
                Op::Join { axis, extent: self.extents(&ty.shape, block)[axis], parts: operands.to_vec() }
            }
            Kind::If(arms) => {
                let ([then, otherwise], results) =
                    (arms.map(|arm| self.places.block(arm)), operands[1..].chunks(node.types.len()));
                [then, otherwise]
                    .into_iter()
                    .zip(results)
                    .for_each(|(arm, results)| self.program.set_yields(arm, results.iter().copied()));
                Op::If { condition: operands[0], then, otherwise }
            }
            Kind::While(body) => {
                let (body, (start, next)) = (self.places.block(body), operands.split_at(operands.len() / 2));
                self.program.set_yields(body, next.iter().copied());
                Op::While { condition: start[0], initial: start[1..].into(), body }
            }
        };
        self.program.add(block, op)
    }

    /// A pattern of no axes around `read`, which the IR allows only inside a pattern.
    fn once(&mut self, block: BlockId, read: Op) -> Op {
        let body = self.program.add_block(block);
        let element = self.program.add_one(body, read);
        Pattern { domain: Values::new(), body, sinks: vec![ir::Sink::new(SinkKind::Write, &[element])] }.into()
    }

    fn pattern(&mut self, closing: &Closing, mut operands: &[Value], types: &[Type], home: BlockId) -> Op {
        let mut next = |count: usize| operands.split_off(..count).expect("a pattern has its operands");
        let (values, guard) = (next(types.len()).into(), closing.is_guarded.then(|| next(1)[0]));
        let fold = closing.combine.map(|scope| {
            let (identity, combine) = (next(types.len()).into(), self.places.block(scope));
            self.program.set_yields(combine, next(types.len()).iter().copied());
            ir::Fold { identity, combine, commutative: closing.commutative }
        });
        let shape = self.extents(&types[0].shape, home);
        let kind = match (&closing.sink, fold, operands) {
            (Sink::Fold { kept }, Some(fold), []) => SinkKind::Fold { kept: kept.clone(), fold },
            (Sink::Fold { kept }, Some(fold), &[key]) => {
                SinkKind::KeyedFold { key, size: shape[0], kept: kept.clone(), fold }
            }
            (&Sink::Scan { axis }, Some(fold), _) => SinkKind::Scan { axis, fold, blocks: None },
            (&Sink::Append { leading }, ..) => SinkKind::Append { size: shape[0], leading, blocks: None },
            (_, fold, places) => SinkKind::Scatter {
                target: places[0],
                index: places[1..].into(),
                combine: fold.map(|fold| fold.combine),
            },
        };
        let (domain, body) = (self.extents(&closing.domain, home), self.places.block(closing.body));
        Pattern { domain, body, sinks: vec![ir::Sink { kind, values, guard }] }.into()
    }

    fn ty(&mut self, ty: &Type, user: BlockId) -> ir::Type {
        ir::Type { dtype: ty.dtype, shape: self.extents(&ty.shape, user) }
    }

    fn extents(&mut self, shape: &[Extent], user: BlockId) -> Values {
        let extent = |extent: &Extent| match extent {
            Extent::Known(length) => self.extent(*length),
            Extent::Open(length) => self.value(length, user),
        };
        shape.iter().map(extent).collect()
    }

    fn extent(&mut self, extent: usize) -> Value {
        let value = Scalar::from(extent as i64);
        if extent <= 1 { self.constant(value) } else { self.argument(Leaf::Extent(extent), value) }
    }

    fn constant(&mut self, value: Scalar) -> Value {
        let add = || self.program.add_one(Program::ROOT, Op::Constant(value));
        *self.leaves.entry(Leaf::Constant(value)).or_insert_with(add)
    }

    fn argument(&mut self, leaf: Leaf, value: Scalar) -> Value {
        self.parameter(leaf, ir::Type::scalar(value.dtype()), || Stored::Memory(Tile::from_scalar(value)))
    }

    fn input(&mut self, input: &Input, ty: &Type) -> Value {
        let leaf = match (&input.file, &input.stored) {
            (Some(file), _) => Leaf::File(file.clone()),
            (None, Stored::Source(source)) => Leaf::Source(Arc::as_ptr(source).addr()),
            (None, Stored::Memory(tile)) => Leaf::Memory {
                address: tile.as_ptr().addr(),
                dtype: ty.dtype,
                shape: tile.shape().to_vec(),
                strides: tile.strides().to_vec(),
            },
        };
        let ty = self.ty(ty, Program::ROOT);
        self.parameter(leaf, ty, || input.stored.clone())
    }

    fn parameter(&mut self, leaf: Leaf, ty: ir::Type, argument: impl FnOnce() -> Stored) -> Value {
        *self.leaves.entry(leaf).or_insert_with(|| {
            self.arguments.push(argument());
            self.program.add_parameter(Program::ROOT, ty)
        })
    }
}
