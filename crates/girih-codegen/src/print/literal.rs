//! Prints constants so that they are read back with the same bits and a type of the same width.

use girih_tile::{DType, Scalar};

use super::Printer;
use super::dialect::expand;

impl Printer<'_> {
    pub(super) fn literal(&self, value: Scalar) -> String {
        let (dtype, float) = (value.dtype(), value.as_f64());
        let text = match dtype {
            DType::F16 => format!("{:#x}", value.bits()),
            _ if float.is_nan() => expand((self.dialect.from_bits)(dtype), dtype, &[format!("{:#x}", value.bits())]),
            DType::F32 | DType::F64 => {
                let sign = if float.is_sign_negative() { "-" } else { "" };
                let magnitude =
                    if float.is_infinite() { self.dialect.infinity.into() } else { exact(float.abs()) + "$F" };
                expand(&format!("{sign}{magnitude}"), dtype, &[])
            }
            _ => integer(value),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }
}

fn integer(value: Scalar) -> String {
    let suffix = match value.dtype() {
        DType::I64 => "L",
        DType::U32 => "U",
        DType::U64 => "UL",
        _ => "",
    };
    match value.as_integer() {
        // C has no negative literals, and the least value's magnitude does not fit its type.
        least if least == i32::MIN.into() || least == i64::MIN.into() => format!("{}{suffix} - 1", least + 1),
        integer => format!("{integer}{suffix}"),
    }
}

/// A finite number that is not negative: in decimal if it is a small whole one, else in hexadecimal.
fn exact(value: f64) -> String {
    if value.fract() == 0.0 && value < 1e6 {
        return format!("{value:.1}");
    }
    let (exponent, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let digits = format!("{fraction:013x}");
    format!("0x{}.{}p{}", exponent.min(1), digits.trim_end_matches('0'), exponent.max(1) - 1023)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_exact() {
        assert_eq!([2.0, 0.75, 5e-324].map(exact), ["2.0", "0x1.8p-1", "0x0.0000000000001p-1022"]);
        assert_eq!([i64::MIN.into(), u32::MAX.into()].map(integer), ["-9223372036854775807L - 1", "4294967295U"]);
    }
}
