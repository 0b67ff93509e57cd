//! A design's stages, as text and as a block diagram.

use std::fmt::Write as _;

use crate::Design;
use crate::tiling::{Part, Tiling};

/// The size of a stage's box in the diagram, and of the gap after it.
const BOX: [usize; 2] = [300, 18];
const GAP: usize = 40;

impl Design {
    /// For each step, the lines of each stage.
    fn stages(&self) -> Vec<Vec<Vec<String>>> {
        let part = |verb: &str, part: &Part, tiling: &Tiling| {
            let lengths: Vec<_> = part.sides.iter().map(|side| tiling.length_of(side).to_string()).collect();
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
                let caches =
                    self.nests.cached(pipe).map(|read| format!("cache of {}", self.name_of(self.nests.read(read).0)));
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

    pub(crate) fn diagram(&self) -> String {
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
