//! A pipe: counters that give a vector of indices in each cycle, and the datapath from its reads to its values.

use std::collections::BTreeMap;

use super::Top;
use super::circuit::{Circuit, Signal, Spread, put};
use super::operators::bits_of;
use super::step::{Stage, Stream};
use crate::expression::{Axis, Counter, Id, Node};
use crate::nests::{Pipe, Sink};
use crate::tiling::{Access, CACHE_BEATS, FETCHED_BEATS, Lanes, Position};

pub struct Made {
    /// For each target.
    pub streams: Vec<Stream>,
    pub busy: String,
    /// The items of an append.
    pub appended: Option<String>,
}

/// A pipe's signals in its first cycle.
pub struct Head<'a> {
    pub stage: &'a Stage<'a>,
    pub pipe: &'a Pipe,
    pub lanes: &'a Lanes,
    /// The first lane's index within the tile.
    pub index: BTreeMap<Axis, String>,
    pub valid: Signal,
    /// Whether the first lane's index is within the tile on all axes; whether each lane's is; and the same on the kept axes.
    pub has_work: Signal,
    pub is_inside: Signal,
    pub is_kept_inside: Signal,
    /// Whether a fold's total starts anew here. For a fold by key, this is a sweep that clears its table, and has a key.
    pub is_fresh: Signal,
    pub swept: String,
}

/// A wire of the pipe's first cycle, with a comparison's worth of logic.
pub fn early(circuit: &mut Circuit, bits: usize, value: &str) -> Signal {
    Signal { logic: 4, ..Signal::new(circuit.define("early", bits, value), bits, Spread::Uniform) }
}

fn all(conditions: impl IntoIterator<Item = String>) -> String {
    conditions.into_iter().fold("1'b1".into(), |all, own| format!("{all} && {own}"))
}

impl Head<'_> {
    /// The part of a position that the counters give.
    pub fn counted(&self, position: &Position) -> String {
        self.stage.sum(position.constant, &position.counted, &self.index)
    }
}

