//! The state of a call, and the statements that are no loops.

use std::collections::BTreeMap;

use girih::Settings;
use girih::terms::{Scope, Term};
use girih_tile::{Cancellation, Error, Result};
use rustc_hash::FxHashMap;

use super::Raised;
use super::arrays::{Array, ArrayId};
use super::linear::Linear;
use super::number::{Kind, Number, apply, both, either, not};
use crate::analysis::{Analysis, Update, Verdict};
use crate::model::{Expression, Label, LoopId, Place, Statement, VariableId};

/// A body is traced once for each shape among its results, at each level of a nest. Beyond so many statements, the nest's
/// outer loops are not made patterns.
pub const MOST_TRACED: usize = 100_000;

/// Why the machine cannot go on.
pub enum Stop {
    Error(Error),
    Raised(Raised),
    /// The loop that is being traced has no form of this kind, for this reason. A simpler one will do.
    Unfit(&'static str),
}

pub type Flow<T> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// What Python would raise. A kernel tells of one by its number and its place, which keeps the user's text out of the code.
#[derive(Clone, Copy)]
pub enum Failure {
    ZeroDivision,
    Domain,
    Range,
    NoInteger,
    TooLarge,
    Negative,
    ZeroStep,
    Unassigned,
    Empty,
}

const FAILURES: [(&str, &str); 9] = [
    ("ZeroDivisionError", "division by zero"),
    ("ValueError", "math domain error"),
    ("OverflowError", "math range error"),
    ("ValueError", "the float is NaN, infinite or too large for a 64-bit integer"),
    ("OverflowError", "the integer does not fit in 64 bits; use a float"),
    ("ValueError", "a length, a shift or an integer's exponent is negative"),
    ("ValueError", "the step of a range is zero"),
    ("UnboundLocalError", "a variable is used before it has a value"),
    ("IndexError", "every index is out of range for an axis of size 0"),
];
const FAILURE_PREFIX: &str = "lifted failure ";

/// The conditions under which a statement runs, each with the value that it must have.
#[derive(Clone, Default)]
pub struct Guard(pub Vec<(Term, bool)>);

/// What differs between the two sides of a branch.
#[derive(Clone, Default)]
pub struct State {
    /// The scalars; then for each the mark that a tally may keep of it; then those of the innermost serial loop.
    pub slots: Vec<Option<Number>>,
    pub guard: Guard,
    /// Sums that are not negative wherever the guard holds.
    pub facts: Vec<Linear>,
    pub is_reached: bool,
}

/// Where the statements that are being traced will run.
#[derive(Clone, Default)]
pub struct Site<'a> {
    /// A value of the innermost loop, by which what can fail is kept inside it. `None` outside all loops.
    pub anchor: Option<Term>,
    /// The parallel loops around.
    pub verdicts: Vec<&'a Verdict>,
    /// The scopes of those that lie within the innermost serial loop.
    pub scopes: Vec<Scope>,
    /// Whether scans start from nothing, to find what each iteration adds.
    pub is_contribution: bool,
}

pub struct Machine<'a> {
    pub analysis: &'a Analysis,
    pub state: State,
    pub site: Site<'a>,
    /// The states that have left by each label.
    pub exits: BTreeMap<Label, Vec<State>>,
    pub arrays: Vec<Array>,
    pub bindings: Vec<Option<ArrayId>>,
    /// For inputs that are neither numbers nor arrays, what they are.
    pub unusable: FxHashMap<VariableId, String>,
    /// Each traced read of an array in memory, by its address.
    pub reads: FxHashMap<(usize, usize), (Term, Vec<Linear>)>,
    /// The type that holds all the values of a slot in a loop, as far as they have been seen.
    pub kinds: FxHashMap<(LoopId, usize), Kind>,
    pub courses: BTreeMap<LoopId, String>,
    pub place: Place,
    pub traced: usize,
    pub cancellation: Cancellation,
    /// How often the loops around are expected to come here.
    pub runs: usize,
}

impl Guard {
    /// That the conditions from this position on hold.
    pub fn since(&self, first: usize) -> Term {
        let literals = self.0.iter().skip(first).map(|(term, value)| if *value { term.clone() } else { not(term) });
        literals.fold(Term::constant(true), |all, own| both(&all, &own))
    }

    /// How many conditions the two begin with alike.
    pub fn shared(&self, other: &Self) -> usize {
        self.0
            .iter()
            .zip(&other.0)
            .take_while(|(own, other)| (own.0.address(), own.1) == (other.0.address(), other.1))
            .count()
    }

