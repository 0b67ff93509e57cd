//! Follows a narrow frontier for as many levels as it stays narrow, within one run of one body.
//!
//! The body takes vertices from a queue, and notes the distances that it shortens in a hash table. Both are sized by the
//! memory limit, and it stops when either is full. Where the limit allows, the table has a slot for every vertex.

use super::Adjacency;
use super::adjacency::for_each_entry;
use super::paths::Search;
use super::queue::{Queue, Waiting};
use crate::patterns::{filter, map, scatter, tabulate, while_loop};
use crate::shorthands::{persisted, vector, whole_number};
use crate::{Array, DType, Result, Settings};

/// Of the memory limit, for each slot of the table.
const BYTES_PER_SLOT: usize = 256;
/// A frontier of one vertex in so many is sooner advanced by a pass over all the edges.
const WIDE_SHARE: usize = 16;
const SHORTEST_QUEUE: usize = 256;
/// The bits of the golden ratio, which spread neighbouring numbers evenly.
const SPREAD: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;

/// For each slot: its vertex or -1, that vertex's distance, and whether it is active. Then the number in use.
type Table = (Array, Array, Array, Array);

pub(super) struct Frontier<'a> {
    rows: &'a Adjacency,
    /// Both are powers of two.
    slots: usize,
    width: usize,
    queue: Queue,
}

impl<'a> Frontier<'a> {
    pub fn new(rows: &'a Adjacency) -> Result<Self> {
        Self::with_room_for(rows, rows.size / WIDE_SHARE)
    }

    /// The same with room for any frontier, as far as the memory limit allows.
    pub fn widened(&self) -> Result<Self> {
        Self::with_room_for(self.rows, 2 * self.rows.size + self.rows.count)
    }

    fn with_room_for(rows: &'a Adjacency, waiting: usize) -> Result<Self> {
        let affordable = 1 << (Settings::current()?.memory() / BYTES_PER_SLOT).max(4 * SHORTEST_QUEUE).ilog2();
        let width = waiting.next_power_of_two().clamp(SHORTEST_QUEUE, affordable / 4);
        let queue = if rows.weights.is_some() { Queue::ByKey } else { Queue::InTurn(width) };
        Ok(Self { rows, slots: rows.size.next_power_of_two().min(affordable), width, queue })
    }

    /// Whether the queue has room for the `count` active vertices, and then for the neighbours of any one of them.
    pub fn is_narrow(&self, search: &Search, count: usize) -> Result<bool> {
        let greatest_degree = search.is_active.select(self.rows.degrees(), 0).max(..);
        Ok(count <= self.width / 2 && whole_number(&greatest_degree)? <= self.width / 2)
    }

    /// The search when the frontier has ended or grown wide, or the table is full.
    pub fn follow(&self, search: &Search, count: usize) -> Result<Search> {
        let active = search.is_active.nonzero()?.remove(0).persist()?;
        let active = active.take(search.distances.take(&active, 0).argsort(0, false), 0);
        let vertices = tabulate([self.width], |[at]| active.at(at.minimum(count - 1)));
        let [keys, vertices] = persisted([search.distances.take(&vertices, 0), vertices])?;

        let table = map(vector(vec![count as i64]), |count| {
            let empty = (
                Array::full(&[self.slots], -1, DType::I64),
                Array::zeros(&[self.slots], DType::F64),
                Array::zeros(&[self.slots], DType::Bool),
                0.into(),
            );
            let ((vertices, distances, is_active, _), ..) = while_loop(
                self.with_next_row((empty, (vertices.clone(), keys.clone(), 0.into(), count))),
                |((.., used), (.., count), (start, end))| self.goes_on(&used, &count, &(end - start)),
                |(table, waiting, row)| self.with_next_row(self.visit(&search.distances, table, waiting, row)),
            );
            (vertices, distances, is_active)
        });
        let [vertices, distances, is_active] = persisted([table.0, table.1, table.2])?.map(|field| field.at(0));
        let (vertices, distances, is_active) =
            filter((vertices, distances, is_active), |(vertex, ..)| vertex.greater_equal(0));
        Search::kept(scatter(&search.distances, &vertices, distances), scatter(&search.is_active, &vertices, is_active))
    }

    fn has_all_vertices(&self) -> bool {
        self.slots >= self.rows.size
    }

    /// The loop's state, which also has the bounds of the first vertex's entries.
    fn with_next_row(&self, (table, waiting): (Table, Waiting)) -> (Table, Waiting, (Array, Array)) {
        let row = self.rows.bounds(&Queue::first(&waiting)).into();
        (table, waiting, row)
    }

    fn goes_on(&self, used: &Array, count: &Array, degree: &Array) -> Array {
        let has_work = count.greater(0) & (count + degree).less_equal(self.width);
        if self.has_all_vertices() { has_work } else { has_work & (used + degree).less(self.slots / 2) }
    }

    /// Takes the first vertex, and offers its neighbours the paths through it. `before` has the distances that the table lacks.
    fn visit(&self, before: &Array, table: Table, waiting: Waiting, (start, end): (Array, Array)) -> (Table, Waiting) {
        let vertex = Queue::first(&waiting);
        let (slot, is_noted, distance) = self.find(before, &table, &vertex);
        // A vertex waits once for each time that its distance was shortened, but its first turn does for all.
        let is_active = !&is_noted | table.2.at(&slot);
        let state = (noted(table, [&slot, &is_noted], [&vertex, &distance], false), self.queue.without_first(waiting));
        for_each_entry([start.clone(), is_active.select(end, start)], state, |(table, waiting), entry| {
            let weight = self.rows.weights.as_ref().map_or(1.into(), |weights| weights.at(entry).astype(DType::F64));
            let (target, offered) = (self.rows.target(entry), &distance + weight);
            let (slot, is_noted, known) = self.find(before, &table, &target);
            // A loop of one round at most is a branch that keeps its arrays in place.
            let shorten = |((table, waiting), _): ((Table, Waiting), Array)| {
                let table = noted(table, [&slot, &is_noted], [&target, &offered], true);
                ((table, self.queue.with(waiting, &target, &offered)), false)
            };
            while_loop(((table, waiting), offered.less(known)), |(_, is_shorter)| is_shorter, shorten).0
        })
    }

    /// The slot that has a vertex or would take it, whether it has it, and its distance.
    fn find(&self, before: &Array, (vertices, distances, ..): &Table, vertex: &Array) -> (Array, Array, Array) {
        let mut slot = vertex.clone();
        if !self.has_all_vertices() {
            // Neighbouring vertices get neighbouring slots if those are free, and otherwise part ways.
            let (mask, stride) = (self.slots - 1, ((vertex * SPREAD) >> 32) | 1);
            let is_taken = |slot: Array| vertices.at(&slot).not_equal(vertex) & vertices.at(&slot).greater_equal(0);
            slot = while_loop(vertex & mask, is_taken, |slot| (slot + &stride) & mask);
        }
        let is_noted = vertices.at(&slot).equal(vertex);
        // The distances from before may be in a file, where a read that is not needed had better stay on one page.
        let position = if self.has_all_vertices() { vertex.clone() } else { is_noted.select(0, vertex) };
        let distance = is_noted.select(distances.at(&slot), before.at(position));
        (slot, is_noted, distance)
    }
}

fn noted(table: Table, [slot, was_noted]: [&Array; 2], [vertex, distance]: [&Array; 2], is_active: bool) -> Table {
    let (vertices, distances, flags, used) = table;
    (
        scatter(vertices, slot, vertex),
        scatter(distances, slot, distance),
        scatter(flags, slot, is_active),
        used + !was_noted,
    )
}
