//! Large products, after Goto and van de Geijn's scheme.
//!
//! For each slab of rows and run of terms, the left operand is packed once and shared by all threads. Each task then
//! packs a block of the right operand that stays in its second-level cache, and sweeps the left panels past it. Only
//! the runs of terms bear on the result's bits, so tasks may be cut to suit the number of threads.

use girih_tile::{Result, Span};

use super::{Job, Shape};
use crate::Context;
use crate::matrix::{Matrix, Product, even_pieces, even_size, piece};
use crate::micro::{Ahead, Block, LINE, VECTORS};
use crate::workers::{Workspace, share};

/// Bytes in the terms of one row that are summed in registers, between updates of the output.
pub(crate) const RUN_BYTES: usize = 3072;
/// The most rows of the left operand that are packed at once. The right operand is packed again for each such slab.
const MOST_SLAB_ROWS: usize = 2048;
/// Up to this side, packing is so much of a symmetric product that one copy serves as both operands.
const ONE_COPY_SIDE: usize = 1024;
/// No instruction set keeps more than this in the second-level cache.
const MOST_CACHED_BYTES: usize = 512 << 10;
/// Bounds the time between checks for cancellation when the sums are short.
const MOST_TASK_COLUMNS: usize = 1536;
/// Panels that one task packs of the left operand.
const PANELS_PER_TASK: usize = 16;

pub(super) fn run(job: Job, context: &Context<'_>) -> Result<()> {
    let Shape { rows, columns, depth, size } = job.shape();
    let kernels = job.kernels;
    let run = even_size(depth, RUN_BYTES / size, 1);
    let slab_rows = even_size(rows, most_slab_rows(columns), kernels.columns());
    let one_copy = job.symmetric && rows <= ONE_COPY_SIDE;
    let left_width = if one_copy { kernels.columns() } else { kernels.rows };
    let task_panels = (kernels.cached_bytes / (run * size)).min(MOST_TASK_COLUMNS) / kernels.columns();
    let right_columns = (task_panels * kernels.columns()).min(columns.next_multiple_of(kernels.columns()));
    let right_bytes = if one_copy { 0 } else { right_columns * run * size };
    let mut workspace = Workspace::take(slab_rows * run * size, context)?;
    for slab in Span::new(0, rows).chunks(slab_rows) {
        // The slab's part of a symmetric product starts on the diagonal, so that its own diagonal is the same one.
        let wanted = Span::new(job.first_column(slab.start), columns);
        let product = job.product.with_rows(slab).with_columns(wanted);
        let tasks = cut_into_tasks(&Job { product, ..job }, task_panels, context.threads);
        for terms in even_pieces(depth, run, 1) {
            let job = Job { product: product.with_terms(terms), ..job };
            let left = Panels::new(workspace.address(), left_width, &job);
            pack_left(&job, &left, context)?;
            share(tasks.len(), right_bytes, context, &|index, memory| {
                let (rows, columns) = tasks[index];
                let right = if one_copy { left.from(columns.start) } else { pack_right(&job, columns, memory) };
                sweep(&job, rows, columns, &left, &right);
                Ok(())
            })?;
        }
    }
    Ok(())
}

pub(super) fn workspace_bytes(Shape { rows, columns, depth, size }: Shape, threads: usize) -> usize {
    let (run_bytes, padding) = (depth.min(RUN_BYTES / size) * size, VECTORS * LINE / size);
    let right = MOST_CACHED_BYTES.min((columns.min(MOST_TASK_COLUMNS) + padding) * run_bytes);
    ((rows.min(most_slab_rows(columns)) + padding) * run_bytes).saturating_add(threads.saturating_mul(right))
}

/// With few columns, packing the right operand again costs little beside packing the left, and saves memory.
fn most_slab_rows(columns: usize) -> usize {
    columns.saturating_mul(4).clamp(MOST_SLAB_ROWS / 4, MOST_SLAB_ROWS)
}

/// A packed operand: its first panel, which has a row for each term. The others follow.
struct Panels(Matrix);

impl Panels {
    fn new(memory: *mut u8, width: usize, job: &Job) -> Self {
        Self(Matrix::dense(memory, job.product.depth(), width, job.product.left.size))
    }

    /// The panels from the one that starts at column `first`.
    fn from(&self, first: usize) -> Self {
        Self(Matrix { data: self.0.data.wrapping_add(first * self.0.rows * self.0.size), ..self.0 })
    }
}

