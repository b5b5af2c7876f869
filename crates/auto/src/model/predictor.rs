//! Predicting a table, whole or a block at a time.

use std::io::Write;

use super::any::AnyClassifier;
use super::decision::class_named;
use mercer_conformal::Coverage;
use mercer_core::{Classifier, CoreError, Observer};
use mercer_table::{Completions, CsvWriter, Encoder, Guesses, Source, Table};
use ndarray::{Array2, Axis, concatenate};

use super::error_bars::BandKind;
use super::estimator::Estimator;
use super::fitted::Model;
use super::outputs::Outputs;
use super::predictions::{Bounds, CopiedColumn, Labelling, Predictions};
use crate::error::AutoError;

impl Model {
    /// A prediction for each row of a table, which must have the model's features in any order.
    pub fn predict(&self, table: &Table) -> Result<Predictions, AutoError> {
        self.predictor().predict(table)
    }

    /// Starts a prediction with options: a band, columns to copy, an observer, or a large file.
    pub fn predictor(&self) -> Predictor<'_> {
        Predictor {
            model: self,
            level: None,
            band: None,
            class: None,
            coverage: Coverage::Overall,
            writes_scores: false,
            ids: Vec::new(),
            observer: Observer::default(),
        }
    }
}

/// A model with the options of `mercer predict`, from [`Model::predictor`].
///
/// ```no_run
/// use mercer_auto::Model;
/// use mercer_table::Source;
///
/// let model = Model::load("price.mercer")?;
/// let predictor = model.predictor().level(0.9).ids(["id"]);
/// predictor.write_csv(Source::open("new.csv")?, std::io::stdout())?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Predictor<'a> {
    pub(super) model: &'a Model,
    level: Option<f64>,
    band: Option<BandKind>,
    class: Option<String>,
    coverage: Coverage,
    writes_scores: bool,
    ids: Vec<String>,
    pub(super) observer: Observer,
}

