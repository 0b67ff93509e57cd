//! Gathers text in a buffer on its way to an output.

use std::io::Write;

use girih_tile::{Cancellation, DType, IoContext, Order, Region, Result};

use super::spelling::{MOST_NUMBER_BYTES, Number};
use crate::bounds::elements;
use crate::output::StagedFile;

pub struct Printer<'a> {
    staged: &'a mut StagedFile,
    buffer: &'a mut [u8],
    filled: usize,
    bytes_written: u64,
    cancellation: &'a Cancellation,
}

impl Printer<'_> {
    /// What [`append`](Self::append) takes from its pool.
    pub const WORKSPACE_BYTES: usize = 128 << 10;

    /// Adds what `print` prints to the file. Returns the bytes written.
    pub fn append(
        staged: &mut StagedFile,
        context: IoContext<'_>,
        print: impl FnOnce(&mut Printer) -> Result<()>,
    ) -> Result<u64> {
        let mut workspace = context.pool.take(DType::U8, Region::whole(&[Self::WORKSPACE_BYTES]), Order::RowMajor)?;
        let buffer = elements(&mut workspace)?;
        let mut printer = Printer { staged, buffer, filled: 0, bytes_written: 0, cancellation: context.cancellation };
        print(&mut printer)?;
        printer.drain()?;
        Ok(printer.bytes_written)
    }

    #[inline]
    pub fn number(&mut self, value: impl Number, after: u8) -> Result<()> {
        self.filled += value.spell(&mut self.buffer[self.filled..]);
        self.end_field(after)
    }

    pub fn text(&mut self, text: &str, after: u8) -> Result<()> {
        for piece in text.as_bytes().chunks(Self::WORKSPACE_BYTES / 2) {
            if self.filled + piece.len() >= self.buffer.len() {
                self.drain()?;
            }
            self.buffer[self.filled..][..piece.len()].copy_from_slice(piece);
            self.filled += piece.len();
        }
        self.end_field(after)
    }

    /// Leaves room for any number.
    #[inline]
    fn end_field(&mut self, byte: u8) -> Result<()> {
        self.buffer[self.filled] = byte;
        self.filled += 1;
        if self.filled + MOST_NUMBER_BYTES > self.buffer.len() { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> Result<()> {
        self.cancellation.check()?;
        let text = &self.buffer[..std::mem::take(&mut self.filled)];
        self.staged.file().write_all(text).map_err(|error| self.staged.error(error))?;
        self.bytes_written += text.len() as u64;
        self.staged.note_written(text.len() as u64, self.cancellation)
    }
}
