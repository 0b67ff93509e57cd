//! The commands that fit a model, and write a folder of results.

use girih::internal::{Rehearsal, in_one_session};
use girih::linalg::TruncatedSvd;
use girih::ml::{Centers, KMeans, Pca};
use girih::{Array, DType, Error, Options, Result, patterns};

use crate::arguments::{Common, OutputFolder};
use crate::outputs::Folder;
use crate::{labelling, summary};

/// The files that each command writes, in the order of its results.
pub const PCA_RESULTS: &[&str] = &["components", "scores", "explained_variance", "mean"];
pub const SVD_RESULTS: &[&str] = &["U", "S", "Vh"];
pub const KMEANS_RESULTS: &[&str] = &["centers", "labels"];

pub fn pca(
    estimator: &Pca,
    output: &OutputFolder,
    common: &Common,
    data: impl FnOnce() -> Result<Array>,
) -> Result<String> {
    let folder = Folder::prepare(output, PCA_RESULTS)?;
    let data = data()?;
    let plans = Rehearsal::of("PCA", |rehearsal| {
        let projection = estimator.rehearse(&data, rehearsal)?;
        let (Some(folder), (mean, components)) = (&folder, projection.parts()) else { return Ok(()) };
        let variances = Rehearsal::stand_in(&components.shape()?[..1], components.dtype()?);
        let results = [components.clone(), projection.transform(&data), variances, mean.clone()];
        let results = labelling::pca(results, &data, output.format.is_table())?;
        beside(components, || rehearsal.save("the scores and the files", &folder.outputs(&results)))
    })?;
    if common.explain {
        return Ok(plans.to_string());
    }
    in_one_session(|| {
        let model = estimator.fit(&data)?;
        let text = summary::pca(&data, &model)?;
        let Some(folder) = folder else { return Ok(text) };
        let results =
            [model.components().into(), model.transform(&data), model.explained_variance().into(), model.mean().into()];
        let results = labelling::pca(results, &data, output.format.is_table())?;
        let written = beside(&results[0], || folder.save(&results))?;
        Ok(if common.quiet { String::new() } else { text + &written })
    })
}

pub fn svd(
    request: &TruncatedSvd,
    output: &OutputFolder,
    common: &Common,
    data: impl FnOnce() -> Result<Array>,
) -> Result<String> {
    let folder = Folder::prepare(output, SVD_RESULTS)?;
    let data = data()?;
    if common.explain {
        return Ok(Rehearsal::of("the SVD", |rehearsal| request.rehearse(&data, rehearsal))?.to_string());
    }
    girih::as_one_call(|| {
        let found = request.of(&data)?;
        let text = summary::svd(&data, &found)?;
        if !found.converged {
            crate::warn("the passes allowed or the precision stopped the SVD short of what was asked");
        }
        let Some(folder) = folder else { return Ok(text) };
        let written =
            folder.save(&labelling::svd([found.left, found.values, found.right], &data, output.format.is_table())?)?;
        Ok(if common.quiet { String::new() } else { text + &written })
    })
}

pub fn kmeans(
    estimator: &KMeans,
    output: &OutputFolder,
    common: &Common,
    data: impl FnOnce() -> Result<Array>,
) -> Result<String> {
    let folder = Folder::prepare(output, KMEANS_RESULTS)?;
    let data = data()?;
    let sizes = |labels: &Array, centers: &Array| {
        Ok::<_, Error>(patterns::group_by(labels, labels, centers.shape()?[0]).count())
    };
    let plans = Rehearsal::of("k-means", |rehearsal| {
        let centers = estimator.rehearse(&data, rehearsal)?;
        beside(&centers, || {
            rehearsal.persist("the labels", &[Centers::new(&centers).predict(&data)])?;
            let labels = Rehearsal::stand_in(&data.shape()?[..1], DType::I64);
            rehearsal.compute("the sizes of the clusters", None, &[sizes(&labels, &centers)?])?;
            let results = labelling::kmeans([centers.clone(), labels], &data, output.format.is_table())?;
            folder.iter().try_for_each(|folder| rehearsal.save("the files", &folder.outputs(&results)))
        })
    })?;
    if common.explain {
        return Ok(plans.to_string());
    }
    girih::as_one_call(|| {
        let model = estimator.fit(&data)?;
        let (centers, labels) = (model.centers().into(), model.labels().clone());
        let text = summary::kmeans(&data, &model, &sizes(&labels, &centers)?.compute()?)?;
        let Some(folder) = folder else { return Ok(text) };
        let written = folder.save(&labelling::kmeans([centers, labels], &data, output.format.is_table())?)?;
        Ok(if common.quiet { String::new() } else { text + &written })
    })
}

/// Runs `work` in the memory that a model's largest array leaves, since the limit is for the whole command.
fn beside<T>(held: &Array, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Options::new().reserve(held.shape()?.iter().product::<usize>().saturating_mul(held.dtype()?.size())).scope(work)
}
