//! Arrow IPC files and streams as tables. A batch is a part, and is read a stretch of rows at a time.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as Arrow;
use girih_tile::{Cancellation, Result, Span};

use super::handle::Handle;
use super::memory::{self, DICTIONARY_WORKSPACE_BYTES, PICKS};
use super::shard::{Cost, Extent, Facts, Read, Shard};
use super::storage::{convert, expand, is_as_stored};
use super::{DataType, Field, StringBatch, Visit, data_type_of};
use crate::OpenOptions;
use crate::columnar::{Column, PIECE};
use crate::input::Input;
use crate::ipc::batch::{Batch, METADATA_BYTES, Place};
use crate::ipc::buffer::{IDLE_BYTES, Reader};
use crate::ipc::cells::{Cells, update_dictionary};
use crate::ipc::index::{self, Dictionaries, Index, Survey};
use crate::panics::guarded;

const STRING_BATCH_BYTES: usize = 1 << 20;
const BYTES_PER_MICROSECOND: u64 = 800;

#[derive(Debug)]
pub struct IpcShard {
    file: Handle,
    fields: Vec<Field>,
    stored: Vec<index::Field>,
    /// Where each lies in the file, and its rows.
    batches: Vec<(u64, usize)>,
    dictionaries: Dictionaries,
    is_compressed: bool,
    has_nulls: Vec<bool>,
}

/// Whether each column has a null.
struct Nulls(Vec<bool>);

impl Survey for Nulls {
    fn new(_: &Input, columns: &[Column], _: &HashMap<&str, &str>, _: &OpenOptions) -> Result<Self> {
        Ok(Self(vec![false; columns.len()]))
    }

    fn add(&mut self, fields: &[index::Field], batch: &Batch) -> Result<bool> {
        for (has_nulls, field) in self.0.iter_mut().zip(fields) {
            *has_nulls |= batch.column(field.place)?.has_nulls;
        }
        Ok(false)
    }
}

impl IpcShard {
    pub fn open(input: &Arc<Input>, file: Handle, options: &OpenOptions) -> Result<Self> {
        let (index, Nulls(mut has_nulls)) = Index::read(input.clone(), options)?;
        let batches = index.batches(Span::new(0, index.rows())).map(|(offset, rows)| (offset, rows.len())).collect();
        let Index { fields: stored, dictionaries, is_compressed, .. } = index;
        for message in &dictionaries.messages {
            if Batch::read(input, message.offset)?.node(Place::default())?.has_nulls {
                let columns = has_nulls.iter_mut().zip(&stored);
                columns.for_each(|(has_nulls, field)| *has_nulls |= field.dictionary == Some(message.id));
            }
        }
        let fields = stored.iter().map(|field| Field::new(&field.name, data_type_of(&field.data_type))).collect();
        Ok(Self { file, fields, stored, batches, dictionaries, is_compressed, has_nulls })
    }

    fn with_batch(&self, read: &Read<'_>, work: impl FnOnce(&Batch, &index::Field) -> Result<u64>) -> Result<u64> {
        let input = self.file.get(read.io.cancellation)?;
        guarded(&input, || work(&Batch::read(&input, self.batches[read.part].0)?, &self.stored[read.column]))
    }

    /// Shows `visit` a column of keys, a piece at a time, and where each piece starts among the rows that are read.
    fn for_each_piece(&self, read: &Read<'_>, mut visit: impl FnMut(&ArrayRef, Span) -> Result<()>) -> Result<u64> {
        self.with_batch(read, |batch, field| {
            let of_column = |message: &&index::Dictionary| Some(message.id) == field.dictionary;
            let before = self.dictionaries.before(batch.offset);
            let version = before.iter().filter(of_column).count();
            let dictionary = read.cached([read.column, version, 0], || {
                // What a later dictionary replaces need not be read.
                let first = before.iter().rposition(|message| of_column(&message) && !message.is_delta);
                let (mut values, source) = (None, (&batch.input, &self.dictionaries));
                update_dictionary(source, field, batch.offset, &mut values, &mut first.unwrap_or(0))?;
                let bytes = values.as_ref().map_or(0, |values| values.get_buffer_memory_size());
                Ok((values, bytes))
            })?;
            let mut cells = Cells::new(batch, field.place, &field.data_type)?;
            for piece in read.rows.chunks(PICKS) {
                read.io.cancellation.check()?;
                let place = Span::new(piece.start - read.rows.start, piece.end - read.rows.start);
                visit(&cells.read(batch, piece, Option::as_ref(&dictionary))?, place)?;
            }
            Ok(cells.bytes_read())
        })
    }

    /// The memory that reading a column's buffers takes, and their size once they are unpacked.
    fn sizes(batch: &Batch, place: Place, stored: &Arrow) -> Result<(usize, u64)> {
        let count = match stored {
            Arrow::Utf8 | Arrow::LargeUtf8 => 3,
            Arrow::Utf8View => 2 + batch.view_buffers(place),
            _ => 2,
        };
        let buffers = (0..count).map(|number| batch.buffer(place, number)).collect::<Result<Vec<_>>>()?;
        let decoders = 3 * buffers.iter().map(|buffer| buffer.decoder_bytes).max().unwrap_or(0);
        Ok((decoders, buffers.iter().map(|buffer| buffer.length.min(1 << 40)).sum()))
    }
}

