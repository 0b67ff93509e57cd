//! How often plans read their inputs, and what they keep.

use std::time::Duration;

use girih::patterns::{group_by, map, until_converged, while_loop};
use girih::{Array, Cancellation, DType, Error, Report, linalg};
use tempfile::TempDir;

use crate::{options, through_file};

const MB: usize = 1_000_000;

fn waves(rows: usize, columns: usize) -> Array {
    (Array::arange(0, (rows * columns) as u64, 1) % 1009 * 0.37).sin().reshape(&[rows as isize, columns as isize])
}

/// A folder, and a matrix in a file there.
fn file(rows: usize, columns: usize, extension: &str) -> (TempDir, Array) {
    let folder = tempfile::tempdir().unwrap();
    let array = through_file(&folder.path().join(format!("x.{extension}")), &waves(rows, columns));
    (folder, array)
}

fn report(memory: usize, results: &[Array]) -> Report {
    let (results, report) = girih::measure(|| options().memory(memory).scope(|| girih::compute(results)));
    results.unwrap();
    assert!(report.peak_memory() <= memory as u64);
    report
}

/// How many times the run read the file, to the nearest tenth.
fn passes(report: &Report, file: &Array) -> f64 {
    (10.0 * report.bytes_read() as f64 / file.file_info().unwrap().bytes as f64).round() / 10.0
}

#[test]
fn producers_and_consumers_of_a_product_add_no_pass() {
    let (_folder, x) = file(60_000, 40, "npy");
    let weights = Array::from(waves(40, 24).compute().unwrap());
    let wrapped = |x: &Array| ((x * 3.0 - 1.0).tanh().matmul(&weights) + 0.5).maximum(0.0).max(1).square().sum(..);
    for result in [x.matmul(&weights).sum(..), wrapped(&x)] {
        assert_eq!(options().memory(4 * MB).scope(|| girih::explain(&[&result])).unwrap().loops(), 1);
        let report = report(4 * MB, &[result]);
        assert_eq!((passes(&report, &x), report.bytes_spilled(), report.stages().count()), (1.0, 0, 1));
    }
    let tiled = options().memory(4 * MB).scope(|| wrapped(&x).compute()).unwrap().to_vec::<f64>()[0];
    let plain = girih::internal::interpret(&[wrapped(&x)]).unwrap()[0].to_vec::<f64>()[0];
    assert!((tiled / plain - 1.0).abs() < 1e-12);
}

#[test]
fn all_consumers_of_a_file_share_a_pass() {
    let (_folder, x) = file(60_000, 40, "npy");
    let all = [x.mean(0), x.var(0, 1.0), x.max(..), x.sum(1), linalg::gram(&x), x.matmul(waves(40, 2))];
    assert_eq!(passes(&report(8 * MB, &all), &x), 1.0);
    let by_row = &x / x.square().sum(1).sqrt().expand_dims(1);
    assert_eq!(passes(&report(4 * MB, &[linalg::gram(&by_row)]), &x), 1.0);
    let by_column = (&x - x.mean(0)) / x.std(0, 0.0);
    assert_eq!(passes(&report(4 * MB, &[linalg::gram(&by_column)]), &x), 2.0);
}

#[test]
fn a_long_scan_waits_for_what_a_short_one_makes_ready() {
    let (_folder, x) = file(60_000, 40, "npy");
    let shifted = &x - x.at(..100).mean(0);
    assert_eq!(passes(&report(4 * MB, &[x.max(0), linalg::gram(&shifted)]), &x), 1.0);
}

#[test]
fn a_vector_reshaped_to_long_rows_still_streams() {
    let folder = tempfile::tempdir().unwrap();
    let vector = through_file(&folder.path().join("v.npy"), &(waves(1_000_000, 1) * 4.0).round().squeeze(1));
    let gram = linalg::gram_rows(&vector.reshape(&[5, -1]));
    let wanted = girih::internal::interpret(&[&gram]).unwrap()[0].to_vec::<f64>();
    assert_eq!(options().memory(MB).scope(|| gram.compute()).unwrap().to_vec::<f64>(), wanted);
    assert!(girih::last_run().unwrap().bytes_read() < 9 * MB as u64);
}