/// The rows and columns of each task. With several threads the tasks shrink towards the end, so that all threads end
/// together; they run from right to left, which does the same for the tasks that a diagonal cuts short.
fn cut_into_tasks(job: &Job, most_panels: usize, threads: usize) -> Vec<(Span, Span)> {
    let (Shape { rows, columns, .. }, width) = (job.shape(), job.kernels.columns());
    let mut panels = columns.div_ceil(width);
    let most_panels = even_size(panels, most_panels, 1);
    let bands = if threads == 1 { 1 } else { (4 * threads).div_ceil(panels) };
    let band_rows = rows.div_ceil(bands).next_multiple_of(width);
    let mut tasks = Vec::new();
    while panels > 0 {
        let count = if threads == 1 { panels } else { (panels * bands / (2 * threads)).max(2) };
        let first = panels.saturating_sub(count.min(most_panels));
        let span = Span::new(first * width, columns.min(panels * width));
        let wanted_rows = if job.symmetric { rows.min(span.end) } else { rows };
        tasks.extend(Span::new(0, wanted_rows).chunks(band_rows).map(|band| (band, span)));
        panels = first;
    }
    tasks
}

fn pack_left(job: &Job, panels: &Panels, context: &Context<'_>) -> Result<()> {
    let (left, width) = (job.product.left, panels.0.columns);
    let task_rows = PANELS_PER_TASK * job.kernels.columns();
    share(left.rows.div_ceil(task_rows), 0, context, &|index, _| {
        let rows = piece(left.rows, task_rows, index);
        // SAFETY: the workspace has room for the slab in whole panels, and each task fills panels of its own.
        unsafe { (job.kernels.pack)(panels.from(rows.start).0.data, &left.with_rows(rows).transposed(), width) };
        Ok(())
    })
}

fn pack_right(job: &Job, columns: Span, memory: *mut u8) -> Panels {
    let width = job.kernels.columns();
    // SAFETY: the memory is this thread's, and has room for the widest task in whole panels.
    unsafe { (job.kernels.pack)(memory, &job.product.right.with_columns(columns), width) };
    Panels::new(memory, width, job)
}

/// Computes one task. `left` holds all rows of the job, and `right` starts with the task's columns.
fn sweep(job: &Job, rows: Span, columns: Span, left: &Panels, right: &Panels) {
    let Job { product: Product { out, update, .. }, kernels, .. } = *job;
    let (depth, left_width, width) = (left.0.rows, left.0.columns, kernels.columns());
    let blocks_per_panel = columns.len().div_ceil(width) * (left_width / kernels.rows);
    let step = (left_width * left.0.size).div_ceil(blocks_per_panel).min(LINE / 4);
    let stream = following(job, rows, columns, blocks_per_panel * rows.len().div_ceil(left_width) * depth);
    let mut ahead = stream.unwrap_or(Ahead { address: left.0.data, step });
    for panel_rows in rows.chunks(left_width) {
        let left_panel = left.from(panel_rows.start).0.transposed();
        // The next left panel is in the last cache at best: it is fetched bit by bit while this one is used.
        if stream.is_none() {
            ahead.address = left.from(panel_rows.start + left_width).0.data;
        }
        for block_rows in panel_rows.chunks(kernels.rows) {
            let left = left_panel.with_rows(within(block_rows, panel_rows));
            let first = job.first_column(block_rows.start);
            let mut start = columns.start + first.saturating_sub(columns.start) / width * width;
            while start < columns.end {
                let (panel, right) = (Span { start, end: start + width }, right.from(start - columns.start).0);
                let part = Span { start: first.max(start).min(columns.end), end: columns.end.min(panel.end) };
                if part.is_empty() {
                    break;
                }
                let (kernel, count, wanted, right) = if part == panel {
                    let count = (columns.end - start) / width;
                    (kernels.across, count, Span { start, end: start + count * width }, right)
                } else {
                    (kernels.packed[kernels.vectors(part.len()) - 1], 1, part, right.with_columns(within(part, panel)))
                };
                let product = Product { out: out.with_rows(block_rows).with_columns(wanted), left, right, update };
                // SAFETY: the panels are padded to whole blocks, and no other task has this part of the output.
                unsafe { kernel(&Block { product, overlap: 0, ahead: ahead.advance(count * depth) }) }
                start += count * width;
            }
        }
    }
}

/// What follows the task's columns of the right operand, spread over so many terms, if those are one stretch of memory. A
/// small left operand stays in cache by itself, and is usually about to meet the next stretch.
fn following(job: &Job, rows: Span, columns: Span, terms: usize) -> Option<Ahead> {
    let right = job.product.right.with_columns(columns);
    let (column_bytes, is_small) =
        (right.rows * right.size, rows.len() * right.rows * right.size <= MOST_CACHED_BYTES / 4);
    let is_stretch = (right.row_stride, right.column_stride) == (right.size as isize, column_bytes as isize);
    let bytes = column_bytes * columns.len();
    (is_small && is_stretch)
        .then(|| Ahead { address: right.data.wrapping_add(bytes), step: bytes.div_ceil(terms).min(LINE / 4) })
}

/// `part`, counted from the start of `whole`.
fn within(part: Span, whole: Span) -> Span {
    Span { start: part.start - whole.start, end: part.end - whole.start }
}
