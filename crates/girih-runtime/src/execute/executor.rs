//! Where tasks run. However they are spread, their outputs are committed one at a time and in order, which is what
//! makes a result independent of the number of threads.

use girih_tile::Result;

use super::lane::{Output, Shared};
use crate::plan::Flow;

/// Takes the output of each task in order. It is also called with `None` now and then while it waits.
pub(super) type Commit<'a> = &'a mut dyn FnMut(Option<Output>) -> Result<()>;

pub(super) trait Executor {
    /// Runs every task of a stage within `flow`, and calls `commit` on this thread. Stops at the first error.
    fn execute(&self, shared: &Shared<'_>, flow: Flow, commit: Commit<'_>) -> Result<()>;
}
