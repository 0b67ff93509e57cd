//! How often a cache misses, from following its addresses for a while. An index that depends on data is taken to be random.

use std::hash::BuildHasher;

use girih_tile::Scalar;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Options;
use crate::expression::{Counter, Id, Node};
use crate::nests::{Nests, Pipe, Step};
use crate::tiling::{CACHE_BEATS, FETCHED_BEATS};

/// So many stretches of a longer loop are followed, each of so many indices.
const STRETCHES: u64 = 4;
const STRETCH: u64 = 1024;

/// For each read of a step that goes to memory, the share of a pipe's indices at which it misses.
pub fn miss_rates(nests: &Nests, step: &Step, registers: &[Scalar], options: &Options) -> FxHashMap<Id, f64> {
    let reads = step.pipes.iter().flat_map(|pipe| pipe.reads.iter().map(move |&read| (pipe, read)));
    let cached = reads.filter(|&(_, read)| nests.in_memory(nests.read(read).0).is_some());
    cached.map(|(pipe, read)| (read, miss_rate(nests, pipe, read, registers, options))).collect()
}

fn miss_rate(nests: &Nests, pipe: &Pipe, read: Id, registers: &[Scalar], options: &Options) -> f64 {
    let ((array, index), graph) = (nests.read(read), &nests.graph);
    let lengths =
        |extents: &[Id]| Vec::from_iter(extents.iter().map(|&own| graph.length(own, registers).max(1) as u64));
    let (shape, axes) = (lengths(nests.in_memory(array).expect("it is cached").0), Vec::from_iter(pipe.axes()));
    let extents = lengths(&Vec::from_iter(axes.iter().map(|&axis| nests.extents[axis])));
    let volume = extents.iter().fold(1u64, |all, &extent| all.saturating_mul(extent));
    let each = volume.div_ceil(STRETCHES);
    let steps =
        (0..STRETCHES).flat_map(|at| (at * each..volume.min((at + 1).saturating_mul(each))).take(STRETCH as usize));
    let (mut lines, mut misses, mut count) = ([None; (CACHE_BEATS / FETCHED_BEATS) as usize], 0, 0);
    for mut rest in steps {
        let mut at = FxHashMap::default();
        for (&axis, extent) in axes.iter().zip(&extents).rev() {
            at.insert(axis, rest % extent);
            rest /= extent;
        }
        let leaf = |node: &Node| match *node {
            Node::Register(number) => Some(registers[number]),
            Node::Count(axis, Counter::Index) => Some((at[&axis] as i64).into()),
            Node::Count(..) => Some(0i64.into()),
            _ => None,
        };
        let element = index.iter().zip(&shape).fold(0u64, |before, (&position, extent)| {
            let random = || {
                FxBuildHasher
                    .hash_one(Vec::from_iter(graph[position].axes.iter().map(|axis| at[axis])))
                    .rotate_left(17)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                    >> 20
            };
            let own = graph.evaluate_with(position, &leaf).map_or_else(random, Scalar::bits);
            before.wrapping_mul(*extent).wrapping_add(own % extent)
        });
        let line = element / (options.bus_bytes / nests.arrays[array].dtype.size()) as u64 / FETCHED_BEATS as u64;
        misses += u64::from(lines[line as usize % lines.len()].replace(line) != Some(line));
        count += 1;
    }
    misses as f64 / count as f64
}
