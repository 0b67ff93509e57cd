//! Principal component analysis.

use super::finite::too_large;
use super::spectrum::{Request, Spectrum};
use super::standard::{Kept, Standard};
use super::{Gaussian, Missing, Projection, Scale, computed, matrix_shape, model_dtype};
use crate::linalg::signs_of_largest_entries;
use crate::run::Rehearsal;
use crate::{Array, DType, Error, Explanation, HostArray, Options, Result, Settings};

/// How many components to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Components {
    /// As many as the data has rows or columns, whichever is fewer.
    #[default]
    All,
    /// This many.
    Count(usize),
    /// The fewest that explain more than this share of the variance, which is between 0 and 1.
    VarianceFraction(f64),
}

impl From<usize> for Components {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

/// Principal component analysis. The data need not fit in memory, and sparse data is centred without being filled in.
///
/// It takes the eigenvectors of the smaller Gram matrix, which for tall data needs one pass, or two if the first rows are far
/// from typical. Where that matrix is too large or too costly, a count of components is found by [Krylov
/// iteration](crate::linalg::Method::Randomized), with a pass for each step.
///
/// ```
/// use girih::{Array, ml::Pca};
///
/// let line = Array::from_vec(vec![0.0, 0.0, 3.0, 4.0, 6.0, 8.0], &[3, 2]);
/// let model = Pca::new(1).fit(&line)?;
/// assert!((model.explained_variance_ratio().item()?.as_f64() - 1.0).abs() < 1e-12);
/// assert_eq!(model.transform(&line).round().compute()?.to_vec::<f64>(), [-5.0, 0.0, 5.0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Pca {
    components: Components,
    whiten: bool,
    missing: Option<Missing>,
    scale: Option<Scale>,
    seed: u64,
}

/// A fitted [`Pca`]. Its arrays are float32 for float32 or float16 data, and float64 otherwise.
#[derive(Clone, Debug)]
pub struct PcaModel {
    mean: HostArray,
    scale: Option<HostArray>,
    components: HostArray,
    explained_variance: HostArray,
    explained_variance_ratio: HostArray,
    singular_values: HostArray,
    noise_variance: f64,
    samples: usize,
    projection: Projection,
}

impl Pca {
    /// An analysis that keeps these components: a count, or one of [`Components`].
    pub fn new(components: impl Into<Components>) -> Self {
        Self { components: components.into(), ..Self::default() }
    }

    /// Whether `transform` scales each component's scores to unit variance.
    pub fn whiten(self, whiten: bool) -> Self {
        Self { whiten, ..self }
    }

