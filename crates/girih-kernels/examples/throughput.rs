//! Prints the speed of the kernels on the shapes that matter, on two threads.
//!
//!     cargo run --release -p girih-kernels --example throughput [PART_OF_A_NAME] [--faer]
//!
//! `--faer` times faer's general product on the same shapes instead.

use std::time::{Duration, Instant};

use girih_kernels::{Context, Update, instruction_set, mirror_upper, multiply, multiply_symmetric};
use girih_tile::{Budget, Cancellation, DType, Order, Region, Result, Scalar, Span, Tile, TileMut, TilePool};
use rayon::prelude::*;

const THREADS: usize = 2;

/// How a product is handed to the kernels.
#[derive(Clone, Copy)]
enum Calls {
    /// One call with all threads.
    One,
    /// Each thread takes its share of the rows, so many at a time.
    Rows(usize),
    /// Each thread takes its share of the terms, so many at a time, and adds them to a float64 output of its own.
    Terms(usize),
    /// As `Terms`, but the same terms over and over, so that they are in cache.
    CachedTerms(usize),
}

struct Case {
    name: &'static str,
    dtype: DType,
    /// Rows, terms and columns.
    shape: [usize; 3],
    left: Order,
    /// `None` for a symmetric product.
    right: Option<Order>,
    calls: Calls,
}

fn cases() -> Vec<Case> {
    use {Calls::*, DType::*, Order::*};
    let general = |name, shape, calls| Case { name, dtype: F64, shape, left: RowMajor, right: Some(RowMajor), calls };
    let gram = |name, dtype, side, depth, left, calls| Case {
        name,
        dtype,
        shape: [side, depth, side],
        left,
        right: None,
        calls,
    };
    vec![
        general("square, one call", [4096, 4096, 4095], One),
        general("square, a call a thread", [4096, 4096, 4095], Rows(2048)),
        general("tile", [2048, 1024, 2048], One),
        general("tile", [1024, 1024, 1024], One),
        general("tile", [1024, 256, 1024], One),
        Case { dtype: F32, ..general("tile", [2048, 1024, 2048], One) },
        gram("gram, square", F64, 4873, 4873, RowMajor, One),
        gram("gram, square", F64, 4044, 4044, RowMajor, One),
        gram("gram, tall", F64, 32, 2_000_000, ColumnMajor, Terms(8192)),
        gram("gram, tall", F64, 26, 2_000_000, ColumnMajor, Terms(8192)),
        gram("gram, tall", F64, 128, 250_000, ColumnMajor, Terms(8192)),
        gram("gram, in cache", F32, 512, 65_536, ColumnMajor, CachedTerms(512)),
        gram("gram, in cache", F32, 512, 65_536, ColumnMajor, CachedTerms(2048)),
        gram("gram, in cache", F32, 424, 65_536, ColumnMajor, CachedTerms(2048)),
        general("skinny", [524_288, 128, 16], Rows(8192)),
        general("skinny", [524_288, 106, 16], Rows(8192)),
        general("narrow", [100_000, 256, 64], One),
        general("narrow", [100_000, 256, 128], One),
        general("odd: long sums", [3, 100_003, 2], One),
        general("odd: by a column", [4096, 4096, 1], One),
        general("odd: by a row", [1, 4096, 4096], One),
        general("odd: wide", [16, 128, 200_000], One),
        Case { left: ColumnMajor, ..general("odd: turned", [1000, 20_000, 10], One) },
        general("odd: short sums", [1501, 7, 1499], One),
        general("odd: tiny", [8, 8, 8], One),
        general("odd: tiny", [64, 64, 64], One),
    ]
}

fn main() -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let with_faer = flags.iter().any(|flag| flag == "--faer");
    let workers = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build().expect("threads can be started");
    println!("{}, {THREADS} threads", if with_faer { "faer" } else { instruction_set() });
    for case in cases().iter().filter(|case| names.is_empty() || names.iter().any(|name| case.name.contains(name))) {
        if with_faer && (case.dtype != DType::F64 || case.right.is_none()) {
            continue;
        }
        let seconds = workers.install(|| case.time(with_faer))?;
        let [rows, depth, columns] = case.shape;
        let flops = rows * depth * if case.right.is_some() { 2 * columns } else { columns + 1 };
        let (shape, speed) = (format!("{rows} x {depth} x {columns}"), flops as f64 / seconds / 1e9);
        println!("{:24} {} {shape:>22} {:10.4} ms {speed:6.1} GFLOP/s", case.name, case.dtype, seconds * 1e3);
    }
    Ok(())
}

