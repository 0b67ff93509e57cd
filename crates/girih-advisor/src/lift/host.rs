//! What happens outside all loops, where each value is known: the call itself, and the choice of how each loop runs.

use girih::HostArray;
use girih::internal::{Home, compute_at, note_change};
use girih::terms::{Term, serially};
use girih_tile::{Canvas, Error, Result, Scalar, Tile};

use super::arrays::{ArrayId, Detour};
use super::linear::Linear;
use super::machine::{Flow, Machine, Stop};
use super::number::Number;
use super::rounds::Rounds;
use super::{Argument, Raised, Value};
use crate::analysis::{Kinship, Pairs};
use crate::model::{Exit, Header, Loop, Mentions, Returned, VariableId};

/// A parallel loop with fewer operations is done sooner within a serial kernel than by a run of its own.
const LEAST_SHARED_WORK: f64 = 2e6;
/// A serial kernel with more operations repays the C compiler.
const LEAST_LONG_WORK: f64 = 1e8;

impl<'a> Machine<'a> {
    pub fn call(&mut self, arguments: Vec<(VariableId, Argument)>, overlaps: &Pairs) -> Result<Result<Value, Raised>> {
        match self
            .enter(arguments, overlaps)
            .and_then(|()| self.block(&self.analysis.function.body))
            .and_then(|()| self.leave())
        {
            Ok(value) => Ok(Ok(value)),
            Err(Stop::Raised(raised)) => Ok(Err(raised)),
            Err(Stop::Error(error)) => Err(error),
            Err(Stop::Unfit(reason)) => Err(Error::Internal(reason.into())),
        }
    }

    fn enter(&mut self, arguments: Vec<(VariableId, Argument)>, overlaps: &Pairs) -> Flow<()> {
        for (position, (variable, argument)) in arguments.into_iter().enumerate() {
            let (base, canvas) = match argument {
                Argument::Writable(canvas) => (Term::of_tile(canvas.tile().clone()), Some(canvas)),
                Argument::ReadOnly(array) => (Term::of_array(&array.to_dense())?, None),
                Argument::Number(value, is_python) => {
                    self.state.slots[variable] = Some(Number::given(value, is_python));
                    continue;
                }
                Argument::Other(what) => {
                    self.unusable.insert(variable, what);
                    continue;
                }
            };
            let kin = overlaps
                .range((variable, 0)..(variable + 1, 0))
                .filter_map(|(&(_, other), &kinship)| Some((self.bindings[other]?, kinship)));
            let kin: Vec<_> = kin.collect();
            let same = kin.iter().find(|(_, kinship)| *kinship == Kinship::Same).map(|(array, _)| *array);
            let array = same.unwrap_or_else(|| self.add_array(base));
            if same.is_none() {
                (self.arrays[array].canvas, self.arrays[array].input) = (canvas, Some(position));
            }
            let (families, own): (Vec<_>, _) =
                (kin.iter().map(|(other, _)| self.arrays[*other].family).collect(), self.arrays[array].family);
            self.arrays
                .iter_mut()
                .filter(|other| families.contains(&other.family))
                .for_each(|other| other.family = own);
            self.bindings[variable] = Some(array);
        }
        Ok(())
    }

    fn leave(&mut self) -> Flow<Value> {
        let (label, mut states) = self.exits.pop_first().expect("a function ends with an exit");
        self.state = states.remove(0);
        match &self.analysis.function.exits[label] {
            Exit::Raise { function, name, message } => {
                Err(Stop::Raised(Raised { function: *function, name: name.clone(), message: message.clone() }))
            }
            exit @ Exit::Return(returned) => {
                self.settle(
                    &exit.variables().into_iter().filter_map(|variable| self.bindings[variable]).collect::<Vec<_>>(),
                )?;
                self.returned(returned)
            }
            Exit::Scope(_) => unreachable!("its scope takes it"),
        }
    }

    fn returned(&mut self, returned: &Returned) -> Flow<Value> {
        Ok(match *returned {
            Returned::Nothing => Value::Nothing,
            Returned::Slice([array, start, end]) => {
                let mut bound = |variable| {
                    let value = self.integer(&crate::model::Expression::Variable(variable), "bound")?;
                    Flow::Ok(value.known().expect("each value is known here"))
                };
                let (start, end) = (bound(start)?, bound(end)?);
                Value::Slice(Box::new(self.returned(&Returned::Variable(array))?), start, end)
            }
            Returned::Tuple(ref items) => {
                Value::Tuple(items.iter().map(|item| self.returned(item)).collect::<Flow<_>>()?)
            }
            Returned::Variable(variable) => match self.bindings[variable].map(|id| (id, &self.arrays[id])) {
                Some((id, array)) => array.input.map_or_else(
                    || Value::Array(id, HostArray::new(array.base.tile().expect("it is settled").clone())),
                    Value::Input,
                ),
                None => {
                    let value = self.number(&crate::model::Expression::Variable(variable))?;
                    Value::Number(value.known().expect("each value is known here"), value.is_python)
                }
            },
        })
    }

