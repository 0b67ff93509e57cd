//! Turns values as Arrow lays them out into the numbers that stand for them here.

use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as Arrow;
use girih_tile::{DType, STRANDS};

use super::{DataType, data_type_of};
use crate::columnar::{decimal_form, decimal_value};
use crate::convert::widen;

const MILLISECONDS_IN_A_DAY: i64 = 86_400_000;

/// Whether values of this type are their own storage.
pub fn is_as_stored(stored: &Arrow) -> bool {
    match stored {
        Arrow::Decimal64(..) => matches!(data_type_of(stored), DataType::Decimal { .. }),
        Arrow::Float16 | Arrow::Date64 | Arrow::Boolean | Arrow::Dictionary(..) => false,
        _ => decimal_form(stored).is_none(),
    }
}

/// `source` has values of a primitive type. Neither it nor `target` need be aligned.
pub fn convert(stored: &Arrow, source: &[u8], target: &mut [u8]) {
    fn low_bytes<const SIZE: usize>(wide: &[u8; SIZE]) -> [u8; 8] {
        wide.first_chunk().copied().unwrap_or_default()
    }
    let inexact = decimal_form(stored).filter(|_| data_type_of(stored) == DType::F64.into());
    match (stored, inexact.map(|(_, scale)| i32::from(scale))) {
        (Arrow::Decimal128(..), Some(scale @ 0..)) => {
            let divisor = 10f64.powi(scale);
            // Most fit 64 bits, which the processor converts by itself.
            let float = |wide: i128| i64::try_from(wide).map_or_else(|_| wide_float(wide), |narrow| narrow as f64);
            each(source, target, |&wide| (float(i128::from_le_bytes(wide)) / divisor).to_le_bytes());
        }
        (_, Some(scale)) => {
            let decimals = source.chunks_exact(stored.primitive_width().unwrap_or(1));
            for (decimal, float) in decimals.zip(target.as_chunks_mut().0) {
                *float = decimal_value(decimal.iter().rev().copied(), scale).to_le_bytes();
            }
        }
        (Arrow::Decimal32(..), _) => widen(DType::I32, source, DType::I64, target),
        (Arrow::Decimal128(..), _) => each(source, target, low_bytes::<16>),
        (Arrow::Decimal256(..), _) => each(source, target, low_bytes::<32>),
        (Arrow::Float16, _) => widen(DType::F16, source, DType::F32, target),
        (Arrow::Date64, _) => each(source, target, |&time| {
            let day = i64::from_le_bytes(time).div_euclid(MILLISECONDS_IN_A_DAY);
            (day.clamp(i32::MIN.into(), i32::MAX.into()) as i32).to_le_bytes()
        }),
        _ => target.copy_from_slice(source),
    }
}

#[cold]
#[inline(never)]
fn wide_float(wide: i128) -> f64 {
    wide as f64
}

pub fn each<const FROM: usize, const TO: usize>(
    source: &[u8],
    target: &mut [u8],
    convert: impl Fn(&[u8; FROM]) -> [u8; TO],
) {
    const TURN: usize = 8;
    let (source, target) = (source.as_chunks::<FROM>().0, target.as_chunks_mut::<TO>().0);
    let (from, to) = (source.as_chunks::<TURN>().0, target.as_chunks_mut::<TURN>().0);
    let turns = from.len().min(to.len()) / STRANDS;
    for turn in 0..turns {
        for at in (0..STRANDS).map(|strand| strand * turns + turn) {
            to[at].iter_mut().zip(&from[at]).for_each(|(to, from)| *to = convert(from));
        }
    }
    let done = STRANDS * turns * TURN;
    source[done..].iter().zip(&mut target[done..]).for_each(|(from, to)| *to = convert(from));
}

/// Fills `target` with a byte for each bit.
pub fn expand(bits: &BooleanBuffer, target: &mut [u8]) {
    static BYTES: [[u8; 8]; 256] = {
        let (mut table, mut position) = ([[0; 8]; 256], 0);
        while position < 256 * 8 {
            table[position / 8][position % 8] = ((position / 8) >> (position % 8)) as u8 & 1;
            position += 1;
        }
        table
    };
    let (chunks, (blocks, rest)) = (bits.bit_chunks(), target.as_chunks_mut::<64>());
    for (word, block) in chunks.iter().zip(blocks) {
        block.copy_from_slice(word.to_le_bytes().map(|byte| BYTES[usize::from(byte)]).as_flattened());
    }
    let last = chunks.remainder_bits();
    rest.iter_mut().enumerate().for_each(|(bit, byte)| *byte = (last >> bit) as u8 & 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_converted_at_any_length() {
        for length in 0..110 {
            let source: Vec<_> = (0..length).flat_map(|value: i128| (value - 9).to_le_bytes()).collect();
            let mut target = vec![0xee; source.len() / 2];
            convert(&Arrow::Decimal128(15, 2), &source, &mut target);
            assert_eq!(target, (-9..length as i64 - 9).flat_map(i64::to_le_bytes).collect::<Vec<_>>());
        }
    }

    #[test]
    fn bits_expand_from_any_offset() {
        let bits = BooleanBuffer::collect_bool(300, |bit| bit % 3 == 0 || bit % 7 == 0);
        for (start, length) in [(0, 300), (5, 64), (13, 200), (299, 1), (8, 0)] {
            let (part, mut bytes) = (bits.slice(start, length), vec![9; length]);
            expand(&part, &mut bytes);
            assert_eq!(bytes, part.iter().map(u8::from).collect::<Vec<_>>());
        }
    }
}
