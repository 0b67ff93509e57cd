//! k-means by Lloyd's algorithm, as one loop.
//!
//! The loop stops short of a round that leaves a cluster empty. That round is made outside it, and then it resumes, so
//! the usual rounds pay nothing for the rare ones.

use super::finite::{check_finite, not_finite};
use super::random::Random;
use super::relocation::relocated;
use super::samples::Samples;
use super::seeding::{rows_where, spread_out};
use super::{Centers, check_not_negative, computed, number, persisted, squared_lengths, unit_rows};
use crate::patterns::while_loop;
use crate::run::Rehearsal;
use crate::{Array, DType, Error, Explanation, HostArray, Options, Result};

/// One start from random rows often ends with two centres in one cluster.
const RANDOM_STARTS: usize = 10;

/// Where the centres start.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Init {
    /// At rows that are far apart, by k-means++. It takes at most eight passes, and as much work as four to eight rounds.
    #[default]
    PlusPlus,
    /// At distinct rows of the data, chosen evenly by the seed.
    Random,
    /// At the rows of this matrix.
    Centers(Array),
}

/// k-means clustering. Each round is a pass over the data, which need not fit in memory. A cluster that loses all its
/// rows takes over the row that is farthest from its own centre, in a round of a few more passes.
///
/// ```
/// use girih::{Array, ml::KMeans};
///
/// let points = Array::from_vec(vec![0.0, 1.0, 10.0, 11.0], &[4, 1]);
/// let model = KMeans::new(2).seed(1).fit(&points)?;
/// assert_eq!(Array::from(model.centers()).sort(0, false).compute()?.to_vec::<f64>(), [0.5, 10.5]);
/// assert_eq!(model.inertia(), 1.0);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct KMeans {
    clusters: usize,
    init: Init,
    n_init: Option<usize>,
    max_iter: usize,
    tol: f64,
    seed: u64,
    max_samples: Option<usize>,
    is_spherical: bool,
    weights: Option<Array>,
}

/// A fitted [`KMeans`].
#[derive(Clone, Debug)]
pub struct KMeansModel {
    centers: HostArray,
    inertia: f64,
    iterations: usize,
    labels: Array,
    is_spherical: bool,
}

impl KMeans {
    /// A search for this many clusters.
    pub fn new(clusters: usize) -> Self {
        Self {
            clusters,
            init: Init::PlusPlus,
            n_init: None,
            max_iter: 300,
            tol: 1e-4,
            seed: 0,
            max_samples: None,
            is_spherical: false,
            weights: None,
        }
    }

    /// Where the centres start.
    pub fn init(self, init: Init) -> Self {
        Self { init, ..self }
    }

    /// The number of starts, of which the one with the least inertia is kept. The default is 1, or 10 for random rows.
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

    /// Finds the centres from a random sample of at most so many rows. One more pass then labels all.
    pub fn max_samples(self, count: usize) -> Self {
        Self { max_samples: Some(count), ..self }
    }

    /// Whether rows and centres are scaled to length 1, so that they are compared by their cosine.
    pub fn spherical(self, is_spherical: bool) -> Self {
        Self { is_spherical, ..self }
    }

