//! Code motion out of loops that may not run.
//!
//! Simplification leaves costly work in such a loop, where it would be done in every step. Here the loop gets a branch
//! around it that asks whether it runs at all, and what does not change from step to step is done once in that branch.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::nests::uses;
use super::rebuild::{Rebuilder, Rewrite};
use super::simplify::Effects;
use super::survey::Survey;
use crate::{BinaryOp, BlockId, NodeId, Op, Pattern, Program, Reuse, Sink, SinkKind, Value, Values};

pub(super) fn hoist_under_guards(survey: &Survey<'_>, _: &mut Context<'_>) -> Option<Program> {
    let (program, mut loops) = (survey.program, FxHashMap::default());
    program.walk(Program::ROOT, &mut |node| {
        let invariants = body_of(survey, node).map(|body| invariants(program, body)).unwrap_or_default();
        if invariants.iter().any(|&invariant| Effects::of(program, invariant).is_costly) {
            loops.insert(node, invariants);
        }
    });
    (!loops.is_empty())
        .then(|| Guarder { rebuilder: Rebuilder::new(program), loops, moved: FxHashSet::default() }.run())
}

/// The body of a loop whose results are plain if it does not run. The planner must see a top-level pattern as it is.
fn body_of(survey: &Survey<'_>, node: NodeId) -> Option<BlockId> {
    let node = &survey.program[node];
    let is_plain = |sink: &Sink| sink.kind == SinkKind::Write || sink.is_total();
    match &node.op {
        // A branch would copy the arrays that a nested loop changes in place.
        Op::While { body, .. } => (survey.is_top_level(node.block)
            || Reuse::of(survey.program, *body).first_changed(survey.program, *body).is_none())
        .then_some(*body),
        Op::Pattern(pattern) if !survey.is_top_level(node.block) && !pattern.domain.is_empty() => {
            pattern.sinks.iter().all(is_plain).then_some(pattern.body)
        }
        _ => None,
    }
}

/// The nodes of `body` that depend on none of its parameters, in order.
fn invariants(program: &Program, body: BlockId) -> Vec<NodeId> {
    let (mut nodes, mut found) = (program[body].nodes.clone(), FxHashSet::default());
    nodes.retain(|&node| {
        let is_fixed = |&value: &Value| {
            program.block_of(value) != body || program.producer(value).is_some_and(|node| found.contains(&node))
        };
        uses(program, node).iter().all(is_fixed) && found.insert(node)
    });
    nodes
}

struct Guarder<'a> {
    rebuilder: Rebuilder<'a>,
    /// The nodes that leave each loop.
    loops: FxHashMap<NodeId, Vec<NodeId>>,
    moved: FxHashSet<NodeId>,
}

impl<'a> Rewrite<'a> for Guarder<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, id: NodeId, into: BlockId) {
        if self.moved.contains(&id) {
            return;
        }
        let Some(invariants) = self.loops.remove(&id) else { return self.copy_node(id, into) };
        let node = &self.rebuilder.source[id];
        let [then, otherwise] = [(); 2].map(|()| self.rebuilder.target.add_block(into));
        invariants.iter().for_each(|&invariant| self.node(invariant, then));
        self.moved.extend(invariants);
        self.copy_node(id, then);
        self.rebuilder.copy_yields(&node.results, then);

        let (condition, untouched) = match &node.op {
            Op::While { condition, initial, .. } => (self.rebuilder.get(*condition), self.rebuilder.get_all(initial)),
            Op::Pattern(pattern) => (self.has_steps(pattern, into), self.without_steps(pattern, otherwise)),
            op => unreachable!("{op:?} is no loop"),
        };
        self.rebuilder.target.set_yields(otherwise, untouched);
        self.rebuilder.define(&node.results, Op::If { condition, then, otherwise }, into);
    }
}

impl Guarder<'_> {
    fn has_steps(&mut self, pattern: &Pattern, into: BlockId) -> Value {
        let rebuilder = &mut self.rebuilder;
        let (domain, zero) = (rebuilder.get_all(&pattern.domain), rebuilder.integer(0));
        let least = domain.into_iter().reduce(|least, extent| rebuilder.binary(BinaryOp::Minimum, least, extent, into));
        rebuilder.binary(BinaryOp::Less, zero, least.expect("the pattern has an axis"), into)
    }

    /// The results of a pattern whose domain is empty.
    fn without_steps(&mut self, pattern: &Pattern, into: BlockId) -> Values {
        let rebuilder = &mut self.rebuilder;
        let results = |sink: &Sink| match sink.fold() {
            Some(fold) => rebuilder.get_all(&fold.identity),
            None => {
                let zeros: Values = sink.values.iter().map(|&of| rebuilder.zero(rebuilder.source.dtype(of))).collect();
                let (domain, (body, _)) =
                    (rebuilder.get_all(&pattern.domain), rebuilder.open(pattern.domain.len(), into));
                rebuilder.write(&domain, body, &zeros)
            }
        };
        pattern.sinks.iter().flat_map(results).collect()
    }
}
