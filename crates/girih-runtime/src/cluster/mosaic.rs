//! An array that is stored as dense blocks, each where the task that made it put it.
//!
//! No two tasks write to one file, and only the driver's list makes a block count. So an attempt that fails, or that
//! runs twice, can damage nothing.

use std::any::Any;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use girih_tile::{
    Access, Budget, Cancellation, DType, DenseFile, Error, IoContext, Layout, Order, Region, Result, Span, SpillFile,
    TileMut, TilePool, TileSource,
};
use serde::{Deserialize, Serialize};

use super::Cluster;
use super::routing::Holding;
use crate::Stored;
use crate::execute::Spill;

/// A block that fills only some columns of a tile passes through a buffer of this size.
const PASSING_BYTES: usize = 256 << 10;
const MOST_OPEN_FILES: usize = 16;

#[derive(Debug)]
pub(crate) struct Mosaic {
    pub(super) address: Address,
    /// The most rows that a block has.
    tallest: usize,
    pub(super) home: Home,
}

/// All that another process needs to read a mosaic. One that the cluster holds is sent without blocks, since its pieces
/// come by themselves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub(super) id: u64,
    pub(super) dtype: DType,
    /// A scalar is stored as a vector of one.
    pub(super) shape: Vec<usize>,
    /// In the order of their first rows. They may overlap.
    pub(super) blocks: Vec<Block>,
    /// Each part's file, if those are shared.
    pub(super) paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Block {
    pub region: Region,
    /// The part that made it.
    pub part: usize,
    pub offset: u64,
    /// If it must be the same when its part is run again.
    pub checksum: Option<u32>,
}

#[derive(Debug)]
pub(super) enum Home {
    /// All in one file that only this process has.
    Private(Arc<SpillFile>),
    Shared {
        open: Mutex<Vec<(usize, Arc<File>)>>,
        folder: Option<Arc<Folder>>,
    },
    Held(Holding),
}

/// Holds the shared files of one job, and takes them with it when it is dropped.
#[derive(Debug)]
pub(super) struct Folder {
    pub path: PathBuf,
    cluster: Arc<dyn Cluster>,
    /// A child made by `fork` must leave its parent's files alone.
    process: u32,
}

impl Folder {
    pub fn create(parent: &Path, cluster: Arc<dyn Cluster>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("job-").tempdir_in(parent);
        Ok(Self {
            path: folder.map_err(|error| Error::io(parent, error))?.keep(),
            cluster,
            process: std::process::id(),
        })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // A task that was given up on may add a file meanwhile, but cannot once the folder has gone.
        let is_gone = || std::fs::remove_dir_all(&self.path).is_ok() || !self.path.exists();
        let _ = self.process != std::process::id() || (0..3).any(|_| is_gone());
    }
}

impl Address {
    pub(super) fn new(dtype: DType, shape: Vec<usize>, blocks: Vec<Block>, paths: Vec<PathBuf>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), dtype, shape, blocks, paths }
    }
}

impl Mosaic {
    pub(super) fn new(mut address: Address, home: Home) -> Self {
        address.blocks.sort_by_key(|block| block.region[0].start);
        Self { tallest: address.blocks.iter().map(|block| block.region[0].len()).max().unwrap_or(0), address, home }
    }

