//! Patterns: the loop over a domain, and what each sink does with the record that it takes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use girih_tile::{DType, Error, Order, Region, Result, Scalar, Span, TileMut};
use smallvec::SmallVec;

use super::{Machine, Position, position_in};
use crate::{BlockId, Fold, Pattern, Sink, SinkKind, Value};

type Record = SmallVec<[Scalar; 4]>;

/// The elements of one result. A scalar needs no tile, so a nested fold allocates nothing.
enum Field<'a> {
    Scalar(Scalar),
    Owned(TileMut),
    Lent(&'a mut TileMut),
}

/// An array of records.
struct Table<'a>(SmallVec<[Field<'a>; 3]>);

/// What a sink has taken so far.
#[expect(clippy::large_enum_variant, reason = "a box would cost each nested fold an allocation")]
enum State<'a> {
    Dense(Table<'a>),
    Appended(Vec<Record>),
    /// For each key, a table over the kept axes.
    Hashed(BTreeMap<i64, Table<'a>>),
}

impl Table<'_> {
    fn get(&self, position: &[usize]) -> Record {
        let element = |field: &Field<'_>| match field {
            Field::Scalar(scalar) => *scalar,
            Field::Owned(tile) => tile.get(position),
            Field::Lent(tile) => tile.get(position),
        };
        self.0.iter().map(element).collect()
    }

    fn set(&mut self, position: &[usize], record: &[Scalar]) {
        for (field, &value) in self.0.iter_mut().zip(record) {
            match field {
                Field::Scalar(scalar) => *scalar = value,
                Field::Owned(tile) => tile.set(position, value),
                Field::Lent(tile) => tile.set(position, value),
            }
        }
    }
}

