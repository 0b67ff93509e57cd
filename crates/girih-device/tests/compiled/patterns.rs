//! Each kind of kernel gives what the interpreter does.

use std::sync::Arc;

use girih_device::Specialisation;
use girih_tile::Order;

use crate::case::{Arrangement, COMMON, Case};
use crate::{check, compile, run};

const ROWS: Arrangement = Arrangement::Dense(Order::RowMajor);
const COLUMNS: Arrangement = Arrangement::Dense(Order::ColumnMajor);
/// Around the number of lanes, and around the length up to which nested arrays are local.
const SIZES: [[i64; 3]; 6] = [[7, 70, 5], [37, 5, 16], [20, 16, 6], [3, 1, 5], [4, 0, 5], [0, 3, 5]];

/// Compiles once, with these inputs' unit axes and no sizes, and tries every size.
fn check_any_size(pattern: &str, arrangement: Arrangement) {
    let first = Case::new(pattern, SIZES[0], arrangement);
    let compiled = compile(&first, &Specialisation { scalars: Vec::new(), ..first.offer() }).unwrap();
    SIZES.iter().for_each(|&sizes| check(&Case::new(pattern, sizes, arrangement), &compiled));
}

fn check_specialised(pattern: &str, sizes: [i64; 3]) {
    let case = Case::new(pattern, sizes, ROWS);
    check(&case, &compile(&case, &case.offer()).unwrap());
}

#[test]
fn common_kernels() {
    COMMON.iter().for_each(|(_, pattern)| check_any_size(pattern, ROWS));
}

#[test]
fn known_extents_are_unrolled_or_cut_into_lanes() {
    let (_, nearest) = COMMON.iter().find(|(name, _)| *name == "nearest centre").unwrap();
    for sizes in [[41, 5, 16], [9, 32, 16], [9, 27, 7], [9, 7, 43], [9, 0, 1], [21, 131, 15], [9, 1030, 6]] {
        check_specialised(nearest, sizes);
    }
}

#[test]
fn strands_take_each_index_once() {
    let patterns = [
        "%r = pattern [%n] (%i) { %e = read %keys[%i] %e = add %e, %i write %e }",
        "%r = pattern [%n] (%i) { %e = read %keys[%i] %e = add %e, %i fold %e kept [] COUNT }",
        "%r = pattern [%n] (%i) { %e = read %y[%i, %zero] %e = exp %e %f = cast int64 %e fold %f kept [] COUNT }",
        "%r, %s = pattern [%n] (%i) { %e = read %keys[%i] %e = cast float64 %e fold %e, %i kept [] FIRST_LEAST }",
        "%r = pattern [%n] (%i) { %e = read %keys[%i] %e = multiply %e, %i fold %e kept [] LATEST }",
        "%r = pattern [%n, %d] (%i, %j) { %e = read %x[%i, %j] write %e }",
        "%r = pattern [%n, %d] (%i, %j) { %e = read %cube[%zero, %i, %j] %e = cast int64 %e %e = add %e, %i fold %e kept [1] COUNT }",
        "%r, %s = pattern [%n, %d] (%i, %j) { %e = read %cube[%zero, %i, %j] %e = cast int64 %e %e = add %e, %j
            fold %e kept [0] COUNT fold %e kept [] COUNT }",
    ];
    for pattern in patterns {
        let first = Case::new(pattern, SIZES[0], ROWS);
        let compiled = compile(&first, &Specialisation { scalars: Vec::new(), ..first.offer() }).unwrap();
        for sizes in [[8192, 1, 5], [9001, 2, 5], [63, 19, 5], [64, 19, 5], [77, 40, 5], [3, 8192, 5], [5, 9001, 5]] {
            check(&Case::new(pattern, sizes, ROWS), &compiled);
        }
    }
}

