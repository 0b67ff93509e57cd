//! Reads tiles of float64 from a text table.

use girih_tile::{
    Access, Cancellation, DType, DenseFile, Descriptor, Error, IoContext, Layout, Order, Region, Result, Span, TileMut,
    TileSource,
};

use super::cursor::{BUFFER_BYTES, Cursor};
use super::fault::Parsed;
use super::index::RowIndex;
use super::rows::parse_row;
use super::table::Table;
use crate::OpenOptions;
use crate::input::Input;
use crate::output::check_tile;

#[derive(Debug)]
pub struct TextSource {
    input: Input,
    table: Table,
    index: RowIndex,
    shape: [usize; 2],
}

impl TextSource {
    pub fn open(input: Input, options: &OpenOptions) -> Result<Self> {
        let study = || {
            let table = Table::detect(&input, options)?;
            check_sampled_rows(&input, &table, &options.cancellation)?;
            RowIndex::build(&input, &table, options).map(|index| (table, index))
        };
        let (table, index) = study().map_err(|fault| fault.into_error(&input, &options.cancellation))?;
        Ok(Self { shape: [index.rows, table.columns], input, table, index })
    }

    fn whole(&self) -> Layout {
        Layout::dense(DType::F64, Region::whole(&self.shape), Order::RowMajor)
    }

    fn parse(&self, cursor: &mut Cursor, skipped_rows: usize, columns: Span, values: &mut [f64]) -> Parsed<()> {
        let next_row = |cursor: &mut Cursor| -> Parsed<()> {
            if cursor.next_record()? { Ok(()) } else { Err(self.input.changed().into()) }
        };
        for _ in 0..skipped_rows {
            next_row(cursor)?;
            cursor.skip_record()?;
        }
        for row in values.chunks_exact_mut(columns.len()) {
            next_row(cursor)?;
            parse_row(cursor, &self.table, columns, row)?;
        }
        Ok(())
    }
}

/// Refuses a table whose first rows are bad before the whole file is scanned.
fn check_sampled_rows(input: &Input, table: &Table, cancellation: &Cancellation) -> Parsed<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut cursor = Cursor::new(input, table.start..input.bytes, table.delimiter, &mut buffer, cancellation);
    for _ in 0..table.sampled_rows {
        cursor.next_record()?;
        parse_row(&mut cursor, table, Span::new(0, 0), &mut [])?;
    }
    Ok(())
}

impl TileSource for TextSource {
    fn dtype(&self) -> DType {
        DType::F64
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        Access {
            order: Order::RowMajor,
            stored_bytes: self.input.bytes,
            decoded_rows: Some(self.index.widest_gap),
            workspace_bytes: BUFFER_BYTES,
        }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole(), tile)?;
        if tile.region().volume() == 0 {
            return Ok(0);
        }
        self.input.check_unchanged()?;
        let ((bytes, skipped_rows), columns) = (self.index.locate(tile.region()[0]), tile.region()[1]);
        let mut workspace = context.pool.take(DType::U8, Region::whole(&[BUFFER_BYTES]), Order::RowMajor)?;
        let (Some(buffer), Some(values)) = (workspace.as_mut_slice(), tile.as_mut_slice()) else {
            return Err(Error::Internal("a tile for text is not dense in row-major order".into()));
        };
        let mut cursor = Cursor::new(&self.input, bytes, self.table.delimiter, buffer, context.cancellation);
        let parsed = self.parse(&mut cursor, skipped_rows, columns, values);
        parsed.map_err(|fault| fault.into_error(&self.input, context.cancellation))?;
        Ok(cursor.bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        if region.volume() > 0 && self.whole().region().contains(region) {
            let (bytes, _) = self.index.locate(region[0]);
            DenseFile::prefetch_bytes(&self.input.file, bytes.start, (bytes.end - bytes.start) as usize);
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.input.descriptor("csv"))
    }
}
