//! What the program behind an array depends on, and how it grows.

use girih::internal::{interpret, program};
use girih::patterns::{group_by, map};
use girih::{Array, DType};
use girih_ir::Program;

use crate::support::*;

#[test]
fn sizes_and_scalars_are_not_part_of_the_program() {
    let build = |rows: usize, columns: usize, scale: f64, start: usize| {
        let x = counting(&[rows, columns]);
        let nearest = map(&x, |row| (row * scale).argmin(..));
        let results = [x.at(start..).var(0, scale), x.reshape(&[-1]).flip(0), group_by(nearest, &x, columns).mean()];
        program(&results).unwrap()
    };
    assert!(build(10, 3, 0.5, 2) == build(700, 11, 1.0, 30));
}

#[test]
fn equal_inputs_share_a_parameter() {
    let arrays = |results: &[Array]| {
        let program = program(results).unwrap();
        program[Program::ROOT].parameters.iter().filter(|&&value| !program.type_of(value).is_scalar()).count()
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.csv");
    std::fs::write(&path, "1,2\n3,4\n").unwrap();
    let open = |header| girih::OpenOptions::new().header(header).open(&path).unwrap();
    assert_eq!([arrays(&[open(false), open(false)]), arrays(&[open(false), open(true)])], [1, 2]);

    let host = interpret(&[counting(&[2, 2])]).unwrap().remove(0);
    assert_eq!(arrays(&[(&host).into(), (&host).into(), Array::from_tile(host.tile().transposed())]), 2);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let work = || {
        let chain = (0..20_000).fold(Array::zeros(&[3], DType::F64), |x, _| x.abs() + 1);
        check(chain.sum(..), &[], &[60_000]);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn shared_subexpressions_are_lowered_once() {
    let doubled = (0..100).fold(vector(&[1.0, 2.0]), |x, _| &x + &x);
    assert!(program(&[&doubled]).unwrap().node_count() < 1000);
    check(doubled, &[2], &[2f64.powi(100), 2f64.powi(101)]);
}

#[test]
fn arrays_cross_threads() {
    let x = counting(&[3]);
    let sum = std::thread::scope(|scope| scope.spawn(|| x.sum(..)).join().unwrap());
    check(sum, &[], &[3]);
}
