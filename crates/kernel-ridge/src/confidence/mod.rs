//! Confidence bands that cover the true function, and not only the mean of the fit.
//!
//! A tuned ridge trades bias for variance, and refitting it to resamples shows only the variance. These
//! bands are built around a second fit, whose kernel has a finer part added so that its bias is small.
//! Its error is then simulated: from noise of the size found at each row, and from functions that a
//! Gaussian process with that kernel could be, which stand in for the bias that is left.
//!
//! Sources: Nychka (1988), "Bayesian confidence intervals for smoothing splines", for the bias; and
//! Ruppert, Wand and Carroll (2003), "Semiparametric Regression", section 6.5, for the simulation.

mod bands;
mod likelihood;
mod sums;

pub use bands::ConfidenceBands;
pub use sums::ConfidenceSums;
