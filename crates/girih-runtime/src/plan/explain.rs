//! A plan in words.

use std::fmt::Write;
use std::sync::Arc;

use girih_device::{Device, Native, Quick};
use girih_ir::{Named, Sparse};
use girih_tile::format_bytes;

use super::reach::largest_node;
use super::schedule::Group;
use super::{Offload, Place, Plan, Routine, Stage, Step, StepKind, Whereabouts, for_each_stage, is_spread, paged};
use crate::graph::{Array, ArrayId, Graph, Node, NodeId, Purpose, Work};
use crate::{Explanation, Stored, Tier};

/// A long plan is cut to this many lines.
const MOST_LINES: usize = 400;
/// A long list of operands is cut to this many.
const MOST_NAMES: usize = 12;

pub(crate) fn explain(plan: &Arc<Plan>, arguments: &[Stored], threads: usize) -> Explanation {
    let (mut stages, mut loops, mut bytes_read, mut flops) = (0, 0, 0.0, 0.0);
    for_each_stage(&plan.steps, 0, &mut |stage, _| {
        loops += usize::from(!is_part_of_another_loop(plan, stage));
        (stages, bytes_read, flops) = (stages + 1, bytes_read + stage.price.bytes_read, flops + stage.price.flops);
    });
    let (peak_memory, bytes_read) =
        ((plan.request.reserved + peak_bytes(&plan.steps, threads)) as u64, bytes_read.round() as u64);
    let mut lines = vec![format!(
        "plan: {} in {}, reading {}, {flops:.2e} operations, at most {} of {} in memory",
        counted(loops, "loop"),
        counted(stages, "stage"),
        format_bytes(bytes_read),
        format_bytes(peak_memory),
        format_bytes(plan.request.memory as u64),
    )];
    for (&array, argument) in
        plan.graph.arguments.iter().zip(arguments).filter(|(_, stored)| !stored.shape().is_empty())
    {
        let place = match argument {
            Stored::Memory(_) => "memory".into(),
            Stored::Source(source) => source
                .descriptor()
                .map_or(if plan.request.spread.is_some() { "the cluster" } else { "a spill" }.into(), |file| {
                    format!("{:?}", file.path)
                }),
        };
        lines.push(format!("input {}: {}, from {place}", name(&plan.graph, array), describe(&plan.graph[array])));
    }
    describe_steps(plan, &plan.steps, threads, "", &mut lines);
    if lines.len() > MOST_LINES {
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("... and {more} more lines"));
    }
    Explanation { text: lines.join("\n"), loops, peak_memory, bytes_read, flops, plans: vec![plan.clone()] }
}

/// The code of each distinct kernel: first those for devices, and then the host's, which is C if it is compiled, and
/// otherwise the IR that is interpreted.
pub(crate) fn sources(plan: &Plan) -> impl Iterator<Item = String> {
    let mut for_devices = Vec::new();
    for_each_stage(&plan.steps, 0, &mut |stage, _| {
        let Some(Offload { offer, nodes, .. }) = &stage.offload else { return };
        for source in stage.nodes.iter().filter_map(|node| Some(nodes.get(node)?.as_ref()?.source(offer.api.dialect())))
        {
            for_devices.extend((!for_devices.contains(&source)).then_some(source));
        }
    });
    for_devices.into_iter().chain(plan.routines.all.iter().map(|routine| {
        let compiled = match running_tier(plan, routine) {
            Tier::Native => Native::new(None).source(&routine.kernel, &routine.specialisation).ok(),
            Tier::Quick => Quick::default().source(&routine.kernel, &routine.specialisation).ok(),
            _ => None,
        };
        compiled.unwrap_or_else(|| routine.kernel.program().to_string())
    }))
}

/// Unless the native tier was asked for by name, the quick one stands in for a missing C compiler.
fn running_tier(plan: &Plan, routine: &Routine) -> Tier {
    match (plan.request.tier, routine.tier) {
        (Tier::Auto, Tier::Native) if !Native::has_compiler() => Tier::Quick,
        (_, tier) => tier,
    }
}

/// Whether the stage only finishes what a reduction has accumulated, as the division in a mean does, or only copies the
/// first values of an iteration.
fn is_part_of_another_loop(Plan { graph, storage, .. }: &Plan, stage: &Stage) -> bool {
    let nodes = || stage.nodes.iter().map(|&node| &graph[node]);
    let is_total = |input: &&ArrayId| {
        let producer = graph[**input].producer;
        storage.accumulates[producer.0] && stage.nodes.binary_search(&producer).is_err()
    };
    let totals = nodes().flat_map(|node| &node.inputs).filter(is_total).map(|&total| graph[total].volume());
    let is_within = |size: usize, node: &Node| {
        node.volume() <= size && node.inputs.iter().all(|&input| graph[input].volume() <= size)
    };
    totals.max().is_some_and(|size| nodes().all(|node| is_within(size, node)))
        || nodes().all(|node| matches!(node.work, Work::View(_) | Work::Store(Purpose::Carry(_))))
}

