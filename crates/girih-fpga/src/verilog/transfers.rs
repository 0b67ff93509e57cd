//! Tile loads and stores. Counters go through a box by runs of neighbours in memory, and the templates do the rest.

use super::circuit::{Spread, put};
use super::step::{Stage, Stream};
use super::{Top, burst_bytes};
use crate::nests::Side;
use crate::tiling::Part;

/// For an append: how many items have been stored, and how many this tile has.
pub struct Items([String; 2]);

impl Top<'_> {
    /// Gives what it writes, and whether it is busy.
    pub(super) fn load(&mut self, stage: &Stage<'_>, part: &Part) -> (Stream, String) {
        put!(self.circuit, "// Load a tile of array {}.", part.array);
        let ((runs, has_more), reader) =
            (self.runs(stage, part, None, &stage.begins[part.level], "1'b0"), self.add_reader());
        let parameters = self.transfer_parameters(part);
        let lanes = parameters[0] / parameters[2];
        let [mask, position, busy] = [("mask", lanes as usize), ("position", 32), ("loading", 1)]
            .map(|(stem, bits)| self.circuit.declare(stem, bits));
        self.circuit.instance(
            Spread::Uniform,
            "tile_load",
            &parameters,
            &format!("clock, reset, {runs}, {reader}, {mask}, {position}, {busy}"),
        );
        let terms = lanes | stage.tiling.terms_of_beats(self.nests, part, false);
        (Stream { lanes, terms, mask, position, data: "m_axi_rdata".into() }, format!("{has_more} || {busy}"))
    }

    /// It waits while `others` are busy, and gives whether it is busy itself.
    pub(super) fn store(
        &mut self,
        stage: &Stage<'_>,
        part: &Part,
        stream: &Stream,
        items: Option<&Items>,
        others: &str,
    ) -> String {
        put!(self.circuit, "// Store a tile of array {}.", part.array);
        let ((runs, has_more), parameters) =
            (self.runs(stage, part, items, &stage.ends[part.level], others), self.transfer_parameters(part));
        let wires = [
            ("asks", 1),
            ("request", 40),
            ("sends", 1),
            ("beat", 9 * self.options.bus_bytes + 1),
            ("flows", 1),
            ("position", 32),
            ("storing", 1),
        ];
        let [asks, request, sends, beat, flows, position, busy] =
            wires.map(|(stem, bits)| self.circuit.declare(stem, bits));
        let (lanes, terms) =
            (parameters[0] / parameters[2], stage.tiling.terms_of_beats(self.nests, part, items.is_some()));
        let found = self.buffer(part, stream, [lanes, lanes | terms], &flows, &position);
        let ports = format!(
            "clock, reset, {runs}, {asks}, m_axi_awready, {request}, {sends}, m_axi_wready, {beat}, {flows}, {position}, {found}, {busy}"
        );
        self.circuit.instance(Spread::Uniform, "tile_store", &parameters, &ports);
        self.writers.push([asks, request, sends, beat]);
        format!("{has_more} || {busy}")
    }

    /// Hands each tile's `count` from its pipe, whose stage ends with `push`, to the stage that stores.
    pub(super) fn items(&mut self, stage: &Stage<'_>, count: &str, push: &str) -> Items {
        let [own, is_empty, is_full] =
            [("items", 32), ("is_empty", 1), ("is_full", 1)].map(|(stem, bits)| self.circuit.declare(stem, bits));
        self.circuit.instance(
            Spread::Uniform,
            "queue",
            &[32, 2],
            &format!("clock, reset, {push}, {}, {count}, {own}, {is_empty}, {is_full}", stage.end),
        );
        Items([self.circuit.state("stored", 32, &stage.restart, &stage.end, &format!("$ + {own}")), own])
    }

    fn transfer_parameters(&self, part: &Part) -> [i64; 3] {
        [self.options.bus_bytes, burst_bytes(self.options), self.nests.arrays[part.array].dtype.size()]
            .map(|own| own as i64)
    }

    /// The start and the length of a side, for a stage's tile.
    fn span(&mut self, stage: &Stage<'_>, side: &Side) -> [String; 2] {
        let offset = side.offset.map_or("32'd0".into(), |offset| self.circuit.size(&self.nests.graph, offset));
        let start = format!("{offset} + {}", stage.sum(0, &side.start, &Default::default()));
        let length = stage.sum(side.constant, &side.length, &Default::default());
        [self.circuit.define("side_start", 32, &start), self.circuit.define("side_length", 32, &length)]
    }

    /// The ports by which a template takes the runs of a part, if that `is_due`, and whether any is left.
    fn runs(
        &mut self,
        stage: &Stage<'_>,
        part: &Part,
        items: Option<&Items>,
        is_due: &str,
        waits: &str,
    ) -> (String, String) {
        let (nests, slot, first) = (self.nests, self.slot(stage, part), stage.tiling.first_of_run(self.nests, part));
        let mut spans: Vec<_> = part.sides.iter().map(|side| self.span(stage, side)).collect();
        let mut lengths: Vec<_> = part.sides.iter().flat_map(Side::axes).map(|axis| &stage.lengths[&axis]).collect();
        if let Some(Items(own)) = items {
            spans[0] = own.clone();
            lengths.push(&own[1]);
        }
        let (circuit, size) = (&mut self.circuit, nests.arrays[part.array].dtype.size());
        let [has_more, valid] = ["has_runs", "run_valid"].map(|stem| circuit.name(stem));
        put!(circuit, "logic {has_more}, {valid};");
        // A run passes through a register, since its address takes much of a cycle.
        let (ready, is_free) = (circuit.declare("run_ready", 1), circuit.declare("run_free", 1));
        put!(circuit, "assign {is_free} = !{valid} || {ready};");
        let taken = circuit.define("run_taken", 1, &format!("{has_more} && {is_free} && !({waits})"));
        let loops: Vec<_> = spans
            .iter()
            .zip(&part.sides)
            .take(first)
            .map(|([_, length], side)| (1, length.clone(), stage.tiling.length_of(side)))
            .collect();
        let (counts, ends) = circuit.counters(&stage.start, &taken, &loops);
        let (mut element, mut position) = ("32'd0".to_owned(), slot);
        for (at, ([start, _], &stride)) in
            spans.iter().zip(nests.in_memory(part.array).expect("it moves").1).enumerate()
        {
            let count = counts.get(at).map_or("32'd0", String::as_str);
            element += &format!(" + ({start} + {count}) * {}", circuit.size(&nests.graph, stride));
            position += &format!(" + {count} * {}", part.pitches[at]);
        }
        let start = circuit.define("run_start", 32, &format!("address_{} + ({element}) * {size}", part.array));
        let bytes = format!("{} * {}", spans[first][1], part.pitches[first] * size as i64);
        let [start, bytes, position] =
            [start, bytes, position].map(|value| circuit.state("run", 32, "1'b0", &is_free, &value));
        let begins = lengths
            .into_iter()
            .fold(format!("{} && {is_due}", stage.start), |all, length| format!("{all} && {length} != 0"));
        circuit.drive(&has_more, &format!("reset || {taken} && {}", ends[0]), &begins, "1'b1");
        circuit.drive(&valid, "reset", &is_free, &taken);
        (format!("{valid}, {ready}, {start}, {start} + {bytes}, {position}"), format!("{has_more} || {valid}"))
    }
}
