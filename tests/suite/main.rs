//! Behaviour across the crates, in one binary so that it links once.

mod batches;
mod bootstrap;
mod conformance;
mod features;
mod kernels;
mod leave_one_out;
mod naive;
mod ridge;
mod solvers;
mod support;
mod tuning;
