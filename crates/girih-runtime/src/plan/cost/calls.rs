//! The price of one node on one box.

use girih_ir::Named;
use girih_kernels::ProductOutline;
use girih_tile::{DenseFile, Pages, Region, Traffic};

use super::{ACTION_SECONDS, FILE_READ, MEMORY_READ, Price, Pricer, Tally, volume};
use crate::demand::Call;
use crate::graph::{Merge, Node, Work};
use crate::named::Problem;
use crate::plan::{Place, paged};

const OPERATION_SECONDS: f64 = 0.2e-9;
/// In a loop that changes an array in place there are no vectors, and each step waits for the last one's reads.
const CHAINED_OPERATION_SECONDS: f64 = 4e-9;
/// To start an innermost loop.
const ROW_SECONDS: f64 = 4e-9;
/// One floating-point operation of a product, for each byte of its operands' type.
const FLOP_SECONDS: f64 = 2.5e-12;
const PACKED_BYTE_SECONDS: f64 = 0.12e-9;
/// To sort one element of one array.
const SORTED_SECONDS: f64 = 10e-9;
/// A product with a result this large can spread over threads by itself, all but [`SERIAL_SHARE`] of it.
const PARALLEL_PRODUCT_AREA: f64 = 256.0 * 256.0;
const SERIAL_SHARE: f64 = 0.05;

impl Pricer<'_> {
    /// Returns the bytes of its nested arrays, or of its workspace.
    pub(super) fn call(&self, call: &Call, price: &mut Price, tally: &mut Tally<'_>) -> f64 {
        let (before, bytes) = (price.seconds, self.work(call, price, tally));
        tally.usage.entry(call.node).or_default().seconds += tally.times * (price.seconds - before);
        bytes
    }

    fn work(&self, call: &Call, price: &mut Price, tally: &mut Tally<'_>) -> f64 {
        let (node, domain) = (&self.graph[call.node], &call.domain);
        price.calls += 1.0;
        for matrix in 0..node.ragged.len() {
            let most = &mut tally.usage.entry(call.node).or_default().most_entries[matrix];
            *most = call.entries[matrix].len().max(*most);
        }
        match node.work {
            Work::Pattern(ref pattern) => {
                let domain = &pattern.without_windows(domain);
                for input in paged(self.graph, self.places, call.node).map(|at| &self.graph[node.inputs[at]]) {
                    // Between walking the array once, and a page for each operation.
                    let share = input.volume() as f64 * volume(domain) / node.volume().max(1) as f64;
                    let pages = (share / f64::from(1 << Pages::SHIFT)).min(call.operations);
                    let bytes = pages * (input.dtype.size() << Pages::SHIFT) as f64;
                    price.seconds += FILE_READ.of(Traffic { bytes, pieces: pages });
                    price.bytes_read += bytes;
                }
                let longest = domain.iter().map(|span| span.len()).max().unwrap_or(1).max(1);
                let is_chain = node.pattern().is_some_and(|pattern| pattern.kernel.changes_in_place());
                let each = if is_chain { CHAINED_OPERATION_SECONDS } else { OPERATION_SECONDS };
                let seconds = each * call.operations + ROW_SECONDS * volume(domain) / longest as f64;
                price.seconds += seconds;
                price.longest_seconds = price.longest_seconds.max(seconds);
                price.flops += call.operations;
                tally.usage.entry(call.node).or_default().operations += tally.times * call.operations;
            }
            Work::Product(product) => {
                let outline @ ProductOutline { dtype, sizes, .. } = self.outline(product, call);
                let ([rows, columns, inner], size) = (sizes.map(|size| size as f64), dtype.size() as f64);
                let share = if outline.symmetric { 0.5 } else { 1.0 };
                let flops = share * 2.0 * rows * columns * inner;
                let moved = size * (rows + columns) * inner + share * 8.0 * rows * columns;
                let (seconds, flops) = match node.ragged.is_empty() {
                    true => (FLOP_SECONDS * size * flops + PACKED_BYTE_SECONDS * moved, flops),
                    false => (outline.seconds(), outline.flops()),
                };
                price.seconds += seconds;
                price.shared_seconds +=
                    if rows * columns >= PARALLEL_PRODUCT_AREA { (1.0 - SERIAL_SHARE) * seconds } else { 0.0 };
                price.flops += flops;
                price.add_product(outline);
            }
            Work::Join(_) => {
                price.seconds += MEMORY_READ.0 * volume(domain) * self.graph[node.outputs[0]].dtype.size() as f64;
            }
            Work::Named(named) => {
                let problem = Problem::of(named, node, self.graph);
                let operations = volume(domain) * problem.operations();
                price.seconds += OPERATION_SECONDS * operations + ACTION_SECONDS * volume(domain);
                price.flops += operations;
                return problem.workspace_bytes() as f64;
            }
            Work::Runs(named) => {
                let (arrays, length) = (node.inputs.len(), node.granule_along(domain.len() - 1));
                price.seconds += SORTED_SECONDS * arrays as f64 * volume(domain);
                return match named {
                    Named::FirstInBlock => girih_kernels::first_in_block_bytes(length),
                    _ => girih_kernels::sort_bytes(length),
                } as f64;
            }
            Work::Best { .. } | Work::Collect => {
                let seconds = OPERATION_SECONDS * volume(domain) + ROW_SECONDS * domain[0].len() as f64;
                price.seconds += seconds;
                price.longest_seconds = price.longest_seconds.max(seconds);
                if let (Work::Collect, [vectors @ .., _]) = (&node.work, &node.outputs[..]) {
                    let size: usize = vectors.iter().map(|&vector| self.graph[vector].dtype.size()).sum();
                    price.held_bytes += volume(domain) * size as f64;
                }
            }
            Work::Merge(merge) => return self.merge(node, merge, domain, price),
            Work::Sparse(sparse) => return self.sparse(sparse, 0, call, price, tally),
            Work::Rows(sparse, columns) => return self.sparse(sparse, columns, call, price, tally),
            _ => {}
        }
        call.nested_bytes
    }

    /// Returns the bytes of its workspace.
    fn merge(&self, node: &Node, Merge { run_length, fan, .. }: Merge, domain: &Region, price: &mut Price) -> f64 {
        let (last, arrays) = (domain.len() - 1, node.inputs.len());
        let (length, runs) = (domain[last].len(), fan.min(node.extents[last].div_ceil(run_length)) as f64);
        // Both ends of the box are searched for in every run.
        let pieces = volume(domain) / length as f64 * runs * (2.0 * (run_length as f64).log2() + arrays as f64);
        let element_bytes: usize = node.inputs.iter().map(|&input| self.graph[input].dtype.size()).sum();
        let traffic = Traffic { bytes: volume(domain) * element_bytes as f64, pieces };
        let is_spilled = self.places[node.inputs[0].0] == Some(Place::File);
        price.seconds += if is_spilled { FILE_READ } else { MEMORY_READ }.of(traffic);
        price.seconds += SORTED_SECONDS * arrays as f64 * volume(domain);
        price.longest_seconds = price.longest_seconds.max(SORTED_SECONDS * length as f64);
        price.bytes_read += if is_spilled { traffic.bytes } else { 0.0 };
        let reading = if is_spilled { DenseFile::WORKSPACE_BYTES } else { 0 };
        (length as f64 * 2.0 * element_bytes as f64) + (girih_kernels::sort_bytes(length) + reading) as f64
    }
}
