//! SciPy's layouts that are read as a list of entries: coordinates and diagonals.

use std::sync::Arc;

use girih_tile::{DType, Error, IoContext, Order, Region, Result, Scalar, Span, TileSource};

use super::FORMAT;
use super::archive::Archive;
use crate::bounds::elements;
use crate::compressed::Integers;
use crate::convert::little_endian;
use crate::entry_list::{self, Cost, Entry, EntryList};
use crate::{Coordinates, Symmetry};

const PIECE: usize = 32 << 10;
const ENTRIES_PER_MICROSECOND: usize = 200;

#[derive(Debug)]
struct Triplets {
    places: [Integers; 2],
    values: Arc<dyn TileSource>,
}

/// Row `k` of `values` is a diagonal, and has the element of column `j` at `j`.
#[derive(Debug)]
struct Diagonals {
    diagonals: Vec<Diagonal>,
    values: Arc<dyn TileSource>,
}

#[derive(Debug)]
struct Diagonal {
    /// The column less the row.
    offset: i64,
    /// Those in which it lies within the matrix.
    columns: Span,
    entries_before: usize,
}

pub fn triplets(archive: &Archive, shape: [usize; 2]) -> Result<Coordinates> {
    let (values, path) = (archive.array("data")?, &archive.input.path);
    let indices = |member: &str, name: &'static str, extent: usize| {
        let stored = archive.array(member)?;
        if stored.shape().len() != 1 || stored.shape() != values.shape() {
            let cause = format!(
                "the array {member:?} has the shape {:?}, but \"data\" has {:?}",
                stored.shape(),
                values.shape()
            );
            return Err(Error::format(path, cause));
        }
        Integers::new(path, stored, name, extent, format!("{extent} {name}s"))
    };
    let places = [indices("row", "row", shape[0])?, indices("col", "column", shape[1])?];
    let (count, workspace_bytes) = (values.shape()[0], places[0].visit_bytes().max(places[1].visit_bytes()));
    Ok(listed(archive, shape, Triplets { places, values: values.clone() }, count, &*values, workspace_bytes))
}

pub fn diagonals(archive: &Archive, shape: [usize; 2]) -> Result<Coordinates> {
    let (values, offsets) = (archive.array("data")?, archive.integers("offsets")?);
    let length = match *values.shape() {
        [count, length] if count == offsets.len() => length.min(shape[1]),
        ref other => {
            let cause = format!("the sparse matrix has {} diagonals, but values of shape {other:?}", offsets.len());
            return Err(archive.input.error(cause));
        }
    };
    let (mut diagonals, mut count) = (Vec::new(), 0);
    for offset in offsets {
        let [start, end] = [0, shape[0]].map(|row| row.saturating_add_signed(offset as isize).min(length));
        diagonals.push(Diagonal { offset, columns: Span::new(start, end), entries_before: count });
        count += end - start;
    }
    Ok(listed(archive, shape, Diagonals { diagonals, values: values.clone() }, count, &*values, 0))
}

/// `workspace_bytes` is what `list` needs when it is not reading `values`.
fn listed(
    archive: &Archive,
    shape: [usize; 2],
    list: impl EntryList,
    count: usize,
    values: &dyn TileSource,
    workspace_bytes: usize,
) -> Coordinates {
    let workspace_bytes = workspace_bytes.max(values.access().workspace_bytes + PIECE * values.dtype().size());
    let microseconds = (count / ENTRIES_PER_MICROSECOND) as u64;
    let cost = Cost { stored_bytes: archive.input.bytes, chunk: 1, microseconds, workspace_bytes };
    let entries = entry_list::source(list, count, cost, archive.input.descriptor(FORMAT));
    Coordinates { shape, dtype: values.dtype(), entries, symmetry: Symmetry::Nothing, ordered_by: None }
}

/// Sets the value of each entry from `region`, whose last axis is as long as `entries` and whose others have one index.
fn fill_values(values: &dyn TileSource, region: Region, entries: &mut [Entry], context: IoContext<'_>) -> Result<u64> {
    let (dtype, axis, mut bytes_read) = (values.dtype(), region.len() - 1, 0);
    for (span, entries) in region[axis].chunks(PIECE).zip(entries.chunks_mut(PIECE)) {
        let mut piece = context.pool.take(dtype, region.with(axis, span), Order::RowMajor)?;
        bytes_read += values.read(&mut piece, context)?;
        let slots = entries.iter_mut().map(|entry| &mut entry[2]);
        match dtype {
            DType::F64 => slots.zip(elements::<f64>(&mut piece)?).for_each(|(slot, it)| *slot = it.to_bits() as i64),
            _ => slots
                .zip(piece.as_bytes_mut(Order::RowMajor).unwrap_or_default().chunks_exact(dtype.size()))
                .for_each(|(slot, bytes)| {
                    let value = Scalar::from_bits(dtype, little_endian(bytes));
                    *slot = if dtype.is_float() { value.as_f64().to_bits() as i64 } else { value.as_integer() as i64 };
                }),
        }
    }
    Ok(bytes_read)
}

impl EntryList for Triplets {
    fn fill(&self, span: Span, entries: &mut [Entry], context: IoContext<'_>) -> Result<u64> {
        let mut bytes_read = fill_values(&*self.values, [span].into(), entries, context)?;
        for (axis, indices) in self.places.iter().enumerate() {
            bytes_read += indices.visit(span, context, |start, piece| {
                entries[start - span.start..].iter_mut().zip(piece).for_each(|(entry, &index)| entry[axis] = index);
                Ok(())
            })?;
        }
        Ok(bytes_read)
    }

    fn prefetch(&self, span: Span) {
        self.places.iter().for_each(|indices| indices.prefetch(&[span].into()));
        self.values.prefetch(&[span].into());
    }
}

impl Diagonals {
    /// The box of `values` that each diagonal has of `span`.
    fn parts(&self, span: Span) -> impl Iterator<Item = (&Diagonal, Region)> {
        let first = self.diagonals.partition_point(|diagonal| diagonal.entries_before <= span.start) - 1;
        let touched =
            self.diagonals.iter().zip(0..).skip(first).take_while(move |(it, _)| it.entries_before < span.end);
        touched.map(move |(diagonal, number)| {
            let column = |entry: usize| diagonal.columns.start + entry.saturating_sub(diagonal.entries_before);
            let columns = diagonal.columns.overlap(Span::new(column(span.start), column(span.end)));
            (diagonal, [Span::new(number, number + 1), columns].into())
        })
    }
}

impl EntryList for Diagonals {
    fn fill(&self, span: Span, mut entries: &mut [Entry], context: IoContext<'_>) -> Result<u64> {
        let fill = |(diagonal, region): (&Diagonal, Region)| {
            let part = entries.split_off_mut(..region[1].len()).unwrap_or_default();
            for (entry, column) in part.iter_mut().zip(region[1].start as i64..) {
                *entry = [column - diagonal.offset, column, 0];
            }
            fill_values(&*self.values, region, part, context)
        };
        self.parts(span).map(fill).sum()
    }

    fn prefetch(&self, span: Span) {
        self.parts(span).for_each(|(_, region)| self.values.prefetch(&region));
    }
}
