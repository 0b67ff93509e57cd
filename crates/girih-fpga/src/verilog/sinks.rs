//! What a pipe does with its values.
//!
//! A fold takes a vector in each cycle, although its combine takes several. So the total that it reads lacks the last few
//! updates. Either the loops keep the updates of one total that far apart, or those that it lacks are combined again, in a
//! window of delayed records that is outside the loop.

use super::circuit::{Signal, Spread, put};
use super::pipe::{Head, early};
use super::step::Stream;
use super::{Depth, Top};
use crate::nests::{Combine, Home, Sink};
use crate::tiling::divided_up;

/// The combination of the last few records of one total: whether it has any, whether any is fresh, and then its fields.
#[derive(Clone)]
struct Span(Vec<Signal>);

impl Span {
    fn of(head: &Head<'_>, record: Vec<Signal>) -> Self {
        Self([vec![head.valid.clone(), head.is_fresh.clone()], record].concat())
    }
}

impl Top<'_> {
    /// Gives a stream for each target, the count of an append, and the cycle in which the pipe writes.
    pub(super) fn sink(&mut self, head: &Head<'_>, mut values: Vec<Signal>) -> (Vec<Stream>, Option<String>, i64) {
        let (&Head { pipe, lanes, stage, .. }, mut appended) = (head, None);
        let (part, own) = (&stage.tiling.parts[lanes.parts[0]], values.split_off(pipe.values.len()).pop());
        let mut position = early(&mut self.circuit, 32, &head.counted(&lanes.position));
        let mut mask = head.is_kept_inside.clone();
        match (&pipe.sink, own) {
            (Sink::Append { .. }, Some(guard)) => {
                let count;
                (mask, position, count) = self.append(head, &guard, &position, &mut values);
                appended = Some(count);
            }
            (Sink::Keyed { combine, .. }, Some(key)) => {
                let swept = early(&mut self.circuit, 32, &head.swept);
                let key = self.circuit.wire(
                    32,
                    1,
                    &[&head.has_work, &key, &head.is_fresh, &swept],
                    "$0 ? $1[31:0] : $2 ? $3 : 32'd0",
                );
                position = self.circuit.wire(32, 6, &[&position, &key], &format!("$0 + $1 * {}", part.pitches[0]));
                values = self.fold(head, combine, &values, Some(&key));
            }
            (Sink::Fold(combine), _) => values = self.fold(head, combine, &values, None),
            (Sink::Scan(combine), _) => {
                (values, mask) = (self.fold(head, combine, &values, None), head.is_inside.clone())
            }
            _ => {}
        }

        let (signals, timing) =
            self.circuit.aligned(&[&mask, &position].into_iter().chain(&values).collect::<Vec<_>>(), 6);
        let (written, enable) = (lanes.written(pipe), self.circuit.enable.clone());
        let mask = self.circuit.packed(&signals[0], written);
        let mask = self.circuit.define("write_mask", written as usize, &format!("{enable} ? {mask} : '0"));
        let by_data = if matches!(pipe.sink, Sink::Append { .. } | Sink::Keyed { .. }) { part.pitches[0] } else { 0 };
        let mut streams = Vec::new();
        for ((value, &array), &part) in signals[2..].iter().zip(&pipe.targets).zip(&lanes.parts) {
            let (own, slot) = (&self.nests.arrays[array], self.slot(stage, &stage.tiling.parts[part]));
            if let Home::Register(number) = own.home {
                put!(self.circuit, "always_ff @(posedge clock) if ({mask}) register_{number} <= {value};");
            }
            let element =
                self.circuit.wire(8 * own.dtype.size(), 0, &[value], &format!("{}'($0)", 8 * own.dtype.size()));
            let data = self.circuit.packed(&element, written).name;
            streams.push(Stream {
                lanes: written,
                terms: by_data | stage.tiling.terms_of_position(&stage.tiling.parts[part], &lanes.position, lanes),
                mask: mask.clone(),
                position: format!("{slot} + {}", signals[1]),
                data,
            });
        }
        (streams, appended, timing.cycle)
    }

    /// Gives the mask and the position at which the items are written, and their count.
    fn append(
        &mut self,
        head: &Head<'_>,
        guard: &Signal,
        within: &Signal,
        values: &mut [Signal],
    ) -> (Signal, Signal, String) {
        let (&Head { pipe, lanes, stage, .. }, circuit) = (head, &mut self.circuit);
        let mut mask = Signal { is_control: true, ..circuit.wire(1, 1, &[&head.is_inside, guard], "$0 && $1") };
        let more = if lanes.vector.is_some() && pipe.kept.is_empty() {
            let (signals, timing) = circuit.aligned(&[&mask].into_iter().chain(&*values).collect::<Vec<_>>(), 8);
            let (keep, mut count) = (circuit.packed(&signals[0], lanes.count), String::new());
            let after = |name: String, bits: usize| Signal {
                cycle: timing.cycle + 2,
                ..Signal::new(name, bits, Spread::Uniform)
            };
            for (value, own) in values.iter_mut().zip(&signals[1..]) {
                let (items, kept) =
                    (circuit.packed(own, lanes.count), circuit.declare("kept", own.bits * lanes.count as usize));
                count = circuit.declare("kept_count", 32);
                let ports = format!("clock, {}, {keep}, {items}, {kept}, {count}", circuit.enable);
                circuit.instance(Spread::Uniform, "compactor", &[own.bits as i64, lanes.count], &ports);
                *value = circuit.unpacked(&after(kept, items.bits), own.bits, own.bits);
            }
            let count = circuit.wire(32, 1, &[&after(count, 32), &head.valid], "$1 ? $0 : 32'd0");
            mask = circuit.wire(1, 3, &[&Signal { spread: Spread::Lanes, ..count.clone() }], "$0 > lane");
            count
        } else {
            let ends = pipe
                .kept
                .iter()
                .map(|&axis| format!(" && {} + {} >= {}", head.index[&axis], lanes.along(axis), stage.lengths[&axis]));
            let ends_item = early(circuit, 1, &format!("1'b1{}", ends.collect::<String>()));
            circuit.wire(32, 1, &[&head.has_work, guard, &ends_item], "32'($0 && $1 && $2)")
        };
        let count = circuit.state("appended", 32, &stage.start, &circuit.enable.clone(), &format!("$ + {more}"));
        let before = Signal { cycle: more.cycle, ..Signal::new(&count, 32, Spread::Uniform) };
        let position = circuit.wire(
            32,
            6,
            &[within, &before],
            &format!("$0 + $1 * {}", stage.tiling.parts[lanes.parts[0]].pitches[0]),
        );
        (mask, position, count)
    }

    /// The totals after each record.
    fn fold(&mut self, head: &Head<'_>, combine: &Combine, values: &[Signal], key: Option<&Signal>) -> Vec<Signal> {
        let (&Head { pipe, lanes, stage, .. }, graph) = (head, &self.nests.graph);
        let identity: Vec<_> = combine.identity.iter().map(|&own| self.circuit.steady(graph, own)).collect();
        let mut record = self.or_identity(&head.is_inside, values, &identity);
        if lanes.written(pipe) < lanes.count {
            let vectors: Vec<_> =
                record.iter().map(|field| (self.circuit.packed(field, lanes.count), field.bits)).collect();
            let mut lane = |at: usize| {
                vectors
                    .iter()
                    .map(|(own, bits)| self.circuit.wire(*bits, 0, &[own], &format!("$0[{}+:{bits}]", at * bits)))
                    .collect()
            };
            let records = (0..lanes.count as usize).map(&mut lane).collect();
            record = self.tree(combine, records);
        }
        let (mut row, mut rows) = ("32'd0".to_owned(), 1);
        for &axis in pipe.kept.iter().rev() {
            row += &format!(" + {} / {} * {rows}", head.index[&axis], lanes.along(axis));
            rows *= divided_up(stage.tiling.sizes[&axis], lanes.along(axis));
        }
        let (mut row, mut is_fresh) = (early(&mut self.circuit, 32, &row), head.is_fresh.clone());
        if let Some(key) = key {
            row = self.circuit.wire(32, 6, &[&row, key], &format!("$0 + $1 * {rows}"));
        }
        let latency = Depth::of(self.nests, pipe).combine;
        if rows < latency {
            let (tags, count) = ([&head.valid, &row, &is_fresh], divided_up(latency, rows));
            (record, is_fresh) = match key {
                Some(_) => self.window(combine, &identity, &record, tags, (1..count).map(|turn| turn * rows).collect()),
                None => self.doubled_window(combine, &identity, Span::of(head, record), rows, count),
            };
        }

        // The row is named a cycle before its total is used.
        let (_, timing) = self.circuit.aligned(&record.iter().collect::<Vec<_>>(), 8);
        let cycle = timing.cycle.max(row.cycle + 2).max(is_fresh.cycle + 1);
        let [valid, row] = [&head.valid, &row].map(|own| self.circuit.at(own, cycle - 1));
        let spread = if lanes.written(pipe) > 1 { Spread::Lanes } else { Spread::Uniform };
        let (mut earlier, mut updates) = (Vec::new(), Vec::new());
        for field in &record {
            let [total, updated] = ["total", "updated"].map(|stem| self.circuit.name(stem));
            self.circuit.line(spread, &format!("wire [{}:0] {total}, {updated};", field.bits - 1));
            let ports = format!("clock, reset, {}, {valid}, {row}, {updated}, {total}", self.circuit.enable);
            self.circuit.instance(spread, "accumulator", &[field.bits as i64, rows * pipe.keys(), latency], &ports);
            earlier.push(Signal { cycle, ..Signal::new(total, field.bits, spread) });
            updates.push(updated);
        }
        let goes_on = self.circuit.wire(1, 0, &[&is_fresh], "!$0");
        let earlier = self.or_identity(&goes_on, &earlier, &identity);
        let totals = self.circuit.combine(graph, combine, [&earlier, &record]);
        for (updated, total) in updates.iter().zip(&totals) {
            assert_eq!(total.cycle, cycle + latency, "a fold's loop takes the time of its combine");
            self.circuit.line(spread, &format!("assign {updated} = {total};"));
        }
        totals
    }

    fn or_identity(&mut self, holds: &Signal, record: &[Signal], identity: &[Signal]) -> Vec<Signal> {
        record
            .iter()
            .zip(identity)
            .map(|(own, other)| self.circuit.wire(own.bits, 1, &[holds, own, other], "$0 ? $1 : $2"))
            .collect()
    }

    /// Combines neighbours, level by level.
    fn tree(&mut self, combine: &Combine, mut records: Vec<Vec<Signal>>) -> Vec<Signal> {
        while records.len() > 1 {
            let mut pair = |pair: &[Vec<Signal>]| match pair {
                [earlier, later] => {
                    let (fields, _) = self.circuit.aligned(&earlier.iter().chain(later).collect::<Vec<_>>(), 7);
                    self.circuit.combine(&self.nests.graph, combine, fields.split_at(earlier.len()).into())
                }
                _ => pair[0].clone(),
            };
            records = records.chunks(2).map(&mut pair).collect();
        }
        records.remove(0)
    }

    /// The same as a [`window`](Self::window) of `count` records that are `spacing` cycles apart and all of one row. Each span is
    /// made of two of half its length, so a slow combine is needed a few times and not once for each of its cycles.
    fn doubled_window(
        &mut self,
        combine: &Combine,
        identity: &[Signal],
        mut span: Span,
        spacing: i64,
        count: i64,
    ) -> (Vec<Signal>, Signal) {
        let mut all = None;
        for length in (0..=count.ilog2()).map(|power| 1 << power) {
            if count & length != 0 {
                let so_far = count % length * spacing;
                all = Some(
                    all.map_or_else(|| span.clone(), |later| self.joined(combine, identity, &span, &later, so_far)),
                );
            }
            if 2 * length <= count {
                span = self.joined(combine, identity, &span, &span, length * spacing);
            }
        }
        let Span(mut signals) = all.expect("the count is positive");
        (signals.split_off(2), signals.remove(1))
    }

    /// `later`, after what `earlier` was so many cycles ago.
    fn joined(&mut self, combine: &Combine, identity: &[Signal], earlier: &Span, later: &Span, cycles: i64) -> Span {
        let (now, _) = self.circuit.aligned(&later.0.iter().collect::<Vec<_>>(), 8);
        let then: Vec<_> = earlier.0.iter().map(|own| self.circuit.past(own, cycles)).collect();
        let is_fresh = self.circuit.wire(1, 1, &[&now[1], &then[0], &then[1]], "$0 || $1 && $2");
        let fields = vec![self.or_identity(&then[0], &then[2..], identity), now[2..].to_vec()];
        Span([vec![now[0].clone(), is_fresh], self.tree(combine, fields)].concat())
    }

    /// A record combined with those of the same row that came so many cycles before, and whether any of them is fresh.
    fn window(
        &mut self,
        combine: &Combine,
        identity: &[Signal],
        record: &[Signal],
        tags: [&Signal; 3],
        distances: Vec<i64>,
    ) -> (Vec<Signal>, Signal) {
        let (now, _) = self.circuit.aligned(&tags.into_iter().chain(record).collect::<Vec<_>>(), 8);
        let (mut records, mut is_fresh) = (vec![now[3..].to_vec()], now[2].clone());
        for distance in distances {
            let then: Vec<_> = now.iter().map(|own| self.circuit.past(own, distance)).collect();
            let matches = self.circuit.wire(1, 3, &[&then[0], &then[1], &now[1]], "$0 && $1 == $2");
            is_fresh = self.circuit.wire(1, 1, &[&is_fresh, &matches, &then[2]], "$0 || $1 && $2");
            records.insert(0, self.or_identity(&matches, &then[3..], identity));
        }
        (self.tree(combine, records), is_fresh)
    }
}
