//! Writes a matrix and its labels in AnnData's HDF5 layout. `rust-hdf5` writes the structure. Every data set is
//! contiguous and is written a piece at a time.

mod arrays;
mod table;

use std::path::{Path, PathBuf};

use girih_tile::{Cancellation, DType, Error, IoContext, Layout, Order, Region, Result, Tile, TileSink};
use rust_hdf5::{H5File, H5Group, Hdf5Error};

use self::arrays::{Numbers, mark_group};
use crate::bounds::{check_complete, check_tile};
use crate::compressed::{Part, Rows};
use crate::output::{Destination, StagedFile};
use crate::stored::{for_each_block, grown};
use crate::{AxisLabels, Output};

/// The elements that are written at once.
const PIECE: usize = 128 << 10;
/// The library may convert a piece, and has a buffer of its own.
const WORKSPACE_BYTES: usize = 4 << 20;
const PARTS: [(Part, &str); 3] = [(Part::Offsets, "indptr"), (Part::Indices, "indices"), (Part::Values, "data")];

pub struct H5adSink {
    writer: Writer,
    matrix: Matrix,
    shape: [usize; 2],
    labels: AxisLabels,
}

enum Matrix {
    Dense {
        elements: Numbers,
        whole: Layout,
        elements_written: usize,
    },
    /// The vectors are in the order of [`PARTS`].
    Sparse {
        rows: Rows,
        vectors: Vec<Numbers>,
    },
}

struct Writer {
    /// `None` once it is complete.
    file: Option<H5File>,
    staged: Option<StagedFile>,
    path: PathBuf,
}

impl H5adSink {
    pub fn create(path: &Path, output: &Output) -> Result<Self> {
        let shape = match output.shape[..] {
            [rows, columns] => [rows, columns],
            _ => {
                let cause = format!("an h5ad file holds a matrix, and this array has {} axes", output.shape.len());
                return Err(Error::Value(format!("{}: {cause}", path.display())));
            }
        };
        let whole = Layout::dense(output.dtype, Region::whole(&shape), Order::RowMajor);
        // The library opens the file itself, and needs a real name to do so.
        let staged = StagedFile::create_named(Destination::resolve(path)?)?;
        // Each name takes 16 bytes in its column and at least 24 in the heap.
        let names = shape[0].saturating_add(shape[1]).saturating_mul(40);
        let elements = output.entries.map_or(whole.bytes(), |count| count.saturating_mul(4 + output.dtype.size()));
        staged.reserve(names.saturating_add(elements) as u64)?;
        let name = staged.hidden_name().ok_or_else(closed)?;
        let file = H5File::options().no_locking().create(name).map_err(|fault| explain(path, fault))?;
        let writer = Writer { file: Some(file), staged: Some(staged), path: path.to_owned() };
        let rows = output.entries.map(|_| Rows::new(output)).transpose()?;
        let matrix = Matrix::create(&writer.root()?, whole, rows).map_err(|fault| explain(path, fault))?;
        Ok(Self { writer, matrix, shape, labels: output.labels.clone() })
    }
}

impl Matrix {
    fn create(root: &H5Group, whole: Layout, rows: Option<Rows>) -> rust_hdf5::Result<Self> {
        mark_group(root, "anndata", "0.1.0")?;
        for name in ["layers", "obsm", "obsp", "uns", "varm", "varp"] {
            mark_group(&root.create_group(name)?, "dict", "0.1.0")?;
        }
        let Some(rows) = rows else {
            let elements = Numbers::create(root, "X", whole.dtype(), &whole.shape())?;
            return Ok(Self::Dense { elements, whole, elements_written: 0 });
        };
        let group = root.create_group("X")?;
        mark_group(&group, "csr_matrix", "0.1.0")?;
        group.set_attr_array_numeric("shape", &whole.shape().iter().map(|&n| n as i64).collect::<Vec<_>>())?;
        // SciPy has no sparse float16.
        let create = |&(part, name): &(Part, &str)| {
            let stored = if rows.dtype(part) == DType::F16 { DType::F32 } else { rows.dtype(part) };
            Numbers::create(&group, name, stored, &[rows.length(part)])
                .map(|to| Numbers { dtype: rows.dtype(part), ..to })
        };
        let vectors = PARTS.iter().map(create).collect::<rust_hdf5::Result<_>>()?;
        Ok(Self::Sparse { rows, vectors })
    }
}

