//! Writes a matrix as a Parquet table: its row labels, and then a column for each of its own.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_tile::{Cancellation, Error, IoContext, Layout, Order, Region, Result, Span, Tile, TileSink};
use parquet::basic::Repetition;
use parquet::column::writer::{ColumnCloseResult, get_column_writer};
use parquet::file::metadata::KeyValue;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::Type;

use super::spool::Spool;
use super::writing::{GROUP_ROWS, element_type, failure, label_type, properties, write_elements, write_labels};
use crate::bounds::{check_complete, check_tile, not_dense};
use crate::columnar::OWN_KEY;
use crate::labels::Cursor;
use crate::output::{Destination, StagedFile};
use crate::{AxisLabels, Output};

const GROUP_BYTES: usize = 64 << 20;
/// Each chunk's description stays in memory until the end, so groups grow where there would be more chunks than this.
const MOST_CHUNKS: usize = 1 << 15;
const DESCRIPTION_BYTES: usize = 700;
const PAGE_BYTES: usize = 128 << 10;
/// A column's dictionary with its table, and a page before and after compression.
const ENCODER_BYTES: usize = 8 * PAGE_BYTES;
const LABEL_BATCH_BYTES: usize = 8 << 20;

pub struct ParquetSink {
    path: PathBuf,
    folder: PathBuf,
    staged: StagedFile,
    whole: Layout,
    shape: [usize; 2],
    labels: AxisLabels,
    group_rows: usize,
    spool: Spool,
    rows_written: usize,
    /// Made when the work starts, because the planner creates sinks that it never writes to.
    started: Option<Started>,
    is_finished: bool,
}

struct Started {
    writer: SerializedFileWriter<File>,
    row_labels: Option<Cursor>,
}

impl ParquetSink {
    pub fn create(path: &Path, output: &Output) -> Result<Self> {
        let refuse = |what: &str| Err(Error::Value(format!("{}: a Parquet file cannot hold {what}", path.display())));
        let shape = match output.shape[..] {
            [] => [1, 1],
            [rows] => [rows, 1],
            [rows, 0] if rows > 0 => return refuse("rows without columns"),
            [rows, columns] => [rows, columns],
            _ => return refuse("an array of more than two axes; reshape it, or use .npy or .zarr"),
        };
        let (dtype, folder) = (output.dtype, Destination::resolve(path)?.folder);
        let usual = (GROUP_BYTES / shape[1].saturating_mul(dtype.size()).max(1)).clamp(1, GROUP_ROWS);
        let group_rows = usual.max(shape[0].div_ceil((MOST_CHUNKS / shape[1].max(1)).max(1)));
        Ok(Self {
            path: path.into(),
            staged: StagedFile::create(path)?,
            whole: Layout::dense(dtype, Region::whole(&output.shape), Order::RowMajor),
            shape,
            labels: output.labels.clone(),
            group_rows,
            spool: Spool::new(path, &folder, dtype, shape[1], group_rows),
            folder,
            rows_written: 0,
            started: None,
            is_finished: false,
        })
    }

