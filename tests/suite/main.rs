//! Behaviour across the crates, in one binary so that it links once.

mod algebra;
mod auto;
mod batches;
mod bootstrap;
mod classifiers;
mod clustering;
mod compose;
mod conformance;
#[cfg(feature = "distributed")]
mod distributed;
mod error_bars;
mod feature_space;
mod features;
mod gaussian_process;
mod judging;
mod kernel_learning;
mod kernel_tests;
mod kernels;
mod leave_one_out;
mod linfa_kernels;
mod metric;
mod naive;
mod neighbours;
mod one_class;
mod pca;
mod quantile;
mod released_models;
mod ridge;
mod solvers;
mod sparse;
mod sparse_rows;
mod support;
mod tuning;
