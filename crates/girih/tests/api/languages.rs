//! The example of a language that is built on the patterns.

use crate::support::check;

#[path = "../../examples/filters.rs"]
mod filters;

use filters::{Filter, rings};

#[test]
fn the_rewrite_keeps_the_values_and_saves_work() {
    let (image, written) = (rings(60).persist().unwrap(), Filter::Source.blurred().edges());
    let (plain, separated) = (written.apply(&image), written.separated().apply(&image));
    check(separated.clone(), &[54, 54], &plain.compute().unwrap().to_vec::<f64>());
    assert!(girih::explain(&[separated]).unwrap().flops() < girih::explain(&[plain]).unwrap().flops());
    let ramp = girih::patterns::tabulate([3, 3], |[_, j]| j * 0.5);
    check(Filter::Source.edges().separated().apply(&ramp), &[1, 1], &[4]);
    filters::main().unwrap();
}
