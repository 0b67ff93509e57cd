//! Indexing, as a map from each index of the result to one of the array.

use std::ops::Range;

use girih_ir::{BinaryOp, check_index};
use girih_tile::{DType, Error, Result};

use super::axes::resolve_axis;
use super::masks::{MaskedKey, with_positions};
use super::picking::pick;
use super::{Array, Axes, Index, Key, compress};
use crate::sparse::Matrix;
use crate::terms::{Extent, Kind, Number, Shape, Term, broadcast_shapes, tabulate};

impl Array {
    /// NumPy's `x[key]`: `x.at(0)`, `x.at((.., 1..3))`, `x.at((Index::every(-1), Index::NewAxis))`, `x.at(&rows)`.
    ///
    /// A number that is out of range fails the array with [`Error::Index`]. A position that is an array, such as a
    /// pattern's index plus one, is checked when it is computed.
    ///
    /// ```
    /// use girih::{Array, Index};
    ///
    /// let x = Array::arange(0, 6, 1).reshape(&[2, 3]);
    /// assert_eq!(x.at((-1, 1..)).compute()?.to_vec::<i64>(), [4, 5]);
    /// assert_eq!(x.at((Index::every(-1), 0)).compute()?.to_vec::<i64>(), [3, 0]);
    /// assert_eq!(x.at(x.greater(3)).compute()?.to_vec::<i64>(), [4, 5]);
    /// # Ok::<(), girih::Error>(())
    /// ```
    #[doc(alias = "index", alias = "slice")]
    pub fn at(&self, key: impl Into<Key>) -> Self {
        let Key(items) = key.into();
        Self::attempt(|| select_part(self, &items))
    }

    /// The items at the integer `positions` along `axis`.
    pub fn take(&self, positions: impl Into<Self>, axis: isize) -> Self {
        let positions = positions.into();
        match positions.dtype() {
            Ok(DType::Bool) => Error::Type("take needs integer positions; index with a mask instead".into()).into(),
            _ => self.along(axis, positions),
        }
    }

    /// What one item of a key picks along `axis`.
    pub(crate) fn along(&self, axis: isize, item: impl Into<Index>) -> Self {
        Self::attempt(|| {
            let mut items = vec![Index::from(..); resolve_axis(axis, self.rank()?)?];
            items.push(item.into());
            select_part(self, &items)
        })
    }

    /// The array with the order of its elements reversed along `axes`.
    pub fn flip(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        Self::attempt(|| {
            let steps = axes.mask(self.rank()?)?.into_iter().map(|flipped| Index::every(if flipped { -1 } else { 1 }));
            select_part(self, &steps.collect::<Vec<_>>())
        })
    }
}

/// Where one axis of the array gets its index.
pub(super) enum Source {
    /// From this one of the axes that slices make.
    Slice {
        axis: usize,
        start: i64,
        step: i64,
    },
    /// The same, where the slice's start or length is computed.
    Computed {
        axis: usize,
        start: Term,
        step: i64,
    },
    Fixed(usize),
    Positions(Term),
}

/// The elements that a key picks.
pub(super) struct Selection<'a> {
    pub own: &'a [Extent],
    pub sources: Vec<Source>,
    pub shape: Shape,
    /// The axes of that shape which come from arrays of positions.
    gathered: Range<usize>,
}

pub(super) fn select_part(array: &Array, items: &[Index]) -> Result<Term> {
    let whole = array.ragged_or_term()?;
    if let (Kind::Segments, [Index::At(row), rest @ ..]) = (whole.kind(), items) {
        return select_part(&Array::new(row_of(whole, row.term()?)?), rest);
    }
    let shape = array.term()?.shape();
    if let Some(part) = Matrix::of(whole).map(|matrix| pick(matrix, items)).transpose()?.flatten() {
        return Ok(part);
    }
    if let Some(key) = MaskedKey::new(shape, items)?.filter(|key| key.leads) {
        return Ok(compress(&[select_part(array, &key.unmasked)?], &key.mask)?.remove(0));
    }
    match Selection::new(shape, &with_positions(shape, items)?)? {
        selection if selection.is_whole() => Ok(whole.clone()),
        selection => tabulate(&selection.shape, |index| whole.read(&selection.position(index))),
    }
}

