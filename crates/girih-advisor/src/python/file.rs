//! A whole file, whose names are known from its imports and definitions alone.

use girih_tile::Result;
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::{Definition, Meaning, Source, checks, library, translate};
use crate::model::Function;
use crate::syntax::{Parts, descend, parse};

/// The code at the top of the file, and each function in it at any depth.
pub fn functions(text: &str, file: &str) -> Result<Vec<Function>> {
    let source = Source { text: text.into(), file: file.into(), shift: 1 };
    let tree = parse(text, tree_sitter_python::LANGUAGE.into())?;
    checks::check(tree.root_node(), &source)?;
    let (mut names, mut definitions) = (Names::default(), vec![tree.root_node()]);
    descend(tree.root_node(), |node| {
        match node.kind() {
            "import_statement" | "import_from_statement" => names.import(node, text),
            "function_definition" => definitions.push(node),
            _ => {}
        }
        true
    });
    for (number, &node) in definitions.iter().enumerate().skip(1) {
        names.define(number, node, &source);
    }
    let read = |&node: &Node<'_>| translate(node, source.clone(), &mut |_, name| Ok(names.meaning(name)));
    definitions.iter().map(read).collect()
}

#[derive(Default)]
struct Names {
    known: FxHashMap<String, Meaning>,
    /// The modules whose names are all imported.
    opened: Vec<String>,
}

impl Names {
    fn import(&mut self, node: Node<'_>, text: &str) {
        let spelled = |node: Node<'_>| &text[node.byte_range()];
        let module = node.child_by_field_name("module_name").map(spelled);
        if node.parts().iter().any(|part| part.kind() == "wildcard_import") {
            self.opened.extend(module.map(String::from));
        }
        for item in node.fields("name") {
            let (name, alias) = match item.child_by_field_name("alias") {
                Some(alias) => (spelled(item.field("name")), spelled(alias)),
                None => spelled(item).split('.').next().map_or(("", ""), |first| (first, first)),
            };
            let full = module.map_or(name.into(), |module| format!("{module}.{name}"));
            self.known.insert(alias.into(), Meaning::Library(full));
        }
    }

    /// A function can be written out where it is called if its name can mean nothing else. Most decorators could.
    fn define(&mut self, number: usize, node: Node<'_>, source: &Source) {
        let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
        let keeps_meaning = |decorator: &Node<'_>| {
            let name = source.text[decorator.byte_range()].split('(').next().unwrap_or_default();
            decorator.kind() != "decorator"
                || ["parallel", "jit"].iter().any(|ending| name.trim_end().ends_with(ending))
        };
        let around = decorated.unwrap_or(node).parent();
        if around.and_then(|block| block.parent()).is_some_and(|owner| owner.kind() == "class_definition") {
            return;
        }
        let name = &source.text[node.field("name").byte_range()];
        let is_plain = around.is_some_and(|around| around.kind() == "module")
            && decorated.is_none_or(|decorated| decorated.parts().iter().all(keeps_meaning))
            && !self.known.contains_key(name);
        let text = source.text[node.byte_range()].into();
        let definition = Definition { text, file: source.file.clone(), first_line: source.line(node) };
        self.known.insert(name.into(), if is_plain { Meaning::Function(number, definition) } else { Meaning::Value });
    }

    fn meaning(&self, name: &str) -> Meaning {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        match self.known.get(first) {
            Some(Meaning::Library(full)) => Meaning::Library(format!("{full}{rest}")),
            Some(meaning) if rest.is_empty() => meaning.clone(),
            Some(_) => Meaning::Value,
            None => {
                let modules = self.opened.iter().rev().map(String::as_str).chain(["builtins"]);
                let mut candidates = modules.map(|module| format!("{module}.{name}"));
                candidates.find(|full| library::is_known(full)).map_or(Meaning::Value, Meaning::Library)
            }
        }
    }
}
