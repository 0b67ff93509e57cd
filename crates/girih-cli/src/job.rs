//! What a command reads and writes.

use std::path::{Path, PathBuf};

use girih::internal::is_shard_of;
use girih::{Error, Result};

use crate::arguments::{Command, Format, Input, OutputFile, OutputFolder};
use crate::models::{KMEANS_RESULTS, PCA_RESULTS, SVD_RESULTS};
use crate::outputs::result_files;

pub struct Job<'a> {
    pub name: &'static str,
    pub inputs: Vec<&'a Path>,
    pub output: Option<Output<'a>>,
}

#[derive(Clone, Copy)]
pub enum Output<'a> {
    File(&'a Path),
    Folder { path: &'a Path, names: &'static [&'static str], format: Format },
}

impl<'a> Job<'a> {
    /// `None` for a command that has no array as its result.
    pub fn of(command: &'a Command) -> Option<Self> {
        let all = |input: &'a Input| Vec::from_iter(&input.files);
        let file = |output: &'a OutputFile| output.path.as_deref().map(Output::File);
        let folder = |output: &'a OutputFolder, names| {
            output.path.as_deref().map(|path| Output::Folder { path, names, format: output.format })
        };
        let (name, inputs, output) = match command {
            Command::Convert { input, output } => ("convert", vec![input], Some(Output::File(output))),
            Command::Gram { input, output, .. } => ("gram", all(input), file(output)),
            Command::Matmul { left, right, output } => ("matmul", vec![left, right], file(output)),
            Command::Pairs { input, likeness, output } => {
                ("pairs", input.files.iter().chain(&likeness.against).collect(), file(output))
            }
            Command::Pca { input, output, .. } => ("pca", all(input), folder(output, PCA_RESULTS)),
            Command::Svd { input, output, .. } => ("svd", all(input), folder(output, SVD_RESULTS)),
            Command::Kmeans { input, output, .. } => ("kmeans", all(input), folder(output, KMEANS_RESULTS)),
            _ => return None,
        };
        Some(Self { name, inputs: inputs.into_iter().map(PathBuf::as_path).collect(), output })
    }

    /// A command that is run again would otherwise stack its own earlier output on an input.
    pub fn check_output_is_no_shard(&self) -> Result<()> {
        let files = match self.output {
            Some(Output::File(path)) => vec![path.to_owned()],
            Some(Output::Folder { path, names, format }) => result_files(path, names, format),
            None => Vec::new(),
        };
        match files.iter().find(|file| file.exists() && self.inputs.iter().any(|input| is_shard_of(file, input))) {
            Some(file) => Err(Error::Value(format!(
                "{}: the output would be read as a shard of the input; remove it, or write elsewhere",
                file.display()
            ))),
            None => Ok(()),
        }
    }
}
