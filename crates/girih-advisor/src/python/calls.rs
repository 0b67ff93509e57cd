//! Calls, and what is known of the function that each one means.

use girih_tile::Result;
use tree_sitter::Node;

use super::{Meaning, Translator, library};
use crate::model::{Builder, Expression, Measure, Opaque, Operator, Statement};
use crate::syntax::{Parts, bare, excerpt};

const KNOWN_CALLS: &str = "call only `math`, NumPy's functions of single numbers, and plain Python functions";

/// What stands between a call's brackets.
pub(super) struct Arguments<'a> {
    pub positional: Vec<Node<'a>>,
    pub named: Vec<(String, Node<'a>)>,
}

impl<'a> Arguments<'a> {
    /// The argument at this position, or with this name.
    pub fn get(&self, position: usize, name: &str) -> Option<Node<'a>> {
        self.positional.get(position).or(self.named.iter().find(|(own, _)| own == name).map(|(_, node)| node)).copied()
    }

    /// The positional ones, and then the named ones.
    pub fn nodes(&self) -> Vec<Node<'a>> {
        self.positional.iter().chain(self.named.iter().map(|(_, node)| node)).copied().collect()
    }

    /// Whether all have a place among these parameters.
    pub fn fit(&self, names: &[&str]) -> bool {
        names
            .get(self.positional.len()..)
            .is_some_and(|rest| self.named.iter().all(|(name, _)| rest.contains(&&**name)))
    }
}

