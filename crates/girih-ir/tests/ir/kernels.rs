//! Kernels, and the regions that they read.

use std::ops::Range;

use girih_ir::{Bindings, Footprint, IndexClass, Kernel, Launch, Plain, Program, interpret_launch};
use girih_tile::{Budget, Cancellation, DType, Error, Order, Region, Result, Scalar, Span, Tile, TileMut, TilePool};

use crate::{array, program};

const START: &str = "parameter %n parameter %d parameter %v: float64[%n] parameter %x: float64[%n, %d]
    parameter %k: int64[%n] %one = constant int64 1 %zero = constant float64 0.0";
const SUM: &str = "kept [] from [%zero] commutative (%a: float64, %b: float64) { %c = add %a, %b yield %c }";

fn try_extract(pattern: &str) -> Result<(Kernel, Bindings)> {
    let program = program(&format!("{START} {}", pattern.replace("SUM", SUM)));
    Kernel::extract(&program, *program[Program::ROOT].nodes.last().unwrap())
}

/// The kernel of the last node, and its scalars for 100 rows of 10 columns.
fn extract(pattern: &str) -> (Kernel, Vec<Scalar>) {
    let (kernel, bindings) = try_extract(pattern).unwrap();
    (kernel, bindings.scalars.iter().map(|value| [100i64, 10][value.index()].into()).collect())
}

fn region(spans: &[Range<usize>]) -> Region {
    spans.iter().map(|span| Span::new(span.start, span.end)).collect()
}

/// What the rows 20..30 read with this body.
fn footprint(body: &str) -> (Footprint, Kernel) {
    let (kernel, scalars) = extract(&format!("%r = pattern [%n] (%i) {{ {body} write %e }}"));
    (kernel.footprint(&[Span::new(20, 30)].into(), &scalars), kernel)
}

fn check(body: &str, regions: &str, classes: &[IndexClass]) {
    let (footprint, kernel) = footprint(body);
    assert!(footprint.in_range);
    assert_eq!(format!("{:?}", footprint.regions), regions);
    assert_eq!(kernel.index_uses().iter().flatten().map(|usage| usage.class).collect::<Vec<_>>(), classes);
}

#[test]
fn index_arithmetic_reads_small_boxes() {
    use IndexClass::Affine;
    let stencil = "%p = subtract %i, %one %q = add %i, %one %f = read %v[%p] %g = read %v[%q] %e = add %f, %g";
    check(stencil, "[[19..29], [21..31]]", &[Affine; 2]);
    let both_ends = "%p = subtract %n, %one %q = subtract %p, %i %f = read %v[%i] %g = read %v[%q] %e = add %f, %g";
    check(both_ends, "[[20..30], [70..80]]", &[Affine; 2]);
    check("%p = floor_divide %i, %d %q = remainder %i, %d %e = read %x[%p, %q]", "[[2..3, 0..10]]", &[Affine; 2]);
    check("%e = pattern [%d] (%j) { %f = read %x[%i, %j] fold %f SUM }", "[[20..30, 0..10]]", &[Affine; 2]);
}

#[test]
fn gathers_and_segments_read_whole_axes() {
    use IndexClass::*;
    let gather = "%p = read %k[%i] %q = check_index %p, %d %e = read %x[%i, %q]";
    check(gather, "[[20..30], [20..30, 0..10]]", &[Affine, Affine, Unknown]);
    let segment = "%start = read %k[%i] %length = segment %start, %n, %n
        %e = pattern [%length] (%j) { %p = add %start, %j %f = read %v[%p] fold %f SUM }";
    check(segment, "[[20..30], [0..100]]", &[Affine, Segment]);
}

#[test]
fn an_index_that_may_be_out_of_range_is_noticed() {
    assert!(!footprint("%p = read %k[%i] %e = read %v[%p]").0.in_range);
    assert!(!footprint("%e = read %x[%i, %i]").0.in_range);
}

#[test]
fn each_index_knows_the_axes_that_move_it() {
    let (kernel, scalars) = extract("%r = pattern [%d, %n] (%i, %j) { %e = read %x[%j, %i] write %e }");
    assert_eq!(kernel.index_uses()[0].iter().map(|usage| usage.axes).collect::<Vec<_>>(), [0b10, 0b01]);
    assert_eq!(kernel.footprint(&region(&[2..4, 5..9]), &scalars).regions, [region(&[5..9, 2..4])]);
}

#[test]
fn nested_loops_count_towards_work_and_memory() {
    let (footprint, _) = footprint(
        "%row = pattern [%d] (%j) { %f = read %x[%i, %j] write %f }
        %e = pattern [%d] (%j) { %f = read %row[%j] fold %f SUM }",
    );
    assert_eq!(footprint.nested_bytes, 80.0);
    assert!((400.0..700.0).contains(&footprint.operations), "{footprint:?}");
}

#[test]
fn surroundings_do_not_change_a_kernel() {
    let pattern = "%r = pattern [%n] (%i) { %e = read %v[%i] fold %e SUM }";
    let (kernel, bindings) = try_extract(&format!("%v = pattern [%n] (%i) {{ write %zero }} {pattern}")).unwrap();
    assert_eq!(kernel, extract(pattern).0);
    assert_eq!((bindings.scalars.len(), bindings.arrays.len()), (1, 1));
}

#[test]
fn a_launch_combines_with_its_output_and_is_checked() {
    let (kernel, scalars) = extract("%r = pattern [%n] (%i) { %e = read %v[%i] fold %e SUM }");
    let (budget, cancellation) = (Budget::unlimited(), Cancellation::default());
    let arrays = [array(&[1.0; 100], &[100]).slice(&[Span::new(20, 30)].into())];
    let mut outputs = [TileMut::zeros(DType::F64, Region::default(), Order::RowMajor, &budget).unwrap()];
    let mut run = |end, arrays: &[Tile]| {
        let (domain, pool) = (&[Span::new(20, end)].into(), &TilePool::new(&budget, 0));
        let mut launch = Launch {
            domain,
            scalars: &scalars,
            arrays,
            outputs: &mut outputs,
            paged: &mut [],
            first: 0,
            pool,
            cancellation: &cancellation,
        };
        interpret_launch(&kernel, &mut launch, &Plain).map(|()| outputs[0].get(&[]).as_f64())
    };
    assert_eq!([run(30, &arrays), run(25, &arrays)], [Ok(10.0), Ok(15.0)]);
    assert!(matches!([run(31, &arrays), run(30, &[])], [Err(Error::Internal(_)), Err(Error::Internal(_))]));
    cancellation.cancel();
    assert_eq!(run(30, &arrays), Err(Error::Cancelled));
}
