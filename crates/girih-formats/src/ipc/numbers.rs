//! Reads a numeric column of one batch, or the items of its lists.

use arrow_schema::DataType;
use girih_tile::{DType, IoContext, Result, Span};

use super::batch::{Batch, Place};
use super::buffer::Reader;
use crate::columnar::{PIECE, decimal_form, decimal_value, fill_missing, number_type};
use crate::convert::widen;

pub struct Numbers<'a> {
    batch: &'a Batch,
    data_type: &'a DataType,
    length: usize,
    values: Reader,
    present: Option<Reader>,
}

impl<'a> Numbers<'a> {
    pub fn new(batch: &'a Batch, place: Place, data_type: &'a DataType, context: IoContext<'_>) -> Result<Self> {
        let node = batch.node(place)?;
        let reader = |number| batch.buffer(place, number)?.reader(context.pool.budget(), context.cancellation);
        let present = node.has_nulls.then(|| reader(0)).transpose()?;
        Ok(Self { batch, data_type, length: node.length, values: reader(1)?, present })
    }

    pub fn bytes_read(&self) -> u64 {
        self.values.bytes_read + self.present.as_ref().map_or(0, |present| present.bytes_read)
    }

    /// Fills `target` with elements of `dtype`, from position `first` on.
    pub fn read(&mut self, first: usize, dtype: DType, target: &mut [u8]) -> Result<()> {
        let (size, stored) = (dtype.size(), number_type(self.data_type).unwrap_or(DType::F64));
        if first.saturating_add(target.len() / size) > self.length {
            return Err(self.batch.damage("its lists reach past the end of their items"));
        }
        let scale = decimal_form(self.data_type).map(|(_, scale)| scale);
        let is_as_stored = stored == dtype && scale.is_none() && stored != DType::Bool;
        if is_as_stored {
            self.values.read(first * size, target)?;
        }
        for (number, piece) in target.chunks_mut(PIECE * size).enumerate() {
            let span = Span::new(first + number * PIECE, first + number * PIECE + piece.len() / size);
            if !is_as_stored {
                widen(stored, &self.stored(span, scale)?, dtype, piece);
            }
            if let Some(present) = &mut self.present {
                for position in (!&present.bits(span)?).set_indices() {
                    fill_missing(&self.batch.input, dtype, &mut piece[position * size..][..size])?;
                }
            }
        }
        Ok(())
    }

    /// With a byte for each bool, and a float64 for each decimal.
    fn stored(&mut self, span: Span, scale: Option<i8>) -> Result<Vec<u8>> {
        let Some(size) = self.data_type.primitive_width() else {
            return Ok(self.values.bits(span)?.iter().map(u8::from).collect());
        };
        let bytes = self.values.bytes(span.start * size, span.len() * size)?;
        let Some(scale) = scale else { return Ok(bytes) };
        let values = bytes.chunks_exact(size).map(|decimal| decimal_value(decimal.iter().rev().copied(), scale.into()));
        Ok(values.flat_map(f64::to_le_bytes).collect())
    }
}

/// Where the lists of one batch lie among their items.
pub struct Lists<'a> {
    data_type: &'a DataType,
    offsets: Option<Reader>,
    present: Option<Reader>,
}

impl<'a> Lists<'a> {
    pub fn new(batch: &Batch, place: Place, data_type: &'a DataType, context: IoContext<'_>) -> Result<Self> {
        let reader = |number| batch.buffer(place, number)?.reader(context.pool.budget(), context.cancellation);
        let offsets = (!matches!(data_type, DataType::FixedSizeList(..))).then(|| reader(1)).transpose()?;
        Ok(Self { data_type, offsets, present: batch.node(place)?.has_nulls.then(|| reader(0)).transpose()? })
    }

    /// The items of each of these rows, or `None` for a null.
    pub fn read(&mut self, rows: Span) -> Result<Vec<Option<Span>>> {
        let offsets = match (&mut self.offsets, self.data_type) {
            (Some(offsets), data_type) => offsets.offsets(rows, matches!(data_type, DataType::LargeList(_)))?,
            (None, data_type) => {
                let width = fixed_width(data_type).unwrap_or(0);
                (rows.start..=rows.end).map(|row| row.saturating_mul(width)).collect()
            }
        };
        let present = self.present.as_mut().map(|present| present.bits(rows)).transpose()?;
        let is_present = |row| present.as_ref().is_none_or(|present| present.value(row));
        Ok((0..rows.len()).map(|row| is_present(row).then(|| Span::new(offsets[row], offsets[row + 1]))).collect())
    }
}

pub fn fixed_width(data_type: &DataType) -> Option<usize> {
    if let DataType::FixedSizeList(_, width) = data_type { Some(usize::try_from(*width).unwrap_or(0)) } else { None }
}
