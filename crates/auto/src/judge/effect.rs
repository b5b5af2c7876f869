//! The effect of one of a table's columns on a model's predictions.

use std::collections::BTreeMap;
use std::io::{self, Write};

use mercer_compose::{EffectCurve, partial_dependence};
use mercer_core::dataset::take;
use mercer_table::{CsvWriter, Table};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use crate::error::AutoError;
use crate::model::error_bars::BandKind;

use crate::model::fitted::Model;
use crate::model::predictions::Bounds;

/// Of a column with more categories, the commonest are shown.
const MOST_CATEGORIES: usize = 30;

/// The mean prediction when every row is given the same value of one column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// The name of the column.
    pub column: String,
    /// The values that it was given, as the table writes them.
    pub values: Vec<String>,
    /// The place of each value along an axis, unless they are categories. For numbers it is the number.
    pub positions: Option<Vec<f64>>,
    /// Whether the values are plain numbers, and not dates or words.
    pub is_numeric: bool,
    /// The name of each target, or the label of each class.
    pub outputs: Vec<String>,
    /// The number of the class that is to be found, if there are two.
    pub positive: Option<usize>,
    /// What is averaged: `prediction`, `probability` or `score`.
    pub measure: &'static str,
    /// A row for each value, and a column for each output.
    pub means: Array2<f64>,
    /// The kind of the model's band, its level, and the means of its ends.
    pub band: Option<(BandKind, f64, Bounds)>,
}

impl Effect {
    /// Writes the CSV that `mercer explain --column` prints.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let headings: &[&str] = if self.band.is_some() {
            &[self.measure, "lower", "upper"]
        } else {
            &[self.measure]
        };
        let mut writer = CsvWriter::new(out);
        writer.text(&self.column)?;
        for output in &self.outputs {
            for heading in headings {
                let suffix = if self.outputs.len() > 1 {
                    format!(":{output}")
                } else {
                    String::new()
                };
                writer.text(&format!("{heading}{suffix}"))?;
            }
        }
        writer.end_row()?;
        for (row, value) in self.values.iter().enumerate() {
            writer.text(value)?;
            for output in 0..self.outputs.len() {
                writer.number(self.means[[row, output]])?;
                if let Some((_, _, band)) = &self.band {
                    writer.number(band.lower[[row, output]])?;
                    writer.number(band.upper[[row, output]])?;
                }
            }
            writer.end_row()?;
        }
        writer.finish()
    }
}

