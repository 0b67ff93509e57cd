//! The steps that each method takes towards each kind of goal.

use super::basis::Basis;
use super::extraction::{self, Extraction, Found};
use super::goal::{Goal, with_margin};
use super::krylov::{self, FIRST_BLOCK, Leading, MOST_BLOCKS, Space};
use super::quic::{Forest, Weights, blended};
use super::subject::{Outcome, Stop, Subject};
use super::{Method, TruncatedSvd, choice, gram};
use crate::array::epsilon;
use crate::linalg::eigh;
use crate::random::Generator;
use crate::run::Rehearsal;
use crate::{DType, Result};

/// An estimate is held to this share of the tolerance at first, and to so much less each time that it proves too lax.
const FIRST_AIM: f64 = 0.8;
const TIGHTENING: f64 = 0.25;
/// Trees that were only worth a try are given up once they have found this share of all the vectors that there could be.
const TRIED_SHARE: usize = 4;
/// Steps in float32 are blind to values below this share of the largest, though they are promised to the next.
const FAINT: f64 = 3e-3;
const PROMISED: f64 = 1e-4;

pub(super) struct Search<'a> {
    request: &'a TruncatedSvd,
    goal: Goal,
    subject: &'a mut Subject,
}

impl<'a> Search<'a> {
    pub fn new(request: &'a TruncatedSvd, subject: &'a mut Subject) -> Self {
        Self { request, goal: request.goal, subject }
    }

    pub fn run(mut self) -> Outcome<Found> {
        let (mut method, mut nodes) = (self.choose(true)?, 0);
        let (extraction, converged) = loop {
            break match (method, self.goal) {
                (Method::Quic, _) => {
                    let mut forest = Forest::new(self.subject.width(), self.request.seed);
                    let outcome = self.by_trees(&mut forest)?;
                    nodes = forest.nodes;
                    let Some(outcome) = outcome else {
                        method = self.choose(false)?;
                        continue;
                    };
                    outcome
                }
                (Method::Direct, goal) => (Extraction::new(self.subject, None, goal)?, true),
                (Method::Gram, goal) => {
                    let leading = gram::leading(self.subject, goal, Generator::new(self.request.seed))?;
                    self.extract(leading)?
                }
                (_, Goal::Tolerance(tolerance)) if !self.goal.shows_in_squares(self.subject.working) => {
                    self.by_probes(tolerance)?
                }
                _ => self.by_iteration(Basis::empty(self.subject.width()), true)?,
            };
        };
        let is_blind = matches!(self.goal, Goal::Count(count) if extraction.squares[count - 1] < FAINT.powi(2) * extraction.squares[0])
            && self.subject.working == DType::F32
            && !extraction.misses_less_than(PROMISED);
        if is_blind && self.subject.can_spare(1) {
            return Err(Stop::Coarse);
        }
        Ok(Found { extraction, goal: self.goal, converged: converged && !is_blind, method, nodes })
    }

    /// Also turns the matrix to suit the method. Trees go through the rows as they are stored.
    fn choose(&mut self, may_try_trees: bool) -> Result<Method> {
        let method = match self.request.method {
            // Should the trees be given up, there must be passes left.
            Method::Auto => choice::method(self.subject, self.goal, may_try_trees && self.subject.can_spare(2))?,
            method => method,
        };
        self.subject.turn(method != Method::Quic);
        Ok(method)
    }

    fn extract(&mut self, Leading { vectors, converged }: Leading) -> Outcome<(Extraction, bool)> {
        let vectors =
            if let (Goal::Count(count), true) = (self.goal, converged) { vectors.at(..count) } else { vectors };
        Ok((Extraction::new(self.subject, Some(vectors), self.goal)?, converged))
    }

    fn by_iteration(&mut self, start: Basis, may_draw: bool) -> Outcome<(Extraction, bool)> {
        let leading =
            Space::new(self.subject, start, may_draw.then(|| Generator::new(self.request.seed))).converge(self.goal)?;
        self.extract(leading)
    }

    /// For a tolerance too fine to show in squares: grows the space until random probes find little outside it.
    fn by_probes(&mut self, tolerance: f64) -> Outcome<(Extraction, bool)> {
        let (start, finest) = (Basis::empty(self.subject.width()), self.finest());
        let mut space = Space::new(self.subject, start, Some(Generator::new(self.request.seed)));
        let mut aim = finest.max(FIRST_AIM * tolerance);
        loop {
            while space.may_step() && space.grow()?.is_some_and(|missed| missed > aim * aim) {}
            let (basis, is_whole) = (space.basis.rows.clone(), space.basis.room() == 0);
            let extraction = Extraction::new(space.subject(), Some(basis), self.goal)?;
            let converged = is_whole || extraction.is_surely_near_best(self.goal);
            if converged || aim <= finest || !space.may_step() {
                return Ok((extraction, converged));
            }
            aim = finest.max(TIGHTENING * aim);
        }
    }

