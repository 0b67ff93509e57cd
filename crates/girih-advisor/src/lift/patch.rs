//! The stores of a loop, as changes to an array that have not been made yet.

use girih::terms::{Domain, Extent, Groups, Monoid, Term, tabulate};
use girih_ir::BinaryOp;
use girih_tile::Result;

use super::arrays::{ArrayId, length_of};
use super::linear::{Linear, Span};
use super::machine::{Flow, Guard, Machine, Stop};
use super::number::{Number, both, cast};
use super::tally::identity;
use crate::model::{ElementId, Operator};

/// Beyond so many patches, a read costs more than making the changes does.
const MOST_PENDING: usize = 8;

/// A value for each index of a box, and where in the array each goes.
#[derive(Clone)]
pub struct Patch {
    /// One for each axis of the array.
    pub places: Vec<Place>,
    pub values: Term,
    /// The length of each axis of the box.
    pub counts: Vec<Linear>,
    /// Which of the values are stored, if not all, provided that the guard holds.
    pub mask: Option<Term>,
    pub guard: Guard,
    /// What combines a value with the element that is there. Several may then go to one place.
    pub op: Option<BinaryOp>,
    pub store: ElementId,
    /// The position as the innermost body spelled it. A read of just that is a read of the element that is replaced.
    /// `None` for a slice that a serial loop has gone through, which also holds elements that were not stored.
    pub origin: Option<Vec<Linear>>,
}

#[derive(Clone)]
pub enum Place {
    /// A start, and a step for each axis of the box. Only positions that are stored need be valid.
    Steps(Linear, Vec<i64>),
    /// An array of the box's shape.
    Listed(Term),
}

/// Where an element is in a patch: that it is there at all, and its index.
struct Finding(Term, Vec<Linear>);

impl Place {
    pub fn steps(&self) -> Option<(&Linear, &[i64])> {
        if let Self::Steps(start, steps) = self { Some((start, steps)) } else { None }
    }

    pub fn at(&self, index: &[Term]) -> Term {
        match self {
            Self::Listed(positions) => positions.read(index),
            Self::Steps(start, steps) => {
                let parts =
                    index.iter().zip(steps).map(|(at, &step)| Linear::atom(at.clone(), [0, 0], false).times(step));
                parts.fold(start.clone(), |sum, part| sum.plus(&part)).term()
            }
        }
    }
}

impl Patch {
    pub fn at(position: Vec<Linear>, value: Term, op: Option<BinaryOp>, guard: Guard, store: ElementId) -> Self {
        let places = position.iter().map(|at| Place::Steps(at.clone(), Vec::new())).collect();
        Self { places, values: value, counts: Vec::new(), mask: None, guard, op, store, origin: Some(position) }
    }

    pub fn shape(&self) -> &[Extent] {
        self.values.shape()
    }

    /// How far the positions along some steps lie from their start.
    pub fn reach(&self, steps: &[i64]) -> Span {
        let reaches = steps
            .iter()
            .zip(&self.counts)
            .map(|(&step, count)| i128::from(step) * (count.span()[1] - 1).clamp(0, 1 << 56));
        reaches.fold([0, 0], |[back, on], reach| [back + reach.min(0), on + reach.max(0)])
    }

