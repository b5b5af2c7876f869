//! The built command, run on files as a user would run it.

mod classifiers;
mod commands;
mod default_fit;
mod defaults;
mod error_bars;
mod files;
mod hosts;
mod interval;
mod judging;
mod learning;
mod model_file;
mod mutations;
mod numerics;
mod streaming;
mod support;
mod toolkit;
mod tutorial;
mod unsupervised;
