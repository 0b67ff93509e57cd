//! Oclgrind simulates each thread, and so sees races, stray accesses and which addresses a warp asks for together.
//!
//! It takes the place of the OpenCL library, so each test runs its work in a child process. `GIRIH_TEST_OCLGRIND` names
//! its `liboclgrind-rt.so`.

use std::process::Command;

use girih_tile::DType::{F32, F64, I32};

use super::cases::{KINDS, named};
use super::products::{Product, check_sparse_rows};
use super::{AMPLE_ROOM, COLUMNS, ROWS, faults, gpu, lacks, test_name, transfers, with_room};
use crate::case::{Arrangement, Case};
use crate::{assert_agree, run};

const IS_CHILD: &str = "GIRIH_TEST_IS_CHILD";

fn is_child() -> bool {
    std::env::var_os(IS_CHILD).is_some()
}

/// Runs the calling test again as a child, which does only `work`. Gives whether that passed and its standard error,
/// where Oclgrind complains; or nothing, in the child and without Oclgrind.
fn simulate(settings: &[(&str, &str)], work: impl FnOnce()) -> Option<(bool, String)> {
    if is_child() {
        assert!(gpu().description().driver.contains("Oclgrind"));
        work();
    }
    if is_child() || lacks("oclgrind") {
        return None;
    }
    let library = std::env::var("GIRIH_TEST_OCLGRIND").unwrap_or("/usr/lib/oclgrind/liboclgrind-rt.so".into());
    assert!(std::fs::exists(&library).unwrap(), "install Oclgrind, or list `oclgrind` in GIRIH_TEST_WITHOUT");
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args([&test_name(), "--exact", "--nocapture"]).envs(settings.iter().copied());
    child.envs([(IS_CHILD, "1"), ("OPENCL_DYLIB_PATH", &library), ("GIRIH_TEST_DEVICE", "opencl:0")]);
    let output = child.envs([("OCLGRIND_CHECK_API", "1"), ("OCLGRIND_MAX_ERRORS", "20")]).output().unwrap();
    let has_passed = output.status.success() && String::from_utf8_lossy(&output.stdout).contains(" 1 passed");
    Some((has_passed, String::from_utf8_lossy(&output.stderr).into()))
}

const RACES: (&str, &str) = ("OCLGRIND_DATA_RACES", "1");

fn assert_no_complaint(settings: &[(&str, &str)], work: impl FnOnce()) {
    if let Some((has_passed, complaints)) = simulate(settings, work) {
        // Its compiler counts warnings aloud even when told not to give them.
        assert!(has_passed && complaints.lines().all(|line| line.ends_with(" generated.")), "{complaints}");
    }
}

fn check_once(pattern: &str, sizes: [i64; 3], arrangement: Arrangement, room: usize) {
    let case = Case::new(pattern, sizes, arrangement);
    let tiers = with_room(&case, room);
    let [found, expected] = [Some(&*tiers[0]), None].map(|tier| run(&case, tier, &[case.domain()]).unwrap());
    assert_agree(&found, &expected, || pattern.into());
}

/// With 64 rows, a matrix ends where its block of memory does. It fills neither its last group nor its last patch.
const SIZES: [i64; 3] = [64, 19, 9];

#[test]
fn no_sweep_races_or_strays() {
    assert_no_complaint(&[RACES], || {
        KINDS.iter().for_each(|&(name, arrangement, _)| check_once(named(name), SIZES, arrangement, AMPLE_ROOM));
        // Several launches, small teams, whole groups as teams, several strips, and many parts.
        check_once(named("scratch"), [320, 9, 9], ROWS, 0);
        check_once(named("row sums"), [704, 9, 9], ROWS, AMPLE_ROOM);
        check_once(named("row sums"), [1, 8256, 9], ROWS, AMPLE_ROOM);
        check_once(named("nearest centre"), [8, 64, 96], ROWS, AMPLE_ROOM);
        check_once(named("total variance"), [320, 27, 9], ROWS, AMPLE_ROOM);
    });
}

/// So many groups would take minutes. Only the first and the last of each sweep run, so the results mean nothing.
#[test]
fn offsets_do_not_race_from_one_round_to_the_next() {
    assert_no_complaint(&[RACES, ("OCLGRIND_QUICK", "1")], || {
        let case = Case::new(named("filter"), [257, 256, 9], ROWS);
        run(&case, Some(&*with_room(&case, AMPLE_ROOM)[0]), &[case.domain()]).unwrap();
    });
}

