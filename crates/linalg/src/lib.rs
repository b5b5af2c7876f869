//! Mercer's linear algebra: matrices that are computed tile by tile, factorisations, and
//! SIMD maths chosen at run time. It takes and returns ndarray types, and is the only crate that
//! depends on faer or pulp. No result depends on the number of threads.
//!
//! ```
//! use mercer_linalg::{Budget, Tiled, unwatched};
//! use ndarray::array;
//!
//! // The matrix [[2, 1], [1, 2]], described by how any block of it is filled.
//! let matrix = Tiled::new(2, 2, |rows, columns, mut block| {
//!     for ((i, j), entry) in block.indexed_iter_mut() {
//!         *entry = if rows.start + i == columns.start + j { 2.0_f64 } else { 1.0 };
//!     }
//! });
//! let factor = matrix.to_symmetric(Budget::default())?.cholesky(&unwatched)?;
//! let solution = factor.solve(array![[3.0], [3.0]]);
//! assert!((solution[[0, 0]] - 1.0).abs() < 1e-15);
//! # Ok::<(), mercer_linalg::LinalgError>(())
//! ```

#![allow(unsafe_code)]

mod bf16;
mod blas;
mod budget;
mod cholesky;
mod davidson;
mod dense;
mod error;
mod finite;
mod free_memory;
mod grid;
mod iterative;
mod low_rank;
mod memory;
mod multigrid;
mod products;
mod qr;
mod real;
pub mod simd;
mod sparse;
mod symmetric;
mod symmetric_product;
mod tall;
mod tiled;
mod watch;
mod woodbury;

pub use bf16::Bf16;
pub use budget::Budget;
pub use cholesky::Cholesky;
pub use davidson::Davidson;
pub use dense::{Eigen, solve_indefinite};
pub use error::LinalgError;
pub use finite::first_non_finite;
pub use iterative::{ConjugateGradient, Converged, Operator, largest_eigenvalue};
pub use low_rank::LowRank;
pub use memory::{Aligned, keep_freed_memory};
pub use multigrid::Multigrid;
pub use products::{
    add_product, add_upper_square, add_upper_square_roughly, mirror_upper, orthonormalise_rows,
    product, set_product,
};
pub use qr::{StreamedQr, Svd};
pub use real::Real;
pub use sparse::Sparse;
pub use symmetric::Symmetric;
pub use tall::{bordered_square, inner_products};
pub use tiled::{Fill, Tiled, sandwich};
pub use watch::{Watch, unwatched};
pub use woodbury::Woodbury;
