//! Partitioned QUIC-SVD: a cosine [tree](super::tree) for each block of rows, and one basis for all. A sweep over the blocks
//! is one pass. They start small, since the first few find most of the basis and the others need only an estimate.

use super::basis::{Basis, descending_eigenpairs};
use super::extraction::subtracts_rows;
use super::subject::{Outcome, Subject};
use super::tree::{Limits, Tree};
use crate::array::epsilon;
use crate::linalg::gram;
use crate::ml::random::Random;
use crate::ml::{squared_lengths, unit_rows};
use crate::shorthands::vector;
use crate::{Array, DType, Result, Settings};

const FIRST_BLOCK: usize = 512;
const GROWTH: usize = 4;
/// A block takes at most this share of the limit, with so many bytes for each row in its tree.
const BLOCK_SHARE: usize = 6;
const TREE_BYTES_PER_ROW: usize = 128;
/// What a centroid has outside the basis is ignored if it is this small beside the error aimed at, or is only rounding.
const NEGLIGIBLE: f64 = 1e-3;
const ROUNDINGS: f64 = 32.0;
const BLEND: f64 = 0.5;

pub(super) struct Forest {
    pub basis: Basis,
    pub nodes: usize,
    random: Random,
}

/// How a sweep draws rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weights {
    Lengths,
    /// By what the basis leaves of each, which is measured. That finds the lone rows that a sample has missed.
    Errors,
}

impl Forest {
    pub fn new(width: usize, seed: u64) -> Self {
        Self { basis: Basis::empty(width), nodes: 0, random: Random(seed) }
    }

    /// Grows the basis until it seems to leave at most a share `error` of each block's norm. Returns false, with the sweep
    /// unfinished, if that would take more than `most` vectors.
    pub fn sweep_to_error(
        &mut self,
        subject: &mut Subject,
        error: f64,
        most: usize,
        weights: Weights,
    ) -> Outcome<bool> {
        self.sweep(subject, error, weights, &|_| most, &mut |_, _, is_within| Ok(is_within))
    }

    /// Has each tree bring the basis to twice `count` vectors, and then keeps the `count` combinations that hold most of the
    /// rows so far. Returns as many mixtures of all the others.
    pub fn sweep_to_count(&mut self, subject: &mut Subject, count: usize) -> Outcome<Array> {
        let (mut held, mut generator) = (Vec::new(), self.random.generator());
        let mut spare = Array::zeros(&[count, subject.width()], DType::F64);
        let mut keep_best = |basis: &mut Basis, block: &Array, _| {
            if basis.count > 0 {
                held.resize(basis.count, 0.0);
                let (scores, earlier) = (block.matmul_f64(basis.rows.astype(block.dtype()?).transpose()), held.clone());
                let rotation;
                (held, rotation) =
                    descending_eigenpairs(&(gram(&scores) + Array::from_vec(earlier, &[basis.count]).diag(0)))?;
                held.truncate(count);
                if basis.count > count {
                    let shares = generator.normal(&[count, basis.count - count], DType::F64);
                    spare = (&spare + shares.matmul(rotation.at(count..)).matmul(&basis.rows)).persist()?;
                }
                *basis = Basis::of(&rotation.at(..count).matmul(&basis.rows))?;
            }
            Ok(true)
        };
        self.sweep(subject, epsilon(subject.working).sqrt(), Weights::Lengths, &|_| 2 * count, &mut keep_best)?;
        Ok(spare)
    }

    /// So many random combinations of some of the trees' vectors.
    pub fn mixtures(&mut self, rows: &Array, count: usize) -> Result<Array> {
        Ok(self.random.generator().normal(&[count, rows.shape()?[0]], DType::F64).matmul(rows))
    }

    /// `most` gives the size to which a tree may grow a basis. `after` is told whether that was enough for the block, and
    /// says whether to go on.
    fn sweep(
        &mut self,
        subject: &mut Subject,
        error: f64,
        weights: Weights,
        most: &dyn Fn(usize) -> usize,
        after: &mut dyn FnMut(&mut Basis, &Array, bool) -> Result<bool>,
    ) -> Outcome<bool> {
        let Blocks { longest, is_in_memory, is_dense } = Blocks::of(subject)?;
        let subtracts_rows = subtracts_rows(error, subject.working);
        let floor = (NEGLIGIBLE * error).max(ROUNDINGS * epsilon(subject.working));
        let (mut start, mut length, mut total) = (0, FIRST_BLOCK.min(longest), 0.0);
        let mut all_lengths = (subject.shape[0] <= longest).then(Vec::new);
        subject.passes += 1;
        while start < subject.shape[0] {
            let view = subject.data.at(start..subject.shape[0].min(start + length));
            let block = if is_in_memory { view } else { view.persist()? };
            let mut measures = vec![squared_lengths(&block)];
            if weights == Weights::Errors {
                measures.push(squared_lengths(&self.basis.outside(&block)?));
            }
            let measures = crate::compute(&measures)?;
            let (lengths, weights) = (measures[0].as_slice::<f64>()?, measures[measures.len() - 1].as_slice()?);
            let mass = subject.checked_part(lengths.iter().sum())?;
            all_lengths.iter_mut().for_each(|all| all.extend_from_slice(lengths));
            let limits = Limits { error: error * error * mass, vectors: most(self.basis.count), floor, subtracts_rows };
            let mut tree = Tree::new(&block, is_dense, lengths, weights);
            let is_within = tree.grow(&mut self.basis, limits, &mut self.random)?;
            self.nodes += tree.nodes;
            if !after(&mut self.basis, &block, is_within)? {
                return Ok(false);
            }
            (start, length, total) = (start + length, longest.min(GROWTH * length), total + mass);
        }
        subject.lengths = all_lengths.map(vector);
        subject.checked(total).map(|_| true)
    }
}

/// A start for iteration. A centroid can be an exact singular vector other than a leading one, which iteration would take for
/// the answer at once. So each of the `best` vectors takes in one of the `others`, which reach all the rows.
pub(super) fn blended(best: &Array, others: &Array) -> Result<Basis> {
    let mut basis = Basis::empty(best.shape()?[1]);
    basis.extend(&(best + unit_rows(others, &squared_lengths(others), DType::F64) * BLEND), f64::EPSILON)?;
    Ok(basis)
}

struct Blocks {
    /// The most rows in one.
    longest: usize,
    /// Whether the matrix can be gone through again and again without reading.
    is_in_memory: bool,
    is_dense: bool,
}

impl Blocks {
    fn of(subject: &Subject) -> Result<Self> {
        let is_in_memory = crate::run::foresee(&squared_lengths(&subject.data).sum(..))?.bytes_read() == 0;
        let elements = super::choice::stored_elements(subject)? / subject.shape[0] as f64;
        let is_dense = elements >= subject.width() as f64;
        let element_bytes = subject.working.size() + if is_dense { 0 } else { size_of::<i32>() };
        let row_bytes = TREE_BYTES_PER_ROW + if is_in_memory { 0 } else { elements as usize * element_bytes };
        Ok(Self { longest: (Settings::current()?.memory() / BLOCK_SHARE / row_bytes).max(1), is_in_memory, is_dense })
    }
}
