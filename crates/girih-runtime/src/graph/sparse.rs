//! The nodes on sparse matrices.
//!
//! Most are *ragged*: they run over lines, and take the entries that the offsets give for a box of those. The others
//! read stored arrays as they go.

use girih_ir::{Bindings, LineFold, Sparse, Storage, Value};
use girih_tile::Result;

use super::build::Builder;
use super::{ArrayId, Node, Product, Purpose, Work};
use crate::request::{Axes, Form};

/// One call takes at most an entry for so many bytes of the limit, from each matrix.
const BYTES_PER_ENTRY: usize = 128;
const LEAST_ENTRIES: usize = 256;

/// How a node takes the entries of one sparse matrix.
#[derive(Clone, Copy)]
pub(crate) struct Ragged {
    /// The position of the offsets among the node's inputs. They are stored.
    pub offsets: usize,
    /// The node's axis that runs over the lines.
    pub axis: usize,
    /// The entries of the whole matrix.
    pub entries: usize,
    /// The most that one call takes.
    pub most: usize,
    /// If no call may end within a line, the most entries that one can have. Otherwise 0.
    pub longest: usize,
}

impl Builder<'_> {
    pub(super) fn sparse(&mut self, sparse: Sparse, operands: &[Value]) -> Result<Node> {
        let (mut inputs, mut extents) =
            (self.arrays(&operands[..sparse.operand_counts().0]), self.shape(sparse.extents(operands))?);
        let (work, matrices) = match sparse {
            Sparse::Densify(storage) => (Work::Sparse(sparse), vec![(storage, [0, 1])]),
            Sparse::Product(factors @ [left, right], _) => {
                let (first, second) = inputs.split_at(left.array_count());
                let symmetric = first == second && left == right.transposed();
                (Work::Product(Product { factors, symmetric }), factors.into_iter().zip(Product::AXES).collect())
            }
            Sparse::Turned(_) => {
                let inputs = inputs.into_iter().map(|input| self.in_memory(input)).collect();
                return Ok(self.node(Work::Turn, inputs));
            }
            Sparse::Lines | Sparse::Counts | Sparse::Entries(_) => {
                let right = match sparse {
                    Sparse::Counts => 2..4,
                    Sparse::Entries(_) => 3..6,
                    _ => 0..0,
                };
                for (position, input) in inputs.iter_mut().enumerate() {
                    *input = if right.contains(&position) { self.in_memory(*input) } else { self.stored(*input) };
                }
                let (columns, direct) = (extents.get(1).copied().unwrap_or(0), (0..inputs.len()).collect());
                extents.truncate(1);
                let node = self
                    .node(if right.is_empty() { Work::Sparse(sparse) } else { Work::Rows(sparse, columns) }, inputs);
                return Ok(Node { direct, extents, kept: Axes::from_slice(&[0]), ..node });
            }
        };
        let (mut ragged, mut first) = (Vec::new(), 0);
        for (storage, axes) in matrices {
            if let Storage::Sparse { by_columns, background } = storage {
                self.stored(inputs[first]);
                let (entries, width) =
                    (self.graph[inputs[first + 1]].shape[0], extents[axes[usize::from(!by_columns)]]);
                // A line that came in two calls would get its background twice.
                let longest = background.map_or(0, |_| width.min(entries));
                ragged.push(self.ragged(first, axes[usize::from(by_columns)], entries, longest));
            }
            first += storage.array_count();
        }
        Ok(Node { ragged, extents, kept: Axes::from_slice(&[0, 1]), ..self.node(work, inputs) })
    }

    /// If the pattern is a fold by lines: how it takes its entries, and the positions of its window among its scalars.
    pub(super) fn by_lines(&mut self, id: girih_ir::NodeId, bindings: &Bindings) -> Option<(Ragged, [usize; 2])> {
        let LineFold { offsets, window, .. } = *self.phase.line_folds.iter().find(|fold| fold.node == id)?;
        let entries = self.shape(&window[1..]).ok()?[0];
        // Each call has a window of its own, which no kernel may count on.
        window.iter().for_each(|bound| self.graph.arrays[self.ids[bound].0].known = None);
        self.stored(self.ids[&offsets]);
        let position =
            |values: &[Value], value| values.iter().position(|&own| own == value).expect("the pattern uses it");
        let ragged = self.ragged(position(&bindings.arrays, offsets), 0, entries, 0);
        Some((ragged, window.map(|bound| position(&bindings.scalars, bound))))
    }

    fn ragged(&self, offsets: usize, axis: usize, entries: usize, longest: usize) -> Ragged {
        let most = (self.memory / BYTES_PER_ENTRY).max(LEAST_ENTRIES).max(longest);
        Ragged { offsets, axis, entries, most, longest }
    }

    fn in_memory(&mut self, array: ArrayId) -> ArrayId {
        match self.graph.producer(array).work {
            Work::Argument(Form::Memory(_)) => array,
            _ => self.store(array, Purpose::Operand),
        }
    }
}

/// For each array of a matrix whose rows and columns are these axes of a node: the node's axis for each of its own.
pub(super) fn input_axes(storage: Storage, [rows, columns]: [usize; 2]) -> Vec<Axes> {
    match storage {
        Storage::Dense { transposed } => {
            vec![Axes::from_slice(&if transposed { [columns, rows] } else { [rows, columns] })]
        }
        Storage::Sparse { by_columns, background } => {
            let lines = [if by_columns { columns } else { rows }; 3];
            lines
                .into_iter()
                .chain(background.map(|axis| [rows, columns][usize::from(axis)]))
                .map(|axis| Axes::from_slice(&[axis]))
                .collect()
        }
    }
}
