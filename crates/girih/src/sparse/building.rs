//! Matrices from entries in any order, from dense matrices, and from other matrices.

use girih_ir::BinaryOp;
use girih_tile::{DType, Result};

use super::lines::{self, offsets_of};
use super::{Guess, Matrix, array, index_dtype, term};
use crate::Array;
use crate::array::{Aggregate, collected, compress, follows_vast_product, sort_together, starts_of_runs};
use crate::terms::{Extent, Monoid, Term, elementwise, tabulate};

/// For a matrix of which nothing bounds the sizes.
const UNKNOWN: Guess = Guess { lengths: [u32::MAX as f64; 2], entries: f64::INFINITY };

/// Entries that have been sorted by their place, so that those with one place make a run.
struct Runs {
    /// The run of each entry.
    runs: Term,
    /// Each run's place, as one number.
    keys: Term,
    fields: Vec<Term>,
}

impl Runs {
    fn new(keys: Term, fields: Vec<Term>) -> Result<Self> {
        let mut fields = sort_together([vec![keys], fields].concat(), false);
        let (sorted, entries) = (fields.remove(0), fields[0].shape()[0].clone());
        let positions = tabulate(sorted.shape(), |index| index[0].clone())?;
        let firsts = compress(&[positions, sorted.clone()], &starts_of_runs(&sorted)?)?;
        let end = array(&tabulate(&[1.into()], |_| entries.value())?);
        let offsets = term(Array::concat(&[array(&firsts[0]), end], 0))?;
        Ok(Self { runs: lines::of_entries(&offsets, &entries), keys: firsts[1].clone(), fields })
    }

    fn fold(&self, monoid: Monoid, each: impl FnOnce(&[Term]) -> Term) -> Result<Term> {
        let record =
            |entry: &Term| vec![each(&self.fields.iter().map(|field| field.read([entry])).collect::<Vec<_>>())];
        Ok(lines::fold(&self.runs, &self.keys.shape()[0], monoid, record)?.remove(0))
    }
}

/// Each place as one number, which rises with its line. The run fails if one is out of range.
pub(super) fn keys_of(shape: &[Extent; 2], by_columns: bool, [rows, columns]: [&Term; 2]) -> Result<Term> {
    elementwise([rows, columns], |place| {
        let [row, column] = [0, 1].map(|axis| place[axis].checked(&shape[axis]));
        if by_columns { column.times(&shape[0].value()).plus(&row) } else { row.times(&shape[1].value()).plus(&column) }
    })
}

/// A value as the int64 in which lists of entries hold it.
fn to_word(value: &Term) -> Term {
    if value.dtype().is_float() { value.cast(DType::F64).reinterpreted(DType::I64) } else { value.cast(DType::I64) }
}

pub(super) fn from_word(word: &Term, dtype: DType) -> Term {
    if dtype.is_float() { word.reinterpreted(DType::F64).cast(dtype) } else { word.cast(dtype) }
}

impl Matrix {
    /// From each entry's line, which never falls, its index and its value. No place may come twice.
    pub(super) fn from_ordered(
        shape: &[Extent; 2],
        by_columns: bool,
        [lines, indices, values]: [Term; 3],
        most: Guess,
    ) -> Result<Self> {
        let [count, across] = [by_columns, !by_columns].map(|axis| &shape[usize::from(axis)]);
        let (offsets, _) = offsets_of(&lines::total(&lines, count, |_| Term::one(DType::I64))?, count)?;
        Ok(Self::new(shape.clone(), by_columns, [offsets, indices.converted(index_dtype(across))?, values], most))
    }

    /// From ascending [keys](keys_of), and their values.
    fn from_keys(shape: &[Extent; 2], by_columns: bool, [keys, values]: [&Term; 2], most: Guess) -> Result<Self> {
        let width = shape[usize::from(!by_columns)].value();
        let [lines, indices] =
            [BinaryOp::FloorDivide, BinaryOp::Remainder].map(|op| elementwise([keys], |[key]| key.binary(op, &width)));
        Self::from_ordered(shape, by_columns, [lines?, indices?, values.clone()], most)
    }

