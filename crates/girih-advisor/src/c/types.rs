//! As much of C's types as tells integers from floats, and arrays from pointers.

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::model::MOST_DEPTH;
use crate::syntax::{Parts, descend};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// So many bytes.
    Integer(usize),
    Float(usize),
    Pointer(Box<Type>),
    Array(Box<Type>),
    /// A structure, or what a system's header declares.
    #[default]
    Other,
}

impl Type {
    /// What a subscript gives.
    pub fn item(&self) -> Option<&Self> {
        if let Self::Pointer(item) | Self::Array(item) = self { Some(item) } else { None }
    }

    pub fn innermost(&self) -> &Self {
        std::iter::successors(Some(self), |own| own.item()).last().expect("it starts with one")
    }

    pub fn bytes(&self) -> Option<usize> {
        if let Self::Integer(bytes) | Self::Float(bytes) = self { Some(*bytes) } else { None }
    }

    /// A narrower integer wraps around so soon that its arithmetic is not taken to be exact.
    pub fn is_wide_integer(&self) -> bool {
        matches!(self, Self::Integer(4..))
    }
}

/// What one declarator declares.
pub struct Declared<'a> {
    pub name: Option<Node<'a>>,
    pub ty: Type,
    pub value: Option<Node<'a>>,
    /// If it is a function.
    pub parameters: Option<Node<'a>>,
    pub is_restricted: bool,
}

/// The names of types, fields and enumerators in one file. Fields are known by name alone.
#[derive(Default)]
pub struct Types<'a> {
    text: &'a str,
    named: FxHashMap<&'a str, Type>,
    /// Each with a number, unless it belongs to a union.
    pub fields: FxHashMap<&'a str, (Option<i64>, Type)>,
    pub enumerators: FxHashMap<&'a str, Option<i64>>,
}

impl<'a> Types<'a> {
    pub fn new(root: Node<'a>, text: &'a str) -> Self {
        let mut types = Self { text, ..Self::default() };
        descend(root, |node| {
            if node.has_error() {
                return true;
            }
            match node.kind() {
                "type_definition" => {
                    for Declared { name, ty, .. } in types.declared(node) {
                        types.named.extend(name.map(|name| (&text[name.byte_range()], ty)));
                    }
                }
                "field_declaration" => types.add_fields(node),
                "enumerator" => {
                    let value =
                        node.child_by_field_name("value").and_then(|value| text[value.byte_range()].parse().ok());
                    types.enumerators.insert(&text[node.field("name").byte_range()], value);
                }
                _ => {}
            }
            true
        });
        types
    }

    fn add_fields(&mut self, declaration: Node<'a>) {
        let is_shared =
            std::iter::successors(Some(declaration), Node::parent).any(|around| around.kind() == "union_specifier");
        for Declared { name, ty, .. } in self.declared(declaration) {
            let Some(name) = name.map(|name| &self.text[name.byte_range()]) else { continue };
            let number = Some(self.fields.len() as i64);
            let (number, own) = self.fields.entry(name).or_insert((number, ty.clone()));
            *number = number.filter(|_| !is_shared);
            if *own != ty && own.item().is_none() {
                *own = if ty.item().is_some() { ty } else { Type::Other };
            }
        }
    }

    /// For a declaration, a parameter or a type's description.
    pub fn declared(&self, node: Node<'a>) -> Vec<Declared<'a>> {
        let base = node.child_by_field_name("type").map(|base| self.base(base)).unwrap_or_default();
        let declarators = node.fields("declarator").into_iter().map(Some);
        let declarators: Vec<_> =
            declarators.chain(node.child_by_field_name("declarator").is_none().then_some(None)).collect();
        declarators.into_iter().map(|declarator| self.unwrap(base.clone(), declarator)).collect()
    }

    fn base(&self, node: Node<'_>) -> Type {
        let name = &self.text[node.byte_range()];
        let has = |word: &str| name.split_whitespace().any(|own| own == word);
        let bits = ["8", "16", "32", "64"].iter().position(|bits| name.ends_with(&format!("int{bits}_t")));
        match node.kind() {
            "struct_specifier" | "union_specifier" => Type::Other,
            _ if self.named.contains_key(name) => self.named[name].clone(),
            _ if has("float") => Type::Float(4),
            _ if has("double") => Type::Float(8),
            _ if has("char") || has("bool") || has("_Bool") => Type::Integer(1),
            _ if has("short") => Type::Integer(2),
            _ if has("long") || ["size_t", "ptr_t", "ptrdiff_t"].iter().any(|ending| name.ends_with(ending)) => {
                Type::Integer(8)
            }
            _ if has("int") || has("unsigned") || has("signed") || has("enum") => Type::Integer(4),
            _ => bits.map_or(Type::Other, |power| Type::Integer(1 << power)),
        }
    }

    /// A declarator spells its type from the inside out.
    fn unwrap(&self, ty: Type, mut next: Option<Node<'a>>) -> Declared<'a> {
        let mut found = Declared { name: None, ty, value: None, parameters: None, is_restricted: false };
        for _ in 0..MOST_DEPTH {
            let Some(node) = next else { break };
            let kind = node.kind().trim_start_matches("abstract_");
            match kind {
                "pointer_declarator" | "array_declarator" => {
                    let wrap = if kind == "pointer_declarator" { Type::Pointer } else { Type::Array };
                    let is_restrict = |part: &Node<'_>| {
                        part.kind() == "type_qualifier" && self.text[part.byte_range()].contains("restrict")
                    };
                    (found.ty, found.parameters) = (wrap(Box::new(found.ty)), None);
                    found.is_restricted = node.parts().iter().any(is_restrict);
                }
                "function_declarator" => found.parameters = node.child_by_field_name("parameters"),
                "init_declarator" => found.value = node.child_by_field_name("value"),
                _ if !kind.ends_with("declarator") => return Declared { name: Some(node), ..found },
                _ => {}
            }
            next = match kind {
                "parenthesized_declarator" | "attributed_declarator" => node.parts().first().copied(),
                _ => node.child_by_field_name("declarator"),
            };
        }
        found
    }
}
