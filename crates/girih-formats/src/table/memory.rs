//! Arrow arrays in memory, which are read where they lie.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, downcast_integer_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType as Arrow, SchemaRef};
use girih_tile::{Access, Error, Order, Result, Span};

use super::null_slots::{next_unreadable, readable};
use super::shard::{Cost, Extent, Facts, Read, Shard};
use super::stack::{Part, Stack, check_names};
use super::storage::{convert, expand};
use super::vector::{Role, Selection, Vector};
use super::{DataType, Field, StringBatch, Strings, TableSource, Visit, data_type_of};
use crate::OpenOptions;
use crate::bounds::not_dense;
use crate::columnar::PIECE;

/// The keys of a dictionary are converted this many at a time.
pub const PICKS: usize = 4 * PIECE;
/// For those, and for the widest values that a piece of them stands for.
pub const DICTIONARY_WORKSPACE_BYTES: usize = 5 * PICKS + 32 * PIECE;

/// A table of these batches, which are neither copied nor read.
pub fn from_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Arc<dyn TableSource>> {
    let stored = || schema.fields().iter().map(|field| field.data_type());
    let fields: Vec<_> =
        schema.fields().iter().map(|field| Field::new(field.name(), data_type_of(field.data_type()))).collect();
    check_names(&fields).map_err(Error::Value)?;
    let differs = |batch: &RecordBatch| !batch.columns().iter().map(|column| column.data_type()).eq(stored());
    if let Some(number) = batches.iter().position(differs) {
        return Err(Error::Value(format!("batch {number} of the Arrow table has other types than its schema")));
    }
    let parts = batches.into_iter().map(|batch| (batch.num_rows(), batch.into_parts().1)).collect();
    let (title, shard) = ("an Arrow table", Arc::new(Arrays { fields, parts }));
    Ok(Arc::new(Stack::new(title.into(), vec![(Path::new(title), shard)], &OpenOptions::default())?))
}

/// The strings of these Utf8, LargeUtf8 or Utf8View arrays, end to end.
pub fn strings_of(chunks: Vec<ArrayRef>) -> Arc<dyn Strings> {
    let parts = chunks.iter().enumerate().map(|(number, chunk)| Part { shard: 0, number, rows: chunk.len() });
    let parts: Vec<_> = parts.filter(|part| part.rows > 0).collect();
    let arrays = Arrays {
        fields: vec![Field::new("", DataType::String)],
        parts: chunks.into_iter().map(|chunk| (chunk.len(), vec![chunk])).collect(),
    };
    let Cost { stored_bytes, workspace_bytes, .. } = arrays.cost_of(0);
    let access = Access { order: Order::RowMajor, stored_bytes, decoding: None, workspace_bytes };
    let selection = Arc::new(Selection::new(vec![(Arc::new(arrays), vec![0])], &parts));
    Arc::new(Vector::new(&selection, vec![Some(0)], (0, Role::Strings), access))
}

struct Arrays {
    fields: Vec<Field>,
    /// The rows and the columns of each.
    parts: Vec<(usize, Vec<ArrayRef>)>,
}

impl Arrays {
    fn array(&self, read: &Read<'_>) -> &ArrayRef {
        &self.parts[read.part].1[read.column]
    }

    fn cost_of(&self, column: usize) -> Cost {
        let of = |(rows, columns): &(usize, Vec<ArrayRef>)| {
            let (array, is_dictionary) = (&columns[column], columns[column].as_any_dictionary_opt().is_some());
            // The whole buffers of a slice would count once for each batch.
            let width = array.data_type().primitive_width().unwrap_or(if is_dictionary { 4 } else { 16 });
            let workspace_bytes = if is_dictionary { DICTIONARY_WORKSPACE_BYTES } else { 0 };
            Cost { stored_bytes: (rows * width) as u64, workspace_bytes, ..Cost::default() }
        };
        self.parts.iter().map(of).fold(Cost::default(), Cost::and)
    }
}

impl Shard for Arrays {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn parts(&self) -> Vec<usize> {
        self.parts.iter().map(|&(rows, _)| rows).collect()
    }

    fn facts(&self, part: usize, column: usize) -> Facts {
        let array = &self.parts[part].1[column];
        let has_null_entries = array.as_any_dictionary_opt().is_some_and(|array| array.values().is_nullable());
        Facts { may_have_nulls: array.null_count() > 0 || has_null_entries, extent: Extent::Unknown }
    }

    fn cost(&self, column: usize, _: &[usize]) -> Result<Cost> {
        Ok(self.cost_of(column))
    }

    fn numbers(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        numbers(self.array(read), read.rows, target).map(|()| 0)
    }

    fn validity(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        validity(self.array(read), read.rows, target);
        Ok(0)
    }

