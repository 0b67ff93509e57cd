//! The calls that compute a table.

use std::fmt;
use std::path::Path;

use arrow_array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::NullBuffer;
use girih_formats::table::{arrow_schema, create, numbers_to_arrow};
use girih_runtime::{STREAM_OR_RAISE, Stored};
use girih_strings::{Measure, as_arrow, buffer_of, packed};
use girih_tile::{DType, Error, Order, Result, Span, Tile, format_bytes};

use super::plan::Operation;
use super::rows::{Column, Frame, Steps, measure_aligned, source, stored};
use super::{DataType, Field, Table};
use crate::{Array, Options, Settings, as_one_call};

/// A batch, and what a file's writer holds, each take at most one part in so many of the memory limit.
const BATCH_SHARE: usize = 8;
const MOST_BATCH_ROWS: usize = 1 << 20;
/// What a string is taken to need until it has been measured.
const GUESSED_STRING_BYTES: usize = 32;
/// What it takes to describe a column, however few its rows. That counts against the limit from so many columns on.
const COLUMN_BYTES: usize = 8000;
const FREE_COLUMNS: usize = 3000;

/// A table's rows in order, a batch at a time, from [`Table::batches`].
pub struct Batches {
    table: Table,
    frame: Frame,
    next: usize,
    rows: usize,
    column_bytes: usize,
}

impl Table {
    /// Runs the query. Strings are `LargeUtf8`, and decimals `Decimal128`. A result that cannot fit the memory limit is refused
    /// as soon as its size is known; [`save`](Self::save) and [`batches`](Self::batches) have no such bound.
    ///
    /// ```
    /// use girih::table::arrow_array::cast::AsArray;
    /// use girih::table::{Table, Value, col};
    ///
    /// let fruit = Table::from_values([("name", ["fig", "lime"].map(Value::from))])?;
    /// let batch = fruit.select([col("name").str().to_uppercase()])?.compute()?;
    /// assert_eq!(batch.column(0).as_string::<i64>().value(1), "LIME");
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn compute(&self) -> Result<RecordBatch> {
        beside(self.column_bytes()?, || {
            let steps = &Steps::new(true);
            let batch = to_arrow(self.frame(true, steps)?, self.schema(), usize::MAX, steps)?;
            Ok(batch.expect("no size is too large"))
        })
    }

    /// Runs the query and keeps its rows, in memory if there is room and otherwise in spill files.
    pub fn persist(&self) -> Result<Self> {
        let steps = &Steps::new(true);
        let frame = beside(self.column_bytes()?, || self.frame(true, steps)?.kept(steps))?;
        Ok(Self::of(Operation::Kept(frame), self.node().fields.clone(), &[]))
    }

    /// The number of rows. Only what decides that is computed.
    pub fn count(&self) -> Result<usize> {
        let steps = &Steps::new(true);
        as_one_call(|| self.picked([])?.frame(false, steps)?.count(steps))
    }

    /// Runs the query's groups, joins and sorts now, and the rest as each batch is asked for. None is empty.
    pub fn batches(&self) -> Result<Batches> {
        let column_bytes = self.column_bytes()?;
        beside(column_bytes, || {
            let steps = &Steps::new(true);
            let mut frame = self.frame(true, steps)?;
            // A large pool is put in the order of the rows once, and not searched for each batch.
            let is_scattered =
                |column: &Column| column.text.as_ref().is_some_and(|text| !text.is_aligned && !text.is_small());
            if frame.columns.iter().flatten().any(is_scattered) {
                frame = frame.compacted(steps)?;
                for column in frame.columns.iter_mut().flatten().filter(|column| is_scattered(column)) {
                    *column = column.to_aligned(frame.rows, steps)?;
                }
            }
            let row_bytes =
                |field: &Field| 1 + if field.data_type == DataType::String { GUESSED_STRING_BYTES } else { 16 };
            let rows = batch_bytes()? / self.schema().iter().map(row_bytes).sum::<usize>().max(1);
            Ok(Batches { table: self.clone(), frame, next: 0, rows: rows.clamp(1, MOST_BATCH_ROWS), column_bytes })
        })
    }

    /// Computes the table into a Parquet, CSV, TSV or Arrow file, by its extension, a batch at a time. The file appears whole or
    /// not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_at(path.as_ref())
    }

    fn save_at(&self, path: &Path) -> Result<()> {
        self.schema().iter().try_for_each(super::schema::check_readable)?;
        let bytes = batch_bytes()?;
        let mut sink = create(path, self.schema(), bytes)?;
        let write_all = || self.batches()?.try_for_each(|batch| sink.write(&batch?));
        as_one_call(|| Options::new().reserve(bytes).scope(write_all))?;
        Settings::current()?.cancellation.check()?;
        sink.commit()
    }

    /// What the query's columns take of the limit. Fails if that is more than half.
    fn column_bytes(&self) -> Result<usize> {
        let (columns, limit) = (self.greatest_width(), Settings::current()?.memory());
        let bytes = columns.saturating_sub(FREE_COLUMNS) * COLUMN_BYTES;
        if 2 * bytes > limit {
            let [needed, limit] = [(2 * bytes).next_multiple_of(1_000_000), limit].map(|own| format_bytes(own as u64));
            return Err(Error::MemoryLimit(format!(
                "a query on {columns} columns needs at least {needed} of memory, but the limit is {limit}; select fewer, \
                 or raise the `memory` option"
            )));
        }
        Ok(bytes)
    }
}

