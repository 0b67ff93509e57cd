//! Reductions along any axes. Each is one commutative fold, so that it takes one pass however the work is split.

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::{DType, Error, Kind, Result, Scalar};

use super::elementwise::added_logs;
use super::{Array, Axes, float_result, without_half};
use crate::sparse::Along;
use crate::terms::{Domain, Extent, Monoid, Shape, Term, describe, elementwise};

impl Array {
    /// The sums along `axes`. Floats are added in float64 and rounded once; integers and bool give 64 bits.
    pub fn sum(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.aggregate(Aggregate::Sum))
    }

    /// The products along `axes`, with the types of a [`sum`](Self::sum).
    pub fn prod(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.aggregate(Aggregate::Product))
    }

    /// The least elements along `axes`, or NaN where there is one. An empty axis is an error.
    pub fn min(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.not_empty("min", |all| all.aggregate(Aggregate::Least)))
    }

    /// The greatest elements along `axes`, or NaN where there is one. An empty axis is an error.
    pub fn max(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.not_empty("max", |all| all.aggregate(Aggregate::Greatest)))
    }

    /// The greatest elements along `axes` less the least, in one pass.
    pub fn ptp(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        self.max(axes.clone()) - self.min(axes)
    }

    /// `log(sum(exp(x)))` along `axes`, in one pass and without overflow on the way. It has the type of a
    /// [`mean`](Self::mean).
    pub fn logsumexp(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| {
            let (record, dtype) = (vec![reduction.element.cast(DType::F64)], float_result(reduction.element.dtype()));
            let monoid = Monoid::commutative([Term::constant(f64::NEG_INFINITY)], |[a], [b]| [added_logs(&a, &b)]);
            reduction.fold(record, monoid)?.converted(dtype)
        })
    }

    /// Whether any element along `axes` is true or other than zero.
    pub fn any(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.aggregate(Aggregate::Any))
    }

    /// Whether every element along `axes` is true or other than zero.
    pub fn all(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.aggregate(Aggregate::All))
    }

    /// The means along `axes`, worked out in float64. Integers and bool give float64, and an empty axis gives NaN.
    pub fn mean(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.mean())
    }

    /// The variances along `axes`: the sum of squared deviations over the count less `correction`, which is 0 for a
    /// population and 1 for a sample. It takes one pass, and a large offset in the data does it no harm.
    pub fn var(&self, axes: impl Into<Axes>, correction: f64) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.variance(correction, false, |variance| variance))
    }

    /// The square roots of the [variances](Self::var).
    pub fn std(&self, axes: impl Into<Axes>, correction: f64) -> Self {
        self.reduced(&axes.into(), &|reduction| {
            reduction.variance(correction, false, |variance| variance.unary(UnaryOp::Sqrt))
        })
    }

    /// The int64 position of the first least element, or of the first NaN. Several axes count as one, in row-major
    /// order. An empty axis is an error.
    pub fn argmin(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| reduction.not_empty("argmin", |all| all.position_of(Aggregate::Least)))
    }

    /// As [`argmin`](Self::argmin), for the greatest element.
    pub fn argmax(&self, axes: impl Into<Axes>) -> Self {
        self.reduced(&axes.into(), &|reduction| {
            reduction.not_empty("argmax", |all| all.position_of(Aggregate::Greatest))
        })
    }

    /// An empty axis gives the operator's identity.
    pub(crate) fn aggregated(&self, axes: Axes, aggregate: Aggregate) -> Self {
        self.reduced(&axes, &|reduction| reduction.aggregate(aggregate))
    }

    pub(super) fn reduced(&self, axes: &Axes, reduce: &dyn Fn(Reduction<'_>) -> Result<Term>) -> Self {
        Self::attempt(|| {
            let array = self.term()?;
            let (named, domain) = (axes.mask(array.rank())?, Domain::new(array.shape())?);
            let (reduced, kept) = (0..array.rank()).partition(|&axis| named[axis]);
            let result = reduce(Reduction { element: array.read(domain.index()), array, domain, reduced, kept })?;
            let extents =
                array.shape().iter().zip(named).map(|(extent, named)| if named { 1.into() } else { extent.clone() });
            if axes.keep_dims { result.reshaped(&extents.collect::<Shape>()) } else { Ok(result) }
        })
    }
}