fn peak_bytes(steps: &[Step], threads: usize) -> usize {
    let peak = |step: &Step| match &step.kind {
        StepKind::Whole(_) => step.resident_bytes,
        StepKind::Stage(stage) => step.resident_bytes + stage.flow(threads).bytes,
        StepKind::Loop(_, body) => step.resident_bytes.max(peak_bytes(body, threads)),
    };
    steps.iter().map(peak).max().unwrap_or(0)
}

fn describe_steps(plan: &Plan, steps: &[Step], threads: usize, indent: &str, lines: &mut Vec<String>) {
    for step in steps {
        match &step.kind {
            StepKind::Whole(node)
                if matches!(plan.graph[*node].work, Work::Named(_) | Work::Serial(_) | Work::Turn) =>
            {
                lines.push(format!("{indent}{}", describe_node(plan, *node, None)));
            }
            StepKind::Whole(_) => {}
            StepKind::Stage(stage) => {
                let flow = stage.flow(threads);
                lines.push(format!("{indent}stage {}: {}", stage.number + 1, stage.name));
                lines.push(format!(
                    "{indent}  {} of {} in {}, {} at a time in {}; reads {}",
                    counted(stage.grid.step_count(), "tile"),
                    sizes(&stage.grid.tile),
                    counted(stage.tasks.count, "task"),
                    flow.lanes,
                    format_bytes(flow.bytes as u64),
                    format_bytes(stage.price.bytes_read as u64),
                ));
                let shown =
                    stage.nodes.iter().filter(|&&node| plan.storage.stored[node.0] || !is_file_view(&plan.graph, node));
                lines.extend(stage.offload.iter().map(|offload| format!("{indent}  {}", describe_offload(offload))));
                lines.extend(describe_spreading(plan, stage).map(|line| format!("{indent}  {line}")));
                for node in shown {
                    lines.push(format!("{indent}  {}", describe_node(plan, *node, Some(stage))));
                    lines.extend(stage.verdicts.get(node).map(|verdict| format!("{indent}    {verdict}")));
                }
            }
            StepKind::Loop(node, body) => {
                lines.push(format!("{indent}{}, each round:", describe_node(plan, *node, None)));
                describe_steps(plan, body, threads, &format!("{indent}  "), lines);
            }
        }
    }
}

/// It takes every file to be one that executors can read.
fn describe_spreading(plan: &Plan, stage: &Stage) -> Option<String> {
    let (graph, _) = (&plan.graph, plan.request.spread?);
    if !is_spread(plan, stage, &|_| Whereabouts::Shared) {
        return Some("on the driver: it is too small for a job".into());
    }
    let treatment = |array: ArrayId| match plan.places[array.0] {
        Some(Place::Memory) => "broadcast",
        _ if stage.read_at_will(graph).any(|read| read == array) => "read at will",
        _ => "split",
    };
    let arrays = stage.inputs(graph).into_iter().filter(|&array| !graph[array].shape.is_empty());
    let arrays = arrays.take(MOST_NAMES).map(|array| format!("; {} is {}", name(graph, array), treatment(array)));
    Some(format!("on the cluster{}", arrays.collect::<String>()))
}

fn describe_offload(offload: &Offload) -> String {
    format!(
        "tasks are drawn by {}{}, each fed by up to {} that may each hold {} on it",
        if offload.offer.has_host { "the host and " } else { "" },
        counted(offload.offer.count, "device"),
        counted(offload.feeders(), "thread"),
        format_bytes(offload.feeder_bytes as u64),
    )
}

