//! Which arguments share memory.

use girih::terms::Term;
use girih_tile::{Result, Tile};

use super::Argument;
use crate::analysis::{Kinship, Pairs, System, has_solution};
use crate::model::VariableId;

/// Only pairs of which one can be written count.
pub fn overlaps(arguments: &[(VariableId, Argument)]) -> Result<Pairs> {
    let mut tiles = Vec::new();
    for (variable, argument) in arguments {
        match argument {
            Argument::Writable(canvas) => tiles.push((*variable, canvas.tile().clone(), true)),
            Argument::ReadOnly(array) => {
                tiles.extend(Term::of_array(array)?.tile().map(|tile| (*variable, tile.clone(), false)))
            }
            _ => {}
        }
    }
    let mut pairs = Pairs::new();
    for (variable, tile, _) in tiles.iter().filter(|(_, tile, is_writable)| *is_writable && tile.region().volume() > 0)
    {
        for (other, theirs, is_writable) in &tiles {
            let kinship = match *is_writable && tile.as_ptr() == theirs.as_ptr() && **tile == **theirs {
                true if tile.is_spread_out() => Some(Kinship::Same).filter(|_| other != variable),
                true => Some(Kinship::Shifted),
                false => share_memory(tile, theirs).then_some(Kinship::Shifted),
            };
            pairs.extend(
                kinship
                    .into_iter()
                    .flat_map(|kinship| [((*variable, *other), kinship), ((*other, *variable), kinship)]),
            );
        }
    }
    Ok(pairs)
}

/// Views can interleave without meeting, as the columns of one matrix do.
fn share_memory(first: &Tile, second: &Tile) -> bool {
    let (own, other) = (first.addresses(), second.addresses());
    if own.end.min(other.end) <= own.start.max(other.start) {
        return false;
    }
    // A byte's address is given by an index, and by a position within the element.
    let moves = [(first, 1), (second, -1)].into_iter().flat_map(|(tile, sign)| {
        let size = tile.dtype().size();
        let axes = tile
            .shape()
            .into_iter()
            .zip(tile.strides())
            .map(move |(length, &stride)| (length, stride as i128 * size as i128));
        axes.chain([(size, 1)]).map(move |(count, step)| (count as i128, sign * step))
    });
    let (counts, steps): (Vec<_>, Vec<_>) = moves.unzip();
    let bound = |at: usize, constant: i128, sign: i128| {
        [constant].into_iter().chain((0..counts.len()).map(|own| sign * i128::from(own == at))).collect()
    };
    let inequalities = (0..counts.len()).flat_map(|at| [bound(at, 0, 1), bound(at, counts[at] - 1, -1)]).collect();
    let distance = first.as_ptr().addr() as i128 - second.as_ptr().addr() as i128;
    has_solution(System { equations: vec![[vec![distance], steps].concat()], inequalities }) != Some(false)
}
