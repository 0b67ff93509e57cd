//! Random programs, shapes, memory limits and thread counts, against the plain interpreter.

use std::ops::Range;
use std::path::Path;

use girih::{Array, DType, Error, HostArray, Options, Report, Result, Tier};

use crate::generator::Generator;

/// Leases pass the projection a little, where a buffer is reused for a smaller tile.
const PEAK_TOLERANCE: f64 = 1.1;

#[test]
fn interpreted_tiles_agree_with_the_interpreter() {
    let Coverage { all, spilled, cut, refused } = check_seeds(0..200, Tier::Interpreter);
    assert!(spilled >= all / 20 && cut >= all / 4 && refused <= all / 3, "{spilled}, {cut}, {refused} of {all}");
}

#[test]
fn compiled_tiles_agree_with_the_interpreter() {
    let coverage = check_seeds(1_000_000..1_000_030, Tier::Native);
    assert!(coverage.cut >= coverage.all / 6, "{coverage:?}");
}

/// How many programs ran, spilled, were cut into several tasks, and were refused their first limit.
#[derive(Debug, Default)]
struct Coverage {
    all: usize,
    spilled: usize,
    cut: usize,
    refused: usize,
}

/// `GIRIH_TEST_SEEDS=start..end` tries other programs.
fn check_seeds(seeds: Range<u64>, tier: Tier) -> Coverage {
    let chosen = std::env::var("GIRIH_TEST_SEEDS").ok().map(|text| {
        let (start, end) = text.split_once("..").expect("seeds are written as start..end");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let mut coverage = Coverage::default();
    chosen.unwrap_or(seeds).for_each(|seed| check(seed, tier, &mut coverage));
    coverage
}

fn check(seed: u64, tier: Tier, coverage: &mut Coverage) {
    let folder = tempfile::tempdir().unwrap();
    let mut generator = Generator::new(seed, folder.path());
    let results = generator.results();
    let wanted = girih::internal::interpret(&results).unwrap();

    let first_limit = generator.pick(&[100_000, 200_000, 300_000, 500_000, 1_000_000, 1_000_000_000]);
    let way = generator.pick(&["compute", "persist", "npy", "npy", "csv"]);
    let base = crate::options().tier(tier).fusion(generator.below(4) > 0);
    let threads = generator.pick(&[2, 3, 7]);
    let context = format!("seed {seed}, {way} of {results:?}, {base:?}\n{}", generator.story.join("\n"));
    let run = |memory, threads| deliver(&results, way, folder.path(), &base.clone().memory(memory).threads(threads));

    let mut memory = first_limit;
    let (got, report) = loop {
        match run(memory, threads) {
            // A refusal must come from the plan, before any work.
            Err(Error::MemoryLimit(message)) if message.contains("limit is") && memory < 20_000_000 => memory *= 2,
            other => break other.unwrap_or_else(|error| panic!("{error}\nin {memory} bytes, {context}")),
        }
    };
    let plan = base.clone().memory(memory).scope(|| girih::explain(&results));
    let context = format!(
        "in {memory} bytes, {context}\n{}",
        plan.map_or_else(|error| error.to_string(), |plan| plan.to_string())
    );
    for (got, wanted) in got.iter().zip(&wanted) {
        let tolerance = if wanted.dtype() == DType::F32 { 1e-5 } else { 1e-11 };
        let (got, wanted) = (got.to_vec::<f64>(), wanted.to_vec::<f64>());
        let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs()) || a.is_nan() && b.is_nan();
        assert!(got.len() == wanted.len() && got.iter().zip(&wanted).all(agree), "a wrong result {context}");
    }
    assert!(report.peak_memory() as f64 <= PEAK_TOLERANCE * memory as f64, "held {} {context}", report.peak_memory());
    let bits =
        |arrays: &[HostArray]| arrays.iter().flat_map(|a| a.to_vec::<f64>()).map(f64::to_bits).collect::<Vec<_>>();
    assert!(bits(&got) == bits(&run(memory, 1).unwrap().0), "other bits on one thread {context}");

    coverage.all += 1;
    coverage.spilled += usize::from(report.bytes_spilled() > 0);
    coverage.cut += usize::from(report.stages().any(|stage| stage.tiles > stage.runs));
    coverage.refused += usize::from(memory > first_limit);
}

/// Computes `results` in one of the ways that a user can, and fetches them.
fn deliver(results: &[Array], way: &str, folder: &Path, options: &Options) -> Result<(Vec<HostArray>, Report)> {
    let is_empty = results.iter().any(|result| result.shape().unwrap().contains(&0));
    let extension = if is_empty { "npy" } else { way };
    let path = |position: usize| folder.join(format!("result{position}.{extension}"));
    let (delivered, report) = girih::measure(|| match way {
        "compute" => Ok(options.scope(|| girih::compute(results))?.into_iter().map(Array::from).collect()),
        "persist" => options.scope(|| girih::persist(results)),
        _ => {
            let outputs: Vec<_> =
                results.iter().enumerate().map(|(position, result)| (path(position), result)).collect();
            options.scope(|| girih::save_all(&outputs))?;
            outputs.iter().map(|(path, _)| girih::OpenOptions::new().header(false).open(path)).collect()
        }
    });
    Ok((girih::internal::interpret(&delivered?)?, report))
}
