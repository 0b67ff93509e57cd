//! Sparse times sparse with a sparse result, in two passes: one counts each row's entries, and the other writes them.

use girih_tile::{DType, Error, Result, Span, SparseTile, Tile, TileMut};

use super::accumulator::{Accumulator, BYTES_PER_COLUMN, BYTES_PER_PRODUCT, Summand};
use super::groups::MOST_PLACES;
use super::job::{for_work, rounded, take};
use super::short::ShortRow;
use crate::Context;
use crate::instructions::vectorised;
use crate::lines::Lines;
use crate::micro::write;
use crate::strided::Strided;
use crate::workers::share;

/// Up to so many columns, a sum for each is set up without first counting the products.
const FEW_COLUMNS: usize = 1 << 15;
/// Setting up so many columns takes about as long as sorting one product.
const COLUMNS_PER_PRODUCT: usize = 32;
/// The workspace that further threads may have between them: so many times the first's, but no more bytes than this.
const MOST_HELPERS: usize = 15;
const HELPERS_BYTES: usize = 4 << 20;

/// Writes the number of entries in each row of `left * right` to `counts`, an int64 vector that contains those rows.
///
/// Both factors are stored by rows and have no background, and `left` has whole rows. Their values are not read.
pub fn count_product(counts: &mut TileMut, left: &SparseTile, right: &SparseTile, context: &Context<'_>) -> Result<()> {
    let (factors, rows) = (factors(left, right)?, left.lines());
    let counts = Strided::of_integers(counts.as_mut_ptr(), counts, rows, "counts")?.from(rows.start);
    share_rows(factors, context, &|accumulator, rows| {
        for row in rows.start..rows.end {
            context.cancellation.check()?;
            // SAFETY: the counts contain the row, and no other task has it.
            unsafe { counts.set_integer(row, accumulator.count(&factors[0], row, &factors[1])?) };
        }
        Ok(())
    })
}

/// Writes those entries of `left * right` that lie in the region of `indices` and `values`, which may cut a row.
///
/// `offsets` is the scan of the counts from [`count_product`], for the left factor's rows and one more. Indices ascend
/// in each row, and an entry whose terms cancel is stored all the same. The values are float64, float32, which is
/// summed in float64, or int64, which wraps.
pub fn fill_product(
    indices: &mut TileMut,
    values: &mut TileMut,
    offsets: &Tile,
    left: &SparseTile,
    right: &SparseTile,
    context: &Context<'_>,
) -> Result<()> {
    let ([left_lines, right_lines], columns) = (factors(left, right)?, right.across());
    let fill = match [values.dtype(), left.values.dtype(), right.values.dtype()] {
        [DType::F32, DType::F32, DType::F32] => fill_as::<f32>,
        [DType::F64, DType::F64, DType::F64] => fill_as::<f64>,
        [DType::I64, DType::I64, DType::I64] => fill_as::<i64>,
        [out, left, right] => return Err(Error::Type(format!("no kernel multiplies {left} by {right} into {out}"))),
    };
    if indices.dtype() == DType::I32 && columns.end > MOST_PLACES + 1 {
        return Err(Error::Value(format!("int32 cannot index {} columns", columns.end)));
    }
    let window = indices.region().first().copied().unwrap_or(Span::new(0, 0));
    let indices = Strided::of_integers(indices.as_mut_ptr(), indices, window, "indices")?;
    let values = Strided::new(values.as_mut_ptr(), values, window, "values")?;
    let result = Lines::of_offsets(offsets, left.lines(), window)?.checked()?;
    let mut rows = (0..result.count()).filter(|&row| !result.line(row).is_empty());
    let Some(first) = rows.next() else { return context.cancellation.check() };
    let rows = Span::new(first, rows.next_back().unwrap_or(first) + 1);
    fill([indices, values], result.with_lines(rows), [left_lines.with_lines(rows), right_lines], context)
}

/// The most that [`count_product`] and [`fill_product`] take from the pool, on any number of threads, if the right
/// factor has so many columns and entries.
pub fn sparse_product_bytes(columns: usize, right_entries: usize) -> usize {
    let spread = if columns <= MOST_PLACES { spread_bytes(columns) } else { usize::MAX };
    let first = rounded(spread.min(right_entries.saturating_mul(BYTES_PER_PRODUCT)));
    first.saturating_add(first.saturating_mul(MOST_HELPERS).min(HELPERS_BYTES))
}

fn spread_bytes(columns: usize) -> usize {
    columns.saturating_mul(BYTES_PER_COLUMN).saturating_add(16)
}

