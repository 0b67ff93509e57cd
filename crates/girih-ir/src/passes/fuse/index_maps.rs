//! Inlines slices, transposes, broadcasts, casts and fills into every reader, as an element of one costs no more to
//! compute than to read.

use super::inline::{Fate, inline, stays_in_range};
use super::overwrites::must_precede_a_change;
use crate::passes::Context;
use crate::passes::survey::{Survey, as_map, is_index_map, read_parts};
use crate::{NodeId, Op, Pattern, Program};

/// The most nodes that one read may grow into. Every link of a chain may have readers, so with no limit the program
/// would grow with the square of the chain's length.
const MOST_NODES: usize = 64;

pub(in crate::passes) fn inline_index_maps(survey: &Survey<'_>, _: &mut Context<'_>) -> Option<Program> {
    inline_everywhere(survey, 1, is_index_map)
}

/// In a circuit, computing again takes only area, and storing takes a pass. But each read needs a buffer.
pub(in crate::passes) fn inline_small_maps(survey: &Survey<'_>) -> Option<Program> {
    let has_no_loops = |program: &Program, map: &Pattern| {
        program[map.body].nodes.iter().all(|&node| program[node].op.blocks().is_empty())
    };
    inline_everywhere(survey, MOST_NODES / 6, has_no_loops)
}

/// A read counts as `read_size` nodes.
fn inline_everywhere(survey: &Survey<'_>, read_size: usize, suits: fn(&Program, &Pattern) -> bool) -> Option<Program> {
    let program = survey.program;
    let mut fates = vec![Fate::Kept; program.node_count()];
    // For each node, the number that take its place.
    let mut sizes = vec![1; program.node_count()];
    program.walk(Program::ROOT, &mut |node| {
        let Some(map) = as_map(&program[node].op) else { return };
        let size_of = |&inner: &NodeId| match program[inner].op {
            Op::Read { .. } => sizes[inner.index()].max(read_size),
            _ => 1,
        };
        let size = 1 + program[map.body].nodes.iter().map(size_of).sum::<usize>();
        if size > MOST_NODES || !suits(program, map) || must_precede_a_change(survey, node) {
            return;
        }
        let mut needed = survey.escapes(node);
        for &read in survey.reads(node) {
            let is_nested = program[program[read].block].depth > program[map.body].depth;
            match stays_in_range(survey, map, read_parts(program, read).1)
                && !(is_nested && narrows_vector(program, map))
            {
                true => (fates[read.index()], sizes[read.index()]) = (Fate::Expanded, size),
                false => needed = true,
            }
        }
        if !needed {
            fates[node.index()] = Fate::Dropped;
        }
    });
    inline(program, fates)
}

/// An inner loop that goes through such a vector again and again had better find it in the narrow type.
fn narrows_vector(program: &Program, map: &Pattern) -> bool {
    let narrows = |&node: &NodeId| match (&program[node].op, &program[node].op.operands()[..]) {
        (Op::Cast(..), &[from]) => {
            program.dtype(from).is_float()
                && program.dtype(from).size() > program.dtype(program[node].results[0]).size()
        }
        _ => false,
    };
    map.domain.len() == 1 && program[map.body].nodes.iter().any(narrows)
}
