//! The pieces of a chunked box: for a join, its parts; for a node with chunks, those; and otherwise the box itself.

use girih_tile::{Region, Span};

use super::{Call, Demand, Goals, Pass};
use crate::graph::{NodeId, Work};

impl Demand<'_> {
    /// The call that does all of `domain`, unless it must be done in pieces.
    pub(super) fn only_call(&self, node: NodeId, domain: Region) -> Option<Call> {
        let is_one = match &self.graph[node].work {
            // Across the whole axis, the parts can share their inputs' tiles.
            Work::Join(join) => domain[join.axis].len() == self.graph[node].extents[join.axis],
            _ => self.piece_count(node, &domain) == 1,
        };
        let mut calls = is_one.then(|| self.calls(node, domain))?;
        calls.pop().filter(|_| calls.is_empty())
    }

    pub fn piece_count(&self, node: NodeId, domain: &Region) -> usize {
        if let Work::Join(join) = &self.graph[node].work {
            return join.parts(domain).len();
        }
        let counts = domain.iter().zip(self.sizes(node)).map(|(span, &size)| span.len().div_ceil(size));
        counts.fold(1, usize::saturating_mul).max(1)
    }

    /// The pass for the piece with this number, counting with the last axis fastest.
    pub fn piece_pass(&self, node: NodeId, domain: &Region, mut number: usize) -> Pass {
        if let Work::Join(join) = &self.graph[node].work {
            return self.update(node, join.piece(join.parts(domain).start + number, domain));
        }
        let mut piece = domain.clone();
        for (span, &size) in piece.iter_mut().zip(self.sizes(node)).rev() {
            let count = span.len().div_ceil(size).max(1);
            let start = span.start + number % count * size;
            (*span, number) = (Span::new(start, span.end.min(start + size)), number / count);
        }
        self.update(node, piece)
    }

    /// Passes that stand for the pieces of any box of this size, each with the number of times that it counts. A box of
    /// a join may lie in any part, so each part counts by its length.
    pub fn typical_pieces(&self, node: NodeId, domain: &Region) -> Vec<(Pass, f64)> {
        let Work::Join(join) = &self.graph[node].work else {
            return vec![(self.piece_pass(node, domain, 0), self.piece_count(node, domain) as f64)];
        };
        let (length, whole) = (domain[join.axis].len(), self.graph[node].extents[join.axis]);
        let typical = |bounds: &[usize]| {
            let (mut piece, part) = (domain.clone(), bounds[1] - bounds[0]);
            piece[join.axis] = Span::new(bounds[0], bounds[0] + length.min(part));
            (self.update(node, piece), length.max(part) as f64 / whole as f64)
        };
        join.bounds.windows(2).filter(|bounds| bounds[0] < bounds[1]).map(typical).collect()
    }

    fn sizes(&self, node: NodeId) -> &[usize] {
        self.chunks.get(&node).map_or(&[], |sizes| sizes)
    }

    fn update(&self, node: NodeId, piece: Region) -> Pass {
        self.pass(&Goals { emits: Vec::new(), updates: vec![(node, piece)] })
    }
}
