//! From a dataset to the checked, merged rows that every estimator is fitted to.

use std::borrow::Cow;

use linfa::dataset::{AsTargets, DatasetBase};
use mercer_core::Labelled;
use mercer_core::dataset::{check_finite, most_copies, unlabelled_rows, weighted_rows};
use mercer_kernels::points::{self, Distinct};
use mercer_kernels::{Kernel, KernelError, Real};
use ndarray::{Array1, Array2, ArrayBase, ArrayView, ArrayView2, Axis, Data, Dimension, Ix2};

use crate::error::EstimatorError;

/// The rows of a dataset that have any weight, checked but not merged.
///
/// Most estimators want [`TrainingRows`], which makes the same checks and then merges equal records.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckedRows {
    /// The number of each row in the dataset, rising.
    pub rows: Vec<usize>,
    /// The weight of each row.
    pub weights: Vec<f64>,
}

impl CheckedRows {
    /// The rows of a dataset whose targets are ignored.
    ///
    /// `check` refuses records that the model cannot take, as [`check_for_kernel`] does.
    pub fn unlabelled<F: Real, T>(
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
        check: impl FnOnce(ArrayView2<F>) -> Result<(), KernelError>,
    ) -> Result<Self, EstimatorError> {
        let rows = unlabelled_rows(dataset)?;
        let weights = rows
            .iter()
            .map(|&row| dataset.weight_for(row).into())
            .collect();
        check(dataset.records.view())?;
        Ok(Self { rows, weights })
    }

    /// The rows of a regression, and their targets with a column for each. These must be finite.
    pub fn regression<F: Real>(
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        check: impl FnOnce(ArrayView2<F>) -> Result<(), KernelError>,
    ) -> Result<(Self, Array2<F>), EstimatorError> {
        weighted_rows(dataset)?;
        let targets = as_columns(dataset.targets.as_targets());
        if targets.ncols() == 0 {
            return Err(EstimatorError::NoTargets);
        }
        let checked = Self::unlabelled(dataset, check)?;
        check_finite("targets", targets)?;
        let targets = points::select(targets, &checked.rows);
        Ok((checked, targets))
    }
}

/// The rows of a dataset that have any weight, checked, and with equal records merged.
///
/// Rows with equal records share a *site*. A solver needs one unknown for each site and not for each
/// row, which shrinks its matrix and removes the singularity that copies would cause.
pub struct TrainingRows<'a, F: Real> {
    /// The number of each row in the dataset, rising.
    pub rows: Vec<usize>,
    /// The weight of each row.
    pub weights: Vec<f64>,
    /// The site of each row.
    pub sites: Vec<usize>,
    /// For each site, the first row of the dataset that has its record.
    pub first_rows: Vec<usize>,
    /// The record of each site.
    pub points: Points<'a, F>,
}

impl<'a, F: Real> TrainingRows<'a, F> {
    /// The rows of a dataset whose targets are ignored.
    ///
    /// `check` refuses records that the model cannot take, as [`check_for_kernel`] does.
    pub fn unlabelled<T>(
        dataset: &'a DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
        check: impl FnOnce(ArrayView2<F>) -> Result<(), KernelError>,
    ) -> Result<Self, EstimatorError> {
        let checked = CheckedRows::unlabelled(dataset, check)?;
        Ok(Self::merge(
            dataset.records.view(),
            checked.rows,
            checked.weights,
        ))
    }

    /// The rows of a regression, and their targets with a column for each. These must be finite.
    pub fn regression(
        dataset: &'a DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        check: impl FnOnce(ArrayView2<F>) -> Result<(), KernelError>,
    ) -> Result<(Self, Array2<F>), EstimatorError> {
        let (checked, targets) = CheckedRows::regression(dataset, check)?;
        let merged = Self::merge(dataset.records.view(), checked.rows, checked.weights);
        Ok((merged, targets))
    }

    /// The rows of a classification, with the weights that `Classes::of` gave them.
    pub fn labelled(
        records: ArrayView2<'a, F>,
        labelled: &Labelled,
        check: impl FnOnce(ArrayView2<F>) -> Result<(), KernelError>,
    ) -> Result<Self, EstimatorError> {
        check(records)?;
        Ok(Self::merge(
            records,
            labelled.rows.clone(),
            labelled.weights.clone(),
        ))
    }

