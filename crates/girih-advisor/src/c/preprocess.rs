//! Expands a C file's macros with the system's preprocessor, and keeps track of its lines.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use girih_tile::{Error, Result, programs};

use crate::syntax::printable;

/// The file and the headers of its own project. What the system's headers declare is left out.
pub struct Expanded {
    pub text: String,
    /// For each row of the text: whether it comes from the file itself, and its line there.
    pub origins: Vec<(bool, usize)>,
}

/// Without a C compiler, a file that needs none is taken as it is.
pub fn expand(path: &Path, text: &str, folders: &[PathBuf], macros: &[String]) -> Result<Expanded> {
    let compiler = env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into());
    let mut words = compiler.split_whitespace();
    let name = words.next().expect("it is not blank");
    let Some(program) = programs::find(name.as_ref(), &env::var_os("PATH").unwrap_or_default()) else {
        return unexpanded(path, text, &compiler, macros);
    };
    check_no_file_of_flags(path, macros)?;
    let mut command = Command::new(program);
    command.args(words).args(["-E", "-x", "c"]);
    // Each value is joined to its flag, and the file begins with a folder, so that none can pass for another flag.
    let joined = |flag: &str, value: &OsStr| OsString::from_iter([flag.as_ref(), value]);
    command.args(folders.iter().map(|folder| joined("-I", Path::new(".").join(folder).as_os_str())));
    command.args(macros.iter().filter(|name| !name.is_empty()).map(|name| joined("-D", name.as_ref())));
    // A project's headers often lie beside its source.
    command.arg(joined("-I", Path::new(".").join(path).parent().unwrap_or(Path::new(".")).as_os_str()));
    command.arg(Path::new(".").join(path));
    let settings = girih::Settings::current()?;
    let outcome = programs::run(&mut command, &[], &env::temp_dir(), settings.cancellation());
    settings.cancellation().check()?;
    let output = outcome.map_err(|error| Error::io(&compiler, error))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let first = errors.lines().find(|line| line.contains("error")).or(errors.lines().next()).unwrap_or_default();
        let is_missing = first.contains("No such file") || first.contains("not found");
        let instead = if is_missing {
            "name the header's folder with -I"
        } else {
            "mend that line, or define its macros with -D"
        };
        return Err(Error::format(path, format!("the preprocessor failed: {}; {instead}", printable(first))));
    }
    Ok(without_markers(&String::from_utf8_lossy(&output.stdout)))
}

/// A compiler hands each macro, and the file's bare name, to its next stage as a word of its own. There `@name` stands for
/// the flags in the file `name`, which could load any code.
fn check_no_file_of_flags(path: &Path, macros: &[String]) -> Result<()> {
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) {
        return Err(Error::format(path, "a compiler takes a name that starts with `@` for a file of flags; rename it"));
    }
    match macros.iter().find(|definition| definition.starts_with('@')) {
        Some(definition) => Err(Error::Value(format!("{definition:?} defines no macro; write NAME or NAME=VALUE"))),
        None => Ok(()),
    }
}

fn unexpanded(path: &Path, text: &str, compiler: &str, macros: &[String]) -> Result<Expanded> {
    let directive = |line: &str| line.trim_start().strip_prefix('#').map(|rest| rest.trim_start().to_owned());
    let is_needed = |rest: String| !(rest.starts_with("pragma") || rest.starts_with("include") && rest.contains('<'));
    if let Some(row) =
        text.lines().position(|line| directive(line).is_some_and(is_needed)).or(macros.first().map(|_| 0))
    {
        let message = format!(
            "line {}: this needs a preprocessor, but `{compiler}` was not found; install a C compiler, or name one in CC",
            row + 1
        );
        return Err(Error::format(path, message));
    }
    Ok(without_markers(&format!("# 1 \"\"\n{text}")))
}

/// A marker is `# line "file" flags`, where the flag 1 enters a header, 2 returns from one, and 3 means the system's.
fn without_markers(output: &str) -> Expanded {
    let mut expanded = Expanded { text: String::new(), origins: Vec::new() };
    let (mut line, mut headers) = (1, Vec::<bool>::new());
    for row in output.lines() {
        let marker = row.strip_prefix("# ").and_then(|rest| rest.split_once(" \""));
        if let Some((Ok(number), rest)) = marker.map(|(number, rest)| (number.parse(), rest)) {
            let flags = rest.rsplit('"').next().unwrap_or_default();
            headers.extend(flags.contains('1').then(|| flags.contains('3')));
            headers.pop_if(|_| flags.contains('2'));
            line = number;
            continue;
        }
        if headers.last() != Some(&true) && !row.trim_start().starts_with('#') {
            // The parser knows no complex numbers, which have the same dependences as real ones.
            expanded.text.extend([&row.replace("_Complex", "        ").replace("1.0iF", "1.0  "), "\n"]);
            expanded.origins.push((headers.is_empty(), line));
        }
        line += 1;
    }
    expanded
}
