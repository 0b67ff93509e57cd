//! The round of k-means in which some clusters have no rows. Each of them takes over a row that is far from its centre.
//!
//! The far rows are found in one pass, without a sort: the rows are dealt into lots, and the farthest of each lot is a
//! candidate. The farthest of all is always among them.

use super::Centers;
use crate::patterns::{group_by, map};
use crate::{Array, Result};

/// With this many, two of the few farthest rows seldom share a lot.
const FEWEST_LOTS: usize = 251;

/// The lazy centres after such a round.
pub(super) fn relocated(data: &Array, centers: &Array) -> Result<Array> {
    let (rows, clusters, nearest) = (data.shape()?[0], centers.shape()?[0], Centers::new(centers));
    let (positions, labels) = (Array::arange(0, rows as u64, 1), nearest.predict(data));
    let lots = clusters.max(FEWEST_LOTS).min(rows);
    let (squares, farthest) = group_by(&positions % lots, (nearest.least_squares(data), &positions), lots).reduce(
        (-1.0, 0),
        |(square, row), (later_square, later_row)| {
            let is_farther = later_square.greater(&square);
            (is_farther.select(later_square, square), is_farther.select(later_row, row))
        },
    );
    let found = crate::compute(&[group_by(&labels, &labels, clusters).count(), squares, farthest])?;

    let mut candidates: Vec<_> = found[1].to_vec::<f64>().into_iter().zip(found[2].to_vec::<i64>()).collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let far = candidates.into_iter().take_while(|&(square, _)| square > 0.0).map(|(_, row)| row);
    let empty = found[0].to_vec::<i64>().into_iter().zip(0i64..).filter(|&(size, _)| size == 0);
    let (mut taken, mut takers): (Vec<_>, Vec<_>) = far.zip(empty.map(|(_, cluster)| cluster)).unzip();
    // Padding with a row that does not exist gives few distinct shapes, and so few plans.
    let length = taken.len().next_power_of_two();
    taken.resize(length, -1);
    takers.resize(length, -1);
    let (taken, takers) = (Array::from_vec(taken, &[length]), Array::from_vec(takers, &[length]));
    let labels = map((positions, labels), |(row, label)| {
        let taker = taken.equal(row).select(&takers, -1).max(..);
        taker.less(0).select(label, &taker)
    });
    let groups = group_by(labels, data, clusters);
    Ok(groups.count().expand_dims(1).select(groups.mean(), centers))
}
