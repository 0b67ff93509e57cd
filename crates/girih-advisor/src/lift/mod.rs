//! Runs a Python function as the patterns that its loops were found to be. It may change in any release.
//!
//! One `machine` goes through the function's statements. Outside all loops each value is known, and it simply runs them.
//! A loop's body is traced instead: values are terms, a branch computes both sides under a guard, and a store becomes a
//! `patch` on the array as it was. A `parallel` loop closes its patches and tallies with patterns, and the outermost has
//! them computed into the caller's own arrays (`commit`). A `serial` loop becomes a `while` in one kernel, unless it holds
//! enough parallel work for the `host` to go round it. Where a parallel loop has no such form, it runs serially.

mod arithmetic;
mod arrays;
mod commit;
mod estimate;
mod expressions;
mod host;
mod linear;
mod machine;
mod number;
mod overlap;
mod parallel;
mod patch;
mod rounds;
mod serial;
mod tally;
mod widening;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use girih::{Array, HostArray};
use girih_tile::{Canvas, Error, Result, Scalar};

use self::machine::Machine;
use crate::advice::{Advice, advise_on};
use crate::analysis::{Analysis, Pairs};
use crate::model::{Function, LoopId, Mentions, Origin, VariableId};
use crate::normal::normalise;
pub use crate::python::{Definition, Meaning, Surroundings};

/// A function that has been read, and can be called.
pub struct Lifted {
    function: Function,
    definition: Definition,
    inputs: Vec<VariableId>,
    /// For each way in which the arguments have overlapped.
    analyses: Mutex<BTreeMap<Pairs, Arc<Analysis>>>,
    /// How the last call's arguments overlapped, and how it ran each loop.
    last: Mutex<(Pairs, BTreeMap<LoopId, String>)>,
}

/// The value of one of [`Lifted::inputs`].
pub enum Argument {
    /// With whether it is one of Python's own, which takes the type of the NumPy numbers that it meets.
    Number(Scalar, bool),
    /// An array to which the function may not store.
    ReadOnly(Array),
    /// An array that it changes in place.
    Writable(Canvas),
    /// Anything else, by a phrase that tells what it is.
    Other(String),
}

/// What a call returns.
pub enum Value {
    /// Python's `None`.
    Nothing,
    /// As in [`Argument::Number`].
    Number(Scalar, bool),
    /// The input at this position.
    Input(usize),
    /// An array that the function made, with a number that is the same wherever that array stands.
    Array(usize, HostArray),
    /// Part of an array's first axis, by Python's rules.
    Slice(Box<Value>, i64, i64),
    Tuple(Vec<Value>),
}

/// An exception, by its name in the surroundings of the function with this number.
pub struct Raised {
    pub function: usize,
    pub name: String,
    pub message: String,
}

impl Lifted {
    /// Refuses the first construct that cannot be lifted.
    pub fn new(definition: Definition, surroundings: Surroundings<'_>) -> Result<Self> {
        let mut function = crate::python::function(&definition, surroundings)?;
        if let Some(opaque) = Mentions::of(&function.body).opaques.first() {
            return Err(refusal(&function, opaque.place, &opaque.what, opaque.instead));
        }
        normalise(&mut function);
        let returned = function.exits.iter().flat_map(|exit| exit.variables());
        let used: Vec<_> = Mentions::of(&function.body).used.into_iter().chain(returned).collect();
        let inputs = (0..function.variables.len())
            .filter(|&own| function.variables[own].origin != Origin::Local && used.contains(&own));
        Ok(Self { inputs: inputs.collect(), function, definition, analyses: Mutex::default(), last: Mutex::default() })
    }

    /// What a call needs: each a dotted name that starts at a parameter, or in the surroundings of the function with this number.
    pub fn inputs(&self) -> Vec<(Option<usize>, String)> {
        let variables = self.inputs.iter().map(|&input| &self.function.variables[input]);
        variables
            .map(|own| (if let Origin::Outer(number) = own.origin { Some(number) } else { None }, own.name.clone()))
            .collect()
    }

    /// Takes a value for each of the [`inputs`](Self::inputs). The inner error is one that the function itself raises.
    pub fn call(&self, arguments: Vec<Argument>) -> Result<Result<Value, Raised>> {
        let arguments: Vec<_> = self.inputs.iter().copied().zip(arguments).collect();
        let overlaps = overlap::overlaps(&arguments)?;
        let analysis = self.analysis(&overlaps);
        let mut machine = Machine::new(&analysis)?;
        let outcome = girih::as_one_call(|| machine.call(arguments, &overlaps));
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = (overlaps, machine.courses);
        outcome
    }

    /// For arguments that overlap as those of the last call did.
    pub fn advice(&self) -> Advice {
        let (overlaps, mut courses) = self.last.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Definition { text, file, first_line } = &self.definition;
        let source = |line: usize| text.lines().nth(line.wrapping_sub(*first_line)).unwrap_or_default().to_owned();
        let mut loops = advise_on(&self.analysis(&overlaps), &source);
        loops.iter_mut().for_each(|advice| advice.course = courses.remove(&advice.id));
        Advice { file: file.clone(), loops }
    }

    fn analysis(&self, overlaps: &Pairs) -> Arc<Analysis> {
        let known = self.analyses.lock().unwrap_or_else(PoisonError::into_inner).get(overlaps).cloned();
        known.unwrap_or_else(|| {
            let analysis = Arc::new(Analysis::new(self.function.clone(), overlaps));
            self.analyses.lock().unwrap_or_else(PoisonError::into_inner).insert(overlaps.clone(), analysis.clone());
            analysis
        })
    }
}

fn refusal(function: &Function, place: crate::model::Place, what: &str, instead: &str) -> Error {
    Error::Type(format!("{}: {what} cannot be lifted; {instead} instead", function.locate(place)))
}
