//! Fits and their bands, drawn as SVG or PNG. The font is built in, so no system package is needed.
//!
//! ```
//! use mercer_plot::BandPlot;
//!
//! let x = [0.0, 1.0, 2.0];
//! let svg = BandPlot::new(&x, &[0.0, 1.0, 4.0])
//!     .band("90% band", &[-0.5, 0.8, 3.0], &[0.5, 1.2, 5.0])
//!     .points("observed", &x, &[0.2, 0.9, 4.4])
//!     .axes("dose", "response")
//!     .to_svg()?;
//! assert!(svg.contains("response"));
//! # Ok::<(), mercer_plot::PlotError>(())
//! ```

mod axis;
mod band;
mod canvas;
mod error;

pub use band::{BandPlot, Values};
pub use error::PlotError;
