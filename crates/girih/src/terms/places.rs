//! The block in which each node is lowered.

use girih_ir::{BlockId, Program};
use rustc_hash::FxHashMap;

use super::{Kind, Node, Scope, Sink};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Pattern,
    Loop,
    Branch,
}

#[derive(Clone, Copy)]
struct Place {
    parent: BlockId,
    owner: Owner,
    top_level: bool,
    /// It holds the [failures](super::failures) that were built since this scope was opened.
    holds: Option<Scope>,
}

#[derive(Default)]
pub(super) struct Places {
    blocks: FxHashMap<Scope, BlockId>,
    /// Has every block but the root.
    places: FxHashMap<BlockId, Place>,
}

impl Places {
    pub fn open(&mut self, scope: Scope, block: BlockId, parent: BlockId, owner: Owner, holds: Option<Scope>) {
        let top_level = owner != Owner::Pattern && self.is_top_level(parent);
        self.blocks.insert(scope, block);
        self.places.insert(block, Place { parent, owner, top_level, holds });
    }

    pub fn block(&self, scope: Scope) -> BlockId {
        self.blocks[&scope]
    }

    /// Whether no pattern is around the block.
    pub fn is_top_level(&self, block: BlockId) -> bool {
        self.places.get(&block).is_none_or(|place| place.top_level)
    }

    /// Whether `user` can use the values of `block`.
    pub fn is_visible(&self, block: BlockId, user: BlockId) -> bool {
        block == Program::ROOT || self.outwards(user).any(|around| around == block)
    }

    /// The block for a node that `user` needs: the innermost that it depends on, or one further in that holds it. Only
    /// cheap work goes into a loop that it does not depend on.
    pub fn home(&self, node: &Node, user: BlockId) -> BlockId {
        let needed = node.free.last().map_or(Program::ROOT, |&scope| self.block(scope));
        if !node.fails_since(Scope::FIRST) || matches!(node.kind, Kind::Parameter { .. } | Kind::Gate) {
            return needed;
        }
        let mut holder = None;
        for block in self.outwards(user).take_while(|&block| block != needed) {
            let place = self.places[&block];
            if place.owner != Owner::Branch && !node.is_cheap() {
                holder = None;
            } else if place.holds.is_some_and(|scope| node.fails_since(scope)) {
                holder = holder.or(Some(block));
            }
        }
        holder.unwrap_or(needed)
    }

    /// The block that takes an operand of a node in `home`, whose own blocks are open.
    pub fn user(&self, node: &Node, home: BlockId, operand: usize) -> BlockId {
        let fields = node.types.len();
        let scope = match &node.kind {
            Kind::Write(body) | Kind::Whole { body, .. } => Some(*body),
            Kind::While(body) => (operand > fields).then_some(*body),
            Kind::If(arms) => operand.checked_sub(1).map(|result| arms[result / fields]),
            Kind::Pattern(closing) => {
                let identity = fields + usize::from(closing.is_guarded);
                let places = identity + closing.combine.map_or(0, |_| 2 * fields);
                match operand {
                    _ if operand == places && matches!(closing.sink, Sink::Scatter) => None,
                    _ if operand < identity || operand >= places => Some(closing.body),
                    _ => closing.combine.filter(|_| operand >= identity + fields),
                }
            }
            _ => None,
        };
        scope.map_or(home, |scope| self.block(scope))
    }

    fn outwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |block| self.places.get(block).map(|place| place.parent))
    }
}