    /// From vectors of one length. Entries that have one place add up, in their order.
    pub(super) fn from_coordinates(
        shape: &[Extent; 2],
        by_columns: bool,
        vectors: [&Term; 3],
        most: Guess,
    ) -> Result<Self> {
        let add = if vectors[2].dtype() == DType::Bool { Aggregate::Any } else { Aggregate::Sum };
        Self::from_combined(shape, by_columns, vectors, add, most)
    }

    /// The same, where `aggregate` makes one value of those that have one place.
    pub(super) fn from_combined(
        shape: &[Extent; 2],
        by_columns: bool,
        [rows, columns, values]: [&Term; 3],
        aggregate: Aggregate,
        most: Guess,
    ) -> Result<Self> {
        let runs = Runs::new(keys_of(shape, by_columns, [rows, columns])?, vec![values.clone()])?;
        let (working, _) = aggregate.dtypes(values.dtype());
        let totals = runs.fold(aggregate.monoid(working), |entry| entry[0].cast(working))?;
        Self::from_keys(shape, by_columns, [&runs.keys, &totals.converted(values.dtype())?], most)
    }

    /// The same vectors, which may have an index twice in a line.
    pub(super) fn with_repeats_added(&self) -> Result<Self> {
        Self::from_coordinates(
            &self.shape,
            self.by_columns,
            [&self.places(0)?, &self.places(1)?, &self.values],
            self.guess,
        )
    }

    /// The elements of any matrix that are not zero.
    pub fn from_elements(matrix: &Term) -> Result<Self> {
        if let Some(sparse) = Self::plain(matrix) {
            return sparse.keeping(&sparse.values.converted(DType::Bool)?);
        }
        let shape = [0, 1].map(|axis| matrix.shape()[axis].clone());
        let dense = tabulate(&shape, |index| matrix.read(index))?;
        let (is_kept, columns) =
            (dense.converted(DType::Bool)?, tabulate(&shape, |index| index[1].cast(index_dtype(&shape[1])))?);
        if follows_vast_product(&is_kept) {
            return Self::from_elements_where(&dense, &is_kept);
        }
        let (offsets, _) = offsets_of(array(&is_kept).sum(1).term()?, &shape[0])?;
        let kept = compress(&[columns, dense], &is_kept)?;
        let most = Self::of(matrix).map_or(UNKNOWN, |own| Guess { entries: f64::INFINITY, ..own.guess });
        Ok(Self::new(shape, false, [offsets, kept[0].clone(), kept[1].clone()], most))
    }

    /// The elements at which a bool matrix is true, zeros too, in one pass. They should be few.
    pub fn from_elements_where(matrix: &Term, mask: &Term) -> Result<Self> {
        let (shape, found) =
            ([0, 1].map(|axis| matrix.shape()[axis].clone()), collected(std::slice::from_ref(matrix), mask)?);
        Self::from_keys(&shape, false, [&found[0], &found[1]], UNKNOWN)
    }

    /// Only the entries at which a bool vector is true.
    pub(super) fn keeping(&self, is_kept: &Term) -> Result<Self> {
        let (axis, kept) = (self.line_axis(), compress(&[self.indices.clone(), self.values.clone()], is_kept)?);
        let lengths = lines::total(&self.places(axis)?, &self.shape[axis], |entry| is_kept.read([entry]))?;
        let (offsets, _) = offsets_of(&lengths, &self.shape[axis])?;
        Ok(Self { offsets, indices: kept[0].clone(), values: kept[1].clone(), ..self.clone() })
    }

    /// Whether the two have their entries at the same places, in the same order, because they have the same vectors.
    pub(super) fn is_aligned_with(&self, other: &Self) -> bool {
        let identity = |matrix: &Self| (matrix.by_columns, matrix.offsets.address(), matrix.indices.address());
        identity(self) == identity(other)
    }

