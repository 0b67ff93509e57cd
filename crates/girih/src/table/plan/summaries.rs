//! Plans aggregates, wherever they stand in an expression, as groups and joins.

use girih_tile::{DType, Error, Result};
use rustc_hash::FxHashMap;

use super::Operation;
use crate::table::evaluate::empty;
use crate::table::expr::op::{Op, Summary};
use crate::table::rows::{self, Aggregation, Direction, Frame, Matching, Steps};
use crate::table::schema::naming;
use crate::table::tree::Tree;
use crate::table::{DataType, Expr, Field, Table, Value, lit, when};

/// The leaves and the summaries in `exprs` that no summary is around.
fn outermost(exprs: &[Expr]) -> impl Iterator<Item = Expr> {
    let nodes = Tree::nodes(exprs.iter().map(|expr| &expr.0), |op| !op.is_summary()).into_iter();
    nodes.filter(|node| node.value().is_summary() || node.inputs().is_empty()).cloned().map(Expr)
}

fn substituted(exprs: &[Expr], replacements: &FxHashMap<usize, Expr>) -> Result<Vec<Expr>> {
    let replace = |node: &Expr, _: &[Expr]| Ok(replacements.get(&node.0.address()).cloned());
    exprs.iter().map(|expr| expr.rewritten(|op| !op.is_summary(), replace)).collect()
}

fn fields(positions: impl IntoIterator<Item = usize>) -> Vec<Expr> {
    positions.into_iter().map(Expr::field).collect()
}

impl Expr {
    /// Whether it has one value for a whole table.
    pub(in crate::table) fn is_scalar(&self) -> bool {
        outermost(std::slice::from_ref(self)).all(|own| matches!(own.op(), Op::Aggregate(_) | Op::Literal(_)))
    }
}

impl Table {
    /// The same rows with further columns, and the same expressions without summaries. Their aggregates are over `keys`.
    pub(in crate::table) fn windowed(&self, exprs: &[Expr], keys: &[Expr]) -> Result<(Self, Vec<Expr>)> {
        let (mut table, mut replacements, mut aggregates) = (self.clone(), FxHashMap::default(), Vec::new());
        if !keys.is_empty() && exprs.iter().flat_map(Expr::ops).any(|op| matches!(op, Op::Running(_))) {
            return Err(Error::Unsupported(
                "`cum_sum` and the fills go down a whole table, and not within groups".into(),
            ));
        }
        for summary in outermost(exprs) {
            match summary.op() {
                Op::Aggregate(_) => aggregates.push(summary),
                Op::Over => {
                    let operands: Vec<_> = summary.operands().collect();
                    let (keyed, own_keys) = table.windowed(&operands[1..], keys)?;
                    let (wider, mut inner) = keyed.windowed(&operands[..1], &[keys, &own_keys].concat())?;
                    replacements.insert(summary.0.address(), inner.remove(0));
                    table = wider;
                }
                _ => {}
            }
        }
        if !aggregates.is_empty() {
            let (start, groups) = (table.width() + keys.len(), table.grouped(keys, &aggregates)?);
            replacements.extend(aggregates.iter().zip(start..).map(|(own, at)| (own.0.address(), Expr::field(at))));
            table = table.joined(&groups, [keys, &fields(0..keys.len())], Matching::Total, true)?;
        }
        Ok((table, substituted(exprs, &replacements)?))
    }

    /// A row for each group, which starts with the keys, and the same expressions on that.
    pub(in crate::table) fn summarised(&self, keys: &[Expr], exprs: &[Expr]) -> Result<(Self, Vec<Expr>)> {
        let (mut replacements, mut aggregates) = (FxHashMap::default(), Vec::new());
        for part in outermost(exprs) {
            let position = match part.op() {
                Op::Literal(_) => continue,
                Op::Aggregate(_) => (keys.len() + aggregates.len(), aggregates.push(part.clone())).0,
                _ => keys
                    .iter()
                    .position(|key| key.as_field().is_some() && key.as_field() == part.as_field())
                    .ok_or_else(|| {
                        let name = part.fields().next().map_or("", |at| &self.schema()[at].name);
                        Error::Type(format!(
                            "{name:?} has a value for each row of a group; take its `sum`, `first` or the like"
                        ))
                    })?,
            };
            replacements.insert(part.0.address(), Expr::field(position));
        }
        Ok((self.grouped(keys, &aggregates)?, substituted(exprs, &replacements)?))
    }

