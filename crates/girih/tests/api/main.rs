//! Tests of the public API, in one binary so that they are linked once.

mod arithmetic;
mod factorisations;
mod files;
mod graphs;
mod hardware;
mod indexing;
mod kmeans;
mod languages;
mod linalg;
mod lowering;
mod namespace;
mod options;
mod patterns;
mod pca;
mod reductions;
mod support;
mod traits;