    /// Allows NaN in the data. Finding the means then takes a pass of its own.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing: Some(missing), ..self }
    }

    /// Standardises the columns. That too takes the one more pass.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Fixes the start of any iteration. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Finds the components of `data`, which must be finite and have at least 2 rows.
    pub fn fit(&self, data: &Array) -> Result<PcaModel> {
        self.most_components(data)?;
        // The columns that are left may fit where all would not.
        if self.missing != Some(Missing::DropColumns) {
            Rehearsal::of("PCA", |rehearsal| self.rehearse(data, rehearsal).map(drop))?;
        }
        let fit = || match self.missing.is_some() || self.scale.is_some() {
            true => self.fit_standardised(data),
            false => self.fit_plainly(data, None),
        };
        crate::measure(|| crate::run::in_one_session(fit)).0
    }

    fn fit_standardised(&self, data: &Array) -> Result<PcaModel> {
        data.term()?.expect_passes();
        let (standard, mean, scale) = Standard::of(data, self.missing, self.scale)?;
        let kept = Kept::of(&mean)?;
        let analysed = kept.iter().fold(standard.apply(data), |all, kept| all.take(&kept.positions, 1));
        Rehearsal::of("PCA", |rehearsal| self.rehearse_plainly(&analysed, rehearsal).map(drop))?;
        let model = self.fit_plainly(&analysed, kept.as_ref())?;
        let parts = [&mean, &model.components, &model.explained_variance].map(Array::from);
        Ok(PcaModel { projection: self.projection(parts, standard.scale), mean, scale, ..model })
    }

    /// Plans a fit, and gives a stand-in for its projection.
    #[doc(hidden)]
    pub fn rehearse(&self, data: &Array, rehearsal: &mut Rehearsal) -> Result<Projection> {
        let (columns, dtype) = (matrix_shape("the data", data)?.1, model_dtype(data)?);
        let (mut analysed, scale) = (data.clone(), self.scale.map(|_| Rehearsal::stand_in(&[columns], dtype)));
        if self.missing.is_some() || self.scale.is_some() {
            rehearsal.compute("the means", None, &Standard::statistics(data, self.missing, self.scale)?)?;
            let mean = Rehearsal::stand_in(&[columns], dtype);
            analysed = Standard { mean, scale: scale.clone(), missing: self.missing }.apply(data);
        }
        let count = self.rehearse_plainly(&analysed, rehearsal)?;
        let shapes = [&[columns][..], &[count, columns], &[count]];
        Ok(self.projection(shapes.map(|shape| Rehearsal::stand_in(shape, dtype)), scale))
    }

    /// Gives the number of components that it planned for.
    fn rehearse_plainly(&self, data: &Array, rehearsal: &mut Rehearsal) -> Result<usize> {
        let (request, is_share) = (self.request(data)?, matches!(self.components, Components::VarianceFraction(_)));
        let (spectrum, count) =
            (Spectrum::rehearse(data, request, rehearsal)?, if is_share { 1 } else { request.most });
        rehearse_model(&spectrum, &attributes(data, &spectrum, count)?, rehearsal)?;
        if is_share {
            rehearsal.note("the number of components depends on the data; from here on, the plans are for one");
        }
        Ok(count)
    }

    fn projection(&self, [mean, components, variances]: [Array; 3], scale: Option<Array>) -> Projection {
        let projection = scale.into_iter().fold(Projection::new(mean, components), Projection::scaled);
        let projection = self.missing.into_iter().fold(projection, Projection::missing);
        if self.whiten { projection.whitened(variances) } else { projection }
    }

    /// The plan by which [`fit`](Self::fit) would find the variances, which is the bulk of its work; or of one step of
    /// iteration.
    pub fn explain(&self, data: &Array) -> Result<Explanation> {
        Spectrum::explain(data, self.request(data)?)
    }

    fn request(&self, data: &Array) -> Result<Request> {
        let needs_all = !matches!(self.components, Components::Count(_));
        Ok(Request { most: self.most_components(data)?, needs_all, seed: self.seed })
    }

    fn most_components(&self, data: &Array) -> Result<usize> {
        let (rows, columns) = matrix_shape("the data", data)?;
        let most = rows.min(columns);
        match self.components {
            _ if rows < 2 => Err(Error::Value(format!("PCA needs at least 2 rows, but the data has {rows} sample(s)"))),
            Components::Count(count) if (1..=most).contains(&count) => Ok(count),
            Components::Count(count) => Err(Error::Value(format!(
                "the number of components must be from 1 to {most} for {rows} rows and {columns} columns, not {count}"
            ))),
            Components::VarianceFraction(share) if !(share > 0.0 && share < 1.0) => {
                Err(Error::Value(format!("the share of the variance to keep must be between 0 and 1, not {share}")))
            }
            Components::All | Components::VarianceFraction(_) => Ok(most),
        }
    }

    fn count(&self, variances: &[f64]) -> usize {
        let total: f64 = variances.iter().sum();
        match self.components {
            Components::All => variances.len(),
            Components::Count(count) => count,
            Components::VarianceFraction(share) => {
                let explained = variances.iter().scan(0.0, |sum, variance| {
                    *sum += variance;
                    Some(*sum)
                });
                (1 + explained.take_while(|&sum| sum <= share * total).count()).min(variances.len())
            }
        }
    }

    fn fit_plainly(&self, data: &Array, kept: Option<&Kept>) -> Result<PcaModel> {
        let spectrum = &Spectrum::of(data, self.request(data)?)?;
        let ((samples, columns), count) = (matrix_shape("the data", data)?, self.count(&spectrum.variances));
        if model_dtype(data)? == DType::F32 && spectrum.variances[0] > f32::MAX.into() {
            return Err(too_large("PCA"));
        }
        let rest = spectrum.variances[count..].iter().fold(spectrum.beyond, |sum, variance| sum + variance);
        let mut attributes = attributes(data, spectrum, count)?;
        kept.iter().for_each(|kept| attributes[1] = kept.widened(&attributes[1]));
        // The count, and the work that faint components need, are known only now.
        Rehearsal::of("PCA", |rehearsal| rehearse_model(spectrum, &attributes, rehearsal))?;
        let [mean, components, explained_variance, explained_variance_ratio, singular_values] =
            beside(spectrum, || computed(attributes))?;
        crate::run::note_spectrum(singular_values.to_vec());
        Ok(PcaModel {
            projection: self.projection([&mean, &components, &explained_variance].map(Array::from), None),
            mean,
            scale: None,
            components,
            explained_variance,
            explained_variance_ratio,
            singular_values,
            noise_variance: rest / (samples.min(columns) - count).max(1) as f64,
            samples,
        })
    }
}

