//! The rounds of metric learning. Each is one run of kernel learning, whose map is then judged on
//! held-out rows.

use std::collections::HashMap;

use linfa::dataset::{AsTargets, Dataset, DatasetBase};
use linfa::traits::Fit;
use mercer_core::{CoreError, ErrorExt, Observer, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Kernel, Real, points};
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, Axis, Data, Ix2, s};

use super::gradients::gradient_outer_product;
use super::learning::{Stage, learn_map};
use super::model::{LearnedMetric, multiply_rows};
use super::params::{LearnedMetricValidParams, MetricShape};
use super::squash::{ColumnMap, map_columns};
use crate::model::KernelRidge;
use crate::training_set::TrainingSet;
use crate::tuner::gradient::Setting;
use crate::tuner::params::RidgeValidTuner;

const MIN_ROWS: usize = 20;
const MAX_COLUMNS: usize = 1000;
/// The most distinct rows to fit to, by default.
const FITTED_ROWS: usize = 5000;
/// The most distinct rows to hold out.
const HELD_OUT_ROWS: usize = 4000;
/// The rows on which the ridge is tuned for a map.
const TUNING_ROWS: usize = 800;
/// With more columns than this, a matrix has too many entries to be worth trying unasked.
const MAX_COLUMNS_TO_MIX: usize = 200;

/// A round that gains less than this share of the error is the last.
const MIN_GAIN: f64 = 0.05;
/// The standard errors by which the last map must beat the first. It is the best of many tries.
const MIN_STANDARD_ERRORS: f64 = 2.5;

/// The rows at which gradients are taken, times the square of the number of columns. Each row costs
/// two predictions for each column.
const GRADIENT_WORK: usize = 4_000_000;
const MIN_GRADIENT_ROWS: usize = 100;
const MAX_GRADIENT_ROWS: usize = 1000;
/// The step of the central differences, as a share of σ or of the spread of the rows.
const DIFFERENCE_STEP: f64 = 0.05;

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for LearnedMetricValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsTargets<Elem = F>,
{
    type Object = LearnedMetric;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<LearnedMetric, EstimatorError> {
        let training = TrainingSet::for_kernel(dataset, self.tuner().ridge().kernel())?;
        check_size(&training)?;
        Learner::new(self, &training).learn()
    }
}

fn check_size<F: Real>(training: &TrainingSet<F>) -> Result<(), CoreError> {
    let (sites, columns) = training.points().dim();
    CoreError::require(
        sites >= MIN_ROWS,
        "the number of distinct rows",
        sites as f64,
        "at least 20 to learn a metric",
    )?;
    CoreError::require(
        columns <= MAX_COLUMNS,
        "the number of columns",
        columns as f64,
        "at most 1,000 to learn a metric",
    )
}

/// A map of each column, and then a matrix.
#[derive(Clone)]
struct RowMap {
    columns: Vec<ColumnMap>,
    matrix: Array2<f64>,
}

/// A map of the rows, with a ridge that was fitted to the mapped rows and judged on others.
struct Candidate<F: Real, K, B: Basis<F, K>> {
    map: RowMap,
    setting: Setting<K>,
    model: KernelRidge<F, K, B, Ix2>,
    /// Each held-out row's part of the mean squared error.
    losses: Array1<f64>,
}

impl<F: Real, K, B: Basis<F, K>> Candidate<F, K, B> {
    fn error(&self) -> f64 {
        self.losses.sum()
    }

    /// Whether it beats `rival` on the held-out rows by more than chance would.
    fn is_surely_better_than(&self, rival: &Self) -> bool {
        // Roots are compared, since one wild row would otherwise be all the variance.
        let gains = rival.losses.sqrt() - self.losses.sqrt();
        let standard_error = gains.std(1.0) * (gains.len() as f64).sqrt();
        gains.sum() > MIN_STANDARD_ERRORS * standard_error
    }
}

/// Some rows of the training set, with targets of about unit size.
struct Subset<F> {
    records: Array2<f64>,
    targets: Array2<F>,
    weights: Array1<f32>,
}

impl<F: Real> Subset<F> {
    /// The rows at these sites, in the order of the sites, so that the first few are a fair sample.
    fn new(training: &TrainingSet<F>, sites: &[usize], unit: f64) -> Self {
        let site_of = |row: usize| training.rows.sites[row];
        let positions: HashMap<usize, usize> = sites.iter().copied().zip(0..).collect();
        let mut rows = training.rows_at(sites);
        rows.sort_by_key(|&row| positions[&site_of(row)]);

        let row_sites: Vec<_> = rows.iter().map(|&row| site_of(row)).collect();
        let targets = points::select(training.targets.view(), &rows);
        Self {
            records: points::select(training.points(), &row_sites).mapv(F::widen),
            targets: targets.mapv(|target| F::cast(target.widen() / unit)),
            weights: rows
                .iter()
                .map(|&row| training.rows.weights[row] as f32)
                .collect(),
        }
    }

