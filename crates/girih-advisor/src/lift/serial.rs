//! A sequential loop as a `while`, which carries the scalars that it assigns and the arrays that it stores to.

use std::collections::{BTreeMap, BTreeSet};

use girih::terms::{Term, repeat as while_loop};
use girih_ir::BinaryOp;
use girih_tile::DType;

use super::arrays::{ArrayId, Detour};
use super::linear::Linear;
use super::machine::{Flow, Machine, Site, State, Stop};
use super::number::{Kind, Number, both};
use super::patch::{Patch, Place};
use super::rounds::Rounds;
use crate::model::{Element, ElementId, Header, Loop, Mentions, Operator};

/// What a loop hands from one round to the next, after whether there is one and how many there have been.
struct Carried {
    slots: Vec<(usize, Kind)>,
    arrays: Vec<ArrayId>,
}

/// The arrays of which a loop carries a slice, each with a store to it.
type Detoured = Vec<(ArrayId, ElementId)>;

/// Runs a loop that no other is around, and gives the values that it leaves.
pub type Launch<'m, 'a> = &'m mut dyn FnMut(&mut Machine<'a>, Vec<Term>) -> Flow<Vec<Term>>;

impl<'a> Machine<'a> {
    /// The slots in which a round leaves whether there is another, and one more than the label by which it has left.
    fn own_slots(&self) -> [usize; 2] {
        [0, 1].map(|at| 2 * self.bindings.len() + at)
    }

    /// The type that holds a slot's value, and those that it is `known` to have at other times.
    fn kind_for(&self, slot: usize, known: Option<Kind>) -> Option<Kind> {
        let merged = |value: &Number| value.holder(known.map_or(value.kind(), |known| known.merged(value.kind())));
        self.state.slots[slot].as_ref().map(merged).or(known)
    }

    pub fn serial(&mut self, repeat: &'a Loop, rounds: Option<Rounds>, launch: Option<Launch<'_, 'a>>) -> Flow<()> {
        let (mentions, [_, leaving]) = (Mentions::of(&repeat.body), self.own_slots());
        self.unbind_own_arrays(repeat, &mentions)?;
        let starts = match (&repeat.header, &rounds) {
            (Header::While(condition), _) => self.number(condition)?.truth(),
            (_, rounds) => self.has_rounds(rounds.as_ref().expect("it is counted"))?.term,
        };
        let starts = both(
            &both(&starts, &self.state.guard.since(0)),
            self.site.anchor.as_ref().filter(|_| launch.is_some()).unwrap_or(&Term::constant(true)),
        );
        let (arrays, slices) = self.carry_arrays(repeat, &mentions)?;
        let assigned: BTreeSet<_> =
            mentions.assigned.iter().copied().chain(repeat.range().map(|range| range.index)).collect();
        let variables = assigned
            .into_iter()
            .filter(|&own| self.bindings[own].is_none() && self.analysis.liveness.is_carried(repeat, own));
        let mut slots: Vec<_> = variables
            .flat_map(|own| [own, self.mark_of(own)])
            .filter(|&at| at < self.bindings.len() || self.state.slots[at].is_some())
            .collect();
        self.state.slots[leaving] = Some(Number::written(0i64));
        slots.extend((!mentions.exits.is_empty()).then_some(leaving));

        let (carried, mut results) = loop {
            let kind = |slot: usize| Some((slot, self.kind_for(slot, self.kinds.get(&(repeat.id, slot)).copied())?));
            let (carried, before) = (
                Carried { slots: slots.iter().copied().filter_map(kind).collect(), arrays: arrays.clone() },
                self.kinds.clone(),
            );
            let initial = [vec![self.anchored(&starts), Term::zero(DType::I64)], self.values_of(&carried)].concat();
            let results = while_loop(&initial, &mut |state| Ok(state[0].clone()), &mut |state| {
                self.round(repeat, rounds.as_ref(), (&carried, &slots), state)
            });
            match results {
                Err(Stop::Error(error)) => return Err(error.into()),
                results if self.kinds == before => break (carried, results?.split_off(2)),
                _ => {}
            }
        };
        if let Some(launch) = launch {
            results = launch(self, results)?;
        }
        self.take_values(&carried, &results);
        slices.into_iter().try_for_each(|(array, store)| self.put_slice_back(array, store))?;
        for label in mentions.exits.iter().map(|(label, _)| *label).collect::<BTreeSet<_>>() {
            let (code, stay) = (self.state.slots[leaving].clone().expect("it is carried"), self.state.clone());
            let has_left = self.compare(Operator::Equal, &code, &Number::written(label as i64 + 1))?;
            let [mut left, mut stay] = [stay.clone(), stay];
            match has_left.known() {
                Some(holds) => {
                    (left.is_reached, stay.is_reached) = (holds.is_true(), stay.is_reached && !holds.is_true())
                }
                None => [(&mut left, true), (&mut stay, false)]
                    .into_iter()
                    .for_each(|(state, holds)| state.assume(&has_left, holds)),
            }
            if left.is_reached {
                self.exits.entry(label).or_default().push(left);
            }
            self.state = stay;
        }
        Ok(())
    }

