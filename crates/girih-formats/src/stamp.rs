//! Tells another process whether some inputs are as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use girih_tile::{Cancellation, Error, Result};

/// The blocks that are read of a file, evenly spaced, and the files that are read of a store.
const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 4096;

/// For the full path of each shard of these files, folders and globs, a text that differs once it has been written again.
pub fn stamps(paths: &[&Path], cancellation: &Cancellation) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    for shard in crate::list_all(paths, cancellation)? {
        let path = shard.canonicalize().map_err(|error| Error::io(&shard, error))?;
        let metadata = path.metadata().map_err(|error| Error::io(&shard, error))?;
        let stamp = if metadata.is_dir() { of_folder(&path, cancellation)? } else { of_file(&path, &metadata)? };
        found.insert(path.display().to_string(), stamp);
    }
    Ok(found)
}

/// Archives and some stores give all files one time, so some of the content counts too.
fn of_file(path: &Path, metadata: &Metadata) -> Result<String> {
    let sampled = || {
        let (file, length) = (File::open(path)?, metadata.len());
        let mut block = vec![0; SAMPLE_BYTES.min(length) as usize];
        let last = length - block.len() as u64;
        (0..SAMPLES).try_fold(0, |checksum, number| {
            file.read_exact_at(&mut block, last / (SAMPLES - 1) * number)?;
            Ok(crc32c::crc32c_append(checksum, &block))
        })
    };
    let checksum = if metadata.is_file() { sampled().map_err(|error| Error::io(path, error))? } else { 0 };
    Ok(format!("{} {checksum}", size_and_time(metadata)))
}

fn size_and_time(metadata: &Metadata) -> String {
    format!("{} {}.{:09}", metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// All of a Zarr store counts. Any other folder is one matrix among files of all kinds, and its source knows which file that is.
fn of_folder(root: &Path, cancellation: &Cancellation) -> Result<String> {
    let (mut pending, mut seen) =
        (Vec::from_iter(crate::zarr::is_store(root).then(|| root.to_owned())), BTreeSet::new());
    let (mut count, mut sum, mut sampled) = (0u64, 0u64, BTreeMap::new());
    while let Some(path) = pending.pop() {
        cancellation.check()?;
        match path.metadata() {
            Ok(file) if !file.is_dir() => {
                // A sum does not depend on the order of the listing.
                let checksum = crc32c::crc32c(format!("{path:?} {}", size_and_time(&file)).as_bytes());
                (sum, count) = (sum.wrapping_add(checksum.into()), count + 1);
                sampled.insert((checksum, path), file);
                if sampled.len() > SAMPLES as usize {
                    sampled.pop_last();
                }
            }
            // Links may lead in a circle.
            Ok(folder) if seen.insert((folder.dev(), folder.ino())) => {
                pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            _ => {}
        }
    }
    let contents = sampled.iter().map(|((_, path), file)| of_file(path, file)).collect::<Result<String>>()?;
    Ok(format!("{count} {sum} {}", crc32c::crc32c(contents.as_bytes())))
}
