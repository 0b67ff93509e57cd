//! The `girih` command, as a library behind the binary and the wheel's script. It parses arguments, shows progress and
//! prints summaries; all computing is the `girih` crate's.

#![forbid(unsafe_code)]

mod arguments;
mod commands;
mod interrupt;
mod job;
mod labelling;
mod models;
mod outputs;
mod progress;
mod resume;
mod spark;
mod summary;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use clap::Parser;
use girih::{Error, Result, Settings};
pub use progress::ProgressBar;

use crate::arguments::Arguments;
use crate::interrupt::Interrupt;
use crate::outputs::ReportFile;

const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Runs the command with these arguments, which do not include the program's name, and returns its exit status.
/// After Ctrl-C it cleans up and then ends the process by that signal, so that a script around it stops too.
pub fn run(arguments: Vec<OsString>) -> u8 {
    // Its arguments are Spark's, and some have the names of ours.
    if arguments.first().is_some_and(|command| command == "spark-submit") {
        return fail(&spark::submit(&arguments[1..]), FAILURE);
    }
    let arguments = match Arguments::try_parse_from([OsString::from("girih")].into_iter().chain(arguments)) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { WRONG_USAGE } else { 0 };
        }
    };
    let (options, report) = match arguments.common.options().and_then(|options| Ok((options, arguments.report()?))) {
        Ok(parsed) => parsed,
        Err(error @ Error::Value(_)) => return fail(&error, WRONG_USAGE),
        Err(error) => return fail(&error, FAILURE),
    };
    let interrupt = Interrupt::watch();
    let result = options.cancellation(interrupt.cancellation()).scope(|| execute(&arguments, report));
    interrupt.end();
    result.map_or_else(|error| fail(&error, FAILURE), |()| 0)
}

fn execute(arguments: &Arguments, report_file: Option<ReportFile>) -> Result<()> {
    let (bar, quiet) = (Arc::new(ProgressBar::new()), arguments.common.quiet);
    let shown = bar.clone();
    let with_bar = girih::Options::new()
        .progress(!quiet && Settings::current()?.progress().unwrap_or_else(|| io::stderr().is_terminal()))
        .on_progress(move |progress| shown.show(progress));
    let (text, report) =
        with_bar.scope(|| girih::measure(|| resume::with_checkpoint(arguments, || commands::run(arguments))));
    bar.clear();
    report.warnings().iter().for_each(|warning| warn(warning));
    print(&text?)?;
    report_file.map_or(Ok(()), |file| file.write(&report))
}

/// A reader that has gone, as `head` does, is no failure.
fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("standard output", error)),
        _ => Ok(()),
    }
}

fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "girih: warning: {}", with_flags(message));
}

fn fail(error: &Error, status: u8) -> u8 {
    let _ = writeln!(io::stderr(), "girih: error: {}", with_flags(&error.to_string()));
    status
}

/// The library's advice names its own options and functions, which are flags here.
fn with_flags(message: &str) -> String {
    let mut message = message.replace("with `save`", "with -o");
    for name in girih::Options::NAMES.iter().chain(&["key", "columns", "header", "row_names", "delimiter", "decimal"]) {
        let flag = format!("--{}", name.replace('_', "-"));
        message = message.replace(&format!("the `{name}` option"), &flag).replace(&format!("`{name}`"), &flag);
    }
    message
}
