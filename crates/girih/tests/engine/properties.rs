//! Random programs, shapes, memory limits and thread counts, against the plain interpreter.

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use girih::internal::Checkpoint;
use girih::{Array, Cancellation, DType, Device, Error, HostArray, Options, Report, Result, Settings, Tier};
use girih_ir::{Op, Program, Rule};

use crate::cluster::pretended;
use crate::generator::Generator;
use crate::nested;

/// Leases pass the projection a little, where a buffer is reused for a smaller tile.
const PEAK_TOLERANCE: f64 = 1.1;

#[test]
fn matrix_programs_agree_with_the_interpreter() {
    let mut coverage = Coverage::default();
    for seed in seeds(0..200) {
        let folder = tempfile::tempdir().unwrap();
        let mut generator = Generator::new(seed, folder.path());
        let (results, fusion) = (generator.results(), generator.below(4) > 0);
        let tier = [Tier::Native, Tier::Interpreter, Tier::Interpreter, Tier::Quick][(seed % 10).min(3) as usize];
        check(
            &format!("seed {seed}"),
            &mut generator,
            &results,
            &[on_host(tier, fusion)],
            folder.path(),
            &mut coverage,
        );
    }
    let Coverage { all, spilled, cut, refused, .. } = coverage;
    assert!(spilled >= all / 20 && cut >= all / 4 && refused <= all / 3, "{spilled}, {cut}, {refused} of {all}");
}

