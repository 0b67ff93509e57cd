//! Long sums into a small output. Threads cannot share such an output, so they share the terms: the shape alone cuts
//! them into segments, whose float64 sums are added in order.

use girih_tile::Result;

use super::{Job, Shape};
use crate::matrix::{Matrix, piece};
use crate::workers::{Workspace, share};
use crate::{Context, Update};

/// The longest side of an output that counts as small.
const MOST_SIDE: usize = 128;
const FEWEST_TERMS: usize = 8192;
const MOST_SEGMENTS: usize = 32;
/// The most bytes in the sums of all segments.
const MOST_BYTES: usize = 1 << 20;

pub(super) fn run(job: Job, context: &Context<'_>) -> Result<()> {
    let Shape { rows, columns, depth, .. } = job.shape();
    if rows.max(columns) > MOST_SIDE || depth < 2 * FEWEST_TERMS {
        return job.run_unsegmented(context);
    }
    let bytes = rows * columns * size_of::<f64>();
    let segments = most_segments(depth).min(MOST_BYTES / bytes);
    let mut workspace = Workspace::take(segments * bytes, context)?;
    let stacked = Matrix::dense(workspace.address(), segments * rows, columns, size_of::<f64>());
    let sums = |segment| stacked.with_rows(piece(stacked.rows, rows, segment));
    share(segments, 0, context, &|segment, _| {
        let terms = piece(depth, depth.div_ceil(segments), segment);
        let product = job.product.with_terms(terms).overwriting(sums(segment));
        Job { product, ..job }.run_unsegmented(&context.at_most(1))
    })?;
    // SAFETY: the segments' sums are disjoint parts of the workspace, each of the output's shape, and all work on them
    // has ended.
    unsafe {
        (1..segments).for_each(|segment| (job.kernels.store)(&sums(0), &sums(segment), Update::Add));
        (job.kernels.store)(&job.product.out, &sums(0), job.product.update);
    }
    Ok(())
}

fn most_segments(depth: usize) -> usize {
    (depth / FEWEST_TERMS).min(MOST_SEGMENTS)
}

/// Covers the products up to `shape` that are cut into segments, given what one thread needs for a segment.
pub(super) fn workspace_bytes(shape: Shape, threads: usize, for_segment: impl Fn(Shape) -> usize) -> usize {
    let segments = most_segments(shape.depth);
    if segments < 2 {
        return 0;
    }
    let small = Shape { rows: shape.rows.min(MOST_SIDE), columns: shape.columns.min(MOST_SIDE), ..shape };
    let sums = MOST_BYTES.min(segments * small.rows * small.columns * size_of::<f64>());
    sums + threads.min(segments) * for_segment(small)
}
