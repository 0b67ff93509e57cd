//! A parallel loop as patterns: one map of all that its iterations give, and the folds and scans of that.

use girih::terms::{Domain, Extent, Term};
use girih_ir::BinaryOp;
use girih_tile::DType;

use super::arrays::ArrayId;
use super::linear::Linear;
use super::machine::{Flow, Machine, Site, State, Stop};
use super::number::{Number, both};
use super::patch::Patch;
use super::rounds::{Rounds, index_below};
use super::tally::Tally;
use crate::analysis::{Role, Update};
use crate::model::{Loop, Mentions, Operator, Range, Statement};

const WIDEST_LOOSE_HULL: i128 = 256;

/// A loop whose rounds are laid out as a pattern's domain.
struct Nest<'a> {
    repeat: &'a Loop,
    range: &'a Range,
    rounds: Rounds,
    extent: Extent,
    count: Linear,
    /// Where the rounds differ from one outer iteration to the next, the domain is their hull. This gives the number of
    /// rounds before the one at its first index, which may be negative.
    skipped: Option<Linear>,
    /// Whether the domain is empty unless the guard holds.
    holds_guard: bool,
    tallies: Vec<Tally>,
    /// Each with its prefixes, once those are known.
    scans: Vec<(Tally, Vec<Term>)>,
    strides: Vec<(usize, Number)>,
}

/// One trace of the body.
pub struct Iteration {
    pub domain: Domain,
    pub position: Linear,
    /// How many conditions the guard had at its start.
    pub guards: usize,
    pub patches: Vec<(ArrayId, Patch)>,
    /// For each tally.
    pub records: Vec<Vec<Term>>,
}

impl<'a> Machine<'a> {
    /// A loop within another.
    pub fn nested(&mut self, repeat: &'a Loop) -> Flow<()> {
        let rounds = repeat.range().map(|range| self.rounds(range)).transpose()?;
        if rounds.as_ref().is_some_and(Rounds::is_empty) {
            return Ok(());
        }
        let reason = match &rounds {
            Some(rounds) if self.analysis.verdicts[repeat.id].is_parallel() => {
                match self.attempt(|this| this.parallel(repeat, rounds.clone()))? {
                    Ok(()) => {
                        self.note(repeat, "as a pattern within the loop around it", None);
                        return Ok(());
                    }
                    Err(reason) => Some(reason),
                }
            }
            _ => None,
        };
        self.note(repeat, "as a serial loop within the loop around it", reason);
        self.serial(repeat, rounds, None)
    }

    pub fn note(&mut self, repeat: &Loop, how: &str, reason: Option<&str>) {
        self.courses
            .insert(repeat.id, reason.map_or(format!("ran {how}"), |reason| format!("ran {how}, because {reason}")));
    }

