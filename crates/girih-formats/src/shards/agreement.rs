//! Checks that shards belong together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_tile::{Error, Result};

use crate::labels::Cursor;
use crate::{Contents, Data, Labels};

/// What the shards so far have shown, each with the first shard that showed it.
#[derive(Default)]
pub struct Agreement {
    format: Option<(PathBuf, String)>,
    /// All axes but the first.
    row_shape: Option<(PathBuf, Vec<usize>)>,
    /// The labels along each of those axes.
    labels: Vec<Option<(PathBuf, Arc<dyn Labels>)>>,
    /// The variable that was taken from a file with coordinates.
    key: Option<(PathBuf, String)>,
    rows: usize,
}

impl Agreement {
    /// Returns the shard's shape. One without rows need have only the format of the others.
    pub fn check(&mut self, path: &Path, shard: &Contents) -> Result<Vec<usize>> {
        let refuse = |cause: String| Err(Error::format(path, cause));
        let format = &shard.descriptor.format;
        let (first, expected) = self.format.get_or_insert_with(|| (path.into(), format.clone()));
        if format != expected {
            let first = first.display();
            return refuse(format!("this shard is {format}, but {first} is {expected}; pick one format with a glob"));
        }
        let shape = match &shard.data {
            Data::Dense(source) => source.shape().to_vec(),
            Data::Compressed(matrix) => matrix.shape.to_vec(),
            Data::Coordinates(matrix) => matrix.shape.to_vec(),
            Data::Joined(..) => {
                return refuse("this array is in several parts already, so it cannot be a shard".into());
            }
        };
        let (rows, row_shape) = match shape.split_first() {
            None => return refuse("this shard is a single number, so it has no rows to stack".into()),
            Some((0, _)) => return Ok(shape),
            Some(split) => split,
        };
        let (first, expected) = self.row_shape.get_or_insert_with(|| (path.into(), row_shape.to_vec()));
        if row_shape != expected {
            let may_be_names = &**format == "csv" && row_shape[0].abs_diff(expected[0]) == 1;
            let advice =
                if may_be_names { "; if the first names the rows, set the `row_names` option to true" } else { "" };
            return refuse(format!(
                "this shard has {}, but {} has {}{advice}",
                width(row_shape),
                first.display(),
                width(expected)
            ));
        }
        self.rows = self.rows.saturating_add(*rows);
        if self.rows >= isize::MAX as usize {
            return refuse("with this shard, there are more rows than an array can have".into());
        }
        let labels: Vec<_> = std::iter::once(&shard.labels[1]).chain(&shard.further_labels).collect();
        self.labels.resize(row_shape.len(), None);
        for (position, (names, &count)) in labels.iter().zip(row_shape).enumerate() {
            names.iter().try_for_each(|names| self.check_names(path, position, names, count))?;
        }
        let key = shard.descriptor.options.iter().find(|(name, _)| name == "key");
        if let Some((_, key)) = key.filter(|_| labels.iter().any(|names| names.is_some())) {
            let (first, expected) = self.key.get_or_insert_with(|| (path.into(), key.clone()));
            if key != expected {
                let first = first.display();
                return refuse(format!(
                    "this shard holds {key:?}, but {first} holds {expected:?}; pick one with a glob"
                ));
            }
        }
        Ok(shape)
    }

    fn check_names(&mut self, path: &Path, position: usize, names: &Arc<dyn Labels>, count: usize) -> Result<()> {
        let Some((first, expected)) = &self.labels[position] else {
            self.labels[position] = Some((path.into(), names.clone()));
            return Ok(());
        };
        let (mut names, mut expected) = (Cursor::new(names)?, Cursor::new(expected)?);
        for number in 1..=count {
            let (name, expected) = (names.next_name()?, expected.next_name()?);
            if name != expected {
                let place = match position {
                    0 => format!("column {number}"),
                    _ => format!("item {number} on axis {}", position + 1),
                };
                let cause = format!("{place} is {name:?} in this shard, but {expected:?} in {}", first.display());
                return Err(Error::format(path, cause));
            }
        }
        Ok(())
    }

    pub fn column_labels(self) -> Option<Arc<dyn Labels>> {
        self.labels.into_iter().next()?.map(|(_, labels)| labels)
    }
}

fn width(row_shape: &[usize]) -> String {
    match row_shape {
        [] => "one axis only".into(),
        [1] => "1 column".into(),
        [columns] => format!("{columns} columns"),
        _ => format!("rows of shape {row_shape:?}"),
    }
}
