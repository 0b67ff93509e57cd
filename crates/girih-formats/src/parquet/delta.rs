//! The delta encodings of byte strings start with counts, for which the `parquet` crate allocates without a check.

use parquet::basic::Encoding;

use super::thrift::varint;

/// The start of a run of integers that are stored as differences.
struct Run {
    block: u64,
    parts: u64,
    count: u64,
}

pub fn has_counts(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY)
}

/// The greatest count that the values of a page claim. Other damage is left for the crate to report.
pub fn greatest_count(mut values: &[u8], encoding: Encoding) -> u64 {
    let Some(first) = Run::start(&mut values) else { return 0 };
    // The lengths of the suffixes follow those of the prefixes.
    let has_second = encoding == Encoding::DELTA_BYTE_ARRAY && first.pass(&mut values).is_some();
    has_second.then(|| Run::start(&mut values)).flatten().map_or(0, |second| second.count).max(first.count)
}

impl Run {
    fn start(rest: &mut &[u8]) -> Option<Self> {
        let run = Self { block: varint(rest)?, parts: varint(rest)?, count: varint(rest)? };
        // The first integer is stored as it is.
        varint(rest).map(|_| run)
    }

    /// Each block has its least difference, the width of each part, and the parts that are needed.
    fn pass(&self, rest: &mut &[u8]) -> Option<()> {
        let (in_part, mut left) = (self.block.checked_div(self.parts)?, self.count.saturating_sub(1));
        while left > 0 {
            varint(rest)?;
            for &width in rest.split_off(..usize::try_from(self.parts).ok()?)? {
                let bits = if left > 0 { in_part.checked_mul(width.into())? } else { 0 };
                rest.split_off(..usize::try_from(bits / 8).ok()?)?;
                left = left.saturating_sub(in_part);
            }
        }
        Some(())
    }
}
