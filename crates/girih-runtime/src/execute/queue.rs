//! Hands out a stage's tasks to whichever lane is free, and keeps their outputs until their turn.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use girih_tile::{Error, Result};

use super::lane::{Lane, Output, Shared};
use super::topology::next_task;
use super::{POLL, VIGIL};
use crate::plan::Flow;

/// Takes the output of each task in order. It is also called with `None` now and then while it waits.
pub(super) type Commit<'a> = &'a mut dyn FnMut(Option<Output>) -> Result<()>;

pub(super) struct Queue<'a> {
    shared: &'a Shared<'a>,
    window: usize,
    /// The memory node of each lane.
    nodes: Vec<usize>,
    /// Whether the first lane is the caller's.
    is_joined: bool,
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

impl State {
    fn awaits(&self, task: usize) -> bool {
        self.error.is_none() && !self.finished.contains_key(&task)
    }
}

impl<'a> Queue<'a> {
    pub fn new(shared: &'a Shared<'a>, window: usize, nodes: Vec<usize>) -> Self {
        let started = vec![shared.roster().reserved.len(); nodes.iter().max().map_or(0, |last| last + 1)];
        let state = Mutex::new(State { started, ..State::default() });
        Self {
            shared,
            window,
            nodes,
            is_joined: false,
            state,
            output_came: Condvar::new(),
            window_moved: Condvar::new(),
        }
    }

    /// For a stage whose first lane is the caller's.
    pub fn joined(shared: &'a Shared<'a>, flow: Flow) -> Self {
        Self { is_joined: true, ..Self::new(shared, flow.window, vec![0; flow.lanes]) }
    }

    /// Runs the lane with this number until it has no task left.
    pub fn work(&self, number: usize, flow: Flow) {
        self.report(crate::without_panics(|| {
            let mut lane = Lane::new(self.shared, number, flow);
            let mut reserved = self.shared.roster().reserved.iter().position(|&own| own == number);
            std::iter::from_fn(|| reserved.take().or_else(|| self.draw(number, true)))
                .try_for_each(|task| self.run(&mut lane, task))
        }));
    }

    fn run(&self, lane: &mut Lane<'_>, task: usize) -> Result<()> {
        let output = lane.run(task)?;
        self.state().finished.insert(task, output);
        self.output_came.notify_one();
        // The roster may now give another answer.
        self.window_moved.notify_all();
        Ok(())
    }

    /// The lane's next task, if it has any, and if that is due or the lane `waits`.
    fn draw(&self, number: usize, waits: bool) -> Option<usize> {
        let (count, node) = (self.shared.stage.tasks.count, self.nodes[number]);
        let next = |state: &State| next_task(&self.nodes, node, state.started[node]);
        let is_over = |state: &State| next(state) >= count || state.error.is_some();
        let is_due = |task: usize, state: &State| {
            task < state.committed + self.window && self.shared.roster().is_in_time(number, count - task)
        };
        let must_wait = |state: &mut State| !is_over(state) && !is_due(next(state), state);
        if waits {
            self.watch_while(must_wait);
        }
        let mut state = self.state();
        while must_wait(&mut state) {
            state = waits.then(|| self.window_moved.wait(state))?.unwrap_or_else(PoisonError::into_inner);
        }
        let task = (!is_over(&state)).then(|| next(&state))?;
        state.started[node] = task + 1;
        Some(task)
    }

    fn watch_while(&self, holds: impl Fn(&mut State) -> bool) {
        let start = Instant::now();
        while self.is_joined && holds(&mut self.state()) && start.elapsed() < VIGIL {
            std::thread::yield_now();
        }
    }

    pub fn outcome(&self) -> Result<()> {
        self.state().error.take().map_or(Ok(()), Err)
    }

    pub fn commit_all(&self, flow: Flow, commit: Commit<'_>) {
        self.report(crate::without_panics(|| {
            let (mut task, mut own) = (0, self.is_joined.then(|| Lane::new(self.shared, 0, flow)));
            while task < self.shared.stage.tasks.count {
                own.as_mut().map_or(Ok(()), |lane| self.work_while_awaited(lane, task))?;
                let mut state = self.wait_for(task);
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
        }));
    }

    /// Runs tasks on the caller's lane, while any is due and the output of `task` has not come.
    fn work_while_awaited(&self, lane: &mut Lane<'_>, task: usize) -> Result<()> {
        while self.state().awaits(task)
            && let Some(next) = self.draw(0, false)
        {
            self.run(lane, next)?;
        }
        Ok(())
    }

    /// Gives up after a [`POLL`].
    fn wait_for(&self, task: usize) -> MutexGuard<'_, State> {
        self.watch_while(|state| state.awaits(task));
        let waited = self.output_came.wait_timeout_while(self.state(), POLL, |state| state.awaits(task));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Keeps the first error, and stops everyone.
    pub fn report(&self, result: Result<()>) {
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
