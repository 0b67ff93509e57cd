//! An opened file. It knows how another process can open it too, and keeps what a slow format has decoded, so that later
//! passes read that from a spill.
//!
//! A plan stores what it decodes twice by itself. This serves the passes of different plans: the phases of a call, the
//! calls of an algorithm. The source looks the same to the planner whatever it has kept, so no result depends on that.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use girih_tile::{
    Access, DType, DenseFile, Descriptor, IoContext, Order, Region, Result, Skipped, Span, SpillFile, TileMut,
    TileSource,
};

/// A format is slow if a byte takes longer to decode than to spill and to read back.
const SLOW_NANOSECONDS: u64 = 2;
/// So quick a file is not worth a second one.
const LEAST_MICROSECONDS: u64 = 2000;

/// Says how some sources were opened, in words that [`Formats`](crate::cluster::Formats) understands.
pub trait Recipe: std::fmt::Debug + Send + Sync {
    fn text(&self) -> Result<String>;
}

#[derive(Debug)]
pub(crate) struct Remembered {
    source: Arc<dyn TileSource>,
    /// With the source's position among those that it opens.
    pub recipe: (Arc<dyn Recipe>, usize),
    is_slow: bool,
    spill_dir: Option<PathBuf>,
    /// Otherwise rows are kept when they are decoded for the second time, so that a single pass writes nothing.
    keeps_at_once: AtomicBool,
    seen: Rows,
    kept: Rows,
    /// `None` if the disk has no room, which is no failure: the rows are then decoded each time.
    spill: OnceLock<Option<DenseFile>>,
}

/// The end of each stretch of rows, by its start. No two touch.
#[derive(Debug, Default)]
struct Rows(Mutex<BTreeMap<usize, usize>>);

/// The same array, which keeps what it decodes if that pays.
pub fn remembered(
    source: Arc<dyn TileSource>,
    recipe: (Arc<dyn Recipe>, usize),
    spill_dir: Option<PathBuf>,
) -> Arc<dyn TileSource> {
    let least = (dense_bytes(&*source) / 1000).saturating_mul(SLOW_NANOSECONDS).max(LEAST_MICROSECONDS);
    let is_slow = !source.shape().is_empty() && source.access().decoding.is_some_and(|how| how.microseconds >= least);
    let (keeps_at_once, seen, kept, spill) = Default::default();
    Arc::new(Remembered { source, recipe, is_slow, spill_dir, keeps_at_once, seen, kept, spill })
}

fn dense_bytes(source: &dyn TileSource) -> u64 {
    Region::whole(source.shape()).volume().saturating_mul(source.dtype().size()) as u64
}

impl Rows {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn contains(&self, rows: Span) -> bool {
        self.lock().range(..=rows.start).next_back().is_some_and(|(_, &end)| end >= rows.end)
    }

    fn add(&self, Span { mut start, mut end }: Span) {
        let mut stretches = self.lock();
        while let Some((&other, &other_end)) = stretches.range(..=end).next_back().filter(|(_, end)| **end >= start) {
            stretches.remove(&other);
            (start, end) = (start.min(other), end.max(other_end));
        }
        stretches.insert(start, end);
    }
}

impl Remembered {
    fn holding(&self, region: &Region) -> Option<&DenseFile> {
        self.spill.get()?.as_ref().filter(|_| self.kept.contains(region[0]))
    }

    /// `tile` has whole rows.
    fn keep(&self, tile: &mut TileMut) -> Option<()> {
        let (rows, size, bytes) = (tile.region()[0], self.dtype().size(), dense_bytes(self));
        let create = || {
            // Half the disk stays free for the spills that cannot be done without.
            let SpillFile { file, folder: path } =
                SpillFile::create(self.spill_dir.as_deref(), bytes.saturating_mul(2)).ok()?;
            file.set_len(bytes).ok()?;
            let (dtype, shape, order) = (self.dtype(), self.shape().to_vec(), self.source.access().order);
            Some(DenseFile { file, path, offset: 0, dtype, shape, order })
        };
        let DenseFile { file, order, shape, .. } = self.spill.get_or_init(create).as_ref()?;
        let item = if *order == Order::RowMajor { size * shape[1..].iter().product::<usize>() } else { size };
        for (number, run) in tile.as_bytes_mut(*order)?.chunks(rows.len() * item).enumerate() {
            file.write_all_at(run, ((number * shape[0] + rows.start) * item) as u64).ok()?;
        }
        self.kept.add(rows);
        Some(())
    }
}

