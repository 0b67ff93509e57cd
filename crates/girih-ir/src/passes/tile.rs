//! Tiling, by strip-mining and interchange, as Delite does it for hardware.
//!
//! A nested fold that walks the same large array at each step of its pattern fetches all of it from afar each time. Its
//! first axis is cut into strips, and the loop over the strips is moved outside the pattern's own:
//!
//! ```text
//! pattern [n] (i) {                      pattern [strips, n] (s, i) {
//!   r = fold [m] (j) f(x[i], y[j])   =>    tile = copy y[s * length] size [length]
//!   ...                                    fold (fold [length] (j) f(x[i], tile[j])) kept [1]
//! }                                      }
//! ```
//!
//! Each strip is then copied to the chip once, and serves every step of a launch. The planner's tiles strip-mine `n`.

use super::Context;
use super::distribute::{Batch, Distributor, Moves};
use super::hints::{Room, Sizes};
use super::lift::{nested_nodes, walks};
use super::nests::select;
use super::rebuild::Rewrite;
use super::survey::{Survey, read_parts};
use crate::{BinaryOp, BlockId, NodeId, Op, Part, Pattern, Program, Sink, SinkKind, Value, Values};

/// The share of the chip's memory that the copies take. The rest is for what each step reads of its own.
const SHARE_FOR_COPIES: f64 = 0.5;
/// An array of fewer tiles than this mostly stays on the chip by itself.
const FEWEST_TILES: f64 = 4.0;
/// The steps that must share a copy for it to pay.
pub(super) const FEWEST_STEPS: f64 = 16.0;
/// The items that a strip must hold, for its loop to be worth starting.
const SHORTEST_STRIP: f64 = 4.0;

pub(super) fn tile_loops(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let mut moves = Moves::new(survey);
    for node in nested_nodes(survey) {
        if let Some(fold) = legal(survey, &moves, node)
            && let Some(room) = context.sizes.room()
            && let Some(tiling) = profitable(survey, node, fold, room, &mut context.sizes)
            && moves.needs(node).is_some_and(|needs| are_small(survey.program, &needs, room, &mut context.sizes))
        {
            moves.add(node, Some(tiling));
        }
    }
    moves.apply()
}

/// The pattern, if the results of its strips can be folded into its own.
fn legal<'a>(survey: &Survey<'a>, moves: &Moves<'_>, node: NodeId) -> Option<&'a Pattern> {
    let pattern = survey.program[node].op.as_pattern()?;
    (!pattern.domain.is_empty() && pattern.sinks.iter().all(Sink::is_total) && moves.legal(node).is_ok())
        .then_some(pattern)
}

fn profitable(survey: &Survey<'_>, node: NodeId, fold: &Pattern, room: Room, sizes: &mut Sizes<'_>) -> Option<Tiling> {
    let (program, nests) = (survey.program, survey.nests());
    let (mut reads, mut bytes) = (Vec::new(), 0.0);
    for walk in walks(survey, node, sizes).into_iter().filter(|walk| walk.is_shared) {
        if let Some(axis) = cut_axis(survey, walk.read, program[fold.body].parameters[0]) {
            let is_copied = |&(other, own): &(NodeId, usize)| {
                (read_parts(program, other).0, own) == (read_parts(program, walk.read).0, axis)
            };
            bytes += if reads.iter().any(is_copied) { 0.0 } else { walk.bytes };
            reads.push((walk.read, axis));
        }
    }
    let capacity = room.tile * SHARE_FOR_COPIES;
    let batch = select(nests.extents(program[node].block), nests.of_all(&program[node].results));
    let pays = bytes > room.tile * FEWEST_TILES
        && sizes.volume(program, &fold.domain[..1])? * capacity / bytes >= SHORTEST_STRIP
        && sizes.volume(program, &batch)? >= FEWEST_STEPS;
    pays.then_some(Tiling { reads, capacity: capacity as i64 })
}

/// The axis on which `read` uses `item`, if it walks the whole of each other axis. Its strip is then a box, and reads
/// of that are plainly in range.
pub(super) fn cut_axis(survey: &Survey<'_>, read: NodeId, item: Value) -> Option<usize> {
    let (array, index) = read_parts(survey.program, read);
    let axis = index.iter().position(|&position| position == item)?;
    let extents = index.iter().zip(&survey.program.type_of(array).shape);
    let mut others = extents.enumerate().filter(|&(other, _)| other != axis);
    others
        .all(|(_, (&position, &extent))| position != item && survey.extent_of(position) == Some(extent))
        .then_some(axis)
}