    /// Whether no position that lies `distance` from the start of some steps is among them.
    pub fn misses(&self, distance: &Linear, steps: &[i64], facts: &[Linear]) -> bool {
        let ([least, most], [back, on]) = (distance.span_given(facts), self.reach(steps));
        most < back || least > on || distance.skips(steps)
    }

    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.places.iter().zip(&other.places).filter_map(|(own, other)| own.steps().zip(other.steps())).any(
            |(own, theirs)| {
                let (distance, [back, on]) = (theirs.0.minus(own.0), other.reach(theirs.1));
                let ([least, most], reach) = (distance.span(), self.reach(own.1));
                most + on < reach[0] || least + back > reach[1] || distance.skips(&[own.1, theirs.1].concat())
            },
        )
    }

    /// What an element becomes, given its value here.
    pub fn applied(&self, old: &Term, value: &Term) -> Term {
        cast(&self.op.map_or(value.clone(), |op| cast(old, value.dtype()).binary(op, value)), old.dtype())
    }

    /// One patch for this and a `later` one at the same places.
    fn joined(&self, later: &Self) -> Result<Option<Self>> {
        let is_same = |(own, other): (&Place, &Place)| own.steps().is_some() && own.steps() == other.steps();
        let covers = later.guard.shared(&self.guard) == self.guard.0.len() && self.mask.is_none();
        if self.shape() != later.shape() || !self.places.iter().zip(&later.places).all(is_same) {
            return Ok(None);
        }
        let is_taken = |index: &[Term]| {
            later
                .mask
                .iter()
                .fold(later.guard.since(later.guard.shared(&self.guard)), |all, mask| both(&all, &mask.read(index)))
        };
        let is_alike = match (self.op, later.op) {
            (None, None) => covers || self.mask.is_none() && later.mask.is_none(),
            (own, other) => covers && other.is_some() && (own.is_none() || own == other),
        };
        let merge = |index: &[Term]| {
            let [own, other] = [self, later].map(|patch| patch.values.read(index));
            Number::new(later.applied(&own, &other), false).or_else(&is_taken(index), &Number::new(own, false)).term
        };
        let origin = later.origin.clone().filter(|_| self.origin.is_some());
        is_alike
            .then(|| {
                Ok(Self {
                    values: tabulate(self.shape(), merge)?,
                    guard: self.guard.or(&later.guard),
                    origin,
                    ..self.clone()
                })
            })
            .transpose()
    }

    /// The same change with no two values for one place, by a keyed fold over the axes that the data, or several indices, decide.
    pub fn folded(&self, shape: &[Extent]) -> Result<Self> {
        let (Some(op), false) = (self.op, self.is_plain()) else { return Ok(self.clone()) };
        let own_axis = |place: &Place| {
            let mut moving = place.steps()?.1.iter().enumerate().filter(|(_, step)| **step != 0).map(|(axis, _)| axis);
            Some(moving.next()).filter(|_| moving.next().is_none())
        };
        let mut kept: Vec<_> = self.places.iter().filter_map(own_axis).flatten().collect();
        kept.sort_unstable();
        kept.dedup();
        let keyed: Vec<_> = (0..shape.len()).filter(|&axis| own_axis(&self.places[axis]).is_none()).collect();
        let table: Vec<_> = keyed.iter().map(|&axis| shape[axis].clone()).collect();
        let (domain, index) = self.open()?;
        let digits: Vec<_> = keyed.iter().map(|&axis| self.places[axis].at(&index)).collect();
        let groups = Groups { key: Term::flattened(digits.iter().zip(&table)), count: Extent::product(&table) };
        let monoid = Monoid::of(op, identity(op, self.values.dtype()));
        let totals = domain.fold(kept.clone(), vec![self.values.read(&index)], monoid, Some(groups))?.remove(0);
        let values = tabulate(&[&table[..], &totals.shape()[1..]].concat(), |index| {
            totals.read([&Term::flattened(index.iter().zip(&table))].into_iter().chain(&index[table.len()..]))
        })?;
        let place = |(axis, place): (usize, &Place)| match place.steps().filter(|_| !keyed.contains(&axis)) {
            Some((start, steps)) => {
                Place::Steps(start.clone(), keyed.iter().map(|_| 0).chain(kept.iter().map(|&own| steps[own])).collect())
            }
            None => Place::Steps(
                0.into(),
                keyed.iter().map(|&own| i64::from(own == axis)).chain(kept.iter().map(|_| 0)).collect(),
            ),
        };
        let counts = table.iter().map(length_of).chain(kept.iter().map(|&axis| self.counts[axis].clone())).collect();
        let places = self.places.iter().enumerate().map(place).collect();
        Ok(Self { places, values, counts, mask: None, origin: Some(Vec::new()), ..self.clone() })
    }

    /// Whether each axis of the array follows at most one of the box, and each of those is followed.
    pub fn is_plain(&self) -> bool {
        let steps: Option<Vec<_>> = self.places.iter().map(|place| Some(place.steps()?.1)).collect();
        steps.is_some_and(|all| {
            all.iter().all(|own| own.iter().filter(|step| **step != 0).count() <= 1)
                && (0..self.counts.len()).all(|axis| all.iter().any(|own| own[axis] != 0))
        })
    }

    /// A domain over the values that are stored, and its index.
    fn open(&self) -> Result<(Domain, Vec<Term>)> {
        let domain = Domain::new(self.shape())?;
        let index = domain.index().to_vec();
        let is_stored = self.mask.iter().fold(self.guard.since(0), |all, mask| both(&all, &mask.read(&index)));
        Ok((if is_stored.known_value() == Some(true.into()) { domain } else { domain.only_where(is_stored) }, index))
    }

    /// `whole` with this change made.
    fn scattered(&self, whole: &Term) -> Result<Term> {
        if whole.rank() == 0 {
            return Ok(self.guard.since(0).select(&self.applied(whole, &self.values), whole));
        }
        let (domain, index) = self.open()?;
        let combine = |[old]: [Term; 1], [new]: [Term; 1]| [self.applied(&old, &cast(&new, self.values.dtype()))];
        let combine = self.op.map(|_| Monoid::commutative([Term::zero(whole.dtype())], combine));
        let position = self.places.iter().map(|place| place.at(&index)).collect();
        Ok(domain.scatter(whole, position, cast(&self.values.read(&index), whole.dtype()), combine))
    }
}