    pub fn or(&self, other: &Self) -> Self {
        let shared = self.shared(other);
        let rest = match (&self.0[shared..], &other.0[shared..]) {
            ([], _) | (_, []) => None,
            ([own], [other]) if own.0.address() == other.0.address() => None,
            _ => Some((either(&self.since(shared), &other.since(shared)), true)),
        };
        Self(self.0[..shared].iter().cloned().chain(rest).collect())
    }
}

impl State {
    pub fn assume(&mut self, condition: &Number, holds: bool) {
        self.guard.0.push((condition.truth(), holds));
        self.facts.extend(condition.facts[usize::from(holds)].iter().cloned());
    }
}

impl<'a> Machine<'a> {
    pub fn new(analysis: &'a Analysis) -> Result<Self> {
        let count = analysis.function.variables.len();
        Ok(Self {
            analysis,
            state: State { slots: vec![None; 2 * count + 2], is_reached: true, ..State::default() },
            site: Site::default(),
            exits: BTreeMap::new(),
            arrays: Vec::new(),
            bindings: vec![None; count],
            unusable: FxHashMap::default(),
            reads: FxHashMap::default(),
            kinds: FxHashMap::default(),
            courses: BTreeMap::new(),
            place: Place::default(),
            traced: 0,
            cancellation: Settings::current()?.cancellation().clone(),
            runs: 1,
        })
    }

    pub fn is_at_host(&self) -> bool {
        self.site.anchor.is_none()
    }

    pub fn anchored(&self, term: &Term) -> Term {
        self.site.anchor.as_ref().map_or_else(|| term.clone(), |anchor| term.anchored(anchor))
    }

    pub fn mark_of(&self, variable: VariableId) -> usize {
        self.bindings.len() + variable
    }

    pub fn block(&mut self, block: &'a [Statement]) -> Flow<()> {
        block.iter().try_for_each(|statement| if self.state.is_reached { self.statement(statement) } else { Ok(()) })
    }

    pub fn statement(&mut self, statement: &'a Statement) -> Flow<()> {
        (self.place, self.traced) = (statement.place(), if self.is_at_host() { 0 } else { self.traced + 1 });
        if self.traced > MOST_TRACED {
            return Err(Stop::Unfit("the nest is too large"));
        }
        let accumulates = |id| self.site.verdicts.iter().any(|verdict| verdict.accumulations.contains_key(id));
        if self.site.verdicts.iter().any(|verdict| !verdict.accumulations.is_empty())
            && let Some(update) = Update::of(statement)
            && let Some(Statement::Store { element, .. }) = update.setter
            && accumulates(&element.id)
        {
            return self.accumulate(element, &update);
        }
        match statement {
            Statement::Assign { variable, value, .. } => {
                match value.as_variable().and_then(|source| self.bindings[source]) {
                    Some(array) => self.bind(*variable, array),
                    None => self.number(value).and_then(|value| self.set(*variable, value, &Term::constant(true))),
                }
            }
            Statement::Store { element, value } => self.number(value).and_then(|value| self.store(element, &value)),
            Statement::Allocate { array, allocation, .. } => {
                self.allocate(allocation).and_then(|id| self.bind(*array, id))
            }
            Statement::If { condition, then, otherwise, .. } => {
                let condition = self.number(condition)?;
                self.branch(&condition, &mut |this, holds| this.block(if holds { then } else { otherwise }))
            }
            Statement::Loop(repeat) if self.is_at_host() => self.outermost(repeat),
            Statement::Loop(repeat) => self.nested(repeat),
            Statement::Scope { label, body } => {
                let (entry, left) = (self.state.clone(), self.exit_count());
                self.block(body)?;
                let mut ends = self.exits.remove(label).unwrap_or_default();
                ends.push(self.state.clone());
                self.merge(entry, ends, left);
                Ok(())
            }
            Statement::Exit { label, .. } => {
                self.exits.entry(*label).or_default().push(self.state.clone());
                self.state.is_reached = false;
                Ok(())
            }
            Statement::Evaluate(value) => self.number(value).map(drop),
        }
    }

    /// Gives a scalar a new value where `condition` holds. Its mark becomes 1, or 2 for a NaN.
    pub fn set(&mut self, variable: VariableId, value: Number, condition: &Term) -> Flow<()> {
        if self.bindings[variable].is_some() && !self.is_at_host() {
            return Err(Stop::Unfit("one name holds an array and a number"));
        }
        if let Some(mark) = self.state.slots[self.mark_of(variable)].clone() {
            let level = Number::written(2i64).or_else(&apply("isnan", &[&value.term])?, &Number::written(1i64));
            let (slot, raised) =
                (self.mark_of(variable), Number::new(apply("maximum", &[&mark.term, &level.term])?, true));
            self.state.slots[slot] = Some(raised.or_else(condition, &mark));
        }
        let old = self.state.slots[variable].as_ref().filter(|_| condition.known_value() != Some(true.into()));
        self.state.slots[variable] = Some(old.map_or(value.clone(), |old| value.or_else(condition, old)));
        self.bindings[variable] = None;
        Ok(())
    }

