//! Syntax trees, which tree-sitter makes for both languages.

use girih_tile::{Error, Result};
use tree_sitter::{Language, Node, Parser, Tree};

/// A tree has an error node wherever the text does not parse.
pub fn parse(text: &str, language: Language) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language).map_err(|error| Error::Internal(error.to_string()))?;
    parser.parse(text, None).ok_or_else(|| Error::Internal("the parser gave up".into()))
}

/// Visits each node before those inside it, which are skipped if `visit` returns false. A tree may be too deep to recurse on.
pub fn descend<'a>(root: Node<'a>, mut visit: impl FnMut(Node<'a>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// The expression inside any brackets.
pub fn bare(mut node: Node<'_>) -> Node<'_> {
    while let ("parenthesized_expression" | "extension_expression", [inner]) = (node.kind(), &node.parts()[..]) {
        node = *inner;
    }
    node
}

/// The first place where the text does not parse, and what to do about it.
pub fn first_error<'a>(root: Node<'a>, text: &str) -> Option<(Node<'a>, String)> {
    let mut found = None;
    descend(root, |node| {
        found = found.or((node.is_error() || node.is_missing()).then_some(node));
        found.is_none() && node.has_error()
    });
    let node = found.or(root.has_error().then_some(root))?;
    if node.is_missing() {
        let what = if node.is_named() { "a name or a value".into() } else { format!("`{}`", node.kind()) };
        return Some((node, format!("this does not parse; write {what} here")));
    }
    // An error node may begin with statements that parse.
    let is_whole = |part: &Node<'_>| {
        let kinds = ["statement", "definition", "declaration", "comment"];
        !part.has_error() && kinds.iter().any(|kind| part.kind().ends_with(kind))
    };
    let node = node.children(&mut node.walk()).find(|part| !is_whole(part)).unwrap_or(node);
    let line = text[node.start_byte()..].lines().next().unwrap_or_default();
    Some((node, format!("`{}` does not parse; check the brackets and the punctuation there", excerpt(line))))
}

/// The start of some source, on one line and fit for a terminal.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let words = text.split_whitespace().take(LONGEST).collect::<Vec<_>>().join(" ");
    let short: String = printable(&words).chars().take(LONGEST).collect();
    if words.chars().count() > LONGEST { short + "…" } else { short }
}

/// Control characters would be commands to a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() && letter != '\t' { '\u{fffd}' } else { letter }).collect()
}

pub trait Parts<'a> {
    /// The named children, without comments.
    fn parts(self) -> Vec<Node<'a>>;

    /// The children with this field name.
    fn fields(self, name: &str) -> Vec<Node<'a>>;

    /// A child that the grammar requires.
    fn field(self, name: &str) -> Node<'a>;
}

impl<'a> Parts<'a> for Node<'a> {
    fn parts(self) -> Vec<Node<'a>> {
        self.named_children(&mut self.walk()).filter(|child| !child.is_extra()).collect()
    }

    fn fields(self, name: &str) -> Vec<Node<'a>> {
        self.children_by_field_name(name, &mut self.walk()).filter(|child| !child.is_extra()).collect()
    }

    fn field(self, name: &str) -> Node<'a> {
        self.child_by_field_name(name).expect("a tree without errors has the children that its grammar requires")
    }
}
