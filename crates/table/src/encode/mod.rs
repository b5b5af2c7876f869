//! From tables to the records of a model.
//!
//! A `Survey` reads a table once, and summarises each chosen column. An `Encoding` is learned from
//! those summaries, and an `Encoder` applies it to any rows.

pub(crate) mod dataset;
pub(crate) mod encoder;
pub(crate) mod encoding;
pub(crate) mod examples;
pub(crate) mod findings;
pub(crate) mod guesses;
pub(crate) mod learn;
pub(crate) mod levels;
pub(crate) mod look;
mod range;
pub(crate) mod selection;
pub(crate) mod spread;
mod summary;
pub(crate) mod survey;
pub(crate) mod wild;
