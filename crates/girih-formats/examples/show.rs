//! Prints the array in a file as Girih reads it, copies it to another file, or times the reading.
//!
//! `cargo run -p girih-formats --example show -- FILE [OUTPUT | --time THREADS]`

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use girih_formats::OpenOptions;
use girih_tile::{Budget, Cancellation, Error, IoContext, Order, Region, Result, Span, Tile, TilePool, TileSource};

const TILE_BYTES: usize = 4 << 20;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (pool, cancellation) = (TilePool::new(&Budget::unlimited(), 16 * TILE_BYTES), Cancellation::default());
    let context = IoContext { pool: &pool, cancellation: &cancellation };
    let outcome = match &arguments[..] {
        [file] => print(file.as_ref(), context),
        [file, output] => copy(file.as_ref(), output.as_ref(), context),
        [file, flag, threads] if flag == "--time" => time(file.as_ref(), threads.parse().unwrap_or(1).max(1), context),
        _ => Err(Error::Value("usage: show FILE [OUTPUT | --time THREADS]".into())),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print(file: &Path, context: IoContext) -> Result<()> {
    let source = girih_formats::open(file, &OpenOptions::default())?;
    let values = read(&*source, Region::whole(source.shape()), context)?.to_f64_vec();
    println!("{} {:?}", source.dtype(), source.shape());
    values.chunks(source.shape().last().map_or(1, |&columns| columns.max(1))).for_each(|row| println!("{row:?}"));
    Ok(())
}

fn copy(file: &Path, output: &Path, context: IoContext) -> Result<()> {
    let source = girih_formats::open(file, &OpenOptions::default())?;
    let mut sink = girih_formats::create(output, source.dtype(), source.shape())?;
    for region in bands(&*source) {
        let mut by_rows = context.pool.take(source.dtype(), region.clone(), Order::RowMajor)?;
        by_rows.copy_from(&read(&*source, region, context)?);
        sink.write(&by_rows.freeze(), context)?;
    }
    sink.flush(context.cancellation)?;
    sink.commit()
}

fn time(file: &Path, threads: usize, context: IoContext) -> Result<()> {
    let start = Instant::now();
    let source = girih_formats::open(file, &OpenOptions { threads, ..OpenOptions::default() })?;
    let (opening, bands) = (start.elapsed(), bands(&*source));
    std::thread::scope(|scope| {
        let read_all =
            |share: &[Region]| share.iter().try_for_each(|band| read(&*source, band.clone(), context).map(drop));
        let shares = bands.chunks(bands.len().div_ceil(threads).max(1));
        let readers: Vec<_> = shares.map(|share| scope.spawn(move || read_all(share))).collect();
        readers.into_iter().try_for_each(|reader| reader.join().expect("reading does not panic"))
    })?;
    println!("{:.3} s, of which {:.3} s to open", start.elapsed().as_secs_f64(), opening.as_secs_f64());
    Ok(())
}

/// Cuts the array along its first axis.
fn bands(source: &dyn TileSource) -> Vec<Region> {
    let whole = Region::whole(source.shape());
    let Some((rows, rest)) = whole.split_first() else { return vec![whole] };
    let row_bytes = source.dtype().size() * rest.iter().map(|span| span.len()).product::<usize>();
    let band = |rows: Span| [rows].iter().chain(rest).copied().collect();
    rows.chunks(TILE_BYTES.div_ceil(row_bytes.max(1))).map(band).collect()
}

fn read(source: &dyn TileSource, region: Region, context: IoContext) -> Result<Tile> {
    let mut tile = context.pool.take(source.dtype(), region, source.access().order)?;
    source.read(&mut tile, context)?;
    Ok(tile.freeze())
}
