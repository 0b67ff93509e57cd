//! Tests through the public interface, on real files.

mod chunked;
mod chunked_damage;
mod compressed;
mod costly;
mod detection;
mod libsvm;
mod matrix_market;
mod npy;
mod npz;
mod outputs;
mod packed;
mod plink;
mod shards;
mod sparse_support;
mod table_files;
mod table_text;
mod tables;
mod text_forms;
mod text_labels;
mod text_large;
mod text_refusals;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_tile::{
    Budget, Cancellation, DType, Error, IoContext, Order, Region, Result, Scalar, Span, Tile, TileMut, TilePool,
    TileSink, TileSource,
};

use crate::{OpenOptions, Output, create, open};

/// A folder that is removed with the test.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Runs `work` with a pool that refuses more than `workspace_bytes`.
fn within<T>(workspace_bytes: usize, work: impl FnOnce(IoContext) -> T) -> T {
    let pool = TilePool::new(&Budget::new(workspace_bytes), 0);
    work(IoContext { pool: &pool, cancellation: &Cancellation::default() })
}

fn cancelled() -> Cancellation {
    let cancellation = Cancellation::default();
    cancellation.cancel();
    cancellation
}

fn zeros(dtype: DType, region: Region, order: Order) -> TileMut {
    TileMut::zeros(dtype, region, order, &Budget::unlimited()).unwrap()
}

fn read(source: &dyn TileSource, region: Region) -> Result<Tile> {
    let mut tile = zeros(source.dtype(), region, source.access().order);
    within(source.access().workspace_bytes, |context| source.read(&mut tile, context))?;
    Ok(tile.freeze())
}

fn read_all(source: &dyn TileSource) -> Result<Tile> {
    read(source, Region::whole(source.shape()))
}

fn open_plainly(path: &Path) -> Result<Arc<dyn TileSource>> {
    open_with(path, &OpenOptions::default())
}

/// The array in a file with this content.
fn load(content: impl AsRef<[u8]>, options: &OpenOptions) -> Result<Tile> {
    read_all(&*open_with(&Scratch::new().file("input", content), options)?)
}

/// Asserts that a file with this content is refused as malformed, in a message that has `expected` in it.
#[track_caller]
fn check_refused(content: impl AsRef<[u8]>, expected: &str) {
    let shown = crate::input::excerpt(content.as_ref());
    match load(content, &OpenOptions::default()) {
        Err(Error::Format { message, .. }) => assert!(message.contains(expected), "{shown}: {message}"),
        other => panic!("{shown} gave {:?}", other.map(|tile| (tile.shape(), tile.to_f64_vec()))),
    }
}

/// Writes the part of `array` in `region`.
fn write(sink: &mut dyn TileSink, array: &Tile, region: Region) -> Result<u64> {
    let mut part = zeros(array.dtype(), region.clone(), Order::RowMajor);
    part.copy_from(&array.slice(&region));
    within(sink.workspace_bytes(), |context| sink.write(&part.freeze(), context))
}

/// A sink that holds all of `array`, and is not committed yet.
fn staged(path: &Path, array: &Tile) -> Box<dyn TileSink> {
    let mut sink = create(path, &Output::dense(array.dtype(), &array.shape())).unwrap();
    write(&mut *sink, array, array.region().clone()).unwrap();
    sink.flush(&Cancellation::default()).unwrap();
    sink
}

fn save(path: &Path, array: &Tile) {
    staged(path, array).commit().unwrap();
}

/// In row-major order.
fn elements(tile: &Tile) -> Vec<Scalar> {
    let mut elements = Vec::new();
    tile.region().for_each_index(|index| elements.push(tile.get(index)));
    elements
}

fn random_array(random: &mut fastrand::Rng, dtype: DType, shape: &[usize]) -> Tile {
    let mut array = zeros(dtype, Region::whole(shape), Order::RowMajor);
    let mask = if dtype == DType::Bool { 1 } else { u64::MAX };
    Region::whole(shape).for_each_index(|index| array.set(index, Scalar::from_bits(dtype, random.u64(..) & mask)));
    array.freeze()
}

fn random_region(random: &mut fastrand::Rng, shape: &[usize]) -> Region {
    let span = |&extent: &usize| {
        let (a, b) = (random.usize(..=extent), random.usize(..=extent));
        Span::new(a.min(b), a.max(b))
    };
    shape.iter().map(span).collect()
}

/// Damages `content` in a few places, with bytes from `alphabet`.
fn mutate(random: &mut fastrand::Rng, content: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let mut content = content.to_vec();
    for _ in 0..random.usize(1..5) {
        let start = random.usize(..=content.len());
        let end = content.len().min(start + random.usize(..3));
        content.splice(start..end, (0..random.usize(..3)).map(|_| alphabet[random.usize(..alphabet.len())]));
    }
    content
}

fn open_with(path: &Path, options: &OpenOptions) -> Result<Arc<dyn TileSource>> {
    match open(path, options)?.data {
        crate::Data::Dense(source) => Ok(source),
        other => panic!("{other:?} is not dense"),
    }
}