impl Predictor<'_> {
    /// Adds error bars at this level, such as 0.9. By default they are an interval for a new observation,
    /// or a set of labels that holds the true one.
    pub fn level(mut self, level: f64) -> Self {
        self.level = Some(level);
        self
    }

    /// Sets what the band covers.
    pub fn band(mut self, kind: BandKind) -> Self {
        self.band = Some(kind);
        self
    }

    /// Asks a bootstrapped classifier for the band of this class's score, in place of a set of labels.
    pub fn class(mut self, label: impl Into<String>) -> Self {
        self.class = Some(label.into());
        self
    }

    /// Sets whether a set of labels holds the true one at its level overall, or within each class.
    pub fn coverage(mut self, coverage: Coverage) -> Self {
        self.coverage = coverage;
        self
    }

    /// What the band covers, whether that was set or is the default. A classifier of format 1 has no sets of
    /// labels, so its default is the band of its score.
    pub fn band_kind(&self) -> BandKind {
        let has_only_replicates =
            matches!(self.model.estimator, Estimator::BootstrappedClassifier(_))
                && self.model.error_bars.sets.is_none();
        self.band
            .unwrap_or(if self.class.is_some() || has_only_replicates {
                BandKind::Percentile
            } else {
                BandKind::Prediction
            })
    }

    /// The model that predicts.
    pub fn model(&self) -> &Model {
        self.model
    }

    /// The level of the error bars, if any were asked for.
    pub fn asked_level(&self) -> Option<f64> {
        self.level
    }

    /// Adds a classifier's score for each class to the CSV.
    pub fn scores(mut self) -> Self {
        self.writes_scores = true;
        self
    }

    /// Copies these columns of the table to the front of the CSV.
    pub fn ids(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.ids = names.into_iter().map(Into::into).collect();
        self
    }

    /// Reports skipped lines, blank cells, unseen categories and rows far outside the training
    /// data, and can cancel between blocks.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.observer = observer;
        self
    }

    /// A prediction for each row of a table.
    pub fn predict(&self, table: &Table) -> Result<Predictions, AutoError> {
        let mut encoder = Encoder::new(&self.model.encoding);
        let predictions = self.predict_block(table, &mut encoder)?;
        self.report(encoder);
        Ok(predictions)
    }

    /// Reads a file a block at a time and writes its predictions as CSV, in memory that does not grow
    /// with its rows. Only a simultaneous band needs the whole table at once.
    ///
    /// After an error, the blocks before the bad one have been written.
    pub fn write_csv(&self, source: Source, out: impl Write + Send) -> Result<(), AutoError> {
        let mut source = source.expecting(self.model.encoding.feature_names());
        if self.needs_every_row() {
            return Ok(self.predict(&source.read()?)?.write_csv(out)?);
        }
        let mut encoder = Encoder::new(&self.model.encoding);
        let mut writer = CsvWriter::new(out);
        let mut unwritten: Option<Predictions> = None;

        let outcome = source.for_each_block(|block| -> Result<(), AutoError> {
            // Writing takes one thread, so it runs beside the next block's prediction.
            let previous = unwritten.take();
            let (written, predictions) = rayon::join(
                || {
                    previous
                        .as_ref()
                        .map_or(Ok(()), |previous| previous.write_rows(&mut writer))
                },
                || self.predict_block(&block, &mut encoder),
            );
            written?;
            let predictions = unwritten.insert(predictions?);
            if previous.is_none() {
                writer.text_row(predictions.header())?;
            }
            Ok(())
        });
        if let Some(last) = unwritten {
            last.write_rows(&mut writer)?;
        }
        outcome?;
        writer.finish()?;
        self.report(encoder);
        Ok(())
    }

    /// The features of sparse rows are no columns of the user's, and their range says nothing.
    fn report(&self, encoder: Encoder) {
        if !self.model.takes_sparse_rows() {
            encoder.report(&self.observer);
        }
    }

    fn needs_every_row(&self) -> bool {
        self.level.is_some() && self.band_kind() == BandKind::Simultaneous
    }

    /// The level of the sets of labels, if those are what is asked for.
    fn level_of_sets(&self) -> Option<f64> {
        self.level.filter(|_| {
            self.model.estimator.is_classifier() && self.band_kind() == BandKind::Prediction
        })
    }

    /// The level of the band, if one is asked for.
    fn level_of_band(&self) -> Option<f64> {
        self.level.filter(|_| self.level_of_sets().is_none())
    }

    /// The number of the class that was named. It also refuses options that would be ignored.
    fn banded_class(&self) -> Result<Option<usize>, AutoError> {
        if self.coverage == Coverage::PerClass && self.level_of_sets().is_none() {
            return Err(AutoError::unsuited(
                "`per-class` applies only to a classifier's sets of labels",
            ));
        }
        let Some(label) = &self.class else {
            return Ok(None);
        };
        let (Some(classes), Some(_)) = (self.model.classes(), self.level_of_band()) else {
            return Err(AutoError::unsuited(
                "`class` applies only to the band of a classifier's score",
            ));
        };
        class_named("class", label, classes).map(Some)
    }

    fn predict_block(
        &self,
        table: &Table,
        encoder: &mut Encoder,
    ) -> Result<Predictions, AutoError> {
        let banded_class = self.banded_class()?;
        table.report(&self.observer);
        let mut ids = Vec::new();
        for name in table.resolve(&self.ids)? {
            ids.push(CopiedColumn {
                cells: table.text(&name)?,
                name,
            });
        }

        let rows_at_once = if self.needs_every_row() {
            usize::MAX
        } else {
            self.model.encoding.rows_at_once()
        };
        let mut numbers = Vec::new();
        let mut lowers = Vec::new();
        let mut uppers = Vec::new();
        let mut sets = Vec::new();
        for piece in table.pieces(rows_at_once) {
            let (encoded, guesses) = encoder.encode_with_guesses(&piece)?;
            let outputs = self
                .predict_guessed(encoded, &guesses)
                .map_err(|error| error.located(|row| piece.place(row)))?;
            let done = piece
                .place(piece.len().saturating_sub(1))
                .map_or(0, |last| last.row + 1);
            self.observer.report("predicting", done, None)?;
            numbers.push(outputs.numbers);
            sets.extend(outputs.sets);
            if let Some(band) = outputs.band {
                lowers.push(band.lower);
                uppers.push(band.upper);
            }
        }
        let band = match self.level_of_band() {
            Some(_) => Some(Bounds {
                lower: stacked(&lowers)?,
                upper: stacked(&uppers)?,
            }),
            None => None,
        };
        let outputs = Outputs {
            numbers: stacked(&numbers)?,
            band,
            sets: self.level_of_sets().map(|_| stacked(&sets)).transpose()?,
        };
        self.assemble(outputs, banded_class, ids)
    }

    /// The predictions at rows that are already encoded.
    pub(crate) fn predict_encoded(&self, encoded: Array2<f64>) -> Result<Predictions, AutoError> {
        self.assemble(self.predict_records(encoded)?, None, Vec::new())
    }

    /// The outputs at some encoded rows. An interval or a set covers whatever a guessed cell could have been.
    fn predict_guessed(
        &self,
        encoded: Array2<f64>,
        guesses: &Guesses,
    ) -> Result<Outputs, AutoError> {
        if let Estimator::Classifier(AnyClassifier::OneClass(novelty)) = &self.model.estimator {
            if self.level.is_some() {
                return Err(AutoError::unsuited(
                    "a one-class model has no error bars, so `level` does not apply",
                ));
            }
            // Encoded as none of the categories, an unseen one would lie between them all, and seem the most usual.
            let mut outputs = self.predict_records(encoded)?;
            for row in guesses.rows_with_unseen_categories() {
                outputs
                    .numbers
                    .row_mut(row)
                    .assign(&novelty.scores_far_away());
            }
            return Ok(outputs);
        }
        if self.level.is_none() || self.band_kind() != BandKind::Prediction {
            return self.predict_records(encoded);
        }
        let mut outputs = self.predict_records(encoded.clone())?;
        for Completions { rows, records, .. } in guesses.completions(encoded.view()) {
            outputs.cover(&rows, &self.predict_records(records)?);
        }
        Ok(outputs)
    }

    fn predict_records(&self, encoded: Array2<f64>) -> Result<Outputs, AutoError> {
        let Model {
            estimator,
            error_bars,
            ..
        } = self.model;
        let records = self.model.mapped(encoded)?;
        // Not the band's own estimate, whose last digit can differ: a level should change nothing.
        let numbers = if estimator.is_classifier() || self.writes_scores {
            estimator.classifier()?.class_scores(&records)?
        } else {
            estimator.values(&records)?
        };
        let band_at =
            |level| error_bars.band(estimator, &records, &numbers, self.band_kind(), level);
        let sets_at = |level| error_bars.label_sets(&numbers, level, self.coverage);
        Ok(Outputs {
            band: self.level_of_band().map(band_at).transpose()?,
            sets: self.level_of_sets().map(sets_at).transpose()?,
            numbers,
        })
    }

    fn assemble(
        &self,
        Outputs {
            numbers,
            band,
            sets,
        }: Outputs,
        banded_class: Option<usize>,
        ids: Vec<CopiedColumn>,
    ) -> Result<Predictions, AutoError> {
        let Ok(classifier) = self.model.estimator.classifier() else {
            return Ok(Predictions {
                numbers,
                names: self.model.targets.clone(),
                band,
                labelling: None,
                ids,
            });
        };
        let decision = &self.model.error_bars.decision;
        let numbers = decision.calibrated(numbers)?;
        let labelling = Labelling {
            classes: match decision.classes(numbers.view()) {
                Some(classes) => classes,
                None => classifier.classes().best_indices(numbers.view())?,
            },
            has_probabilities: classifier.has_probabilities() || decision.calibration.is_some(),
            writes_scores: self.writes_scores,
            banded_class,
            sets,
        };
        let names = classifier.classes().labels().to_vec();
        Ok(Predictions {
            numbers,
            names,
            band,
            labelling: Some(labelling),
            ids,
        })
    }
}

fn stacked<T: Clone>(pieces: &[Array2<T>]) -> Result<Array2<T>, CoreError> {
    let views: Vec<_> = pieces.iter().map(Array2::view).collect();
    concatenate(Axis(0), &views).map_err(|_| CoreError::Damaged("its outputs differ in shape"))
}
