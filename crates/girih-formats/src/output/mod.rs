//! What all writers share: the choice of format, and a file that appears whole or not at all.

mod destination;
mod folder;
mod staged;
mod writeback;

use std::path::Path;

use girih_tile::{Error, Result};

pub use destination::Destination;
pub use folder::StagedFolder;
pub use staged::StagedFile;

#[derive(Clone, Copy)]
pub enum OutputFormat {
    H5ad,
    Zarr,
    MatrixMarket,
    Npy,
    Npz,
    Parquet,
    Text { delimiter: u8 },
}

const EXTENSIONS: &[(&str, OutputFormat)] = &[
    ("npy", OutputFormat::Npy),
    ("csv", OutputFormat::Text { delimiter: b',' }),
    ("tsv", OutputFormat::Text { delimiter: b'\t' }),
    ("zarr", OutputFormat::Zarr),
    ("h5ad", OutputFormat::H5ad),
    ("mtx", OutputFormat::MatrixMarket),
    ("npz", OutputFormat::Npz),
    ("parquet", OutputFormat::Parquet),
];

impl OutputFormat {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        if let Some(&(_, format)) = EXTENSIONS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)) {
            return Ok(format);
        }
        if path.is_dir() {
            return Err(destination::is_a_folder(path));
        }
        let known: Vec<_> = EXTENSIONS.iter().map(|(name, _)| format!(".{name}")).collect();
        let cause = match extension.is_empty() {
            true => "the name has no extension to choose a format by".into(),
            false => format!("Girih cannot write .{} files", extension.display()),
        };
        Err(Error::Value(format!("{}: {cause}; use one of {}", path.display(), known.join(", "))))
    }
}
