//! The built command, run on files as a user would run it.

mod commands;
mod files;
mod interval;
mod model_file;
mod support;
