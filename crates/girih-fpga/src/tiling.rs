//! A step with the sizes of its strips chosen: the loops over tiles, the buffers of its copies, and how each pipe uses its lanes.
//!
//! The loops over tiles go outside those within a tile, with the kept axes outermost, so that a tile of a fold's results stays
//! on the chip until it is complete. A copy is loaded only when a loop that it moves with takes a step.

use std::collections::BTreeMap;

use crate::Options;
use crate::expression::{ArrayId, Axis, Counter, Factors, Id};
use crate::nests::{Home, Nests, Pipe, Side, Sink, Step};

/// What each cache holds, and what it fetches at a miss.
pub const CACHE_BEATS: i64 = 64;
pub const FETCHED_BEATS: i64 = 8;

/// The part of an array that a tile reads or writes, as it lies in a buffer.
#[derive(Clone)]
pub struct Part {
    pub array: ArrayId,
    pub sides: Vec<Side>,
    pub pitches: Vec<i64>,
    /// The elements of one slot.
    pub capacity: i64,
    /// It changes with this many of the outermost loops.
    pub level: usize,
    /// The stage that fills it, and the number of tiles that it holds at once.
    pub stage: usize,
    pub slots: i64,
}

/// A position in a part: a constant, and multiples of counters and of computed values.
#[derive(Clone, Default)]
pub struct Position {
    pub constant: i64,
    pub counted: Factors,
    pub computed: Vec<(Id, i64)>,
}

#[derive(Clone)]
pub enum Access {
    /// Each read has a buffer of its own.
    Buffer(usize, Position),
    Cache,
}

#[derive(Clone)]
pub struct Lanes {
    pub stage: usize,
    /// For each of the pipe's reads.
    pub accesses: Vec<Access>,
    /// The part of each target, and where an index goes in those.
    pub parts: Vec<usize>,
    pub position: Position,
    pub vector: Option<Axis>,
    pub count: i64,
}

#[derive(Clone)]
pub struct Tiling {
    pub sizes: BTreeMap<Axis, i64>,
    /// The axes of more than one tile, the slowest first.
    pub loops: Vec<Axis>,
    pub parts: Vec<Part>,
    pub loads: Vec<usize>,
    pub pipes: Vec<Lanes>,
    pub stores: Vec<usize>,
    pub stages: usize,
}

impl Position {
    fn new(nests: &Nests, index: &[Id], pitches: &[i64]) -> Self {
        let mut position = Self::default();
        for (&at, &pitch) in index.iter().zip(pitches) {
            let Some(affine) = &nests.graph[at].affine else {
                position.computed.push((at, pitch));
                continue;
            };
            for (&counter, factor) in &affine.factors {
                let own = position.counted.entry(counter).or_default();
                *own = own.wrapping_add(factor.wrapping_mul(pitch));
            }
            match nests.graph.fixed(affine.offset) {
                Some(offset) => position.constant = position.constant.wrapping_add(offset.wrapping_mul(pitch)),
                None => position.computed.push((affine.offset, pitch)),
            }
        }
        position
    }

    pub fn stride(&self, axis: Axis) -> i64 {
        self.counted.get(&(axis, Counter::Index)).copied().unwrap_or(0)
    }
}

impl Lanes {
    /// How many indices of an axis it takes in a cycle.
    pub fn along(&self, axis: Axis) -> i64 {
        if self.vector == Some(axis) { self.count } else { 1 }
    }

    /// How many elements of a target it writes in a cycle.
    pub fn written(&self, pipe: &Pipe) -> i64 {
        let is_folded = pipe.combine().is_some() && self.vector.is_some_and(|axis| pipe.reduced.contains(&axis));
        if is_folded { 1 } else { self.count }
    }
}

