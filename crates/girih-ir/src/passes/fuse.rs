//! Fusion, on the dependency graph.
//!
//! The planner lets patterns that stay apart share a pass and a tile in cache, so a refusal costs little, while an
//! element computed twice costs in full. Each rule therefore fuses only where no work is repeated, or where an element
//! costs less to compute than to fetch.
//!
//! Index maps go first, which lays bare who reads what, and where. The rules then feed each other: inlining shows that
//! two folds read one array, and merging them leaves a map with one reader. They take turns until none applies.

mod index_maps;
mod inline;
mod loops;
mod maps;
mod merge;
mod refusals;
mod terms;

use girih_tile::Result;

use self::refusals::Refusals;
use super::survey::Survey;
use super::{checked, simplify};
use crate::Program;

/// Gives the fused program, or `None` if the rule applies nowhere.
type Rule = fn(&Survey<'_>, &mut Refusals) -> Option<Program>;

const RULES: [(&str, Rule); 2] = [("inlining maps", maps::inline_maps), ("merging patterns", merge::merge_patterns)];

/// Keeps the time linear. Ordinary programs are settled in two or three rounds.
const MOST_ROUNDS: usize = 6;

/// The most nodes in a fused body. The time to compile a kernel grows faster than its length.
const MOST_NODES: usize = 300;

/// Gives the fused program and the refusals. `program` has been simplified.
pub(super) fn fuse(mut program: Program) -> Result<(Program, Vec<String>)> {
    if let Some(fused) = index_maps::inline_index_maps(&Survey::new(&program)) {
        drop(program);
        program = tidy("inlining index maps", fused)?;
    }
    let mut refusals = Refusals::default();
    for _ in 0..MOST_ROUNDS {
        // What an earlier round refused may have been fused since.
        refusals = Refusals::default();
        let mut changed = false;
        for (name, rule) in RULES {
            if let Some(fused) = rule(&Survey::new(&program), &mut refusals) {
                drop(program);
                program = tidy(name, fused)?;
                changed = true;
            }
        }
        if !changed {
            break;
        }
    }
    Ok((program, refusals.sentences()))
}

/// Each rule counts on equal reads being one node, and on each node being outside the loops that it can leave.
fn tidy(rule: &str, fused: Program) -> Result<Program> {
    checked(rule, simplify(checked(rule, fused)?))
}
