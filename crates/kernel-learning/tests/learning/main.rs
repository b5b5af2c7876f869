//! Tests of kernels' derivatives, of the objectives, and of the search.

mod derivatives;
mod objectives;
mod search;
mod support;
