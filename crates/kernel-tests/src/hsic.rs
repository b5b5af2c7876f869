//! The independence test by the Hilbert-Schmidt criterion.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use mercer_bootstrap::{Permutations, TestOutcome};
use mercer_core::dataset::check_length;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Kernel, Real, points};
use mercer_linalg::add_product;
use ndarray::{Array2, ArrayBase, Axis, Data, Ix2, concatenate, s};
use rayon::prelude::*;

use crate::aggregate::aggregate;
use crate::sample::{Sample, SharedKernel, check_features, checked};

/// The bandwidths that are tried on each side, as shares of its median distance.
const SHARES_OF_MEDIAN: [f64; 3] = [0.15, 0.4, 1.0];
/// The default features are as many as so many multiplications for each permutation allow, within these bounds.
const MULTIPLICATIONS: f64 = 5e7;
const FEWEST_FEATURES: usize = 20;
const MOST_FEATURES: usize = 500;
/// The shuffled rows that are gathered at a time.
const ROWS_AT_ONCE: usize = 256;

/// A test of whether two sets of columns are independent, by the covariance between their features.
///
/// Each kernel is replaced by Nyström features, so a permutation is one matrix product, and the time is in proportion to
/// the rows. On few rows or few columns, those features make up the whole kernel. The level is exact either way.
///
/// | name | default |
/// |---|---|
/// | [`kernels`](Self::kernels) | every pair of three RBF kernels on each side's standardised columns |
/// | [`features`](Self::features) | from 500 on few rows down to 20 on many |
/// | [`permutations`](Self::permutations) | 999 |
///
/// Sources: Gretton, Fukumizu, Teo, Song, Schölkopf and Smola (2008), "A kernel statistical test of independence", and
/// Zhang, Filippi, Gretton and Sejdinovic (2018), "Large-scale kernel methods for independence testing".
#[derive(Clone, Default)]
pub struct Hsic {
    kernels: Option<[SharedKernel; 2]>,
    features: Option<usize>,
    permutations: Permutations,
}

impl Hsic {
    /// Uses one positive semidefinite kernel for x and one for y, on the columns as they are.
    pub fn kernels(
        mut self,
        of_x: impl Kernel<f64> + 'static,
        of_y: impl Kernel<f64> + 'static,
    ) -> Self {
        self.kernels = Some([Arc::new(of_x), Arc::new(of_y)]);
        self
    }

    /// Sets the most features for each kernel.
    pub fn features(mut self, count: usize) -> Self {
        self.features = Some(count);
        self
    }

    /// Sets the number of permutations and their seed.
    pub fn permutations(mut self, permutations: Permutations) -> Self {
        self.permutations = permutations;
        self
    }

    /// Tests the rows of `x` against the same rows of `y`. The statistic is tr(KHLH) / n², for the pair of kernels that
    /// shows the most, where H centres.
    pub fn test<F: Real>(
        &self,
        x: &ArrayBase<impl Data<Elem = F>, Ix2>,
        y: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<TestOutcome, EstimatorError> {
        let orders = self.permutations.count()? + 1;
        check_features(self.features)?;
        let rows = x.nrows();
        check_length(rows, "rows to pair them with", y.nrows())?;
        let given = |side: usize| self.kernels.as_ref().map(|kernels| &kernels[side]);
        let x = Sample::new(checked(x.view(), None)?, given(0), &SHARES_OF_MEDIAN)?;
        let y = Sample::new(checked(y.view(), None)?, given(1), &SHARES_OF_MEDIAN)?;

        let pairs = x.kernels.len() * y.kernels.len();
        let affordable = (MULTIPLICATIONS / (rows * pairs) as f64).sqrt() as usize;
        let count = self
            .features
            .unwrap_or(affordable.clamp(FEWEST_FEATURES, MOST_FEATURES));
        let x = Side::new(&x, count)?;
        let y = Side::new(&y, count)?;

        let by_order = (0..orders)
            .into_par_iter()
            .flat_map_iter(|number| criteria(&x, &y, &self.permutations.order(rows, number)));
        let statistics = Array2::from_shape_vec((orders, pairs), by_order.collect())
            .expect("each order has one for each pair");
        let sizes: Vec<_> = x
            .sizes
            .iter()
            .flat_map(|of_x| y.sizes.iter().map(move |of_y| of_x * of_y))
            .collect();
        let (outcome, _) = aggregate(&statistics.reversed_axes(), &sizes)?;
        Ok(outcome)
    }
}

/// The centred features of all the kernels of x or of y, side by side.
struct Side {
    features: Array2<f64>,
    /// The columns that each kernel takes.
    columns: Vec<Range<usize>>,
    sizes: Vec<f64>,
}

impl Side {
    #[inline]
    fn new(sample: &Sample, count: usize) -> Result<Self, EstimatorError> {
        let mut features = Array2::zeros((sample.points.nrows(), 0));
        let mut columns = Vec::new();
        for kernel in 0..sample.kernels.len() {
            let own = sample.centred_features(kernel, count)?;
            columns.push(features.ncols()..features.ncols() + own.ncols());
            features = concatenate![Axis(1), features, own];
        }
        let sizes = (0..sample.kernels.len())
            .map(|kernel| sample.size(kernel))
            .collect();
        Ok(Self {
            features: features.as_standard_layout().into_owned(),
            columns,
            sizes,
        })
    }
}

/// The criterion of each pair of kernels, with the rows of y in this `order`.
#[inline]
fn criteria(x: &Side, y: &Side, order: &[usize]) -> Vec<f64> {
    let mut covariance = Array2::zeros((x.features.ncols(), y.features.ncols()));
    let share = (order.len() as f64).recip();
    for (of_x, rows) in x
        .features
        .axis_chunks_iter(Axis(0), ROWS_AT_ONCE)
        .zip(order.chunks(ROWS_AT_ONCE))
    {
        add_product(
            covariance.view_mut(),
            share,
            of_x.t(),
            points::select(y.features.view(), rows).view(),
        );
    }
    let squares = covariance.pow2();
    let mut criteria = Vec::new();
    for rows in &x.columns {
        for columns in &y.columns {
            criteria.push(squares.slice(s![rows.clone(), columns.clone()]).sum());
        }
    }
    criteria
}

/// Leaves out the kernels, which may be closures.
impl fmt::Debug for Hsic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Hsic")
            .field("features", &self.features)
            .field("permutations", &self.permutations)
            .finish_non_exhaustive()
    }
}
