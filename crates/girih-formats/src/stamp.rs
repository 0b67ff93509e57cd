//! Tells another process whether an input is as it was.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use girih_tile::Descriptor;

/// Differs once the input has been written again. The descriptor of a Zarr store knows only its metadata, so all its files are
/// looked at.
pub fn stamp(descriptor: &Descriptor) -> String {
    let (mut pending, mut chunks) =
        (Vec::from_iter((descriptor.format == "zarr").then(|| descriptor.path.clone())), 0u64);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| !is_ours(&entry.path())) {
            let Ok(metadata) = fs::metadata(entry.path()) else { continue };
            if metadata.is_dir() {
                pending.push(entry.path());
            } else {
                let own = format!("{:?}", (entry.path(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()));
                // A sum does not depend on the order of the listing.
                chunks = chunks.wrapping_add(crc32c::crc32c(own.as_bytes()).into());
            }
        }
    }
    format!("{} {} {chunks}", descriptor.bytes, descriptor.modified)
}

/// Unfinished work may lie in the folder that holds some shards.
fn is_ours(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "checkpoint" || extension == "partial")
}