    /// The records after the map of each column, and before the matrix.
    fn before_matrix(&self, map: &RowMap) -> Array2<f64> {
        map_columns(&map.columns, self.records.view())
    }

    fn mapped_by(&self, map: &RowMap) -> Dataset<F, F, Ix2> {
        let records = multiply_rows(&self.before_matrix(map), &map.matrix);
        Dataset::new(records, self.targets.clone()).with_weights(self.weights.clone())
    }

    fn map_for_each_column(&self, choose: fn(ArrayView1<f64>) -> ColumnMap) -> Vec<ColumnMap> {
        self.records.columns().into_iter().map(choose).collect()
    }
}

struct Learner<'a, F, K, B> {
    params: &'a LearnedMetricValidParams<F, K, B>,
    fitted: Subset<F>,
    held_out: Subset<F>,
    /// What the targets of both subsets were divided by.
    unit: f64,
}

impl<'a, F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> Learner<'a, F, K, B> {
    fn new(params: &'a LearnedMetricValidParams<F, K, B>, training: &TrainingSet<F>) -> Self {
        let tuner = params.tuner();
        let sites = training.site_count();
        let three_quarters = sites - sites / 4;
        let fitted_count = tuner.max_rows.unwrap_or(FITTED_ROWS).min(three_quarters);
        let chosen = points::sample(sites, fitted_count + HELD_OUT_ROWS, tuner.seed);
        let (fitted, held_out) = chosen.split_at(fitted_count);

        let unit = training.targets.fold(f64::MIN_POSITIVE, |unit, target| {
            unit.max(target.widen().abs())
        });
        Self {
            params,
            fitted: Subset::new(training, fitted, unit),
            held_out: Subset::new(training, held_out, unit),
            unit,
        }
    }

    fn tuner(&self) -> &RidgeValidTuner<F, K, B> {
        self.params.tuner()
    }

    fn learn(&self) -> Result<LearnedMetric, EstimatorError> {
        let first = self.first_candidate()?;
        let mut errors = vec![first.error()];
        let mut best = None;

        for round in 0..self.params.rounds() {
            let observer = self.tuner().ridge.observer();
            observer.report("learning the metric", round, None)?;

            let before = best.as_ref().unwrap_or(&first);
            let candidate = match self.next_candidate(before, round) {
                Ok(candidate) => candidate,
                Err(error) if error.is_cancelled() => return Err(error),
                // A kernel that cannot be learned or fitted only ends the rounds.
                Err(_) => break,
            };
            let error = candidate.error();
            let has_gained = error < before.error() * (1.0 - MIN_GAIN);
            errors.push(error);
            if error < before.error() {
                best = Some(candidate);
            }
            let has_new_stage = self.stages(round + 1) != self.stages(round);
            if !has_gained && !has_new_stage {
                break;
            }
        }

        match best {
            Some(best) if best.is_surely_better_than(&first) => self.metric_of(best, &errors),
            _ => self.metric_of(first, &errors[..1]),
        }
    }

