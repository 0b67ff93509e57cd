//! Cuts a kernel into sweeps, and says which axis of each goes to adjacent threads.
//!
//! A CPU computes a nested loop once, outside the loops that it does not depend on. Threads have no such outside, so
//! the nested loop gets a sweep of its own over just its axes, and later sweeps read its results from a temporary.

use girih_ir::{BlockId, Kernel, NodeId, Op, Pattern, Program, Sink, SinkKind, Value};
use girih_tile::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::MOST_SWEEPS;
use super::tiling::Tiling;
use crate::facts::Facts;
use crate::loops::Extent;

/// A read within a nested loop counts as this many outside it.
const NESTED_WEIGHT: u64 = 8;

/// What runs on a GPU for one kernel.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) sweeps: Vec<Sweep>,
    /// First come one for each result of a fold, or two for each sink of an append.
    pub temporaries: Vec<Temporary>,
    /// The temporary of each value that an early sweep computes.
    pub(crate) hoisted: FxHashMap<Value, usize>,
}

/// Memory that one sweep writes and later ones read.
#[derive(Clone, Debug)]
pub struct Temporary {
    pub dtype: DType,
    pub(crate) holds: Holds,
}

#[derive(Clone, Debug)]
pub(crate) enum Holds {
    /// An array of these extents for each index of these axes.
    Items(Vec<usize>, Vec<Extent>),
    /// A number for each group of the sweep over these axes.
    Groups(Vec<usize>),
    /// An element of a fold's results for each part.
    Partials,
}

#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub task: Task,
    /// The axes whose indices are dealt to threads or teams, with the fastest last.
    pub axes: Vec<usize>,
    /// The nodes of the body that it computes, and the values that it takes from temporaries.
    pub nodes: Vec<NodeId>,
    pub loads: Vec<Value>,
    /// Only in teams.
    pub tiling: Option<Tiling>,
}

#[derive(Clone, Debug)]
pub(crate) enum Task {
    /// Writes these values to their temporaries, or else the kernel's results.
    Map {
        stores: Option<Vec<Value>>,
        mapping: Mapping,
    },
    /// Each thread, or each team if `has_lanes`, folds an interleaved part of the reduced axes. With keys, it has a
    /// table of its own.
    Fold {
        /// With the fastest last.
        reduced: Vec<usize>,
        has_lanes: bool,
        is_keyed: bool,
    },
    /// Combines those parts into the results.
    Gather {
        is_keyed: bool,
    },
    /// Finds how many items an append takes before each index, within its group.
    Count,
    /// Turns the groups' totals into the number before each group.
    Offsets,
    Append,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mapping {
    /// A thread for each index.
    Threads,
    /// A team for each index, which shares the nested folds. The first of those has this extent, if it is not computed.
    Teams(Option<Extent>),
    /// A group for each square of the last two axes. It computes along the last, which is how its inputs lie, and turns
    /// the square in local memory to write along the other.
    Patches,
}

impl Sweep {
    pub fn name(&self) -> &'static str {
        match self.task {
            Task::Map { mapping: Mapping::Threads, .. } => "map",
            Task::Map { mapping: Mapping::Teams(_), .. } => "map_in_teams",
            Task::Map { mapping: Mapping::Patches, .. } => "map_in_patches",
            Task::Fold { is_keyed: true, .. } => "fold_by_key",
            Task::Fold { has_lanes: true, .. } => "fold_in_teams",
            Task::Fold { .. } => "fold",
            Task::Gather { .. } => "gather",
            Task::Count => "count",
            Task::Offsets => "offsets",
            Task::Append => "append",
        }
    }
}

