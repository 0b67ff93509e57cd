//! Arrays from values in memory, from numbers and from formulas.

use girih_ir::{BinaryOp, UnaryOp};
use girih_runtime::Stored;
use girih_tile::{DType, Element, Error, Region, Result, Scalar, Tile};

use super::Array;
use crate::terms::{Extent, Kind, Number, Term, describe, known_shape, tabulate, volume};

impl Array {
    /// Takes over `values`, which are in row-major order.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Self {
        let count = values.len();
        let mismatch = || Error::Value(format!("{count} values do not fill the shape {}", describe(shape))).into();
        Tile::from_vec(values, shape).map_or_else(mismatch, Self::from_tile)
    }

    /// Shares the memory of a tile that starts at index 0. It may have any strides, and is read when computed.
    #[doc(hidden)]
    pub fn from_tile(tile: Tile) -> Self {
        Self::attempt(|| {
            volume(&known_shape(&tile.shape()))?;
            if *tile.region() != Region::whole(&tile.shape()) {
                return Err(Error::Internal(format!("{tile:?} is not a whole array")));
            }
            Ok(Term::input(Stored::Memory(tile), None))
        })
    }

    /// An array of rank 0 that keeps the type of `value` when it is promoted.
    pub fn scalar(value: impl Into<Scalar>) -> Self {
        Self::new(Term::argument(value))
    }

    /// An array of zeros.
    pub fn zeros(shape: &[usize], dtype: DType) -> Self {
        Self::attempt(|| tabulate(&known_shape(shape), |_| Term::zero(dtype)))
    }

    /// An array of ones.
    pub fn ones(shape: &[usize], dtype: DType) -> Self {
        Self::attempt(|| tabulate(&known_shape(shape), |_| Term::one(dtype)))
    }

    /// `value`, converted to `dtype` and broadcast to `shape`.
    pub fn full(shape: &[usize], value: impl Into<Self>, dtype: DType) -> Self {
        value.into().astype(dtype).broadcast_to(shape)
    }

    /// The values from `start` up to but not including `stop`, `step` apart. They are int64 if all three are integers,
    /// and float64 otherwise. If one is a scalar that is yet to be computed, the length depends on the data.
    pub fn arange(start: impl Into<Self>, stop: impl Into<Self>, step: impl Into<Self>) -> Self {
        let (start, stop, step) = (start.into(), stop.into(), step.into());
        Self::attempt(|| match [start.term()?, stop.term()?, step.term()?].map(Term::known_value) {
            [Some(start), Some(stop), Some(step)] => arange(start, stop, step),
            _ => computed_arange([start.term()?, stop.term()?, step.term()?]),
        })
    }

    /// `count` evenly spaced float64 values from `start` to `stop`, which without `endpoint` is one step beyond the last.
    /// If the two are arrays, they are broadcast, and their axes follow the new one.
    pub fn linspace(start: impl Into<Self>, stop: impl Into<Self>, count: usize, endpoint: bool) -> Self {
        let (start, stop) = (start.into().astype(DType::F64), stop.into().astype(DType::F64));
        let steps = count.saturating_sub(endpoint.into()).max(1);
        let step = (&stop - &start) / steps;
        crate::patterns::tabulate([count], |[index]| {
            index.equal(steps).select(&stop, index.equal(0).select(&start, &start + &index * &step))
        })
    }

    /// A matrix with ones on one diagonal and zeros elsewhere. Diagonal 0 is the main one, and 1 is the next above.
    pub fn eye(rows: usize, columns: usize, diagonal: isize, dtype: DType) -> Self {
        let offset = if diagonal == 0 { Term::zero(DType::I64) } else { Term::argument(diagonal as i64) };
        let element = |index: &[Term]| index[1].minus(&index[0]).binary(BinaryOp::Equal, &offset).cast(dtype);
        Self::attempt(|| tabulate(&[rows.into(), columns.into()], element))
    }
}