#[test]
fn rows_that_go_past_the_cache_are_jammed_at_any_alignment() {
    let patterns = [
        "%r = pattern [%n, %d] (%i, %j) { %e = read %y[%i, %j] %f = read %w[%j] %e = add %e, %f write %e }",
        "%r = pattern [%n, %d] (%i, %j) { %z = read %y[%i, %zero] %z = floor %z %z = exp %z %z = floor %z
            %e = read %y[%i, %j] %e = add %e, %z write %e }",
        "%r, %s = pattern [%n, %d] (%i, %j) { %e = read %y[%i, %j] %f = read %x[%i, %j] %g = read %h[%i, %j]
            %c = read %cube[%zero, %i, %j] %c = cast float64 %c %g = cast float32 %g
            %e = add %e, %c %f = add %f, %g write %e write %f }",
    ];
    for pattern in patterns {
        let first = Case::new(pattern, SIZES[0], ROWS);
        let offer = Specialisation { scalars: Vec::new(), streams_outputs: true, ..first.offer() };
        let compiled = compile(&first, &offer).unwrap();
        for sizes in [[3, 5, 5], [9, 33, 5], [8, 512, 5], [37, 601, 5], [6, 1030, 5]] {
            check(&Case::new(pattern, sizes, ROWS), &compiled);
        }
    }
}

#[test]
fn many_sinks_share_a_loop_in_any_layout() {
    let pattern = "%r1, %r2, %r3, %r4, %r5, %r6, %r7, %r8, %r9 = pattern [%n, %d] (%i, %j) {
        %e = read %x[%i, %j] %f = read %y[%i, %j] %g = read %m[%j] %key = read %keys[%i] %big = less %g, %e
        write %big fold %f kept [0] SUM fold %f if %big kept [1] SUM fold %e, %i kept [] ARGMIN
        fold %f kept [0, 1] SUM fold %one if %big kept [] COUNT
        keyed_fold %f key %key size %k kept [] SUM keyed_fold %f key %key size %k kept [1] SUM }";
    [ROWS, COLUMNS, Arrangement::Awkward].into_iter().for_each(|arrangement| check_any_size(pattern, arrangement));
}

#[test]
fn folds_that_do_not_commute_keep_their_order() {
    let pattern = |kept: &str| {
        format!(
            "%r, %s = pattern [%k, %n, %d] (%h, %i, %j) {{
                %e = read %cube[%h, %i, %j] %e = cast int64 %e %at = multiply %i, %j %at = add %at, %h
                %e = multiply %e, %at %small = less %at, %k
                fold %e if %small kept [{kept}] LATEST fold %e kept [0, 2] LATEST }}"
        )
    };
    ["", "0"].into_iter().for_each(|kept| check_any_size(&pattern(kept), COLUMNS));
}

#[test]
fn a_key_is_tested_only_where_its_guard_holds() {
    let pattern = "%r, %s = pattern [%n, %d] (%i, %j) {
        %key = read %keys[%i] %key = subtract %key, %one %valid = less_equal %zero, %key %f = read %y[%i, %j]
        %column = remainder %j, %k
        keyed_fold %f if %valid key %key size %k kept [1] SUM keyed_fold %one key %column size %k kept [0] COUNT }";
    check_any_size(pattern, ROWS);
}

#[test]
fn a_domain_of_no_axes_runs_once() {
    check_any_size(
        "%r, %s = pattern [] {
            %sum = pattern [%n, %d] (%i, %j) { %f = read %y[%i, %j] fold %f kept [] SUM }
            %same = pattern [] { write %sum }
            write %same fold %sum kept [] SUM }",
        COLUMNS,
    );
}

#[test]
fn nested_patterns_make_arrays() {
    let pattern = "%r = pattern [%n, %d] (%i, %j) {
        %row, %prefixes, %latest, %counts = pattern [%d] (%p) {
            %f = read %y[%i, %p] %big = less %nil, %f %key = remainder %p, %k
            write %f scan %f if %big axis 0 SUM fold %p if %big kept [] LATEST
            keyed_fold %f key %key size %k kept [] SUM }
        %sums, %grid = pattern [%k, %d] (%q, %p) {
            %e = read %c[%q, %p] %f = cast float64 %e fold %f kept [1] SUM scan %f axis 0 SUM }
        %moved, %added = pattern [%k] (%q) {
            %f = read %counts[%q] %to = remainder %q, %d %big = less %nil, %f
            scatter %f if %big into %row[%to]
            scatter %f into %row[%latest] combining (%a: float64, %b: float64) { %a = subtract %a, %b yield %a } }
        %v1 = read %prefixes[%j] %v2 = read %sums[%j] %v3 = read %grid[%one, %j] %v4 = read %moved[%j]
        %v5 = read %added[%j] %v = multiply %v1, %v2 %v = add %v, %v3 %v = subtract %v, %v4 %v = add %v, %v5
        write %v }";
    check_any_size(pattern, ROWS);
    check_specialised(pattern, [6, 11, 5]);
}