fn beside<T>(reserved: usize, work: impl FnOnce() -> T) -> T {
    as_one_call(|| Options::new().reserve(reserved).scope(work))
}

fn batch_bytes() -> Result<usize> {
    Ok(Settings::current()?.memory() / BATCH_SHARE)
}

impl fmt::Debug for Batches {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Batches({:?})", self.table)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.next < self.frame.rows {
            let span = Span::new(self.next, self.frame.rows.min(self.next + self.rows));
            let batch = beside(self.column_bytes, || {
                let most = if span.len() == 1 { usize::MAX } else { batch_bytes()? };
                to_arrow(self.frame.part(span), self.table.schema(), most, &Steps::new(true))
            });
            match batch {
                Ok(None) => self.rows = span.len().div_ceil(2),
                Ok(Some(batch)) if batch.num_rows() == 0 => self.next = span.end,
                done => {
                    self.next = if done.is_ok() { span.end } else { self.frame.rows };
                    return done.transpose();
                }
            }
        }
        None
    }
}

/// `None` if its strings take more than `most_bytes`.
fn to_arrow(frame: Frame, fields: &[Field], most_bytes: usize, steps: &Steps) -> Result<Option<RecordBatch>> {
    let frame = frame.compacted(steps)?;
    let (rows, mut columns, mut arrays) = (frame.rows, Vec::new(), Vec::new());
    for column in frame.columns.iter().flatten() {
        let column = if column.text.is_some() { column.to_aligned(rows, steps)? } else { column.clone() };
        arrays.push(match &column.text {
            Some(text) => {
                steps.lazy_offsets(&column.with(DType::I64, measure_aligned(&text.pool, Measure::Bytes)).or(0))?
            }
            None => frame.vector(&column.values),
        });
        arrays.extend(column.valid.iter().map(|valid| frame.vector(valid)));
        columns.push((column.text.map(|text| text.pool), column.valid.is_some()));
    }
    drop(frame);
    // Arrow's decimals are twice as wide, and are copies.
    let widened = rows * 16 * fields.iter().filter(|field| matches!(field.data_type, DataType::Decimal { .. })).count();
    let _room = Options::new().reserve(widened).enter();
    let mut tiles = in_memory(arrays, steps)?.into_iter();
    let mut next = || tiles.next().expect("each array is computed");
    let parts: Vec<_> =
        columns.into_iter().map(|(pool, has_nulls)| (pool, next(), has_nulls.then(&mut next))).collect();

    let (mut texts, mut total) = (Vec::new(), 0);
    for (pool, offsets, _) in &parts {
        if let Some(pool) = pool {
            let length = offsets.get(&[rows]).as_integer() as usize;
            texts.push(source(packed(pool, Stored::Memory(offsets.clone()), DType::U8, length)));
            total += length;
        }
    }
    if total > most_bytes {
        return Ok(None);
    }
    let mut texts = in_memory(texts, steps)?.into_iter();
    let array = |((pool, values, valid), field): ((Option<_>, Tile, Option<Tile>), &Field)| {
        let valid = valid.as_ref().and_then(Tile::as_slice::<u8>).filter(|valid| valid.contains(&0));
        match (pool, &field.data_type) {
            (Some(_), _) => {
                let nulls = valid.map(|valid| NullBuffer::from_iter(valid.iter().map(|&own| own != 0)));
                as_arrow(values, texts.next().expect("each column of strings has bytes"), nulls)
            }
            (None, DataType::Null) => Ok(std::sync::Arc::new(NullArray::new(rows)) as ArrayRef),
            (None, data_type) => numbers_to_arrow(data_type, buffer_of(values), valid, rows),
        }
    };
    let arrays = parts.into_iter().zip(fields).map(array).collect::<Result<_>>()?;
    let batch = RecordBatch::try_new_with_options(
        arrow_schema(fields),
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    );
    batch.map(Some).map_err(|error| Error::Internal(error.to_string()))
}

/// What a step has left in memory is not copied.
fn in_memory(arrays: Vec<Array>, steps: &Steps) -> Result<Vec<Tile>> {
    let at_hand = |array: &Array| match stored(array) {
        Ok(Stored::Memory(tile)) if tile.is_dense(Order::RowMajor) => Some(tile),
        _ => None,
    };
    let others: Vec<_> = arrays.iter().filter(|array| at_hand(array).is_none()).collect();
    let bytes = others.iter().map(|array| Ok(array.shape()?[0] * array.dtype()?.size())).sum::<Result<usize>>()?;
    let settings = Settings::current()?;
    if bytes > steps.room()? + settings.runtime.headroom {
        let [needed, limit] =
            [bytes + settings.runtime.reserved, settings.memory()].map(|own| format_bytes(own as u64));
        return Err(Error::MemoryLimit(format!(
            "the table takes at least {needed} to compute, which is too much when the memory limit is {limit}; \
             {STREAM_OR_RAISE}"
        )));
    }
    let mut computed = steps.compute(&others)?.into_iter();
    let tile =
        |array| at_hand(array).unwrap_or_else(|| computed.next().expect("the others are computed").tile().clone());
    Ok(arrays.iter().map(tile).collect())
}
