//! Many files as one array: a folder, a glob or a list.
//!
//! Each shard is opened once to learn its form, and is then closed unless it is among the few on the `shelf`. Shards
//! that are stored alike become one source, so the plan does not grow with their number.

mod agreement;
mod listing;
mod run;
mod shelf;
mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use girih_tile::{Cancellation, Descriptor, Error, Result};

use self::agreement::Agreement;
pub use self::listing::natural_order;
use self::run::Member;
use self::shelf::Shelf;
use crate::input::has_no_bytes;
use crate::together::{self, COUNT, describe};
use crate::{Contents, Data, Labels, OpenOptions, labels, text};

/// The formats whose readers take `columns`.
const TABLES: &[&str] = &["csv", "parquet", "arrow"];
/// A writer of these that has no rows for a shard writes nothing. In any other format, that is the trace of a crash.
const MAY_HAVE_NO_BYTES: &[&str] = &["csv", "libsvm"];

/// The files that these files, folders and globs stand for now, in order.
pub fn list_all(paths: &[&Path], cancellation: &Cancellation) -> Result<Vec<PathBuf>> {
    paths.iter().map(|path| listing::list(path, cancellation)).collect::<Result<Vec<_>>>().map(|lists| lists.concat())
}

/// Opens files, folders and globs as one array. Their shards stack by rows.
pub fn open_all(paths: &[&Path], options: &OpenOptions) -> Result<Contents> {
    open_listed(list_all(paths, &options.cancellation)?, options)
}

/// [`open_all`] for what [`list_all`] has found.
pub fn open_listed(files: Vec<PathBuf>, options: &OpenOptions) -> Result<Contents> {
    let first = files.first().ok_or_else(|| Error::Value("there are no files to open".into()))?.clone();
    let (hollow, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| has_no_bytes(file));
    let contents = match &files[..] {
        [] => crate::open(&first, options),
        [only] => crate::open(only, options),
        _ => together::open(&files, options)?.map_or_else(|| stack(&files, options), Ok),
    }?;
    let format = &*contents.descriptor.format;
    if let Some(file) = hollow.first().filter(|_| !MAY_HAVE_NO_BYTES.contains(&format)) {
        return Err(Error::format(
            file,
            format!("this shard has no bytes, which no {format} file has; write it again or remove it"),
        ));
    }
    if options.columns.is_some() && !TABLES.contains(&format) {
        let cause = format!("`columns` picks from a table, but this is {format}; index the array instead");
        return Err(Error::Value(format!("{}: {cause}", first.display())));
    }
    Ok(contents)
}

/// Whether `file` is one of several shards that `path` stands for.
pub fn is_shard_of(file: &Path, path: &Path) -> bool {
    let (Ok(file), Ok(shards)) = (file.canonicalize(), listing::list(path, &Cancellation::default())) else {
        return false;
    };
    shards.len() > 1 && shards.iter().any(|shard| shard.canonicalize().is_ok_and(|shard| shard == file))
}

/// The number of files with rows that [`open_all`] made this of.
pub fn count_shards(descriptor: &Descriptor) -> usize {
    descriptor.options.iter().find(|(name, _)| name == COUNT).and_then(|(_, count)| count.parse().ok()).unwrap_or(1)
}

fn stack(files: &[PathBuf], options: &OpenOptions) -> Result<Contents> {
    let (mut shelf, mut agreement) = (Shelf::new(options), Agreement::default());
    let (mut members, mut row_schemas, mut first) = (Vec::new(), Vec::new(), None);
    let mut lone_headers = Vec::new();
    for file in files {
        options.cancellation.check()?;
        let contents = match crate::open(file, options) {
            Err(Error::Format { .. }) if text::is_lone_header(file, options) => {
                lone_headers.push(file);
                continue;
            }
            contents => contents?,
        };
        let shape = agreement.check(file, &contents)?;
        if shape[0] > 0 {
            first.get_or_insert_with(|| (contents.skipped, contents.further_labels.clone()));
            row_schemas.push(contents.labels[0].as_ref().map(|labels| labels.schema()));
            members.push(Member::new(members.len(), shape, &contents.data));
            shelf.add(std::path::absolute(file).map_err(|error| Error::io(file, error))?, contents);
        }
    }
    let Some((skipped, further_labels)) = first else { return crate::open(&files[0], options) };
    // Beside shards that have no header, a line of text is no sign of an empty one.
    lone_headers.iter().filter(|_| !skipped.header).try_for_each(|file| crate::open(file, options).map(drop))?;
    let (descriptor, shelf) = (describe(shelf.descriptors()).expect("a shard has rows"), Arc::new(shelf));
    let mut runs: Vec<_> = members.chunk_by(Member::stacks_on).map(|run| run::data(run, &shelf, &descriptor)).collect();
    let data = if runs.len() == 1 { runs.remove(0) } else { Data::Joined(0, runs) };
    let labels = [row_labels(row_schemas, &shelf), agreement.column_labels()];
    Ok(Contents { data, labels, further_labels, descriptor, skipped })
}

fn row_labels(schemas: Vec<Option<SchemaRef>>, shelf: &Arc<Shelf>) -> Option<Arc<dyn Labels>> {
    let of_shard = |(number, schema): (usize, Option<SchemaRef>)| {
        let shelf = shelf.clone();
        Some(labels::from_batches(schema?, move || {
            let labels = shelf.get(number, &Cancellation::default())?.labels[0].clone();
            labels.ok_or_else(|| shelf.changed(number))?.batches()
        }))
    };
    labels::stacked(schemas.into_iter().enumerate().map(of_shard).collect::<Option<_>>()?)
}
