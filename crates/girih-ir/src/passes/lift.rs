//! Lifting: chooses the nested nodes that are better off at the top level.
//!
//! The planner cuts only top-level patterns into tiles, and runs tuned kernels only there. Whatever one step of a
//! pattern walks or makes must be in memory whole. So named nodes, products and loops over much data are lifted. Small
//! nests stay: the vectoriser keeps them in registers, which no flat loop can match.
//!
//! A round lifts the nodes that are directly in top-level bodies. One that lies deeper takes the loops around it along,
//! and is a level nearer for the next round.

use super::Context;
use super::algebra::Contraction;
use super::distribute::Moves;
use super::hints::{Room, Sizes};
use super::nests::select;
use super::refusals::{Reason, Refusals};
use super::survey::{Survey, walk_within};
use crate::{Named, NodeId, Op, Program};

pub(super) fn lift_named_nodes(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let mut moves = Moves::new(survey);
    for node in nested_nodes(survey) {
        let mut named = None;
        with_inner(survey.program, node, |inner| {
            if let Op::Named(found, _) = survey.program[inner].op {
                named = Some(found);
            }
        });
        if named.is_some() {
            lift(&mut moves, node, named, &mut context.refusals);
        }
    }
    moves.apply()
}

pub(super) fn lift_loops(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let mut moves = Moves::new(survey);
    for node in nested_nodes(survey).filter(|&node| survey.program[node].op.as_pattern().is_some()) {
        let Some(room) = context.sizes.room() else { break };
        if is_too_large(survey, node, room, &mut context.sizes) {
            match moves.needs(node) {
                Some(_) => lift(&mut moves, node, None, &mut context.refusals),
                None => context.refusals.nested(None, Reason::TooLarge),
            }
        } else if moves.legal(node).is_ok()
            && holds_product(survey, node, &mut context.sizes)
            && moves.needs(node).is_some()
        {
            moves.add(node, None);
        }
    }
    moves.apply()
}

fn lift(moves: &mut Moves<'_>, node: NodeId, named: Option<Named>, refusals: &mut Refusals) {
    match moves.legal(node) {
        Ok(()) => moves.add(node, None),
        Err(reason) => refusals.nested(named, reason),
    }
}

/// The nodes directly in the bodies of top-level patterns.
pub(super) fn nested_nodes<'a>(survey: &Survey<'a>) -> impl Iterator<Item = NodeId> + use<'a> {
    let program = survey.program;
    survey.top_level_patterns().into_iter().flat_map(|(_, pattern)| program[pattern.body].nodes.iter().copied())
}

fn with_inner(program: &Program, node: NodeId, mut visit: impl FnMut(NodeId)) {
    visit(node);
    walk_within(program, node, &mut visit);
}

fn holds_product(survey: &Survey<'_>, node: NodeId, sizes: &mut Sizes<'_>) -> bool {
    let program = survey.program;
    let mut is_product = |node| Contraction::of(survey, node).is_some_and(|sum| sum.is_worth_tuning(survey, sizes));
    // Only what lies in nothing but patterns can be brought to the top.
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if is_product(node) {
            return true;
        }
        pending.extend(program[node].op.as_pattern().into_iter().flat_map(|pattern| &program[pattern.body].nodes));
    }
    false
}

fn is_too_large(survey: &Survey<'_>, node: NodeId, room: Room, sizes: &mut Sizes<'_>) -> bool {
    let program = survey.program;
    // What is carried by a loop or yielded by a branch would have to be fetched back whole.
    if survey.escapes(node) && program[node].results.iter().any(|&result| !program.type_of(result).is_scalar()) {
        return false;
    }
    let mut made = 0.0;
    with_inner(program, node, |inner| {
        let arrays = program[inner].results.iter().filter(|&&result| !program.type_of(result).is_scalar());
        made = arrays.filter_map(|&array| sizes.bytes(program, array)).fold(made, f64::max);
    });
    let limit = |walk: &Walk| if walk.is_shared { room.for_all() } else { room.for_step() };
    made > room.for_step() || walks(survey, node, sizes).iter().any(|walk| walk.bytes > limit(walk))
}

/// What a nested node goes through by one read, each time that it runs.
pub(super) struct Walk {
    pub read: NodeId,
    pub bytes: f64,
    /// Whether every step of the pattern around it reads the same elements.
    pub is_shared: bool,
}

/// The walks of `node` through top-level arrays, where their sizes are known.
pub(super) fn walks(survey: &Survey<'_>, node: NodeId, sizes: &mut Sizes<'_>) -> Vec<Walk> {
    let (program, nests, mut walks) = (survey.program, survey.nests(), Vec::new());
    let outer = nests.around(program[node].block);
    walk_within(program, node, &mut |read| {
        if let Op::Read { array, ref index } = program[read].op
            && survey.is_top_level(program.block_of(array))
            && let axes = nests.of_all(index)
            && let Some(count) = sizes.volume(program, &select(nests.extents(program[read].block), axes & !outer))
        {
            let bytes = count * program.dtype(array).size() as f64;
            walks.push(Walk { read, bytes, is_shared: axes & outer == 0 });
        }
    });
    walks
}