/// A reduction by one operator.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aggregate {
    Sum,
    Product,
    Least,
    Greatest,
    Any,
    All,
}

impl Aggregate {
    /// The type in which elements of `dtype` are combined, and that of the result.
    pub fn dtypes(self, dtype: DType) -> (DType, DType) {
        match (self, dtype.kind()) {
            (Self::Any | Self::All, _) => (DType::Bool, DType::Bool),
            (Self::Least | Self::Greatest, _) => (without_half(dtype), without_half(dtype)),
            (_, Kind::Float) => (DType::F64, without_half(dtype)),
            (_, Kind::Unsigned) => (DType::U64, DType::U64),
            (_, Kind::Bool | Kind::Signed) => (DType::I64, DType::I64),
        }
    }

    pub fn monoid(self, dtype: DType) -> Monoid {
        Monoid::of(self.operator(), self.identity(dtype))
    }

    pub fn operator(self) -> BinaryOp {
        match self {
            Self::Sum => BinaryOp::Add,
            Self::Product => BinaryOp::Multiply,
            Self::Least => BinaryOp::Minimum,
            Self::Greatest => BinaryOp::Maximum,
            Self::Any => BinaryOp::Or,
            Self::All => BinaryOp::And,
        }
    }

    pub fn identity(self, dtype: DType) -> Term {
        Term::constant(match (self, dtype.integer_range()) {
            (Self::Sum | Self::Any, _) => Scalar::from_integer(dtype, 0),
            (Self::Product | Self::All, _) => Scalar::from_integer(dtype, 1),
            (Self::Least, Some((_, end))) | (Self::Greatest, Some((end, _))) => Scalar::from_integer(dtype, end),
            (Self::Least, None) => Scalar::from_float(dtype, f64::INFINITY),
            (Self::Greatest, None) => Scalar::from_float(dtype, f64::NEG_INFINITY),
        })
    }
}

/// An open fold over all of an array.
pub(super) struct Reduction<'a> {
    array: &'a Term,
    domain: Domain,
    element: Term,
    reduced: Vec<usize>,
    kept: Vec<usize>,
}

