//! Tests of the crate through its public items, in one binary.

mod interpreter;
mod text;
mod verifier;

use girih_ir::{Plain, Program, interpret, parse, verify};
use girih_tile::{Element, Result, Tile};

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
