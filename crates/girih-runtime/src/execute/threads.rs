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
use super::topology::{Topology, next_task};
use crate::plan::Flow;

const MOST_IDLE_POOLS: usize = 4;

/// Pools that no run is using, and whether each is pinned.
static IDLE: PerProcess<Vec<(ThreadPool, bool)>> = PerProcess::new();

pub(super) struct Threads {
    pub count: usize,
    /// The memory node of each worker, if they are pinned.
    nodes: Option<Vec<usize>>,
    /// Taken when the first stage needs it.
    pool: OnceCell<Result<ThreadPool>>,
}

impl Threads {
    pub fn new(count: usize, numa: bool) -> Self {
        let topology = numa.then(Topology::of_this_machine).filter(|topology| topology.has_several_nodes());
        Self { count, nodes: topology.map(|topology| topology.assign(count)), pool: OnceCell::new() }
    }

    fn pool(&self) -> Result<&ThreadPool> {
        let start = || {
            let nodes = self.nodes.clone();
            let pin =
                move |worker: usize| nodes.iter().for_each(|nodes| Topology::of_this_machine().pin(nodes[worker]));
            let builder = rayon::ThreadPoolBuilder::new().num_threads(self.count).start_handler(pin);
            builder.thread_name(|n| format!("girih-{n}")).build()
        };
        let pool = self.pool.get_or_init(|| self.idle_pool().map_or_else(|| start().map_err(refused), Ok));
        pool.as_ref().map_err(Error::clone)
    }

    fn idle_pool(&self) -> Option<ThreadPool> {
        let mut idle = IDLE.lock();
        let position = idle
            .iter()
            .rposition(|(pool, pinned)| (pool.current_num_threads(), *pinned) == (self.count, self.nodes.is_some()))?;
        Some(idle.remove(position).0)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(Ok(pool)) = self.pool.take() {
            let mut idle = IDLE.lock();
            idle.push((pool, self.nodes.is_some()));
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
        let nodes = self.nodes.as_ref().map_or_else(|| vec![0; lanes], |nodes| nodes[..lanes].to_vec());
        let (queue, all_started) = (&Queue::new(shared, flow.window, nodes), &Barrier::new(lanes));
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(move |_, worker| {
                let number = worker.index();
                if number < lanes {
                    // Otherwise a thread that waits inside a product could pick up a lane, which might then wait for
                    // that very product to end.
                    all_started.wait();
                    queue.report(crate::without_panics(|| queue.work(number, Lane::new(shared, number, flow))));
                }
            });
            queue.report(crate::without_panics(|| queue.commit_all(commit)));
        });
        queue.state().error.take().map_or(Ok(()), Err)
    }
}

/// Hands out tasks, and keeps their outputs until their turn.
struct Queue<'a> {
    shared: &'a Shared<'a>,
    window: usize,
    /// The memory node of each lane.
    nodes: Vec<usize>,
    state: Mutex<State>,
    output_came: Condvar,
    window_moved: Condvar,
}

#[derive(Default)]
struct State {
    /// For each memory node, one past the last task that it has started.
    started: Vec<usize>,
    committed: usize,
    finished: BTreeMap<usize, Output>,
    error: Option<Error>,
}

impl<'a> Queue<'a> {
    fn new(shared: &'a Shared<'a>, window: usize, nodes: Vec<usize>) -> Self {
        let started = vec![0; nodes.iter().max().map_or(0, |last| last + 1)];
        let state = Mutex::new(State { started, ..State::default() });
        Self { shared, window, nodes, state, output_came: Condvar::new(), window_moved: Condvar::new() }
    }

    fn work(&self, number: usize, mut lane: Lane<'_>) -> Result<()> {
        let (count, node) = (self.shared.stage.tasks.count, self.nodes[number]);
        let next = |state: &State| next_task(&self.nodes, node, state.started[node]);
        let is_over = |state: &State| next(state) >= count || state.error.is_some();
        loop {
            let must_wait = |state: &mut State| !is_over(state) && next(state) >= state.committed + self.window;
            let mut state =
                self.window_moved.wait_while(self.state(), must_wait).unwrap_or_else(PoisonError::into_inner);
            if is_over(&state) {
                return Ok(());
            }
            let task = next(&state);
            state.started[node] = task + 1;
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
