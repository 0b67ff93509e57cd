//! The one error type of the project. Its variants are the kinds that users can tell apart.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is Girih's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file's content is not what its format requires. The message gives the place and the cause.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    Format {
        /// The file.
        path: PathBuf,
        /// The place in it, and the cause.
        message: String,
    },
    /// The operating system refused to open, read or write a file.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file, or for a spill its folder.
        path: PathBuf,
        /// The kind of failure.
        kind: io::ErrorKind,
        /// The value of `errno`, if the system gave one.
        os_code: Option<i32>,
        /// The cause, without the path.
        message: String,
    },
    /// The work cannot be done within the memory limit.
    #[error("{0}")]
    MemoryLimit(String),
    /// A shape, an option or an argument has a wrong value.
    #[error("{0}")]
    Value(String),
    /// An operation does not apply to this element type, or to a traced value.
    #[error("{0}")]
    Type(String),
    /// An index or a group key is out of range.
    #[error("{0}")]
    Index(String),
    /// A matrix does not have the factorisation that was asked for: it is singular, say, or not square.
    #[error("{0}")]
    LinAlg(String),
    /// A device, or the compiler that it needs, is missing or failed.
    #[error("{0}")]
    Device(String),
    /// A cluster could not run its share of the work.
    #[error("{0}")]
    Cluster(String),
    /// The program is valid, but the part that was asked to run it cannot.
    #[error("{0}")]
    Unsupported(String),
    /// A sparse file may have two entries for one place, so that they must first be added up. No user sees this.
    #[doc(hidden)]
    #[error("a sparse file repeats an entry")]
    Repeats,
    /// The call was cancelled.
    #[error("interrupted")]
    Cancelled,
    /// One of Girih's own invariants does not hold.
    #[error("internal error (a bug in Girih): {0}")]
    Internal(String),
}

impl Error {
    /// An error about the content of the file at `path`.
    pub fn format(path: impl AsRef<Path>, message: impl Into<String>) -> Self {
        Self::Format { path: path.as_ref().to_owned(), message: message.into() }
    }

    /// The same error, in other words.
    #[doc(hidden)]
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        if let Self::Format { message, .. } | Self::Io { message, .. } = &mut self {
            *message = reword(message);
        }
        self
    }

    /// An error from the operating system about the file at `path`.
    pub fn io(path: impl AsRef<Path>, error: io::Error) -> Self {
        let text = error.to_string();
        let message = text.split(" (os error").next().unwrap_or(&text).to_owned();
        Self::Io { path: path.as_ref().to_owned(), kind: error.kind(), os_code: error.raw_os_error(), message }
    }
}
