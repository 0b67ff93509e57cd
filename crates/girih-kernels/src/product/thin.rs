//! Products with a narrow output. Each element of the large operand is used only a few times, so memory sets the pace:
//! that operand is read once, in place, and prefetched while the arithmetic goes on.

use girih_tile::{Result, Span};

use super::{Job, Shape};
use crate::Context;
use crate::matrix::{Matrix, Product, piece};
use crate::micro::{Ahead, Block, DOT_ROWS, LINE, VECTORS, triangle_blocks};
use crate::workers::share;

/// The longest side of an output that is computed in one strip.
const SMALL_SIDE: usize = 64;
/// The most columns of a tall output.
const TALL_COLUMNS: usize = 128;
/// The most rows of a wide output.
const WIDE_ROWS: usize = 16;
/// The most elements in the output of a strip.
const STRIP_AREA: usize = 32 << 10;
/// The most rows in a strip: enough to pay for copying the right operand again.
const STRIP_ROWS: usize = 512;
/// The most columns in a strip of a wide output: long streams, but sums that stay in cache.
const STRIP_COLUMNS: usize = 4096;
/// The most terms that are summed in the operands' precision.
const MOST_RUN: usize = 1024;
/// The most bytes of an operand that are copied for one run of terms.
const COPIED_BYTES: usize = 256 << 10;
/// The most bytes that a run of terms reads over and over, if they are to stay in the first-level cache.
const NEAR_BYTES: usize = 24 << 10;
/// The same for the triangle's kernel, whose runs cost so little to start that the next can share that cache.
const TRIANGLE_BYTES: usize = 16 << 10;
/// The fewest terms in one of its runs.
const TRIANGLE_RUN: usize = 48;
/// Rows of a wide operand that are read side by side; the processor's prefetcher follows no more streams.
const WIDE_RUN: usize = 16;
/// The least distance at which memory is prefetched.
const AHEAD_BYTES: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Few columns. The left operand's elements are broadcast, so it may have any strides.
    Tall,
    /// Few rows. The right operand's rows are contiguous, and are loaded as vectors.
    Wide,
    /// Too few columns to fill a vector, which lies along the sums instead.
    Dots,
}

pub(super) struct Plan {
    /// The job as it was given, or transposed.
    job: Job,
    form: Form,
    /// Terms that are summed in registers.
    run: usize,
    /// Rows, or columns of a wide output, in a task. Only this depends on the number of threads.
    strip: usize,
    /// Bytes in the copy of each operand for a run of terms, or zero if it is read in place.
    left_bytes: usize,
    right_bytes: usize,
    /// Bytes in a strip's float64 totals, or zero if the runs are added straight to the output.
    totals_bytes: usize,
}

/// The form that suits a job, and the product turned the way in which that form reads it.
fn choose(job: &Job) -> Option<(Form, Product)> {
    let (given, lanes, depth) = (job.product, job.kernels.lanes, job.product.depth());
    let turned = given.out.rows < given.out.columns;
    let tall = if turned { given.transposed() } else { given };
    let (long, short) = (tall.out.rows, tall.out.columns);
    let along_sums = tall.left.has_contiguous_rows() && depth > 1;
    let across_sums = tall.left.transposed().has_contiguous_rows() && long >= lanes && !along_sums;
    if short <= (lanes / 2).max(1) && depth >= 16 * short && !across_sums {
        Some((Form::Dots, tall))
    } else if long <= SMALL_SIDE && (short > WIDE_ROWS || job.symmetric || depth <= SMALL_SIDE) {
        Some((Form::Tall, given))
    } else if job.symmetric {
        None
    } else if across_sums && short <= WIDE_ROWS && (turned || depth > WIDE_RUN) {
        Some((Form::Wide, tall.transposed()))
    } else {
        // A turned output is stored element by element, which only long sums make up for.
        let pays = short <= WIDE_ROWS || (short <= TALL_COLUMNS && along_sums);
        (pays && (!turned || depth >= SMALL_SIDE.max(4 * short))).then_some((Form::Tall, tall))
    }
}

