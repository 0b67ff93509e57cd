//! The plan cache. A program is optimised once for its structure, and planned once for each set of sizes.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use girih_ir::Program;
use girih_tile::{Error, PerProcess, Result};
use rustc_hash::FxBuildHasher;

use crate::plan::Plan;
use crate::request::Request;
use crate::structure::Structure;
use crate::{Job, Settings};

/// Each cache holds programs of at most this many nodes in all, since it lies outside the memory limit.
const MOST_NODES: usize = 50_000;
/// The least that an entry counts for.
const LEAST_NODES: usize = 200;

static STRUCTURES: Recent<(Program, bool), Structure> = Recent::new();
static PLANS: Recent<([u8; 32], Request), Plan> = Recent::new();

/// The plan for `job`, and whether it had to be made.
pub(crate) fn plan(job: &Job, settings: &Settings) -> Result<(Arc<Structure>, Arc<Plan>, bool)> {
    let root = &job.program[Program::ROOT];
    if (root.parameters.len(), root.yields.len()) != (job.arguments.len(), job.destinations.len()) {
        return Err(Error::Internal("a job does not match its program's parameters and results".into()));
    }
    let key = (job.program.clone(), settings.fusion);
    let (structure, _) = STRUCTURES.get_or_make(key, job.program.node_count(), |key| Structure::new(&key.0, key.1))?;
    let key = (structure.digest, Request::new(job, &structure.shaping, settings));
    let (plan, made) = PLANS.get_or_make(key, structure.program.node_count(), |key| Plan::new(&structure, &key.1))?;
    Ok((structure, plan, made))
}

/// Entries from the least to the most recently used.
struct Recent<K, V>(PerProcess<Vec<Entry<K, V>>>);

struct Entry<K, V> {
    hash: u64,
    key: K,
    weight: usize,
    value: Arc<V>,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    const fn new() -> Self {
        Self(PerProcess::new())
    }

    fn get_or_make(&'static self, key: K, nodes: usize, make: impl FnOnce(&K) -> Result<V>) -> Result<(Arc<V>, bool)> {
        let hash = FxBuildHasher.hash_one(&key);
        let mut entries = self.0.lock();
        if let Some(position) = entries.iter().rposition(|entry| entry.hash == hash && entry.key == key) {
            entries[position..].rotate_left(1);
            return Ok((entries[entries.len() - 1].value.clone(), false));
        }
        drop(entries);
        let value = Arc::new(make(&key)?);
        if nodes <= MOST_NODES {
            let mut entries = self.0.lock();
            entries.push(Entry { hash, key, weight: nodes.max(LEAST_NODES), value: value.clone() });
            while entries.iter().map(|entry| entry.weight).sum::<usize>() > MOST_NODES {
                entries.remove(0);
            }
        }
        Ok((value, true))
    }
}
