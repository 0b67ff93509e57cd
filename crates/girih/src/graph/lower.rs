//! From the graph to a program of the IR.
//!
//! The program is the key of the plan cache, so it depends on the graph's structure alone: sizes and scalars become
//! parameters. Equal sizes share one parameter, which is how fusion knows that two domains are the same.

use std::sync::Arc;

use girih_ir::{self as ir, BlockId, Op, Pattern, Program, Sink, SinkKind, Value, Values};
use girih_runtime::Stored;
use girih_tile::{DType, Error, Result, Scalar, Tile};
use rustc_hash::FxHashMap;

use super::{Folding, Input, Kind, Node, Scope, Term, Type};
use crate::array::join_as_map;
use crate::linalg::product_as_fold;
use crate::run::FileIdentity;

/// A program that yields `results`, and an argument for each of its parameters.
pub fn lower(results: &[Term]) -> Result<(Program, Vec<Stored>)> {
    if results.iter().any(Term::is_traced) {
        return Err(Error::Type(
            "a traced value exists only inside the body of its pattern, so it cannot be computed there or used after \
             it; to choose between values by a traced condition, use `where` in place of `if`"
                .into(),
        ));
    }
    let mut lowering = Lowering::default();
    // An explicit stack, because chains can be far deeper than the thread's.
    let mut pending: Vec<_> = results.iter().rev().map(|term| Step::Enter(term.node.clone())).collect();
    while let Some(step) = pending.pop() {
        match step {
            Step::Enter(node) if lowering.lowered.contains_key(&Arc::as_ptr(&node)) => {}
            Step::Enter(node) => lowering.enter(node, &mut pending)?,
            Step::Leave(node) => {
                let values = lowering.leave(&node);
                lowering.lowered.insert(Arc::as_ptr(&node), values);
            }
            Step::Replace(node, replacement) => {
                lowering.lowered.insert(Arc::as_ptr(&node), lowering.values(std::slice::from_ref(&replacement)));
                lowering.replacements.push(replacement);
            }
        }
    }
    let yields = lowering.values(results);
    lowering.program.set_yields(Program::ROOT, yields);
    Ok((lowering.program, lowering.arguments))
}

enum Step {
    Enter(Arc<Node>),
    /// The node's operands are done.
    Leave(Arc<Node>),
    /// The node has the value of a term that is done.
    Replace(Arc<Node>, Term),
}

#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    /// Whether no pattern is around the block.
    top_level: bool,
}

/// What makes two leaves the same value.
#[derive(PartialEq, Eq, Hash)]
enum Leaf {
    Constant(Scalar),
    Argument(Scalar),
    Extent(usize),
    File(FileIdentity),
    Source(usize),
    Memory { address: usize, dtype: DType, shape: Vec<usize>, strides: Vec<isize> },
}

#[derive(Default)]
struct Lowering {
    program: Program,
    arguments: Vec<Stored>,
    lowered: FxHashMap<*const Node, Values>,
    /// Kept alive so that no address in `lowered` is used again.
    replacements: Vec<Term>,
    places: FxHashMap<Scope, Place>,
    leaves: FxHashMap<Leaf, Value>,
}

impl Lowering {
    fn place(&self, node: &Node) -> Place {
        node.free.last().map_or(Place { block: Program::ROOT, top_level: true }, |scope| self.places[scope])
    }

    fn values(&self, terms: &[Term]) -> Values {
        terms.iter().map(|term| self.lowered[&Arc::as_ptr(&term.node)][term.output]).collect()
    }

    /// Opens the node's blocks, and schedules its operands before it.
    fn enter(&mut self, node: Arc<Node>, pending: &mut Vec<Step>) -> Result<()> {
        let place = self.place(&node);
        let in_pattern = Place { top_level: false, ..place };
        let indices = |rank| std::iter::repeat_n(Type::new(DType::I64, &[]), rank);
        match &node.kind {
            Kind::Write(body) => self.open(*body, in_pattern, indices(node.types[0].shape.len())),
            Kind::Fold(folding) => {
                self.open(folding.body, in_pattern, indices(folding.domain.len()));
                let fields = node.types.iter().map(|ty| Type::new(ty.dtype, &[]));
                self.open(folding.combine, in_pattern, fields.clone().chain(fields));
            }
            Kind::While(body) => self.open(*body, place, node.types.iter().cloned()),
            // Whether a loop lies in a pattern is known only once its body is complete, so this choice waits until now.
            &Kind::Matmul { left_transposed, right_transposed } if !place.top_level => {
                let turned = |matrix: &Term, turn| if turn { matrix.permuted(&[1, 0]) } else { Ok(matrix.clone()) };
                let (left, right) =
                    (turned(&node.operands[0], left_transposed)?, turned(&node.operands[1], right_transposed)?);
                let fold = product_as_fold(&left, &right, node.types[0].dtype)?;
                let first = Step::Enter(fold.node.clone());
                pending.extend([Step::Replace(node, fold), first]);
                return Ok(());
            }
            &Kind::Join(axis) if !place.top_level => {
                let map = join_as_map(&node.operands, axis, &node.types[0])?;
                let first = Step::Enter(map.node.clone());
                pending.extend([Step::Replace(node, map), first]);
                return Ok(());
            }
            Kind::Eigh if !place.top_level => {
                return Err(Error::Unsupported(
                    "eigh of a matrix that varies within a pattern is not available".into(),
                ));
            }
            _ => {}
        }
        pending.push(Step::Leave(node.clone()));
        pending.extend(node.operands.iter().rev().map(|operand| Step::Enter(operand.node.clone())));
        Ok(())
    }

