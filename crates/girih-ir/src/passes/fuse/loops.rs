//! The tree of loops that a program will have once the maps chosen so far are inlined.

use crate::Value;

/// A place in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LoopId(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// An axis of a pattern, with its index.
    Axis(Value),
    /// The root, a pattern with no axes, or an axis of extent 1.
    Once,
    Branch,
    /// The body of a `while`, or a combine.
    Rounds,
}

#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub kind: Kind,
    parent: Option<LoopId>,
    /// The number of loops around this one.
    pub depth: usize,
    /// The depth of the first axis of the same pattern.
    pub first_depth: usize,
    /// The depth of the innermost loop on which the node that owns this one depends.
    pub owner_level: usize,
    /// Which top-level pattern this loop is part of.
    pub kernel: Option<usize>,
}

pub(super) struct Loops(Vec<Loop>);

impl Loops {
    pub const ROOT: LoopId = LoopId(0);

    pub fn new() -> Self {
        Self(vec![Loop { kind: Kind::Once, parent: None, depth: 0, first_depth: 0, owner_level: 0, kernel: None }])
    }

    pub fn get(&self, id: LoopId) -> Loop {
        self.0[id.0]
    }

    /// Adds the loops of one block, the outermost first, and returns the innermost.
    pub fn nest(&mut self, mut parent: LoopId, kinds: &[Kind], owner_level: usize, kernel: Option<usize>) -> LoopId {
        let first_depth = self.get(parent).depth + 1;
        for (&kind, depth) in kinds.iter().zip(first_depth..) {
            self.0.push(Loop { kind, parent: Some(parent), depth, first_depth, owner_level, kernel });
            parent = LoopId(self.0.len() - 1);
        }
        parent
    }

    /// The loops that are inside `outer`, down to `inner`, the outermost first.
    pub fn between(&self, outer: LoopId, inner: LoopId) -> Vec<Loop> {
        let chain = std::iter::successors(Some(inner), |&id| self.get(id).parent);
        let mut path: Vec<_> = chain.take_while(|&id| id != outer).map(|id| self.get(id)).collect();
        path.reverse();
        path
    }
}
