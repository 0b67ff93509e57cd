//! Decimals as Parquet and Arrow store them: integers of any length, and a scale.

use arrow_schema::DataType;

/// The precision and the scale.
pub fn decimal_form(stored: &DataType) -> Option<(u8, i8)> {
    match *stored {
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}

/// The value of a decimal, from the bytes of its two's complement with the most significant first.
pub fn decimal_value(bytes: impl Iterator<Item = u8> + Clone, scale: i32) -> f64 {
    let unscaled = unscaled_decimal(bytes.clone()).map_or_else(
        || bytes.clone().fold(sign(bytes) as f64, |sum, byte| sum * 256.0 + f64::from(byte)),
        |exact| exact as f64,
    );
    if scale < 0 { unscaled * 10f64.powi(-scale) } else { unscaled / 10f64.powi(scale) }
}

pub fn unscaled_decimal(mut bytes: impl Iterator<Item = u8> + Clone) -> Option<i128> {
    let sign = sign(bytes.clone());
    bytes.try_fold(sign, |sum, byte| sum.checked_mul(256)?.checked_add(byte.into()))
}

fn sign(mut bytes: impl Iterator<Item = u8>) -> i128 {
    bytes.next().map_or(0, |first| -i128::from(first >> 7))
}
