//! The two-sample test by the maximum mean discrepancy.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use mercer_bootstrap::Permutations;
use mercer_core::dataset::check_records;
use mercer_estimator::EstimatorError;
use mercer_estimator::budget::rows_at_once;
use mercer_kernels::{Budget, GramOperator, Kernel, Real, cross_gram_product};
use mercer_linalg::inner_products;
use ndarray::{Array1, Array2, ArrayBase, Axis, Data, Ix2, concatenate, s};
use rayon::prelude::*;

use crate::aggregate::aggregate;
use crate::sample::{Sample, SharedKernel, check_features, checked};

/// The bandwidths that are tried, as shares of the median distance.
const SHARES_OF_MEDIAN: [f64; 5] = [0.125, 0.25, 0.5, 1.0, 2.0];
/// Up to so many rows in all, the kernel itself is used.
const MOST_EXACT_ROWS: usize = 6000;
const DEFAULT_FEATURES: usize = 200;
/// The orders that one product takes hold about so many values.
const VALUES_AT_ONCE: usize = 1 << 24;

/// A test of whether two samples come from one distribution, by the distance between their means in a kernel's
/// feature space.
///
/// | name | default |
/// |---|---|
/// | [`kernel`](Self::kernel) | five RBF kernels on the standardised columns, from ⅛ to 2 times the median distance |
/// | [`features`](Self::features) | none up to 6,000 rows in all, and then 200 |
/// | [`permutations`](Self::permutations) | 999 |
///
/// Source: Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), "A kernel two-sample test".
#[derive(Clone, Default)]
pub struct Mmd {
    kernel: Option<SharedKernel>,
    features: Option<usize>,
    permutations: Permutations,
}

/// What a two-sample test found.
#[derive(Clone)]
pub struct MmdOutcome {
    /// The unbiased estimate of the squared discrepancy, under the kernel that shows the most. It can be a little under 0.
    pub statistic: f64,
    /// The chance of as great a discrepancy if both samples come from one distribution.
    pub p_value: f64,
    pooled: Sample,
    kernel: usize,
    first_rows: usize,
}

impl Mmd {
    /// Uses this one kernel, on the columns as they are.
    pub fn kernel(mut self, kernel: impl Kernel<f64> + 'static) -> Self {
        self.kernel = Some(Arc::new(kernel));
        self
    }

    /// Uses up to so many Nyström features in place of each kernel, which takes time in proportion to the rows.
    pub fn features(mut self, count: usize) -> Self {
        self.features = Some(count);
        self
    }

    /// Sets the number of permutations and their seed.
    pub fn permutations(mut self, permutations: Permutations) -> Self {
        self.permutations = permutations;
        self
    }

    /// Tests two samples, which have the same columns and any numbers of rows.
    pub fn test<F: Real>(
        &self,
        first: &ArrayBase<impl Data<Elem = F>, Ix2>,
        second: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<MmdOutcome, EstimatorError> {
        let orders = self.permutations.count()? + 1;
        check_features(self.features)?;
        let first_rows = first.nrows();
        let pooled = concatenate![
            Axis(0),
            checked(first.view(), None)?,
            checked(second.view(), Some(first.ncols()))?
        ];
        let pooled = Sample::new(pooled, self.kernel.as_ref(), &SHARES_OF_MEDIAN)?;
        let rows = pooled.points.nrows();
        let feature_count = self
            .features
            .or((rows > MOST_EXACT_ROWS).then_some(DEFAULT_FEATURES));

        let kernels = 0..pooled.kernels.len();
        let grams: Vec<_> = kernels
            .clone()
            .map(|kernel| CentredGram::new(&pooled, kernel, feature_count))
            .collect::<Result<_, _>>()?;
        let at_once = rows_at_once((VALUES_AT_ONCE / rows).max(16), rows, Budget::default())?;
        let mut statistics = Array2::zeros((grams.len(), orders));
        for start in (0..orders).step_by(at_once) {
            let numbers = start..orders.min(start + at_once);
            let members = self.members(rows, first_rows, numbers.clone());
            for (gram, mut statistics) in grams.iter().zip(statistics.outer_iter_mut()) {
                statistics
                    .slice_mut(s![numbers.clone()])
                    .assign(&gram.discrepancies(&members, first_rows));
            }
        }

        let sizes: Vec<_> = kernels.map(|kernel| pooled.size(kernel)).collect();
        let (outcome, kernel) = aggregate(&statistics, &sizes)?;
        drop(grams);
        Ok(MmdOutcome {
            statistic: outcome.statistic,
            p_value: outcome.p_value,
            pooled,
            kernel,
            first_rows,
        })
    }

    /// A column for each of these permutations, which is 1 at the rows that it deals to the first sample.
    #[inline]
    fn members(&self, rows: usize, first_rows: usize, numbers: Range<usize>) -> Array2<f64> {
        let mut members = Array2::zeros((numbers.len(), rows));
        members
            .outer_iter_mut()
            .into_par_iter()
            .zip(numbers)
            .for_each(|(mut members, number)| {
                for &row in &self.permutations.order(rows, number)[..first_rows] {
                    members[row] = 1.0;
                }
            });
        members.reversed_axes()
    }
}

/// The Gram matrix K of the pooled rows, centred so that each of its rows sums to 0.
struct CentredGram<'a> {
    form: Form<'a>,
    diagonal: Array1<f64>,
}

