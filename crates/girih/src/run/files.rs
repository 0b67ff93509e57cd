//! Arrays from files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_formats::{Contents, Data, Symmetry};
use girih_runtime::Stored;
use girih_tile::{Descriptor, Error, Order, Result, Skipped, TileSource};

use super::recipe::{Choices, open_with_recipe};
use super::{Annotations, Labels};
use crate::terms::{Term, known_shape, volume};
use crate::{Array, Settings, sparse};

/// The array in a file of any format that Girih reads, or in the shards of a folder or a glob, which stack by rows in
/// natural order. Its elements are read only when something is computed from it, though text is scanned now, to count
/// its rows.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// use girih::Array;
///
/// girih::save(folder.path().join("part-9.npy"), &Array::from_vec(vec![1.0, 2.0], &[1, 2]))?;
/// girih::save(folder.path().join("part-10.npy"), &Array::from_vec(vec![3.0, 4.0], &[1, 2]))?;
/// let both = girih::open(folder.path().join("*.npy"))?;
/// assert_eq!(both.shape()?, [2, 2]);
/// assert_eq!(both.compute()?.to_vec::<f64>(), [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<Array> {
    OpenOptions::new().open(path)
}

/// How to read a file. Whatever is not set is detected.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("sizes.csv");
/// std::fs::write(&path, "width;height\n1,5;2,5\n3,0;4,5\n")?;
/// let heights = girih::OpenOptions::new().delimiter(';').decimal(',').columns(["height"]).open(&path)?;
/// assert_eq!(heights.compute()?.to_vec::<f64>(), [2.5, 4.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct OpenOptions {
    choices: Choices,
}

/// Equal for two opened files that are sure to give the same array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileIdentity {
    descriptor: Descriptor,
    /// Tells a file from one that replaced it within a tick of the file system's clock.
    inode: u64,
}

impl OpenOptions {
    /// Options that leave everything to be detected.
    pub fn new() -> Self {
        Self::default()
    }

    /// The data set to take from a file that has several.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { choices: Choices { key: Some(key.into()), ..self.choices } }
    }

    /// The columns to take from a table, by name and in this order.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { choices: Choices { columns: Some(names.into_iter().map(Into::into).collect()), ..self.choices } }
    }

    /// Whether a file's own scale, offset and fill value are applied, as they are by default.
    pub fn decode(self, decode: bool) -> Self {
        Self { choices: Choices { raw: !decode, ..self.choices } }
    }

    /// Whether a text table starts with a row of column names.
    pub fn header(self, present: bool) -> Self {
        Self { choices: Choices { header: Some(present), ..self.choices } }
    }

    /// Whether the first column of a text table names its rows, even where the names look like numbers.
    pub fn row_names(self, present: bool) -> Self {
        Self { choices: Choices { row_names: Some(present), ..self.choices } }
    }

    /// The ASCII character between fields. A space stands for any run of spaces and tabs.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { choices: Choices { delimiter: Some(delimiter), ..self.choices } }
    }

    /// The decimal mark: a point or a comma.
    pub fn decimal(self, mark: char) -> Self {
        Self { choices: Choices { decimal: Some(mark), ..self.choices } }
    }

    /// [`open`] with these options.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Array> {
        self.open_all(&[path])
    }

    /// One array from several files, folders or globs, which stack by rows in the order given.
    pub fn open_all(&self, paths: &[impl AsRef<Path>]) -> Result<Array> {
        self.open_paths(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    fn open_paths(&self, paths: &[&Path]) -> Result<Array> {
        let Contents { data, labels, further_labels, descriptor, skipped } =
            open_with_recipe(paths, &self.choices, &Settings::current()?)?;
        let file = FileInfo::new(descriptor, skipped, &data);
        let array = from_data(data).map_err(|error| match error {
            Error::Value(cause) => Error::format(paths[0], cause),
            other => other,
        })?;
        let shape = array.shape()?;
        let labels = labels.into_iter().chain(further_labels).zip(shape.iter());
        let labels = labels.map(|(table, &length)| Some(Labels::new(table?, length))).collect();
        Ok(array.annotated(Annotations { labels, file: Some(file), is_listed: false }))
    }
}

fn from_data(data: Data) -> Result<Array> {
    let input = |source| Term::input(Stored::Source(source), None);
    match data {
        Data::Dense(source) => from_source(source),
        Data::Joined(axis, parts) => {
            let parts = parts.into_iter().map(from_data).collect::<Result<Vec<_>>>()?;
            Array::concat(&parts, axis as isize).check().cloned()
        }
        Data::Compressed(file) => Ok(Array::new(sparse::from_compressed_file(file, &input))),
        Data::Coordinates(file) => sparse::from_coordinate_file(file, &input).map(Array::new),
    }
}

fn from_source(source: Arc<dyn TileSource>) -> Result<Array> {
    volume(&known_shape(source.shape()))?;
    let identity = source.descriptor().and_then(|descriptor| {
        // A folder keeps its inode when a file in it is replaced.
        let inode = descriptor.path.metadata().ok().filter(|metadata| metadata.is_file())?.ino();
        Some(FileIdentity { descriptor, inode })
    });
    Ok(Array::new(Term::input(Stored::Source(source), identity)))
}

/// How an opened array is stored, from [`Array::file_info`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileInfo {
    /// The absolute path. For shards, it is that of the folder which has them all.
    pub path: PathBuf,
    /// The format's name, such as `npy` or `csv`.
    pub format: String,
    /// The size of the file, or of all the shards.
    pub bytes: u64,
    /// The number of shards, which is 1 for a single file.
    pub shards: usize,
    /// The number of entries of a sparse matrix, unless the file has only one of its triangles.
    pub entries: Option<usize>,
    /// Whether the file is stored column by column, as Fortran's arrays and CSC matrices are.
    pub column_major: bool,
    /// The number of title lines that were skipped above a text table.
    pub title_lines: usize,
    /// Whether a row of column names was skipped.
    pub has_header: bool,
    /// Whether a first column of row names was skipped.
    pub has_row_names: bool,
}

impl FileInfo {
    fn new(descriptor: Descriptor, skipped: Skipped, data: &Data) -> Self {
        let shards = girih_formats::count_shards(&descriptor);
        let Descriptor { format, path, bytes, .. } = descriptor;
        let Skipped { titles: title_lines, header: has_header, row_names: has_row_names } = skipped;
        let (entries, column_major) = (entries(data), is_column_major(data));
        Self { path, format, bytes, shards, entries, column_major, title_lines, has_header, has_row_names }
    }
}

fn entries(data: &Data) -> Option<usize> {
    match data {
        Data::Dense(_) => None,
        Data::Compressed(matrix) => matrix.values.shape().first().copied(),
        Data::Coordinates(matrix) => {
            matrix.entries.shape().first().copied().filter(|_| matrix.symmetry == Symmetry::Nothing)
        }
        Data::Joined(_, parts) => parts.iter().map(entries).sum(),
    }
}

fn is_column_major(data: &Data) -> bool {
    match data {
        Data::Dense(source) => source.access().order == Order::ColumnMajor,
        Data::Compressed(matrix) => matrix.by_columns,
        Data::Coordinates(matrix) => matrix.ordered_by == Some(1),
        Data::Joined(_, parts) => parts.iter().all(is_column_major),
    }
}

impl Array {
    /// The file behind an array that came straight from [`open`].
    pub fn file_info(&self) -> Option<FileInfo> {
        self.annotations()?.file.clone()
    }
}
