//! Writes a loop as a gang of lanes, for the vectoriser.

use girih_ir::{BinaryOp, NodeId, SinkKind};
use girih_tile::Result;
use rustc_hash::FxHashSet;

use super::Lowerer;
use super::emit::Place;
use super::jam::Rounds;
use super::nest::{Bounds, Nest};
use super::pace::Pace;
use super::sinks::Feed;
use crate::loops::{Buffer, Expression, Operand, Statement, Storage};
use crate::schedule::{Feeding, Gang, Tail};

/// A loop of fewer gangs than this is not worth one more.
const LEAST_ALIGNED_GANGS: i64 = 16;

/// One lane of a gang that runs together.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub number: Operand,
    pub lanes: u8,
}

/// One round of a gang's loop.
#[derive(Clone, Copy)]
struct Step {
    position: Operand,
    /// Whether the lane's index is not a repeat.
    is_fresh: Operand,
    /// The number of lanes that take a turn.
    count: Operand,
}

impl Lowerer<'_> {
    /// Gives the indices that are left for a scalar loop.
    pub fn gang_loop(
        &mut self,
        nest: Nest<'_>,
        feeds: &mut [Feed<'_>],
        depth: usize,
        gang: &Gang,
        bounds: Bounds,
        pace: Pace,
    ) -> Result<Bounds> {
        let (lanes, skipped) = (i64::from(gang.lanes), self.skipped_to_align(nest, feeds, depth, gang, bounds));
        let aligned = Bounds { start: self.binary(BinaryOp::Add, bounds.start, skipped), ..bounds };
        let (full, rest) = self.split(aligned, lanes);
        let is_padded = matches!(gang.tail, Tail::Padded | Tail::Sliding)
            && (rest.start.as_index().is_none() || rest.start != rest.end);
        let has_gangs = if is_padded { true.into() } else { self.binary(BinaryOp::Less, full.start, full.end) };
        let run = |this: &mut Self, lane: Lane| {
            feeds.iter_mut().for_each(|feed| this.start_lanes(feed, depth, lane));
            this.in_stretches(if is_padded { bounds } else { full }, pace, |this, stretch| {
                this.repeat(stretch, lanes, |this, first| {
                    let step = match is_padded {
                        true if gang.tail == Tail::Sliding => this.sliding_step(first, bounds, lane),
                        true => this.padded_step(first, bounds.end, lane),
                        false => this.full_step(first, lane),
                    };
                    this.gang_round(nest, feeds, depth, gang, step)
                })
            })?;
            if gang.tail == Tail::Overlapped {
                let mut end_round = |this: &mut Self, is_head: Operand| {
                    let last = this.binary(BinaryOp::Subtract, rest.end, lanes);
                    let first = this.select(is_head, bounds.start, last);
                    let step = this.full_step(first, lane);
                    let is_fresh = this.binary(BinaryOp::LessEqual, rest.start, step.position);
                    this.gang_round(nest, feeds, depth, gang, Step { is_fresh, ..step })
                };
                let has_rest = this.binary(BinaryOp::Less, rest.start, rest.end);
                if skipped.as_index() == Some(0) {
                    this.only_if(has_rest, |this| end_round(this, false.into()))?;
                } else {
                    // One copy of the body serves both ends: round 0 is the head, and round 1 the tail.
                    let has_head = this.binary(BinaryOp::Less, 0, skipped);
                    let (start, end) =
                        (this.select(has_head, 0.into(), 1.into()), this.select(has_rest, 2.into(), 1.into()));
                    this.repeat(Bounds { start, end }, 1, |this, round| {
                        let is_head = this.binary(BinaryOp::Equal, round, 0);
                        end_round(this, is_head)
                    })?;
                }
            }
            feeds.iter_mut().try_for_each(|feed| this.stop_lanes(feed, lane))
        };
        self.only_if(has_gangs, |this| this.gang(gang.lanes, run))?;
        Ok(match gang.tail {
            Tail::Padded | Tail::Sliding => Bounds::below(0),
            Tail::Overlapped => Bounds { end: self.select(has_gangs, bounds.start, bounds.end), ..bounds },
            Tail::Scalar => rest,
        })
    }

    /// How many indices a long loop that only writes leaves to a gang of their own, so that the stores of the others each fill
    /// one vector of the first result. A store across two cache lines has to wait for both.
    fn skipped_to_align(
        &mut self,
        nest: Nest<'_>,
        feeds: &[Feed<'_>],
        depth: usize,
        gang: &Gang,
        bounds: Bounds,
    ) -> Operand {
        let only_writes = gang.tail == Tail::Overlapped && gang.sinks.iter().all(|own| *own == Feeding::Together);
        let length = self.length(bounds);
        let is_long = self.binary(BinaryOp::LessEqual, LEAST_ALIGNED_GANGS * i64::from(gang.lanes), length);
        if !only_writes || is_long == false.into() || feeds.is_empty() {
            return 0.into();
        }
        self.set_index(nest, depth, bounds.start);
        let Some(&Place::Element(buffer, offset)) = self.results_at_index(&feeds[0]).first() else { return 0.into() };
        let Buffer { dtype, storage: Storage::Tile(_), .. } = self.signature.buffers[buffer.0] else {
            return 0.into();
        };
        let lanes = (self.facts.target.vector_bytes / dtype.size()).min(gang.lanes.into()) as i64;
        let address = self.define(Expression::Address(buffer));
        let first = self.binary(BinaryOp::ShiftRight, address, i64::from(dtype.size().ilog2()));
        let place = self.binary(BinaryOp::Add, first, offset);
        let back = self.binary(BinaryOp::Subtract, 0, place);
        let skipped = self.binary(BinaryOp::And, back, lanes - 1);
        self.select(is_long, skipped, 0.into())
    }

    /// A loop whose rounds are independent and cannot fail, by vectors of elements of this size.
    pub fn elementwise(
        &mut self,
        bounds: Bounds,
        size: usize,
        mut fill: impl FnMut(&mut Self, Operand) -> Result<()>,
    ) -> Result<()> {
        let lanes = self.facts.target.vector_bytes / size;
        if lanes < 2 || self.lane.is_some() {
            return self.repeat(bounds, 1, fill);
        }
        let (full, rest) = self.split(bounds, lanes as i64);
        self.repeat(full, lanes as i64, |this, first| {
            this.gang(lanes as u8, |this, lane| {
                let position = this.binary(BinaryOp::Add, first, lane.number);
                fill(this, position)
            })
        })?;
        self.repeat(rest, 1, fill)
    }

    pub fn gang(&mut self, lanes: u8, fill: impl FnOnce(&mut Self, Lane) -> Result<()>) -> Result<()> {
        let body = self.collect(|this| {
            let lane = Lane {
                number: this.define(Expression::LaneNumber { last: i64::from(lanes - 1).into() }).into(),
                lanes,
            };
            this.lane = Some(lane);
            fill(this, lane)
        })?;
        self.lane = None;
        self.statements.push(Statement::Gang { lanes, body });
        Ok(())
    }

    pub fn in_turn(&mut self, count: Operand, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let lane = self.lane.take();
        let body = self.collect(fill)?;
        self.lane = lane;
        self.statements.extend((!body.is_empty()).then_some(Statement::InTurn { count, body }));
        Ok(())
    }

    fn full_step(&mut self, first: Operand, lane: Lane) -> Step {
        let position = self.binary(BinaryOp::Add, first, lane.number);
        Step { position, is_fresh: true.into(), count: i64::from(lane.lanes).into() }
    }

    fn padded_step(&mut self, first: Operand, end: Operand, lane: Lane) -> Step {
        let left = self.binary(BinaryOp::Subtract, end, first);
        let count = self.binary(BinaryOp::Minimum, left, i64::from(lane.lanes));
        let last = self.binary(BinaryOp::Subtract, count, 1);
        let number = self.define(Expression::LaneNumber { last });
        let is_fresh = self.binary(BinaryOp::Less, lane.number, count);
        Step { position: self.binary(BinaryOp::Add, first, number), is_fresh, count }
    }

    fn sliding_step(&mut self, first: Operand, bounds: Bounds, lane: Lane) -> Step {
        let latest = self.binary(BinaryOp::Subtract, bounds.end, i64::from(lane.lanes));
        let latest = self.binary(BinaryOp::Maximum, latest, bounds.start);
        let slid = self.binary(BinaryOp::Minimum, first, latest);
        let (step, repeats) = (self.padded_step(slid, bounds.end, lane), self.binary(BinaryOp::Subtract, first, slid));
        Step { is_fresh: self.is_within(lane.number, Bounds { start: repeats, end: step.count }), ..step }
    }

    fn gang_round(
        &mut self,
        nest: Nest<'_>,
        feeds: &mut [Feed<'_>],
        depth: usize,
        gang: &Gang,
        step: Step,
    ) -> Result<()> {
        let level = depth + 1;
        self.set_index(nest, depth, step.position);
        self.interleaved(|this| this.gang_nodes(&nest.schedule.levels[level], gang, step))?;
        if level < nest.bounds.len() {
            self.note_turns(true);
            match gang.jammed {
                1 => self.in_turn(step.count, |this| this.after_nodes(nest, feeds, level))?,
                _ => self.jammed_turns(nest, feeds, depth, gang, step)?,
            }
            self.note_turns(false);
            return Ok(());
        }
        for (feed, _) in feeds.iter_mut().zip(&gang.sinks).filter(|(_, own)| **own == Feeding::InTurn) {
            if matches!(feed.sink.kind, SinkKind::KeyedFold { .. }) && self.copies.is_empty() {
                self.prepare(feed, level);
                feed.checks_key = false;
            }
        }
        let mut take = |this: &mut Self, feeding: Feeding, is_wanted: Operand| {
            let mut chosen = feeds.iter_mut().zip(&gang.sinks).filter(|(_, own)| **own == feeding);
            chosen.try_for_each(|(feed, _)| this.take(feed, is_wanted))
        };
        take(self, Feeding::Together, true.into())?;
        take(self, Feeding::InLanes, step.is_fresh)?;
        self.in_turn(step.count, |this| take(this, Feeding::InTurn, true.into()))?;
        feeds.iter_mut().for_each(|feed| feed.checks_key = true);
        Ok(())
    }

    fn note_turns(&mut self, takes_turns: bool) {
        self.open_loops.last_mut().expect("the gang's loop is open").takes_turns = takes_turns;
    }

    /// The first lane runs the inner loops of all, several at a time, and finds their values on the stack.
    fn jammed_turns(
        &mut self,
        nest: Nest<'_>,
        feeds: &mut [Feed<'_>],
        depth: usize,
        gang: &Gang,
        step: Step,
    ) -> Result<()> {
        let (program, index) = (self.program, nest.index(self.program, depth));
        let inner = nest.schedule.levels[depth + 2].iter().flat_map(|&node| program.free_values(node));
        let sunk = nest.pattern.sinks.iter().flat_map(|sink| sink.values.iter().chain(&sink.guard).copied());
        let used: FxHashSet<_> = inner.chain(sunk).collect();
        let results = nest.schedule.levels[depth + 1].iter().flat_map(|&node| &program[node].results);
        let mut saved = Vec::new();
        for &value in results.filter(|value| used.contains(value)) {
            let view = self.local(program.dtype(value), 1, &[]);
            self.write(Place::Element(view.buffer, view.origin), self.scalar(value));
            saved.push((value, view.buffer));
        }
        let mut round = |this: &mut Self, position: Operand, copies: i64| {
            this.jammed(index, Rounds::adjacent(position, copies), |this| {
                this.in_each_copy(|this| {
                    let lane = this.binary(BinaryOp::Subtract, this.scalar(index), step.position);
                    for &(value, buffer) in &saved {
                        let scalar = this.read(Place::Element(buffer, lane));
                        this.scalars.insert(value, scalar);
                    }
                    Ok(())
                })?;
                this.after_nodes(nest, feeds, depth + 1)
            })
        };
        self.in_turn(1.into(), |this| {
            let end = this.binary(BinaryOp::Add, step.position, step.count);
            let (groups, rest) = this.split(Bounds { start: step.position, end }, gang.jammed);
            this.repeat(groups, gang.jammed, |this, first| round(this, first, gang.jammed))?;
            this.repeat(rest, 1, |this, position| round(this, position, 1))
        })
    }

    fn gang_nodes(&mut self, nodes: &[NodeId], gang: &Gang, step: Step) -> Result<()> {
        for group in
            nodes.chunk_by(|first, next| !gang.together.contains_key(first) && !gang.together.contains_key(next))
        {
            if let Some(stagings) = gang.together.get(&group[0]) {
                stagings.iter().try_for_each(|staging| self.stage(staging))?;
                self.node(group[0])?;
                self.staged.clear();
                continue;
            }
            let results: Vec<_> = group.iter().flat_map(|&node| self.program[node].results.iter().copied()).collect();
            let targets = self.allocate_all(&results)?;
            self.in_turn(step.count, |this| {
                group.iter().try_for_each(|&node| this.node(node))?;
                this.copy_all(&targets, &results, &results)
            })?;
            self.bind(&results, &targets);
        }
        Ok(())
    }
}
