//! The cosine tree of QUIC-SVD (Holmes, Gray and Isbell, 2008), on a block of rows.
//!
//! A round estimates each leaf's error from a few of its rows, and splits all the leaves that matter at once. So the inner
//! products with their pivots take one pass, and the new centroids another. A parent's centroid lies in the
//! span of its children's, so each split adds only one of those to the basis.

use super::basis::Basis;
use crate::ml::random::Random;
use crate::ml::squared_lengths;
use crate::patterns::group_by;
use crate::{Array, Result};

/// Rows drawn in a round, for each doubling of the block's.
const DRAWS_PER_DOUBLING: usize = 6;
/// The estimate is raised by so many standard errors.
const STANDARD_ERRORS: f64 = 2.0;
/// A child has at least this share of its parent's rows. Otherwise orthogonal rows would be peeled off one at a time.
const LEAST_SHARE: usize = 8;

pub(super) struct Tree<'a> {
    block: &'a Array,
    is_dense: bool,
    squared_lengths: &'a [f64],
    /// Rows are drawn in proportion to these. None is less than what the basis leaves of its row.
    weights: &'a [f64],
    /// Each row counts in a centroid with the sign of its product with the first pivot, so that opposites do not cancel.
    signs: Vec<f64>,
    /// The rows of each leaf that may yet be split.
    leaves: Vec<Vec<usize>>,
    pub nodes: usize,
}

/// When a tree stops growing.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The sum of squares that the basis may leave of the block.
    pub error: f64,
    /// The size of the basis.
    pub vectors: usize,
    /// The share of a centroid that must be new.
    pub floor: f64,
    /// Whether the error is too faint to show in a difference of squared lengths.
    pub subtracts_rows: bool,
}

impl<'a> Tree<'a> {
    pub fn new(block: &'a Array, is_dense: bool, squared_lengths: &'a [f64], weights: &'a [f64]) -> Self {
        let root: Vec<_> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
        let leaves = if root.is_empty() { Vec::new() } else { vec![root] };
        Self { block, is_dense, squared_lengths, weights, signs: Vec::new(), leaves, nodes: 1 }
    }

    /// Returns false if it stopped for want of vectors.
    pub fn grow(&mut self, basis: &mut Basis, limits: Limits, random: &mut Random) -> Result<bool> {
        // Two rounds that find nothing new have met the precision.
        let mut idle_rounds = 0;
        while !self.leaves.is_empty() && basis.room() > 0 && idle_rounds < 2 {
            let (errors, bound) = self.estimate(basis, limits.subtracts_rows, random)?;
            if bound <= limits.error {
                break;
            }
            if basis.count >= limits.vectors {
                return Ok(false);
            }
            let chosen = self.take_worst(&errors, limits.error, (limits.vectors - basis.count).min(basis.room()));
            let centroids = self.split(chosen, random)?;
            idle_rounds = if basis.extend(&centroids, limits.floor)? == 0 { idle_rounds + 1 } else { 0 };
        }
        Ok(true)
    }

    /// The sum of squares that the basis leaves of each leaf, by Monte Carlo, and an upper confidence bound on their total.
    fn estimate(&self, basis: &Basis, subtracts_rows: bool, random: &mut Random) -> Result<(Vec<f64>, f64)> {
        let masses: Vec<f64> = self.leaves.iter().map(|rows| rows.iter().map(|&row| self.weights[row]).sum()).collect();
        let all = masses.iter().sum::<f64>();
        if basis.count == 0 {
            return Ok((masses, all));
        }
        let draws = (DRAWS_PER_DOUBLING * (self.weights.len().ilog2() as usize + 1)) as f64;
        let draw = |(rows, mass): (&Vec<usize>, &f64)| self.draw(rows, 1 + (draws * mass / all) as usize, random);
        let drawn: Vec<_> = self.leaves.iter().zip(&masses).map(draw).collect();
        let left = self.left_by(basis, &drawn.concat(), subtracts_rows)?;
        let (mut left, mut errors, mut variance) = (left.into_iter(), Vec::new(), 0.0);
        for (rows, mass) in drawn.iter().zip(masses) {
            let guesses: Vec<_> =
                rows.iter().zip(&mut left).map(|(&row, left)| mass * left / self.weights[row]).collect();
            let (count, mean) = (guesses.len() as f64, guesses.iter().sum::<f64>() / guesses.len() as f64);
            let spread = guesses.iter().map(|guess| (guess - mean).powi(2)).sum::<f64>();
            variance += if count > 1.0 { spread / (count - 1.0) / count } else { mean * mean };
            errors.push(mean);
        }
        let bound = errors.iter().sum::<f64>() + STANDARD_ERRORS * variance.sqrt();
        Ok((errors, bound))
    }

