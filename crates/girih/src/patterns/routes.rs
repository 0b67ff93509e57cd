//! Items that each go to several groups, as the values of vertices go to their neighbours.
//!
//! Folding a group at a time reads the items at random. In [`Bands`], the routes to a range of groups are in the order of their
//! items instead. So the items are read in order, and the groups that are written at random are few enough to stay in cache.

use girih_tile::{DType, Result};

use crate::Array;
use crate::ml::persisted;
use crate::terms::{Domain, Extent, Groups, Monoid, Term};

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

impl Bands {
    /// From routes in the order of their `sources` to so many `groups`. `None` if they are too unevenly spread.
    pub fn new(sources: &Array, keys: &Array, groups: usize) -> Result<Option<Self>> {
        let (count, band) = (groups.div_ceil(1 << BAND_BITS), keys >> BAND_BITS);
        let lengths = super::group_by(&band, &band, count).count().persist()?;
        if lengths.max(..).compute()?.item()?.as_integer() as usize > keys.shape()?[0] / LEAST_BANDS {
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
    pub(super) fn fold(&self, vectors: &[Term], groups: &Extent, monoid: Monoid) -> Result<Vec<Term>> {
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
            all.at(..groups.known().expect("the groups of routes are counted")).term().cloned()
        };
        bands.write(elements).iter().map(flat).collect()
    }
}
