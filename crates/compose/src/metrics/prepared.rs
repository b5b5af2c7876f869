//! A metric as a function of the rows' weights alone, which is all that a resample changes.

use mercer_core::CoreError;
use ndarray::{Array1, ArrayView1};

use super::evaluation::{Classified, Evaluation, NEEDS_CLASSES, Pairs};
use super::metric::Metric;
use super::ranking::Ranking;
use crate::search::pinball;

pub(super) const ONE_CLASS: CoreError =
    CoreError::Unsuited("the rows are all of one class, so there is nothing to rank them against");

/// A metric with all the work done that does not depend on the weights.
#[derive(Clone)]
pub(crate) struct Prepared {
    metric: Metric,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// The mean of a term for each row.
    Mean(Array1<f64>),
    /// The root mean square of the errors, which are given without their signs.
    RootMeanSquare(Scaled),
    Explained {
        errors: Scaled,
        observed: Scaled,
    },
    /// The mean over the classes of the mean of a term.
    MeanByClass {
        terms: Array1<f64>,
        classes: Vec<usize>,
    },
    /// The mean over the rankings that are defined.
    Ranked(Vec<Ranking>),
}

/// Values as multiples of the largest, so that their squares stay in range.
#[derive(Clone)]
struct Scaled {
    values: Array1<f64>,
    unit: f64,
}

impl Scaled {
    fn new(values: Array1<f64>) -> Self {
        let unit = values.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self {
            values: values / unit,
            unit,
        }
    }

    fn root_mean_square_about(&self, centre: f64, weights: ArrayView1<f64>) -> f64 {
        let squares: f64 = self
            .values
            .iter()
            .zip(weights)
            .map(|(value, weight)| weight * (value - centre).powi(2))
            .sum();
        self.unit * (squares / weights.sum()).sqrt()
    }

    /// Moves each square towards that of `other`, by this share of the way.
    fn blend_squares(&mut self, other: &Self, share: f64) {
        let own = &self.values * (self.unit * (1.0 - share).sqrt());
        let others = &other.values * (other.unit * share.sqrt());
        *self = Self::new(own.iter().zip(&others).map(|(a, b)| a.hypot(*b)).collect());
    }
}

impl Prepared {
    pub(crate) fn of(evaluation: &Evaluation, metric: Metric) -> Result<Self, CoreError> {
        let form = match (metric, &evaluation.pairs, &evaluation.error_bars) {
            (Metric::Coverage, _, Some(bars)) => Form::Mean(bars.hits.clone().into()),
            (Metric::Width, _, Some(bars)) => Form::Mean(bars.widths.clone().into()),
            (Metric::Coverage | Metric::Width, _, None) => {
                return Err(CoreError::Unsuited(
                    "this metric needs intervals or sets of labels",
                ));
            }
            (
                _,
                Pairs::Values {
                    predicted,
                    observed,
                },
                _,
            ) => of_values(metric, predicted, observed)?,
            (_, Pairs::Classes(classified), _) => of_classes(metric, classified)?,
        };
        Ok(Self { metric, form })
    }

    pub(crate) fn metric(&self) -> Metric {
        self.metric
    }

    /// The value when the rows have these weights.
    pub(crate) fn at(&self, weights: &[f64]) -> Result<f64, CoreError> {
        let view = ArrayView1::from(weights);
        let value = match &self.form {
            Form::Mean(terms) => terms.dot(&view) / view.sum(),
            Form::RootMeanSquare(errors) => errors.root_mean_square_about(0.0, view),
            Form::Explained { errors, observed } => {
                let deviation =
                    observed.root_mean_square_about(observed.values.dot(&view) / view.sum(), view);
                // Less than this is the rounding of the mean.
                if deviation <= weights.len() as f64 * f64::EPSILON * observed.unit {
                    return Err(CoreError::Unsuited(
                        "the observed values do not vary, so they have no R²",
                    ));
                }
                1.0 - (errors.root_mean_square_about(0.0, view) / deviation).powi(2)
            }
            Form::MeanByClass { terms, classes } => mean_by_class(terms, classes, weights),
            Form::Ranked(rankings) => {
                let area = if self.metric == Metric::Auc {
                    Ranking::auc
                } else {
                    Ranking::average_precision
                };
                let areas: Array1<f64> = rankings
                    .iter()
                    .filter_map(|ranking| area(ranking, weights))
                    .collect();
                areas.mean().ok_or(ONE_CLASS)?
            }
        };
        if !value.is_finite() {
            return Err(CoreError::Unsuited(
                "the metric overflows; scale the targets down",
            ));
        }
        Ok(value)
    }

