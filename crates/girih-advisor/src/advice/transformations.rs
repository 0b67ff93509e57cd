//! The changes that would help a loop. Each is suggested only where the dependences allow it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::fission::fission;
use super::listed;
use crate::analysis::{Access, Analysis, Blocker, Constraint, Finder, Pattern, Polynomial, Role};
use crate::model::{Block, Expression, Loop, LoopId, Mentions, Statement, VariableId, loops_of, walk};

/// A change to the source.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Transformation {
    /// Which one it is.
    pub kind: TransformationKind,
    /// What to do, and what it gains.
    pub detail: String,
}

/// The changes that the advisor knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TransformationKind {
    /// Exchanging a loop with the one inside it.
    Interchange,
    /// Making two loops of one.
    Fission,
    /// Making one loop of two.
    Fusion,
    /// Going through a nest block by block.
    Tiling,
    /// Giving each iteration, or each thread, a copy of its own.
    Privatisation,
}

pub(super) fn suggest(finder: &Finder<'_>, repeat: &Loop) -> Vec<Transformation> {
    use TransformationKind::*;
    let found = [
        (Privatisation, privatisation(finder.analysis, repeat)),
        (Interchange, interchange(finder, repeat)),
        (Fission, fission(finder, repeat).map(|split| split.describe())),
        (Fusion, fusion(finder, repeat)),
        (Tiling, tiling(finder, repeat)),
    ];
    found.into_iter().filter_map(|(kind, detail)| Some(Transformation { kind, detail: detail? })).collect()
}

/// Whether it only sets scalars from scalars, as around a loop that was given its count.
pub(super) fn is_bookkeeping(statement: &Statement) -> bool {
    matches!(statement, Statement::Assign { value, .. } if !value.any(&|part| matches!(part, Expression::Element(_) | Expression::Opaque(_))))
}

/// Whether nothing but its elements could keep the loop from being reordered.
fn is_movable(analysis: &Analysis, repeat: &Loop) -> bool {
    let is_ordered = |role: &Role| !matches!(role, Role::Private | Role::Reduction(..));
    matches!(analysis.verdicts[repeat.id].blocker, None | Some(Blocker::Elements(_)))
        && repeat.range().is_some_and(|range| range.step.as_integer().is_some())
        && Mentions::of(&repeat.body).exits.is_empty()
        && !analysis.scalars[repeat.id].roles.values().any(is_ordered)
}

/// The loop that is all of this one's body.
fn only_inner<'a>(analysis: &Analysis, repeat: &'a Loop) -> Option<&'a Loop> {
    let [Statement::Loop(inner)] = repeat.body.iter().filter(|own| !is_bookkeeping(own)).collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut bounds = analysis.trace.loops[inner.id].range.iter().flatten();
    let is_private = |variable: &VariableId| analysis.scalars[repeat.id].roles.get(variable) == Some(&Role::Private);
    let carries =
        analysis.scalars[inner.id].roles.iter().any(|(variable, role)| *role != Role::Private && is_private(variable));
    (is_movable(analysis, repeat)
        && is_movable(analysis, inner)
        && !carries
        && !bounds.any(|bound| analysis.trace.symbols.is_data(bound)))
    .then_some(inner)
}

/// Whether some dependence goes forwards in `outer` and backwards in `inner`.
fn crosses(finder: &Finder<'_>, outer: LoopId, inner: LoopId) -> bool {
    let analysis = finder.analysis;
    let may_cross = |pair: [usize; 2]| {
        finder
            .separate(
                pair.map(|at| &analysis.trace.accesses[at]),
                outer,
                &[finder.ahead(outer, 1), finder.ahead(inner, -1)],
            )
            .is_none()
    };
    analysis.verdicts[outer].conflicts.iter().copied().any(may_cross)
}

/// How many accesses would jump from row to row if `along` were the innermost loop.
fn strided(analysis: &Analysis, nest: LoopId, along: LoopId) -> usize {
    let symbols = &analysis.trace.symbols;
    let jumps = |access: &&Access| {
        access.subscripts.split_last().is_some_and(|(last, rest)| {
            rest.iter().any(|at| symbols.moves_with(at, along))
                || last.quotient(analysis.trace.loops[along].counter).as_constant().is_none()
        })
    };
    analysis.trace.accesses_of(nest).iter().filter(jumps).count()
}

