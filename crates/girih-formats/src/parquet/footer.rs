//! Keeps of the footer only where the chunks of a matrix and of its labels are.

use std::sync::Arc;

use girih_tile::{Result, Span};
use parquet::file::metadata::RowGroupMetaData;

use super::chunk::{Chunk, StoredChunk};
use super::leaf::Leaf;
use super::metadata::Metadata;
use crate::OpenOptions;
use crate::columnar::Choice;
use crate::input::Input;

#[derive(Debug)]
pub struct Footer {
    pub input: Arc<Input>,
    pub leaves: Vec<Leaf>,
    /// The first row of each group that has rows, and the number of all rows.
    starts: Vec<usize>,
    /// For each leaf that is read, its chunk in each of those groups.
    chunks: Vec<Vec<Chunk>>,
}

impl Footer {
    pub fn read(input: Arc<Input>, options: &OpenOptions) -> Result<(Self, Choice)> {
        let metadata = Metadata::read(&input, options)?;
        let file = metadata.parsed.file_metadata();
        let schema = file.schema_descr();
        let (leaves, columns): (Vec<_>, Vec<_>) = schema.columns().iter().map(Leaf::new).unzip();
        let pairs = file.key_value_metadata().map_or(&[][..], Vec::as_slice);
        let value = |key: &str| pairs.iter().find(|pair| pair.key == key)?.value.as_deref();
        let choice = Choice::new(&input, &columns, value, options)?;
        check_no_sparse_vectors(&input, &leaves, choice.matrix[0], metadata.parsed.row_groups())?;

        let (mut starts, mut chunks) = (vec![0], vec![Vec::new(); leaves.len()]);
        metadata.for_each_group(|group| {
            for &column in choice.matrix.iter().chain(&choice.labels) {
                // `columns` may name one twice.
                if chunks[column].len() < starts.len() {
                    chunks[column].push(group.chunk(column, &leaves[column].name)?);
                }
            }
            starts.push(group.rows.end);
            Ok(())
        })?;
        Ok((Self { input, leaves, starts, chunks }, choice))
    }

    pub fn rows(&self) -> usize {
        self.starts[self.groups()]
    }

    pub fn groups(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn span(&self, group: usize) -> Span {
        Span::new(self.starts[group], self.starts[group + 1])
    }

    pub fn group_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// Each group that has some of these rows, with those rows as it counts them.
    pub fn parts(&self, rows: Span) -> impl Iterator<Item = (usize, Span)> {
        let groups = (self.group_of(rows.start)..self.groups()).take_while(move |&group| self.starts[group] < rows.end);
        groups.map(move |group| {
            let (part, first) = (self.span(group).overlap(rows), self.starts[group]);
            (group, Span::new(part.start - first, part.end - first))
        })
    }

    pub fn chunk(&self, group: usize, column: usize) -> Chunk {
        self.chunks[column][group]
    }

    pub fn stored(&self, group: usize, column: usize) -> StoredChunk<'_> {
        let (leaf, chunk) = (&self.leaves[column], &self.chunks[column][group]);
        StoredChunk { input: &self.input, leaf, chunk, first_row: self.starts[group] }
    }
}

/// Spark stores a vector as `values` and, if it is sparse, `indices`. The values alone would then be another matrix.
fn check_no_sparse_vectors(input: &Input, leaves: &[Leaf], matrix: usize, groups: &[RowGroupMetaData]) -> Result<()> {
    let Some(vector) = leaves[matrix].name.strip_suffix(".values") else { return Ok(()) };
    let Some(indices) = leaves.iter().position(|leaf| leaf.name == format!("{vector}.indices")) else { return Ok(()) };
    let has_indices = |group: &RowGroupMetaData| {
        let nulls = group.column(indices).statistics().and_then(|statistics| statistics.null_count_opt());
        group.column(indices).num_values() > nulls.map_or(group.num_rows(), |nulls| nulls as i64)
    };
    match groups.iter().any(has_indices) {
        true => {
            Err(input
                .error(format!("the column {vector:?} holds sparse vectors, which are not read; save them as libsvm")))
        }
        false => Ok(()),
    }
}
