//! Runs each phase, and adds up the reports.

use std::time::Instant;

use girih_ir::{Op, Value};
use girih_tile::{Result, Scalar, Tile};

use super::Performer;
use crate::cluster::Link;
use crate::execute::{Cast, Shelf, execute};
use crate::request::Request;
use crate::structure::Phase;
use crate::{Destination, Monitor, Report, Settings, Stored, devices, task};

pub(crate) struct Performance<'a> {
    monitor: Monitor<'a>,
    start: Instant,
    has_begun: bool,
    pub report: Report,
}

impl<'a> Performance<'a> {
    pub fn new(monitor: Monitor<'a>) -> Self {
        let mut report = Report::default();
        report.tiles.insert("cpu", 0);
        report.products.extend([("dense", 0), ("sparse", 0)]);
        Self { monitor, start: Instant::now(), has_begun: false, report }
    }
}

impl Performer for Performance<'_> {
    fn phase(
        &mut self,
        phase: &Phase,
        mut arguments: Vec<Stored>,
        destinations: &mut [Destination],
        settings: &Settings,
    ) -> Result<Vec<Option<Stored>>> {
        self.has_begun = false;
        let (start, link) = (Instant::now(), Link::new(settings, self.monitor.cancellation)?);
        let request = Request::new(&mut arguments, destinations, &phase.shaping, settings, link.as_ref());
        let (plan, is_new, crew) = devices::plan(phase, request, settings, link.as_ref(), self.monitor.cancellation)?;
        self.has_begun = true;
        let digest = task::job_digest(&phase.digest, &plan.request, &arguments);
        let shelf = Shelf::of(phase, &plan, (&arguments, destinations), settings, self.monitor.cancellation)?;
        let cast = Cast { crew: &crew, cluster: link.as_ref().map(|link| (link, phase)) };
        let outcome = execute((&plan, cast), arguments, destinations, (digest, shelf), settings, self.monitor, start)?;
        let cluster = link.map(|link| link.report.into_inner());
        self.report
            .absorb(Report { plans: is_new.into(), cluster, ..outcome.report }, (start - self.start).as_secs_f64());
        Ok(outcome.results)
    }

    fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn scalar(&mut self, op: &Op, operand: &dyn Fn(Value) -> Scalar) -> Option<Result<Scalar>> {
        girih_ir::evaluate_scalar(op, operand)
    }

    fn continues(&mut self, condition: bool, _round: u64) -> Result<bool> {
        self.monitor.cancellation.check().map(|()| condition)
    }

    fn spill(&mut self, tile: &Tile, settings: &Settings) -> Result<Stored> {
        self.report.bytes_spilled += tile.bytes() as u64;
        Stored::spilled(tile, settings, self.monitor.cancellation)
    }
}
