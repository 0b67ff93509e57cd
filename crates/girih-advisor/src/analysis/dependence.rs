//! Whether two accesses can meet at one element, in iterations that stand in a given relation.
//!
//! The question has two copies of each symbol that can differ between the two iterations. A subscript such as `i * n + j` is
//! first split into `i` and `j`, if `j` can be shown to stay below `n`. In Python a negative subscript counts from the end.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, SymbolId};
use super::solver::{Test, refute};
use super::symbols::{Constraint, TYPICAL_SIZE, changed};
use super::{Access, Analysis, Kinship, Trace};
use crate::model::{LoopId, Place};

/// What the number of a symbol's second copy is greater by.
const SECOND: usize = 1 << 30;
/// After so many questions about one function, the rest are left open.
const MOST_QUESTIONS: usize = 200_000;
/// A distance beyond this is reported as a direction.
const GREATEST_DISTANCE: i128 = 1 << 20;

/// Two accesses to one element, of which one writes.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// For the earlier and for the later: how it is spelled, where it is, and whether it writes.
    pub ends: [(String, Place, bool); 2],
    /// For each loop around both: how the later's iteration compares with the earlier's, and by how much if that is fixed.
    pub directions: Vec<&'static str>,
    pub distances: Vec<Option<i128>>,
    /// Whether a subscript is not known well enough to tell more.
    pub is_assumed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    NeverNegative,
    /// It is negative only for unusual sizes, which is assumed not to happen.
    Doubtful,
    Negative,
}

pub struct Finder<'a> {
    pub analysis: &'a Analysis,
    trace: &'a Trace,
    signs: RefCell<FxHashMap<(*const Access, usize), Sign>>,
    questions: Cell<usize>,
}

