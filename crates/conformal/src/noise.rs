//! How the size and the skew of a model's errors vary from row to row.
//!
//! The logarithm of the size is a sum of curves: of the prediction, of the model's own deviation, and of
//! the columns that tell most. It is fitted as a gamma regression of the errors' magnitudes. Each side of
//! the prediction then gets its own multiple of that size, as a curve of the prediction, by quantile
//! regression.

use mercer_core::CoreError;
use mercer_core::dataset::number_labels;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::additive::{Curve, Input, Objective, Term, rows_of_knots};
use crate::error::require_sound;
use crate::rows::{HeldOut, Predicted};

/// The most columns that get a curve.
const MOST_COLUMNS: usize = 16;
/// The folds that keep each row's score from the model that was fitted to it.
const FOLDS: usize = 5;

/// Two knots of the prediction lie at least this many times as far apart as leaving rows out explains.
const LEAST_STEP: f64 = 2.0;

// The penalties on the curves' squared slopes, across all the rows.
const PREDICTION_PENALTY: f64 = 1.5;
const DEVIATION_PENALTY: f64 = 5.0;
const COLUMN_PENALTY: f64 = 5.0;
const SIDE_PENALTY: f64 = 2.0;

/// The most that groups multiply the penalties by.
const MOST_CAUTION: f64 = 30.0;

const SIZE_SWEEPS: usize = 6;
const SIDE_SWEEPS: usize = 20;
/// An error of more than this many sizes counts as that many, so that one wild target bends no curve.
const WILDEST: f64 = 4.0;
/// The logarithm of a size stays within this of the typical one.
const MOST_LOG_FACTOR: f64 = 8.0;

/// The share of the rows that each side is fitted to leave outside.
const TAIL: f64 = 0.05;
/// The quantile loss is smoothed over this much of the logarithm of an error.
const SMOOTHING: f64 = 0.15;
/// The curvature of that loss for one row, taken high so that the steps do not overshoot.
const SIDE_CURVATURE: f64 = 0.2;
/// Neither side starts at less than this share of the other.
const LEAST_SIDE: f64 = 0.2;

/// How far errors reach below and above a prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sides {
    /// The distance below.
    pub below: f64,
    /// The distance above.
    pub above: f64,
}

impl Sides {
    /// The size of a target less its prediction, as a multiple of the side that it is on.
    fn score(self, residual: f64) -> f64 {
        (residual / self.above)
            .max(-residual / self.below)
            .min(f64::MAX)
    }
}

/// A positive function of a row: a factor, times the exponential of a sum of curves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Factor {
    typical: f64,
    curves: Vec<Curve>,
}

impl Factor {
    fn at(&self, rows: &Predicted, row: usize) -> f64 {
        let logarithm: f64 = self
            .curves
            .iter()
            .map(|curve| curve.at(input_at(curve.input, rows, row)))
            .sum();
        self.typical * logarithm.clamp(-MOST_LOG_FACTOR, MOST_LOG_FACTOR).exp()
    }

    fn is_sound(&self, columns: usize) -> bool {
        let is_sound = |curve: &Curve| {
            curve.is_sound() && !matches!(curve.input, Input::Column(column) if column >= columns)
        };
        self.typical > 0.0 && self.typical.is_finite() && self.curves.iter().all(is_sound)
    }
}

fn input_at(input: Input, rows: &Predicted, row: usize) -> f64 {
    match input {
        Input::Prediction => rows.values[row],
        Input::Deviation => rows.deviation(row).ln(),
        Input::Column(column) => rows.records[[row, column]],
    }
}

/// How the size and the skew of a model's errors vary with the row and with the prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NoiseModel {
    columns: usize,
    has_deviations: bool,
    /// The mean magnitude of an error, over the model's own deviation.
    size: Factor,
    below: Factor,
    above: Factor,
}

impl NoiseModel {
    /// Fits the model to some errors.
    pub fn new(held_out: &HeldOut) -> Result<Self, CoreError> {
        let rows: Vec<_> = (0..held_out.predicted.len()).collect();
        Ok(Fitter::new(held_out)?.fit(&rows))
    }

