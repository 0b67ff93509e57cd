//! Puts the bodies of maps in place of their reads, once a rule has chosen which.

use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::passes::survey::{Survey, as_map, read_parts};
use crate::{BinaryOp, BlockId, Complaint, Definition, NodeId, Op, Pattern, Program, Value, Values};

/// What becomes of a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// A map with no use left.
    Dropped,
    /// A read that gets its own copy of the map's body.
    Expanded,
    /// A read that shares one copy with the map's other reads. They all end up in one block, with one index.
    Shared,
}

/// The program in which each node has met its fate, or `None` if all are kept.
pub(super) fn inline(program: &Program, fates: Vec<Fate>) -> Option<Program> {
    let changes = fates.iter().any(|&fate| fate != Fate::Kept);
    changes.then(|| Inliner { rebuilder: Rebuilder::new(program), expanded: vec![false; fates.len()], fates }.run())
}

/// Whether the reads in `map` can still be shown to be in range when its body runs at `index`.
///
/// An extent from the top level is one number in a launch, so intervals compose. Any other, a segment's length above
/// all, bounds only the index of a loop over that very extent, or one checked against it.
pub(super) fn stays_in_range(survey: &Survey<'_>, map: &Pattern, index: &[Value]) -> bool {
    map.domain.iter().zip(index).all(|(&extent, &index)| {
        let is_checked =
            matches!(survey.program.op_of(index), Some(&Op::CheckIndex { extent: own, .. }) if own == extent);
        survey.is_top_level(survey.program.block_of(extent)) || is_checked || survey.extent_of(index) == Some(extent)
    })
}

struct Inliner<'a> {
    rebuilder: Rebuilder<'a>,
    fates: Vec<Fate>,
    /// For each map, whether its body has been copied.
    expanded: Vec<bool>,
}

enum Step {
    Node(NodeId),
    /// The body has been copied, and a read's result is the value that it writes.
    Finish {
        result: Value,
        written: Value,
        /// The checks of indices that the body ignores, as a fill or a broadcast does. They must still be made.
        checks: Values,
    },
}

impl<'a> Rewrite<'a> for Inliner<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    /// A body may read a map that is inlined in its turn, along a chain of any length: hence the explicit stack.
    fn node(&mut self, node: NodeId, into: BlockId) {
        let mut steps = vec![Step::Node(node)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Finish { result, written, checks } => {
                    let written = self.rebuilder.get(written);
                    let value = checks.into_iter().fold(written, |value, check| self.after(check, value, into));
                    self.rebuilder.bind(&[result], &[value]);
                }
                Step::Node(node) => match self.fates[node.index()] {
                    Fate::Kept => self.copy_node(node, into),
                    Fate::Dropped => {}
                    fate => self.expand(node, fate, &mut steps),
                },
            }
        }
    }
}

impl Inliner<'_> {
    /// `value`, in a form that keeps `check` alive.
    fn after(&mut self, check: Value, value: Value, into: BlockId) -> Value {
        let zero = self.rebuilder.constant(0i64.into());
        let condition = self.rebuilder.target.add_one(into, Op::Binary(BinaryOp::LessEqual, zero, check));
        let complaint = Box::new(Complaint { text: "a checked index is negative".into(), details: Values::new() });
        self.rebuilder.target.add_one(into, Op::Require { condition, value, complaint })
    }

    fn expand(&mut self, read: NodeId, fate: Fate, steps: &mut Vec<Step>) {
        let source = self.rebuilder.source;
        let (array, index) = read_parts(source, read);
        let Definition::Result(node, position) = source.definition(array) else { unreachable!("a map is a node") };
        let map = as_map(&source[node].op).expect("only maps are inlined");
        let (sink, field) = map.sink_of(position);
        let written = sink.values[field];
        let is_used = |&parameter: &Value| {
            parameter == written
                || source[map.body].nodes.iter().any(|&inner| source.free_values(inner).contains(&parameter))
        };
        let positions = self.rebuilder.get_all(index).into_iter().zip(&source[map.body].parameters);
        let is_check = |position: Value| matches!(self.rebuilder.target.op_of(position), Some(Op::CheckIndex { .. }));
        let checks =
            positions.filter(|&(position, own)| is_check(position) && !is_used(own)).map(|(check, _)| check).collect();
        steps.push(Step::Finish { result: source[read].results[0], written, checks });
        if !std::mem::replace(&mut self.expanded[node.index()], true) || fate == Fate::Expanded {
            self.rebuilder.alias(&source[map.body].parameters, index);
            steps.extend(source[map.body].nodes.iter().rev().map(|&node| Step::Node(node)));
        }
    }
}
