//! Tunes whatever has no closed form, by successive halving on a grid (Jamieson and Talwalkar, 2016,
//! "Non-stochastic best arm identification and hyperparameter optimization").

use std::collections::{HashMap, HashSet};

use linfa::dataset::{DatasetBase, TargetDim};
use linfa::traits::Fit;
use mercer_compose::pinball;
use mercer_compose::{Folds, Loss, Score, ScoreLoss, Search, squared_error};
use mercer_core::ClassWeights;
use mercer_estimator::EstimatorError;
use mercer_kernels::{AnyKernel, BandwidthRange, Linear};
use mercer_table::Scale;
use ndarray::{Array, Array1, Array2, ArrayView, ArrayView2};

use super::targets::{Targets, Training};
use super::trend;
use crate::basis::BasisChoice;
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::event::{AutoEvent, ValidationError};
use crate::job::{Job, ModelKind};
use crate::kernel::with_sigma;
use crate::learner::Common;
use crate::settings::{Hyperparameters, Settings};

/// The most rows that are cross-validated.
const MOST_ROWS: usize = 6000;

/// Below this many rows there are five folds, and from it on three.
const MANY_ROWS: usize = 1000;

const MOST_BANDWIDTHS: usize = 9;
const DEFAULT_EPOCHS: usize = 10;

// Each list runs from the smoothest fit to the roughest, and the first within noise of the best wins.
const COSTS: [f64; 4] = [0.1, 1.0, 10.0, 100.0];
const PENALTIES: [f64; 5] = [10.0, 1.0, 0.1, 0.01, 0.001];
const RIDGE_PENALTIES: [f64; 7] = [100.0, 10.0, 1.0, 0.1, 0.01, 0.001, 0.0001];
const NEIGHBORS: [usize; 7] = [63, 31, 15, 9, 5, 3, 1];

/// With a linear term in the kernel, a greater cost makes the solver many times slower.
const MOST_COST_WITH_TREND: f64 = 10.0;

pub(super) fn search(
    job: &Job,
    common: &Common,
    kernels: &[AnyKernel],
    training: &Training,
) -> Result<Settings, AutoError> {
    let records = training.records.view();
    let learner = |common: &Common, settings: &Settings| common.learner(settings.clone());
    match &training.targets {
        Targets::Quantities(values) => {
            let unit = training.deviation(values, 0);
            let grid = grid(job, kernels, training, unit)?;
            let data =
                DatasetBase::new(records, values.column(0)).with_weights(training.weights.clone());
            // In the target's own unit, so that no square overflows.
            let quantile = (job.model() == ModelKind::Quantile).then(|| quantile_of(job));
            let loss = |predicted: &f64, known: &f64| match quantile {
                Some(quantile) => pinball(quantile)(predicted, known) / unit,
                None => ((predicted - known) / unit).powi(2),
            };
            let folds = folds(job, training, Folds::shuffled);
            let mut winner = best_of(grid, learner, common, &data, folds.clone(), loss)?;
            let cost_unit = unit / training.mean_weight();
            if let Some(rival) = with_trend(job, common, &winner.settings, cost_unit) {
                // A line is the smoother account of a trend, so it goes first.
                winner = best_of(
                    vec![rival, winner.settings],
                    learner,
                    common,
                    &data,
                    folds,
                    loss,
                )?;
            }
            Ok(winner.announce(common, |score| {
                let mean = score.loss.as_ref().ok()?;
                Some(match quantile {
                    Some(_) => ValidationError::Pinball(mean * unit),
                    None => ValidationError::Rmse(mean.sqrt() * unit),
                })
            }))
        }
        Targets::Labels(labels) => {
            let grid = grid(job, kernels, training, 1.0)?;
            if grid.len() > 1 && !can_hold_out(records, labels) {
                let settings = untuned(job, kernels, training)?;
                common
                    .options
                    .observer
                    .emit(AutoEvent::Untuned(settings.clone()));
                return Ok(settings);
            }
            let data =
                DatasetBase::new(records, labels.view()).with_weights(training.weights.clone());
            let class_weights = match &common.class_weights {
                // The balance is that of all the rows, and not of each fold.
                ClassWeights::Balanced => ClassWeights::Given(
                    ClassWeights::Balanced.factors(&data)?.into_iter().collect(),
                ),
                others => others.clone(),
            };
            let loss = match job.model() {
                ModelKind::Logistic => ScoreLoss::log(),
                ModelKind::Knn => ScoreLoss::brier(),
                _ => ScoreLoss::softmax_log(),
            };
            let loss = loss.class_weights(class_weights);
            let folds = folds(job, training, Folds::stratified);
            let winner = best_of(grid, learner, common, &data, folds, loss)?;
            Ok(winner.announce(common, |score| {
                score.error_rate.map(ValidationError::ErrorRate)
            }))
        }
    }
}