    fn start(&self) -> Result<Started> {
        let (dtype, failed) = (self.whole.dtype(), |error| failure(&self.path, error));
        let (mut names, mut fields, mut label_names) = (Names::default(), Vec::new(), Vec::new());
        let mut properties = properties(PAGE_BYTES)
            // The pages of a column with a dictionary stay in memory until its chunk ends.
            .set_dictionary_enabled(!dtype.is_float() && self.group_rows <= GROUP_ROWS);
        for field in self.labels[0].iter().flat_map(|labels| labels.schema().fields().to_vec()) {
            let name = names.unique(field.name().clone());
            fields.push(Arc::new(label_type(&name, field.data_type()).map_err(failed)?));
            properties = properties.set_column_dictionary_enabled(name.clone().into(), false);
            label_names.push(name);
        }
        let mut given = self.labels[1].as_ref().map(Cursor::new).transpose()?;
        for column in 0..self.shape[1] {
            let name = given.as_mut().map_or_else(|| Ok(format!("column_{column}")), Cursor::next_name)?;
            fields.push(Arc::new(element_type(&names.unique(name), dtype, Repetition::REQUIRED).map_err(failed)?));
        }
        let own = serde_json::json!({"labels": label_names, "named": given.is_some()});
        let properties = properties.set_key_value_metadata(Some(vec![KeyValue::new(OWN_KEY.into(), own.to_string())]));
        let schema = Type::group_type_builder("schema").with_fields(fields).build().map_err(failed)?;
        let file = self.staged.file().try_clone().map_err(|error| self.staged.error(error))?;
        let writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build())).map_err(failed)?;
        Ok(Started { writer, row_labels: self.labels[0].as_ref().map(Cursor::new).transpose()? })
    }

    fn label_columns(&self) -> usize {
        self.labels[0].as_ref().map_or(0, |labels| labels.schema().fields().len())
    }

    /// Labels come by rows too, so each of their columns is first encoded into a file of its own.
    fn encode_labels(
        &self,
        started: &mut Started,
        cancellation: &Cancellation,
    ) -> Result<Vec<(File, ColumnCloseResult)>> {
        let Started { writer, row_labels: Some(cursor) } = started else { return Ok(Vec::new()) };
        let failed = |error| failure(&self.path, error);
        let temporary = |_| {
            girih_tile::private_file_in(&self.folder).map(TrackedWrite::new).map_err(|error| self.staged.error(error))
        };
        let mut files = (0..self.label_columns()).map(temporary).collect::<Result<Vec<_>>>()?;
        let mut encoders = Vec::new();
        for (file, column) in files.iter_mut().zip(writer.schema_descr().columns()) {
            let pages = Box::new(SerializedPageWriter::new(file));
            encoders.push(get_column_writer(column.clone(), writer.properties().clone(), pages));
        }
        for batch in cursor.take(self.spool.rows) {
            cancellation.check()?;
            for (encoder, column) in encoders.iter_mut().zip(batch?.columns()) {
                write_labels(encoder, column).map_err(failed)?;
            }
        }
        let closed: Vec<_> = encoders.into_iter().map(|encoder| encoder.close()).collect();
        files
            .into_iter()
            .zip(closed)
            .map(|(mut file, closed)| {
                // Only this tells why the last bytes could not be written.
                std::io::Write::flush(&mut file)?;
                Ok((file.into_inner()?, closed?))
            })
            .collect::<Result<_, _>>()
            .map_err(failed)
    }

    fn write_group(&mut self, context: IoContext<'_>) -> Result<u64> {
        let mut started = self.started.take().map_or_else(|| self.start(), Ok)?;
        let labels = self.encode_labels(&mut started, context.cancellation)?;
        let (before, dtype) = (started.writer.bytes_written(), self.whole.dtype());
        let failed = |error| failure(&self.path, error);
        let mut group = started.writer.next_row_group().map_err(failed)?;
        labels.into_iter().try_for_each(|(file, chunk)| group.append_column(&file, chunk)).map_err(failed)?;
        let mut columns = self.spool.columns(context)?;
        for column in 0..self.shape[1] {
            let mut writer = group.next_column().map_err(failed)?.ok_or_else(not_dense)?;
            columns.visit(column, context, |elements| {
                context.cancellation.check()?;
                write_elements(writer.untyped(), dtype, elements).map_err(failed)?;
                self.staged.note_written(elements.len() as u64, context.cancellation)
            })?;
            writer.close().map_err(failed)?;
        }
        group.close().map_err(failed)?;
        Ok((self.started.insert(started).writer.bytes_written() - before) as u64)
    }
}

/// Most readers refuse a table with two columns of one name, so the second `TP53` becomes `TP53-1`.
#[derive(Default)]
struct Names {
    taken: HashSet<String>,
    repeats: HashMap<String, usize>,
}

impl Names {
    fn unique(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let count = self.repeats.entry(wanted.clone()).or_default();
            *count += 1;
            name = format!("{wanted}-{count}");
        }
        name
    }
}

impl TileSink for ParquetSink {
    fn is_sequential(&self) -> bool {
        true
    }

    fn workspace_bytes(&self) -> usize {
        let (labels, groups) = (self.label_columns(), self.shape[0].div_ceil(self.group_rows));
        let descriptions = (self.shape[1] + labels).saturating_mul(groups + 1).saturating_mul(DESCRIPTION_BYTES);
        let indices = if self.whole.dtype().is_float() { 0 } else { 2 * GROUP_ROWS };
        let for_labels = if labels == 0 { 0 } else { LABEL_BATCH_BYTES + labels * 2 * PAGE_BYTES };
        [descriptions, indices, for_labels, ENCODER_BYTES]
            .into_iter()
            .fold(self.spool.workspace_bytes(), usize::saturating_add)
    }

    fn write(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let (first, columns) = (self.rows_written, self.shape[1]);
        if tile.region().volume() == 0 {
            return Ok(0);
        }
        let rows = tile.region().first().copied().unwrap_or(Span::new(0, 1));
        if rows.start != first || tile.region().volume() != rows.len() * columns {
            return Err(Error::Internal("the tiles of a Parquet file are not whole rows in order".into()));
        }
        let (mut bytes, _lease) =
            (0, context.pool.budget().lease(self.workspace_bytes() - self.spool.workspace_bytes())?);
        for part in rows.blocks(self.group_rows) {
            let of_part =
                if tile.region().is_empty() { tile.clone() } else { tile.slice(&tile.region().with(0, part)) };
            self.spool.push(&of_part, context)?;
            self.rows_written = part.end;
            if self.spool.rows == self.group_rows || part.end == self.shape[0] {
                bytes += self.write_group(context)?;
            }
        }
        Ok(bytes)
    }

    fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        if !self.is_finished {
            check_complete(&Region::whole(&self.shape), self.rows_written * self.shape[1])?;
            let mut started = self.started.take().map_or_else(|| self.start(), Ok)?;
            let before = started.writer.bytes_written();
            started.writer.finish().map_err(|error| failure(&self.path, error))?;
            self.staged.note_written((started.writer.bytes_written() - before) as u64, cancellation)?;
            self.is_finished = true;
        }
        self.staged.flush(cancellation)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.flush(&Cancellation::default())?;
        self.staged.commit()
    }
}