    fn values_of(&self, carried: &Carried) -> Vec<Term> {
        let scalar = |&(slot, kind): &(usize, Kind)| {
            self.state.slots[slot].as_ref().map_or_else(|| Term::zero(kind.dtype), |own| own.converted(kind).term)
        };
        carried
            .slots
            .iter()
            .map(scalar)
            .chain(carried.arrays.iter().map(|&array| self.arrays[array].base.clone()))
            .collect()
    }

    fn take_values(&mut self, carried: &Carried, values: &[Term]) {
        for (&(slot, kind), value) in carried.slots.iter().zip(values) {
            self.state.slots[slot] = Some(Number::new(value.clone(), kind.is_python));
        }
        carried
            .arrays
            .iter()
            .zip(&values[carried.slots.len()..])
            .for_each(|(&array, value)| self.arrays[array].base = value.clone());
    }

    fn round(
        &mut self,
        repeat: &'a Loop,
        rounds: Option<&Rounds>,
        carried: (&Carried, &[usize]),
        state: &[Term],
    ) -> Flow<Vec<Term>> {
        let before = (
            self.state.clone(),
            self.site.clone(),
            self.arrays.clone(),
            self.bindings.clone(),
            std::mem::take(&mut self.exits),
        );
        self.site = Site { anchor: Some(self.anchored(&state[1])), scopes: Vec::new(), ..before.1.clone() };
        self.state.guard.0.clear();
        self.take_values(carried.0, &state[2..]);
        // What the loop does not carry can be changed only outside it.
        for (id, array) in self.arrays.iter_mut().enumerate() {
            array.level = carried.0.arrays.contains(&id).then_some(self.site.verdicts.len());
        }
        let next = self.run_round(repeat, rounds, carried, &state[1]);
        (self.state, self.site, self.arrays, self.bindings, self.exits) = before;
        next
    }

    fn run_round(
        &mut self,
        repeat: &'a Loop,
        rounds: Option<&Rounds>,
        (carried, slots): (&Carried, &[usize]),
        done: &Term,
    ) -> Flow<Vec<Term>> {
        let ([continuing, leaving], entry) = (self.own_slots(), self.state.clone());
        let next = done.plus(&Term::one(DType::I64));
        if let Some((range, rounds)) = repeat.range().zip(rounds) {
            let done = Linear::atom(done.clone(), [0, (rounds.count.span()[1] - 1).max(0)], false);
            self.note_round(rounds, &done);
            let index = self.index_after(rounds, &done)?;
            self.set(range.index, index, &Term::constant(true))?;
        }
        self.block(&repeat.body)?;
        if self.state.is_reached {
            let continues = match (&repeat.header, rounds) {
                (Header::While(condition), _) => self.number(condition)?.truth(),
                (_, rounds) => next.binary(BinaryOp::Less, &rounds.expect("it is counted").count.term()),
            };
            (self.state.slots[continuing], self.state.slots[leaving]) =
                (Some(Number::new(continues, true)), Some(Number::written(0i64)));
        }
        let left = std::mem::take(&mut self.exits)
            .into_iter()
            .flat_map(|(label, states)| states.into_iter().map(move |state| (label, state)));
        let stop = |(label, mut state): (usize, State)| {
            (state.slots[continuing], state.slots[leaving]) =
                (Some(Number::written(false)), Some(Number::written(label as i64 + 1)));
            state
        };
        let ends = left.map(stop).chain([self.state.clone()]).collect();
        self.merge(entry, ends, 0);
        for &slot in slots {
            let known = carried.slots.iter().find(|(own, _)| *own == slot).map(|(_, kind)| *kind);
            let seen = self.kind_for(slot, known);
            self.kinds.extend(seen.filter(|_| seen != known).map(|kind| ((repeat.id, slot), kind)));
        }
        carried.arrays.iter().try_for_each(|&array| self.flush(array).map(drop))?;
        let continues = self.state.slots[continuing].as_ref().map_or_else(|| Term::constant(false), Number::truth);
        Ok([vec![continues, next], self.values_of(carried)].concat())
    }