impl TileSource for Remembered {
    fn dtype(&self) -> DType {
        self.source.dtype()
    }

    fn shape(&self) -> &[usize] {
        self.source.shape()
    }

    fn access(&self) -> Access {
        let access = self.source.access();
        let least = if self.is_slow { DenseFile::WORKSPACE_BYTES } else { 0 };
        Access { workspace_bytes: access.workspace_bytes.max(least), ..access }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        if let Some(spill) = self.holding(tile.region()) {
            return spill.read(tile, context);
        }
        let bytes = self.source.read(tile, context)?;
        if self.is_slow && tile.region().volume() > 0 && tile.shape()[1..] == self.shape()[1..] {
            let rows = tile.region()[0];
            if self.keeps_at_once.load(Ordering::Relaxed) || self.seen.contains(rows) {
                self.keep(tile);
            }
            self.seen.add(rows);
        }
        Ok(bytes)
    }

    fn prefetch(&self, region: &Region) {
        self.holding(region).map_or_else(|| self.source.prefetch(region), |spill| spill.prefetch(region));
    }

    fn expect_passes(&self) {
        self.keeps_at_once.store(true, Ordering::Relaxed);
    }

    fn descriptor(&self) -> Option<Descriptor> {
        self.source.descriptor()
    }

    fn skipped(&self) -> Skipped {
        self.source.skipped()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use girih_tile::{Budget, Cancellation, Decoding, TilePool};

    use super::*;

    /// Has `10 * row + column` at each place, and counts its reads.
    #[derive(Debug)]
    struct Slow(Order, AtomicUsize);

    impl TileSource for Slow {
        fn dtype(&self) -> DType {
            DType::I64
        }

        fn shape(&self) -> &[usize] {
            &[9, 3]
        }

        fn access(&self) -> Access {
            let decoding = Some(Decoding { chunk: [1, 3][..].into(), is_regular: true, microseconds: 1 << 20 });
            Access { order: self.0, stored_bytes: 1, decoding, workspace_bytes: 0 }
        }

        fn read(&self, tile: &mut TileMut, _: IoContext<'_>) -> Result<u64> {
            tile.region().clone().for_each_index(|at| tile.set(at, ((10 * at[0] + at[1]) as i64).into()));
            Ok(self.1.fetch_add(1, Ordering::Relaxed) as u64)
        }
    }

    impl Recipe for Slow {
        fn text(&self) -> Result<String> {
            Ok("slow".into())
        }
    }

    #[test]
    fn rows_are_kept_from_their_second_pass_or_when_passes_are_expected() {
        for (order, is_expected, decodes) in [(Order::RowMajor, false, 4), (Order::ColumnMajor, true, 2)] {
            let slow = Arc::new(Slow(order, AtomicUsize::new(0)));
            let (source, pool) =
                (remembered(slow.clone(), (slow.clone(), 0), None), &TilePool::new(&Budget::unlimited(), 0));
            is_expected.then(|| source.expect_passes());
            for [start, end, columns] in [[4, 9, 3], [0, 4, 3], [0, 5, 3], [5, 9, 3], [2, 7, 2], [0, 9, 3]] {
                let region = Region::from([Span::new(start, end), Span::new(0, columns)]);
                let mut tile = pool.take(DType::I64, region.clone(), order).unwrap();
                source.read(&mut tile, IoContext { pool, cancellation: &Cancellation::default() }).unwrap();
                region.for_each_index(|at| assert_eq!(tile.get(at).as_integer() as usize, 10 * at[0] + at[1]));
            }
            assert_eq!(slow.1.load(Ordering::Relaxed), decodes);
        }
    }
}
