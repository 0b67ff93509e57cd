//! What a verdict takes for granted: that some arrays do not overlap, and that some subscripts are not negative.

use std::collections::{BTreeMap, BTreeSet};

use super::{Access, Finder, Polynomial, Verdict};
use crate::model::{Expression, Function, Language, Loop, Mentions, Origin, Statement, VariableId, walk};

impl Verdict {
    /// Notes the arrays that the verdict takes to be distinct, although the caller could make them overlap.
    pub(super) fn note_overlaps(&mut self, finder: &Finder<'_>, repeat: &Loop) {
        let (function, accesses) = (&finder.analysis.function, finder.analysis.trace.accesses_of(repeat.id));
        let mut allocated = BTreeMap::new();
        walk(&function.body, &mut |statement| {
            if let Some(array) = statement.assigned() {
                *allocated.entry(array).or_insert(true) &= matches!(statement, Statement::Allocate { .. });
            }
        });
        let is_new = |array: VariableId| {
            function.variables[array].origin == Origin::Local && allocated.get(&array) == Some(&true)
        };
        let is_restricted = |array: VariableId| {
            function.variables[array].is_exclusive && !matches!(function.variables[array].origin, Origin::Outer(_))
        };
        // A pointer to new memory that has been handed on may come back under any name but an unchanged parameter's.
        let escaped = escaped(function);
        let is_fixed = |array: VariableId| {
            let own = &function.variables[array];
            is_new(array) || own.is_exclusive || own.origin == Origin::Parameter && !allocated.contains_key(&array)
        };
        let is_sealed = |own: VariableId, other: VariableId| match is_new(own) {
            true => !escaped.contains(&own) || is_fixed(other),
            false => is_restricted(own),
        };
        let (mentions, mut arrays) =
            (Mentions::of(&repeat.body), BTreeSet::from_iter(accesses.iter().map(|own| own.array)));
        let is_global = |&own: &VariableId| {
            function.language == Language::C
                && matches!(function.variables[own].origin, Origin::Outer(_))
                && !function.is_array(own)
        };
        arrays.extend(mentions.used.iter().copied().filter(is_global));
        let stored = accesses.iter().filter(|access| access.is_write).map(|access| access.array);
        for written in stored.chain(mentions.assigned.iter().copied().filter(is_global)) {
            let type_of = |own: VariableId| (function.variables[own].is_integer, function.variables[own].bytes);
            let is_apart = |other: VariableId| match [written, other] {
                _ if other == written => !function.variables[written].is_indirect,
                both if both.iter().any(is_global) && type_of(written) != type_of(other) => true,
                both if both.iter().any(|&own| function.variables[own].is_indirect) => false,
                both => {
                    is_sealed(written, other)
                        || is_sealed(other, written)
                        || both.iter().all(|&own| function.variables[own].is_exclusive)
                }
            };
            let unknown = |&&other: &&VariableId| {
                other == written || finder.analysis.aliases.within(repeat.id, written, other).is_none()
            };
            self.apart.extend(
                arrays.iter().filter(|&&other| !is_apart(other)).filter(unknown).map(|&other| [written, other]),
            );
        }
    }
}

/// The variables that reach an unknown function, or whose addresses are stored.
fn escaped(function: &Function) -> BTreeSet<VariableId> {
    let mut found = BTreeSet::new();
    walk(&function.body, &mut |statement| {
        let is_stored = matches!(statement, Statement::Store { .. }) && function.language == Language::C;
        for expression in statement.expressions() {
            expression.visit(&mut |part| {
                if matches!(part, Expression::Opaque(opaque) if opaque.has_effects || is_stored) {
                    found.extend(part.variables());
                }
            });
        }
    });
    found
}

/// The axes on which it matters that a subscript is not negative: those on which the two could differ by a whole length.
pub(super) fn doubtful_and_differing(
    finder: &Finder<'_>,
    repeat: &Loop,
    own: &Access,
    pair: [&Access; 2],
) -> Vec<(VariableId, usize)> {
    let (trace, depth) = (&finder.analysis.trace, finder.analysis.trace.loops[repeat.id].depth);
    let is_one_value = |&axis: &usize| {
        pair[0].subscripts.get(axis) == pair[1].subscripts.get(axis)
            && trace.symbols.of(&own.subscripts[axis]).all(|symbol| symbol.depth <= depth)
    };
    // If the iterations differ on an axis that is sure, nothing else matters.
    let tells_apart = |axis: usize| {
        let counter = Polynomial::symbol(trace.loops[repeat.id].counter);
        pair.iter()
            .all(|access| access.subscripts.get(axis) == Some(&counter) && finder.is_never_negative(access, axis))
    };
    if (0..own.subscripts.len()).any(tells_apart) {
        return Vec::new();
    }
    finder.doubtful_axes(own).into_iter().filter(|axis| !is_one_value(axis)).map(|axis| (own.array, axis)).collect()
}
