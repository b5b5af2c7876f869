//! Behaviour across the crates, in one binary so that it links once.

mod bootstrap;
mod conformance;
mod kernels;
mod leave_one_out;
mod naive;
mod ridge;
mod support;
mod tuning;
