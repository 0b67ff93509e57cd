//! Signals that know in which cycle they hold their values, and the text that defines them.
//!
//! A pipe is scheduled as it is written: each unit takes its operands in the cycle of the latest, and the others are delayed.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::expression::Id;

/// The logic that one cycle may hold. A choice counts as 1, and an addition as 3.
const MOST_LOGIC: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// It does not change during a step, once it has had its cycles to settle.
    Steady,
    Uniform,
    /// Each lane has its own.
    Lanes,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    pub bits: usize,
    pub spread: Spread,
    pub cycle: i64,
    /// The logic between it and the last register.
    pub logic: u32,
    /// Whether its delays are cleared by a reset.
    pub is_control: bool,
}

#[derive(Default)]
pub struct Circuit {
    pub text: String,
    pub templates: BTreeSet<&'static str>,
    pub steady: FxHashMap<Id, Signal>,
    /// Of the pipe in hand: its lanes, what each holds, and what lets it move.
    pub lanes: i64,
    lane_text: String,
    pub enable: String,
    delays: FxHashMap<String, String>,
    names: usize,
}

/// Adds a line of text to a circuit.
macro_rules! put {
    ($circuit:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $circuit.line($crate::verilog::circuit::Spread::Uniform, &line)
    }};
}
pub(crate) use put;

impl std::fmt::Display for Signal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Signal {
    /// Straight from a register, in a pipe's first cycle.
    pub fn new(name: impl Into<String>, bits: usize, spread: Spread) -> Self {
        Self { name: name.into(), bits, spread, cycle: 0, logic: 0, is_control: false }
    }
}

