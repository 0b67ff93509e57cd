//! One loop's pattern, and the dependences that decide it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::assumptions::doubtful_and_differing;
use super::compaction::{Compaction, compactions};
use super::scalars::updates_in;
use super::{Access, Dependence, Finder, Fold, Role, Test};
use crate::model::{Element, ElementId, Exit, Loop, Mentions, Place, Statement, VariableId, walk};

/// What a loop does, as the dependences between its iterations tell. A loop that does several of these has the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// The iterations are independent.
    #[default]
    Map,
    /// They are independent, and each reads its neighbours' inputs.
    Stencil,
    /// They combine into the same values.
    Reduce,
    /// They combine into elements that depend on the iteration, as in a histogram.
    GroupBy,
    /// Each uses what those before it have combined.
    Scan,
    /// Some append to an array.
    Filter,
    /// None of those could be proved.
    Sequential,
}

/// Why a loop is sequential.
#[derive(Clone, Debug)]
pub enum Blocker {
    Elements(Dependence),
    Scalar {
        name: String,
        write: Place,
        read: Place,
    },
    /// An array variable is given another array.
    Rebinding {
        name: String,
        place: Place,
    },
    Effect {
        what: String,
        place: Place,
    },
    Exit {
        keyword: &'static str,
        place: Place,
    },
    /// Its rounds cannot be counted beforehand.
    Uncounted,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub pattern: Pattern,
    pub blocker: Option<Blocker>,
    /// The arrays that each iteration makes for itself.
    pub private_arrays: BTreeSet<VariableId>,
    /// The stores by which several iterations combine into one element.
    pub accumulations: BTreeMap<ElementId, (VariableId, Fold)>,
    pub compactions: BTreeMap<ElementId, Compaction>,
    /// The array in which neighbours are read.
    pub neighbourhood: Option<VariableId>,
    /// The hardest test that was needed to tell different subscripts apart.
    pub test: Option<Test>,
    /// The positions in the trace of each pair of accesses that keeps the loop sequential, the earlier first.
    pub conflicts: Vec<[usize; 2]>,
    /// Assumed: that no subscript is negative on these axes of these arrays, and that these arrays do not overlap.
    pub unwrapped: BTreeSet<(VariableId, usize)>,
    pub apart: BTreeSet<[VariableId; 2]>,
}

impl Verdict {
    pub fn new(finder: &Finder<'_>, repeat: &Loop) -> Self {
        let (analysis, mut verdict) = (finder.analysis, Self::default());
        let (scalars, mentions) = (&analysis.scalars[repeat.id], Mentions::of(&repeat.body));
        let rebinding = verdict.find_private_arrays(finder, repeat);
        verdict.compactions = compactions(analysis, repeat);
        let conflict = verdict.compare_accesses(finder, repeat);
        let effect = mentions.effect().map(|opaque| Blocker::Effect { what: opaque.what.clone(), place: opaque.place });
        let exit = mentions.exits.first().map(|&(label, place)| match analysis.function.exits[label] {
            // A condition with effects has become a test inside the loop.
            Exit::Scope(_) if place == repeat.place => Blocker::Uncounted,
            Exit::Scope(keyword) => Blocker::Exit { keyword, place },
            Exit::Return(_) => Blocker::Exit { keyword: "return", place },
            Exit::Raise { .. } => Blocker::Exit { keyword: "raise", place },
        });
        let uncounted = repeat.range().is_none().then_some(Blocker::Uncounted);
        verdict.blocker = effect.or(rebinding).or(scalars.blocker.clone()).or(conflict).or(exit).or(uncounted);
        if verdict.blocker.is_some() {
            return Self { pattern: Pattern::Sequential, ..verdict };
        }

        let counts = |variable: &VariableId| verdict.compactions.values().find(|own| own.counter == *variable);
        let of_scalar = |(variable, role): (&VariableId, &Role)| match (role, counts(variable)) {
            (Role::Scan(_), Some(own)) => {
                if own.is_conditional {
                    Pattern::Filter
                } else {
                    Pattern::Map
                }
            }
            (Role::Scan(_), None) => Pattern::Scan,
            (Role::Reduction(..), _) => Pattern::Reduce,
            _ => Pattern::Map,
        };
        verdict.pattern = scalars.roles.iter().map(of_scalar).fold(verdict.pattern, Pattern::max);
        if verdict.pattern == Pattern::Map {
            verdict.neighbourhood = neighbourhood(finder, repeat);
            verdict.pattern = verdict.neighbourhood.map_or(Pattern::Map, |_| Pattern::Stencil);
        }
        verdict.note_overlaps(finder, repeat);
        verdict
    }

    pub fn is_parallel(&self) -> bool {
        self.pattern != Pattern::Sequential
    }

