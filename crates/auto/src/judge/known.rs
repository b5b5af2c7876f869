//! The rows of a table whose target is known, beside a model's predictions for them.

use std::collections::HashMap;

use mercer_compose::Evaluation;
use mercer_core::Observer;
use mercer_table::{ExampleReader, Examples, Levels, Selection, Table, TargetKind, TargetLook};

use super::scoring::Scoring;
use crate::error::AutoError;
use crate::model::decision::class_named;
use crate::model::fitted::Model;
use crate::model::predictions::Predictions;

pub(super) struct Known {
    pub(super) examples: Examples,
    /// The number of each row's class. One past the model's classes is a label that the model lacks.
    classes: Vec<usize>,
    /// The labels that the model lacks, sorted.
    pub(super) unseen: Vec<String>,
    positive: Option<usize>,
}

impl Known {
    /// The rows of a table that have the model's targets, and any weight.
    pub(super) fn read(
        model: &Model,
        table: &Table,
        scoring: &Scoring,
        observer: &Observer,
    ) -> Result<Self, AutoError> {
        if model.targets.is_empty() {
            return Err(AutoError::unsuited(
                "this model has no target to be scored against",
            ));
        }
        if let Some(missing) = model
            .targets
            .iter()
            .find(|target| !model.is_in(target, table))
        {
            return Err(AutoError::NoTarget(missing.clone()));
        }
        let selection = Selection {
            weights: scoring.weights.clone(),
            ..Selection::targets(&model.targets)
        };
        let kind = match model.classes() {
            None => TargetKind::Quantities,
            Some(classes) if !Levels::new(classes).like_blanks().is_empty() => TargetKind::Words,
            Some(_) => TargetLook::of(table, &selection)?.as_labels(),
        };
        let examples = ExampleReader::new(table, &selection, kind)?
            .with_markers_of(&model.encoding)
            .read(table)?;
        examples
            .left_out
            .report(examples.rows.len(), table.name(), &model.targets, observer)?;

        let of_threshold = model.threshold().map(|(label, _)| label);
        Self::new(
            examples,
            model.classes(),
            scoring.positive.as_deref().or(of_threshold),
        )
    }

    /// `labels` are the classes of a classifier.
    pub(super) fn new(
        examples: Examples,
        labels: Option<&[String]>,
        positive: Option<&str>,
    ) -> Result<Self, AutoError> {
        let Some(labels) = labels else {
            if positive.is_some() {
                return Err(AutoError::unsuited(
                    "`positive` applies only to a classifier",
                ));
            }
            return Ok(Self {
                examples,
                classes: Vec::new(),
                unseen: Vec::new(),
                positive: None,
            });
        };
        let levels = Levels::new(labels);
        let mut others = HashMap::new();
        let mut classes = Vec::with_capacity(examples.labels.len());
        for label in &examples.labels {
            let next = labels.len() + others.len();
            classes.push(
                levels
                    .find(label)
                    .unwrap_or_else(|| *others.entry(label.clone()).or_insert(next)),
            );
        }
        let mut unseen: Vec<_> = others.into_keys().collect();
        unseen.sort();
        if classes.iter().all(|&class| class >= labels.len()) {
            return Err(AutoError::UnknownLabels {
                given: unseen,
                classes: labels.to_vec(),
            });
        }
        let positive = positive
            .map(|label| class_named("positive", label, labels))
            .transpose()?;
        Ok(Self {
            examples,
            classes,
            unseen,
            positive,
        })
    }

    pub(super) fn is_one_class(&self) -> bool {
        self.classes
            .first()
            .is_some_and(|first| self.classes.iter().all(|class| class == first))
    }

    /// The evaluation of each target, given the `predictions` for these rows.
    pub(super) fn evaluations(
        &self,
        predictions: &Predictions,
    ) -> Result<Vec<Evaluation>, AutoError> {
        let weights = || self.examples.weights.clone().into();
        let Some(labelling) = &predictions.labelling else {
            let of_target = |target: usize| {
                let observed = self.examples.quantities.column(target).to_owned();
                let evaluation =
                    Evaluation::of_values(predictions.numbers.column(target).to_owned(), observed)?
                        .weights(weights())?;
                Ok(match &predictions.band {
                    Some(band) => evaluation
                        .intervals(band.lower.column(target), band.upper.column(target))?,
                    None => evaluation,
                })
            };
            return (0..predictions.numbers.ncols()).map(of_target).collect();
        };

        let mut evaluation =
            Evaluation::of_scores(predictions.numbers.clone(), self.classes.clone())?
                .predicted_classes(labelling.classes.clone())?
                .weights(weights())?;
        if !labelling.has_probabilities {
            evaluation = evaluation.without_probabilities();
        }
        if let Some(class) = self.positive {
            evaluation = evaluation.positive(class)?;
        }
        if let Some(sets) = &labelling.sets {
            evaluation = evaluation.label_sets(sets.view())?;
        }
        Ok(vec![evaluation])
    }
}
