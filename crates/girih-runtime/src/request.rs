//! All that a plan depends on besides its program. Without devices the number of threads is not part of it, and so
//! changes no result.

use std::sync::Arc;

use girih_tile::{Access, Encoder, Layout, Order, Painter, Scalar, TileSink};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::cluster::{Capacity, Link, lend};
use crate::plan::Offer;
use crate::{Destination, Settings, Stored, Tier};

/// Axes, as positions.
pub(crate) type Axes = SmallVec<[usize; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Request {
    pub arguments: Vec<Form>,
    pub wishes: Vec<Wish>,
    pub memory: usize,
    pub reserved: usize,
    pub tier: Tier,
    pub runs: usize,
    /// The devices beside the host.
    pub offer: Option<Offer>,
    pub spread: Option<Spread>,
}

/// What a plan knows of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub headroom: usize,
    pub slots: usize,
    pub small_bytes: usize,
}

/// How an argument is stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    /// With its value, if that sets a size or an index.
    Scalar(Option<Scalar>),
    Memory(Arrangement),
    File(Access),
}

/// How an array's axes lie in storage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Arrangement {
    pub slowest_first: Axes,
    /// Whether neighbours along the last of those axes are neighbours in storage.
    pub contiguous: bool,
}

/// A [`Destination`] without its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Wish {
    Memory,
    Kept,
    /// With the most bytes that its encoder makes of an element, or zero if it has none.
    Sink {
        sequential: bool,
        workspace_bytes: usize,
        encoded_bytes: usize,
        /// Whether it is memory in which a kernel can compute.
        is_direct: bool,
    },
}

impl Request {
    /// For a cluster, the large arguments in memory are made to look like files.
    pub fn new(
        arguments: &mut [Stored],
        destinations: &[Destination],
        shaping: &[bool],
        settings: &Settings,
        link: Option<&Link<'_>>,
    ) -> Self {
        let spread = link.map(|&Link { capacity: Capacity { slots, small_bytes, .. }, .. }| {
            lend(arguments, small_bytes, settings.memory);
            Spread { headroom: settings.headroom, slots, small_bytes }
        });
        let form = |(argument, &shaping): (&Stored, &bool)| match argument {
            Stored::Memory(tile) if tile.region().is_empty() => Form::Scalar(shaping.then(|| tile.get(&[]))),
            Stored::Memory(tile) => Form::Memory(Arrangement::of(tile)),
            Stored::Source(source) => Form::File(source.access()),
        };
        let wish = |destination: &Destination| match destination {
            Destination::Memory => Wish::Memory,
            Destination::Kept | Destination::Later(_) => Wish::Kept,
            Destination::Sink(sink) => Wish::Sink {
                sequential: sink.is_sequential(),
                workspace_bytes: sink.workspace_bytes(),
                encoded_bytes: encoder(&**sink, settings).map_or(0, |encoder| encoder.element_bytes()),
                is_direct: sink.painter().is_some_and(Painter::is_direct),
            },
        };
        Self {
            arguments: arguments.iter().zip(shaping).map(form).collect(),
            wishes: destinations.iter().map(wish).collect(),
            memory: settings.memory,
            reserved: settings.reserved,
            tier: settings.tier,
            runs: settings.runs,
            offer: None,
            spread,
        }
    }

    pub fn headroom(&self) -> usize {
        self.spread.map_or(0, |spread| spread.headroom)
    }
}

/// The sink's encoder, unless that would much raise the least memory that a row needs.
pub(crate) fn encoder(sink: &dyn TileSink, settings: &Settings) -> Option<Arc<dyn Encoder>> {
    sink.encoder(settings.memory / 32)
}

impl Arrangement {
    pub fn dense(order: Order, rank: usize) -> Self {
        Self { slowest_first: order.axes(rank).collect(), contiguous: true }
    }

    pub fn of(layout: &Layout) -> Self {
        let (shape, strides) = (layout.shape(), layout.strides());
        let mut slowest_first: Axes = (0..shape.len()).collect();
        // An axis that does not move through memory says nothing about the order.
        let pace = |axis: usize| {
            if shape[axis] <= 1 || strides[axis] == 0 { usize::MAX } else { strides[axis].unsigned_abs() }
        };
        slowest_first.sort_by_key(|&axis| std::cmp::Reverse(pace(axis)));
        let contiguous = slowest_first.last().is_some_and(|&axis| strides[axis] == 1);
        Self { slowest_first, contiguous }
    }

    /// The axis whose stride is 1.
    pub fn unit_axis(&self) -> Option<usize> {
        self.slowest_first.last().copied().filter(|_| self.contiguous)
    }
}
