//! Opens a pattern's loops as its schedule says.

use girih_ir::{BinaryOp, Pattern};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::{Destination, unsupported};
use super::schedule::{Innermost, Schedule};
use super::sinks::Feed;
use crate::loops::{Operand, Role};

/// The rounds of a nested loop between two looks for a cancellation. Any number of lanes divides it.
const STRETCH: i64 = 1 << 14;

/// The indices `start..end` of one loop.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub start: Operand,
    pub end: Operand,
}

/// The part of the innermost loop that runs in lanes.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    pub lanes: i64,
    pub bounds: Bounds,
}

struct Nest<'a> {
    pattern: &'a Pattern,
    bounds: &'a [Bounds],
    schedule: Schedule,
    blocks: Option<Blocks>,
}

impl Bounds {
    pub fn below(end: impl Into<Operand>) -> Self {
        Self { start: 0.into(), end: end.into() }
    }
}

impl Lowerer<'_> {
    /// Runs `pattern` on a box. A fold combines with what its targets hold.
    pub fn nest(&mut self, pattern: &Pattern, bounds: &[Bounds], targets: &[Destination]) -> Result<()> {
        if bounds.len() > u64::BITS as usize {
            return Err(unsupported("a pattern of more than 64 axes"));
        }
        // A node that is lifted out of a loop must not run, and perhaps fail, if that loop has no rounds.
        let mut has_rounds = Operand::from(true);
        for axis in bounds {
            let on_axis = self.binary(BinaryOp::Less, axis.start, axis.end);
            has_rounds = self.binary(BinaryOp::And, has_rounds, on_axis);
        }
        self.only_if(has_rounds, |this| {
            let schedule = Schedule::new(this.facts, pattern);
            let blocks = match (schedule.innermost, schedule.order.last()) {
                (Innermost::Lanes(lanes), Some(&axis)) => Some(this.whole_blocks(bounds[axis], lanes)),
                _ => None,
            };
            let mut feeds = this.feeds(pattern, bounds, targets);
            this.level(&Nest { pattern, bounds, schedule, blocks }, &mut feeds, 0, None)
        })
    }

    fn whole_blocks(&mut self, Bounds { start, end }: Bounds, lanes: i64) -> Blocks {
        let length = self.binary(BinaryOp::Subtract, end, start);
        let covered = self.binary(BinaryOp::And, length, -lanes);
        Blocks { lanes, bounds: Bounds { start, end: self.binary(BinaryOp::Add, start, covered) } }
    }

    /// All that runs within the first `level` loops.
    fn level(&mut self, nest: &Nest<'_>, feeds: &mut [Feed<'_>], level: usize, lane: Option<Operand>) -> Result<()> {
        let schedule = &nest.schedule;
        schedule.levels[level].iter().try_for_each(|&node| self.node(node))?;
        for (feed, _) in feeds.iter_mut().zip(&schedule.sinks).filter(|(_, levels)| levels.key == level) {
            self.check_key(feed.sink);
            self.place_items(feed);
        }
        if level == schedule.order.len() {
            return feeds.iter().try_for_each(|feed| self.feed(feed, lane));
        }
        let at_home = || (0..schedule.sinks.len()).filter(|&sink| schedule.sinks[sink].home == level);
        at_home().try_for_each(|sink| self.hold(&mut feeds[sink], nest.blocks))?;
        self.open_loop(nest, feeds, level)?;
        at_home().try_for_each(|sink| self.release(&mut feeds[sink], nest.blocks))
    }

    fn open_loop(&mut self, nest: &Nest<'_>, feeds: &mut [Feed<'_>], level: usize) -> Result<()> {
        let axis = nest.schedule.order[level];
        let blocks = nest.blocks.filter(|_| level + 1 == nest.bounds.len());
        // The planner keeps the kernel's own box short, but a nested loop can run for any time.
        let is_long = self.facts.is_nested(nest.pattern) && self.facts.rounds(nest.pattern, axis).is_none();
        let mut round = |this: &mut Self, position: Operand, lane: Option<Operand>| {
            this.scalars.insert(this.program[nest.pattern.body].parameters[axis], position);
            this.level(nest, feeds, level + 1, lane)
        };
        let mut bounds = nest.bounds[axis];
        let is_innermost = level + 1 == nest.bounds.len();
        if let Some(blocks) = blocks {
            self.in_stretches(blocks.bounds, is_long, |this, stretch| {
                this.repeat(stretch, blocks.lanes, Role::Serial, |this, first| {
                    this.repeat(Bounds::below(blocks.lanes), 1, Role::Vector, |this, lane| {
                        let position = this.binary(BinaryOp::Add, first, lane);
                        round(this, position, Some(lane))
                    })
                })
            })?;
            bounds.start = blocks.bounds.end;
        }
        let role = match nest.schedule.innermost {
            Innermost::Plain(role) if is_innermost => role,
            _ => nest.schedule.outer_role,
        };
        self.in_stretches(bounds, is_long && blocks.is_none(), |this, stretch| {
            this.repeat(stretch, 1, role, |this, position| round(this, position, None))
        })
    }

    /// Cuts a long loop into stretches, and looks for a cancellation before each.
    fn in_stretches(
        &mut self,
        bounds: Bounds,
        is_long: bool,
        fill: impl FnOnce(&mut Self, Bounds) -> Result<()>,
    ) -> Result<()> {
        if !is_long {
            return fill(self, bounds);
        }
        self.repeat(bounds, STRETCH, Role::Serial, |this, start| {
            this.stop_if_cancelled();
            let end = this.binary(BinaryOp::Add, start, STRETCH);
            let end = this.binary(BinaryOp::Minimum, end, bounds.end);
            fill(this, Bounds { start, end })
        })
    }
}