    /// `None` if the trees were only being tried, and the rank is too high for them.
    fn by_trees(&mut self, forest: &mut Forest) -> Outcome<Option<(Extraction, bool)>> {
        let tolerance = match self.goal {
            Goal::Tolerance(tolerance) => tolerance,
            Goal::Count(count) => return self.by_trees_to_count(forest, count).map(Some),
        };
        let mut most =
            if self.request.method == Method::Auto { self.subject.most_rank() / TRIED_SHARE } else { usize::MAX };
        let (mut aim, mut weights) = (self.finest().max(FIRST_AIM * tolerance), Weights::Lengths);
        loop {
            if !forest.sweep_to_error(self.subject, aim, most, weights)? {
                return Ok(None);
            }
            let extraction = Extraction::new(self.subject, Some(forest.basis.rows.clone()), self.goal)?;
            let converged = forest.basis.room() == 0 || extraction.is_surely_near_best(self.goal);
            if converged || !self.subject.can_spare(1) || aim <= self.finest() && weights == Weights::Errors {
                return Ok(Some((extraction, converged)));
            }
            // The tolerance is met, perhaps by too many vectors. Iteration sharpens those for less than more would cost.
            if let Some(rank) = extraction.rank(self.goal).filter(|_| self.goal.shows_in_squares(self.subject.working))
            {
                let (all, count) = (extraction.squares.len(), with_margin(rank, extraction.squares.len()));
                let [_, _, best] = extraction.factors(all);
                let best = best.persist()?;
                let start = blended(&best.at(..count), &forest.mixtures(&best.at(count..), count)?)?;
                drop((extraction, best));
                return self.by_iteration(start, false).map(Some);
            }
            if extraction.rank(self.goal).is_some() || weights == Weights::Errors {
                aim = self.finest().max(TIGHTENING * aim);
            }
            (weights, most) = (Weights::Errors, usize::MAX);
        }
    }

    fn by_trees_to_count(&mut self, forest: &mut Forest, count: usize) -> Outcome<(Extraction, bool)> {
        let spare = forest.sweep_to_count(self.subject, with_margin(count, self.subject.width()))?;
        let mut basis = std::mem::replace(&mut forest.basis, Basis::empty(self.subject.width()));
        if self.subject.can_spare(1) {
            basis = blended(&basis.rows, &spare.at(..basis.count))?;
        }
        // Beyond the rank of the matrix, any orthonormal vectors will do.
        let missing = [count.saturating_sub(basis.count), self.subject.width()];
        basis.extend(&Generator::new(self.request.seed).normal(&missing, DType::F64), self.finest())?;
        match self.subject.can_spare(1) {
            true => self.by_iteration(basis, false),
            false => {
                let (extraction, _) = self.extract(Leading { vectors: basis.rows, converged: false })?;
                let converged = extraction.misses_less_than(PROMISED.powi(2));
                Ok((extraction, converged))
            }
        }
    }

    /// The least error that rounding lets an estimate show.
    fn finest(&self) -> f64 {
        16.0 * epsilon(self.subject.working)
    }

    pub fn rehearse(mut self, rehearsal: &mut Rehearsal) -> Result<()> {
        let method = self.choose(true)?;
        let Subject { ref data, shape: [rows, width], working, dtype, .. } = *self.subject;
        let (rank, block, subtracts_rows) = match self.goal {
            Goal::Count(count) => (count, with_margin(count, width), false),
            Goal::Tolerance(tolerance) => (1, FIRST_BLOCK.min(width), extraction::subtracts_rows(tolerance, working)),
        };
        let decomposed = |side: usize| <[_; 2]>::from(eigh(&Rehearsal::stand_in(&[side, side], DType::F64)));
        if method == Method::Gram {
            rehearsal.persist("the Gram matrix", &[gram::matrix(data)])?;
        } else if method != Method::Direct {
            let step = krylov::images(data, &Rehearsal::stand_in(&[block, width], working));
            rehearsal.persist("a step of iteration", &[step])?;
            rehearsal.note(match method {
                Method::Quic => {
                    "cosine trees first find a basis in one pass; such steps follow only if it needs sharpening"
                }
                _ => "such steps are repeated until the result has converged",
            });
        }
        if method != Method::Direct {
            let is_whole = method == Method::Gram && !gram::iterates(self.goal, width);
            if !is_whole {
                let added = match (method, self.goal) {
                    (Method::Quic, Goal::Tolerance(_)) => rank,
                    _ => block,
                };
                Basis::rehearse([added, width], rehearsal)?;
            }
            rehearsal.persist(
                "the eigenvectors",
                &decomposed(if is_whole { width } else { width.min(MOST_BLOCKS * block) }),
            )?;
        }
        let basis = (method != Method::Direct).then(|| Rehearsal::stand_in(&[rank, width], DType::F64));
        rehearsal.persist("the projected rows", &extraction::pass(self.subject, basis.as_ref(), subtracts_rows)?)?;
        let projected = Rehearsal::stand_in(&[rows, if basis.is_some() { rank } else { width }], DType::F64);
        let factors = extraction::factors(&projected, basis.as_ref(), rank).map(|factor| factor.astype(dtype));
        rehearsal.persist("the factors", &factors)?;
        if basis.is_some() {
            rehearsal.note("where the values turn out to be of like size, a Gram matrix takes the place of each QR");
        }
        rehearsal.note(&format!("the method is {method}"));
        if let Goal::Tolerance(_) = self.goal {
            rehearsal.note("the rank depends on the data, and these plans are for the least");
        }
        Ok(())
    }
}
