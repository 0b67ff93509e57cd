//! Each template, at sizes that leave ragged tiles, and with a memory that stalls.

use girih_fpga::{Memory, Options};
use girih_tile::DType::{F32, I8, I32};
use girih_tile::{Error, Tile};

use crate::{build, check, lacks_verilator, simulate, size, small};

const HEAD: &str = "parameter %n %d = constant int64 11 %k = constant int64 5
    parameter %x: float32[%n, %d] parameter %c: float32[%k, %d] parameter %v: int32[%n] parameter %b: int8[%n]
    %zero = constant int64 0 %one = constant int64 1 %none = constant float32 0.0 %far = constant float32 inf";

fn text(nodes: &str) -> String {
    let sum = |from: &str, dtype: &str| {
        format!("from [{from}] commutative (%p: {dtype}, %q: {dtype}) {{ %r = add %p, %q yield %r }}")
    };
    format!("{HEAD} {}", nodes.replace("SUM", &sum("%none", "float32")).replace("COUNT", &sum("%zero", "int64")))
}

fn arguments(rows: usize) -> Vec<Tile> {
    let seed = rows as u64;
    vec![
        size(rows),
        small(F32, &[rows, 11], seed),
        small(F32, &[5, 11], 7),
        small(I32, &[rows], seed + 1),
        small(I8, &[rows], seed + 2),
    ]
}

fn narrow() -> Options {
    Options { most_lanes: 4, on_chip_bytes: 12_000, ..Options::default() }
}

fn check_with(nodes: &str, options: &Options) {
    if lacks_verilator() {
        return;
    }
    let built = build(&text(nodes), &arguments(500), options).unwrap();
    let cycles = check(&built, &arguments(500), &Memory::default()) as f64;
    let predicted = built.1.predict(&arguments(500), &Memory::default()).unwrap() as f64;
    for (seed, rows) in [0, 1, 37, 131, 1030].into_iter().enumerate() {
        check(
            &built,
            &arguments(rows),
            &Memory { latency: 1 + 9 * seed as u64, stalls: 0.4, seed: seed as u64, ..Memory::default() },
        );
    }
    assert!((0.8..1.2).contains(&(predicted / cycles)), "{predicted} cycles were predicted, and it took {cycles}");
}

const FOLDS: &str = "%rows, %columns, %all = pattern [%n, %d] (%i, %j) { %e = read %x[%i, %j] %up = less %none, %e
        fold %e kept [0] SUM fold %e kept [1] SUM fold %e if %up kept [] SUM }
    %m = matmul float32 %x, %c transposed
    %g = matmul float32 %x transposed, %x
    yield %rows, %columns, %all, %m, %g";

#[test]
fn folds_and_products() {
    check_with(FOLDS, &narrow());
}

#[test]
fn the_same_without_tiles_or_overlap_on_a_narrow_bus() {
    check_with(FOLDS, &Options { tiling: false, metapipelining: false, bus_bytes: 8, ..narrow() });
}

#[test]
fn nested_patterns_feed_a_keyed_store() {
    let nodes = "%sums = pattern [%n, %d] (%i, %j) { %e = read %x[%i, %j]
        %least, %key = pattern [%k] (%m) {
            %distance = pattern [%d] (%t) { %p = read %x[%i, %t] %q = read %c[%m, %t] %gap = subtract %p, %q
                %square = multiply %gap, %gap fold %square kept [] SUM }
            fold %distance, %m kept [] from [%far, %zero] (%p: float32, %pi, %q: float32, %qi) { %wins = less %q, %p
                %r = select %wins, %q, %p %ri = select %wins, %qi, %pi yield %r, %ri } }
        keyed_fold %e key %key size %k kept [1] SUM }
    %counts, %weights = pattern [%n] (%i) { %e = read %v[%i] %key = cast int64 %e %up = less_equal %zero, %key %w = read %x[%i, %one]
        keyed_fold %one if %up key %key size %k kept [] COUNT keyed_fold %w if %up key %key size %k kept [] SUM }
    yield %sums, %counts, %weights";
    check_with(nodes, &narrow());
}

