//! A regular file that is open for reading.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use girih_tile::{Descriptor, Error, Result};

#[derive(Debug)]
pub struct Input {
    pub file: File,
    /// The path as the caller spelled it, for errors.
    pub path: PathBuf,
    pub bytes: u64,
    absolute_path: PathBuf,
    modified: i128,
    /// The size of the file at `path`, if `file` is a private copy of its unpacked content.
    packed_bytes: Option<u64>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| Error::io(path, error);
        // Opening a pipe would wait for a writer, so look first.
        let kind = fs::metadata(path).map_err(failed)?.file_type();
        if kind.is_dir() {
            return Err(failed(io::Error::new(ErrorKind::IsADirectory, "this is a folder; name a file in it")));
        }
        if !kind.is_file() {
            let cause = "this is a pipe or a device, which cannot be read more than once; save its data to a file";
            return Err(Error::format(path, cause));
        }
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.len() == 0 {
            return Err(Error::format(path, "the file is empty"));
        }
        let absolute_path = std::path::absolute(path).map_err(failed)?;
        let (bytes, modified) = (metadata.len(), modified(&metadata));
        Ok(Self { file, path: path.to_owned(), bytes, absolute_path, modified, packed_bytes: None })
    }

    /// The same file, read through a copy of its unpacked content.
    pub fn with_content(&self, file: File, bytes: u64) -> Self {
        let (path, absolute_path) = (self.path.clone(), self.absolute_path.clone());
        Self { file, path, bytes, absolute_path, modified: self.modified, packed_bytes: Some(self.bytes) }
    }

    pub fn is_unpacked(&self) -> bool {
        self.packed_bytes.is_some()
    }

    /// The file's first `length` bytes, or all of a shorter file.
    pub fn head(&self, length: usize) -> Result<Vec<u8>> {
        let mut head = vec![0; self.bytes.min(length as u64) as usize];
        self.read_at(&mut head, 0)?;
        Ok(head)
    }

    /// Fills `target` with bytes that the file had when it was opened.
    pub fn read_at(&self, target: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(target, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.changed(),
            _ => Error::io(&self.path, error),
        })
    }

    /// Fails if the file was written after it was opened. Replacing it by a rename leaves this one as it was.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.is_unpacked() {
            return Ok(());
        }
        let now = self.file.metadata().map_err(|error| Error::io(&self.path, error))?;
        if (now.len(), modified(&now)) == (self.bytes, self.modified) { Ok(()) } else { Err(self.changed()) }
    }

    pub fn changed(&self) -> Error {
        self.error("the file was changed after it was opened; open it again")
    }

    /// An error about the file's content.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::format(&self.path, message)
    }

    pub fn descriptor(&self, format: &str) -> Descriptor {
        let (path, bytes) = (self.absolute_path.clone(), self.packed_bytes.unwrap_or(self.bytes));
        Descriptor { format: format.into(), options: Vec::new(), path, bytes, modified: self.modified }
    }
}

/// A writer of text that has no rows for a shard writes nothing.
pub fn has_no_bytes(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0)
}

fn modified(metadata: &Metadata) -> i128 {
    i128::from(metadata.mtime()) * 1_000_000_000 + i128::from(metadata.mtime_nsec())
}

/// Some of a file's bytes in quotes, cut short and escaped so that they are safe to print.
pub fn excerpt(bytes: &[u8]) -> String {
    const MOST_CHARACTERS: usize = 40;
    let text = String::from_utf8_lossy(bytes);
    let shown: String = text.chars().take(MOST_CHARACTERS).collect();
    if shown.len() < text.len() { format!("{shown:?}...") } else { format!("{shown:?}") }
}
