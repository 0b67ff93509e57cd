use std::sync::Arc;
use std::time::Duration;

use girih_tile::{Budget, Cancellation, Layout, Order, Region, Scalar, SharedTile, Span, TilePool};

use super::*;
use crate::random::Random;

/// How an operand's elements lie in memory.
#[derive(Clone, Copy, Debug)]
struct Storage {
    order: Order,
    /// The stride along the fast axis.
    step: isize,
    /// Elements between the end of one line and the start of the next.
    gap: isize,
    /// Multiplies the stride along the slow axis.
    direction: isize,
}

impl Storage {
    const ROWS: Self = Self { order: Order::RowMajor, step: 1, gap: 0, direction: 1 };
    const COLUMNS: Self = Self { order: Order::ColumnMajor, ..Self::ROWS };

    fn random(random: &mut Random) -> Self {
        Self {
            order: random.pick(&[Order::RowMajor, Order::ColumnMajor]),
            step: random.pick(&[1, 1, 1, 1, 1, 1, 1, 2, -1, 0]),
            gap: random.pick(&[0, 0, 1, 37]),
            direction: random.pick(&[1, 1, 1, 1, 1, 1, -1, 0]),
        }
    }

    /// A tile with `shift` elements before it. Whatever lies around or between its elements is NaN.
    fn tile(self, dtype: DType, shape: [usize; 2], shift: usize, mut value: impl FnMut() -> f64) -> Tile {
        let fast = usize::from(self.order == Order::RowMajor);
        let mut strides = [(shape[fast] as isize * self.step.abs() + self.gap) * self.direction; 2];
        strides[fast] = self.step;
        let reach = [0, 1].map(|axis| shape[axis].saturating_sub(1) as isize * strides[axis]);
        let first = shift as isize - reach[0].min(0) - reach[1].min(0);
        let mut values = vec![f64::NAN; (first + reach[0].max(0) + reach[1].max(0)) as usize + 17];
        for row in 0..shape[0] as isize {
            for column in 0..shape[1] as isize {
                values[(first + row * strides[0] + column * strides[1]) as usize] = value();
            }
        }
        let length = [values.len()];
        let memory = match dtype {
            DType::F32 => Tile::from_vec(values.iter().map(|&value| value as f32).collect(), &length),
            _ => Tile::from_vec(values, &length),
        };
        let memory = memory.unwrap();
        let region = Region::from(shape.map(|extent| Span::new(shift, shift + extent)));
        let data = memory.as_ptr().wrapping_offset(first * dtype.size() as isize);
        // SAFETY: every element was written above, inside `memory`, which nothing writes any more.
        unsafe { Tile::from_raw_parts(Layout::strided(dtype, region, &strides), data, Arc::new(memory)) }
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    seed: u64,
    shape: [usize; 3],
    dtype: DType,
    out_dtype: DType,
    out_order: Order,
    left: Storage,
    /// `None` for a symmetric product.
    right: Option<Storage>,
    update: Update,
}

/// Ranges of rows, columns and terms that between them reach every strategy, and the edges of its blocks.
const FAMILIES: [[(usize, usize); 3]; 12] = [
    [(0, 3), (0, 3), (0, 3)],
    [(1, 20), (1, 20), (1, 70)],
    [(1, 70), (1, 70), (1, 300)],
    [(60, 200), (60, 200), (1, 600)],
    [(60, 1200), (1, 20), (1, 200)],
    [(1, 20), (60, 2200), (1, 100)],
    [(60, 300), (1, 9), (900, 2200)],
    [(1, 9), (60, 300), (900, 2200)],
    [(1, 10), (1, 10), (1000, 40_000)],
    [(8, 36), (8, 36), (16_000, 17_000)],
    [(2040, 2200), (90, 130), (1, 9)],
    [(90, 130), (1500, 1700), (1, 9)],
];

impl Case {
    fn random(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let [rows, columns, depth] =
            FAMILIES[seed as usize / 2 % FAMILIES.len()].map(|(low, high)| random.within(low, high));
        let right = (random.within(0, 3) > 0 || rows * rows * depth > 1 << 25).then(|| Storage::random(random));
        let dtype = random.pick(&[DType::F32, DType::F64]);
        Self {
            seed,
            shape: [rows, if right.is_some() { columns } else { rows }, depth],
            dtype,
            out_dtype: random.pick(&[dtype, DType::F64]),
            out_order: random.pick(&[Order::RowMajor, Order::RowMajor, Order::RowMajor, Order::ColumnMajor]),
            left: Storage::random(random),
            right,
            update: random.pick(&[Update::Overwrite, Update::Add]),
        }
    }

    fn plain(shape: [usize; 3], dtype: DType, left: Storage, right: Option<Storage>) -> Self {
        let (out_order, update) = (Order::RowMajor, Update::Overwrite);
        Self { seed: 0, shape, dtype, out_dtype: dtype, out_order, left, right, update }
    }

