//! Advice as a compiler prints its remarks: a place, the line of source, and notes.

use std::fmt::{self, Display, Formatter};

use super::{Advice, Dependence, Divergence, LoopAdvice, Placement, TransformationKind};
use crate::analysis::Pattern;
use crate::syntax::printable;

/// Each of these prints as it is spelled in JSON.
macro_rules! spelled_as_in_json {
    ($($name:ty),*) => {$(
        impl Display for $name {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                formatter.write_str(serde_json::to_string(self).map_err(|_| fmt::Error)?.trim_matches('"'))
            }
        }
    )*};
}

spelled_as_in_json!(Pattern, Placement, Divergence, TransformationKind);

impl Display for Advice {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        for advice in &self.loops {
            advice.remarks(&self.file).iter().try_for_each(|line| writeln!(formatter, "{}", printable(line)))?;
            writeln!(formatter)?;
        }
        let count = |test: &dyn Fn(&&LoopAdvice) -> bool| self.loops.iter().filter(test).count();
        let (parallel, device) =
            (count(&|own| own.pattern != Pattern::Sequential), count(&|own| own.placement == Placement::Device));
        match self.loops.len() {
            0 => writeln!(formatter, "{}: no loops", printable(&self.file)),
            all => writeln!(
                formatter,
                "{}: {parallel} of {all} loop{} parallel, {device} for a device",
                printable(&self.file),
                if all > 1 { "s" } else { "" }
            ),
        }
    }
}

impl LoopAdvice {
    fn remarks(&self, file: &str) -> Vec<String> {
        // A macro may have moved the keyword, or may hide it.
        let keyword_at = |at: usize| {
            Some((
                at,
                ["for", "while", "do"]
                    .into_iter()
                    .find(|own| self.source.get(at..).is_some_and(|rest| rest.starts_with(own)))?
                    .len(),
            ))
        };
        let indent = self.source.len() - self.source.trim_start().len();
        let (column, length) =
            keyword_at(self.column).or((indent..self.source.len()).find_map(keyword_at)).unwrap_or((indent, 1));
        let (gutter, before) = (" ".repeat(self.line.to_string().len()), &self.source[..column]);
        let blank: String = before.chars().map(|letter| if letter == '\t' { letter } else { ' ' }).collect();
        let Self { line, function, pattern, placement, measures, .. } = self;
        let mut lines = vec![
            format!("{file}:{line}:{}: in {function}: {pattern}, for the {placement}", blank.len() + 1),
            format!(" {line} | {}", self.source.trim_end()),
            format!(
                " {gutter} | {blank}{} {}",
                "^".repeat(length),
                self.reason.split("; assumes that").next().unwrap_or_default()
            ),
        ];
        let mut notes: Vec<_> = self.dependence.iter().map(vectors).collect();
        notes.extend(self.assumptions.iter().map(|assumption| format!("assumes that {assumption}")));
        let growth = if measures.intensity_grows { " and growing with the sizes" } else { "" };
        let cause = measures.divergence_line.map_or(String::new(), |line| format!(" (line {line})"));
        notes.push(format!(
            "parallelism: {}; intensity: {} operations a byte{growth}; divergence: {}{cause}",
            measures.parallelism, measures.intensity, measures.divergence
        ));
        notes.push(format!("{placement}: {}", self.placement_reason));
        notes.extend(self.transformations.iter().map(|own| format!("{}: {}", own.kind, own.detail)));
        notes.extend(self.pipeline.iter().map(|own| format!("hybrid pipeline: {}", own.detail)));
        notes.extend(self.course.iter().map(|course| format!("last call: {course}")));
        lines.extend(notes.into_iter().map(|note| format!(" {gutter} = {note}")));
        lines
    }
}

fn vectors(dependence: &Dependence) -> String {
    let distances: Vec<_> =
        dependence.distance.iter().map(|own| own.map_or("*".into(), |own| own.to_string())).collect();
    format!("direction ({}), distance ({})", dependence.direction.join(", "), distances.join(", "))
}