impl Plan {
    /// Returns `None` if both operands are worth packing.
    pub fn new(job: Job, threads: usize) -> Option<Self> {
        let (form, product) = choose(&job)?;
        let job = Job { product, ..job };
        let (Shape { rows, columns, depth, size }, Product { out, left, right, .. }) = (job.shape(), product);
        let padded_columns = job.kernels.vectors(columns) * job.kernels.lanes;
        let (most_run, copied_rows, copied_columns) = match form {
            Form::Tall => {
                let in_place = right.has_contiguous_rows() && columns >= job.kernels.lanes && rows <= SMALL_SIDE;
                let most_run = if in_place && job.symmetric && job.kernels.triangle.is_some() {
                    (TRIANGLE_BYTES / (size * rows)).max(TRIANGLE_RUN).next_multiple_of(4)
                } else if rows <= SMALL_SIDE {
                    (NEAR_BYTES / (size * if job.symmetric { rows } else { rows + columns })).max(SMALL_SIDE)
                } else {
                    // The other operand streams through the same cache.
                    (job.kernels.cached_bytes / 2).min(COPIED_BYTES) / (padded_columns * size)
                };
                (most_run, 0, if in_place { 0 } else { padded_columns })
            }
            Form::Wide => ((NEAR_BYTES / (columns * size)).max(WIDE_RUN), 0, 0),
            Form::Dots => {
                let copied = |operand: Matrix, count| if operand.has_contiguous_rows() { 0 } else { count };
                (MOST_RUN, copied(left, DOT_ROWS), copied(right.transposed(), columns))
            }
        };
        let run = depth.min(most_run).min(MOST_RUN);
        let (length, breadth, most_strip, unit) = match form {
            Form::Wide => (columns, rows, STRIP_COLUMNS, job.kernels.columns()),
            Form::Tall => (rows, columns, STRIP_ROWS, job.kernels.rows),
            Form::Dots => (rows, columns, STRIP_ROWS, DOT_ROWS),
        };
        let fair_share = length.div_ceil(threads).max(SMALL_SIDE).next_multiple_of(unit);
        let strip = fair_share.min(most_strip.min(STRIP_AREA / breadth) / unit * unit);
        let scattered = !out.has_contiguous_rows() && depth > run && form == Form::Wide;
        let needs_totals = scattered || (out.size < size_of::<f64>() && depth > MOST_RUN);
        let [left_bytes, right_bytes] = [copied_rows, copied_columns].map(|n| (n * run * size).next_multiple_of(LINE));
        let totals_bytes = if needs_totals { strip.min(length) * breadth * size_of::<f64>() } else { 0 };
        Some(Self { job, form, run, strip, left_bytes, right_bytes, totals_bytes })
    }

    pub fn run(&self, context: &Context<'_>) -> Result<()> {
        let product = self.job.product;
        let length = if self.form == Form::Wide { product.out.columns } else { product.out.rows };
        let copies_bytes = self.left_bytes + self.right_bytes;
        share(length.div_ceil(self.strip), copies_bytes + self.totals_bytes, context, &|index, memory| {
            let span = piece(length, self.strip, index);
            let strip = if self.form == Form::Wide { product.with_columns(span) } else { product.with_rows(span) };
            if self.totals_bytes == 0 {
                return self.run_strip(strip, memory, context);
            }
            let Matrix { rows, columns, .. } = strip.out;
            let totals = Matrix::dense(memory.wrapping_add(copies_bytes), rows, columns, size_of::<f64>());
            self.run_strip(strip.overwriting(totals), memory, context)?;
            // SAFETY: the totals are in this thread's memory, and no other task has this strip of the output.
            unsafe { (self.job.kernels.store)(&strip.out, &totals, strip.update) };
            Ok(())
        })
    }

