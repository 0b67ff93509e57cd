//! Computes what an outermost parallel loop gives, straight into the arrays that it changes.
//!
//! Every value was traced from the arrays as they were before the loop. So a patch is written only once nothing else needs
//! the elements that it replaces, and one that cannot wait for that is first computed elsewhere.

use std::collections::hash_map::Entry;

use girih::internal::Home;
use girih::terms::{Domain, Kind, Term, tabulate};
use girih_tile::{Canvas, Painter, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::ArrayId;
use super::linear::Linear;
use super::machine::{Flow, Machine, State, Stop};
use super::number::{Number, cast};
use super::patch::{Patch, Place};
use crate::analysis::Compaction;
use crate::model::{Loop, VariableId};

/// A keyed fold goes through its whole table, which pays only if there are this many updates for each element.
const LEAST_UPDATES_PER_ELEMENT: f64 = 1.0;
const SMALL_TABLE: f64 = 65536.0;

/// A patch, with the part of an array that it goes to.
struct Change {
    array: ArrayId,
    patch: Patch,
    /// The axes of the patch from the slowest in memory to the fastest, and the first index and the count along each.
    axes: Vec<(usize, i64, usize)>,
    /// What it reads, each at a position if that is known.
    reads: Vec<(ArrayId, Option<Vec<Linear>>)>,
}

impl Machine<'_> {
    /// Nothing has been written if this is unfit.
    pub fn commit(&mut self, repeat: &Loop, before: &State) -> Flow<()> {
        self.place = repeat.place;
        let (mut changes, mut masks) = (Vec::new(), FxHashMap::default());
        for array in 0..self.arrays.len() {
            let patches = std::mem::take(&mut self.arrays[array].patches);
            for patch in &patches {
                let patch = match self.analysis.verdicts[repeat.id].compactions.get(&patch.store) {
                    Some(compaction) => self.compacted(patch, compaction, before, &mut masks)?,
                    None => self.folded(array, patch)?,
                };
                match self.whole_formula(array, &patch).filter(|_| patches.len() == 1) {
                    Some(formula) => self.arrays[array].base = formula?,
                    None => changes.extend(self.change(array, patch)?),
                }
            }
        }
        let is_live = |variable: VariableId| self.analysis.liveness.after[repeat.id].contains(&variable);
        let live: Vec<_> =
            self.bindings.iter().enumerate().filter_map(|(variable, own)| own.filter(|_| is_live(variable))).collect();
        changes.retain(|change| self.arrays[change.array].input.is_some() || live.contains(&change.array));
        let is_unknown =
            |&variable: &VariableId| self.state.slots[variable].as_ref().is_some_and(|value| value.known().is_none());
        let (scalars, dead): (Vec<_>, Vec<_>) =
            (0..self.bindings.len()).filter(is_unknown).partition(|&variable| is_live(variable));
        dead.into_iter().for_each(|variable| self.state.slots[variable] = None);
        let liveness = &self.analysis.liveness;
        if !changes.is_empty() || !scalars.is_empty() {
            self.settle(&changes.iter().map(|change| change.array).collect::<Vec<_>>())?;
            let formulas = self.pending().into_iter().filter(|array| live.contains(array)).collect();
            self.make_changes(changes, &scalars, formulas)?;
        }
        self.release(&|variable| liveness.after[repeat.id].contains(&variable));
        if self.pending().is_empty() {
            self.reads.clear();
        }
        Ok(())
    }

    fn folded(&self, array: ArrayId, patch: &Patch) -> Flow<Patch> {
        let volume = |patch: &Patch| patch.counts.iter().map(|count| count.span()[1] as f64).product::<f64>();
        let folded = patch.folded(self.arrays[array].base.shape())?;
        match volume(&folded) <= SMALL_TABLE.max(volume(patch) / LEAST_UPDATES_PER_ELEMENT) {
            true => Ok(folded),
            false => Err(Stop::Unfit("it makes fewer updates than their table has elements")),
        }
    }

    /// The items that are stored, end to end. All the stores at one count share its mask, which also gives its last value.
    fn compacted(
        &mut self,
        patch: &Patch,
        own: &Compaction,
        before: &State,
        masks: &mut FxHashMap<VariableId, (Option<Term>, usize)>,
    ) -> Flow<Patch> {
        let unfit = || Stop::Unfit("its items are not stored side by side");
        let start =
            before.slots[own.counter].clone().filter(|start| start.term.dtype().is_integer()).ok_or_else(unfit)?;
        let (leading, _) = patch
            .shape()
            .split_at_checked(own.loops)
            .filter(|_| patch.op.is_none() && patch.origin.is_some())
            .ok_or_else(unfit)?;
        let place = |(axis, place): (usize, &Place)| match place.steps() {
            _ if axis == own.axis => Some(Place::Steps(
                start.sum().shifted(own.offset),
                (0..=patch.counts.len() - own.loops).map(|at| i64::from(at == 0)).collect(),
            )),
            Some((start, steps)) if steps[..own.loops].iter().all(|step| *step == 0) => {
                Some(Place::Steps(start.clone(), [&[0], &steps[own.loops..]].concat()))
            }
            _ => None,
        };
        let places = patch.places.iter().enumerate().map(place).collect::<Option<_>>().ok_or_else(unfit)?;
        if let Entry::Vacant(entry) = masks.entry(own.counter) {
            let all = leading.iter().map(|extent| extent.known()).product::<Option<usize>>().ok_or_else(unfit)?;
            let rest = vec![Term::position(0); patch.counts.len() - own.loops];
            let mask = patch
                .mask
                .as_ref()
                .map(|mask| tabulate(leading, |index| mask.read(index.iter().chain(&rest))))
                .transpose()?;
            let count = mask.as_ref().map(|mask| Term::of_array(&mask.to_array().sum(..))).transpose()?;
            let kept = self.compute(
                &mask
                    .into_iter()
                    .map(|mask| (mask, Home::Kept))
                    .chain(count.map(|count| (count, Home::Memory)))
                    .collect::<Vec<_>>(),
            )?;
            let count = kept.get(1).and_then(Term::known_value).map_or(all, |count| count.as_integer() as usize);
            entry.insert((kept.first().cloned(), count));
            let last = Number::given(
                Scalar::from_integer(start.term.dtype(), start.sum().constant as i128 + count as i128),
                start.is_python,
            );
            self.state.slots[own.counter] = Some(last);
        }
        let ((mask, count), domain) = (masks[&own.counter].clone(), Domain::new(patch.shape())?);
        let (value, is_kept) =
            (patch.values.read(domain.index()), mask.map(|mask| mask.read(&domain.index()[..own.loops])));
        let values =
            is_kept.into_iter().fold(domain, Domain::only_where).append(own.loops, count.into(), vec![value]).remove(0);
        let counts = [&[(count as i64).into()], &patch.counts[own.loops..]].concat();
        Ok(Patch { places, values, counts, mask: None, origin: Some(Vec::new()), ..patch.clone() })
    }

    /// An array of the function's own that has no memory yet stays a formula if all of it is stored, so that it can be fused away.
    fn whole_formula(&self, array: ArrayId, patch: &Patch) -> Option<girih_tile::Result<Term>> {
        let own = &self.arrays[array];
        let follows = |(axis, place): (usize, &Place)| {
            let (start, steps) = place.steps()?;
            steps
                .iter()
                .position(|step| *step == 1)
                .filter(|&at| start.known() == Some(0) && patch.shape()[at] == own.base.shape()[axis])
        };
        let axes: Vec<_> = patch.places.iter().enumerate().map(follows).collect::<Option<_>>()?;
        let order: Vec<_> =
            (0..patch.counts.len()).map(|at| axes.iter().position(|&axis| axis == at)).collect::<Option<_>>()?;
        let formula = |index: &[Term]| {
            updated(patch, &order.iter().map(|&axis| index[axis].clone()).collect::<Vec<_>>(), &own.base.read(index))
        };
        (own.canvas.is_none() && patch.is_plain() && order.len() == axes.len())
            .then(|| tabulate(own.base.shape(), formula))
    }

    /// `None` if it changes nothing.
    fn change(&self, array: ArrayId, patch: Patch) -> Flow<Option<Change>> {
        let own = &self.arrays[array];
        let places: Option<Vec<_>> = patch
            .places
            .iter()
            .map(|place| place.steps().and_then(|(start, steps)| Some((start.known()?, steps))))
            .collect();
        let (places, counts) = places
            .zip(patch.shape().iter().map(|extent| extent.known()).collect::<Option<Vec<_>>>())
            .ok_or(Stop::Unfit("it stores to positions that are not evenly spaced"))?;
        let mut bounds: Vec<_> = counts.iter().map(|&count| [0, count as i64 - 1]).collect();
        // A mask is false wherever a position is not valid.
        for (&(start, steps), length) in
            places.iter().zip(&own.lengths).filter(|_| patch.mask.is_some() && patch.is_plain())
        {
            let (Some(axis), last) = (steps.iter().position(|step| *step != 0), length.constant - 1) else {
                if !(0..length.constant).contains(&start) {
                    return Ok(None);
                }
                continue;
            };
            let ([back, on], size) =
                (if steps[axis] > 0 { [-start, last - start] } else { [start - last, start] }, steps[axis].abs());
            bounds[axis] = [bounds[axis][0].max(-(-back).div_euclid(size)), bounds[axis][1].min(on.div_euclid(size))];
        }
        let mut axes: Vec<_> = bounds
            .iter()
            .enumerate()
            .map(|(axis, &[first, last])| (axis, first, (last + 1 - first).max(0) as usize))
            .collect();
        if axes.iter().any(|own| own.2 == 0) {
            return Ok(None);
        }
        let dense = girih_tile::Layout::dense(
            own.base.dtype(),
            girih_tile::Region::whole(own.base.lengths().unwrap_or_default()),
            girih_tile::Order::RowMajor,
        );
        let layout = own.canvas.as_ref().map_or(&dense, |canvas| canvas.tile());
        let stride = |axis: usize| {
            places.iter().zip(layout.strides()).map(|((_, steps), stride)| steps[axis] as isize * stride).sum::<isize>()
        };
        axes.sort_by_key(|&(axis, _, count)| (count > 1, std::cmp::Reverse(stride(axis).unsigned_abs())));
        let mut change = Change { array, patch, axes, reads: Vec::new() };
        let (first, moves) = change.window();
        layout.window(&first, &moves).ok_or(Stop::Unfit("it may store outside an array, or twice to one element"))?;
        change.reads = self.reads_of([&change.patch.values].into_iter().chain(&change.patch.mask));
        Ok(Some(change))
    }

    fn reads_of<'t>(&self, roots: impl Iterator<Item = &'t Term>) -> Vec<(ArrayId, Option<Vec<Linear>>)> {
        let (mut pending, mut seen, mut found): (Vec<_>, _, Vec<_>) =
            (roots.collect(), FxHashSet::default(), Vec::new());
        let array_of = |term: &Term| self.arrays.iter().position(|array| array.base.address() == term.address());
        while let Some(term) = pending.pop() {
            match (term.kind(), self.reads.get(&term.address())) {
                _ if !seen.insert(term.address()) => {}
                (Kind::Read, Some((_, position))) => {
                    found.extend(array_of(&term.operands()[0]).map(|array| (array, Some(position.clone()))));
                    pending.extend(&term.operands()[1..]);
                }
                (Kind::Input(_), _) => found.extend(array_of(term).map(|array| (array, None))),
                // The other results of a map are not computed for this one's sake.
                (Kind::Write(_), _) => {
                    pending.extend(term.uses().skip(term.operands().len()).chain([&term.operands()[term.address().1]]))
                }
                _ => pending.extend(term.uses()),
            }
        }
        found
    }

    /// The reads that may find an element which `change` replaces.
    fn spoiled<'r>(
        &self,
        change: &Change,
        reads: &'r [(ArrayId, Option<Vec<Linear>>)],
    ) -> Vec<Option<&'r Vec<Linear>>> {
        let misses = |position: &Vec<Linear>| {
            let places = change.patch.places.iter().filter_map(Place::steps).zip(position);
            // A negative position counts from the end.
            places
                .filter(|(_, at)| at.span()[0] >= 0)
                .any(|((start, steps), at)| change.patch.misses(&at.minus(start), steps, &[]))
        };
        let related = reads.iter().filter(|(array, _)| self.arrays[*array].family == self.arrays[change.array].family);
        related
            .map(|(array, position)| position.as_ref().filter(|_| *array == change.array))
            .filter(|position| !position.is_some_and(misses))
            .collect()
    }

    fn make_changes(&mut self, mut changes: Vec<Change>, scalars: &[VariableId], formulas: Vec<ArrayId>) -> Flow<()> {
        // These are computed by the first run, and before anything that they read is written.
        let values =
            scalars.iter().filter_map(|&variable| self.state.slots[variable].as_ref()).map(|own| own.term.clone());
        let mut first: Vec<_> = values
            .chain(formulas.iter().map(|&array| self.arrays[array].base.clone()))
            .map(|term| (term, Home::Memory))
            .collect();
        let mut is_first = true;
        while is_first || !changes.is_empty() {
            let others = self.reads_of(first.iter().map(|(term, _)| term));
            let is_free = |at: usize, of_itself: bool| {
                let change = &changes[at];
                let is_due = changes[..at]
                    .iter()
                    .all(|earlier| earlier.array != change.array || earlier.patch.is_apart_from(&change.patch));
                let is_needed = |(other, own): (usize, &Change)| {
                    (of_itself || other != at) && !self.spoiled(change, &own.reads).is_empty()
                };
                is_due && self.spoiled(change, &others).is_empty() && !changes.iter().enumerate().any(is_needed)
            };
            let mut chosen: Vec<_> =
                (0..changes.len()).filter(|&at| is_free(at, true) && !changes[at].reads_old()).collect();
            let is_alone = chosen.is_empty() && first.is_empty();
            let reads_own = |&at: &usize| {
                self.spoiled(&changes[at], &changes[at].reads)
                    .iter()
                    .all(|position| position.is_some() && *position == changes[at].patch.origin.as_ref())
            };
            chosen.extend((0..changes.len()).filter(|&at| is_alone && is_free(at, false)).find(reads_own));
            if chosen.is_empty() && first.is_empty() {
                let Some(stuck) = changes.iter_mut().rfind(|change| !change.reads.is_empty()) else { break };
                let arrays =
                    [&stuck.patch.values].into_iter().chain(&stuck.patch.mask).map(|term| (term.clone(), Home::Kept));
                let mut kept = self.compute(&arrays.collect::<Vec<_>>())?.into_iter();
                (stuck.patch.values, stuck.patch.mask, stuck.reads) =
                    (kept.next().expect("it has values"), kept.next(), Vec::new());
                continue;
            }
            let written: Vec<_> = chosen.into_iter().rev().map(|at| changes.remove(at)).collect();
            for change in &written {
                first.push(change.result(self.arrays[change.array].canvas.as_ref().expect("it is settled"), is_alone)?);
            }
            let mut results = self.compute(&std::mem::take(&mut first))?.into_iter();
            written.iter().try_for_each(|change| self.note_changed(change.array))?;
            if std::mem::take(&mut is_first) {
                for (&variable, term) in scalars.iter().zip(&mut results) {
                    self.state.slots[variable] =
                        self.state.slots[variable].take().map(|own| Number::new(term, own.is_python));
                }
                formulas.iter().zip(results).try_for_each(|(&array, result)| self.adopt(array, &result))?;
            }
        }
        Ok(())
    }
}

