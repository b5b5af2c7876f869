//! The training rows merged by their records, with what the objectives need to know of each row.

use mercer_core::CoreError;
use mercer_estimator::{EstimatorError, Intercept, TrainingRows};
use mercer_kernels::Real;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::objective::Objective;
use crate::params::{KernelLearningValidParams, TargetUnits};

/// The distinct records of a dataset. Its targets are centred if there is an intercept, and scaled.
pub(crate) struct Sites<'a, F: Real> {
    pub(crate) rows: TrainingRows<'a, F>,
    pub(crate) intercept: Intercept,
    /// The total weight of each site.
    pub(crate) weights: Array1<f64>,
    /// The mean weight of an observation.
    pub(crate) mean_weight: f64,
    /// The mean targets of each site.
    pub(crate) means: Array2<f64>,
    /// The number of targets that are not constant. A constant one says nothing of the kernel.
    pub(crate) varied_targets: usize,
    /// What each target was divided by.
    pub(crate) units: Array1<f64>,
    /// The group of each site, which is that of its first row, if groups are left out whole.
    pub(crate) groups: Option<Vec<usize>>,
    /// The rows of each site that has several observations. Copies of one row are one observation.
    repeated_rows: Vec<Vec<usize>>,
    /// The targets of each row, less the mean of its site.
    deviations: Array2<f64>,
    zeros: Array1<f64>,
}

/// One measurement of the targets at a site.
pub(crate) struct Observation<'a> {
    pub(crate) weight: f64,
    /// Its targets less the mean of its site.
    pub(crate) deviations: ArrayView1<'a, f64>,
}

impl<'a, F: Real> Sites<'a, F> {
    pub(crate) fn new<K>(
        rows: TrainingRows<'a, F>,
        targets: ArrayView2<F>,
        params: &KernelLearningValidParams<F, K>,
    ) -> Result<Self, EstimatorError> {
        let count = rows.points.count();
        if count < 2 {
            return Err(EstimatorError::TooFewRows(count));
        }
        let groups: Option<Vec<_>> = params
            .groups()
            .map(|groups| rows.first_rows.iter().map(|&row| groups[row]).collect());
        if groups
            .as_ref()
            .is_some_and(|groups| groups.iter().all(|&group| group == groups[0]))
        {
            return Err(CoreError::Unsuited(
                "the distinct rows are all in one group, so none can be left out",
            )
            .into());
        }
        let mut values = targets.mapv(F::widen);
        let units = if params.objective() == Objective::Probit {
            check_indicators(&values)?;
            Array1::ones(values.ncols())
        } else {
            standardise(&mut values, ndarray::aview1(&rows.weights), params)?
        };

        let mut weights = rows.site_weights();
        let are_few_copies = rows.copied_sites(targets);
        let are_copies = copied_sites(&rows, targets, &are_few_copies);
        let mut means = Array2::zeros((count, values.ncols()));
        let mut repeated_rows = vec![Vec::new(); count];
        for (row, &site) in rows.sites.iter().enumerate() {
            means
                .row_mut(site)
                .scaled_add(rows.weights[row] / weights[site], &values.row(row));
            if !are_copies[site] {
                repeated_rows[site].push(row);
            }
        }
        // Many copies are no more precise than one of them.
        for (row, &site) in rows.sites.iter().enumerate() {
            if are_copies[site] && !are_few_copies[site] {
                weights[site] = rows.weights[row];
            }
        }
        for (mut row, &site) in values.rows_mut().into_iter().zip(&rows.sites) {
            row -= &means.row(site);
        }
        let observations: usize = repeated_rows.iter().map(|rows| rows.len().max(1)).sum();
        let varies = |target: usize| {
            means
                .column(target)
                .iter()
                .chain(values.column(target))
                .any(|&value| value != 0.0)
        };
        Ok(Self {
            varied_targets: (0..units.len()).filter(|&target| varies(target)).count(),
            intercept: Intercept::free_if(params.intercept()),
            mean_weight: weights.sum() / observations as f64,
            zeros: Array1::zeros(units.len()),
            rows,
            weights,
            means,
            units,
            groups,
            repeated_rows,
            deviations: values,
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.weights.len()
    }

    pub(crate) fn points(&self) -> ArrayView2<'_, F> {
        self.rows.points.view()
    }

    /// Whether the site has several observations.
    pub(crate) fn is_repeated(&self, site: usize) -> bool {
        !self.repeated_rows[site].is_empty()
    }

    pub(crate) fn observations(&self, site: usize) -> impl Iterator<Item = Observation<'_>> {
        let rows = &self.repeated_rows[site];
        (0..rows.len().max(1)).map(move |place| match rows.get(place) {
            Some(&row) => Observation {
                weight: self.rows.weights[row],
                deviations: self.deviations.row(row),
            },
            None => Observation {
                weight: self.weights[site],
                deviations: self.zeros.view(),
            },
        })
    }
}

