//! The calls of NumPy that make a new array.

use girih_tile::{DType, Result};
use tree_sitter::Node;

use super::expressions::items;
use super::{Meaning, Translator, library};
use crate::model::{Allocation, ElementType, Expression};
use crate::syntax::{Parts, bare};

impl Translator<'_> {
    /// The new array that a call makes, if it does.
    pub(super) fn allocation(&mut self, node: Node<'_>) -> Result<Option<Allocation>> {
        let (node, copy) = (bare(node), |array| {
            let whole = Expression::Variable(array);
            Allocation { shape: vec![whole.clone()], is_like: true, dtype: ElementType::As(array), contents: whole }
        });
        let Some((name, arguments)) = self.library_call(node)? else {
            let method = node.child_by_field_name("function").filter(|callee| callee.kind() == "attribute");
            let is_bare = self.arguments(node).is_some_and(|arguments| arguments.fit(&[]));
            let method = method.filter(|method| is_bare && self.text(method.field("attribute")) == "copy");
            return Ok(method.and_then(|method| self.array(method.field("object"))).map(copy));
        };
        let (Some(name), Some(first)) = (name.strip_prefix("numpy."), arguments.get(0, "shape")) else {
            return Ok(None);
        };
        let (kind, is_like) = name.strip_suffix("_like").map_or((name, false), |kind| (kind, true));
        let parameters: &[&str] = if kind == "full" { &["shape", "fill_value", "dtype"] } else { &["shape", "dtype"] };
        let contents = match (kind, arguments.get(1, "fill_value")) {
            ("copy", None) if arguments.named.is_empty() => return Ok(self.array(first).map(copy)),
            _ if !arguments.fit(parameters) => return Ok(None),
            ("zeros" | "empty", _) => Expression::Float(0.0),
            ("ones", _) => Expression::Float(1.0),
            ("full", Some(value)) => self.expression(value)?,
            _ => return Ok(None),
        };
        let like =
            if is_like { self.array(first) } else { self.shape_of(first)?.filter(|own| own.1 == 0).map(|own| own.0) };
        let shape = match like {
            Some(array) => vec![Expression::Variable(array)],
            None if is_like => return Ok(None),
            None => self.expressions(
                &items(first).or((first.kind() == "list").then(|| first.parts())).unwrap_or(vec![first]),
            )?,
        };
        let dtype = match arguments.get(parameters.len() - 1, "dtype") {
            Some(dtype) => self.element_type(dtype)?,
            None => Some(like.filter(|_| is_like).map_or(ElementType::OfContents, ElementType::As)),
        };
        Ok(dtype.map(|dtype| Allocation { shape, is_like: like.is_some(), dtype, contents }))
    }

    fn element_type(&mut self, node: Node<'_>) -> Result<Option<ElementType>> {
        Ok(match (self.meaning(node)?, node.child_by_field_name("attribute")) {
            (Meaning::Library(name), _) => library::dtype(&name).map(ElementType::Named),
            (_, Some(attribute)) if self.text(attribute) == "dtype" => {
                self.array(node.field("object")).map(ElementType::As)
            }
            _ if node.kind() == "string" => {
                DType::from_name(self.text(node).trim_matches(['"', '\''])).map(ElementType::Named)
            }
            _ => None,
        })
    }
}
