//! All that a host must know to run a design, as Markdown.

use std::fmt::Write as _;

use crate::Design;
use crate::expression::{ArrayId, Id, Node};
use crate::nests::{Home, Port, Source};
use crate::words::{FIRST_FAULT, Holding, Word};

impl Design {
    pub(crate) fn register_map(&self) -> String {
        let (nests, bus) = (&self.nests, self.options.bus_bytes);
        let mut text = format!(
            "# Registers\n\nEach has 32 bits, on the AXI4-Lite port. A value of two has its low word first. Write the inputs, write 1 to the \
             control,\nand wait for its bit 1. Arrays are by rows, without gaps, little-endian, and start at multiples of {bus} bytes. A bool is a byte.\n\n\
             | offset | words | access | holds |\n|---|---|---|---|\n\
             | 0x000 | 1 | read, write | control: writing bit 0 starts a run; read, bit 0 is busy and bit 1 is done |\n\
             | 0x004 | 1 | read | the first fault, or 0 |\n| 0x008 | 2 | read | the cycles of the run |\n"
        );
        for (words, access) in [(&self.words.inputs, "read, write"), (&self.words.outputs, "read")] {
            for word in words {
                _ = writeln!(text, "| {:#05x} | {} | {access} | {} |", 4 * word.first, word.count, self.contents(word));
            }
        }
        let shapes = (0..nests.arrays.len()).filter_map(|array| nests.in_memory(array)).flat_map(|(shape, _)| shape);
        let steps = nests.graph.reached_by(shapes.copied(), |id| self.steps_before(id));
        let formulas: String = steps.into_iter().filter_map(|id| self.formula(id)).collect();
        if !formulas.is_empty() {
            text += &format!(
                "\nThe room that the arrays need follows from these. Where data decides a length, it is the greatest.\n\n{formulas}"
            );
        }
        text += "\n| fault | cause |\n|---|---|\n| 1 | the memory answered with an error |\n";
        for (number, fault) in nests.faults.iter().enumerate() {
            _ = writeln!(text, "| {} | {} |", number + FIRST_FAULT, fault.text.replace("{}", "…").replace('|', "\\|"));
        }
        text
    }

    fn contents(&self, word: &Word) -> String {
        let nests = &self.nests;
        match word.holds {
            Holding::Register(number) => {
                let name = self
                    .names(|port| matches!(port, Port::Scalar(id) if nests.graph[id].node == Node::Register(number)));
                format!("{}, as {}", name.unwrap_or_default(), nests.registers[number].dtype)
            }
            Holding::Address(array) => {
                let shape: Vec<_> =
                    nests.in_memory(array).into_iter().flat_map(|(shape, _)| shape).map(|&id| self.term(id)).collect();
                let is_fixed = matches!(nests.arrays[array].home, Home::Memory { contents: Some(_), .. });
                let source = if is_fixed { format!(", from `array_{array}.bin`") } else { String::new() };
                format!(
                    "the address of {}: {} [{}]{source}",
                    self.name_of(array),
                    nests.arrays[array].dtype,
                    shape.join(", ")
                )
            }
            Holding::Value(id) => {
                let of_result = |(at, port): (usize, &Port)| match *port {
                    Port::Scalar(own) => (own == id).then(|| format!("result {at}")),
                    Port::Array(array) => {
                        nests.in_memory(array)?.0.iter().position(|&own| own == id).map(|axis| match axis {
                            0 => format!("the length of result {at}"),
                            _ => format!("the length of result {at} along axis {axis}"),
                        })
                    }
                };
                let names: Vec<_> = nests.results.iter().enumerate().filter_map(of_result).collect();
                format!("{}, as {}", names.join(" and "), nests.graph[id].dtype)
            }
        }
    }

    fn names(&self, is_it: impl Fn(Port) -> bool) -> Option<String> {
        let results = self.nests.results.iter().enumerate().map(|(at, port)| (format!("result {at}"), *port));
        let all = self.nests.inputs.iter().cloned().chain(results);
        all.filter(|(_, port)| is_it(*port)).map(|(name, _)| name).reduce(|all, name| format!("{all} and {name}"))
    }

    pub(crate) fn name_of(&self, array: ArrayId) -> String {
        self.names(|port| matches!(port, Port::Array(own) if own == array)).unwrap_or(format!("array {array}"))
    }

    /// What a length is worked out from.
    fn steps_before(&self, id: Id) -> Vec<Id> {
        match self.nests.graph[id].node {
            Node::Register(number) if let Source::Step(bound) = self.nests.registers[number].source => {
                bound.into_iter().collect()
            }
            ref node => node.operands().into(),
        }
    }

    fn term(&self, id: Id) -> String {
        let given = self.nests.inputs.iter().find(|(_, port)| matches!(port, Port::Scalar(own) if *own == id));
        let constant = self.nests.graph.fixed(id).map(|value| value.to_string());
        constant.or(given.map(|(name, _)| name.clone())).unwrap_or(format!("n{id}"))
    }

    fn formula(&self, id: Id) -> Option<String> {
        let operands =
            self.steps_before(id).into_iter().map(|own| self.term(own)).reduce(|all, own| format!("{all}, {own}"))?;
        let function = match self.nests.graph[id].node {
            Node::Unary(op, _) => op.name(),
            Node::Binary(op, _) => op.name(),
            Node::Select(_) => "where",
            _ => return Some(format!("    n{id} = {operands}\n")),
        };
        Some(format!("    n{id} = {function}({operands})\n"))
    }
}
