//! The cost model: the time and the memory of one pass.
//!
//! The rates are those of one ordinary core and a warm disk. They only rank tilings against each other. They are
//! constants, not measurements of the machine, so that a plan and the bits of its results never depend on timing.

mod calls;
mod sparse;

use girih_ir::{IndexClass, IndexUse};
use girih_kernels::ProductOutline;
use girih_tile::{CACHE_LINE, Decoding, DenseFile, Order, Region, SPARE_ELEMENTS, Span, Traffic};
use rustc_hash::FxHashMap;

use super::{Place, Storage};
use crate::demand::{Action, Call, Chunks, Demand, Goals, Pass};
use crate::graph::{ArrayId, Graph, NodeId, Purpose, Scalars, Work};
use crate::request::{Form, Wish};

const ACTION_SECONDS: f64 = 2e-6;
/// For each byte that an element may take as text.
const ENCODED_BYTE_SECONDS: f64 = 1.2e-9;
/// The most that a byte of a temporary tile loses by not being in cache, which it begins to from [`CACHE_BYTES`].
const UNCACHED_BYTE_SECONDS: f64 = 0.25e-9;
const CACHE_BYTES: f64 = 512e3;

/// Seconds for a byte, and for each separate stretch of storage.
struct Rate(f64, f64);

const MEMORY_READ: Rate = Rate(0.1e-9, 60e-9);
const MEMORY_WRITE: Rate = Rate(0.3e-9, 60e-9);
const FILE_READ: Rate = Rate(0.5e-9, 4e-6);
const FILE_WRITE: Rate = Rate(1.5e-9, 10e-6);

impl Rate {
    fn of(&self, traffic: Traffic) -> f64 {
        self.0 * traffic.bytes + self.1 * traffic.pieces
    }
}

#[derive(Clone, Default)]
pub(crate) struct Price {
    pub seconds: f64,
    /// The part of that spent on stored arrays, outside any piece.
    fetch_seconds: f64,
    /// The part that tiles lose by not being in cache.
    pub uncached_seconds: f64,
    /// The part that other threads can share without another task.
    pub shared_seconds: f64,
    /// The longest call of a pattern, which cannot be interrupted.
    pub longest_seconds: f64,
    /// From files.
    pub bytes_read: f64,
    pub flops: f64,
    /// The number of calls, by which progress is counted.
    pub calls: f64,
    /// The memory that running takes, with one thread to a product.
    pub bytes: f64,
    /// The memory for boxes that wait to be written.
    pub held_bytes: f64,
    /// The memory that a step takes on a device.
    pub device_bytes: f64,
    products: Vec<ProductOutline>,
}

/// How much a stage does of one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// Elements of each output; for a file that must be decoded, those decoded.
    pub volume: f64,
    pub operations: f64,
    /// That its calls take on one core.
    pub seconds: f64,
    /// The most entries that one call takes of each sparse matrix.
    pub most_entries: [usize; 2],
}

impl Price {
    /// Adds the time and the work of `other`, `times` over; but not its memory.
    pub fn add(&mut self, other: &Self, times: f64) {
        self.seconds += times * other.seconds;
        self.uncached_seconds += times * other.uncached_seconds;
        self.shared_seconds += times * other.shared_seconds;
        self.longest_seconds = self.longest_seconds.max(other.longest_seconds);
        self.bytes_read += times * other.bytes_read;
        self.flops += times * other.flops;
        self.calls += times * other.calls;
        other.products.iter().for_each(|product| self.add_product(*product));
    }

    /// The price of this share of a stage's steps, each of which needs the memory that it did.
    pub fn of_share(&self, share: f64) -> Self {
        let Self { bytes, held_bytes, device_bytes, .. } = *self;
        let mut price = Self { bytes, held_bytes, device_bytes, ..Self::default() };
        price.add(self, share);
        price
    }

    pub fn has_products(&self) -> bool {
        !self.products.is_empty()
    }

    /// The most workspace that one of the products takes.
    pub fn workspace_bytes(&self, threads: usize) -> usize {
        self.products.iter().map(|product| product.workspace_bytes(threads)).max().unwrap_or(0)
    }

