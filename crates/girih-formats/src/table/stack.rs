//! Shards as one table: their columns matched by name, and their parts pruned by what is known of them.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use girih_tile::{Access, Decoding, Descriptor, Error, Order, Result};

use super::cache::Cache;
use super::shard::{Cost, Extent, Facts, Shard};
use super::vector::{Role, Selection, Vector};
use super::{ColumnSource, Condition, DataType, Field, Projection, TableSource, Values};
use crate::OpenOptions;

/// What is kept between reads takes at most one part in so many of the memory limit.
const KEPT_SHARE: usize = 8;
const KEPT_BYTES_WITHOUT_A_LIMIT: usize = 32 << 20;
/// Plans must not depend on the number of threads. So each thread declares as much of that as it would have among the fewer of
/// these, and the cache is relied on only if it has room for the greater number.
const FEW_THREADS: usize = 2;
const MANY_THREADS: usize = 8;
/// Where it is relied on, the planner is told that no chunk is longer than this.
const KEPT_CHUNK_ROWS: usize = 8192;

#[derive(Debug)]
pub struct Stack {
    title: String,
    fields: Vec<Field>,
    members: Vec<Member>,
    parts: Vec<Part>,
    rows: usize,
    threads: usize,
    most_kept_bytes: usize,
    /// Of the files, and of how they were opened.
    pub descriptor: Option<Descriptor>,
}

#[derive(Debug)]
struct Member {
    shard: Arc<dyn Shard>,
    /// For each column of the table, its position in the shard. `None` where the shard's is of the null type.
    columns: Vec<Option<usize>>,
}

/// A part of a shard, which has rows.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub shard: usize,
    pub number: usize,
    pub rows: usize,
}

impl Stack {
    /// There is at least one shard, each with the path that errors name. The first gives the order of the columns.
    pub fn new(title: String, shards: Vec<(&Path, Arc<dyn Shard>)>, options: &OpenOptions) -> Result<Self> {
        let (first, mut fields) = (shards[0].0, shards[0].1.fields().to_vec());
        let (mut members, mut parts, mut rows) = (Vec::new(), Vec::new(), 0usize);
        for (path, shard) in shards {
            let columns = matched(&mut fields, shard.fields(), first).map_err(|cause| Error::format(path, cause))?;
            for (number, length) in shard.parts().into_iter().enumerate().filter(|&(_, rows)| rows > 0) {
                let total = rows.checked_add(length).filter(|&total| total < 1 << 56);
                rows = total.ok_or_else(|| Error::format(path, format!("it claims {length} rows")))?;
                parts.push(Part { shard: members.len(), number, rows: length });
            }
            members.push(Member { shard, columns });
        }
        let most_kept_bytes =
            if options.memory == 0 { KEPT_BYTES_WITHOUT_A_LIMIT } else { options.memory / KEPT_SHARE };
        let threads = options.threads.max(1);
        Ok(Self { title, fields, members, parts, rows, threads, most_kept_bytes, descriptor: None })
    }

    fn facts(&self, part: &Part, column: usize) -> Facts {
        let Member { shard, columns } = &self.members[part.shard];
        let nulls = Facts { may_have_nulls: true, extent: Extent::Empty };
        columns[column].map_or(nulls, |column| shard.facts(part.number, column))
    }

    fn bounds(&self, column: usize) -> Option<RangeInclusive<i128>> {
        let mut bounds: Option<(i128, i128)> = None;
        for part in &self.parts {
            match self.facts(part, column).extent {
                Extent::Integers(least, most) => {
                    bounds = Some(bounds.map_or((least, most), |(low, high)| (low.min(least), high.max(most))));
                }
                Extent::Empty => {}
                _ => return None,
            }
        }
        bounds.map(|(least, most)| least..=most)
    }

    /// Gives the selection its cache, and returns what each of the columns declares.
    fn equip(&self, selection: &mut Selection, columns: &[usize]) -> Result<Vec<Access>> {
        let (mut costs, mut shards) = (vec![Cost::default(); columns.len()], selection.shards_read());
        shards.dedup();
        for number in shards {
            let Member { shard, columns: positions } = &self.members[number];
            for (cost, &column) in costs.iter_mut().zip(columns) {
                if let Some(position) = positions[column] {
                    *cost = cost.and(shard.cost(position, &selection.shards[number].1)?);
                }
            }
        }
        let wanted = costs.iter().map(|cost| cost.kept_bytes).fold(0, usize::saturating_add);
        let ahead = costs.iter().map(|cost| cost.ahead_bytes).fold(wanted, usize::saturating_add);
        let kept = ahead.min(self.most_kept_bytes / FEW_THREADS);
        let capacity = kept.min(self.most_kept_bytes / self.threads);
        (selection.cache, selection.reads_ahead) = (Cache::new(capacity, self.threads), capacity == ahead);
        let is_relied_on = wanted <= self.most_kept_bytes / MANY_THREADS;
        let share = selection.rows() as f64 / self.rows.max(1) as f64;
        let access = |cost: &Cost| {
            let chunk_rows = if is_relied_on { cost.chunk_rows.min(KEPT_CHUNK_ROWS) } else { cost.chunk_rows };
            let decoding = (chunk_rows > 0).then(|| Decoding {
                chunk: [chunk_rows].into_iter().collect(),
                is_regular: false,
                microseconds: (cost.microseconds as f64 * share) as u64,
            });
            // A thread reads one column at a time, so each declares that thread's part of the cache.
            let workspace_bytes = cost.workspace_bytes.saturating_add(kept);
            let stored_bytes = (cost.stored_bytes as f64 * share) as u64;
            Access { order: Order::RowMajor, stored_bytes, decoding, workspace_bytes }
        };
        Ok(costs.iter().map(access).collect())
    }

