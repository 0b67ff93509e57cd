//! Reads some rows of a flat column as an Arrow array, for labels and for tables.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, make_array, new_empty_array, new_null_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType};
use girih_tile::{Budget, Cancellation, Result, Span};

use super::batch::{Batch, Place};
use super::buffer::Reader;
use super::index::{Dictionaries, Field, label_type};
use crate::columnar::{PIECE, fixed_cells, variable_cells};
use crate::input::Input;

const VIEW_BYTES: usize = 16;
/// A string of up to this many bytes lies in its view.
const INLINE_BYTES: usize = 12;

/// Takes in the dictionaries that hold for the batch at `offset`.
pub fn update_dictionary(
    (input, dictionaries): (&Arc<Input>, &Dictionaries),
    field: &Field,
    offset: u64,
    values: &mut Option<ArrayRef>,
    seen: &mut usize,
) -> Result<()> {
    let (DataType::Dictionary(_, value_type), Some(id)) = (&field.data_type, field.dictionary) else { return Ok(()) };
    for dictionary in dictionaries.before(offset).iter().skip(*seen) {
        *seen += 1;
        if dictionary.id == id {
            let batch = Batch::read(input, dictionary.offset)?;
            let new = Cells::new(&batch, Place::default(), value_type)?.read(&batch, Span::new(0, batch.rows), None)?;
            *values = Some(match values.take().filter(|_| dictionary.is_delta) {
                Some(old) => joined([&old, &new]).map_err(|error| batch.damage(error))?,
                None => new,
            });
        }
    }
    // A batch of nulls alone may come before any dictionary.
    *values = values.take().or_else(|| label_type(value_type).as_ref().map(new_empty_array));
    Ok(())
}

fn joined(parts: [&ArrayRef; 2]) -> Result<ArrayRef, ArrowError> {
    let parts = parts.map(|part| part.to_data());
    let mut whole = MutableArrayData::new(parts.iter().collect(), false, parts[0].len() + parts[1].len());
    whole.try_extend(0, 0, parts[0].len())?;
    whole.try_extend(1, 0, parts[1].len())?;
    Ok(make_array(whole.freeze()))
}

/// One flat column of one batch.
pub struct Cells {
    place: Place,
    stored: DataType,
    present: Option<Reader>,
    /// Values, keys, offsets or views. A column of nulls has none.
    values: Option<Reader>,
    /// The buffer of strings that was read last, with its number.
    strings: Option<(usize, Reader)>,
}

impl Cells {
    pub fn new(batch: &Batch, place: Place, stored: &DataType) -> Result<Self> {
        let (has_nulls, has_buffers) = (batch.column(place)?.has_nulls, *stored != DataType::Null);
        let present = (has_nulls && has_buffers).then(|| reader(batch, place, 0)).transpose()?;
        let values = has_buffers.then(|| reader(batch, place, 1)).transpose()?;
        Ok(Self { place, stored: stored.clone(), present, values, strings: None })
    }

    pub fn read(&mut self, batch: &Batch, rows: Span, dictionary: Option<&ArrayRef>) -> Result<ArrayRef> {
        use DataType::*;
        let data_type = label_type(&self.stored).unwrap_or(Null);
        let Some(values) = self.values.as_mut().filter(|_| !rows.is_empty()) else {
            return Ok(new_null_array(&data_type, rows.len()));
        };
        if matches!(data_type, Utf8 | Binary) {
            let mut whole = new_empty_array(&data_type);
            self.read_strings(batch, rows, usize::MAX, &mut |cells| {
                whole = cells;
                Ok(())
            })?;
            return Ok(whole);
        }
        let nulls = self.present.as_mut().map(|present| present.bits(rows).map(NullBuffer::new)).transpose()?;
        let cells = match &self.stored {
            Boolean => fixed_cells(&data_type, rows.len(), values.bits(rows)?.sliced(), nulls, None),
            other => {
                let size = match other {
                    FixedSizeBinary(size) => *size as usize,
                    Dictionary(keys, _) => keys.primitive_width().unwrap_or(0),
                    other => other.primitive_width().unwrap_or(0),
                };
                let bytes = values.bytes(rows.start.saturating_mul(size), rows.len().saturating_mul(size))?;
                fixed_cells(&data_type, rows.len(), Buffer::from_vec(bytes), nulls, dictionary)
            }
        };
        cells.map_err(|error| batch.damage(error))
    }

