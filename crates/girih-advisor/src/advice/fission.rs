//! Which statements of a sequential loop could have a parallel loop of their own.

use std::collections::BTreeSet;

use super::listed;
use super::transformations::is_bookkeeping;
use crate::analysis::{Access, Blocker, Constraint, Finder, Role};
use crate::model::{Loop, Mentions, loops_of};

/// The lines of a sequential loop's statements, by whether they could have a parallel loop of their own.
pub(super) struct Split {
    pub free: Vec<usize>,
    pub bound: Vec<usize>,
    /// Whether the free statements need nothing of the others.
    pub goes_first: bool,
    /// The scalars that pass from one part to the other.
    passed: String,
}

impl Split {
    pub fn describe(&self) -> String {
        if self.bound.is_empty() {
            let order: Vec<_> = self.free.iter().map(ToString::to_string).collect();
            return format!(
                "give each statement a loop of its own, in the order of lines {}, and all are parallel",
                order.join(", ")
            );
        }
        let kept =
            if self.passed.is_empty() { String::new() } else { format!(", keeping {} in an array", self.passed) };
        let order = if self.goes_first { "before" } else { "after" };
        format!(
            "move {} to a parallel loop {order} this one{kept}; only {} must stay sequential",
            lines(&self.free),
            lines(&self.bound)
        )
    }
}

pub(super) fn lines(numbers: &[usize]) -> String {
    let numbers: Vec<_> = numbers.iter().collect::<BTreeSet<_>>().into_iter().map(ToString::to_string).collect();
    format!("line{} {}", if numbers.len() > 1 { "s" } else { "" }, numbers.join(", "))
}

/// A statement must stay if it lies on a cycle of dependences that the loop carries. The others can go before or after those.
pub(super) fn fission(finder: &Finder<'_>, repeat: &Loop) -> Option<Split> {
    let (analysis, body) = (finder.analysis, &repeat.body);
    let is_divisible =
        matches!(analysis.verdicts[repeat.id].blocker, Some(Blocker::Elements(_) | Blocker::Scalar { .. }));
    if !is_divisible || repeat.range().is_none() || !Mentions::of(body).exits.is_empty() || body.len() > 64 {
        return None;
    }
    let parts: Vec<_> = body.chunks(1).map(Mentions::of).collect();
    let owner = |access: &Access| {
        parts.iter().position(|part| part.reads.iter().chain(&part.stores).any(|own| Some(own.id) == access.element))
    };
    // For each statement, a bit for each that must follow it.
    let (mut follows, mut passed) = (vec![0u64; parts.len()], Vec::new());
    for pair in finder.rivals(repeat.id) {
        let (first, second) = (owner(pair[0])?, owner(pair[1])?);
        let may_meet = |relation: Constraint| finder.separate(pair, repeat.id, &[relation]).is_none();
        follows[first] |=
            u64::from(may_meet(finder.ahead(repeat.id, 1)) || first < second && may_meet(finder.level(repeat.id)))
                << second;
    }
    for (first, second) in (0..parts.len()).flat_map(|first| (0..parts.len()).map(move |second| (first, second))) {
        for &variable in &parts[first].assigned {
            let is_private = matches!(analysis.scalars[repeat.id].roles.get(&variable), Some(Role::Private));
            let is_set_again = is_private
                && parts[second].assigned.contains(&variable)
                && loops_of(&body[second..=second])
                    .iter()
                    .any(|own| own.range().is_some_and(|range| range.index == variable));
            if (parts[second].used.contains(&variable) || !is_private && parts[second].assigned.contains(&variable))
                && (first < second || !is_private)
                && !is_set_again
            {
                follows[first] |= 1 << second;
                follows[second] |= u64::from(!is_private) << first;
                passed.push((variable, first, second));
            }
        }
    }
    for through in 0..parts.len() {
        let onwards = follows[through];
        follows.iter_mut().filter(|own| **own >> through & 1 == 1).for_each(|own| *own |= onwards);
    }
    let bound: Vec<_> = (0..parts.len()).filter(|&at| follows[at] >> at & 1 == 1).collect();
    if bound.is_empty() {
        let mut order: Vec<_> = (0..parts.len()).filter(|&at| !is_bookkeeping(&body[at])).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(follows[at].count_ones()));
        let free = order.into_iter().map(|at| body[at].place().line).collect();
        return Some(Split { free, bound, goes_first: true, passed: String::new() });
    }
    let is_work = |&at: &usize| {
        !is_bookkeeping(&body[at])
            && (!parts[at].stores.is_empty()
                || body[at].expressions().into_iter().any(|own| super::measures::cost(own) > 1.0))
    };
    let before = (0..parts.len()).filter(|&at| bound.iter().all(|&other| follows[other] >> at & 1 == 0));
    let after = (0..parts.len()).filter(|&at| bound.iter().all(|&other| follows[at] >> other & 1 == 0));
    let (free, goes_first) = [(before.collect::<Vec<_>>(), true), (after.collect(), false)]
        .into_iter()
        .find(|(own, _)| own.iter().any(is_work))?;
    // Statements that are free of the cycles may still depend on one another across iterations.
    let carries = analysis.verdicts[repeat.id]
        .conflicts
        .iter()
        .any(|pair| pair.iter().all(|&at| owner(&analysis.trace.accesses[at]).is_some_and(|own| free.contains(&own))));
    passed.retain(|(variable, first, second)| {
        free.contains(first) != free.contains(second) && analysis.function.variables[*variable].is_in_source
    });
    let lines_of = |chosen: &[usize]| {
        chosen
            .iter()
            .filter(|&&at| !is_bookkeeping(&body[at]) || bound.contains(&at))
            .map(|&at| body[at].place().line)
            .collect()
    };
    let passed = listed(passed.iter().map(|own| analysis.function.name_of(own.0)).collect::<BTreeSet<_>>());
    let split = Split { free: lines_of(&free), bound: lines_of(&bound), goes_first, passed };
    if carries { None } else { Some(split) }
}