    fn add_product(&mut self, product: ProductOutline) {
        if !self.products.contains(&product) {
            self.products.push(product);
        }
    }
}

pub(super) struct Pricer<'a> {
    pub graph: &'a Graph,
    pub storage: &'a Storage,
    pub places: &'a [Option<Place>],
    pub scalars: &'a Scalars,
}

/// Collects [`Usage`], with each pass counted `times` over.
pub(super) struct Tally<'a> {
    pub usage: &'a mut FxHashMap<NodeId, Usage>,
    pub times: f64,
}

impl Pricer<'_> {
    /// The price of a step.
    pub fn step(&self, goals: &Goals, chunks: &Chunks, tally: Tally<'_>) -> Price {
        let demand = self.demand(chunks);
        let mut price = self.pass(&demand, &demand.pass(goals), tally, true);
        price.bytes += price.workspace_bytes(1) as f64;
        price
    }

    /// Whether to store a local node that would otherwise be computed `repeats` times.
    pub fn is_worth_storing(&self, node: NodeId, repeats: f64, resident: bool, reads_are_shared: bool) -> bool {
        let (chunks, usage) = (&Chunks::default(), &mut FxHashMap::default());
        let demand = self.demand(chunks);
        let whole = Region::whole(&self.graph[node].extents).select(&self.graph[node].kept);
        let mut pass = demand.pass(&Goals { emits: vec![(node, whole)], updates: Vec::new() });
        pass.emits.clear();
        let once = self.pass(&demand, &pass, Tally { usage, times: 1.0 }, false);
        let (write, read) = if resident { (MEMORY_WRITE, MEMORY_READ) } else { (FILE_WRITE, FILE_READ) };
        let storing = self.graph.output_bytes(node) as f64 * (write.0 + repeats * read.0) + 20.0 * ACTION_SECONDS;
        // The margin favours recomputing, which leaves memory and disk free.
        let shared = if reads_are_shared { once.fetch_seconds } else { 0.0 };
        (repeats - 1.0) * (once.seconds - shared) - shared > 1.5 * storing
    }

    pub fn demand<'a>(&'a self, chunks: &'a Chunks) -> Demand<'a> {
        let Self { graph, storage, scalars, .. } = *self;
        Demand { graph, stored: &storage.stored, chunks, scalars, running: None }
    }

    fn pass(&self, demand: &Demand<'_>, pass: &Pass, mut tally: Tally<'_>, minds_cache: bool) -> Price {
        let graph = self.graph;
        let mut price = Price::default();
        // A pass keeps its tiles to its end. Beside them, one action at a time needs memory of its own.
        let (mut tiles, mut passing) = (0.0, 0.0f64);
        let tile_bytes = |array: ArrayId, region: &Region| match pass.emit_of(array, region) {
            Some(_) => 0.0,
            None => volume(region) * graph[array].dtype.size() as f64,
        };
        let outputs = |id: NodeId, domain: &Region, tally: &mut Tally<'_>| {
            let (node, region) = (&graph[id], domain.select(&graph[id].kept));
            tally.usage.entry(id).or_default().volume += tally.times * volume(&graph[node.outputs[0]].widened(&region));
            let is_view = matches!(node.work, Work::View(_) | Work::Store(_));
            if is_view {
                0.0
            } else {
                node.outputs.iter().map(|&array| tile_bytes(array, &graph[array].widened(&region))).sum()
            }
        };
        for action in &pass.actions {
            price.seconds += ACTION_SECONDS;
            match action {
                Action::Fetch(array, region) => {
                    let before = price.seconds;
                    let (bytes, workspace) = self.fetch(*array, region, &mut price, &mut tally);
                    price.seconds = before + (price.seconds - before) * self.walked_share(pass, *array, region);
                    price.fetch_seconds += price.seconds - before;
                    (tiles, passing) = (tiles + bytes, passing.max(workspace));
                }
                Action::Mirror(array, region) => {
                    tally.usage.entry(graph[*array].producer).or_default().volume += tally.times * volume(region);
                    if pass.copies_mirror(graph, *array) {
                        tiles += tile_bytes(*array, region);
                        price.seconds += MEMORY_WRITE.0 * volume(region) * graph[*array].dtype.size() as f64;
                    }
                }
                Action::Compute(call) => {
                    tiles += outputs(call.node, &call.domain, &mut tally);
                    passing = passing.max(self.call(call, &mut price, &mut tally));
                }
                Action::Chunked(node, domain) => {
                    tiles += outputs(*node, domain, &mut tally);
                    let array = graph[*node].outputs[0];
                    let is_widened = graph.accumulator_dtype(array) != graph[array].dtype;
                    let wide = if is_widened { 8.0 * volume(&domain.select(&graph[*node].kept)) } else { 0.0 };
                    passing = passing.max(wide + self.pieces(demand, *node, domain, &mut price, &mut tally));
                }
            }
        }
        for call in &pass.updates {
            price.seconds += ACTION_SECONDS;
            passing = passing.max(self.call(call, &mut price, &mut tally));
        }
        for (node, domain) in &pass.chunked_updates {
            passing = passing.max(self.pieces(demand, *node, domain, &mut price, &mut tally));
        }
        let collected_bytes = price.held_bytes;
        for emit in &pass.emits {
            let array = &graph[emit.array];
            let traffic = Traffic::of_runs(array.dtype, &array.shape, Order::RowMajor, &emit.region);
            let work = &graph.producer(emit.array).work;
            let is_resident = self.places[emit.array.0] == Some(Place::Memory)
                || matches!(work, Work::Store(Purpose::Result(_, Wish::Sink { is_direct: true, .. })));
            price.seconds += if is_resident { MEMORY_WRITE } else { FILE_WRITE }.of(traffic);
            // A task of a cluster has nowhere to compute its boxes in place.
            price.held_bytes += if is_resident && self.storage.spread.is_none() { 0.0 } else { traffic.bytes };
            if let Work::Store(Purpose::Result(_, Wish::Sink { encoded_bytes: each @ 1.., .. })) = *work {
                price.seconds += ENCODED_BYTE_SECONDS * volume(&emit.region) * each as f64;
                price.held_bytes += (volume(&emit.region) + SPARE_ELEMENTS as f64) * each as f64;
            }
        }
        if minds_cache {
            // Room is kept for all that might be collected, but little of it is usually touched.
            let temporary = tiles + price.held_bytes - collected_bytes + self.reread_bytes(pass);
            let lost = temporary * UNCACHED_BYTE_SECONDS * ((temporary / CACHE_BYTES).log2() / 6.0).clamp(0.0, 1.0);
            (price.seconds, price.uncached_seconds) = (price.seconds + lost, price.uncached_seconds + lost);
        }
        Price { bytes: tiles + passing, ..price }
    }

    /// Returns the most bytes that one of them takes.
    fn pieces(
        &self,
        demand: &Demand<'_>,
        node: NodeId,
        domain: &Region,
        price: &mut Price,
        tally: &mut Tally<'_>,
    ) -> f64 {
        let bytes = demand.typical_pieces(node, domain).into_iter().map(|(piece, times)| {
            let piece = self.pass(demand, &piece, Tally { usage: tally.usage, times: tally.times * times }, true);
            price.add(&piece, times);
            piece.bytes
        });
        bytes.fold(0.0, f64::max)
    }

    /// The size of the boxes in memory that several kernels of a pass go through, one after another.
    fn reread_bytes(&self, pass: &Pass) -> f64 {
        let mut readers = FxHashMap::<ArrayId, (NodeId, bool)>::default();
        for call in pass.calls().filter(|call| self.graph[call.node].pattern().is_some()) {
            for (input, _) in call.inputs(self.graph) {
                let (first, several) = readers.entry(input).or_insert((call.node, false));
                *several |= *first != call.node;
            }
        }
        let bytes = |action: &Action| match action {
            Action::Fetch(array, region)
                if self.places[array.0] == Some(Place::Memory) && readers.get(array).is_some_and(|read| read.1) =>
            {
                self.walked_share(pass, *array, region) * volume(region) * self.graph[*array].dtype.size() as f64
            }
            _ => 0.0,
        };
        pass.actions.iter().map(bytes).sum()
    }

    /// The share of a box that a pass goes through. Segments and gathers are given all of an array in memory, but read
    /// only their own part.
    fn walked_share(&self, pass: &Pass, array: ArrayId, region: &Region) -> f64 {
        if self.places[array.0] != Some(Place::Memory)
            || volume(region) < CACHE_BYTES
            || *region != self.graph[array].whole()
        {
            return 1.0;
        }
        let share = |call: &Call| {
            let node = &self.graph[call.node];
            let position = node.inputs.iter().position(|&input| input == array)?;
            let read = call.inputs(self.graph).find(|&(input, _)| input == array).map(|(_, read)| volume(read));
            let uses =
                node.pattern().filter(|_| node.ragged.is_empty()).and_then(|own| own.kernel.index_uses().get(position));
            let follows_data = |index: Option<&IndexUse>| index.is_some_and(|index| index.class != IndexClass::Affine);
            let Some(uses) = uses.filter(|uses| follows_data(uses.first())) else {
                return Some(read.filter(|&read| read > 0.0).map_or(1.0, |read| read / volume(region)));
            };
            // An operation brings in at most one cache line, or one element of a row that is read along.
            let elements = if follows_data(uses.last()) { CACHE_LINE / self.graph[array].dtype.size() } else { 1 };
            let most = call.operations * elements as f64 / volume(region);
            Some(most.min(volume(&call.domain) / node.volume().max(1) as f64))
        };
        pass.calls().filter_map(share).reduce(f64::max).unwrap_or(1.0)
    }

    /// Returns the bytes of the tile, and of the workspace for reading it.
    fn fetch(&self, id: ArrayId, region: &Region, price: &mut Price, tally: &mut Tally<'_>) -> (f64, f64) {
        let array = &self.graph[id];
        if self.places[id.0] == Some(Place::Memory) {
            let order = self.storage.arrangement(self.graph, id).slowest_first;
            let shape = array.whole().select(&order).shape();
            price.seconds +=
                MEMORY_READ.of(Traffic::of_runs(array.dtype, &shape, Order::RowMajor, &region.select(&order)));
            return (0.0, 0.0);
        }
        let (order, workspace, decoded) = match &self.graph.producer(id).work {
            Work::Argument(Form::File(access)) => {
                (access.order, access.workspace_bytes, access.decoding.as_ref().map(|how| (how, access.stored_bytes)))
            }
            _ => (Order::RowMajor, DenseFile::WORKSPACE_BYTES, None),
        };
        if let Some((decoding, stored_bytes)) = decoded {
            let share = decoded_share(decoding, &array.shape, region);
            tally.usage.entry(array.producer).or_default().volume += tally.times * share * volume(&array.whole());
            price.seconds += 1e-6 * decoding.microseconds as f64 * share + FILE_READ.1;
            price.bytes_read += stored_bytes as f64 * share;
        } else {
            let traffic = Traffic::of_read(array.dtype, &array.shape, order, region);
            price.seconds += FILE_READ.of(traffic);
            price.bytes_read += traffic.bytes;
        }
        (volume(region) * array.dtype.size() as f64, workspace as f64)
    }
}

/// The share of an array that is decoded for a box of this size, on average over a grid of such boxes.
fn decoded_share(decoding: &Decoding, shape: &[usize], region: &Region) -> f64 {
    let along = |((span, &chunk), &extent): ((&Span, &usize), &usize)| {
        let (length, chunk) = (span.len(), chunk.max(1));
        let decoded = match decoding.is_regular {
            _ if chunk >= extent => extent,
            true if length.is_multiple_of(chunk) || chunk.is_multiple_of(length) => length.max(chunk),
            true => length + chunk - 1,
            false => length + chunk / 2,
        };
        decoded.min(extent) as f64 / extent as f64
    };
    region.iter().zip(&decoding.chunk).zip(shape).map(along).product()
}

/// As a float, which does not overflow.
pub(super) fn volume(region: &Region) -> f64 {
    region.iter().map(|span| span.len() as f64).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_a_stage_still_has_boxes_to_write() {
        let price = Price { seconds: 8.0, bytes: 100.0, held_bytes: 50.0, ..Price::default() }.of_share(0.25);
        assert_eq!((price.seconds, price.bytes, price.held_bytes), (2.0, 100.0, 50.0));
    }
}