#[test]
fn branches_and_loops_carry_scalars_and_arrays() {
    check_any_size(
        "%r, %s = pattern [%n, %d] (%i, %j) {
            %rounds = read %keys[%i] %go = less %zero, %rounds
            %row = pattern [%d] (%p) { %e = read %x[%i, %p] write %e }
            %start = if %go { yield %m } else { yield %row }
            %older, %newer, %left, %right = while %go from [%start, %row, %rounds, %zero]
                (%u: float32[%d], %v: float32[%d], %a, %b) {
                %sum = pattern [%d] (%p) { %e = read %u[%p] %f = read %v[%p] %g = add %e, %f write %g }
                %next = add %b, %one %again = less %next, %rounds
                yield %again, %sum, %u, %b, %next }
            %e = read %older[%j] %f = read %newer[%j] %big = less %e, %f
            %g = if %big { %g = subtract %f, %e yield %g } else { yield %e }
            write %g, %left }",
        Arrangement::Awkward,
    );
}

#[test]
fn gathers_and_segments() {
    check_any_size(
        "%r = pattern [%n] (%i) {
            %key = read %keys[%i] %back = not %key %row = check_index %back, %k
            %offsets = pattern [%k] (%q) { %at = multiply %q, %q %at = minimum %at, %d write %at }
            %segment = remainder %key, %one %segment = add %segment, %one
            %next = add %segment, %one %start = read %offsets[%segment] %end = read %offsets[%next]
            %length = segment %start, %end, %d
            %sum = pattern [%length] (%p) { %at = add %start, %p %e = read %c[%row, %at] fold %e kept [] SUM32 }
            write %sum }",
        ROWS,
    );
}

#[test]
fn a_body_can_sort() {
    for (order, dtype) in [("sort", "float32"), ("sort_descending", "float16"), ("sort_descending", "int8")] {
        // Quotients are NaN, infinite and zeros of both signs, and many are equal.
        let pattern = format!(
            "%r, %s = pattern [%n, %k, %d] (%i, %h, %j) {{
                %keys, %places = pattern [%k, %d] (%q, %p) {{
                    %e = read %x[%i, %p] %e = trunc %e %f = read %c[%q, %p] %f = trunc %f %e = divide %e, %f
                    %e = cast {dtype} %e write %e, %p }}
                %keys, %places = {order} %keys, %places
                %key = read %keys[%h, %j] %place = read %places[%h, %j] write %key, %place }}"
        );
        check_any_size(&pattern, ROWS);
        [[9, 37, 5], [9, 3, 1]].into_iter().for_each(|sizes| check_specialised(&pattern, sizes));
    }
}

#[test]
fn a_merger_combines_partial_results() {
    let (_, pattern) = COMMON.iter().find(|(name, _)| *name == "total variance").unwrap();
    let case = Case::new(pattern, SIZES[0], ROWS);
    let partial = run(&case, None, &[case.domain()]).unwrap();
    let scalars = case.scalars.iter().copied().chain(partial.iter().map(|tile| tile.get(&[]))).collect();
    let merger = Case::with_inputs(Arc::new(case.kernel.merger()), scalars, Vec::new());
    check(&merger, &compile(&merger, &merger.offer()).unwrap());
}

#[test]
fn a_very_long_chain_compiles() {
    let chain = "%f = abs %f %f = add %f, %unit ".repeat(4000);
    let pattern = format!("%r = pattern [%n, %d] (%i, %j) {{ %f = read %y[%i, %j] {chain} fold %f kept [] SUM }}");
    check_specialised(&pattern, [2, 17, 1]);
}