impl TileSink for H5adSink {
    fn is_sequential(&self) -> bool {
        matches!(self.matrix, Matrix::Sparse { .. })
    }

    fn workspace_bytes(&self) -> usize {
        WORKSPACE_BYTES
    }

    fn write(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        let (_buffers, cancellation) = (context.pool.budget().lease(WORKSPACE_BYTES)?, context.cancellation);
        let (writer, mut bytes_written) = (&mut self.writer, 0);
        match &mut self.matrix {
            Matrix::Sparse { rows, vectors } => rows.write(tile, cancellation, |part, start, bytes| {
                bytes_written += bytes.len();
                writer.write_part(vectors, part, start, bytes, cancellation)
            })?,
            Matrix::Dense { elements, whole, elements_written } => {
                check_tile(whole, tile)?;
                let (shape, corner) = (tile.shape(), [tile.region()[0].start, tile.region()[1].start]);
                let mut rest = tile.as_bytes(Order::RowMajor).unwrap_or_default();
                for_each_block(&Region::whole(&shape), &grown(&[1, 1], &shape, Order::RowMajor, PIECE), |part| {
                    let bytes = rest.split_off(..part.volume() * tile.dtype().size());
                    let bytes = bytes.ok_or_else(|| Error::Internal("a tile to write is not dense".into()))?;
                    let start = [0, 1].map(|axis| corner[axis] + part[axis].start);
                    writer.note(elements.write(&start, &part.shape(), bytes), bytes.len(), cancellation)
                })?;
                (*elements_written, bytes_written) = (*elements_written + tile.region().volume(), tile.bytes());
            }
        }
        Ok(bytes_written as u64)
    }

    fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        let writer = &mut self.writer;
        if writer.file.is_some() {
            match &mut self.matrix {
                Matrix::Dense { whole, elements_written, .. } => check_complete(whole.region(), *elements_written)?,
                Matrix::Sparse { rows, vectors } => rows.finish(cancellation, |part, start, bytes| {
                    writer.write_part(vectors, part, start, bytes, cancellation)
                })?,
            }
            for (axis, name) in ["obs", "var"].into_iter().enumerate() {
                table::write(writer, name, self.shape[axis], self.labels[axis].as_ref(), cancellation)?;
            }
            let closed = writer.file.take().map_or(Ok(()), H5File::close_no_sync);
            // After a failure here the file is incomplete, and must never be put in place.
            writer.note(closed, 1, cancellation).inspect_err(|_| writer.staged = None)?;
        }
        writer.staged.as_mut().ok_or_else(closed)?.flush(cancellation)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.flush(&Cancellation::default())?;
        self.writer.staged.take().ok_or_else(closed)?.commit()
    }
}

impl Writer {
    fn root(&self) -> Result<H5Group> {
        self.file.as_ref().map(H5File::root_group).ok_or_else(closed)
    }

    /// Takes the outcome of a step that wrote about this many bytes.
    fn note<T>(&mut self, outcome: rust_hdf5::Result<T>, bytes: usize, cancellation: &Cancellation) -> Result<T> {
        let value = outcome.map_err(|fault| explain(&self.path, fault))?;
        cancellation.check()?;
        self.staged.as_mut().ok_or_else(closed)?.note_written(bytes as u64, cancellation).map(|()| value)
    }

    fn write_part(
        &mut self,
        vectors: &[Numbers],
        part: Part,
        start: usize,
        bytes: &[u8],
        cancellation: &Cancellation,
    ) -> Result<()> {
        let vector = &vectors[PARTS.iter().take_while(|(other, _)| *other != part).count()];
        self.note(vector.write(&[start], &[bytes.len() / vector.dtype.size()], bytes), bytes.len(), cancellation)
    }
}

impl Drop for Writer {
    /// Left to itself, the library would wait until the abandoned file is on the disk.
    fn drop(&mut self) {
        let _ = self.file.take().map(H5File::close_no_sync);
    }
}

fn closed() -> Error {
    Error::Internal("an h5ad output was used after it was closed".into())
}

fn explain(path: &Path, fault: Hdf5Error) -> Error {
    match fault {
        Hdf5Error::Io(error) => Error::io(path, error),
        _ => Error::Value(format!("{}: this cannot be written as HDF5: {fault}", path.display())),
    }
}