    fn operands(&self, shift: usize, mut value: impl FnMut() -> f64) -> (Tile, Tile) {
        let [rows, columns, depth] = self.shape;
        let left = self.left.tile(self.dtype, [rows, depth], shift, &mut value);
        let right = self.right.map(|storage| storage.tile(self.dtype, [depth, columns], 2 * shift, &mut value));
        (left.clone(), right.unwrap_or_else(|| left.transposed()))
    }

    /// The wanted elements of a row-major result.
    fn wanted(&self, values: Vec<f64>) -> Vec<f64> {
        let is_wanted = |index: usize| self.right.is_some() || index / self.shape[1] <= index % self.shape[1];
        values.into_iter().enumerate().filter(|&(index, _)| is_wanted(index)).map(|(_, value)| value).collect()
    }

    fn naive(&self, (left, right): &(Tile, Tile)) -> Vec<f64> {
        let ([rows, columns, depth], left, right) = (self.shape, left.to_f64_vec(), right.to_f64_vec());
        let mut out = vec![if self.update == Update::Add { 7.0 } else { 0.0 }; rows * columns];
        for (row, out) in out.chunks_exact_mut(columns.max(1)).enumerate() {
            for (factor, terms) in left[row * depth..][..depth].iter().zip(right.chunks_exact(columns)) {
                out.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
            }
        }
        self.wanted(out)
    }

    /// Runs the kernels under a budget of exactly `workspace_bytes`, into the middle of a tile whose margin must stay.
    fn run(&self, set: &'static InstructionSet, (left, right): &(Tile, Tile), threads: usize) -> Vec<f64> {
        let [rows, columns, depth] = self.shape;
        let region = Region::from([Span::new(3, 3 + rows), Span::new(1, 1 + columns)]);
        let margin = self.seed as usize % 2;
        let outer: Region = region.iter().map(|span| Span::new(span.start - margin, span.end + margin)).collect();
        let whole =
            SharedTile::new(TileMut::zeros(self.out_dtype, outer, self.out_order, &Budget::unlimited()).unwrap());
        let mut out = whole.claim(&region);
        out.fill(Scalar::from_float(self.out_dtype, if self.update == Update::Add { 7.0 } else { f64::NAN }));
        let pool = TilePool::new(&Budget::new(workspace_bytes(self.dtype, rows, columns, depth, threads)), 0);
        let context = Context { pool: &pool, cancellation: &Cancellation::default(), threads };
        multiply_with(set, &mut out, left, self.right.map(|_| right), self.update, &context)
            .unwrap_or_else(|error| panic!("{error}: {} {self:?}", set.name));
        drop(out);
        let whole = whole.into_inner().freeze();
        let values = whole.slice(&region).to_f64_vec();
        let nonzeros = |values: &[f64]| values.iter().filter(|&&value| value != 0.0).count();
        assert!(margin == 0 || nonzeros(&whole.to_f64_vec()) == nonzeros(&values), "{} {self:?}", set.name);
        self.wanted(values)
    }

    /// With small integers every order of summing is exact, so that a single wrong term shows.
    fn check_exactly(&self, threads: usize) {
        let mut random = Random::new(self.seed);
        let operands = self.operands(1, || random.within(0, 8) as f64 - 4.0);
        let expected = self.naive(&operands);
        for set in InstructionSet::available() {
            assert!(self.run(set, &operands, threads) == expected, "{} {self:?}", set.name);
        }
    }
}

fn on_workers(work: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap().install(work);
}

#[test]
fn random_products_match_a_naive_one_within_their_workspace() {
    on_workers(|| (0..480).for_each(|seed| Case::random(seed).check_exactly(1 + seed as usize % 5 / 3 * 2)));
}

#[test]
fn every_small_side_matches_in_place() {
    for (side, dtype) in (1..=66).flat_map(|side| [(side, DType::F32), (side, DType::F64)]) {
        Case::plain([side, side, 130], dtype, Storage::COLUMNS, None).check_exactly(1);
        Case::plain([5, side, 9], dtype, Storage::ROWS, Some(Storage::ROWS)).check_exactly(1);
        Case::plain([2, side, 70], dtype, Storage::ROWS, Some(Storage::ROWS)).check_exactly(1);
    }
}

#[test]
fn large_products_match_across_slabs_and_segments() {
    on_workers(|| {
        Case::plain([2101, 2101, 5], DType::F64, Storage::ROWS, None).check_exactly(2);
        Case::plain([1100, 1100, 30], DType::F32, Storage::COLUMNS, None).check_exactly(1);
        Case::plain([70, 70, 17_000], DType::F32, Storage::COLUMNS, None).check_exactly(2);
        Case::plain([330, 610, 530], DType::F64, Storage::ROWS, Some(Storage::ROWS)).check_exactly(4);
    });
}

#[test]
fn bits_do_not_depend_on_threads_or_alignment() {
    on_workers(|| {
        for case in (1000..1096).map(Case::random) {
            let operands = [0, 1, 3].map(|shift| {
                let mut random = Random::new(case.seed);
                case.operands(shift, || random.signed_unit())
            });
            for set in InstructionSet::available() {
                let bits = |shifted: usize, threads| -> Vec<u64> {
                    case.run(set, &operands[shifted], threads).into_iter().map(f64::to_bits).collect()
                };
                let alone = bits(0, 1);
                assert!(alone == bits(1, 2) && alone == bits(2, 5), "{} {case:?}", set.name);
            }
        }
    });
}

#[test]
fn nan_and_infinity_reach_their_own_rows_and_columns_only() {
    for case in (2000..2048).map(Case::random) {
        let mut random = Random::new(case.seed);
        let operands = case.operands(0, || match random.within(0, 4 * case.shape[2]) {
            0 => random.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]),
            other => (other % 3) as f64,
        });
        let expected = case.naive(&operands);
        for set in InstructionSet::available() {
            let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
            assert!(case.run(set, &operands, 1).iter().zip(&expected).all(same), "{} {case:?}", set.name);
        }
    }
}

