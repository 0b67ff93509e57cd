//! Boxes of an array that is stored in a file as plain elements: the body of a `.npy` file, or a spill.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::{Cancellation, DType, Error, IoContext, Layout, Order, Region, Result, Span, Tile, TileMut};

/// Reading through a gap of this many bytes costs less than another system call.
const GAP_WORTH_READING: usize = 2048;
/// Long transfers are cut to this size, so that a cancellation is seen between the pieces.
const TRANSFER_BYTES: usize = 8 << 20;

/// An array whose elements lie in `file`, with no gaps, from `offset` on.
#[derive(Debug)]
pub struct DenseFile {
    pub file: File,
    /// The name that errors give.
    pub path: PathBuf,
    pub offset: u64,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub order: Order,
}

/// What it takes to move one region.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub bytes: f64,
    /// Separate stretches of storage.
    pub pieces: f64,
}

/// A region as contiguous runs, in groups whose runs lie equally far apart. Lengths are in bytes.
struct Runs {
    run: usize,
    pitch: usize,
    per_group: usize,
    /// The first index of each group, slowest axis first.
    groups: Region,
}

impl Runs {
    fn new(dtype: DType, shape: &[usize], order: Order, region: &Region) -> Self {
        let mut groups: Region = order.axes(shape.len()).map(|axis| region[axis]).collect();
        let mut extents = order.axes(shape.len()).rev().map(|axis| shape[axis]);
        let mut spans = groups.iter_mut().rev();
        let take = |span: &mut Span| std::mem::replace(span, Span::new(span.start, span.start + 1)).len();
        let (mut run, mut pitch) = (dtype.size(), dtype.size());
        while run == pitch
            && let (Some(span), Some(extent)) = (spans.next(), extents.next())
        {
            (run, pitch) = (run.saturating_mul(take(span)), pitch.saturating_mul(extent));
        }
        let per_group = spans.next().map_or(1, take);
        Self { run, pitch, per_group, groups }
    }

    fn gaps_are_worth_reading(&self) -> bool {
        self.per_group > 1 && self.pitch - self.run <= GAP_WORTH_READING && self.pitch <= DenseFile::WORKSPACE_BYTES / 4
    }

    fn group_bytes(&self) -> usize {
        (self.per_group - 1).saturating_mul(self.pitch).saturating_add(self.run)
    }
}

impl Traffic {
    /// The contiguous runs of `region` in an array of this shape and order.
    pub fn of_runs(dtype: DType, shape: &[usize], order: Order, region: &Region) -> Self {
        let runs = Runs::new(dtype, shape, order, region);
        let pieces = if region.volume() == 0 { 0.0 } else { runs.groups.volume() as f64 * runs.per_group as f64 };
        Self { bytes: pieces * runs.run as f64, pieces }
    }

    /// What [`DenseFile::read`] does for `region`.
    pub fn of_read(dtype: DType, shape: &[usize], order: Order, region: &Region) -> Self {
        let runs = Runs::new(dtype, shape, order, region);
        if region.volume() == 0 || !runs.gaps_are_worth_reading() {
            return Self::of_runs(dtype, shape, order, region);
        }
        let groups = runs.groups.volume() as f64;
        let calls = runs.per_group.div_ceil(DenseFile::WORKSPACE_BYTES / runs.pitch);
        Self { bytes: groups * runs.group_bytes() as f64, pieces: groups * calls as f64 }
    }
}

impl DenseFile {
    /// The most that [`read`](Self::read) takes from its pool.
    pub const WORKSPACE_BYTES: usize = 64 << 10;

