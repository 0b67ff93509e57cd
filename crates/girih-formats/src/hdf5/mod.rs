//! HDF5. `hdf5-reader` parses the groups, attributes and indices; the elements are read by [`crate::stored`].

mod dataset;
mod index;
mod old_layout;
mod types;

use std::sync::Arc;

use girih_tile::{Error, Result};
use hdf5_reader::error::{Error as Fault, Result as Parsed};
use hdf5_reader::{Hdf5File, StorageBuffer};

use crate::hierarchy::{self, Group, Kind, Node};
use crate::input::Input;
use crate::panics::caught;
use crate::stored::Place;
use crate::{Contents, OpenOptions};

pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
/// The limit on one header, heap or block of an index.
const MOST_STRUCTURE_BYTES: usize = 16 << 20;

/// Whether the signature follows a block of the user's own, as in MATLAB's files.
pub fn has_user_block(input: &Input) -> Result<bool> {
    let mut found = [0; MAGIC.len()];
    for start in (9..63).map(|power| 1 << power).take_while(|start| start + MAGIC.len() as u64 <= input.bytes) {
        input.read_at(&mut found, start)?;
        if found == MAGIC {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn open(input: Input, options: &OpenOptions) -> Result<Contents> {
    let (place, input) = (Place::root(&input.path, input.descriptor("hdf5")), Arc::new(input));
    let limits = hdf5_reader::OpenOptions::default().with_chunk_cache_bytes(0);
    let limits = limits.with_max_object_header_bytes(MOST_STRUCTURE_BYTES);
    let parser = parse(&place, || Hdf5File::from_storage_with_options(Arc::new(Structures(input.clone())), limits))?;
    let expected = parser.superblock().eof_address;
    if input.bytes < expected {
        return Err(input.error(format!("the file is truncated: {expected} bytes expected, {} found", input.bytes)));
    }
    let root = parse(&place, || parser.root_group())?;
    let root = Members { file: File { input, parser }, place, lineage: vec![root] }.into_node()?;
    hierarchy::open(&root, options.key.as_deref().unwrap_or_default(), options)
}

/// Turns a panic of the parser into an error.
pub fn guarded<T>(work: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    caught(work).unwrap_or_else(|_| Err(Fault::Other("it contradicts itself".into())))
}

fn parse<T>(place: &Place, work: impl FnOnce() -> Parsed<T>) -> Result<T> {
    guarded(work).map_err(|fault| explain(place, fault))
}

fn explain(place: &Place, fault: Fault) -> Error {
    let unread = |what: &str| place.error(format!("{what}, which Girih cannot read; choose another with `key`"));
    match fault {
        Fault::Context { source, .. } => explain(place, *source),
        Fault::Io(error) => error.downcast().unwrap_or_else(|error| Error::io(&place.path, error)),
        Fault::UnsupportedLayoutClass(3) => unread("a data set is virtual"),
        Fault::UnsupportedDatatypeClass(11) => unread("a data set is of complex numbers"),
        other => place.error(format!("the HDF5 structure is damaged: {other}")),
    }
}

/// What the parser reads through.
struct Structures(Arc<Input>);

impl hdf5_reader::Storage for Structures {
    fn len(&self) -> u64 {
        self.0.bytes
    }

    fn read_range(&self, offset: u64, length: usize) -> Parsed<StorageBuffer> {
        if offset.saturating_add(length as u64) > self.0.bytes {
            return Err(Fault::Other(format!("{length} bytes at byte {offset} are beyond the end of the file")));
        }
        if length > MOST_STRUCTURE_BYTES {
            return Err(Fault::Other(format!("{length} bytes at byte {offset} are over the limit of 16 MiB")));
        }
        let mut bytes = vec![0; length];
        self.0.read_at(&mut bytes, offset).map_err(std::io::Error::other)?;
        Ok(StorageBuffer::from_vec(bytes))
    }
}

#[derive(Clone)]
struct File {
    input: Arc<Input>,
    parser: Hdf5File,
}

#[derive(Clone)]
struct Members {
    file: File,
    place: Place,
    /// The groups from the root to this one.
    lineage: Vec<hdf5_reader::group::Group>,
}

impl Members {
    fn group(&self) -> &hdf5_reader::group::Group {
        &self.lineage[self.lineage.len() - 1]
    }

    fn into_node(self) -> Result<Node> {
        let attributes = parse(&self.place, || Ok(types::attributes(&self.group().attributes()?)))?;
        Ok(Node { place: self.place.clone(), attributes, kind: Kind::Group(Arc::new(self)) })
    }
}

impl Group for Members {
    fn names(&self) -> Result<Vec<String>> {
        parse(&self.place, || self.group().member_names()).map(|(groups, datasets)| [groups, datasets].concat())
    }

    fn child(&self, name: &str) -> Result<Option<Node>> {
        let place = self.place.child(name);
        match guarded(|| self.group().dataset(name)) {
            Ok(dataset) => return dataset::node(self.clone(), place, dataset).map(Some),
            Err(Fault::DatasetNotFound(_)) => {}
            Err(fault) => return Err(explain(&place, fault)),
        }
        match guarded(|| self.group().group(name)) {
            Ok(group) => {
                let lineage = [&self.lineage[..], &[group]].concat();
                Self { file: self.file.clone(), place, lineage }.into_node().map(Some)
            }
            Err(Fault::GroupNotFound(_)) => Ok(None),
            Err(fault) => Err(explain(&place, fault)),
        }
    }
}