    pub fn outermost(&mut self, repeat: &'a Loop) -> Flow<()> {
        let rounds = repeat.range().map(|range| self.rounds(range)).transpose()?;
        if rounds.as_ref().is_some_and(Rounds::is_empty) {
            return Ok(());
        }
        let mut reason = None;
        if let Some(rounds) = rounds.as_ref().filter(|_| self.analysis.verdicts[repeat.id].is_parallel()) {
            let before = self.state.clone();
            match self
                .attempt(|this| this.parallel(repeat, rounds.clone()).and_then(|()| this.commit(repeat, &before)))?
            {
                Ok(()) => {
                    self.note(repeat, "in parallel", None);
                    return Ok(());
                }
                Err(cause) => reason = Some(cause),
            }
        }
        let estimate = self.estimate(repeat);
        if estimate.largest_parallel < LEAST_SHARED_WORK {
            self.prepare_memory(repeat)?;
            match self.attempt(|this| this.as_kernel(repeat, rounds.clone(), estimate.total >= LEAST_LONG_WORK))? {
                Ok(()) => {
                    self.note(repeat, "as one serial kernel", reason);
                    return Ok(());
                }
                Err(cause) => reason = reason.or(Some(cause)),
            }
        }
        self.note(repeat, "round by round, each inner loop by itself", reason);
        let outer = self.runs;
        let outcome = self.drive(repeat, rounds);
        self.runs = outer;
        outcome
    }

    fn drive(&mut self, repeat: &'a Loop, rounds: Option<Rounds>) -> Flow<()> {
        let (outer, count) = (self.runs, rounds.as_ref().and_then(|rounds| rounds.count.known()));
        for done in 0.. {
            self.cancellation.check()?;
            // A `while` is taken to go on for about as long as it has.
            self.runs = outer.saturating_mul(count.unwrap_or(1 << (done + 1i64).ilog2()) as usize);
            match (&repeat.header, &rounds) {
                _ if !self.state.is_reached => break,
                (Header::Counted(range), Some(rounds)) if Some(done) < rounds.count.known() => {
                    let index = self.index_after(rounds, &done.into())?;
                    self.set(range.index, index, &Term::constant(true))?;
                }
                (Header::While(condition), _)
                    if self.number(condition)?.truth().known_value().is_some_and(Scalar::is_true) => {}
                _ => break,
            }
            self.block(&repeat.body)?;
            // Each round's arrays would otherwise be a longer formula than the last's.
            let liveness = &self.analysis.liveness;
            self.release(&|variable| liveness.is_carried(repeat, variable));
            self.settle(&self.pending())?;
        }
        Ok(())
    }

    /// Forgets the arrays that no live variable names. Their places are used again.
    pub fn release(&mut self, is_live: &dyn Fn(VariableId) -> bool) {
        self.bindings
            .iter_mut()
            .enumerate()
            .filter(|(variable, _)| !is_live(*variable))
            .for_each(|(_, binding)| *binding = None);
        for (id, array) in self.arrays.iter_mut().enumerate() {
            if array.input.is_none() && !self.bindings.contains(&Some(id)) {
                (array.base, array.canvas, array.is_free) = (Term::constant(false), None, true);
            }
        }
    }

    /// The function's own arrays that are still formulas of other arrays.
    pub fn pending(&self) -> Vec<ArrayId> {
        let is_fill = |base: &Term| base.operands().iter().all(|element| element.known_value().is_some());
        let is_pending = |&id: &ArrayId| {
            self.arrays[id].input.is_none() && self.arrays[id].canvas.is_none() && !is_fill(&self.arrays[id].base)
        };
        (0..self.arrays.len()).filter(is_pending).collect()
    }

    /// Gives memory to those of the function's own arrays that have none.
    pub fn settle(&mut self, arrays: &[ArrayId]) -> Flow<()> {
        let mut wanted: Vec<_> = arrays
            .iter()
            .copied()
            .filter(|&id| self.arrays[id].input.is_none() && self.arrays[id].canvas.is_none())
            .collect();
        wanted.sort_unstable();
        wanted.dedup();
        let results =
            self.compute(&wanted.iter().map(|&id| (self.arrays[id].base.clone(), Home::Memory)).collect::<Vec<_>>())?;
        wanted.into_iter().zip(results).try_for_each(|(id, result)| self.adopt(id, &result))
    }

    pub fn adopt(&mut self, array: ArrayId, result: &Term) -> Flow<()> {
        let canvas = result
            .tile()
            .cloned()
            .and_then(Canvas::from_result)
            .ok_or(Error::Internal("a result is not in its own memory".into()))?;
        (self.arrays[array].base, self.arrays[array].canvas) = (Term::of_tile(canvas.tile().clone()), Some(canvas));
        Ok(())
    }

    /// Scalars come back as known values.
    pub fn compute(&self, results: &[(Term, Home)]) -> Flow<Vec<Term>> {
        let computed = if results.is_empty() {
            Vec::new()
        } else {
            compute_at(results, self.runs).map_err(|error| self.explained(error))?
        };
        let known = |term: Term| {
            term.tile().filter(|_| term.rank() == 0).map(|tile| Term::argument(tile.get(&[]))).unwrap_or(term)
        };
        Ok(computed.into_iter().map(known).collect())
    }

