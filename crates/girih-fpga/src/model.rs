//! Predicts the cycles of a step from those of its stages on an average tile.

use girih_tile::Scalar;

use crate::expression::Axis;
use crate::misses::MissRates;
use crate::nests::{Nests, Pipe, Side, Sink, Step};
use crate::tiling::{FETCHED_BEATS, Lanes, Part, Tiling, divided_up};
use crate::verilog::{Depth, burst_bytes};
use crate::{Memory, Options, alignment};

/// From the end of one stage to the first request or index of the next, and from its last beat to its end.
const STAGE_CYCLES: f64 = 2.0;
const LOAD_CYCLES: f64 = 4.0;
const MISS_CYCLES: f64 = 2.0;
const STORE_CYCLES: f64 = 5.0;
const STEP_CYCLES: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub nests: &'a Nests,
    pub step: &'a Step,
    /// For each pipe.
    pub depths: &'a [Depth],
    pub registers: &'a [Scalar],
    pub miss_rates: &'a MissRates,
    pub options: &'a Options,
    pub memory: &'a Memory,
}

/// What a part of an average tile moves.
#[derive(Clone, Copy, Default)]
struct Traffic {
    bursts: f64,
    beats: f64,
}

impl Model<'_> {
    pub fn cycles(&self, tiling: &Tiling) -> f64 {
        let latency = self.memory.latency as f64;
        // How often a part at each level changes.
        let mut times = vec![1.0];
        tiling.loops.iter().for_each(|&axis| times.push(times[times.len() - 1] * self.tiles(tiling, axis)));
        // How many tiles start anew at each level, and at none further out.
        let counts: Vec<_> = times.iter().zip([0.0].iter().chain(&times)).map(|(own, outer)| own - outer).collect();
        let (tiles, mut beats) = (times[times.len() - 1], 0.0);
        let moved = |parts: &[usize], level: usize| {
            let due = parts.iter().map(|&part| &tiling.parts[part]).filter(|part| part.level >= level);
            let due = due.filter(|part| part.sides.iter().flat_map(Side::axes).all(|axis| self.extent(axis) > 0));
            due.map(|part| self.traffic(tiling, part))
                .reduce(|all, own| Traffic { bursts: all.bursts + own.bursts, beats: all.beats + own.beats })
        };
        // What each stage takes on such a tile.
        let mut stages = vec![vec![STAGE_CYCLES; times.len()]; tiling.stages];
        let transfers = [(&tiling.loads, 0, LOAD_CYCLES + latency), (&tiling.stores, tiling.stages - 1, STORE_CYCLES)];
        for (parts, stage, fixed) in transfers {
            for (level, traffic) in (0..times.len()).filter_map(|level| Some((level, moved(parts, level)?))) {
                stages[stage][level] += fixed + self.transfer(traffic);
                beats += counts[level] * traffic.beats;
            }
        }
        for ((pipe, lanes), depth) in self.step.pipes.iter().zip(&tiling.pipes).zip(self.depths) {
            let each =
                STAGE_CYCLES + self.rounds(tiling, pipe, lanes, depth) + depth.cycles(tiling, pipe, lanes) as f64;
            let clearing =
                if let Sink::Keyed { size, .. } = pipe.sink { size * tiling.spacing(pipe, lanes) } else { 0 };
            for (level, slowest) in stages[lanes.stage].iter_mut().enumerate() {
                let clearing = if level <= tiling.parts[lanes.parts[0]].level { clearing as f64 } else { 0.0 };
                *slowest = slowest.max(each + clearing + self.stalls(tiling, pipe) / tiles);
            }
        }
        // No stage gets far ahead, so each tile takes as long as its slowest. Only the first has nothing to overlap with.
        let of_level = |(level, count): (usize, &f64)| {
            let each = stages.iter().map(|stage| stage[level]);
            count * if self.options.metapipelining && level > 0 { each.fold(0.0, f64::max) } else { each.sum() }
        };
        let cycles = counts.iter().enumerate().map(of_level).sum::<f64>().max(beats * self.beat_cycles());
        // Writes are not waited for until the end, but only so many may be under way.
        let written = moved(&tiling.stores, 0).map(|own| own.bursts * times[tiling.parts[tiling.stores[0]].level]);
        STEP_CYCLES
            + written.map_or(cycles, |bursts| cycles.max(bursts * latency / self.memory.outstanding as f64) + latency)
    }

    pub fn extent(&self, axis: Axis) -> i64 {
        self.nests.graph.length(self.nests.extents[axis], self.registers)
    }

    fn tiles(&self, tiling: &Tiling, axis: Axis) -> f64 {
        divided_up(self.extent(axis), tiling.sizes[&axis]).max(1) as f64
    }

    fn rounds(&self, tiling: &Tiling, pipe: &Pipe, lanes: &Lanes, depth: &Depth) -> f64 {
        let steps = |&axis: &Axis| {
            let (extent, size, width) = (self.extent(axis), tiling.sizes[&axis], lanes.along(axis));
            (extent / size * divided_up(size, width) + divided_up(extent % size, width)).max(1) as f64
                / self.tiles(tiling, axis)
        };
        let kept: f64 = pipe.kept.iter().map(steps).product();
        let least = tiling.spacing(pipe, lanes).min(depth.combine);
        kept.max(least as f64) * pipe.reduced.iter().map(steps).product::<f64>()
    }

    /// The cycles for which a pipe waits for its caches.
    fn stalls(&self, tiling: &Tiling, pipe: &Pipe) -> f64 {
        let indices: f64 = pipe.axes().map(|axis| self.extent(axis) as f64).product();
        let misses: f64 = self.nests.cached(pipe).map(|read| self.miss_rate(tiling, pipe, read)).sum();
        indices * misses * (self.memory.latency as f64 + MISS_CYCLES + FETCHED_BEATS as f64 * self.beat_cycles())
    }

    fn traffic(&self, tiling: &Tiling, part: &Part) -> Traffic {
        let (nests, first) = (self.nests, tiling.first_of_run(self.nests, part));
        let (size, bus) = (nests.arrays[part.array].dtype.size() as i64, self.options.bus_bytes as i64);
        let length = |at: usize| part.sides[at].length_at(|axis| self.extent(axis) as f64 / self.tiles(tiling, axis));
        let is_append = matches!(self.step.last().sink, Sink::Append { .. })
            && part.stage > 0
            && tiling.stores.iter().any(|&own| std::ptr::eq(&tiling.parts[own], part));
        // A filter is taken to keep half.
        let share = if is_append { 0.5 } else { 1.0 };
        let (runs, bytes) =
            ((0..first).map(length).product::<f64>(), share * length(first) * part.pitches[first] as f64 * size as f64);
        // Each run of a whole tile starts at a multiple of this, and straddles beats accordingly.
        let steady = |value| nests.graph.length(value, self.registers);
        let terms = tiling.terms_of_runs(nests, part, is_append, steady, |axis| tiling.sizes[&axis]);
        let starts = terms.take(first + 1).fold(0, |all, terms| all | terms.wrapping_mul(size));
        let (aligned, bus) = (alignment::step(starts, bus) as f64, bus as f64);
        let beats = ((bytes / aligned).ceil() * aligned + bus - aligned) / bus;
        Traffic { bursts: runs * (1.0 + (beats - 1.0) * bus / burst_bytes(self.options) as f64), beats: runs * beats }
    }

    fn beat_cycles(&self) -> f64 {
        (self.options.bus_bytes as f64 / self.memory.bytes_per_cycle).max(1.0)
    }

    /// Without the first latency. Short bursts go in waves of as many as may be under way.
    fn transfer(&self, Traffic { bursts, beats }: Traffic) -> f64 {
        let (most, each) = (self.memory.outstanding as f64, beats / bursts * self.beat_cycles());
        let waves = (bursts / most).ceil() - 1.0;
        (bursts * each).max(waves * (self.memory.latency as f64 + each) + (bursts - waves * most) * each)
    }
}