/// What the element `old` becomes by the patch's value at `index`.
fn updated(patch: &Patch, index: &[Term], old: &Term) -> Term {
    let new = cast(&patch.applied(old, &patch.values.read(index)), old.dtype());
    patch.mask.as_ref().map_or(new.clone(), |mask| mask.read(index).select(&new, old))
}

impl Change {
    fn reads_old(&self) -> bool {
        self.patch.op.is_some() || self.patch.mask.is_some()
    }

    /// Its first element, and the count and the steps of each of its axes.
    fn window(&self) -> (Vec<i64>, Vec<(usize, Vec<i64>)>) {
        let places = || self.patch.places.iter().filter_map(Place::steps);
        let first = places().map(|(start, steps)| {
            start.constant + self.axes.iter().map(|&(axis, first, _)| steps[axis] * first).sum::<i64>()
        });
        let mut moves: Vec<_> = self
            .axes
            .iter()
            .map(|&(axis, _, count)| (count, places().map(|(_, steps)| steps[axis]).collect()))
            .collect();
        moves.extend(moves.is_empty().then(|| (1, vec![0; self.patch.places.len()])));
        (first.collect(), moves)
    }

    fn result(&self, canvas: &Canvas, is_read: bool) -> Flow<(Term, Home)> {
        let (first, moves) = self.window();
        let canvas = canvas.window(&first, &moves).expect("its window has been tried");
        let old = Term::of_tile(canvas.tile().clone());
        let element = |index: &[Term]| {
            let mut within = vec![Term::position(0); self.axes.len()];
            for (&(axis, first, _), at) in self.axes.iter().zip(index) {
                within[axis] = if first == 0 { at.clone() } else { at.plus(&Term::argument(first)) };
            }
            updated(&self.patch, &within, &old.read(index))
        };
        Ok((tabulate(old.shape(), element)?, Home::Canvas(Painter { canvas, is_read })))
    }
}
