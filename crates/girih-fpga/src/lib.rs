//! Generates hardware from the pattern IR.
//!
//! The IR's strip-mining inserts the copies of tiles. The program is then flattened into steps of perfect loop nests, a model
//! of their cycles picks the strips' sizes, and the result is written as SystemVerilog that joins instances of a few templates.

#![forbid(unsafe_code)]

mod alignment;
mod choice;
mod documents;
mod expression;
mod flatten;
mod misses;
mod model;
mod nests;
mod placing;
mod register_map;
mod simulation;
mod stages;
mod synthesis;
mod tiling;
mod tools;
mod verilog;
mod words;

use std::sync::{Arc, Mutex};

use girih_ir::{Program, Wholes, cut_into_strips};
use girih_tile::{Error, Result, Tile};

use self::model::Model;
pub use self::simulation::Run;
pub use self::synthesis::Resources;
use self::verilog::Depth;

/// An array that is read at random is copied whole, if it takes no more of the budget than one part in this many.
const LEAST_PARTS: usize = 8;

/// What a parameter of the program becomes.
#[derive(Clone, Debug)]
pub enum Parameter {
    /// It is given for each run. This has its name, and an example; the design is tuned for the scalars' values.
    Given(String, Tile),
    /// A scalar is built in. An array is the same in each run.
    Fixed(Tile),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub tiling: bool,
    pub metapipelining: bool,
    /// The budget for buffers, totals and caches.
    pub on_chip_bytes: usize,
    /// The widest vector.
    pub most_lanes: usize,
    /// The width of the memory's port.
    pub bus_bytes: usize,
    /// The one that the design is tuned for.
    pub memory: Memory,
}

/// A model of a memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// The cycles from a request to its first beat, and from a write's last beat to its answer.
    pub latency: u64,
    /// Reads and writes share these.
    pub bytes_per_cycle: f64,
    /// The bursts that may be under way, in each direction.
    pub outstanding: u64,
    /// The chance that a channel stands still in a cycle.
    pub stalls: f64,
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tiling: true,
            metapipelining: true,
            on_chip_bytes: 128 << 10,
            most_lanes: 32,
            bus_bytes: 64,
            memory: Memory::default(),
        }
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self { latency: 100, bytes_per_cycle: 64.0, outstanding: 16, stalls: 0.0, seed: 0 }
    }
}

fn require(holds: bool, rule: &str, value: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Value(format!("{rule}, not {value}"))) }
}

impl Options {
    fn check(&self) -> Result<()> {
        let Self { most_lanes, bus_bytes, on_chip_bytes, .. } = *self;
        require((1..=256).contains(&most_lanes), "the lanes must be from 1 to 256", most_lanes)?;
        require(
            bus_bytes.is_power_of_two() && (8..=128).contains(&bus_bytes),
            "the bus must have 8, 16, 32, 64 or 128 bytes",
            bus_bytes,
        )?;
        require(on_chip_bytes <= 1 << 30, "the budget on the chip must be at most 1 GiB", on_chip_bytes)?;
        self.memory.check()
    }
}

impl Memory {
    fn check(&self) -> Result<()> {
        require((1..=100_000).contains(&self.latency), "the latency must be from 1 to 100,000 cycles", self.latency)?;
        require(
            (0.01..=1e6).contains(&self.bytes_per_cycle),
            "the bytes a cycle must be from 0.01 to a million",
            self.bytes_per_cycle,
        )?;
        require(self.outstanding > 0, "the bursts under way must be at least 1", self.outstanding)?;
        require((0.0..=0.99).contains(&self.stalls), "the chance of a stall must be from 0 to 0.99", self.stalls)
    }
}

/// The hardware for one program.
pub struct Design {
    nests: nests::Nests,
    depths: Vec<Vec<Depth>>,
    tilings: Vec<tiling::Tiling>,
    words: words::Words,
    options: Options,
    sources: Vec<(String, String)>,
    /// The cycles that values which follow from registers take, before each step and after the last.
    settling: i64,
    simulator: Mutex<Option<Arc<tempfile::TempDir>>>,
}

impl Design {
    /// `program` must be verified, and `parameters` have an item for each of its own.
    pub fn new(program: &Program, parameters: &[Parameter], options: &Options) -> Result<Self> {
        options.check()?;
        let known = |parameter: &Parameter| match parameter {
            Parameter::Fixed(tile) if tile.shape().is_empty() => Some(tile.get(&[])),
            _ => None,
        };
        let wholes = Wholes { array_bytes: options.on_chip_bytes / LEAST_PARTS, row_bytes: options.bus_bytes };
        let stripped = cut_into_strips(program, &parameters.iter().map(known).collect::<Vec<_>>(), wholes)?;
        let nests = flatten::flatten(&stripped, parameters)?;
        let depths: Vec<_> =
            nests.steps.iter().map(|step| step.pipes.iter().map(|pipe| Depth::of(&nests, pipe)).collect()).collect();
        let (tilings, words) = (choice::choose(&nests, &depths, options)?, words::Words::new(&nests)?);
        let (sources, settling) = verilog::sources(&nests, &tilings, &words, options)?;
        Ok(Self {
            nests,
            depths,
            tilings,
            words,
            options: options.clone(),
            sources,
            settling,
            simulator: Mutex::default(),
        })
    }

    /// The name and the text of each file of SystemVerilog, the top module's first.
    pub fn sources(&self) -> &[(String, String)] {
        &self.sources
    }

    /// What its buffers, totals and caches hold.
    pub fn on_chip_bytes(&self) -> usize {
        self.nests
            .steps
            .iter()
            .zip(&self.tilings)
            .map(|(step, tiling)| tiling.bytes(&self.nests, step, &self.options) as usize)
            .sum()
    }

    /// The cycles that the model gives for a run. It needs no tool, and knows of no stalls. It fails where sizes
    /// alone would fail the run.
    pub fn predict(&self, arguments: &[Tile], memory: &Memory) -> Result<u64> {
        memory.check()?;
        let (placing, graph) = (self.place(arguments)?, &self.nests.graph);
        let fails = |check: &&nests::Check| {
            self.nests.is_known_to_host(check.fails)
                && graph.evaluate(check.fails, &placing.registers).is_some_and(|fails| fails.is_true())
        };
        match self.nests.checks.iter().find(fails) {
            Some(check) => Err(self.fault(Some((check.fault + words::FIRST_FAULT) as u64), &placing)),
            None => Ok(self.predicted(&placing, memory) as u64),
        }
    }

    fn predicted(&self, placing: &placing::Placing, memory: &Memory) -> f64 {
        let (Self { nests, options, .. }, registers) = (self, &placing.registers[..]);
        let steps = nests.steps.iter().zip(&self.depths).zip(&self.tilings);
        let settling = self.settling as f64;
        let of_step = |((step, depths), tiling): ((_, &Vec<Depth>), &tiling::Tiling)| {
            let miss_rates = &misses::MissRates::default();
            // Values settle while the last writes land.
            let landing = if tiling.stores.is_empty() { 0.0 } else { memory.latency as f64 };
            Model { nests, step, depths, miss_rates, registers, options, memory }.cycles(tiling)
                + (settling - landing).max(0.0)
        };
        settling + steps.map(of_step).sum::<f64>()
    }
}