impl Schedule {
    pub(super) fn new(kernel: &Kernel, facts: &Facts<'_>) -> Result<Self, &'static str> {
        refuse_what_suits_the_host(kernel, facts)?;
        let (body, pattern) = (Body::new(facts, kernel.pattern()), kernel.pattern());
        let mut schedule = Self { sweeps: Vec::new(), temporaries: Vec::new(), hoisted: FxHashMap::default() };
        let (adjacent, is_map) = (body.adjacent(body.all, &body.nodes), pattern.sinks[0].kind == SinkKind::Write);
        let is_apart = |&node: &NodeId| match body.node_axes[&node] == body.all {
            true => !is_map && (body.wants_team(node, body.all, adjacent) || body.is_tiled(node)),
            false => facts.has_loops(node),
        };
        let mut apart: Vec<_> = body.nodes.iter().copied().filter(is_apart).collect();
        schedule.add_own_sweeps(&body, &apart, adjacent);

        // From the most axes to the fewest, so that all that a sweep must store is known when it is made.
        let size = |node: &NodeId| (body.node_axes[node].count_ones(), body.node_axes[node]);
        while let Some((_, axes)) = apart.iter().map(size).max() {
            let own: Vec<_> = apart.extract_if(.., |node| body.node_axes[node] == axes).collect();
            let is_loaded = |value: &Value| schedule.sweeps.iter().any(|sweep| sweep.loads.contains(value));
            let stores: Vec<_> =
                own.iter().flat_map(|&node| facts.program[node].results.clone()).filter(is_loaded).collect();
            for &value in &stores {
                let ty = facts.program.type_of(value);
                let extents = ty.shape.iter().map(|&extent| facts.extent(extent)).collect::<Option<_>>();
                schedule.hoisted.insert(value, schedule.temporaries.len());
                let holds = Holds::Items(list(axes), extents.ok_or(COMPUTED_SIZES)?);
                schedule.temporaries.push(Temporary { dtype: ty.dtype, holds });
            }
            if !stores.is_empty() {
                schedule.sweeps.insert(0, body.map(axes, stores.clone(), &apart, Some(stores)));
            }
        }
        if schedule.sweeps.len() > MOST_SWEEPS { Err("it has too many nested loops") } else { Ok(schedule) }
    }

    /// The sweeps that feed the kernel's sinks.
    fn add_own_sweeps(&mut self, body: &Body<'_>, apart: &[NodeId], adjacent: Option<usize>) {
        let (program, sinks) = (body.facts.program, &body.pattern.sinks);
        let key = |sink: &Sink| if let SinkKind::KeyedFold { key, .. } = sink.kind { Some(key) } else { None };
        let taken = |sink: &Sink| sink.values.iter().copied().chain(sink.guard).chain(key(sink)).collect::<Vec<_>>();
        let wanted: Vec<_> = sinks.iter().flat_map(taken).collect();
        let sweep = |task: Task, axes: Vec<usize>, wanted: Vec<Value>| {
            let (nodes, loads) = body.behind(wanted, apart);
            Sweep { task, axes, nodes, loads, tiling: None }
        };
        match &sinks[0].kind {
            SinkKind::Fold { kept, .. } | SinkKind::KeyedFold { kept, .. } => {
                let is_keyed = key(&sinks[0]).is_some();
                let (kept, reduced): (Vec<_>, Vec<_>) =
                    ordered(body.all, adjacent).partition(|axis| kept.contains(axis));
                let has_lanes = reduced.last().is_some_and(|&last| Some(last) == adjacent) && !is_keyed;
                self.sweeps.push(sweep(Task::Fold { reduced, has_lanes, is_keyed }, kept.clone(), wanted));
                self.sweeps.push(sweep(Task::Gather { is_keyed }, kept, Vec::new()));
                let partials = |&value: &Value| Temporary { dtype: program.dtype(value), holds: Holds::Partials };
                self.temporaries.extend(sinks.iter().flat_map(|sink| &sink.values).map(partials));
            }
            &SinkKind::Append { leading, .. } => {
                let leading: Vec<_> = (0..leading).collect();
                let length = |sink: &Sink| program.type_of(sink.values[0]).shape.first().copied();
                let counted = sinks.iter().flat_map(|sink| [sink.guard, length(sink)]).flatten().collect();
                self.sweeps.push(sweep(Task::Count, leading.clone(), counted));
                self.sweeps.push(sweep(Task::Offsets, leading.clone(), Vec::new()));
                self.sweeps.push(sweep(Task::Append, list(body.all), wanted));
                let holds = sinks
                    .iter()
                    .flat_map(|_| [Holds::Items(leading.clone(), Vec::new()), Holds::Groups(leading.clone())]);
                self.temporaries.extend(holds.map(|holds| Temporary { dtype: DType::I64, holds }));
            }
            _ => self.sweeps.push(body.map(body.all, wanted, apart, None)),
        }
    }

    /// How the work is spread over threads, in words.
    pub fn describe(&self) -> String {
        let described = self.sweeps.iter().filter_map(|sweep| {
            Some(match sweep.task {
                _ if sweep.tiling.is_some() => "a nested fold over strips in local memory",
                Task::Map { mapping: Mapping::Threads, .. } => "a thread for each element",
                Task::Map { mapping: Mapping::Teams(_), .. } => "a team of threads along each nested fold",
                Task::Map { mapping: Mapping::Patches, .. } => "squares turned in local memory",
                Task::Fold { is_keyed: true, .. } => "a table for each part",
                Task::Fold { has_lanes: true, .. } => "teams of threads along the reduced axis",
                Task::Fold { .. } => "threads along the kept axis",
                Task::Append => "counted and then written",
                Task::Gather { .. } | Task::Count | Task::Offsets => return None,
            })
        });
        described.collect::<Vec<_>>().join(", then ")
    }
}

const COMPUTED_SIZES: &str = "it makes arrays whose sizes depend on the data";

fn refuse_what_suits_the_host(kernel: &Kernel, facts: &Facts<'_>) -> Result<(), &'static str> {
    let (program, pattern) = (kernel.program(), kernel.pattern());
    let layout = |sink: &Sink| (std::mem::discriminant(&sink.kind), kernel.result_axes(sink));
    for sink in &pattern.sinks {
        match sink.kind {
            SinkKind::Scan { .. } => return Err("a scan is a chain, which suits the host"),
            SinkKind::Scatter { .. } => return Err("the writes of a scatter must keep their order"),
            SinkKind::Whole { .. } => return Err("it is one serial loop"),
            _ if sink.fold().is_some_and(|fold| !fold.commutative) => return Err("its fold must keep its order"),
            _ if layout(sink) != layout(&pattern.sinks[0]) => return Err("its results differ in shape"),
            _ => {}
        }
    }
    let mut refusal = (pattern.domain.len() > u64::BITS as usize - 1).then_some("it has too many axes");
    let is_computed =
        |&value: &Value| program.type_of(value).shape.iter().any(|&extent| facts.extent(extent).is_none());
    program.walk(Program::ROOT, &mut |node| {
        refusal = refusal.or(match &program[node].op {
            Op::While { .. } => Some("its `while` loop would make threads diverge"),
            op if op.is_named() => Some("it sorts or factorises within its body"),
            Op::Copy(_) => None,
            _ => program[node].results.iter().any(is_computed).then_some(COMPUTED_SIZES),
        });
    });
    refusal.map_or(Ok(()), Err)
}

fn list(axes: u64) -> Vec<usize> {
    (0..u64::BITS as usize).filter(|axis| axes >> axis & 1 == 1).collect()
}

/// In their own order, but with `adjacent` last.
fn ordered(axes: u64, adjacent: Option<usize>) -> impl Iterator<Item = usize> {
    list(axes).into_iter().filter(move |&axis| Some(axis) != adjacent).chain(adjacent)
}

/// The kernel's body, with a bit for each axis on which a node or a value depends, at any depth.
struct Body<'a> {
    facts: &'a Facts<'a>,
    pattern: &'a Pattern,
    all: u64,
    nodes: Vec<NodeId>,
    node_axes: FxHashMap<NodeId, u64>,
    value_axes: FxHashMap<Value, u64>,
}

impl<'a> Body<'a> {
    fn new(facts: &'a Facts<'a>, pattern: &'a Pattern) -> Self {
        let (block, all) = (&facts.program[pattern.body], (1 << pattern.domain.len()) - 1);
        let value_axes = block.parameters.iter().enumerate().map(|(axis, &index)| (index, 1 << axis)).collect();
        let nodes = block.nodes.to_vec();
        let mut body = Self { facts, pattern, all, nodes, node_axes: FxHashMap::default(), value_axes };
        body.trace(pattern.body);
        body
    }