#[test]
fn long_float32_sums_keep_their_accuracy() {
    // One running float32 sum of these terms is off by 2e-4 after 20,000 of them, and by 1e-2 after a million.
    for shape in [[3, 2, 1_000_003], [20, 20, 200_000], [1, 200, 20_000], [130, 130, 20_000]] {
        let constant = Storage { step: 0, direction: 0, ..Storage::ROWS };
        let case = Case::plain(shape, DType::F32, constant, Some(Storage::ROWS));
        let operands = case.operands(0, || 0.3);
        let expected = f64::from(0.3f32).powi(2) * shape[2] as f64;
        for set in InstructionSet::available() {
            let errors = case.run(set, &operands, 1).into_iter().map(|sum| (sum / expected - 1.0).abs());
            let worst = errors.fold(0.0, f64::max);
            assert!(worst < 2e-5, "{worst} {} {shape:?}", set.name);
        }
    }
}

#[test]
fn workspace_is_modest_and_covers_smaller_products() {
    let sides = [1, 7, 64, 65, 128, 129, 2048, 2049, 16_384, 1 << 40];
    for (pair, &other) in sides.windows(2).flat_map(|pair| sides.iter().map(move |other| (pair, other))) {
        for (third, dtype) in sides.into_iter().flat_map(|third| [(third, DType::F32), (third, DType::F64)]) {
            let bytes = |side| [[side, other, third], [other, side, third], [other, third, side]];
            let bytes = |side| bytes(side).map(|[m, n, k]| workspace_bytes(dtype, m, n, k, 2));
            assert!(bytes(pair[0]).iter().zip(bytes(pair[1])).all(|(&less, more)| less <= more && more < 8 << 20));
        }
    }
    assert!(workspace_bytes(DType::F64, 8, 8, 8, 1) < 8 << 10);
}

#[test]
fn endless_products_stop_when_cancelled() {
    let one = Arc::new(1.0f64);
    let ones = |rows, columns| {
        let layout = Layout::strided(DType::F64, Region::whole(&[rows, columns]), &[0, 0]);
        // SAFETY: every element is the one that the tile owns.
        unsafe { Tile::from_raw_parts(layout, Arc::as_ptr(&one).cast(), one.clone()) }
    };
    let (pool, depth) = (TilePool::new(&Budget::unlimited(), 0), 1 << 44);
    for (rows, columns) in [(2, 2), (40, 40), (300, 10), (300, 300)] {
        let cancellation = Cancellation::default();
        let context = Context { pool: &pool, cancellation: &cancellation, threads: 1 };
        let mut out = pool.take(DType::F64, Region::whole(&[rows, columns]), Order::RowMajor).unwrap();
        let (left, right) = (ones(rows, depth), ones(depth, columns));
        std::thread::scope(|scope| {
            let product = scope.spawn(|| multiply(&mut out, &left, &right, Update::Overwrite, &context));
            std::thread::sleep(Duration::from_millis(20));
            cancellation.cancel();
            assert_eq!(product.join().unwrap(), Err(Error::Cancelled));
        });
    }
}

#[test]
fn bad_arguments_and_cancellation_are_errors() {
    let (pool, cancellation) = (TilePool::new(&Budget::new(0), 0), Cancellation::default());
    let context = Context { pool: &pool, cancellation: &cancellation, threads: 1 };
    let zeros = |dtype, shape: &[usize]| {
        TileMut::zeros(dtype, Region::whole(shape), Order::RowMajor, &Budget::unlimited()).unwrap()
    };
    let square = |dtype, shape: &[usize]| {
        multiply_symmetric(&mut zeros(DType::F32, &[200, 200]), &zeros(dtype, shape).freeze(), Update::Add, &context)
    };
    assert!(matches!(square(DType::F64, &[200, 9]), Err(Error::Type(_))));
    assert!(matches!(square(DType::F32, &[199, 9]), Err(Error::Value(_))));
    assert!(matches!(square(DType::F32, &[200]), Err(Error::Value(_))));
    assert!(matches!(square(DType::F32, &[200, 9]), Err(Error::MemoryLimit(_))));
    cancellation.cancel();
    assert_eq!(square(DType::F32, &[200, 9]), Err(Error::Cancelled));
}
