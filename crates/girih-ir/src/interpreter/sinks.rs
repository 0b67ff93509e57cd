//! Patterns: the loop over a domain, and what each sink does with the record that it takes.

use girih_tile::{Error, Order, Region, Result, Scalar, Span, Tile, TileMut};
use smallvec::SmallVec;

use super::{Machine, Position, position_in};
use crate::{BlockId, Pattern, Sink, SinkKind, Value};

/// The elements of one result. A scalar needs no tile, so a nested fold allocates nothing.
enum Field<'a> {
    Scalar(Scalar),
    Owned(TileMut),
    Lent(&'a mut TileMut),
}

/// An array of records.
struct Table<'a>(SmallVec<[Field<'a>; 3]>);

/// What a sink has taken so far.
struct State<'a> {
    table: Table<'a>,
    /// The positions of the items that an append is taking now.
    items: Span,
}

impl Field<'_> {
    fn replace(&mut self, whole: &Tile) {
        match self {
            Self::Scalar(scalar) => *scalar = whole.get(&[]),
            Self::Owned(tile) => tile.copy_from(whole),
            Self::Lent(tile) => tile.copy_from(whole),
        }
    }

    fn get(&self, position: &[usize]) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            Self::Owned(tile) => tile.get(position),
            Self::Lent(tile) => tile.get(position),
        }
    }

    fn set(&mut self, position: &[usize], value: Scalar) {
        match self {
            Self::Scalar(scalar) => *scalar = value,
            Self::Owned(tile) => tile.set(position, value),
            Self::Lent(tile) => tile.set(position, value),
        }
    }
}

impl Table<'_> {
    /// Whether `position` is within the window that the table has of its results.
    fn holds(&self, position: &[usize]) -> bool {
        let within = |tile: &TileMut| tile.region().iter().zip(position).all(|(span, &at)| span.contains(at));
        match &self.0[0] {
            Field::Scalar(_) => true,
            Field::Owned(tile) => within(tile),
            Field::Lent(tile) => within(tile),
        }
    }

    fn set(&mut self, position: &[usize], record: impl Iterator<Item = Scalar>) {
        self.0.iter_mut().zip(record).for_each(|(field, value)| field.set(position, value));
    }
}

