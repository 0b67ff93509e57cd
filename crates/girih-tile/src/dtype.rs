//! Element types.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DType {
    /// True or false, in one byte.
    Bool,
    /// A signed integer of 8 bits.
    I8,
    /// A signed integer of 16 bits.
    I16,
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 64 bits.
    I64,
    /// An unsigned integer of 8 bits.
    U8,
    /// An unsigned integer of 16 bits.
    U16,
    /// An unsigned integer of 32 bits.
    U32,
    /// An unsigned integer of 64 bits.
    U64,
    /// An IEEE 754 float of 16 bits. It is for storage: reductions, products and estimators on it give float32.
    F16,
    /// An IEEE 754 float of 32 bits.
    F32,
    /// An IEEE 754 float of 64 bits.
    F64,
}

/// The family of a [`DType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl DType {
    /// Every element type.
    #[doc(hidden)]
    pub const ALL: [Self; 12] = {
        use DType::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]
    };

    const fn describe(self) -> (&'static str, Kind, usize) {
        match self {
            Self::Bool => ("bool", Kind::Bool, 1),
            Self::I8 => ("int8", Kind::Signed, 1),
            Self::I16 => ("int16", Kind::Signed, 2),
            Self::I32 => ("int32", Kind::Signed, 4),
            Self::I64 => ("int64", Kind::Signed, 8),
            Self::U8 => ("uint8", Kind::Unsigned, 1),
            Self::U16 => ("uint16", Kind::Unsigned, 2),
            Self::U32 => ("uint32", Kind::Unsigned, 4),
            Self::U64 => ("uint64", Kind::Unsigned, 8),
            Self::F16 => ("float16", Kind::Float, 2),
            Self::F32 => ("float32", Kind::Float, 4),
            Self::F64 => ("float64", Kind::Float, 8),
        }
    }

    /// NumPy's name for the type.
    pub const fn name(self) -> &'static str {
        self.describe().0
    }

    /// The type's family.
    #[doc(hidden)]
    pub const fn kind(self) -> Kind {
        self.describe().1
    }

    /// Bytes in one element.
    pub const fn size(self) -> usize {
        self.describe().2
    }

    /// The type with this NumPy name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    /// The type of this family whose elements take `size` bytes.
    #[doc(hidden)]
    pub fn of(kind: Kind, size: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.kind() == kind && dtype.size() == size)
    }

    /// Whether this is float16, float32 or float64.
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// Whether this is a signed or an unsigned integer.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The least and the greatest value of an integer type or of bool.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self.kind() {
            Kind::Bool => Some((0, 1)),
            Kind::Signed => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Kind::Unsigned => Some((0, (1 << bits) - 1)),
            Kind::Float => None,
        }
    }
}

/// The smallest type that holds the values of both, or float64 if there is none.
pub fn promote(left: DType, right: DType) -> DType {
    let holding =
        |wide: DType, narrow: DType| DType::of(wide.kind(), wide.size().max(2 * narrow.size())).unwrap_or(DType::F64);
    match (left.kind(), right.kind()) {
        (Kind::Bool, _) => right,
        (_, Kind::Bool) => left,
        (first, second) if first == second => std::cmp::max_by_key(left, right, |dtype| dtype.size()),
        (Kind::Float, _) | (Kind::Signed, Kind::Unsigned) => holding(left, right),
        _ => holding(right, left),
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A Rust number type that is also an element type. Bool tiles are accessed as `u8`. It cannot be implemented
/// elsewhere.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The matching element type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64);
elements!(f16 => F16, f32 => F32, f64 => F64);