impl Reduction<'_> {
    /// What `reduce` gives, which has no value if an axis is empty.
    fn not_empty(self, name: &str, reduce: impl FnOnce(Self) -> Result<Term>) -> Result<Term> {
        let (shape, count) = (self.array.shape(), self.extent());
        if let Some(axis) = self.reduced.iter().find(|&&axis| shape[axis] == 0) {
            return Err(Error::Value(format!("axis {axis} of {} is empty, so it has no {name}", describe(shape))));
        }
        let Extent::Open(count) = count else { return reduce(self) };
        let is_filled = Term::zero(DType::I64).binary(BinaryOp::Less, &count);
        reduce(self)?.provided(&is_filled, &format!("an axis turned out to be empty, so it has no {name}"), &[])
    }

    /// The number of elements behind each result.
    fn extent(&self) -> Extent {
        Extent::product(self.reduced.iter().map(|&axis| &self.array.shape()[axis]))
    }

    fn count(&self) -> Term {
        self.extent().value().cast(DType::F64)
    }

    /// The last field of the folded record.
    fn fold(self, record: Vec<Term>, monoid: Monoid) -> Result<Term> {
        let last = record.len() - 1;
        Ok(self.domain.fold(self.kept, record, monoid, None)?.remove(last))
    }

    fn aggregate(self, aggregate: Aggregate) -> Result<Term> {
        let (working, result) = aggregate.dtypes(self.element.dtype());
        self.aggregate_in(aggregate, working)?.converted(result)
    }

    fn aggregate_in(self, aggregate: Aggregate, working: DType) -> Result<Term> {
        if let Some(result) = self.sparse().map(|sparse| sparse.aggregate(aggregate, working)).transpose()?.flatten() {
            return Ok(result);
        }
        let record = vec![self.element.cast(working)];
        self.fold(record, aggregate.monoid(working))
    }

    fn sparse(&self) -> Option<Along> {
        Along::new(self.array, &self.kept)
    }

    fn mean(self) -> Result<Term> {
        let (count, dtype) = (self.count(), float_result(self.element.dtype()));
        let sum = self.aggregate_in(Aggregate::Sum, DType::F64)?;
        elementwise([&sum], |[sum]| sum.over(&count).cast(dtype))
    }

    pub fn variance(self, correction: f64, skips_nan: bool, finish: fn(Term) -> Term) -> Result<Term> {
        let (zero, one) = (Term::zero(DType::F64), Term::one(DType::F64));
        let monoid = Monoid::commutative([zero.clone(), zero.clone(), zero.clone()], merged_moments);
        let (element, all, dtype) = (self.element.cast(DType::F64), self.count(), float_result(self.element.dtype()));
        let kept = |value: &Term| if skips_nan { element.is_nan().select(&zero, value) } else { value.clone() };
        // Only the negative zero leaves every sum as it is, so that adding it takes no step.
        let no_squares = Term::constant(-0.0);
        let totals = match self.sparse().map(|sparse| sparse.moments(skips_nan)).transpose()?.flatten() {
            Some(totals) => totals.into(),
            None => self.domain.fold(self.kept, vec![kept(&one), kept(&element), no_squares], monoid, None)?,
        };
        elementwise([&totals[0], &totals[1], &totals[2]], |[count, mean, squares]| {
            // An infinity that was merged last has left infinite squares, where any earlier one leaves NaN.
            let squares = squares.plus(&mean.minus(&mean));
            let freedom = if skips_nan { &count } else { &all }.minus(&Term::argument(correction));
            let least = if skips_nan { Term::constant(f64::NAN) } else { zero.clone() };
            finish(squares.over(&zero.binary(BinaryOp::Less, &freedom).select(&freedom, &least))).cast(dtype)
        })
    }

    fn position_of(self, extreme: Aggregate) -> Result<Term> {
        if let Some(sparse) = self.sparse() {
            return sparse.position_of(extreme);
        }
        let dtype = without_half(self.element.dtype());
        let identity = [extreme.identity(dtype), Term::constant(i64::MAX)];
        let monoid = Monoid::commutative(identity, |best, other| best_of(extreme, best, other));
        let axes = self.reduced.iter().map(|&axis| (&self.domain.index()[axis], &self.array.shape()[axis]));
        let record = vec![self.element.cast(dtype), Term::flattened(axes)];
        self.fold(record, monoid)
    }
}

/// Combines two of (count, mean, squared deviations) by the pairwise update of Chan, Golub and LeVeque.
pub(crate) fn merged_moments(
    [count, mean, squares]: [Term; 3],
    [later_count, later_mean, later_squares]: [Term; 3],
) -> [Term; 3] {
    let total = count.plus(&later_count);
    // The share is exactly 0 or 1 if a side is empty, so the other side then comes through unchanged.
    let share = later_count.over(&Term::one(DType::F64).binary(BinaryOp::Maximum, &total));
    let distance = later_mean.minus(&mean);
    let step = distance.times(&share);
    [total, mean.plus(&step), squares.plus(&later_squares).plus(&step.times(&count).times(&distance))]
}

/// The better of two (value, position). Positions break ties, so that the order of combining does not matter.
pub(crate) fn best_of(extreme: Aggregate, [best, best_at]: [Term; 2], [other, other_at]: [Term; 2]) -> [Term; 2] {
    use BinaryOp::{And, Equal, Less, Or};
    let is_better = if extreme == Aggregate::Least { other.binary(Less, &best) } else { best.binary(Less, &other) };
    let is_earlier = other_at.binary(Less, &best_at);
    let mut wins = is_better.binary(Or, &other.binary(Equal, &best).binary(And, &is_earlier));
    if best.dtype().is_float() {
        let is_first_nan = other.is_nan().binary(And, &best.binary(Equal, &best).binary(Or, &is_earlier));
        wins = wins.binary(Or, &is_first_nan);
    }
    [wins.select(&other, &best), wins.select(&other_at, &best_at)]
}