    /// The same model, with a score for each row that calibrates. That is the row's error as a multiple of
    /// its side, under a model that was fitted without it.
    pub fn with_scores(held_out: &HeldOut) -> Result<(Self, Vec<f64>), CoreError> {
        let fitter = Fitter::new(held_out)?;
        let predicted = &held_out.predicted;
        let fold_of = |row: usize| fitter.groups[row] % FOLDS;
        let is_in_fold = |row: usize, fold: usize| {
            fold_of(row) == fold && (row < held_out.calibrating || held_out.groups.is_some())
        };
        // No row is in the last fold, so its model has them all.
        let mut models: Vec<_> = (0..=FOLDS)
            .into_par_iter()
            .map(|fold| {
                let rows: Vec<_> = (0..predicted.len())
                    .filter(|&row| !is_in_fold(row, fold))
                    .collect();
                fitter.fit(&rows)
            })
            .collect();
        let scores = (0..held_out.calibrating)
            .map(|row| {
                models[fold_of(row)]
                    .sides_at(predicted, row)
                    .score(held_out.residuals[row])
            })
            .collect();
        Ok((models.swap_remove(FOLDS), scores))
    }

    /// The mean magnitude of the error at each row.
    pub fn sizes(&self, rows: Predicted) -> Result<Vec<f64>, CoreError> {
        self.check_rows(&rows)?;
        Ok((0..rows.len())
            .map(|row| self.size.at(&rows, row) * rows.deviation(row))
            .collect())
    }

    /// The distances below and above each prediction that about a twentieth of the errors pass.
    pub fn sides(&self, rows: Predicted) -> Result<Vec<Sides>, CoreError> {
        self.check_rows(&rows)?;
        Ok((0..rows.len())
            .map(|row| self.sides_at(&rows, row))
            .collect())
    }

    /// Refuses a loaded model that no fit could have given.
    pub fn validate(&self) -> Result<(), CoreError> {
        require_sound(
            [&self.size, &self.below, &self.above]
                .iter()
                .all(|factor| factor.is_sound(self.columns)),
        )
    }

    fn sides_at(&self, rows: &Predicted, row: usize) -> Sides {
        let size = self.size.at(rows, row) * rows.deviation(row);
        Sides {
            below: (size * self.below.at(rows, row)).max(f64::MIN_POSITIVE),
            above: (size * self.above.at(rows, row)).max(f64::MIN_POSITIVE),
        }
    }

    fn check_rows(&self, rows: &Predicted) -> Result<(), CoreError> {
        self.validate()?;
        if rows.deviations.is_some() != self.has_deviations {
            return Err(CoreError::Unsuited(
                "new rows must have deviations if the held-out rows did, and not otherwise",
            ));
        }
        rows.check(Some(self.columns))
    }
}

struct Fitter<'a> {
    held_out: HeldOut<'a>,
    terms: Vec<Term>,
    /// The group of each row, which is its own number if the rows are independent.
    groups: Vec<usize>,
    /// The factor on the penalties. It is the number of rows that say as much as one independent row.
    caution: f64,
}

impl<'a> Fitter<'a> {
    fn new(held_out: &HeldOut<'a>) -> Result<Self, CoreError> {
        held_out.check()?;
        let predicted = &held_out.predicted;
        let mut inputs = vec![Input::Prediction, Input::Deviation];
        inputs.extend((0..predicted.records.ncols()).map(Input::Column));
        let term_of = |input| {
            let values: Vec<_> = (0..predicted.len())
                .map(|row| input_at(input, predicted, row))
                .collect();
            let knots = match input {
                Input::Prediction => prediction_knots(held_out),
                _ => rows_of_knots(&values)
                    .into_iter()
                    .map(|row| values[row])
                    .collect(),
            };
            Term::new(input, &values, knots)
        };
        let groups = held_out
            .groups
            .map_or_else(|| (0..predicted.len()).collect(), number_labels);
        let group_count = groups.iter().max().map_or(1, |last| last + 1);
        Ok(Self {
            caution: (groups.len() as f64 / group_count as f64).min(MOST_CAUTION),
            groups,
            held_out: *held_out,
            terms: inputs.into_par_iter().filter_map(term_of).collect(),
        })
    }

    fn fit(&self, rows: &[usize]) -> NoiseModel {
        let HeldOut {
            predicted,
            residuals,
            ..
        } = &self.held_out;
        let mut errors: Vec<_> = (0..predicted.len())
            .map(|row| (residuals[row] / predicted.deviation(row)).clamp(f64::MIN, f64::MAX))
            .collect();
        let size = self.size(rows, &errors);
        for (row, error) in errors.iter_mut().enumerate() {
            *error /= size.at(predicted, row).max(f64::MIN_POSITIVE);
        }

        let negated: Vec<_> = errors.iter().map(|error| -error).collect();
        let below = quantile(rows, &negated, 1.0 - TAIL);
        let above = quantile(rows, &errors, 1.0 - TAIL);
        let least = LEAST_SIDE * below.max(above).clamp(1.0, 1.0 / f64::EPSILON);
        NoiseModel {
            columns: predicted.records.ncols(),
            has_deviations: predicted.deviations.is_some(),
            below: self.side(rows, &negated, below.max(least)),
            above: self.side(rows, &errors, above.max(least)),
            size,
        }
    }

