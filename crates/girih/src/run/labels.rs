//! The names along an array's axes.

use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader};
use girih_formats::{AxisLabels, labels};
use girih_tile::{Error, Result, format_bytes};

use super::FileInfo;
use crate::array::resolve_axis;
use crate::{Array, Settings};

/// A table with a row for each index of an axis, such as the names of samples and what else their file says of them.
/// Its first column holds the names. A file's labels are read only when they are asked for. Cloning is cheap.
///
/// ```
/// use girih::{Array, DType, Labels};
///
/// let x = Array::zeros(&[2, 3], DType::F32).with_labels(0, Labels::from_names("cell", ["a", "b"]));
/// let labels = x.transpose().labels(1)?.expect("a transpose keeps them");
/// assert_eq!(labels.names()?, ["a", "b"]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone)]
pub struct Labels {
    table: Arc<dyn girih_formats::Labels>,
    rows: usize,
}

/// What an array knows beside its values.
#[derive(Clone, Default)]
pub(crate) struct Annotations {
    /// By axis. Those at the end may be left out.
    pub labels: Vec<Option<Labels>>,
    pub file: Option<FileInfo>,
    pub is_listed: bool,
}

impl Labels {
    /// A table of one column of text, which is called `column`.
    pub fn from_names(column: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        Self { rows: names.len(), table: labels::from_names(column, names) }
    }

    pub(crate) fn new(table: Arc<dyn girih_formats::Labels>, rows: usize) -> Self {
        Self { table, rows }
    }

    /// The number of rows, which is the length of the axis.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// What the table's columns are called.
    pub fn column_names(&self) -> Vec<String> {
        self.table.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The first column, as by [`column`](Self::column).
    pub fn names(&self) -> Result<Vec<String>> {
        self.text(0)
    }

    /// Reads the column that is called `name`, as text. A missing value is empty.
    pub fn column(&self, name: &str) -> Result<Vec<String>> {
        let known = self.column_names();
        let unknown = || Error::Value(format!("the labels have no column {name:?}, only {known:?}"));
        self.text(known.iter().position(|column| column == name).ok_or_else(unknown)?)
    }

    fn text(&self, position: usize) -> Result<Vec<String>> {
        let mut cells = Vec::new();
        self.read(|batch| {
            let start = cells.len();
            if let Some(column) = batch.columns().get(position) {
                cells.extend(labels::as_text(column).iter().map(|cell| cell.unwrap_or_default().to_owned()));
            }
            cells[start..].iter().map(|cell| size_of::<String>() + cell.len()).sum()
        })?;
        Ok(cells)
    }

    /// `keep` returns the bytes that it has kept of a batch.
    fn read(&self, mut keep: impl FnMut(RecordBatch) -> usize) -> Result<()> {
        let (settings, mut bytes) = (Settings::current()?, 0);
        for batch in labels::Cursor::new(&self.table)?.take(self.rows) {
            settings.cancellation.check()?;
            bytes += keep(batch?);
            if bytes > settings.own_memory() {
                let limit = format_bytes(settings.own_memory() as u64);
                return Err(Error::MemoryLimit(format!(
                    "the labels need more than the memory limit of {limit}; raise the `memory` option, or write them \
                     beside the array with `save`"
                )));
            }
        }
        Ok(())
    }

    /// Reads the whole table, for a binding to hand on.
    #[doc(hidden)]
    pub fn to_arrow(&self) -> Result<Box<dyn RecordBatchReader + Send>> {
        let mut batches = Vec::new();
        self.read(|batch| {
            let bytes = batch.columns().iter().map(own_bytes).sum();
            batches.push(Ok(batch));
            bytes
        })?;
        Ok(Box::new(RecordBatchIterator::new(batches, self.table.schema())))
    }

    /// Takes a whole table from a binding.
    #[doc(hidden)]
    pub fn from_arrow(reader: impl RecordBatchReader) -> Result<Self> {
        let schema = reader.schema();
        if schema.fields().is_empty() {
            return Err(Error::Value("a table of labels needs at least one column".into()));
        }
        let batches = reader.collect::<Result<Vec<_>, _>>();
        let batches = batches.map_err(|error| Error::Value(format!("the labels could not be read: {error}")))?;
        Ok(Self { rows: batches.iter().map(RecordBatch::num_rows).sum(), table: labels::in_memory(schema, batches) })
    }

    fn check_length(&self, axis: usize, length: usize) -> Result<()> {
        let items = ["rows", "columns"].get(axis).map_or_else(|| format!("items on axis {axis}"), |&name| name.into());
        let rows = self.rows;
        match rows == length {
            true => Ok(()),
            false => Err(Error::Value(format!("there are {rows} labels for the array's {length} {items}"))),
        }
    }
}

/// Without a dictionary, which batches share.
fn own_bytes(column: &ArrayRef) -> usize {
    let data =
        column.as_any_dictionary_opt().map_or_else(|| column.to_data(), |dictionary| dictionary.keys().to_data());
    data.get_slice_memory_size().unwrap_or(0)
}

impl fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Labels({} rows of {:?})", self.rows, self.column_names())
    }
}