/// Tunes a ridge on dependent rows, where leaving out one row at a time would let the others give it away.
pub(super) fn search_ridge(
    job: &Job,
    common: &Common,
    kernels: &[AnyKernel],
    training: &Training,
) -> Result<Settings, AutoError> {
    let data = training.for_ridge(&common.class_weights)?;
    let mut grid = grid(job, kernels, training, 1.0)?;
    if matches!(training.dependence, Dependence::Time(_))
        && trend::is_allowed(job, common, training)
    {
        let with_trend = |settings: &Settings| Settings {
            kernel: (settings.kernel.clone() + Linear::new()).into(),
            ..settings.clone()
        };
        let rivals: Vec<_> = grid.iter().map(with_trend).collect();
        grid.extend(rivals);
    }
    let ridge = |common: &Common, settings: &Settings| {
        let Hyperparameters::Ridge { lambda } = settings.hyperparameters else {
            unreachable!("the grid is that of a ridge")
        };
        common.ridge(&settings.kernel, lambda)
    };
    let winner = best_of(
        grid,
        ridge,
        common,
        &data.dataset.view(),
        folds(job, training, Folds::shuffled),
        squared_error,
    )?;
    Ok(winner.announce(common, |score| {
        Some(data.error(&training.targets, *score.loss.as_ref().ok()?))
    }))
}

/// The folds that respect the dependence of the rows, or else those that `independent` makes.
fn folds(job: &Job, training: &Training, independent: fn(usize) -> Folds) -> Folds {
    let count = if training.records.nrows() < MANY_ROWS {
        5
    } else {
        3
    };
    training
        .dependence
        .folds(count, job.seed)
        .unwrap_or_else(|| independent(count).seed(job.seed))
}

/// Every setting of what the job leaves open, the smoothest first. `unit` is the size of the targets.
fn grid(
    job: &Job,
    kernels: &[AnyKernel],
    training: &Training,
    unit: f64,
) -> Result<Vec<Settings>, AutoError> {
    let candidates = hyperparameters(job, training, unit);
    let mut grid = Vec::new();
    for kernel in kernels {
        for kernel in bandwidths(job, kernel, training)? {
            let settings_of = |&hyperparameters| Settings {
                kernel: kernel.clone(),
                hyperparameters,
            };
            grid.extend(candidates.iter().map(settings_of));
        }
    }
    Ok(grid)
}

fn hyperparameters(job: &Job, training: &Training, unit: f64) -> Vec<Hyperparameters> {
    // The lists are for weights of 1, and a fit depends on C times the weights, or on λ over them.
    let mean_weight = training.mean_weight();
    let costs = given_or(job.c, COSTS.map(|c| c * unit / mean_weight));
    let penalties = given_or(job.lambda, PENALTIES.map(|lambda| lambda * mean_weight));
    match job.model() {
        ModelKind::Ridge => given_or(
            job.lambda,
            RIDGE_PENALTIES.map(|lambda| lambda * mean_weight),
        )
        .map(|lambda| Hyperparameters::Ridge { lambda })
        .collect(),
        ModelKind::Auto | ModelKind::Gp | ModelKind::OneClass => unreachable!("these have no grid"),
        ModelKind::Quantile => costs
            .map(|c| Hyperparameters::Quantile {
                c,
                quantile: quantile_of(job),
            })
            .collect(),
        ModelKind::Logistic => penalties
            .map(|lambda| Hyperparameters::Logistic { lambda })
            .collect(),
        ModelKind::Svm => costs.map(|c| Hyperparameters::Svm { c }).collect(),
        ModelKind::Svr => {
            let epsilon = job.epsilon.unwrap_or(0.1 * unit);
            costs.map(|c| Hyperparameters::Svr { c, epsilon }).collect()
        }
        ModelKind::Perceptron => vec![Hyperparameters::Perceptron {
            epochs: job.epochs.unwrap_or(DEFAULT_EPOCHS),
        }],
        ModelKind::Knn => {
            // Neighbours are counted by their weight.
            let rows = training.weights.len();
            let counts = NEIGHBORS
                .into_iter()
                .filter(|&count| count == 1 || 3 * count <= rows)
                .map(|count| (count as f64 * mean_weight).round() as usize);
            given_or(job.neighbors, counts)
                .map(|neighbors| Hyperparameters::Knn { neighbors })
                .collect()
        }
    }
}

fn quantile_of(job: &Job) -> f64 {
    job.quantile.unwrap_or(0.5)
}

fn given_or<T>(given: Option<T>, candidates: impl IntoIterator<Item = T>) -> std::vec::IntoIter<T> {
    match given {
        Some(value) => vec![value].into_iter(),
        None => candidates.into_iter().collect::<Vec<_>>().into_iter(),
    }
}

/// The bandwidths to try, unless σ is given or does not matter, as it does not to which rows are nearest.
fn range_to_search(
    job: &Job,
    kernel: &AnyKernel,
    training: &Training,
) -> Result<Option<BandwidthRange>, AutoError> {
    if !job.kernel.leaves_sigma_open() || job.model() == ModelKind::Knn {
        return Ok(None);
    }
    Ok(Some(BandwidthRange::of(kernel, &training.records)?))
}

