//! Hardware designs.

use std::path::PathBuf;
use std::sync::Arc;

use girih::fpga::{self, Builder, Memory};
use pyo3::prelude::*;

use crate::error::{Result, guarded};
use crate::memory::Computed;
use crate::node::{Node, arrays};
use crate::patterns::call;
use crate::work::perform;

/// The latency, the bytes a cycle, the bursts under way, the chance of a stall, and the seed.
type Timing = (u64, f64, u64, f64, u64);

fn memory((latency, bytes_per_cycle, outstanding, stalls, seed): Timing) -> Memory {
    Memory::default()
        .latency(latency)
        .bytes_per_cycle(bytes_per_cycle)
        .outstanding(outstanding)
        .stalls(stalls)
        .seed(seed)
}

#[pyclass(frozen, module = "girih._girih")]
pub struct Hardware(Arc<fpga::Design>);

#[pymethods]
impl Hardware {
    #[new]
    fn new(
        program: &Bound<'_, PyAny>,
        examples: Vec<Node>,
        choices: (bool, bool, String, usize, usize),
        any_rows: Option<Vec<usize>>,
        timing: Timing,
    ) -> Result<Self> {
        let (tiling, metapipelining, on_chip, lanes, bus_bytes) = choices;
        let on_chip = girih::internal::size_of_option("on_chip", on_chip.as_ref())?;
        let builder = Builder::new().tiling(tiling).metapipelining(metapipelining).on_chip(on_chip).lanes(lanes);
        let builder = any_rows.into_iter().fold(builder.bus_bytes(bus_bytes).memory(memory(timing)), Builder::any_rows);
        guarded(|| builder.try_build(&arrays(examples), |given| call(program, given))).map(|design| Self(design.into()))
    }

    fn describe(&self) -> (String, usize, Vec<usize>) {
        (self.0.to_string(), self.0.on_chip(), self.0.any_rows().into())
    }

    fn write(&self, folder: PathBuf) -> Result<()> {
        Ok(self.0.write(folder)?)
    }

    fn simulate(&self, py: Python<'_>, arguments: Vec<Node>, timing: Timing) -> Result<(Vec<Computed>, u64)> {
        let (design, arguments) = (self.0.clone(), arrays(arguments));
        let run = perform(py, move || design.simulate_with(&arguments, memory(timing)))?;
        Ok((run.results.into_iter().map(Computed).collect(), run.cycles))
    }

    fn predict(&self, py: Python<'_>, arguments: Vec<Node>, timing: Timing) -> Result<u64> {
        let (design, arguments) = (self.0.clone(), arrays(arguments));
        perform(py, move || design.predict(&arguments, Some(memory(timing))))
    }

    fn synthesize(&self, py: Python<'_>, routes: bool) -> Result<([u64; 4], Option<f64>)> {
        let design = self.0.clone();
        let own = perform(py, move || design.synthesize(routes))?;
        Ok(([own.luts, own.flip_flops, own.block_rams, own.multipliers], own.megahertz))
    }
}
