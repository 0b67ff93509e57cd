//! Layout messages of version 2, which HDF5 1.6 and so older MATLAB wrote. They are laid out as those of version 1, but
//! the parser skips two bytes too few of them.

use hdf5_reader::Hdf5File;
use hdf5_reader::error::Result as Parsed;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::layout::{self, DataLayout};

use crate::convert::little_endian;

const PREFIX_BYTES: usize = 16;
const MESSAGE_PREFIX_BYTES: usize = 8;
const LAYOUT: u64 = 0x08;
const CONTINUATION: u64 = 0x10;

/// `None` unless the object header at `address` has such a message.
pub fn find(parser: &Hdf5File, address: u64) -> Parsed<Option<DataLayout>> {
    let (storage, superblock) = (parser.storage(), parser.superblock());
    let (offset_size, length_size) = (superblock.offset_size, superblock.length_size);
    let prefix = storage.read_range(address, PREFIX_BYTES)?;
    let mut blocks = vec![(address + PREFIX_BYTES as u64, little_endian(&prefix[8..12]))];
    // Only headers of version 1 are that old. Their count of messages also ends any cycle of blocks.
    let mut messages_left = if prefix[0] == 1 { little_endian(&prefix[2..4]) } else { 0 };
    while messages_left > 0
        && let Some((start, length)) = blocks.pop()
    {
        let block = storage.read_range(start, length as usize)?;
        let mut rest = &block[..];
        while let Some(head) = rest.split_off(..MESSAGE_PREFIX_BYTES)
            && let Some(message) = rest.split_off(..little_endian(&head[2..4]) as usize)
        {
            messages_left = messages_left.saturating_sub(1);
            match (little_endian(&head[..2]), message) {
                (LAYOUT, [2, body @ ..]) => {
                    let renumbered = [&[1], body].concat();
                    let parsed = layout::parse(&mut Cursor::new(&renumbered), offset_size, length_size, message.len());
                    return parsed.map(|message| Some(message.layout));
                }
                (LAYOUT, _) => return Ok(None),
                (CONTINUATION, _) => {
                    let mut cursor = Cursor::new(message);
                    blocks.push((cursor.read_offset(offset_size)?, cursor.read_length(length_size)?));
                }
                _ => {}
            }
        }
    }
    Ok(None)
}
