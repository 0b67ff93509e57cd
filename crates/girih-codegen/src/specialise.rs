//! Which facts about a kernel's launches are compiled into it.

use girih_ir::{BlockId, Kernel, SinkKind, Value};
use rustc_hash::FxHashSet;

/// A longer loop runs as fast without its extent being known.
const LARGEST_KNOWN_EXTENT: i64 = 64;
/// The rows of a gang fit on the stack up to this extent.
const LARGEST_BOUNDED_EXTENT: i64 = 1024;
/// An axis of at most this extent is too short for the vector loop.
pub(crate) const LONGEST_SHORT_AXIS: i64 = 8;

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
    /// For each scalar parameter, a value that it does not exceed. [`specialise`] works these out.
    pub bounds: Vec<Option<i64>>,
    /// The axes of the domain that are very short. This is a hint and not a promise, and [`specialise`] works it out.
    pub short_axes: Vec<usize>,
    /// A hint that the outputs are not in cache, and would leave it before they are read.
    pub streams_outputs: bool,
}

impl Specialisation {
    /// The same, without what it says of extents.
    pub fn for_any_sizes(&self) -> Self {
        Self { scalars: Vec::new(), bounds: Vec::new(), short_axes: Vec::new(), streams_outputs: false, ..self.clone() }
    }

    pub fn unit_axis(&self, array: usize) -> Option<usize> {
        self.unit_axes.get(array).copied().flatten()
    }

    pub fn bound(&self, position: usize) -> Option<i64> {
        self.bounds.get(position).copied().flatten()
    }

    pub fn scalar(&self, position: usize) -> Option<i64> {
        self.scalars.get(position).copied().flatten()
    }
}

/// Keeps of `offer` only what is worth a compilation: unit axes, small extents of nested patterns, a bound
/// on those nested twice, and which axes are very short. New outer sizes and new scalars therefore give the same specialisation.
pub fn specialise(kernel: &Kernel, offer: &Specialisation) -> Specialisation {
    let program = kernel.program();
    let (mut nested_extents, mut inner_extents) = (FxHashSet::default(), FxHashSet::default());
    let note_extents = |block: BlockId, extents: &mut FxHashSet<Value>| {
        program.walk(block, &mut |node| {
            extents.extend(program[node].op.as_pattern().into_iter().flat_map(|pattern| &pattern.domain))
        });
    };
    note_extents(kernel.pattern().body, &mut nested_extents);
    for nested in program[kernel.pattern().body].nodes.iter().filter_map(|&node| program[node].op.as_pattern()) {
        note_extents(nested.body, &mut inner_extents);
    }
    let unit_axis = |(position, &array): (usize, &Value)| {
        offer.unit_axis(position).filter(|&axis| axis < program.type_of(array).shape.len())
    };
    let small_extent = |(position, scalar): (usize, &Value)| {
        let is_small = |extent: &i64| (0..=LARGEST_KNOWN_EXTENT).contains(extent);
        offer.scalar(position).filter(|extent| is_small(extent) && nested_extents.contains(scalar))
    };
    let bound = |(position, scalar): (usize, &Value)| {
        let extent = offer.scalar(position).or(offer.bound(position))?;
        let is_middling = (LARGEST_KNOWN_EXTENT + 1..=LARGEST_BOUNDED_EXTENT).contains(&extent);
        (is_middling && inner_extents.contains(scalar)).then_some(LARGEST_BOUNDED_EXTENT)
    };
    let domain = &kernel.pattern().domain;
    let is_short = |axis: &usize| {
        let position = kernel.scalar_parameters().iter().position(|&scalar| scalar == domain[*axis]);
        let extent = position.and_then(|position| offer.scalar(position));
        domain.len() > 1
            && (offer.short_axes.contains(axis) || extent.is_some_and(|extent| extent <= LONGEST_SHORT_AXIS))
    };
    Specialisation {
        short_axes: (0..domain.len()).filter(is_short).collect(),
        unit_axes: kernel.array_parameters().iter().enumerate().map(unit_axis).collect(),
        scalars: kernel.scalar_parameters().iter().enumerate().map(small_extent).collect(),
        bounds: kernel.scalar_parameters().iter().enumerate().map(bound).collect(),
        paged: offer.paged.clone(),
        streams_outputs: offer.streams_outputs
            && kernel.pattern().sinks.iter().all(|sink| sink.kind == SinkKind::Write),
        has_all_keys: offer.has_all_keys
            && kernel.pattern().sinks.iter().any(|sink| matches!(sink.kind, SinkKind::KeyedFold { .. })),
    }
}
