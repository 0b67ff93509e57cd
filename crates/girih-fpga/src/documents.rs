//! What is written beside a design's sources: its register map and its block diagram.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use girih_tile::{Error, Order, Result};

use crate::Design;
use crate::expression::{ArrayId, Node};
use crate::nests::{Home, Port};
use crate::tiling::{Access, Part};
use crate::words::{FIRST_FAULT, Holding};

/// The size of a stage's box in the diagram, and of the gap after it.
const BOX: [usize; 2] = [300, 18];
const GAP: usize = 40;

impl Design {
    /// Writes the sources, `registers.md`, `diagram.svg`, and the bytes of each array that is the same in every run. Sources
    /// of an earlier design that this one lacks are removed.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut files: Vec<_> =
            self.sources.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes())).collect();
        files.extend([
            ("registers.md".into(), self.register_map().into()),
            ("diagram.svg".into(), self.diagram().into()),
        ]);
        for (array, own) in self.nests.arrays.iter().enumerate() {
            let Home::Memory { contents: Some(tile), .. } = &own.home else { continue };
            let dense = crate::simulation::dense(tile, &girih_tile::Budget::unlimited())?;
            files.push((format!("array_{array}.bin"), dense.as_bytes(Order::RowMajor).expect("it is dense").into()));
        }
        let work = || {
            std::fs::create_dir_all(folder)?;
            let mut whole = Vec::new();
            for (name, bytes) in &files {
                let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
                let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
                file.write_all(bytes)?;
                whole.push((file, folder.join(name)));
            }
            whole.into_iter().try_for_each(|(file, path)| file.persist(path).map(drop))?;
            let stale = crate::verilog::template_files().filter(|name| files.iter().all(|(own, _)| own != name));
            stale.map(|name| folder.join(name)).filter(|path| path.exists()).try_for_each(std::fs::remove_file)
        };
        work().map_err(|error| Error::io(folder, error))
    }

    fn name_of(&self, array: ArrayId) -> String {
        let is_it = |port: &Port| matches!(port, Port::Array(own) if *own == array);
        let given = self.nests.inputs.iter().find(|(_, port)| is_it(port)).map(|(name, _)| name.clone());
        given
            .or(self.nests.results.iter().position(is_it).map(|at| format!("result {at}")))
            .unwrap_or(format!("array {array}"))
    }

    fn register_map(&self) -> String {
        let (nests, bus) = (&self.nests, self.options.bus_bytes);
        let mut text = format!(
            "# Registers\n\nEach has 32 bits, on the AXI4-Lite port. A value of two has its low word first. Write the inputs, write 1 to the \
             control,\nand wait for its bit 1. Arrays are by rows, without gaps, little-endian, and start at multiples of {bus} bytes. A bool is a byte.\n\n\
             | offset | words | access | holds |\n|---|---|---|---|\n\
             | 0x000 | 1 | read, write | control: writing bit 0 starts a run; read, bit 0 is busy and bit 1 is done |\n\
             | 0x004 | 1 | read | the first fault, or 0 |\n| 0x008 | 2 | read | the cycles of the run |\n"
        );
        let length = |&id: &usize| self.scalar_name(id);
        for (word, access) in self
            .words
            .inputs
            .iter()
            .map(|own| (own, "read, write"))
            .chain(self.words.outputs.iter().map(|own| (own, "read")))
        {
            let holds = match word.holds {
                Holding::Register(number) => {
                    let id = (0..nests.graph.size()).find(|&id| nests.graph[id].node == Node::Register(number));
                    format!("{}, as {}", id.as_ref().map(length).unwrap_or_default(), nests.registers[number].dtype)
                }
                Holding::Address(array) => {
                    let shape: Vec<_> =
                        nests.in_memory(array).into_iter().flat_map(|(shape, _)| shape).map(length).collect();
                    let is_fixed = matches!(nests.arrays[array].home, Home::Memory { contents: Some(_), .. });
                    let source = if is_fixed { format!(", from `array_{array}.bin`") } else { String::new() };
                    format!(
                        "the address of {}: {} [{}]{source}",
                        self.name_of(array),
                        nests.arrays[array].dtype,
                        shape.join(", ")
                    )
                }
                Holding::Value(id) => format!("{}, as {}", self.scalar_name(id), nests.graph[id].dtype),
            };
            _ = writeln!(text, "| {:#05x} | {} | {access} | {holds} |", 4 * word.first, word.count);
        }
        text += "\nA length that a filter decides needs room for all the items.\n\n| fault | cause |\n|---|---|\n| 1 | the memory answered with an error |\n";
        for (number, fault) in nests.faults.iter().enumerate() {
            _ = writeln!(text, "| {} | {} |", number + FIRST_FAULT, fault.text.replace("{}", "…").replace('|', "\\|"));
        }
        text
    }

    fn scalar_name(&self, id: usize) -> String {
        let (nests, is_it) = (&self.nests, |port: &Port| matches!(port, Port::Scalar(own) if *own == id));
        let given = nests.inputs.iter().find(|(_, port)| is_it(port)).map(|(name, _)| name.clone());
        let result = nests.results.iter().position(is_it).map(|at| format!("result {at}"));
        let of_axis = |array: ArrayId| {
            let axis = nests.in_memory(array)?.0.iter().position(|&extent| extent == id)?;
            let which = if axis == 0 { String::new() } else { format!(" along axis {axis}") };
            Some(format!("the length of {}{which}", self.name_of(array)))
        };
        let known = nests.graph.fixed(id).filter(|_| result.is_none()).map(|length| length.to_string());
        known.or(given).or(result).or_else(|| (0..nests.arrays.len()).find_map(of_axis)).unwrap_or_default()
    }

    /// For each step, the lines of each stage.
    fn stages(&self) -> Vec<Vec<Vec<String>>> {
        let part = |verb: &str, part: &Part, tiling: &crate::tiling::Tiling| {
            let lengths: Vec<_> =
                part.sides.iter().map(|side| side.length_at(|axis| tiling.sizes[&axis] as f64).to_string()).collect();
            let buffer = match part.slots {
                1 => "buffer".into(),
                2 => "double buffer".into(),
                slots => format!("{slots} buffers"),
            };
            format!("{verb} {} [{}], {buffer}", self.name_of(part.array), lengths.join(", "))
        };
        let mut steps = Vec::new();
        for (step, tiling) in self.nests.steps.iter().zip(&self.tilings) {
            let moves = |verb: &str, parts: &[usize]| {
                parts.iter().map(|&own| part(verb, &tiling.parts[own], tiling)).collect::<Vec<_>>()
            };
            let mut stages = vec![Vec::new(); tiling.stages];
            stages[0].extend(moves("load", &tiling.loads));
            for (pipe, lanes) in step.pipes.iter().zip(&tiling.pipes) {
                let sizes: Vec<_> = pipe.axes().map(|axis| tiling.sizes[&axis].to_string()).collect();
                let cached =
                    lanes.accesses.iter().zip(&pipe.reads).filter(|(access, _)| matches!(access, Access::Cache));
                let caches = cached.map(|(_, &read)| format!("cache of {}", self.name_of(self.nests.read(read).0)));
                let unit = format!("{} of [{}], {} lane(s)", pipe.template(), sizes.join(", "), lanes.count);
                stages[lanes.stage].extend([unit].into_iter().chain(caches));
            }
            stages[tiling.stages - 1].extend(moves("store", &tiling.stores));
            steps.push(stages);
        }
        steps
    }

    fn controller(&self, number: usize) -> String {
        format!("step {}: {}", number + 1, if self.options.metapipelining { "metapipeline" } else { "sequential" })
    }

    fn diagram(&self) -> String {
        let (steps, mut shapes, mut top) = (self.stages(), String::new(), GAP);
        for (number, stages) in steps.iter().enumerate() {
            let height = BOX[1] * (stages.iter().map(Vec::len).max().unwrap_or(0) + 1);
            _ = writeln!(
                shapes,
                r#"<text x="{GAP}" y="{}" font-weight="bold">{}</text>"#,
                top - 8,
                self.controller(number)
            );
            for (at, lines) in stages.iter().enumerate() {
                let (left, width, middle) = (GAP + at * (BOX[0] + GAP), BOX[0], top + height / 2);
                _ = writeln!(
                    shapes,
                    r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="6" fill="aliceblue" stroke="black"/>"#
                );
                for (row, line) in lines.iter().enumerate() {
                    let line = line.replace('&', "&amp;").replace('<', "&lt;");
                    _ = writeln!(
                        shapes,
                        r#"<text x="{}" y="{}">{line}</text>"#,
                        left + 8,
                        top + 4 + BOX[1] * (row + 1)
                    );
                }
                shapes.extend((at > 0).then(|| {
                    format!(r#"<path d="M{} {middle}h{GAP}m-8 -5l8 5l-8 5" fill="none" stroke="black"/>"#, left - GAP)
                }));
            }
            top += height + GAP;
        }
        let width = GAP + steps.iter().map(Vec::len).max().unwrap_or(0) * (BOX[0] + GAP);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" font-family=\"sans-serif\" font-size=\"12\">\n{shapes}</svg>\n"
        )
    }
}

impl std::fmt::Display for Design {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "a design in float32, with {} of {} bytes on the chip",
            self.on_chip_bytes(),
            self.options.on_chip_bytes
        )?;
        for (number, stages) in self.stages().iter().enumerate() {
            write!(formatter, "\n{}", self.controller(number))?;
            stages.iter().try_for_each(|lines| write!(formatter, "\n  {}", lines.join("; ")))?;
        }
        Ok(())
    }
}
