//! Predicting a table, whole or a block at a time.

use std::io::Write;

use mercer_core::{Classifier, CoreError, Observer};
use mercer_table::{CsvWriter, Encoder, Source, Table};
use ndarray::{Array2, Axis, concatenate};

use super::estimator::BandKind;
use super::fitted::Model;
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
            band: self.default_band(),
            writes_scores: false,
            ids: Vec::new(),
            observer: Observer::default(),
        }
    }
}

/// A model with the options of `mercer predict`, from [`Model::predictor`].
///
/// ```no_run
/// use mercer_auto::{BandKind, Model};
/// use mercer_table::Source;
///
/// let model = Model::load("price.mercer")?;
/// let predictor = model.predictor().level(0.9).band(BandKind::Prediction).ids(["id"]);
/// predictor.write_csv(Source::open("new.csv")?, std::io::stdout())?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Predictor<'a> {
    pub(super) model: &'a Model,
    level: Option<f64>,
    band: BandKind,
    writes_scores: bool,
    ids: Vec<String>,
    pub(super) observer: Observer,
}

impl Predictor<'_> {
    /// Adds a band at this level, such as 0.9. The model must be a Gaussian process, or have been
    /// fitted with a bootstrap.
    pub fn level(mut self, level: f64) -> Self {
        self.level = Some(level);
        self
    }

    /// Sets what the band covers. The default is [`Model::default_band`].
    pub fn band(mut self, kind: BandKind) -> Self {
        self.band = kind;
        self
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
        encoder.report(&self.observer);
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
        encoder.report(&self.observer);
        Ok(())
    }

    fn needs_every_row(&self) -> bool {
        self.level.is_some() && self.band == BandKind::Simultaneous
    }

    fn predict_block(
        &self,
        table: &Table,
        encoder: &mut Encoder,
    ) -> Result<Predictions, AutoError> {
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
        for piece in table.pieces(rows_at_once) {
            let (own, band) = self
                .predict_records(encoder.encode(&piece)?)
                .map_err(|error| error.located(|row| piece.place(row)))?;
            let done = piece
                .place(piece.len().saturating_sub(1))
                .map_or(0, |last| last.row + 1);
            self.observer.report("predicting", done, None)?;
            numbers.push(own);
            if let Some(band) = band {
                lowers.push(band.lower);
                uppers.push(band.upper);
            }
        }
        let band = match self.level {
            Some(_) => Some(Bounds {
                lower: stacked(&lowers)?,
                upper: stacked(&uppers)?,
            }),
            None => None,
        };
        self.assemble(stacked(&numbers)?, band, ids)
    }

    /// The values or the class scores of some encoded rows, and their band.
    fn predict_records(
        &self,
        encoded: Array2<f64>,
    ) -> Result<(Array2<f64>, Option<Bounds>), AutoError> {
        let estimator = &self.model.estimator;
        let records = self.model.mapped(encoded)?;
        // Not the band's own estimate, whose last digit can differ: a level should change nothing.
        let numbers = if estimator.is_classifier() || self.writes_scores {
            estimator.classifier()?.class_scores(&records)?
        } else {
            estimator.values(&records)?
        };
        let Some(level) = self.level else {
            return Ok((numbers, None));
        };
        let band = estimator.band(&records, self.band, level)?;
        if band.lower.dim() != numbers.dim() {
            return Err(CoreError::Damaged("its replicates do not match its estimate").into());
        }
        Ok((numbers, Some(band)))
    }

    fn assemble(
        &self,
        numbers: Array2<f64>,
        band: Option<Bounds>,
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
        let labelling = Labelling {
            classes: classifier.classes().best_indices(numbers.view())?,
            has_probabilities: classifier.has_probabilities(),
            writes_scores: self.writes_scores,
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

fn stacked(pieces: &[Array2<f64>]) -> Result<Array2<f64>, CoreError> {
    let views: Vec<_> = pieces.iter().map(Array2::view).collect();
    concatenate(Axis(0), &views).map_err(|_| CoreError::Damaged("its outputs differ in shape"))
}
