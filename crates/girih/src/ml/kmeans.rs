//! k-means by Lloyd's algorithm, as nested patterns inside one loop.

use super::random::Random;
use super::{Centers, matrix_shape, model_dtype, not_finite};
use crate::patterns::{group_by, map, while_loop};
use crate::{Array, DType, Error, Explanation, HostArray, Result};

/// One start from random rows often ends with two centres in one cluster.
const RANDOM_STARTS: usize = 10;

/// Where the centres start.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Init {
    /// The best start that Girih has, which may change between releases. At present it is [`Random`](Self::Random).
    #[default]
    Auto,
    /// At distinct rows of the data, chosen evenly by the seed.
    Random,
    /// At the rows of this matrix.
    Centers(Array),
}

/// k-means clustering. Each round is a pass over the data, which need not fit in memory. A cluster that loses all its
/// rows keeps its centre.
#[derive(Clone, Debug)]
#[must_use]
pub struct KMeans {
    clusters: usize,
    init: Init,
    n_init: Option<usize>,
    max_iter: usize,
    tol: f64,
    seed: u64,
}

/// A fitted [`KMeans`].
#[derive(Clone, Debug)]
pub struct KMeansModel {
    centers: HostArray,
    inertia: f64,
    iterations: usize,
    labels: Array,
}

impl KMeans {
    /// A search for this many clusters.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, init: Init::Auto, n_init: None, max_iter: 300, tol: 1e-4, seed: 0 }
    }

    /// Where the centres start.
    pub fn init(self, init: Init) -> Self {
        Self { init, ..self }
    }

    /// The number of random starts, of which the one with the least inertia is kept. The default suits the
    /// kind of start: for random rows it is 10.
    pub fn n_init(self, n_init: usize) -> Self {
        Self { n_init: Some(n_init), ..self }
    }

    /// The most rounds from each start. The default is 300.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// Stops once the squares of the centres' moves in a round add up to at most this share of the mean variance of
    /// the data's columns. The default is 1e-4.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// Fixes the random starts, on any platform and any number of threads. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Clusters the rows of `data`, which must be finite.
    pub fn fit(&self, data: &Array) -> Result<KMeansModel> {
        crate::measure(|| {
            let mut random = Random(self.seed);
            let mut best = self.fit_once(data, &mut random)?;
            for _ in 1..if matches!(self.init, Init::Centers(_)) { 1 } else { self.n_init.unwrap_or(RANDOM_STARTS) } {
                best =
                    std::cmp::min_by(best, self.fit_once(data, &mut random)?, |a, b| a.inertia.total_cmp(&b.inertia));
            }
            Ok(best)
        })
        .0
    }

    /// The plan that [`fit`](Self::fit) would run for each start.
    pub fn explain(&self, data: &Array) -> Result<Explanation> {
        crate::explain(&self.lloyd(data, &mut Random(self.seed))?)
    }

    fn fit_once(&self, data: &Array, random: &mut Random) -> Result<KMeansModel> {
        let results = crate::compute(&self.lloyd(data, random)?)?;
        let (centers, inertia, iterations) = (results[0].clone(), results[1].item()?.as_f64(), results[2].item()?);
        // Any NaN or infinity in the data or the start soon ends the loop, and shows in one of these.
        if !inertia.is_finite() || !results[3].item()?.as_f64().is_finite() {
            return Err(not_finite("k-means"));
        }
        let labels = Centers::new(&centers).predict(data);
        Ok(KMeansModel { centers, inertia, iterations: iterations.as_integer() as usize, labels })
    }

    /// The lazy centres, inertia, number of rounds, and squared movement in the last round.
    fn lloyd(&self, data: &Array, random: &mut Random) -> Result<[Array; 4]> {
        let start = self.start(data, random)?;
        let threshold =
            if self.tol == 0.0 { 0.0.into() } else { data.var(0, 0.0).astype(DType::F64).mean(..) * self.tol };
        let (centers, movement, rounds) = while_loop(
            (start, f64::INFINITY, 0),
            |(_, movement, rounds)| movement.greater(&threshold) & rounds.less(self.max_iter),
            |(centers, _, rounds)| {
                let groups = group_by(Centers::new(&centers).predict(data), data, self.clusters);
                let moved = groups.count().expand_dims(1).select(groups.mean(), &centers);
                let movement = (&moved - centers).astype(DType::F64).square().sum(..);
                (moved, movement, rounds + 1)
            },
        );
        Ok([centers.clone(), Centers::new(centers).inertia(data), rounds, movement])
    }

    fn start(&self, data: &Array, random: &mut Random) -> Result<Array> {
        let ((rows, columns), clusters) = (matrix_shape("the data", data)?, self.clusters);
        let refuse = |cause: String| Err(Error::Value(cause));
        if !(1..=rows).contains(&clusters) {
            return refuse(format!("the number of clusters must be from 1 to the {rows} sample(s), not {clusters}"));
        }
        if self.n_init == Some(0) || self.max_iter == 0 {
            return refuse("n_init and max_iter must be at least 1".into());
        }
        if !(self.tol >= 0.0 && self.tol.is_finite()) {
            return refuse(format!("tol must be finite and zero or more, not {}", self.tol));
        }
        let start = match &self.init {
            Init::Auto | Init::Random => rows_at(data, random.distinct(clusters, rows))?,
            Init::Centers(centers) => match centers.shape()? {
                shape if shape == [clusters, columns] => centers.clone(),
                shape => {
                    return refuse(format!("the starting centres have shape {shape:?}, not {:?}", [clusters, columns]));
                }
            },
        };
        Ok(start.astype(model_dtype(data)?))
    }
}

/// Picks distinct rows in a pass, as `take` would need all the data in memory. Each chosen row is a group by itself,
/// and the others fall into one more.
fn rows_at(data: &Array, positions: Vec<i64>) -> Result<Array> {
    let count = positions.len();
    let (positions, slots) = (Array::from_vec(positions, &[count]), Array::arange(0, count as u64, 1));
    let keys =
        map(Array::arange(0, data.shape()?[0] as u64, 1), |row| positions.equal(row).select(&slots, count).min(..));
    Ok(group_by(keys, data, count + 1).max().at(..count))
}

impl KMeansModel {
    /// The centres, as rows: float32 for float32 or float16 data, and float64 otherwise.
    pub fn centers(&self) -> &HostArray {
        &self.centers
    }

    /// The sum of the squared distances from each fitted row to its nearest centre.
    pub fn inertia(&self) -> f64 {
        self.inertia
    }

    /// The number of rounds from the start that was kept.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The lazy cluster of each fitted row. Computing it reads the data again.
    pub fn labels(&self) -> &Array {
        &self.labels
    }

    /// See [`Centers::predict`].
    pub fn predict(&self, data: &Array) -> Array {
        Centers::new(&self.centers).predict(data)
    }

    /// See [`Centers::transform`].
    pub fn transform(&self, data: &Array) -> Array {
        Centers::new(&self.centers).transform(data)
    }
}
