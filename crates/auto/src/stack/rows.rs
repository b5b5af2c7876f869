//! The training rows as the members take them: in `f32`, and merged by their records.

use linfa::dataset::{Dataset, DatasetBase, DatasetView};
use mercer_core::Labelled;
use mercer_core::dataset::check_records;
use mercer_estimator::{EstimatorError, TrainingRows};
use mercer_kernels::{Budget, points};
use ndarray::{ArcArray2, Array1, Array2, ArrayView1, ArrayView2, Axis, Ix1, Ix2};

use super::blend::{ClassBlend, QuantityBlend};

/// The distinct records, which are called sites, with the rows at each.
#[derive(Clone)]
pub(super) struct Rows {
    pub(super) points: ArcArray2<f32>,
    /// The total weight of each site. The rows' weights are scaled to a mean of 1.
    pub(super) site_weights: Array1<f64>,
    /// The mean targets of each site.
    pub(super) site_targets: Array2<f64>,
    /// For each site, whether its rows are copies of one row, and so are left out together.
    pub(super) are_copies: Vec<bool>,
    /// The number of each row in the dataset.
    pub(super) numbers: Vec<usize>,
    /// The site of each row.
    pub(super) sites: Vec<usize>,
    pub(super) weights: Array1<f64>,
    pub(super) targets: Array2<f32>,
}

impl Rows {
    /// The rows of a regression for each kind of member, with their targets as that kind fits them.
    pub(super) fn of_quantities(
        data: &DatasetView<f64, f64, Ix1>,
        blend: &QuantityBlend,
        budget: Budget,
    ) -> Result<[Self; 2], EstimatorError> {
        let standardised = |kind: usize| {
            let targets = data
                .targets
                .mapv(|target| blend.scalings[kind].standardised(target) as f32);
            targets.insert_axis(Axis(1))
        };
        let first = Self::new(
            data.records.view(),
            standardised(0).view(),
            data.weights.view(),
            budget,
        )?;
        let mut second = first.clone();
        second.set_targets(
            points::select(standardised(1).view(), &first.numbers),
            budget,
        )?;
        Ok([first, second])
    }

    /// The rows with an indicator for each of the blend's outputs. A row of no class has no weight.
    pub(super) fn of_classes(
        records: ArrayView2<f64>,
        labelled: &Labelled,
        blend: &ClassBlend,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let first_class = blend.class_count() - blend.output_count();
        let mut indicators = budget.zeros(records.nrows(), blend.output_count())?;
        let mut weights = Array1::zeros(records.nrows());
        for (place, &row) in labelled.rows.iter().enumerate() {
            weights[row] = labelled.weights[place] as f32;
            if let Some(output) = labelled.classes[place].checked_sub(first_class) {
                indicators[[row, output]] = 1.0;
            }
        }
        Self::new(records, indicators.view(), weights.view(), budget)
    }

    fn new(
        records: ArrayView2<f64>,
        targets: ArrayView2<f32>,
        weights: ArrayView1<f32>,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let mut narrowed = budget.zeros(records.nrows(), records.ncols())?;
        narrowed.zip_mut_with(&records, |narrow, &value| *narrow = value as f32);
        let dataset = DatasetBase::new(narrowed, targets).with_weights(weights.to_owned());
        let (rows, targets) =
            TrainingRows::regression(&dataset, |records| Ok(check_records(records, None)?))?;

        let mean_weight = rows.weights.iter().sum::<f64>() / rows.weights.len() as f64;
        let weights = &ndarray::aview1(&rows.weights) / mean_weight;
        let site_weights = rows.site_weights() / mean_weight;
        let mut merged = Self {
            points: rows.points.view().to_shared(),
            are_copies: rows.copied_sites(targets.view()),
            site_weights,
            site_targets: Array2::zeros((0, 0)),
            numbers: rows.rows,
            sites: rows.sites,
            weights,
            targets: Array2::zeros((0, 0)),
        };
        merged.set_targets(targets, budget)?;
        Ok(merged)
    }

    fn set_targets(&mut self, targets: Array2<f32>, budget: Budget) -> Result<(), EstimatorError> {
        self.site_targets = budget.zeros(self.site_count(), targets.ncols())?;
        for (row, &site) in self.sites.iter().enumerate() {
            let share = self.weights[row] / self.site_weights[site];
            self.site_targets
                .row_mut(site)
                .zip_mut_with(&targets.row(row), |mean, &target| {
                    *mean += share * f64::from(target)
                });
        }
        self.targets = targets;
        Ok(())
    }

    pub(super) fn site_count(&self) -> usize {
        self.points.nrows()
    }

    /// The rows whose sites are marked.
    pub(super) fn at_sites(&self, is_marked: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.sites.len())
            .filter(|&row| is_marked(self.sites[row]))
            .collect()
    }

    /// The numbers that some of the rows have in the dataset.
    pub(super) fn numbers_of(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.numbers[row]).collect()
    }

    /// Some of the rows, merged anew.
    pub(super) fn subset(&self, rows: &[usize], budget: Budget) -> Result<Self, EstimatorError> {
        let data = self.dataset(rows);
        Self::new(
            data.records.mapv(f64::from).view(),
            data.targets.view(),
            data.weights.view(),
            budget,
        )
    }

    pub(super) fn dataset(&self, rows: &[usize]) -> Dataset<f32, f32, Ix2> {
        let sites: Vec<_> = rows.iter().map(|&row| self.sites[row]).collect();
        let weights = self
            .weights
            .select(Axis(0), rows)
            .mapv(|weight| weight as f32);
        Dataset::new(
            points::select(self.points.view(), &sites),
            points::select(self.targets.view(), rows),
        )
        .with_weights(weights)
    }
}

/// Up to `most` of these rows, at random.
pub(super) fn sample_of(rows: &[usize], most: usize, seed: u64) -> Vec<usize> {
    points::sample(rows.len(), most, seed)
        .into_iter()
        .map(|place| rows[place])
        .collect()
}