    /// Undoes all that `work` did if that is unfit, and gives the reason.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<Result<(), &'static str>> {
        let before =
            (self.state.clone(), self.site.clone(), self.arrays.clone(), self.bindings.clone(), self.exits.clone());
        match work(self) {
            Err(Stop::Unfit(reason)) => {
                (self.state, self.site, self.arrays, self.bindings, self.exits) = before;
                Ok(Err(reason))
            }
            result => result.map(Ok),
        }
    }

    /// Forgets the arrays that a loop's body makes, unless they would be needed after a round.
    pub fn unbind_own_arrays(&mut self, repeat: &Loop, mentions: &Mentions<'_>) -> Flow<()> {
        for &variable in mentions.assigned.iter().filter(|&&own| self.analysis.function.is_array(own)) {
            if self.analysis.liveness.is_carried(repeat, variable) {
                return Err(Stop::Unfit("a name is given another array"));
            }
            self.bindings[variable] = None;
        }
        Ok(())
    }

    pub fn parallel(&mut self, repeat: &'a Loop, rounds: Rounds) -> Flow<()> {
        let (scalars, mentions) = (&self.analysis.scalars[repeat.id], Mentions::of(&repeat.body));
        if !scalars.companion_stores.is_empty() {
            return Err(Stop::Unfit("it stores where its extreme is found"));
        }
        self.unbind_own_arrays(repeat, &mentions)?;
        let mut nest = self.lay_out(repeat, rounds, &mentions);
        for (&variable, role) in &scalars.roles {
            let tally =
                |fold, companions: &[_]| Tally { variable, fold, companions: companions.to_vec(), kinds: Vec::new() };
            match role {
                Role::Last if variable == nest.range.index && mentions.assignments_of(variable) == 0 => {}
                Role::Last => nest.tallies.push(tally(None, &[])),
                Role::Reduction(fold, companions) => nest.tallies.push(tally(Some(*fold), companions)),
                Role::Scan(fold) => nest.scans.push((tally(Some(*fold), &[]), Vec::new())),
                Role::Induction => nest.strides.push((variable, self.stride(repeat, variable)?)),
                Role::Private | Role::Companion => {}
            }
            if matches!(role, Role::Reduction(..) | Role::Scan(_) | Role::Induction)
                && self.state.slots[variable].is_none()
            {
                return Err(Stop::Unfit("a variable has no value before it"));
            }
        }
        let scanned = self.scan(&mut nest)?;
        let first = self.settled(&mut nest, false)?;
        let (records, patches) = self.widen(first, &nest.count, &mut |this| this.trace(&nest, false))?;

        let sure = Term::constant(true);
        for (tally, fields) in nest.tallies.iter().zip(records) {
            let totals = fold(&fields, tally)?;
            self.add_totals(tally, &totals, &sure)?;
        }
        for ((tally, prefixes), fields) in nest.scans.iter().zip(scanned) {
            // A sum of floats should equal its own last prefix.
            let totals = match nest.extent.known().filter(|_| tally.kinds[0].dtype.is_float()) {
                Some(count) => prefixes.iter().map(|prefix| prefix.read([&Term::argument(count as i64 - 1)])).collect(),
                None => fold(&fields, tally)?,
            };
            self.add_totals(tally, &totals, &sure)?;
        }
        let (has_rounds, all) = (self.has_rounds(&nest.rounds)?.term, nest.rounds.count.clone());
        self.induce(&nest, &all, &has_rounds)?;
        if scalars.roles.get(&nest.range.index) == Some(&Role::Last) && mentions.assignments_of(nest.range.index) == 0 {
            let last = self.index_after(&nest.rounds, &all.shifted(-1))?;
            self.set(nest.range.index, last, &has_rounds)?;
        }
        for (array, mut patch) in patches {
            patch.guard = self.state.guard.clone();
            // A place may be valid only if there is a round.
            patch.guard.0.extend(has_rounds.known_value().is_none().then(|| (has_rounds.clone(), true)));
            self.add_patch(array, patch)?;
        }
        Ok(())
    }

    fn lay_out(&self, repeat: &'a Loop, rounds: Rounds, mentions: &Mentions<'_>) -> Nest<'a> {
        let range = repeat.range().expect("a parallel loop is counted");
        let moves = |store: &&crate::model::Element| {
            store.index.iter().any(|at| !mentions.keep(at) || at.variables().contains(&range.index))
        };
        let (needs_box, count) = (mentions.stores.iter().any(moves), rounds.count.term());
        let (mut domain, mut skipped) = (rounds.clone(), None);
        if needs_box && self.site.scopes.iter().any(|&scope| count.depends_on(scope)) {
            // The rounds keep their positions, so that what they store is a box, unless that would leave most of it empty.
            let step = rounds.step.sum().known().filter(|step| step.abs() == 1).unwrap_or(0);
            let (start, longest) = (rounds.start.times(step), rounds.count.span_given(&self.state.facts)[1]);
            let [first, last] = [start.span()[0], start.plus(&rounds.count).span()[1]];
            // A bound that is read from an array may be far below the greatest that its type allows.
            let widest = if rounds.count.is_visible() { 1 << 40 } else { WIDEST_LOOSE_HULL };
            let hull = match last - first {
                width if step != 0 && width <= 2 * longest => Some((width, Linear::from(first as i64).minus(&start))),
                _ => Some((longest, Linear::default())),
            };
            if let Some((width, before)) = hull.filter(|(width, _)| *width <= widest) {
                (domain.count, skipped) = ((width.max(1) as i64).into(), Some(before));
            }
        }
        let holds_guard = !needs_box || domain.count.known().is_none();
        let extent = domain.extent(&if holds_guard { self.state.guard.since(0) } else { Term::constant(true) });
        let (tallies, scans, strides) = Default::default();
        Nest { repeat, range, rounds, extent, count: domain.count, skipped, holds_guard, tallies, scans, strides }
    }

    /// What each round adds to an induction variable.
    fn stride(&mut self, repeat: &Loop, variable: usize) -> Flow<Number> {
        Update::increments(repeat, variable).try_fold(Number::written(0i64), |sum, (is_negated, term)| {
            let term = self.number(term)?;
            self.apply(if is_negated { Operator::Subtract } else { Operator::Add }, &[sum, term])
        })
    }

    /// Moves the induction variables on by so many rounds.
    fn induce(&mut self, nest: &Nest<'_>, done: &Linear, condition: &Term) -> Flow<()> {
        for (variable, stride) in &nest.strides {
            let old = self.state.slots[*variable].clone().expect("it has a value");
            let kind = old.kind().merged(stride.kind());
            let distance =
                self.apply(Operator::Multiply, &[stride.converted(kind), Number::of_sum(done.clone(), true)])?;
            let value = self.apply(Operator::Add, &[old.converted(kind), distance])?;
            self.set(*variable, value, condition)?;
        }
        Ok(())
    }

    /// Finds the prefixes of the scans, and gives their contributions.
    fn scan(&mut self, nest: &mut Nest<'a>) -> Flow<Vec<Vec<Term>>> {
        if nest.scans.is_empty() {
            return Ok(Vec::new());
        }
        let others = std::mem::replace(&mut nest.tallies, nest.scans.iter().map(|(tally, _)| tally.clone()).collect());
        let iteration = Iteration { patches: Vec::new(), ..self.settled(nest, true)? };
        let (contributions, _) =
            self.widen(iteration, &nest.count, &mut |_| Err(Stop::Unfit("it needs no second trace")))?;
        for ((tally, fields), scan) in
            std::mem::replace(&mut nest.tallies, others).into_iter().zip(&contributions).zip(&mut nest.scans)
        {
            let domain = Domain::new(fields[0].shape())?;
            let record = fields.iter().map(|field| field.read(domain.index())).collect();
            *scan = (tally.clone(), domain.scan(0, record, tally.monoid()?));
        }
        Ok(contributions)
    }

    /// Traces the body until the tallies' types hold all that they are given.
    fn settled(&mut self, nest: &mut Nest<'a>, is_contribution: bool) -> Flow<Iteration> {
        loop {
            for tally in &mut nest.tallies {
                let kind = |(at, &variable): (usize, &usize)| {
                    let before = self.state.slots[variable]
                        .as_ref()
                        .filter(|_| at == 0 && tally.fold.is_some())
                        .map(Number::kind);
                    let seen = self.kinds.get(&(nest.repeat.id, variable)).copied();
                    before
                        .into_iter()
                        .chain(seen)
                        .reduce(super::number::Kind::merged)
                        .unwrap_or(Number::written(false).kind())
                };
                tally.kinds = [&tally.variable].into_iter().chain(&tally.companions).enumerate().map(kind).collect();
            }
            let before = self.kinds.clone();
            match self.trace(nest, is_contribution) {
                Err(Stop::Error(error)) => return Err(error.into()),
                iteration if self.kinds == before => return iteration,
                _ => {}
            }
        }
    }

    fn trace(&mut self, nest: &Nest<'a>, is_contribution: bool) -> Flow<Iteration> {
        let (state, site, arrays, bindings) =
            (self.state.clone(), self.site.clone(), self.arrays.clone(), self.bindings.clone());
        let domain = Domain::new(std::slice::from_ref(&nest.extent))?;
        let (position, anchor) =
            (index_below(&domain.index()[0], &nest.count), Some(self.anchored(&domain.index()[0])));
        self.site = Site { anchor, is_contribution: is_contribution || site.is_contribution, ..site.clone() };
        self.site.verdicts.push(&self.analysis.verdicts[nest.repeat.id]);
        self.site.scopes.push(domain.scope());
        if nest.holds_guard {
            self.state.guard.0.clear();
        }
        // The patches from before are read as they are, and must not take in the new ones.
        self.arrays.iter_mut().for_each(|array| array.sealed = array.patches.len());
        let guards = self.state.guard.0.len();
        let records = self.iterate(nest, &position, is_contribution);
        let own = self.arrays.iter_mut().zip(&arrays).enumerate();
        let patches = own
            .flat_map(|(id, (array, before))| {
                array.patches.split_off(before.patches.len()).into_iter().map(move |patch| (id, patch))
            })
            .collect();
        (self.state, self.site, self.arrays, self.bindings) = (state, site, arrays, bindings);
        Ok(Iteration { domain, position, guards, patches, records: records? })
    }

    /// Runs the round at `position` of the domain, and gives each tally's record.
    fn iterate(&mut self, nest: &Nest<'a>, position: &Linear, is_contribution: bool) -> Flow<Vec<Vec<Term>>> {
        let (done, outer) =
            (nest.skipped.as_ref().map_or(position.clone(), |skipped| position.plus(skipped)), self.state.clone());
        let mut is_round = Number::written(true);
        if nest.skipped.is_some() {
            let [zero, own, count] =
                [&0.into(), &done, &nest.rounds.count].map(|sum| Number::of_sum(sum.clone(), true));
            let (begun, unfinished) =
                (self.compare(Operator::LessEqual, &zero, &own)?, self.compare(Operator::Less, &own, &count)?);
            let facts = [Vec::new(), [&begun.facts[1][..], &unfinished.facts[1]].concat()];
            is_round = Number::new(both(&begun.term, &unfinished.term), true).with_facts(facts);
        }
        nest.tallies.iter().try_for_each(|tally| self.start_tally(tally))?;
        let scans = if is_contribution { &[] } else { &nest.scans[..] };
        self.branch(&is_round, &mut |this, holds| {
            if !holds {
                return Ok(());
            }
            this.note_round(&nest.rounds, &done);
            let (index, sure) = (this.index_after(&nest.rounds, &done)?, Term::constant(true));
            this.set(nest.range.index, index, &sure)?;
            this.induce(nest, &done, &sure)?;
            let (own, zero) = (position.term(), Term::zero(DType::I64));
            let before = position.shifted(-1).term().binary(BinaryOp::Maximum, &zero);
            scans.iter().try_for_each(|scan| this.resume(scan, &outer, &before, &zero.binary(BinaryOp::Less, &own)))?;
            for (at, statement) in nest.repeat.body.iter().enumerate() {
                this.block(std::slice::from_ref(statement))?;
                let assigns =
                    |block: &[Statement], tally: &Tally| Mentions::of(block).assignments_of(tally.variable) > 0;
                let mut ended = scans.iter().filter(|scan| {
                    assigns(&nest.repeat.body[at..=at], &scan.0) && !assigns(&nest.repeat.body[at + 1..], &scan.0)
                });
                ended.try_for_each(|scan| this.resume(scan, &outer, &own, &sure))?;
            }
            Ok(())
        })?;
        for tally in &nest.tallies {
            for (&variable, &kind) in [&tally.variable].into_iter().chain(&tally.companions).zip(&tally.kinds) {
                let seen =
                    self.state.slots[variable].as_ref().map_or(kind, |value| value.holder(kind.merged(value.kind())));
                let seen = outer.slots[variable].as_ref().map_or(seen, |first| first.holder(seen));
                self.kinds.extend((seen != kind).then_some(((nest.repeat.id, variable), seen)));
            }
        }
        nest.tallies.iter().map(|tally| self.record(tally, position)).collect()
    }

    /// Gives a scan's variable its value from before the loop, with the prefix at `position` where `condition` holds.
    fn resume(
        &mut self,
        (tally, prefixes): &(Tally, Vec<Term>),
        outer: &State,
        position: &Term,
        condition: &Term,
    ) -> Flow<()> {
        let start = outer.slots[tally.variable].as_ref().map(|start| start.converted(tally.kinds[0]));
        self.state.slots[tally.variable] = start;
        let position = self.anchored(position).bounded(&prefixes[0].shape()[0]);
        self.add_totals(tally, &prefixes.iter().map(|prefix| prefix.read([&position])).collect::<Vec<_>>(), condition)
    }
}

fn fold(fields: &[Term], tally: &Tally) -> Flow<Vec<Term>> {
    let domain = Domain::new(fields[0].shape())?;
    let record = fields.iter().map(|field| field.read(domain.index())).collect();
    Ok(domain.fold(Vec::new(), record, tally.monoid()?, None)?)
}