impl Array {
    /// The labels of the rows (axis 0), of the columns (axis 1) or along a further axis, if there are any.
    ///
    /// An array has those of the file that it was opened from, or those that it was [given](Self::with_labels).
    /// [`transpose`](Self::transpose), [`astype`](Self::astype), [`to_sparse`](Self::to_sparse),
    /// [`to_dense`](Self::to_dense) and [`persist`](Self::persist) keep them, and [`save`](crate::save) writes them
    /// where the format has room. Any other result has none.
    pub fn labels(&self, axis: isize) -> Result<Option<Labels>> {
        let axis = resolve_axis(axis, self.rank()?)?;
        Ok(self.own_labels().into_iter().nth(axis).flatten())
    }

    /// The same array with these labels, or with none, along one of its axes.
    pub fn with_labels(&self, axis: isize, labels: impl Into<Option<Labels>>) -> Self {
        let labelled = |labels: Option<Labels>| -> Result<Self> {
            let (shape, mut all) = (self.partial_shape()?, self.own_labels());
            let axis = resolve_axis(axis, shape.len())?;
            all.resize(shape.len(), None);
            labels.iter().zip(shape[axis]).try_for_each(|(labels, length)| labels.check_length(axis, length))?;
            all[axis] = labels;
            Ok(self.clone().annotated(Annotations { labels: all, ..self.annotations().cloned().unwrap_or_default() }))
        };
        labelled(labels.into()).unwrap_or_else(Self::from)
    }

    /// The same matrix, which [`save`](crate::save) writes to CSV or Parquet as a row of (row, column, value) for each
    /// stored entry, or else for each element other than zero. An axis with labels is given by its names, which are held in
    /// memory, and any other by positions from 0.
    pub fn listed(&self) -> Self {
        self.clone().annotated(Annotations { is_listed: true, ..self.annotations().cloned().unwrap_or_default() })
    }

    fn own_labels(&self) -> Vec<Option<Labels>> {
        self.annotations().map(|annotations| annotations.labels.clone()).unwrap_or_default()
    }

    /// This array with the labels of `other`, whose axis `source(axis)` is this one's `axis`.
    pub(crate) fn labelled_as(self, other: &Self, source: impl Fn(usize) -> Option<usize>) -> Self {
        let Some(Annotations { labels, .. }) = other.annotations() else { return self };
        let labels = (0..self.rank().unwrap_or(0)).map(|axis| labels.get(source(axis)?)?.clone()).collect();
        self.annotated(Annotations { labels, ..Annotations::default() })
    }

    /// Gives the labels to write, checked against lengths that may be known only long after they were attached.
    pub(super) fn labels_to_write(&self) -> impl Fn(&[usize]) -> Result<AxisLabels> + Send + Sync + use<> {
        let all = self.own_labels();
        move |shape| {
            for (axis, (labels, &length)) in all.iter().zip(shape).enumerate() {
                labels.iter().try_for_each(|labels| labels.check_length(axis, length))?;
            }
            Ok([0, 1].map(|axis| Some(all.get(axis)?.clone()?.table)))
        }
    }
}
