//! Where a command keeps its checkpoint, and when that goes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih::internal::{Checkpoint, format_bytes, stamps};
use girih::{Error, Options, Result, Settings};

use crate::arguments::{Arguments, Command, Input};

/// What a command reads and writes.
struct Job<'a> {
    name: &'static str,
    inputs: Vec<&'a Path>,
    output: Option<&'a Path>,
    writes_a_folder: bool,
}

/// Runs `work`, with the checkpoint if that is asked for. A success makes any checkpoint for its output stale.
pub fn with_checkpoint(
    Arguments { command, common }: &Arguments,
    work: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let Some(job) = Job::of(command) else { return work() };
    let path = job.checkpoint();
    if !common.resume {
        let text = work()?;
        if job.output.is_some() && !common.explain && Checkpoint::is_at(&path) {
            Checkpoint::open(&path).iter().for_each(Checkpoint::remove);
        }
        return Ok(text);
    }
    let made = job.output.filter(|folder| job.writes_a_folder && !folder.exists());
    made.map_or(Ok(()), |folder| fs::create_dir_all(folder).map_err(|error| Error::io(folder, error)))?;
    let checkpoint = Arc::new(Checkpoint::open(&path)?);
    let outcome =
        job.begin(&checkpoint, common.quiet).and_then(|()| Options::new().checkpoint(checkpoint.clone()).scope(work));
    if outcome.is_ok() || !checkpoint.has_work() {
        checkpoint.remove();
        // Only an empty folder can be removed.
        made.into_iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
    outcome
}

impl<'a> Job<'a> {
    /// `None` for a command with nothing to resume.
    fn of(command: &'a Command) -> Option<Self> {
        let all = |input: &'a Input| Vec::from_iter(&input.files);
        let (name, inputs, output, writes_a_folder) = match command {
            Command::Convert { input, output } => ("convert", vec![input], Some(output), false),
            Command::Gram { input, output, .. } => ("gram", all(input), output.path.as_ref(), false),
            Command::Matmul { left, right, output } => ("matmul", vec![left, right], output.path.as_ref(), false),
            Command::Pairs { input, likeness, output } => {
                ("pairs", input.files.iter().chain(&likeness.against).collect(), output.path.as_ref(), false)
            }
            Command::Pca { input, output, .. } => ("pca", all(input), output.path.as_ref(), true),
            Command::Svd { input, output, .. } => ("svd", all(input), output.path.as_ref(), true),
            Command::Kmeans { input, output, .. } => ("kmeans", all(input), output.path.as_ref(), true),
            _ => return None,
        };
        let inputs = inputs.into_iter().map(PathBuf::as_path).collect();
        Some(Self { name, inputs, output: output.map(PathBuf::as_path), writes_a_folder })
    }

    fn checkpoint(&self) -> PathBuf {
        match self.output {
            Some(folder) if self.writes_a_folder => folder.join("girih.checkpoint"),
            Some(file) => file.components().as_path().with_added_extension("checkpoint"),
            None => format!("girih-{}.checkpoint", self.name).into(),
        }
    }

    fn begin(&self, checkpoint: &Checkpoint, quiet: bool) -> Result<()> {
        let settings = Settings::current()?;
        match checkpoint.begin(stamps(&self.inputs, settings.cancellation())?, settings.memory())? {
            Some(earlier) if earlier != settings.memory() => crate::warn(&format!(
                "little of the checkpoint can be used, since its limit was {}; give --memory {earlier} to use it all",
                format_bytes(earlier as u64)
            )),
            Some(_) if !quiet => _ = writeln!(io::stderr(), "girih: resuming from {}", self.checkpoint().display()),
            _ => {}
        }
        Ok(())
    }
}
