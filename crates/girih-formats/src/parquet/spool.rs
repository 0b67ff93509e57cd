//! Turns the rows of a row group into its columns, through a file if they are many.
//!
//! Rows gather in a block that is stored column by column, and full blocks go to the file. A strip of columns is then one
//! stretch of each block.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use girih_tile::{DType, DenseFile, Error, IoContext, Order, Region, Result, Span, Tile, TileMut};

use crate::bounds::not_dense;

const LEAST_BLOCK_BYTES: usize = 1 << 20;
/// Blocks grow with the group, so that a strip's stretches are about this long.
const STRETCH_BYTES: usize = 4 << 10;

pub struct Spool {
    folder: PathBuf,
    /// Errors name this, since the spool's own file has no name.
    output: PathBuf,
    dtype: DType,
    columns: usize,
    block_rows: usize,
    block: Option<TileMut>,
    /// Indexed by block, column and row.
    file: Option<DenseFile>,
    pub rows: usize,
}

impl Spool {
    pub fn new(output: &Path, folder: &Path, dtype: DType, columns: usize, group_rows: usize) -> Self {
        let row_bytes = columns.saturating_mul(dtype.size()).max(1);
        let block_bytes =
            group_rows.saturating_mul(row_bytes).saturating_mul(STRETCH_BYTES).isqrt().max(LEAST_BLOCK_BYTES);
        let block_rows = (block_bytes / row_bytes).max(1);
        let (folder, output) = (folder.into(), output.into());
        Self { folder, output, dtype, columns, block_rows, block: None, file: None, rows: 0 }
    }

    /// A block and a strip.
    pub fn workspace_bytes(&self) -> usize {
        (2 * self.dtype.size()).saturating_mul(self.block_rows.saturating_mul(self.columns))
            + DenseFile::WORKSPACE_BYTES
    }

    /// Takes whole rows of a matrix, a part of a vector, or a scalar.
    pub fn push(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<()> {
        let (mut rest, columns) =
            (tile.region().first().copied().unwrap_or(Span::new(0, 1)), Span::new(0, self.columns));
        while !rest.is_empty() {
            let first = self.rows % self.block_rows;
            if first == 0 && self.rows > 0 {
                self.put_away(context)?;
            }
            let whole = Region::whole(&[self.columns, self.block_rows]);
            let block = self.block.take().map_or_else(|| context.pool.take(self.dtype, whole, Order::RowMajor), Ok)?;
            let count = rest.len().min(self.block_rows - first);
            let (block, rows) = (self.block.insert(block), Span::new(rest.start, rest.start + count));
            let place: Region = [columns, Span::new(first, first + count)].into();
            match tile.region().len() {
                0 => block.set(&[0, 0], tile.get(&[])),
                1 => block.narrowed(&place, place.clone(), |part| part.paste_item(&[0], &tile.slice(&[rows].into()))),
                _ => block.paste(&place, &tile.slice(&[rows, columns].into()).transposed()),
            }
            (self.rows, rest.start) = (self.rows + count, rest.start + count);
        }
        Ok(())
    }

    /// Writes the block that has the last row to the file.
    fn put_away(&mut self, context: IoContext<'_>) -> Result<()> {
        context.cancellation.check()?;
        let (number, failed) = ((self.rows - 1) / self.block_rows, |error| Error::io(&self.output, error));
        let file = match self.file.take() {
            Some(file) => file.file,
            None => girih_tile::private_file_in(&self.folder).map_err(failed)?,
        };
        let bytes = self.block.as_mut().and_then(|block| block.as_bytes_mut(Order::RowMajor)).ok_or_else(not_dense)?;
        file.write_all_at(bytes, number as u64 * bytes.len() as u64).map_err(failed)?;
        let (path, shape) = (self.output.clone(), vec![number + 1, self.columns, self.block_rows]);
        self.file = Some(DenseFile { file, path, offset: 0, dtype: self.dtype, shape, order: Order::RowMajor });
        Ok(())
    }

    /// Ends the group. Its columns are then to be taken in order.
    pub fn columns(&mut self, context: IoContext<'_>) -> Result<Columns> {
        if self.rows > self.block_rows {
            self.put_away(context)?;
        }
        let (file, rows) = (self.file.take(), std::mem::take(&mut self.rows));
        let block = self.block.take().filter(|_| file.is_none()).map(TileMut::freeze);
        Ok(Columns { file, block, strip: None, rows, block_rows: self.block_rows })
    }
}

pub struct Columns {
    file: Option<DenseFile>,
    /// The only block, if there is no file.
    block: Option<Tile>,
    strip: Option<Tile>,
    rows: usize,
    block_rows: usize,
}

impl Columns {
    /// Calls `visit` with the elements of a column, a stretch at a time.
    pub fn visit(
        &mut self,
        column: usize,
        context: IoContext<'_>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let blocks = self.rows.div_ceil(self.block_rows);
        for number in 0..blocks {
            let (this, rows) =
                (Span::new(column, column + 1), self.block_rows.min(self.rows - number * self.block_rows));
            let stretch = match (&self.block, &self.file) {
                (Some(block), _) => block.slice(&[this, Span::new(0, rows)].into()),
                (None, Some(file)) => {
                    let wanted: Region = [Span::new(number, number + 1), this, Span::new(0, rows)].into();
                    let strip = match self.strip.take().filter(|strip| strip.region().contains(&wanted)) {
                        Some(strip) => strip,
                        None => read_strip(file, number, column, context)?,
                    };
                    self.strip.insert(strip).slice(&wanted)
                }
                (None, None) => return Err(not_dense()),
            };
            visit(stretch.as_bytes(Order::RowMajor).ok_or_else(not_dense)?)?;
        }
        Ok(())
    }
}

/// As much as a block holds, from this block and column on: several whole columns, or a part of one.
fn read_strip(file: &DenseFile, block: usize, column: usize, context: IoContext<'_>) -> Result<Tile> {
    let (blocks, columns) = (file.shape[0], file.shape[1]);
    let along_blocks = Span::new(block, blocks.min(block + columns));
    let along_columns = Span::new(column, columns.min(column + (columns / blocks).max(1)));
    let region = [along_blocks, along_columns, Span::new(0, file.shape[2])].into();
    let mut strip = context.pool.take(file.dtype, region, Order::RowMajor)?;
    file.read(&mut strip, context)?;
    Ok(strip.freeze())
}