    fn merge(records: ArrayView2<'a, F>, rows: Vec<usize>, weights: Vec<f64>) -> Self {
        let distinct = Distinct::among(records, rows.iter().copied());
        Self {
            rows,
            weights,
            sites: distinct.groups,
            points: Points::select(records, &distinct.firsts),
            first_rows: distinct.firsts,
        }
    }

    /// The total weight of the rows at each site.
    pub fn site_weights(&self) -> Array1<f64> {
        let mut totals = Array1::zeros(self.points.count());
        for (&site, weight) in self.sites.iter().zip(&self.weights) {
            totals[site] += weight;
        }
        totals
    }

    /// For each site, whether its rows are few enough, and alike enough, to be copies of one row.
    /// `targets` has a row for each row.
    ///
    /// A copy gives its target away, and says nothing of the noise, so such rows count as one.
    pub fn copied_sites(&self, targets: ArrayView2<F>) -> Vec<bool> {
        let max_copies = most_copies(self.points.view(), self.rows.len());
        let mut are_copies = vec![true; self.points.count()];
        let mut counts = vec![0; self.points.count()];
        let mut first_rows = vec![None; self.points.count()];
        for (row, &site) in self.sites.iter().enumerate() {
            let first_row = *first_rows[site].get_or_insert(row);
            counts[site] += 1;
            are_copies[site] &=
                counts[site] <= max_copies && targets.row(first_row) == targets.row(row);
        }
        are_copies
    }

    /// Makes an error that names a site name that site's first row in the dataset instead.
    pub fn blame(&self, error: impl Into<EstimatorError>) -> EstimatorError {
        error
            .into()
            .map_row(|site| self.first_rows.get(site).copied().unwrap_or(site))
    }
}

/// The usual check of [`TrainingRows`]: the records are finite and in the domain of `kernel`.
pub fn check_for_kernel<F: Real>(
    kernel: &impl Kernel<F>,
) -> impl FnOnce(ArrayView2<F>) -> Result<(), KernelError> {
    |records| points::check_for(kernel, records, None)
}

/// Targets of one axis or two, as a matrix with a column for each target.
#[doc(hidden)]
pub fn as_columns<F, I: Dimension>(targets: ArrayView<'_, F, I>) -> ArrayView2<'_, F> {
    let mut targets = targets.into_dyn();
    if targets.ndim() == 1 {
        targets = targets.insert_axis(Axis(1));
    }
    targets
        .into_dimensionality()
        .expect("linfa's targets have one or two axes")
}

/// A matrix with a point in each row, which is borrowed from the dataset where it can be.
///
/// Unlike ndarray's `CowArray`, it can stand in where a shorter lifetime is expected.
pub struct Points<'a, F: Clone> {
    entries: Cow<'a, [F]>,
    shape: (usize, usize),
}

impl<'a, F: Real> Points<'a, F> {
    /// The rows of `matrix` at strictly rising indices, without a copy if that is all of them.
    pub fn select(matrix: ArrayView2<'a, F>, rows: &[usize]) -> Self {
        match matrix.to_slice() {
            Some(entries) if rows.len() == matrix.nrows() => Self {
                entries: entries.into(),
                shape: matrix.dim(),
            },
            _ => Self::owned(points::select(matrix, rows)),
        }
    }

    /// The rows of a freshly made matrix, which must be in standard layout.
    pub fn owned(matrix: Array2<F>) -> Self {
        assert!(matrix.is_standard_layout());
        let shape = matrix.dim();
        let (entries, _) = matrix.into_raw_vec_and_offset();
        Self {
            entries: entries.into(),
            shape,
        }
    }

    /// The points, one in each row.
    pub fn view(&self) -> ArrayView2<'_, F> {
        ArrayView2::from_shape(self.shape, &self.entries).expect("whole rows were taken")
    }

    /// The memory that the points take beyond the dataset's own, which is 0 if they are borrowed.
    pub fn copied_bytes(&self) -> u64 {
        match &self.entries {
            Cow::Borrowed(_) => 0,
            Cow::Owned(entries) => size_of_val(entries.as_slice()) as u64,
        }
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.view().nrows()
    }
}