fn interchange(finder: &Finder<'_>, repeat: &Loop) -> Option<String> {
    let (analysis, inner) = (finder.analysis, only_inner(finder.analysis, repeat)?);
    let is_level = |&pair: &[usize; 2]| {
        let pair = pair.map(|at| &analysis.trace.accesses[at]);
        finder.separate(pair, repeat.id, &[finder.ahead(repeat.id, 1), finder.ahead(inner.id, 1)]).is_some()
    };
    let (own, other) = (&analysis.verdicts[repeat.id], &analysis.verdicts[inner.id]);
    let gain = if !own.is_parallel() && other.is_parallel() && own.conflicts.iter().all(is_level) {
        "so that the parallel loop is outermost"
    } else if loops_of(&inner.body).is_empty()
        && strided(analysis, inner.id, repeat.id) < strided(analysis, inner.id, inner.id)
    {
        "so that the innermost loop goes along rows"
    } else {
        return None;
    };
    (!crosses(finder, repeat.id, inner.id))
        .then(|| format!("exchange it with the loop at line {}, {gain}", inner.place.line))
}

fn tiling(finder: &Finder<'_>, repeat: &Loop) -> Option<String> {
    let analysis = finder.analysis;
    let is_outermost = !loops_of(&analysis.function.body).iter().any(|outer| {
        only_inner(analysis, outer).is_some_and(|inner| inner.id == repeat.id && !crosses(finder, outer.id, inner.id))
    });
    let mut band = vec![repeat];
    while let Some(inner) = only_inner(analysis, band[band.len() - 1])
        .filter(|inner| !band.iter().any(|outer| crosses(finder, outer.id, inner.id)))
    {
        band.push(inner);
    }
    let (last, symbols) = (band[1..].last().filter(|_| is_outermost)?, &analysis.trace.symbols);
    let moves = |access: &Access, along: &Loop| access.subscripts.iter().any(|at| symbols.moves_with(at, along.id));
    let is_reused = |access: &&Access| {
        !moves(access, repeat) && band[1..].iter().any(|inner| moves(access, inner)) && access.subscripts.len() > 1
    };
    let reused: BTreeSet<_> = analysis
        .trace
        .accesses_of(repeat.id)
        .iter()
        .filter(is_reused)
        .map(|own| analysis.function.name_of(own.array))
        .collect();
    let gain = match band.iter().all(|along| strided(analysis, repeat.id, along.id) > 0) {
        _ if !reused.is_empty() => format!("each block of {} is used many times while it is in cache", listed(reused)),
        true if band.len() == 2
            && band.iter().all(|along| {
                analysis
                    .trace
                    .accesses_of(repeat.id)
                    .iter()
                    .any(|own| own.subscripts.last().is_some_and(|at| symbols.moves_with(at, along.id)))
            }) =>
        {
            "both rows and columns stay in cache".into()
        }
        _ => return None,
    };
    Some(format!("cut the loops at lines {} to {} into blocks, so that {gain}", repeat.place.line, last.place.line))
}

/// The loops that follow this one in its block, each with whether only bookkeeping lies before it.
pub(super) fn later_siblings<'a>(analysis: &'a Analysis, repeat: &Loop) -> Vec<(&'a Loop, bool)> {
    let mut blocks: Vec<&Block> = vec![&analysis.function.body];
    walk(&analysis.function.body, &mut |statement| blocks.extend(statement.blocks()));
    let is_it = |statement: &Statement| matches!(statement, Statement::Loop(own) if own.id == repeat.id);
    let rest =
        blocks.into_iter().find_map(|block| Some(&block[block.iter().position(is_it)? + 1..])).unwrap_or_default();
    let sibling = |(at, statement): (usize, &'a Statement)| match statement {
        Statement::Loop(own) => Some((own, rest[..at].iter().all(is_bookkeeping))),
        _ => None,
    };
    rest.iter().enumerate().filter_map(sibling).collect()
}

/// The arrays that both loops touch, and whether an iteration of the second needs a later one of the first.
pub(super) fn shared_arrays(
    finder: &Finder<'_>,
    [first, second]: [&Loop; 2],
    is_wanted: fn([&Access; 2]) -> bool,
) -> (BTreeSet<VariableId>, bool) {
    let trace = &finder.analysis.trace;
    let pairs = trace
        .accesses_of(first.id)
        .iter()
        .flat_map(|own| trace.accesses_of(second.id).iter().map(move |other| [own, other]));
    let pairs: Vec<_> = pairs
        .filter(|[own, other]| finder.analysis.aliases.within(second.id, own.array, other.array).is_some())
        .collect();
    let is_behind = [Constraint::below(&finder.gap_between(first.id, second.id), &Polynomial::default())];
    let waits = pairs
        .iter()
        .any(|&pair| pair.iter().any(|own| own.is_write) && finder.separate(pair, second.id, &is_behind).is_none());
    (pairs.into_iter().filter(|&pair| is_wanted(pair)).map(|[own, _]| own.array).collect(), waits)
}

