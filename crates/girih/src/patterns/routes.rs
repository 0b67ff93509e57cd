//! Items that each go to several groups, as the values of vertices go to their neighbours.
//!
//! Folding a group at a time reads the items at random. In [`Bands`], the routes to a range of groups are in the order of their
//! items instead. So the items are read in order, and the groups that are written at random are few enough to stay in cache.

use girih_tile::{DType, Error, Result};

use super::grouping::{Grouping, Monoids};
use crate::Array;
use crate::shorthands::{persisted, whole_number};
use crate::terms::{Domain, Extent, Groups, Monoid, Term, describe};

/// A band has two to the power of this many groups, whose float64 totals take 256 kB.
const BAND_BITS: usize = 15;
/// No band may have more than one route in so many, or it would hold up the other threads.
const LEAST_BANDS: usize = 6;

#[derive(Clone, Debug)]
pub(crate) struct Routes {
    /// The number of items.
    pub items: usize,
    /// The item for each key.
    pub sources: Array,
    pub bands: Option<Bands>,
}

/// The same routes, band by band.
#[derive(Clone, Debug)]
pub(crate) struct Bands {
    offsets: Array,
    sources: Array,
    /// Each route's group, from the start of its band.
    places: Array,
}

impl Routes {
    /// The number of items, which `values` must have.
    pub(super) fn length_with(&self, values: &Term) -> Result<Extent> {
        values.shape().first().and_then(|length| length.unified(&self.items.into())).ok_or_else(|| {
            let (shape, items) = (describe(values.shape()), self.items);
            Error::Value(format!("an array of shape {shape} does not have an item for each of {items} vertices"))
        })
    }

    /// [`Grouping::fold`] of the items that arrive, where `grouping` has a key for each route.
    pub(super) fn fold<E: From<Error>>(
        &self,
        grouping: &Grouping,
        arrays: &[Term],
        monoid: Monoids<'_, E>,
    ) -> Result<Vec<Term>, E> {
        let length = self.length_with(&arrays[0])?;
        let items = arrays.iter().map(|array| array.with_length(&length)).collect::<Result<Vec<_>>>()?;
        if let Some(bands) = self.bands.as_ref().filter(|_| items[0].rank() == 1) {
            return Ok(bands.fold(&items, self.items, monoid()?)?);
        }
        let routed: Vec<_> = items.into_iter().map(|items| Array::new(items).take(&self.sources, 0)).collect();
        grouping.fold(&Array::terms(&routed)?, monoid)
    }
}

impl Bands {
    /// From routes in the order of their `sources` to so many `groups`. `None` if they are too unevenly spread.
    pub fn new(sources: &Array, keys: &Array, groups: usize) -> Result<Option<Self>> {
        let (count, band) = (groups.div_ceil(1 << BAND_BITS), keys >> BAND_BITS);
        let lengths = super::group_by(&band, &band, count).count().persist()?;
        if whole_number(&lengths.max(..))? > keys.shape()?[0] / LEAST_BANDS {
            return Ok(None);
        }
        let places = (keys & ((1 << BAND_BITS) - 1)).astype(DType::U16);
        let sorted = crate::array::sort_together(Array::terms([&band, sources, &places])?, false);
        let [offsets, sources, places] =
            [lengths.cumulative_sum(0).prepend(0, 0), Array::new(sorted[1].clone()), Array::new(sorted[2].clone())];
        let [offsets, sources, places] = persisted([offsets, sources, places])?;
        Ok(Some(Self { offsets, sources, places }))
    }

    /// Folds the elements of vectors into `groups` totals.
    fn fold(&self, vectors: &[Term], groups: usize, monoid: Monoid) -> Result<Vec<Term>> {
        let (offsets, sources, places) = (self.offsets.term()?, self.sources.term()?, self.places.term()?);
        let (count, width) = (Extent::from(self.offsets.shape()?[0] - 1), Extent::from(1 << BAND_BITS));
        let mut bands = Domain::new(std::slice::from_ref(&count))?;
        let bounds = [bands.index()[0].clone(), bands.index()[0].plus(&Term::one(DType::I64))];
        let [start, end] = bounds.map(|at| offsets.read([&at]));
        let routes = Domain::new(&[start.segment(&end, &sources.shape()[0])])?;
        let route = start.plus(&routes.index()[0]);
        let item = sources.read([&route]).checked(&vectors[0].shape()[0]);
        let keyed = Groups { key: places.read([&route]).to_index(), count: width.clone() };
        let totals = routes.fold(
            Vec::new(),
            vectors.iter().map(|vector| vector.read([&item])).collect(),
            monoid,
            Some(keyed),
        )?;
        let place = bands.extend(std::slice::from_ref(&width))?;
        let elements = totals.iter().map(|total| total.read(place)).collect();
        let flat = |totals: &Term| {
            let all = Array::new(totals.reshaped(&[count.times(&width)])?);
            all.at(..groups).term().cloned()
        };
        bands.write(elements).iter().map(flat).collect()
    }
}
