//! Conversions of float16, by integer steps and selects.

use girih_tile::DType;

use super::term::Term;

/// To float32.
pub(super) fn widen(half: Term) -> Term {
    let bits = half.reinterpret(DType::U16).cast(DType::U32);
    let size = (bits & 0x7fff) << 13;
    let is_below = |exponent: u64| size.reinterpret(DType::I32).below(exponent << 23);
    let normal = is_below(31).select(size + (112 << 23), size + (224 << 23));
    let subnormal = ((size + (113 << 23)).to_float() - 2f64.powi(-14)).to_bits();
    (is_below(1).select(subnormal, normal) | (bits & 0x8000) << 16).to_float()
}

/// From any other type, rounding once.
pub(super) fn narrow(x: Term) -> Term {
    let x = if x.dtype() == DType::F64 { round_to_odd(x) } else { x.cast(DType::F32) };
    let size = x.abs().to_bits();
    let is_below = |bits: u64| size.reinterpret(DType::I32).below(bits);
    let normal = (size - ((112 << 23) - 0xfff) + (size >> 13 & 1)) >> 13;
    let subnormal = (x.abs() + 0.5).to_bits() - (126 << 23);
    let beyond = x.equals(x).select(size.constant(0x7c00.into()), 0x7e00);
    let result = is_below(143 << 23).select(is_below(113 << 23).select(subnormal, normal), beyond);
    (result | x.sign_bit() >> 16).cast(DType::U16).reinterpret(DType::F16)
}

/// A float32 whose last bit records whether anything was lost, so that a second rounding is still right.
fn round_to_odd(x: Term) -> Term {
    let nearest = x.cast(DType::F32);
    let (bits, back) = (nearest.to_bits(), nearest.cast(DType::F64));
    let toward_zero = back.abs().above(x.abs()).select(bits - 1, bits);
    back.equals(x).select(bits, toward_zero | 1).to_float()
}