impl Case {
    fn time(&self, with_faer: bool) -> Result<f64> {
        let [rows, depth, columns] = self.shape;
        let (pool, cancellation) = (TilePool::new(&Budget::unlimited(), usize::MAX), Cancellation::default());
        let threads = if matches!(self.calls, Calls::One) && !with_faer { THREADS } else { 1 };
        let context = Context { pool: &pool, cancellation: &cancellation, threads };
        let left = filled(self.dtype, [rows, depth], self.left)?.freeze();
        let right = self.right.map(|order| filled(self.dtype, [depth, columns], order)).transpose()?;
        let right = right.map(TileMut::freeze);
        // Each output, with the left operands that it is computed from.
        let mut work: Vec<(TileMut, Vec<Tile>)> = Vec::new();
        let part = |rows, terms| left.slice(&[rows, terms].into());
        let (all_rows, all_terms) = (Span::new(0, rows), Span::new(0, depth));
        match self.calls {
            Calls::One | Calls::Rows(_) => {
                let size = if let Calls::Rows(size) = self.calls { size } else { rows };
                for span in all_rows.chunks(if with_faer { size.min(rows.div_ceil(THREADS)) } else { size }) {
                    work.push((
                        filled(self.dtype, [span.len(), columns], Order::RowMajor)?,
                        vec![part(span, all_terms)],
                    ));
                }
            }
            Calls::Terms(size) | Calls::CachedTerms(size) => {
                for share in all_terms.chunks(depth.div_ceil(THREADS)) {
                    let first = Span::new(share.start, share.start + size);
                    let terms =
                        share.chunks(size).map(|span| if let Calls::Terms(_) = self.calls { span } else { first });
                    let parts = terms.map(|terms| part(all_rows, terms)).collect();
                    work.push((filled(DType::F64, [rows, columns], Order::RowMajor)?, parts));
                }
            }
        }
        let compute = |(out, parts): &mut (TileMut, Vec<Tile>)| {
            for (index, left) in parts.iter().enumerate() {
                let update = if index == 0 { Update::Overwrite } else { Update::Add };
                match &right {
                    Some(right) if with_faer => multiply_by_faer(out, left, right),
                    Some(right) => multiply(out, left, right, update, &context)?,
                    None => multiply_symmetric(out, left, update, &context)?,
                }
            }
            if right.is_none() { mirror_upper(out, &context) } else { Ok(()) }
        };
        best_time(|| match &mut work[..] {
            [only] => compute(only),
            several => several.par_iter_mut().try_for_each(compute),
        })
    }
}

/// The shortest of at least three runs, and of as many as fit in a second.
fn best_time(mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_secs(1) {
        let before = Instant::now();
        run()?;
        (best, runs) = (best.min(before.elapsed()), runs + 1);
    }
    Ok(best.as_secs_f64())
}

/// Varied values, since a processor may run faster on zeros.
fn filled(dtype: DType, shape: [usize; 2], order: Order) -> Result<TileMut> {
    let mut tile = TileMut::zeros(dtype, Region::whole(&shape), order, &Budget::unlimited())?;
    let bytes = |index: u32| Scalar::from_float(dtype, f64::from(index).sin()).bits().to_le_bytes();
    let pattern: Vec<u8> = (0..10_007).flat_map(|index| bytes(index).into_iter().take(dtype.size())).collect();
    for chunk in tile.as_bytes_mut(order).expect("the tile is dense").chunks_mut(pattern.len()) {
        chunk.copy_from_slice(&pattern[..chunk.len()]);
    }
    Ok(tile)
}

fn multiply_by_faer(out: &mut TileMut, left: &Tile, right: &Tile) {
    let [left, right] = [left, right].map(|tile| {
        let (shape, strides) = (tile.shape(), tile.strides());
        // SAFETY: the tile holds float64 at these strides, and outlives the view.
        unsafe { faer::MatRef::<f64>::from_raw_parts(tile.as_ptr().cast(), shape[0], shape[1], strides[0], strides[1]) }
    });
    let values = out.as_mut_slice().expect("the output is dense");
    let out = faer::MatMut::from_row_major_slice_mut(values, left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(out, faer::Accum::Replace, left, right, 1.0, faer::Par::Seq);
}