    fn trace(&mut self, block: BlockId) {
        let program = self.facts.program;
        for &node in &program[block].nodes {
            let axes = self.axes_of(&program.free_values(node));
            self.node_axes.insert(node, axes);
            self.value_axes.extend(program[node].results.iter().map(|&result| (result, axes)));
            program[node].op.blocks().into_iter().for_each(|inner| self.trace(inner));
        }
    }

    fn axes_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> u64 {
        values.into_iter().filter_map(|value| self.value_axes.get(value)).fold(0, |all, axes| all | axes)
    }

    /// The nodes that lead to `wanted`, in order, and the values on the way that come from the nodes `apart`.
    fn behind(&self, wanted: Vec<Value>, apart: &[NodeId]) -> (Vec<NodeId>, Vec<Value>) {
        let (program, mut wanted) = (self.facts.program, wanted.into_iter().collect::<FxHashSet<_>>());
        let (mut nodes, mut loads) = (Vec::new(), Vec::new());
        for &node in self.nodes.iter().rev() {
            let results: Vec<_> =
                program[node].results.iter().copied().filter(|result| wanted.contains(result)).collect();
            if apart.contains(&node) {
                loads.extend(results);
            } else if !results.is_empty() {
                wanted.extend(program.free_values(node));
                nodes.push(node);
            }
        }
        nodes.reverse();
        (nodes, loads)
    }

