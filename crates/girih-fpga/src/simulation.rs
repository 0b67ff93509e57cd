//! Runs a design in Verilator, as a host would: it fills the memory, writes the registers, and reads the results.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock, PoisonError};

use girih_tile::{Budget, Cancellation, Error, Order, Region, Result, Scalar, Tile, TileMut};
use tempfile::TempDir;

use crate::expression::Id;
use crate::nests::Port;
use crate::placing::Placing;
use crate::verilog::TOP;
use crate::words::{FIRST_FAULT, Holding, Words};
use crate::{Design, Memory, tools};

const HARNESS: &str = include_str!("../templates/harness.cpp");

/// Verilator's own library, which takes longer to compile than a small design, is compiled once.
const LIBRARY: [&str; 2] = ["verilated.o", "verilated_threads.o"];
static COMPILED_LIBRARY: OnceLock<Vec<(&str, Vec<u8>)>> = OnceLock::new();

/// What a simulated run gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    pub results: Vec<Tile>,
    /// From the start to the answer to the last write.
    pub cycles: u64,
}

impl Design {
    /// `arguments` has a tile for each given parameter. The results are taken from `budget`.
    pub fn simulate(
        &self,
        arguments: &[Tile],
        memory: &Memory,
        budget: &Budget,
        cancellation: &Cancellation,
    ) -> Result<Run> {
        memory.check()?;
        let (placing, simulator, folder) =
            (self.place(arguments)?, self.simulator(cancellation)?, tools::folder_with(&[])?);
        let path = folder.path().join("memory");
        let failed = |error| Error::io(&path, error);
        let image = File::options().read(true).write(true).create_new(true).open(&path).map_err(failed)?;
        image.set_len(placing.size).map_err(failed)?;
        for (array, tile) in &placing.contents {
            let tile = tile.to_dense(budget)?;
            let bytes = tile.as_bytes(Order::RowMajor).expect("it is dense");
            image.write_all_at(bytes, placing.addresses[*array]).map_err(failed)?;
        }

        let Memory { latency, outstanding, bytes_per_cycle, stalls, seed } = *memory;
        // Only a fault of the generator's could take so long, even if a cache does far worse than the model's.
        let limit = (1e5 + (latency + 100) as f64 * self.predicted(&placing, memory) / (1.0 - stalls)).min(1e18) as u64;
        let count = Words::FIRST_INPUT + self.words.input_count() + self.words.output_count();
        let mut input =
            format!("{latency} {outstanding} {bytes_per_cycle} {stalls} {seed} {limit} {} {count}", placing.writable);
        for word in &self.words.inputs {
            let bits = match word.holds {
                Holding::Register(number) => placing.registers[number].bits(),
                Holding::Address(array) => placing.addresses[array],
                Holding::Value(_) => unreachable!("it is an output"),
            };
            input.extend((0..word.count).map(|at| format!(" {}", (bits >> (32 * at)) as u32)));
        }
        let printed =
            tools::run(&simulator.path().join("simulator"), folder.path(), &["memory"], &input, cancellation)?;
        let words: Vec<u64> = printed.lines().filter_map(|line| line.parse().ok()).collect();
        if words.len() != count || words[1] != 0 {
            return Err(self.fault(words.get(1).copied().filter(|_| words.len() == count), &placing));
        }

        let (nests, number) = (&self.nests, |first: usize, count: usize| {
            words[first..][..count].iter().rfold(0, |high, low| high << 32 | low)
        });
        let value = |id: Id| {
            let word = self.words.outputs.iter().find(|word| word.holds == Holding::Value(id));
            word.map(|word| Scalar::from_bits(nests.graph[id].dtype, number(word.first, word.count)))
                .or_else(|| nests.graph.evaluate(id, &placing.registers))
                .expect("a result has a word")
        };
        let result = |port: &Port| match *port {
            Port::Scalar(id) => Ok(Tile::from_scalar(value(id))),
            Port::Array(array) => {
                let shape: Vec<_> = nests
                    .in_memory(array)
                    .expect("it is a result")
                    .0
                    .iter()
                    .map(|&own| value(own).as_integer().max(0) as usize)
                    .collect();
                let mut tile =
                    TileMut::unset(nests.arrays[array].dtype, Region::whole(&shape), Order::RowMajor, budget)?;
                image
                    .read_exact_at(tile.as_bytes_mut(Order::RowMajor).expect("it is dense"), placing.addresses[array])
                    .map_err(failed)?;
                Ok(tile.freeze())
            }
        };
        Ok(Run { results: nests.results.iter().map(result).collect::<Result<_>>()?, cycles: number(2, 2) })
    }

    pub(crate) fn fault(&self, code: Option<u64>, placing: &Placing) -> Error {
        let fault = code.and_then(|code| self.nests.faults.get((code as usize).checked_sub(FIRST_FAULT)?));
        let Some(fault) = fault else {
            return Error::Internal(format!("the simulation ended with the fault {code:?}"));
        };
        let detail = |&id: &Id| {
            self.nests.graph.evaluate(id, &placing.registers).map_or("?".into(), |own| own.as_integer().to_string())
        };
        (fault.error)(
            fault.details.iter().map(detail).fold(fault.text.clone(), |text, detail| text.replacen("{}", &detail, 1)),
        )
    }

    /// It is built once.
    fn simulator(&self, cancellation: &Cancellation) -> Result<Arc<TempDir>> {
        let mut built = self.simulator.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = &*built {
            return Ok(folder.clone());
        }
        let files = [&self.sources[..], &[("harness.cpp".into(), HARNESS.into())]].concat();
        let folder = tools::folder_with(&files)?;
        // Most runs are shorter than the compiler's.
        let mut for_make = "OPT_FAST=-O1 OPT_GLOBAL=-O0".to_owned();
        for (name, bytes) in COMPILED_LIBRARY.get().into_iter().flatten() {
            std::fs::write(folder.path().join(name), bytes).map_err(|error| Error::io(folder.path(), error))?;
            for_make += &format!(" --assume-old={name}");
        }
        let flags =
            "--cc --exe --build -j 0 --Mdir . -o simulator --x-initial unique --unroll-count 1024 --output-split 60000";
        let arguments = flags.split(' ').chain(["--top-module", TOP, "-MAKEFLAGS", &for_make]);
        let arguments: Vec<_> = arguments.chain(files.iter().map(|(name, _)| name.as_str())).collect();
        tools::VERILATOR.run(folder.path(), &arguments, cancellation)?;
        let compiled = |name| Some((name, std::fs::read(folder.path().join(name)).ok()?));
        COMPILED_LIBRARY.get_or_init(|| LIBRARY.into_iter().filter_map(compiled).collect());
        Ok(built.insert(Arc::new(folder)).clone())
    }
}
