//! Turns a fold that keeps its first axes into a map over those, of a fold over the rest. It can then be inlined.
//!
//! `argmin(sum((X[:, None] - C) ** 2, axis=2), axis=1)` thus becomes the nest that it would be if it were written with
//! maps: it makes no array of distances, and the vectoriser can keep several of them in registers. Other top-level
//! folds stay flat, where the planner can cut every axis and each is vectorised along its own best one.

use rustc_hash::FxHashMap;

use crate::passes::Context;
use crate::passes::hints::Sizes;
use crate::passes::nests::{MOST_AXES, select};
use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::passes::survey::{Survey, walk_within};
use crate::passes::tile::{FEWEST_STEPS, cut_axis};
use crate::{BlockId, NodeId, Op, Pattern, Program, Sink, SinkKind};

/// The vectoriser keeps a few rows of this length at hand.
const LONGEST_SHARED_ROW: f64 = 512.0;

/// In a body, where an array would be made anew for each step.
pub(in crate::passes) fn nest_inner_folds(survey: &Survey<'_>, _: &mut Context<'_>) -> Option<Program> {
    nest(survey, |node, _| !survey.is_top_level(survey.program[node].block) && has_one_reader(survey, node))
}

/// At the top level, where each row meets all of another matrix, or is walked again by the fold's reader.
pub(in crate::passes) fn nest_broadcast_folds(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let program = survey.program;
    nest(survey, |node, fold| {
        let has_loops = program[fold.body].nodes.iter().any(|&inner| program[inner].op.as_pattern().is_some());
        survey.is_top_level(program[node].block)
            && (has_loops || has_one_reader(survey, node))
            && (shares_matrix(survey, node, fold, &mut context.sizes) == Some(true)
                || shares_rows(survey, node, fold, &mut context.sizes) == Some(true))
    })
}

fn nest(survey: &Survey<'_>, mut is_profitable: impl FnMut(NodeId, &Pattern) -> bool) -> Option<Program> {
    let (program, mut ranks) = (survey.program, FxHashMap::default());
    program.walk(Program::ROOT, &mut |node| {
        if let Some(fold) = program[node].op.as_pattern()
            && let Some(rank) = legal(survey, fold)
            && is_profitable(node, fold)
        {
            ranks.insert(node, rank);
        }
    });
    (!ranks.is_empty()).then(|| Nester { rebuilder: Rebuilder::new(program), ranks }.run())
}

/// The number of first axes that every sink keeps, if they keep no other and leave some to fold.
fn legal(survey: &Survey<'_>, fold: &Pattern) -> Option<usize> {
    let rank_of = |sink: &Sink| match &sink.kind {
        SinkKind::Fold { kept, .. } if kept.iter().copied().eq(0..kept.len()) => Some(kept.len()),
        _ => None,
    };
    let rank = fold.sinks.iter().map(rank_of).reduce(|first, next| first.filter(|_| first == next))??;
    ((1..fold.domain.len()).contains(&rank) && survey.nests().extents(fold.body).len() <= MOST_AXES).then_some(rank)
}

fn has_one_reader(survey: &Survey<'_>, node: NodeId) -> bool {
    let mut blocks = survey.reads(node).iter().map(|&read| survey.program[read].block);
    !survey.escapes(node) && blocks.next().is_some_and(|first| blocks.all(|block| block == first))
}

/// Whether the fold's one reader walks the same short rows, as in the gradient `X.T @ f(X @ w)`. In one loop, the next
/// rows come from memory while these are worked on.
fn shares_rows(survey: &Survey<'_>, node: NodeId, fold: &Pattern, sizes: &mut Sizes<'_>) -> Option<bool> {
    let program = survey.program;
    let body = program[*survey.reads(node).first()?].block;
    let (_, reader) = survey.top_level_patterns().into_iter().find(|(_, pattern)| pattern.body == body)?;
    let walked = |pattern: &Pattern| {
        let own = &program[pattern.body];
        let array = |&inner: &NodeId| match &program[inner].op {
            Op::Read { array, index } if index[..] == own.parameters[..] => Some(*array),
            _ => None,
        };
        own.nodes.iter().filter_map(array).collect::<Vec<_>>()
    };
    let is_alike = has_one_reader(survey, node) && fold.domain.len() == 2 && reader.domain == fold.domain;
    // A reader that folds each row itself is better vectorised while it is flat.
    let is_alike = is_alike && legal(survey, reader).is_none();
    walked(fold).iter().find(|array| is_alike && walked(reader).contains(array))?;
    Some(sizes.volume(program, &fold.domain[1..])? <= LONGEST_SHARED_ROW)
}

/// Whether the steps along the first axis read a matrix in common, and what a step walks stays on the chip or can be
/// brought there by tiling.
fn shares_matrix(survey: &Survey<'_>, node: NodeId, fold: &Pattern, sizes: &mut Sizes<'_>) -> Option<bool> {
    let (program, nests, mut reads) = (survey.program, survey.nests(), Vec::new());
    walk_within(program, node, &mut |inner| {
        if let Op::Read { array, ref index } = program[inner].op {
            reads.push((inner, array, nests.of_all(index)));
        }
    });
    reads.iter().find(|&&(.., axes)| axes & 1 == 0 && axes.count_ones() > 1)?;
    let (room, item, mut near, mut far) = (sizes.room()?, program[fold.body].parameters[1], 0.0, 0.0);
    for (read, array, axes) in reads {
        let count = sizes.volume(program, &select(nests.extents(program[read].block), axes & !1))?;
        let can_be_tiled = axes & 1 == 0 && cut_axis(survey, read, item).is_some();
        *if can_be_tiled { &mut far } else { &mut near } += count * program.dtype(array).size() as f64;
    }
    let most = room.tile.min(room.for_step());
    Some(
        near + far <= most
            || near <= most && far <= room.for_all() && sizes.volume(program, &fold.domain[..1])? >= FEWEST_STEPS,
    )
}

struct Nester<'a> {
    rebuilder: Rebuilder<'a>,
    /// The number of axes that each fold's map takes.
    ranks: FxHashMap<NodeId, usize>,
}

impl<'a> Rewrite<'a> for Nester<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let Some(&rank) = self.ranks.get(&node) else { return self.copy_node(node, into) };
        let source = self.rebuilder.source;
        let fold = source[node].op.as_pattern().expect("only folds are nested");
        let domain = self.rebuilder.get_all(&fold.domain);
        let (outer, row) = self.rebuilder.open(rank, into);
        let (inner, rest) = self.rebuilder.open(domain.len() - rank, outer);
        self.body_at(fold, &[row, rest].concat(), inner);
        let mut sinks = self.translate_sinks(fold, outer);
        for sink in &mut sinks {
            if let SinkKind::Fold { kept, .. } = &mut sink.kind {
                kept.clear();
            }
        }
        let totals = self.rebuilder.close(&domain[rank..], inner, sinks);
        let results = self.rebuilder.write(&domain[..rank], outer, &totals);
        self.rebuilder.bind(&source[node].results, &results);
    }
}