    /// Takes in the same metric of other predictions for the same rows, as the last of `count` that weigh alike.
    pub(crate) fn pool(&mut self, other: Self, count: usize) {
        let share = (count as f64).recip();
        match (&mut self.form, other.form) {
            (Form::Mean(own), Form::Mean(terms))
            | (Form::MeanByClass { terms: own, .. }, Form::MeanByClass { terms, .. }) => {
                own.zip_mut_with(&terms, |own, term| *own += share * (term - *own));
            }
            (Form::RootMeanSquare(own), Form::RootMeanSquare(errors))
            | (Form::Explained { errors: own, .. }, Form::Explained { errors, .. }) => {
                own.blend_squares(&errors, share);
            }
            (Form::Ranked(own), Form::Ranked(rankings)) => own.extend(rankings),
            _ => unreachable!("a metric has one form"),
        }
    }
}

fn of_values(
    metric: Metric,
    predicted: &Array1<f64>,
    observed: &Array1<f64>,
) -> Result<Form, CoreError> {
    let errors = (predicted - observed).abs();
    Ok(match metric {
        Metric::Rmse => Form::RootMeanSquare(Scaled::new(errors)),
        Metric::R2 => Form::Explained {
            errors: Scaled::new(errors),
            observed: Scaled::new(observed - observed[0]),
        },
        Metric::Mae => Form::Mean(errors),
        Metric::Pinball(quantile) => {
            CoreError::require(
                (0.0..=1.0).contains(&quantile),
                "the quantile",
                quantile,
                "from 0 to 1",
            )?;
            let loss = pinball(quantile);
            Form::Mean(
                predicted
                    .iter()
                    .zip(observed)
                    .map(|(predicted, observed)| loss(predicted, observed))
                    .collect(),
            )
        }
        _ => return Err(NEEDS_CLASSES),
    })
}

fn of_classes(metric: Metric, classified: &Classified) -> Result<Form, CoreError> {
    let Classified {
        scores,
        predicted,
        observed,
        ..
    } = classified;
    let mistakes = || {
        predicted
            .iter()
            .zip(observed)
            .map(|(predicted, observed)| f64::from(predicted != observed))
            .collect()
    };
    let by_probabilities = |term: fn(ArrayView1<f64>, usize) -> f64| {
        let probabilities = classified.probabilities()?;
        if observed.iter().any(|&class| class >= scores.ncols()) {
            return Err(CoreError::Unsuited(
                "some rows have a label to which the model gives no probability",
            ));
        }
        Ok(Form::Mean(
            probabilities
                .outer_iter()
                .zip(observed)
                .map(|(row, &class)| term(row, class))
                .collect(),
        ))
    };
    match metric {
        Metric::Error => Ok(Form::Mean(mistakes())),
        Metric::BalancedError => Ok(Form::MeanByClass {
            terms: mistakes(),
            classes: mercer_core::dataset::number_labels(observed),
        }),
        Metric::LogLoss => by_probabilities(|row, class| -row[class].max(f64::EPSILON).ln()),
        Metric::Brier => by_probabilities(|row, class| {
            let square = |(other, probability): (usize, &f64)| {
                (probability - f64::from(other == class)).powi(2)
            };
            let sum: f64 = row.iter().enumerate().map(square).sum();
            if row.len() == 2 { sum / 2.0 } else { sum }
        }),
        Metric::Auc | Metric::AveragePrecision => {
            let ranking = |class| Ranking::new(scores.column(class), observed, class);
            Ok(Form::Ranked(
                classified
                    .ranked_classes()
                    .into_iter()
                    .map(ranking)
                    .collect(),
            ))
        }
        _ => Err(CoreError::Unsuited(
            "this metric is for a regression, and the predictions are classes",
        )),
    }
}

fn mean_by_class(terms: &Array1<f64>, classes: &[usize], weights: &[f64]) -> f64 {
    let count = classes.iter().max().map_or(0, |last| last + 1);
    let mut sums = vec![0.0; count];
    let mut totals = vec![0.0; count];
    for ((term, &class), weight) in terms.iter().zip(classes).zip(weights) {
        sums[class] += weight * term;
        totals[class] += weight;
    }
    let present = sums.iter().zip(totals).filter(|&(_, total)| total > 0.0);
    let means: Array1<f64> = present.map(|(sum, total)| sum / total).collect();
    means.mean().unwrap_or(f64::NAN)
}