impl Tiling {
    /// `sizes` has a tile size for each axis of the last pipe. No pipe gets more than `lanes`.
    pub fn new(nests: &Nests, step: &Step, mut sizes: BTreeMap<Axis, i64>, lanes: i64, options: &Options) -> Self {
        for axis in step.pipes.iter().flat_map(Pipe::axes) {
            sizes.entry(axis).or_insert_with(|| nests.fixed_extent(axis).expect("a nested extent is fixed").max(1));
        }
        let is_cut = |&axis: &Axis| nests.fixed_extent(axis).is_none_or(|extent| extent > sizes[&axis]);
        let loops = step.last().kept.iter().chain(&step.last().reduced).copied().filter(is_cut).collect();
        let (parts, loads, pipes, stores) = Default::default();
        let mut tiling = Self { sizes, loops, parts, loads, pipes, stores, stages: 0 };
        let is_copied = |&read: &Id| matches!(nests.arrays[nests.read(read).0].home, Home::Copy(..));
        let first_stage = usize::from(step.pipes.iter().flat_map(|pipe| &pipe.reads).any(is_copied));
        for pipe in &step.pipes {
            let accesses: Vec<_> = pipe.reads.iter().map(|&read| tiling.access(nests, read)).collect();
            // Pipes that need nothing of each other share a stage, and run in parallel.
            let after =
                |access: &Access| if let Access::Buffer(part, _) = access { tiling.parts[*part].stage + 1 } else { 0 };
            let stage = accesses.iter().map(after).fold(first_stage, usize::max);
            let (parts, position) = tiling.add_targets(step, pipe, stage);
            let mut own = Lanes { stage, accesses, parts, position, vector: None, count: 1 };
            let count = |axis: Axis| lanes.min((tiling.sizes[&axis] as u64).next_power_of_two() as i64);
            let gain = |axis: &Axis| tiling.sizes[axis] * 1024 / divided_up(tiling.sizes[axis], count(*axis));
            own.vector = pipe.axes().filter(|&axis| count(axis) > 1 && suits(nests, pipe, &own, axis)).max_by_key(gain);
            own.count = own.vector.map_or(1, count);
            tiling.pipes.push(own);
            tiling.stages = stage + 1;
        }
        let results = tiling.pipes.last().expect("a step has a pipe").parts.iter().copied();
        tiling.stores = results.filter(|&part| nests.in_memory(tiling.parts[part].array).is_some()).collect();
        for (part, stage, _) in tiling.readers(nests, options) {
            let own = &mut tiling.parts[part];
            own.slots =
                own.slots.max(if options.metapipelining && own.level > 0 { (stage - own.stage + 1) as i64 } else { 1 });
        }
        tiling.stages += usize::from(!tiling.stores.is_empty());
        tiling
    }

    /// For each buffer: its part, the stage that reads it, and how many elements that takes in a cycle.
    pub fn readers(&self, nests: &Nests, options: &Options) -> Vec<(usize, usize, i64)> {
        let mut found = Vec::new();
        for pipe in &self.pipes {
            for access in &pipe.accesses {
                let Access::Buffer(part, position) = access else { continue };
                found.push((
                    *part,
                    pipe.stage,
                    pipe.vector.map_or(1, |axis| (position.stride(axis) * pipe.count).max(1)),
                ));
            }
        }
        let stage = self.pipes.last().map_or(0, |pipe| pipe.stage + 1);
        let per_beat = |part: usize| (options.bus_bytes / nests.arrays[self.parts[part].array].dtype.size()) as i64;
        found.extend(self.stores.iter().map(|&part| (part, stage, per_beat(part))));
        found
    }

    fn add_part(&mut self, array: ArrayId, sides: Vec<Side>, stage: usize, level: usize) -> usize {
        let (mut pitches, mut capacity) = (vec![0; sides.len()], 1i64);
        for (pitch, side) in pitches.iter_mut().zip(&sides).rev() {
            (*pitch, capacity) = (capacity, capacity.saturating_mul(self.length_of(side)));
        }
        self.parts.push(Part { array, sides, pitches, capacity, level, stage, slots: 1 });
        self.parts.len() - 1
    }

    /// In a whole tile.
    pub fn length_of(&self, side: &Side) -> i64 {
        side.length_at(|axis| self.sizes[&axis] as f64) as i64
    }

    fn level(&self, sides: &[Side]) -> usize {
        self.loops
            .iter()
            .rposition(|axis| sides.iter().any(|side| side.axes().any(|own| own == *axis)))
            .map_or(0, |at| at + 1)
    }

    fn access(&mut self, nests: &Nests, read: Id) -> Access {
        let (array, index) = nests.read(read);
        let part = match &nests.arrays[array].home {
            Home::Memory { .. } => return Access::Cache,
            Home::Copy(source, sides) => {
                let is_it = |&part: &usize| self.parts[part].array == *source && self.parts[part].sides == *sides;
                self.loads.iter().copied().find(is_it).unwrap_or_else(|| {
                    let part = self.add_part(*source, sides.clone(), 0, self.level(sides));
                    self.loads.push(part);
                    part
                })
            }
            _ => self.parts.iter().position(|part| part.array == array).expect("its pipe comes first"),
        };
        Access::Buffer(part, Position::new(nests, index, &self.parts[part].pitches))
    }