impl Top<'_> {
    pub(super) fn pipe(
        &mut self,
        stage: &Stage<'_>,
        pipe: &Pipe,
        lanes: &Lanes,
        streams: &BTreeMap<usize, Stream>,
    ) -> Made {
        put!(self.circuit, "// A {} of {} lane(s).", pipe.template(), lanes.count);
        let (enable, graph) = (self.circuit.declare("enable", 1), &self.nests.graph);
        (self.circuit.lanes, self.circuit.enable) = (lanes.count, enable.clone());
        let (head, is_last) = self.head(stage, pipe, lanes);
        let access = |id: Id| pipe.reads.iter().position(|&read| read == id).map(|at| &lanes.accesses[at]);
        let uses = |id: Id| match access(id) {
            Some(Access::Buffer(_, position)) => position.computed.iter().map(|(value, _)| *value).collect(),
            _ => graph[id].node.operands().to_vec(),
        };
        let (mut circuit, mut ready) = (std::mem::take(&mut self.circuit), Vec::new());
        let values = circuit.compute(graph, &pipe.roots().collect::<Vec<_>>(), &uses, &mut |circuit, id, operands| {
            std::mem::swap(circuit, &mut self.circuit);
            let signal = match (&graph[id].node, access(id)) {
                (_, Some(Access::Buffer(part, position))) => {
                    Some(self.read_buffer(&head, *part, &streams[part], position, operands))
                }
                (_, Some(Access::Cache)) => Some(self.read_cache(&head, id, operands, &mut ready)),
                (&Node::Count(axis, counter), _) => Some(self.count(&head, axis, counter)),
                (&Node::Checked(fault, _), _) => Some(self.check(&head, fault, operands)),
                _ => None,
            };
            std::mem::swap(circuit, &mut self.circuit);
            signal
        });
        self.circuit = circuit;
        let (streams, appended, cycle) = self.sink(&head, values);
        // A buffer takes two cycles to hold what is written, of which the end of the stage is one.
        let has_drained = self.circuit.at(&is_last, cycle);
        let busy =
            self.circuit.state("pipe_busy", 1, &format!("reset || {has_drained} && {enable}"), &stage.start, "1'b1");
        put!(self.circuit, "assign {enable} = {};", all(ready));
        self.circuit.close_lanes();
        Made { streams, busy, appended }
    }

    /// Also gives whether this is the last index.
    fn head<'h>(&mut self, stage: &'h Stage<'h>, pipe: &'h Pipe, lanes: &'h Lanes) -> (Head<'h>, Signal) {
        let (tiling, latency) = (stage.tiling, super::Depth::of(self.nests, pipe).combine);
        let (circuit, start) = (&mut self.circuit, &stage.start);
        let (running, valid, sweeps) =
            (circuit.name("running"), circuit.declare("valid", 1), circuit.declare("sweeps", 1));
        put!(circuit, "logic {running};");
        let issues = circuit.define("issues", 1, &format!("{valid} && {}", circuit.enable));
        // The totals of the last pipe last while its kept tile does.
        let is_root = tiling.pipes.last().is_some_and(|last| last.stage == lanes.stage);
        let is_first_tile = if is_root {
            &stage.begins[tiling.loops.iter().filter(|axis| pipe.kept.contains(axis)).count()]
        } else {
            "1'b1"
        };
        let (keys, is_keyed) = (pipe.keys(), matches!(pipe.sink, Sink::Keyed { .. }));
        let length = |axis: Axis| match is_keyed && pipe.reduced.contains(&axis) {
            true => format!("({sweeps} ? 32'd0 : {})", stage.lengths[&axis]),
            false => stage.lengths[&axis].clone(),
        };
        let sweep = is_keyed.then(|| (1, format!("{is_first_tile} ? 32'd{} : 32'd1", keys + 1), keys + 1));
        let loops: Vec<_> = sweep
            .into_iter()
            .chain(pipe.axes().map(|axis| (lanes.along(axis), length(axis), tiling.sizes[&axis])))
            .collect();
        let (mut counts, ends) = circuit.counters(start, &issues, &loops);
        let swept = if is_keyed { counts.remove(0) } else { "32'd1".into() };
        put!(circuit, "assign {sweeps} = {is_first_tile} && {swept} != {keys};");
        circuit.drive(&running, &format!("reset || {issues} && {}", ends[0]), start, "1'b1");
        let index: BTreeMap<_, _> = pipe.axes().zip(counts).collect();
        let at_start = |axes: &[Axis]| all(axes.iter().map(|axis| format!("{} == 0", index[axis])));
        if let period @ 2.. = tiling.spacing(pipe, lanes).min(latency) {
            // A smaller tile at an edge must keep the updates of one total as far apart as the others do.
            let (wraps, bits) = (format!("{issues} && {}", at_start(&pipe.kept)), period.ilog2() as usize + 1);
            let next = format!("{wraps} ? {bits}'d{} : $ - {bits}'($ != 0)", period - 1);
            let wait = circuit.state("wait", bits, start, &circuit.enable.clone(), &next);
            put!(circuit, "assign {valid} = {running} && !({wait} != 0 && {});", at_start(&pipe.kept));
        } else {
            put!(circuit, "assign {valid} = {running};");
        }

        let within = |axes: Vec<Axis>| {
            format!("{valid} && {}", all(axes.into_iter().map(|axis| format!("{} != 0", length(axis)))))
        };
        let mut control = |value: &str| Signal { is_control: true, ..early(circuit, 1, value) };
        let (has_work, has_place) = (control(&within(pipe.axes().collect())), control(&within(pipe.kept.clone())));
        let (is_last, valid) = (control(&format!("{valid} && {}", ends[0])), control(&valid));
        let is_fresh = early(
            circuit,
            1,
            &if is_keyed { sweeps.clone() } else { format!("{is_first_tile} && {}", at_start(&pipe.reduced)) },
        );
        let mut in_lanes = |first: &Signal, axis: Option<Axis>| {
            let Some(axis) = axis else { return first.clone() };
            let (name, left) =
                (circuit.name("inside"), circuit.define("left", 32, &format!("{} - {}", length(axis), index[&axis])));
            circuit.line(Spread::Lanes, &format!("wire {name} = {first} && {left} > lane;"));
            Signal { name, spread: Spread::Lanes, logic: 6, ..first.clone() }
        };
        let is_inside = in_lanes(&has_work, lanes.vector);
        let is_kept_inside = in_lanes(&has_place, lanes.vector.filter(|axis| pipe.kept.contains(axis)));
        (Head { stage, pipe, lanes, index, valid, has_work, is_inside, is_kept_inside, is_fresh, swept }, is_last)
    }

    fn count(&mut self, head: &Head<'_>, axis: Axis, counter: Counter) -> Signal {
        let first = early(&mut self.circuit, 32, &head.stage.sum(0, &[((axis, counter), 1)].into(), &head.index));
        let first = self.circuit.later(&first);
        match counter == Counter::Index && head.lanes.vector == Some(axis) {
            true => self.circuit.wire(64, 3, &[&Signal { spread: Spread::Lanes, ..first }], "{32'd0, $0 + 32'(lane)}"),
            false => self.circuit.wire(64, 0, &[&first], "{32'd0, $0}"),
        }
    }

    fn check(&mut self, head: &Head<'_>, fault: usize, operands: &[Signal]) -> Signal {
        let fails =
            Signal { is_control: true, ..self.circuit.wire(1, 1, &[&operands[0], &head.is_inside], "$0 && $1") };
        let fails = self.circuit.later(&fails);
        let any = self.circuit.packed(&fails, head.lanes.count);
        self.faults.push((format!("{any} != 0"), fault));
        operands[1].clone()
    }

    /// Adds multiples of values to a position, and puts it in a register.
    fn position(&mut self, first: Signal, terms: impl IntoIterator<Item = (Signal, String)>) -> Signal {
        let add = |sum: Signal, (value, factor): (Signal, String)| {
            self.circuit.wire(32, 6, &[&sum, &value], &format!("$0 + $1[31:0] * {factor}"))
        };
        let sum = terms.into_iter().fold(first, add);
        self.circuit.later(&sum)
    }

    fn read_buffer(
        &mut self,
        head: &Head<'_>,
        part: usize,
        stream: &Stream,
        at: &Position,
        computed: &[Signal],
    ) -> Signal {
        let (part, enable) = (&head.stage.tiling.parts[part], self.circuit.enable.clone());
        let counted = format!("{} + {}", self.slot(head.stage, part), head.counted(at));
        let counted = early(&mut self.circuit, 32, &counted);
        let position = self
            .position(counted, computed.iter().cloned().zip(at.computed.iter().map(|(_, pitch)| pitch.to_string())));
        let (lanes, dtype) = (
            head.lanes.vector.map_or(1, |axis| (at.stride(axis) * head.lanes.count).max(1)),
            self.nests.arrays[part.array].dtype,
        );
        let terms = head.stage.tiling.terms_of_position(part, at, head.lanes);
        let (name, stride) = (self.buffer(part, stream, [lanes, terms], &enable, &position.name), 8 * dtype.size());
        self.circuit.unpacked(
            &Signal { name, bits: stride * lanes as usize, cycle: position.cycle + 2, ..position },
            bits_of(dtype),
            stride,
        )
    }

    fn read_cache(&mut self, head: &Head<'_>, read: Id, index: &[Signal], ready: &mut Vec<String>) -> Signal {
        let (array, graph) = (self.nests.read(read).0, &self.nests.graph);
        let (dtype, (_, strides)) =
            (self.nests.arrays[array].dtype, self.nests.in_memory(array).expect("it is cached"));
        let factors: Vec<_> =
            strides.iter().map(|&stride| format!("{} * {}", self.circuit.size(graph, stride), dtype.size())).collect();
        let address = self
            .position(Signal::new(format!("address_{array}"), 32, Spread::Uniform), index.iter().cloned().zip(factors));
        let (valid, reader, bits) =
            (self.circuit.at(&head.has_work, address.cycle), self.add_reader(), 8 * dtype.size());
        let (name, is_ready) = (self.circuit.declare("cached", bits), self.circuit.declare("is_ready", 1));
        let ports = format!(
            "clock, reset, {}, {}, {valid}, {address}, {name}, {is_ready}, {reader}, m_axi_rdata",
            head.stage.restart, self.circuit.enable
        );
        self.circuit.instance(
            Spread::Uniform,
            "cache",
            &[self.options.bus_bytes as i64, dtype.size() as i64, CACHE_BEATS, FETCHED_BEATS],
            &ports,
        );
        ready.push(is_ready);
        self.circuit.unpacked(&Signal { name, bits, cycle: address.cycle + 2, ..address }, bits_of(dtype), bits)
    }
}
