//! Hardware for array programs, as SystemVerilog. Designs compute in float32, and have been simulated but not run on a board.
//!
//! ```
//! use girih::{Array, fpga::Builder};
//!
//! let counting = |count: i32| [Array::from_vec((0..count).collect(), &[count as usize])];
//! let design = Builder::new().lanes(2).build(&counting(512), |given| vec![given[0].sum(..)])?;
//! assert_eq!(design.any_rows(), [0]);
//! assert!(design.predict(&counting(4096), None)? > design.predict(&counting(512), None)?);
//! # Ok::<(), girih::Error>(())
//! ```
//!
//! [`Design::write`] then gives the files, and [`Design::simulate`] runs them in Verilator.

mod trace;

use std::fmt;
use std::path::Path;

pub use girih_fpga::Resources;
use girih_tile::{Budget, Error, Result, Tile};

use self::trace::{Example, Trace, candidates, trace};
use crate::{Array, HostArray, Settings};

/// The choices for a design.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder(girih_fpga::Options, Option<Vec<usize>>);

/// The simulated memory. By default it gives 64 bytes a cycle after a latency of 100, with 16 bursts under way.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Memory(girih_fpga::Memory);

/// The hardware for one program. It prints as its steps and their stages.
pub struct Design {
    hardware: girih_fpga::Design,
    memory: Memory,
    /// For each input of the hardware, its argument. `None` is the number of rows.
    inputs: Vec<Option<usize>>,
    argument_count: usize,
    any_rows: Vec<usize>,
}

/// What a simulation gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// In the order in which the program gives them.
    pub results: Vec<HostArray>,
    /// From the start to the answer to the last write.
    pub cycles: u64,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $ty:ty => $field:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $ty) -> Self {
            self.0.$field = $name;
            self
        }
    )*};
}

impl Memory {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The cycles from a request to its first beat, and from a write to its answer.
        latency: u64 => latency,
        /// Reads and writes share these.
        bytes_per_cycle: f64 => bytes_per_cycle,
        /// The bursts that may be under way in each direction.
        outstanding: u64 => outstanding,
        /// The chance that a channel stands still in a cycle.
        stalls: f64 => stalls,
        /// For the stalls.
        seed: u64 => seed,
    }
}

impl Builder {
    /// With tiling and metapipelining.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Without it, each burst is loaded when it is needed.
        tiling: bool => tiling,
        /// Whether loading, computing and storing overlap.
        metapipelining: bool => metapipelining,
        /// The budget for buffers, totals and caches, in bytes. The default is 128 KiB.
        on_chip: usize => on_chip_bytes,
        /// The widest vector. The default is 32.
        lanes: usize => most_lanes,
        /// The width of the memory's port. The default is 64.
        bus_bytes: usize => bus_bytes,
    }

    /// The memory that the design is tuned for, and simulated with.
    pub fn memory(mut self, memory: Memory) -> Self {
        self.0.memory = memory.0;
        self
    }

    /// The positions of the arguments that may have any number of rows, the same for all. By default they are those whose
    /// examples have the most rows, or else the first of those, as far as the program allows.
    pub fn any_rows(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self(self.0, Some(positions.into_iter().collect()))
    }

    /// Only the examples' shapes and types are used. `program` may be traced several times.
    pub fn build(&self, examples: &[Array], mut program: impl FnMut(&[Array]) -> Vec<Array>) -> Result<Design> {
        self.try_build(examples, |given| Ok(program(given)))
    }

    /// [`build`](Self::build) for a program that can fail in its own way.
    pub fn try_build<E: From<Error>>(
        &self,
        examples: &[Array],
        mut program: impl FnMut(&[Array]) -> Result<Vec<Array>, E>,
    ) -> Result<Design, E> {
        let examples = examples.iter().map(Example::of).collect::<Result<Vec<_>>>()?;
        let mut design = |any_rows: Vec<usize>| {
            let Trace { program, parameters, inputs } = trace(&examples, &any_rows, &mut program)?;
            let (hardware, memory) = (girih_fpga::Design::new(&program, &parameters, &self.0)?, Memory(self.0.memory));
            Ok(Design { hardware, memory, inputs, argument_count: examples.len(), any_rows })
        };
        let Some(chosen) = &self.1 else {
            let is_open = |design: &Design| design.takes_other_rows(&examples);
            let open = candidates(&examples).into_iter().find_map(|open| design(open).ok().filter(is_open));
            return open.map_or_else(|| design(Vec::new()), Ok);
        };
        let rows = |at: &usize| examples.get(*at).and_then(Example::rows);
        if chosen.iter().any(|at| rows(at).is_none() || rows(at) != rows(&chosen[0])) {
            let rule = "`any_rows` must be the positions of arrays whose examples have equally many rows";
            return Err(Error::Value(format!("{rule}, not {chosen:?}")).into());
        }
        design(chosen.clone())
    }
}