/// One row of offsets-plus-values data.
fn row_of(segments: &Term, row: &Term) -> Result<Term> {
    if row.rank() > 0 || !row.dtype().is_integer() {
        return Err(Error::Type("the rows of `segments` differ in length, so they are taken one at a time".into()));
    }
    let ([offsets, values], row) = ([0, 1].map(|at| &segments.operands()[at]), row.checked(&segments.shape()[0]));
    let next = row.plus(&Term::one(DType::I64));
    let [start, end] = [row, next].map(|row| offsets.read([&row.bounded(&offsets.shape()[0])]).to_index());
    let shape = [&[start.segment(&end, &values.shape()[0])], &values.shape()[1..]].concat();
    tabulate(&shape, |index| values.read([&start.plus(&index[0])].into_iter().chain(&index[1..])))
}

impl<'a> Selection<'a> {
    pub fn new(own: &'a [Extent], items: &[Index]) -> Result<Self> {
        let (mut sources, mut shape) = (Vec::new(), Shape::new());
        // As in NumPy, the axes of position arrays stand where those arrays do if they are together, and else first.
        let mut first_gathered = None;
        for item in without_ellipsis(items, own.len())? {
            match item {
                Index::At(positions) => {
                    first_gathered.get_or_insert(shape.len());
                    sources.push(positions_on(positions.term()?, &own[sources.len()])?);
                }
                Index::NewAxis => shape.push(1.into()),
                slice => {
                    let (source, count) = slice_on(&slice, shape.len(), &own[sources.len()])?;
                    sources.push(source);
                    shape.push(count);
                }
            }
        }
        let is_position = |item: &Index| matches!(item, Index::At(_));
        let together = items.split(|item| !is_position(item)).filter(|run| !run.is_empty()).count() == 1;
        let first = first_gathered.filter(|_| together).unwrap_or(0);
        let positions = broadcast_shapes(sources.iter().filter_map(|source| match source {
            Source::Positions(positions) => Some(positions.shape()),
            _ => None,
        }))?;
        let gathered = first..first + positions.len();
        shape.splice(first..first, positions);
        Ok(Self { own, sources, shape, gathered })
    }

    pub fn is_whole(&self) -> bool {
        let is_kept = |(position, source): (usize, &Source)| matches!(*source, Source::Slice { axis, start: 0, step: 1 } if axis == position);
        self.shape == self.own && self.sources.iter().enumerate().all(is_kept)
    }

    /// The array's index for one of the selection.
    pub fn position(&self, index: &[Term]) -> Vec<Term> {
        let Self { gathered, shape, .. } = self;
        let placed = |axis: usize| axis + if axis < gathered.start { 0 } else { gathered.len() };
        let position = |(source, extent): (&Source, &Extent)| match *source {
            Source::Slice { axis, start, step } => index[placed(axis)].stepped(start.into(), step.into()),
            Source::Computed { axis, ref start, step: 1 } => start.plus(&index[placed(axis)]),
            Source::Computed { axis, ref start, step } => {
                let position = start.plus(&index[placed(axis)].stepped(0i64.into(), step.into()));
                if shape[placed(axis)].is_traced() { position.checked(extent) } else { position }
            }
            Source::Fixed(position) => Term::position(position),
            Source::Positions(ref positions) => {
                positions.read_broadcast(&index[gathered.clone()], &shape[gathered.clone()]).checked(extent)
            }
        };
        self.sources.iter().zip(self.own).map(position).collect()
    }
}