impl Circuit {
    pub fn line(&mut self, spread: Spread, line: &str) {
        let (text, indent) =
            if spread == Spread::Lanes { (&mut self.lane_text, "    ") } else { (&mut self.text, "  ") };
        text.extend([indent, line, "\n"]);
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}_{}", self.names)
    }

    /// A wire that all lanes share.
    pub fn define(&mut self, stem: &str, bits: usize, value: &str) -> String {
        let name = self.name(stem);
        put!(self, "wire [{}:0] {name} = {value};", bits - 1);
        name
    }

    /// The same, for one that is driven later.
    pub fn declare(&mut self, stem: &str, bits: usize) -> String {
        let name = self.name(stem);
        put!(self, "wire [{}:0] {name};", bits - 1);
        name
    }

    /// A register that is zero after `clear`, and takes `value` where `condition` holds. Both call it `$`.
    pub fn state(&mut self, stem: &str, bits: usize, clear: &str, condition: &str, value: &str) -> String {
        let name = self.name(stem);
        put!(self, "logic [{}:0] {name};", bits - 1);
        self.drive(&name, clear, &condition.replace('$', &name), &value.replace('$', &name));
        name
    }

    pub fn drive(&mut self, name: &str, clear: &str, condition: &str, value: &str) {
        put!(self, "always_ff @(posedge clock) if ({clear}) {name} <= '0; else if ({condition}) {name} <= {value};");
    }

    pub fn instance(&mut self, spread: Spread, template: &'static str, parameters: &[i64], ports: &str) {
        let (name, listed) =
            (self.name(template), parameters.iter().map(i64::to_string).collect::<Vec<_>>().join(", "));
        let parameters = if listed.is_empty() { listed } else { format!(" #({listed})") };
        self.templates.insert(template);
        self.line(spread, &format!("girih_{template}{parameters} {name} ({ports});"));
    }

    /// Gives its value, and whether that is its last. `most` bounds the extent.
    pub fn counter(&mut self, step: i64, most: i64, [clear, advance, extent]: [&str; 3]) -> [String; 2] {
        let (value, last) = (self.declare("count", 32), self.declare("last", 1));
        let bits = (most - 1).max(1).ilog2() + 1;
        self.instance(
            Spread::Uniform,
            "counter",
            &[bits.into(), step],
            &format!("clock, {clear}, {advance}, {extent}, {value}, {last}"),
        );
        [value, last]
    }

    /// Counters, each by a step below an extent with a bound, the last fastest. Gives their values, and for each, and once
    /// more, whether it and all that are faster are at their last.
    pub fn counters(&mut self, clear: &str, advance: &str, loops: &[(i64, String, i64)]) -> (Vec<String>, Vec<String>) {
        let (mut values, mut ends) = (Vec::new(), vec!["1'b1".to_owned()]);
        for (step, extent, most) in loops.iter().rev() {
            let [value, last] = self.counter(*step, *most, [clear, &format!("{advance} && {}", ends[0]), extent]);
            values.insert(0, value);
            ends.insert(0, self.define("ends", 1, &format!("{last} && {}", ends[0])));
        }
        (values, ends)
    }

    /// Ends a pipe.
    pub fn close_lanes(&mut self) {
        let (name, text) = (self.name("lanes"), std::mem::take(&mut self.lane_text));
        if !text.is_empty() {
            put!(self, "for (genvar lane = 0; lane < {}; lane++) begin : {name}\n{text}  end", self.lanes);
        }
        self.delays.clear();
    }

    pub fn enable_of(&self, spread: Spread) -> &str {
        if spread == Spread::Steady { "1'b1" } else { &self.enable }
    }

    /// The same value a cycle later.
    pub fn later(&mut self, signal: &Signal) -> Signal {
        let name = self.delays.get(&signal.name).cloned().unwrap_or_else(|| {
            let (name, reset) = (self.name("held"), if signal.is_control { "if (reset) $ <= '0; else " } else { "" });
            let update =
                format!("{}if ({}) {name} <= {signal};", reset.replace('$', &name), self.enable_of(signal.spread));
            self.line(
                signal.spread,
                &format!("logic [{}:0] {name}; always_ff @(posedge clock) {update}", signal.bits - 1),
            );
            self.delays.insert(signal.name.clone(), name.clone());
            name
        });
        Signal { name, cycle: signal.cycle + 1, logic: 0, ..signal.clone() }
    }

    pub fn at(&mut self, signal: &Signal, cycle: i64) -> Signal {
        let due = if signal.spread == Spread::Steady { 0 } else { cycle - signal.cycle };
        (0..due).fold(signal.clone(), |own, _| self.later(&own))
    }

    /// What the signal was some cycles ago, as a value of this one.
    pub fn past(&mut self, signal: &Signal, cycles: i64) -> Signal {
        Signal { cycle: signal.cycle, ..self.at(signal, signal.cycle + cycles) }
    }

    /// The operands in the first cycle that has room for this much more logic, and a signal with their timing.
    pub fn aligned(&mut self, operands: &[&Signal], logic: u32) -> (Vec<Signal>, Signal) {
        let spread = operands.iter().map(|own| own.spread).max().unwrap_or(Spread::Steady);
        let timed = || operands.iter().filter(|own| own.spread != Spread::Steady || spread == Spread::Steady);
        let (mut cycle, mut before) = timed().map(|own| (own.cycle, own.logic)).max().unwrap_or_default();
        if before > 0 && before + logic > MOST_LOGIC {
            (cycle, before) = (cycle + 1, 0);
        }
        let operands = operands.iter().map(|own| self.at(own, cycle)).collect();
        (operands, Signal { cycle, logic: before + logic, ..Signal::new("", 1, spread) })
    }

    /// Logic within a cycle. `$0` and so on stand for the operands.
    pub fn wire(&mut self, bits: usize, logic: u32, operands: &[&Signal], value: &str) -> Signal {
        let (operands, timing) = self.aligned(operands, logic);
        let signal = Signal { name: self.name("value"), bits, ..timing };
        self.line(signal.spread, &format!("wire [{}:0] {signal} = {};", bits - 1, filled(value, &operands)));
        self.settled(signal)
    }

    /// Steady logic is cut by registers too, or it would set the clock's rate.
    fn settled(&mut self, signal: Signal) -> Signal {
        if signal.spread == Spread::Steady && signal.logic > 0 { self.later(&signal) } else { signal }
    }

    /// A pipelined template, whose ports are the clock, the enable, the operands and the result.
    pub fn unit(
        &mut self,
        template: &'static str,
        parameters: &[i64],
        cycles: i64,
        bits: usize,
        operands: &[&Signal],
    ) -> Signal {
        let (operands, timing) = self.aligned(operands, MOST_LOGIC - 2);
        let signal = Signal { name: self.name("value"), bits, cycle: timing.cycle + cycles, logic: 0, ..timing };
        let names: Vec<_> = operands.iter().chain([&signal]).map(Signal::to_string).collect();
        self.line(signal.spread, &format!("wire [{}:0] {signal};", bits - 1));
        self.instance(
            signal.spread,
            template,
            parameters,
            &format!("clock, {}, {}", self.enable_of(signal.spread), names.join(", ")),
        );
        signal
    }

    /// The values of so many lanes, side by side.
    pub fn packed(&mut self, signal: &Signal, lanes: i64) -> Signal {
        let (bits, all) = (signal.bits, signal.bits * lanes as usize);
        let name = match signal.spread {
            Spread::Lanes => self.declare("vector", all),
            _ => self.define("vector", all, &format!("{{{lanes}{{{signal}}}}}")),
        };
        if signal.spread == Spread::Lanes {
            self.line(Spread::Lanes, &format!("assign {name}[lane*{bits}+:{bits}] = {signal};"));
        }
        Signal { name, bits: all, spread: signal.spread.min(Spread::Uniform), ..signal.clone() }
    }

    /// Each lane's element of a vector.
    pub fn unpacked(&mut self, vector: &Signal, bits: usize, stride: usize) -> Signal {
        let spread = if vector.bits > stride { Spread::Lanes } else { vector.spread };
        let start = if spread == Spread::Lanes { format!("lane*{stride}") } else { "0".into() };
        self.wire(bits, 0, &[&Signal { spread, ..vector.clone() }], &format!("$0[{start}+:{bits}]"))
    }
}

fn filled(template: &str, operands: &[Signal]) -> String {
    operands
        .iter()
        .enumerate()
        .rev()
        .fold(template.into(), |text, (at, own)| text.replace(&format!("${at}"), &own.name))
}
