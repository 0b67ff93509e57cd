//! Graphs from files.

use std::path::{Path, PathBuf};

use super::Graph;
use super::ids::first_row;
use crate::run::opening;
use crate::table::{self, DataType, Field, Table};
use crate::{Error, Result, Settings, as_one_call};

const END_NAMES: [&[&str]; 2] = [&["source", "src", "from"], &["target", "dst", "dest", "destination", "to"]];

/// The directed graph in a file. Text, Parquet and Arrow are [lists of edges](Graph::from_table). Matrix Market, and any other
/// format, has a sparse [adjacency matrix](Graph::from_adjacency).
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// use girih::graph;
///
/// let path = folder.path().join("roads.csv");
/// std::fs::write(&path, "from,to,weight\nAyr,Bath,4\nBath,Cork,2\nAyr,Cork,9\n")?;
/// let roads = graph::open(&path)?;
/// let distances = graph::shortest_paths(&roads, roads.vertex("Ayr")?)?;
/// assert_eq!(distances.at(roads.vertex("Cork")?).compute()?.item()?.as_f64(), 6.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<Graph> {
    OpenOptions::new().open(path)
}

/// How to read a graph.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OpenOptions {
    is_undirected: bool,
    key: Option<String>,
    text: table::OpenOptions,
    has_header: Option<bool>,
    ends: [Option<String>; 2],
    /// `None` is to be guessed.
    weight: Option<Option<String>>,
}

impl OpenOptions {
    /// The options of [`open`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an edge leads one way only, as it does by default.
    pub fn directed(self, is_directed: bool) -> Self {
        Self { is_undirected: !is_directed, ..self }
    }

    /// The matrix to take from a file that has several.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// What stands between the fields of a text file. By default it is detected.
    pub fn separator(self, separator: char) -> Self {
        Self { text: self.text.separator(separator), ..self }
    }

    /// Whether a text file starts with the names of its columns. By default it does not if one of those would be an id too.
    pub fn has_header(self, present: bool) -> Self {
        Self { has_header: Some(present), ..self }
    }

    /// The column with the edges' sources. By default it is one called `source`, `src` or `from`, or else the first.
    pub fn source(mut self, column: impl Into<String>) -> Self {
        self.ends[0] = Some(column.into());
        self
    }

    /// The column with their targets. By default it is one called `target`, `dst`, `dest`, `destination` or `to`, or else the next.
    pub fn target(mut self, column: impl Into<String>) -> Self {
        self.ends[1] = Some(column.into());
        self
    }

    /// The column with their weights, or `None` for no weights. By default it is one of numbers that is called `weight`, or is the
    /// third without a header.
    pub fn weight(self, column: Option<&str>) -> Self {
        Self { weight: Some(column.map(String::from)), ..self }
    }

    /// [`open`] with these options.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Graph> {
        self.open_all(&[path])
    }

    /// One graph from several files, folders or globs.
    pub fn open_all(&self, paths: &[impl AsRef<Path>]) -> Result<Graph> {
        as_one_call(|| self.open_paths(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>()))
    }

    fn open_paths(&self, paths: &[&Path]) -> Result<Graph> {
        let settings = Settings::current()?;
        let files = girih_formats::list_all(paths, &settings.cancellation)?;
        let first = files.first().ok_or_else(|| Error::Value("there are no files to open".into()))?;
        let wrong = |cause: &str| Err(Error::Value(format!("{}: {cause}", first.display())));
        if girih_formats::holds_table(first, &opening(&settings.runtime, &settings.cancellation))? {
            return if self.key.is_some() { wrong("a list of edges has no `key`") } else { self.of_edges(&files) };
        }
        match self.key.iter().fold(crate::OpenOptions::new(), crate::OpenOptions::key).open_all(paths)? {
            _ if self.ends.iter().chain(&self.weight).any(Option::is_some) => wrong("a matrix has no columns to name"),
            // Two columns of numbers could as well be a list of edges.
            matrix if !matrix.is_sparse() => {
                Err(Error::format(first, "it holds no sparse matrix; use `from_adjacency` or `from_edges`"))
            }
            matrix => Graph::from_adjacency(&matrix, !self.is_undirected),
        }
    }

    fn of_edges(&self, files: &[PathBuf]) -> Result<Graph> {
        let text = self.has_header.into_iter().fold(self.text.clone(), table::OpenOptions::has_header);
        let mut edges = text.open_all(files)?;
        let Some((ends, weight)) = self.columns(edges.schema()) else {
            let cause = format!("a list of edges needs sources and targets, but this is read as {edges:?}");
            return Err(Error::format(&files[0], cause));
        };
        let is_named = |end: usize| self.ends[end].is_some() || is_called(&ends[end], END_NAMES[end]);
        if self.has_header.is_none() && !(is_named(0) || is_named(1)) && are_ids(&edges, &ends)? {
            return self.clone().has_header(false).of_edges(files);
        }
        // Text such as 1501.0010 is an id, and no number.
        let floats: Vec<_> =
            edges.schema().iter().filter(|field| ends.contains(&field.name) && field.data_type.is_float()).collect();
        if !floats.is_empty() {
            edges = floats
                .iter()
                .fold(text, |text, field| text.column_type(&field.name, DataType::String))
                .open_all(files)?;
        }
        Graph::from_table(&edges, [&ends[0], &ends[1]], weight.as_deref(), !self.is_undirected)
    }

    /// The names of the ends and of any weight.
    fn columns(&self, fields: &[Field]) -> Option<([String; 2], Option<String>)> {
        let is_weight = |field: &&Field| {
            let is_number = matches!(field.data_type, DataType::Number(_) | DataType::Decimal { .. });
            is_number
                && is_called(&field.name, &["weight", "column_3"])
                && !self.ends.contains(&Some(field.name.clone()))
        };
        let weight =
            self.weight.clone().unwrap_or_else(|| fields.iter().find(is_weight).map(|field| field.name.clone()));
        let names = || fields.iter().map(|field| &field.name);
        let ends =
            [0, 1].map(|end| self.ends[end].as_ref().or_else(|| names().find(|name| is_called(name, END_NAMES[end]))));
        let mut free = names().filter(|&name| Some(name) != weight.as_ref() && !ends.contains(&Some(name)));
        let [source, target] = ends.map(|end| end.or_else(|| free.next()).cloned());
        Some(([source?, target?], weight))
    }
}

fn is_called(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether the name of either of these columns of strings is among their values, so that the header is really an edge.
fn are_ids(edges: &Table, ends: &[String; 2]) -> Result<bool> {
    let texts = edges.schema().iter().filter(|field| ends.contains(&field.name) && field.data_type == DataType::String);
    let holds = texts.map(|field| table::col(&field.name).is_in(ends.clone())).reduce(|either, other| either | other);
    holds.map_or(Ok(false), |holds| Ok(first_row(edges, holds)?.is_some()))
}
