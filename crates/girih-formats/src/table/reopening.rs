//! Descriptors of the vectors of a table in files, from which another process opens the same vectors.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_tile::{Descriptor, Error, PerProcess, Result, TileSource};
use serde::de::DeserializeOwned;

use super::arrow::arrow_type;
use super::files::open_listed;
use super::{CsvOptions, Projection, Values, data_type_of};
use crate::OpenOptions;

const FILES: &str = "files";
const TEXT: &str = "text";
const PROJECTED: &str = "projected";
const PARTS: &str = "parts";
const PLACE: &str = "place";
const VALIDITY: &str = "validity";
const MOST_REOPENED: usize = 4;

/// So that the vectors of one projection share their files and what they decode. The last opened comes first.
static REOPENED: PerProcess<Vec<(Descriptor, Projection)>> = PerProcess::new();

fn with(mut descriptor: Descriptor, options: [(&str, String); 2]) -> Descriptor {
    descriptor.options.extend(options.map(|(name, value)| (name.to_owned(), value)));
    descriptor
}

fn without(descriptor: &Descriptor, names: [&str; 2]) -> Descriptor {
    let mut descriptor = descriptor.clone();
    descriptor.options.retain(|(name, _)| !names.contains(&&**name));
    descriptor
}

/// `None` if a path is not UTF-8.
pub fn of_table(files: Descriptor, paths: &[&Path], csv: &CsvOptions) -> Option<Descriptor> {
    let CsvOptions { separator, header, null_values, types, comment, names } = csv;
    let types: Vec<_> = types.iter().map(|(name, data_type)| (name, arrow_type(data_type).to_string())).collect();
    let text = serde_json::to_string(&(separator, header, null_values, types, comment, names)).ok()?;
    Some(with(files, [(FILES, serde_json::to_string(paths).ok()?), (TEXT, text)]))
}

fn csv_options(descriptor: &Descriptor) -> Result<CsvOptions> {
    let (separator, header, null_values, types, comment, names) = option(descriptor, TEXT)?;
    let typed = |(name, spelled): (String, String)| Some((name, data_type_of(&spelled.parse().ok()?)));
    let types = Vec::into_iter(types).map(typed).collect::<Option<_>>().ok_or_else(|| bad(TEXT))?;
    Ok(CsvOptions { separator, header, null_values, types, comment, names })
}

/// `parts` has the positions of those that are read.
pub fn of_selection(table: &Descriptor, columns: &[usize], parts: &[usize]) -> Descriptor {
    with(table.clone(), [(PROJECTED, as_runs(columns)), (PARTS, as_runs(parts))])
}

/// The first and the count of each run of consecutive positions, since every vector's descriptor repeats them.
fn as_runs(positions: &[usize]) -> String {
    let runs = positions.chunk_by(|this, next| this + 1 == *next).map(|run| [run[0], run.len()]);
    format!("{:?}", Vec::from_iter(runs))
}

fn from_runs(descriptor: &Descriptor, name: &str) -> Result<Vec<usize>> {
    let runs: Vec<[usize; 2]> = option(descriptor, name)?;
    Ok(runs.into_iter().flat_map(|[first, count]| first..first + count).collect())
}

/// Takes the options that tell a vector from the others of its projection. They belong at the end of those that are left.
pub fn take_own_options(vector: &mut Descriptor) -> Vec<(String, String)> {
    vector.options.extract_if(.., |(name, _)| [PLACE, VALIDITY].contains(&&**name)).collect()
}

pub fn of_vector(selection: &Descriptor, place: usize, is_validity: bool) -> Descriptor {
    with(selection.clone(), [(PLACE, place.to_string()), (VALIDITY, is_validity.to_string())])
}

/// The vector that has this descriptor, or `None` if it is no table's. With the `scans` that the table was opened with,
/// text is not scanned again.
pub fn reopen(descriptor: &Descriptor, options: &OpenOptions) -> Option<Result<Arc<dyn TileSource>>> {
    descriptor.options.iter().any(|(name, _)| name == PLACE).then(|| {
        let projection = projection(without(descriptor, [PLACE, VALIDITY]), options)?;
        let column = projection.columns.into_iter().nth(option(descriptor, PLACE)?).ok_or_else(|| bad(PLACE))?;
        match (option(descriptor, VALIDITY)?, column.validity, column.values) {
            (true, Some(vector), _) | (false, _, Values::Numbers(vector)) => Ok(vector),
            _ => Err(bad(VALIDITY)),
        }
    })
}

fn projection(selection: Descriptor, options: &OpenOptions) -> Result<Projection> {
    if let Some((_, projection)) = REOPENED.lock().iter().find(|(known, _)| *known == selection) {
        return Ok(projection.clone());
    }
    let files: Vec<PathBuf> = option(&selection, FILES)?;
    let table = open_listed(&files, selection.path.display().to_string(), options, &csv_options(&selection)?)?;
    if table.descriptor != Some(without(&selection, [PROJECTED, PARTS])) {
        return Err(Error::format(selection.path, "this is not the table that was opened: its files were changed"));
    }
    let (columns, parts) = (from_runs(&selection, PROJECTED)?, from_runs(&selection, PARTS)?);
    let (projection, mut reopened) = (table.select(&columns, &parts)?, REOPENED.lock());
    reopened.insert(0, (selection, projection.clone()));
    reopened.truncate(MOST_REOPENED);
    Ok(projection)
}

fn option<T: DeserializeOwned>(descriptor: &Descriptor, name: &str) -> Result<T> {
    let text = descriptor.options.iter().find(|(own, _)| own == name).map(|(_, text)| text);
    text.and_then(|text| serde_json::from_str(text).ok()).ok_or_else(|| bad(name))
}

fn bad(name: &str) -> Error {
    Error::Internal(format!("the descriptor of a table has a bad option {name:?}"))
}
