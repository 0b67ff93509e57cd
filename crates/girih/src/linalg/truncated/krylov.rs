//! Block Krylov iteration on `AᵀA`, with thick restarts.
//!
//! The space keeps its basis and the images of that under `AᵀA`, and nothing as long as the matrix. A step finds the best
//! approximations in the space (Rayleigh-Ritz), and adds the residuals of those that are wanted and still poor. That spans
//! what block Lanczos would, and the residuals tell when to stop. With the Gram matrix at hand, a [`Filter`] may give
//! better vectors than the residuals.

use super::basis::{Basis, descending_eigenpairs};
use super::filter::Filter;
use super::goal::{Goal, with_margin};
use super::subject::{Outcome, Subject};
use crate::array::epsilon;
use crate::ml::squared_lengths;
use crate::random::Generator;
use crate::shorthands::persisted;
use crate::{Array, DType, Settings};

/// The random vectors with which a search for an unknown rank starts.
pub(super) const FIRST_BLOCK: usize = 32;
/// The space is cut back when it has so many times the vectors that are watched.
pub(super) const MOST_BLOCKS: usize = 6;
/// The same where steps take no passes, so that decomposing the space is much of their time.
const MOST_BLOCKS_ON_GRAM: usize = 4;
/// Beyond these steps, a cluster of values must reach past the watched vectors. Those are then doubled every few steps.
const USUAL_STEPS: usize = 15;
const STEPS_PER_WIDENING: usize = 4;
/// The steps after which the highest value is known well enough for a filter.
const UNFILTERED_STEPS: usize = 1;
/// Of the space, while it is being changed or decomposed.
const COPIES: usize = 9;
/// Directions below so many roundings are noise.
const ROUNDINGS: f64 = 32.0;

pub(super) struct Space<'a> {
    subject: &'a mut Subject,
    /// If the Gram matrix has been computed, steps take no passes.
    gram: Option<Array>,
    pub basis: Basis,
    /// Has a row for each of the first `imaged` of the basis.
    images: Array,
    imaged: usize,
    /// Where the rows of the latest step start.
    latest: usize,
    /// `None` if no random vectors may be added.
    generator: Option<Generator>,
    /// How many independent vectors it has been given. It can find no more that have one value.
    seeds: usize,
    total: Option<f64>,
}

/// The best vectors that were found, with a margin, and whether they meet the goal.
pub(super) struct Leading {
    pub vectors: Array,
    pub converged: bool,
}

impl<'a> Space<'a> {
    pub fn new(subject: &'a mut Subject, start: Basis, generator: Option<Generator>) -> Self {
        let (images, seeds) = (Basis::empty(subject.width()).rows, start.count);
        Self { subject, gram: None, basis: start, images, imaged: 0, latest: 0, generator, seeds, total: None }
    }

    pub fn with_gram(self, gram: Array, total: f64) -> Self {
        Self { gram: Some(gram), total: Some(total), ..self }
    }

    pub fn subject(&mut self) -> &mut Subject {
        self.subject
    }