    fn strings(&self, read: &Read<'_>, visit: Visit<'_>) -> Result<u64> {
        strings(self.array(read), read.rows, visit).map(|()| 0)
    }
}

impl std::fmt::Debug for Arrays {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Arrays({} batches)", self.parts.len())
    }
}

/// Fills `target` with the storage of these rows, of which there is at least one.
pub fn numbers(array: &dyn Array, rows: Span, target: &mut [u8]) -> Result<()> {
    if let Some(bools) = array.as_boolean_opt() {
        expand(&bools.values().slice(rows.start, rows.len()), target);
        return Ok(());
    }
    let dictionary = array.as_any_dictionary_opt();
    let values = dictionary.map_or(array, |dictionary| dictionary.values());
    let (data, stored) = (values.to_data(), values.data_type());
    let width = stored.primitive_width().unwrap_or(1);
    let bytes = || data.buffers().first().map(|buffer| &buffer[data.offset() * width..]).ok_or_else(not_dense);
    let Some(dictionary) = dictionary else {
        convert(stored, &bytes()?[rows.start * width..rows.end * width], target);
        return Ok(());
    };
    let (size, mut picks, mut gathered) = (target.len() / rows.len(), Vec::new(), Vec::new());
    for (piece, target) in rows.chunks(PIECE).zip(target.chunks_mut(PIECE * size)) {
        take_picks(dictionary.keys(), piece, values.len(), &mut picks);
        if values.is_empty() {
            target.fill(0);
        } else if let Some(bools) = values.as_boolean_opt() {
            target.iter_mut().zip(&picks).for_each(|(byte, &pick)| *byte = bools.value(pick as usize).into());
        } else {
            let bytes = bytes()?;
            gathered.clear();
            picks.iter().for_each(|&pick| gathered.extend_from_slice(&bytes[pick as usize * width..][..width]));
            convert(stored, &gathered, target);
        }
    }
    Ok(())
}

pub fn validity(array: &dyn Array, rows: Span, target: &mut [u8]) {
    match array.nulls() {
        Some(nulls) => expand(&nulls.inner().slice(rows.start, rows.len()), target),
        None => target.fill(u8::from(*array.data_type() != Arrow::Null)),
    }
    let Some(dictionary) = array.as_any_dictionary_opt() else { return };
    let Some(entries) = dictionary.values().logical_nulls().filter(|nulls| nulls.null_count() > 0) else { return };
    let mut picks = Vec::new();
    for (piece, target) in rows.chunks(PICKS).zip(target.chunks_mut(PICKS)) {
        take_picks(dictionary.keys(), piece, entries.len(), &mut picks);
        target.iter_mut().zip(&picks).for_each(|(byte, &pick)| *byte &= u8::from(entries.is_valid(pick as usize)));
    }
}

pub fn strings(array: &ArrayRef, rows: Span, visit: Visit<'_>) -> Result<()> {
    let Some(dictionary) = array.as_any_dictionary_opt() else {
        return plain_strings(&array.slice(rows.start, rows.len()), visit);
    };
    let (strings, mut picks) = (readable(&at_least_one(dictionary.values())), Vec::new());
    rows.chunks(PICKS).try_for_each(|piece| {
        take_picks(dictionary.keys(), piece, strings.len(), &mut picks);
        visit(StringBatch { strings: &strings, picks: Some(&picks) })
    })
}

/// An empty string takes the place of each null that cannot be read.
fn plain_strings(all: &ArrayRef, visit: Visit<'_>) -> Result<()> {
    let (mut start, mut blank) = (0, None);
    while start < all.len() {
        let end = next_unreadable(all, start).unwrap_or(all.len());
        let strings = match start < end {
            true => &all.slice(start, end - start),
            false => &*blank.get_or_insert_with(one_empty_string),
        };
        start += strings.len();
        visit(StringBatch { strings, picks: None })?;
    }
    Ok(())
}

fn one_empty_string() -> ArrayRef {
    Arc::new(StringArray::from(vec![""]))
}

/// Nulls need an entry to pick too.
pub fn at_least_one(dictionary: &ArrayRef) -> ArrayRef {
    if dictionary.is_empty() { one_empty_string() } else { dictionary.clone() }
}

/// The key of a null may be anything, so one that is out of range becomes zero.
fn take_picks(keys: &dyn Array, rows: Span, entries: usize, picks: &mut Vec<u32>) {
    let entries = u32::try_from(entries).unwrap_or(u32::MAX);
    picks.clear();
    downcast_integer_array!(
        keys => {
            let keys = keys.values()[rows.start..rows.end].iter().map(|key| key.as_usize() as u32);
            picks.extend(keys.map(|key| if key < entries { key } else { 0 }));
        }
        _ => picks.resize(rows.len(), 0)
    );
}
