//! What the scans of text files have found, so that opening one again, in this process or another, reads little of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::index::Mark;
use crate::panics::lock;

/// Beyond this many in all, which take 3 MiB, every file keeps only half of its marks.
const MOST_MARKS: usize = (1 << 17) + 2;

/// Clones share what they know.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scans(Arc<Mutex<Known>>);

#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// Each with its summaries.
    files: BTreeMap<String, (Vec<Mark>, serde_json::Value)>,
    /// Without each file's first and last.
    inner_marks: usize,
}

impl Scans {
    pub(super) fn find<Summary: DeserializeOwned>(&self, key: &str) -> Option<(Vec<Mark>, Vec<Summary>)> {
        let (marks, summaries) = lock(&self.0).files.get(key).cloned()?;
        Some((marks, serde_json::from_value(summaries).ok()?))
    }

    pub(super) fn note(&self, key: String, marks: &[Mark], summaries: &[impl Serialize]) {
        let (Ok(summaries), Known { files, inner_marks }) = (serde_json::to_value(summaries), &mut *lock(&self.0))
        else {
            return;
        };
        *inner_marks += marks.len().saturating_sub(2);
        files.insert(key, (marks.to_vec(), summaries));
        while *inner_marks > MOST_MARKS {
            for (marks, _) in files.values_mut() {
                let (last, inner) = marks.split_last().expect("the end of the text has a mark");
                *marks = inner.iter().step_by(2).chain([last]).copied().collect();
            }
            *inner_marks = files.values().map(|(marks, _)| marks.len().saturating_sub(2)).sum();
        }
    }
}

impl std::fmt::Debug for Scans {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Scans({} files)", lock(&self.0).files.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_files_keep_fewer_marks_but_both_their_ends() {
        let marks: Vec<_> = (0..100_000).map(|at| Mark { records: at, items: at, offset: at as u64 }).collect();
        let scans = Scans::default();
        ["a", "b"].into_iter().for_each(|key| scans.note(key.into(), &marks, &[7]));
        let sent: Scans = serde_json::from_str(&serde_json::to_string(&scans).unwrap()).unwrap();
        let (kept, summaries) = sent.find::<u8>("a").unwrap();
        assert_eq!((kept.len(), kept[0].offset, kept[kept.len() - 1].offset), (50_001, 0, 99_999));
        assert_eq!(summaries, [7]);
    }
}
