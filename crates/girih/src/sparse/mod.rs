//! Sparse matrices.
//!
//! One is three vectors, laid out as in a [`SparseTile`](girih_tile::SparseTile), and perhaps a *background*: a scalar, a
//! row or a column that stands where there is no entry. Centred data is thus as cheap as the data itself. The operations
//! here keep that form, and are written as patterns over the vectors. To any other operation a [`Matrix`] is a term like
//! the rest, whose tiles are densified as they are needed.

mod building;
mod checking;
mod creation;
mod files;
mod lines;
mod maps;
mod products;
mod reductions;
mod selection;
mod turning;
mod vectors;

use girih_ir::{BinaryOp, Sparse, Storage};
use girih_tile::{DType, Result};

pub(crate) use self::building::{concat, words};
pub(crate) use self::files::{from_compressed_file, from_coordinate_file};
pub(crate) use self::lines::lines_by_search;
pub(crate) use self::maps::map;
pub(crate) use self::products::product;
pub(crate) use self::reductions::Along;
pub(crate) use self::selection::Pick;
pub(crate) use self::vectors::from_combined;
pub use self::vectors::{compressed_rows, from_valid_rows, stored_entries};
use crate::Array;
use crate::terms::{Domain, Extent, Kind, Site, Term, Type, tabulate};

/// A matrix by columns is put in the order of its rows before it is densified, unless its elements take less than this
/// share of the limit.
const TURNED_SHARE: f64 = 0.25;

#[derive(Clone)]
pub(crate) struct Matrix {
    pub shape: [Extent; 2],
    pub by_columns: bool,
    /// int32 or int64.
    pub offsets: Term,
    /// int32 or int64.
    pub indices: Term,
    /// Has the length of `indices`.
    pub values: Term,
    pub background: Option<Background>,
    pub guess: Guess,
}

#[derive(Clone)]
pub(crate) struct Background {
    /// The axis along which it varies, unless it is a scalar.
    pub axis: Option<usize>,
    pub values: Term,
}

/// The sizes by which methods are chosen. They are exact where they are known, and otherwise err on the large side.
#[derive(Clone, Copy)]
pub(crate) struct Guess {
    pub lengths: [f64; 2],
    pub entries: f64,
}

/// What a matrix's node has beside its operands.
#[derive(Clone, Copy)]
pub struct Form {
    by_columns: bool,
    background_axis: Option<usize>,
    guess: Guess,
}

impl Matrix {
    /// `most` bounds the sizes that are not known.
    pub fn new(shape: [Extent; 2], by_columns: bool, [offsets, indices, values]: [Term; 3], most: Guess) -> Self {
        let known = |extent: &Extent, most: f64| extent.known().map_or(most, |length| length as f64);
        let lengths = [0, 1].map(|axis| known(&shape[axis], most.lengths[axis]));
        let guess = Guess { lengths, entries: known(&indices.shape()[0], most.entries.min(lengths[0] * lengths[1])) };
        Self { shape, by_columns, offsets, indices, values, background: None, guess }
    }

    pub fn of(term: &Term) -> Option<Self> {
        let (Kind::Matrix(form), [offsets, indices, values, rest @ ..]) = (term.kind(), term.operands()) else {
            return None;
        };
        Some(Self {
            shape: [0, 1].map(|axis| term.shape()[axis].clone()),
            by_columns: form.by_columns,
            offsets: offsets.clone(),
            indices: indices.clone(),
            values: values.clone(),
            background: rest.first().map(|values| Background { axis: form.background_axis, values: values.clone() }),
            guess: form.guess,
        })
    }

    /// The matrix, if it has no background.
    pub fn plain(term: &Term) -> Option<Self> {
        Self::of(term).filter(|matrix| matrix.background.is_none())
    }

    pub fn term(&self) -> Term {
        let Self { by_columns, guess, ref background, .. } = *self;
        let form =
            Form { by_columns, background_axis: background.as_ref().and_then(|background| background.axis), guess };
        Term::new(Kind::Matrix(Box::new(form)), self.parts(), Type::new(self.dtype(), &self.shape))
    }

    /// The three vectors, and any background.
    pub fn parts(&self) -> Vec<Term> {
        let background = self.background.iter().map(|background| &background.values);
        [&self.offsets, &self.indices, &self.values].into_iter().chain(background).cloned().collect()
    }

    /// The same matrix, from [parts](Self::parts) that have been computed.
    pub fn with_parts(&self, parts: &[Term], across: usize) -> Self {
        let mut shape = [Extent::from(across), across.into()];
        shape[self.line_axis()] = parts[0].shape()[0].combined(BinaryOp::Subtract, &1.into());
        let background = self.background.as_ref().map(|own| Background { axis: own.axis, values: parts[3].clone() });
        Self { background, ..Self::new(shape, self.by_columns, [0, 1, 2].map(|part| parts[part].clone()), self.guess) }
    }

    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    pub fn line_axis(&self) -> usize {
        usize::from(self.by_columns)
    }

