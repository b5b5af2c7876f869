//! The ridge regression that corrects a linear pre-image.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_estimator::EstimatorError;
use mercer_kernel_ridge::KernelRidge;
use mercer_kernels::{BandwidthRange, ExactFunctions, KernelError, Rbf};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// The bandwidths that are tried, as shares of the median distance.
const SHARES_OF_MEDIAN: [f64; 4] = [1.0, 0.4, 0.15, 0.05];
const LAMBDAS: [f64; 3] = [1.0, 1e-2, 1e-5];
/// A correction is kept only if it leaves less than this share of the squared error.
const MOST_ERROR_LEFT: f64 = 0.99;

/// A kernel expansion from scores to what the linear map misses of each column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Correction {
    pub(crate) kernel: Rbf,
    pub(crate) centres: Array2<f64>,
    pub(crate) coefficients: Array2<f64>,
}

impl Correction {
    /// The ridge with the least leave-one-out error, or `None` if none gains on the linear map.
    // Inline, so that only a program that asks for a pre-image compiles this ridge.
    #[inline]
    pub(crate) fn fit(
        scores: Array2<f64>,
        residuals: Array2<f64>,
    ) -> Result<Option<Self>, EstimatorError> {
        // In this unit the squares of the residuals stay in range.
        let unit = residuals.fold(0.0, |largest: f64, residual| largest.max(residual.abs()));
        if unit == 0.0 {
            return Ok(None);
        }
        let range = match BandwidthRange::of(&Rbf::default(), &scores) {
            Err(KernelError::NoSpread) => return Ok(None),
            result => result?,
        };
        let dataset = Dataset::new(scores, residuals / unit);

        let mut best = None;
        let mut least_error = MOST_ERROR_LEFT * dataset.targets.pow2().mean().unwrap_or(0.0);
        for sigma in bandwidths(range) {
            let ridge = KernelRidge::params(Rbf::with_sigma(sigma)).intercept(false);
            let errors = ridge.leave_one_out(&dataset, &LAMBDAS)?;
            for (lambda, error) in LAMBDAS.into_iter().zip(errors) {
                if error < least_error {
                    best = Some(ridge.clone().lambda(lambda));
                    least_error = error;
                }
            }
        }
        let Some(ridge) = best else {
            return Ok(None);
        };

        let model = ridge.fit(&dataset)?;
        let ExactFunctions::Centres(expansion) = model.basis() else {
            unreachable!("the RBF kernel has no monomials");
        };
        Ok(Some(Self {
            kernel: *expansion.kernel(),
            centres: expansion.centres().to_owned(),
            coefficients: &model.coefficients() * unit,
        }))
    }
}

/// The bandwidths to try, from the widest down, and none narrower than the range allows.
fn bandwidths(range: BandwidthRange) -> Vec<f64> {
    let mut bandwidths: Vec<_> = SHARES_OF_MEDIAN
        .iter()
        .map(|share| (share * range.median).max(range.narrowest))
        .collect();
    bandwidths.dedup();
    bandwidths
}
