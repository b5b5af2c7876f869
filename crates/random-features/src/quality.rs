//! How well features approximate the kernel on given data.

use mercer_kernels::{Basis, Kernel, KernelError, Real, gram, points};
use mercer_linalg::product;
use ndarray::{ArrayBase, Data, Ix2};

use crate::FeatureMap;

/// The rows on which the error is measured.
const SAMPLE: usize = 1000;

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> FeatureMap<F, K, B> {
    /// |K - ZZᵀ| / |K| in the Frobenius norm, on a fixed random sample of up to 1,000 rows.
    ///
    /// Nystroem is exact on its landmarks, so give it other rows if the training set is small.
    pub fn gram_error(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<f64, KernelError> {
        points::check(records.view(), None)?;
        if records.nrows() == 0 {
            return Err(KernelError::NoRows);
        }
        // Not the seed that chooses landmarks by default, or the sample would favour them.
        let sample =
            points::select(records.view(), &points::sample(records.nrows(), SAMPLE, u64::MAX));
        let features = self.features::<f64>(sample.view())?;
        let exact = gram(&self.kernel, &sample)?.mapv(F::widen);
        let norm =
            |matrix: &ndarray::Array2<f64>| matrix.fold(0.0, |norm: f64, &entry| norm.hypot(entry));
        let error = norm(&(product(features.view(), features.t()) - &exact));
        Ok(if error == 0.0 { 0.0 } else { error / norm(&exact) })
    }
}

/// A number of features, and the error that it gave.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Needed {
    /// The number to ask the basis for.
    pub features: usize,
    /// Its [`gram_error`](FeatureMap::gram_error).
    pub error: f64,
}

/// About the fewest features, up to `most`, whose [`gram_error`](FeatureMap::gram_error) on
/// `records` is within `wanted`. It doubles the number, and then narrows it to within a tenth.
///
/// ```
/// use mercer_kernels::Rbf;
/// use mercer_random_features::{Fourier, features_needed};
/// use ndarray::Array2;
///
/// let x = Array2::from_shape_fn((50, 3), |(i, j)| ((i * (j + 2)) as f64).sin());
/// let needed = features_needed(&Rbf::with_sigma(1.0), Fourier::new, &x, 0.05, 10_000)?;
/// assert!(needed.error <= 0.05);
/// # Ok::<(), mercer_kernels::KernelError>(())
/// ```
pub fn features_needed<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>>(
    kernel: &K,
    basis: impl Fn(usize) -> B,
    records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    wanted: f64,
    most: usize,
) -> Result<Needed, KernelError> {
    KernelError::require(wanted > 0.0, "the wanted error", wanted, "positive")?;
    let measure = |features| {
        let map =
            FeatureMap::fit_rows(kernel, &basis(features), records.view(), 0..records.nrows())?;
        Ok::<_, KernelError>(Needed { features, error: map.gram_error(records)? })
    };
    let (mut too_few, mut enough) = (0, measure(most.min(16))?);
    while enough.error > wanted {
        if enough.features == most {
            return Err(KernelError::OutOfReach { features: most, error: enough.error });
        }
        too_few = enough.features;
        enough = measure(most.min(2 * too_few))?;
    }
    while enough.features - too_few > (enough.features / 10).max(1) {
        match measure(too_few.midpoint(enough.features))? {
            middle if middle.error <= wanted => enough = middle,
            middle => too_few = middle.features,
        }
    }
    Ok(enough)
}