    /// A weight for each row.
    pub fn weights(self, weights: impl Into<Array>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Clusters the rows of `data`, which must be finite.
    pub fn fit(&self, data: &Array) -> Result<KMeansModel> {
        Rehearsal::of("k-means", |rehearsal| self.rehearse(data, rehearsal).map(drop))?;
        data.term()?.expect_passes();
        crate::as_one_call(|| {
            let (all, mut random) = (self.samples(data, self.weights.as_ref())?, Random(self.seed));
            let sample = self.sample(&all, &mut random)?;
            let samples = sample.as_ref().unwrap_or(&all);
            // The place of a NaN is to be given in the data itself.
            let located = |error: Error| {
                if matches!(error, Error::Value(_)) {
                    check_finite("k-means", data).err().unwrap_or(error)
                } else {
                    error
                }
            };
            let threshold = self.threshold(samples).persist()?;
            let mut best = self.fit_once(samples, &threshold, &mut random).map_err(located)?;
            for _ in 1..self.starts() {
                let other = self.fit_once(samples, &threshold, &mut random)?;
                best = std::cmp::min_by(best, other, |a, b| a.inertia.total_cmp(&b.inertia));
            }
            if sample.is_some() {
                let [labels, inertia] = persisted(assessed(&all, &(&best.centers).into())?)?;
                (best.labels, best.inertia) = (labels, number(&inertia)?);
            }
            if best.inertia.is_finite() { Ok(best) } else { Err(not_finite("k-means", data)) }
        })
    }

    /// The plan of the rounds that [`fit`](Self::fit) would run from each start.
    pub fn explain(&self, data: &Array) -> Result<Explanation> {
        crate::explain(&self.planned_rounds(data)?)
    }

    /// Plans a fit, and gives a stand-in for its centres.
    #[doc(hidden)]
    pub fn rehearse(&self, data: &Array, rehearsal: &mut Rehearsal) -> Result<Array> {
        let results = self.planned_rounds(data)?;
        let (shape, dtype) = (results[0].shape()?, results[0].dtype()?);
        // The best centres so far are held while the later starts run.
        let held = if self.starts() > 1 { shape.iter().product::<usize>().saturating_mul(dtype.size()) } else { 0 };
        let plan =
            |rehearsal: &mut Rehearsal| rehearsal.compute("the centres", Some("ask for fewer clusters"), &results[..4]);
        Options::new().reserve(held).scope(|| rehearsal.beside_kept(plan))?;
        rehearsal.note(&format!(
            "this is one start of {}, and its costs count one round of up to {}; a round that leaves a cluster empty \
             takes two more passes, and a start by k-means++ up to eight",
            self.starts(),
            self.max_iter
        ));
        Ok(Rehearsal::stand_in(shape, dtype))
    }

    fn planned_rounds(&self, data: &Array) -> Result<[Array; 6]> {
        let samples = self.samples(data, None)?;
        let start = Rehearsal::stand_in(&[self.clusters, samples.columns], samples.dtype);
        self.lloyd(&samples, start, &self.threshold(&samples), self.max_iter)
    }

    fn starts(&self) -> usize {
        match self.init {
            Init::Centers(_) => 1,
            Init::Random => self.n_init.unwrap_or(RANDOM_STARTS),
            Init::PlusPlus => self.n_init.unwrap_or(1),
        }
    }

    /// Also checks the parameters.
    fn samples(&self, data: &Array, weights: Option<&Array>) -> Result<Samples> {
        let (samples, clusters) = (Samples::new(data, weights)?, self.clusters);
        let (rows, wanted) = (samples.rows.min(self.max_samples.unwrap_or(usize::MAX)), [clusters, samples.columns]);
        check_not_negative("tol", self.tol)?;
        Err(Error::Value(match &self.init {
            _ if !(1..=rows.min(i32::MAX as usize)).contains(&clusters) => {
                format!("the number of clusters must be from 1 to the {rows} sample(s), not {clusters}")
            }
            _ if self.n_init == Some(0) || self.max_iter == 0 => "n_init and max_iter must be at least 1".into(),
            Init::Centers(centers) if centers.shape()? != wanted => {
                format!("the starting centres have shape {:?}, not {wanted:?}", centers.shape()?)
            }
            _ => return Ok(Samples { data: self.projected(data, samples.dtype), ..samples }),
        }))
    }

    fn projected(&self, rows: &Array, dtype: DType) -> Array {
        if self.is_spherical { unit_rows(rows, &squared_lengths(rows), dtype) } else { rows.clone() }
    }

    /// Computes the sample, unless it is all of the rows.
    fn sample(&self, all: &Samples, random: &mut Random) -> Result<Option<Samples>> {
        let Some(count) = self.max_samples.filter(|&count| count < all.rows) else { return Ok(None) };
        let is_chosen = some_rows(all.rows, count, random);
        let weights = all.weights.as_ref().map(|weights| weights.at(&is_chosen).persist()).transpose()?;
        Samples::new(&all.data.at(is_chosen).persist()?, weights.as_ref()).map(Some)
    }

    fn threshold(&self, samples: &Samples) -> Array {
        if self.tol == 0.0 { 0.0.into() } else { samples.data.var(0, 0.0).astype(DType::F64).mean(..) * self.tol }
    }

    fn fit_once(&self, samples: &Samples, threshold: &Array, random: &mut Random) -> Result<KMeansModel> {
        let mut start = match &self.init {
            Init::PlusPlus => spread_out(samples, self.clusters, random)?,
            Init::Random => rows_where(samples, &some_rows(samples.rows, self.clusters, random))?,
            Init::Centers(centers) => {
                check_finite("the start of k-means", centers)?;
                self.projected(centers, samples.dtype).astype(samples.dtype).to_dense()
            }
        };
        let (mut iterations, mut earlier_inertia) = (0, f64::INFINITY);
        loop {
            let [centers, movement, rounds, is_undone, labels, inertia] =
                persisted(self.lloyd(samples, start, threshold, self.max_iter - iterations)?)?;
            let [movement, rounds, is_undone, inertia] =
                computed([movement, rounds, is_undone, inertia])?.map(|found| found.to_vec::<f64>()[0]);
            // Any NaN or infinity in the data soon ends the loop, and shows in one of these.
            if !inertia.is_finite() || !movement.is_finite() && rounds > 0.0 {
                return Err(not_finite("k-means", &samples.data));
            }
            iterations += rounds as usize;
            // With fewer distinct rows than clusters some must stay empty, and only rounding errors would be chased.
            if is_undone == 0.0 || inertia == 0.0 || inertia >= earlier_inertia {
                return Ok(KMeansModel {
                    centers: centers.compute()?,
                    inertia,
                    iterations,
                    labels,
                    is_spherical: self.is_spherical,
                });
            }
            drop(labels);
            start = self.projected(&relocated(samples, &centers)?, samples.dtype).persist()?;
            earlier_inertia = inertia;
        }
    }

    /// The lazy centres, their squared movement in the last round, the number of rounds, whether the last was left undone
    /// because of an empty cluster, the labels and the inertia.
    fn lloyd(&self, samples: &Samples, start: Array, threshold: &Array, most_rounds: usize) -> Result<[Array; 6]> {
        let (centers, movement, rounds, is_undone) = while_loop(
            (start, f64::INFINITY, 0, false),
            |(_, movement, rounds, _)| movement.greater(threshold) & rounds.less(most_rounds),
            |(centers, _, rounds, _)| {
                let labels = Centers::new(&centers).predict(&samples.data);
                let has_empty = samples.group_weights(&labels, self.clusters).equal(0).any(..);
                let means = samples.group_means(&samples.data, &labels, self.clusters).unwrap_or_else(Array::from);
                let moved = has_empty.select(&centers, self.projected(&means, samples.dtype).astype(samples.dtype));
                let movement = (&moved - centers).astype(DType::F64).square().sum(..);
                (moved, movement, rounds + 1, has_empty)
            },
        );
        let [labels, inertia] = assessed(samples, &centers)?;
        Ok([centers, movement, rounds, is_undone, labels, inertia])
    }
}

/// The lazy labels and inertia.
fn assessed(samples: &Samples, centers: &Array) -> Result<[Array; 2]> {
    let [labels, squares] = Centers::new(centers).nearest(&samples.data)?;
    Ok([labels, samples.weighted(&squares)?.sum(..)])
}

/// A lazy bool vector that is true at `count` random places.
fn some_rows(rows: usize, count: usize, random: &mut Random) -> Array {
    random.generator().shuffled(&Array::arange(0, rows as u64, 1)).less(count)
}

impl KMeansModel {
    /// The centres, as rows: float32 for float32 or float16 data, and float64 otherwise.
    pub fn centers(&self) -> &HostArray {
        &self.centers
    }

    /// The weighted sum of the squared distances from each fitted row to its nearest centre.
    pub fn inertia(&self) -> f64 {
        self.inertia
    }

    /// The number of rounds from the start that was kept.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The int64 cluster of each fitted row. They have been computed, and are on disk if they do not fit in memory.
    pub fn labels(&self) -> &Array {
        &self.labels
    }

    /// See [`Centers::predict`].
    pub fn predict(&self, data: &Array) -> Array {
        Centers::new(&self.centers).spherical(self.is_spherical).predict(data)
    }

    /// See [`Centers::transform`].
    pub fn transform(&self, data: &Array) -> Array {
        Centers::new(&self.centers).spherical(self.is_spherical).transform(data)
    }
}
