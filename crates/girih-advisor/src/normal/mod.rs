//! Rewrites that keep a function's meaning, and leave the analysis fewer ways of saying one thing.

mod counting;
mod running;
mod views;

pub use self::running::name_running_values;
use crate::model::{Block, Function};

/// Those that hold whichever arguments overlap.
pub fn normalise(function: &mut Function) {
    views::substitute(function);
    counting::find_counts(function);
}

/// Lets `rewrite` change each block, the inner ones first.
fn each_block(function: &mut Function, rewrite: &mut dyn FnMut(&mut Function, &mut Block)) {
    fn within(function: &mut Function, block: &mut Block, rewrite: &mut dyn FnMut(&mut Function, &mut Block)) {
        block
            .iter_mut()
            .flat_map(|statement| statement.blocks_mut())
            .for_each(|inner| within(function, inner, rewrite));
        rewrite(function, block);
    }
    let mut body = std::mem::take(&mut function.body);
    within(function, &mut body, rewrite);
    function.body = body;
}
