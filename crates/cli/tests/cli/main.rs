//! The built command, run on files as a user would run it.

mod classifiers;
mod commands;
mod files;
mod interval;
mod model_file;
mod support;
mod unsupervised;
