//! The plan cache. A program is optimised once for its structure, and planned once for each set of sizes.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use girih_ir::Program;
use girih_tile::{Cancellation, PerProcess, Result};
use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};

use crate::plan::Plan;
use crate::request::Request;
use crate::structure::{Phase, Structure};

/// Each cache holds programs of at most this many nodes in all, since it lies outside the memory limit.
const MOST_NODES: usize = 50_000;
/// The least that an entry counts for.
const LEAST_NODES: usize = 200;

static STRUCTURES: Recent<[u8; 32], Structure> = Recent::new();
static PLANS: Recent<([u8; 32], Request), Plan> = Recent::new();

pub(crate) fn structure(program: Program, fusion: bool) -> Result<Arc<Structure>> {
    let (digest, nodes) = (digest(&(&program, fusion)), program.node_count());
    Ok(STRUCTURES.get_or_make(digest, nodes, |digest| Structure::new(program, fusion, *digest))?.0)
}

/// The plan, and whether it had to be made.
pub(crate) fn plan(phase: &Phase, request: Request, cancellation: &Cancellation) -> Result<(Arc<Plan>, bool)> {
    let make = |(_, request): &(_, Request)| Plan::new(phase, request, cancellation);
    PLANS.get_or_make((phase.digest, request), phase.program.node_count(), make)
}

/// The same in every process.
pub(crate) fn digest(value: &impl Hash) -> [u8; 32] {
    let mut digester = Digester(Sha256::new());
    value.hash(&mut digester);
    digester.0.finalize().into()
}

/// Digests a value without a copy or a text of it.
struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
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
