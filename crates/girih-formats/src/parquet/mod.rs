//! Parquet: a table whose numeric columns, or whose one column of lists, are a matrix.
//!
//! The `parquet` crate parses the footer, and unpacks and decodes pages. Its readers can only start at the top of a
//! row group and hold a page of every column at once, so the walk over the pages is done here: a column at a time, from
//! the nearest page that an earlier read has marked.
//!
//! The reader and the writer of tables share the modules that are public here.

pub mod chunk;
pub mod decoder;
mod delta;
mod footer;
pub mod header;
pub mod hybrid;
pub mod leaf;
mod lists;
pub mod metadata;
mod pages;
mod sink;
mod source;
mod spool;
mod thrift;
pub mod writing;

use std::sync::Arc;

use arrow_array::ArrayRef;
use girih_tile::{Budget, Cancellation, Result};

use self::footer::Footer;
use self::pages::{Mark, Pages};
pub use self::sink::ParquetSink;
use self::source::ParquetSource;
use crate::columnar::PIECE;
use crate::input::Input;
use crate::panics::guarded;
use crate::{Contents, OpenOptions};

/// A file starts and ends with this.
const MAGIC: &[u8] = b"PAR1";
/// With the first byte of a page's header or of the footer, which tells it from a text that starts with the gene PAR1.
pub const SIGNATURE: &[u8] = b"PAR1\x15";

const LABEL_BATCH_BYTES: u64 = 1 << 20;

pub fn open(input: Input, options: &OpenOptions) -> Result<Contents> {
    let input = Arc::new(input);
    guarded(&input, || {
        let (footer, choice) = Footer::read(input.clone(), options)?;
        let footer = Arc::new(footer);
        let source = ParquetSource::open(footer.clone(), &choice, options)?;
        let columns = choice.labels.clone();
        Ok(choice.contents(Arc::new(source), move || {
            let mut reader = LabelReader { footer: footer.clone(), columns: columns.clone(), row: 0, open: Vec::new() };
            move || guarded(&reader.footer.input.clone(), || reader.next())
        }))
    })
}

struct LabelReader {
    footer: Arc<Footer>,
    columns: Vec<usize>,
    row: usize,
    /// A reader for each column in the present row group.
    open: Vec<Pages>,
}

impl LabelReader {
    fn next(&mut self) -> Result<Option<(usize, Vec<ArrayRef>)>> {
        let footer = &self.footer;
        if self.row == footer.rows() {
            return Ok(None);
        }
        let group = footer.group_of(self.row);
        let rows = footer.span(group);
        if self.row == rows.start {
            let (budget, cancellation) = (Budget::unlimited(), Cancellation::default());
            let start = |&column: &usize| Pages::new(footer, group, column, Mark::default(), &budget, &cancellation);
            self.open = self.columns.iter().map(start).collect();
        }
        let bytes =
            self.columns.iter().map(|&column| footer.chunk(group, column).unpacked).fold(0, u64::saturating_add);
        let count = (LABEL_BATCH_BYTES / (bytes / rows.len() as u64).max(1)).clamp(1, PIECE as u64) as usize;
        let count = count.min(rows.end - self.row);
        let cells = |(pages, &column): (&mut Pages, &usize)| {
            footer.leaves[column].cells(&pages.read(count)?).map_err(|error| pages.damage(error))
        };
        let columns = self.open.iter_mut().zip(&self.columns).map(cells).collect::<Result<_>>()?;
        self.row += count;
        Ok(Some((count, columns)))
    }
}