fn describe_node(plan: &Plan, id: NodeId, stage: Option<&Stage>) -> String {
    let (graph, node) = (&plan.graph, &plan.graph[id]);
    let names = |arrays: &[ArrayId]| {
        let mut names: Vec<_> = arrays.iter().map(|&array| name(graph, array)).collect();
        names.dedup();
        if names.len() > MOST_NAMES {
            let more = names.drain(MOST_NAMES..).count();
            names.push(format!("{more} more"));
        }
        names.join(", ")
    };
    let mut line = format!("{} = {}({})", names(&node.outputs), kind(node), names(&node.inputs));
    let Some(stage) = stage else { return line };
    let _ = write!(line, ": {}", describe(&graph[node.outputs[0]]));
    if let Some(&routine) = plan.routines.of_node.get(&id) {
        line += match running_tier(plan, &plan.routines.all[routine]) {
            Tier::Native => ", native",
            Tier::Quick => ", quick",
            _ => ", interpreted",
        };
    }
    for input in paged(graph, &plan.places, id) {
        let _ = write!(line, ", reading {} by pages", name(graph, node.inputs[input]));
    }
    if let Some(piece) = stage.chunks.get(&id) {
        let cut = piece.iter().zip(&node.extents).filter(|(size, extent)| size < extent);
        let _ = write!(line, ", in pieces of {}", sizes(&cut.map(|(&size, _)| size).collect::<Vec<_>>()));
    }
    line + match plan.places[node.outputs[0].0] {
        Some(Place::Memory) if plan.storage.accumulates[id.0] => ", accumulated",
        _ if stage.in_place == Some(id) => ", in place",
        Some(Place::Memory) => ", kept in memory",
        Some(Place::File) => ", spilled",
        Some(Place::Sink(_)) => ", written",
        None => ", a tile at a time",
    }
}

fn is_file_view(graph: &Graph, node: NodeId) -> bool {
    let is_file =
        |&input: &ArrayId| matches!(graph.producer(input).work, Work::Argument(crate::request::Form::File(_)));
    matches!(graph[node].work, Work::View(_)) && graph[node].inputs.iter().all(is_file)
}

/// A file and its view go by one name.
fn name(graph: &Graph, array: ArrayId) -> String {
    let node = graph[array].producer;
    match graph[node].work {
        Work::Store(Purpose::Result(position, _)) => format!("result{}", position + 1),
        _ if is_file_view(graph, node) => name(graph, graph[node].inputs[0]),
        _ => format!("a{}", array.0),
    }
}

fn kind(node: &Node) -> &'static str {
    match node.work {
        Work::Pattern(_) if node.is_by_lines() => "reduce by lines",
        Work::Pattern(_) if node.is_keyed() => "group",
        Work::Pattern(_) if node.is_append() => "append",
        Work::Pattern(_) if node.is_scan() => "scan",
        Work::Pattern(_) if node.target().is_some() => "scatter",
        Work::Pattern(_) if node.reduced().next().is_some() => "reduce",
        Work::Pattern(_) | Work::Scalar(_) => "map",
        Work::Product(_) if node.is_symmetric() && !node.ragged.is_empty() => "symmetric sparse product",
        Work::Product(_) if !node.ragged.is_empty() => "sparse product",
        Work::Product(_) if node.is_symmetric() => "symmetric product",
        Work::Sparse(Sparse::Lines) => "lines",
        Work::Sparse(_) => "densify",
        Work::Rows(Sparse::Counts, _) => "count entries",
        Work::Rows(..) => "sparse product",
        Work::Turn => "turn",
        Work::Product(_) => "product",
        Work::Join(_) => "join",
        Work::View(_) => "view",
        Work::Store(_) | Work::Argument(_) | Work::Carried => "copy",
        Work::Runs(Named::FirstInBlock) => "distinct",
        Work::Runs(_) => "sort",
        Work::Merge(_) => "merge",
        Work::Best { .. } => "top",
        Work::Collect => "collect",
        Work::Named(named) => named.name(),
        Work::Serial(_) => "serial loop",
        Work::Loop(_) => "loop",
    }
}

/// Such as `map + symmetric product of 1000000 x 512`.
pub(super) fn stage_name(graph: &Graph, group: &Group) -> String {
    let mut kinds = Vec::new();
    for kind in group.nodes.iter().map(|&node| kind(&graph[node])) {
        if !(kinds.contains(&kind) || ["view", "copy"].contains(&kind)) {
            kinds.push(kind);
        }
    }
    let work = if kinds.is_empty() { "copy".into() } else { kinds.join(" + ") };
    let largest = &graph[largest_node(graph, &group.nodes)];
    let is_product = matches!(largest.work, Work::Product(_)) && largest.ragged.is_empty();
    format!("{work} of {}", sizes(if is_product { &graph[largest.inputs[0]].shape } else { largest.domain() }))
}

/// Such as `float32 1000000 x 512`.
pub(super) fn describe(array: &Array) -> String {
    if array.shape.is_empty() { array.dtype.to_string() } else { format!("{} {}", array.dtype, sizes(&array.shape)) }
}

pub(crate) fn sizes(shape: &[usize]) -> String {
    if shape.is_empty() { "1".into() } else { shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ") }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