fn reader(batch: &Batch, place: Place, number: usize, read: &Read<'_>) -> Result<Reader> {
    batch.buffer(place, number)?.reader(read.io.pool.budget(), read.io.cancellation)
}

fn expand_bits(mut bits: Reader, rows: Span, target: &mut [u8]) -> Result<u64> {
    for (piece, target) in rows.chunks(32 * PIECE).zip(target.chunks_mut(32 * PIECE)) {
        expand(&bits.bits(piece)?, target);
    }
    Ok(bits.bytes_read)
}

impl Shard for IpcShard {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn parts(&self) -> Vec<usize> {
        self.batches.iter().map(|&(_, rows)| rows).collect()
    }

    fn facts(&self, _: usize, column: usize) -> Facts {
        Facts { may_have_nulls: self.has_nulls[column], extent: Extent::Unknown }
    }

    /// Judged by the largest batch.
    fn cost(&self, column: usize, projected: &[usize]) -> Result<Cost> {
        let Some(&(offset, rows)) = self.batches.iter().max_by_key(|&&(_, rows)| rows) else {
            return Ok(Cost::default());
        };
        let (input, field) = (self.file.get(&Cancellation::default())?, &self.stored[column]);
        let (decoders, bytes) = Self::sizes(&Batch::read(&input, offset)?, field.place, &field.data_type)?;
        let mut dictionary = 0;
        for message in self.dictionaries.messages.iter().filter(|message| Some(message.id) == field.dictionary) {
            let Arrow::Dictionary(_, values) = &field.data_type else { break };
            let (decoders, bytes) = Self::sizes(&Batch::read(&input, message.offset)?, Place::default(), values)?;
            let bytes = bytes as usize + decoders;
            dictionary = if message.is_delta { dictionary + bytes } else { dictionary.max(bytes) };
        }
        let all_rows: usize = self.batches.iter().map(|&(_, rows)| rows).sum();
        let unpacked = (bytes as f64 * all_rows as f64 / rows as f64) as u64;
        let is_strings = self.fields[column].data_type == DataType::String;
        // A decoder that stops within a buffer waits for the next read, if there is room for it.
        let can_wait = decoders * projected.len() <= IDLE_BYTES;
        let chunk_rows = match self.is_compressed || is_strings || field.dictionary.is_some() {
            true => rows.min(if can_wait { 8 * PICKS } else { usize::MAX }),
            false => 0,
        };
        let (metadata, strings) = (METADATA_BYTES * self.fields.len(), usize::from(is_strings) * STRING_BATCH_BYTES);
        Ok(Cost {
            stored_bytes: unpacked.min(input.bytes),
            chunk_rows,
            microseconds: unpacked / BYTES_PER_MICROSECOND,
            workspace_bytes: metadata + decoders + 3 * (dictionary + strings) + 2 * DICTIONARY_WORKSPACE_BYTES,
            kept_bytes: if field.dictionary.is_some() { 2 * dictionary + PIECE } else { 0 },
            ahead_bytes: 0,
        })
    }

    fn numbers(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        let size = target.len() / read.rows.len();
        if self.stored[read.column].dictionary.is_some() {
            return self.for_each_piece(read, |array, place| {
                memory::numbers(array, Span::new(0, place.len()), &mut target[place.start * size..place.end * size])
            });
        }
        self.with_batch(read, |batch, index::Field { data_type, place, .. }| {
            let mut values = reader(batch, *place, 1, read)?;
            let Some(width) = data_type.primitive_width() else { return expand_bits(values, read.rows, target) };
            if is_as_stored(data_type) {
                values.read(read.rows.start * width, target)?;
            } else {
                for (piece, target) in read.rows.chunks(PIECE).zip(target.chunks_mut(PIECE * size)) {
                    convert(data_type, &values.bytes(piece.start * width, piece.len() * width)?, target);
                }
            }
            Ok(values.bytes_read)
        })
    }

    fn validity(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        if self.stored[read.column].dictionary.is_some() {
            return self.for_each_piece(read, |array, place| {
                memory::validity(array, Span::new(0, place.len()), &mut target[place.start..place.end]);
                Ok(())
            });
        }
        self.with_batch(read, |batch, field| {
            if batch.column(field.place)?.has_nulls {
                return expand_bits(reader(batch, field.place, 0, read)?, read.rows, target);
            }
            target.fill(1);
            Ok(0)
        })
    }

    fn strings(&self, read: &Read<'_>, visit: Visit<'_>) -> Result<u64> {
        if self.stored[read.column].dictionary.is_some() {
            return self.for_each_piece(read, |array, place| memory::strings(array, Span::new(0, place.len()), visit));
        }
        self.with_batch(read, |batch, field| {
            let mut cells = Cells::new(batch, field.place, &field.data_type)?;
            for piece in read.rows.chunks(PIECE) {
                read.io.cancellation.check()?;
                let mut show = |strings| visit(StringBatch { strings: &strings, picks: None });
                cells.read_strings(batch, piece, STRING_BATCH_BYTES, &mut show)?;
            }
            Ok(cells.bytes_read())
        })
    }
}
