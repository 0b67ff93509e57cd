//! Makes the nodes of a query, with their types.

use girih_tile::{DType, Error, Result};

use super::{Node, Operation};
use crate::table::evaluate::{common_type, empty, truth, types_of};
use crate::table::expr::Named;
use crate::table::expr::op::Op;
use crate::table::rows::{Join, Matching};
use crate::table::schema::check_readable;
use crate::table::tree::Tree;
use crate::table::{DataType, Expr, Field, Table};

/// A condition is moved down past at most this many nodes.
const MOST_PASSED: usize = 32;

pub(super) fn unequal_rows(left: usize, right: usize) -> Error {
    Error::Value(format!("a table of {left} rows cannot be given columns of {right} rows"))
}

impl Table {
    pub(in crate::table) fn of(
        operation: Operation,
        fields: impl Into<std::sync::Arc<[Field]>>,
        inputs: &[&Self],
    ) -> Self {
        let counts = || inputs.iter().map(|input| input.node().rows);
        let are_counted = inputs.iter().all(|input| input.node().is_counted);
        let (rows, is_counted) = match &operation {
            Operation::Source(source) => (source.rows(), true),
            Operation::Kept(frame) => (frame.rows, true),
            Operation::Array(array) => match array.partial_shape().ok().and_then(|shape| shape[0]) {
                Some(rows) => (rows, true),
                None => (1 << 24, false),
            },
            Operation::Aggregate { keys, .. } if keys.is_empty() => (1, false),
            // Rows that take steps to find are not counted, so that an estimator keeps them for all its passes.
            Operation::Filter(_)
            | Operation::Aggregate { .. }
            | Operation::Join(_)
            | Operation::Sort(_)
            | Operation::Spread(_) => (counts().max().unwrap_or(0), false),
            &Operation::Slice { offset, length } => {
                (crate::table::rows::Frame::span(inputs[0].node().rows, offset, length).len(), are_counted)
            }
            Operation::Concat => (counts().fold(0, usize::saturating_add), are_counted),
            Operation::Select(_) | Operation::Number { .. } | Operation::Beside => (inputs[0].node().rows, are_counted),
        };
        let node = Node { operation, fields: fields.into(), rows, is_counted };
        Self(Tree::new(node, inputs.iter().map(|input| input.0.clone()).collect()))
    }

    /// A node with the same columns.
    pub(in crate::table) fn then(&self, operation: Operation) -> Self {
        Self::of(operation, self.node().fields.clone(), &[self])
    }

    /// The columns at these positions, under their names.
    pub(in crate::table) fn copies(&self, positions: impl IntoIterator<Item = usize>) -> Vec<Named> {
        positions.into_iter().map(|at| Named { name: self.schema()[at].name.clone(), expr: Expr::field(at) }).collect()
    }

    pub(in crate::table) fn picked(&self, positions: impl IntoIterator<Item = usize>) -> Result<Self> {
        self.selected(self.copies(positions))
    }

    /// Names may repeat.
    pub(in crate::table) fn selected(&self, outputs: Vec<Named>) -> Result<Self> {
        let computed: Vec<_> =
            outputs.iter().map(|output| &output.expr).filter(|expr| expr.as_field().is_none()).collect();
        let mut types = types_of(&computed, self.schema())?.into_iter();
        let mut field = |Named { name, expr }: &Named| {
            let copied = expr.as_field().map(|position| self.schema()[position].data_type.clone());
            Field::new(name, copied.or_else(|| types.next()).expect("each expression has a type"))
        };
        let fields: Vec<_> = outputs.iter().map(&mut field).collect();
        Ok(Self::of(Operation::Select(outputs.into_iter().map(|output| output.expr).collect()), fields, &[self]))
    }

    /// The table with any of these that are not yet columns added at the end, and the position of each.
    pub(in crate::table) fn having(&self, exprs: &[Expr]) -> Result<(Self, Vec<usize>)> {
        let mut outputs = self.copies(0..self.width());
        let mut place = |expr: &Expr| {
            let name = expr.fields().next().map_or("a constant", |at| &self.schema()[at].name);
            expr.as_field()
                .unwrap_or_else(|| (outputs.len(), outputs.push(Named { name: name.into(), expr: expr.clone() })).0)
        };
        let positions: Vec<_> = exprs.iter().map(&mut place).collect();
        let table = if outputs.len() == self.width() { self.clone() } else { self.selected(outputs)? };
        positions.iter().try_for_each(|&position| check_readable(&table.schema()[position]))?;
        Ok((table, positions))
    }

    pub(in crate::table) fn filtered(&self, condition: &Expr) -> Result<Self> {
        truth(&empty(&types_of(&[condition], self.schema())?[0])).map(drop)?;
        if !condition.is_row_wise() {
            return Ok(self.then(Operation::Filter(condition.clone())));
        }
        // A condition that can fail sees only the rows that pass the others.
        let (mut safe, risky): (Vec<_>, Vec<_>) =
            condition.conjuncts().into_iter().partition(|own| !own.ops().any(Op::can_fail));
        let mut table = self.clone();
        safe.retain(|conjunct| {
            table.with_filter_below_a_join(conjunct, MOST_PASSED).map(|moved| table = moved).is_none()
        });
        let conditions = [safe, risky].into_iter().filter_map(|own| own.into_iter().reduce(|all, next| all & next));
        Ok(conditions.fold(table, |table, condition| table.then(Operation::Filter(condition))))
    }

