//! Which facts about a kernel's launches are compiled into it.

use girih_ir::{Kernel, SinkKind, Value};
use rustc_hash::FxHashSet;

/// A longer loop runs as fast without its extent being known.
const LARGEST_KNOWN_EXTENT: i64 = 64;

/// What holds in every launch of a compiled kernel. A missing entry promises nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialisation {
    /// For each array parameter, an axis whose stride is 1, or whose length in the tile is at most 1.
    pub unit_axes: Vec<Option<usize>>,
    /// For each scalar parameter, its value.
    pub scalars: Vec<Option<i64>>,
    /// The positions of the array parameters that are read through pages, and not from tiles.
    pub paged: Vec<usize>,
    /// Whether the outputs of a keyed fold have all of its keys.
    pub has_all_keys: bool,
}

impl Specialisation {
    pub fn unit_axis(&self, array: usize) -> Option<usize> {
        self.unit_axes.get(array).copied().flatten()
    }

    pub fn scalar(&self, position: usize) -> Option<i64> {
        self.scalars.get(position).copied().flatten()
    }
}

/// Keeps of `offer` only what is worth a compilation: unit axes, and small extents of nested patterns. New outer sizes
/// and new scalars therefore give the same specialisation.
pub fn specialise(kernel: &Kernel, offer: &Specialisation) -> Specialisation {
    let program = kernel.program();
    let mut nested_extents = FxHashSet::<Value>::default();
    program.walk(kernel.pattern().body, &mut |node| {
        nested_extents.extend(program[node].op.as_pattern().into_iter().flat_map(|pattern| &pattern.domain));
    });
    let unit_axis = |(position, &array): (usize, &Value)| {
        offer.unit_axis(position).filter(|&axis| axis < program.type_of(array).shape.len())
    };
    let small_extent = |(position, scalar): (usize, &Value)| {
        let is_small = |extent: &i64| (0..=LARGEST_KNOWN_EXTENT).contains(extent);
        offer.scalar(position).filter(|extent| is_small(extent) && nested_extents.contains(scalar))
    };
    Specialisation {
        unit_axes: kernel.array_parameters().iter().enumerate().map(unit_axis).collect(),
        scalars: kernel.scalar_parameters().iter().enumerate().map(small_extent).collect(),
        paged: offer.paged.clone(),
        has_all_keys: offer.has_all_keys
            && kernel.pattern().sinks.iter().any(|sink| matches!(sink.kind, SinkKind::KeyedFold { .. })),
    }
}