    /// The keys, and then the aggregates.
    fn grouped(&self, keys: &[Expr], aggregates: &[Expr]) -> Result<Self> {
        let (table, inputs) = self.windowed(&aggregates.iter().flat_map(Expr::operands).collect::<Vec<_>>(), keys)?;
        let (table, mut keys) = table.having(&[keys, &inputs].concat())?;
        let inputs = keys.split_off(keys.len() - inputs.len());
        let summary =
            |own: &Expr| if let Op::Aggregate(summary) = *own.op() { summary } else { unreachable!("it is one") };
        let each = || aggregates.iter().map(summary).zip(inputs.iter().copied());
        let folds: Vec<_> =
            each().filter_map(|(own, at)| if let Summary::Fold(how) = own { Some((how, at)) } else { None }).collect();
        let (mut groups, own_keys) = (table.folded(&keys, &folds)?, fields(0..keys.len()));
        let (mut order, mut next_fold): (Vec<_>, _) = ((0..keys.len()).collect(), keys.len()..);
        for (summary, input) in each() {
            let values = || table.picked(keys.iter().copied().chain([input]));
            let (found, matching) = match summary {
                Summary::Fold(_) => {
                    order.extend(next_fold.next());
                    continue;
                }
                Summary::Distinct => (values()?.distinct_counts()?, Matching::Total),
                Summary::Quantile(share) => (values()?.quantiles(share)?, Matching::Left),
            };
            groups = groups.joined(&found, [&own_keys, &own_keys], matching, true)?;
            order.push(groups.width() - 1);
        }
        groups.picked(order)
    }

    pub(in crate::table) fn folded(&self, keys: &[usize], aggregates: &[(Aggregation, usize)]) -> Result<Self> {
        let mut fields: Vec<_> = keys.iter().map(|&key| self.schema()[key].clone()).collect();
        for &(how, at) in aggregates {
            let Field { name, data_type, .. } = &self.schema()[at];
            let typed = rows::aggregate(
                &Frame::new(0, []),
                Vec::new(),
                &[Some((how, empty(data_type)))],
                false,
                &Steps::new(false),
            );
            fields.push(Field::new(
                name,
                typed.map_err(|error| naming(error, [at], self.schema()))?.column(0).data_type.clone(),
            ));
        }
        Ok(Self::of(Operation::Aggregate { keys: keys.into(), aggregates: aggregates.into() }, fields, &[self]))
    }

    /// Of the last column, by the others.
    fn distinct_counts(&self) -> Result<Self> {
        let all: Vec<_> = (0..self.width()).collect();
        self.folded(&all, &[])?.folded(&all[..all.len() - 1], &[(Aggregation::Rows, all.len() - 1)])
    }

    /// Of the last column, by the others. The one or two rows around the quantile's place are weighted by their nearness.
    fn quantiles(&self, share: f64) -> Result<Self> {
        let (last, field) = (self.width() - 1, &self.schema()[self.width() - 1]);
        if !matches!(field.data_type, DataType::Number(_) | DataType::Decimal { .. } | DataType::Null) {
            return Err(Error::Type(format!("a quantile is not defined for {:?} ({})", field.name, field.data_type)));
        }
        let (keys, value, place) = (fields(0..last), Expr::field(last), Expr::field(last + 1));
        let order = (0..=last).map(|key| (key, Direction::default())).collect();
        let sorted = self.filtered(&value.is_not_null())?.then(Operation::Sort(order)).numbered(true);
        let weight = lit(1.0) - ((&place - place.min()) - (place.len() - 1) * share).abs();
        let part = when(weight.gt(0), &weight * value.cast(DType::F64), Value::Null);
        let (sums, sum) = sorted.summarised(&keys, &[part.sum(), part.count()])?;
        let (sums, at) = sums.having(&[when(sum[1].gt(0), &sum[0], Value::Null)])?;
        sums.picked((0..last).chain(at))
    }
}
