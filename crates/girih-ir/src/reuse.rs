//! Which arrays a loop inside a pattern can change in place.
//!
//! A scatter yields a new array, and so does a loop for each array that it carries. Where nothing needs the old one
//! afterwards, the new one can have its memory. A round that changes a few elements of a long array, as a step of a
//! queue or of a search does, then costs no more than those elements.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{BlockId, NodeId, Op, Program, SinkKind, Value, Values};

/// How the body of one nested `while` is run.
#[derive(Debug)]
pub struct Reuse {
    /// The body's nodes. Where their data allows, those that read an array come before the one that takes it over.
    pub order: Vec<NodeId>,
    /// For each node, the arrays whose memory its results take over.
    taken: FxHashMap<NodeId, Values>,
}

impl Reuse {
    pub fn of(program: &Program, body: BlockId) -> Self {
        let mut pending = program[body].nodes.clone();
        let wanted: FxHashMap<_, _> =
            pending.iter().map(|&node| (node, wanted_by(program, node))).filter(|(_, own)| !own.is_empty()).collect();
        if wanted.is_empty() {
            return Self { order: pending, taken: wanted };
        }
        let uses: FxHashMap<_, _> = pending.iter().map(|&node| (node, program.free_values(node))).collect();
        let mut users = FxHashMap::<Value, usize>::default();
        uses.values().flatten().for_each(|&value| *users.entry(value).or_default() += 1);

        let mut waiting: FxHashSet<_> = pending.iter().copied().collect();
        let (mut order, mut taken) = (Vec::new(), FxHashMap::default());
        while !pending.is_empty() {
            let is_done = |&value: &Value| program.producer(value).is_none_or(|node| !waiting.contains(&node));
            let is_last_use = |array: &Value| users[array] == 1;
            let loses_nothing = |node: &NodeId| {
                uses[node].iter().all(is_done) && wanted.get(node).into_iter().flatten().all(is_last_use)
            };
            // The first is always ready, and if need be it copies.
            let node = pending.remove(pending.iter().position(loses_nothing).unwrap_or(0));
            taken.extend(wanted.get(&node).map(|own| (node, own.iter().copied().filter(is_last_use).collect())));
            uses[&node].iter().for_each(|&value| *users.entry(value).or_default() -= 1);
            waiting.remove(&node);
            order.push(node);
        }
        Self { order, taken }
    }

    /// The array whose memory the result of `node` at `position` has, if it has none of its own.
    pub fn taken_by(&self, program: &Program, node: NodeId, position: usize) -> Option<Value> {
        let taken = self.taken.get(&node)?;
        origin(&program[node].op, position).filter(|array| taken.contains(array))
    }

    /// The first of the carried arrays that the rounds change in place.
    pub fn first_changed(&self, program: &Program, body: BlockId) -> Option<Value> {
        program[body].parameters.iter().copied().find(|array| self.taken.values().any(|own| own.contains(array)))
    }
}

/// The arrays that `node` makes changed versions of.
pub(crate) fn changed_by(program: &Program, node: NodeId) -> impl Iterator<Item = Value> {
    let origins = (0..program[node].results.len()).filter_map(move |position| origin(&program[node].op, position));
    origins.filter(|&array| !program.type_of(array).is_scalar())
}

/// The value that a result starts as.
fn origin(op: &Op, position: usize) -> Option<Value> {
    match op {
        Op::While { initial, .. } => Some(initial[position]),
        Op::Pattern(pattern) => match pattern.sink_of(position).0.kind {
            SinkKind::Scatter { target, .. } => Some(target),
            _ => None,
        },
        _ => None,
    }
}

/// The arrays that `node` could take over, were it the last to use them.
fn wanted_by(program: &Program, node: NodeId) -> Values {
    let (op, block) = (&program[node].op, program[node].block);
    let is_used_inside = |array: Value| {
        let is_in = |inner: BlockId| {
            program[inner].yields.contains(&array)
                || program[inner].nodes.iter().any(|&node| program.free_values(node).contains(&array))
        };
        op.blocks().into_iter().any(is_in)
    };
    let is_spare = |&array: &Value| {
        // A GPU's copy is only a view.
        !program.type_of(array).is_scalar()
            && program.block_of(array) == block
            && !matches!(program.op_of(array), Some(Op::Copy(_)))
            && !program[block].yields.contains(&array)
            && op.operands().iter().filter(|&&operand| operand == array).count() == 1
            && !is_used_inside(array)
    };
    (0..program[node].results.len()).filter_map(|position| origin(op, position)).filter(is_spare).collect()
}