    pub fn look_up(&mut self, array: ArrayId, position: &[Linear]) -> Flow<Term> {
        self.settle(&[array])?;
        let base = &self.arrays[array].base;
        match base.tile() {
            Some(tile) => Ok(Term::argument(tile.get(&index_of(position)))),
            None => Ok(self
                .compute(&[(base.read(&position.iter().map(Linear::term).collect::<Vec<_>>()), Home::Memory)])?
                .remove(0)),
        }
    }

    pub fn put_now(&mut self, array: ArrayId, position: &[Linear], value: &Term) -> Flow<()> {
        self.settle(&[self.pending(), vec![array]].concat())?;
        let canvas = self.arrays[array].canvas.as_ref().expect("it is writable");
        canvas.set(&index_of(position), value.known_value().expect("each value is known here"));
        self.note_changed(array)
    }

    pub fn note_changed(&self, array: ArrayId) -> Flow<()> {
        let family = self.arrays.iter().filter(|other| other.family == self.arrays[array].family);
        Ok(family.filter_map(|other| other.base.tile()).try_for_each(note_change)?)
    }

    fn stored_by(&self, repeat: &Loop) -> Vec<ArrayId> {
        let mentions = Mentions::of(&repeat.body);
        let outer = mentions.stores.iter().filter(|store| !mentions.assigned.contains(&store.array));
        outer.filter_map(|store| self.bindings[store.array]).collect()
    }

    fn prepare_memory(&mut self, repeat: &Loop) -> Flow<()> {
        self.place = repeat.place;
        self.settle(&[self.pending(), self.stored_by(repeat)].concat())
    }

    fn as_kernel(&mut self, repeat: &'a Loop, rounds: Option<Rounds>, is_long: bool) -> Flow<()> {
        let (before, stored) = (self.arrays.clone(), self.stored_by(repeat));
        for &array in &stored {
            self.arrays[array].level = Some(0);
            self.flatten(array)?;
        }
        let (is_running, close) = serially(is_long);
        self.site.anchor = Some(is_running);
        let launch = &mut |this: &mut Self, values: Vec<Term>| {
            (this.site.anchor, this.place) = (None, repeat.place);
            let home = |term: Term| (term.clone(), if term.rank() == 0 { Home::Memory } else { Home::Kept });
            // An array whose stores never run would only be copied.
            let is_wanted = |term: &Term| term.rank() == 0 || !term.is_carried_unchanged();
            let wanted = close(values.iter().filter(|term| is_wanted(term)).cloned().collect());
            let mut results = this.compute(&wanted.into_iter().map(home).collect::<Vec<_>>())?.into_iter();
            Ok(values
                .into_iter()
                .filter_map(|term| if is_wanted(&term) { results.next() } else { Some(term) })
                .collect())
        };
        self.traced = 0;
        self.serial(repeat, rounds, Some(launch))?;
        // The kernel has changed them where they are.
        self.arrays = before;
        self.reads.clear();
        stored.into_iter().try_for_each(|array| self.note_changed(array))
    }

    /// Leads the arrays that overlap this one through one vector, so that a kernel sees each store in all of them.
    fn flatten(&mut self, array: ArrayId) -> Flow<()> {
        let family: Vec<_> = (0..self.arrays.len())
            .filter(|&id| self.arrays[id].family == self.arrays[array].family && self.arrays[id].input.is_some())
            .collect();
        let tiles: Vec<_> = family.iter().filter_map(|&id| self.arrays[id].base.tile().cloned()).collect();
        let (Some(canvas), None) = (&self.arrays[array].canvas, &self.arrays[array].detour) else { return Ok(()) };
        if tiles.len() <= 1 && canvas.tile().is_spread_out() {
            return Ok(());
        }
        let is_reinterpreted = |tile: &Tile| {
            tile.dtype() != canvas.tile().dtype()
                && [tile, canvas.tile()].iter().any(|own| own.dtype() == girih_tile::DType::Bool)
        };
        let joined = canvas.joined(&tiles.iter().collect::<Vec<_>>()).filter(|_| !tiles.iter().any(is_reinterpreted));
        let joined = joined.ok_or(Stop::Unfit("arrays of different types overlap"))?;
        let vector = self.add_array(Term::of_tile(joined.tile().clone()));
        self.arrays[vector].level = Some(0);
        for (id, tile) in family.into_iter().zip(tiles) {
            let first = (tile.as_ptr().addr() - joined.tile().as_ptr().addr()) / tile.dtype().size();
            self.arrays[id].detour =
                Some(Detour::Flat(vector, first as i64, tile.strides().iter().map(|&stride| stride as i64).collect()));
        }
        Ok(())
    }
}

fn index_of(position: &[Linear]) -> Vec<usize> {
    position.iter().map(|at| at.constant as usize).collect()
}
