//! Where a command keeps its checkpoint, and when that goes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih::internal::{Checkpoint, stamp};
use girih::{Error, Options, Result};

use crate::arguments::{Arguments, Command};

/// Its name in a folder of results, or without an output in the current folder.
const NAME: &str = "girih.checkpoint";

/// Runs `work`, with the checkpoint if that is asked for. A success makes any checkpoint for its output stale.
pub fn with_checkpoint(
    Arguments { command, common }: &Arguments,
    work: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let (own, results) = match command {
        Command::Convert { output, .. } => (Some(beside(output)), None),
        Command::Gram { output, .. } | Command::Matmul { output, .. } | Command::Pairs { output, .. } => {
            (output.path.as_deref().map(beside), None)
        }
        Command::Pca { output, .. } | Command::Svd { output, .. } | Command::Kmeans { output, .. } => {
            (output.path.as_ref().map(|folder| folder.join(NAME)), output.path.as_deref())
        }
        _ => (None, None),
    };
    if !common.resume {
        let text = work()?;
        let stale = own.filter(|path| !common.explain && Checkpoint::is_at(path));
        stale.iter().flat_map(|path| Checkpoint::open(path, stamp)).for_each(|stale| stale.remove());
        return Ok(text);
    }
    let (path, made) = (own.unwrap_or(NAME.into()), results.filter(|folder| !folder.exists()));
    made.map_or(Ok(()), |folder| fs::create_dir_all(folder).map_err(|error| Error::io(folder, error)))?;
    let checkpoint = Arc::new(Checkpoint::open(&path, stamp)?);
    if checkpoint.has_work() && !common.quiet {
        let _ = writeln!(io::stderr(), "girih: resuming from {}", path.display());
    }
    let outcome = Options::new().checkpoint(checkpoint.clone()).scope(work);
    if outcome.is_ok() || !checkpoint.has_work() {
        checkpoint.remove();
        // Only an empty folder can be removed.
        made.into_iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
    outcome
}

fn beside(output: &Path) -> PathBuf {
    output.components().as_path().with_added_extension("checkpoint")
}
