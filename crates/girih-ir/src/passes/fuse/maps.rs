//! Inlines each map that computes something into its one reader, where no element is then computed twice.
//!
//! Maps are decided last first. The body of one that is inlined counts from then on as part of its reader, at the
//! reader's index, so the two arms of a diamond have become one *site* by the time that the map above them is decided.

use super::MOST_NODES;
use super::inline::{Fate, inline, stays_in_range};
use super::loops::{Kind, Loop, LoopId, Loops};
use super::overwrites::must_precede_a_change;
use super::terms::{Term, Terms};
use crate::passes::Context;
use crate::passes::refusals::{Reason, Refusals, operators};
use crate::passes::survey::{Survey, as_map, is_cheap_broadcast, read_parts, size};
use crate::{BlockId, NodeId, Op, Pattern, Program, Value, Values};

/// From this size a kernel is cut before a map like its last one. A chain that repeats is then cut at the same point
/// of its period each time, into equal kernels that are compiled once.
const ENOUGH_NODES: usize = 200;
/// A reader this small adds nothing to the time that a large map takes to compile.
const FEW_NODES: usize = 16;
/// A chain of maps that read each other in branches must not turn into nesting, on which passes recurse.
const MOST_DEPTH: usize = 32;

pub(in crate::passes) fn inline_maps(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let program = survey.program;
    let mut chooser = Chooser {
        program,
        survey,
        refusals: &mut context.refusals,
        terms: Terms::new(survey),
        loops: Loops::new(),
        places: vec![Loops::ROOT; program.block_count()],
        kernels: Vec::new(),
        fates: vec![Fate::Kept; program.node_count()],
    };
    chooser.block(Program::ROOT, Loops::ROOT);
    inline(program, chooser.fates)
}

/// Where a map is read, and at which index.
#[derive(PartialEq, Eq)]
struct Site {
    place: LoopId,
    index: Values,
}

/// A top-level pattern that stays.
struct Kernel {
    body: BlockId,
    /// With all that has been inlined into it.
    size: usize,
}

struct Chooser<'a> {
    program: &'a Program,
    survey: &'a Survey<'a>,
    refusals: &'a mut Refusals,
    terms: Terms<'a>,
    loops: Loops,
    /// The loop in which each visited block's nodes will end up.
    places: Vec<LoopId>,
    kernels: Vec<Kernel>,
    fates: Vec<Fate>,
}

