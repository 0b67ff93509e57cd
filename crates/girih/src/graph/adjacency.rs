//! The edges of each vertex, as the rows of a sparse matrix that has been computed.

use crate::array::Aggregate;
use crate::patterns::{Arrays, group_by, while_loop};
use crate::shorthands::persisted;
use crate::sparse::{compressed_rows, from_combined, from_valid_rows, index_dtype};
use crate::{Array, DType, Result};

/// An *entry* is one edge in the row of its *owner*. No row has a target twice.
#[derive(Clone)]
pub(super) struct Adjacency {
    pub size: usize,
    /// The number of entries.
    pub count: usize,
    /// int64.
    pub offsets: Array,
    /// The other end of each entry, in the narrowest type that holds any vertex.
    pub targets: Array,
    pub weights: Option<Array>,
}

impl Adjacency {
    /// The rows of a square sparse matrix. One of bool has no weights.
    pub fn of(matrix: &Array) -> Result<Self> {
        let [offsets, targets, values] = compressed_rows(matrix)?;
        let is_weighted = values.dtype()? != DType::Bool;
        Self::new(matrix.shape()?[0], &offsets, &targets, is_weighted.then_some(values))
    }

    fn new(size: usize, offsets: &Array, targets: &Array, weights: Option<Array>) -> Result<Self> {
        let (offsets, targets) = (offsets.astype(DType::I64), targets.astype(index_dtype(&size.into())));
        let (offsets, targets, weights) = match weights {
            Some(weights) => persisted([offsets, targets, weights]).map(|[a, b, weights]| (a, b, Some(weights)))?,
            None => persisted([offsets, targets]).map(|[a, b]| (a, b, None))?,
        };
        Ok(Self { size, count: targets.shape()?[0], offsets, targets, weights })
    }

    /// From the owner and the target of each entry, in any order. `repeats` makes one weight of those with the same ends.
    /// The targets of each row ascend.
    pub fn sorted(size: usize, ends: [Array; 2], weights: Option<&Array>, repeats: Aggregate) -> Result<Self> {
        let present = Array::ones(ends[0].shape()?, DType::Bool);
        let (values, repeats) = weights.map_or((&present, Aggregate::Any), |weights| (weights, repeats));
        Self::of(&from_combined([size; 2], [&ends[0], &ends[1], values], repeats))
    }

    /// The same, with each entry also the other way round.
    pub fn both_ways(size: usize, ends: [Array; 2], weights: Option<&Array>, repeats: Aggregate) -> Result<Self> {
        let ends = [0, 1].map(|first| Array::concat(&[&ends[first], &ends[1 - first]], 0));
        Self::sorted(size, ends, weights.map(|weights| Array::concat(&[weights, weights], 0)).as_ref(), repeats)
    }

    /// Each entry in the row of its target.
    pub fn reversed(&self) -> Result<Self> {
        Self::of(&self.matrix(&self.weights.clone().unwrap_or_else(|| self.marks())).transpose())
    }

    /// Only the entries at which a bool vector is true.
    pub fn keeping(&self, is_kept: &Array) -> Result<Self> {
        let offsets = group_by(self.owners(), is_kept, self.size).sum().cumulative_sum(0).prepend(0, 0);
        Self::new(self.size, &offsets, &self.targets.at(is_kept), self.weights.as_ref().map(|own| own.at(is_kept)))
    }

    pub fn without_weights(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    /// The sparse matrix with these values at the entries.
    pub fn matrix(&self, values: &Array) -> Array {
        from_valid_rows([self.size; 2], &self.offsets, &self.targets, values)
    }

    /// The int64 owner of each entry. A fold by these keys is a loop over each row, and its work is cut by entries.
    pub fn owners(&self) -> Array {
        let [owners, ..] = self.matrix(&self.marks()).entries();
        owners
    }

    /// The int64 owner and target of each entry.
    pub fn ends(&self) -> [Array; 2] {
        [self.owners(), self.targets.astype(DType::I64)]
    }

    pub fn weights_or_ones(&self) -> Array {
        self.weights.clone().unwrap_or_else(|| Array::ones(&[self.count], DType::F64))
    }

    pub fn degrees(&self) -> Array {
        self.offsets.diff(0)
    }

    /// The first entry of a vertex, and the one after its last.
    pub fn bounds(&self, vertex: &Array) -> [Array; 2] {
        [self.offsets.at(vertex), self.offsets.at(vertex + 1)]
    }

    /// The int64 target of an entry.
    pub fn target(&self, entry: &Array) -> Array {
        self.targets.at(entry).astype(DType::I64)
    }

    fn marks(&self) -> Array {
        Array::ones(&[self.count], DType::Bool)
    }
}

/// Applies `step` to the state for each entry between two bounds, in turn.
pub(super) fn for_each_entry<State: Arrays<Owned = State>>(
    [start, end]: [Array; 2],
    state: State,
    mut step: impl FnMut(State, &Array) -> State,
) -> State {
    while_loop((state, start), |(_, entry)| entry.less(&end), |(state, entry)| (step(state, &entry), entry + 1)).0
}