    fn add_targets(&mut self, step: &Step, pipe: &Pipe, stage: usize) -> (Vec<usize>, Position) {
        let first = match pipe.sink {
            Sink::Keyed { size, .. } => Some(size),
            Sink::Append { .. } => {
                Some(pipe.reduced.iter().fold(1i64, |all, axis| all.saturating_mul(self.sizes[axis])))
            }
            _ => None,
        };
        let sides: Vec<_> =
            first.map(Side::whole).into_iter().chain(pipe.layout.iter().copied().map(Side::along)).collect();
        let waits = std::ptr::eq(pipe, step.last()) && matches!(pipe.sink, Sink::Fold(_) | Sink::Keyed { .. });
        let level = if waits { self.level(&sides) } else { self.loops.len() };
        let parts: Vec<_> =
            pipe.targets.iter().map(|&array| self.add_part(array, sides.clone(), stage, level)).collect();
        let pitches = self.parts[parts[0]].pitches.iter().skip(first.is_some().into());
        let counted = pipe.layout.iter().zip(pitches).map(|(&axis, &pitch)| ((axis, Counter::Index), pitch)).collect();
        (parts, Position { counted, ..Position::default() })
    }

    /// The steps that a pipe takes through its kept axes, which lie between two updates of one total.
    pub fn spacing(&self, pipe: &Pipe, lanes: &Lanes) -> i64 {
        pipe.kept.iter().fold(1i64, |all, &axis| all.saturating_mul(divided_up(self.sizes[&axis], lanes.along(axis))))
    }

    /// The first side of a part from which on its elements are neighbours in memory.
    pub fn first_of_run(&self, nests: &Nests, part: &Part) -> usize {
        let (shape, _) = nests.in_memory(part.array).expect("it is loaded or stored");
        let is_cut = |(side, &extent): (&Side, &Id)| {
            let length = self.length_of(side);
            nests.graph.fixed(extent) != Some(length) || side.axes().any(|axis| self.loops.contains(&axis))
        };
        part.sides.iter().zip(shape).rposition(is_cut).unwrap_or(0)
    }

    /// The bytes of its buffers, totals and caches.
    pub fn bytes(&self, nests: &Nests, step: &Step, options: &Options) -> f64 {
        let size = |array: ArrayId| nests.arrays[array].dtype.size() as f64;
        let of_buffer = |(part, ..): (usize, usize, i64)| {
            let own = &self.parts[part];
            own.capacity as f64 * own.slots as f64 * size(own.array)
        };
        let of_pipe = |(pipe, lanes): (&Pipe, &Lanes)| {
            let caches = lanes.accesses.iter().filter(|access| matches!(access, Access::Cache)).count();
            let totals = pipe
                .combine()
                .map_or(0.0, |_| self.spacing(pipe, lanes) as f64 * pipe.keys() as f64 * lanes.written(pipe) as f64);
            (caches * options.bus_bytes) as f64 * CACHE_BEATS as f64
                + totals * pipe.targets.iter().copied().map(size).sum::<f64>()
        };
        self.readers(nests, options)
            .into_iter()
            .map(of_buffer)
            .chain(step.pipes.iter().zip(&self.pipes).map(of_pipe))
            .sum()
    }
}

pub fn divided_up(dividend: i64, divisor: i64) -> i64 {
    (dividend + divisor - 1) / divisor
}

/// Whether neighbours along an axis can be taken in one cycle.
fn suits(nests: &Nests, pipe: &Pipe, lanes: &Lanes, axis: Axis) -> bool {
    let is_uniform = |id: Id| !nests.graph[id].axes.contains(&axis);
    let can_read = |(access, &read): (&Access, &Id)| match access {
        Access::Buffer(_, at) => {
            (0..=1).contains(&at.stride(axis)) && at.computed.iter().all(|&(id, _)| is_uniform(id))
        }
        Access::Cache => is_uniform(read),
    };
    let can_write = match pipe.sink {
        Sink::Keyed { key, .. } if !is_uniform(key) => false,
        _ if pipe.kept.contains(&axis) => lanes.position.stride(axis) == 1,
        Sink::Scan(_) => false,
        Sink::Append { .. } if !pipe.kept.is_empty() => false,
        _ => !pipe.is_ordered() || pipe.reduced.last() == Some(&axis),
    };
    can_write && lanes.accesses.iter().zip(&pipe.reads).all(can_read)
}