impl Design {
    /// The positions of the arguments that may have any number of rows, the same for all. The others keep their examples' shapes.
    pub fn any_rows(&self) -> &[usize] {
        &self.any_rows
    }

    /// The bytes that its buffers, totals and caches hold.
    pub fn on_chip(&self) -> usize {
        self.hardware.on_chip_bytes()
    }

    /// Writes the `.sv` files, whose top module is `girih_design`, with `registers.md` and `diagram.svg`.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.hardware.write(folder.as_ref())
    }

    /// Runs it in Verilator, with the memory that it was built for.
    pub fn simulate(&self, arguments: &[Array]) -> Result<Run> {
        self.simulate_with(arguments, self.memory)
    }

    /// The same with another memory.
    pub fn simulate_with(&self, arguments: &[Array], memory: Memory) -> Result<Run> {
        let (tiles, settings) = (self.tiles(arguments, computed)?, Settings::current()?);
        let run =
            self.hardware.simulate(&tiles, &memory.0, &Budget::new(settings.memory()), settings.cancellation())?;
        Ok(Run { results: run.results.into_iter().map(HostArray::new).collect(), cycles: run.cycles })
    }

    /// The cycles that a quick model gives for arguments of these shapes. It needs no tool, and knows of no stalls.
    pub fn predict(&self, arguments: &[Array], memory: Option<Memory>) -> Result<u64> {
        let shaped = |array: &Array| match Example::of(array) {
            Ok(example) if example.rows().is_some() => Ok(example.zeros(None)),
            _ => computed(array),
        };
        self.hardware.predict(&self.tiles(arguments, shaped)?, &memory.unwrap_or(self.memory).0)
    }

    /// Its area in a Lattice ECP5, from Yosys. If it `routes`, nextpnr gives the clock's rate too.
    pub fn synthesize(&self, routes: bool) -> Result<Resources> {
        self.hardware.synthesize(routes, Settings::current()?.cancellation())
    }

    /// A length that is open may still be required to equal a fixed one.
    fn takes_other_rows(&self, examples: &[Example]) -> bool {
        let own = examples[self.any_rows[0]].rows().unwrap_or(0);
        [2 * own, own / 2, own + 1].into_iter().filter(|&rows| rows != own && rows > 0).any(|rows| {
            let like = |(at, example): (usize, &Example)| example.zeros(self.any_rows.contains(&at).then_some(rows));
            let arguments: Vec<_> = examples.iter().enumerate().map(like).collect();
            self.hardware.predict(&self.inputs(&arguments), &self.memory.0).is_ok()
        })
    }

    fn tiles(&self, arguments: &[Array], tile_of: impl Fn(&Array) -> Result<Tile>) -> Result<Vec<Tile>> {
        if arguments.len() != self.argument_count {
            return Err(Error::Type(format!(
                "the design takes {} argument(s), not {}",
                self.argument_count,
                arguments.len()
            )));
        }
        Ok(self.inputs(&arguments.iter().map(tile_of).collect::<Result<Vec<_>>>()?))
    }

    fn inputs(&self, arguments: &[Tile]) -> Vec<Tile> {
        let rows =
            || Tile::from_scalar((arguments[self.any_rows[0]].shape().first().copied().unwrap_or(0) as i64).into());
        self.inputs.iter().map(|input| input.map_or_else(rows, |at| arguments[at].clone())).collect()
    }
}

fn computed(array: &Array) -> Result<Tile> {
    array.to_dense().compute().map(|own| own.tile().clone())
}

impl fmt::Display for Design {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hardware.fmt(formatter)
    }
}

impl fmt::Debug for Design {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Design({} argument(s), {} bytes on the chip)", self.argument_count, self.on_chip())
    }
}