enum Form<'a> {
    /// The matrix before centring, with the mean of each of its rows.
    Exact(Box<dyn GramOperator<f64> + 'a>, Array1<f64>),
    Features(Array2<f64>),
}

impl<'a> CentredGram<'a> {
    #[inline]
    fn new(
        pooled: &'a Sample,
        kernel: usize,
        features: Option<usize>,
    ) -> Result<Self, EstimatorError> {
        if let Some(count) = features {
            let features = pooled.centred_features(kernel, count)?;
            return Ok(Self {
                diagonal: features.map_axis(Axis(1), |row| row.dot(&row)),
                form: Form::Features(features),
            });
        }
        let gram = pooled.gram(kernel);
        let rows = gram.order();
        let means = gram
            .times(&Array2::from_elem((rows, 1), (rows as f64).recip()))
            .remove_axis(Axis(1));
        let diagonal = gram.diagonal() - &means * 2.0 + means.sum() / rows as f64;
        Ok(Self {
            form: Form::Exact(Box::new(gram), means),
            diagonal,
        })
    }

    /// The unbiased squared discrepancy for each column a of `members`, all from one matrix product.
    #[inline]
    fn discrepancies(&self, members: &Array2<f64>, first_rows: usize) -> Array1<f64> {
        let m = first_rows as f64;
        let n = self.diagonal.len() as f64 - m;
        // Since K is centred, aᵀKa is also the sum within the second sample, and minus the sum between the two.
        let within = match &self.form {
            Form::Features(features) => inner_products(features.view(), members.view())
                .pow2()
                .sum_axis(Axis(0)),
            Form::Exact(gram, means) => {
                let uncentred = (gram.tiles().times(members.view()) * members).sum_axis(Axis(0));
                uncentred - members.t().dot(means) * (2.0 * m) + m * m * means.sum() / (m + n)
            }
        };
        let first_trace = members.t().dot(&self.diagonal);
        let second_trace = self.diagonal.sum() - &first_trace;
        (&within - first_trace) / (m * (m - 1.0))
            + (&within - second_trace) / (n * (n - 1.0))
            + within * (2.0 / (m * n))
    }
}

impl MmdOutcome {
    /// What one of the tested rows adds to the [witness](Self::witness) at itself. Rows are numbered through the first
    /// sample and then the second. Subtract it to compare rows, or each will seem to favour its own sample.
    pub fn own_share(&self, row: usize) -> f64 {
        let Sample {
            points, kernels, ..
        } = &self.pooled;
        let own = kernels[self.kernel].eval(points.row(row), points.row(row));
        if row < self.first_rows {
            own / self.first_rows as f64
        } else {
            -own / (points.nrows() - self.first_rows) as f64
        }
    }

    /// The witness function at each row of `at`: the mean kernel to the first sample less that to the second.
    ///
    /// It is positive where the first sample is the denser, and negative where the second is.
    pub fn witness<F: Real>(
        &self,
        at: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let Sample {
            points,
            units,
            kernels,
        } = &self.pooled;
        check_records(at.view(), Some(units.len()))?;
        let mut shares = Array2::from_elem(
            (points.nrows(), 1),
            -((points.nrows() - self.first_rows) as f64).recip(),
        );
        shares
            .slice_mut(s![..self.first_rows, ..])
            .fill((self.first_rows as f64).recip());
        let kernel: &dyn Kernel<f64> = &*kernels[self.kernel];
        Ok(
            cross_gram_product(&kernel, &(at.mapv(F::widen) / units), points, &shares)?
                .remove_axis(Axis(1)),
        )
    }
}

/// Leaves out the kernel, which may be a closure.
impl fmt::Debug for Mmd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Mmd")
            .field("features", &self.features)
            .field("permutations", &self.permutations)
            .finish_non_exhaustive()
    }
}

/// Leaves out the rows and the kernel.
impl fmt::Debug for MmdOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("MmdOutcome")
            .field("statistic", &self.statistic)
            .field("p_value", &self.p_value)
            .finish_non_exhaustive()
    }
}
