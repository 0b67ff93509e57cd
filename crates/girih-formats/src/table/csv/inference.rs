//! The scan of a text table, which learns of each column the types that fit all its values.

use girih_tile::DType;
use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, Piece};
use super::values::{Instant, comma_float, float, integer, signed, trimmed};
use crate::table::{DataType, TimeUnit};
use crate::text::{Cell, Cursor, Delimiter, Parsed, Records, Spelling, boolean, is_missing};

/// Sets of types have a bit for each. Where several fit, the lowest is taken.
const BOOL: u16 = 1;
const INTEGER: u16 = 1 << 1;
const UNSIGNED: u16 = 1 << 2;
/// Left as text: integers beyond 64 bits, which a float would round, and `1.500` where a point may group thousands.
const DIGITS: u16 = 1 << 3;
const FLOAT: u16 = 1 << 4;
const COMMA_FLOAT: u16 = 1 << 5;
const DATE: u16 = 1 << 6;
const MICROSECONDS: u16 = 1 << 7;
const NANOSECONDS: u16 = 1 << 8;
const MICROSECONDS_IN_UTC: u16 = 1 << 9;
const NANOSECONDS_IN_UTC: u16 = 1 << 10;

#[derive(Debug)]
pub struct Scanner {
    pub dialect: Dialect,
    /// The words for a null in every column, if the caller gave any.
    pub null_values: Option<Vec<String>>,
}

/// What the values of a column have shown.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Seen {
    possible: u16,
    has_values: bool,
    /// Whether one is null in any type.
    has_nulls: bool,
    /// Whether one is null unless the column is text.
    has_missing: bool,
    /// Of the integers or the days.
    extent: [i64; 2],
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub columns: Vec<Seen>,
    #[serde(skip)]
    pieces: Vec<Piece>,
}

impl Scanner {
    #[inline]
    pub fn is_null(&self, text: &[u8], is_quoted: bool) -> bool {
        (text.is_empty() && !is_quoted) || self.null_values.iter().flatten().any(|word| word.as_bytes() == text)
    }

    /// Of trimmed text in a column of another type.
    pub fn is_missing(&self, text: &[u8]) -> bool {
        if self.null_values.is_some() { self.is_null(text, false) } else { is_missing(text) }
    }

    /// Spreadsheets use semicolons where the comma is the decimal mark.
    pub fn allows_decimal_commas(&self) -> bool {
        self.dialect.separator == Delimiter::SEMICOLON
    }

    #[inline]
    fn observe(&self, seen: &mut Seen, text: &[u8], is_quoted: bool) {
        if self.is_null(text, is_quoted) {
            seen.has_nulls = true;
        } else if seen.possible != 0 {
            let bare = trimmed(text);
            let is_padded_null = bare.len() < text.len() && self.is_missing(bare);
            match if is_padded_null { 0 } else { self.types_of(bare, seen) } {
                0 if self.is_missing(bare) => seen.has_missing = true,
                types => (seen.possible, seen.has_values) = (seen.possible & types, true),
            }
        }
    }

    #[inline]
    fn types_of(&self, text: &[u8], seen: &mut Seen) -> u16 {
        let mut reach = |value: i64| seen.extent = [seen.extent[0].min(value), seen.extent[1].max(value)];
        let only_if = |condition: bool, types: u16| if condition { types } else { 0 };
        if let Some(instant) = Instant::of(text) {
            reach(instant.day.into());
            let fits = |unit, types| only_if(instant.count(unit).is_some(), types);
            let units = fits(TimeUnit::Microseconds, MICROSECONDS | MICROSECONDS_IN_UTC)
                | fits(TimeUnit::Nanoseconds, NANOSECONDS | NANOSECONDS_IN_UTC);
            let zones =
                if instant.has_offset { MICROSECONDS_IN_UTC | NANOSECONDS_IN_UTC } else { MICROSECONDS | NANOSECONDS };
            only_if(!instant.has_time(), DATE) | (units & zones)
        } else if matches!(signed(text).1, [b'0', b'0'..=b'9', ..]) {
            // A postal code, say, which a number would shorten.
            0
        } else if let Some(value) = integer(text) {
            let is_narrow = i64::try_from(value).map(reach).is_ok();
            only_if(is_narrow, INTEGER) | only_if(u64::try_from(value).is_ok(), UNSIGNED) | DIGITS | FLOAT | COMMA_FLOAT
        } else if let Some(value) = float(text) {
            if !self.allows_decimal_commas() {
                return FLOAT;
            }
            let may_group = Cell::of(text) == Cell::Number(value, Spelling::Point { may_group: true });
            FLOAT | only_if(may_group, DIGITS) | only_if(!text.contains(&b'.'), COMMA_FLOAT)
        } else {
            only_if(boolean(text).is_some(), BOOL)
                | only_if(self.allows_decimal_commas() && comma_float(text).is_some(), COMMA_FLOAT)
        }
    }
}

impl Records for Scanner {
    type Summary = Summary;

    fn choices(&self) -> String {
        format!("{self:?}")
    }

    fn next(&self, cursor: &mut Cursor) -> Parsed<()> {
        self.dialect.skip_blank_lines(cursor)
    }

    fn pass(&self, cursor: &mut Cursor, Summary { columns, pieces }: &mut Summary) -> Parsed<usize> {
        columns.resize(self.dialect.width, Seen::NOTHING);
        self.dialect.pass(cursor, pieces, |record| {
            for (seen, piece) in columns.iter_mut().zip(record.pieces) {
                self.observe(seen, piece.of(record.text), piece.is_quoted);
            }
            Ok(())
        })
    }
}

impl Seen {
    pub const NOTHING: Self = Self {
        possible: u16::MAX,
        has_values: false,
        has_nulls: false,
        has_missing: false,
        extent: [i64::MAX, i64::MIN],
    };

    pub fn and(self, other: Self) -> Self {
        Self {
            possible: self.possible & other.possible,
            has_values: self.has_values || other.has_values,
            has_nulls: self.has_nulls || other.has_nulls,
            has_missing: self.has_missing || other.has_missing,
            extent: [self.extent[0].min(other.extent[0]), self.extent[1].max(other.extent[1])],
        }
    }

    pub fn data_type(self) -> DataType {
        match if self.has_values { self.possible & self.possible.wrapping_neg() } else { 0 } {
            BOOL => DType::Bool.into(),
            INTEGER => DType::I64.into(),
            UNSIGNED => DType::U64.into(),
            FLOAT | COMMA_FLOAT => DType::F64.into(),
            DATE => DataType::Date,
            MICROSECONDS => DataType::Datetime(TimeUnit::Microseconds, None),
            NANOSECONDS => DataType::Datetime(TimeUnit::Nanoseconds, None),
            MICROSECONDS_IN_UTC => DataType::Datetime(TimeUnit::Microseconds, Some("UTC".into())),
            NANOSECONDS_IN_UTC => DataType::Datetime(TimeUnit::Nanoseconds, Some("UTC".into())),
            _ => DataType::String,
        }
    }

    pub fn may_have_nulls(self, data_type: &DataType) -> bool {
        // Once a column is known to be text, words for a missing value are no longer looked for.
        self.has_nulls || (*data_type != DataType::String && (self.has_missing || self.possible == 0))
    }

    /// The least and the greatest value, which is the wrong way round if there is none.
    pub fn extent(self, data_type: &DataType) -> Option<[i64; 2]> {
        let wanted = match data_type {
            DataType::Number(DType::I64) => INTEGER,
            DataType::Date => DATE,
            _ => 0,
        };
        (self.possible & wanted != 0).then_some(self.extent)
    }
}
