//! Keeps the shortest input for each place that panics, and for each error that blames Girih or the system for a bad file.

use std::fs;
use std::io::ErrorKind;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Mutex;

use girih_tile::{Error, Result};

/// The place and the message of each panic since the last input, caught or not.
static PANICS: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

/// Without a folder nothing is kept, and each outcome is shown.
pub struct Findings(Option<PathBuf>);

impl Findings {
    /// Replaces libFuzzer's handler of panics, which would abort.
    pub fn new(folder: Option<PathBuf>) -> Self {
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|place| format!("{}:{}", place.file(), place.line()));
            PANICS.lock().unwrap().push((place.unwrap_or_default(), panic.payload_as_str().unwrap_or_default().into()));
        }));
        Self(folder)
    }

    pub fn watch(&self, input: &[u8], target: impl FnOnce() -> Result<()>) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(target));
        if let (None, Ok(outcome)) = (&self.0, &outcome) {
            eprintln!("outcome: {outcome:?}");
        }
        for (place, message) in PANICS.lock().unwrap().drain(..) {
            // A dependency may panic, if that is caught.
            if outcome.is_err() || place.starts_with("crates/") {
                self.keep(place.rsplit("/src/index.").next().unwrap_or_default(), &message, input);
            }
        }
        if let Ok(Err(error)) = outcome
            && let Some(cause) = wrong_cause(&error)
        {
            self.keep(&cause.replace(char::is_numeric, ""), &error.to_string(), input);
        }
    }

    fn keep(&self, kind: &str, message: &str, input: &[u8]) {
        let Some(folder) = &self.0 else { return eprintln!("finding: {kind}: {message}") };
        let words = kind.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let path = folder.join(words.take(14).collect::<Vec<_>>().join("-"));
        if !path.metadata().is_ok_and(|earlier| earlier.len() <= input.len() as u64) {
            eprintln!("finding: {}: {message}", path.display());
            fs::write(path, input).expect("the folder of findings can be written");
        }
    }
}

fn wrong_cause(error: &Error) -> Option<&str> {
    match error {
        Error::Internal(message) => Some(message),
        Error::Io { kind, message, .. } if !matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            (*kind != ErrorKind::IsADirectory).then_some(message)
        }
        // Nothing changes the files, so a reader has looked beyond the end of one.
        Error::Format { message, .. } if message.ends_with("; open it again") => Some("a read beyond the end"),
        _ => None,
    }
}