    /// The mosaic that `stored` is, if it is one.
    pub fn of(stored: &Stored) -> Option<Arc<Self>> {
        let Stored::Source(source) = stored else { return None };
        (source.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Whether reading any of it here would bring all of it through the driver.
    pub fn is_held(&self) -> bool {
        matches!(self.home, Home::Held(_))
    }

    /// Whether this process alone has it.
    pub fn is_private(&self) -> bool {
        matches!(self.home, Home::Private(_))
    }

    pub(super) fn cluster(&self) -> Option<Arc<dyn Cluster>> {
        match &self.home {
            Home::Private(_) => None,
            Home::Shared { folder, .. } => folder.as_ref().map(|folder| folder.cluster.clone()),
            Home::Held(holding) => Some(holding.cluster.clone()),
        }
    }

    /// Of the elements that its blocks have.
    pub fn bytes(&self) -> usize {
        self.address.blocks.iter().map(|block| block.region.volume()).sum::<usize>() * self.address.dtype.size()
    }

    /// The array at `position`, where the mosaic is arrays of this shape end to end. What no block has is zero.
    pub fn load(&self, shape: &[usize], position: usize, budget: &Budget, stop: &Cancellation) -> Result<TileMut> {
        let (whole, pool) = (Region::whole(shape), &TilePool::new(budget, 0));
        let (rows, context) = (shape.first().copied().unwrap_or(1), IoContext { pool, cancellation: stop });
        let rows = Span::new(position * rows, (position + 1) * rows);
        let mut tile = TileMut::zeros(self.address.dtype, whole.clone(), Order::RowMajor, budget)?;
        if shape.is_empty() {
            let mut vector = pool.take(self.address.dtype, [rows].into(), Order::RowMajor)?;
            self.fill(&mut vector, context)?;
            tile.fill(vector.get(&[rows.start]));
        } else if whole.volume() > 0 {
            tile.narrowed(&whole, whole.with(0, rows), |tile| self.fill(tile, context))?;
        }
        Ok(tile)
    }

    pub(super) fn blocks_in<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = &'a Block> {
        let blocks = &self.address.blocks;
        let first = blocks.partition_point(|block| block.region[0].start + self.tallest <= region[0].start);
        let near = blocks[first..].iter().take_while(|block| block.region[0].start < region[0].end);
        near.filter(|block| block.region.overlaps(region))
    }

    /// Returns how many elements the blocks gave.
    fn fill(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<usize> {
        if let Home::Held(holding) = &self.home {
            return holding.copy(self, context.cancellation)?.fill(tile, context);
        }
        let (wanted, mut given) = (tile.region().clone(), 0);
        for block in self.blocks_in(&wanted) {
            let (file, common) = (self.file(block)?, block.region.overlap(&wanted));
            given += common.volume();
            if Layout::strided(file.dtype, common.clone(), tile.strides()).is_dense(Order::RowMajor) {
                tile.narrowed(&common, common.within(&block.region), |part| file.read(part, context))?;
                continue;
            }
            for run in common.runs(PASSING_BYTES / file.dtype.size()) {
                let mut passing = context.pool.take(file.dtype, run.within(&block.region), Order::RowMajor)?;
                file.read(&mut passing, context)?;
                tile.paste(&run, &passing.freeze());
            }
        }
        Ok(given)
    }

    fn file(&self, block: &Block) -> Result<DenseFile> {
        let (file, path) = match &self.home {
            Home::Private(spill) => (spill.file.try_clone(), &spill.folder),
            Home::Shared { open, .. } => {
                let (path, mut open) =
                    (&self.address.paths[block.part], open.lock().unwrap_or_else(PoisonError::into_inner));
                let known = open.extract_if(.., |(part, _)| *part == block.part).next().map(|(_, file)| Ok(file));
                let file = known.unwrap_or_else(|| File::open(path).map(Arc::new));
                open.insert(0, (block.part, file.map_err(|error| Error::io(path, error))?));
                open.truncate(MOST_OPEN_FILES);
                (open[0].1.try_clone(), path)
            }
            Home::Held(_) => return Err(Error::Internal("a block that a cluster holds has no file".into())),
        };
        let (file, shape) = (file.map_err(|error| Error::io(path, error))?, block.region.shape().to_vec());
        let (dtype, offset) = (self.address.dtype, block.offset);
        Ok(DenseFile { file, path: path.clone(), offset, dtype, shape, order: Order::RowMajor })
    }
}

impl TileSource for Mosaic {
    fn dtype(&self) -> DType {
        self.address.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.address.shape
    }

    fn access(&self) -> Access {
        Spill::access_for(self.address.dtype, &self.address.shape)
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        match tile.region().volume() {
            0 => Ok(0),
            wanted if self.fill(tile, context)? >= wanted => Ok(tile.bytes() as u64),
            _ => Err(Error::Internal(format!("no block has all of {:?}", tile.region()))),
        }
    }

    fn prefetch(&self, region: &Region) {
        for block in self.blocks_in(region) {
            let wanted = block.region.overlap(region).within(&block.region);
            self.file(block).iter().for_each(|file| file.prefetch(&wanted));
        }
    }
}
