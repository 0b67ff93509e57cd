//! The distinct elements of an array.

use girih_ir::BinaryOp::{Less, Or, Xor};
use girih_ir::UnaryOp;
use girih_tile::{DType, Result};

use super::Array;
use crate::patterns::{GroupBy, group_by_hash, lookup};
use crate::terms::{Term, elementwise, tabulate};

const SIGN: u64 = 1 << 63;
/// The key after that of infinity.
const FIRST_NAN: u64 = (f64::INFINITY.to_bits() | SIGN) + 1;

/// The distinct elements of an array, in ascending order, from [`Array::unique`]. Their number depends on the data,
/// and they need not fit in memory.
///
/// ```
/// let unique = girih::Array::from_vec(vec![7, 3, 7], &[3]).unique(true);
/// assert_eq!(unique.values().compute()?.to_vec::<i32>(), [3, 7]);
/// assert_eq!(unique.counts().compute()?.to_vec::<i64>(), [1, 2]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Unique {
    array: Array,
    /// Equal just where the elements count as one, in the array's shape.
    keys: Array,
    groups: GroupBy,
}

impl Array {
    /// The distinct elements. Both zeros are one. With `equal_nan` all NaNs are one too, and otherwise each is distinct.
    pub fn unique(&self, equal_nan: bool) -> Unique {
        let keys = Self::attempt(|| keys_of(self.term()?, equal_nan));
        let flat = keys.flatten();
        let groups = group_by_hash(&flat, Self::arange(0, flat.length(0), 1));
        Unique { array: self.clone(), keys, groups }
    }
}

impl Unique {
    /// The elements themselves.
    pub fn values(&self) -> Array {
        let keys = self.groups.keys();
        Array::attempt(|| match self.array.dtype()? {
            dtype if dtype.is_float() => elementwise([keys.term()?], |[key]| float_of(&key).cast(dtype)),
            _ => keys.term().cloned(),
        })
    }

    /// How often each occurs.
    pub fn counts(&self) -> Array {
        self.groups.count()
    }

    /// Where each first occurs in the flattened array.
    pub fn indices(&self) -> Array {
        self.groups.min()
    }

    /// For each element of the array, its position among the [`values`](Self::values).
    pub fn inverse(&self) -> Array {
        lookup(self.groups.keys(), &self.keys)
    }
}

/// A float becomes an integer of the same order. There is room above infinity for each NaN to have its own.
fn keys_of(array: &Term, equal_nan: bool) -> Result<Term> {
    if !array.dtype().is_float() {
        return array.converted(array.dtype());
    }
    tabulate(array.shape(), |index| {
        // Adding zero makes both zeros one.
        let value = array.read(index).cast(DType::F64).plus(&Term::zero(DType::F64));
        let bits = value.reinterpreted(DType::U64);
        let ordered = is_high(&bits).select(&bits.unary(UnaryOp::Not), &bits.binary(Or, &Term::constant(SIGN)));
        let position = if equal_nan { Term::position(0) } else { Term::flattened(index.iter().zip(array.shape())) };
        value.is_nan().select(&Term::constant(FIRST_NAN).plus(&position.cast(DType::U64)), &ordered)
    })
}

fn float_of(key: &Term) -> Term {
    let bits = is_high(key).select(&key.binary(Xor, &Term::constant(SIGN)), &key.unary(UnaryOp::Not));
    let value = bits.reinterpreted(DType::F64);
    value.is_nan().select(&Term::constant(f64::NAN), &value)
}

fn is_high(bits: &Term) -> Term {
    Term::constant(SIGN - 1).binary(Less, bits)
}
