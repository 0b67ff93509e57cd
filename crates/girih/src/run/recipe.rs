//! Opens files in such a way that the executors of a cluster can open them again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_formats::{Contents, Data, Scans};
use girih_runtime::cluster::Formats;
use girih_tile::{Cancellation, DType, Descriptor, Encoder, Error, PerProcess, Result, TileSource};
use serde::{Deserialize, Serialize};

use super::table_recipe::TableRecipe;
use crate::Settings;

/// An executor keeps so many files open, with what it has decoded of them.
const MOST_REOPENED: usize = 8;

type Sources = Vec<Arc<dyn TileSource>>;

/// By their recipes. The last used comes first.
static REOPENED: PerProcess<Vec<(String, Sources)>> = PerProcess::new();

/// What [`OpenOptions`](super::OpenOptions) has been told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Choices {
    pub key: Option<String>,
    pub columns: Option<Vec<String>>,
    pub raw: bool,
    pub header: Option<bool>,
    pub row_names: Option<bool>,
    pub delimiter: Option<char>,
    pub decimal: Option<char>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Recipe {
    /// The very shards that were found, since a folder may gain others.
    paths: Vec<PathBuf>,
    choices: Choices,
    /// So that no executor goes through all of a text file to find its own rows.
    scans: Scans,
    descriptor: Descriptor,
}

/// Each source of the contents knows its recipe.
pub(super) fn open_with_recipe(paths: &[&Path], choices: &Choices, settings: &Settings) -> Result<Contents> {
    let files = girih_formats::list_all(paths, &settings.cancellation)?;
    open(files, choices, Scans::default(), &settings.runtime, &settings.cancellation)
}

fn open(
    files: Vec<PathBuf>,
    choices: &Choices,
    scans: Scans,
    settings: &girih_runtime::Settings,
    cancellation: &Cancellation,
) -> Result<Contents> {
    let options = girih_formats::OpenOptions {
        key: choices.key.clone(),
        columns: choices.columns.clone(),
        raw: choices.raw,
        header: choices.header,
        row_names: choices.row_names,
        delimiter: ascii("delimiter", choices.delimiter)?,
        decimal: ascii("decimal mark", choices.decimal)?,
        scans: scans.clone(),
        ..opening(settings, cancellation)
    };
    let paths = files.iter().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.into())).collect();
    let mut contents = girih_formats::open_listed(files, &options)?;
    let recipe = Arc::new(Recipe { paths, choices: choices.clone(), scans, descriptor: contents.descriptor.clone() });
    for (position, source) in sources(&mut contents.data).into_iter().enumerate() {
        *source = girih_runtime::remembered(source.clone(), (recipe.clone(), position), settings.spill_dir.clone());
    }
    Ok(contents)
}

/// What any file is opened with.
pub(crate) fn opening(settings: &girih_runtime::Settings, cancellation: &Cancellation) -> girih_formats::OpenOptions {
    girih_formats::OpenOptions {
        threads: settings.threads,
        memory: settings.memory,
        spill_dir: settings.spill_dir.clone().unwrap_or_default(),
        cancellation: cancellation.clone(),
        ..Default::default()
    }
}

fn sources(data: &mut Data) -> Vec<&mut Arc<dyn TileSource>> {
    match data {
        Data::Dense(source) => vec![source],
        Data::Compressed(file) => {
            vec![&mut file.offsets, &mut file.indices, &mut file.indices_with_repeats, &mut file.values]
        }
        Data::Coordinates(file) => vec![&mut file.entries],
        Data::Joined(_, parts) => parts.iter_mut().flat_map(sources).collect(),
    }
}

pub(crate) fn ascii(name: &str, character: Option<char>) -> Result<Option<u8>> {
    match character {
        Some(other) if !other.is_ascii() => Err(Error::Value(format!("the {name} must be ASCII, not {other:?}"))),
        _ => Ok(character.map(|character| character as u8)),
    }
}

impl girih_runtime::Recipe for Recipe {
    fn text(&self) -> Result<String> {
        let path = self.descriptor.path.display();
        serde_json::to_string(self)
            .map_err(|error| Error::Value(format!("{path}: a cluster cannot be told of it: {error}")))
    }
}

/// The formats, as an executor needs them.
pub struct AllFormats;

impl Formats for AllFormats {
    fn open(&self, text: &str, settings: &girih_runtime::Settings, cancellation: &Cancellation) -> Result<Sources> {
        let known = REOPENED.lock().extract_if(.., |(own, _)| own == text).next();
        let sources = known.map_or_else(|| reopen(text, settings, cancellation), |(_, sources)| Ok(sources))?;
        let mut reopened = REOPENED.lock();
        reopened.insert(0, (text.to_owned(), sources.clone()));
        reopened.truncate(MOST_REOPENED);
        Ok(sources)
    }

    fn encoder(&self, name: &str, dtype: DType) -> Result<Arc<dyn Encoder>> {
        girih_formats::encoder_named(name, dtype)
    }
}

fn reopen(text: &str, settings: &girih_runtime::Settings, cancellation: &Cancellation) -> Result<Sources> {
    if let Ok(recipe) = serde_json::from_str::<TableRecipe>(text) {
        return recipe.reopen(opening(settings, cancellation));
    }
    let Recipe { paths, choices, scans, descriptor } =
        serde_json::from_str(text).map_err(|error| Error::Internal(format!("a bad recipe: {error}")))?;
    let mut contents = open(paths, &choices, scans, settings, cancellation)?;
    if contents.descriptor != descriptor {
        let cause = "an executor finds another file here than the driver opened: it was changed, or is a copy with \
                     another time of change";
        return Err(Error::format(descriptor.path, cause));
    }
    Ok(sources(&mut contents.data).into_iter().map(|source| source.clone()).collect())
}