fn fusion(finder: &Finder<'_>, repeat: &Loop) -> Option<String> {
    let (analysis, &(next, true)) = (finder.analysis, later_siblings(finder.analysis, repeat).first()?) else {
        return None;
    };
    let is_plain = |own: &Loop| analysis.verdicts[own.id].pattern <= Pattern::GroupBy && is_movable(analysis, own);
    let hands_on = analysis.scalars[repeat.id].roles.values().any(|role| *role != Role::Private);
    let waits_for_scalars = hands_on
        && analysis.scalars[repeat.id].roles.keys().any(|own| analysis.liveness.exposed[next.id].contains(own));
    if analysis.trace.loops[repeat.id].range != analysis.trace.loops[next.id].range
        || !is_plain(repeat)
        || !is_plain(next)
        || waits_for_scalars
    {
        return None;
    }
    let (arrays, waits) = shared_arrays(finder, [repeat, next], |_| true);
    let is_behind = [finder.gap_between(repeat.id, next.id)].map(|gap| Constraint::below(&Polynomial::default(), &gap));
    let trace = &analysis.trace;
    // The joined loop must stay parallel, too.
    let carries = trace
        .accesses_of(repeat.id)
        .iter()
        .flat_map(|own| trace.accesses_of(next.id).iter().map(move |other| [own, other]))
        .any(|pair| {
            pair[0].array == pair[1].array
                && pair.iter().any(|own| own.is_write)
                && finder.separate(pair, next.id, &is_behind).is_none()
        });
    let names = listed(arrays.iter().map(|&array| analysis.function.name_of(array)));
    (!arrays.is_empty() && !waits && !carries)
        .then(|| format!("join it with the loop at line {}, to go through {names} once", next.place.line))
}

fn privatisation(analysis: &Analysis, repeat: &Loop) -> Option<String> {
    let (verdict, function, trace) = (&analysis.verdicts[repeat.id], &analysis.function, &analysis.trace);
    if verdict.is_parallel() {
        let tables = listed(verdict.accumulations.values().map(|own| function.name_of(own.0)).collect::<BTreeSet<_>>());
        let mentions = Mentions::of(&repeat.body);
        let indices: Vec<_> =
            loops_of(&repeat.body).into_iter().chain([repeat]).filter_map(|own| Some(own.range()?.index)).collect();
        let is_named = |own: &VariableId| {
            function.variables[*own].is_in_source && !indices.contains(own) && mentions.uses_of(*own) > 0
        };
        let private = analysis.scalars[repeat.id]
            .roles
            .iter()
            .filter(|(own, role)| matches!(role, Role::Private | Role::Last) && is_named(own));
        return match (verdict.pattern, listed(private.map(|(&own, _)| function.name_of(own)))) {
            (Pattern::GroupBy, _) => Some(format!("give each thread its own {tables}, and combine those at the end")),
            (_, scalars) => (!scalars.is_empty()).then(|| format!("give each iteration its own {scalars}")),
        };
    }
    // Each read of a scratch array follows a write of the same elements in the same iteration.
    let (accesses, depth) = (trace.accesses_of(repeat.id), trace.loops[repeat.id].depth);
    let cover = |access: &Access| {
        let spans = |at: &Polynomial| {
            access.loops[depth + 1..]
                .iter()
                .find(|&&own| Polynomial::symbol(trace.loops[own].counter) == *at)
                .map(|&own| trace.loops[own].range.clone())
        };
        let is_fixed = |at: &Polynomial| trace.symbols.of(at).all(|symbol| symbol.depth <= depth);
        access
            .subscripts
            .iter()
            .map(|at| if is_fixed(at) { Some(vec![at.clone()]) } else { Some(spans(at)??.to_vec()) })
            .collect::<Option<Vec<_>>>()
    };
    let is_scratch = |&array: &VariableId| {
        let mut own = accesses.iter().filter(|access| access.array == array);
        let is_sure = |first: &&Access| {
            first.is_write
                && first.conditions.len()
                    <= accesses[0].conditions.len() + first.loops.len() - accesses[0].loops.len().min(first.loops.len())
        };
        own.next()
            .filter(is_sure)
            .and_then(cover)
            .is_some_and(|first| own.all(|later| cover(later).as_ref() == Some(&first)))
    };
    let arrays: BTreeSet<_> = verdict.conflicts.iter().map(|pair| trace.accesses[pair[0]].array).collect();
    let is_all = matches!(verdict.blocker, Some(Blocker::Elements(_))) && arrays.iter().all(is_scratch);
    is_all.then(|| {
        format!(
            "give each iteration its own {}, and the loop is parallel",
            listed(arrays.iter().map(|&array| function.name_of(array)))
        )
    })
}