    /// The squared length of each of these rows outside the basis.
    fn left_by(&self, basis: &Basis, rows: &[usize], subtracts_rows: bool) -> Result<Vec<f64>> {
        if subtracts_rows {
            return Ok(squared_lengths(&basis.outside(&self.rows_at(rows).persist()?)?).compute()?.to_vec());
        }
        let projected = self.rows_at(rows).matmul(basis.rows.astype(self.block.dtype()?).transpose());
        let within = squared_lengths(&projected).compute()?.to_vec::<f64>();
        Ok(rows.iter().zip(within).map(|(&row, within)| (self.squared_lengths[row] - within).max(0.0)).collect())
    }

    /// Removes the leaves with the most error, until the rest have half of what is allowed.
    fn take_worst(&mut self, errors: &[f64], allowed: f64, most: usize) -> Vec<Vec<usize>> {
        let mut leaves: Vec<_> = errors.iter().copied().zip(self.leaves.drain(..)).collect();
        leaves.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut sum = 0.0;
        let spared = leaves.iter().take_while(|(error, _)| {
            sum += error;
            sum <= allowed / 2.0
        });
        let spared = spared.count().clamp(leaves.len().saturating_sub(most), leaves.len() - 1);
        self.leaves = leaves.into_iter().map(|(_, rows)| rows).collect();
        self.leaves.split_off(spared)
    }

    /// Adds the children of `parents` to the leaves, and returns multiples of the centroids that are new.
    fn split(&mut self, parents: Vec<Vec<usize>>, random: &mut Random) -> Result<Array> {
        let pivots: Vec<_> = parents.iter().map(|rows| self.draw(rows, 1, random)[0]).collect();
        let products = self.products_with(&self.rows_at(&pivots).persist()?, &parents).compute()?.to_vec::<f64>();
        let (is_root, mut centroids) = (self.signs.is_empty(), Vec::new());
        if is_root {
            self.signs = products.iter().map(|product| 1f64.copysign(*product)).collect();
        }
        for (mut near, pivot) in parents.into_iter().zip(pivots) {
            if near.len() > 1 {
                let length = |row: usize| self.squared_lengths[row].sqrt();
                let far = part(&mut near, |row| products[row].abs() / length(row) / length(pivot));
                centroids.extend(is_root.then(|| far.clone()));
                self.leaves.extend([near.clone(), far]);
                self.nodes += 2;
            }
            centroids.push(near);
        }
        self.signed_sums(&centroids)
    }

    /// Each row's inner product with the pivot of its group. A sparse row meets all the pivots, or it would be filled in.
    fn products_with(&self, pivots: &Array, groups: &[Vec<usize>]) -> Array {
        let own = self.numbered(groups, 0);
        match self.is_dense {
            true => (self.block * pivots.take(own, 0)).sum(1),
            false => self.block.matmul(pivots.transpose()).take_along_axis(own.expand_dims(1), 1),
        }
    }

    /// A float64 row for each group.
    fn signed_sums(&self, groups: &[Vec<usize>]) -> Result<Array> {
        let (count, signs) = (groups.len(), Array::from_vec(self.signs.clone(), &[self.signs.len()]));
        let numbers = self.numbered(groups, count);
        if self.is_dense {
            return Ok(group_by(numbers, self.block * signs.expand_dims(1), count + 1).sum().at(..count));
        }
        let is_member = numbers.equal(Array::arange(0, count as u64, 1).expand_dims(1));
        Ok(is_member.select(signs.astype(self.block.dtype()?), 0.0).matmul_f64(self.block))
    }

    /// For each row, the position of the group that has it, or else `otherwise`.
    fn numbered(&self, groups: &[Vec<usize>], otherwise: usize) -> Array {
        let mut numbers = vec![otherwise as i32; self.weights.len()];
        (0i32..).zip(groups).for_each(|(number, rows)| rows.iter().for_each(|&row| numbers[row] = number));
        Array::from_vec(numbers, &[self.weights.len()])
    }

    fn rows_at(&self, rows: &[usize]) -> Array {
        let positions = Array::from_vec(rows.iter().map(|&row| row as i64).collect(), &[rows.len()]);
        self.block.take(positions, 0).to_dense()
    }

    /// Some of `rows`, with replacement, in proportion to their weights.
    fn draw(&self, rows: &[usize], count: usize, random: &mut Random) -> Vec<usize> {
        random.weighted(rows.iter().map(|&row| self.weights[row]), count).into_iter().map(|at| rows[at]).collect()
    }
}

/// Keeps the rows whose cosine is nearer to the greatest one below 1 than to the least, and returns the others.
fn part(rows: &mut Vec<usize>, cosine: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut cosines: Vec<_> = rows.iter().map(|&row| (cosine(row), row)).collect();
    cosines.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = cosines[cosines.len() - 1].0;
    let greatest = cosines.iter().map(|pair| pair.0).find(|&cosine| cosine < 1.0 - 1e-6).unwrap_or(1.0);
    let (near, fewest) =
        (cosines.partition_point(|pair| pair.0 > least.midpoint(greatest)), rows.len().div_ceil(LEAST_SHARE));
    *rows = cosines.into_iter().map(|(_, row)| row).collect();
    rows.split_off(near.clamp(fewest, rows.len() - fewest))
}
