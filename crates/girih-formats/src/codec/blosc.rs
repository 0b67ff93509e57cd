//! The frame of Blosc 1: a header, the start of each block, and blocks that are shuffled and compressed one by one.

use flate2::Decompress;
use girih_tile::Cancellation;

use super::{Decoded, Stages, TOO_LONG, inflate, lz4, matches, of, shuffle};
use crate::convert::little_endian;

const HEADER_BYTES: usize = 16;
const BYTES_SHUFFLED: u8 = 1;
const STORED_AS_IT_IS: u8 = 2;
const BITS_SHUFFLED: u8 = 4;
const NOT_SPLIT: u8 = 16;

struct Header {
    flags: u8,
    element_size: usize,
    bytes: usize,
    block_bytes: usize,
}

pub fn undo(stages: &mut Stages<'_>, cancellation: &Cancellation) -> Decoded<()> {
    let header = Header::parse(&stages.current[..stages.length])?;
    stages.apply(|frame, to| {
        header.unpack(frame, to.get_mut(..header.bytes).ok_or(TOO_LONG)?, cancellation)?;
        Ok(header.bytes)
    })?;
    let unshuffle = match header.flags {
        flags if flags & STORED_AS_IT_IS != 0 => return Ok(()),
        flags if flags & BYTES_SHUFFLED != 0 && header.element_size > 1 => shuffle::undo_bytes,
        flags if flags & BITS_SHUFFLED != 0 => shuffle::undo_bits,
        _ => return Ok(()),
    };
    stages.apply(|from, to| {
        for (from, to) in from.chunks(header.block_bytes).zip(to.chunks_mut(header.block_bytes)) {
            cancellation.check().map_err(of("Blosc"))?;
            unshuffle(from, &mut to[..from.len()], header.element_size);
        }
        Ok(from.len())
    })
}

impl Header {
    fn parse(frame: &[u8]) -> Decoded<Self> {
        let (bytes, block_bytes, stored) = (word(frame, 4)?, word(frame, 8)?, word(frame, 12)?);
        let (version, flags, element_size) = (frame[0], frame[2], usize::from(frame[3]));
        if !matches!(version, 1 | 2) || element_size == 0 || block_bytes == 0 {
            return Err("it does not start with a Blosc 1 header".into());
        }
        if stored > frame.len() {
            return Err(format!("Blosc stored {stored} bytes, of which {} are left", frame.len()));
        }
        Ok(Self { flags, element_size, bytes, block_bytes })
    }

    fn unpack(&self, frame: &[u8], to: &mut [u8], cancellation: &Cancellation) -> Decoded<()> {
        if self.flags & STORED_AS_IT_IS != 0 {
            to.copy_from_slice(part(frame, HEADER_BYTES, to.len())?);
            return Ok(());
        }
        let size = self.element_size;
        let may_split = self.flags & NOT_SPLIT == 0 && size <= 16 && self.block_bytes / size >= 128;
        let mut zstd = None;
        for (number, block) in to.chunks_mut(self.block_bytes).enumerate() {
            cancellation.check().map_err(of("Blosc"))?;
            let mut position = word(frame, HEADER_BYTES + 4 * number)?;
            let streams = if may_split && block.len() == self.block_bytes { size } else { 1 };
            for stream in block.chunks_mut(block.len() / streams) {
                let stored = part(frame, position + 4, word(frame, position)?)?;
                position += 4 + stored.len();
                let length = match self.flags >> 5 {
                    _ if stored.len() == stream.len() => {
                        stream.copy_from_slice(stored);
                        stored.len()
                    }
                    0 => matches::blosclz(stored, stream)?,
                    1 => lz4(stored, stream)?,
                    2 => snap::raw::Decoder::new().decompress(stored, stream).map_err(of("Blosc"))?,
                    3 => inflate(Decompress::new(true), stored, stream, cancellation)?,
                    4 => {
                        let decoder = zstd.get_or_insert_with(zstd::bulk::Decompressor::default);
                        decoder.decompress_to_buffer(stored, stream).map_err(of("zstd"))?
                    }
                    other => return Err(format!("Blosc has no compressor number {other}")),
                };
                if length != stream.len() {
                    return Err(format!("a Blosc block has {length} bytes in place of {}", stream.len()));
                }
            }
        }
        Ok(())
    }
}

fn part(frame: &[u8], position: usize, length: usize) -> Decoded<&[u8]> {
    frame.get(position..position + length).ok_or_else(|| "its Blosc frame ends too soon".into())
}

fn word(frame: &[u8], position: usize) -> Decoded {
    Ok(little_endian(part(frame, position, 4)?) as usize)
}
