//! The executor for one machine: a pool of threads that a run has to itself.
//!
//! Some of the pool's threads are *lanes*, each of which takes the next task, reads and computes it, and hands over its
//! output. The caller's thread commits those outputs meanwhile. Threads without a lane steal parts of large products.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{Barrier, Condvar, Mutex, MutexGuard, PoisonError};

use girih_tile::{Error, PerProcess, Result};
use rayon::ThreadPool;

use super::POLL;
use super::executor::{Commit, Executor};
use super::lane::{Lane, Output, Shared};
use crate::plan::Flow;

const MOST_IDLE_POOLS: usize = 4;

/// Pools that no run is using.
static IDLE: PerProcess<Vec<ThreadPool>> = PerProcess::new();

pub(super) struct Threads {
    pub count: usize,
    /// Taken when the first stage needs it.
    pool: OnceCell<Result<ThreadPool>>,
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self { count, pool: OnceCell::new() }
    }

    fn pool(&self) -> Result<&ThreadPool> {
        let start =
            || rayon::ThreadPoolBuilder::new().num_threads(self.count).thread_name(|n| format!("girih-{n}")).build();
        let pool = self.pool.get_or_init(|| self.idle_pool().map_or_else(|| start().map_err(refused), Ok));
        pool.as_ref().map_err(Error::clone)
    }

    fn idle_pool(&self) -> Option<ThreadPool> {
        let mut idle = IDLE.lock();
        let position = idle.iter().rposition(|pool| pool.current_num_threads() == self.count)?;
        Some(idle.remove(position))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(Ok(pool)) = self.pool.take() {
            let mut idle = IDLE.lock();
            idle.push(pool);
            if idle.len() > MOST_IDLE_POOLS {
                idle.remove(0);
            }
        }
    }
}

pub(super) fn refused(error: impl std::fmt::Display) -> Error {
    Error::Device(format!("the system refused to start a thread ({error}); lower the `threads` option"))
}

impl Executor for Threads {
    fn execute(&self, shared: &Shared<'_>, flow: Flow, commit: Commit<'_>) -> Result<()> {
        let pool = self.pool()?;
        let lanes = flow.lanes.min(pool.current_num_threads());
        let (queue, all_started) = (&Queue::new(shared, flow.window), &Barrier::new(lanes));
        pool.in_place_scope(|scope| {
            for number in 0..lanes {
                scope.spawn(move |_| {
                    // Otherwise a thread that waits inside a product could pick up a lane, which might then wait for
                    // that very product to end.
                    all_started.wait();
                    queue.report(crate::without_panics(|| queue.work(Lane::new(shared, number, flow))));
                });
            }
            queue.report(crate::without_panics(|| queue.commit_all(commit)));
        });
        queue.state().error.take().map_or(Ok(()), Err)
    }
}

/// Hands out tasks, and keeps their outputs until their turn.
struct Queue<'a> {
    shared: &'a Shared<'a>,
    window: usize,
    state: Mutex<State>,
    output_came: Condvar,
    window_moved: Condvar,
}

#[derive(Default)]
struct State {
    started: usize,
    committed: usize,
    finished: BTreeMap<usize, Output>,
    error: Option<Error>,
}

impl<'a> Queue<'a> {
    fn new(shared: &'a Shared<'a>, window: usize) -> Self {
        Self { shared, window, state: Mutex::default(), output_came: Condvar::new(), window_moved: Condvar::new() }
    }

    fn work(&self, mut lane: Lane<'_>) -> Result<()> {
        let count = self.shared.stage.tasks.count;
        let is_over = |state: &State| state.started == count || state.error.is_some();
        loop {
            let must_wait = |state: &mut State| !is_over(state) && state.started >= state.committed + self.window;
            let mut state =
                self.window_moved.wait_while(self.state(), must_wait).unwrap_or_else(PoisonError::into_inner);
            if is_over(&state) {
                return Ok(());
            }
            let task = state.started;
            state.started += 1;
            drop(state);
            let output = lane.run(task)?;
            self.state().finished.insert(task, output);
            self.output_came.notify_one();
        }
    }

    fn commit_all(&self, commit: Commit<'_>) -> Result<()> {
        let mut task = 0;
        while task < self.shared.stage.tasks.count {
            let is_awaited = |state: &mut State| state.error.is_none() && !state.finished.contains_key(&task);
            let waited = self.output_came.wait_timeout_while(self.state(), POLL, is_awaited);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if state.error.is_some() {
                break;
            }
            let output = state.finished.remove(&task);
            drop(state);
            task += usize::from(output.is_some());
            commit(output)?;
            self.state().committed = task;
            self.window_moved.notify_all();
        }
        Ok(())
    }

    /// Keeps the first error, and stops everyone.
    fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            self.state().error.get_or_insert(error);
            self.shared.abandoned.cancel();
            self.output_came.notify_all();
            self.window_moved.notify_all();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
