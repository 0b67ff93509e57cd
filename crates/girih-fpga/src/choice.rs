//! Picks each step's tile sizes and vector width, by the model.
//!
//! Both are picked for the design with everything switched on. So switching metapipelining off changes nothing but the
//! overlap and the buffers that it needs, and switching tiling off nothing but the tiles.

use std::collections::BTreeMap;

use girih_tile::{Error, Result};

use crate::Options;
use crate::expression::Axis;
use crate::misses::MissRates;
use crate::model::Model;
use crate::nests::{Nests, Side, Sink, Step};
use crate::tiling::{Part, Tiling, divided_up};
use crate::verilog::{Depth, burst_bytes};

/// Of the designs that are at most this much slower than the fastest, the smallest is taken.
const TOLERANCE: f64 = 1.03;
/// A lane takes about the area of so many bytes of buffer.
const LANE_BYTES: f64 = 2048.0;
/// The most combinations of sizes that are tried for each width.
const MOST_TRIALS: usize = 2000;
/// The model takes far longer over a step that has a cache.
const MOST_TRIALS_WITH_CACHES: usize = 64;

type Sizes = BTreeMap<Axis, i64>;

/// A tiling for each step. Each gets what it cannot do without, and an equal share of the rest of the budget.
pub fn choose(nests: &Nests, depths: &[Vec<Depth>], options: &Options) -> Result<Vec<Tiling>> {
    let full = Options { metapipelining: true, ..options.clone() };
    let least = |step: &Step, options: &Options| {
        Tiling::new(nests, step, smallest(nests, step), 1, options).bytes(nests, step, options)
    };
    let needed: f64 = nests.steps.iter().map(|step| least(step, options)).sum();
    if needed > options.on_chip_bytes as f64 {
        return Err(Error::MemoryLimit(format!(
            "the design needs at least {needed} bytes on the chip, and its budget is {}; raise `on_chip`, or shorten its nested \
             patterns, its tables of groups and the rows that it filters, which are not cut into tiles",
            options.on_chip_bytes
        )));
    }
    let (share, registers) =
        ((options.on_chip_bytes as f64 - needed) / nests.steps.len() as f64, nests.estimates(|_| None));
    let pick = |(step, depths): (&Step, &Vec<Depth>)| {
        let miss_rates = &MissRates::default();
        let model =
            Model { nests, step, depths, miss_rates, registers: &registers, options: &full, memory: &options.memory };
        let budget = least(step, options) + share;
        let (mut sizes, lanes) = best(&model, budget).unwrap_or((smallest(nests, step), 1));
        if !options.tiling {
            sizes = untiled(&model, lanes, budget);
        }
        Tiling::new(nests, step, sizes, lanes, options)
    };
    Ok(nests.steps.iter().zip(depths).map(pick).collect())
}

/// The rows of a filter are never cut.
fn smallest(nests: &Nests, step: &Step) -> Sizes {
    let last = step.last();
    let is_whole = |axis: &Axis| matches!(last.sink, Sink::Append { .. }) && last.kept.contains(axis);
    last.axes().map(|axis| (axis, nests.fixed_extent(axis).filter(|_| is_whole(&axis)).unwrap_or(1).max(1))).collect()
}

/// Whether going by tiles keeps the order of the reduced axes, where that matters.
fn is_legal(nests: &Nests, step: &Step, sizes: &Sizes) -> bool {
    let after_cut = step.last().reduced.iter().skip_while(|axis| sizes[axis] == 1).skip(1);
    !step.last().is_ordered()
        || after_cut.into_iter().all(|&axis| nests.fixed_extent(axis).is_some_and(|extent| extent <= sizes[&axis]))
}

