//! Tests of reading tables and of encoding their columns.

mod columns;
mod dialects;
mod files;
#[cfg(all(feature = "gzip", feature = "parquet"))]
mod libraries;
mod outliers;
mod support;
