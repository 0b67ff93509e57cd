//! What is told of each loop: its verdict in words, its measures, where it should run, and what would help.

mod fission;
mod measures;
mod pipelines;
mod reasons;
mod text;
mod transformations;

use serde::Serialize;

pub use self::measures::{ASSUMED_ROUNDS, Divergence, Measures, cost};
pub use self::pipelines::Pipeline;
pub use self::reasons::{Access, Dependence};
pub use self::transformations::{Transformation, TransformationKind};
use crate::analysis::{Analysis, Finder, Pattern};
use crate::model::{Loop, LoopId, loops_of};

/// With fewer iterations than this, most of a GPU is idle.
const LEAST_DEVICE_DEGREE: f64 = 1000.0;

/// The advice on some source. It prints as a compiler's remarks do.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("double.py");
/// std::fs::write(&path, "def double(x):\n    for i in range(len(x)):\n        x[i] = 2 * x[i]\n")?;
/// let advice = girih_advisor::advise(&path)?;
/// assert!(advice.to_string().contains("double.py:2:5: in double: map, for the device"));
/// assert!(advice.to_json().contains(r#""pattern": "map""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Advice {
    pub(crate) file: String,
    pub(crate) loops: Vec<LoopAdvice>,
}

/// The advice on one loop.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoopAdvice {
    /// The function that it is in, or `<module>`.
    pub function: String,
    /// The line of its keyword, from 1.
    pub line: usize,
    /// What it does.
    pub pattern: Pattern,
    /// Which processor its own parallelism suits.
    pub placement: Placement,
    /// Why it has that pattern, and what that assumes.
    pub reason: String,
    /// Why it suits that processor.
    pub placement_reason: String,
    /// What the pattern rests on, and the source does not promise.
    pub assumptions: Vec<String>,
    /// The dependence that keeps it sequential, if one does.
    pub dependence: Option<Dependence>,
    /// Its parallelism, arithmetic intensity and divergence.
    #[serde(flatten)]
    pub measures: Measures,
    /// What would help.
    pub transformations: Vec<Transformation>,
    /// How a device and the host could share the work.
    pub pipeline: Option<Pipeline>,
    #[serde(skip)]
    pub(crate) id: LoopId,
    #[serde(skip)]
    pub(crate) column: usize,
    #[serde(skip)]
    pub(crate) source: String,
    /// How the last call of a lifted function ran it.
    #[serde(skip)]
    pub(crate) course: Option<String>,
}

/// The processor that a loop suits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Placement {
    /// A GPU.
    Device,
    /// The CPU.
    Host,
}

impl Advice {
    /// In the order of their lines.
    pub fn loops(&self) -> &[LoopAdvice] {
        &self.loops
    }

    /// A list with an object for each loop.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.loops).expect("advice holds only text and numbers")
    }
}

/// `source` gives a line's text.
pub fn advise_on(analysis: &Analysis, source: &dyn Fn(usize) -> String) -> Vec<LoopAdvice> {
    let (finder, loops) = (&Finder::new(analysis), loops_of(&analysis.function.body));
    let mut placements = vec![(Placement::Host, String::new()); analysis.function.loop_count];
    let mut measured = Vec::new();
    for (at, repeat) in loops.iter().enumerate() {
        let measures = Measures::new(analysis, repeat);
        let is_around = |outer: &&&Loop| {
            placements[outer.id].0 == Placement::Device
                && loops_of(&outer.body).iter().any(|inner| inner.id == repeat.id)
        };
        placements[repeat.id] =
            place(analysis.verdicts[repeat.id].pattern, &measures, loops[..at].iter().find(is_around).copied());
        measured.push(measures);
    }
    let is_on_device = |repeat: &Loop| placements[repeat.id].0 == Placement::Device;
    let advice = |(repeat, measures): (&&Loop, Measures)| {
        let (assumptions, (placement, placement_reason)) =
            (reasons::assumptions(analysis, repeat), placements[repeat.id].clone());
        let assumed = assumptions.iter().map(|assumption| format!("; assumes that {assumption}"));
        LoopAdvice {
            function: analysis.function.name.clone(),
            line: repeat.place.line,
            pattern: analysis.verdicts[repeat.id].pattern,
            placement,
            reason: [reasons::reason(analysis, repeat)].into_iter().chain(assumed).collect(),
            placement_reason,
            dependence: reasons::dependence(analysis, repeat),
            measures,
            transformations: transformations::suggest(finder, repeat),
            pipeline: pipelines::propose(finder, repeat, &is_on_device),
            assumptions,
            id: repeat.id,
            column: repeat.place.column,
            source: source(repeat.place.line),
            course: None,
        }
    };
    loops.iter().zip(measured).filter(|(repeat, _)| !repeat.is_inlined).map(advice).collect()
}

/// Maps and stencils suit a device, unless they are short or their threads part ways. The other patterns have less and less
/// to do in parallel as they combine.
fn place(pattern: Pattern, measures: &Measures, around: Option<&Loop>) -> (Placement, String) {
    let line = around.map(|outer| outer.place.line);
    let (placement, reason) = match (pattern, line) {
        (Pattern::Map | Pattern::Stencil, Some(line)) => {
            (Placement::Device, format!("it adds to the threads of the loop at line {line}"))
        }
        (_, Some(line)) => (
            Placement::Host,
            format!("by itself; within the device's loop at line {line}, each thread runs it in turn"),
        ),
        (Pattern::Sequential, _) => (Placement::Host, "its iterations run one at a time".into()),
        (Pattern::Map | Pattern::Stencil, _)
            if measures.known_degree.is_some_and(|degree| degree < LEAST_DEVICE_DEGREE) =>
        {
            (Placement::Host, "it has too few iterations to fill a device".into())
        }
        (Pattern::Map | Pattern::Stencil, _) if measures.divergence == Divergence::High => {
            (Placement::Host, "a device's threads would mostly wait for one another".into())
        }
        (Pattern::Map | Pattern::Stencil, _) if measures.intensity < 1.0 => {
            (Placement::Device, "its iterations are many and alike; memory bounds it, so keep its arrays there".into())
        }
        (Pattern::Map | Pattern::Stencil, _) => (Placement::Device, "its iterations are many and alike".into()),
        _ => (Placement::Host, "ever fewer threads have work as the results are combined".into()),
    };
    (placement, reason)
}

/// Names in backquotes, joined as in a sentence.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.dedup();
    match names.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
