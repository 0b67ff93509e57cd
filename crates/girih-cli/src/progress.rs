//! The progress bar.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use girih::Progress;
use indicatif::{ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner shows no bar.
const DELAY: Duration = Duration::from_secs(1);
const STEPS: u64 = 1000;
const DRAWS_EACH_SECOND: u8 = 10;

/// A bar on standard error that appears once the work has taken a second.
pub struct ProgressBar {
    start: Instant,
    bar: OnceLock<indicatif::ProgressBar>,
}

impl ProgressBar {
    pub fn new() -> Self {
        Self { start: Instant::now(), bar: OnceLock::new() }
    }

    /// Draws whether or not standard error is a terminal: that choice is the caller's.
    pub fn show(&self, progress: &Progress<'_>) {
        if self.start.elapsed() < DELAY {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let target =
                ProgressDrawTarget::term_like_with_hz(Box::new(console::Term::buffered_stderr()), DRAWS_EACH_SECOND);
            let style = ProgressStyle::with_template("[{bar:30}] {percent:>3}% {elapsed:>3} {wide_msg}");
            indicatif::ProgressBar::with_draw_target(Some(STEPS), target)
                .with_style(style.expect("the template is valid").progress_chars("=> "))
                .with_elapsed(self.start.elapsed())
        });
        bar.set_position((progress.fraction() * STEPS as f64) as u64);
        let round = progress.round().map_or_else(String::new, |round| format!("round {round}: "));
        bar.set_message(round + progress.stage());
    }

    pub fn clear(&self) {
        self.bar.get().into_iter().for_each(indicatif::ProgressBar::finish_and_clear);
    }
}

impl Default for ProgressBar {
    fn default() -> Self {
        Self::new()
    }
}
