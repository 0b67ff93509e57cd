//! Indexing, as a map from each index of the result to one of the array.

use girih_ir::check_index;
use girih_tile::{DType, Error, Result};

use super::axes::resolve_axis;
use super::{Array, Axes, Index, Key};
use crate::graph::{Number, Shape, Term, broadcast_shapes, tabulate};

impl Array {
    /// NumPy's `x[key]`: `x.at(0)`, `x.at((.., 1..3))`, `x.at((Index::every(-1), Index::NewAxis))`, `x.at(&rows)`.
    ///
    /// A number that is out of range fails the array with [`Error::Index`]. A position that is an array, such as a
    /// pattern's index plus one, is checked when it is computed. Where positions depend on data, the whole of their
    /// axis must fit in memory at once.
    #[doc(alias = "index", alias = "slice")]
    pub fn at(&self, key: impl Into<Key>) -> Self {
        let Key(items) = key.into();
        Self::attempt(|| select_part(self.term()?, &items))
    }

    /// The items at the integer `positions` along `axis`.
    pub fn take(&self, positions: impl Into<Self>, axis: isize) -> Self {
        let positions = Index::At(positions.into());
        Self::attempt(|| {
            let mut items = vec![Index::from(..); resolve_axis(axis, self.rank()?)?];
            items.push(positions);
            select_part(self.term()?, &items)
        })
    }

    /// The array with the order of its elements reversed along `axes`.
    pub fn flip(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        Self::attempt(|| {
            let steps = axes.mask(self.rank()?)?.into_iter().map(|flipped| Index::every(if flipped { -1 } else { 1 }));
            select_part(self.term()?, &steps.collect::<Vec<_>>())
        })
    }
}

/// Where one axis of the array gets its index.
enum Source {
    /// From this one of the axes that slices make.
    Slice {
        axis: usize,
        start: i64,
        step: i64,
    },
    Fixed(usize),
    Positions(Term),
}

fn select_part(array: &Term, items: &[Index]) -> Result<Term> {
    let (mut sources, mut shape) = (Vec::new(), Shape::new());
    // As in NumPy, the axes of position arrays stand where those arrays do if they are together, and otherwise first.
    let mut first_gathered = None;
    for item in without_ellipsis(items, array.rank())? {
        match item {
            Index::Slice { start, stop, step } => {
                let (start, count) = slice_of(start, stop, step, array.shape()[sources.len()])?;
                sources.push(Source::Slice { axis: shape.len(), start, step: if count > 1 { step as i64 } else { 1 } });
                shape.push(count);
            }
            Index::At(positions) => {
                first_gathered.get_or_insert(shape.len());
                sources.push(positions_on(positions.term()?, array.shape()[sources.len()])?);
            }
            _ => shape.push(1),
        }
    }
    let is_whole = |source: &Source| matches!(source, Source::Slice { start: 0, step: 1, .. });
    if *shape == *array.shape() && sources.iter().all(is_whole) {
        return Ok(array.clone());
    }
    let is_position = |item: &Index| matches!(item, Index::At(_));
    let together = items.split(|item| !is_position(item)).filter(|run| !run.is_empty()).count() == 1;
    let first_gathered = first_gathered.filter(|_| together).unwrap_or(0);
    let gathered = broadcast_shapes(sources.iter().filter_map(|source| match source {
        Source::Positions(positions) => Some(positions.shape()),
        _ => None,
    }))?;
    shape.insert_from_slice(first_gathered, &gathered);

    tabulate(&shape, |index| {
        let position = |(source, &extent): (&Source, &usize)| match *source {
            Source::Slice { axis, start, step } => {
                index[axis + if axis < first_gathered { 0 } else { gathered.len() }].stepped(start.into(), step.into())
            }
            Source::Fixed(position) => Term::position(position),
            Source::Positions(ref positions) => {
                positions.read_broadcast(&index[first_gathered..][..gathered.len()], &gathered).checked(extent)
            }
        };
        array.read(&sources.iter().zip(array.shape()).map(position).collect::<Vec<_>>())
    })
}

/// The items, with one for every axis.
fn without_ellipsis(items: &[Index], rank: usize) -> Result<Vec<Index>> {
    let named = items.iter().filter(|item| matches!(item, Index::At(_) | Index::Slice { .. })).count();
    let Some(left) = rank.checked_sub(named) else {
        return Err(Error::Index(format!("{named} indices are too many for an array of rank {rank}")));
    };
    let mut parts = items.split(|item| matches!(item, Index::Ellipsis));
    let (before, after) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    if parts.next().is_some() {
        return Err(Error::Index("an index can have only one ellipsis".into()));
    }
    Ok([before, &vec![Index::from(..); left], after].concat())
}

/// The first position and the count of a slice, by Python's rules.
fn slice_of(start: Option<isize>, stop: Option<isize>, step: isize, extent: usize) -> Result<(i64, usize)> {
    if step == 0 {
        return Err(Error::Value("the step of a slice cannot be zero".into()));
    }
    let (extent, step) = (extent as i128, step as i128);
    let (from, to) = if step > 0 { (0, extent) } else { (extent - 1, -1) };
    let place = |bound: isize| (bound as i128 + if bound < 0 { extent } else { 0 }).clamp(from.min(to), from.max(to));
    let (start, stop) = (start.map_or(from, place), stop.map_or(to, place));
    let count = ((stop - start + step - step.signum()) / step).max(0);
    Ok((if count == 0 { 0 } else { start as i64 }, count as usize))
}

fn positions_on(positions: &Term, extent: usize) -> Result<Source> {
    match (positions.as_number(), positions.dtype()) {
        (Some(Number::Integer(position)), _) => {
            let position = position.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            Ok(Source::Fixed(check_index(position, extent as i64)? as usize))
        }
        (_, DType::Bool) => Err(Error::Unsupported("indexing by a boolean mask is not available yet".into())),
        (_, dtype) if dtype.is_float() => Err(Error::Type(format!("an index must be an integer, not {dtype}"))),
        _ => Ok(Source::Positions(positions.clone())),
    }
}