    /// The length of a line.
    pub fn across(&self) -> &Extent {
        &self.shape[1 - self.line_axis()]
    }

    pub fn entries(&self) -> &Extent {
        &self.indices.shape()[0]
    }

    /// Each entry's int64 row or column.
    pub fn places(&self, axis: usize) -> Result<Term> {
        match axis == self.line_axis() {
            true => Ok(lines::of_entries(&self.offsets, self.entries())),
            false => self.indices.converted(DType::I64),
        }
    }

    pub fn transposed(self) -> Self {
        let ([rows, columns], [height, width]) = (self.shape, self.guess.lengths);
        let background = self.background.map(|own| Background { axis: own.axis.map(|axis| 1 - axis), ..own });
        let guess = Guess { lengths: [width, height], ..self.guess };
        Self { shape: [columns, rows], by_columns: !self.by_columns, background, guess, ..self }
    }

    /// The matrix with a shape that its own must turn out to equal.
    pub fn conformed(mut self, shape: &[Extent]) -> Result<Self> {
        for axis in (0..2).filter(|&axis| self.shape[axis] != shape[axis]).collect::<Vec<_>>() {
            let zero = self.shape[axis].position(&Term::zero(DType::I64), &shape[axis]);
            let length = [shape[self.line_axis()].plus(&1.into())];
            let offset = |line: &Term| self.offsets.read([&line.plus(&zero).checked(&self.offsets.shape()[0])]);
            (self.offsets, self.shape[axis]) = (tabulate(&length, |line| offset(&line[0]))?, shape[axis].clone());
            if let Some(background) = self.background.as_mut().filter(|background| background.axis == Some(axis)) {
                background.values = background.values.conformed(&shape[axis..=axis])?;
            }
        }
        Ok(self)
    }

    /// What stands at a place that has no entry. Only the background's own axis is asked for.
    fn absent(&self, place: impl FnOnce(usize) -> Term) -> Term {
        match &self.background {
            Some(Background { axis: Some(axis), values }) => values.read([&place(*axis)]),
            Some(background) => background.values.clone(),
            None => Term::zero(self.dtype()),
        }
    }

    /// The matrix as the operands of a node of the IR.
    fn operands(&self) -> Result<(Storage, Vec<Term>)> {
        let (mut operands, by_columns) = (self.parts(), self.by_columns);
        let background = self.background.as_ref().map(|background| background.axis.unwrap_or(1));
        if let Some(axis) = background {
            operands[3] = operands[3].broadcast(&self.shape[axis..=axis])?;
        }
        Ok((Storage::Sparse { by_columns, background: background.map(|axis| axis as u8) }, operands))
    }

    /// Roughly the size of the entries.
    fn bytes(&self) -> f64 {
        self.guess.entries * (self.indices.dtype().size() + self.dtype().size()) as f64
    }
}

/// All the elements of a sparse matrix, by a method that suits `site`.
pub(crate) fn densified(term: &Term, site: Site) -> Result<Term> {
    let mut matrix = Matrix::of(term).expect("the term is a matrix");
    if !site.top_level {
        let (domain, places) = (Domain::new(matrix.values.shape())?, [matrix.places(0)?, matrix.places(1)?]);
        let position = [0, 1].map(|axis| places[axis].read(domain.index()).checked(&matrix.shape[axis]));
        let (absent, value) = (
            tabulate(&matrix.shape, |index| matrix.absent(|axis| index[axis].clone()))?,
            matrix.values.read(domain.index()),
        );
        return Ok(domain.scatter(&absent, position.into(), value, None));
    }
    // Sinks and most patterns go by rows, and each tile of those would read all the columns.
    let [height, width] = matrix.guess.lengths;
    if height * width * matrix.dtype().size() as f64 > TURNED_SHARE * site.memory as f64 && height > width.min(64.0) {
        matrix = matrix.with_lines_along_at(0, site)?;
    }
    let (storage, mut operands) = matrix.operands()?;
    operands.extend(matrix.shape.iter().map(Extent::value));
    Ok(Term::new(Kind::Sparse(Sparse::Densify(storage)), operands, term.ty().clone()))
}

/// The narrowest type for the indices along an axis.
pub(crate) fn index_dtype(length: &Extent) -> DType {
    if length.known().is_some_and(|length| i32::try_from(length).is_ok()) { DType::I32 } else { DType::I64 }
}

fn array(term: &Term) -> Array {
    Array::new(term.clone())
}

fn term(array: Array) -> Result<Term> {
    array.term().cloned()
}
