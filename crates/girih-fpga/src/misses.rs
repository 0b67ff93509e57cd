//! How often a cache misses, from following its addresses for a while. An index that depends on data is taken to be random.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use girih_tile::Scalar;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::expression::{Axis, Counter, Id, Node};
use crate::model::Model;
use crate::nests::Pipe;
use crate::tiling::{CACHE_BEATS, FETCHED_BEATS, Tiling, divided_up};

/// So many stretches of a longer loop are followed, each of so many indices.
const STRETCHES: i64 = 2;
const STRETCH: i64 = 1024;

type Index = BTreeMap<Axis, i64>;

/// The rates found so far, by read and by the sizes of the tiles.
#[derive(Default)]
pub struct MissRates(RefCell<FxHashMap<(Id, Index), f64>>);

impl Model<'_> {
    /// The share of a pipe's indices at which a read that goes to memory misses.
    pub fn miss_rate(&self, tiling: &Tiling, pipe: &Pipe, read: Id) -> f64 {
        *self
            .miss_rates
            .0
            .borrow_mut()
            .entry((read, tiling.sizes.clone()))
            .or_insert_with(|| self.follow(tiling, pipe, read))
    }

    fn follow(&self, tiling: &Tiling, pipe: &Pipe, read: Id) -> f64 {
        // Each loop's axis, step and count, the slowest first.
        let over_tiles = tiling.loops.iter().filter(|&&axis| pipe.axes().any(|own| own == axis));
        let over_tiles =
            over_tiles.map(|&axis| (axis, tiling.sizes[&axis], divided_up(self.extent(axis), tiling.sizes[&axis])));
        let within = pipe.axes().map(|axis| (axis, 1, tiling.sizes[&axis].min(self.extent(axis))));
        let loops: Vec<_> = over_tiles.chain(within).collect();
        let volume = loops.iter().fold(1i64, |all, own| all.saturating_mul(own.2)).min(1 << 60);
        let index_at = |mut rest: i64| {
            let mut index = Index::new();
            for &(axis, step, count) in loops.iter().rev() {
                *index.entry(axis).or_default() += rest % count * step;
                rest /= count;
            }
            index.iter().all(|(&axis, &at)| at < self.extent(axis)).then_some(index)
        };
        let (mut lines, mut misses, mut count) = ([None; (CACHE_BEATS / FETCHED_BEATS) as usize], 0, 0);
        let each = divided_up(volume, STRETCHES);
        for start in (0..STRETCHES).map(|number| number * each) {
            for index in (start..volume.min(start + each.min(STRETCH))).filter_map(index_at) {
                let line = self.line(read, &index);
                misses += u32::from(lines[line as usize % lines.len()].replace(line) != Some(line));
                count += 1;
            }
        }
        f64::from(misses) / f64::from(count.max(1))
    }

    fn line(&self, read: Id, index: &Index) -> u64 {
        let (nests, graph, (array, positions)) = (self.nests, &self.nests.graph, self.nests.read(read));
        let leaf = |node: &Node| match *node {
            Node::Register(number) => Some(self.registers[number]),
            Node::Count(axis, counter) => Some((if counter == Counter::Index { index[&axis] } else { 0 }).into()),
            _ => None,
        };
        let (shape, _) = nests.in_memory(array).expect("it is cached");
        let element = positions.iter().zip(shape).fold(0u64, |before, (&position, &extent)| {
            let random = || {
                let hash = FxBuildHasher.hash_one(Vec::from_iter(graph[position].axes.iter().map(|axis| index[axis])));
                (hash ^ hash >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20
            };
            let extent = graph.length(extent, self.registers).max(1) as u64;
            before
                .wrapping_mul(extent)
                .wrapping_add(graph.evaluate_with(position, &leaf).map_or_else(random, Scalar::bits) % extent)
        });
        element / (self.options.bus_bytes / nests.arrays[array].dtype.size()) as u64 / FETCHED_BEATS as u64
    }
}