fn best(model: &Model<'_>, budget: f64) -> Option<(Sizes, i64)> {
    let (Model { nests, step, options, .. }, mut found) = (*model, Vec::new());
    let mut choices: Vec<_> =
        smallest(nests, step).into_iter().map(|(axis, least)| (axis, sizes_for(model, axis, least, budget))).collect();
    let has_caches = step.pipes.iter().any(|pipe| nests.cached(pipe).next().is_some());
    let most = if has_caches { MOST_TRIALS_WITH_CACHES } else { MOST_TRIALS };
    while choices.iter().map(|(_, own)| own.len() as f64).product::<f64>() > most as f64 {
        let (_, longest) = choices.iter_mut().max_by_key(|(_, own)| own.len())?;
        // The greatest stays for as long as any other than the least does.
        let last = longest.pop().filter(|_| longest.len() > 1);
        *longest = longest.iter().copied().step_by(2).chain(last).collect();
    }
    let mut trials = vec![Sizes::new()];
    for (axis, own) in choices {
        let extended = |sizes: &Sizes| {
            own.iter().map(|&size| sizes.clone().into_iter().chain([(axis, size)]).collect()).collect::<Vec<_>>()
        };
        trials = trials.iter().flat_map(extended).collect();
    }
    for sizes in trials.into_iter().filter(|sizes| is_legal(nests, step, sizes)) {
        for lanes in (0..=options.most_lanes.ilog2()).map(|power| 1 << power) {
            let tiling = Tiling::new(nests, step, sizes.clone(), lanes, options);
            let bytes = tiling.bytes(nests, step, options);
            if bytes > budget || lanes > 1 && tiling.pipes.iter().all(|pipe| pipe.count < lanes) {
                break;
            }
            let area = bytes + LANE_BYTES * tiling.pipes.iter().map(|pipe| pipe.count as f64).sum::<f64>();
            found.push((model.cycles(&tiling), area, sizes.clone(), lanes));
        }
    }
    let fastest = found.iter().map(|own| own.0).reduce(f64::min)?;
    let (_, _, sizes, lanes) =
        found.into_iter().filter(|own| own.0 <= fastest * TOLERANCE).min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((sizes, lanes))
}

/// Powers of two, and sizes that cut the extent evenly, from the least up.
fn sizes_for(model: &Model<'_>, axis: Axis, least: i64, budget: f64) -> Vec<i64> {
    let extent = model.nests.graph.length(model.nests.extents[axis], model.registers).clamp(1, i32::MAX.into());
    let most = model.nests.fixed_extent(axis).map_or((extent as u64).next_power_of_two() as i64, |_| extent);
    let mut sizes: Vec<_> =
        (0..31).map(|power| 1 << power).chain((1..=3).map(|parts| divided_up(extent, parts))).collect();
    sizes.retain(|&size| least < size && size <= most && size as f64 <= budget);
    sizes.push(least);
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// One index at a time, but for a burst along the one axis that gains most by it.
fn untiled(model: &Model<'_>, lanes: i64, budget: f64) -> Sizes {
    let (Model { nests, step, options, .. }, least) = (*model, smallest(model.nests, model.step));
    let mut trials = vec![least.clone()];
    for (&axis, &first) in &least {
        let sizes = sizes_for(model, axis, first, budget).into_iter();
        trials.extend(sizes.map(|size| least.clone().into_iter().chain([(axis, size)]).collect()));
    }
    let cycles = |sizes: &Sizes| {
        let tiling = Tiling::new(nests, step, sizes.clone(), lanes, options);
        let moved = || tiling.loads.iter().chain(&tiling.stores).map(|&part| &tiling.parts[part]);
        let is_burst = |part: &Part| {
            let grows = |side: &Side| side.axes().any(|axis| sizes.get(&axis) > least.get(&axis));
            let bytes = part.sides.last().map_or(0.0, |side| tiling.length_of(side) as f64)
                * nests.arrays[part.array].dtype.size() as f64;
            !part.sides.iter().rev().skip(1).any(grows)
                && (bytes <= burst_bytes(options) as f64 || !part.sides.iter().any(grows))
        };
        let fits = is_legal(nests, step, sizes) && tiling.bytes(nests, step, options) <= budget;
        if fits && moved().all(is_burst) { model.cycles(&tiling) } else { f64::INFINITY }
    };
    trials.into_iter().min_by(|a, b| cycles(a).total_cmp(&cycles(b))).expect("the least sizes are among them")
}
