//! What goes into a run, and what comes out.

use std::any::Any;
use std::sync::Arc;

use girih_ir::Program;
use girih_tile::{Budget, Cancellation, DType, Error, IoContext, Region, Result, Tile, TilePool, TileSink, TileSource};
use smallvec::SmallVec;

use crate::execute::Spill;
use crate::structure::Structure;
use crate::{Report, Settings, cache};

/// A program as the front end built it, with an argument for each parameter and a destination for each result.
pub struct Job {
    pub program: Program,
    pub arguments: Vec<Stored>,
    pub destinations: Vec<Destination>,
}

/// An array that exists. A scalar is a tile of rank 0.
#[derive(Clone, Debug)]
pub enum Stored {
    /// The whole array, from index 0, with any strides.
    Memory(Tile),
    Source(Arc<dyn TileSource>),
}

/// Where a result goes.
pub enum Destination {
    /// Into a new row-major tile that shares its memory with nothing. The run is refused if that cannot fit.
    Memory,
    /// Into memory if there is room, and otherwise into a spill file that lasts as long as the result.
    Kept,
    Sink(Box<dyn TileSink>),
    /// Into a sink that is made once the result's shape is known.
    Later(MakeSink),
}

/// Takes the shape.
pub type MakeSink = Box<dyn Fn(&[usize]) -> Result<Box<dyn TileSink>>>;

/// What a run gives back.
pub struct Outcome {
    /// `None` for a result that went to a sink.
    pub results: Vec<Option<Stored>>,
    pub report: Report,
}

/// How a caller follows a run and stops it.
#[derive(Clone, Copy)]
pub struct Monitor<'a> {
    pub cancellation: &'a Cancellation,
    /// Called on the caller's thread, several times a second during long work.
    pub progress: Option<&'a dyn Fn(&Progress<'_>)>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The name of the stage under way.
    pub stage: &'a str,
    /// The projected share of the run that is done; inside a loop, the share of the round.
    pub fraction: f64,
    /// The round of the innermost loop, from 1.
    pub round: Option<u64>,
}

impl Job {
    /// Optimises the program, or finds it in the cache, and brings the scalar arguments into memory.
    pub(crate) fn prepare(
        self,
        settings: &Settings,
        cancellation: &Cancellation,
    ) -> Result<(Arc<Structure>, Vec<Stored>, Vec<Destination>)> {
        let Self { program, mut arguments, destinations } = self;
        let root = &program[Program::ROOT];
        if (root.parameters.len(), root.yields.len()) != (arguments.len(), destinations.len()) {
            return Err(Error::Internal("a job does not match its program's parameters and results".into()));
        }
        for argument in &mut arguments {
            if matches!(argument, Stored::Source(source) if source.shape().is_empty()) {
                let pool = &TilePool::new(&Budget::unlimited(), 0);
                *argument = Stored::Memory(argument.fetch(&Region::whole(&[]), IoContext { pool, cancellation })?);
            }
        }
        Ok((cache::structure(program, &arguments, settings, cancellation)?, arguments, destinations))
    }
}

impl Stored {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Memory(tile) => tile.dtype(),
            Self::Source(source) => source.dtype(),
        }
    }

    /// A source's box is read into a tile from the pool.
    pub fn fetch(&self, region: &Region, context: IoContext<'_>) -> Result<Tile> {
        match self {
            Self::Memory(tile) => Ok(tile.slice(region)),
            Self::Source(source) => {
                let mut tile = context.pool.take(source.dtype(), region.clone(), source.access().order)?;
                source.read(&mut tile, context).map(|_| tile.freeze())
            }
        }
    }

    /// The same array in a spill file.
    pub fn spilled(tile: &Tile, settings: &Settings, cancellation: &Cancellation) -> Result<Self> {
        let spill = Spill::create(tile.dtype(), &tile.shape(), settings.spill_dir.as_deref())?;
        spill.write(tile, cancellation).map(|_| Self::Source(Arc::new(spill)))
    }

    /// Whether it is in memory or in a spill, so that keeping it would only copy it.
    pub fn is_kept(&self) -> bool {
        matches!(self, Self::Memory(_)) || self.source_as::<Spill>().is_some()
    }

    /// The source, if it is of this type.
    pub(crate) fn source_as<T: TileSource>(&self) -> Option<&T> {
        if let Self::Source(source) = self { (&**source as &dyn Any).downcast_ref() } else { None }
    }

    pub fn shape(&self) -> SmallVec<[usize; 4]> {
        match self {
            Self::Memory(tile) => tile.shape(),
            Self::Source(source) => source.shape().into(),
        }
    }
}