    fn open(&mut self, scope: Scope, around: Place, parameters: impl Iterator<Item = Type>) {
        let block = self.program.add_block(around.block);
        for ty in parameters {
            let ty = self.ty(&ty);
            self.program.add_parameter(block, ty);
        }
        self.places.insert(scope, Place { block, ..around });
    }

    fn leave(&mut self, node: &Node) -> Values {
        let Place { block, top_level } = self.place(node);
        let (operands, ty) = (self.values(&node.operands), &node.types[0]);
        let one = |value| Values::from_elem(value, 1);
        let op = match node.kind {
            Kind::Input(ref input) => return one(self.input(input, ty)),
            Kind::Number(number) => return one(self.argument(Leaf::Argument(number.on_its_own()), number.on_its_own())),
            Kind::Argument(value) => return one(self.argument(Leaf::Argument(value), value)),
            Kind::Constant(value) => return one(self.constant(value)),
            Kind::Extent(extent) => return one(self.extent(extent)),
            Kind::Parameter { position, .. } => return one(self.program[block].parameters[position]),
            Kind::Unary(op) => Op::Unary(op, operands[0]),
            Kind::Binary(op) => Op::Binary(op, operands[0], operands[1]),
            Kind::Select => Op::Select { condition: operands[0], then: operands[1], otherwise: operands[2] },
            Kind::Cast => Op::Cast(ty.dtype, operands[0]),
            Kind::CheckIndex => Op::CheckIndex { index: operands[0], extent: operands[1] },
            Kind::Read => {
                let read = Op::Read { array: operands[0], index: operands[1..].into() };
                if top_level { self.once(block, read) } else { read }
            }
            Kind::Write(body) => {
                let sinks = operands.iter().map(|&element| Sink::new(SinkKind::Write, &[element])).collect();
                Pattern { domain: self.extents(&ty.shape), body: self.places[&body].block, sinks }.into()
            }
            Kind::Fold(ref folding) => self.fold(folding, &operands, node.types.len()),
            Kind::Matmul { left_transposed, right_transposed } => {
                let (left, right, dtype) = (operands[0], operands[1], ty.dtype);
                Op::Matmul(ir::Matmul { left, right, left_transposed, right_transposed, dtype, symmetric: false })
            }
            Kind::Eigh => Op::Eigh(operands[0]),
            Kind::Join(axis) => Op::Join { axis, extent: self.extent(ty.shape[axis]), parts: operands.to_vec() },
            Kind::While(body) => {
                let (body, (start, next)) = (self.places[&body].block, operands.split_at(operands.len() / 2));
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
        Pattern { domain: Values::new(), body, sinks: vec![Sink::new(SinkKind::Write, &[element])] }.into()
    }

    fn fold(&mut self, folding: &Folding, operands: &[Value], fields: usize) -> Op {
        let [record, identity, combined] = [0, 1, 2].map(|part| &operands[part * fields..][..fields]);
        let combine = self.places[&folding.combine].block;
        self.program.set_yields(combine, combined.iter().copied());
        let fold = ir::Fold { identity: identity.into(), combine, commutative: folding.commutative };
        let kept = folding.kept.clone();
        let kind = match folding.group_count {
            Some(count) => {
                SinkKind::KeyedFold { key: operands[3 * fields], size: Some(self.extent(count)), kept, fold }
            }
            None => SinkKind::Fold { kept, fold },
        };
        let (domain, body) = (self.extents(&folding.domain), self.places[&folding.body].block);
        Pattern { domain, body, sinks: vec![Sink::new(kind, record)] }.into()
    }

    fn ty(&mut self, ty: &Type) -> ir::Type {
        ir::Type { dtype: ty.dtype, shape: self.extents(&ty.shape) }
    }

    fn extents(&mut self, shape: &[usize]) -> Values {
        shape.iter().map(|&extent| self.extent(extent)).collect()
    }

    fn extent(&mut self, extent: usize) -> Value {
        let value = Scalar::from(extent as i64);
        if extent == 1 { self.constant(value) } else { self.argument(Leaf::Extent(extent), value) }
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
                shape: ty.shape.to_vec(),
                strides: tile.strides().to_vec(),
            },
        };
        let ty = self.ty(ty);
        self.parameter(leaf, ty, || input.stored.clone())
    }

    fn parameter(&mut self, leaf: Leaf, ty: ir::Type, argument: impl FnOnce() -> Stored) -> Value {
        *self.leaves.entry(leaf).or_insert_with(|| {
            self.arguments.push(argument());
            self.program.add_parameter(Program::ROOT, ty)
        })
    }
}
