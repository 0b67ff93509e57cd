//! Large arrays in the driver's memory are planned as files, since a task must fetch what it reads of them.

use std::sync::Arc;

use girih_tile::{Access, DType, IoContext, Result, Tile, TileMut, TileSource};

use crate::Stored;
use crate::execute::Spill;
use crate::plan::NEVER_SPILLED_BYTES;

/// The arrays that go whole to every task take at most this share of its memory.
const BROADCAST_SHARE: usize = 16;

#[derive(Debug)]
pub(super) struct Lent {
    pub tile: Tile,
    shape: Vec<usize>,
}

/// Leaves in memory only what can go to every task.
pub(crate) fn lend(arguments: &mut [Stored], small_bytes: usize, memory: usize) {
    let mut room = small_bytes.min(memory / BROADCAST_SHARE);
    for argument in arguments {
        match argument {
            Stored::Memory(tile) if tile.bytes() > room.max(NEVER_SPILLED_BYTES) => {
                *argument = Stored::Source(Arc::new(Lent { shape: tile.shape().to_vec(), tile: tile.clone() }));
            }
            Stored::Memory(tile) => room = room.saturating_sub(tile.bytes()),
            Stored::Source(_) => {}
        }
    }
}

impl TileSource for Lent {
    fn dtype(&self) -> DType {
        self.tile.dtype()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        Spill::access_for(self.tile.dtype(), &self.shape)
    }

    fn read(&self, tile: &mut TileMut, _: IoContext<'_>) -> Result<u64> {
        tile.copy_from(&self.tile.slice(&tile.region().clone()));
        Ok(0)
    }
}
