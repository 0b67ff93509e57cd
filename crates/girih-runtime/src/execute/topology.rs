//! The machine's memory nodes, and which workers and tasks belong to each.
//!
//! Linux puts a page on the node of the thread that first touches it. A pinned worker reads its tiles into buffers of its
//! own, so they lie on its node; and a task runs on the same node in every round of a loop, as do the parts of a stored
//! array that it fills.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

/// The processors of each node that has any which this process may use.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Topology(Vec<Vec<usize>>);

impl Topology {
    pub fn of_this_machine() -> &'static Self {
        static TOPOLOGY: OnceLock<Topology> = OnceLock::new();
        TOPOLOGY.get_or_init(|| Self::read(Path::new("/sys/devices/system/node"), &affinity::is_allowed))
    }

    fn read(folder: &Path, is_allowed: &dyn Fn(usize) -> bool) -> Self {
        let node = |entry: fs::DirEntry| {
            let number: usize = entry.file_name().to_str()?.strip_prefix("node")?.parse().ok()?;
            let mut processors = parse_list(&fs::read_to_string(entry.path().join("cpulist")).ok()?)?;
            processors.retain(|&processor| is_allowed(processor));
            (!processors.is_empty()).then_some((number, processors))
        };
        let mut nodes: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(node).collect();
        nodes.sort();
        Self(nodes.into_iter().map(|(_, processors)| processors).collect())
    }

    pub fn has_several_nodes(&self) -> bool {
        self.0.len() > 1
    }

    /// The node of each worker. Each goes where the processors are least taken, so that the first few are spread as
    /// evenly as all of them: memory may allow only a few to run tasks.
    pub fn assign(&self, workers: usize) -> Vec<usize> {
        let mut taken = vec![0; self.0.len()];
        let next = |_| {
            let load = |node: usize| (taken[node] as f64 + 0.5) / self.0[node].len() as f64;
            let node = (0..taken.len()).min_by(|&a, &b| load(a).total_cmp(&load(b))).unwrap_or(0);
            taken.get_mut(node).into_iter().for_each(|count| *count += 1);
            node
        };
        (0..workers).map(next).collect()
    }

    /// Keeps the calling thread on a node. If the system refuses, the thread only stays free to move.
    pub fn pin(&self, node: usize) {
        affinity::restrict(&self.0[node]);
    }
}

/// The first task from `start` on that belongs to `node`, given the node of each lane. Tasks are dealt to the lanes in
/// turn, so each node gets its share of any stretch of them.
pub(super) fn next_task(lanes: &[usize], node: usize, start: usize) -> usize {
    (start..).find(|task| lanes[task % lanes.len()] == node).expect("a node with a lane has tasks")
}

/// Such as `0-3,8,10-11`.
fn parse_list(text: &str) -> Option<Vec<usize>> {
    let mut numbers = Vec::new();
    for part in text.trim().split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        numbers.extend(first.parse::<u16>().ok().map(usize::from)?..=last.parse::<u16>().ok().map(usize::from)?);
    }
    Some(numbers)
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn is_allowed(processor: usize) -> bool {
        processor < CpuSet::MAX_CPU && sched_getaffinity(None).is_ok_and(|allowed| allowed.is_set(processor))
    }

    pub fn restrict(processors: &[usize]) {
        let mut set = CpuSet::new();
        processors.iter().for_each(|&processor| set.set(processor));
        let _ = sched_setaffinity(None, &set);
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn is_allowed(_: usize) -> bool {
        false
    }

    pub fn restrict(_: &[usize]) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_without_a_usable_processor_are_left_out() {
        let folder = tempfile::tempdir().unwrap();
        for (name, list) in
            [("node10", "4-5,9\n"), ("node2", "0-1\n"), ("node3", "\n"), ("node4", "7\n"), ("power", "1")]
        {
            fs::create_dir(folder.path().join(name)).unwrap();
            fs::write(folder.path().join(name).join("cpulist"), list).unwrap();
        }
        assert_eq!(
            Topology::read(folder.path(), &|processor| processor != 7),
            Topology(vec![vec![0, 1], vec![4, 5, 9]])
        );
        assert!(!Topology::read(&folder.path().join("missing"), &|_| true).has_several_nodes());
    }

    #[test]
    fn workers_and_tasks_are_shared_by_the_number_of_processors() {
        assert_eq!(Topology(vec![vec![0, 1], vec![2, 3]]).assign(5), [0, 1, 0, 1, 0]);
        let lanes = Topology(vec![vec![0, 1, 2, 3], vec![4, 5]]).assign(6);
        assert_eq!(lanes, [0, 1, 0, 0, 1, 0]);
        let tasks = |node| {
            let all =
                std::iter::successors(Some(next_task(&lanes, node, 0)), |task| Some(next_task(&lanes, node, task + 1)));
            all.take_while(|&task| task < 9).collect::<Vec<_>>()
        };
        assert_eq!((tasks(0), tasks(1)), (vec![0, 2, 3, 5, 6, 8], vec![1, 4, 7]));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_pinned_thread_may_use_only_its_node() {
        let allowed = || (0..1024).filter(|&processor| affinity::is_allowed(processor)).collect::<Vec<_>>();
        let topology = Topology(allowed().into_iter().map(|processor| vec![processor]).collect());
        let last = topology.0.len() - 1;
        let pinned = std::thread::scope(|scope| scope.spawn(|| (topology.pin(last), allowed()).1).join().unwrap());
        assert_eq!(pinned, topology.0[last]);
    }
}
