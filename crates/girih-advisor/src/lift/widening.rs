//! From what one iteration gives to what all give: each record and each patch gains the loop's axis.

use girih::terms::{Domain, Monoid, Term};
use girih_ir::BinaryOp;
use girih_tile::DType;

use super::arrays::ArrayId;
use super::linear::Linear;
use super::machine::{Flow, Machine, Stop};
use super::number::both;
use super::parallel::Iteration;
use super::patch::{Patch, Place};
use super::tally::{identity, latest};

/// For each tally an array of each field, and the patches in their order.
type Widened = (Vec<Vec<Term>>, Vec<(ArrayId, Patch)>);

impl Machine<'_> {
    /// A map has one shape, so each further shape needs a trace of its own.
    pub fn widen(
        &mut self,
        first: Iteration,
        count: &Linear,
        retrace: &mut dyn FnMut(&mut Self) -> Flow<Iteration>,
    ) -> Flow<Widened> {
        check_slices(&first)?;
        let (mut patches, mut records) = (vec![None; first.patches.len()], None);
        records = records.or(first.records.is_empty().then(Vec::new));
        let mut next = Some(first);
        while records.is_none() || patches.iter().any(Option::is_none) {
            let Iteration { mut domain, position, guards, patches: own, records: fields } =
                next.take().map_or_else(|| retrace(self), Ok)?;
            let waiting = || (0..own.len()).filter(|&at| patches[at].is_none());
            let shape =
                waiting().next().filter(|_| records.is_some()).map_or(Vec::new(), |at| own[at].1.shape().to_vec());
            if own.len() != patches.len() || shape.iter().any(|extent| domain.varies(extent)) {
                return Err(Stop::Unfit("its inner loops store to stretches of unknown lengths"));
            }
            let (chosen, scope) =
                (waiting().filter(|&at| own[at].1.shape() == shape).collect::<Vec<_>>(), domain.scope());
            let index = domain.extend(&shape)?.to_vec();
            let mut elements: Vec<_> = fields.iter().flatten().filter(|_| records.is_none()).cloned().collect();
            let mut widened = Vec::new();
            for &at in &chosen {
                let mut patch = own[at].1.clone();
                let is_stored =
                    patch.mask.iter().fold(patch.guard.since(guards), |all, mask| both(&all, &mask.read(&index)));
                patch.mask = Some(is_stored).filter(|own| own.known_value() != Some(true.into()));
                patch.values = patch.values.read(&index);
                for place in &mut patch.places {
                    let stepped = place.steps().map(|(start, steps)| {
                        let step = start.factor_of(&position);
                        (start.minus(&position.times(step)), [&[step], steps].concat())
                    });
                    *place = match stepped
                        .filter(|(start, _)| !start.terms.iter().any(|(atom, _)| atom.term.depends_on(scope)))
                    {
                        Some((start, steps)) => Place::Steps(start, steps),
                        None => Place::Listed(place.at(&index)),
                    };
                }
                patch.counts.insert(0, count.clone());
                elements.extend(arrays_of(&mut patch).map(|term| term.clone()));
                widened.push(patch);
            }
            let mut arrays = domain.write(elements).into_iter();
            records.get_or_insert_with(|| fields.iter().map(|own| arrays.by_ref().take(own.len()).collect()).collect());
            for (at, mut patch) in chosen.into_iter().zip(widened) {
                arrays_of(&mut patch).zip(&mut arrays).for_each(|(term, array)| *term = array);
                patches[at] = Some((own[at].0, self.narrowed(own[at].0, patch)?));
            }
        }
        Ok((records.unwrap_or_default(), patches.into_iter().flatten().collect()))
    }

    /// Folds the new axis away if no place follows it. Values that replace elements then come from one iteration each.
    fn narrowed(&self, array: ArrayId, patch: Patch) -> Flow<Patch> {
        if !patch.places.iter().all(|place| place.steps().is_some_and(|(_, steps)| steps[0] == 0)) {
            return Ok(patch);
        }
        let kept: Vec<_> = (1..patch.counts.len()).collect();
        let fold = |monoid: Monoid, record: &dyn Fn(&[Term]) -> Vec<Term>| {
            let domain = Domain::new(patch.shape())?;
            let (record, is_stored) =
                (record(domain.index()), patch.mask.as_ref().map(|mask| mask.read(domain.index())));
            is_stored.into_iter().fold(domain, Domain::only_where).fold(kept.clone(), record, monoid, None)
        };
        let values = match patch.op {
            Some(op) => {
                fold(Monoid::of(op, identity(op, patch.values.dtype())), &|index| vec![patch.values.read(index)])
            }
            None => fold(latest(patch.values.dtype()), &|index| vec![patch.values.read(index), index[0].clone()]),
        };
        let is_valid = patch.places.iter().filter_map(Place::steps).zip(&self.arrays[array].lengths).all(
            |((start, steps), length)| {
                let ([least, most], [back, on]) = (start.span(), patch.reach(steps));
                least + back >= 0 && most + on < length.span()[0]
            },
        );
        // Combining an identity does no harm where there is an element.
        let any = || fold(Monoid::of(BinaryOp::Or, Term::zero(DType::Bool)), &|_| vec![Term::constant(true)]);
        let mask = (patch.mask.is_some() && !(patch.op.is_some() && is_valid))
            .then(any)
            .transpose()?
            .map(|mut own| own.remove(0));
        let places = patch
            .places
            .iter()
            .filter_map(Place::steps)
            .map(|(start, steps)| Place::Steps(start.clone(), steps[1..].to_vec()))
            .collect();
        Ok(Patch { places, values: values?.remove(0), counts: patch.counts[1..].to_vec(), mask, ..patch.clone() })
    }
}

fn arrays_of(patch: &mut Patch) -> impl Iterator<Item = &mut Term> {
    let listed = patch
        .places
        .iter_mut()
        .filter_map(|place| if let Place::Listed(positions) = place { Some(positions) } else { None });
    [&mut patch.values].into_iter().chain(&mut patch.mask).chain(listed)
}

/// A slice is written back whole, so no other iteration may store into it.
fn check_slices(Iteration { domain, position, patches, .. }: &Iteration) -> Flow<()> {
    let is_own = |array: ArrayId, slice: &Patch, axis: usize| {
        slice.places[axis].steps().is_some_and(|(start, steps)| {
            let rest = start.minus(&position.times(start.factor_of(position)));
            let tells_apart = start.factor_of(position) != 0
                && !rest.terms.iter().any(|(atom, _)| atom.term.depends_on(domain.scope()));
            let is_in_step = |other: &Patch| {
                other.places[axis].steps().is_some_and(|own| own.0 == start && own.1.iter().all(|step| *step == 0))
            };
            tells_apart
                && steps.iter().all(|step| *step == 0)
                && patches.iter().all(|(id, other)| *id != array || is_in_step(other))
        })
    };
    match patches
        .iter()
        .all(|(array, patch)| patch.origin.is_some() || (0..patch.places.len()).any(|axis| is_own(*array, patch, axis)))
    {
        true => Ok(()),
        false => Err(Stop::Unfit("a serial loop within it stores to elements that are no row or column of its own")),
    }
}
