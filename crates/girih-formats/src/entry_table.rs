//! Writes the entries of a sparse matrix as a table of (row, column, value), with names where an axis has labels.
//!
//! It is a table of one column, whose row labels are made from the places of the entries that have come so far.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{Array, ArrayRef, Int64Array, LargeStringArray, StringArray};
use arrow_schema::{DataType, Field, Schema};
use girih_tile::{Cancellation, DType, Error, IoContext, Order, Region, Result, Scalar, Tile, TileSink};

use crate::labels::{self, BATCH_ROWS, Cursor};
use crate::output::OutputFormat;
use crate::panics::lock;
use crate::parquet::ParquetSink;
use crate::parquet::writing::GROUP_ROWS;
use crate::text::TextSink;
use crate::{Labels, Output};

/// The rows and the columns of the entries whose labels have not been read yet.
type Places = Arc<Mutex<VecDeque<[Vec<i64>; 2]>>>;

struct EntryTable {
    table: Box<dyn TileSink>,
    dtype: DType,
    places: Places,
    held_bytes: usize,
}

/// As [`create`](crate::create) for a sparse `output`, but CSV and Parquet list its entries.
pub fn create_listing(path: &Path, output: &Output) -> Result<Box<dyn TileSink>> {
    let (Some(entries), true) = (output.entries, can_list(path)?) else { return crate::create(path, output) };
    let [rows, columns] =
        [0, 1].map(|axis| output.labels[axis].as_ref().map(|labels| names(labels, output.shape[axis])).transpose());
    let (names, places) = ([rows?, columns?], Places::default());
    let name_bytes: usize = names.iter().flatten().map(Array::get_array_memory_size).sum();
    let labels = [Some(keys(names, places.clone())), Some(labels::from_names("name", ["value"]))];
    let column = Output { dtype: output.dtype, shape: vec![entries, 1], entries: None, labels };
    let (table, waiting): (Box<dyn TileSink>, _) = match OutputFormat::of(path)? {
        OutputFormat::Text { delimiter } => {
            (Box::new(TextSink::create(path, &column, delimiter)?.with_all_labels()), 0)
        }
        _ => (Box::new(ParquetSink::create(path, &column)?), entries.min(GROUP_ROWS)),
    };
    let held_bytes = name_bytes + (waiting + BATCH_ROWS) * size_of::<[i64; 2]>();
    Ok(Box::new(EntryTable { table, dtype: output.dtype, places, held_bytes }))
}

/// Whether the format that the extension of `path` names is one of tables.
pub fn can_list(path: &Path) -> Result<bool> {
    Ok(matches!(OutputFormat::of(path)?, OutputFormat::Text { .. } | OutputFormat::Parquet))
}

fn names(labels: &Arc<dyn Labels>, count: usize) -> Result<LargeStringArray> {
    let (mut cursor, mut names) = (Cursor::new(labels)?, LargeStringBuilder::new());
    for _ in 0..count {
        names.append_value(cursor.next_name()?);
    }
    Ok(names.finish())
}

fn keys(names: [Option<LargeStringArray>; 2], places: Places) -> Arc<dyn Labels> {
    let field = |(heading, names): (&str, &Option<_>)| {
        Field::new(heading, if names.is_some() { DataType::Utf8 } else { DataType::Int64 }, true)
    };
    let schema = Arc::new(Schema::new(["row", "column"].into_iter().zip(&names).map(field).collect::<Vec<_>>()));
    labels::from_batches(schema.clone(), move || {
        let (names, places, schema) = (names.clone(), places.clone(), schema.clone());
        let column = |(places, names): (Vec<i64>, &Option<LargeStringArray>)| -> ArrayRef {
            match names {
                Some(names) => {
                    Arc::new(StringArray::from_iter_values(places.iter().map(|&at| names.value(at as usize))))
                }
                None => Arc::new(Int64Array::from(places)),
            }
        };
        Ok(Box::new(std::iter::from_fn(move || {
            let next = lock(&places).pop_front()?;
            Some(labels::batch(&schema, next.into_iter().zip(&names).map(column).collect()))
        })))
    })
}

impl TileSink for EntryTable {
    fn is_sequential(&self) -> bool {
        true
    }

    fn workspace_bytes(&self) -> usize {
        self.table.workspace_bytes() + self.held_bytes + BATCH_ROWS * self.dtype.size()
    }

    fn write(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        let words = tile.as_slice::<i64>().ok_or_else(|| Error::Internal("the entries are not dense words".into()))?;
        let mut bytes = 0;
        for (rows, entries) in tile.region()[0].chunks(BATCH_ROWS).zip(words.chunks(3 * BATCH_ROWS)) {
            let mut values = context.pool.take(self.dtype, Region::whole(&[0, 1]).with(0, rows), Order::RowMajor)?;
            for (row, &[_, _, word]) in (rows.start..).zip(entries.as_chunks().0) {
                let wide = if self.dtype.is_float() { DType::F64 } else { DType::I64 };
                values.set(&[row, 0], Scalar::from_bits(wide, word as u64).cast(self.dtype));
            }
            let places = [0, 1].map(|field| entries.iter().skip(field).step_by(3).copied().collect());
            lock(&self.places).push_back(places);
            bytes += self.table.write(&values.freeze(), context)?;
        }
        Ok(bytes)
    }

    fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.table.flush(cancellation)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.table.commit()
    }
}