/// The kernel at bandwidths that halve from one step inside the range's widest to its narrowest.
fn bandwidths(
    job: &Job,
    kernel: &AnyKernel,
    training: &Training,
) -> Result<Vec<AnyKernel>, AutoError> {
    let Some(range) = range_to_search(job, kernel, training)? else {
        return Ok(vec![kernel.clone()]);
    };
    let sigmas = std::iter::successors(Some(range.widest / 2.0), |sigma| Some(sigma / 2.0));
    Ok(sigmas
        .take_while(|&sigma| sigma > range.narrowest / 2.0)
        .take(MOST_BANDWIDTHS)
        .map(|sigma| with_sigma(kernel, sigma))
        .collect())
}

/// Settings for rows that cannot be held out. The least penalty lets a class of one row be fitted at
/// all, and a kernel as wide as the median distance lets that row speak for its surroundings.
fn untuned(job: &Job, kernels: &[AnyKernel], training: &Training) -> Result<Settings, AutoError> {
    let kernel = match range_to_search(job, &kernels[0], training)? {
        Some(range) => with_sigma(&kernels[0], range.median),
        None => kernels[0].clone(),
    };
    let least_penalised = hyperparameters(job, training, 1.0)
        .pop()
        .expect("there is at least one candidate");
    Ok(Settings {
        kernel,
        hyperparameters: least_penalised,
    })
}

/// Whether every fold would leave two classes to train on.
fn can_hold_out(records: ArrayView2<f64>, labels: &Array1<String>) -> bool {
    let mut first_records = HashMap::new();
    let mut varied = HashSet::new();
    for (record, label) in records.outer_iter().zip(labels) {
        if *first_records.entry(label).or_insert(record) != record {
            varied.insert(label);
        }
    }
    varied.len() >= 2
}

/// The same settings with a linear term in the kernel, if the job leaves an SVR's kernel open. A
/// Gaussian kernel that is narrow enough for the detail falls back to the mean beyond the rows.
fn with_trend(job: &Job, common: &Common, settings: &Settings, cost_unit: f64) -> Option<Settings> {
    let Hyperparameters::Svr { c, epsilon } = settings.hyperparameters else {
        return None;
    };
    let is_kernel_open = job.kernel.is_unnamed() && !job.learn_metric;
    let takes_any_kernel = matches!(common.basis, BasisChoice::Exact | BasisChoice::Nystroem(_));
    // In the columns' own units, the linear term could outweigh the other by any factor.
    let is_standardised = job.columns.scale == Scale::Standardised && !job.no_intercept;
    if !is_kernel_open || !takes_any_kernel || !is_standardised {
        return None;
    }
    Some(Settings {
        kernel: (settings.kernel.clone() + Linear::new()).into(),
        hyperparameters: Hyperparameters::Svr {
            c: job.c.unwrap_or(c.min(MOST_COST_WITH_TREND * cost_unit)),
            epsilon,
        },
    })
}

/// The settings that a search chose.
struct Winner {
    settings: Settings,
    /// `None` if there was nothing to choose among.
    score: Option<Score>,
}

impl Winner {
    /// Tells the observer of the settings. `error_of` gives the error that is reported for a score.
    fn announce(
        self,
        common: &Common,
        error_of: impl Fn(&Score) -> Option<ValidationError>,
    ) -> Settings {
        let settings = self.settings.clone();
        let error = self.score.as_ref().and_then(error_of);
        common.options.observer.emit(match (error, self.score) {
            (Some(error), Some(score)) => AutoEvent::Chose {
                settings,
                error,
                rows: score.rows,
            },
            _ => AutoEvent::Using(settings),
        });
        self.settings
    }
}

/// The smoothest settings whose loss is within noise of the least.
fn best_of<T, I, P>(
    mut grid: Vec<Settings>,
    estimator: impl Fn(&Common, &Settings) -> P,
    common: &Common,
    data: &DatasetBase<ArrayView2<f64>, ArrayView<T, I>>,
    folds: Folds,
    loss: impl Loss<f64, P::Object, T, I> + Sync,
) -> Result<Winner, AutoError>
where
    T: Clone + PartialEq + Sync,
    I: TargetDim,
    P: Fit<Array2<f64>, Array<T, I>, EstimatorError> + Clone + Sync,
{
    let observer = &common.options.observer;
    if grid.len() == 1 {
        return Ok(Winner {
            settings: grid.remove(0),
            score: None,
        });
    }
    let shared = common.side_by_side();
    let learners = grid.iter().map(|settings| estimator(&shared, settings));
    let search = Search::params(learners, loss)
        .folds(folds)
        .halving()
        .prefer_earlier()
        .max_rows(MOST_ROWS)
        .observer(observer.clone());
    let (_, choice) = search.choose(data)?;

    for score in choice.scores {
        if let Err(cause) = score.loss {
            observer.emit(AutoEvent::PassedOver {
                settings: grid[score.candidate].clone(),
                cause,
            });
        }
    }
    Ok(Winner {
        settings: grid.swap_remove(choice.best.candidate),
        score: Some(choice.best),
    })
}
