//! Fusion, on the dependency graph: a map is inlined into its reader, patterns over one domain are merged, and a reader
//! is pushed into a filter.
//!
//! The planner lets patterns that stay apart share a pass and a tile in cache, so a refusal costs little, while an
//! element computed twice costs in full. Each rule therefore fuses only where no work is repeated, or where an element
//! costs less to compute than to fetch.

mod filters;
mod flat_maps;
mod index_maps;
mod inline;
mod loops;
mod maps;
mod merge;
mod overwrites;
mod row_folds;
mod selection;
mod terms;
mod widen;

pub(super) use self::filters::push_into_filters;
pub(super) use self::flat_maps::push_into_flat_maps;
pub(super) use self::index_maps::{inline_index_maps, inline_small_maps};
pub(super) use self::maps::inline_maps;
pub(super) use self::merge::{merge_filters, merge_patterns};
pub(super) use self::row_folds::{nest_broadcast_folds, nest_inner_folds};

/// The most nodes in a fused body. The time to compile a kernel grows faster than its length.
pub(super) const MOST_NODES: usize = 300;