impl<'a> Finder<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        Self { analysis, trace: &analysis.trace, signs: RefCell::default(), questions: Cell::new(0) }
    }

    /// Each pair of accesses in a loop, in both orders, of which one writes what the other may touch.
    pub fn rivals(&self, repeat: LoopId) -> impl Iterator<Item = [&'a Access; 2]> + use<'a> {
        let (accesses, aliases) = (self.trace.accesses_of(repeat), &self.analysis.aliases);
        let pairs = accesses.iter().flat_map(move |first| accesses.iter().map(move |second| [first, second]));
        pairs.filter(move |[first, second]| {
            (first.is_write || second.is_write) && aliases.within(repeat, first.array, second.array).is_some()
        })
    }

    /// How many iterations of `second` the later access is ahead of the earlier's in `first`.
    pub fn gap_between(&self, first: LoopId, second: LoopId) -> Polynomial {
        let [first, second] = [first, second].map(|repeat| &self.trace.loops[repeat]);
        Polynomial::symbol(second.counter + SECOND)
            .minus(&Polynomial::symbol(first.counter))
            .scaled(if first.descends { -1 } else { 1 })
    }

    /// That the later access is in a later iteration of the loop, or with a `sign` of -1 in an earlier one.
    pub fn ahead(&self, repeat: LoopId, sign: i128) -> Constraint {
        Constraint::below(&Polynomial::default(), &self.gap_between(repeat, repeat).scaled(sign))
    }

    pub fn level(&self, repeat: LoopId) -> Constraint {
        Constraint::equal(&self.gap_between(repeat, repeat), &Polynomial::default())
    }

    /// The test that shows that the pair never meets under the `relation`, within one iteration of the loops around `repeat`.
    pub fn separate(&self, [first, second]: [&Access; 2], repeat: LoopId, relation: &[Constraint]) -> Option<Test> {
        self.questions.set(self.questions.get() + 1);
        let is_shifted = self.analysis.aliases.within(repeat, first.array, second.array) == Some(Kinship::Shifted);
        if is_shifted || self.questions.get() > MOST_QUESTIONS {
            return None;
        }
        let depth = self.trace.loops[repeat].depth;
        let copy =
            &|symbol: SymbolId| if self.trace.symbols.all[symbol].depth > depth { symbol + SECOND } else { symbol };
        let mut choices = [&first.conditions[..], &[vec![relation.to_vec()]]].concat();
        choices.extend(second.conditions.iter().map(|choice| changed(choice, &|value| value.renamed(copy))));
        for (axis, (own, other)) in first.subscripts.iter().zip(&second.subscripts).enumerate() {
            let digits = self.digits([(first, own.clone()), (second, other.clone())], depth);
            let mut cases =
                vec![digits.iter().map(|[own, other]| Constraint::equal(own, &other.renamed(copy))).collect()];
            let (sides, zero) = ([own.clone(), other.renamed(copy)], Polynomial::default());
            for (side, access) in
                [first, second].into_iter().enumerate().filter(|(_, access)| self.sign(access, axis) == Sign::Negative)
            {
                let length = if side == 0 { access.lengths[axis].clone() } else { access.lengths[axis].renamed(copy) };
                let (negative, position) = (&sides[side], &sides[1 - side]);
                let meet = Constraint::equal(&negative.plus(&length), position);
                cases.push(vec![meet, Constraint::below(negative, &zero), Constraint::at_most(&zero, position)]);
            }
            choices.insert(0, cases);
        }
        refute(&self.trace.symbols.with_facts(choices, SECOND, copy))
    }

    /// The axes on which an access's subscript is only assumed not to be negative.
    pub fn doubtful_axes(&self, access: &Access) -> Vec<usize> {
        (0..access.lengths.len()).filter(|&axis| self.sign(access, axis) == Sign::Doubtful).collect()
    }

    pub fn is_never_negative(&self, access: &Access, axis: usize) -> bool {
        self.sign(access, axis) == Sign::NeverNegative
    }

    fn sign(&self, access: &Access, axis: usize) -> Sign {
        let find = || {
            let is_negative = Constraint::below(&access.subscripts[axis], &Polynomial::default()).alone();
            let choices =
                self.trace.symbols.with_facts([&access.conditions[..], &[is_negative]].concat(), SECOND, &|own| own);
            let pin = |value: &Polynomial| {
                value.pinned(&|symbol| self.trace.symbols.all[symbol].is_free, TYPICAL_SIZE as i128)
            };
            match refute(&choices) {
                Some(_) => Sign::NeverNegative,
                None if refute(&choices.iter().map(|choice| changed(choice, &pin)).collect::<Vec<_>>()).is_some() => {
                    Sign::Doubtful
                }
                None => Sign::Negative,
            }
        };
        if access.lengths.is_empty() {
            Sign::NeverNegative
        } else {
            *self.signs.borrow_mut().entry((access, axis)).or_insert_with(find)
        }
    }

    fn is_sure(&self, access: &Access, claim: Constraint) -> bool {
        let denial = Constraint::below(&claim.value, &Polynomial::default()).alone();
        refute(&self.trace.symbols.with_facts([&access.conditions[..], &[denial]].concat(), SECOND, &|own| own))
            .is_some()
    }

    /// Pairs of values that are all equal exactly when the two subscripts are.
    fn digits(&self, sides: [(&Access, Polynomial); 2], depth: usize) -> Vec<[Polynomial; 2]> {
        let is_shared = |symbol: &SymbolId| self.trace.symbols.all[*symbol].depth <= depth;
        let products = sides.iter().flat_map(|(_, value)| value.terms().map(move |(factors, _)| (value, factors)));
        for (value, factors) in products.filter(|(_, factors)| factors.len() > 1 && !factors.iter().all(is_shared)) {
            for (at, &size) in factors.iter().enumerate().filter(|(_, own)| is_shared(own)) {
                // A row may be longer than `size` by a margin.
                let margin =
                    value.coefficient(&[&factors[..at], &factors[at + 1..]].concat()) / value.coefficient(factors);
                let radix = Polynomial::symbol(size).shifted(margin);
                let split = |(access, value): &(&Access, Polynomial)| {
                    let parts = [0, -1, 1].into_iter().map(|carry| value.quotient(size).shifted(carry));
                    parts.map(|high| [value.minus(&high.times(&radix)), high]).find(|[low, _]| {
                        self.is_sure(access, Constraint::at_most(&Polynomial::default(), low))
                            && self.is_sure(access, Constraint::below(low, &radix))
                    })
                };
                if let (Some(own), Some(other)) = (split(&sides[0]), split(&sides[1])) {
                    let each = own.into_iter().zip(other);
                    return each
                        .flat_map(|(own, other)| self.digits([(sides[0].0, own), (sides[1].0, other)], depth))
                        .collect();
                }
            }
        }
        vec![sides.map(|(_, value)| value)]
    }

    /// For a pair that may meet in two iterations of `repeat`.
    pub fn describe(&self, pair: [&Access; 2], repeat: LoopId) -> Dependence {
        let (depth, carried) = (self.trace.loops[repeat].depth, self.ahead(repeat, 1));
        let may_meet = |further: Constraint| self.separate(pair, repeat, &[carried.clone(), further]).is_none();
        let (mut directions, mut distances) = (vec!["="; depth], vec![Some(0); depth]);
        for (&common, _) in pair[0].loops.iter().zip(&pair[1].loops).skip(depth).take_while(|(own, other)| own == other)
        {
            let possible = [self.ahead(common, 1), self.level(common), self.ahead(common, -1)].map(may_meet);
            let (direction, sign) = match possible {
                [true, false, false] => ("<", Some(1)),
                [false, true, false] => ("=", Some(0)),
                [false, false, true] => (">", Some(-1)),
                [true, true, false] => ("<=", None),
                [false, true, true] => (">=", None),
                _ => ("*", None),
            };
            directions.push(direction);
            distances.push(sign.and_then(|sign| {
                Some(
                    sign * if sign == 0 {
                        0
                    } else {
                        only_value(&self.gap_between(common, common).scaled(sign), &may_meet)?
                    },
                )
            }));
        }
        let is_unknown = |value: &Polynomial| {
            self.trace.symbols.of(value).any(|symbol| symbol.is_free && symbol.depth > depth)
                || value.terms().any(|(factors, _)| factors.len() > 1)
        };
        let is_assumed = pair.iter().flat_map(|access| &access.subscripts).any(is_unknown)
            || self.analysis.aliases.within(repeat, pair[0].array, pair[1].array) == Some(Kinship::Shifted)
            || self.questions.get() > MOST_QUESTIONS;
        Dependence {
            ends: pair.map(|access| (access.text.clone(), access.place, access.is_write)),
            directions,
            distances,
            is_assumed,
        }
    }
}

/// The one value that a positive `gap` can have, if there is just one.
fn only_value(gap: &Polynomial, may_meet: &dyn Fn(Constraint) -> bool) -> Option<i128> {
    let reaches = |value: i128| may_meet(Constraint::at_most(&Polynomial::constant(value), gap));
    let (mut reached, mut missed) = (1, GREATEST_DISTANCE);
    if !reaches(2) || reaches(missed) {
        return Some(1).filter(|_| !reaches(2));
    }
    while reached + 1 < missed {
        let middle = reached.midpoint(missed);
        *if reaches(middle) { &mut reached } else { &mut missed } = middle;
    }
    (!may_meet(Constraint::below(gap, &Polynomial::constant(reached)))).then_some(reached)
}
