//! Products with a sparse factor.

use girih_ir::{BinaryOp, Sparse, Storage};
use girih_tile::{DType, Result};

use super::lines::offsets_of;
use super::{Guess, Matrix, array, index_dtype, term};
use crate::Array;
use crate::array::{Aggregate, distinct};
use crate::linalg::product_as_fold;
use crate::patterns::lookup;
use crate::terms::{Domain, Extent, Groups, Kind, Site, Term, Type, tabulate};

/// The product of two sparse matrices is dense if so much of it is expected to be filled, unless it has more elements
/// than this. The expectation can be far too high, as for blocks along a diagonal.
const DENSE_SHARE: f64 = 0.25;
const MOST_DENSE: f64 = (1 << 28) as f64;
/// A sparse product of so few elements is computed densely first.
const FEW_ELEMENTS: f64 = (1 << 16) as f64;
/// Sorting a matrix the other way round costs about as much as reading it this many times.
const TURNING_READS: f64 = 8.0;

/// The product of matrices or vectors whose inner lengths agree, if either is sparse. It works in the type `working`.
pub(crate) fn product(left: &Term, right: &Term, working: DType, dtype: DType) -> Result<Option<Term>> {
    let sparse = [left, right].map(Matrix::of);
    let is_supported = |matrix: &Matrix| working.is_float() || matrix.background.is_none();
    if sparse.iter().all(Option::is_none)
        || !sparse.iter().flatten().all(is_supported)
        || left.rank().max(right.rank()) > 2
    {
        return Ok(None);
    }
    let shape = [&left.shape()[..left.rank() - 1], &right.shape()[1..]].concat();
    let left = if left.rank() == 1 { left.reshaped(&[1.into(), left.shape()[0].clone()])? } else { left.clone() };
    let right = if right.rank() == 1 { right.reshaped(&[right.shape()[0].clone(), 1.into()])? } else { right.clone() };
    if let [Some(first), Some(second)] = [&left, &right].map(Matrix::plain)
        && !(left.is_traced() || right.is_traced())
    {
        let guess = expected(first.guess, second.guess);
        let elements = guess.lengths[0] * guess.lengths[1];
        let is_sparse = guess.entries < DENSE_SHARE * elements || elements > MOST_DENSE;
        let is_small = elements <= FEW_ELEMENTS.max(first.guess.entries.min(second.guess.entries));
        let result = match working.is_float() {
            true if !is_sparse => dense_product(&left, &right, working, dtype),
            true if is_small => {
                Matrix { guess, ..Matrix::from_elements(&dense_product(&left, &right, working, dtype))? }.term()
            }
            _ => sparse_product(first, second, guess, if working.is_float() { dtype } else { DType::I64 })?
                .term()
                .converted(dtype)?,
        };
        return Ok(Some(if is_sparse { result } else { term(array(&result).to_dense())? }));
    }
    dense_product(&left, &right, working, dtype).reshaped(&shape).map(Some)
}

impl Array {
    /// The product of two matrices of one float type, as dense tiles whatever the factors' storage.
    pub(crate) fn matmul_dense(&self, other: &Self) -> Self {
        Self::attempt(|| match (self.term()?, other.term()?) {
            (left, right)
                if left.shape()[1] == right.shape()[0] && Matrix::of(left).and(Matrix::of(right)).is_some() =>
            {
                Ok(dense_product(left, right, left.dtype(), left.dtype()))
            }
            _ => term(self.matmul(other).to_dense()),
        })
    }
}

/// The size of a product whose factors have their entries at random places.
fn expected(left: Guess, right: Guess) -> Guess {
    let (lengths, inner) = ([left.lengths[0], right.lengths[1]], left.lengths[1].min(right.lengths[0]));
    let (elements, terms) = ((lengths[0] * lengths[1]).max(1.0), left.entries * right.entries / inner.max(1.0));
    Guess { lengths, entries: -elements * (-terms / elements).exp_m1() }
}

fn dense_product(left: &Term, right: &Term, working: DType, dtype: DType) -> Term {
    let ty = Type::new(dtype, &[left.shape()[0].clone(), right.shape()[1].clone()]);
    let [product] = Term::deferred(vec![left.clone(), right.clone()], move |factors, site| {
        let (left, right) = (&factors[0], &factors[1]);
        let shape = [left.shape()[0].clone(), right.shape()[1].clone()];
        Ok([match (Matrix::plain(left), Matrix::plain(right)) {
            _ if left.shape()[1] == 0 || shape.contains(&0.into()) => tabulate(&shape, |_| Term::zero(dtype))?,
            _ if site.top_level && working.is_float() => tuned([left, right], working, Type::new(dtype, &shape), site)?,
            (Some(left), _) => by_entries(&left, right, dtype)?,
            (_, Some(right)) => by_entries(&right.transposed(), &left.permuted(&[1, 0])?, dtype)?.permuted(&[1, 0])?,
            _ => product_as_fold(left, right, dtype)?,
        }])
    });
    product.with_type(ty)
}

