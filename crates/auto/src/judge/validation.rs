//! Cross-validation of a whole job: its encoding, its tuning and its fit.

use std::collections::BTreeSet;

use linfa::DatasetBase;
use mercer_compose::{Folds, Split};
use mercer_core::dataset::{number_labels, take};
use mercer_core::{CoreError, Observer};
use mercer_table::{Encoded, Examples, Table, TargetKind, TargetLook, Times};
use ndarray::{Array1, Array2};

use super::known::Known;
use super::report::Report;
use super::scoring::Scoring;
use crate::auto::Auto;
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::job::{Job, Task};
use crate::model::predictions::{Bounds, CopiedColumn, Labelling, Predictions};

/// The outcome of cross-validating a job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// The metrics of all the held-out rows together, with their intervals.
    pub report: Report,
    /// The prediction for each held-out row, in the table's order. As CSV, it starts with the row's number in the
    /// table from 1, its fold, and its targets.
    pub predictions: Predictions,
}

/// Where a row's prediction is: the number of its fold, and its place among the fold's held-out rows.
#[derive(Clone, Copy)]
struct Origin {
    fold: usize,
    place: usize,
}

impl Scoring {
    /// Fits `auto` afresh on all but each of so many `folds` of a table, and scores the rows that were held out.
    ///
    /// The folds keep the job's groups whole, go forward in its time, are stratified for a classifier, and are
    /// otherwise shuffled. The rows have the job's weights. The intervals resample its groups, or 20 runs of its time.
    pub fn validate(
        &self,
        auto: &Auto,
        table: &Table,
        folds: usize,
    ) -> Result<Validation, AutoError> {
        let mut job = auto.job().clone();
        job.check()?;
        if job.columns.targets.is_empty() {
            return Err(AutoError::unsuited(
                "only a job with a `target` can be validated",
            ));
        }
        // A fold may look like another task than the whole table does.
        let kind = job.target_kind(&TargetLook::of(table, &job.columns)?)?;
        job.task = Some(if kind == TargetKind::Quantities {
            Task::Regress
        } else {
            Task::Classify
        });
        let Encoded {
            records,
            examples,
            targets,
            ..
        } = Encoded::of(
            table,
            &job.columns,
            kind,
            auto.options.budget,
            &self.observer,
        )?;
        let dependence = dependence_of(&job, &examples.rows)?;
        let splits = splits_of(&job, &dependence, folds, records, &examples)?;
        let mut resampling = self.resampling_by_row()?;

        let learner = Auto::from(job.clone()).memory(auto.options.budget);
        let only = |rows: &[usize]| examples.rows.filter(|row| rows.binary_search(&row).is_ok());
        let mut by_fold = Vec::new();
        let mut origins = vec![None; examples.rows.len()];
        let mut own_metric = None;
        for (fold, split) in splits.iter().enumerate() {
            self.observer
                .report("validating", fold, Some(splits.len()))?;
            let model = learner.fit(&only(&split.train))?;
            by_fold.push(self.predict(&model, &only(&split.held_out), &Observer::default())?);
            own_metric = model.own_metric();
            for (place, &row) in split.held_out.iter().enumerate() {
                origins[row] = Some(Origin { fold, place });
            }
        }

        let held_out: Vec<_> = (0..origins.len())
            .filter(|&row| origins[row].is_some())
            .collect();
        let origins: Vec<_> = origins.into_iter().flatten().collect();
        let classes: Vec<_> = examples
            .labels
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned()
            .collect();
        let mut predictions = gathered(
            &by_fold,
            &origins,
            if classes.is_empty() {
                &targets
            } else {
                &classes
            },
        );
        let labels = (!classes.is_empty()).then_some(classes.as_slice());
        let known = Known::new(
            select(&examples, only(&held_out), &held_out),
            labels,
            self.positive.as_deref().or(job.positive.as_deref()),
        )?;
        predictions.ids = leading_columns(&known.examples.rows, &origins, &targets)?;

        if let Some(units) = units_of(dependence, &held_out) {
            resampling = resampling.groups(units);
        }
        let mut report = Report {
            metrics: Vec::new(),
            evaluations: known.evaluations(&predictions)?,
            targets,
            classes,
        };
        self.add_metrics(&mut report, &known, own_metric, Some(&resampling))?;
        Ok(Validation {
            report,
            predictions,
        })
    }
}

/// Here the times are in the table's order.
fn dependence_of(job: &Job, rows: &Table) -> Result<Dependence, AutoError> {
    if let Some(name) = &job.columns.groups {
        return Ok(Dependence::of_groups(rows.labels(name)?)?);
    }
    let Some(name) = &job.columns.time else {
        return Ok(Dependence::Independent);
    };
    let mut times = Times::default();
    times.add(rows, name)?;
    Ok(Dependence::Time(times.finish()?))
}