    /// The filtered table, if there is a join of which the condition reads one side.
    fn with_filter_below_a_join(&self, condition: &Expr, most_passed: usize) -> Option<Self> {
        let most_passed = most_passed.checked_sub(1)?;
        let moved = |position: &dyn Fn(usize) -> Option<usize>| {
            let new = |at| position(at).map(Expr::field).ok_or(Error::Cancelled);
            condition.rewritten(|_| true, |node, _| node.as_field().map(new).transpose()).ok()
        };
        let (operation, inputs) = match &self.node().operation {
            Operation::Select(exprs) if exprs.iter().all(Expr::is_row_wise) => {
                let below = self.input(0).with_filter_below_a_join(&moved(&|at| exprs[at].as_field())?, most_passed)?;
                (Operation::Select(exprs.clone()), vec![below])
            }
            Operation::Filter(own) if own.is_row_wise() => {
                (Operation::Filter(own.clone()), vec![self.input(0).with_filter_below_a_join(condition, most_passed)?])
            }
            Operation::Join(join) if join.matching != Matching::Total => {
                let (mut inputs, width) = (vec![self.input(0), self.input(1)], self.input(0).width());
                let (side, condition) = match moved(&|at| (at < width).then_some(at)) {
                    Some(condition) => (0, condition),
                    None => (1, moved(&|at| at.checked_sub(width)).filter(|_| join.matching == Matching::Inner)?),
                };
                let further = inputs[side].with_filter_below_a_join(&condition, most_passed);
                inputs[side] = further.unwrap_or_else(|| inputs[side].then(Operation::Filter(condition)));
                (Operation::Join(join.clone()), inputs)
            }
            _ => return None,
        };
        Some(Self::of(operation, self.node().fields.clone(), &inputs.iter().collect::<Vec<_>>()))
    }

    /// All the columns of both sides, or of the left alone if the matching has no others.
    pub(in crate::table) fn joined(
        &self,
        right: &Self,
        keys: [&[Expr]; 2],
        matching: Matching,
        nulls_equal: bool,
    ) -> Result<Self> {
        let (mut sides, mut positions) = ([self.clone(), right.clone()], [Vec::new(), Vec::new()]);
        for side in 0..2 {
            (sides[side], positions[side]) = sides[side].having(keys[side])?;
        }
        let field = |side: usize, key: usize| &sides[side].schema()[positions[side][key]];
        let types = (0..keys[0].len()).map(|key| key_type(field(0, key), field(1, key))).collect::<Result<Vec<_>>>()?;
        for side in 0..2 {
            let schema = sides[side].schema();
            let converted =
                positions[side].iter().zip(&types).map(|(&at, to)| converted(at, &schema[at].data_type, to));
            (sides[side], positions[side]) = sides[side].having(&converted.collect::<Vec<_>>())?;
        }
        let shown = if matching.has_right_columns() { right.width() } else { 0 };
        let fields = [sides[0].schema(), if matching.has_right_columns() { sides[1].schema() } else { &[] }].concat();
        let all =
            Self::of(Operation::Join(Join { matching, keys: positions, nulls_equal }), fields, &[&sides[0], &sides[1]]);
        all.picked((0..self.width()).chain((0..shown).map(|at| sides[0].width() + at)))
    }

    /// With a last column that rises from row to row.
    pub(in crate::table) fn numbered(&self, is_dense: bool) -> Self {
        let fields = [self.schema(), &[Field::new("row number", DType::I64.into())]].concat();
        Self::of(Operation::Number { is_dense }, fields, &[self])
    }

    /// Tables with the same number of columns, end to end, in their common types and under the first one's names.
    pub(in crate::table) fn stacked(tables: &[Self]) -> Result<Self> {
        let mut fields = tables[0].schema().to_vec();
        for (field, other) in tables.iter().flat_map(|table| table.schema().iter().enumerate()) {
            let Field { name, data_type, .. } = &mut fields[field];
            let wrong =
                || Error::Type(format!("the column {name:?} cannot hold both {data_type} and {}", other.data_type));
            let is_exact =
                |common: &DataType| common.is_integer() || !(data_type.is_integer() && other.data_type.is_integer());
            *data_type = common_type(data_type, &other.data_type).filter(is_exact).ok_or_else(wrong)?;
        }
        let alike = |table: &Self| {
            let each = table.schema().iter().zip(&fields).enumerate();
            let output = |(at, (own, new)): (usize, (&Field, &Field))| Named {
                name: new.name.clone(),
                expr: converted(at, &own.data_type, &new.data_type),
            };
            table.selected(each.map(output).collect())
        };
        let parts = tables.iter().map(alike).collect::<Result<Vec<_>>>()?;
        Ok(Self::of(Operation::Concat, fields, &parts.iter().collect::<Vec<_>>()))
    }

    pub(in crate::table) fn beside(&self, other: &Self) -> Result<Self> {
        let [own, others] = [self, other].map(Self::node);
        if own.is_counted && others.is_counted && own.rows != others.rows {
            return Err(unequal_rows(own.rows, others.rows));
        }
        Ok(Self::of(Operation::Beside, [self.schema(), other.schema()].concat(), &[self, other]))
    }
}

fn converted(position: usize, from: &DataType, to: &DataType) -> Expr {
    if from == to { Expr::field(position) } else { Expr::field(position).cast(to.clone()) }
}

/// A float may not stand in for two exact types, since it would match keys that differ.
fn key_type(left: &Field, right: &Field) -> Result<DataType> {
    let common = common_type(&left.data_type, &right.data_type);
    common.filter(|common| !common.is_float() || left.data_type.is_float() || right.data_type.is_float()).ok_or_else(
        || {
            let [left, right] = [left, right].map(|field| format!("{:?} ({})", field.name, field.data_type));
            Error::Type(format!("cannot join {left} with {right}; `cast` one of them"))
        },
    )
}