    fn map(&self, axes: u64, wanted: Vec<Value>, apart: &[NodeId], stores: Option<Vec<Value>>) -> Sweep {
        let (nodes, loads) = self.behind(wanted, apart);
        let (adjacent, last) = (self.adjacent(axes, &nodes), list(axes).pop());
        let loops: Vec<_> = nodes.iter().copied().filter(|&node| self.facts.has_loops(node)).collect();
        let makes_arrays = stores.iter().flatten().any(|&value| !self.facts.program.type_of(value).is_scalar());
        let can_share = !makes_arrays && loops.iter().all(|&node| self.shared_extent(node).is_some());
        let is_long = |axis: usize| !self.facts.is_short(self.pattern, axis);
        let tiling = loops.iter().filter(|_| can_share).find_map(|&node| Tiling::of(self.facts, node));
        let mapping = match loops.iter().find(|&&node| can_share && self.wants_team(node, axes, adjacent)) {
            Some(&node) => Mapping::Teams(self.shared_extent(node).and_then(|extent| self.facts.extent(extent))),
            None if tiling.is_some() => Mapping::Teams(Some(Extent::Constant(1))),
            None if stores.is_none() && adjacent != last && adjacent.into_iter().chain(last).all(is_long) => {
                Mapping::Patches
            }
            None => Mapping::Threads,
        };
        Sweep { task: Task::Map { stores, mapping }, axes: ordered(axes, adjacent).collect(), nodes, loads, tiling }
    }

    /// Of `axes`, the last of those along which `nodes` make the fewest strided reads.
    fn adjacent(&self, axes: u64, nodes: &[NodeId]) -> Option<usize> {
        let cost =
            |&axis: &usize| nodes.iter().map(|&node| self.strided_reads(node, axis)).fold(0, u64::saturating_add);
        list(axes).into_iter().rev().min_by_key(cost)
    }

    fn strided_reads(&self, node: NodeId, axis: usize) -> u64 {
        let program = self.facts.program;
        if let Op::Read { array, index } = &program[node].op {
            let across = index.iter().enumerate().filter(|&(at, _)| Some(at) != self.facts.unit_axis(*array));
            return self.axes_of(across.map(|(_, position)| position).chain([array])) >> axis & 1;
        }
        let inner = program[node].op.blocks().into_iter().flat_map(|block| &program[block].nodes);
        // Where each index has a loop of its own length, each reads a stretch of its own.
        let ragged = program[node].op.as_pattern().map_or(0, |pattern| self.axes_of(&pattern.domain) >> axis & 1);
        inner
            .map(|&inner| self.strided_reads(inner, axis))
            .fold(ragged, u64::saturating_add)
            .saturating_mul(NESTED_WEIGHT)
    }

    /// The extent over which a team would spread, if `node` is a fold that a team can share.
    fn shared_extent(&self, node: NodeId) -> Option<Value> {
        let pattern = self.facts.program[node].op.as_pattern()?;
        let is_total =
            |sink: &Sink| matches!(&sink.kind, SinkKind::Fold { kept, fold } if kept.is_empty() && fold.commutative);
        pattern.domain.last().copied().filter(|_| pattern.sinks.iter().all(is_total))
    }

    fn is_tiled(&self, node: NodeId) -> bool {
        self.facts.has_loops(node) && self.shared_extent(node).is_some() && Tiling::of(self.facts, node).is_some()
    }

    /// Whether adjacent threads would read far apart if each ran the nested fold alone.
    fn wants_team(&self, node: NodeId, axes: u64, adjacent: Option<usize>) -> bool {
        let mut order: Vec<_> = ordered(axes, adjacent).collect();
        // Adjacent threads soon pass the end of a short axis.
        let is_short = |axis: &mut usize| self.facts.is_short(self.pattern, *axis);
        let neighbours = [order.pop_if(is_short), order.pop()];
        let is_strided = neighbours.into_iter().flatten().any(|axis| self.strided_reads(node, axis) > 0);
        self.facts.has_loops(node) && self.shared_extent(node).is_some() && (is_strided || axes == 0)
    }
}
