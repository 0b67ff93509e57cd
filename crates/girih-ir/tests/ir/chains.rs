//! Long programs, as a loop in Python builds them: the passes neither recurse along them nor let them swell.

use std::collections::HashSet;

use girih_ir::{Hints, Kernel, Program, optimise};

use crate::{array, bits, program, size};

const STACK_BYTES: usize = 256 << 10;

const START: &str = "parameter %n parameter %s: float64 parameter %x: float64[%n]
    %one = constant int64 1 %last = subtract %n, %one %factor = constant float64 1.0001";
const SCALE: &str = "%x = pattern [%n] (%i) { %e = read %x[%i] %f = multiply %e, %factor write %f }\n";
const SHIFT: &str = "%x = pattern [%n] (%i) { %e = read %x[%i] %f = add %e, %s write %f }\n";
const SUM: &str = "kept [] from [%s] (%a: float64, %b: float64) { %c = add %a, %b yield %c }";

/// Optimises on a small stack, checks the results, and gives the top-level kernels.
fn check(text: &str) -> Vec<Kernel> {
    let work = || {
        let before = program(&format!("{START} {text}"));
        let after = optimise(before.clone(), true, &Hints::new([Some(64)], 1 << 30, 1 << 18), &Default::default())
            .unwrap()
            .program;
        assert!(after.node_count() < 20 * before.node_count(), "{} nodes", after.node_count());
        let arguments = [size(3), array(&[0.5], &[]), array(&[1.0, -2.0, 3.0], &[3])];
        assert_eq!(bits(&after, &arguments), bits(&before, &arguments));
        after[Program::ROOT].nodes.iter().filter_map(|&node| Some(Kernel::extract(&after, node).ok()?.0)).collect()
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

#[test]
fn a_periodic_chain_is_cut_into_equal_kernels() {
    for period in [[SCALE, SHIFT].concat(), [SCALE, SCALE, SHIFT, SHIFT, SHIFT, SCALE, SHIFT].concat()] {
        let kernels = check(&format!("{} yield %x", period.repeat(20_000 / period.lines().count())));
        assert!((60..110).contains(&kernels.len()), "{} kernels", kernels.len());
        assert!(kernels.iter().all(|kernel| kernel.program().node_count() < 310));
        let distinct = kernels.iter().collect::<HashSet<_>>().len();
        assert!(distinct <= 4, "{distinct} distinct kernels");
    }
}

#[test]
fn a_chain_of_diamonds() {
    let diamond = "%y = pattern [%n] (%i) { %e = read %x[%i] %f = sin %e write %f }
        %x = pattern [%n] (%i) { %e = read %x[%i] %f = read %y[%i] %g = add %e, %f write %g }";
    assert!(check(&format!("{} yield %x", diamond.repeat(10_000))).len() < 210);
}

#[test]
fn a_chain_of_index_maps_with_a_reader_for_each() {
    let step = format!(
        "%x = pattern [%n] (%i) {{ %j = subtract %last, %i %e = read %x[%j] write %e }}
        %s = pattern [%n] (%i) {{ %e = read %x[%i] fold %e {SUM} }}"
    );
    check(&format!("{} yield %s", step.repeat(2_000)));
}

#[test]
fn a_chain_inside_a_body() {
    let first = "%x = pattern [%n] (%i) { %e = read %x[%i] %f = read %x[%k] %g = add %e, %f write %g }";
    let chain = [SCALE, SHIFT].concat().repeat(10_000);
    let last = format!("%sum = pattern [%n] (%i) {{ %e = read %x[%i] fold %e {SUM} }}");
    assert_eq!(check(&format!("%y = pattern [%n] (%k) {{ {first} {chain} {last} write %sum }} yield %y")).len(), 1);
}

#[test]
fn many_folds_of_one_array() {
    let step = format!(
        "%factor = multiply %factor, %factor %factor = sin %factor %factor = add %factor, %s
        %part = pattern [%n] (%i) {{ %e = read %x[%i] %f = multiply %e, %factor fold %f {SUM} }}
        %total = add %total, %part "
    );
    // A merged pattern has at most 12 results.
    assert_eq!(
        check(&format!("%total = negate %s {} yield %total", step.repeat(5_000))).len(),
        5_000usize.div_ceil(12)
    );
}

#[test]
fn a_chain_of_maps_behind_a_filter() {
    let filter = "%none = constant int64 0
        %m = pattern [%n] (%i) { %e = read %x[%i] %g = less %s, %e write %g }
        %n1 = pattern [%n] (%i) {
          %g = read %m[%i] %k = cast int64 %g
          fold %k kept [] from [%none] commutative (%a, %b) { %c = add %a, %b yield %c }
        }
        %x = pattern [%n] (%i) { %e = read %x[%i] %g = read %m[%i] append %e if %g size %n1 leading 1 }";
    let chain = [SCALE, SHIFT].concat().replace("%n", "%n1").repeat(10_000);
    let kernels =
        check(&format!("{filter} {chain} %y = pattern [%n1] (%i) {{ %e = read %x[%i] fold %e {SUM} }} yield %y"));
    assert!(kernels.iter().flat_map(|kernel| &kernel.pattern().sinks).all(|sink| sink.kind.name() != "append"));
}

#[test]
fn a_chain_of_products() {
    let matrix =
        "%w = pattern [%n, %n] (%i, %j) { %e = equal %i, %j %f = cast float64 %e write %f } %p = matmul float64 %w, %w";
    let last =
        "%y = pattern [%n, %n] (%i, %j) { %e = read %p[%i, %j] %f = read %x[%j] %g = multiply %e, %f fold %g kept [0]
        from [%zero] commutative (%a: float64, %b: float64) { %c = add %a, %b yield %c } } yield %y";
    check(&format!("%zero = constant float64 0.0 {matrix} {} {last}", "%p = matmul float64 %p, %w ".repeat(20_000)));
}

#[test]
fn a_chain_of_sorts_inside_a_body() {
    let first = "%x = pattern [%n] (%i) { %e = read %x[%i] %f = read %x[%k] %g = add %e, %f write %g }";
    let chain = format!("{SHIFT} %x = sort %x ").repeat(5_000);
    let kernels = check(&format!("%y = pattern [%n] (%k) {{ {first} {chain} %e = read %x[%k] write %e }} yield %y"));
    assert!(kernels.iter().all(|kernel| !kernel.is_nested()));
}

#[test]
fn a_chain_of_filters() {
    let step = "%m = pattern [%size] (%i) { %e = read %x[%i] %g = less %s, %e write %g }
        %kept = pattern [%size] (%i) {
          %g = read %m[%i] %k = cast int64 %g
          fold %k kept [] from [%none] commutative (%a, %b) { %c = add %a, %b yield %c }
        }
        %x = pattern [%size] (%i) { %e = read %x[%i] %g = read %m[%i] append %e if %g size %kept leading 1 }
        %size = add %kept, %none ";
    check(&format!("%none = constant int64 0 %size = add %n, %none {} yield %x", step.repeat(2_000)));
}

#[test]
fn a_chain_of_row_sums_inside_a_body() {
    let first = "%x = pattern [%n] (%i) { %e = read %x[%i] %f = read %x[%k] %g = add %e, %f write %g }";
    let sums = SUM.replace("[] from", "[0] from");
    let step = format!("%x = pattern [%n, %n] (%i, %j) {{ %e = read %x[%i] %f = sin %e fold %f {sums} }} ");
    let chain = step.repeat(5_000);
    check(&format!("%y = pattern [%n] (%k) {{ {first} {chain} %e = read %x[%k] write %e }} yield %y"));
}

#[test]
fn many_sorts_on_one_chain_of_scalars() {
    let step = "%s = sin %s %v = pattern [%n] (%i) { %e = read %x[%i] %f = add %e, %s write %f }
        %v = sort %v %e = read %v[%k] %sum = add %sum, %e ";
    let chain = step.repeat(4_000);
    check(&format!("%y = pattern [%n] (%k) {{ %s = read %x[%k] %sum = cos %s {chain} write %sum }} yield %y"));
}
