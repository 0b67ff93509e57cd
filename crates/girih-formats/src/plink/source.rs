//! The calls in a `.bed` file: two bits each, a variant at a time, with each variant starting on a new byte.

use girih_tile::{
    Access, DType, Decoding, DenseFile, Descriptor, Error, IoContext, Layout, Order, Region, Result, Span, TileMut,
    TileSource,
};

use super::{FORMAT, MAGIC};
use crate::bounds::{bytes_to_fill, check_tile};
use crate::input::Input;

const CALLS_IN_A_BYTE: usize = 4;
const PIECE_BYTES: usize = 128 << 10;
/// Asking the system for one more stretch of the file costs as much as decoding this many calls.
const CALLS_WORTH_A_READ: usize = 4096;
const CALLS_PER_MICROSECOND: u64 = 4000;

/// The copies of the first allele that each code stands for.
const COUNTS: [f32; 4] = [2.0, f32::NAN, 1.0, 0.0];
/// The four calls of each byte, as they lie in a tile.
static DECODED: [[[u8; 4]; CALLS_IN_A_BYTE]; 256] = {
    let (mut table, mut position) = ([[[0; 4]; CALLS_IN_A_BYTE]; 256], 0);
    while position < 256 * CALLS_IN_A_BYTE {
        let (byte, call) = (position / CALLS_IN_A_BYTE, position % CALLS_IN_A_BYTE);
        table[byte][call] = COUNTS[byte >> (2 * call) & 3].to_ne_bytes();
        position += 1;
    }
    table
};

#[derive(Debug)]
pub struct BedSource {
    input: Input,
    /// The packed bytes, in the order of the matrix: a column for each variant.
    packed: DenseFile,
    shape: [usize; 2],
}

impl BedSource {
    pub fn open(input: Input, shape @ [samples, variants]: [usize; 2]) -> Result<Self> {
        let (offset, stride) = (MAGIC.len() as u64, samples.div_ceil(CALLS_IN_A_BYTE));
        let expected = u128::from(offset) + stride as u128 * variants as u128;
        if u128::from(input.bytes) != expected {
            return Err(input.error(format!(
                "the file has {} bytes, but the {samples} samples of its .fam and the {variants} variants of its .bim \
                 take {expected}; it is truncated, or they do not belong together",
                input.bytes
            )));
        }
        let file = input.file.try_clone().map_err(|error| Error::io(&input.path, error))?;
        let (path, order) = (input.path.clone(), Order::ColumnMajor);
        let packed = DenseFile { file, path, offset, dtype: DType::U8, shape: vec![stride, variants], order };
        Ok(Self { input, packed, shape })
    }
}

fn bytes_of(samples: Span) -> Span {
    Span::new(samples.start / CALLS_IN_A_BYTE, samples.end.div_ceil(CALLS_IN_A_BYTE))
}

/// Fills `calls` from `packed`, less the first few of its first byte.
fn decode(packed: &[u8], skipped: usize, calls: &mut [[u8; 4]]) {
    let (first, rest) = calls.split_at_mut(calls.len().min(CALLS_IN_A_BYTE - skipped));
    first.copy_from_slice(&DECODED[usize::from(packed[0])][skipped..][..first.len()]);
    let (fours, last) = rest.as_chunks_mut();
    fours.iter_mut().zip(&packed[1..]).for_each(|(four, &byte)| *four = DECODED[usize::from(byte)]);
    last.copy_from_slice(&DECODED[usize::from(packed[packed.len() - 1])][..last.len()]);
}

impl TileSource for BedSource {
    fn dtype(&self) -> DType {
        DType::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        let chunk = [self.shape[0].clamp(1, CALLS_WORTH_A_READ), 1].into_iter().collect();
        let microseconds = self.input.bytes * CALLS_IN_A_BYTE as u64 / CALLS_PER_MICROSECOND;
        Access {
            order: Order::ColumnMajor,
            stored_bytes: self.input.bytes,
            decoding: Some(Decoding { chunk, is_regular: true, microseconds }),
            workspace_bytes: PIECE_BYTES + DenseFile::WORKSPACE_BYTES,
        }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&Layout::dense(DType::F32, Region::whole(&self.shape), Order::ColumnMajor), tile)?;
        let (samples, variants) = (tile.region()[0], tile.region()[1]);
        let calls = bytes_to_fill(tile, Order::ColumnMajor)?.as_chunks_mut().0;
        if calls.is_empty() {
            return Ok(0);
        }
        self.input.check_unchanged()?;
        let mut bytes_read = 0;
        for some_variants in variants.chunks((PIECE_BYTES / bytes_of(samples).len()).max(1)) {
            for some_samples in samples.blocks(PIECE_BYTES * CALLS_IN_A_BYTE) {
                let bytes = bytes_of(some_samples);
                let mut piece = context.pool.take(DType::U8, [bytes, some_variants].into(), Order::ColumnMajor)?;
                bytes_read += self.packed.read(&mut piece, context)?;
                let stored = bytes_to_fill(&mut piece, Order::ColumnMajor)?.chunks_exact(bytes.len());
                for (variant, packed) in (some_variants.start..).zip(stored) {
                    let start = (variant - variants.start) * samples.len() + some_samples.start - samples.start;
                    decode(packed, some_samples.start % CALLS_IN_A_BYTE, &mut calls[start..][..some_samples.len()]);
                }
            }
        }
        Ok(bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        if Region::whole(&self.shape).contains(region) {
            self.packed.prefetch(&[bytes_of(region[0]), region[1]].into());
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.input.descriptor(FORMAT))
    }
}