fn splits_of(
    job: &Job,
    dependence: &Dependence,
    count: usize,
    records: Array2<f64>,
    examples: &Examples,
) -> Result<Vec<Split>, CoreError> {
    let folds = dependence.folds(count, job.seed);
    if examples.labels.is_empty() {
        return folds
            .unwrap_or(Folds::shuffled(count).seed(job.seed))
            .splits(&DatasetBase::new(records, examples.quantities.view()));
    }
    let classes = Array1::from(number_labels(&examples.labels));
    folds
        .unwrap_or(Folds::stratified(count).seed(job.seed))
        .splits(&DatasetBase::new(records, classes))
}

/// The unit in which each of the `rows` is resampled, unless that is the row itself.
fn units_of(dependence: Dependence, rows: &[usize]) -> Option<Vec<usize>> {
    let Dependence::Time(times) = dependence.select(rows) else {
        return dependence.select(rows).units();
    };
    let order = Times::order(&times);
    let mut units = vec![0; times.len()];
    for (&row, unit) in order
        .iter()
        .zip(Dependence::Time(times).select(&order).units()?)
    {
        units[row] = unit;
    }
    Some(units)
}

/// The examples at some `rows`, whose cells are in `table`.
fn select(examples: &Examples, table: Table, rows: &[usize]) -> Examples {
    let is_regression = examples.labels.is_empty();
    Examples {
        rows: table,
        quantities: if is_regression {
            take(examples.quantities.view(), rows)
        } else {
            Array2::zeros((rows.len(), 0))
        },
        labels: rows
            .iter()
            .filter_map(|&row| examples.labels.get(row))
            .cloned()
            .collect(),
        weights: rows.iter().map(|&row| examples.weights[row]).collect(),
        left_out: Default::default(),
    }
}

/// The predictions at these `origins`, with a column for each of the `names`. A class that a fold lacks gets the least score.
fn gathered(by_fold: &[Predictions], origins: &[Origin], names: &[String]) -> Predictions {
    let shape = (origins.len(), names.len());
    let columns_of = |own: &Predictions| {
        names
            .iter()
            .map(|name| own.names.iter().position(|other| other == name))
            .collect()
    };
    let columns: Vec<Vec<Option<usize>>> = by_fold.iter().map(columns_of).collect();
    let cell_at = |(row, column): (usize, usize)| {
        let Origin { fold, place } = origins[row];
        Some((fold, [place, columns[fold][column]?]))
    };
    let gather = |parts: Vec<&Array2<f64>>, least: f64| {
        Array2::from_shape_fn(shape, |cell| {
            cell_at(cell).map_or(least, |(fold, cell)| parts[fold][cell])
        })
    };

    let bands: Option<Vec<_>> = by_fold.iter().map(|own| own.band.as_ref()).collect();
    let labellings: Option<Vec<_>> = by_fold.iter().map(|own| own.labelling.as_ref()).collect();
    let labelling = labellings.map(|labellings| {
        let class_at = |&Origin { fold, place }: &Origin| {
            let own = Some(labellings[fold].classes[place]);
            columns[fold]
                .iter()
                .position(|&column| column == own)
                .expect("a fold's classes are the table's")
        };
        let sets: Option<Vec<_>> = labellings.iter().map(|own| own.sets.as_ref()).collect();
        Labelling {
            classes: origins.iter().map(class_at).collect(),
            has_probabilities: labellings.iter().all(|own| own.has_probabilities),
            writes_scores: true,
            banded_class: None,
            sets: sets.map(|sets| {
                Array2::from_shape_fn(shape, |cell| {
                    cell_at(cell).is_some_and(|(fold, cell)| sets[fold][cell])
                })
            }),
        }
    });
    let least = if labelling
        .as_ref()
        .is_some_and(|labelling| labelling.has_probabilities)
    {
        0.0
    } else {
        f64::MIN
    };
    Predictions {
        numbers: gather(by_fold.iter().map(|own| &own.numbers).collect(), least),
        names: names.to_vec(),
        band: bands.map(|bands| Bounds {
            lower: gather(bands.iter().map(|band| &band.lower).collect(), least),
            upper: gather(bands.iter().map(|band| &band.upper).collect(), least),
        }),
        labelling,
        ids: Vec::new(),
    }
}

fn leading_columns(
    rows: &Table,
    origins: &[Origin],
    targets: &[String],
) -> Result<Vec<CopiedColumn>, AutoError> {
    let number_of = |row| {
        rows.place(row)
            .map_or(String::new(), |place| (place.row + 1).to_string())
    };
    let mut columns = vec![
        CopiedColumn {
            name: "row".into(),
            cells: (0..rows.len()).map(number_of).collect(),
        },
        CopiedColumn {
            name: "fold".into(),
            cells: origins
                .iter()
                .map(|origin| (origin.fold + 1).to_string())
                .collect(),
        },
    ];
    for target in targets {
        columns.push(CopiedColumn {
            name: target.clone(),
            cells: rows.text(target)?,
        });
    }
    Ok(columns)
}
