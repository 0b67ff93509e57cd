//! The passes, in order. Each builds a new program, in time linear in the old one's size, and recurses only as deep
//! as blocks nest. Programs lie outside the memory limit, so the old one is dropped as soon as the new one exists.
//!
//! A pass keeps the bits of every result. It may drop a failure along with work whose result nothing uses.

mod algebra;
mod blocks;
mod fuse;
mod rebuild;
mod simplify;
mod survey;

use girih_tile::{Error, Result};

use self::algebra::rewrite_algebra;
use self::fuse::fuse;
use self::simplify::simplify;
use crate::{Program, verify};

/// A program after all passes.
#[derive(Clone, Debug)]
pub struct Optimised {
    pub program: Program,
    /// A sentence for each fusion that a user might have expected, and that was refused.
    pub refusals: Vec<String>,
}

/// Improves `program`. The root's parameters and yields keep their number and order.
pub fn optimise(program: Program, fusion: bool) -> Result<Optimised> {
    verify(&program)?;
    let program = checked("simplification", simplify(program))?;
    let program = rewrite_algebra(program)?;
    let (program, refusals) = if fusion { fuse(program)? } else { (program, Vec::new()) };
    let program = simplify(program);
    verify(&program)?;
    Ok(Optimised { program, refusals })
}

/// Prepares the scans and appends at the top level of an optimised program to be run a block at a time.
pub fn cut_into_blocks(program: Program) -> Result<Program> {
    match blocks::add_blocks(&program) {
        Some(cut) => checked("simplification", simplify(checked("cutting into blocks", cut)?)),
        None => Ok(program),
    }
}

/// In a debug build, verifies what a pass has made.
fn checked(pass: &str, program: Program) -> Result<Program> {
    match cfg!(debug_assertions).then(|| verify(&program)) {
        Some(Err(Error::Internal(message))) => Err(Error::Internal(format!("after {pass}: {message}"))),
        _ => Ok(program),
    }
}