#[test]
fn independent_nested_patterns_run_in_parallel() {
    let nodes = "%y = pattern [%n] (%i) {
        %sum = pattern [%d] (%j) { %e = read %x[%i, %j] fold %e kept [] SUM }
        %other = pattern [%k, %d] (%m, %j) { %e = read %x[%i, %j] %f = read %c[%m, %j] %g = multiply %e, %f fold %g kept [] SUM }
        %both = subtract %sum, %other write %both } yield %y";
    let design = build(&text(nodes), &arguments(500), &narrow()).unwrap().1.to_string();
    assert!(design.lines().any(|stage| stage.matches("reduction").count() == 2), "{design}");
    check_with(nodes, &narrow());
}

/// This budget leaves a few rows to a tile, which are fewer than a sum's cycles, and fewer still in the last.
#[test]
fn tiles_of_a_few_totals_may_be_ragged() {
    let nodes = "%rows = pattern [%n, %d] (%i, %j) { %e = read %x[%i, %j] fold %e kept [0] SUM } yield %rows";
    let options = Options { most_lanes: 1, on_chip_bytes: 450, ..narrow() };
    let design = build(&text(nodes), &arguments(500), &options).unwrap().1.to_string();
    assert!(design.contains(", 4], 1 lane"), "{design}");
    check_with(nodes, &options);
}

#[test]
fn filters_and_scans() {
    let nodes = "%keep = pattern [%n] (%i) { %e = read %b[%i] %w = cast int64 %e %up = less %zero, %w write %up }
    %count = pattern [%n] (%i) { %up = read %keep[%i] %w = cast int64 %up fold %w kept [] COUNT }
    %items, %places = pattern [%n] (%i) { %up = read %keep[%i] %e = read %b[%i] append %e, %i if %up size %count leading 1 }
    %rows = pattern [%n, %d] (%i, %j) { %up = read %keep[%i] %e = read %x[%i, %j] append %e if %up size %count leading 1 }
    %down, %along = pattern [%n, %d] (%i, %j) { %e = read %x[%i, %j] scan %e axis 0 SUM scan %e axis 1 SUM }
    yield %keep, %items, %places, %rows, %down, %along";
    check_with(nodes, &narrow());
}

const GATHER: &str =
    "%out = pattern [%n] (%i) { %e = read %v[%i] %w = cast int64 %e %at = check_index %w, %k %f = read %c[%at, %one]
        %top = subtract %n, %one %back = subtract %top, %i %g = read %b[%back] %h = cast float32 %g
        %spread = multiply %i, %i %row = remainder %spread, %n %r = read %x[%row, %one]
        %s = add %f, %h %t = add %s, %r write %t }
    %turned = pattern [%d, %n] (%j, %i) { %e = read %x[%i, %j] write %e }
    yield %out, %turned";

#[test]
fn gathers_reversals_and_transposes() {
    if lacks_verilator() {
        return;
    }
    let built = build(&text(GATHER), &arguments(500), &narrow()).unwrap();
    for rows in [0, 1, 37, 530] {
        check(&built, &arguments(rows), &Memory { latency: 5, stalls: 0.3, ..Memory::default() });
    }
    let mut wrong = arguments(3);
    wrong[3] = Tile::from_vec(vec![0, 5, 1], &[3]).unwrap();
    let error = simulate(&built.1, &wrong, &Memory::default()).unwrap_err();
    assert_eq!(error, Error::Index("an index is out of range for an axis of size 5".into()));
}

#[test]
fn what_cannot_be_built_is_named() {
    let refusal =
        |nodes: &str, options: &Options| build(&text(nodes), &arguments(9), options).err().unwrap().to_string();
    let map = "%y = pattern [%n] (%i) { %e = read %x[%i, %one] %f = exp %e write %f } yield %y";
    assert_eq!(refusal(map, &narrow()), "there is no hardware template for `exp`");
    assert!(refusal(&map.replace("exp", "cast float16"), &narrow()).contains("float16"));
    assert!(refusal("%y = sort %v yield %y", &narrow()).contains("`sort`"));
    assert!(refusal(FOLDS, &Options { on_chip_bytes: 16, ..narrow() }).contains("its budget is 16"));
}