    /// `kept` has the positions of the parts that are not pruned.
    pub fn select(&self, columns: &[usize], kept: &[usize]) -> Result<Projection> {
        let is_readable = |field: &Field| !matches!(field.data_type, DataType::Other(_));
        if !columns.iter().all(|&column| self.fields.get(column).is_some_and(is_readable))
            || !kept.iter().all(|&part| part < self.parts.len())
        {
            return Err(Error::Internal(format!("{} cannot give the columns {columns:?}", self.title)));
        }
        let parts: Vec<_> = kept.iter().map(|&part| self.parts[part]).collect();
        let shards = self.members.iter().map(|Member { shard, columns: positions }| {
            let mut projected: Vec<_> = columns.iter().filter_map(|&column| positions[column]).collect();
            projected.sort_unstable();
            projected.dedup();
            (shard.clone(), projected)
        });
        let mut selection = Selection::new(shards.collect(), &parts);
        let accesses = self.equip(&mut selection, columns)?;
        selection.descriptor =
            self.descriptor.as_ref().map(|whole| super::reopening::of_selection(whole, columns, kept));
        let selection = Arc::new(selection);
        let source = |(place, (&column, access)): (usize, (&usize, Access))| {
            let positions: Vec<_> = self.members.iter().map(|member| member.columns[column]).collect();
            let vector = |role| Arc::new(Vector::new(&selection, positions.clone(), (place, role), access.clone()));
            let data_type = &self.fields[column].data_type;
            let values = match data_type.storage() {
                Some(dtype) => Values::Numbers(vector(Role::Numbers(dtype))),
                None if *data_type == DataType::String => Values::Strings(vector(Role::Strings)),
                None => Values::Nulls,
            };
            let has_nulls = parts.iter().any(|part| self.facts(part, column).may_have_nulls);
            let validity = has_nulls.then(|| vector(Role::Validity) as _);
            ColumnSource { values, validity, bounds: self.bounds(column) }
        };
        Ok(Projection {
            rows: selection.rows(),
            columns: columns.iter().zip(accesses).enumerate().map(source).collect(),
        })
    }
}

impl TableSource for Stack {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> usize {
        self.rows
    }

    fn title(&self) -> String {
        self.title.clone()
    }

    fn project(&self, columns: &[usize], conditions: &[Condition]) -> Result<Projection> {
        if let Some(condition) = conditions.iter().find(|condition| condition.column >= self.fields.len()) {
            return Err(Error::Internal(format!("{} has no column {}", self.title, condition.column)));
        }
        let may_match = |&part: &usize| {
            let extent = |column| self.facts(&self.parts[part], column).extent;
            conditions.iter().all(|Condition { column, within }| extent(*column).may_meet(within))
        };
        self.select(columns, &(0..self.parts.len()).filter(may_match).collect::<Vec<_>>())
    }
}

/// The error is the cause alone.
pub fn check_names(fields: &[Field]) -> Result<(), String> {
    let mut names = HashSet::new();
    match fields.iter().find(|field| !names.insert(&field.name)) {
        Some(field) => Err(format!("two columns are named {:?}; rename one", field.name)),
        None => Ok(()),
    }
}

/// Where each of `fields` is among `own`. One that had nothing but nulls so far takes its type from there.
fn matched(fields: &mut [Field], own: &[Field], first: &Path) -> Result<Vec<Option<usize>>, String> {
    check_names(own)?;
    let first = first.display();
    let mut positions: HashMap<_, _> = own.iter().enumerate().map(|(at, field)| (&*field.name, at)).collect();
    let mut columns = Vec::new();
    for Field { name, data_type } in fields {
        let position = positions.remove(&**name).ok_or_else(|| format!("it lacks the column {name:?} of {first}"))?;
        let found = &own[position].data_type;
        if *data_type == DataType::Null {
            *data_type = found.clone();
        } else if found != data_type && *found != DataType::Null {
            return Err(format!("the column {name:?} is {found} here, but {data_type} in the shards before it"));
        }
        columns.push((*found != DataType::Null).then_some(position));
    }
    match positions.into_values().min() {
        Some(extra) => Err(format!("it has the column {:?}, which {first} lacks", own[extra].name)),
        None => Ok(columns),
    }
}
