//! Feeds Girih's parsers with what libFuzzer makes up. `scripts/fuzz` runs it.
//!
//! An input is a line of options and then files, as `case` describes. A target opens those and reads what they hold.
//! Panics and errors of the wrong kind are noted as `findings`, and the search goes on. Aborts, hangs and the use of
//! much memory are libFuzzer's to notice.

#![forbid(unsafe_code)]

mod arrays;
mod case;
mod findings;
mod mutation;
mod tables;
mod words;

use std::env;

use girih_tile::Result;

use crate::case::{Case, Folder};
use crate::findings::Findings;
pub use crate::mutation::mutate;

type Target = fn(&Case<'_>) -> Result<()>;

/// These declare their memory from a sample of the pages or batches, so a damaged one may ask for more.
const COLUMNAR: &[Target] =
    &[|case| arrays::excuse_excess(arrays::read(case)), |case| arrays::excuse_excess(tables::read(case))];

/// Targets that call the same function differ in their seeds, and so in the parsers that they reach.
const TARGETS: &[(&str, &[Target])] = &[
    ("numpy", &[arrays::read]),
    ("text", &[arrays::read]),
    ("sparse", &[arrays::read]),
    ("zarr", &[arrays::read]),
    ("hdf5", &[arrays::read]),
    ("parquet", COLUMNAR),
    ("arrow", COLUMNAR),
    ("csv", &[tables::read]),
    ("edges", &[tables::read_edges]),
    ("words", &[words::parse]),
    ("advisor", &[words::advise]),
];

pub struct Campaign {
    targets: &'static [Target],
    folder: Folder,
    findings: Findings,
}

impl Campaign {
    /// `GIRIH_FUZZ_TARGET` names the target, and `GIRIH_FUZZ_FINDINGS` any folder for what is found.
    pub fn from_environment() -> Self {
        let name = env::var("GIRIH_FUZZ_TARGET").expect("scripts/fuzz names the target");
        let (_, targets) = TARGETS.iter().find(|(known, _)| *known == name).expect("there is no such target");
        Self {
            targets,
            folder: Folder::new(),
            findings: Findings::new(env::var_os("GIRIH_FUZZ_FINDINGS").map(Into::into)),
        }
    }

    pub fn try_input(&self, input: &[u8]) {
        let case = Case::new(input, &self.folder);
        for target in self.targets {
            self.findings.watch(input, || target(&case));
        }
    }
}
