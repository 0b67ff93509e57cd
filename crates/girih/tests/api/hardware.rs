//! Hardware from Rust. The generator's own tests, and Python's, cover the templates.

use girih::fpga::{Builder, Memory};
use girih::{Array, Error};

use crate::support::{assert_error, vector};

#[test]
fn a_design_is_built_predicted_and_simulated() {
    let example = vector(&[0i32; 100]);
    let design = Builder::new().lanes(2).bus_bytes(8).build(&[example], |x| vec![(&x[0] * &x[0]).sum(..)]);
    let (design, given) = (design.unwrap(), [vector(&[3, -4, 12])]);
    assert_eq!(design.any_rows(), [0]);
    assert_error(design.predict(&[] as &[Array], None), Error::Type, "takes 1 argument");
    if std::env::var("GIRIH_TEST_WITHOUT").is_ok_and(|names| names.contains("fpga")) {
        return;
    }
    let memory = Memory::default().latency(500);
    let run = design.simulate_with(&given, memory).unwrap();
    assert_eq!(run.results[0].to_vec::<i64>(), [169]);
    assert!(run.cycles > 500 && run.cycles.abs_diff(design.predict(&given, Some(memory)).unwrap()) < 50);
}
