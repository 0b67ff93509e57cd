//! Pins the C that each `snapshots/NAME.ir` gives to `snapshots/NAME.c`. Set `UPDATE_EXPECT` to rewrite those.

use std::fs;
use std::path::{Path, PathBuf};

use girih_codegen::{C, Specialisation, Target, lower, print, specialise};
use girih_ir::{Kernel, Program, parse, verify};

/// The program's last node.
fn kernel(file: &Path) -> Kernel {
    let program = parse(&fs::read_to_string(file).unwrap()).unwrap();
    verify(&program).unwrap();
    Kernel::extract(&program, *program[Program::ROOT].nodes.last().unwrap()).unwrap().0
}

fn snapshot(name: &str) -> PathBuf {
    // Asked for as the test runs, since checkouts that share a target folder also share this binary.
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("tests/snapshots").join(name)
}

/// Every scalar is offered as `size`.
fn offer(unit_axes: &[usize], size: i64) -> Specialisation {
    Specialisation {
        unit_axes: unit_axes.iter().copied().map(Some).collect(),
        scalars: vec![Some(size); 8],
        ..Specialisation::default()
    }
}

fn check(name: &str, offer: &Specialisation) {
    let (kernel, expected) = (kernel(&snapshot(name).with_extension("ir")), snapshot(name).with_extension("c"));
    let source =
        print(&lower(&kernel, &specialise(&kernel, offer), &Target { vector_bytes: 32, has_fma: true }).unwrap(), &C);
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&expected, &source).unwrap();
    }
    assert!(source == fs::read_to_string(expected).unwrap(), "{name} now gives\n{source}");
}

#[test]
fn a_reduced_innermost_axis_runs_in_lanes() {
    check("row_sums", &offer(&[1], 9));
}

#[test]
fn the_contiguous_axis_goes_innermost_and_the_rest_is_lifted() {
    check("column_major", &offer(&[0, 0], 9));
}

#[test]
fn a_short_nested_loop_is_unrolled_within_a_gang() {
    check("short_rows", &offer(&[1, 0], 3));
}

#[test]
fn rows_that_are_read_often_are_staged_and_their_loops_jammed() {
    check("nearest", &offer(&[1, 1], 12));
}

#[test]
fn only_small_nested_extents_are_compiled_in() {
    let kernel = kernel(&snapshot("short_rows.ir"));
    let kept = |size| specialise(&kernel, &offer(&[1, 7], size));
    assert_eq!(
        kept(3),
        Specialisation {
            unit_axes: vec![Some(1), None],
            scalars: vec![None, Some(3)],
            bounds: vec![None; 2],
            ..Specialisation::default()
        }
    );
    assert_eq!(kept(65).scalars, [None, None]);
}
