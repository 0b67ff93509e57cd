//! Opens files, folders and globs as one table.

use std::path::PathBuf;
use std::sync::Arc;

use girih_tile::{Error, Result};

use super::csv::{self, CsvShard};
use super::handle::OpenFiles;
use super::ipc::IpcShard;
use super::parquet::ParquetShard;
use super::shard::Shard;
use super::stack::Stack;
use super::{CsvOptions, TableSource, reopening};
use crate::detect::{self, InputFormat};
use crate::input::has_no_bytes;
use crate::panics::guarded;
use crate::{OpenOptions, list_all, together};

/// Opens Parquet, Arrow IPC or delimited text. Shards stack in order, with their columns matched by name. Text is scanned
/// once, for its rows and its types. Of `options`, only those for threads, memory, spills, cancellation and scans count.
pub fn open(paths: &[PathBuf], options: &OpenOptions, csv: &CsvOptions) -> Result<Arc<dyn TableSource>> {
    let files = list_all(&paths.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &options.cancellation)?;
    let mut title = paths.first().map_or_else(String::new, |path| path.display().to_string());
    if files.len() > 1 {
        title += &format!(" ({} files)", files.len());
    }
    Ok(Arc::new(open_listed(&files, title, options, csv)?))
}

pub fn open_listed(files: &[PathBuf], title: String, options: &OpenOptions, csv: &CsvOptions) -> Result<Stack> {
    let first = files.first().ok_or_else(|| Error::Value("there are no files to open".into()))?;
    let (hollow, mut filled): (Vec<_>, Vec<_>) = files.iter().map(PathBuf::as_path).partition(|it| has_no_bytes(it));
    filled.extend(filled.is_empty().then_some(first.as_path()));

    let (open, mut descriptors) = (OpenFiles::new(options), Vec::new());
    let (mut shards, mut texts) = (Vec::<Option<Arc<dyn Shard>>>::new(), Vec::new());
    for path in &filled {
        options.cancellation.check()?;
        let input = Arc::new(detect::open_unpacked(path, options)?);
        let (format, shard): (_, Option<Arc<dyn Shard>>) = match detect::format_of(&input)? {
            InputFormat::Parquet => {
                ("parquet", Some(Arc::new(guarded(&input, || ParquetShard::open(&input, open.add(&input), options))?)))
            }
            InputFormat::Arrow => {
                ("arrow", Some(Arc::new(guarded(&input, || IpcShard::open(&input, open.add(&input), options))?)))
            }
            // Times of day between blanks look like the entries of libsvm.
            InputFormat::Text | InputFormat::Libsvm => {
                texts.push(CsvShard::open(&input, open.add(&input), options, csv)?);
                ("csv", None)
            }
            _ => return Err(input.error("this file holds an array, and tables are read from Parquet, Arrow and text")),
        };
        if shard.is_some() && *csv != CsvOptions::default() {
            let cause = format!("the options for reading text do not apply to this {format} file");
            return Err(Error::Value(format!("{}: {cause}", path.display())));
        }
        descriptors.push(input.descriptor(format));
        shards.push(shard);
    }
    if let Some(file) = hollow.first().filter(|_| texts.is_empty()) {
        return Err(Error::format(
            file,
            "this shard has no bytes, which only text may have; write it again or remove it",
        ));
    }
    csv::settle_types(&mut texts, csv)?;
    let mut texts = texts.into_iter().map(|text| Arc::new(text) as Arc<dyn Shard>);
    let shards = filled.into_iter().zip(shards.into_iter().filter_map(|shard| shard.or_else(|| texts.next())));
    let mut stack = Stack::new(title, shards.collect(), options)?;
    let paths: Vec<_> = descriptors.iter().map(|descriptor| &*descriptor.path).collect();
    stack.descriptor = together::describe(descriptors.iter()).and_then(|whole| reopening::of_table(whole, &paths, csv));
    Ok(stack)
}