    /// Takes steps until the goal is met, or no more can be taken.
    pub fn converge(mut self, goal: Goal) -> Outcome<Leading> {
        let first = if let Goal::Count(count) = goal { with_margin(count, self.subject.width()) } else { FIRST_BLOCK };
        self.draw(first.saturating_sub(self.seeds))?;
        self.image_new_rows()?;
        let (mut least_watched, mut steps, mut coarse_gram) = (0, 0, None);
        loop {
            let (squares, rotation) = descending_eigenpairs(&self.basis.rows.matmul(self.images.transpose()))?;
            let total = self.total.expect("the first step found it");
            let outside = if self.basis.room() == 0 { 0.0 } else { (total - squares.iter().sum::<f64>()).max(0.0) };
            let Some(rank) = goal.rank(&squares, outside, total) else {
                match self.may_step() && self.grow()?.is_some() {
                    true => continue,
                    false => {
                        self.basis.extend(&self.images.at(self.latest..), self.floor())?;
                        return Ok(Leading { vectors: self.basis.rows, converged: false });
                    }
                }
            };
            let mut wanted = with_margin(rank, self.subject.width()).max(least_watched);
            steps += 1;
            if steps >= USUAL_STEPS && (steps - USUAL_STEPS).is_multiple_of(STEPS_PER_WIDENING) {
                least_watched = (2 * wanted).min(self.most_watched()?);
                if least_watched <= wanted || steps >= 2 * USUAL_STEPS {
                    self.subject.settle_for_promise();
                }
                wanted = wanted.max(least_watched);
            }
            let (watched, top) = (wanted.min(squares.len()), |count: usize| rotation.at(..count));
            let values = Array::from_vec(squares[..watched].to_vec(), &[watched, 1]);
            let vectors = top(watched).matmul(&self.basis.rows);
            let residuals = top(watched).matmul(&self.images) - values * &vectors;
            let [vectors, residuals] = persisted([vectors, residuals])?;
            let norms = squared_lengths(&residuals).sqrt().compute()?.to_vec::<f64>();
            let poor = self.poor(goal, rank, &squares, &norms);
            let missing = self.generator.as_ref().map_or(0, |_| wanted.saturating_sub(self.seeds));
            let converged = self.basis.room() == 0 || poor.is_empty() && missing == 0;
            if converged {
                return Ok(Leading { vectors, converged });
            }
            if !self.may_step() {
                // The residuals are known to improve them, though no pass is left to tell by how much.
                let mut basis = Basis::of(&vectors)?;
                basis.extend(&residuals, self.floor())?;
                return Ok(Leading { vectors: basis.rows, converged });
            }
            let most_blocks = if self.gram.is_some() { MOST_BLOCKS_ON_GRAM } else { MOST_BLOCKS };
            if self.basis.count + poor.len() > most_blocks * wanted {
                self.restart(&top(2 * wanted))?;
            }
            let (count, first) = (poor.len(), poor.first().map_or(0, |&first| first as usize));
            let poor_values: Vec<_> = poor.iter().map(|&at| squares[at as usize]).collect();
            let (poor, floor, mut added) = (Array::from_vec(poor, &[count]), self.floor(), 0);
            if let Some(gram) = self.gram.as_ref().filter(|_| steps > UNFILTERED_STEPS && count > 0)
                && let Some(filter) = Filter::between(squares[watched - 1], squares[first] + norms[first])
            {
                let gram = filter.operand(gram, squares[0], &mut coarse_gram)?;
                let better = filter.apply(&gram, &poor_values, &residuals.take(&poor, 0), &vectors.at(..first))?;
                added = self.basis.extend(&better, floor)?;
            }
            if 2 * added <= count {
                added += self.basis.extend(&residuals.take(poor, 0), floor)?;
            }
            if added + self.draw(missing)? == 0 {
                return Ok(Leading { vectors, converged: false });
            }
            drop((vectors, residuals));
            self.image_new_rows()?;
        }
    }

    /// Adds the images of the latest rows, and as many random vectors as it has had so far. Those show how much of the
    /// matrix the others miss, to full precision. Returns that share of the sum of squares, or `None` if nothing was new.
    pub fn grow(&mut self) -> Outcome<Option<f64>> {
        let before = self.basis.count;
        self.basis.extend(&self.images.at(self.latest..), self.floor())?;
        let (room, probes) = (self.basis.room(), self.basis.count..);
        let drawn = self.draw(self.seeds.max(FIRST_BLOCK))?;
        if self.basis.count == before {
            return Ok(None);
        }
        self.image_new_rows()?;
        let seen = (self.basis.rows.at(probes.clone()) * self.images.at(probes)).sum(..).compute()?.item()?.as_f64();
        let missed = if self.basis.room() == 0 { 0.0 } else { seen.max(0.0) * room as f64 / drawn.max(1) as f64 };
        Ok(Some(missed / self.total.filter(|&total| total > 0.0).unwrap_or(1.0)))
    }

