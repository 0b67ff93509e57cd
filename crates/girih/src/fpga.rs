//! Hardware for array programs, as SystemVerilog. Designs compute in float32, and have been simulated but not run on a board.
//!
//! ```no_run
//! use girih::{Array, fpga::Builder};
//!
//! let values = Array::from_vec((0..512).collect::<Vec<i32>>(), &[512]);
//! let design = Builder::new().build(&[values.clone()], |given| girih::Result::Ok(vec![given[0].sum(..)]))?;
//! design.write("sum")?;
//! println!("{} cycles", design.simulate(&[values])?.cycles);
//! # girih::Result::Ok(())
//! ```

use std::path::Path;

use girih_fpga::Parameter;
pub use girih_fpga::Resources;
use girih_ir::{Hints, Program};
use girih_runtime::Stored;
use girih_tile::{Budget, Error, Result, Scalar, Tile};

use crate::terms::{Extent, Site, Term, lower};
use crate::{Array, HostArray, Settings};

/// The choices for a design.
#[derive(Clone, Debug, Default)]
pub struct Builder(girih_fpga::Options);

/// The simulated memory. By default it gives 64 bytes a cycle after a latency of 100, with 16 bursts under way.
#[derive(Clone, Copy, Debug, Default)]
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

/// A program, traced with some arguments' rows left open.
struct Trace {
    program: Program,
    parameters: Vec<Parameter>,
    inputs: Vec<Option<usize>>,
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

    /// Only the examples' shapes and types are used. Where it can, the design takes any number of rows: for the first
    /// argument and those with as many, or else for the first alone. So `program` may be traced up to three times.
    pub fn build<E: From<Error>>(
        &self,
        examples: &[Array],
        mut program: impl FnMut(&[Array]) -> Result<Vec<Array>, E>,
    ) -> Result<Design, E> {
        let shape_of = |example: &Array| {
            let unknown = || Error::Value("an example needs a known shape; compute it first".into());
            Term::of_array(example).and_then(|term| Ok((term.dtype(), term.lengths().ok_or_else(unknown)?.to_vec())))
        };
        let examples = examples.iter().map(shape_of).collect::<Result<Vec<_>>>()?;
        let rows = examples.first().and_then(|(_, shape)| shape.first()).copied();
        let alike: Vec<_> =
            (0..examples.len()).filter(|&at| rows.is_some() && examples[at].1.first() == rows.as_ref()).collect();
        let mut choices = vec![&alike[..], &alike[..alike.len().min(1)]];
        choices.dedup();
        choices.retain(|open| !open.is_empty());
        let mut design = |open: &[usize]| {
            let Trace { program, parameters, inputs } = trace(&examples, open, &mut program)?;
            let (hardware, memory) = (girih_fpga::Design::new(&program, &parameters, &self.0)?, Memory(self.0.memory));
            Ok(Design { hardware, memory, inputs, argument_count: examples.len(), any_rows: open.into() })
        };
        // A length that is open may still be required to equal a fixed one.
        let takes = |design: &Design, open: &[usize], rows: usize| {
            design.hardware.predict(&design.inputs(&zeros(&examples, open, rows)), &self.0.memory).is_ok()
        };
        let others = rows.into_iter().flat_map(|rows| [2 * rows, rows / 2, rows + 1]).filter(|&own| Some(own) != rows);
        let is_open = |design: &Design, open: &[usize]| others.clone().any(|own| own > 0 && takes(design, open, own));
        match choices.into_iter().find_map(|open| design(open).ok().filter(|own| is_open(own, open))) {
            Some(design) => Ok(design),
            None => design(&[]),
        }
    }
}

/// Arrays like the examples that take no memory, and have these rows where they are open.
fn zeros(examples: &[(crate::DType, Vec<usize>)], open: &[usize], rows: usize) -> Vec<Tile> {
    let like = |(at, (dtype, shape)): (usize, &(_, Vec<_>))| {
        let mut shape = shape.clone();
        shape.iter_mut().take(open.contains(&at).into()).for_each(|first| *first = rows);
        Tile::repeated(Scalar::from_bits(*dtype, 0), &shape)
    };
    examples.iter().enumerate().map(like).collect()
}

fn trace<E: From<Error>>(
    examples: &[(crate::DType, Vec<usize>)],
    open: &[usize],
    program: &mut dyn FnMut(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Trace, E> {
    let count = Tile::from_scalar(open.first().map_or(0, |&at| examples[at].1[0] as i64).into());
    let rows = Extent::open(&Term::stand_in(count.clone(), &[]));
    let identities = zeros(examples, &[], 0);
    let stand_in = |(at, identity): (usize, &Tile)| {
        let mut shape: Vec<Extent> = identity.shape().into_iter().map(Extent::from).collect();
        shape.iter_mut().take(open.contains(&at).into()).for_each(|first| *first = rows.clone());
        Term::stand_in(identity.clone(), &shape).to_array()
    };
    let results = program(&identities.iter().enumerate().map(stand_in).collect::<Vec<_>>())?;
    let site = Site { memory: Settings::current()?.memory(), top_level: true, ..Site::default() };
    let (program, arguments) = lower(&Array::terms(results.iter())?, site)?;
    let (mut parameters, mut inputs) = (Vec::new(), Vec::new());
    for stored in arguments {
        let Stored::Memory(tile) = stored else {
            return Err(Error::Type("a design cannot read a file; pass it as an argument".into()).into());
        };
        let argument = identities.iter().position(|own| own.as_ptr() == tile.as_ptr());
        let is_given = argument.is_some() || tile.as_ptr() == count.as_ptr();
        inputs.extend(is_given.then_some(argument));
        let name = argument.map_or("rows".into(), |at| format!("argument {at}"));
        parameters.push(if is_given { Parameter::Given(name, tile) } else { Parameter::Fixed(tile) });
    }
    let program = girih_ir::optimise(program, true, &Hints::default())?.program;
    Ok(Trace { program, parameters, inputs })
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
        let (tiles, settings) = (
            self.tiles(arguments, |array| array.to_dense().compute().map(|own| own.tile().clone()))?,
            Settings::current()?,
        );
        let run =
            self.hardware.simulate(&tiles, &memory.0, &Budget::new(settings.memory()), settings.cancellation())?;
        Ok(Run { results: run.results.into_iter().map(HostArray::new).collect(), cycles: run.cycles })
    }

    /// The cycles that a quick model gives for arguments of these shapes. It needs no tool, and knows of no stalls.
    pub fn predict(&self, arguments: &[Array], memory: Option<Memory>) -> Result<u64> {
        let shaped = |array: &Array| {
            let term = Term::of_array(array)?;
            match term.lengths() {
                Some(shape @ [_, ..]) => Ok(Tile::repeated(Scalar::from_bits(term.dtype(), 0), shape)),
                _ => array.compute().map(|own| own.tile().clone()),
            }
        };
        self.hardware.predict(&self.tiles(arguments, shaped)?, &memory.unwrap_or(self.memory).0)
    }

    /// Its area in a Lattice ECP5, from Yosys. If it `routes`, nextpnr gives the clock's rate too.
    pub fn synthesize(&self, routes: bool) -> Result<Resources> {
        self.hardware.synthesize(routes, Settings::current()?.cancellation())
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
        let rows = || Tile::from_scalar((arguments[0].shape().first().copied().unwrap_or(0) as i64).into());
        self.inputs.iter().map(|input| input.map_or_else(rows, |at| arguments[at].clone())).collect()
    }
}

impl std::fmt::Display for Design {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.hardware.fmt(formatter)
    }
}
