//! Writes an array as lines of numbers, each in the fewest digits that give it back.

use std::io::Write;
use std::path::Path;

use girih_tile::{
    Cancellation, DType, Element, Error, IoContext, Layout, Order, Region, Result, Scalar, Tile, TileSink, f16,
};

use crate::bounds::{check_complete, check_tile};
use crate::output::StagedFile;

const BUFFER_BYTES: usize = 128 << 10;
/// More than any number and the byte after it take.
const MOST_NUMBER_BYTES: usize = 32;

pub struct TextSink {
    staged: StagedFile,
    whole: Layout,
    delimiter: u8,
    /// A vector is written as one column.
    columns: usize,
    elements_written: usize,
}

impl TextSink {
    pub fn create(path: &Path, dtype: DType, shape: &[usize], delimiter: u8) -> Result<Self> {
        if shape.len() > 2 {
            let cause = format!("a text file holds at most 2 axes, but the array has {}; use .npy", shape.len());
            return Err(Error::Value(format!("{}: {cause}", path.display())));
        }
        let whole = Layout::dense(dtype, Region::whole(shape), Order::RowMajor);
        let columns = shape.get(1).copied().unwrap_or(1);
        Ok(Self { staged: StagedFile::create(path)?, whole, delimiter, columns, elements_written: 0 })
    }

    fn write_numbers<T: Number>(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        let mut workspace = context.pool.take(DType::U8, Region::whole(&[BUFFER_BYTES]), Order::RowMajor)?;
        let (Some(buffer), Some(values)) = (workspace.as_mut_slice::<u8>(), tile.as_slice::<T>()) else {
            return Err(Error::Internal("a tile to write as text is not dense in row-major order".into()));
        };
        let (mut filled, mut column, mut bytes_written) = (0, 0, 0);
        for (position, value) in values.iter().enumerate() {
            filled += value.spell(&mut buffer[filled..]);
            column = if column + 1 == self.columns { 0 } else { column + 1 };
            buffer[filled] = if column == 0 { b'\n' } else { self.delimiter };
            filled += 1;
            if filled + MOST_NUMBER_BYTES > BUFFER_BYTES || position + 1 == values.len() {
                context.cancellation.check()?;
                self.staged.file().write_all(&buffer[..filled]).map_err(|error| self.staged.error(error))?;
                self.staged.note_written(filled as u64, context.cancellation)?;
                bytes_written += std::mem::take(&mut filled) as u64;
            }
        }
        Ok(bytes_written)
    }
}

impl TileSink for TextSink {
    fn is_sequential(&self) -> bool {
        true
    }

    fn workspace_bytes(&self) -> usize {
        BUFFER_BYTES
    }

    fn write(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let region = tile.region();
        if region.volume() == 0 {
            return Ok(0);
        }
        let is_next = region.first().map_or(0, |rows| rows.start) * self.columns == self.elements_written;
        if !is_next || region.get(1).is_some_and(|columns| columns.len() != self.columns) {
            return Err(Error::Internal(format!("the tile {region:?} is not the next whole rows of a text file")));
        }
        let bytes_written = match tile.dtype() {
            DType::Bool | DType::U8 => self.write_numbers::<u8>(tile, context),
            DType::U16 => self.write_numbers::<u16>(tile, context),
            DType::U32 => self.write_numbers::<u32>(tile, context),
            DType::U64 => self.write_numbers::<u64>(tile, context),
            DType::I8 => self.write_numbers::<i8>(tile, context),
            DType::I16 => self.write_numbers::<i16>(tile, context),
            DType::I32 => self.write_numbers::<i32>(tile, context),
            DType::I64 => self.write_numbers::<i64>(tile, context),
            DType::F16 => self.write_numbers::<f16>(tile, context),
            DType::F32 => self.write_numbers::<f32>(tile, context),
            DType::F64 => self.write_numbers::<f64>(tile, context),
            other => Err(Error::Unsupported(format!("{other} cannot be written as text"))),
        }?;
        self.elements_written += region.volume();
        Ok(bytes_written)
    }

    fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.staged.flush(cancellation)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        check_complete(self.whole.region(), self.elements_written)?;
        self.staged.commit()
    }
}

trait Number: Element {
    /// Writes the number at the start of `target`, and returns its length.
    fn spell(self, target: &mut [u8]) -> usize;
}

fn put(text: &str, target: &mut [u8]) -> usize {
    target[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

macro_rules! numbers {
    ($printer:ident: $($rust:ty),*) => {$(
        impl Number for $rust {
            fn spell(self, target: &mut [u8]) -> usize {
                put($printer::Buffer::new().format(self), target)
            }
        }
    )*};
}

numbers!(itoa: u8, u16, u32, u64, i8, i16, i32, i64);
numbers!(ryu: f32, f64);

impl Number for f16 {
    /// Rounds to more and more digits until the value comes back. Five always do.
    fn spell(self, target: &mut [u8]) -> usize {
        let exact = self.to_f64();
        if exact == 0.0 || !exact.is_finite() {
            return exact.spell(target);
        }
        let magnitude = exact.abs().log10().floor() as i32;
        let rounded = |digits: i32| {
            // Only positive powers of ten are exact.
            let decimals = digits - 1 - magnitude;
            let scale = 10u64.pow(decimals.unsigned_abs()) as f64;
            if decimals < 0 { (exact / scale).round() * scale } else { (exact * scale).round() / scale }
        };
        let comes_back = |value: &f64| Scalar::from_float(DType::F16, *value) == self.into();
        (1..=5).map(rounded).find(comes_back).unwrap_or(exact).spell(target)
    }
}