/// The two factors, on the terms that both have.
fn factors<'a>(left: &'a SparseTile, right: &'a SparseTile) -> Result<[Lines<'a>; 2]> {
    if [left, right].iter().any(|tile| tile.by_columns || tile.background.is_some()) {
        return Err(Error::Value("a product with a sparse result needs factors by rows, without a background".into()));
    }
    // The right factor is the same in every call, and may be vast. It is safe to read unchecked.
    let (left_lines, right_lines) = (Lines::new(left)?.checked()?, Lines::new(right)?);
    if left.across() != right.lines() {
        return Err(Error::Value(format!(
            "cannot multiply the columns {:?} by the rows {:?}",
            left.across(),
            right.lines()
        )));
    }
    Ok([left_lines, right_lines])
}

/// `result` has the offsets of the left factor's rows, which ascend, and the window in which the outputs are writable.
fn fill_as<T: Summand>(
    [indices, values]: [Strided; 2],
    result: Lines<'_>,
    [left, right]: [Lines<'_>; 2],
    context: &Context<'_>,
) -> Result<()> {
    share_rows([left, right], context, &|accumulator, rows| {
        // Where all are arrays of the usual types, the compiler is shown so.
        vectorised(
            #[inline(always)]
            || match (indices.contiguous::<i32>(), values.contiguous::<T>(), right.contiguous::<i32, T>()) {
                (Some(indices), Some(values), Some(right)) => {
                    fill_rows::<T>([indices, values], result, [left, right], rows, accumulator, context)
                }
                _ => fill_rows::<T>([indices, values], result, [left, right], rows, accumulator, context),
            },
        )
    })
}

#[inline(always)]
fn fill_rows<T: Summand>(
    [indices, values]: [Strided; 2],
    result: Lines<'_>,
    [left, right]: [Lines<'_>; 2],
    rows: Span,
    accumulator: &mut Accumulator<'_>,
    context: &Context<'_>,
) -> Result<()> {
    let (mut short, first) = (ShortRow::new(), right.first());
    for row in rows.start..rows.end {
        context.cancellation.check()?;
        let (start, wanted) = (result.unclamped(row), result.line(row));
        let room = result.unclamped(row + 1) - start;
        let put = move |rank: usize, column: usize, value: T| {
            if wanted.contains(start + rank) {
                // SAFETY: the position is in the window, and belongs to this row alone.
                unsafe {
                    indices.set_integer(start + rank, first + column);
                    write(values.at(start + rank), value);
                }
            }
        };
        let count = short.fill([left, right], row, room, put);
        let count = count.map_or_else(|| accumulator.fill(&left, row, &right, put), Ok)?;
        if count != room {
            return Err(Error::Value(format!(
                "a row of a product has {count} entries, but its offsets give it {room}"
            )));
        }
    }
    Ok(())
}

type RowWork<'a> = dyn Fn(&mut Accumulator<'_>, Span) -> Result<()> + Sync + 'a;

/// Shares the rows among as many threads as [`sparse_product_bytes`] has accumulators for.
fn share_rows([left, right]: [Lines<'_>; 2], context: &Context<'_>, work: &RowWork<'_>) -> Result<()> {
    let (columns, entries) = (right.width(), right.stored().len());
    let may_spread = columns <= MOST_PLACES && spread_bytes(columns) <= entries.saturating_mul(BYTES_PER_PRODUCT);
    let (mut products, mut most) = (left.stored().len().saturating_mul(entries.div_ceil(right.count().max(1))), 0);
    let mut spreads = may_spread && columns <= FEW_COLUMNS;
    if !spreads {
        products = 0;
        for row in 0..left.count() {
            let mut in_row = 0usize;
            left.places(left.line(row), |term, _| in_row = in_row.saturating_add(right.line(term).len()));
            (products, most) = (products.saturating_add(in_row), most.max(in_row.min(entries)));
        }
        spreads = may_spread
            && (columns / COLUMNS_PER_PRODUCT <= products || most * BYTES_PER_PRODUCT > spread_bytes(columns));
    }
    let words = if spreads { Accumulator::spread_words(columns) } else { 3 * most };
    let affordable = sparse_product_bytes(columns, entries) / rounded(words * 8).max(1);
    let context = &for_work(context, 4.0 * products as f64 + 10.0 * left.count() as f64).at_most(affordable);
    // Each task sets up an accumulator of its own, so there are several for a thread only if that is quick.
    let tasks = context.threads
        * if context.threads == 1 { 1 } else { (products / context.threads / words.max(1)).clamp(1, 8) };
    share(tasks, 0, context, &|index, _| {
        let mut memory = take(words * 8, context)?;
        let memory = &mut memory.elements::<u64>()[..words];
        let mut accumulator =
            if spreads { Accumulator::spread(memory, columns) } else { Accumulator::Sorted(memory.as_chunks_mut().0) };
        work(&mut accumulator, left.share(index, tasks))
    })
}
