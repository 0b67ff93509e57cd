//! The types of a table's columns.

use std::fmt;
use std::sync::Arc;

use girih_tile::DType;

/// The most digits of a decimal that is held exactly.
pub const MOST_DIGITS: u8 = 18;

/// The type of a column. Any column may have nulls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// Nothing but nulls.
    Null,
    /// Booleans, integers or floats. float16 is read as float32.
    Number(DType),
    /// UTF-8 text.
    String,
    /// Days since 1970, as int32.
    Date,
    /// Units since 1970, as int64. With a time zone they count from 1970 in UTC.
    Datetime(TimeUnit, Option<Arc<str>>),
    /// A number of units, as int64.
    Duration(TimeUnit),
    /// An int64 that is divided by ten to the power of `scale`. A decimal of more than 18 digits is read as float64.
    Decimal {
        /// The number of digits, from 1 to 18.
        precision: u8,
        /// How many of them follow the point.
        scale: u8,
    },
    /// A type in a file that Girih cannot read, by its name there. Such a column can only be dropped.
    Other(Arc<str>),
}

/// The step of a timestamp or a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TimeUnit {
    /// Seconds.
    Seconds,
    /// Thousandths of a second.
    Milliseconds,
    /// Millionths.
    Microseconds,
    /// Billionths.
    Nanoseconds,
}

/// A column's name and type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// No other column of its table has it.
    pub name: String,
    /// The type of its values.
    pub data_type: DataType,
}

impl Field {
    /// A column of this name and type.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type }
    }
}

impl DataType {
    /// The numbers that stand for its values, if it has such.
    pub fn storage(&self) -> Option<DType> {
        match self {
            Self::Number(dtype) => Some(*dtype),
            Self::Date => Some(DType::I32),
            Self::Datetime(..) | Self::Duration(_) | Self::Decimal { .. } => Some(DType::I64),
            Self::Null | Self::String | Self::Other(_) => None,
        }
    }

    /// Whether it is a whole number, and no date or decimal.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Number(dtype) if dtype.is_integer())
    }

    /// Whether it is float16, float32 or float64.
    pub fn is_float(&self) -> bool {
        self.storage().is_some_and(DType::is_float)
    }
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        Self::Number(dtype)
    }
}

impl TimeUnit {
    /// How many make a second.
    pub fn per_second(self) -> i64 {
        1000i64.pow(self as u32)
    }

    /// `s`, `ms`, `us` or `ns`.
    pub fn name(self) -> &'static str {
        ["s", "ms", "us", "ns"][self as usize]
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Number(dtype) => write!(formatter, "{dtype}"),
            Self::String => formatter.write_str("string"),
            Self::Date => formatter.write_str("date"),
            Self::Datetime(unit, None) => write!(formatter, "datetime[{}]", unit.name()),
            Self::Datetime(unit, Some(zone)) => write!(formatter, "datetime[{}, {zone}]", unit.name()),
            Self::Duration(unit) => write!(formatter, "duration[{}]", unit.name()),
            Self::Decimal { precision, scale } => write!(formatter, "decimal({precision}, {scale})"),
            Self::Other(name) => formatter.write_str(name),
        }
    }
}
