//! A verdict in words.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::listed;
use crate::analysis::{Analysis, Blocker, Fold, Pattern, Role, Test};
use crate::model::{Language, Loop, Operator};

/// Why one iteration must wait for another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependence {
    /// `flow` for a write and then a read, `anti` for a read and then a write, or `output` for two writes.
    pub kind: &'static str,
    /// The access in the earlier iteration.
    pub source: Access,
    /// The access in the later one.
    pub sink: Access,
    /// For each loop around both, the outermost first: `<` if the sink's iteration is later, `=`, `>`, `<=`, `>=` or `*`.
    pub direction: Vec<&'static str>,
    /// For each of those loops, the number of iterations between the two, where that is fixed.
    pub distance: Vec<Option<i64>>,
}

/// One end of a dependence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// How the source spells it.
    pub text: String,
    /// Its line, from 1.
    pub line: usize,
    /// Whether it writes, and does not read.
    pub writes: bool,
}

pub(super) fn dependence(analysis: &Analysis, repeat: &Loop) -> Option<Dependence> {
    let depth = analysis.trace.loops[repeat.id].depth;
    let (ends, direction, distance) = match analysis.verdicts[repeat.id].blocker.clone()? {
        Blocker::Elements(own) => {
            (own.ends, own.directions, own.distances.iter().map(|own| own.map(|own| own as i64)).collect())
        }
        Blocker::Scalar { name, write, read } => {
            let ends = [(name.clone(), write, true), (name, read, false)];
            (ends, [vec!["="; depth], vec!["<"]].concat(), [vec![Some(0); depth], vec![Some(1)]].concat())
        }
        _ => return None,
    };
    let [source, sink] = ends.map(|(text, place, writes)| Access { text, line: place.line, writes });
    let kind = [["", "anti"], ["flow", "output"]][usize::from(source.writes)][usize::from(sink.writes)];
    Some(Dependence { kind, source, sink, direction, distance })
}

pub(super) fn reason(analysis: &Analysis, repeat: &Loop) -> String {
    let (verdict, function) = (&analysis.verdicts[repeat.id], &analysis.function);
    match (&verdict.blocker, dependence(analysis, repeat)) {
        (Some(blocker), Some(Dependence { kind, source, sink, .. })) => {
            let [earlier, later] = [&source, &sink].map(|own| format!("`{}` (line {})", own.text, own.line));
            let is_assumed = matches!(blocker, Blocker::Elements(own) if own.is_assumed);
            let (first, then) =
                (if source.writes { "writes" } else { "reads" }, if sink.writes { "overwrite" } else { "read" });
            let then = if is_assumed { format!("may {then}") } else { format!("{then}s") };
            format!("{kind} dependence: one iteration {first} {earlier}, which a later one {then} as {later}")
        }
        (Some(Blocker::Rebinding { name, place }), _) => {
            format!("`{name}` becomes another array at line {}", place.line)
        }
        (Some(Blocker::Effect { what, place }), _) => {
            format!("{what} at line {} may have effects that depend on their order", place.line)
        }
        (Some(Blocker::Exit { keyword, place }), _) => {
            format!("`{keyword}` at line {} can end it, so each iteration waits for the last", place.line)
        }
        (Some(_), _) => "its rounds cannot be counted beforehand".into(),
        (None, _) => {
            let mut parts = combinations(analysis, repeat);
            if verdict.pattern <= Pattern::Stencil {
                let proof = verdict.test.map_or(String::new(), |test| format!(" (by {})", name_of(test)));
                parts.insert(0, format!("no iteration touches what another writes{proof}"));
            }
            parts.extend(
                verdict
                    .neighbourhood
                    .map(|array| format!("each reads its neighbours in `{}`", function.name_of(array))),
            );
            parts.join("; ")
        }
    }
}