impl Model {
    /// The [`EffectCurve`] of a column over the rows of a table, which need no target. It is computed at up to 25 of the
    /// column's quantiles, or at its 30 commonest categories.
    ///
    /// It has a band at `level` if the model has one: a confidence band if possible, then the spread of its refits,
    /// and otherwise its prediction intervals.
    pub fn effect(&self, table: &Table, column: &str, level: f64) -> Result<Effect, AutoError> {
        let place = table.column(column).ok();
        let is_named =
            |name: &str| name == column || (place.is_some() && table.column(name).ok() == place);
        let features = self
            .encoding
            .feature_names()
            .zip(self.encoding.feature_columns())
            .zip(self.encoding.axis_units());
        let Some(((name, columns), unit)) =
            features.into_iter().find(|((name, _), _)| is_named(name))
        else {
            return Err(AutoError::NotAFeature {
                column: column.into(),
                features: self.encoding.feature_names().map(Into::into).collect(),
            });
        };
        let records = self.encoding.encode(table)?;
        let cells = table.text(name)?;
        let numbers = unit.and_then(|_| table.numbers(name).ok());
        let axis = unit.map(|_| {
            numbers
                .clone()
                .unwrap_or_else(|| places_on_axis(&cells, records.column(columns.start)))
        });
        let rows = match &axis {
            Some(axis) => rows_at_quantiles(axis),
            None => rows_of_commonest(&cells),
        };
        if rows.is_empty() {
            return Err(AutoError::unsuited(
                "that `column` has no values in this table",
            ));
        }

        let kind = self.best_band(records.slice(s![..1, ..]), level);
        let predictor = kind.map_or(self.predictor(), |kind| {
            self.predictor().level(level).band(kind)
        });
        let predict = |records: &Array2<f64>| {
            let predictions = predictor.predict_encoded(records.clone())?;
            let mut parts = vec![predictions.numbers.view()];
            parts.extend(
                predictions
                    .band
                    .iter()
                    .flat_map(|band| [band.lower.view(), band.upper.view()]),
            );
            Ok::<_, AutoError>(
                concatenate(Axis(1), &parts).expect("a band has the shape of its predictions"),
            )
        };
        let settings = take(records.slice(s![.., columns.clone()]), &rows);
        let means = partial_dependence(
            &records,
            &columns.collect::<Vec<_>>(),
            settings.view(),
            predict,
        )?;

        let outputs = self.classes().unwrap_or(&self.targets).to_vec();
        let part = |number: usize| {
            means
                .slice(s![.., number * outputs.len()..(number + 1) * outputs.len()])
                .to_owned()
        };
        Ok(Effect {
            column: name.into(),
            values: rows.iter().map(|&row| cells[row].clone()).collect(),
            positions: axis.map(|axis| rows.iter().filter_map(|&row| axis[row]).collect()),
            is_numeric: numbers.is_some(),
            positive: self.classes().filter(|labels| labels.len() == 2).map(|_| {
                self.error_bars
                    .decision
                    .threshold
                    .map_or(1, |threshold| threshold.class)
            }),
            measure: self.measure(),
            means: part(0),
            band: kind.map(|kind| {
                (
                    kind,
                    level,
                    Bounds {
                        lower: part(1),
                        upper: part(2),
                    },
                )
            }),
            outputs,
        })
    }

    /// Refits that are too few for the `level`, as a trial on one `record` shows, give way to prediction intervals.
    fn best_band(&self, record: ArrayView2<f64>, level: f64) -> Option<BandKind> {
        let percentiles = self.predictor().level(level).band(BandKind::Percentile);
        if self.bands_cover_bias() {
            Some(BandKind::Pointwise)
        } else if percentiles.predict_encoded(record.to_owned()).is_ok() {
            Some(BandKind::Percentile)
        } else {
            (!self.error_bars.intervals.is_empty()).then_some(BandKind::Prediction)
        }
    }

    fn measure(&self) -> &'static str {
        match self.estimator.classifier() {
            Err(_) => "prediction",
            Ok(classifier)
                if classifier.has_probabilities()
                    || self.error_bars.decision.calibration.is_some() =>
            {
                "probability"
            }
            Ok(_) => "score",
        }
    }
}

/// The encoded place of each cell that is not blank.
fn places_on_axis(cells: &[String], encoded: ArrayView1<f64>) -> Vec<Option<f64>> {
    cells
        .iter()
        .zip(encoded)
        .map(|(cell, &place)| (!cell.is_empty()).then_some(place))
        .collect()
}

fn rows_at_quantiles(axis: &[Option<f64>]) -> Vec<usize> {
    let filled = axis
        .iter()
        .enumerate()
        .filter_map(|(row, place)| Some((row, (*place)?)));
    let (rows, places): (Vec<_>, Vec<_>) = filled.unzip();
    EffectCurve::rows_at_quantiles(&places)
        .into_iter()
        .map(|index| rows[index])
        .collect()
}

/// A row for each of the commonest categories, the commonest first.
fn rows_of_commonest(cells: &[String]) -> Vec<usize> {
    let mut rows_by_category = BTreeMap::<_, Vec<usize>>::new();
    for (row, cell) in cells.iter().enumerate() {
        rows_by_category.entry(cell).or_default().push(row);
    }
    let mut categories: Vec<_> = rows_by_category.into_values().collect();
    categories.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    categories
        .iter()
        .take(MOST_CATEGORIES)
        .map(|rows| rows[0])
        .collect()
}
