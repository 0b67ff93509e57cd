//! Keeps a map before the step that changes its input.
//!
//! A nested loop [changes an array in place](crate::Reuse) only where nothing needs the old one afterwards. A map that
//! reads the old one, and is inlined into that step or a later one, would cost a copy of the whole array in each round.

use rustc_hash::FxHashSet;

use crate::passes::survey::{Survey, as_map};
use crate::reuse::changed_by;
use crate::{NodeId, Program};

pub(super) fn must_precede_a_change(survey: &Survey<'_>, map: NodeId) -> bool {
    let (program, block) = (survey.program, survey.program[map].block);
    if survey.is_top_level(block) {
        return false;
    }
    let mut inputs = program.free_values(map);
    inputs.retain(|&value| program.block_of(value) == block && !program.type_of(value).is_scalar());
    let changes_an_input = |&&node: &&NodeId| changed_by(program, node).any(|array| inputs.contains(&array));
    !inputs.is_empty()
        && program[block].nodes.iter().filter(changes_an_input).any(|&change| !readers_precede(survey, map, change))
}

/// Whether all that the map could be inlined into can run before `change`.
fn readers_precede(survey: &Survey<'_>, map: NodeId, change: NodeId) -> bool {
    let (program, before) = (survey.program, needs(survey.program, change));
    let takes_from = |source: NodeId, node: NodeId| {
        program.free_values(node).iter().any(|&value| program.producer(value) == Some(source))
    };
    let mut sources = vec![map];
    for &node in &program[program[map].block].nodes {
        if !sources.iter().any(|&source| takes_from(source, node)) {
            continue;
        }
        // Two changes that each read the other's array cannot both come last.
        let is_free = || changed_by(program, node).next().is_none() && !needs(program, node).contains(&change);
        if node == change || !(before.contains(&node) || is_free()) {
            return false;
        }
        // A map that is itself kept before the change stands for this one.
        let is_kept = || changed_by(program, change).any(|array| program.free_values(node).contains(&array));
        sources.extend((as_map(&program[node].op).is_some() && !is_kept()).then_some(node));
    }
    true
}

/// The nodes of the same block on which `node` depends.
fn needs(program: &Program, node: NodeId) -> FxHashSet<NodeId> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![node]);
    while let Some(next) = pending.pop() {
        let producers = program.free_values(next).into_iter().filter_map(|value| program.producer(value));
        pending.extend(producers.filter(|&need| program[need].block == program[node].block && found.insert(need)));
    }
    found
}