fn tuned(factors: [&Term; 2], working: DType, ty: Type, site: Site) -> Result<Term> {
    let size = |term: &Term| {
        let lengths = term.shape().iter().map(|extent| extent.known().unwrap_or(0) as f64);
        Matrix::of(term).map_or((working.size() as f64) * lengths.product::<f64>(), |matrix| matrix.bytes())
    };
    let length = |side: usize| {
        Matrix::of(factors[side]).map_or(ty.shape[side].known().unwrap_or(0) as f64, |own| own.guess.lengths[side])
    };
    let (result, memory) = (length(0) * length(1) * ty.dtype.size() as f64, site.memory as f64);
    let (mut storages, mut operands) = ([Storage::BY_ROWS; 2], Vec::new());
    for (side, factor) in factors.into_iter().enumerate() {
        let arrays;
        (storages[side], arrays) = match Matrix::of(&factor.converted(working)?) {
            // Lines along the inner axis are all read for each part of the result that fits in memory. The other way
            // round, the other factor is read for each part of this one.
            Some(matrix) => {
                let (kept, inner) = (side, 1 - side);
                let is_long = matrix.bytes().min(size(factors[1 - side])) > TURNING_READS * memory / 4.0;
                let axis = match matrix.line_axis() {
                    _ if result > TURNING_READS * memory / 2.0 => kept,
                    _ if is_long && result < memory / 8.0 && matrix.guess.lengths[inner] < matrix.guess.entries => {
                        inner
                    }
                    axis => axis,
                };
                matrix.with_lines_along_at(axis, site)?.operands()?
            }
            None => {
                let (matrix, transposed) = factor.untransposed().map_or((factor, false), |matrix| (matrix, true));
                (Storage::Dense { transposed }, vec![matrix.converted(working)?])
            }
        };
        operands.extend(arrays);
    }
    operands.extend(ty.shape.iter().chain(&factors[0].shape()[1..]).map(Extent::value));
    Ok(Term::new(Kind::Sparse(Sparse::Product(storages, ty.dtype)), operands, ty))
}

/// The product as a fold over the entries, for integers and for the inside of a pattern.
fn by_entries(left: &Matrix, right: &Term, dtype: DType) -> Result<Term> {
    let (multiply, add) =
        if dtype == DType::Bool { (BinaryOp::And, Aggregate::Any) } else { (BinaryOp::Multiply, Aggregate::Sum) };
    let (working, _) = add.dtypes(dtype);
    let domain = Domain::new(&[left.entries().clone(), right.shape()[1].clone()])?;
    let (entry, column) = domain.index().split_at(1);
    let other = right.read([&left.indices_along(1, entry)?, &column[0]]).cast(working);
    let record = vec![left.values.read(entry).cast(working).binary(multiply, &other)];
    let groups = Groups { key: left.places(0)?.read(entry), count: left.shape[0].clone() };
    domain.fold(vec![1], record, add.monoid(working), Some(groups))?[0].converted(dtype)
}

fn sparse_product(left: Matrix, right: Matrix, guess: Guess, dtype: DType) -> Result<Matrix> {
    if left.by_columns && right.by_columns {
        let turned = Guess { lengths: [guess.lengths[1], guess.lengths[0]], ..guess };
        return Ok(sparse_product(right.transposed(), left.transposed(), turned, dtype)?.transposed());
    }
    let shape = [left.shape[0].clone(), right.shape[1].clone()];
    Ok(Matrix::deferred(
        shape,
        false,
        [DType::I64, index_dtype(&right.shape[1]), dtype],
        guess,
        vec![left.term(), right.term()],
        move |factors, site| {
            let [left, right] = [0, 1].map(|side| {
                factors[side].converted(dtype).map(|own| Matrix::of(&own).expect("a conversion keeps it sparse"))
            });
            let (left, right) = without_unused_inner(left?, right?)?;
            let Guess { lengths: [inner, columns], entries } = right.guess;
            let workspace = girih_runtime::sparse_product_bytes(columns as usize, entries as usize) as f64;
            let fits = right.bytes() + 24.0 * inner + 2.0 * workspace < site.memory as f64 / 3.0;
            let right = right.with_lines_along_at(0, site)?;
            match site.top_level && fits {
                true => by_rows(left.with_lines_along_at(0, site)?, right, guess),
                false => by_sorting(left.with_lines_along_at(1, site)?, &right, guess),
            }
        },
    ))
}

