//! Filters and flat maps.
//!
//! A filter of single items would mispredict a branch at each. So it *sifts* a strip at a time: every item is written
//! to the stack, and the position moves on only if the item is kept. The strip's items are then copied to the results.

use girih_ir::{BinaryOp, Sink, Value};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::Destination;
use super::emit::Place;
use super::nest::Bounds;
use super::pace::Pace;
use super::sinks::Feed;
use crate::loops::{BufferId, Expression, Operand, Storage, Variable};

/// The indices that are sifted at a time.
const STRIP: i64 = 512;

/// The positions of an append's items.
pub(super) struct Items {
    next: Variable,
    /// Those that it is taking now.
    current: Bounds,
    sieve: Option<Sieve>,
}

struct Sieve {
    count: Variable,
    fields: Vec<BufferId>,
}

impl Lowerer<'_> {
    pub fn start_items(&mut self, first: Operand) -> Items {
        Items { next: self.define(Expression::Copy(first)), current: Bounds::below(0), sieve: None }
    }

    /// Gives positions to the items that an append takes at this index of its leading axes.
    pub fn place_items(&mut self, feed: &mut Feed<'_>) {
        let Some(items @ Items { sieve: None, .. }) = &mut feed.items else { return };
        let count = self.item_count(feed.sink);
        items.current = self.advance(items.next, count);
    }

    /// The number of items that an append takes at this index of its leading axes.
    pub fn item_count(&mut self, sink: &Sink) -> Operand {
        let length = self.program.type_of(sink.values[0]).shape.first().map(|&length| self.scalar(length));
        let count = length.map_or(1.into(), |length| self.binary(BinaryOp::Maximum, length, 0));
        self.select(self.guard(sink), count, 0.into())
    }

    /// Writes one of those, the first of which has the position `first`. `trailing` is the rest of the index.
    pub fn put_item(
        &mut self,
        sink: &Sink,
        targets: &[Destination],
        trailing: &[Value],
        [first, position]: [Operand; 2],
    ) -> Result<()> {
        let item = self.binary(BinaryOp::Subtract, position, first);
        let places = self.places(targets, &[vec![position], self.scalars(trailing)].concat());
        for (&value, place) in sink.values.iter().zip(places) {
            let element = self.load(value, &[item][..self.program.type_of(value).shape.len()])?;
            self.write(place, element);
        }
        Ok(())
    }

    pub fn append(&mut self, feed: &Feed<'_>, leading: usize) -> Result<()> {
        let (Some(Items { current, sieve, .. }), Some(window)) = (&feed.items, feed.window[0]) else {
            unreachable!("an append has items and a window")
        };
        if let Some(Sieve { count, fields }) = sieve {
            let kept = self.define(Expression::Cast(count.dtype, self.guard(feed.sink)));
            let position = self.advance(*count, kept.into()).start;
            let places: Vec<_> = fields.iter().map(|&buffer| Place::Element(buffer, position)).collect();
            self.write_all(&places, &self.scalars(&feed.sink.values));
            return Ok(());
        }
        let put = |this: &mut Self, position: Operand| {
            this.put_item(feed.sink, feed.targets, &feed.index[leading..], [current.start, position])
        };
        if self.program.type_of(feed.sink.values[0]).is_scalar() {
            let is_within = self.is_within(current.start, window);
            let is_taken = self.binary(BinaryOp::And, self.guard(feed.sink), is_within);
            return self.only_if(is_taken, |this| put(this, current.start));
        }
        let taken = self.clipped(*current, window);
        match feed.sink.values.iter().any(|&value| self.facts.is_paged(value)) {
            true => self.repeat(taken, 1, put),
            false => self.elementwise(taken, self.widest_field(feed), put),
        }
    }

    /// Cuts the innermost loop into strips, each of which `fill` runs.
    pub fn sifting(
        &mut self,
        bounds: Bounds,
        pace: Pace,
        feeds: &mut [Feed<'_>],
        fill: impl FnOnce(&mut Self, &mut [Feed<'_>], Bounds) -> Result<()>,
    ) -> Result<()> {
        self.in_strips(bounds, STRIP, |this, strip| {
            if pace == Pace::Watchful {
                this.stop_if_cancelled();
            }
            for feed in feeds.iter_mut().filter(|feed| feed.levels.is_sifted) {
                let room = |&value| this.buffer(this.program.dtype(value), Storage::Local(STRIP as usize));
                let fields = feed.sink.values.iter().map(room).collect();
                let count = this.define(Expression::Copy(0.into()));
                feed.items.as_mut().expect("only an append is sifted").sieve = Some(Sieve { count, fields });
            }
            fill(this, feeds, strip)?;
            feeds.iter_mut().try_for_each(|feed| this.empty_sieve(feed))
        })
    }

    fn empty_sieve(&mut self, feed: &mut Feed<'_>) -> Result<()> {
        let Some(items) = &mut feed.items else { return Ok(()) };
        let (Some(Sieve { count, fields }), Some(window)) = (items.sieve.take(), feed.window[0]) else { return Ok(()) };
        let count = self.read(Place::Variable(count));
        let current = self.advance(items.next, count);
        let taken = self.clipped(current, window);
        self.elementwise(taken, self.widest_field(feed), |this, position| {
            let item = this.binary(BinaryOp::Subtract, position, current.start);
            let sources: Vec<_> = fields.iter().map(|&buffer| Place::Element(buffer, item)).collect();
            let places = this.places(feed.targets, &[position]);
            this.transfer(&sources, &places);
            Ok(())
        })
    }

    /// The positions that lie in `window`, with an end that is not before the start.
    pub fn clipped(&mut self, positions: Bounds, window: Bounds) -> Bounds {
        let start = self.binary(BinaryOp::Maximum, positions.start, window.start);
        let end = self.binary(BinaryOp::Minimum, positions.end, window.end);
        Bounds { start, end: self.binary(BinaryOp::Maximum, start, end) }
    }

    fn widest_field(&self, feed: &Feed<'_>) -> usize {
        feed.sink.values.iter().map(|&value| self.program.dtype(value).size()).max().unwrap_or(1)
    }
}