fn name_of(test: Test) -> &'static str {
    match test {
        Test::Gcd => "the GCD test",
        Test::Banerjee => "Banerjee's test",
        Test::Omega => "the exact integer test",
    }
}

fn noun(fold: Fold) -> &'static str {
    match fold {
        Fold::Of(Operator::Add) => "sum",
        Fold::Of(Operator::Multiply) => "product",
        Fold::Of(Operator::And | Operator::BitAnd) => "conjunction",
        Fold::Of(Operator::BitXor) => "parity",
        Fold::Of(_) => "disjunction",
        Fold::Extreme { is_least: true, .. } => "minimum",
        Fold::Extreme { .. } => "maximum",
    }
}

/// A clause for each thing that the iterations share.
fn combinations(analysis: &Analysis, repeat: &Loop) -> Vec<String> {
    let (verdict, function, mut parts) = (&analysis.verdicts[repeat.id], &analysis.function, Vec::new());
    for (&variable, role) in &analysis.scalars[repeat.id].roles {
        let filled = verdict.compactions.values().filter(|own| own.counter == variable);
        let (name, filled) = (function.name_of(variable), listed(filled.map(|own| function.name_of(own.array))));
        parts.push(match role {
            Role::Reduction(fold, companions)
                if !companions.is_empty()
                    || !analysis.scalars[repeat.id].companion_stores.is_empty()
                        && matches!(fold, Fold::Extreme { .. }) =>
            {
                let beside =
                    Some(listed(companions.iter().map(|&own| function.name_of(own)))).filter(|own| !own.is_empty());
                format!(
                    "`{name}` is a {}, and {} tells where (arg{})",
                    noun(*fold),
                    beside.unwrap_or("an element".into()),
                    &noun(*fold)[..3]
                )
            }
            Role::Reduction(fold, _) => format!("`{name}` is a {}", noun(*fold)),
            Role::Scan(_) if !filled.is_empty() => format!("`{name}` counts the items that go to {filled}, in order"),
            Role::Scan(fold) => format!("`{name}` is a running {}", noun(*fold)),
            Role::Induction => format!("`{name}` is an induction variable"),
            _ => continue,
        });
    }
    for (array, fold) in verdict.accumulations.values().copied().collect::<BTreeMap<_, _>>() {
        parts.push(format!("iterations meet in `{}` only to add to a {}", function.name_of(array), noun(fold)));
    }
    parts
}

pub(super) fn assumptions(analysis: &Analysis, repeat: &Loop) -> Vec<String> {
    let (verdict, function, mut found) = (&analysis.verdicts[repeat.id], &analysis.function, Vec::new());
    let mut others = BTreeMap::<_, Vec<_>>::new();
    for &[written, other] in &verdict.apart {
        match written == other {
            true => found.push(format!("the arrays that `{}` points to do not overlap", function.name_of(written))),
            false if other < written && verdict.apart.contains(&[other, written]) => {}
            false => others.entry(written).or_default().push(function.name_of(other)),
        }
    }
    let verb = if function.language == Language::C { "overlap (alias)" } else { "overlap" };
    found.extend(
        others
            .into_iter()
            .map(|(written, others)| format!("`{}` does not {verb} {}", function.name_of(written), listed(others))),
    );
    let mut numbers: BTreeSet<_> = crate::model::Mentions::of(&repeat.body).assigned.into_iter().collect();
    numbers
        .retain(|&own| verdict.is_parallel() && function.variables[own].is_assumed_number && !function.is_array(own));
    found.extend(numbers.into_iter().map(|own| format!("`{}` is a number, and not a row", function.name_of(own))));
    let wrapped: BTreeSet<_> = verdict.unwrapped.iter().map(|&(array, _)| function.name_of(array)).collect();
    let is_needed = verdict.is_parallel() && function.language == Language::Python && !wrapped.is_empty();
    found.extend(is_needed.then(|| format!("no subscript of {} is negative", listed(wrapped))));
    found
}
