//! The grids on which σ and λ are searched. A point of either is known by an integer index.

/// The λ with index i is 10^(i/4).
const LAMBDAS_PER_DECADE: f64 = 4.0;
/// The σ with index i is 2^(i/4) times the origin of its grid.
const SIGMAS_PER_OCTAVE: f64 = 4.0;

pub(crate) fn lambda_at(index: i32) -> f64 {
    10_f64.powf(f64::from(index) / LAMBDAS_PER_DECADE)
}

/// The index of the least λ on the grid whose decimal logarithm is at least `log_lambda`.
pub(crate) fn lambda_index_above(log_lambda: f64) -> i32 {
    (LAMBDAS_PER_DECADE * log_lambda).ceil() as i32
}

/// The index of the λ on the grid that is nearest to `lambda`.
pub(super) fn lambda_index_near(lambda: f64) -> i32 {
    (LAMBDAS_PER_DECADE * lambda.log10()).round() as i32
}

#[derive(Clone, Copy)]
pub(super) struct SigmaGrid {
    /// The σ with index 0.
    pub(super) origin: f64,
}

impl SigmaGrid {
    pub(super) fn sigma_at(self, index: i32) -> f64 {
        self.origin * (f64::from(index) / SIGMAS_PER_OCTAVE).exp2()
    }

    /// The σ on the grid that is nearest to `sigma`.
    pub(super) fn rounded(self, sigma: f64) -> f64 {
        self.sigma_at((SIGMAS_PER_OCTAVE * (sigma / self.origin).log2()).round() as i32)
    }

    /// The index of the greatest σ on the grid that is at most `sigma`.
    pub(super) fn index_below(self, sigma: f64) -> i32 {
        (SIGMAS_PER_OCTAVE * (sigma / self.origin).log2()).floor() as i32
    }
}
