//! Feeds a pattern's sinks.

use girih_ir::{BinaryOp, BlockId, Fold, Pattern, Sink, SinkKind, Value};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::{Target, unsupported};
use super::emit::Place;
use super::nest::{Blocks, Bounds};
use crate::loops::{BufferId, Fault, Operand, Role, Storage};

/// A sink, and where its records go.
pub(super) struct Feed<'a> {
    pub sink: &'a Sink,
    /// The pattern's index.
    index: &'a [Value],
    targets: &'a [Target],
    held: Option<Held>,
}

/// One record of a fold's results, while loops run that all combine into it.
struct Held {
    home: Vec<Place>,
    total: Vec<Place>,
    /// For each field, a partial result in each lane.
    lanes: Vec<BufferId>,
}

impl<'a> Feed<'a> {
    pub fn all(pattern: &'a Pattern, index: &'a [Value], mut targets: &'a [Target]) -> Vec<Self> {
        let feed = |sink: &'a Sink| {
            let (own, rest) = targets.split_at(sink.result_count());
            targets = rest;
            Self { sink, index, targets: own, held: None }
        };
        pattern.sinks.iter().map(feed).collect()
    }
}

impl Held {
    fn lane(&self, lane: Operand) -> Vec<Place> {
        self.lanes.iter().map(|&buffer| Place::Element(buffer, lane)).collect()
    }
}

