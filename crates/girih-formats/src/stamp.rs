//! Tells another process whether some inputs are as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use girih_tile::{Cancellation, Error, Result};

/// For the full path of each shard of these files, folders and globs, a text that differs once it has been written again.
pub fn stamps(paths: &[&Path], cancellation: &Cancellation) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    for shard in crate::list_all(paths, cancellation)? {
        let path = shard.canonicalize().map_err(|error| Error::io(&shard, error))?;
        let metadata = path.metadata().map_err(|error| Error::io(&shard, error))?;
        let stamp = if metadata.is_dir() { of_folder(&path, cancellation)? } else { of_file(&metadata) };
        found.insert(path.display().to_string(), stamp);
    }
    Ok(found)
}

fn of_file(metadata: &Metadata) -> String {
    format!("{} {}.{:09}", metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// All of a Zarr store counts. Any other folder is one matrix among files of all kinds, and its source knows which file that is.
fn of_folder(root: &Path, cancellation: &Cancellation) -> Result<String> {
    let (mut pending, mut seen) =
        (Vec::from_iter(crate::zarr::is_store(root).then(|| root.to_owned())), BTreeSet::new());
    let (mut count, mut sum) = (0u64, 0u64);
    while let Some(path) = pending.pop() {
        cancellation.check()?;
        match path.metadata() {
            Ok(file) if !file.is_dir() => {
                // A sum does not depend on the order of the listing.
                sum = sum.wrapping_add(crc32c::crc32c(format!("{path:?} {}", of_file(&file)).as_bytes()).into());
                count += 1;
            }
            // Links may lead in a circle.
            Ok(folder) if seen.insert((folder.dev(), folder.ino())) => {
                pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            _ => {}
        }
    }
    Ok(format!("{count} {sum}"))
}