impl Machine<'_> {
    /// Runs a pattern on its whole domain, and sets its results.
    pub(super) fn pattern(&mut self, pattern: &Pattern, results: &[Value]) -> Result<()> {
        let (mut states, mut rest) = (SmallVec::<[State<'_>; 2]>::new(), results);
        for sink in &pattern.sinks {
            let own = rest.split_off(..sink.values.len()).expect("a result for each value");
            states.push(State { table: self.start(sink, own)?, items: Span::new(0, 0) });
        }
        self.run(pattern, &self.region(&pattern.domain), &mut states)?;
        for (field, result) in states.into_iter().flat_map(|state| state.table.0).zip(results) {
            match field {
                Field::Scalar(scalar) => self.scalars[result.index()] = scalar,
                Field::Owned(tile) => self.arrays[result.index()] = Some(tile.freeze()),
                Field::Lent(_) => {}
            }
        }
        Ok(())
    }

    /// Runs a pattern on a box of its domain.
    pub(super) fn pattern_into(
        &mut self,
        pattern: &Pattern,
        domain: &Region,
        outputs: &mut [TileMut],
        first: usize,
    ) -> Result<()> {
        let (mut fields, items) = (outputs.iter_mut().map(Field::Lent), Span::new(first, first));
        let state = |sink: &Sink| State { table: Table(fields.by_ref().take(sink.values.len()).collect()), items };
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

    fn record(&self, values: &[Value]) -> impl Iterator<Item = Scalar> {
        values.iter().map(|&value| self.scalar(value))
    }

    /// A sink's results as they are before its first record.
    fn start<'t>(&self, sink: &Sink, results: &[Value]) -> Result<Table<'t>> {
        let field = |(position, &result): (usize, &Value)| {
            let (ty, identity) =
                (self.program.type_of(result), sink.fold().map(|fold| self.scalar(fold.identity[position])));
            if ty.is_scalar() {
                return Ok(Field::Scalar(identity.unwrap_or(false.into())));
            }
            let mut tile = self.pool.take(ty.dtype, self.region(&ty.shape), Order::RowMajor)?;
            match sink.kind {
                SinkKind::Scatter { target, .. } => tile.copy_from(self.array(target)?),
                _ => identity.into_iter().for_each(|identity| tile.fill(identity)),
            }
            Ok(Field::Owned(tile))
        };
        results.iter().enumerate().map(field).collect::<Result<_>>().map(Table)
    }

    fn take(&mut self, sink: &Sink, state: &mut State<'_>, domain: &Region, index: &[usize]) -> Result<()> {
        let taken = sink.guard.is_none_or(|guard| self.scalar(guard).is_true());
        let (record, table) = (&sink.values[..], &mut state.table);
        let along = |kept: &[usize]| kept.iter().map(|&axis| index[axis]).collect::<Position>();
        match &sink.kind {
            SinkKind::Scan { axis, fold, .. } => {
                let mut previous = Position::from(index);
                previous[*axis] = index[*axis].saturating_sub(1).max(domain[*axis].start);
                table.0.iter_mut().for_each(|field| field.set(index, field.get(&previous)));
                if taken {
                    self.combine(fold.combine, table, index, record)?;
                }
            }
            _ if !taken => {}
            SinkKind::Write => table.set(index, self.record(record)),
            SinkKind::Whole { .. } => {
                table.0.iter_mut().zip(record).for_each(|(field, &value)| field.replace(&self.tile(value)));
            }
            SinkKind::Append { leading, .. } => {
                let starts_items = (*leading..index.len()).all(|axis| index[axis] == domain[axis].start);
                self.append(&sink.values, state, starts_items, &index[*leading..]);
            }
            SinkKind::Fold { kept, fold } => self.combine(fold.combine, table, &along(kept), record)?,
            SinkKind::KeyedFold { key, size, kept, fold } => {
                let (key, size) = (self.integer(*key), self.integer(*size));
                if !(0..size).contains(&key) {
                    return Err(Error::Index(format!("group key {key} is out of range for size {size}")));
                }
                let position: Position = [key as usize].into_iter().chain(along(kept)).collect();
                if table.holds(&position) {
                    self.combine(fold.combine, table, &position, record)?;
                }
            }
            SinkKind::Scatter { target, index, combine } => {
                let whole = self.region(&self.program.type_of(*target).shape);
                let position = position_in(&whole, index.iter().map(|&index| self.integer(index)))?;
                match combine {
                    _ if !table.holds(&position) => {}
                    Some(combine) => self.combine(*combine, table, &position, record)?,
                    None => table.set(&position, self.record(record)),
                }
            }
        }
        Ok(())
    }

    fn append(&self, values: &[Value], state: &mut State<'_>, starts_items: bool, kept: &[usize]) {
        let vector = |value: &Value| self.arrays[value.index()].as_ref();
        if starts_items {
            let count = vector(&values[0]).map_or(1, |vector| vector.shape()[0]);
            state.items = Span::new(state.items.end, state.items.end + count);
        }
        for item in 0..state.items.len() {
            let position: Position = [state.items.start + item].iter().chain(kept).copied().collect();
            let field = |value: &Value| vector(value).map_or(self.scalar(*value), |vector| vector.get(&[item]));
            if state.table.holds(&position) {
                state.table.set(&position, values.iter().map(field));
            }
        }
    }

    /// Combines `later` into the record at `position`.
    fn combine(&mut self, block: BlockId, table: &mut Table<'_>, position: &[usize], later: &[Value]) -> Result<()> {
        let (first, second) = self.program[block].parameters.split_at(later.len());
        for (((first, second), field), &later) in first.iter().zip(second).zip(&table.0).zip(later) {
            (self.scalars[first.index()], self.scalars[second.index()]) = (field.get(position), self.scalar(later));
        }
        self.block(block)?;
        table.set(position, self.record(&self.program[block].yields));
        Ok(())
    }
}