impl Machine<'_> {
    pub fn add_patch(&mut self, array: ArrayId, patch: Patch) -> Flow<()> {
        let (sealed, patches) = (self.arrays[array].sealed, &mut self.arrays[array].patches);
        let rival = patches.iter().rposition(|earlier| !earlier.is_apart_from(&patch)).filter(|&at| at >= sealed);
        match rival.map(|at| patches[at].joined(&patch)).transpose()?.flatten() {
            Some(joined) => patches[rival.expect("it was joined")] = joined,
            None => patches.push(patch),
        }
        // Within a serial loop the change is made in place, and later loops read the array as it is.
        let is_carried = self.site.scopes.is_empty() && patches.iter().any(|own| !own.counts.is_empty());
        if patches.len() > MOST_PENDING || is_carried { self.flush(array).map(drop) } else { Ok(()) }
    }

    /// Makes an array's patches part of its base, if this is the place to. Returns whether it is.
    pub fn flush(&mut self, array: ArrayId) -> Flow<bool> {
        let own = &mut self.arrays[array];
        if own.level != Some(self.site.verdicts.len()) {
            return Ok(false);
        }
        own.sealed = 0;
        own.base = own.patches.drain(..).try_fold(own.base.clone(), |whole, patch| patch.scattered(&whole))?;
        Ok(true)
    }

    pub fn read_patched(&mut self, array: ArrayId, position: &[Linear]) -> Flow<Term> {
        let mut layers = Vec::new();
        for patch in self.arrays[array].patches.clone().iter().rev() {
            let is_missed = |(place, at): (&Place, &Linear)| {
                place.steps().is_some_and(|(start, steps)| patch.misses(&at.minus(start), steps, &self.state.facts))
            };
            if patch.places.iter().zip(position).any(is_missed) {
                continue;
            }
            let patch = patch.folded(self.arrays[array].base.shape())?;
            let Some(Finding(is_there, index)) = self.find(&patch, position)? else {
                return if self.flush(array)? {
                    self.read_patched(array, position)
                } else {
                    Err(Stop::Unfit("it reads what an inner loop has scattered"))
                };
            };
            let is_there = both(&is_there, &patch.guard.since(patch.guard.shared(&self.state.guard)));
            let fetch = |this: &mut Self, whole: &Term| match is_there.known_value() {
                Some(_) => this.fetch(whole, &index),
                None => this.assuming(&Number::new(is_there.clone(), true), true, |this| this.fetch(whole, &index)),
            };
            if is_there.known_value() == Some(false.into()) {
                continue;
            }
            let (value, mask) =
                (fetch(self, &patch.values)?, patch.mask.as_ref().map(|mask| fetch(self, mask)).transpose()?);
            let is_there = mask.map_or(is_there.clone(), |mask| both(&is_there, &mask));
            let is_last = is_there.known_value().is_some() && patch.op.is_none();
            layers.push((patch, is_there, value));
            if is_last {
                break;
            }
        }
        let base = self.arrays[array].base.clone();
        let first = match layers.pop_if(|(patch, is_there, _)| is_there.known_value().is_some() && patch.op.is_none()) {
            Some((.., value)) => value,
            None => self.fetch(&base, position)?,
        };
        let layer = |old: Term, (patch, is_there, value): (Patch, Term, Term)| {
            Number::new(patch.applied(&old, &value), false).or_else(&is_there, &Number::new(old, false)).term
        };
        Ok(layers.into_iter().rev().fold(first, layer))
    }

    /// `None` if the index cannot be worked out.
    fn find(&mut self, patch: &Patch, position: &[Linear]) -> Flow<Option<Finding>> {
        if !patch.is_plain() {
            return Ok(None);
        }
        let (mut index, mut is_there) = (vec![None::<Linear>; patch.counts.len()], Term::constant(true));
        for ((start, steps), at) in patch.places.iter().filter_map(Place::steps).zip(position) {
            let mut rest = at.minus(start);
            if let Some(axis) = steps.iter().position(|step| *step != 0) {
                let inexact = || {
                    Linear::atom(
                        rest.term().binary(BinaryOp::FloorDivide, &Term::argument(steps[axis])),
                        super::linear::ANY,
                        false,
                    )
                };
                rest = rest.minus(
                    &index[axis]
                        .get_or_insert_with(|| rest.divided(steps[axis]).unwrap_or_else(inexact))
                        .times(steps[axis]),
                );
            }
            is_there = both(&is_there, &self.is_zero(&rest));
        }
        let index: Vec<_> = index.into_iter().flatten().collect();
        for (at, count) in index.iter().zip(&patch.counts) {
            let [own, zero, count] = [at, &0.into(), count].map(|sum| Number::of_sum(sum.clone(), true));
            if !self.is_within(at, &count.sum()) {
                is_there = both(
                    &both(&is_there, &self.compare(Operator::LessEqual, &zero, &own)?.term),
                    &self.compare(Operator::Less, &own, &count)?.term,
                );
            }
        }
        Ok(Some(Finding(is_there, index)))
    }
}
