//! Python's loops. A `for` over an array, `enumerate`, `zip` or `reversed` becomes a count of its positions.

use girih_tile::Result;
use tree_sitter::Node;

use super::Translator;
use super::expressions::items;
use crate::model::{Builder, Expression, Header, Measure, Operator, Range, VariableId};
use crate::syntax::{Parts, bare};

/// What a `for` goes through, other than a plain range.
enum Sequence {
    /// The number of items, the first, and the step.
    Numbers([Expression; 3]),
    /// An array, and how the source spells it.
    Rows(VariableId, String),
    Reversed(Box<Sequence>),
    Zipped(Vec<Sequence>),
}

impl Translator<'_> {
    pub(super) fn as_long_as(&mut self, node: Node<'_>) -> Result<()> {
        let place = self.place(node);
        let fill = |this: &mut Self| {
            let condition = this.collect(|this| this.expression(node.field("condition")))?;
            let (body, header) = this.collect(|this| {
                let header = this.tested(condition, place);
                this.round(|this| this.statements(node.field("body"))).map(|()| header)
            })?;
            Ok((header, body))
        };
        self.repeat(place, !self.callers.is_empty(), fill, |this| this.unless_broken(node))
    }

    fn unless_broken(&mut self, node: Node<'_>) -> Result<()> {
        node.child_by_field_name("alternative").map_or(Ok(()), |clause| self.statements(clause.field("body")))
    }

    pub(super) fn each(&mut self, node: Node<'_>) -> Result<()> {
        let (target, source, place) = (node.field("left"), node.field("right"), self.place(node));
        let plain = if target.kind() == "identifier" { self.range(source)? } else { None };
        let sequence = if plain.is_none() { self.sequence(source)? } else { None };
        let index = self.variable(target).filter(|_| plain.is_some());
        let index = index.unwrap_or_else(|| self.draft.function.temporary("the position"));
        let header = match (plain, &sequence) {
            (Some([start, end, step]), _) => Header::Counted(Range { index, start, end, step }),
            (_, Some(sequence)) => Header::Counted(Range {
                index,
                start: Expression::Integer(0),
                end: sequence.count(),
                step: Expression::Integer(1),
            }),
            _ => Header::While(self.unknown(source, "a loop over", "loop over `range(...)`, or over an array")),
        };
        let fill = |this: &mut Self| {
            let (body, ()) = this.collect(|this| {
                match (&sequence, &header) {
                    (Some(sequence), _) => this.take(target, sequence, Expression::Variable(index))?,
                    (_, Header::While(item)) => this.store(target, item.clone())?,
                    _ => {}
                }
                this.round(|this| this.statements(node.field("body")))
            })?;
            Ok((header, body))
        };
        self.repeat(place, !self.callers.is_empty(), fill, |this| this.unless_broken(node))
    }

    /// The start, the end and the step of a call of `range`, or of a name that stands in for it.
    fn range(&mut self, node: Node<'_>) -> Result<Option<[Expression; 3]>> {
        let Some((name, arguments)) = self.library_call(node)? else { return Ok(None) };
        if !matches!(&*name, "builtins.range" | "numba.prange") || !arguments.named.is_empty() {
            return Ok(None);
        }
        let [zero, one] = [0, 1].map(Expression::Integer);
        Ok(match &self.expressions(&arguments.positional)?[..] {
            [end] => Some([zero, end.clone(), one]),
            [start, end] => Some([start.clone(), end.clone(), one]),
            all => <[_; 3]>::try_from(all.to_vec()).ok(),
        })
    }

    fn sequence(&mut self, node: Node<'_>) -> Result<Option<Sequence>> {
        let (node, place) = (bare(node), self.place(node));
        if let Some(bounds) = self.range(node)? {
            let [start, end, step] = bounds.map(|bound| self.saved(bound, "a bound", place));
            return Ok(Some(Sequence::Numbers([Range::count(&start, &end, &step), start, step])));
        }
        if let Some((name, arguments)) = self.library_call(node)? {
            let inner = |this: &mut Self, &node: &Node<'_>| this.deeper(place, |this| this.sequence(node));
            return Ok(match (&*name, &arguments.positional[..]) {
                ("builtins.reversed", [only]) => {
                    inner(self, only)?.map(|sequence| Sequence::Reversed(Box::new(sequence)))
                }
                ("builtins.zip", all @ [_, ..]) => {
                    all.iter().map(|node| inner(self, node)).collect::<Result<Option<_>>>()?.map(Sequence::Zipped)
                }
                ("builtins.enumerate", [items, ..]) => {
                    let Some(items) = inner(self, items)? else { return Ok(None) };
                    let start =
                        arguments.get(1, "start").map_or(Ok(Expression::Integer(0)), |start| self.expression(start))?;
                    let numbers = [items.count(), self.saved(start, "a bound", place), Expression::Integer(1)];
                    Some(Sequence::Zipped(vec![Sequence::Numbers(numbers), items]))
                }
                _ => None,
            });
        }
        let (rows, text) = (self.draft.function.temporary(&self.text(node)), self.text(node));
        if !matches!(node.kind(), "identifier" | "attribute" | "subscript") {
            return Ok(None);
        }
        // The loop goes on with this array even if its name is given to another.
        let value = self.expression(node)?;
        self.assign(rows, value, place);
        self.draft.function.variables[rows].is_array = true;
        Ok(Some(Sequence::Rows(rows, text)))
    }

    /// Assigns the item at `position`.
    fn take(&mut self, target: Node<'_>, sequence: &Sequence, position: Expression) -> Result<()> {
        let place = self.place(target);
        let value = match sequence {
            Sequence::Numbers([_, start, Expression::Integer(1)]) => start.clone().plus(position),
            Sequence::Numbers([_, start, step]) => start.clone().plus(Operator::Multiply.of([step.clone(), position])),
            Sequence::Rows(array, text) => self.element(*array, vec![position], &format!("{text}[…]"), place).into(),
            Sequence::Reversed(inner) => {
                let last = Operator::Subtract.of([inner.count(), Expression::Integer(1)]);
                return self.take(target, inner, Operator::Subtract.of([last, position]));
            }
            Sequence::Zipped(parts) => match items(target).filter(|targets| targets.len() == parts.len()) {
                Some(targets) => {
                    return targets
                        .into_iter()
                        .zip(parts)
                        .try_for_each(|(to, part)| self.take(to, part, position.clone()));
                }
                None => self.unknown(target, "the tuple", "give each item a name of its own"),
            },
        };
        self.store(target, value)
    }
}

impl Sequence {
    fn count(&self) -> Expression {
        match self {
            Self::Numbers([count, ..]) => count.clone(),
            Self::Rows(array, _) => Expression::Measure(*array, Measure::Length(0)),
            Self::Reversed(inner) => inner.count(),
            Self::Zipped(parts) => {
                let least = |least, next| if least == next { least } else { Operator::Least.of([least, next]) };
                parts.iter().map(Self::count).reduce(least).expect("something is zipped")
            }
        }
    }
}
