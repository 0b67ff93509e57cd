//! What each command asks of the library. Each returns the text to print.

use std::path::Path;

use girih::ml::{KMeans, Pca};
use girih::{Array, Error, HostArray, Options, Result, linalg, patterns};

use crate::arguments::{Arguments, Command, Common, OutputFile, OutputFolder, Search};
use crate::outputs::Folder;
use crate::summary;

/// `info` looks for zeros in about this many elements, so that it answers at once for any file.
const DENSITY_ELEMENTS: usize = 1 << 25;

pub fn run(Arguments { command, common }: &Arguments) -> Result<String> {
    let open = |path: &Path| common.open_options().open(path);
    let matrix = |path: &Path| {
        let array = open(path)?;
        match array.rank()? {
            2 => Ok(array),
            _ => Err(Error::format(path, format!("a matrix is needed, but this is {}", summary::describe(&array)?))),
        }
    };
    match command {
        Command::Info { file } => info(&open(file)?, common),
        Command::Gram { file, rows, output } => {
            let gram = if *rows { linalg::gram_rows } else { linalg::gram };
            one_result(output, common, || Ok(gram(&matrix(file)?)))
        }
        Command::Matmul { left, right, output } => one_result(output, common, || Ok(open(left)?.matmul(open(right)?))),
        Command::Pca { file, components, whiten, output } => {
            let estimator = Pca::new(*components).whiten(*whiten);
            match common.explain {
                true => Ok(format!("{}\n", estimator.explain(&matrix(file)?)?)),
                false => pca(&estimator, output, common, || matrix(file)),
            }
        }
        Command::Kmeans { file, search: Search { clusters, seed, n_init, max_iter, tol }, output } => {
            let estimator = KMeans::new(*clusters).seed(*seed).max_iter(*max_iter).tol(*tol);
            let estimator = n_init.iter().copied().fold(estimator, KMeans::n_init);
            match common.explain {
                true => Ok(format!("{}\n", estimator.explain(&matrix(file)?)?)),
                false => kmeans(&estimator, output, common, || matrix(file)),
            }
        }
    }
}

fn info(array: &Array, common: &Common) -> Result<String> {
    let shape = array.shape()?;
    let rows = (DENSITY_ELEMENTS / shape.iter().skip(1).product::<usize>().max(1)).max(1);
    let sampled = shape.first().is_some_and(|&all| rows < all).then_some(rows);
    let density = sampled.map_or_else(|| array.clone(), |rows| array.at(..rows)).not_equal(0).mean(..);
    match common.explain {
        true => Ok(format!("{}\n", girih::explain(&[density])?)),
        false => summary::file(array, density.compute()?.item()?.as_f64(), sampled),
    }
}

/// The output is checked before `result` opens the inputs, which can take a pass over a text table.
fn one_result(output: &OutputFile, common: &Common, result: impl FnOnce() -> Result<Array>) -> Result<String> {
    output.path.iter().try_for_each(girih::check_save_path)?;
    let result = result()?;
    match (&output.path, common.explain) {
        (Some(path), true) => Ok(format!("{}\n", girih::explain_save(&[(path, &result)])?)),
        (None, true) => Ok(format!("{}\n", girih::explain(&summary::overview(&result)?)?)),
        (None, false) => summary::array(&result, &girih::compute(&summary::overview(&result)?)?),
        (Some(path), false) => {
            girih::save(path, &result)?;
            if common.quiet { Ok(String::new()) } else { summary::written(&[(path, &result)]) }
        }
    }
}

fn pca(
    estimator: &Pca,
    output: &OutputFolder,
    common: &Common,
    data: impl FnOnce() -> Result<Array>,
) -> Result<String> {
    let folder = Folder::prepare(output, &["components", "scores", "explained_variance", "mean"])?;
    let data = data()?;
    let model = estimator.fit(&data)?;
    let text = summary::pca(&data, &model)?;
    let Some(folder) = folder else { return Ok(text) };
    let results =
        [model.components().into(), model.transform(&data), model.explained_variance().into(), model.mean().into()];
    let written = beside(model.components(), || folder.save(&results))?;
    Ok(if common.quiet { String::new() } else { text + &written })
}

fn kmeans(
    estimator: &KMeans,
    output: &OutputFolder,
    common: &Common,
    data: impl FnOnce() -> Result<Array>,
) -> Result<String> {
    let folder = Folder::prepare(output, &["centers", "labels"])?;
    let data = data()?;
    let model = estimator.fit(&data)?;
    beside(model.centers(), || {
        let labels = model.labels().persist()?;
        let sizes = patterns::group_by(&labels, &labels, model.centers().shape()[0]).count().compute()?;
        let text = summary::kmeans(&data, &model, &sizes)?;
        let Some(folder) = folder else { return Ok(text) };
        let written = folder.save(&[model.centers().into(), labels])?;
        Ok(if common.quiet { String::new() } else { text + &written })
    })
}

/// Runs `work` in the memory that a model's largest array leaves, since the limit is for the whole command.
fn beside<T>(held: &HostArray, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Options::new().reserve(held.shape().iter().product::<usize>() * held.dtype().size()).scope(work)
}
