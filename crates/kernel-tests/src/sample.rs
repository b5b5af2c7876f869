//! Rows with the kernels that a test tries on them.

use std::sync::Arc;

use mercer_core::CoreError;
use mercer_core::dataset::check_records;
use mercer_estimator::{EstimatorError, GramSubset};
use mercer_kernels::{
    BandwidthRange, Budget, GramOperator, Kernel, KernelError, PivotFeatures, Rbf, Real,
    RecomputedGram, points,
};
use ndarray::{Array1, Array2, ArrayView2};

/// The landmarks are chosen from a random pool of this many rows for each.
const POOL_PER_FEATURE: usize = 16;
/// No landmark is added for less than this share of the kernel.
const CUTOFF: f64 = 1e-10;

pub(crate) type SharedKernel = Arc<dyn Kernel<f64>>;

#[derive(Clone)]
pub(crate) struct Sample {
    /// The rows, divided by `units`.
    pub(crate) points: Array2<f64>,
    pub(crate) units: Array1<f64>,
    pub(crate) kernels: Vec<SharedKernel>,
}

impl Sample {
    /// The rows as they are under a `given` kernel. Otherwise each column is put in its standard deviations, under RBF
    /// kernels whose bandwidths are these `shares` of the median distance.
    #[inline]
    pub(crate) fn new(
        points: Array2<f64>,
        given: Option<&SharedKernel>,
        shares: &[f64],
    ) -> Result<Self, EstimatorError> {
        if let Some(kernel) = given {
            points::check_for(&**kernel, points.view(), None)?;
            return Ok(Self {
                units: Array1::ones(points.ncols()),
                points,
                kernels: vec![kernel.clone()],
            });
        }
        let deviation = |column: ndarray::ArrayView1<f64>| {
            let size = column.fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
            let deviation = size * (&column / size).std(0.0);
            if deviation.is_normal() {
                deviation
            } else {
                1.0
            }
        };
        let units: Array1<f64> = points.columns().into_iter().map(deviation).collect();
        let points = points / &units;
        let median = match BandwidthRange::of(&Rbf::default(), &points) {
            Err(KernelError::NoSpread) => 1.0,
            range => range?.median,
        };
        let kernels = shares
            .iter()
            .map(|share| Arc::new(Rbf::with_sigma(share * median)) as SharedKernel)
            .collect();
        Ok(Self {
            points,
            units,
            kernels,
        })
    }

    #[inline]
    pub(crate) fn gram(&self, kernel: usize) -> RecomputedGram<'_, f64> {
        RecomputedGram::new(&*self.kernels[kernel], self.points.view())
    }

    /// The mean size of k(x, x).
    #[inline]
    pub(crate) fn size(&self, kernel: usize) -> f64 {
        self.gram(kernel).diagonal().abs().mean().unwrap_or(0.0)
    }

    /// Up to `count` Nyström features of each row, less their means. There are fewer if those make up the whole kernel.
    #[inline]
    pub(crate) fn centred_features(
        &self,
        kernel: usize,
        count: usize,
    ) -> Result<Array2<f64>, EstimatorError> {
        let gram = self.gram(kernel);
        if gram.is_psd() == Some(false) {
            return Err(KernelError::NotPsd.into());
        }
        let pool = points::sample(gram.order(), POOL_PER_FEATURE.saturating_mul(count), 0);
        let in_pool = GramSubset::new(&gram, &pool);
        let factor = in_pool.factorise(count.min(pool.len()), CUTOFF, Budget::default())?;
        let pivots: Vec<_> = factor.pivots().iter().map(|&place| pool[place]).collect();
        if pivots.is_empty() {
            return Ok(Array2::zeros((gram.order(), 1)));
        }
        let features = PivotFeatures::new(&gram, &pivots, Budget::default())?.values;
        let mean = points::mean(features.view());
        Ok(features - mean)
    }
}

/// The rows in `f64`, if there are at least two, and they are finite and have the `expected` columns.
pub(crate) fn checked<F: Real>(
    rows: ArrayView2<F>,
    expected: Option<usize>,
) -> Result<Array2<f64>, CoreError> {
    CoreError::require(
        rows.nrows() >= 2,
        "the number of rows in a sample",
        rows.nrows() as f64,
        "at least 2",
    )?;
    check_records(rows, expected)?;
    Ok(rows.as_standard_layout().mapv(F::widen))
}

pub(crate) fn check_features(count: Option<usize>) -> Result<(), CoreError> {
    let count = count.unwrap_or(1);
    CoreError::require(
        (1..=10_000).contains(&count),
        "the number of features",
        count as f64,
        "from 1 to 10,000",
    )
}
