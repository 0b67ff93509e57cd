//! Parses the rows between two marks of the index, for all the columns of a projection at once.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, LargeStringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use girih_tile::{DType, Error, IoContext, Result};

use super::CsvShard;
use super::inference::Scanner;
use super::values::{Instant, comma_float, decimal, float, integer, trimmed};
use crate::input::{Input, excerpt};
use crate::table::{DataType, Field};
use crate::text::{Cursor, Fault, Mark, boolean, text_of};

/// One column of a block.
pub struct Cells {
    /// Empty for text.
    pub numbers: Vec<u8>,
    pub strings: Option<ArrayRef>,
    pub validity: Vec<u8>,
}

struct Builder<'a> {
    field: &'a Field,
    position: usize,
    /// Zero for text.
    size: usize,
    /// What an integer may be.
    range: Range<i128>,
    may_have_nulls: bool,
    bytes: Vec<u8>,
    offsets: Vec<i64>,
    validity: Vec<u8>,
}

/// Also returns the memory that the columns take.
pub fn parse(
    shard: &CsvShard,
    input: &Input,
    [from, to]: [Mark; 2],
    projected: &[usize],
    io: IoContext<'_>,
) -> Result<(Vec<Cells>, usize)> {
    let (scanner, rows) = (&shard.scanner, to.items - from.items);
    let _lease = io.pool.budget().lease(shard.block_bytes(rows, (to.offset - from.offset) as usize, projected))?;
    let mut builders: Vec<_> = projected.iter().map(|&position| Builder::new(shard, position, rows)).collect();
    let (mut pieces, mut found) = (Vec::new(), 0);
    Cursor::read(input, from.offset..to.offset, scanner.dialect.separator, io, |cursor| {
        while cursor.offset() < to.offset && found < rows {
            found += scanner.dialect.pass(cursor, &mut pieces, |record| {
                builders.iter_mut().try_for_each(|builder| {
                    let (piece, position) = (record.pieces[builder.position], builder.position);
                    builder.push(scanner, piece.of(record.text), piece.is_quoted).ok_or_else(|| {
                        let cause = builder.refusal(piece.of(record.text));
                        Fault::in_field(record.offset + piece.start as u64, position, cause)
                    })
                })
            })?;
            scanner.dialect.skip_blank_lines(cursor)?;
        }
        Ok(())
    })?;
    if found != rows {
        return Err(input.changed());
    }
    let bytes = builders.iter().map(|it| it.bytes.len() + 8 * it.offsets.capacity() + rows).sum();
    Ok((builders.into_iter().map(Builder::finish).collect::<Result<_>>()?, bytes))
}

impl<'a> Builder<'a> {
    fn new(shard: &'a CsvShard, position: usize, rows: usize) -> Self {
        let (field, seen) = (&shard.fields[position], shard.seen[position]);
        let storage = field.data_type.storage();
        let claimed = seen.extent(&field.data_type).map(|[least, most]| (least.into(), most.into()));
        let (least, most) = claimed.or(storage.and_then(DType::integer_range)).unwrap_or_default();
        let size = storage.map_or(0, DType::size);
        let mut offsets = Vec::with_capacity(if size == 0 { rows + 1 } else { 1 });
        offsets.push(0);
        Self {
            field,
            position,
            size,
            range: least..most + 1,
            may_have_nulls: seen.may_have_nulls(&field.data_type),
            bytes: Vec::with_capacity(rows * size + 8),
            offsets,
            validity: Vec::with_capacity(rows),
        }
    }

    #[inline]
    fn push(&mut self, scanner: &Scanner, text: &[u8], is_quoted: bool) -> Option<()> {
        let mut is_null = scanner.is_null(text, is_quoted);
        if self.size == 0 {
            match () {
                () if is_null => {}
                () if !is_quoted && text.is_ascii() => self.bytes.extend_from_slice(text),
                () => self.bytes.extend_from_slice(text_of(text, is_quoted).as_bytes()),
            }
            self.offsets.push(self.bytes.len() as i64);
        } else {
            let bare = trimmed(text);
            is_null |= bare.len() < text.len() && scanner.is_missing(bare);
            let bits = if is_null { None } else { self.bits(scanner, bare) };
            is_null = bits.is_none();
            let bits = bits.or_else(|| (scanner.is_null(text, is_quoted) || scanner.is_missing(bare)).then_some(0))?;
            self.bytes.extend_from_slice(&bits.to_le_bytes());
            self.bytes.truncate(self.bytes.len() - (8 - self.size));
        }
        self.validity.push(u8::from(!is_null));
        (self.may_have_nulls || !is_null).then_some(())
    }

    /// Of the value's storage.
    #[inline]
    fn bits(&self, scanner: &Scanner, text: &[u8]) -> Option<u64> {
        let with_comma = || comma_float(text).filter(|_| scanner.allows_decimal_commas());
        let value = match self.field.data_type {
            DataType::Number(DType::F64) => return float(text).or_else(with_comma).map(f64::to_bits),
            DataType::Number(DType::F32) => {
                let value = fast_float2::parse(text).ok().or_else(|| with_comma().map(|value| value as f32));
                return value.map(|value| f32::to_bits(value).into());
            }
            DataType::Number(DType::Bool) => boolean(text).map(i128::from).or_else(|| integer(text))?,
            DataType::Date => Instant::of(text).filter(|instant| !instant.has_time())?.day.into(),
            DataType::Datetime(unit, ref zone) => {
                let is_placed = |instant: &Instant| match zone.as_deref() {
                    None => !instant.has_offset,
                    Some(zone) => instant.has_offset || zone == "UTC",
                };
                Instant::of(text).filter(is_placed)?.count(unit)?.into()
            }
            DataType::Decimal { precision, scale } => decimal(text, precision, scale)?.into(),
            _ => integer(text)?,
        };
        self.range.contains(&value).then_some(value as u64)
    }

    #[cold]
    fn refusal(&self, text: &[u8]) -> String {
        let Field { name, data_type, .. } = self.field;
        format!("{} cannot be read as {data_type}, the type of the column {name:?}", excerpt(text))
    }

    fn finish(self) -> Result<Cells> {
        let Self { mut bytes, offsets, validity, .. } = self;
        if self.size > 0 {
            return Ok(Cells { numbers: bytes, strings: None, validity });
        }
        bytes.shrink_to_fit();
        let strings = LargeStringArray::try_new(OffsetBuffer::new(offsets.into()), Buffer::from_vec(bytes), None);
        let strings = strings.map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Cells { numbers: Vec::new(), strings: Some(Arc::new(strings)), validity })
    }
}
