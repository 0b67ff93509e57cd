//! The names of tasks.

use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::Stored;
use crate::cache::digest;
use crate::request::Request;

/// Names a run of steps of one stage. Any process that plans the same program on the same files with the same options
/// gives the same names, whatever its number of threads. A task only reads finished arrays and yields new tiles, so it
/// is safe to repeat. An array in memory or in a spill counts by its layout alone, so names tell jobs apart only if all
/// their arrays are files.
pub(crate) struct Task {
    /// A digest of the program, its scalars, its files and the options that shape its plan.
    pub job: u64,
    /// The stage's position in the plan.
    pub stage: usize,
    /// How many times loops have run that stage before.
    pub run: u64,
    pub index: usize,
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}-{}-{}-{}", self.job, self.stage, self.run, self.index)
    }
}

pub(crate) fn job_digest(program: &[u8; 32], request: &Request, arguments: &[Stored]) -> u64 {
    let form = |argument: &Stored| match argument {
        Stored::Memory(tile) if tile.region().is_empty() => (tile.get(&[]).bits(), None),
        Stored::Memory(tile) => (FxBuildHasher.hash_one(tile.strides()), None),
        Stored::Source(source) => (0, source.descriptor()),
    };
    let forms: Vec<_> = arguments.iter().map(form).collect();
    let digest = digest(&(program, request.memory, request.reserved, request.tier, &request.wishes, forms));
    digest.iter().take(8).fold(0, |word, &byte| word << 8 | u64::from(byte))
}
