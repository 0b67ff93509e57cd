//! Pools of threads. A run has those that it takes to itself, and leaves them for the next.

use std::cell::Cell;
use std::ops::Deref;
use std::time::Instant;

use girih_tile::{Error, PerProcess, Result};
use rayon::{ThreadPool, Yield};

use super::VIGIL;
use super::topology::Topology;

const MOST_IDLE_POOLS: usize = 6;

/// Pools that no run is using, and whether each is pinned.
static IDLE: PerProcess<Vec<(ThreadPool, bool)>> = PerProcess::new();

thread_local! {
    static IS_KEPT_AWAKE: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Pool {
    /// `None` only while it is dropped.
    threads: Option<ThreadPool>,
    is_pinned: bool,
}

impl Pool {
    /// An idle pool, or a new one. With `nodes`, each worker is pinned to its memory node.
    pub fn take(count: usize, nodes: Option<Vec<usize>>) -> Result<Self> {
        let is_pinned = nodes.is_some();
        let suits = |(pool, pinned): &(ThreadPool, bool)| (pool.current_num_threads(), *pinned) == (count, is_pinned);
        let mut idle = IDLE.lock();
        let found = idle.iter().rposition(suits).map(|position| idle.remove(position).0);
        drop(idle);
        let start = || {
            let pin =
                move |worker: usize| nodes.iter().for_each(|nodes| Topology::of_this_machine().pin(nodes[worker]));
            let builder = rayon::ThreadPoolBuilder::new().num_threads(count).start_handler(pin);
            builder.thread_name(|n| format!("girih-{n}")).build().map_err(refused)
        };
        Ok(Self { threads: Some(found.map_or_else(start, Ok)?), is_pinned })
    }

    /// Wakes the threads, and keeps them so while work goes on coming. They leave their cores to any thread that wants them.
    pub fn keep_awake(&self) {
        self.spawn_broadcast(|_| {
            if IS_KEPT_AWAKE.replace(true) {
                return;
            }
            let mut last = Instant::now();
            while last.elapsed() < VIGIL {
                match rayon::yield_now() {
                    Some(Yield::Executed) => last = Instant::now(),
                    _ => std::thread::yield_now(),
                }
            }
            IS_KEPT_AWAKE.set(false);
        });
    }
}

impl Deref for Pool {
    type Target = ThreadPool;

    fn deref(&self) -> &ThreadPool {
        self.threads.as_ref().expect("it is not being dropped")
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut idle = IDLE.lock();
        idle.extend(self.threads.take().map(|threads| (threads, self.is_pinned)));
        if idle.len() > MOST_IDLE_POOLS {
            idle.remove(0);
        }
    }
}

/// Runs `work` on a worker of a pool that it has to itself, or else, if the system refuses one, on this thread.
pub fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    match Pool::take(count, None) {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

pub(super) fn refused(error: impl std::fmt::Display) -> Error {
    Error::Device(format!("the system refused to start a thread ({error}); lower the `threads` option"))
}
