//! Reuse of tile memory, so that a stream of tiles faults its pages in once and stays in cache.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::buffer::Buffer;
use crate::{Budget, DType, Layout, Order, Region, Result, TileMut};

/// Hands out tiles whose memory comes back when they are dropped. Clones share the memory.
#[derive(Clone)]
pub struct TilePool(Arc<Shared>);

struct Shared {
    budget: Budget,
    allowance: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Buffer>,
    /// Bytes in idle and in lent buffers.
    held: usize,
}

pub(crate) struct Loan {
    buffer: Option<Buffer>,
    pool: TilePool,
}

impl TilePool {
    /// A pool that frees idle buffers rather than grow past `allowance` bytes.
    pub fn new(budget: &Budget, allowance: usize) -> Self {
        Self(Arc::new(Shared { budget: budget.clone(), allowance, state: Mutex::default() }))
    }

    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// A dense tile, aligned to 64 bytes, that holds whatever its memory held before.
    pub fn take(&self, dtype: DType, region: Region, order: Order) -> Result<TileMut> {
        let layout = Layout::dense(dtype, region, order);
        let mut buffer = self.buffer(layout.bytes())?;
        let data = buffer.as_mut_ptr();
        let loan = Arc::new(Loan { buffer: Some(buffer), pool: self.clone() });
        // SAFETY: the buffer has at least `layout.bytes()` initialised bytes, and only this loan holds it.
        Ok(unsafe { TileMut::from_raw_parts(layout, data, loan) })
    }

    fn buffer(&self, bytes: usize) -> Result<Buffer> {
        let mut state = self.state();
        // A much larger buffer is left for the request that it was made for.
        let fits = |buffer: &Buffer| (bytes..=bytes.saturating_add(bytes / 16)).contains(&buffer.capacity());
        if let Some(position) = state.idle.iter().rposition(fits) {
            return Ok(state.idle.remove(position));
        }
        while state.held.saturating_add(bytes) > self.0.allowance && !state.idle.is_empty() {
            state.held -= state.idle.remove(0).capacity();
        }
        let buffer = Buffer::unset(bytes, &self.0.budget)?;
        state.held += bytes;
        Ok(buffer)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pool.state().idle.extend(self.buffer.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_reused_and_stays_within_the_allowance() {
        let budget = Budget::unlimited();
        let pool = TilePool::new(&budget, 1500);
        let take = |bytes| pool.take(DType::U8, Region::whole(&[bytes]), Order::RowMajor).unwrap();
        let address = take(1000).as_mut_ptr();
        assert_eq!(take(990).as_mut_ptr(), address);
        drop(take(700));
        assert_eq!((budget.used(), budget.peak()), (700, 1000));
    }
}
