//! Runs a stage's tasks on one machine. However they are spread, their outputs are committed one at a time and in order,
//! which is what makes a result independent of the number of threads.
//!
//! A *lane* is a thread that takes the next task, reads and computes it, and hands over its output. The caller's thread
//! commits those outputs meanwhile. Threads without a lane steal parts of large products. Lanes that feed devices mostly
//! wait, and so have threads of their own.
//!
//! Where tasks are brief and there is little to commit, waking the caller for each would cost a tenth of the time. It is
//! then a lane itself, and commits between its own tasks.

use std::cell::OnceCell;
use std::sync::Barrier;

use girih_tile::{Error, Result};

use super::lane::{Lane, Shared};
use super::pools::{Pool, refused};
use super::queue::{Commit, Queue};
use super::topology::Topology;
use crate::plan::{Flow, Stage};

/// A stage that is projected to be this short needs no thread but the caller's.
const LONE_SECONDS: f64 = 200e-6;
/// While the caller runs a task it shows no progress.
const BRIEF_TASK_SECONDS: f64 = 30e-3;
/// With so many tasks for each thread, little is lost if none can help with another's last product.
const MANY_TASKS: usize = 12;
/// With more lanes, committing is work enough for one thread.
const MOST_JOINED_LANES: usize = 16;

pub(super) struct Threads {
    pub count: usize,
    /// The memory node of each worker, if they are pinned.
    nodes: Option<Vec<usize>>,
    /// Each pool is taken when the first stage needs it.
    workers: OnceCell<Result<Pool>>,
    /// One thread fewer, for the stages in which the caller is a lane.
    helpers: OnceCell<Result<Pool>>,
}

/// Who runs a stage's tasks.
#[derive(PartialEq)]
enum Staff {
    Caller,
    CallerAndHelpers,
    Workers,
}

impl Threads {
    pub fn new(count: usize, numa: bool) -> Self {
        let topology = numa.then(Topology::of_this_machine).filter(|topology| topology.has_several_nodes());
        let nodes = topology.map(|topology| topology.assign(count));
        Self { count, nodes, workers: OnceCell::new(), helpers: OnceCell::new() }
    }

    /// Lets the helpers wake while the caller does what comes before `stage`, if that needs them.
    pub fn prepare_for(&self, stage: &Stage) {
        if self.staff(stage, stage.flow(self.count)) == Staff::CallerAndHelpers {
            self.helpers().into_iter().for_each(Pool::keep_awake);
        }
    }

    /// Runs every task of a stage within `flow`, and calls `commit` on this thread. Stops at the first error.
    pub fn execute(&self, shared: &Shared<'_>, flow: Flow, commit: Commit<'_>) -> Result<()> {
        let unshared = Flow { product_threads: 1, ..flow };
        match self.staff(shared.stage, flow) {
            Staff::Caller => {
                let mut lane = Lane::new(shared, 0, unshared);
                (0..shared.stage.tasks.count).try_for_each(|task| commit(Some(lane.run(task)?)))
            }
            Staff::CallerAndHelpers => self.with_helpers(shared, unshared, commit),
            Staff::Workers => self.with_workers(shared, flow, commit),
        }
    }

    fn staff(&self, stage: &Stage, flow: Flow) -> Staff {
        let (price, count) = (&stage.price, stage.tasks.count);
        let can_join = price.held_bytes == 0.0
            && price.seconds < BRIEF_TASK_SECONDS * count as f64
            && (!price.has_products() || flow.lanes == self.count)
            && (price.shared_seconds == 0.0 || count >= MANY_TASKS * self.count)
            && self.nodes.is_none()
            && flow.lanes <= MOST_JOINED_LANES;
        match () {
            () if stage.offload.is_some() => Staff::Workers,
            () if price.seconds < LONE_SECONDS || (can_join && flow.lanes == 1) => Staff::Caller,
            // Without room for finished tasks, the others would wait whenever the caller is busy.
            () if can_join && flow.window >= count.min(2 * flow.lanes) => Staff::CallerAndHelpers,
            () => Staff::Workers,
        }
    }

    fn helpers(&self) -> Result<&Pool> {
        let take = || Pool::take(self.count.min(MOST_JOINED_LANES) - 1, None);
        self.helpers.get_or_init(take).as_ref().map_err(Error::clone)
    }

    fn with_helpers(&self, shared: &Shared<'_>, flow: Flow, commit: Commit<'_>) -> Result<()> {
        let (helpers, queue) = (self.helpers()?, &Queue::joined(shared, flow));
        helpers.keep_awake();
        helpers.in_place_scope(|scope| {
            scope.spawn_broadcast(move |_, helper| {
                if helper.index() + 1 < flow.lanes {
                    queue.work(helper.index() + 1, flow);
                }
            });
            queue.commit_all(flow, commit);
        });
        queue.outcome()
    }

    fn with_workers(&self, shared: &Shared<'_>, flow: Flow, commit: Commit<'_>) -> Result<()> {
        let workers = self.workers.get_or_init(|| Pool::take(self.count, self.nodes.clone()));
        let (workers, roster) = (workers.as_ref().map_err(Error::clone)?, shared.roster().clone());
        let lanes = roster.host_lanes();
        let pinned = self.nodes.as_ref().filter(|_| lanes == roster.lanes.len());
        let nodes = pinned.map_or_else(|| vec![0; roster.lanes.len()], |nodes| nodes[..lanes].to_vec());
        let (queue, all_started) = (&Queue::new(shared, flow.window, nodes), &Barrier::new(lanes));
        std::thread::scope(|feeders| {
            for number in lanes..roster.lanes.len() {
                let feeder = std::thread::Builder::new().name(format!("girih-feeder-{number}"));
                queue.report(feeder.spawn_scoped(feeders, move || queue.work(number, flow)).map(drop).map_err(refused));
            }
            workers.in_place_scope(|scope| {
                scope.spawn_broadcast(move |_, worker| {
                    if worker.index() < lanes {
                        // Otherwise a thread that waits inside a product could pick up a lane, which might then wait
                        // for that very product to end.
                        all_started.wait();
                        queue.work(worker.index(), flow);
                    }
                });
                queue.commit_all(flow, commit);
            });
        });
        queue.outcome()
    }
}
