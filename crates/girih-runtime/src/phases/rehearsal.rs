//! Plans each phase without running it. What a phase would compute is assumed: a count is taken to be as large as it
//! can be, so that a filter keeps everything, and a loop runs one round.

use std::collections::BTreeSet;
use std::sync::Arc;

use girih_ir::{Op, Value};
use girih_tile::{Access, Cancellation, DType, Error, IoContext, Result, Scalar, Tile, TileMut, TileSource};

use super::Performer;
use crate::cluster::Link;
use crate::execute::Spill;
use crate::graph::{ArrayId, Work};
use crate::plan::{self, Place, Plan};
use crate::request::{Request, Wish};
use crate::structure::Phase;
use crate::{Destination, Explanation, Settings, Stored, devices};

pub(crate) struct Rehearsal<'a> {
    cancellation: &'a Cancellation,
    phases: Vec<Explanation>,
    /// On devices.
    notes: BTreeSet<String>,
}

impl<'a> Rehearsal<'a> {
    pub fn new(cancellation: &'a Cancellation) -> Self {
        Self { cancellation, phases: Vec::new(), notes: BTreeSet::new() }
    }

    pub fn finish(self, remarks: &[String]) -> Explanation {
        let (mut whole, mut lines, is_phased) = (Explanation::default(), Vec::new(), self.phases.len() > 1);
        if is_phased {
            lines.push(
                "each phase is planned when the sizes that it needs are known; the largest are assumed here".into(),
            );
        }
        for (number, phase) in (1..).zip(self.phases) {
            lines.push(if is_phased { format!("phase {number} {}", phase.text) } else { phase.text });
            (whole.loops, whole.flops) = (whole.loops + phase.loops, whole.flops + phase.flops);
            whole.bytes_read += phase.bytes_read;
            whole.peak_memory = whole.peak_memory.max(phase.peak_memory);
            whole.plans.extend(phase.plans);
        }
        lines.extend_from_slice(remarks);
        lines.extend(self.notes);
        Explanation { text: lines.join("\n"), ..whole }
    }
}

impl Performer for Rehearsal<'_> {
    fn phase(
        &mut self,
        phase: &Phase,
        mut arguments: Vec<Stored>,
        destinations: &mut [Destination],
        settings: &Settings,
    ) -> Result<Vec<Option<Stored>>> {
        let link = Link::new(settings, self.cancellation)?;
        let mut request = Request::new(&mut arguments, destinations, &phase.shaping, settings, link.as_ref());
        let (plan, _, crew) = match devices::plan(phase, request.clone(), settings, link.as_ref(), self.cancellation) {
            // A result that is too large only by assumption is no reason to refuse.
            Err(Error::MemoryLimit(_)) if !self.phases.is_empty() => {
                request.wishes.iter_mut().filter(|wish| **wish == Wish::Memory).for_each(|wish| *wish = Wish::Kept);
                devices::plan(phase, request, settings, link.as_ref(), self.cancellation)?
            }
            planned => planned?,
        };
        self.notes.extend(crew.warnings().map(|warning| format!("warning: {warning}")));
        self.notes
            .extend(crew.is_too_brief.then(|| "on the host: the work is too brief to repay starting a GPU".into()));
        self.phases.push(plan::explain(&plan, &arguments, settings.threads.max(1)));
        let is_wanted_in_memory = destinations.iter().map(|destination| matches!(destination, Destination::Memory));
        Ok(plan
            .graph
            .results
            .iter()
            .zip(is_wanted_in_memory)
            .map(|(&result, wanted)| stand_in(&plan, result, wanted))
            .collect())
    }

    fn has_begun(&self) -> bool {
        false
    }

    /// A check that an assumed value fails is passed over.
    fn scalar(&mut self, op: &Op, operand: &dyn Fn(Value) -> Scalar) -> Option<Result<Scalar>> {
        match (girih_ir::evaluate_scalar(op, operand)?, op) {
            (Err(_), Op::Require { value, .. }) if !self.phases.is_empty() => Some(Ok(operand(*value))),
            (Err(_), _) if !self.phases.is_empty() => Some(Ok(0i64.into())),
            (value, _) => Some(value),
        }
    }

    fn continues(&mut self, _condition: bool, round: u64) -> Result<bool> {
        Ok(round == 1)
    }

    fn spill(&mut self, tile: &Tile, _: &Settings) -> Result<Stored> {
        Ok(Stored::Source(Arc::new(Unwritten(tile.dtype(), tile.shape().to_vec()))))
    }
}

fn stand_in(plan: &Plan, result: ArrayId, is_wanted_in_memory: bool) -> Option<Stored> {
    let (graph, array) = (&plan.graph, &plan.graph[result]);
    let origin = graph.producer(graph.producer(result).inputs[0]);
    let is_count = array.dtype == DType::I64 && matches!(origin.work, Work::Pattern(_) | Work::Collect);
    let value = if is_count { Scalar::from(origin.volume() as i64) } else { Scalar::from_bits(array.dtype, 0) };
    match plan.places[result.0] {
        Some(Place::Sink(_)) => None,
        Some(Place::File) if !is_wanted_in_memory => {
            Some(Stored::Source(Arc::new(Unwritten(array.dtype, array.shape.to_vec()))))
        }
        _ => Some(Stored::Memory(Tile::repeated(value, &array.shape))),
    }
}

/// Stands for a spill.
#[derive(Debug)]
struct Unwritten(DType, Vec<usize>);

impl TileSource for Unwritten {
    fn dtype(&self) -> DType {
        self.0
    }

    fn shape(&self) -> &[usize] {
        &self.1
    }

    fn access(&self) -> Access {
        Spill::access_for(self.0, &self.1)
    }

    fn read(&self, _: &mut TileMut, _: IoContext<'_>) -> Result<u64> {
        Err(Error::Internal("a rehearsal reads nothing".into()))
    }
}