/// Whether the arrays that a fold needs from its body are small. They are made again, or fetched, for each strip.
fn are_small(program: &Program, needs: &[NodeId], room: Room, sizes: &mut Sizes<'_>) -> bool {
    let mut results = needs.iter().flat_map(|&need| &program[need].results);
    results
        .all(|&result| sizes.bytes(program, result).is_some_and(|bytes| bytes <= room.tile * (1.0 - SHARE_FOR_COPIES)))
}

/// How one fold is cut.
pub(super) struct Tiling {
    /// The reads that go to copies, each with the axis of its array that is cut.
    reads: Vec<(NodeId, usize)>,
    /// The bytes that the copies may take together.
    capacity: i64,
}

impl Tiling {
    /// Adds the top-level form of the fold `node`, and gives its results.
    pub fn apply(&self, pass: &mut Distributor<'_>, node: NodeId, batch: &Batch, into: BlockId) -> Values {
        use BinaryOp::*;
        let source = pass.rebuilder.source;
        let fold = source[node].op.as_pattern().expect("only folds are tiled");
        let (length, rebuilder) = (self.strip_length(pass, into), &mut pass.rebuilder);
        let (mut inner_domain, zero, one) =
            (rebuilder.get_all(&fold.domain), rebuilder.integer(0), rebuilder.integer(1));
        let (extent, slack) = (inner_domain[0], rebuilder.binary(Subtract, length, one, into));
        let padded = rebuilder.binary(Add, extent, slack, into);
        let mut domain = rebuilder.get_all(&batch.extents);
        domain.insert(0, rebuilder.binary(FloorDivide, padded, length, into));

        let (body, index) = rebuilder.open(domain.len(), into);
        let start = rebuilder.binary(Multiply, index[0], length, body);
        let end = rebuilder.binary(Add, start, length, body);
        let end = rebuilder.binary(Minimum, end, extent, body);
        inner_domain[0] = rebuilder.target.add_one(body, Op::Segment { start, end, limit: extent });
        pass.prepare(node, batch, &index[1..], body);

        let (inner, mut inner_index) = pass.rebuilder.open(inner_domain.len(), body);
        for &(read, axis) in &self.reads {
            let array = pass.rebuilder.get(read_parts(source, read).0);
            let mut shape = pass.rebuilder.target.type_of(array).shape.clone();
            let mut corner = Values::from_elem(zero, shape.len());
            (corner[axis], shape[axis]) = (start, inner_domain[0]);
            let copy = pass.rebuilder.target.add_one(body, Op::Copy(Box::new(Part { array, start: corner, shape })));
            pass.copies.insert(read, (copy, axis, inner_index[0]));
        }
        inner_index[0] = pass.rebuilder.binary(Add, start, inner_index[0], inner);
        pass.body_at(fold, &inner_index, inner);
        let sinks = pass.translate_sinks(fold, body);
        let mut parts = pass.rebuilder.close(&inner_domain, inner, sinks).into_iter();

        let of_strips = |sink: &Sink| {
            let fold = pass.translate_fold(sink.fold().expect("only folds are tiled"), into);
            let parts: Values = parts.by_ref().take(sink.values.len()).collect();
            Sink::new(SinkKind::Fold { kept: (1..domain.len()).collect(), fold }, &parts)
        };
        let sinks = fold.sinks.iter().map(of_strips).collect();
        pass.rebuilder.close(&domain, body, sinks)
    }

    /// The items whose copies fill the capacity. It is computed from the extents, so that any sizes can use the kernel.
    fn strip_length(&self, pass: &mut Distributor<'_>, into: BlockId) -> Value {
        use BinaryOp::*;
        let (source, rebuilder) = (pass.rebuilder.source, &mut pass.rebuilder);
        let mut parts: Vec<_> = self.reads.iter().map(|&(read, axis)| (read_parts(source, read).0, axis)).collect();
        parts.sort_unstable();
        parts.dedup();
        let mut item_bytes = rebuilder.integer(0);
        for (array, axis) in parts {
            let mut others = rebuilder.get_all(&source.type_of(array).shape);
            others[axis] = rebuilder.integer(source.dtype(array).size() as i64);
            let bytes = others.into_iter().reduce(|bytes, extent| rebuilder.binary(Multiply, bytes, extent, into));
            item_bytes = rebuilder.binary(Add, item_bytes, bytes.expect("an array has an axis"), into);
        }
        let (capacity, one) = (rebuilder.integer(self.capacity), rebuilder.integer(1));
        let length = rebuilder.binary(FloorDivide, capacity, item_bytes, into);
        rebuilder.binary(Maximum, length, one, into)
    }
}