/// The lazy mean, components, variances, their shares, and singular values.
fn attributes(data: &Array, spectrum: &Spectrum, count: usize) -> Result<[Array; 5]> {
    let (samples, dtype, total) =
        (data.shape()?[0], model_dtype(data)?, spectrum.variances.iter().sum::<f64>() + spectrum.beyond);
    let components = spectrum.components(count)?;
    let kept = Array::from_vec(spectrum.variances[..count].to_vec(), &[count]);
    let attributes = [
        spectrum.mean.clone(),
        // Adding zero turns a negative zero into a plain one.
        &components * signs_of_largest_entries(&components).expand_dims(1) + 0.0,
        kept.clone(),
        &kept / if total > 0.0 { total } else { 1.0 },
        (&kept * (samples - 1)).sqrt(),
    ];
    Ok(attributes.map(|attribute| attribute.astype(dtype)))
}

/// What the spectrum holds counts against the same limit. No more than half the limit is ever kept in memory.
fn beside<T>(spectrum: &Spectrum, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Options::new().reserve(spectrum.held_bytes().min(Settings::current()?.memory() / 2)).scope(work)
}

fn rehearse_model(spectrum: &Spectrum, attributes: &[Array], rehearsal: &mut Rehearsal) -> Result<()> {
    beside(spectrum, || rehearsal.compute("the model", Some("keep fewer components"), attributes))
}

impl PcaModel {
    /// What each centred column was divided by, if a [`Scale`] was asked for.
    pub fn scale(&self) -> Option<&HostArray> {
        self.scale.as_ref()
    }

    /// The mean of each column. It is NaN for one that was left out.
    pub fn mean(&self) -> &HostArray {
        &self.mean
    }

    /// The components, as orthonormal rows in order of falling variance. Each has its largest entry positive.
    pub fn components(&self) -> &HostArray {
        &self.components
    }

    /// The sample variance along each component.
    pub fn explained_variance(&self) -> &HostArray {
        &self.explained_variance
    }

    /// Each component's share of the data's whole variance.
    pub fn explained_variance_ratio(&self) -> &HostArray {
        &self.explained_variance_ratio
    }

    /// The singular values of the centred data that belong to the components.
    pub fn singular_values(&self) -> &HostArray {
        &self.singular_values
    }

    /// The mean variance along the components that were not kept.
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// The number of rows that were fitted.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The distribution that probabilistic PCA gives to rows. It does not allow for a [`Scale`] or for dropped columns.
    pub fn gaussian(&self) -> Gaussian {
        Gaussian::new(&self.mean, &self.components, &self.explained_variance.to_vec(), self.noise_variance)
    }

    /// The lazy scores of each row of `data`.
    pub fn transform(&self, data: &Array) -> Array {
        self.projection.transform(data)
    }

    /// The lazy rows that have these scores.
    pub fn inverse_transform(&self, scores: &Array) -> Array {
        self.projection.inverse_transform(scores)
    }
}
