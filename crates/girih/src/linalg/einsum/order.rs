//! The order in which to contract operands.

use super::Labels;

/// Every order of this many operands is tried, in about 3 to that power steps.
const MOST_SEARCHED: usize = 10;
/// A length that depends on the data is most often that of a long axis.
const ASSUMED_LENGTH: usize = 100_000;

/// The ascending positions of each pair in turn. A pair leaves the list of operands, and its product joins at the end.
pub(super) fn pairs(mut operands: Vec<Labels>, output: Labels, lengths: &[Option<usize>]) -> Vec<(usize, usize)> {
    let volume = |set: Labels| -> f64 {
        let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
        let labels = rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize);
        labels.map(|label| lengths[label].unwrap_or(ASSUMED_LENGTH).max(1) as f64).product()
    };
    let mut pairs = Vec::new();
    while operands.len() > MOST_SEARCHED {
        let (mut once, mut twice, mut thrice) = (output, 0, 0);
        for set in &operands {
            (once, twice, thrice) = (once | set, twice | once & set, thrice | twice & set);
        }
        let product = |left: Labels, right: Labels| (left ^ right) & twice | left & right & thrice;
        // The pair that shrinks the most, and an outer product only when nothing else is left.
        let merit = |&(first, second): &(usize, usize)| {
            let (left, right) = (operands[first], operands[second]);
            (left & right == 0, volume(product(left, right)) - volume(left) - volume(right))
        };
        let candidates = (0..operands.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let best = candidates
            .map(|pair| (merit(&pair), pair))
            .reduce(|best, other| if other.0 < best.0 { other } else { best });
        let (_, (first, second)) = best.expect("there are operands");
        let (right, left) = (operands.remove(second), operands.remove(first));
        operands.push(product(left, right));
        pairs.push((first, second));
    }
    let splits = cheapest_splits(&operands, output, &volume);
    follow(&splits, splits.len() - 1, &mut (0..operands.len()).map(|at| 1 << at).collect(), &mut pairs);
    pairs
}

/// For each subset of the operands, one of the two parts from which it is best made.
fn cheapest_splits(operands: &[Labels], output: Labels, volume: &dyn Fn(Labels) -> f64) -> Vec<usize> {
    let all = (1usize << operands.len()) - 1;
    let union =
        |subset: usize| (0..operands.len()).filter(|at| subset >> at & 1 == 1).fold(0, |set, at| set | operands[at]);
    let labels: Vec<_> = (0..=all).map(|subset| union(subset) & (output | union(all ^ subset))).collect();
    let (mut costs, mut splits) = (vec![0.0; all + 1], vec![0; all + 1]);
    for subset in (1..=all).filter(|subset| !subset.is_power_of_two()) {
        let parts = std::iter::successors(Some(subset), |part| part.checked_sub(1).map(|lower| lower & subset));
        let cost = |part: usize| costs[part] + costs[subset ^ part] + volume(labels[part] | labels[subset ^ part]);
        let priced = parts.filter(|&part| part != 0 && part < subset ^ part).map(|part| (cost(part), part));
        (costs[subset], splits[subset]) =
            priced.min_by(|a, b| a.0.total_cmp(&b.0)).expect("two operands can be parted");
    }
    splits
}

/// Adds the pairs that make `subset`. `listed` has the subset behind each operand that is in the list.
fn follow(splits: &[usize], subset: usize, listed: &mut Vec<usize>, pairs: &mut Vec<(usize, usize)>) {
    if subset.is_power_of_two() {
        return;
    }
    let parts = [splits[subset], subset ^ splits[subset]];
    parts.iter().for_each(|&part| follow(splits, part, listed, pairs));
    let positions: Vec<_> = (0..listed.len()).filter(|&at| parts.contains(&listed[at])).collect();
    pairs.push((positions[0], positions[1]));
    listed.retain(|part| !parts.contains(part));
    listed.push(subset);
}
