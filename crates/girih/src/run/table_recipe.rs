//! Opens tables in such a way that the executors of a cluster can open their columns of numbers again.

use std::path::PathBuf;
use std::sync::Arc;

use girih_formats::table::{self, Condition, CsvOptions, Field, Projection, TableSource, Values};
use girih_formats::{OpenOptions, Scans};
use girih_tile::{Descriptor, Error, Result, TileSource};
use serde::{Deserialize, Serialize};

/// For the vectors of one projection.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TableRecipe {
    /// What their descriptors have in common, which grows with the columns and the files.
    shared: Descriptor,
    /// The other options of each.
    vectors: Vec<Vec<(String, String)>>,
    /// So that no executor goes through all of a text file to find its own rows.
    scans: Scans,
}

#[derive(Debug)]
struct Opened {
    table: Arc<dyn TableSource>,
    scans: Scans,
    spill_dir: Option<PathBuf>,
}

/// Each vector that the table gives knows its recipe.
pub(crate) fn open_table(paths: &[PathBuf], options: &OpenOptions, text: &CsvOptions) -> Result<Arc<dyn TableSource>> {
    let spill_dir = Some(options.spill_dir.clone()).filter(|folder| !folder.as_os_str().is_empty());
    Ok(Arc::new(Opened { table: table::open(paths, options, text)?, scans: options.scans.clone(), spill_dir }))
}

impl TableSource for Opened {
    fn fields(&self) -> &[Field] {
        self.table.fields()
    }

    fn rows(&self) -> usize {
        self.table.rows()
    }

    fn title(&self) -> String {
        self.table.title()
    }

    fn project(&self, columns: &[usize], conditions: &[Condition]) -> Result<Projection> {
        let mut projection = self.table.project(columns, conditions)?;
        let mut vectors = Vec::new();
        for column in &mut projection.columns {
            vectors.extend(&mut column.validity);
            if let Values::Numbers(numbers) = &mut column.values {
                vectors.push(numbers);
            }
        }
        let mut shared = None;
        let own = vectors.iter().map(|vector| Some(table::take_own_options(shared.insert(vector.descriptor()?))));
        if let (Some(own), Some(shared)) = (own.collect(), shared) {
            let recipe = Arc::new(TableRecipe { shared, vectors: own, scans: self.scans.clone() });
            for (position, vector) in vectors.into_iter().enumerate() {
                *vector = girih_runtime::remembered(vector.clone(), (recipe.clone(), position), self.spill_dir.clone());
            }
        }
        Ok(projection)
    }
}

impl TableRecipe {
    pub fn reopen(self, options: OpenOptions) -> Result<Vec<Arc<dyn TileSource>>> {
        let options = OpenOptions { scans: self.scans, ..options };
        let foreign = || Err(Error::Internal("a recipe names a vector that is no table's".into()));
        let whole = |own| Descriptor { options: [self.shared.options.clone(), own].concat(), ..self.shared.clone() };
        self.vectors.into_iter().map(|own| table::reopen(&whole(own), &options).unwrap_or_else(foreign)).collect()
    }
}

impl girih_runtime::Recipe for TableRecipe {
    fn text(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|error| Error::Internal(format!("a recipe cannot be written: {error}")))
    }
}