    /// Shows `visit` these rows of text or binary, in arrays that have at most `most_bytes` or else one row.
    pub fn read_strings(
        &mut self,
        batch: &Batch,
        rows: Span,
        most_bytes: usize,
        visit: &mut dyn FnMut(ArrayRef) -> Result<()>,
    ) -> Result<()> {
        use DataType::*;
        let (Some(values), Some(data_type)) = (&mut self.values, label_type(&self.stored)) else { return Ok(()) };
        let nulls = self.present.as_mut().map(|present| present.bits(rows).map(NullBuffer::new)).transpose()?;
        let (views, offsets) = if matches!(self.stored, Utf8View | BinaryView) {
            let (views, mut offsets) = (values.bytes(rows.start * VIEW_BYTES, rows.len() * VIEW_BYTES)?, vec![0]);
            for (row, &[a, b, c, d, ..]) in views.as_chunks::<VIEW_BYTES>().0.iter().enumerate() {
                let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                offsets.push(offsets[row] + if is_null { 0 } else { u32::from_le_bytes([a, b, c, d]) as usize });
            }
            (Some(views), offsets)
        } else {
            (None, values.offsets(rows, matches!(self.stored, LargeUtf8 | LargeBinary))?)
        };
        let mut start = 0;
        while start < rows.len() {
            let count = offsets[start + 1..].partition_point(|end| end - offsets[start] <= most_bytes).max(1);
            let (first, nulls) = (offsets[start], nulls.as_ref().map(|nulls| nulls.slice(start, count)));
            let ends: Vec<_> = offsets[start + 1..][..count].iter().map(|end| end - first).collect();
            let bytes = match &views {
                Some(views) => {
                    self.viewed(batch, &views[start * VIEW_BYTES..][..count * VIEW_BYTES], nulls.as_ref())?
                }
                None => self.strings(batch, 0)?.bytes(first, ends[count - 1])?,
            };
            visit(variable_cells(&data_type, bytes, &ends, nulls).map_err(|error| batch.damage(error))?)?;
            start += count;
        }
        Ok(())
    }

    pub fn bytes_read(&self) -> u64 {
        let strings = self.strings.as_ref().map(|(_, reader)| reader);
        [self.present.as_ref(), self.values.as_ref(), strings].into_iter().flatten().map(|it| it.bytes_read).sum()
    }

    fn strings(&mut self, batch: &Batch, number: usize) -> Result<&mut Reader> {
        let kept = self.strings.take().filter(|(last, _)| *last == number);
        let strings = kept.map_or_else(|| reader(batch, self.place, 2 + number).map(|reader| (number, reader)), Ok)?;
        Ok(&mut self.strings.insert(strings).1)
    }

    /// The strings end to end. Views may be in any order, but their buffers are read forwards.
    fn viewed(&mut self, batch: &Batch, views: &[u8], nulls: Option<&NullBuffer>) -> Result<Vec<u8>> {
        let mut cells: Vec<&[u8]> = Vec::new();
        let mut outside = Vec::new();
        for (row, view) in views.chunks_exact(VIEW_BYTES).enumerate() {
            let [length, _, buffer, start] = bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|word| word as usize);
            let length = if nulls.is_some_and(|nulls| nulls.is_null(row)) { 0 } else { length };
            cells.push(if length <= INLINE_BYTES { &view[4..][..length] } else { &[] });
            outside.extend((length > INLINE_BYTES).then_some((buffer, start, length, row)));
        }
        outside.sort_unstable();
        let mut stretches = Vec::new();
        for near in outside.chunk_by(|this, next| this.0 == next.0 && next.1 <= this.1 + this.2 + PIECE) {
            let (buffer, first, ..) = near[0];
            if buffer >= batch.view_buffers(self.place) {
                return Err(batch.damage("a string lies in a buffer that is not there"));
            }
            let end = near.iter().map(|&(_, start, length, _)| start + length).max().unwrap_or(first);
            stretches.push((near, self.strings(batch, buffer)?.bytes(first, end - first)?));
        }
        for (near, bytes) in &stretches {
            near.iter().for_each(|&(_, start, length, row)| cells[row] = &bytes[start - near[0].1..][..length]);
        }
        Ok(cells.concat())
    }
}

fn reader(batch: &Batch, place: Place, number: usize) -> Result<Reader> {
    batch.buffer(place, number)?.reader(&Budget::unlimited(), &Cancellation::default())
}
