//! Advice on a file of source.

use std::io::Read;
use std::path::{Path, PathBuf};

use girih_tile::{Error, Result};

use crate::advice::{Advice, advise_on};
use crate::analysis::{Analysis, Pairs};
use crate::model::loops_of;
use crate::normal::normalise;
use crate::{c, python};

/// No one writes a longer file by hand.
const MOST_BYTES: u64 = 16 << 20;

/// Reads files, with what a C file needs to be preprocessed.
///
/// ```
/// use girih_advisor::{Advisor, Pattern};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("lag.c");
/// std::fs::write(&path, "void f(int n, double *x) { for (int i = 1; i < n; i++) x[i] = x[i] * x[i - LAG] + 1; }")?;
/// let pattern_with = |lag| Advisor::new().define(lag).advise(&path).map(|advice| advice.loops()[0].pattern);
/// assert_eq!(pattern_with("LAG=0")?, Pattern::Map);
/// assert_eq!(pattern_with("LAG=1")?, Pattern::Sequential);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Advisor {
    folders: Vec<PathBuf>,
    macros: Vec<String>,
}

/// The advice on each loop of a `.py`, `.c` or `.h` file, which is never run.
///
/// ```
/// use girih_advisor::{Pattern, advise};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("total.py");
/// std::fs::write(&path, "def total(x):\n    s = 0.0\n    for value in x:\n        s += value\n    return s\n")?;
/// let advice = advise(&path)?;
/// let only = &advice.loops()[0];
/// assert_eq!((only.function.as_str(), only.line, only.pattern), ("total", 3, Pattern::Reduce));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// [`Error::Io`] if the file cannot be read, and [`Error::Format`] if it is not Python or C, does not parse, or fails in
/// the preprocessor, which is that of `CC` or else `cc`.
pub fn advise(path: impl AsRef<Path>) -> Result<Advice> {
    Advisor::new().advise(path)
}

impl Advisor {
    /// One with no folders and no macros.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder in which to look for headers, as a compiler's `-I` does.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Defines a macro, as `NAME` or `NAME=VALUE`, as a compiler's `-D` does.
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.macros.push(definition.into());
        self
    }

    /// As [`advise`], with these folders and macros.
    pub fn advise(&self, path: impl AsRef<Path>) -> Result<Advice> {
        let (path, text) = (path.as_ref(), read(path.as_ref())?);
        let (file, ending) = (path.display().to_string(), path.extension().unwrap_or_default().to_ascii_lowercase());
        let is_script = ending.is_empty()
            && text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("python"));
        let functions = match ending.to_str() {
            Some("c" | "h" | "i") => c::functions(path, &text, &self.folders, &self.macros)?,
            Some("py" | "pyw") => python::functions(&text, &file)?,
            _ if is_script => python::functions(&text, &file)?,
            _ => {
                return Err(Error::format(
                    path,
                    "the advisor reads Python and C; name a file that ends in .py, .c or .h",
                ));
            }
        };
        let (lines, mut loops): (Vec<_>, _) = (text.lines().collect(), Vec::new());
        let source = |line: usize| lines.get(line.wrapping_sub(1)).copied().unwrap_or_default().to_owned();
        for mut function in
            functions.into_iter().filter(|function| loops_of(&function.body).iter().any(|own| !own.is_inlined))
        {
            girih::Settings::current()?.cancellation().check()?;
            normalise(&mut function);
            loops.extend(advise_on(&Analysis::new(function, &Pairs::new()), &source));
        }
        loops.sort_by_key(|advice| advice.line);
        Ok(Advice { file, loops })
    }
}

/// Only comments and strings are likely to be in another encoding, and they mean nothing here.
fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io(path, error))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::format(path, "the advisor reads at most 16 MiB of source; split the file"));
    }
    if let Some(at) = bytes.iter().position(|&byte| byte == 0) {
        let line = 1 + bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
        return Err(Error::format(
            path,
            format!("line {line}: this is binary data, or UTF-16; save the source as UTF-8"),
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
