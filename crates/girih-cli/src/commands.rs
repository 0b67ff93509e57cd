//! What each command asks of the library. Each returns the text to print.

use std::path::Path;

use clap::CommandFactory;
use girih::internal::{check_finite, natural_order};
use girih::linalg::{self, Pairs, TruncatedSvd};
use girih::ml::{KMeans, Pca};
use girih::{Array, Error, Result};
use girih_advisor::Advisor;

use crate::arguments::{Arguments, Command, Common, Input, Likeness, OutputFile, Search, Truncation};
use crate::job::Job;
use crate::{labelling, models, summary};

/// `info` looks for zeros and NaN in about this many elements, so that it answers at once for any file.
const DENSITY_ELEMENTS: usize = 1 << 25;

pub fn run(Arguments { command, common }: &Arguments) -> Result<String> {
    let open = |path: &Path| common.open_options().open(path);
    let stacked = |Input { files }: &Input| {
        // A shell expands a glob with `part-10` before `part-9`.
        let mut files = files.clone();
        files.sort_by(|left, right| natural_order(left, right));
        common.open_options().open_all(&files)
    };
    let matrix = |input: &Input| {
        let array = stacked(input)?;
        let refusal = |found| Error::format(&input.files[0], format!("a matrix is needed, but this is {found}"));
        if array.rank()? == 2 { Ok(array) } else { Err(refusal(summary::describe(&array)?)) }
    };
    Job::of(command).iter().try_for_each(Job::check_output_is_no_shard)?;
    match command {
        Command::Info { input } => info(&stacked(input)?, common),
        Command::Convert { input, output } => {
            one_result(&OutputFile { path: Some(output.clone()) }, common, || open(input))
        }
        Command::Gram { input, rows, output } => one_result(output, common, || {
            let data = matrix(input)?;
            let (gram, names) = if *rows {
                (linalg::gram_rows(&data), data.labels(0)?)
            } else {
                (linalg::gram(&data), data.labels(1)?)
            };
            Ok(gram.with_labels(0, names.clone()).with_labels(1, names))
        }),
        Command::Matmul { left, right, output } => one_result(output, common, || {
            let (left, right) = (open(left)?, common.reading().open(right)?);
            labelling::product(left.matmul(&right), &left, &right)
        }),
        Command::Pca { input, components, whiten, missing, scale, seed, output } => {
            let estimator =
                missing.iter().copied().fold(Pca::new(*components).whiten(*whiten).seed(*seed), Pca::missing);
            models::pca(&scale.iter().copied().fold(estimator, Pca::scale), output, common, || matrix(input))
        }
        Command::Svd { input, truncation: Truncation { rank, tol, method, seed, max_passes }, output } => {
            let request = rank.map(TruncatedSvd::to_rank).or(tol.map(TruncatedSvd::to_tolerance));
            let request = request.expect("one of them is required").method(*method).seed(*seed);
            models::svd(&max_passes.iter().copied().fold(request, TruncatedSvd::max_passes), output, common, || {
                matrix(input)
            })
        }
        Command::Kmeans { input, search, output } => {
            let Search { clusters, seed, n_init, max_iter, tol, max_samples, spherical } = *search;
            let estimator = KMeans::new(clusters).seed(seed).max_iter(max_iter).tol(tol).spherical(spherical);
            let estimator =
                max_samples.into_iter().fold(n_init.into_iter().fold(estimator, KMeans::n_init), KMeans::max_samples);
            models::kmeans(&estimator, output, common, || matrix(input))
        }
        Command::Pairs { input, likeness, output } => {
            output.path.iter().try_for_each(girih::check_save_path)?;
            let data = matrix(input)?;
            let found = pairs(&data, likeness, common)?;
            let text = match output.path.is_none() && !common.explain {
                true => found.persist().and_then(|found| summary::pairs(&found)),
                false => one_result(output, common, || Ok(found)),
            };
            // The lazy result knows only the row of a NaN.
            text.or_else(|error| match error {
                Error::Value(_) => check_finite("pairs", &data).and(Err(error)),
                _ => Err(error),
            })
        }
        Command::Advise { file, json, include, define } => {
            let advice = define
                .iter()
                .fold(include.iter().fold(Advisor::new(), Advisor::include), Advisor::define)
                .advise(file)?;
            Ok(if *json { advice.to_json() + "\n" } else { advice.to_string() })
        }
        Command::Devices { json: true } => Ok(girih::devices().to_json() + "\n"),
        Command::Devices { json: false } => Ok(format!("{}\n", girih::devices())),
        Command::SparkSubmit { .. } => {
            Err(Error::Value("spark-submit must come first; give it options as --conf spark.girih.NAME=VALUE".into()))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "girih", &mut script);
            Ok(String::from_utf8_lossy(&script).into())
        }
        Command::Tune if common.explain => Ok("tune times the product kernels, and has no plan\n".into()),
        Command::Tune => {
            girih::tune().map(|tuning| if common.quiet { String::new() } else { summary::tuning(&tuning) })
        }
    }
}

fn info(array: &Array, common: &Common) -> Result<String> {
    let shape = array.shape()?;
    if let Some(entries) = array.file_info().and_then(|file| file.entries).filter(|_| !common.explain) {
        return summary::sparse_file(array, entries);
    }
    let rows = (DENSITY_ELEMENTS / shape.iter().skip(1).product::<usize>().max(1)).max(1);
    let sampled = shape.first().is_some_and(|&all| rows < all).then_some(rows);
    let sample = sampled.map_or_else(|| array.clone(), |rows| array.at(..rows));
    let measures = [sample.not_equal(0).mean(..), sample.isnan().sum(..)];
    match common.explain {
        true => Ok(format!("{}\n", girih::explain(&measures)?)),
        false => {
            let found = girih::compute(&measures)?;
            summary::file(array, found[0].item()?.as_f64(), found[1].item()?, sampled)
        }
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

fn pairs(data: &Array, likeness: &Likeness, common: &Common) -> Result<Array> {
    let others = likeness.against.as_ref().map(|path| common.open_options().open(path)).transpose()?;
    if let (Some(own), Some(Ok(Some(other)))) = (data.labels(1)?, others.as_ref().map(|others| others.labels(1)))
        && own.names()? != other.names()?
    {
        return Err(Error::Value("the two files have different columns; pick and order them with --columns".into()));
    }
    let search =
        likeness.threshold.into_iter().fold(Pairs::new(likeness.metric).upper(likeness.upper), Pairs::threshold);
    let mut search = likeness.top_k.into_iter().fold(search, Pairs::top_k);
    if let Some(name) = &likeness.groups {
        let [own, other] = labelling::groups([data, others.as_ref().unwrap_or(data)], name)?;
        search = search.groups(&own, &other);
    }
    Ok(others.map_or_else(|| search.of(data), |others| search.between(data, &others)).listed())
}
