//! Turns stored bytes into integers, and elements into the type that several columns or shards were promoted to.

use girih_tile::{DType, Element, Scalar, f16};

/// Of up to eight bytes.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Fills `target` with the elements in `source`. Neither need be aligned.
pub fn widen(from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    if from == to {
        return target.copy_from_slice(source);
    }
    macro_rules! plain {
        ($($dtype:ident $rust:ty),*) => {
            match (from, to) {
                $((DType::$dtype, DType::F64) => return each(source, target, |value: $rust| value as f64),
                (DType::$dtype, DType::F32) => return each(source, target, |value: $rust| value as f32),
                (DType::$dtype, DType::I64) => return each(source, target, |value: $rust| value as i64),)*
                (DType::F16, DType::F32) => return each(source, target, f16::to_f32),
                _ => {}
            }
        };
    }
    plain!(U8 u8, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32);
    for (stored, wide) in source.chunks_exact(from.size()).zip(target.chunks_exact_mut(to.size())) {
        let mut bits = [0; 8];
        bits[..stored.len()].copy_from_slice(stored);
        let value = Scalar::from_bits(from, u64::from_le_bytes(bits)).cast(to);
        wide.copy_from_slice(&value.bits().to_le_bytes()[..to.size()]);
    }
}

fn each<From: Element, To: Element>(source: &[u8], target: &mut [u8], convert: impl Fn(From) -> To) {
    for (stored, wide) in source.chunks_exact(size_of::<From>()).zip(target.chunks_exact_mut(size_of::<To>())) {
        wide.copy_from_slice(bytemuck::bytes_of(&convert(bytemuck::pod_read_unaligned(stored))));
    }
}