impl Chooser<'_> {
    fn block(&mut self, block: BlockId, place: LoopId) {
        let program = self.program;
        self.places[block.index()] = place;
        program[block].nodes.iter().for_each(|&node| self.terms.define(node));
        for &node in program[block].nodes.iter().rev() {
            if let Some(map) = as_map(&program[node].op).filter(|_| !self.survey.reads(node).is_empty()) {
                match self.legal(node, map).and_then(|site| self.profitable(node, map, &site).map(|()| site)) {
                    Ok(site) => {
                        self.inline_at(node, map, &site);
                        continue;
                    }
                    Err(reason) => self.refusals.map(program, map.body, reason),
                }
            }
            program[node].op.blocks().into_iter().for_each(|inner| self.keep(node, inner, place));
        }
    }

    fn inline_at(&mut self, node: NodeId, map: &Pattern, site: &Site) {
        self.fates[node.index()] = Fate::Dropped;
        self.survey.reads(node).iter().for_each(|read| self.fates[read.index()] = Fate::Shared);
        if let Some(kernel) = self.kernel_grown_by(node, site) {
            self.kernels[kernel].size += size(self.program, node).saturating_sub(1);
        }
        for (&parameter, &index) in self.program[map.body].parameters.iter().zip(&site.index) {
            self.terms.set(parameter, self.terms.get(index));
        }
        self.block(map.body, site.place);
    }

    /// Visits a block of a node that stays where it is.
    fn keep(&mut self, owner: NodeId, block: BlockId, place: LoopId) {
        let (program, outer) = (self.program, self.loops.get(place));
        let (parameters, mut kernel) = (&program[block].parameters, outer.kernel);
        let mut kinds = match &program[owner].op {
            Op::Pattern(pattern) if pattern.body == block => {
                if self.survey.is_top_level(program[owner].block) {
                    kernel = Some(self.kernels.len());
                    self.kernels.push(Kernel { body: block, size: size(program, owner) });
                }
                let is_unit = |extent| program.constant(extent) == Some(1i64.into());
                let axes = parameters.iter().zip(&pattern.domain);
                axes.map(|(&index, &extent)| if is_unit(extent) { Kind::Once } else { Kind::Axis(index) }).collect()
            }
            Op::If { .. } => vec![Kind::Branch],
            _ => vec![Kind::Rounds],
        };
        for (position, &value) in parameters.iter().enumerate() {
            let (level, data_level) = match kinds[position.min(kinds.len() - 1)] {
                Kind::Axis(_) => (outer.depth + 1 + position, 0),
                Kind::Once => (0, 0),
                Kind::Branch | Kind::Rounds => (outer.depth + 1, outer.depth + 1),
            };
            self.terms.set(value, Term { value, level, data_level });
        }
        kinds.extend(kinds.is_empty().then_some(Kind::Once));
        let inner = self.loops.nest(place, &kinds, self.level(owner), kernel);
        self.block(block, inner);
    }

    /// The depth of the innermost loop on which `node` depends.
    fn level(&self, node: NodeId) -> usize {
        self.program[node].results.first().map_or(0, |&result| self.terms.get(result).level)
    }

    /// Inlining a nested map moves nodes within a kernel, which grows only by a map from the top level.
    fn kernel_grown_by(&self, node: NodeId, site: &Site) -> Option<usize> {
        self.loops.get(site.place).kernel.filter(|_| self.survey.is_top_level(self.program[node].block))
    }

    /// The one site at which the body of `map` can stand for all of its uses.
    fn legal(&self, node: NodeId, map: &Pattern) -> Result<Site, Reason> {
        if self.survey.escapes(node) {
            return Err(Reason::NeededWhole);
        }
        if must_precede_a_change(self.survey, node) {
            return Err(Reason::InputChanges);
        }
        let site_of = |&read: &NodeId| Site {
            place: self.places[self.program[read].block.index()],
            index: read_parts(self.program, read).1.iter().map(|&index| self.terms.get(index).value).collect(),
        };
        let mut sites = self.survey.reads(node).iter().map(site_of);
        let site = sites.next().expect("the map has a read");
        match sites.find(|other| *other != site) {
            Some(other) if other.place == site.place => Err(Reason::SeveralPositions),
            Some(_) => Err(Reason::SeveralReaders),
            None if stays_in_range(self.survey, map, &site.index) => Ok(site),
            None => Err(Reason::Unbounded),
        }
    }

    fn profitable(&self, node: NodeId, map: &Pattern, site: &Site) -> Result<(), Reason> {
        let place = self.places[self.program[node].block.index()];
        let (home, path) = (self.loops.get(place), self.loops.between(place, site.place));
        let may_repeat = is_cheap_broadcast(self.program, map);
        if !may_repeat && path.iter().any(|around| around.kind == Kind::Rounds) {
            return Err(Reason::InsideLoop);
        }
        if site.index.iter().any(|&index| self.terms.get(index).data_level > home.depth) {
            return Err(Reason::IndexFromData);
        }
        // In a body of several axes, a map runs once for each index of those that it depends on. Its reader may not.
        let reader_repeats =
            path.first().is_some_and(|first| first.owner_level > self.level(node).max(home.first_depth));
        if !may_repeat
            && (reader_repeats || self.repeats_elements(&path, site, home.depth) || self.repeats_rows(map, site))
        {
            return Err(Reason::Recomputed);
        }
        let overflows = self.kernel_grown_by(node, site).is_some_and(|kernel| self.overflows(node, map, kernel));
        if overflows || self.loops.get(site.place).depth > MOST_DEPTH { Err(Reason::TooLarge) } else { Ok(()) }
    }

    /// Loops that the index does not determine must come last, so that the body is hoisted out of them.
    fn repeats_elements(&self, path: &[Loop], site: &Site, base: usize) -> bool {
        let known = self.terms.determined_by(&site.index, base);
        let is_free = |around: &Loop| matches!(around.kind, Kind::Axis(index) if !known.contains(&index));
        path.iter().position(is_free).is_some_and(|free| {
            site.index.iter().any(|&index| self.terms.get(index).level >= path[free].depth)
                || path[free..].iter().any(|around| around.kind == Kind::Branch)
        })
    }

    /// Whether a loop that the map runs once for each row would run for each element, as it would behind a reshape.
    fn repeats_rows(&self, map: &Pattern, site: &Site) -> bool {
        let (program, nests) = (self.program, self.survey.nests());
        let depth = |indices: &[Value]| indices.iter().map(|&index| self.terms.get(index).level).max();
        let mut loops = program[map.body].nodes.iter().filter(|&&node| program[node].op.as_pattern().is_some());
        loops.any(|&node| {
            let axes = nests.of_all(&program[node].results);
            let last = program[map.body].parameters.iter().rposition(|&index| nests.of(index) & axes != 0);
            let (row, within) = site.index.split_at(last.map_or(0, |last| last + 1));
            depth(within) > Some(0) && depth(row) >= depth(within)
        })
    }

    fn overflows(&self, node: NodeId, map: &Pattern, kernel: usize) -> bool {
        let Kernel { body, size: before } = self.kernels[kernel];
        let after = before + size(self.program, node);
        let is_like_last = || operators(self.program, map.body).eq(operators(self.program, body));
        before > FEW_NODES && (after > MOST_NODES || after > ENOUGH_NODES && is_like_last())
    }
}