    fn bind(&mut self, variable: VariableId, array: ArrayId) -> Flow<()> {
        if self.bindings[variable].is_some_and(|old| old != array) && !self.state.guard.0.is_empty() {
            return Err(Stop::Unfit("a branch decides which array a name means"));
        }
        (self.bindings[variable], self.state.slots[variable]) = (Some(array), None);
        Ok(())
    }

    pub fn branch(&mut self, condition: &Number, arm: &mut dyn FnMut(&mut Self, bool) -> Flow<()>) -> Flow<()> {
        if let Some(value) = condition.truth().known_value() {
            return arm(self, value.is_true());
        }
        let (condition, entry, left) = (
            condition.converted(Kind { dtype: girih_tile::DType::Bool, is_python: true }),
            self.state.clone(),
            self.exit_count(),
        );
        let mut ends = Vec::new();
        for holds in [true, false] {
            self.state = entry.clone();
            self.state.assume(&condition, holds);
            arm(self, holds)?;
            ends.push(self.state.clone());
        }
        self.merge(entry, ends, left);
        Ok(())
    }

    fn exit_count(&self) -> usize {
        self.exits.values().map(Vec::len).sum()
    }

    /// Goes on from whichever of the `ends` is reached. They began as `entry`, when so many states had `left`.
    pub fn merge(&mut self, entry: State, mut ends: Vec<State>, left: usize) {
        ends.retain(|end| end.is_reached);
        let Some(mut all) = ends.pop() else { return self.state.is_reached = false };
        for end in ends.iter().rev() {
            let condition = end.guard.since(entry.guard.0.len());
            for (slot, own) in all.slots.iter_mut().zip(&end.slots) {
                *slot = own
                    .as_ref()
                    .map(|own| slot.as_ref().map_or(own.clone(), |other| own.or_else(&condition, other)))
                    .or(slot.take());
            }
            (all.guard, all.facts) = (all.guard.or(&end.guard), entry.facts.clone());
        }
        if self.exit_count() == left {
            all.guard = entry.guard;
        }
        self.state = all;
    }

    /// Runs `work` as if `condition` had this value. It changes no scalar.
    pub fn assuming<T>(&mut self, condition: &Number, holds: bool, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (guards, facts) = (self.state.guard.0.len(), self.state.facts.len());
        self.state.assume(condition, holds);
        let result = work(self);
        self.state.guard.0.truncate(guards);
        self.state.facts.truncate(facts);
        result
    }

    /// `value`, in a form that fails unless `condition` holds.
    pub fn required(&mut self, value: Number, condition: &Term, failure: Failure) -> Flow<Number> {
        let text = format!("{FAILURE_PREFIX}{} {} {}", failure as usize, self.place.file, self.place.line);
        match condition.known_value() {
            Some(holds) if holds.is_true() => Ok(value),
            Some(_) if self.is_at_host() => Err(self.explained(Error::Value(text))),
            _ => {
                let condition = self.anchored(&either(&not(&self.state.guard.since(0)), condition));
                Ok(Number::new(value.term.required(&condition, &text, &[]), value.is_python))
            }
        }
    }

    /// A run's error, with the place that it belongs to.
    pub fn explained(&self, error: Error) -> Stop {
        let function = &self.analysis.function;
        let numbers = |text: &str| {
            text.strip_prefix(FAILURE_PREFIX)?.split(' ').map(|own| own.parse().ok()).collect::<Option<Vec<usize>>>()
        };
        match error {
            Error::Value(text) if let Some(&[failure, file, line]) = numbers(&text).as_deref() => {
                let (name, message) = FAILURES[failure];
                let message = format!("{}: {message}", function.locate(Place { file, line, column: 0 }));
                Stop::Raised(Raised { function: 0, name: name.into(), message })
            }
            Error::Index(text) => Error::Index(format!("{}: {text}", function.locate(self.place))).into(),
            error => error.into(),
        }
    }

    /// For a construct whose values turn out not to suit it.
    pub fn refusal(&self, what: &str, instead: &str) -> Stop {
        super::refusal(&self.analysis.function, self.place, what, instead).into()
    }

    pub fn array_named(&self, expression: &Expression) -> Option<ArrayId> {
        let variable =
            if let Expression::Measure(variable, _) = *expression { Some(variable) } else { expression.as_variable() };
        self.bindings[variable?]
    }
}
