//! Dense Matrix Market files: a value on each line, a column at a time. One with a symmetry has only the lower triangle.

use std::sync::Arc;

use girih_tile::{
    Access, DType, Decoding, Descriptor, IoContext, Layout, Order, Region, Result, Span, TileMut, TileSource,
};

use super::banner::{Banner, go_to_line};
use super::{BYTES_PER_MICROSECOND, FORMAT};
use crate::bounds::{bytes_to_fill, check_tile};
use crate::input::Input;
use crate::text::{BUFFER_BYTES, Cursor, Delimiter, Index};
use crate::{Contents, OpenOptions, Symmetry};

#[derive(Debug)]
struct ArraySource {
    input: Input,
    banner: Banner,
    index: Index,
}

pub fn open(input: Input, banner: Banner, options: &OpenOptions) -> Result<Contents> {
    let scanned = Index::build(&input, banner.body.clone(), &banner, options);
    let (index, _) = scanned.map_err(|fault| fault.into_error(&input, &options.cancellation))?;
    Banner::check_count(&input, "values", banner.values_before(banner.shape[1]), index.items)?;
    Ok(Contents::dense(Arc::new(ArraySource { input, banner, index })))
}

impl Banner {
    /// The first row that is stored of this column.
    fn first_row(&self, column: usize) -> usize {
        match self.symmetry {
            Symmetry::Nothing => 0,
            Symmetry::Equal => column,
            Symmetry::Negated => column + 1,
        }
    }

    fn values_before(&self, column: usize) -> u128 {
        let absent = (self.first_row(0) + self.first_row(column.saturating_sub(1))) as u128 * column as u128 / 2;
        self.shape[0] as u128 * column as u128 - absent
    }
}

impl ArraySource {
    /// The lines that hold `rows` of this column.
    fn lines(&self, rows: Span, column: usize) -> Span {
        let (first_row, before) = (self.banner.first_row(column), self.banner.values_before(column) as usize);
        Span::new(before + rows.start.saturating_sub(first_row), before + rows.end.saturating_sub(first_row))
    }

    /// Shows the row, the column and the bits of each element that is stored in a box. Returns the bytes read.
    fn visit(
        &self,
        [rows, columns]: [Span; 2],
        context: IoContext<'_>,
        mut visit: impl FnMut(usize, usize, i64),
    ) -> Result<u64> {
        // Between columns, a short gap is passed, and a long one is leapt.
        let together = if self.banner.shape[0] - rows.len() <= self.index.widest_gap { columns.len() } else { 1 };
        let mut bytes_read = 0;
        for columns in columns.chunks(together) {
            let all = Span::new(self.lines(rows, columns.start).start, self.lines(rows, columns.end - 1).end);
            if all.is_empty() {
                continue;
            }
            let (bytes, mark) = self.index.locate(all);
            let mut next_line = mark.items;
            bytes_read += Cursor::read(&self.input, bytes, Delimiter::BLANKS, context, |cursor| {
                for column in columns.start..columns.end {
                    let lines = self.lines(rows, column);
                    for (row, line) in (rows.end - lines.len()..).zip(lines.start..lines.end) {
                        go_to_line(cursor, line - next_line, &self.input)?;
                        visit(row, column, self.banner.read_value(cursor)?);
                        next_line = line + 1;
                    }
                }
                Ok(())
            })?;
        }
        Ok(bytes_read)
    }

    fn mirrored(&self, bits: i64) -> i64 {
        match self.banner.symmetry {
            Symmetry::Negated if self.dtype().is_float() => bits ^ i64::MIN,
            Symmetry::Negated => bits.wrapping_neg(),
            _ => bits,
        }
    }
}

impl TileSource for ArraySource {
    fn dtype(&self) -> DType {
        self.banner.field.dtype()
    }

    fn shape(&self) -> &[usize] {
        &self.banner.shape
    }

    fn access(&self) -> Access {
        let (rows, gap) = (self.banner.shape[0].max(1), self.index.widest_gap);
        let microseconds = self.input.bytes / BYTES_PER_MICROSECOND;
        let chunk = [gap.min(rows), gap.div_ceil(rows)].into_iter().collect();
        Access {
            order: Order::ColumnMajor,
            stored_bytes: self.input.bytes,
            decoding: Some(Decoding { chunk, is_regular: false, microseconds }),
            workspace_bytes: BUFFER_BYTES,
        }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&Layout::dense(self.dtype(), Region::whole(self.shape()), Order::ColumnMajor), tile)?;
        let (rows, columns) = (tile.region()[0], tile.region()[1]);
        let elements = bytes_to_fill(tile, Order::ColumnMajor)?.as_chunks_mut().0;
        if elements.is_empty() {
            return Ok(0);
        }
        if self.banner.symmetry == Symmetry::Negated {
            elements.fill([0; 8]);
        }
        let mut store = |row: usize, column: usize, bits: i64| {
            elements[(column - columns.start) * rows.len() + row - rows.start] = bits.to_ne_bytes();
        };
        let mut bytes_read = self.visit([rows, columns], context, &mut store)?;
        if self.banner.symmetry != Symmetry::Nothing {
            bytes_read +=
                self.visit([columns, rows], context, |row, column, bits| store(column, row, self.mirrored(bits)))?;
        }
        Ok(bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        if region.volume() > 0 && Region::whole(self.shape()).contains(region) && region[0].len() == self.shape()[0] {
            let [first, last] = [region[1].start, region[1].end - 1].map(|column| self.lines(region[0], column));
            self.index.prefetch(&self.input, Span::new(first.start, last.end));
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.input.descriptor(FORMAT))
    }
}
