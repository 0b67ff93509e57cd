//! Times common kernels on one tile that fits in cache.
//!
//! `cargo run -p girih-device --example throughput -- [NAME] [--source]`

#[path = "../tests/native/case.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod case;

use std::time::Instant;

use case::{Arrangement, COMMON, Case};
use girih_device::{Device, Native};
use girih_tile::{Order, Result};

const ELEMENTS: i64 = 1 << 16;
const CENTRES: i64 = 16;

fn main() -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let cache = tempfile::tempdir().expect("a temporary folder");
    let device = Native::new(Some(cache.path()));
    println!("{:18} {:>7} {:>10} {:>10} {:>7}", "kernel", "columns", "compile ms", "ns per row", "GB/s");
    for (name, pattern) in COMMON.into_iter().filter(|(name, _)| names.iter().all(|part| name.contains(part))) {
        for columns in [512, 32, 5] {
            let rows = ELEMENTS / columns;
            let case = Case::new(pattern, [rows, columns, CENTRES], Arrangement::Dense(Order::RowMajor));
            let start = Instant::now();
            let compiled = device.compile(&case.kernel, &case.offer(), &case.cancellation)?;
            let milliseconds = start.elapsed().as_secs_f64() * 1e3;
            let (domain, mut best) = (case.domain(), f64::INFINITY);
            let mut outputs = case.outputs(&domain);
            for _ in 0..100 {
                let start = Instant::now();
                case.launch(&domain, &mut outputs, |launch| compiled.kernel.launch(launch))?;
                best = best.min(start.elapsed().as_secs_f64() * 1e9);
            }
            let bytes_read: usize = case.arrays.iter().map(|tile| tile.bytes()).sum();
            let (per_row, speed) = (best / rows as f64, bytes_read as f64 / best);
            println!("{name:18} {columns:7} {milliseconds:10.1} {per_row:10.1} {speed:7.1}");
            if flags.iter().any(|flag| flag == "--source") && !compiled.was_cached {
                println!("{}", compiled.kernel.source());
            }
        }
    }
    Ok(())
}