/// For each site, whether its rows are copies of one row.
///
/// Many equal rows at most sites mean that there is no noise. At a few sites they cannot mean that, and
/// however many they are, they must not outvote the noise that the other sites show.
fn copied_sites<F: Real>(
    rows: &TrainingRows<F>,
    targets: ArrayView2<F>,
    are_few_copies: &[bool],
) -> Vec<bool> {
    let mut first_rows = vec![None; are_few_copies.len()];
    let mut are_equal = vec![true; are_few_copies.len()];
    for (row, &site) in rows.sites.iter().enumerate() {
        let first_row = *first_rows[site].get_or_insert(row);
        are_equal[site] &= targets.row(first_row) == targets.row(row);
    }
    let with_many = are_equal
        .iter()
        .zip(are_few_copies)
        .filter(|&(&equal, &few)| equal && !few)
        .count();
    if 2 * with_many > are_equal.len() {
        are_few_copies.to_vec()
    } else {
        are_equal
    }
}

fn check_indicators(values: &Array2<f64>) -> Result<(), CoreError> {
    for &value in values {
        CoreError::require(
            (0.0..=1.0).contains(&value),
            "a target of the probit objective",
            value,
            "from 0 to 1",
        )?;
    }
    Ok(())
}

/// Centres the targets if there is an intercept, divides them by their units, and returns those.
fn standardise<F, K>(
    values: &mut Array2<f64>,
    weights: ArrayView1<f64>,
    params: &KernelLearningValidParams<F, K>,
) -> Result<Array1<f64>, EstimatorError> {
    if params.intercept() {
        // Measured from the first row, so that a constant becomes exactly 0.
        *values -= &values.row(0).to_owned();
        *values -= &(&weights / weights.sum()).dot(values);
    }
    let units = match params.amplitude() {
        Some(amplitude) => Array1::from_elem(values.ncols(), amplitude),
        None => sizes(values, weights, params.target_units()),
    };
    *values /= &units;
    if !values.iter().all(|value| value.powi(2).is_finite()) {
        return Err(EstimatorError::Overflow);
    }
    Ok(units)
}

/// The weighted root mean square of each column, or of all, and 1 where that is 0.
fn sizes(values: &Array2<f64>, weights: ArrayView1<f64>, units: TargetUnits) -> Array1<f64> {
    // Dividing by the largest value first keeps the squares in range.
    let largest = values.fold_axis(Axis(0), f64::MIN_POSITIVE, |largest, value| {
        largest.max(value.abs())
    });
    let mut sizes = (&weights / weights.sum())
        .dot(&(values / &largest).pow2())
        .sqrt()
        * largest;
    if units == TargetUnits::Common {
        sizes.fill(sizes.fold(0.0, |greatest, &size| size.max(greatest)));
    }
    sizes.mapv(|size| if size.is_normal() { size } else { 1.0 })
}
