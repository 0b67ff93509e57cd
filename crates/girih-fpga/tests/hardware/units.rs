//! Each arithmetic unit, bit for bit against the host.

use girih_fpga::{Memory, Options};
use girih_tile::{DType, Scalar};

use crate::{build, check, filled, lacks_verilator, next, size};

/// Any bits, but often at an edge of the type, or with few set, so that ties and cancellations happen.
fn awkward(dtype: DType, state: &mut u64) -> Scalar {
    let (bits, choice) = (next(state), next(state));
    let edges = [0, 1, 2, 24, 103, 125, 126, 127, 128, 130, 150, 151, 158, 190, 254, 255];
    let fraction =
        [bits, bits & next(state) & next(state), !0, 0, bits << 12, bits >> 61, !(bits >> 61), 1 << (bits % 64)]
            [choice as usize % 8];
    let exponent = if choice & 8 == 0 { edges[(choice >> 8) as usize % 16] } else { choice >> 8 & 255 };
    let bits = if dtype.is_float() { choice >> 63 << 31 | exponent << 23 | fraction & 0x7f_ffff } else { fraction };
    Scalar::from_bits(dtype, bits & u64::MAX >> (64 - 8 * dtype.size()))
}

fn check_units(dtype: DType, count: usize, operations: &[String]) {
    if lacks_verilator() {
        return;
    }
    let results: Vec<_> = (0..operations.len()).map(|at| format!("%r{at}")).collect();
    let body: String = operations.iter().enumerate().map(|(at, own)| format!("%e{at} = {own} ")).collect();
    let (results, values) = (results.join(", "), results.join(", ").replace('r', "e"));
    let text = format!(
        "parameter %n parameter %x: {dtype}[%n] parameter %y: {dtype}[%n]
        {results} = pattern [%n] (%i) {{ %a = read %x[%i] %b = read %y[%i] {body} write {values} }} yield {results}"
    );
    let [x, y] = [1, 2].map(|mut seed| filled(dtype, &[count], || awkward(dtype, &mut seed)));
    let (arguments, options) = ([size(count), x, y], Options { most_lanes: 1, bus_bytes: 8, ..Options::default() });
    check(&build(&text, &arguments, &options).unwrap(), &arguments, &Memory::default());
}

fn operations(of_one: &str, of_two: &str, casts: &str) -> Vec<String> {
    let spelled = |names: &str, form: &str| names.split(' ').map(|name| form.replace('_', name)).collect::<Vec<_>>();
    [spelled(of_one, "_ %a"), spelled(of_two, "_ %a, %b"), spelled(casts, "cast _ %a")].concat()
}

#[test]
fn floats() {
    let of_two = "add subtract multiply divide minimum maximum copysign equal not_equal less less_equal";
    let all = operations(
        "negate abs sign sqrt floor ceil trunc round signbit",
        of_two,
        "bool int8 uint8 int32 uint32 int64 uint64",
    );
    check_units(DType::F32, 100_000, &all);
}

#[test]
fn integers() {
    let of_two =
        "add subtract multiply floor_divide remainder minimum and or xor shift_left shift_right equal less less_equal";
    for dtype in [DType::I8, DType::U32, DType::I64] {
        check_units(dtype, 10_000, &operations("negate not abs sign", of_two, "bool int16 uint64 float32"));
    }
}
