//! Feeds a pattern's sinks.

use girih_ir::{BinaryOp, BlockId, Fold, Pattern, Sink, SinkKind, Value};
use girih_tile::{DType, Result};

use super::Lowerer;
use super::arrays::Destination;
use super::emit::Place;
use super::nest::{Blocks, Bounds};
use crate::loops::{BufferId, Expression, Fault, Operand, Role, Storage, Variable, Word};

/// A sink, and where its records go.
pub(super) struct Feed<'a> {
    pub sink: &'a Sink,
    /// The pattern's index.
    index: &'a [Value],
    targets: &'a [Destination],
    bounds: &'a [Bounds],
    /// For each axis of the results, the range outside which records are dropped.
    window: Vec<Option<Bounds>>,
    items: Option<Items>,
    held: Option<Held>,
}

/// One record of a fold's results, while loops run that all combine into it.
struct Held {
    home: Vec<Place>,
    total: Vec<Place>,
    /// For each field, a partial result in each lane.
    lanes: Vec<BufferId>,
}

/// The positions of an append's items.
#[derive(Clone, Copy)]
struct Items {
    next: Variable,
    /// Those that it is taking now.
    current: Bounds,
}

impl Held {
    fn lane(&self, lane: Operand) -> Vec<Place> {
        self.lanes.iter().map(|&buffer| Place::Element(buffer, lane)).collect()
    }
}

impl<'a> Lowerer<'a> {
    pub fn feeds<'f>(&mut self, pattern: &'f Pattern, bounds: &'f [Bounds], targets: &'f [Destination]) -> Vec<Feed<'f>>
    where
        'a: 'f,
    {
        let (index, mut feeds, mut output) = (&self.program[pattern.body].parameters[..], Vec::new(), 0);
        for sink in &pattern.sinks {
            let is_windowed = self.facts.is_windowed(pattern, sink);
            let range = |(axis, own): (usize, Option<usize>)| match sink.kind {
                _ if own.is_some() => None,
                _ if is_windowed => Some(Bounds {
                    start: self.word(DType::I64, Word::WindowStart { output, axis }),
                    end: self.word(DType::I64, Word::WindowEnd { output, axis }),
                }),
                SinkKind::Append { size, .. } => Some(Bounds::below(self.scalar(size))),
                _ => None,
            };
            let window = pattern.result_axes(sink, index).into_iter().enumerate().map(range).collect();
            let items = matches!(sink.kind, SinkKind::Append { .. }).then(|| {
                let first = if is_windowed { self.word(DType::I64, Word::First) } else { 0.into() };
                Items { next: self.define(Expression::Copy(first)), current: Bounds::below(0) }
            });
            let targets = &targets[output..][..sink.values.len()];
            feeds.push(Feed { sink, index, targets, bounds, window, items, held: None });
            output += targets.len();
        }
        feeds
    }

    /// Gives positions to the items that an append takes at this index of its leading axes.
    pub fn place_items(&mut self, feed: &mut Feed<'_>) {
        let Some(Items { next, current }) = &mut feed.items else { return };
        let length = self.program.type_of(feed.sink.values[0]).shape.first().map(|&length| self.scalar(length));
        let count = length.map_or(1.into(), |length| self.binary(BinaryOp::Maximum, length, 0));
        let (start, count) = (self.read(Place::Variable(*next)), self.select(self.guard(feed.sink), count, 0.into()));
        *current = Bounds { start, end: self.binary(BinaryOp::Add, start, count) };
        self.write(Place::Variable(*next), current.end);
    }

    fn append(&mut self, feed: &Feed<'_>, leading: usize) -> Result<()> {
        let (Some(Items { current, .. }), Some(window)) = (feed.items, feed.window[0]) else {
            unreachable!("an append has items and a window")
        };
        let mut put = |this: &mut Self, position: Operand| {
            let item = this.binary(BinaryOp::Subtract, position, current.start);
            let places = this.places(feed.targets, &[vec![position], this.scalars(&feed.index[leading..])].concat());
            for (&value, place) in feed.sink.values.iter().zip(places) {
                let element = this.load(value, &[item][..this.program.type_of(value).shape.len()])?;
                this.write(place, element);
            }
            Ok(())
        };
        if self.program.type_of(feed.sink.values[0]).is_scalar() {
            let is_within = self.is_within(current.start, window);
            let is_taken = self.binary(BinaryOp::And, self.guard(feed.sink), is_within);
            return self.only_if(is_taken, |this| put(this, current.start));
        }
        let start = self.binary(BinaryOp::Maximum, current.start, window.start);
        let end = self.binary(BinaryOp::Minimum, current.end, window.end);
        self.repeat(Bounds { start, end }, 1, Role::Serial, &mut put)
    }

    /// The sink's guard, and whether `index` is within its window.
    fn guard_at(&mut self, feed: &Feed<'_>, index: &[Value]) -> Operand {
        let mut guard = self.guard(feed.sink);
        for (&position, range) in index.iter().zip(&feed.window) {
            let is_within = range.map_or(true.into(), |range| self.is_within(self.scalar(position), range));
            guard = self.binary(BinaryOp::And, guard, is_within);
        }
        guard
    }

    /// Makes the results of a nested pattern as they are before its first round.
    pub fn start_results(&mut self, pattern: &Pattern, results: &[Value]) -> Result<Vec<Destination>> {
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
        if let SinkKind::KeyedFold { key, size, .. } = sink.kind {
            let (key, size) = (self.scalar(key), self.scalar(size));
            let outside = self.is_outside(key, size);
            let fails = self.binary(BinaryOp::And, self.guard(sink), outside);
            self.fail_if(fails, Fault::Key, &[key, size]);
        }
    }

    /// Gives the sink the record of the current index.
    pub fn feed(&mut self, feed: &Feed<'_>, lane: Option<Operand>) -> Result<()> {
        let guard = match &feed.sink.kind {
            SinkKind::Append { leading, .. } => return self.append(feed, *leading),
            SinkKind::KeyedFold { key, .. } => self.guard_at(feed, &[*key]),
            SinkKind::Scatter { index, .. } => self.guard_at(feed, index),
            _ => self.guard(feed.sink),
        };
        let record = self.scalars(&feed.sink.values);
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
            SinkKind::Scan { axis, fold, .. } => {
                // The first element is its own predecessor: it starts as the prefix before it.
                let mut index = self.scalars(feed.index);
                let before = self.binary(BinaryOp::Subtract, index[*axis], 1);
                index[*axis] = self.binary(BinaryOp::Maximum, before, feed.bounds[*axis].start);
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
            SinkKind::Append { .. } => unreachable!("an append has been fed"),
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
