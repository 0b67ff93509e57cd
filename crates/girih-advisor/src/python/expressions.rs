//! Python's expressions.

use girih_tile::Result;
use tree_sitter::Node;

use super::{Meaning, Translator, library};
use crate::model::{Builder, Element, Expression, Measure, Opaque, Operator, VariableId};
use crate::syntax::{Parts, bare, descend, excerpt};

pub(super) const PLAIN_DATA: &str = "use numbers and NumPy arrays, and do the rest outside the function";
const ELEMENTS: &str = "write a loop over the elements";

/// The items of a tuple that is written out, as a value or as a target.
pub(super) fn items(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    let node = bare(node);
    let kinds = ["tuple", "expression_list", "pattern_list", "tuple_pattern", "list_pattern"];
    Some(node.parts())
        .filter(|parts| kinds.contains(&node.kind()) && !parts.iter().any(|part| part.kind().contains("splat")))
}

impl Translator<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Result<Expression> {
        self.deeper(self.place(node), |this| this.value(bare(node)))
    }

    pub(super) fn expressions(&mut self, nodes: &[Node<'_>]) -> Result<Vec<Expression>> {
        let place = nodes.first().map(|&first| self.place(first)).unwrap_or_default();
        self.in_order(nodes, place, |this, &node| this.expression(node))
    }

    fn value(&mut self, node: Node<'_>) -> Result<Expression> {
        let place = self.place(node);
        Ok(match node.kind() {
            "integer" | "float" => self.number(node),
            "true" | "false" => Expression::Bool(node.kind() == "true"),
            "identifier" | "attribute" => self.name(node)?,
            "subscript" => match (self.shape_of(node.field("value"))?, &node.fields("subscript")[..]) {
                (Some((array, skipped)), &[axis]) => match self.expression(axis)? {
                    Expression::Integer(axis) => {
                        Expression::Measure(array, Measure::Length(axis + if axis < 0 { 0 } else { skipped }))
                    }
                    _ => self.unknown(node, "a computed axis", "write the axis as a number"),
                },
                _ => self
                    .subscripted(node)?
                    .map_or_else(|| self.unknown(node, "a subscript of this value", PLAIN_DATA), Into::into),
            },
            "unary_operator" => match (node.field("operator").kind(), self.expression(node.field("argument"))?) {
                ("-", operand) => operand.negated(),
                ("~", operand) => Operator::Invert.of([operand]),
                (_, operand) => operand,
            },
            "not_operator" => Operator::Not.of([self.expression(node.field("argument"))?]),
            "binary_operator" => {
                let operands = self.expressions(&[node.field("left"), node.field("right")])?;
                self.operation(node.field("operator").kind(), operands, node)
            }
            "boolean_operator" => {
                let operator = Operator::spelled(node.field("operator").kind()).expect("it is `and` or `or`");
                let left = self.expression(node.field("left"))?;
                let right = self.collect(|this| this.expression(node.field("right")))?;
                self.shortcut(operator, left, right, place)
            }
            "comparison_operator" => self.comparison(node)?,
            "conditional_expression" => {
                let parts = node.parts();
                let condition = self.expression(parts[1])?;
                let [then, otherwise] = [parts[0], parts[2]].map(|arm| self.collect(|this| this.expression(arm)));
                self.choice(condition, [then?, otherwise?], place)
            }
            "named_expression" => {
                let value = self.expression(node.field("value"))?;
                self.store(node.field("name"), value)?;
                self.name(node.field("name"))?
            }
            "call" => self.call(node)?,
            "slice" => self.unknown(node, "the slice", ELEMENTS),
            "list_comprehension" | "generator_expression" | "set_comprehension" | "dictionary_comprehension" => {
                self.unknown(node, "the comprehension", "write a `for` loop that fills an array")
            }
            "list" | "dictionary" | "set" => {
                self.unknown(node, &format!("the {}", node.kind()), "make an array with `np.zeros`, and fill that")
            }
            "tuple" | "expression_list" => self.unknown(node, "the tuple", "give each item a name of its own"),
            _ => self.unknown(node, "the value", PLAIN_DATA),
        })
    }

    pub(super) fn operation(&self, symbol: &str, operands: Vec<Expression>, node: Node<'_>) -> Expression {
        match Operator::spelled(symbol) {
            Some(operator) => Expression::Apply(operator, operands),
            None => {
                let instead = if symbol == "@" { ELEMENTS } else { "compare numbers with `==`, `!=` or `<`" };
                Opaque::value(format!("the operator `{symbol}`"), instead, operands, self.place(node))
            }
        }
    }

    fn number(&mut self, node: Node<'_>) -> Expression {
        let text = self.text(node).replace('_', "").to_lowercase();
        let value = match (node.kind(), text.split_at_checked(2).unwrap_or_default()) {
            ("float", _) => text.parse().ok().map(Expression::Float),
            (_, (prefix @ ("0x" | "0o" | "0b"), digits)) => {
                let radix = [("0x", 16), ("0o", 8)].iter().find(|(own, _)| *own == prefix).map_or(2, |pair| pair.1);
                i64::from_str_radix(digits, radix).ok().map(Expression::Integer)
            }
            _ => text.parse().ok().map(Expression::Integer),
        };
        value.unwrap_or_else(|| self.unknown(node, "the number", "use a float, or an integer that fits in `int64`"))
    }

    fn name(&mut self, node: Node<'_>) -> Result<Expression> {
        if let Meaning::Library(name) = self.meaning(node)?
            && let Some(value) = library::constant(&name)
        {
            return Ok(Expression::Float(value));
        }
        let attribute = node.child_by_field_name("attribute").map(|attribute| self.text(attribute));
        let measure = match attribute.as_deref() {
            Some("size") => Some(Measure::Size),
            Some("ndim") => Some(Measure::Rank),
            Some("T") => return Ok(self.unknown(node, "the transpose", "exchange the subscripts")),
            Some("shape") => return Ok(self.unknown(node, "the whole shape", "take one length, as in `a.shape[0]`")),
            _ => None,
        };
        Ok(match measure.and_then(|measure| Some((self.array(node.field("object"))?, measure))) {
            Some((array, measure)) => Expression::Measure(array, measure),
            None => self
                .variable(node)
                .map_or_else(|| self.unknown(node, "the attribute", PLAIN_DATA), Expression::Variable),
        })
    }

    /// The variable of a name that is used as an array.
    pub(super) fn array(&mut self, node: Node<'_>) -> Option<VariableId> {
        let is_view =
            node.child_by_field_name("attribute").is_some_and(|own| ["T", "flat"].contains(&&*self.text(own)));
        self.variable(bare(node))
            .filter(|_| !is_view)
            .inspect(|&array| self.draft.function.variables[array].is_array = true)
    }

    /// For `a` or `a[i]`: the array, and how many of its axes are taken.
    pub(super) fn rows_of(&mut self, node: Node<'_>) -> Result<Option<(VariableId, i64)>> {
        if bare(node).kind() != "subscript" {
            return Ok(self.array(node).map(|array| (array, 0)));
        }
        let is_plain = |element: &Element| !element.index.iter().any(|index| matches!(index, Expression::Opaque(_)));
        Ok(self.subscripted(bare(node))?.filter(is_plain).map(|element| (element.array, element.index.len() as i64)))
    }

    /// The same, for such a value followed by `.shape`.
    pub(super) fn shape_of(&mut self, node: Node<'_>) -> Result<Option<(VariableId, i64)>> {
        let node = bare(node);
        match node.kind() == "attribute" && self.text(node.field("attribute")) == "shape" {
            true => self.rows_of(node.field("object")),
            false => Ok(None),
        }
    }

    /// `a[i][j]` and `a[i, j]` alike.
    pub(super) fn subscripted(&mut self, node: Node<'_>) -> Result<Option<Element>> {
        let (mut base, mut levels) = (node, Vec::new());
        while base.kind() == "subscript" {
            levels.push(
                base.fields("subscript").into_iter().flat_map(|at| items(at).unwrap_or(vec![at])).collect::<Vec<_>>(),
            );
            base = bare(base.field("value"));
        }
        let Some(array) = self.array(base) else { return Ok(None) };
        let is_sliced_twice = levels.iter().skip(1).flatten().any(|at| at.kind() == "slice");
        let subscripts: Vec<_> = levels.into_iter().rev().flatten().collect();
        let mut index = self.expressions(&subscripts)?;
        // Which axis a subscript means is then not known.
        if is_sliced_twice || subscripts.iter().any(|at| matches!(at.kind(), "ellipsis" | "none" | "list_splat")) {
            index = vec![Opaque::value(format!("`{}`", excerpt(&self.text(node))), ELEMENTS, index, self.place(node))];
        }
        Ok(Some(self.element(array, index, &self.text(node), self.place(node))))
    }

    fn comparison(&mut self, node: Node<'_>) -> Result<Expression> {
        let (nodes, operators, place) = (node.parts(), node.fields("operators"), self.place(node));
        if let (&[left, right], "==" | "!=") = (&nodes[..], operators[0].kind())
            && let (Some((left, 0)), Some((right, 0))) = (self.shape_of(left)?, self.shape_of(right)?)
        {
            let same = Operator::SameShape.of([left, right].map(Expression::Variable));
            return Ok(if operators[0].kind() == "==" { same } else { Operator::Not.of([same]) });
        }
        let mut operands = self.expressions(&nodes[..2])?;
        let mut all = self.operation(operators[0].kind(), operands.clone(), node);
        for (&operand, operator) in nodes.iter().skip(2).zip(&operators[1..]) {
            let link = self.collect(|this| {
                operands = vec![operands[1].clone(), this.expression(operand)?];
                Ok(this.operation(operator.kind(), operands.clone(), node))
            })?;
            all = self.shortcut(Operator::And, all, link, place);
        }
        Ok(all)
    }

    /// A value that is not modelled. It reads each name in it, and may do anything if it holds a call.
    pub(super) fn unknown(&mut self, node: Node<'_>, what: &str, instead: &'static str) -> Expression {
        let (parts, has_effects) = self.names_in(node);
        let (what, place) = (format!("{what} `{}`", excerpt(&self.text(node))), self.place(node));
        if has_effects {
            Opaque::effect(what, instead, parts, place)
        } else {
            Opaque::value(what, instead, parts, place)
        }
    }

    fn names_in(&mut self, root: Node<'_>) -> (Vec<Expression>, bool) {
        let (mut parts, mut has_effects) = (Vec::new(), false);
        descend(root, |node| {
            match node.kind() {
                "identifier" | "attribute" => parts.extend(self.variable(node).map(Expression::Variable)),
                "call" => {
                    let name = self.meaning(node.field("function"));
                    has_effects |= !matches!(name, Ok(Meaning::Library(name)) if library::is_known(&name));
                }
                "await" | "yield" | "named_expression" => has_effects = true,
                _ => {}
            }
            true
        });
        (parts, has_effects)
    }
}