    /// What a round learns, in order.
    fn stages(&self, round: usize) -> &'static [Stage] {
        let is_first = round == 0;
        let has_many_columns = self.fitted.records.ncols() > MAX_COLUMNS_TO_MIX;
        match self.params.shape() {
            MetricShape::Diagonal => &[Stage::LengthScales],
            MetricShape::Either if is_first || has_many_columns => &[Stage::LengthScales],
            MetricShape::Full if is_first => &[Stage::LengthScales, Stage::Matrix],
            MetricShape::Either | MetricShape::Full => &[Stage::Matrix],
        }
    }

    /// The identity matrix on centred columns, or on squashed ones if that is allowed and better.
    fn first_candidate(&self) -> Result<Candidate<F, K, B>, EstimatorError> {
        let identity_on = |columns: Vec<ColumnMap>| {
            let matrix = Array2::eye(columns.len());
            self.tuned(RowMap { columns, matrix })
        };
        let centred = identity_on(self.fitted.map_for_each_column(ColumnMap::centred))?;
        if !self.params.squash() {
            return Ok(centred);
        }
        let squashes = self.fitted.map_for_each_column(ColumnMap::squashed);
        if squashes == centred.map.columns {
            return Ok(centred);
        }
        let squashed = identity_on(squashes)?;
        if squashed.error() < centred.error() {
            Ok(squashed)
        } else {
            Ok(centred)
        }
    }

    /// Learns a further map of the rows that `before` has mapped, and judges the two together.
    fn next_candidate(
        &self,
        before: &Candidate<F, K, B>,
        round: usize,
    ) -> Result<Candidate<F, K, B>, EstimatorError> {
        let mut map = before.map.clone();
        let mut setting = before.setting.clone();
        for &stage in self.stages(round) {
            let rows = self.fitted.mapped_by(&map);
            let learned = learn_map(self.tuner(), &setting, &rows, stage, round)?;
            map.matrix = map.matrix.dot(&learned.matrix);
            setting.lambda = learned.lambda;
        }

        // The matrix keeps the total variance, so σ must take over the scale that was learned.
        let rows = self.fitted.before_matrix(&map);
        let mapped_variance = multiply_rows::<f64>(&rows, &map.matrix).pow2().sum();
        let stretch = (rows.pow2().sum() / mapped_variance).sqrt();
        map.matrix *= stretch;
        match self.stretched_kernel(&setting.kernel, stretch, &map) {
            Some(kernel) => self.judged(map, Setting { kernel, ..setting }),
            None => self.tuned(map),
        }
    }

    /// The kernel with its σ times `stretch`. It is `None` if the ridge must be tuned anew, since its
    /// σ cannot change or its basis is not the exact kernel that was learned.
    fn stretched_kernel(&self, kernel: &K, stretch: f64, map: &RowMap) -> Option<K> {
        let tuner = self.tuner();
        if tuner.keep_sigma || !tuner.is_exact_on(self.fitted.mapped_by(map).records.view()) {
            return None;
        }
        kernel.with_bandwidth(kernel.bandwidth()? * stretch)
    }

    /// Tunes the ridge for a map, and judges it.
    fn tuned(&self, map: RowMap) -> Result<Candidate<F, K, B>, EstimatorError> {
        let tuner = RidgeValidTuner {
            max_rows: Some(TUNING_ROWS),
            ..self.tuner().clone()
        };
        let (ridge, choice) = tuner.choose(&self.fitted.mapped_by(&map))?;
        let setting = Setting {
            kernel: ridge.0.kernel,
            lambda: choice.best.lambda,
        };
        self.judged(map, setting)
    }

    /// Fits the ridge to the mapped rows, and measures its errors on those that are held out.
    fn judged(
        &self,
        map: RowMap,
        setting: Setting<K>,
    ) -> Result<Candidate<F, K, B>, EstimatorError> {
        let model = self
            .tuner()
            .ridge_with(setting.kernel.clone(), setting.lambda)
            .observer(Observer::default())
            .fit(&self.fitted.mapped_by(&map))?;

        let held_out = self.held_out.mapped_by(&map);
        let predictions = model.try_predict(&held_out.records)?;
        let squares = (predictions - &held_out.targets).mapv(F::widen).pow2();
        let weights = held_out.weights.mapv(f64::from);
        let total_weight = weights.sum() * squares.ncols() as f64;
        let losses = squares.sum_axis(Axis(1)) * &weights / total_weight;
        if !losses.sum().is_finite() {
            return Err(EstimatorError::Overflow);
        }
        Ok(Candidate {
            map,
            setting,
            model,
            losses,
        })
    }

    fn metric_of(
        &self,
        candidate: Candidate<F, K, B>,
        errors: &[f64],
    ) -> Result<LearnedMetric, EstimatorError> {
        let variances = self
            .fitted
            .before_matrix(&candidate.map)
            .var_axis(Axis(0), 0.0);
        let effects = self.squared_slopes(&candidate)? * variances;
        let in_units = errors.iter().map(|error| error * self.unit * self.unit);
        let roots = errors.iter().map(|error| error.sqrt() * self.unit);
        Ok(LearnedMetric {
            columns: candidate.map.columns,
            matrix: candidate.map.matrix,
            importances: &effects / effects.sum().max(f64::MIN_POSITIVE),
            errors: in_units.collect(),
            rmse: Some(roots.collect()),
        })
    }

    /// The mean squared slope of the candidate's fit along each column before the matrix, up to a
    /// common factor.
    fn squared_slopes(
        &self,
        candidate: &Candidate<F, K, B>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let mapped = self.fitted.mapped_by(&candidate.map);
        let (rows, columns) = mapped.records.dim();
        let affordable_rows = GRADIENT_WORK / (columns * columns);
        let rows = rows.min(affordable_rows.clamp(MIN_GRADIENT_ROWS, MAX_GRADIENT_ROWS));

        let mean_square = mapped.records.mapv(F::widen).pow2().mean().unwrap_or(1.0);
        let spread = mean_square.sqrt();
        let length_scale = match candidate.setting.kernel.bandwidth() {
            Some(sigma) => sigma.min(spread),
            None => spread,
        };

        let after_matrix = gradient_outer_product(
            &candidate.model,
            mapped.records.slice(s![..rows, ..]),
            mapped.weights.slice(s![..rows]),
            DIFFERENCE_STEP * length_scale,
        )?;
        let matrix = &candidate.map.matrix;
        Ok((matrix.dot(&after_matrix) * matrix).sum_axis(Axis(1)))
    }
}
