//! An input as options and files.
//!
//! The first line has options, as in `key=X;raw`. Each file follows a line `@@ NAME`, whose line feeds are not part of it.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use girih_formats::OpenOptions;

const MARK: &[u8] = b"\n@@ ";
const MOST_FILES: usize = 64;
/// The limit that the readers are given, and the most that a read may ask for.
pub const MEMORY: usize = 32 << 20;

/// Where each input's files are written in turn.
pub struct Folder(PathBuf);

pub struct Case<'a> {
    options: String,
    pub files: Vec<(&'a str, &'a [u8])>,
    folder: &'a Path,
    path: OnceCell<PathBuf>,
}

impl Folder {
    pub fn new() -> Self {
        Self(std::env::temp_dir().join(format!("girih-fuzz-{}", std::process::id())))
    }
}

impl<'a> Case<'a> {
    pub fn new(input: &'a [u8], folder: &'a Folder) -> Self {
        let mut starts: Vec<_> = memchr::memmem::find_iter(input, MARK).take(MOST_FILES).collect();
        starts.push(input.len());
        let files = starts.windows(2).filter_map(|ends| named(&input[ends[0] + MARK.len()..ends[1]])).collect();
        let options = String::from_utf8_lossy(&input[..starts[0]]).into_owned();
        Self { options, files, folder: &folder.0, path: OnceCell::new() }
    }

    /// Writes the files. Gives the one that `open` names, or the only one, or else their folder.
    pub fn path(&self) -> &Path {
        self.path.get_or_init(|| {
            _ = fs::remove_dir_all(self.folder);
            fs::create_dir_all(self.folder).expect("the temporary folder can be written");
            for (name, content) in &self.files {
                // One name may be a folder in another.
                _ = name.rsplit_once('/').map(|(parent, _)| fs::create_dir_all(self.folder.join(parent)));
                _ = fs::write(self.folder.join(name), content);
            }
            match (self.option("open").filter(|name| is_plain(name)), &self.files[..]) {
                (Some(name), _) | (None, &[(name, _)]) => self.folder.join(name),
                _ => self.folder.into(),
            }
        })
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        let pairs = self.options.split(';').map(|option| option.split_once('=').unwrap_or((option, "")));
        pairs.into_iter().find(|&(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.option(name).map(|value| value != "0")
    }

    pub fn letter(&self, name: &str) -> Option<u8> {
        self.option(name)?.bytes().next().filter(u8::is_ascii)
    }

    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        self.option(name).map(|items| items.split(',').map(String::from).collect())
    }

    pub fn open_options(&self) -> OpenOptions {
        OpenOptions {
            key: self.option("key").map(String::from),
            columns: self.list("columns"),
            raw: self.flag("raw") == Some(true),
            header: self.flag("header"),
            row_names: self.flag("row_names"),
            delimiter: self.letter("separator"),
            decimal: self.letter("decimal"),
            memory: MEMORY,
            ..OpenOptions::default()
        }
    }
}

fn named(section: &[u8]) -> Option<(&str, &[u8])> {
    let end = memchr::memchr(b'\n', section)?;
    Some((str::from_utf8(&section[..end]).ok().filter(|name| is_plain(name))?, &section[end + 1..]))
}

/// Whether a name stays within the folder, and is no glob.
fn is_plain(name: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    name.len() < 100 && name.split('/').all(|part| !matches!(part, "" | "." | "..") && part.bytes().all(is_letter))
}
