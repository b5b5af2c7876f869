//! Rows with a model's predictions, and with its errors there.

use mercer_core::CoreError;
use mercer_core::dataset::{check_finite, check_length, check_records, check_weights};
use ndarray::{ArrayView1, ArrayView2, Axis};

/// Some records, and what a model predicts for them.
#[derive(Debug, Clone, Copy)]
pub struct Predicted<'a> {
    pub(crate) records: ArrayView2<'a, f64>,
    pub(crate) values: ArrayView1<'a, f64>,
    pub(crate) deviations: Option<ArrayView1<'a, f64>>,
    pub(crate) anchors: Option<ArrayView1<'a, f64>>,
}

impl<'a> Predicted<'a> {
    /// The records, with a prediction for each.
    pub fn new(records: ArrayView2<'a, f64>, values: ArrayView1<'a, f64>) -> Self {
        Self {
            records,
            values,
            deviations: None,
            anchors: None,
        }
    }

    /// Adds the model's own idea of each error's size, in any unit, such as a Gaussian process's standard
    /// deviation. New rows must have it if the held-out rows did.
    pub fn with_deviations(self, deviations: impl Into<Option<ArrayView1<'a, f64>>>) -> Self {
        Self {
            deviations: deviations.into(),
            ..self
        }
    }

    /// Adds the model's [`anchors`](crate::Support::anchors). An interval then reaches around both values, since
    /// a model that is away from its rows may swing, or fall back to its mean.
    pub fn with_anchors(self, anchors: ArrayView1<'a, f64>) -> Self {
        Self {
            anchors: Some(anchors),
            ..self
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.records.nrows()
    }

    pub(crate) fn deviation(&self, row: usize) -> f64 {
        self.deviations
            .map_or(1.0, |deviations| deviations[row].max(f64::MIN_POSITIVE))
    }

    pub(crate) fn check(&self, columns: Option<usize>) -> Result<(), CoreError> {
        check_records(self.records, columns)?;
        self.check_column("predictions", self.values)?;
        self.anchors
            .map_or(Ok(()), |anchors| self.check_column("anchors", anchors))?;
        self.deviations.map_or(Ok(()), |deviations| {
            self.check_column("deviations", deviations)
        })
    }

    fn check_column(&self, name: &'static str, column: ArrayView1<f64>) -> Result<(), CoreError> {
        check_length(self.len(), name, column.len())?;
        check_finite(name, column.insert_axis(Axis(1)))
    }
}

/// A model's errors on rows that it was fitted without.
#[derive(Debug, Clone, Copy)]
pub struct HeldOut<'a> {
    pub(crate) predicted: Predicted<'a>,
    pub(crate) residuals: ArrayView1<'a, f64>,
    pub(crate) weights: Option<ArrayView1<'a, f64>>,
    pub(crate) groups: Option<&'a [usize]>,
    pub(crate) calibrating: usize,
}

impl<'a> HeldOut<'a> {
    /// The rows, with each one's target less its prediction.
    pub fn new(predicted: Predicted<'a>, residuals: ArrayView1<'a, f64>) -> Self {
        Self {
            predicted,
            residuals,
            weights: None,
            groups: None,
            calibrating: predicted.len(),
        }
    }

    /// Counts each row by its weight in the share that an interval holds.
    pub fn with_weights(self, weights: ArrayView1<'a, f64>) -> Self {
        Self {
            weights: Some(weights),
            ..self
        }
    }

    /// Gives the number of each row's group, for rows whose errors go together. What the noise of one row
    /// shows is then not trusted for the rest of its group.
    pub fn with_groups(self, groups: impl Into<Option<&'a [usize]>>) -> Self {
        Self {
            groups: groups.into(),
            ..self
        }
    }

    /// Sets the overall width from only so many rows at the start. The others, whose errors may be too
    /// small because they shaped the model's settings, only show how the noise varies.
    pub fn calibrating_on(self, rows: usize) -> Self {
        Self {
            calibrating: rows.min(self.predicted.len()),
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<(), CoreError> {
        if self.calibrating == 0 {
            return Err(CoreError::NoRows);
        }
        self.predicted.check(None)?;
        self.groups.map_or(Ok(()), |groups| {
            check_length(self.predicted.len(), "groups", groups.len())
        })?;
        self.predicted.check_column("residuals", self.residuals)?;
        self.weights.map_or(Ok(()), |weights| {
            check_weights(self.predicted.len(), weights.iter().copied())
        })
    }
}
