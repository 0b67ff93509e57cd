//! The text form of a program, which prints and parses.
//!
//! ```text
//! parameter %rows: int64
//! parameter %x: float64[%rows]
//! %zero = constant float64 0.0
//! %squares, %sum = pattern [%rows] (%i) {
//!   %item = read %x[%i]
//!   %square = multiply %item, %item
//!   write %square
//!   fold %square kept [] from [%zero] commutative (%a: float64, %b: float64) {
//!     %c = add %a, %b
//!     yield %c
//!   }
//! }
//! yield %squares, %sum
//! ```
//!
//! A pattern's sinks close its body. A block's parameter is `int64` unless it states a type, and `#` starts a comment.

mod parse;
mod print;
mod tokens;

use girih_tile::{DType, Kind, Scalar};

pub use self::parse::parse;

/// The constant that `word` spells: in decimal, or as bits after `0x`.
fn parse_constant(dtype: DType, word: &str) -> Option<Scalar> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(|bits| Scalar::from_bits(dtype, bits));
    }
    match dtype.kind() {
        Kind::Bool => word.parse::<bool>().ok().map(Scalar::from),
        Kind::Float if dtype == DType::F32 => word.parse::<f32>().ok().map(Scalar::from),
        Kind::Float => word.parse().ok().map(|value| Scalar::from_float(dtype, value)),
        Kind::Signed | Kind::Unsigned => {
            let value = word.parse().ok()?;
            Some(Scalar::from_integer(dtype, value)).filter(|scalar| scalar.as_integer() == value)
        }
    }
}