    /// Fills `tile`, which must be dense in the file's order. Returns the bytes read.
    pub fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        let runs = Runs::new(self.dtype, &self.shape, self.order, tile.region());
        let mut rest = tile.as_bytes_mut(self.order).ok_or_else(not_dense)?;
        if rest.is_empty() {
            return Ok(0);
        }
        let workspace = || context.pool.take(DType::U8, Region::whole(&[Self::WORKSPACE_BYTES]), Order::RowMajor);
        let mut workspace = runs.gaps_are_worth_reading().then(workspace).transpose()?;
        let at_once = if workspace.is_some() { Self::WORKSPACE_BYTES / runs.pitch } else { 1 };
        let mut bytes_read = 0;
        self.for_each_group(&runs, |position| {
            for batch in Span::new(0, runs.per_group).chunks(at_once) {
                let target = rest.split_off_mut(..batch.len() * runs.run).ok_or_else(not_dense)?;
                let position = position + (batch.start * runs.pitch) as u64;
                let length = (batch.len() - 1) * runs.pitch + runs.run;
                match workspace.as_mut().and_then(TileMut::as_mut_slice::<u8>) {
                    Some(stretch) => {
                        self.read_at(&mut stretch[..length], position, context.cancellation)?;
                        for (to, from) in target.chunks_exact_mut(runs.run).zip(stretch.chunks(runs.pitch)) {
                            to.copy_from_slice(&from[..runs.run]);
                        }
                    }
                    None => self.read_at(target, position, context.cancellation)?,
                }
                bytes_read += length as u64;
            }
            Ok(())
        })?;
        Ok(bytes_read)
    }

    /// Stores `tile`, which must be dense in the file's order. Returns the bytes written.
    pub fn write(&self, tile: &Tile, cancellation: &Cancellation) -> Result<u64> {
        let runs = Runs::new(self.dtype, &self.shape, self.order, tile.region());
        let bytes = tile.as_bytes(self.order).ok_or_else(not_dense)?;
        if bytes.is_empty() {
            return Ok(0);
        }
        let mut contents = bytes.chunks_exact(runs.run);
        self.for_each_group(&runs, |position| {
            for (number, run) in contents.by_ref().take(runs.per_group).enumerate() {
                for (part, piece) in run.chunks(TRANSFER_BYTES).enumerate() {
                    cancellation.check()?;
                    let position = position + (number * runs.pitch + part * TRANSFER_BYTES) as u64;
                    self.file.write_all_at(piece, position).map_err(|error| Error::io(&self.path, error))?;
                }
            }
            Ok(())
        })?;
        Ok(bytes.len() as u64)
    }

    /// Asks the system to bring `region` into its page cache.
    pub fn prefetch(&self, region: &Region) {
        let runs = Runs::new(self.dtype, &self.shape, self.order, region);
        // Hints for runs shorter than a page would cost as much as the reads that they announce.
        let together = runs.pitch - runs.run <= GAP_WORTH_READING;
        if region.volume() == 0 || !(together || runs.run >= 4096) {
            return;
        }
        let (count, length) = if together { (1, runs.group_bytes()) } else { (runs.per_group, runs.run) };
        let _ = self.for_each_group(&runs, |position| {
            (0..count).for_each(|run| Self::prefetch_bytes(&self.file, position + (run * runs.pitch) as u64, length));
            Ok(())
        });
    }

    /// Asks the system to bring these bytes of any file into its page cache.
    pub fn prefetch_bytes(file: &File, position: u64, length: usize) {
        // Linux cuts each request to the device's read-ahead size, which is 128 KiB by default.
        #[cfg(target_os = "linux")]
        for piece in Span::new(0, length).chunks(128 << 10) {
            let length = std::num::NonZero::new(piece.len() as u64);
            let _ = rustix::fs::fadvise(file, position + piece.start as u64, length, rustix::fs::Advice::WillNeed);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = (file, position, length);
    }

    fn for_each_group(&self, runs: &Runs, mut visit: impl FnMut(u64) -> Result<()>) -> Result<()> {
        let stored = Region::whole(&self.order.axes(self.shape.len()).map(|axis| self.shape[axis]).collect::<Vec<_>>());
        let layout = Layout::dense(self.dtype, stored, Order::RowMajor);
        runs.groups.try_for_each_index(|index| {
            let element: usize = index.iter().zip(layout.strides()).map(|(i, &stride)| i * stride as usize).sum();
            visit(self.offset + (element * self.dtype.size()) as u64)
        })
    }

    fn read_at(&self, target: &mut [u8], position: u64, cancellation: &Cancellation) -> Result<()> {
        for (part, piece) in target.chunks_mut(TRANSFER_BYTES).enumerate() {
            cancellation.check()?;
            let position = position + (part * TRANSFER_BYTES) as u64;
            self.file.read_exact_at(piece, position).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => Error::format(
                    &self.path,
                    format!(
                        "the file now ends before byte {}: it was cut after it was opened",
                        position + piece.len() as u64
                    ),
                ),
                _ => Error::io(&self.path, error),
            })?;
        }
        Ok(())
    }
}

fn not_dense() -> Error {
    Error::Internal("a tile is not dense in its file's order".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, TilePool};

    #[test]
    fn boxes_are_written_and_read_in_both_orders() {
        let shape = [7, 9, 600];
        let values = Tile::from_vec((0..7 * 9 * 600).collect::<Vec<i64>>(), &shape).unwrap();
        let (pool, cancellation) = (TilePool::new(&Budget::unlimited(), 0), Cancellation::default());
        for order in [Order::RowMajor, Order::ColumnMajor] {
            let (file, path) = (tempfile::tempfile().unwrap(), "test".into());
            let file = DenseFile { file, path, offset: 5, dtype: DType::I64, shape: shape.into(), order };
            for middle in Span::new(0, 9).chunks(4) {
                let region: Region = [Span::new(0, 7), middle, Span::new(0, 600)].into();
                let mut part = pool.take(DType::I64, region.clone(), order).unwrap();
                part.copy_from(&values.slice(&region));
                file.write(&part.freeze(), &cancellation).unwrap();
            }
            for spans in [[(0, 7), (0, 9), (0, 600)], [(2, 5), (1, 8), (3, 5)], [(1, 7), (0, 9), (10, 590)]] {
                let region: Region = spans.map(|(start, end)| Span::new(start, end)).into();
                let mut part = pool.take(DType::I64, region.clone(), order).unwrap();
                let bytes = file.read(&mut part, IoContext { pool: &pool, cancellation: &cancellation }).unwrap();
                assert_eq!(part.freeze().to_f64_vec(), values.slice(&region).to_f64_vec());
                let projected = Traffic::of_read(DType::I64, &shape, order, &region).bytes;
                assert!((bytes as f64 - projected).abs() <= 0.02 * projected);
            }
        }
    }
}
