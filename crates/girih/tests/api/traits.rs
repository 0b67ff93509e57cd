//! Traits that the compiler infers, and that a change to a private field could thus take from users.

use std::fmt::Debug;

use girih::{fpga, graph, linalg, ml, patterns, table};

fn is_shared<T: Debug + Send + Sync>() {}

#[test]
fn the_main_types_can_be_printed_and_shared_between_threads() {
    is_shared::<(girih::Array, girih::HostArray, girih::Labels, girih::Error, patterns::GroupBy)>();
    is_shared::<(girih::Options, girih::Settings, girih::Explanation, girih::Report)>();
    is_shared::<(linalg::LowRank, linalg::Pairs, ml::PcaModel, ml::KMeansModel, ml::LinearModel)>();
    is_shared::<(table::Table, table::Expr, table::GroupBy, table::Batches)>();
    is_shared::<(graph::Graph, graph::Neighbours, fpga::Design)>();
}
