//! The name of a plan's entry.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::PoisonError;

use girih_tile::{Budget, Cancellation, IoContext, Region, Result, TilePool};
use rustc_hash::FxHashMap;

use super::records::for_each_piece;
use super::{Checkpoint, ENTRIES};
use crate::execute::Spill;
use crate::identity::{Identity, Original, identity};
use crate::request::Request;
use crate::{Stored, cache};

/// The checksums of the spills so far, which never change.
#[derive(Default)]
pub(super) struct Digests(FxHashMap<Identity, (Original, Vec<u32>)>);

impl std::fmt::Debug for Digests {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} digests", self.0.len())
    }
}

impl Checkpoint {
    /// The folder for a plan on these arguments, whose sinks have encoders of these names. It may not exist yet.
    pub(crate) fn entry(
        &self,
        program: &[u8; 32],
        (request, encoders): (&Request, Vec<Option<String>>),
        arguments: &[Stored],
        cancellation: &Cancellation,
    ) -> Result<PathBuf> {
        let (mut files, mut contents) = (Vec::new(), Vec::new());
        let mut digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        digests.0.retain(|_, (original, _)| original.is_alive());
        for argument in arguments {
            let own = match argument {
                Stored::Source(source) if let Some(descriptor) = source.descriptor() => {
                    files.push(descriptor);
                    Vec::new()
                }
                Stored::Source(_) if let Some((_, known)) = digests.0.get(&identity(argument)) => known.clone(),
                Stored::Source(_) => {
                    let found = checksums(argument, cancellation)?;
                    digests.0.insert(identity(argument), (Original::of(argument), found.clone()));
                    found
                }
                Stored::Memory(_) => checksums(argument, cancellation)?,
            };
            contents.push(own);
        }
        let digest = cache::digest(&(env!("CARGO_PKG_VERSION"), program, request, encoders, files, contents));
        Ok(self.folder.join(ENTRIES).join(digest[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>()))
    }
}

/// Two for each piece, of different kinds, since one of 32 bits is too few.
fn checksums(array: &Stored, cancellation: &Cancellation) -> Result<Vec<u32>> {
    let (pool, mut found) = (&TilePool::new(&Budget::unlimited(), 0), Vec::new());
    let whole = Spill::filled(array).unwrap_or_else(|| Region::whole(&array.shape()));
    let fetch = |piece: &Region| array.fetch(piece, IoContext { pool, cancellation });
    for_each_piece(&whole, array.dtype(), &fetch, &mut |_, bytes| {
        found.extend([crc32c::crc32c(bytes), rustc_hash::FxBuildHasher.hash_one(bytes) as u32]);
        cancellation.check()
    })?;
    Ok(found)
}
