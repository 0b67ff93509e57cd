//! Pools and sources that are a function of a range of rows, and what reading them costs.

use std::fmt;
use std::sync::Arc;

use girih_formats::table::{Strings, Visit, pick_entries};
use girih_tile::{Access, DType, Decoding, IoContext, Order, Result, Span, TileMut, TileSource};

use crate::Pool;
use crate::batches::{BATCH_BYTES, Batcher, Rows, as_dictionary};

/// Some blocks of positions, or the values for a batch's dictionary.
const WORKSPACE_BYTES: usize = 128 << 10;

type Scan = dyn Fn(Span, IoContext<'_>, Visit<'_>) -> Result<u64> + Send + Sync;
type Read = dyn Fn(Span, &mut [u8], IoContext<'_>) -> Result<u64> + Send + Sync;

struct Derived<Function: ?Sized> {
    shape: [usize; 1],
    dtype: DType,
    access: Access,
    function: Box<Function>,
}

pub(crate) fn new_pool(
    rows: usize,
    access: Access,
    scan: impl Fn(Span, IoContext<'_>, Visit<'_>) -> Result<u64> + Send + Sync + 'static,
) -> Pool {
    Arc::new(Derived::<Scan> { shape: [rows], dtype: DType::U8, access, function: Box::new(scan) })
}

/// A pool that makes its own batches, by a builder that may have doubled.
pub(crate) fn built_pool(
    rows: usize,
    access: Access,
    scan: impl Fn(Span, IoContext<'_>, &mut Batcher<'_>) -> Result<u64> + Send + Sync + 'static,
) -> Pool {
    let access = Access { workspace_bytes: access.workspace_bytes + 3 * BATCH_BYTES, ..access };
    new_pool(rows, access, move |rows, context, visit| {
        let mut batcher = Batcher::new(visit);
        let bytes = scan(rows, context, &mut batcher)?;
        batcher.flush().map(|()| bytes)
    })
}

/// `read` fills the bytes of a span that is not empty.
pub(crate) fn new_source(
    dtype: DType,
    length: usize,
    access: Access,
    read: impl Fn(Span, &mut [u8], IoContext<'_>) -> Result<u64> + Send + Sync + 'static,
) -> Arc<dyn TileSource> {
    Arc::new(Derived::<Read> { shape: [length], dtype, access, function: Box::new(read) })
}

/// Has `fill` set a number for each of these rows. It is given a batch's dictionary in place of its rows, if that is shorter.
pub(crate) fn fill_by_batches<T: bytemuck::Pod>(
    pool: &Pool,
    rows: Span,
    bytes: &mut [u8],
    context: IoContext<'_>,
    fill: &dyn Fn(Rows<'_>, &mut [T]),
) -> Result<u64> {
    let (mut rest, mut values): (&mut [T], _) = (bytemuck::cast_slice_mut(bytes), Vec::new());
    pool.scan(rows, context, &mut |batch| {
        let target = rest.split_off_mut(..Rows::of(batch).len).expect("a scan gives the rows that were asked for");
        match as_dictionary(batch) {
            Some((entries, picks)) => {
                values.resize(entries.len, T::zeroed());
                fill(entries, &mut values);
                pick_entries(&values, picks, target).expect("a batch picks only entries that it has");
            }
            None => fill(Rows::of(batch), target),
        }
        context.cancellation.check()
    })
}

/// The access to `length` items, each of which takes so long beyond scanning the pools at once. Their chunks stretch with it.
pub(crate) fn cost(pools: &[&Pool], length: usize, nanoseconds: u64) -> Access {
    let (mut stored_bytes, mut workspace_bytes) = (0u64, WORKSPACE_BYTES);
    let (mut chunk, mut is_regular, mut microseconds) = (1, true, (length as u64).saturating_mul(nanoseconds) / 1000);
    for pool in pools {
        let access = pool.access();
        stored_bytes = stored_bytes.saturating_add(access.stored_bytes);
        workspace_bytes += access.workspace_bytes;
        if let Some(decoding) = access.decoding {
            microseconds = microseconds.saturating_add(decoding.microseconds);
            if decoding.chunk[0] > 1 {
                chunk = chunk.max((decoding.chunk[0] as u128 * length as u128 / pool.rows().max(1) as u128) as usize);
                is_regular &= decoding.is_regular && pool.rows() == length && chunk == decoding.chunk[0];
            }
        }
    }
    let decoding = Some(Decoding { chunk: [chunk][..].into(), is_regular, microseconds });
    Access { order: Order::RowMajor, stored_bytes, decoding, workspace_bytes }
}

impl Strings for Derived<Scan> {
    fn rows(&self) -> usize {
        self.shape[0]
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    fn scan(&self, rows: Span, context: IoContext<'_>, visit: Visit<'_>) -> Result<u64> {
        if rows.is_empty() { Ok(0) } else { (self.function)(rows, context, visit) }
    }
}

impl TileSource for Derived<Read> {
    fn dtype(&self) -> DType {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        let span = tile.region()[0];
        let bytes = tile.as_bytes_mut(Order::RowMajor).expect("a source is given dense tiles");
        if span.is_empty() { Ok(0) } else { (self.function)(span, bytes, context) }
    }
}

impl<Function: ?Sized> fmt::Debug for Derived<Function> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Derived({} items)", self.shape[0])
    }
}
