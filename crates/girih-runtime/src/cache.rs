//! The plan cache. A program is optimised once for its structure, and planned once for each set of sizes.
//!
//! Where a pass has looked at a size, its program serves the sizes that round to the same power of two.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use girih_ir::{Hints, Program};
use girih_tile::{Cancellation, DType, PerProcess, Result};
use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};

use crate::plan::Plan;
use crate::request::Request;
use crate::structure::{Phase, Structure};
use crate::{Settings, Stored};

/// Each cache holds programs of at most this many nodes in all, since it lies outside the memory limit.
const MOST_NODES: usize = 50_000;
/// The least that an entry counts for.
const LEAST_NODES: usize = 200;
/// What a plan's stage counts for, beside its nodes.
const NODES_FOR_A_STAGE: usize = 20;
/// The cache that a core has to itself, on most processors. It is fixed, so that every machine adds in one order.
const CHIP_BYTES: usize = 256 << 10;

static STRUCTURES: Recent<[u8; 32], Structure> = Recent::new();
static PLANS: Recent<([u8; 32], Request), Plan> = Recent::new();

pub(crate) fn structure(
    program: Program,
    arguments: &[Stored],
    settings: &Settings,
    cancellation: &Cancellation,
) -> Result<Arc<Structure>> {
    let size = |argument: &Stored| match argument {
        Stored::Memory(tile) if tile.region().is_empty() && tile.dtype() == DType::I64 => {
            Some(tile.get(&[]).as_integer() as i64)
        }
        _ => None,
    };
    let hints = Hints::new(arguments.iter().map(size), settings.memory, CHIP_BYTES);
    let (digest, nodes) = (digest(&(&program, settings.fusion)), program.node_count());
    let make = |_: &_| Structure::new(program, settings.fusion, &hints, cancellation);
    Ok(STRUCTURES.get_or_make(digest, |_| nodes, |known| known.assumptions.hold(&hints), make)?.0)
}

/// The plan, and whether it had to be made.
pub(crate) fn plan(phase: &Phase, request: Request, cancellation: &Cancellation) -> Result<(Arc<Plan>, bool)> {
    let make = |(_, request): &(_, Request)| Plan::new(phase, request, cancellation);
    let weigh = |plan: &Plan| phase.program.node_count() + NODES_FOR_A_STAGE * plan.stage_count();
    PLANS.get_or_make((phase.digest, request), weigh, |_| true, make)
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

    /// One key may have several values, and any that `suits` will do.
    fn get_or_make(
        &'static self,
        key: K,
        weigh: impl FnOnce(&V) -> usize,
        suits: impl Fn(&V) -> bool,
        make: impl FnOnce(&K) -> Result<V>,
    ) -> Result<(Arc<V>, bool)> {
        let hash = FxBuildHasher.hash_one(&key);
        let mut entries = self.0.lock();
        let is_wanted = |entry: &Entry<K, V>| entry.hash == hash && entry.key == key && suits(&entry.value);
        if let Some(position) = entries.iter().rposition(is_wanted) {
            entries[position..].rotate_left(1);
            return Ok((entries[entries.len() - 1].value.clone(), false));
        }
        drop(entries);
        let value = Arc::new(make(&key)?);
        let nodes = weigh(&value);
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
