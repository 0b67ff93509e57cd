//! PageRank, by the power method.

use super::{Direction, Graph};
use crate::patterns::while_loop;
use crate::sparse::index_dtype;
use crate::{Array, DType, Error, Result};

/// The share of its time that a random walk spends at each vertex. Weights play no part, and from a vertex that no edge
/// leaves the walk goes to any.
///
/// ```
/// use girih::Array;
/// use girih::graph::{Edges, PageRank};
///
/// let links = Edges::new(Array::from_vec(vec![0, 1, 2], &[3]), Array::from_vec(vec![2, 2, 0], &[3])).build()?;
/// let ranks = PageRank::new().of(&links)?;
/// assert_eq!(ranks.argsort(0, true).compute()?.to_vec::<i64>(), [2, 0, 1]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PageRank {
    damping: f64,
    tolerance: f64,
    most_rounds: usize,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-8, most_rounds: 100 }
    }
}

impl PageRank {
    /// With the defaults that each method names.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chance that the walk follows an edge, and does not jump to any vertex. By default 0.85.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// It stops after a round that moves the ranks by no more than this in all. By default 1e-8.
    pub fn tol(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// It stops after this many rounds at the latest. By default 100.
    pub fn max_iter(self, most_rounds: usize) -> Self {
        Self { most_rounds, ..self }
    }

    /// The lazy float64 ranks, which sum to 1.
    pub fn of(&self, graph: &Graph) -> Result<Array> {
        let Self { damping, tolerance, most_rounds } = *self;
        if !(0.0..=1.0).contains(&damping) {
            return Err(Error::Value(format!("damping must be from 0 to 1, not {damping}")));
        }
        if tolerance.is_nan() || tolerance < 0.0 {
            return Err(Error::Value(format!("tol must be zero or more, not {tolerance}")));
        }
        let (incoming, degrees) = (graph.neighbours(Direction::In)?, graph.degrees(Direction::Out)?);
        let (each, most_rounds) = (1.0 / graph.size() as f64, most_rounds.min(i64::MAX as usize));
        // The loop carries what each vertex gives to a neighbour, and what those without any give to all. A round is thus one pass.
        let parts = degrees.maximum(1).astype(index_dtype(&graph.size().into()));
        let given = |ranks: &Array| {
            let shares = ranks / &parts;
            let dangling = degrees.equal(0).select(&shares, 0.0).sum(..);
            (shares, dangling)
        };
        let ((shares, _), ..) = while_loop(
            (given(&Array::full(&[graph.size()], each, DType::F64)), true, 0),
            |(_, is_moving, round)| is_moving & round.less(most_rounds),
            |((shares, dangling), _, round)| {
                let next =
                    given(&(damping * incoming.of(&shares).sum() + (damping * dangling + (1.0 - damping)) * each));
                let is_moving = ((&next.0 - shares).abs() * &parts).sum(..).greater(tolerance);
                (next, is_moving, round + 1)
            },
        );
        (shares * parts).check().cloned()
    }
}