    /// A few matrices of one shape with an entry wherever any has one, and for each a vector of whether it had it.
    pub(super) fn aligned(matrices: &[Self]) -> Result<Vec<(Self, Term)>> {
        let Self { ref shape, by_columns, guess, .. } = matrices[0];
        let joined = |vector: &dyn Fn(usize, &Self) -> Result<Term>| {
            let parts = matrices.iter().enumerate().map(|(number, matrix)| Array::attempt(|| vector(number, matrix)));
            term(Array::concat(&parts.collect::<Vec<_>>(), 0))
        };
        let keys = joined(&|_, matrix| keys_of(shape, by_columns, [&matrix.places(0)?, &matrix.places(1)?]))?;
        let tags = joined(&|number, matrix| tabulate(matrix.values.shape(), |_| Term::constant(1u8 << number)))?;
        let words = joined(&|_, matrix| elementwise([&matrix.values], |[value]| to_word(&value)))?;
        let runs = Runs::new(keys.clone(), vec![tags.conformed(keys.shape())?, words.conformed(keys.shape())?])?;
        let present = runs.fold(Monoid::of(BinaryOp::Or, Term::zero(DType::U8)), |entry| entry[0].clone())?;
        let entries = matrices.iter().map(|matrix| matrix.guess.entries).sum();
        let all = Self::from_keys(shape, by_columns, [&runs.keys, &present], Guess { entries, ..guess })?;
        let places = [all.places(0)?, all.places(1)?];
        let spread = |(number, matrix): (usize, &Self)| {
            let is_own = |tags: &Term| tags.binary(BinaryOp::And, &Term::constant(1u8 << number)).cast(DType::Bool);
            let zero = Term::zero(DType::I64);
            let words =
                runs.fold(Aggregate::Sum.monoid(DType::I64), |entry| is_own(&entry[0]).select(&entry[1], &zero))?;
            let values = tabulate(present.shape(), |entry| {
                let absent = matrix.absent(|axis| places[axis].read(entry).checked(&shape[axis]));
                is_own(&present.read(entry)).select(&from_word(&words.read(entry), matrix.dtype()), &absent)
            })?;
            let is_present = elementwise([&present], |[tags]| is_own(&tags))?;
            Ok((Self { values, background: matrix.background.clone(), ..all.clone() }, is_present))
        };
        matrices.iter().enumerate().map(spread).collect()
    }
}

/// The entries by rows, as the matrix that a sink of sparse data takes.
pub(crate) fn words(matrix: Matrix) -> Result<Term> {
    let matrix = matrix.with_lines_along(0)?;
    let rows = matrix.places(0)?;
    tabulate(&[matrix.entries().clone(), 3.into()], |index| {
        let [row, column, value] =
            [&rows, &matrix.indices, &matrix.values].map(|field| to_word(&field.read(&index[..1])));
        let is_field = |field: i64| index[1].binary(BinaryOp::Equal, &Term::constant(field));
        is_field(0).select(&row, &is_field(1).select(&column, &value))
    })
}

/// The parts end to end, if all are sparse. They have one type, and make up `shape`.
pub(crate) fn concat(parts: &[Term], axis: usize, shape: &[Extent]) -> Result<Option<Term>> {
    let Some(parts) = parts.iter().map(Matrix::plain).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let parts = parts.into_iter().map(|part| part.with_lines_along(axis)).collect::<Result<Vec<_>>>()?;
    let joined = |vector: &dyn Fn(&Matrix) -> Result<Term>| {
        term(Array::concat(&parts.iter().map(|part| Array::attempt(|| vector(part))).collect::<Vec<_>>(), 0))
    };
    let (offsets, _) = offsets_of(&joined(&|part| part.counts(axis))?, &shape[axis])?;
    let indices = joined(&|part| Ok(part.indices.clone()))?;
    let values = joined(&|part| Ok(part.values.clone()))?.conformed(indices.shape())?;
    let mut most = Guess { entries: parts.iter().map(|part| part.guess.entries).sum(), ..parts[0].guess };
    most.lengths[axis] = parts.iter().map(|part| part.guess.lengths[axis]).sum();
    Ok(Some(Matrix::new([shape[0].clone(), shape[1].clone()], axis == 1, [offsets, indices, values], most).term()))
}
