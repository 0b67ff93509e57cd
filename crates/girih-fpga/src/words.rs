//! The register map: what each 32-bit word holds.

use girih_tile::{Error, Result};

use crate::expression::{ArrayId, Id};
use crate::nests::{Home, Nests, Port, Source};

/// The code of the first of a program's faults. 0 is none, and 1 a response with an error.
pub const FIRST_FAULT: usize = 2;
/// Their addresses have twelve bits.
const MOST_WORDS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Register(usize),
    Address(ArrayId),
    /// A result, or one of its lengths.
    Value(Id),
}

/// One or two words, the low one first.
pub struct Word {
    pub first: usize,
    pub count: usize,
    pub holds: Holding,
}

pub struct Words {
    pub inputs: Vec<Word>,
    pub outputs: Vec<Word>,
}

impl Words {
    pub const FIRST_INPUT: usize = 4;

    pub fn new(nests: &Nests) -> Result<Self> {
        let mut words = Self { inputs: Vec::new(), outputs: Vec::new() };
        let given = nests.registers.iter().enumerate().filter(|(_, own)| matches!(own.source, Source::Host(_)));
        let in_memory = nests.arrays.iter().enumerate().filter(|(_, own)| matches!(own.home, Home::Memory { .. }));
        let mut first = Self::FIRST_INPUT;
        for (holds, bytes) in given
            .map(|(at, own)| (Holding::Register(at), own.dtype.size()))
            .chain(in_memory.map(|(at, _)| (Holding::Address(at), 4)))
        {
            words.inputs.push(Word { first, count: bytes.div_ceil(4), holds });
            first += bytes.div_ceil(4);
        }
        first = Self::FIRST_INPUT + words.input_count();
        for result in &nests.results {
            let values = match *result {
                Port::Scalar(value) => vec![value],
                Port::Array(array) => nests
                    .in_memory(array)
                    .into_iter()
                    .flat_map(|(shape, _)| shape)
                    .copied()
                    .filter(|&own| !nests.is_known_to_host(own))
                    .collect(),
            };
            for value in values {
                if words.outputs.iter().any(|word| word.holds == Holding::Value(value)) {
                    continue;
                }
                let count = nests.graph[value].dtype.size().div_ceil(4);
                words.outputs.push(Word { first, count, holds: Holding::Value(value) });
                first += count;
            }
        }
        if first < MOST_WORDS {
            Ok(words)
        } else {
            Err(Error::Value(format!("a design may have {MOST_WORDS} words of registers, and this one needs {first}")))
        }
    }

    /// There is always one, since a vector cannot be empty.
    pub fn input_count(&self) -> usize {
        self.inputs.iter().map(|word| word.count).sum::<usize>().max(1)
    }

    pub fn output_count(&self) -> usize {
        self.outputs.iter().map(|word| word.count).sum::<usize>().max(1)
    }
}
