//! Encoded training rows, with targets of either kind.

use std::collections::BTreeSet;

use crate::model::decision::class_named;
use linfa::dataset::{Dataset, DatasetBase};
use mercer_core::TryTransform;
use mercer_core::dataset::take;
use mercer_core::{ClassWeights, Classes, Coding, Observer};
use mercer_kernel_ridge::LearnedMetric;
use mercer_table::{ColumnEvent, ColumnNote, Levels, Spread, TableEvent};
use ndarray::{Array1, Array2, ArrayView2, Ix2};
use serde::Serialize;

use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::event::{AutoEvent, ValidationError};
use crate::job::Job;

/// More numeric labels than this, if they are not all whole, are measurements.
const FEW_FRACTIONS: usize = 10;

/// Below this many rows, a label for nearly every row is no sign of a mistake.
const FEW_ROWS: usize = 20;

#[derive(Clone, Serialize)]
pub(super) enum Targets {
    /// A column for each target.
    Quantities(Array2<f64>),
    Labels(Array1<String>),
}

#[derive(Serialize)]
pub(super) struct Training {
    pub(super) records: Array2<f64>,
    pub(super) targets: Targets,
    pub(super) weights: Array1<f32>,
    pub(super) dependence: Dependence,
}

/// What ridge is tuned on, and the unit in which its errors then come.
pub(super) struct RidgeData<'a> {
    pub(super) dataset: DatasetBase<ArrayView2<'a, f64>, Array2<f64>>,
    pub(super) unit: f64,
}

impl RidgeData<'_> {
    /// The error to report for a `mean_square` on these rows, whose own `targets` are given.
    pub(super) fn error(&self, targets: &Targets, mean_square: f64) -> ValidationError {
        match targets {
            Targets::Quantities(_) => ValidationError::Rmse(mean_square.sqrt() * self.unit),
            // The classes were coded as -1 and 1, which lie twice as far apart as 0 and 1.
            Targets::Labels(_) => ValidationError::Brier(mean_square / 4.0),
        }
    }
}

impl Training {
    /// The rows as ridge is tuned on them. A class is a column of ±1. A quantity is in about its own
    /// deviation, so that no square overflows and no target outweighs another.
    pub(super) fn for_ridge(
        &self,
        class_weights: &ClassWeights<String>,
    ) -> Result<RidgeData<'_>, AutoError> {
        let mut weights = self.weights.clone();
        let mut unit = 1.0;
        let targets = match &self.targets {
            Targets::Quantities(values) if values.ncols() == 1 => {
                // A power of two changes no digit.
                unit = self.deviation(values, 0).log2().round().exp2();
                values / unit
            }
            Targets::Quantities(values) => {
                let deviations: Array1<f64> = (0..values.ncols())
                    .map(|target| self.deviation(values, target))
                    .collect();
                values / &deviations
            }
            Targets::Labels(labels) => {
                let dataset = DatasetBase::new(self.records.view(), labels.view())
                    .with_weights(self.weights.clone());
                let (classes, labelled) = Classes::of(&dataset, class_weights, Coding::OneVsRest)?;
                let problems = classes.problems();
                let mut signs = Array2::zeros((labels.len(), problems.len()));
                weights.fill(0.0);
                for (index, &row) in labelled.rows.iter().enumerate() {
                    weights[row] = labelled.weights[index] as f32;
                    for (sign, problem) in signs.row_mut(row).into_iter().zip(&problems) {
                        *sign = problem.sign(labelled.classes[index]);
                    }
                }
                signs
            }
        };
        Ok(RidgeData {
            dataset: DatasetBase::new(self.records.view(), targets).with_weights(weights),
            unit,
        })
    }

    /// The same rows after a learned metric.
    pub(super) fn mapped_by(&self, metric: &LearnedMetric) -> Result<Self, AutoError> {
        Ok(Self {
            records: metric.try_transform(&self.records)?,
            targets: self.targets.clone(),
            weights: self.weights.clone(),
            dependence: self.dependence.clone(),
        })
    }

    /// Some of the rows. Those of a series must be given in the order of time.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self {
            records: take(self.records.view(), rows),
            targets: match &self.targets {
                Targets::Quantities(values) => Targets::Quantities(take(values.view(), rows)),
                Targets::Labels(labels) => Targets::Labels(take(labels.view(), rows)),
            },
            weights: take(self.weights.view(), rows),
            dependence: self.dependence.select(rows),
        }
    }

    /// The mean weight of the rows that have any.
    pub(super) fn mean_weight(&self) -> f64 {
        let rows = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        self.weights.mapv(f64::from).sum() / rows as f64
    }

    /// The weighted deviation of a target, or 1 if it has none.
    pub(super) fn deviation(&self, values: &Array2<f64>, target: usize) -> f64 {
        let weights: Vec<f64> = self.weights.iter().map(|&weight| weight.into()).collect();
        let deviation = Spread::weighted(&values.column(target).to_vec(), &weights).deviation;
        if deviation.is_normal() {
            deviation
        } else {
            1.0
        }
    }
}