    fn find_private_arrays(&mut self, finder: &Finder<'_>, repeat: &Loop) -> Option<Blocker> {
        let (analysis, mut blocker) = (finder.analysis, None);
        walk(&repeat.body, &mut |statement| {
            let Some(array) = statement.assigned().filter(|&array| analysis.function.is_array(array)) else { return };
            // What a new structure points to may be old.
            let is_new =
                matches!(statement, Statement::Allocate { .. }) && !analysis.function.variables[array].is_indirect;
            match is_new && !analysis.liveness.is_carried(repeat, array) {
                true => _ = self.private_arrays.insert(array),
                false => {
                    _ = blocker.get_or_insert(Blocker::Rebinding {
                        name: analysis.function.name_of(array).into(),
                        place: statement.place(),
                    })
                }
            }
        });
        blocker
    }

    fn compare_accesses(&mut self, finder: &Finder<'_>, repeat: &Loop) -> Option<Blocker> {
        let (trace, scalars) = (&finder.analysis.trace, &finder.analysis.scalars[repeat.id]);
        // For each mention of an element in an update of that element: the store, and how it combines.
        let mut updates = BTreeMap::<ElementId, (&Element, Fold)>::new();
        for (_, update) in updates_in(&repeat.body).into_iter().filter(|(_, update)| update.companions.is_empty()) {
            let Some(Statement::Store { element, .. }) = update.setter else { continue };
            let mentions = update.own.iter().filter_map(|own| own.as_element()).chain([element]);
            updates.extend(mentions.map(|own| (own.id, (element, update.fold))));
        }
        let mut conflicts = Vec::new();
        for pair in finder.rivals(repeat.id) {
            let is_settled = |id| self.compactions.contains_key(&id) || scalars.companion_stores.contains(&id);
            if pair
                .iter()
                .all(|access| self.private_arrays.contains(&access.array) || access.element.is_some_and(is_settled))
            {
                continue;
            }
            let test = finder.separate(pair, repeat.id, &[finder.ahead(repeat.id, 1)]);
            match pair.map(|access| updates.get(&access.element?)) {
                _ if test.is_some() => {
                    self.test = self.test.max(test.filter(|_| pair[0].subscripts != pair[1].subscripts));
                    self.unwrapped
                        .extend(pair.iter().flat_map(|own| doubtful_and_differing(finder, repeat, own, pair)));
                }
                [Some(&(store, fold)), Some(&(other, same))]
                    if fold == same
                        && store.array == other.array
                        && !finder.analysis.aliases.overlaps_itself(repeat.id, store.array) =>
                {
                    self.accumulations.extend([store, other].map(|own| (own.id, (own.array, fold))));
                    let moves =
                        pair.iter().all(|own| own.subscripts.iter().any(|at| trace.symbols.moves_with(at, repeat.id)));
                    self.pattern = self.pattern.max(if moves { Pattern::GroupBy } else { Pattern::Reduce });
                }
                _ => conflicts.push(pair),
            }
        }
        let position = |access: &Access| trace.accesses.element_offset(access).expect("it is one of the trace's");
        self.conflicts = conflicts.iter().map(|pair| pair.map(position)).collect();
        // A value that flows to a later iteration says most about why.
        let telling = conflicts.iter().min_by_key(|[first, second]| (second.is_write, first.is_write))?;
        Some(Blocker::Elements(finder.describe(*telling, repeat.id)))
    }
}

/// An array in which each iteration reads an element that moves with it, and that another iteration reads too.
fn neighbourhood(finder: &Finder<'_>, repeat: &Loop) -> Option<VariableId> {
    let (trace, symbols) = (&finder.analysis.trace, &finder.analysis.trace.symbols);
    let (rounds, reads) =
        (&trace.loops[repeat.id], || trace.accesses_of(repeat.id).iter().filter(|access| !access.is_write));
    let slide = |first: &Access, second: &Access| {
        first.subscripts.iter().zip(&second.subscripts).any(|(own, other)| {
            let paces = [own, other].map(|value| value.quotient(rounds.counter));
            let is_window = first.loops[rounds.depth + 1..].iter().any(|&inner| symbols.moves_with(own, inner));
            [own, other].iter().all(|value| symbols.moves_with(value, repeat.id) && !symbols.is_data(value))
                && (paces[0] == paces[1] || paces.iter().any(|pace| pace.as_constant() == Some(0)))
                && (own != other || is_window)
        })
    };
    let mut pairs = reads().flat_map(|first| reads().map(move |second| [first, second]));
    let found = pairs.find(|&[first, second]| {
        first.array == second.array
            && slide(first, second)
            && finder.separate([first, second], repeat.id, &[finder.ahead(repeat.id, 1)]).is_none()
    });
    found.map(|[first, _]| first.array)
}