#[test]
fn what_is_cheap_to_recompute_costs_no_pass_of_its_own() {
    let (_folder, x) = file(60_000, 40, "npy");
    let lengths = x.square().sum(1).expand_dims(1);
    let scaled = &x / lengths;
    assert_eq!(passes(&report(4 * MB, &[(&scaled - scaled.mean(0)).max(0)]), &x), 2.0);
}

#[test]
fn a_long_chain_of_passes_keeps_checkpoints() {
    let round = |x: Array, _| {
        let x = &x / x.abs().sum(0);
        &x / x.abs().sum(1).expand_dims(1)
    };
    let start = Array::from(waves(20_000, 50).compute().unwrap());
    let plan = |rounds| {
        options().memory(1000 * MB).scope(|| girih::explain(&[(0..rounds).fold(start.clone(), round).sum(..)]))
    };
    let (short, long) = (plan(1).unwrap(), plan(30).unwrap());
    assert!(long.loops() <= 3 * 30 && long.flops() < 2.0 * 30.0 * short.flops(), "{long}");
}

#[test]
fn many_parts_are_joined_in_one_pass() {
    let (_folder, x) = file(60_000, 40, "npy");
    let parts: Vec<_> = (0..300).rev().map(|part| x.at(part * 200..(part + 1) * 200)).collect();
    for joined in [Array::concat(&parts, 0), Array::stack(&parts, 0)] {
        let weighted = (joined.square() * 2.0).sum(..);
        assert_eq!(passes(&report(4 * MB, std::slice::from_ref(&weighted)), &x), 1.0);
        let [got, wanted] = [weighted, x.square().sum(..) * 2.0].map(|sum| sum.compute().unwrap().to_vec::<f64>()[0]);
        assert!((got / wanted - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_chain_of_distant_lags_does_not_multiply_its_reads() {
    let (_folder, x) = file(1 << 20, 1, "npy");
    let lagged = (0..14).fold(x.squeeze(1), |x, round| x.at(20_000 + round..) - x.at(..-20_000 - round));
    assert!(passes(&report(4 * MB, &[lagged.abs().max(..)]), &x) < 100.0);
}

#[test]
fn a_text_file_is_parsed_once() {
    let (folder, x) = file(20_000, 20, "csv");
    options().memory(2 * MB).scope(|| girih::save(folder.path().join("turned.csv"), &x.transpose())).unwrap();
    assert_eq!(girih::last_run().unwrap().bytes_spilled(), 20_000 * 20 * 8);
    let report = report(2 * MB, &[linalg::gram(&(&x - x.mean(0)))]);
    let reread = 2 * report.bytes_spilled();
    assert!(reread > 0 && ((report.bytes_read() - reread) as f64) < 1.2 * x.file_info().unwrap().bytes as f64);
}

#[test]
fn a_loop_reads_a_file_once_a_round_or_keeps_it() {
    let (_folder, x) = file(60_000, 20, "npy");
    let step = |(means, round): (Array, Array)| {
        let nearest = map(&x, |row| map(&means, |mean| (&row - mean).square().sum(..)).argmin(..));
        (group_by(nearest, &x, 3).mean(), round + 1)
    };
    let means = [while_loop((x.at(..3), 0), |(_, round)| round.less(5), step).0];
    assert_eq!(passes(&report(4 * MB, &means), &x), 5.0);
    assert_eq!(passes(&report(40 * MB, &means), &x), 1.0);
}

#[test]
fn a_symmetric_product_costs_half_whatever_consumes_it() {
    let x = Array::from(waves(3000, 500).compute().unwrap());
    let flops = |result: Array| options().memory(8 * MB).scope(|| girih::explain(&[result])).unwrap().flops();
    let (half, whole) = (flops(linalg::gram_rows(&x).greater(0.5).sum(1)), 2.0 * 3000.0 * 3000.0 * 500.0);
    assert!((0.45..0.6).contains(&(half / whole)), "{}", half / whole);
}

#[test]
fn a_costly_intermediate_is_spilled_and_leaves_nothing() {
    let (folder, x) = file(1500, 600, "npy");
    let spills = tempfile::tempdir_in(&folder).unwrap();
    let twice = |x: &Array| linalg::gram_rows(x).matmul(linalg::gram_rows(x) + 1.0).sum(0);
    let (tight, report) =
        girih::measure(|| options().memory(6 * MB).spill_dir(spills.path()).scope(|| twice(&x).compute()));
    assert!(report.bytes_spilled() >= 1500 * 1500 * 8 && report.peak_memory() <= 6 * MB as u64);
    assert_eq!(std::fs::read_dir(&spills).unwrap().count(), 0);
    let (tight, roomy) =
        (tight.unwrap().to_vec::<f64>(), options().scope(|| twice(&x).compute()).unwrap().to_vec::<f64>());
    let largest = roomy.iter().fold(0.0f64, |largest, value| largest.max(value.abs()));
    assert!(tight.iter().zip(&roomy).all(|(a, b)| (a - b).abs() < 1e-11 * largest));

    let missing = options().memory(6 * MB).spill_dir(folder.path().join("missing")).scope(|| twice(&x).compute());
    assert!(missing.unwrap_err().to_string().contains("spill_dir"));
}

#[test]
fn what_cannot_fit_is_refused_with_its_size() {
    let refusal = |result: Array| match options().memory(MB).scope(|| result.compute()) {
        Err(Error::MemoryLimit(message)) => message,
        other => panic!("{other:?}"),
    };
    let huge = refusal(Array::ones(&[1 << 20, 1 << 20], DType::F64));
    assert!(huge.contains("8.80 TB") && huge.contains("save"), "{huge}");
    let plan = options().memory(MB).scope(|| girih::explain(&[Array::ones(&[1 << 20, 1 << 20], DType::F64)])).unwrap();
    assert!(plan.peak_memory() <= MB as u64 && plan.to_string().contains(huge.rsplit_once(" to ").unwrap().0));
    // The operand alone is too large, but the size that is named is enough for every step.
    let values = linalg::eigh(&Array::eye(400, 400, 0, DType::F64)).0;
    let message = refusal(values.clone());
    assert!(message.contains("eigendecomposition"), "{message}");
    let mut enough = options();
    enough.set("memory", message.split("at least ").nth(1).unwrap().split(" of").next().unwrap()).unwrap();
    assert_eq!(enough.scope(|| values.compute()).unwrap().to_vec::<f64>(), [1.0; 400]);
}

#[test]
fn plans_and_task_names_repeat() {
    let (_folder, x) = file(40_000, 31, "npy");
    let run = |scale: f64, threads| {
        options().memory(5 * MB).threads(threads).scope(|| (&x * scale).sum(0).compute()).unwrap();
        let report = girih::last_run().unwrap();
        let names =
            report.to_json().lines().filter(|line| line.contains("\"id\"")).map(str::to_owned).collect::<Vec<_>>();
        (report.plans(), names)
    };
    let ((_, first), (plans, again), (other_plans, other)) = (run(2.5, 1), run(2.5, 3), run(3.5, 3));
    assert!(first.len() > 1 && first == again && first.len() == other.len() && first != other);
    assert_eq!((plans, other_plans), (0, 0));
}

#[test]
fn endless_work_can_be_cancelled() {
    let flipping = until_converged(Array::ones(&[3], DType::F64), 0.0, usize::MAX, |x| -x);
    let long = waves(1 << 24, 1 << 24).sum(..);
    let endless_body = map(waves(2, 1), |row| while_loop(row.at(0).abs(), |x| x.greater(-1.0), |x| x + 1.0));
    for result in [flipping, long, endless_body] {
        let cancellation = Cancellation::default();
        let flag = cancellation.clone();
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(400));
            flag.cancel();
        });
        assert_eq!(options().cancellation(cancellation).scope(|| result.compute()).unwrap_err(), Error::Cancelled);
    }
}