/// The source and the length of the axis that a slice makes.
fn slice_on(slice: &Index, axis: usize, extent: &Extent) -> Result<(Source, Extent)> {
    let number = |bound: Option<isize>| bound.map(|bound| Term::argument(bound as i64));
    let computed = |bound: &Option<Array>| bound.as_ref().map(|bound| integer_bound(bound.term()?)).transpose();
    let (bounds, step) = match (slice, extent.known()) {
        (Index::Slice { step: 0, .. } | Index::Between { step: 0, .. }, _) => {
            return Err(Error::Value("the step of a slice cannot be zero".into()));
        }
        (&Index::Slice { start, stop, step }, Some(extent)) => {
            let (start, count) = slice_of(start, stop, step, extent);
            return Ok((Source::Slice { axis, start, step: if count > 1 { step as i64 } else { 1 } }, count.into()));
        }
        (Index::Slice { start: None, stop: None, step: 1 }, _) => {
            return Ok((Source::Slice { axis, start: 0, step: 1 }, extent.clone()));
        }
        (&Index::Slice { start, stop, step }, _) => ([number(start), number(stop)], step as i64),
        (Index::Between { start, stop, step }, _) => ([computed(start)?, computed(stop)?], *step as i64),
        _ => unreachable!("{slice:?} is no slice"),
    };
    let (length, zero) = (extent.value(), Term::zero(DType::I64));
    let [least, greatest] = if step > 0 {
        [zero.clone(), length.clone()]
    } else {
        [&zero, &length].map(|end| end.minus(&Term::one(DType::I64)))
    };
    let place = |bound: &Term| {
        let position = bound.binary(BinaryOp::Less, &zero).select(&bound.plus(&length), bound);
        position.binary(BinaryOp::Maximum, &least).binary(BinaryOp::Minimum, &greatest)
    };
    let (from, to) = if step > 0 { (&least, &greatest) } else { (&greatest, &least) };
    let [start, stop] =
        [(&bounds[0], from), (&bounds[1], to)].map(|(bound, end)| bound.as_ref().map_or(end.clone(), place));
    let count = match step {
        1 => start.segment(&stop.binary(BinaryOp::Maximum, &start), extent),
        // Rounding the negated quotient down rounds the quotient up.
        _ => {
            let rounded = start.minus(&stop).binary(BinaryOp::FloorDivide, &Term::argument(step));
            Extent::open(&zero.minus(&rounded).binary(BinaryOp::Maximum, &zero))
        }
    };
    Ok((Source::Computed { axis, start, step }, count))
}

fn integer_bound(bound: &Term) -> Result<Term> {
    match bound.rank() == 0 && bound.dtype().is_integer() {
        true => Ok(bound.typed(DType::I64)?.to_index()),
        false => Err(Error::Type("the bounds of a slice must be integer scalars".into())),
    }
}

/// The items, with one for every axis.
pub(super) fn without_ellipsis(items: &[Index], rank: usize) -> Result<Vec<Index>> {
    let named = items.iter().map(Index::axes_taken).sum::<usize>();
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
fn slice_of(start: Option<isize>, stop: Option<isize>, step: isize, extent: usize) -> (i64, usize) {
    let (extent, step) = (extent as i128, step as i128);
    let (from, to) = if step > 0 { (0, extent) } else { (extent - 1, -1) };
    let place = |bound: isize| (bound as i128 + if bound < 0 { extent } else { 0 }).clamp(from.min(to), from.max(to));
    let (start, stop) = (start.map_or(from, place), stop.map_or(to, place));
    let count = ((stop - start + step - step.signum()) / step).max(0);
    (if count == 0 { 0 } else { start as i64 }, count as usize)
}

fn positions_on(positions: &Term, extent: &Extent) -> Result<Source> {
    match (positions.as_number().zip(extent.known()), positions.dtype()) {
        (Some((Number::Integer(position), extent)), _) => {
            let position = position.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            Ok(Source::Fixed(check_index(position, extent as i64)? as usize))
        }
        (_, dtype) if dtype.is_float() => Err(Error::Type(format!("an index must be an integer, not {dtype}"))),
        _ => Ok(Source::Positions(positions.clone())),
    }
}