fn arange(start: Scalar, stop: Scalar, step: Scalar) -> Result<Term> {
    let refuse = |cause| Err(Error::Value(format!("arange from {start} to {stop} by {step}: {cause}")));
    if !step.is_true() {
        return refuse("the step is zero");
    }
    let (dtype, count) = if [start, stop, step].iter().any(|value| value.dtype().is_float()) {
        let count = ((stop.as_f64() - start.as_f64()) / step.as_f64()).ceil();
        if !count.is_finite() || !step.as_f64().is_finite() {
            return refuse("the values must be finite");
        }
        (DType::F64, count as i128)
    } else {
        let [start, stop, step] = [start, stop, step].map(Scalar::as_integer);
        if start.max(stop - 1) > i64::MAX.into() {
            return refuse("the values do not fit int64");
        }
        (DType::I64, (stop - start + step - step.signum()) / step)
    };
    let Ok(count) = usize::try_from(count.max(0)) else { return refuse("there are too many values") };
    tabulate(&[count.into()], |index| index[0].cast(dtype).stepped(start.cast(dtype), step.cast(dtype)))
}

fn computed_arange(bounds: [&Term; 3]) -> Result<Term> {
    use BinaryOp::{And, FloorDivide, Less, Maximum, NotEqual};
    if let Some(bound) = bounds.iter().find(|bound| bound.rank() > 0) {
        return Err(Error::Type(format!("arange takes scalars, not the shape {}", describe(bound.shape()))));
    }
    let dtype = if bounds.iter().any(|bound| bound.dtype().is_float()) { DType::F64 } else { DType::I64 };
    let [start, stop, step] = bounds.map(|bound| bound.typed(dtype).map(|bound| bound.cast(dtype)));
    let (start, stop, step, zero) = (start?, stop?, step?, Term::zero(dtype));
    let is = |bound: &Term, value: f64| bound.known_value().is_some_and(|known| known.as_f64() == value);
    let count = match dtype {
        DType::I64 if is(&step, 1.0) => {
            let count = if is(&start, 0.0) { stop } else { stop.minus(&start) };
            let count = match count.kind() {
                Kind::Size => Extent::Open(count),
                _ => Extent::open(&count.binary(Maximum, &zero)),
            };
            return tabulate(&[count], |index| if is(&start, 0.0) { index[0].clone() } else { start.plus(&index[0]) });
        }
        // Rounding the negated quotient down rounds the quotient up.
        DType::I64 => zero.minus(&start.minus(&stop).binary(FloorDivide, &step)),
        _ => stop.minus(&start).over(&step).unary(UnaryOp::Ceil),
    };
    let is_finite = count.cast(DType::F64).unary(UnaryOp::Abs).binary(Less, &Term::constant(i64::MAX as f64));
    let is_valid = step.binary(NotEqual, &zero).binary(And, &is_finite);
    let count = count.binary(Maximum, &zero).cast(DType::I64);
    let count = count.required(&is_valid, "arange needs finite values and a step other than zero", &[]);
    tabulate(&[Extent::open(&count)], |index| start.plus(&index[0].cast(dtype).times(&step)))
}

impl Term {
    /// The value of a scalar that needs no computing.
    pub fn known_value(&self) -> Option<Scalar> {
        match *self.kind() {
            Kind::Number(number) => Some(number.on_its_own()),
            Kind::Argument(value) | Kind::Constant(value) => Some(value),
            Kind::Extent(length) => Some((length as i64).into()),
            _ => None,
        }
    }

    /// `start + self * step`. The usual starts and steps are part of the program, so that the code is simpler.
    pub(super) fn stepped(&self, start: Scalar, step: Scalar) -> Self {
        let scaled = match step.as_f64() {
            1.0 => self.clone(),
            -1.0 | 2.0 => self.times(&Self::constant(step)),
            _ => self.times(&Self::argument(step)),
        };
        if start.is_true() { Self::argument(start).plus(&scaled) } else { scaled }
    }
}

macro_rules! numbers {
    ($variant:ident as $wide:ty: $($rust:ty),*) => {$(
        /// A number that takes the type of the arrays that it meets.
        impl From<$rust> for Array {
            fn from(value: $rust) -> Self {
                Self::new(Term::number(Number::$variant(value as $wide)))
            }
        }
    )*};
}

numbers!(Bool as bool: bool);
numbers!(Integer as i128: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);
numbers!(Float as f64: f32, f64);

impl From<Scalar> for Array {
    fn from(value: Scalar) -> Self {
        Self::scalar(value)
    }
}
