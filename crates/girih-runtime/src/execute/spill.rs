//! Arrays that do not fit in memory, kept in files that have no name, so that nothing can leave one behind.

use std::os::unix::fs::FileExt;
use std::path::Path;

use girih_tile::{Access, Cancellation, DType, DenseFile, Error, IoContext, Order, Region, Result};
use girih_tile::{SpillFile, Tile, TileMut, TileSource};

use crate::Stored;

#[derive(Debug)]
pub(crate) struct Spill(DenseFile);

impl Spill {
    pub fn create(dtype: DType, shape: &[usize], folder: Option<&Path>) -> Result<Self> {
        let bytes = Region::whole(shape).volume().saturating_mul(dtype.size()) as u64;
        let advise = |error: Error| error.reworded(|message| format!("{message}, or raise `memory`"));
        let spill = SpillFile::create(folder, bytes).map_err(advise)?;
        spill.file.set_len(bytes).map_err(|error| advise(spill.error(bytes, error)))?;
        let SpillFile { file, folder: path } = spill;
        Ok(Self(DenseFile { file, path, offset: 0, dtype, shape: shape.to_vec(), order: Order::RowMajor }))
    }

    /// A vector that takes room only as it is [appended to](Self::append).
    pub fn growing(dtype: DType, most: usize, folder: Option<&Path>) -> Result<Self> {
        let Self(empty) = Self::create(dtype, &[0], folder)?;
        Ok(Self(DenseFile { shape: vec![most], ..empty }))
    }

    /// Writes a dense vector after the first `count` elements. Returns its bytes.
    pub fn append(&self, count: usize, vector: &Tile) -> Result<u64> {
        let bytes = vector.as_bytes(Order::RowMajor).expect("the vector is dense");
        let written = self.0.file.write_all_at(bytes, (count * vector.dtype().size()) as u64);
        let advise = |cause: &str| format!("cannot spill more here ({cause}); set the `spill_dir` option");
        written.map(|()| bytes.len() as u64).map_err(|error| Error::io(&self.0.path, error).reworded(advise))
    }

    /// The elements that `stored` has, if it is a vector that was appended to.
    pub fn filled(stored: &Stored) -> Option<Region> {
        let Self(file) = stored.source_as().filter(|Self(file)| file.shape.len() == 1)?;
        Some(Region::whole(&[file.file.metadata().ok()?.len() as usize / file.dtype.size()]))
    }

    pub fn access_for(dtype: DType, shape: &[usize]) -> Access {
        let stored_bytes = Region::whole(shape).volume().saturating_mul(dtype.size()) as u64;
        Access { order: Order::RowMajor, stored_bytes, decoding: None, workspace_bytes: DenseFile::WORKSPACE_BYTES }
    }

    pub fn write(&self, tile: &Tile, cancellation: &Cancellation) -> Result<u64> {
        self.0.write(tile, cancellation)
    }
}

impl TileSource for Spill {
    fn dtype(&self) -> DType {
        self.0.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    fn access(&self) -> Access {
        Self::access_for(self.0.dtype, &self.0.shape)
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        self.0.read(tile, context)
    }

    fn prefetch(&self, region: &Region) {
        self.0.prefetch(region);
    }
}
