//! Designs in simulation, against the interpreter.

mod patterns;
mod units;

use girih_fpga::{Design, Memory, Options, Parameter, Run};
use girih_ir::{Plain, Program, interpret, parse, verify};
use girih_tile::{Budget, Cancellation, DType, Order, Region, Result, Scalar, Tile, TileMut};

fn lacks_verilator() -> bool {
    std::env::var("GIRIH_TEST_WITHOUT").is_ok_and(|names| names.split(',').any(|name| name == "fpga"))
}

fn next(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*state ^ *state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
}

fn filled(dtype: DType, shape: &[usize], mut element: impl FnMut() -> Scalar) -> Tile {
    let mut tile = TileMut::zeros(dtype, Region::whole(shape), Order::RowMajor, &Budget::unlimited()).unwrap();
    for bytes in tile.as_bytes_mut(Order::RowMajor).unwrap().chunks_mut(dtype.size()) {
        bytes.copy_from_slice(&element().bits().to_le_bytes()[..dtype.size()]);
    }
    tile.freeze()
}

/// Whole numbers from -4 to 4, whose sums are exact in any order.
fn small(dtype: DType, shape: &[usize], mut seed: u64) -> Tile {
    filled(dtype, shape, || Scalar::from_integer(dtype, (next(&mut seed) % 9) as i128 - 4))
}

fn size(value: usize) -> Tile {
    Tile::from_scalar((value as i64).into())
}

fn build(text: &str, examples: &[Tile], options: &Options) -> Result<(Program, Design)> {
    let program = parse(text).unwrap();
    verify(&program).unwrap();
    let given = |(at, tile): (usize, &Tile)| Parameter::Given(format!("argument {at}"), tile.clone());
    let design = Design::new(&program, &examples.iter().enumerate().map(given).collect::<Vec<_>>(), options)?;
    Ok((program, design))
}

fn simulate(design: &Design, arguments: &[Tile], memory: &Memory) -> Result<Run> {
    design.simulate(arguments, memory, &Budget::unlimited(), &Cancellation::default())
}

/// Each element's bits, with all NaNs alike.
fn bits(tile: &Tile) -> Vec<u64> {
    let element =
        |bytes: &[u8]| Scalar::from_bits(tile.dtype(), bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low)));
    let elements = tile.as_bytes(Order::RowMajor).unwrap().chunks(tile.dtype().size()).map(element);
    elements.map(|own| if own.as_f64().is_nan() { 1 << 40 } else { own.bits() }).collect()
}

/// Gives the cycles.
fn check((program, design): &(Program, Design), arguments: &[Tile], memory: &Memory) -> u64 {
    let run = simulate(design, arguments, memory).unwrap_or_else(|error| panic!("{error}\n{program}"));
    for (at, (ours, theirs)) in run.results.iter().zip(interpret(program, arguments, &Plain).unwrap()).enumerate() {
        assert_eq!((ours.dtype(), ours.shape()), (theirs.dtype(), theirs.shape()), "result {at} of\n{program}");
        let wrong = bits(ours).into_iter().zip(bits(&theirs)).enumerate().find(|(_, (own, other))| own != other);
        assert!(wrong.is_none(), "result {at} of shape {:?} differs at {wrong:x?}, with {memory:?}", ours.shape());
    }
    run.cycles
}
