//! Connected components, by hooking and pointer jumping.
//!
//! Each vertex points to the lowest one known to be in its component. In a round, each such root points on to the lowest
//! root that any of its vertices borders on, and the chains are then shortened by doubling. Any two rounds at least halve
//! the roots of a component, so even a path takes a number of passes that is logarithmic in its length.

use super::{Direction, Graph};
use crate::patterns::group_by;
use crate::shorthands::{persisted, whole_number};
use crate::{Array, DType, Result, as_one_call};

/// For each vertex, the int64 lowest vertex of its component, whichever way the edges lead. It is computed at once.
pub fn connected_components(graph: &Graph) -> Result<Array> {
    as_one_call(|| {
        let directions = &[Direction::Out, Direction::In][..1 + usize::from(graph.is_directed())];
        let mut roots = graph.vertices().astype(graph.outgoing().targets.dtype()?).persist()?;
        loop {
            let mut lowest = roots.clone();
            for &direction in directions {
                lowest = lowest.minimum(graph.neighbours_briefly(direction)?.of(&roots).min());
            }
            if !advance(&mut roots, |roots| group_by(roots, lowest, graph.size()).min().minimum(roots))? {
                return roots.astype(DType::I64).persist();
            }
            while advance(&mut roots, |pointers| pointers.take_along_axis(pointers, 0))? {}
        }
    })
}

/// Computes one step of the pointers, and returns whether any has moved.
fn advance(pointers: &mut Array, step: impl FnOnce(&Array) -> Array) -> Result<bool> {
    let next = step(pointers);
    let [has_moved, next] = persisted([next.not_equal(&*pointers).any(..), next])?;
    *pointers = next;
    Ok(whole_number(&has_moved)? > 0)
}
