//! Feeds a pattern's sinks.

use girih_ir::{BinaryOp, Pattern, Sink, SinkKind, Value};
use girih_tile::{DType, Result};

use super::Lowerer;
use super::append::Items;
use super::arrays::{Destination, Taken};
use super::emit::Place;
use super::folds::Held;
use super::nest::{Bounds, Nest};
use crate::loops::{Fault, Operand, Word};
use crate::schedule::SinkLevels;

/// A sink, and where its records go.
pub(super) struct Feed<'a> {
    pub sink: &'a Sink,
    /// The pattern's index.
    pub index: &'a [Value],
    pub targets: &'a [Destination],
    pub bounds: &'a [Bounds],
    pub levels: SinkLevels,
    /// The number of lanes, if each of the innermost loop's folds a partial result.
    pub lanes: Option<u8>,
    /// Whether the copies of a jammed round all combine into one place.
    is_shared: bool,
    /// For each axis of the results, the range outside which records are dropped.
    pub window: Vec<Option<Bounds>>,
    pub items: Option<Items>,
    pub held: Option<Held>,
    /// False while its lanes take turns with keys that they have checked together.
    pub checks_key: bool,
}

impl<'a> Lowerer<'a> {
    pub fn feeds<'f>(
        &mut self,
        Nest { pattern, bounds, schedule }: Nest<'f>,
        targets: &'f [Destination],
    ) -> Vec<Feed<'f>>
    where
        'a: 'f,
    {
        let (index, mut feeds, mut output) = (&self.program[pattern.body].parameters[..], Vec::new(), 0);
        for (position, sink) in pattern.sinks.iter().enumerate() {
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
                self.start_items(first)
            });
            let targets = &targets[output..][..sink.values.len()];
            let (levels, lanes) = (schedule.sinks[position], schedule.partial_results(position));
            let is_shared = schedule.is_shared_by_copies(sink);
            feeds.push(Feed {
                sink,
                index,
                targets,
                bounds,
                levels,
                lanes,
                is_shared,
                window,
                items,
                held: None,
                checks_key: true,
            });
            output += targets.len();
        }
        feeds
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
    pub fn start_results(
        &mut self,
        pattern: &Pattern,
        results: &[Value],
        taken: Taken<'_>,
    ) -> Result<Vec<Destination>> {
        let targets = self.allocate_or_take(results, taken)?;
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
        if let SinkKind::KeyedFold { key, size, .. } = sink.kind
            && !self.facts.is_checked(key, size, sink.guard)
        {
            let (key, size) = (self.scalar(key), self.scalar(size));
            let outside = self.is_outside(key, size);
            let fails = self.binary(BinaryOp::And, self.guard(sink), outside);
            self.fail_if(fails, Fault::Key, &[key, size]);
        }
    }

    /// Tests a key or places items, if that is done at this level.
    pub fn prepare(&mut self, feed: &mut Feed<'_>, level: usize) {
        if feed.levels.key == level && feed.checks_key {
            self.check_key(feed.sink);
            self.place_items(feed);
        }
    }

    /// Gives the sink the record of each copy of the innermost round. Only a fold in lanes may not want it.
    pub fn take(&mut self, feed: &mut Feed<'_>, is_wanted: Operand) -> Result<()> {
        if let (SinkKind::Fold { fold, .. }, true) = (&feed.sink.kind, feed.is_shared) {
            return self.fold(feed, fold, is_wanted);
        }
        let take = |this: &mut Self| {
            this.prepare(feed, feed.index.len());
            this.feed(feed, is_wanted)
        };
        self.in_each_copy(take).map(drop)
    }

    fn feed(&mut self, feed: &Feed<'_>, is_wanted: Operand) -> Result<()> {
        match &feed.sink.kind {
            SinkKind::Write => {
                let places = self.results_at_index(feed);
                self.write_all(&places, &self.scalars(&feed.sink.values));
                Ok(())
            }
            SinkKind::Whole { .. } => Err(super::arrays::unsupported("a nested pattern that gives whole values")),
            SinkKind::Fold { fold, .. } => self.fold(feed, fold, is_wanted),
            SinkKind::KeyedFold { key, fold, .. } => {
                let guard = self.guard_at(feed, &[*key]);
                self.only_if(guard, |this| this.fold(feed, fold, is_wanted))
            }
            SinkKind::Scan { axis, fold, .. } => self.scan(feed, *axis, fold),
            SinkKind::Append { leading, .. } => self.append(feed, *leading),
            SinkKind::Scatter { target, index, combine } => {
                let (guard, record) = (self.guard_at(feed, index), self.scalars(&feed.sink.values));
                self.only_if(guard, |this| {
                    let index = this.bounded_index(*target, index);
                    let places = this.places(feed.targets, &index);
                    match combine {
                        Some(combine) => this.combine_into(*combine, &places, &record)?,
                        None => this.write_all(&places, &record),
                    }
                    Ok(())
                })
            }
        }
    }

    pub fn guard(&self, sink: &Sink) -> Operand {
        sink.guard.map_or(true.into(), |guard| self.scalar(guard))
    }

    /// The elements of the sink's results that the current index changes.
    pub fn results_at_index(&mut self, feed: &Feed<'_>) -> Vec<Place> {
        let index: Vec<Value> = match &feed.sink.kind {
            SinkKind::Fold { kept, .. } => kept.iter().map(|&axis| feed.index[axis]).collect(),
            SinkKind::KeyedFold { key, kept, .. } => {
                [*key].into_iter().chain(kept.iter().map(|&axis| feed.index[axis])).collect()
            }
            _ => feed.index.to_vec(),
        };
        self.places(feed.targets, &self.scalars(&index))
    }

    /// Those that the first round of the coming loops changes.
    pub fn results_at_start(&mut self, feed: &Feed<'_>) -> Vec<Place> {
        if let SinkKind::Scan { axis, .. } = feed.sink.kind {
            self.scalars.insert(feed.index[axis], feed.bounds[axis].start);
        }
        self.results_at_index(feed)
    }
}
