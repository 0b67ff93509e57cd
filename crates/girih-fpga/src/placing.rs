//! Checks the arguments of a run, and lays its arrays out in memory.

use girih_tile::{Error, Result, Scalar, Tile};

use crate::Design;
use crate::expression::{ArrayId, Node};
use crate::nests::{Array, Home, Port};
use crate::tiling::FETCHED_BEATS;

/// Addresses have 32 bits, and the end of a run must have an address too.
const MOST_BYTES: u128 = (1 << 32) - (1 << 13);

/// Where each array is, and the registers before a run.
pub(crate) struct Placing {
    pub registers: Vec<Scalar>,
    pub addresses: Vec<u64>,
    pub contents: Vec<(ArrayId, Tile)>,
    /// The arrays that the design writes lie from here to the end.
    pub writable: u64,
    pub size: u64,
}

impl Design {
    pub(crate) fn place(&self, arguments: &[Tile]) -> Result<Placing> {
        let (nests, graph) = (&self.nests, &self.nests.graph);
        if arguments.len() != nests.inputs.len() {
            return Err(Error::Type(format!(
                "the design takes {} arguments, not {}",
                nests.inputs.len(),
                arguments.len()
            )));
        }
        let given = || nests.inputs.iter().zip(arguments);
        for ((name, port), tile) in given() {
            let (dtype, rank) = match *port {
                Port::Scalar(value) => (graph[value].dtype, 0),
                Port::Array(array) => {
                    (nests.arrays[array].dtype, nests.in_memory(array).map_or(0, |(shape, _)| shape.len()))
                }
            };
            if (dtype, rank) != (tile.dtype(), tile.shape().len()) {
                let (own, axes) = (tile.dtype(), tile.shape().len());
                return Err(Error::Type(format!(
                    "{name} is {own} with {axes} axes, but the design was built for {dtype} with {rank}"
                )));
            }
        }
        let is_register = |port: Port, number: usize| matches!(port, Port::Scalar(value) if graph[value].node == Node::Register(number));
        let registers = nests.estimates(|number| {
            given().find(|((_, port), _)| is_register(*port, number)).map(|(_, tile)| tile.get(&[]))
        });
        let shape_of = |array: ArrayId| {
            nests
                .in_memory(array)
                .map(|(shape, _)| shape.iter().map(|&own| graph.length(own, &registers) as usize).collect::<Vec<_>>())
        };
        let mut contents = Vec::new();
        for ((name, port), tile) in given() {
            let Port::Array(array) = *port else { continue };
            if let Some(shape) = shape_of(array).filter(|shape| shape[..] != tile.shape()[..]) {
                return Err(Error::Value(format!(
                    "{name} has the shape {:?}, but the design needs {shape:?}",
                    tile.shape()
                )));
            }
            contents.push((array, tile.clone()));
        }
        let fixed = |(array, own): (ArrayId, &Array)| {
            if let Home::Memory { contents, .. } = &own.home { Some((array, contents.clone()?)) } else { None }
        };
        contents.extend(nests.arrays.iter().enumerate().filter_map(fixed));
        // Those that the host fills come first among the arrays.
        let (mut addresses, mut end) = (Vec::new(), 0u128);
        for (array, own) in nests.arrays.iter().enumerate() {
            addresses.push(end as u64);
            let bytes = shape_of(array).map_or(0, |shape| {
                shape.iter().fold(own.dtype.size() as u128, |all, &extent| all.saturating_mul(extent as u128))
            });
            end = end.saturating_add(bytes.min(MOST_BYTES + 1).next_multiple_of(self.options.bus_bytes as u128));
        }
        if end > MOST_BYTES || nests.extents.iter().any(|&extent| graph.length(extent, &registers) > i32::MAX.into()) {
            return Err(Error::Value(
                "a design reaches 4 GiB of memory and 2³¹ - 1 rows, and these arrays need more".into(),
            ));
        }
        // A cache fetches whole lines.
        let size = end as u64 + self.options.bus_bytes as u64 * FETCHED_BEATS as u64;
        Ok(Placing {
            registers,
            writable: addresses.get(contents.len()).copied().unwrap_or(size),
            addresses,
            contents,
            size,
        })
    }
}
