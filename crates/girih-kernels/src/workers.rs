//! Shares numbered tasks among threads, each with its own workspace.

use std::sync::atomic::{AtomicUsize, Ordering};

use girih_tile::{DType, Element, Order, Region, Result, TileMut};

use crate::Context;

/// Memory from the pool, aligned to a cache line.
pub(crate) struct Workspace(Option<TileMut>);

impl Workspace {
    pub fn take(bytes: usize, context: &Context<'_>) -> Result<Self> {
        let take = || context.pool.take(DType::U8, Region::whole(&[bytes]), Order::RowMajor);
        Ok(Self((bytes > 0).then(take).transpose()?))
    }

    pub fn address(&mut self) -> *mut u8 {
        self.0.as_mut().map_or(std::ptr::null_mut(), TileMut::as_mut_ptr)
    }

    /// The memory as elements of arbitrary value.
    pub fn elements<T: Element>(&mut self) -> &mut [T] {
        let bytes = self.0.as_mut().and_then(|tile| tile.as_bytes_mut(Order::RowMajor));
        bytes.map_or(&mut [], pulp::bytemuck::cast_slice_mut)
    }
}

/// Calls `task` once with each index below `count`, and with `bytes` of workspace that no other thread is using.
///
/// At most `context.threads` jobs draw indices from one counter. That bounds the workspace however large the rayon
/// pool is, and a job that nobody steals finds the counter spent and returns at once.
pub(crate) fn share(
    count: usize,
    bytes: usize,
    context: &Context<'_>,
    task: &(dyn Fn(usize, *mut u8) -> Result<()> + Sync),
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let job = || {
        let draw = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
        let Some(first) = draw() else { return Ok(()) };
        let mut workspace = Workspace::take(bytes, context)?;
        std::iter::once(first).chain(std::iter::from_fn(draw)).try_for_each(|index| {
            context.cancellation.check()?;
            task(index, workspace.address())
        })
    };
    let jobs = context.threads.min(count);
    // Outside a pool, `join` would start rayon's global one.
    if jobs > 1 && rayon::current_thread_index().is_some() { fork(jobs, &job) } else { job() }
}

fn fork(jobs: usize, job: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
    if jobs == 1 {
        return job();
    }
    let (first, second) = rayon::join(|| fork(jobs / 2, job), || fork(jobs - jobs / 2, job));
    first.and(second)
}

impl Context<'_> {
    /// This context, with no more threads than `worthwhile`.
    pub(crate) fn at_most(&self, worthwhile: usize) -> Self {
        Self { threads: self.threads.min(worthwhile).max(1), ..*self }
    }
}