impl Machine<'_> {
    /// Runs a pattern on its whole domain, and sets its results.
    pub(super) fn pattern(&mut self, pattern: &Pattern, mut results: &[Value]) -> Result<()> {
        let domain = self.region(&pattern.domain);
        let mut states = SmallVec::<[State<'_>; 2]>::new();
        for sink in &pattern.sinks {
            states.push(self.start(sink, &domain)?);
        }
        self.run(pattern, &domain, &mut states)?;
        for (sink, state) in pattern.sinks.iter().zip(states) {
            let own;
            (own, results) = results.split_at(sink.result_count());
            self.finish(state, own)?;
        }
        Ok(())
    }

    /// Runs a pattern with dense sinks on a box of its domain.
    pub(super) fn pattern_into(&mut self, pattern: &Pattern, domain: &Region, outputs: &mut [TileMut]) -> Result<()> {
        let mut fields = outputs.iter_mut().map(Field::Lent);
        let state = |sink: &Sink| State::Dense(Table(fields.by_ref().take(sink.values.len()).collect()));
        self.run(pattern, domain, &mut pattern.sinks.iter().map(state).collect::<Vec<_>>())
    }

    fn run(&mut self, pattern: &Pattern, domain: &Region, states: &mut [State<'_>]) -> Result<()> {
        let indices = &self.program[pattern.body].parameters;
        domain.try_for_each_index(|index| {
            self.cancellation.check()?;
            for (parameter, &position) in indices.iter().zip(index) {
                self.scalars[parameter.index()] = (position as i64).into();
            }
            self.block(pattern.body)?;
            pattern.sinks.iter().zip(&mut *states).try_for_each(|(sink, state)| self.take(sink, state, domain, index))
        })
    }

    fn record(&self, values: &[Value]) -> Record {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    /// A table with the types of `fields`, whose elements are yet to be set.
    fn table<'t>(&self, fields: &[Value], region: &Region) -> Result<Table<'t>> {
        let field = |&field: &Value| match region.is_empty() {
            true => Ok(Field::Scalar(self.scalar(field))),
            false => self.pool.take(self.program.dtype(field), region.clone(), Order::RowMajor).map(Field::Owned),
        };
        fields.iter().map(field).collect::<Result<_>>().map(Table)
    }

    fn identities<'t>(&self, fold: &Fold, region: &Region) -> Result<Table<'t>> {
        let (mut table, identity) = (self.table(&fold.identity, region)?, self.record(&fold.identity));
        region.for_each_index(|position| table.set(position, &identity));
        Ok(table)
    }

    fn start<'t>(&self, sink: &Sink, domain: &Region) -> Result<State<'t>> {
        Ok(State::Dense(match &sink.kind {
            SinkKind::Append => return Ok(State::Appended(Vec::new())),
            SinkKind::KeyedFold { size: None, .. } => return Ok(State::Hashed(BTreeMap::new())),
            SinkKind::Write | SinkKind::Scan { .. } => self.table(&sink.values, domain)?,
            SinkKind::Fold { kept, fold } => self.identities(fold, &domain.select(kept))?,
            SinkKind::KeyedFold { size: Some(size), kept, fold, .. } => {
                let (keys, kept) = (self.region(&[*size]), domain.select(kept));
                self.identities(fold, &keys.iter().chain(kept.iter()).copied().collect())?
            }
            SinkKind::Scatter { target, .. } => {
                let target = self.array(*target)?;
                let mut copy = self.pool.take(target.dtype(), target.region().clone(), Order::RowMajor)?;
                copy.copy_from(target);
                Table([Field::Owned(copy)].into_iter().collect())
            }
        }))
    }

    fn take(&mut self, sink: &Sink, state: &mut State<'_>, domain: &Region, index: &[usize]) -> Result<()> {
        let taken = sink.guard.is_none_or(|guard| self.scalar(guard).is_true());
        let record = self.record(&sink.values);
        let along = |kept: &[usize]| kept.iter().map(|&axis| index[axis]).collect::<Position>();
        match (&sink.kind, state) {
            (SinkKind::Scan { axis, fold }, State::Dense(table)) => {
                let mut previous = Position::from(index);
                previous[*axis] = index[*axis].saturating_sub(1);
                let prefix = if index[*axis] == 0 { self.record(&fold.identity) } else { table.get(&previous) };
                table.set(index, &prefix);
                if taken {
                    self.combine(fold.combine, table, index, &record)?;
                }
            }
            _ if !taken => {}
            (SinkKind::Write, State::Dense(table)) => table.set(index, &record),
            (SinkKind::Append, State::Appended(records)) => records.push(record),
            (SinkKind::Fold { kept, fold }, State::Dense(table)) => {
                self.combine(fold.combine, table, &along(kept), &record)?;
            }
            (SinkKind::KeyedFold { key, size: Some(size), kept, fold }, State::Dense(table)) => {
                let (key, size) = (self.integer(*key), self.integer(*size));
                if !(0..size).contains(&key) {
                    return Err(Error::Index(format!("group key {key} is out of range for size {size}")));
                }
                let position: Position = [key as usize].into_iter().chain(along(kept)).collect();
                self.combine(fold.combine, table, &position, &record)?;
            }
            (SinkKind::KeyedFold { key, kept, fold, .. }, State::Hashed(groups)) => {
                let table = match groups.entry(self.integer(*key)) {
                    Entry::Occupied(group) => group.into_mut(),
                    Entry::Vacant(group) => group.insert(self.identities(fold, &domain.select(kept))?),
                };
                self.combine(fold.combine, table, &along(kept), &record)?;
            }
            (SinkKind::Scatter { target, index, combine }, State::Dense(table)) => {
                let position = position_in(self.array(*target)?.region(), index.iter().map(|&i| self.integer(i)))?;
                match combine {
                    Some(combine) => self.combine(*combine, table, &position, &record)?,
                    None => table.set(&position, &record),
                }
            }
            (kind, _) => unreachable!("a {} started with another sink's state", kind.name()),
        }
        Ok(())
    }

    /// Combines `later` into the record at `position`.
    fn combine(&mut self, block: BlockId, table: &mut Table<'_>, position: &[usize], later: &[Scalar]) -> Result<()> {
        for (parameter, &field) in self.program[block].parameters.iter().zip(table.get(position).iter().chain(later)) {
            self.scalars[parameter.index()] = field;
        }
        self.block(block)?;
        table.set(position, &self.record(&self.program[block].yields));
        Ok(())
    }

    fn finish(&mut self, state: State<'_>, results: &[Value]) -> Result<()> {
        match state {
            State::Dense(table) => self.publish(table, results),
            State::Appended(records) => {
                let mut table = self.counted(results[0], records.len(), &results[1..])?;
                records.iter().enumerate().for_each(|(row, record)| table.set(&[row], record));
                self.publish(table, &results[1..]);
            }
            State::Hashed(groups) => {
                let mut keys = self.counted(results[0], groups.len(), &results[1..2])?;
                let mut table = self.counted(results[0], groups.len(), &results[2..])?;
                let mut region = self.region(&self.program.type_of(results[2]).shape);
                for (row, (&key, group)) in groups.iter().enumerate() {
                    keys.set(&[row], &[key.into()]);
                    region[0] = Span::new(row, row + 1);
                    region.for_each_index(|position| table.set(position, &group.get(&position[1..])));
                }
                self.publish(keys, &results[1..2]);
                self.publish(table, &results[2..]);
            }
        }
        Ok(())
    }

    /// Sets `extent` to `count`, and gives a table for `results`, whose shape names it.
    fn counted<'t>(&mut self, extent: Value, count: usize, results: &[Value]) -> Result<Table<'t>> {
        self.scalars[extent.index()] = Scalar::from_integer(DType::I64, count as i128);
        self.table(results, &self.region(&self.program.type_of(results[0]).shape))
    }

    fn publish(&mut self, table: Table<'_>, results: &[Value]) {
        for (field, result) in table.0.into_iter().zip(results) {
            match field {
                Field::Scalar(scalar) => self.scalars[result.index()] = scalar,
                Field::Owned(tile) => self.arrays[result.index()] = Some(tile.freeze()),
                Field::Lent(_) => {}
            }
        }
    }
}
