//! Times common kernels on one tile that fits in cache, or with `--memory` on each tile of a large matrix.
//!
//! `cargo run -p girih-device --example generated -- [NAME...] [COLUMNS...] [--quick] [--memory] [--source]`

#[path = "../tests/compiled/case.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod case;

use std::time::Instant;

use case::{Arrangement, COMMON, Case};
use girih_device::{Device, Native, Quick};
use girih_tile::{Order, Result, Scalar, Span};

const ELEMENTS: i64 = 1 << 15;
const CENTRES: i64 = 16;

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let has = |flag: &str| words.iter().any(|word| word == flag);
    let names: Vec<_> = words.iter().filter(|word| word.starts_with(char::is_alphabetic)).collect();
    let widths: Vec<i64> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let tiles = if has("--memory") { 512 } else { 1 };
    let cache = tempfile::tempdir().expect("a temporary folder");
    let device: &dyn Device = if has("--quick") { &Quick::default() } else { &Native::new(Some(cache.path())) };
    println!("{:18} {:>7} {:>10} {:>10} {:>14}", "kernel", "columns", "compile ms", "ns per row", "ns per element");
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|part| name.contains(*part));
    for &(name, pattern) in COMMON.iter().filter(|(name, _)| is_wanted(name)) {
        for &columns in if widths.is_empty() { &[512, 32, 5] } else { &widths[..] } {
            let rows = ELEMENTS / columns;
            let case = Case::new(pattern, [tiles * rows, columns, CENTRES], Arrangement::Dense(Order::RowMajor));
            let start = Instant::now();
            let compiled = device.compile(&case.kernel, &case.offer(), &case.cancellation)?;
            let milliseconds = start.elapsed().as_secs_f64() * 1e3;
            let (mut domain, mut times) = (case.domain(), Vec::new());
            let length = domain[0].len() / tiles as usize;
            for tile in (0..tiles as usize).cycle().take(1024) {
                domain[0] = Span::new(tile * length, (tile + 1) * length);
                let mut outputs = case.outputs(&domain);
                // Fresh pages would fault while the kernel is timed.
                outputs.iter_mut().for_each(|tile| tile.fill(Scalar::from_integer(tile.dtype(), 1)));
                case.launch(&domain, &mut outputs, |launch| {
                    let start = Instant::now();
                    compiled.kernel.launch(launch)?;
                    times.push(start.elapsed().as_secs_f64() * 1e9 / rows as f64);
                    Ok(())
                })?;
            }
            times.sort_by(f64::total_cmp);
            let time = times[times.len() / 4];
            println!("{name:18} {columns:7} {milliseconds:10.1} {time:10.1} {:14.3}", time / columns as f64);
            if has("--source") && !compiled.was_cached {
                println!("{}", compiled.kernel.source());
            }
        }
    }
    Ok(())
}