    /// The arrays to carry. Of one that belongs outside a parallel loop, that is a slice; those are listed too.
    fn carry_arrays(&mut self, repeat: &Loop, mentions: &Mentions<'_>) -> Flow<(Vec<ArrayId>, Detoured)> {
        // For each array, its stores, and which of their subscripts are its axes.
        let mut stored = BTreeMap::<ArrayId, (Vec<&Element>, Option<Vec<usize>>)>::new();
        for &store in &mentions.stores {
            let Some(mut array) = self.bindings[store.array] else { continue };
            let mut axes = Some((0..store.index.len()).collect::<Vec<_>>());
            while let Some(detour) = &self.arrays[array].detour {
                (array, axes) = match detour {
                    Detour::Slice(slice, fixed) => (
                        *slice,
                        axes.map(|all| {
                            all.into_iter().zip(fixed).filter(|own| own.1.is_none()).map(|own| own.0).collect()
                        }),
                    ),
                    Detour::Flat(vector, ..) => (*vector, None),
                };
            }
            stored.entry(array).or_insert((Vec::new(), axes)).0.push(store);
        }
        let (mut arrays, mut slices) = (Vec::new(), Vec::new());
        for (array, (stores, axes)) in stored {
            if self.flush(array)? {
                arrays.push(array);
                continue;
            }
            let (unfit, lengths) = (
                Stop::Unfit("a serial loop within it stores to elements that are no row or column of its own"),
                self.arrays[array].lengths.clone(),
            );
            let Some(axes) = axes.filter(|axes| axes.len() == lengths.len()) else { return Err(unfit) };
            let mut fixed = Vec::new();
            for (axis, length) in axes.into_iter().zip(&lengths) {
                let subscript = &stores[0].index[axis];
                let is_fixed = stores.iter().all(|store| store.index.get(axis) == Some(subscript))
                    && mentions.keep(subscript)
                    && !subscript.any(&|part| {
                        part.as_element().is_some()
                            || part.as_variable().is_some() && part.as_variable() == repeat.range().map(|own| own.index)
                    });
                let at = is_fixed.then(|| self.integer(subscript, "subscript")).transpose()?;
                fixed.push(at.and_then(|at| [at.plus(length), at].into_iter().find(|own| self.is_within(own, length))));
            }
            if fixed.iter().all(Option::is_none) && self.arrays[array].level.is_none() {
                return Err(unfit);
            }
            let elements = self.gathered(array, &fixed)?;
            let slice = self.add_array(elements);
            self.arrays[slice].lengths =
                lengths.into_iter().zip(&fixed).filter(|own| own.1.is_none()).map(|own| own.0).collect();
            self.arrays[array].detour = Some(Detour::Slice(slice, fixed));
            arrays.push(slice);
            slices.push((array, stores[0].id));
        }
        Ok((arrays, slices))
    }

    fn put_slice_back(&mut self, array: ArrayId, store: usize) -> Flow<()> {
        let Some(Detour::Slice(slice, fixed)) = self.arrays[array].detour.take() else { unreachable!("it was sliced") };
        let free: Vec<_> = (0..fixed.len()).filter(|&axis| fixed[axis].is_none()).collect();
        let place = |(axis, at): (usize, Option<Linear>)| {
            Place::Steps(at.unwrap_or_default(), free.iter().map(|&own| i64::from(own == axis)).collect())
        };
        let (values, counts, guard) =
            (self.arrays[slice].base.clone(), self.arrays[slice].lengths.clone(), self.state.guard.clone());
        let places = fixed.into_iter().enumerate().map(place).collect();
        self.add_patch(array, Patch { places, values, counts, mask: None, guard, op: None, store, origin: None })
    }
}