    /// `memory` is this thread's, and has room for the copies of the right operand and of the left.
    fn run_strip(&self, strip: Product, memory: *mut u8, context: &Context<'_>) -> Result<()> {
        for terms in Span::new(0, strip.depth()).chunks(self.run) {
            context.cancellation.check()?;
            let mut part = strip.with_terms(terms);
            if self.right_bytes > 0 {
                part.right = self.copy(part.right, memory);
            }
            match self.form {
                Form::Tall => self.sweep_tall(part),
                Form::Wide => self.sweep_wide(part),
                Form::Dots => self.sweep_dots(part, memory.wrapping_add(self.right_bytes)),
            }
        }
        Ok(())
    }

    /// Copies an operand that has a row for each term into the layout that the form's kernel loads.
    fn copy(&self, operand: Matrix, memory: *mut u8) -> Matrix {
        let (Matrix { rows, columns, size, .. }, kernels) = (operand, self.job.kernels);
        let width = if self.form == Form::Dots { 1 } else { kernels.vectors(columns) * kernels.lanes };
        // SAFETY: the plan set this much of the thread's memory aside.
        unsafe { (kernels.pack)(memory, &operand, width) };
        match self.form {
            Form::Dots => Matrix::dense(memory, columns, rows, size).transposed(),
            _ => Matrix { columns, ..Matrix::dense(memory, rows, width, size) },
        }
    }

    fn sweep_tall(&self, part: Product) {
        let (Matrix { rows, columns, .. }, kernels, height) = (part.out, self.job.kernels, self.job.kernels.rows);
        // Laid out from the bottom right corner, the blocks of a triangle are ragged only in its first few rows.
        let from_corner = self.job.symmetric && self.right_bytes == 0;
        let shift = if from_corner { rows.next_multiple_of(height) - rows } else { 0 };
        // Those rows are then all that the triangle's own kernel leaves.
        let triangle = kernels.triangle.filter(|_| from_corner);
        let corner = Span::new(if triangle.is_some() { rows % kernels.lanes } else { rows }, rows);
        let bands = || {
            let shifted = Span::new(0, corner.start + shift).chunks(height);
            shifted.map(|band| Span::new(band.start.saturating_sub(shift), band.end - shift))
        };
        let wanted = |row: usize| {
            let from_end = || columns.saturating_sub(kernels.vectors(columns - row) * kernels.lanes);
            Span::new(if from_corner { from_end() } else { self.job.first_column(row) }, columns)
        };
        let mut ahead = if rows > SMALL_SIDE {
            let terms = self.block_count(wanted(0)) * part.depth();
            self.look_ahead(part.left.with_rows(Span::new(0, height)), terms)
        } else if self.job.product.depth() > self.run {
            let in_bands: usize = bands().map(|band| self.block_count(wanted(band.start))).sum();
            let in_corner = triangle_blocks(kernels.vectors(corner.len())) * (kernels.lanes / height);
            let terms = (in_bands + in_corner) * part.depth();
            let wider = if rows > columns || self.right_bytes > 0 { part.left.transposed() } else { part.right };
            self.look_ahead(wider, terms)
        } else {
            Ahead::idle(&part.left)
        };
        for block_rows in bands() {
            for block_columns in self.column_blocks(wanted(block_rows.start)) {
                self.multiply_block(part.with_rows(block_rows).with_columns(block_columns), &mut ahead);
            }
        }
        if let Some(triangle) = triangle {
            // SAFETY: a symmetric product is one strip. Its right operand is read in place, so it has contiguous rows.
            unsafe { triangle(&Block { product: part.with_rows(corner).with_columns(corner), overlap: 0, ahead }) }
        }
    }

    fn sweep_wide(&self, part: Product) {
        let (Matrix { rows, columns, .. }, height) = (part.out, self.job.kernels.rows);
        let wanted = Span::new(0, columns);
        let mut ahead = self.look_ahead(part.right, self.block_count(wanted) * rows.div_ceil(height) * part.depth());
        for block_columns in self.column_blocks(wanted) {
            for block_rows in Span::new(0, rows).chunks(height) {
                self.multiply_block(part.with_rows(block_rows).with_columns(block_columns), &mut ahead);
            }
        }
    }

