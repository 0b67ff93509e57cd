//! Tests of the crate through its public items, in one binary.

mod blocks;
mod chains;
mod files;
mod generator;
mod hints;
mod interpreter;
mod kernels;
mod random;
mod strips;
mod text;
mod verifier;

use girih_ir::{Optimised, Plain, Program, interpret, parse, verify};
use girih_tile::{Element, Result, Scalar, Tile};

/// Parses and verifies.
fn program(text: &str) -> Program {
    let program = parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    verify(&program).unwrap_or_else(|error| panic!("{error} in\n{program}"));
    program
}

fn size(value: i64) -> Tile {
    Tile::from_scalar(value.into())
}

fn array<T: Element>(values: &[T], shape: &[usize]) -> Tile {
    Tile::from_vec(values.to_vec(), shape).unwrap()
}

/// The elements of each result.
fn run(text: &str, arguments: &[Tile]) -> Result<Vec<Vec<f64>>> {
    Ok(interpret(&program(text), arguments, &Plain)?.iter().map(Tile::to_f64_vec).collect())
}

/// The shape and the exact elements of each tile.
type Elements = Vec<(Vec<usize>, Vec<Scalar>)>;

fn elements(tiles: &[Tile]) -> Elements {
    let contents = |tile: &Tile| {
        let mut elements = Vec::new();
        tile.region().for_each_index(|index| elements.push(tile.get(index)));
        (tile.shape().to_vec(), elements)
    };
    tiles.iter().map(contents).collect()
}

fn bits(program: &Program, arguments: &[Tile]) -> Result<Elements> {
    Ok(elements(&interpret(program, arguments, &Plain)?))
}

/// Whether a program still gives `expected`: to the bit, or to rounding if a sum was regrouped.
fn agrees(optimised: &Optimised, arguments: &[Tile], expected: &Elements) -> bool {
    let is_near = |(a, b): (&Scalar, &Scalar)| {
        let (x, y) = (a.as_f64(), b.as_f64());
        let tolerance = if a.dtype().size() == 4 { 1e-5 } else { 1e-12 };
        a == b
            || a.dtype().is_float()
                && (x == y || x.is_nan() && y.is_nan() || (x - y).abs() < tolerance * (1.0 + x.abs()))
    };
    let Ok(results) = bits(&optimised.program, arguments) else { return false };
    match optimised.rules.iter().any(|rule| rule.regroups()) {
        true => results.iter().zip(expected).all(|(a, b)| a.0 == b.0 && a.1.iter().zip(&b.1).all(is_near)),
        false => results == *expected,
    }
}
