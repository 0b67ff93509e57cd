//! Refuses what Python would. The grammar alone is lenient about indentation, and still knows Python 2.

use girih_tile::{Error, Result};
use tree_sitter::Node;

use super::Source;
use crate::syntax::{Parts, descend, first_error};

pub(super) fn check(root: Node<'_>, source: &Source) -> Result<()> {
    let mut found = first_error(root, &source.text);
    descend(root, |node| {
        if found.is_none() {
            found = flaw(node).map(|(node, message)| (node, message.into()));
        }
        found.is_none()
    });
    found.map_or(Ok(()), |(node, message)| {
        Err(Error::format(&source.file, format!("line {}: {message}", source.line(node))))
    })
}

fn flaw(node: Node<'_>) -> Option<(Node<'_>, &'static str)> {
    match node.kind() {
        "print_statement" if node.parts().iter().any(|part| part.kind() == "chevron") => None,
        "print_statement" | "exec_statement" => Some((node, "this is Python 2; write a call, with brackets")),
        "block" if node.parts().is_empty() => {
            Some((node.parent()?, "an indented block must follow; indent it, or write `pass`"))
        }
        "block" | "module" => {
            let statements = node.parts();
            let column = if node.kind() == "module" { 0 } else { statements[0].start_position().column };
            let starts_a_line =
                |at: usize| at == 0 || statements[at - 1].end_position().row < statements[at].start_position().row;
            let stray =
                (0..statements.len()).find(|&at| starts_a_line(at) && statements[at].start_position().column != column);
            Some((statements[stray?], "this line's indentation matches no block; align it with the lines around it"))
        }
        _ => None,
    }
}