    fn sweep_dots(&self, part: Product, memory: *mut u8) {
        for rows in Span::new(0, part.out.rows).chunks(DOT_ROWS) {
            let mut band = part.with_rows(rows);
            if self.left_bytes > 0 {
                band.left = self.copy(band.left.transposed(), memory).transposed();
            }
            for columns in Span::new(0, part.out.columns).chunks(VECTORS) {
                let block = Block { product: band.with_columns(columns), overlap: 0, ahead: Ahead::idle(&band.left) };
                // SAFETY: the block is part of this task's strip, and what was not contiguous has been copied.
                unsafe { self.job.kernels.dot[rows.len() - 1][columns.len() - 1](&block) }
            }
        }
    }

    /// About as many as [`Self::column_blocks`] gives, and never more.
    fn block_count(&self, columns: Span) -> usize {
        self.job.kernels.vectors(columns.len()).div_ceil(VECTORS)
    }

    /// Cuts `columns`, which end with the strip's, into blocks of whole vectors and perhaps a last one that is not.
    fn column_blocks(&self, columns: Span) -> impl Iterator<Item = Span> {
        let (kernels, in_place) = (self.job.kernels, self.right_bytes == 0);
        let mut start = columns.start;
        std::iter::from_fn(move || {
            let vectors = match kernels.vectors(columns.end - start) {
                0 => return None,
                // Two and two keep more sums in flight than three and one.
                4 => 2,
                // No columns come before these for a last vector to overlap.
                left if in_place && columns.end < left * kernels.lanes => (left - 1).clamp(1, VECTORS),
                left => left.min(VECTORS),
            };
            let block = Span::new(start, columns.end.min(start + vectors * kernels.lanes));
            start = block.end;
            Some(block)
        })
    }

    #[inline]
    fn multiply_block(&self, product: Product, ahead: &mut Ahead) {
        let (Matrix { rows, columns, .. }, kernels) = (product.out, self.job.kernels);
        let vectors = kernels.vectors(columns);
        let overlap = if self.right_bytes == 0 { vectors * kernels.lanes - columns } else { 0 };
        let block = Block { product, overlap, ahead: ahead.advance(product.depth()) };
        // SAFETY: the block is part of this task's strip. A copy of the right operand is padded to whole vectors; in
        // place, it has a vector's columns at least, and `column_blocks` left enough before the block for the overlap.
        unsafe { kernels.strided[rows - 1][vectors - 1](&block) }
    }

    /// Fetches as many rows again as `current` has, over `terms` terms, if the rows follow each other closely enough to
    /// be one stream. Separate streams are left to the processor.
    fn look_ahead(&self, current: Matrix, terms: usize) -> Ahead {
        let row_bytes = current.columns * current.size;
        let stride = usize::try_from(current.row_stride).unwrap_or(0);
        if !current.has_contiguous_rows() || !(row_bytes..=row_bytes + row_bytes / 2).contains(&stride) {
            return Ahead::idle(&current);
        }
        let bytes = current.rows * stride;
        Ahead {
            address: current.data.wrapping_add(bytes.max(AHEAD_BYTES)),
            step: bytes.div_ceil(terms).min(self.job.kernels.lanes * current.size),
        }
    }
}

pub(super) fn workspace_bytes(Shape { rows, columns, depth, size }: Shape, threads: usize) -> usize {
    // A small output is not turned, so either side may be the one that is copied.
    let side = rows.min(columns).max(columns.min(SMALL_SIDE)).min(TALL_COLUMNS);
    let copied = ((side + DOT_ROWS) * size + LINE) * depth.min(MOST_RUN);
    let totals = rows.saturating_mul(columns).min(STRIP_AREA) * size_of::<f64>();
    threads.saturating_mul(copied.min(COPIED_BYTES) + 2 * LINE + totals)
}