#[test]
fn no_sweep_races_or_strays_after_a_fault() {
    assert_no_complaint(&[RACES], faults::check_faults);
}

#[test]
fn no_product_or_tool_races_or_strays() {
    assert_no_complaint(&[RACES], || {
        Product { adds: true, ..Product::new([F64; 2], [72, 20, 8]) }.check();
        Product { layouts: [COLUMNS; 2], ..Product::new([F32; 2], [8, 24, 72]) }.check();
        for dtypes in [[F32; 2], [F32, F64], [F64; 2]] {
            Product { is_symmetric: true, ..Product::new(dtypes, [8, 520, 8]) }.check();
        }
        Product { is_symmetric: true, ..Product::new([F64; 2], [72, 4, 72]) }.check();
        [3, 16].into_iter().for_each(|columns| check_sparse_rows([I32, F32], columns));
        transfers::check_fills();
    });
}

/// Spoils a kernel through the preprocessor.
fn assert_complaint(definition: &str, complaint: &str) {
    let work = || check_once(named("transpose"), SIZES, ROWS, AMPLE_ROOM);
    if let Some((_, complaints)) = simulate(&[RACES, ("OCLGRIND_BUILD_OPTIONS", definition)], work) {
        assert!(complaints.contains(complaint), "{complaints}");
    }
}

#[test]
fn a_kernel_without_its_barriers_is_seen_to_race() {
    assert_complaint("-Dbarrier(flags)=", "data race");
}

#[test]
fn a_kernel_with_the_wrong_threads_is_seen_to_stray() {
    assert_complaint("-Dget_local_id(axis)=(get_local_id(axis)+256)", "Invalid write");
}

fn build_plugin() -> &'static str {
    const PLUGIN: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/sectors.so");
    if !is_child() {
        let source = std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/tests/compiled/gpu/sectors.cpp";
        let mut compiler = Command::new(std::env::var("CXX").unwrap_or("c++".into()));
        let options = ["-std=c++17", "-O1", "-shared", "-fPIC", "-fno-rtti", "-DCL_TARGET_OPENCL_VERSION=300"];
        assert!(compiler.args(options).args([source.as_str(), "-o", PLUGIN, "-loclgrind"]).status().unwrap().success());
    }
    PLUGIN
}

#[test]
fn adjacent_threads_read_adjacent_memory() {
    if lacks("oclgrind") {
        return;
    }
    const CONTROL: &str = "diagonal";
    let mut cases = vec![(CONTROL, ROWS, [64, 64, 9])];
    for name in ["row sums", "column sums", "total", "matrix by vector", "transpose"] {
        cases.extend([(name, ROWS, [32, 512, 9]), (name, COLUMNS, [512, 32, 9])]);
        cases.extend([(name, ROWS, [512, 32, 9]), (name, COLUMNS, [32, 512, 9])]);
    }
    let work = || {
        let strided = "%r = pattern [%n] (%i) { %e = read %x[%i, %i] write %e }";
        for &(name, arrangement, sizes) in &cases {
            eprintln!("case");
            let pattern = if name == CONTROL { strided } else { named(name) };
            check_once(pattern, sizes, arrangement, AMPLE_ROOM);
        }
    };
    let Some((has_passed, log)) = simulate(&[("OCLGRIND_PLUGINS", build_plugin())], work) else { return };
    assert!(has_passed && log.matches("case\n").count() == cases.len(), "{log}");
    for ((name, arrangement, sizes), kernels) in cases.iter().zip(log.split("case\n").skip(1)) {
        // The first sweep is the one that reads the matrix.
        let first = kernels.lines().find_map(|line| line.strip_prefix("traffic ")).unwrap();
        let numbers: Vec<f64> = first.split(' ').map(|word| word.parse().unwrap()).collect();
        let [loads, stores] = [numbers[1] / numbers[0], numbers[3] / numbers[2]];
        println!(
            "{name}, {arrangement:?} {:?}: bytes moved for each one loaded {loads:.2}, stored {stores:.2}",
            &sizes[..2]
        );
        assert!(if *name == CONTROL { loads == 8.0 } else { loads <= 1.1 }, "{name}: {loads}");
        assert!(*name != "transpose" || stores <= 1.1, "{name}: {stores}");
    }
}
