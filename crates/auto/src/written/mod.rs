//! Kernels that are written as text in a table's own terms.
//!
//! A `draft` turns the text into a kernel on the encoded columns, and knows which of its numbers were
//! left open. `text` goes the other way. Both find their way among the `columns`.

mod columns;
pub(crate) mod draft;
pub(crate) mod text;
