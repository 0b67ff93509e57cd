//! The passes, in order.

use girih_tile::Result;

use crate::{Program, verify};

/// A program after all passes.
#[derive(Clone, Debug)]
pub struct Optimised {
    pub program: Program,
    /// A sentence for each fusion that a user might have expected, and that was refused.
    pub refusals: Vec<String>,
}

/// Improves `program`. The root's parameters and yields keep their number and order.
pub fn optimise(program: &Program, _fusion: bool) -> Result<Optimised> {
    verify(program)?;
    Ok(Optimised { program: program.clone(), refusals: Vec::new() })
}
