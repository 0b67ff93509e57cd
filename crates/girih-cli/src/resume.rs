//! Where a command keeps its checkpoint, and when that goes.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use girih::internal::{Checkpoint, format_bytes, stamps};
use girih::{Options, Result, Settings};

use crate::arguments::Arguments;
use crate::job::{Job, Output};
use crate::outputs::MadeFolders;

/// Runs `work`, with the checkpoint if that is asked for. A success makes any checkpoint for its output stale.
pub fn with_checkpoint(
    Arguments { command, common }: &Arguments,
    work: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let Some(job) = Job::of(command) else { return work() };
    let path = checkpoint_of(&job);
    if !common.resume {
        let text = work()?;
        if job.output.is_some() && !common.explain && Checkpoint::is_at(&path) {
            Checkpoint::open(&path).iter().for_each(Checkpoint::remove);
        }
        return Ok(text);
    }
    let _made = match job.output {
        Some(Output::Folder { path, .. }) => Some(MadeFolders::up_to(path)?),
        _ => None,
    };
    let checkpoint = Arc::new(Checkpoint::open(&path)?);
    let outcome =
        begin(&job, &checkpoint, common.quiet).and_then(|()| Options::new().checkpoint(checkpoint.clone()).scope(work));
    if outcome.is_ok() || !checkpoint.has_work() {
        checkpoint.remove();
    }
    outcome
}

fn checkpoint_of(job: &Job<'_>) -> PathBuf {
    match job.output {
        Some(Output::Folder { path, .. }) => path.join("girih.checkpoint"),
        Some(Output::File(path)) => path.components().as_path().with_added_extension("checkpoint"),
        None => format!("girih-{}.checkpoint", job.name).into(),
    }
}

fn begin(job: &Job<'_>, checkpoint: &Checkpoint, quiet: bool) -> Result<()> {
    let settings = Settings::current()?;
    match checkpoint.begin(stamps(&job.inputs, settings.cancellation())?, settings.memory())? {
        Some(earlier) if earlier != settings.memory() => crate::warn(&format!(
            "little of the checkpoint can be used, since its limit was {}; give --memory {earlier} to use it all",
            format_bytes(earlier as u64)
        )),
        Some(_) if !quiet => _ = writeln!(io::stderr(), "girih: resuming from {}", checkpoint_of(job).display()),
        _ => {}
    }
    Ok(())
}
