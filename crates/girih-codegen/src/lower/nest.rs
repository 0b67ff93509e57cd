//! Opens a pattern's loops as its schedule says.

use girih_ir::{BinaryOp, Pattern, Program, Value};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::{Destination, unsupported};
use super::jam::Rounds;
use super::pace::Pace;
use super::prefetch::OpenLoop;
use super::sinks::Feed;
use crate::loops::Operand;
use crate::schedule::{Company, Run, Schedule};

/// The indices `start..end` of one loop.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub start: Operand,
    pub end: Operand,
}

/// A pattern on a box.
#[derive(Clone, Copy)]
pub(super) struct Nest<'a> {
    pub pattern: &'a Pattern,
    pub bounds: &'a [Bounds],
    pub schedule: &'a Schedule,
}

impl Nest<'_> {
    /// That of the loop at `depth`.
    pub fn index(self, program: &Program, depth: usize) -> Value {
        program[self.pattern.body].parameters[self.schedule.order[depth]]
    }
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
            let company = match this.lane {
                Some(_) => Company::Lanes,
                None if this.is_in_copy => Company::Copies,
                None => Company::Alone,
            };
            let schedule = &Schedule::new(this.facts, pattern, company);
            let mut feeds = this.feeds(Nest { pattern, bounds, schedule }, targets);
            let Some((axis, length)) = schedule.strips else {
                return this.level(Nest { pattern, bounds, schedule }, &mut feeds, 0);
            };
            this.in_strips(bounds[axis], length, |this, strip| {
                let mut bounds = bounds.to_vec();
                bounds[axis] = strip;
                this.level(Nest { pattern, bounds: &bounds, schedule }, &mut feeds, 0)
            })
        })
    }

    /// All that runs within the first `level` loops.
    fn level(&mut self, nest: Nest<'_>, feeds: &mut [Feed<'_>], level: usize) -> Result<()> {
        self.interleaved(|this| {
            if let Some(depth) = level.checked_sub(1) {
                this.prefetch(nest.index(this.program, depth))?;
            }
            nest.schedule.levels[level].iter().try_for_each(|&node| this.node(node))
        })?;
        self.after_nodes(nest, feeds, level)
    }

    /// The same, once the level's own nodes have been computed.
    pub fn after_nodes(&mut self, nest: Nest<'_>, feeds: &mut [Feed<'_>], level: usize) -> Result<()> {
        if level == nest.bounds.len() {
            return feeds.iter_mut().try_for_each(|feed| self.take(feed, true.into()));
        }
        for feed in &mut *feeds {
            self.prepare(feed, level);
            if feed.levels.home == level {
                self.hold(feed)?;
            }
        }
        let (axis, pace) = (nest.schedule.order[level], self.pace(nest, level));
        match level + 1 == nest.bounds.len() && feeds.iter().any(|feed| feed.levels.is_sifted) {
            true => self.sifting(nest.bounds[axis], pace, feeds, |this, feeds, strip| {
                this.open_loop(nest, feeds, level, strip, Pace::AtOnce)
            })?,
            false => self.open_loop(nest, feeds, level, nest.bounds[axis], pace)?,
        }
        feeds.iter_mut().filter(|feed| feed.levels.home == level).try_for_each(|feed| self.release(feed))
    }

    fn open_loop(
        &mut self,
        nest: Nest<'_>,
        feeds: &mut [Feed<'_>],
        depth: usize,
        bounds: Bounds,
        pace: Pace,
    ) -> Result<()> {
        let (run, length) = (&nest.schedule.runs[depth], self.length(bounds));
        let (index, start) = (nest.index(self.program, depth), bounds.start);
        let is_unaided = self.keeps_up_unaided(nest.pattern, &nest.schedule.levels[depth + 1]);
        self.open_loops.push(OpenLoop {
            index,
            start,
            length,
            width: run.width(),
            pace,
            takes_turns: false,
            is_unaided,
        });
        let singly = match *run {
            Run::Serial => Some((bounds, pace)),
            Run::Unrolled => {
                let rounds = bounds.end.as_index().expect("an unrolled loop has a known extent");
                (0..rounds).try_for_each(|position| self.round(nest, feeds, depth, position.into()))?;
                None
            }
            Run::Jammed(copies) => {
                let (groups, rest) = self.split(bounds, copies);
                self.in_groups(groups, copies, pace, |this, rounds| this.rounds(nest, feeds, depth, rounds))?;
                match rest.start.as_index().zip(rest.end.as_index()).filter(|(start, end)| start < end) {
                    Some((start, end)) => {
                        self.rounds(nest, feeds, depth, Rounds::adjacent(rest.start, end - start)).map(|()| None)?
                    }
                    None => Some((rest, Pace::AtOnce)),
                }
            }
            Run::Gang(ref gang) => Some((self.gang_loop(nest, feeds, depth, gang, bounds, pace)?, Pace::AtOnce)),
        };
        if let Some((rest, pace)) = singly {
            self.in_stretches(rest, pace, |this, stretch| {
                this.repeat(stretch, 1, |this, position| this.round(nest, feeds, depth, position))
            })?;
        }
        self.open_loops.pop();
        Ok(())
    }

    fn round(&mut self, nest: Nest<'_>, feeds: &mut [Feed<'_>], depth: usize, position: Operand) -> Result<()> {
        self.set_index(nest, depth, position);
        self.level(nest, feeds, depth + 1)
    }

    fn rounds(&mut self, nest: Nest<'_>, feeds: &mut [Feed<'_>], depth: usize, rounds: Rounds) -> Result<()> {
        match rounds.count {
            1 => self.round(nest, feeds, depth, rounds.first),
            _ => self.jammed(nest.index(self.program, depth), rounds, |this| this.level(nest, feeds, depth + 1)),
        }
    }

    pub fn set_index(&mut self, nest: Nest<'_>, depth: usize, position: Operand) {
        let index = nest.index(self.program, depth);
        self.copies.iter_mut().chain([&mut self.scalars]).for_each(|scalars| _ = scalars.insert(index, position));
    }

    pub fn length(&mut self, bounds: Bounds) -> Operand {
        self.binary(BinaryOp::Subtract, bounds.end, bounds.start)
    }

    /// The whole groups of `size` indices, and the rest. Unless the bounds are constants, `size` is a power of two.
    pub fn split(&mut self, Bounds { start, end }: Bounds, size: i64) -> (Bounds, Bounds) {
        let length = self.binary(BinaryOp::Subtract, end, start);
        let covered = match length.as_index() {
            Some(length) => (length - length % size).into(),
            None => self.binary(BinaryOp::And, length, -size),
        };
        let middle = self.binary(BinaryOp::Add, start, covered);
        (Bounds { start, end: middle }, Bounds { start: middle, end })
    }
}