/// A regression's rows with a column for each target.
pub(super) type Quantities = Dataset<f64, f64, Ix2>;

/// Refuses the `labels` of so many `rows` if they are no classes, and tells the observer what the classes
/// are. Returns the job's class weights under the table's own spelling of the labels.
pub(super) fn check_classes<'a>(
    labels: impl IntoIterator<Item = &'a String>,
    rows: usize,
    target: &str,
    job: &Job,
    observer: &Observer,
) -> Result<ClassWeights<String>, AutoError> {
    let classes: BTreeSet<_> = labels.into_iter().collect();
    let has_fraction = classes.iter().any(|label| {
        label
            .parse::<f64>()
            .is_ok_and(|number| number.fract() != 0.0)
    });
    let is_measured = job.task.is_none() && classes.len() > FEW_FRACTIONS && has_fraction;
    let is_nearly_unique = rows >= FEW_ROWS && 2 * classes.len() > rows;
    if is_measured || is_nearly_unique {
        return Err(AutoError::NotClasses {
            target: target.into(),
            labels: classes.len(),
            rows,
        });
    }
    let classes = Classes::new(classes.into_iter().cloned(), Coding::OneVsRest)?
        .labels()
        .to_vec();

    observer.emit(AutoEvent::Classes(classes.clone()));
    if job.threshold.is_some() && classes.len() != 2 {
        return Err(AutoError::unsuited(
            "a `threshold` applies only to two classes",
        ));
    }
    if let Some(label) = &job.positive {
        class_named("positive", label, &classes)?;
    }
    let levels = Levels::new(&classes);
    let note_of = |note| {
        TableEvent::Columns(vec![ColumnEvent {
            column: target.into(),
            note,
        }])
    };
    let twins = levels.equal_as_numbers();
    if !twins.is_empty() {
        observer.emit(note_of(ColumnNote::EqualAsNumbers(twins)));
    }
    let markers = levels.like_blanks();
    if !markers.is_empty() {
        observer.emit(note_of(ColumnNote::MarkersAsClasses(markers)));
    }

    let ClassWeights::Given(given) = &job.class_weights else {
        return Ok(job.class_weights.clone());
    };
    let mut respelt = Vec::new();
    for (label, factor) in given {
        match levels.find(label) {
            Some(class) if respelt.iter().any(|(other, _)| *other == classes[class]) => {
                return Err(AutoError::unsuited("`class-weights` names a class twice"));
            }
            Some(class) => respelt.push((classes[class].clone(), *factor)),
            None => {
                return Err(AutoError::UnknownClass {
                    option: "class-weights",
                    label: label.clone(),
                    classes,
                });
            }
        }
    }
    Ok(ClassWeights::Given(respelt))
}
