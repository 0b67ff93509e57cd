//! The files that a folder or a glob stands for.

use std::cmp::Ordering;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use girih_tile::{Cancellation, Error, Result};

/// The checkpoints of commands that can be resumed, checksums, and the files that go with a PLINK `.bed`.
const COMPANIONS: &[&str] = &["checkpoint", "crc", "md5", "sha256", "bim", "fam", "nosex"];
/// What lies beside the shards in a folder. A glob takes these if it matches them.
const NOTES: &[&str] = &["md", "json", "yaml", "yml", "log"];
/// A link that leads back up would never end.
const MOST_LEVELS: usize = 16;

/// Each shard that `path` stands for, in natural order. A file stands for itself, whatever its name.
pub fn list(path: &Path, cancellation: &Cancellation) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && path.symlink_metadata().is_err());
    let nothing = if let Some(pattern) = pattern {
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for matched in glob::glob_with(pattern, options).into_iter().flatten() {
            let matched = matched.map_err(|error| {
                let unreadable = error.path().to_owned();
                Error::io(&unreadable, error.into())
            })?;
            if !is_marker(&matched) {
                add(matched, 0, &mut found, cancellation)?;
            }
        }
        "no file matches this pattern"
    } else {
        add(path.to_owned(), 0, &mut found, cancellation)?;
        "this folder has no data files"
    };
    if found.is_empty() {
        return Err(Error::io(path, io::Error::new(ErrorKind::NotFound, nothing)));
    }
    found.sort_by(|left, right| natural_order(left, right));
    // `**` matches a folder as well as what is in it.
    found.dedup();
    Ok(found)
}

fn add(path: PathBuf, level: usize, found: &mut Vec<PathBuf>, cancellation: &Cancellation) -> Result<()> {
    cancellation.check()?;
    if !path.is_dir() || crate::is_one_array(&path) {
        found.push(path);
        return Ok(());
    }
    if level > MOST_LEVELS {
        return Err(Error::format(path, format!("shards may lie at most {MOST_LEVELS} folders deep")));
    }
    if path.join("_delta_log").is_dir() {
        let cause = "this is a Delta table, whose folder also keeps deleted rows; export it, or list its current files";
        return Err(Error::format(path, cause));
    }
    for entry in fs::read_dir(&path).map_err(|error| Error::io(&path, error))? {
        let inner = entry.map_err(|error| Error::io(&path, error))?.path();
        if !is_marker(&inner) && !is_note(&inner) {
            add(inner, level + 1, found, cancellation)?;
        }
    }
    Ok(())
}

fn name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Such as `_SUCCESS`. `_part1.npy` and the partition `_year=2020` are data.
fn is_marker(path: &Path) -> bool {
    let is_plain = path.extension().is_none() && !name(path).contains(&b'=');
    name(path).starts_with(b".") || (name(path).starts_with(b"_") && is_plain) || has_extension(path, COMPANIONS)
}

fn is_note(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    has_extension(path, NOTES) || ["readme", "license", "licence"].iter().any(|note| stem.eq_ignore_ascii_case(note))
}

/// Compares runs of digits by their value, so that `part-9` comes before `part-10`.
pub fn natural_order(left: &Path, right: &Path) -> Ordering {
    fn keys(path: &Path) -> impl Iterator<Item = (u8, usize, &[u8])> {
        let runs = path.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| match run[0] {
            b'0'..=b'9' => {
                let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
                (b'0', digits.len(), digits)
            }
            b'/' => (0, 0, &[][..]),
            other => (other, 0, &[][..]),
        })
    }
    keys(left).cmp(keys(right)).then_with(|| left.cmp(right))
}
