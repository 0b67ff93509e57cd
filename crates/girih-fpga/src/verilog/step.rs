//! A step: its metapipeline, the loops over tiles that each stage keeps for itself, and the buffers between the stages.

use std::collections::BTreeMap;

use super::circuit::{Spread, put};
use super::{Top, joined};
use crate::alignment;
use crate::expression::{Axis, Counter, Factors};
use crate::nests::Step;
use crate::tiling::{Part, Tiling};

/// The signals that tell a stage which tile is its own.
pub struct Stage<'a> {
    pub tiling: &'a Tiling,
    /// Pulses: of the whole step, and at each end of this stage's work on a tile.
    pub restart: String,
    pub start: String,
    pub end: String,
    pub origins: BTreeMap<Axis, String>,
    pub lengths: BTreeMap<Axis, String>,
    /// For each level, whether the loops within it are all at their first tile, and all at their last.
    pub begins: Vec<String>,
    pub ends: Vec<String>,
}

impl Stage<'_> {
    /// A constant plus multiples of counters, of which `index` has those that run within a tile.
    pub fn sum(&self, constant: i64, factors: &Factors, index: &BTreeMap<Axis, String>) -> String {
        factors.iter().fold(format!("32'd{}", constant as u32), |sum, (&(axis, counter), &factor)| {
            let counts = match counter {
                Counter::Origin => &self.origins,
                Counter::Length => &self.lengths,
                Counter::Index => index,
            };
            format!(
                "{sum} {} {} * 32'd{}",
                if factor < 0 { '-' } else { '+' },
                counts[&axis],
                factor.unsigned_abs() as u32
            )
        })
    }
}

/// What is written into each buffer of a part.
#[derive(Clone)]
pub struct Stream {
    pub lanes: i64,
    /// Of its positions, as in [`alignment`].
    pub terms: i64,
    pub mask: String,
    pub position: String,
    pub data: String,
}

impl Top<'_> {
    /// Gives whether it is busy.
    pub(super) fn step(&mut self, number: usize, step: &Step, tiling: &Tiling) -> String {
        let (count, restart) = (tiling.stages, format!("starts[{number}]"));
        put!(self.circuit, "\n  // Step {}.", number + 1);
        let [starts, ends] = ["stage_starts", "stage_ends"].map(|stem| self.circuit.declare(stem, count));
        let stage = |at: usize| self.stage(tiling, &restart, [&starts, &ends].map(|pulses| format!("{pulses}[{at}]")));
        let stages: Vec<_> = (0..count).map(stage).collect();
        let (mut working, mut streams, mut appended) = (vec!["1'b0".to_owned(); count], BTreeMap::new(), None);
        for &part in &tiling.loads {
            let (stream, busy) = self.load(&stages[0], &tiling.parts[part]);
            streams.insert(part, stream);
            working[0] += &format!(" || {busy}");
        }
        for (pipe, lanes) in step.pipes.iter().zip(&tiling.pipes) {
            let made = self.pipe(&stages[lanes.stage], pipe, lanes, &streams);
            streams.extend(lanes.parts.iter().copied().zip(made.streams));
            working[lanes.stage] += &format!(" || {}", made.busy);
            appended = made.appended.map(|count| (count, stages[lanes.stage].end.clone()));
        }
        let items = appended.map(|(items, push)| self.items(&stages[count - 1], &items, &push));
        for &part in &tiling.stores {
            // The stores take turns at the memory's port.
            let busy = self.store(
                &stages[count - 1],
                &tiling.parts[part],
                &streams[&part],
                items.as_ref(),
                &working[count - 1],
            );
            working[count - 1] += &format!(" || {busy}");
        }
        let (busy, is_final) =
            (self.circuit.declare("step_busy", 1), joined(stages.iter().map(|stage| &stage.ends[0])));
        let ports =
            format!("clock, reset, {restart}, {}, {is_final}, {starts}, {ends}, {busy}", joined(working.iter()));
        self.circuit.instance(
            Spread::Uniform,
            "metapipeline",
            &[count as i64, self.options.metapipelining.into()],
            &ports,
        );
        busy
    }

    fn stage<'t>(&mut self, tiling: &'t Tiling, restart: &str, [start, end]: [String; 2]) -> Stage<'t> {
        let (circuit, nests) = (&mut self.circuit, self.nests);
        let bound = |axis: Axis| nests.fixed_extent(axis).unwrap_or(1 << 31);
        let loops: Vec<_> = tiling
            .loops
            .iter()
            .map(|&axis| (tiling.sizes[&axis], circuit.size(&nests.graph, nests.extents[axis]), bound(axis)))
            .collect();
        let (values, ends) = circuit.counters(restart, &end, &loops);
        let mut origins: BTreeMap<_, _> = tiling.sizes.keys().map(|&axis| (axis, "32'd0".to_owned())).collect();
        let mut lengths: BTreeMap<_, _> =
            tiling.sizes.keys().map(|&axis| (axis, format!("32'd{}", bound(axis)))).collect();
        let mut begins = vec!["1'b1".to_owned()];
        for ((&axis, (size, extent, _)), origin) in tiling.loops.iter().zip(loops).zip(values).rev() {
            let (rest, bits) = (circuit.define("rest", 32, &format!("{extent} - {origin}")), size.ilog2() + 1);
            let length = match nests.fixed_extent(axis) {
                Some(extent) if extent % size == 0 => format!("32'd{size}"),
                _ => {
                    circuit.define("length", 32, &format!("{rest} < {size} ? 32'({rest}[{}:0]) : 32'd{size}", bits - 1))
                }
            };
            begins.insert(0, circuit.define("begins", 1, &format!("{origin} == 0 && {}", begins[0])));
            lengths.insert(axis, length);
            origins.insert(axis, origin);
        }
        Stage { tiling, restart: restart.into(), start, end, origins, lengths, begins, ends }
    }

    /// Where a stage's tile of a part begins in its buffers.
    pub(super) fn slot(&mut self, stage: &Stage<'_>, part: &Part) -> String {
        let (all, advance) = (part.capacity * part.slots, format!("{} && {}", stage.end, stage.ends[part.level]));
        if part.slots == 1 {
            return "32'd0".into();
        }
        let [slot, _] = self.circuit.counter(part.capacity, all, [&stage.restart, &advance, &format!("32'd{all}")]);
        slot
    }

    /// A new buffer of a part. Gives what is read, two cycles after its position.
    pub(super) fn buffer(
        &mut self,
        part: &Part,
        stream: &Stream,
        [lanes, terms]: [i64; 2],
        enable: &str,
        position: &str,
    ) -> String {
        let (width, Stream { mask, data, .. }) = (8 * self.nests.arrays[part.array].dtype.size(), stream);
        let found = self.circuit.declare("found", width * lanes as usize);
        let ports = format!("clock, {enable}, {mask}, {}, {position}, {data}, {found}", stream.position);
        let [write_step, read_step] = [stream.terms, terms].map(|own| alignment::step(own, lanes.max(stream.lanes)));
        self.circuit.instance(
            Spread::Uniform,
            "buffer",
            &[width as i64, part.capacity * part.slots, stream.lanes, lanes, write_step, read_step],
            &ports,
        );
        found
    }
}
