//! Pushes the readers of a filter's items into the filter: each becomes a guarded pattern over what was filtered. The
//! items are then never gathered, and their number is no longer an extent that must be known before work can start.
//!
//! The arrays with one row for each item that a [selection](super::selection) keeps are its *members*. They are the
//! filters, and the maps and row reductions that read members at their own row. A reader is a pattern, or a product that
//! sums over the items. This file chooses the readers, and [`widen`](super::widen) rewrites them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::{Appender, Selections};
use super::widen::{Push, widen};
use crate::passes::Context;
use crate::passes::hints::Sizes;
use crate::passes::refusals::Reason;
use crate::passes::survey::{Survey, blocks, read_parts, walk_within};
use crate::{BlockId, Matmul, NodeId, Op, Pattern, Program, Sink, SinkKind};

/// A product with at most so many elements takes no longer for an item than reading that does.
const NARROW_PRODUCT: f64 = 1024.0;

pub(in crate::passes) fn push_into_filters(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let (program, mut pushes) = (survey.program, FxHashMap::default());
    for block in blocks(program) {
        if program[block].nodes.iter().any(|&node| Appender::of(program, node).is_some()) {
            let chooser = Chooser { survey, members: FxHashMap::default(), gathered: FxHashSet::default() };
            chooser.choose(block, &mut pushes, context);
        }
    }
    (!pushes.is_empty()).then(|| widen(survey, &pushes))
}

#[derive(Clone, Copy)]
struct Member {
    selection: usize,
    /// A filter that makes this selection.
    filter: NodeId,
}

/// A node that reads members.
struct Reader {
    node: NodeId,
    reads: Vec<NodeId>,
    /// The member that each read, or each factor of a product, is of.
    sources: Vec<NodeId>,
}

struct Chooser<'a> {
    survey: &'a Survey<'a>,
    members: FxHashMap<NodeId, Member>,
    /// The members whose items must be gathered whatever else happens.
    gathered: FxHashSet<NodeId>,
}