impl Translator<'_> {
    /// `None` if it is no call, or if it spreads a sequence.
    pub(super) fn arguments<'a>(&self, call: Node<'a>) -> Option<Arguments<'a>> {
        let list = call.child_by_field_name("arguments").filter(|list| list.kind() == "argument_list")?;
        let (named, positional): (Vec<_>, Vec<_>) =
            list.parts().into_iter().partition(|node| node.kind() == "keyword_argument");
        let named = named.into_iter().map(|node| (self.text(node.field("name")), node.field("value"))).collect();
        Some(Arguments { positional, named })
            .filter(|own| !own.positional.iter().any(|node| node.kind().contains("splat")))
    }

    /// For a call of a library: the function's full name, and the arguments.
    pub(super) fn library_call<'a>(&mut self, node: Node<'a>) -> Result<Option<(String, Arguments<'a>)>> {
        let Some(arguments) = self.arguments(bare(node)) else { return Ok(None) };
        let Meaning::Library(name) = self.meaning(bare(node).field("function"))? else { return Ok(None) };
        Ok(Some((name, arguments)))
    }

    pub(super) fn call(&mut self, node: Node<'_>) -> Result<Expression> {
        Ok(match <[_; 1]>::try_from(self.results(node)?) {
            Ok([result]) => result,
            Err(results) => {
                let what = format!("`{}`, which gives {} values,", excerpt(&self.text(node)), results.len());
                Opaque::value(what, "give each value a name of its own", results, self.place(node))
            }
        })
    }

    /// What a call gives: nothing, a value, or the items of a tuple.
    pub(super) fn results(&mut self, node: Node<'_>) -> Result<Vec<Expression>> {
        let Some(arguments) = self.arguments(node) else {
            return Ok(vec![self.unknown(node, "the call", KNOWN_CALLS)]);
        };
        if let Some(allocation) = self.allocation(node)? {
            let (array, place) = (self.draft.function.temporary(&excerpt(&self.text(node))), self.place(node));
            self.draft.function.variables[array].is_array = true;
            self.emit(Statement::Allocate { array, allocation, place });
            return Ok(vec![Expression::Variable(array)]);
        }
        let meaning = self.meaning(node.field("function"))?;
        let known = match &meaning {
            Meaning::Library(name) if arguments.named.is_empty() => self.library(name, &arguments.positional)?,
            Meaning::Function(number, definition) => self.inline(*number, definition, &arguments, node)?,
            _ => None,
        };
        known.map_or_else(|| self.foreign(node, &meaning, &arguments).map(|value| vec![value]), Ok)
    }

    fn library(&mut self, name: &str, nodes: &[Node<'_>]) -> Result<Option<Vec<Expression>>> {
        let value = match (name, nodes) {
            ("builtins.len", &[rows]) => {
                self.rows_of(rows)?.map(|(array, axis)| Expression::Measure(array, Measure::Length(axis)))
            }
            ("builtins.float", &[text]) if text.kind() == "string" => {
                self.text(text).trim_matches(['"', '\'']).parse().ok().map(Expression::Float)
            }
            ("builtins.min" | "builtins.max", [_, _, ..]) => {
                let operator = if name == "builtins.min" { Operator::Least } else { Operator::Greatest };
                self.expressions(nodes)?.into_iter().reduce(|best, next| operator.of([best, next]))
            }
            ("math.hypot", [_, _, _, ..]) => {
                self.expressions(nodes)?.into_iter().reduce(|all, next| Operator::Math("hypot").of([all, next]))
            }
            ("numpy.clip", [_, _, _]) => {
                let (mut operands, names) = (self.expressions(nodes)?.into_iter(), ["maximum", "minimum"]);
                let first = operands.next();
                first.map(|first| {
                    operands.zip(names).fold(first, |value, (bound, name)| Operator::NumPy(name).of([value, bound]))
                })
            }
            ("builtins.divmod", [_, _]) => {
                let operands = self.expressions(nodes)?;
                let both = [Operator::FloorDivide, Operator::Remainder];
                return Ok(Some(both.map(|operator| Expression::Apply(operator, operands.clone())).into()));
            }
            _ => match library::operator(name, nodes.len()) {
                Some(operator) => Some(Expression::Apply(operator, self.expressions(nodes)?)),
                None => None,
            },
        };
        Ok(value.map(|value| vec![value]))
    }

    /// A call that is not modelled.
    fn foreign(&mut self, node: Node<'_>, meaning: &Meaning, arguments: &Arguments<'_>) -> Result<Expression> {
        let (callee, place) = (node.field("function"), self.place(node));
        let mut nodes = arguments.nodes();
        let (name, is_harmless) = match (meaning, callee.child_by_field_name("attribute")) {
            (Meaning::Library(name), _) => {
                (name.clone(), library::is_harmless(name) || library::is_known(name) && !name.starts_with("numpy"))
            }
            (Meaning::Value, Some(method)) => {
                // A queue's `get` takes no key, and takes an item away.
                let (name, has_key) = (self.text(method), !arguments.positional.is_empty());
                let is_harmless = library::is_harmless(&name) && (name != "get" || has_key);
                nodes.push(callee.field("object"));
                (name, is_harmless)
            }
            _ => Default::default(),
        };
        let (mut what, parts) = (format!("the call of `{}`", excerpt(&self.text(callee))), self.expressions(&nodes)?);
        let takes_arrays = library::takes_arrays(&name);
        for variable in parts.iter().filter_map(Expression::as_variable).filter(|_| takes_arrays) {
            self.draft.function.variables[variable].is_array |= self.draft.function.variables[variable].may_be_row;
        }
        let has_output = arguments.get(usize::MAX, "out").is_some()
            || takes_arrays && nodes.len() - arguments.named.len() > 2 && !name.starts_with("builtins.");
        let instead = match meaning {
            Meaning::Function(number, _) if self.callers.contains(number) || *number == self.frame.number => {
                what = format!("the recursive call of `{}`", self.text(callee));
                "write a `while` loop"
            }
            Meaning::Function(..) => "pass each parameter once, by position or by name, and take no `*args`",
            Meaning::Library(name) if name == "builtins.print" => {
                "return the values, and print them outside the function"
            }
            Meaning::Library(name) if name.contains("random") => {
                "draw the numbers beforehand, and pass them as an array"
            }
            Meaning::Library(name) if name.starts_with("math.") => {
                "compute it beforehand, and pass the values as an array"
            }
            Meaning::Library(name) if name == "builtins.round" => "scale the number, as in `round(x * 100) / 100`",
            Meaning::Library(name) if name == "builtins.complex" => "keep the real and the imaginary part apart",
            Meaning::Library(name) if name.ends_with("_like") => {
                "give the lengths, as in `np.zeros(a.shape[1], a.dtype)`"
            }
            _ if is_harmless => "write it as a loop over the elements, or compute it outside the function",
            _ => KNOWN_CALLS,
        };
        Ok(match is_harmless && !has_output {
            true => Opaque::value(what, instead, parts, place),
            false => Opaque::effect(what, instead, parts, place),
        })
    }
}
