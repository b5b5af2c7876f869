//! Jobs that give a result for a table and save no model.

pub(crate) mod cluster;
pub(crate) mod embed;
pub(crate) mod interval;
pub(crate) mod plane;
mod sample;
pub(crate) mod statistic;
pub(crate) mod test;
pub(crate) mod unlabelled;
