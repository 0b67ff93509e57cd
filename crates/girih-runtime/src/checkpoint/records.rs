//! A checkpoint's files: boxes of arrays one after another, each a line of JSON and then its elements.
//!
//! Nothing is synced. What a crash has lost or torn fails its checksum, and is computed again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take, Write};
use std::path::{Path, PathBuf};

use girih_tile::{Budget, Cancellation, DType, Error, Order, Region, Result, Tile, TileMut};
use serde::{Deserialize, Serialize};

use crate::graph::{ArrayId, NodeId};

/// Copies are this small, so that they need no part of the budget.
const PIECE_BYTES: usize = 1 << 20;

/// What a box is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// What a stage sent to a sink or a spill, and what it appended to one.
    Written(ArrayId),
    Appended(ArrayId),
    /// A part of an array that a stage fills in memory.
    Filled(ArrayId),
    /// One of the arrays of a node's partial results.
    Total(NodeId),
    /// A part of the value at this position in a list.
    Value(usize),
}

pub(crate) struct Record {
    pub subject: Subject,
    pub tile: TileMut,
}

/// The length of a file so far, and the checksum of that much.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub bytes: u64,
    checksum: u32,
}

pub(crate) struct Writer {
    file: File,
    path: PathBuf,
    pub mark: Mark,
}

pub(crate) struct Reader {
    file: BufReader<Take<File>>,
    path: PathBuf,
}

impl Mark {
    fn add(&mut self, bytes: &[u8]) {
        *self = Self { bytes: self.bytes + bytes.len() as u64, checksum: crc32c::crc32c_append(self.checksum, bytes) };
    }
}

/// Shows the elements of `whole` as bytes in row-major order, a small box at a time.
pub(super) fn for_each_piece(
    whole: &Region,
    dtype: DType,
    fetch: &dyn Fn(&Region) -> Result<Tile>,
    visit: &mut dyn FnMut(&Region, &[u8]) -> Result<()>,
) -> Result<()> {
    for piece in whole.runs(PIECE_BYTES / dtype.size()) {
        let tile = fetch(&piece)?.to_dense(&Budget::unlimited())?;
        visit(&piece, tile.as_bytes(Order::RowMajor).expect("it is dense"))?;
    }
    Ok(())
}

impl Writer {
    /// Goes on from `mark`, and drops what the file has beyond it.
    pub fn at(path: &Path, mark: Mark) -> Result<Self> {
        let open = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::options().create(true).append(true).open(path)?;
            file.set_len(mark.bytes).map(|()| file)
        };
        Ok(Self { file: open().map_err(|error| Error::io(path, error))?, path: path.into(), mark })
    }

    /// Replaces the file at `path` in one step, by one that starts with `heading` and ends with its own checksum.
    pub fn replace(path: &Path, heading: &impl Serialize, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut writer = Self::at(&path.with_extension("new"), Mark::default())?;
        writer.line(heading)?;
        fill(&mut writer)?;
        writer.bytes(&writer.mark.checksum.to_le_bytes())?;
        fs::rename(&writer.path, path).map_err(|error| Error::io(path, error))
    }

    /// `bytes` has the elements in row-major order.
    pub fn add(&mut self, subject: Subject, dtype: DType, region: &Region, bytes: &[u8]) -> Result<()> {
        self.line(&(subject, dtype, region))?;
        self.bytes(bytes)
    }

    /// Adds a box of any size and layout, as several.
    pub fn add_in_pieces(
        &mut self,
        subject: Subject,
        dtype: DType,
        region: &Region,
        fetch: &dyn Fn(&Region) -> Result<Tile>,
    ) -> Result<()> {
        for_each_piece(region, dtype, fetch, &mut |piece, bytes| self.add(subject, dtype, piece, bytes))
    }

    fn line(&mut self, content: &impl Serialize) -> Result<()> {
        self.bytes((serde_json::to_string(content).expect("it has no map") + "\n").as_bytes())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.mark.add(bytes);
        self.file.write_all(bytes).map_err(|error| Error::io(&self.path, error))
    }
}

impl Reader {
    /// The file up to `mark`, if that much is whole.
    pub fn up_to(path: &Path, mark: Mark, cancellation: &Cancellation) -> Option<Self> {
        let (mut file, mut found, mut buffer) =
            (File::open(path).ok()?.take(mark.bytes), Mark::default(), vec![0; PIECE_BYTES]);
        while let count @ 1.. = file.read(&mut buffer).ok().filter(|_| !cancellation.is_cancelled())? {
            found.add(&buffer[..count]);
        }
        let mut file = file.into_inner();
        file.rewind().ok().filter(|()| found == mark)?;
        Some(Self { file: BufReader::new(file.take(mark.bytes)), path: path.into() })
    }

    /// What [`Writer::replace`] left, with its heading, if it is whole.
    pub fn whole<T: for<'a> Deserialize<'a>>(path: &Path, cancellation: &Cancellation) -> Option<(T, Self)> {
        let (mut file, mut checksum) = (File::open(path).ok()?, [0; 4]);
        let bytes = file.seek(SeekFrom::End(-4)).ok()?;
        file.read_exact(&mut checksum).ok()?;
        let mut reader = Self::up_to(path, Mark { bytes, checksum: u32::from_le_bytes(checksum) }, cancellation)?;
        Some((reader.line().ok()??, reader))
    }

    pub fn next(&mut self, budget: &Budget) -> Result<Option<Record>> {
        let Some((subject, dtype, region)) = self.line().map_err(|error| Error::io(&self.path, error))? else {
            return Ok(None);
        };
        let budget =
            if matches!(subject, Subject::Filled(_) | Subject::Value(_)) { &Budget::unlimited() } else { budget };
        let mut tile = TileMut::unset(dtype, region, Order::RowMajor, budget)?;
        let read = self.file.read_exact(tile.as_bytes_mut(Order::RowMajor).expect("it is dense"));
        read.map(|()| Some(Record { subject, tile })).map_err(|error| Error::io(&self.path, error))
    }

    fn line<T: for<'a> Deserialize<'a>>(&mut self) -> io::Result<Option<T>> {
        let mut line = String::new();
        Ok(if self.file.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
    }
}