impl Lowerer<'_> {
    /// Makes the results of a nested pattern as they are before its first round.
    pub fn start_results(&mut self, pattern: &Pattern, results: &[Value]) -> Result<Vec<Target>> {
        if pattern.sinks.iter().any(|sink| sink.result_count() != sink.values.len()) {
            return Err(unsupported("a nested filter or hashed fold"));
        }
        let targets = self.allocate_all(results)?;
        let fields = pattern.sinks.iter().flat_map(|sink| (0..sink.values.len()).map(move |field| (sink, field)));
        for ((sink, field), (target, &result)) in fields.zip(targets.iter().zip(results)) {
            if let Some(fold) = sink.fold() {
                self.fill(target, result, self.scalar(fold.identity[field]))?;
            } else if let SinkKind::Scatter { target: original, .. } = sink.kind {
                self.copy(target, result, original)?;
            }
        }
        Ok(targets)
    }

    pub fn check_key(&mut self, sink: &Sink) {
        if let SinkKind::KeyedFold { key, size: Some(size), .. } = sink.kind {
            let (key, size) = (self.scalar(key), self.scalar(size));
            let outside = self.is_outside(key, size);
            let fails = self.binary(BinaryOp::And, self.guard(sink), outside);
            self.fail_if(fails, Fault::Key, &[key, size]);
        }
    }

    /// Gives the sink the record of the current index.
    pub fn feed(&mut self, feed: &Feed<'_>, lane: Option<Operand>) -> Result<()> {
        let (record, guard) = (self.scalars(&feed.sink.values), self.guard(feed.sink));
        match &feed.sink.kind {
            SinkKind::Write => {
                let places = self.results_at_index(feed);
                self.write_all(&places, &record);
                Ok(())
            }
            SinkKind::Fold { fold, .. } | SinkKind::KeyedFold { fold, .. } => {
                let places = match (&feed.held, lane) {
                    (Some(held), Some(lane)) => held.lane(lane),
                    (Some(held), None) => held.total.clone(),
                    (None, _) => self.results_at_index(feed),
                };
                // A select keeps the loop free of branches, but touches the places even where the guard is false.
                if matches!(feed.sink.kind, SinkKind::Fold { .. }) && self.facts.is_straight_block(fold.combine) {
                    self.combine(fold.combine, &places, &record, guard)
                } else {
                    self.only_if(guard, |this| this.combine(fold.combine, &places, &record, true.into()))
                }
            }
            SinkKind::Scan { axis, fold } => {
                // The first element is its own predecessor: it starts as the identity.
                let mut index = self.scalars(feed.index);
                let before = self.binary(BinaryOp::Subtract, index[*axis], 1);
                index[*axis] = self.binary(BinaryOp::Maximum, before, 0);
                let (previous, places) = (self.places(feed.targets, &index), self.results_at_index(feed));
                self.transfer(&previous, &places);
                self.only_if(guard, |this| this.combine(fold.combine, &places, &record, true.into()))
            }
            SinkKind::Scatter { target, index, combine } => self.only_if(guard, |this| {
                let index = this.bounded_index(*target, index);
                let places = this.places(feed.targets, &index);
                match combine {
                    Some(combine) => this.combine(*combine, &places, &record, true.into())?,
                    None => this.write_all(&places, &record),
                }
                Ok(())
            }),
            SinkKind::Append => Err(unsupported("a filter")),
        }
    }

    /// Moves the record that the coming loops combine into to variables, and starts its lanes.
    pub fn hold(&mut self, feed: &mut Feed<'_>, blocks: Option<Blocks>) -> Result<()> {
        let Some(Fold { identity, .. }) = feed.sink.fold() else { return Ok(()) };
        let (identity, home) = (self.scalars(identity), self.results_at_index(feed));
        let total = home.iter().map(|&place| Place::Variable(self.read_to_variable(place))).collect();
        let mut held = Held { home, total, lanes: Vec::new() };
        if let Some(Blocks { lanes, .. }) = blocks {
            held.lanes =
                identity.iter().map(|field| self.buffer(field.dtype(), Storage::Local(lanes as usize))).collect();
            self.repeat(Bounds::below(lanes), 1, Role::Vector, |this, lane| {
                this.write_all(&held.lane(lane), &identity);
                Ok(())
            })?;
        }
        feed.held = Some(held);
        Ok(())
    }

    /// Combines the lanes, by halves, into the held record, and puts that back.
    pub fn release(&mut self, feed: &mut Feed<'_>, blocks: Option<Blocks>) -> Result<()> {
        let (Some(held), Some(fold)) = (feed.held.take(), feed.sink.fold()) else { return Ok(()) };
        if let Some(Blocks { lanes, bounds }) = blocks {
            let absorb = |this: &mut Self, places: &[Place], lane: Operand| {
                let record = this.read_all(&held.lane(lane));
                this.combine(fold.combine, places, &record, true.into())
            };
            let lanes_were_used = self.binary(BinaryOp::Less, bounds.start, bounds.end);
            self.only_if(lanes_were_used, |this| {
                for half in (0..lanes.ilog2()).rev().map(|power| 1i64 << power) {
                    this.repeat(Bounds::below(half), 1, Role::Vector, |this, lane| {
                        let partner = this.binary(BinaryOp::Add, lane, half);
                        absorb(this, &held.lane(lane), partner)
                    })?;
                }
                absorb(this, &held.total, 0.into())
            })?;
        }
        self.transfer(&held.total, &held.home);
        Ok(())
    }

    fn guard(&self, sink: &Sink) -> Operand {
        sink.guard.map_or(true.into(), |guard| self.scalar(guard))
    }

    /// The elements of the sink's results that the current index changes.
    fn results_at_index(&mut self, feed: &Feed<'_>) -> Vec<Place> {
        let index: Vec<Value> = match &feed.sink.kind {
            SinkKind::Fold { kept, .. } => kept.iter().map(|&axis| feed.index[axis]).collect(),
            SinkKind::KeyedFold { key, kept, .. } => {
                [*key].into_iter().chain(kept.iter().map(|&axis| feed.index[axis])).collect()
            }
            _ => feed.index.to_vec(),
        };
        self.places(feed.targets, &self.scalars(&index))
    }

    fn transfer(&mut self, from: &[Place], to: &[Place]) {
        let record = self.read_all(from);
        self.write_all(to, &record);
    }

    /// Combines `later` into the record at `places`, keeping that record where `wanted` is false.
    fn combine(&mut self, block: BlockId, places: &[Place], later: &[Operand], wanted: Operand) -> Result<()> {
        let (block, earlier) = (&self.program[block], self.read_all(places));
        self.scalars.extend(block.parameters.iter().copied().zip(earlier.iter().chain(later).copied()));
        block.nodes.iter().try_for_each(|&node| self.node(node))?;
        for ((&place, &combined), &earlier) in places.iter().zip(&block.yields).zip(&earlier) {
            let field = self.select(wanted, self.scalar(combined), earlier);
            self.write(place, field);
        }
        Ok(())
    }
}
