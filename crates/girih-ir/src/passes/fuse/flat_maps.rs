//! Pushes a reduction into a flat map: each vector is reduced where it is made, and so are the results of that.

use rustc_hash::FxHashMap;

use super::filters::item_axis;
use super::selection::Appender;
use crate::passes::Context;
use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::passes::survey::Survey;
use crate::{BlockId, NodeId, Pattern, Program, Sink};

pub(in crate::passes) fn push_into_flat_maps(survey: &Survey<'_>, _: &mut Context<'_>) -> Option<Program> {
    let (program, mut flat_maps) = (survey.program, FxHashMap::default());
    program.walk(Program::ROOT, &mut |node| flat_maps.extend(only_reader(survey, node).map(|body| (body, node))));
    let mut pushes = FxHashMap::default();
    program.walk(Program::ROOT, &mut |node| {
        if let Some(reader) = program[node].op.as_pattern()
            && let Some(&flat_map) = flat_maps.get(&reader.body)
            && program[flat_map].block == program[node].block
            && is_legal(survey, reader, flat_map)
        {
            pushes.insert(node, flat_map);
        }
    });
    (!pushes.is_empty()).then(|| Pusher { rebuilder: Rebuilder::new(program), pushes }.run())
}

/// The one block that reads the items of `node`, if that is a flat map. With a second, vectors would be made twice.
fn only_reader(survey: &Survey<'_>, node: NodeId) -> Option<BlockId> {
    let program = survey.program;
    let Appender { pattern, sink, leading, .. } = Appender::of(program, node).filter(|it| !it.is_filter(program))?;
    let block = program[*survey.reads(node).first()?].block;
    let is_plain = sink.guard.is_none() && leading.len() == pattern.domain.len() && !survey.escapes(node);
    (is_plain && survey.reads(node).iter().all(|&read| program[read].block == block)).then_some(block)
}

/// Whether `reader` reduces all of the items to one record, wherever each of them stands.
fn is_legal(survey: &Survey<'_>, reader: &Pattern, flat_map: NodeId) -> bool {
    Appender::of(survey.program, flat_map).is_some_and(|appender| reader.domain[..] == [appender.size])
        && reader.sinks.iter().all(Sink::is_total)
        && item_axis(survey, reader, survey.reads(flat_map)).is_some()
}

struct Pusher<'a> {
    rebuilder: Rebuilder<'a>,
    /// The flat map that each reduction is pushed into.
    pushes: FxHashMap<NodeId, NodeId>,
}

impl<'a> Rewrite<'a> for Pusher<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let Some(&flat_map) = self.pushes.get(&node) else { return self.copy_node(node, into) };
        let source = self.rebuilder.source;
        let [outer, reader] = [flat_map, node].map(|node| source[node].op.as_pattern().expect("both are patterns"));
        let (body, index) = self.rebuilder.open(outer.domain.len(), into);
        self.body_at(outer, &index, body);

        // The reader runs as it is, but on the vectors of one step in place of all the items.
        let vectors = self.rebuilder.get_all(&outer.sinks[0].values);
        self.rebuilder.bind(&source[flat_map].results, &vectors);
        let (inner, position) = self.rebuilder.open(1, body);
        self.body_at(reader, &position, inner);
        let (length, sinks) =
            (self.rebuilder.target.type_of(vectors[0]).shape.clone(), self.translate_sinks(reader, body));
        let mut parts = self.rebuilder.close(&length, inner, sinks).into_iter();

        let mut sinks = self.translate_sinks(reader, into);
        for sink in &mut sinks {
            (sink.values, sink.guard) = (parts.by_ref().take(sink.values.len()).collect(), None);
        }
        let domain = self.rebuilder.get_all(&outer.domain);
        let results = self.rebuilder.close(&domain, body, sinks);
        self.rebuilder.bind(&source[node].results, &results);
    }
}