    fn size(&self, rows: &[usize], errors: &[f64]) -> Factor {
        let magnitudes: Vec<_> = errors.iter().map(|error| error.abs()).collect();
        // For normal errors this quantile is near the mean magnitude, and a wild one does not move it.
        let typical = [0.6, 0.9, 1.0]
            .map(|share| quantile(rows, &magnitudes, share))
            .into_iter()
            .find(|size| size.is_normal())
            .unwrap_or(f64::MIN_POSITIVE);
        let objective = Objective {
            rows,
            slope: |row: usize, sum: f64| {
                (magnitudes[row] / typical * (-sum).exp()).min(WILDEST) - 1.0
            },
            curvature: 1.0,
        };

        let (columns, others): (Vec<_>, Vec<_>) = self
            .terms
            .iter()
            .partition(|term| matches!(term.input, Input::Column(_)));
        let mut ranked: Vec<_> = columns
            .into_iter()
            .map(|term| (objective.gain(term, COLUMN_PENALTY), term))
            .collect();
        ranked.sort_by(|(first, _), (second, _)| second.total_cmp(first));
        let penalty_of = |term: &Term| {
            if term.input == Input::Prediction {
                PREDICTION_PENALTY
            } else {
                DEVIATION_PENALTY
            }
        };
        let mut chosen: Vec<_> = others
            .into_iter()
            .map(|term| (term, self.caution * penalty_of(term)))
            .collect();
        chosen.extend(
            ranked
                .into_iter()
                .take(MOST_COLUMNS)
                .map(|(_, term)| (term, self.caution * COLUMN_PENALTY)),
        );
        Factor {
            typical,
            curves: objective.fit(&chosen, SIZE_SWEEPS),
        }
    }

    /// The upper quantile of the `errors`, which is `typical` over all the rows.
    fn side(&self, rows: &[usize], errors: &[f64], typical: f64) -> Factor {
        let typical = typical.min(f64::MAX);
        let logarithms: Vec<_> = errors
            .iter()
            .map(|error| (error / typical).max(0.0).ln())
            .collect();
        let objective = Objective {
            rows,
            slope: |row: usize, sum: f64| {
                (1.0 + ((sum - logarithms[row]) / SMOOTHING).exp()).recip() - TAIL
            },
            curvature: SIDE_CURVATURE,
        };
        let prediction = self
            .terms
            .iter()
            .filter(|term| term.input == Input::Prediction);
        let terms: Vec<_> = prediction
            .map(|term| (term, self.caution * SIDE_PENALTY))
            .collect();
        Factor {
            typical,
            curves: objective.fit(&terms, SIDE_SWEEPS),
        }
    }
}

/// Knots among the predictions, none so near the last that leaving rows out could explain the step.
///
/// Where a model is flat over m rows, its prediction without one of them moves against that row's error,
/// by 1/m of it. A curve that followed such steps would know each error, and would take the noise to be
/// nil in the middle, where the predictions of new rows lie.
fn prediction_knots(held_out: &HeldOut) -> Vec<f64> {
    let HeldOut {
        predicted,
        residuals,
        ..
    } = held_out;
    let values = predicted.values.to_vec();
    let rows = rows_of_knots(&values);
    let rows_per_piece = values.len() as f64 / rows.len() as f64;

    let mut knots = vec![values[rows[0]]];
    let mut last = rows[0];
    for row in rows {
        let explained = (residuals[row].abs() + residuals[last].abs()) / rows_per_piece;
        if values[row] - values[last] > LEAST_STEP * explained {
            knots.push(values[row]);
            last = row;
        }
    }
    knots
}

/// The value that this `share` of the `rows` is no greater than, or 0 if there are no rows.
fn quantile(rows: &[usize], values: &[f64], share: f64) -> f64 {
    let mut own: Vec<_> = rows.iter().map(|&row| values[row]).collect();
    let Some(last) = own.len().checked_sub(1) else {
        return 0.0;
    };
    let (_, &mut value, _) =
        own.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp);
    value
}
