//! File formats as tile sources and sinks.
//!
//! [`open`] picks a reader by a file's content, and [`create`] picks a writer by its extension. A format is one
//! module, with one row in the table of `detect` if it is read and one in that of `output` if it is written.

#![forbid(unsafe_code)]

mod bounds;
mod detect;
mod input;
mod npy;
mod output;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;
use std::sync::Arc;

use girih_tile::{Cancellation, DType, Result, TileSink, TileSource};

use crate::detect::InputFormat;
use crate::input::Input;
use crate::output::{Destination, OutputFormat};

/// How to read a file. Whatever is `None` is detected; formats other than text ignore those options.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Whether a text table starts with a row of column names.
    pub header: Option<bool>,
    /// What separates the fields of a text table. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark of a text table: a point or a comma.
    pub decimal: Option<u8>,
    /// The threads that may scan the file while it is opened. Zero means one.
    pub threads: usize,
    pub cancellation: Cancellation,
}

/// Opens the array in the file at `path`. A text table is scanned once, to count its rows.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn TileSource>> {
    let input = Input::open(path)?;
    Ok(match detect::format_of(&input)? {
        InputFormat::Npy => Arc::new(npy::NpySource::open(input)?),
        InputFormat::Text => Arc::new(text::TextSource::open(input, options)?),
    })
}

/// Starts to write an array in the format that the extension of `path` names: `.npy`, `.csv` or `.tsv`.
pub fn create(path: &Path, dtype: DType, shape: &[usize]) -> Result<Box<dyn TileSink>> {
    Ok(match OutputFormat::of(path)? {
        OutputFormat::Npy => Box::new(npy::NpySink::create(path, dtype, shape)?),
        OutputFormat::Text { delimiter } => Box::new(text::TextSink::create(path, dtype, shape, delimiter)?),
    })
}

/// Refuses, before any work is done, a path that [`create`] would refuse for every array. Creates nothing.
pub fn check_output_format(path: &Path) -> Result<()> {
    OutputFormat::of(path)?;
    Destination::resolve(path).map(drop)
}