impl Chooser<'_> {
    fn choose(mut self, block: BlockId, pushes: &mut FxHashMap<NodeId, Push>, context: &mut Context<'_>) {
        let Context { refusals, sizes } = context;
        let (program, mut selections, mut candidates) = (self.survey.program, Selections::default(), Vec::new());
        for &node in &program[block].nodes {
            if let Some(reader) = self.reader(node) {
                match self.legal(&reader).and_then(|push| self.profitable(&reader, sizes).map(|()| push)) {
                    Ok(push) => {
                        self.members.extend(push.keeps_items.then(|| (node, self.members[&push.filter])));
                        candidates.push((reader, push));
                    }
                    Err(reason) => {
                        refusals.filter(reason);
                        self.gathered.extend(reader.sources);
                    }
                }
            }
            if let Some(selection) = selections.of(self.survey, node) {
                self.members.insert(node, Member { selection, filter: node });
            }
        }
        // A product that is pushed does not need its factors whole.
        let products = candidates.iter().filter(|(reader, _)| reader.reads.is_empty());
        let factors: Vec<_> = products.flat_map(|(reader, _)| reader.sources.clone()).collect();
        let escapes =
            |node: NodeId| self.survey.escape_count(node) > factors.iter().filter(|&&own| own == node).count();
        self.gathered.extend(self.members.keys().filter(|&&node| self.members[&node].filter == node && escapes(node)));
        // Items that are gathered anyway are fewer to read than their source. A filter that is itself pushed into
        // another takes its own readers in a later round.
        for (reader, push) in candidates {
            let dissolves = |source: &NodeId| match self.members[source].filter == *source {
                true => !self.gathered.contains(source) && !pushes.contains_key(source),
                false => pushes.contains_key(source),
            };
            if reader.sources.iter().all(dissolves) {
                pushes.insert(reader.node, push);
            } else if reader.sources.iter().any(|&source| escapes(source)) {
                refusals.filter(Reason::NeededWhole);
            }
        }
    }

    fn reader(&self, node: NodeId) -> Option<Reader> {
        let (program, mut reader) = (self.survey.program, Reader { node, reads: Vec::new(), sources: Vec::new() });
        if let Op::Matmul(Matmul { left, right, left_transposed: true, right_transposed: false, .. }) = program[node].op
        {
            let member = |factor| program.producer(factor).filter(|source| self.members.contains_key(source));
            return Some(Reader { sources: vec![member(left)?, member(right)?], ..reader });
        }
        let mut visit = |read: NodeId| {
            if let Op::Read { array, .. } = program[read].op
                && let Some(source) = program.producer(array).filter(|source| self.members.contains_key(source))
            {
                reader.reads.push(read);
                reader.sources.push(source);
            }
        };
        visit(node);
        walk_within(program, node, &mut visit);
        (!reader.reads.is_empty()).then_some(reader)
    }

    /// The reader must walk the items along one axis, and use that index for nothing but to read members.
    fn legal(&self, reader: &Reader) -> Result<Push, Reason> {
        let (program, Member { selection, filter }) = (self.survey.program, self.members[&reader.sources[0]]);
        let Appender { size, leading, .. } = Appender::of(program, filter).expect("a selection has a filter");
        let are_alike = reader.sources.iter().all(|source| self.members[source].selection == selection);
        let pattern = match &program[reader.node].op {
            Op::Pattern(pattern) => pattern,
            Op::Matmul(_) if are_alike && leading.len() == 1 => {
                return Ok(Push { filter, axis: 0, keeps_items: false });
            }
            Op::While { .. } => return Err(Reason::InsideLoop),
            _ => return Err(Reason::NeedsPositions),
        };
        let axis = item_axis(self.survey, pattern, &reader.reads).filter(|&axis| pattern.domain[axis] == size);
        let axis = axis.filter(|_| are_alike);
        let keeps = |sink| keeps_items(sink, axis?);
        let keeps_items =
            pattern.sinks.iter().map(keeps).reduce(|first, next| first.filter(|_| first == next)).flatten();
        let (axis, keeps_items) = axis.zip(keeps_items).ok_or(Reason::NeedsPositions)?;
        Ok(Push { filter, axis, keeps_items })
    }

    /// The reader's arithmetic will be done for every item, kept or not, which costs about as much as gathering them.
    /// A branch can skip more, but only where it holds the whole of an item's work.
    fn profitable(&self, reader: &Reader, sizes: &mut Sizes<'_>) -> Result<(), Reason> {
        let program = self.survey.program;
        let Some(pattern) = program[reader.node].op.as_pattern() else {
            let volume = sizes.volume(program, &program.type_of(program[reader.node].results[0]).shape);
            return volume.filter(|&volume| volume <= NARROW_PRODUCT).map(drop).ok_or(Reason::WorkOnDropped);
        };
        let has_loops = program[pattern.body].nodes.iter().any(|&node| !program[node].op.blocks().is_empty());
        let read_rank = reader.reads.iter().map(|&read| read_parts(program, read).1.len()).max().unwrap_or(1);
        let appends_vectors = pattern.sinks.iter().any(|sink| !program.type_of(sink.values[0]).is_scalar());
        match appends_vectors || pattern.domain.len() > if has_loops { 1 } else { read_rank } {
            true => Err(Reason::WorkOnDropped),
            false => Ok(()),
        }
    }
}

/// The axis of `pattern` whose index is the first of each of `reads`, and has no other use.
pub(super) fn item_axis(survey: &Survey<'_>, pattern: &Pattern, reads: &[NodeId]) -> Option<usize> {
    let item_of = |read: NodeId| read_parts(survey.program, read).1[0];
    let item = item_of(*reads.first()?);
    let is_only_use = survey.use_count(item) == reads.len() && reads.iter().all(|&read| item_of(read) == item);
    survey.program[pattern.body].parameters.iter().position(|&index| index == item && is_only_use)
}

/// Whether the sink's results have a row for each item, or `None` if they depend on positions in any other way.
fn keeps_items(sink: &Sink, axis: usize) -> Option<bool> {
    match &sink.kind {
        SinkKind::Write => (axis == 0).then_some(true),
        SinkKind::Fold { kept, .. } if kept.first() == Some(&axis) => Some(true),
        SinkKind::Fold { kept, .. } | SinkKind::KeyedFold { kept, .. } => (!kept.contains(&axis)).then_some(false),
        SinkKind::Append { leading, blocks, .. } => (axis < *leading && blocks.is_none()).then_some(false),
        SinkKind::Scatter { .. } => Some(false),
        SinkKind::Whole { .. } => None,
        SinkKind::Scan { .. } => None,
    }
}
