//! File formats as tile sources and sinks.
//!
//! [`open`] picks a reader by a file's content, and [`create`] picks a writer by its extension. A format is one
//! module, with one row in the table of `detect` if it is read and one in that of `output` if it is written.

#![forbid(unsafe_code)]

mod bounds;
mod codec;
mod columnar;
mod compressed;
mod contents;
mod convert;
mod detect;
mod entry_list;
mod entry_table;
mod h5ad;
mod hdf5;
mod hierarchy;
mod input;
mod ipc;
mod keys;
pub mod labels;
mod libsvm;
mod matrix_market;
mod netcdf;
mod npy;
mod npz;
mod output;
mod panics;
mod parquet;
mod plink;
mod shards;
mod stamp;
mod stored;
pub mod table;
#[cfg(test)]
mod tests;
mod text;
mod together;
mod unpack;
mod zarr;

use std::path::{Path, PathBuf};

use girih_tile::{Cancellation, DType, Result, TileSink};

pub use crate::contents::{AxisLabels, Batches, Compressed, Contents, Coordinates, Data, Labels, Symmetry};
use crate::detect::InputFormat;
pub use crate::detect::holds_table;
pub use crate::entry_table::{can_list, create_listing};
use crate::matrix_market::tenx;
pub use crate::output::StagedFile;
use crate::output::{Destination, OutputFormat};
pub use crate::shards::{count_shards, is_shard_of, list_all, natural_order, open_all, open_listed};
pub use crate::stamp::stamps;
pub use crate::text::{Scans, encoder_named};

/// How to read a file. Whatever is `None` is detected.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// The data set to take from a file that has several.
    pub key: Option<String>,
    /// The columns to take from a table, by name and in this order.
    pub columns: Option<Vec<String>>,
    /// Whether to leave packed values and fill values as they are stored.
    pub raw: bool,
    /// Whether a text table starts with a row of column names.
    pub header: Option<bool>,
    /// Whether the first column of a text table names its rows.
    pub row_names: Option<bool>,
    /// What separates the fields of a text table. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark of a text table: a point or a comma.
    pub decimal: Option<u8>,
    /// The threads that may scan the file while it is opened. Zero means one.
    pub threads: usize,
    /// The memory limit, of which opening may use a small share. Zero means the least that will do.
    pub memory: usize,
    /// Where data that can only be read from its start is unpacked. Empty means the usual temporary folder.
    pub spill_dir: PathBuf,
    pub cancellation: Cancellation,
    /// What is known of text files already, and where what is learnt is noted.
    pub scans: Scans,
}

/// What is to be written.
#[derive(Clone, Debug)]
pub struct Output {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Set for a sparse matrix. The sink then takes this many [entries](Coordinates::entries), in which the row never
    /// falls and no place comes twice, and it is sequential.
    pub entries: Option<usize>,
    /// Written where the format has room.
    pub labels: AxisLabels,
}

/// The kinds of matrix that a format can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Dense,
    Sparse,
    Either,
}

impl Output {
    pub fn dense(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.to_vec(), entries: None, labels: AxisLabels::default() }
    }
}

/// Opens the array in the file at `path`. A text table is scanned once, to count its rows.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Contents> {
    if zarr::is_store(path) {
        return zarr::open(path, options);
    }
    if let samples @ [_, ..] = &tenx::samples(path)[..] {
        return tenx::open(path, samples, options);
    }
    let input = detect::open_unpacked(path, options)?;
    Ok(match detect::format_of(&input)? {
        InputFormat::Hdf5 => hdf5::open(input, options)?,
        InputFormat::Netcdf => netcdf::open(input, options)?,
        InputFormat::Libsvm => libsvm::open([Ok(input)], options)?,
        InputFormat::MatrixMarket => matrix_market::open(input, options)?,
        InputFormat::Npy => npy::open(input)?,
        InputFormat::Parquet => parquet::open(input, options)?,
        InputFormat::Arrow => ipc::open(input, options)?,
        InputFormat::Npz => npz::open(input, options)?,
        InputFormat::Plink => plink::open([Ok(input)], options)?,
        InputFormat::Text => text::TextSource::open(input, options)?,
    })
}

/// Starts to write an array in the format that the extension of `path` names, which must be one that [`holds`] it.
pub fn create(path: &Path, output: &Output) -> Result<Box<dyn TileSink>> {
    let Output { dtype, ref shape, .. } = *output;
    Ok(match OutputFormat::of(path)? {
        OutputFormat::H5ad => Box::new(h5ad::H5adSink::create(path, output)?),
        OutputFormat::Zarr => Box::new(zarr::ZarrSink::create(path, dtype, shape)?),
        OutputFormat::MatrixMarket => Box::new(matrix_market::MatrixMarketSink::create(path, output)?),
        OutputFormat::Npz => Box::new(npz::NpzSink::create(path, output)?),
        OutputFormat::Npy => Box::new(npy::NpySink::create(path, dtype, shape)?),
        OutputFormat::Parquet => Box::new(parquet::ParquetSink::create(path, output)?),
        OutputFormat::Text { delimiter } => Box::new(text::TextSink::create(path, output, delimiter)?),
    })
}

/// What the format that the extension of `path` names can hold.
pub fn holds(path: &Path) -> Result<Holds> {
    Ok(match OutputFormat::of(path)? {
        OutputFormat::H5ad => Holds::Either,
        OutputFormat::Zarr => Holds::Dense,
        OutputFormat::MatrixMarket | OutputFormat::Npz => Holds::Sparse,
        OutputFormat::Npy | OutputFormat::Parquet | OutputFormat::Text { .. } => Holds::Dense,
    })
}

/// Refuses, before any work is done, a path that [`create`] would refuse for every array. Creates nothing.
pub fn check_output_format(path: &Path) -> Result<()> {
    match OutputFormat::of(path)? {
        OutputFormat::Zarr => Destination::resolve_store(path).map(drop),
        _ => Destination::resolve(path).map(drop),
    }
}

/// Whether a folder is a store of one array, and not a collection of shards.
fn is_one_array(folder: &Path) -> bool {
    zarr::is_store(folder) || !tenx::samples(folder).is_empty()
}
