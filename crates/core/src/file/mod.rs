//! Saving and loading models.

mod error;
pub mod format;
mod nan_scan;
mod persist;
pub mod pool;
mod type_names;

pub use error::FileError;
pub use persist::Persist;
