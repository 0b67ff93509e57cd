//! The folder of a command's results, and its report. Both are checked before the work, and neither is left behind by a
//! failure.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use girih::internal::StagedFile;
use girih::{Array, Error, Report, Result};

use crate::arguments::{Format, OutputFolder};
use crate::summary;

pub struct Folder {
    files: Vec<PathBuf>,
    _made: MadeFolders,
}

impl Folder {
    /// `None` if no folder was asked for.
    pub fn prepare(output: &OutputFolder, names: &[&str]) -> Result<Option<Self>> {
        let Some(path) = &output.path else { return Ok(None) };
        let folder = Self { files: result_files(path, names, output.format), _made: MadeFolders::up_to(path)? };
        folder.files.iter().try_for_each(girih::check_save_path)?;
        Ok(Some(folder))
    }

    /// The file for each result.
    pub fn outputs<'a>(&'a self, results: &'a [Array]) -> Vec<(&'a PathBuf, &'a Array)> {
        self.files.iter().zip(results).collect()
    }

    /// Saves an array for each name, all or none, and says what was written.
    pub fn save(self, results: &[Array]) -> Result<String> {
        let outputs = self.outputs(results);
        girih::save_all(&outputs)?;
        summary::written(&outputs)
    }
}

pub fn result_files(folder: &Path, names: &[&str], format: Format) -> Vec<PathBuf> {
    names.iter().map(|name| folder.join(name).with_extension(format.extension())).collect()
}

/// The folders that were made for some results, innermost first. Those that are still empty go when it is dropped.
pub struct MadeFolders(Vec<PathBuf>);

impl MadeFolders {
    pub fn up_to(path: &Path) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Error::Value(format!("{}: this is a file, but the results need a folder", path.display())));
        }
        let is_packed = path.extension().is_some_and(|own| own == "gz" || own == "zst");
        let is_meant_as_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        if !is_meant_as_folder && (is_packed || girih::internal::holds(path).is_ok()) {
            return Err(Error::Value(format!(
                "{}: this looks like a file's name, but the results need a folder; name one or end this with a \
                 slash, and choose the files' format with --format",
                path.display()
            )));
        }
        let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let made = Self(missing.map(Path::to_owned).collect());
        fs::create_dir_all(path).map_err(|error| Error::io(path, error))?;
        Ok(made)
    }
}

impl Drop for MadeFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

pub struct ReportFile {
    staged: StagedFile,
    render: fn(&Report) -> String,
}

impl ReportFile {
    pub fn prepare(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let render = match extension.to_str() {
            _ if path.is_dir() => return Err(Error::Value(format!("{}: this is a folder", path.display()))),
            Some("json") => Report::to_json,
            Some("html") => Report::to_html,
            _ => return Err(Error::Value(format!("{}: a report's name must end in .json or .html", path.display()))),
        };
        Ok(Self { staged: StagedFile::create(path)?, render })
    }

    pub fn write(self, report: &Report) -> Result<()> {
        writeln!(self.staged.file(), "{}", (self.render)(report).trim_end())
            .map_err(|error| self.staged.error(error))?;
        self.staged.commit()
    }
}
