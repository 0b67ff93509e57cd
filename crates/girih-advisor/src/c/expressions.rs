//! C's expressions. Their effects become statements.

use girih_tile::Result;
use tree_sitter::Node;

use super::Translator;
use super::places::{Location, Value};
use super::types::Type;
use crate::model::{Builder, Expression, Opaque, Operator};
use crate::syntax::{Parts, bare, descend, excerpt};

/// Only a conversion that can change a whole number, or make one, is noted.
pub(super) fn converted(value: Expression, from: &Type, to: &Type) -> Expression {
    match (from, to) {
        (Type::Float(_), Type::Integer(_)) => Operator::ToInteger.of([value]),
        (Type::Integer(_), Type::Float(_)) if value.as_integer().is_none() => Operator::ToFloat.of([value]),
        _ => value,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn value(&mut self, node: Node<'a>) -> Result<Value> {
        self.deeper(self.place(node), |this| this.compute(bare(node)))
    }

    pub(super) fn number(&mut self, node: Node<'a>) -> Result<Expression> {
        Ok(self.value(node)?.number(self.place(node)))
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, node: Node<'a>) -> Result<()> {
        let (node, place) = (bare(node), self.place(node));
        match node.kind() {
            "comma_expression" => ["left", "right"]
                .into_iter()
                .try_for_each(|side| self.deeper(place, |this| this.effect(node.field(side))))?,
            "assignment_expression" | "update_expression" => _ = self.change(node)?,
            _ => self.number(node).map(|value| drop(self.saved(value, "an unused value", place)))?,
        }
        Ok(())
    }

    fn compute(&mut self, node: Node<'a>) -> Result<Value> {
        let (text, place, truth) = (self.file.text(node), self.place(node), Type::Integer(4));
        let operator = node.child_by_field_name("operator").map_or("", |operator| operator.kind());
        Ok(match node.kind() {
            "number_literal" => literal(text).unwrap_or_else(|| self.unknown(node)),
            "true" | "false" | "null" => Value::Number(Expression::Integer((node.kind() == "true").into()), truth),
            "identifier" if matches!(self.file.types.enumerators.get(text), Some(Some(_))) && !self.is_local(text) => {
                Value::Number(Expression::Integer(self.file.types.enumerators[text].unwrap_or(0)), truth)
            }
            "pointer_expression" if operator == "&" => {
                self.location(node.field("argument")).map(|to| self.address(to))?
            }
            "identifier" | "subscript_expression" | "field_expression" | "pointer_expression" => {
                self.location(node).map(|location| self.load(&location, node))?
            }
            "unary_expression" => match (operator, self.value(node.field("argument"))?) {
                ("-", Value::Number(value, ty)) => Value::Number(value.negated(), ty),
                ("~", Value::Number(value, ty)) => Value::Number(Operator::Invert.of([value]), ty),
                ("!", value) => Value::Number(Operator::Not.of([value.number(place)]), truth),
                (_, value) => value,
            },
            "binary_expression" if matches!(operator, "&&" | "||") => {
                let (left, right) =
                    (self.number(node.field("left"))?, self.collect(|this| this.number(node.field("right")))?);
                let operator = Operator::spelled(operator).expect("both languages have it");
                Value::Number(self.shortcut(operator, left, right, place), truth)
            }
            "binary_expression" => {
                let (left, right) = (self.value(node.field("left"))?, self.value(node.field("right"))?);
                self.binary(operator, left, right, node)
            }
            "conditional_expression" if node.child_by_field_name("consequence").is_some() => self.conditional(node)?,
            "comma_expression" => self.effect(node.field("left")).and_then(|()| self.value(node.field("right")))?,
            "update_expression" if node.field("argument").start_byte() == node.start_byte() => self.postfix(node)?,
            "assignment_expression" | "update_expression" => {
                self.change(node).map(|(location, to)| self.load(&location, to))?
            }
            "cast_expression" => self.cast(node)?,
            "call_expression" => self.call(node)?,
            _ => self.unknown(node),
        })
    }

    fn binary(&mut self, symbol: &str, left: Value, right: Value, node: Node<'a>) -> Value {
        let (operator, place) = (Operator::spelled(symbol).expect("both languages have it"), self.place(node));
        match (operator, left, right) {
            (Operator::Add | Operator::Subtract, pointer @ Value::Pointer(..), Value::Number(distance, _))
            | (Operator::Add, Value::Number(distance, _), pointer @ Value::Pointer(..)) => {
                pointer.moved(operator, distance)
            }
            (_, Value::Number(left, first), Value::Number(right, second)) => {
                let ty = match (first, second) {
                    _ if operator.order().is_some() || matches!(operator, Operator::Equal | Operator::NotEqual) => {
                        Type::Integer(4)
                    }
                    (Type::Integer(first), Type::Integer(second)) => Type::Integer(first.max(second).max(4)),
                    (Type::Float(_), _) | (_, Type::Float(_)) => Type::Float(8),
                    _ => Type::Other,
                };
                let operator = match operator {
                    Operator::Divide if matches!(ty, Type::Integer(_)) => Operator::TruncatedDivide,
                    Operator::Remainder => Operator::TruncatedRemainder,
                    other => other,
                };
                Value::Number(operator.of([left, right]), ty)
            }
            // Two pointers into one array are as far apart as their subscripts.
            (_, Value::Pointer(array, first, _), Value::Pointer(other, second, _))
                if array == other && first.len() == 1 && second.len() == 1 =>
            {
                Value::Number(Expression::Apply(operator, [first, second].concat()), Type::Integer(8))
            }
            (_, left, right) => Value::Number(operator.of([left.number(place), right.number(place)]), Type::Integer(8)),
        }
    }

    fn conditional(&mut self, node: Node<'a>) -> Result<Value> {
        let (condition, place, mut types) = (self.number(node.field("condition"))?, self.place(node), Vec::new());
        let [then, otherwise] = ["consequence", "alternative"].map(|arm| {
            self.collect(|this| {
                let (value, ty) = match this.value(node.field(arm))? {
                    Value::Number(value, ty) => (value, ty),
                    Value::Pointer(array, index, item) => {
                        let parts = [index, vec![Expression::Variable(array)]].concat();
                        (Opaque::value("a pointer", "", parts, place), Type::Pointer(Box::new(item)))
                    }
                };
                types.push(ty);
                Ok(value)
            })
        });
        let value = self.choice(condition, [then?, otherwise?], place);
        Ok(Value::Number(value, types.into_iter().min_by_key(|ty| matches!(ty, Type::Integer(_))).unwrap_or_default()))
    }

    /// An assignment, an increment or a decrement. Gives what it changed.
    fn change(&mut self, node: Node<'a>) -> Result<(Location, Node<'a>)> {
        let target = node.child_by_field_name("left").unwrap_or_else(|| node.field("argument"));
        let operand = node.child_by_field_name("right").map(|right| self.value(right)).transpose()?;
        let location = self.location(target)?;
        self.apply(node, &location, target, operand);
        Ok((location, target))
    }

    /// Does what the operator of `node` says to a location. An increment or a decrement has no operand.
    fn apply(&mut self, node: Node<'a>, location: &Location, target: Node<'a>, operand: Option<Value>) {
        let symbol = node.field("operator").kind();
        let mut value = operand.unwrap_or(Value::Number(Expression::Integer(1), Type::Integer(4)));
        if symbol != "=" {
            let own = self.load(location, target);
            value = self.binary(&symbol[..symbol.len() - 1], own, value, node);
        }
        self.store(location, value, target);
    }

    /// `x++` or `x--`, as a value. Finding `x` may have effects, so that is done once.
    fn postfix(&mut self, node: Node<'a>) -> Result<Value> {
        let (target, place) = (node.field("argument"), self.place(node));
        let location = self.location(target)?;
        let before = match self.load(&location, target) {
            Value::Number(value, ty) => Value::Number(self.saved(value, self.file.text(target), place), ty),
            Value::Pointer(array, index, ty) => {
                let saved = index.into_iter().map(|at| self.saved(at, self.file.text(node), place));
                Value::Pointer(array, saved.collect(), ty)
            }
        };
        self.apply(node, &location, target, None);
        Ok(before)
    }

    fn cast(&mut self, node: Node<'a>) -> Result<Value> {
        let (to, place) = (self.file.types.declared(node.field("type")).remove(0).ty, self.place(node));
        Ok(match (self.value(node.field("value"))?, to.item()) {
            (Value::Pointer(array, index, from), Some(item)) if from == *item => Value::Pointer(array, index, from),
            // Its items no longer line up with those of the array.
            (Value::Pointer(array, ..), Some(item)) => Value::Pointer(array, Vec::new(), item.clone()),
            (Value::Number(value, from), _)
                if matches!(to, Type::Integer(_)) && !to.is_wide_integer() && from != to =>
            {
                Value::Number(Operator::Math("narrow").of([value]), to)
            }
            (Value::Number(value, from), _) => Value::Number(converted(value, &from, &to), to),
            (pointer, None) => Value::Number(pointer.number(place), to),
        })
    }

    /// A value that is not modelled. It reads each name in it, and may do anything if it holds a call or a statement.
    pub(super) fn unknown(&mut self, root: Node<'a>) -> Value {
        let (mut parts, mut has_effects, place) = (Vec::new(), false, self.place(root));
        descend(root, |node| {
            let kinds = ["call_expression", "assignment_expression", "update_expression", "gnu_asm_expression"];
            has_effects |= kinds.contains(&node.kind()) || node.kind().ends_with("statement");
            parts.extend(
                (node.kind() == "identifier")
                    .then(|| Expression::Variable(self.look_up(self.file.text(node)).variable)),
            );
            node.kind() != "sizeof_expression"
        });
        let what = format!("`{}`", excerpt(self.file.text(root)));
        let value =
            if has_effects { Opaque::effect(what, "", parts, place) } else { Opaque::value(what, "", parts, place) };
        Value::Number(value, Type::Other)
    }
}

fn literal(text: &str) -> Option<Value> {
    let text = text.replace('\'', "").to_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |digits| (-1, digits));
    let whole = digits.trim_end_matches(['u', 'l']);
    let (radix, whole) = match whole.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (if whole.starts_with('0') { 8 } else { 10 }, whole),
    };
    Some(match i64::from_str_radix(whole, radix) {
        Ok(value) => Value::Number(Expression::Integer(sign * value), Type::Integer(4)),
        Err(_) => Value::Number(Expression::Float(text.trim_end_matches(['f', 'l']).parse().ok()?), Type::Float(8)),
    })
}