/// Hashed features have an inner axis far too long for a vector of offsets, so those that occur are numbered anew.
fn without_unused_inner(mut left: Matrix, mut right: Matrix) -> Result<(Matrix, Matrix)> {
    let entries = left.guess.entries + right.guess.entries;
    if !left.by_columns && right.by_columns && left.guess.lengths[1] > 4.0 * entries + FEW_ELEMENTS {
        let used = distinct(Array::concat(&[array(&left.indices), array(&right.indices)], 0).term()?)?;
        for (matrix, axis) in [(&mut left, 1), (&mut right, 0)] {
            matrix.indices = term(lookup(array(&used), array(&matrix.indices)))?;
            (matrix.shape[axis], matrix.guess.lengths[axis]) = (used.shape()[0].clone(), entries);
        }
    }
    Ok((left, right))
}

/// Gustavson's method, in two passes over `left`, with `right` in memory.
fn by_rows(left: Matrix, right: Matrix, guess: Guess) -> Result<Matrix> {
    let shape = [left.shape[0].clone(), right.shape[1].clone()];
    let structure = [&left.offsets, &left.indices, &right.offsets, &right.indices].map(Term::clone);
    let operands = structure.into_iter().chain(shape.iter().map(Extent::value)).collect();
    let counts = Term::new(Kind::Sparse(Sparse::Counts), operands, Type::new(DType::I64, &shape[..1]));
    let (offsets, entries) = offsets_of(&counts, &shape[0])?;
    let operands = [left.parts(), right.parts(), vec![offsets.clone(), entries.value(), shape[1].value()]].concat();
    let types = [index_dtype(&shape[1]), left.dtype()].map(|dtype| Type::new(dtype, std::slice::from_ref(&entries)));
    let filled = Term::several(Kind::Sparse(Sparse::Entries(types[0].dtype)), operands, types);
    Ok(Matrix::new(shape, false, [offsets, filled[0].clone(), filled[1].clone()], guess))
}

/// Lists every term and sorts them, which needs neither factor in memory. Both are read in the order of the inner axis.
fn by_sorting(left: Matrix, right: &Matrix, guess: Guess) -> Result<Matrix> {
    let terms = right.lines_at(&left.places(1)?)?;
    let of_left = |vector: &Term| {
        let entry_of = terms.places(0)?;
        tabulate(entry_of.shape(), |own| vector.read([&entry_of.read(own).checked(left.entries())]))
    };
    let values = term(array(&of_left(&left.values)?) * array(&terms.values))?;
    let shape = [left.shape[0].clone(), right.shape[1].clone()];
    Matrix::from_coordinates(&shape, false, [&of_left(&left.indices)?, &terms.indices, &values], guess)
}

impl Matrix {
    /// An entry's row or column, checked so that it can index.
    pub(super) fn indices_along(&self, axis: usize, entry: &[Term]) -> Result<Term> {
        Ok(self.places(axis)?.read(entry).checked(&self.shape[axis]))
    }

    /// The matrix that `method` will build from `operands`, with vectors of these types.
    pub(super) fn deferred(
        shape: [Extent; 2],
        by_columns: bool,
        dtypes: [DType; 3],
        guess: Guess,
        operands: Vec<Term>,
        method: impl Fn(&[Term], Site) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        let [entries, parts @ ..] = Term::deferred::<4>(operands, move |operands, site| {
            let matrix = method(operands, site)?;
            let part = |vector: &Term, at: usize| vector.converted(dtypes[at]);
            Ok([
                matrix.entries().value(),
                part(&matrix.offsets, 0)?,
                part(&matrix.indices, 1)?,
                part(&matrix.values, 2)?,
            ])
        });
        let entries = Extent::open(&entries);
        let lengths = [shape[usize::from(by_columns)].plus(&1.into()), entries.clone(), entries];
        let typed = [0, 1, 2].map(|at| parts[at].with_type(Type::new(dtypes[at], &lengths[at..=at])));
        Self::new(shape, by_columns, typed, guess)
    }
}
