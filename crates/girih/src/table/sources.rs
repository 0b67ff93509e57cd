//! Where tables come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use girih_formats::table::{CsvOptions, TableSource, from_batches};
use girih_tile::{Error, Result};

use super::evaluate::column_of;
use super::plan::Operation;
use super::rows::Frame;
use super::schema::check_distinct;
use super::{DataType, Field, Table, Value};
use crate::array::without_half;
use crate::{Array, Settings};

/// The table in a Parquet, CSV or Arrow file, or in the shards of a folder or a glob, which stack in natural order. Text is
/// scanned now, for its rows and types. Anything else is read only when it is needed.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// use girih::table::{self, col, lit};
///
/// let path = folder.path().join("sales.csv");
/// std::fs::write(&path, "fruit,price\nfig,2.5\nlime,0.5\nfig,\n")?;
/// let figs = table::open(&path)?.filter(col("fruit").eq(lit("fig")))?;
/// assert_eq!((figs.count()?, figs.drop_nulls(None)?.count()?), (2, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<Table> {
    OpenOptions::new().open(path)
}

/// How to read a table of text. Whatever is not set is detected.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OpenOptions {
    text: CsvOptions,
    separator: Option<char>,
}

impl OpenOptions {
    /// Options with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// What stands between fields. A space stands for any run of spaces and tabs.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Whether the first row has the columns' names. Without it they are `column_1` and so on.
    pub fn has_header(mut self, present: bool) -> Self {
        self.text.header = Some(present);
        self
    }

    /// The words that stand for null, beside an empty field.
    pub fn null_values(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.text.null_values = Some(words.into_iter().map(Into::into).collect());
        self
    }

    /// The type of one column.
    pub fn column_type(mut self, column: impl Into<String>, data_type: impl Into<DataType>) -> Self {
        self.text.types.push((column.into(), data_type.into()));
        self
    }

    /// What starts a line that is skipped.
    pub fn comment_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.text.comment = Some(prefix.into());
        self
    }

    /// Other names for the columns.
    pub fn new_columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.text.names = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// [`open`] with these options.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.open_all(&[path])
    }

    /// One table from several files, folders or globs, in the order given.
    pub fn open_all(&self, paths: &[impl AsRef<Path>]) -> Result<Table> {
        self.open_paths(&paths.iter().map(|path| path.as_ref().to_owned()).collect::<Vec<_>>())
    }

    fn open_paths(&self, paths: &[PathBuf]) -> Result<Table> {
        let text = CsvOptions { separator: crate::run::ascii("separator", self.separator)?, ..self.text.clone() };
        let settings = Settings::current()?;
        let options = crate::run::opening(&settings.runtime, &settings.cancellation);
        crate::run::open_table(paths, &options, &text).map(Table::from_source)
    }
}

impl Table {
    fn from_source(source: Arc<dyn TableSource>) -> Self {
        Self::of(Operation::Source(source.clone()), source.fields(), &[])
    }

    /// A table of all the reader's batches, which are not copied.
    pub fn from_arrow(reader: impl RecordBatchReader) -> Result<Self> {
        let schema = reader.schema();
        let batches = reader
            .collect::<Result<_, _>>()
            .map_err(|error| Error::Value(format!("the table could not be read: {error}")))?;
        from_batches(schema, batches).map(Self::from_source)
    }

    /// A small table from each column's name and values, which take their common type.
    pub fn from_values(columns: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[Value]>)>) -> Result<Self> {
        let (mut fields, mut frame) = (Vec::new(), Frame::new(0, []));
        for (name, values) in columns {
            let (column, rows) = (column_of(values.as_ref())?, values.as_ref().len());
            if !fields.is_empty() && rows != frame.rows {
                return Err(Error::Value(format!(
                    "the column {:?} has {rows} values, and not {}",
                    name.into(),
                    frame.rows
                )));
            }
            fields.push(Field::new(name, column.data_type.clone()));
            frame.rows = rows;
            frame.columns.push(Some(column));
        }
        check_distinct(&fields).map(|()| Self::of(Operation::Kept(frame), fields, &[]))
    }

    /// A lazy table of a vector, or of a matrix's columns. They are called by `names`, or else by the matrix's labels, or else
    /// `column_0` and so on. NaN stays NaN.
    pub fn from_array(array: &Array, names: Option<&[&str]>) -> Result<Self> {
        let (width, labels) = match array.partial_shape()?[..] {
            [_] => (1, None),
            [_, Some(width)] => (width, array.labels(1)?),
            _ => return Err(Error::Value(format!("a table needs a vector or a matrix of known width, not {array:?}"))),
        };
        let names = match (names, labels) {
            (Some(names), _) if names.len() != width => {
                return Err(Error::Value(format!("there are {} names for {width} column(s)", names.len())));
            }
            (Some(names), _) => names.iter().map(|&name| name.into()).collect(),
            (None, Some(labels)) => labels.names()?,
            (None, None) => (0..width).map(|position| format!("column_{position}")).collect(),
        };
        let data_type = DataType::from(without_half(array.dtype()?));
        let fields: Vec<_> = names.into_iter().map(|name: String| Field::new(name, data_type.clone())).collect();
        check_distinct(&fields).map(|()| Self::of(Operation::Array(array.to_dense()), fields, &[]))
    }
}