/// The C compiler takes most of the time, so it gets one program in twenty, or in `GIRIH_TEST_NATIVE_EVERY`.
#[test]
fn nested_programs_agree_on_every_tier() {
    let (mut coverage, mut failed) = (Coverage::default(), Vec::new());
    for seed in seeds(0..300) {
        let folder = tempfile::tempdir().unwrap();
        let mut generator = Generator::new(seed, folder.path());
        let results = nested::results(&mut generator);
        let native_every = std::env::var("GIRIH_TEST_NATIVE_EVERY").map_or(20, |every| every.parse().unwrap());
        let tiers =
            [Tier::Interpreter, Tier::Quick, Tier::Native].into_iter().take(2 + usize::from(seed % native_every == 0));
        let variants: Vec<_> = tiers.flat_map(|tier| [on_host(tier, true), on_host(tier, false)]).collect();
        let checked =
            || check(&format!("seed {seed}"), &mut generator, &results, &variants, folder.path(), &mut coverage);
        failed.extend(catch_unwind(AssertUnwindSafe(checked)).is_err().then_some(seed));
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    println!("{coverage:#?}");
    let missing: Vec<_> = expected_kinds().into_iter().filter(|kind| !coverage.reached.contains(kind)).collect();
    assert!(missing.is_empty(), "never reached: {missing:?}");
}

/// Both kinds of program, with the device alone and beside the host, in memory that holds only a few tiles.
#[test]
fn programs_agree_on_opencl() {
    if std::env::var("GIRIH_TEST_WITHOUT").is_ok_and(|missing| missing.split(',').any(|tool| tool == "opencl")) {
        return println!("skipped: random programs on OpenCL");
    }
    let (mut coverage, mut failed) = (Coverage::default(), Vec::new());
    for seed in seeds(0..60) {
        let folder = tempfile::tempdir().unwrap();
        let mut generator = Generator::new(seed, folder.path());
        let results = if seed % 2 == 0 { generator.results() } else { nested::results(&mut generator) };
        let (fusion, device_memory) = (generator.below(4) > 0, generator.pick(&[150_000, 600_000, 100_000_000]));
        let variants = [Device::cpu() + Device::opencl(), Device::opencl()]
            .map(|device| on_host(Tier::Quick, fusion).device(device).device_memory(device_memory));
        let checked =
            || check(&format!("seed {seed}"), &mut generator, &results, &variants, folder.path(), &mut coverage);
        failed.extend(catch_unwind(AssertUnwindSafe(checked)).is_err().then_some(seed));
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(coverage.offloaded >= coverage.all / 2, "{coverage:?}");
}

/// Both kinds of program, with and without shared storage.
#[test]
fn programs_agree_on_a_cluster() {
    let (mut coverage, mut failed) = (Coverage::default(), Vec::new());
    for seed in seeds(0..160) {
        let (folder, shared) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut generator = Generator::new(seed, folder.path());
        let results = if seed % 2 == 0 { generator.results() } else { nested::results(&mut generator) };
        let (slots, small_bytes) = (generator.pick(&[2, 3, 20]), generator.pick(&[64, 1000, 20_000]));
        let base = on_host(Tier::Quick, generator.below(4) > 0);
        let variants =
            [Some(shared.path()), None].map(|shared| base.clone().cluster(pretended(slots, small_bytes, shared)));
        let checked =
            || check(&format!("seed {seed}"), &mut generator, &results, &variants, folder.path(), &mut coverage);
        failed.extend(catch_unwind(AssertUnwindSafe(checked)).is_err().then_some(seed));
        assert!(shared.path().read_dir().unwrap().next().is_none(), "seed {seed} left files behind");
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(coverage.shuffled >= coverage.all / 4, "{coverage:?}");
}

/// Each attempt is stopped a little later than the last, and goes on from what those saved.
#[test]
fn interrupted_programs_resume_to_the_same_bits() {
    let mut resumed = [0, 0];
    for seed in seeds(0..240) {
        let folder = tempfile::tempdir().unwrap();
        let mut generator = Generator::new(seed, folder.path());
        let results = if seed % 3 == 0 { generator.results() } else { nested::results(&mut generator) };
        let (way, mut memory) = (generator.pick(&["compute", "persist", "npy"]), generator.least_limit.max(100_000));
        let run = |options: Options| {
            deliver(&results, way, folder.path(), &on_host(Tier::Quick, seed % 4 > 0).overridden_by(&options))
        };
        let (wanted, whole) = loop {
            match run(Options::new().memory(memory)) {
                Err(Error::MemoryLimit(_)) => memory *= 2,
                outcome => break outcome.unwrap(),
            }
        };
        let mut checkpoint = Checkpoint::open(&folder.path().join("checkpoint")).unwrap();
        checkpoint.thrift = 0.0;
        let options = Options::new().memory(memory).checkpoint(checkpoint.into());
        let attempt = |number: i32| {
            let (cancellation, seconds) = (Cancellation::default(), whole.seconds() / 8.0 * 1.4f64.powi(number));
            let stop = cancellation.clone();
            std::thread::spawn(move || (std::thread::sleep(Duration::from_secs_f64(seconds)), stop.cancel()));
            run(options.clone().threads(1 + number as usize % 3).cancellation(cancellation))
        };
        let finished = (0..).map(attempt).find(|outcome| !matches!(outcome, Err(Error::Cancelled))).unwrap();
        for outcome in [finished, run(options)] {
            let story = format!("seed {seed}, {way} in {memory}\n{}", generator.story.join("\n"));
            let (got, report) = outcome.unwrap_or_else(|error| panic!("{error}\n{story}"));
            assert!(bits(&got) == bits(&wanted) && report.warnings().is_empty(), "{story}");
            assert!(
                report.peak_memory() as f64 <= PEAK_TOLERANCE * memory as f64,
                "held {}, {story}",
                report.peak_memory()
            );
            let measured: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
            for (count, key) in resumed.iter_mut().zip(["resumed_tiles", "resumed_rounds"]) {
                *count += usize::from(measured[key].as_u64() > Some(0));
            }
        }
    }
    assert!(resumed[0] >= 200 && resumed[1] >= 5, "{resumed:?}");
}

/// How many programs ran, spilled, were cut into several tasks, were refused their first limit, used a device, and shuffled tiles; and the kinds of
/// node and of step that they had.
#[derive(Debug, Default)]
struct Coverage {
    all: usize,
    spilled: usize,
    cut: usize,
    refused: usize,
    offloaded: usize,
    shuffled: usize,
    reached: BTreeSet<String>,
}

/// How a plan names its kinds of step, and the rules that fired. Tiling loops is what makes `copy` nodes.
fn plan_words() -> impl Iterator<Item = &'static str> {
    let steps = ["phase 2", "= merge", "by pages", "in place", "in pieces", "spilled"];
    steps.into_iter().chain(Rule::ALL.iter().map(|rule| rule.name()))
}

fn expected_kinds() -> Vec<String> {
    let anywhere = ["write", "fold", "keyed_fold", "append", "scan", "scatter", "While", "If", "sort"];
    let anywhere = anywhere.into_iter().flat_map(|kind| [kind.to_owned(), format!("nested {kind}")]);
    let inside = ["Unary", "Binary", "Select", "Cast", "Reinterpret", "Read", "CheckIndex", "Segment"];
    let outside = ["Constant", "Matmul", "Join", "first_in_block"].into_iter().chain(plan_words()).map(str::to_owned);
    anywhere.chain(inside.map(|kind| format!("nested {kind}"))).chain(outside).collect()
}

impl Coverage {
    fn add_program(&mut self, program: &Program) {
        program.walk(Program::ROOT, &mut |node| {
            let kinds = match &program[node].op {
                Op::Pattern(pattern) => pattern.sinks.iter().map(|sink| sink.kind.name().to_owned()).collect(),
                Op::Named(named, _) => vec![named.name().to_owned()],
                op => vec![format!("{op:?}").chars().take_while(|letter| letter.is_alphabetic()).collect()],
            };
            let place = if program[node].block == Program::ROOT { "" } else { "nested " };
            self.reached.extend(kinds.iter().map(|kind| format!("{place}{kind}")));
        });
    }
}

/// `GIRIH_TEST_SEEDS=start..end` tries other programs.
fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("GIRIH_TEST_SEEDS").map_or(usual, |text| {
        let (start, end) = text.split_once("..").expect("seeds are written as start..end");
        start.parse().unwrap()..end.parse().unwrap()
    })
}

fn on_host(tier: Tier, fusion: bool) -> Options {
    crate::options().device(Device::cpu()).tier(tier).fusion(fusion)
}

fn check(
    name: &str,
    generator: &mut Generator<'_>,
    results: &[Array],
    variants: &[Options],
    folder: &Path,
    coverage: &mut Coverage,
) {
    let first_limit =
        generator.pick(&[100_000, 200_000, 300_000, 500_000, 1_000_000, 1_000_000_000]).max(generator.least_limit);
    let (way, threads) = (generator.pick(&["compute", "persist", "npy", "npy", "csv"]), generator.pick(&[2, 3, 7]));
    let story = format!("{name}, {way} of {results:?}\n{}", generator.story.join("\n"));
    let wanted = girih::internal::interpret(results).unwrap_or_else(|error| panic!("{error}\n{story}"));
    let is_empty = wanted.iter().any(|result| result.shape().contains(&0));
    let way = if is_empty && way == "csv" { "npy" } else { way };
    coverage.add_program(&girih::internal::program(results).unwrap());

    let mut memory = first_limit;
    for (position, base) in variants.iter().enumerate() {
        let run = |memory, threads| deliver(results, way, folder, &base.clone().memory(memory).threads(threads));
        let outcome = loop {
            match run(memory, threads) {
                // A refusal must come from a plan, and not from a lease.
                Err(Error::MemoryLimit(message)) if message.contains("limit is") && memory < 20_000_000 => memory *= 2,
                other => break other,
            }
        };
        let plan = base.clone().memory(memory).scope(|| girih::explain(results));
        let plan = plan.map_or_else(|error| error.to_string(), |plan| plan.to_string());
        let settings = base.clone().memory(memory).scope(Settings::current).unwrap();
        let context = format!("with {settings:?}, {story}\n{plan}");
        let (got, report) = outcome.unwrap_or_else(|error| panic!("{error}\n{context}"));
        assert!(got.iter().zip(&wanted).all(|(got, wanted)| agree(got, wanted)), "a wrong result {context}");
        assert!(
            report.peak_memory() as f64 <= PEAK_TOLERANCE * memory as f64,
            "held {} {context}",
            report.peak_memory()
        );
        assert!(
            report.warnings().iter().all(|warning| warning.contains("no tile fits")),
            "{:?} {context}",
            report.warnings()
        );
        coverage.reached.extend(plan_words().filter(|word| plan.contains(word)).map(str::to_owned));
        if position == variants.len() / 2 {
            let is_repeatable = settings.device() == &Device::cpu();
            assert!(
                !is_repeatable || bits(&got) == bits(&run(memory, 1).unwrap().0),
                "other bits on one thread {context}"
            );
            coverage.offloaded += usize::from(report.tiles().any(|(device, tiles)| device == "opencl" && tiles > 0));
            let measured: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
            coverage.shuffled += usize::from(measured["cluster"]["bytes_shuffled"].as_u64() > Some(0));
            coverage.all += 1;
            coverage.spilled += usize::from(report.bytes_spilled() > 0);
            coverage.cut += usize::from(report.stages().any(|stage| stage.tiles > stage.runs));
            coverage.refused += usize::from(memory > first_limit);
        }
    }
}

fn bits(arrays: &[HostArray]) -> Vec<u64> {
    arrays.iter().flat_map(|array| array.to_vec::<f64>()).map(f64::to_bits).collect()
}

fn agree(got: &HostArray, wanted: &HostArray) -> bool {
    let tolerance = if wanted.dtype() == DType::F32 { 1e-5 } else { 1e-11 };
    let (got, wanted) = (got.to_vec::<f64>(), wanted.to_vec::<f64>());
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs()) || a.is_nan() && b.is_nan();
    got.len() == wanted.len() && got.iter().zip(&wanted).all(is_near)
}

/// Computes `results` in one of the ways that a user can, and fetches them.
fn deliver(results: &[Array], way: &str, folder: &Path, options: &Options) -> Result<(Vec<HostArray>, Report)> {
    let path = |position: usize| folder.join(format!("result{position}.{way}"));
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