    /// As many as leave room for the whole space and its images.
    fn most_watched(&self) -> Outcome<usize> {
        let (width, memory) = (self.subject.width(), Settings::current()?.memory());
        let affordable = memory / (COPIES * MOST_BLOCKS * size_of::<f64>());
        Ok(width.min(affordable / width).min((affordable / MOST_BLOCKS).isqrt()))
    }

    pub fn may_step(&self) -> bool {
        self.gram.is_some() || self.subject.can_spare(1)
    }

    fn floor(&self) -> f64 {
        ROUNDINGS * epsilon(self.subject.working)
    }

    /// The positions of the watched vectors whose residuals should be added. There are none if the goal is met.
    fn poor(&self, goal: Goal, rank: usize, squares: &[f64], norms: &[f64]) -> Vec<i64> {
        let (total, last) = (self.total.unwrap_or(0.0), norms.len() - 1);
        let is_noise = |at: usize| norms[at] <= self.floor() * squares[0];
        let is_settled = |at: usize| {
            // A value is within its residual of a true one, and far nearer if a gap parts it from those not watched.
            let gap = squares[at] - squares[last] - norms[last];
            let error = norms[at] * (norms[at] / gap.max(norms[at]));
            is_noise(at) || error <= self.subject.accuracy * (squares[0] * squares[at]).sqrt()
        };
        let is_met = match goal {
            Goal::Count(_) => (0..rank).all(is_settled),
            Goal::Tolerance(_) => {
                let highest: Vec<_> = squares.iter().zip(norms).map(|(square, norm)| square + norm).collect();
                let least = goal.rank(&highest, total - highest.iter().sum::<f64>(), total).unwrap_or(rank);
                10 * rank <= 11 * least + 10
                    || goal.is_surely_near_best(rank, squares, total)
                    || (0..rank).all(is_settled)
            }
        };
        let is_poor = |&at: &usize| !is_met && !if at < rank { is_settled(at) } else { is_noise(at) };
        (0..=last).filter(is_poor).map(|at| at as i64).collect()
    }

    /// Returns how many were added.
    fn draw(&mut self, count: usize) -> Outcome<usize> {
        let (mut added, count, floor) = (0, count.min(self.basis.room()), ROUNDINGS * f64::EPSILON);
        if let Some(generator) = &mut self.generator {
            added = self.basis.extend(&generator.normal(&[count, self.subject.width()], DType::F64), floor)?;
        }
        self.seeds += count;
        Ok(added)
    }

    fn restart(&mut self, rotation: &Array) -> Outcome<()> {
        self.basis = Basis::of(&rotation.matmul(&self.basis.rows))?;
        (self.images, self.imaged) = (rotation.matmul(&self.images).persist()?, self.basis.count);
        Ok(())
    }

    fn image_new_rows(&mut self) -> Outcome<()> {
        let (rows, data) = (self.basis.rows.at(self.imaged..), &self.subject.data);
        let images = match &self.gram {
            Some(gram) => rows.matmul(gram),
            None => images(data, &rows.astype(self.subject.working)),
        };
        let total = self.total.map_or_else(|| data.astype(DType::F64).square().sum(..), Array::from);
        let kept = crate::persist(&[images, total])?;
        self.subject.passes += usize::from(self.gram.is_none());
        if self.total.is_none() {
            self.total = Some(self.subject.checked(kept[1].compute()?.item()?.as_f64())?);
        }
        self.images = Array::concat(&[&self.images, &kept[0]], 0).persist()?;
        (self.latest, self.imaged) = (self.imaged, self.basis.count);
        Ok(())
    }
}

/// `rows AᵀA`, which takes one pass.
pub(super) fn images(data: &Array, rows: &Array) -> Array {
    data.transpose().matmul_f64(data.matmul(rows.transpose())).transpose()
}
