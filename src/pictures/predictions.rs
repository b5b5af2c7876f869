//! Pictures of a model's predictions for a table.

use ndarray::{Array1, ArrayView1, Axis};

use super::percent;
use crate::auto::{AutoError, BandKind, Model, Predictions, Predictor};
use crate::core::CoreError;
use crate::plot::Plot;
use crate::table::{Column, Levels, Table, Times};

/// The number of points at which a curve is drawn.
const GRID: usize = 300;
/// The regions of a classifier are found on a grid of so many points a side.
const REGION_GRID: usize = 160;
/// More classes than this are drawn without a legend.
const MOST_IN_LEGEND: usize = 10;
/// An axis of dates or words has up to so many ticks.
const NAMED_TICKS: usize = 4;
/// Of more prediction bars than this, only some are drawn.
const MOST_BARS: usize = 600;

/// A series of up to so many rows is drawn row by row. A longer one is averaged over [`GRID`] stretches of time.
const MOST_IN_SERIES: usize = 1500;

/// The picture of the `predictions` that `predictor` gave for a table, with the observed rows if it has them.
///
/// A classifier of two numeric columns gets its regions. A regression is drawn against the column `time`, or the
/// model's own; failing that against its only feature, and otherwise against the prediction.
pub fn predictions(
    predictor: &Predictor,
    table: &Table,
    predictions: &Predictions,
    time: Option<&str>,
) -> Result<Plot, AutoError> {
    let model = predictor.model();
    let features: Vec<_> = model.encoding().feature_names().collect();
    let are_numeric = model.encoding().is_numeric();
    let Some(values) = predictions.values() else {
        return match features[..] {
            [x, y] if are_numeric && time.is_none() => regions(model, table, predictions, x, y),
            _ => Err(CoreError::Unsuited("`plot` draws a classifier's regions, which needs two numeric features; score draws any classifier's curves").into()),
        };
    };
    if values.ncols() != 1 {
        return Err(
            CoreError::Unsuited("`plot` draws one target, and this model has several").into(),
        );
    }

    let fit = Fit {
        predictor,
        table,
        predictions,
        values: values.index_axis_move(Axis(1), 0),
    };
    let own_time = model.time().filter(|name| table.column(name).is_ok());
    match (time.or(own_time), &features[..]) {
        (Some(time), _) => fit.against_time(time),
        (None, [feature]) if are_numeric => fit.along_feature(feature),
        _ => fit.against_prediction(),
    }
}

/// A regression's predictions for a table.
struct Fit<'a> {
    predictor: &'a Predictor<'a>,
    table: &'a Table,
    predictions: &'a Predictions,
    values: ArrayView1<'a, f64>,
}

impl Fit<'_> {
    fn target(&self) -> &str {
        &self.predictor.model().targets()[0]
    }

    fn band_label(&self) -> String {
        self.predictor.asked_level().map_or(String::new(), |level| {
            band_label(self.predictor.band_kind(), level)
        })
    }

    fn along_feature(&self, feature: &str) -> Result<Plot, AutoError> {
        let x = self.table.numbers(feature)?;
        let grid = grid_over(&x, GRID);
        let on_grid = Table::from_columns([(feature, Column::numbers(grid.to_vec()))])?;
        let curve = self
            .predictor
            .clone()
            .ids(Vec::<String>::new())
            .observer(Default::default())
            .predict(&on_grid)?;

        let mut plot = Plot::new()
            .title(&format!("Fit of {}", self.target()))
            .axes(feature, self.target());
        if let Some(band) = curve.band() {
            plot = plot.band(&self.band_label(), &grid, &band.lower, &band.upper);
        }
        Ok(self
            .with_observed(plot, x)?
            .line("fit", &grid, &curve.into_values()?))
    }

    fn against_prediction(&self) -> Result<Plot, AutoError> {
        let target = self.target();
        let plot = Plot::new()
            .title("Observed against predicted")
            .axes(&format!("predicted {target}"), target);
        let plot = self.with_bars(plot, self.values);
        let x: Vec<_> = self.values.iter().copied().map(Some).collect();
        let ends = grid_over(&x, 2);
        Ok(self.with_observed(plot, x)?.line("fit", &ends, &ends))
    }

    /// Rows that are too near in time to tell apart are drawn as their mean.
    fn against_time(&self, name: &str) -> Result<Plot, AutoError> {
        let mut times = Times::default();
        times.add(self.table, name)?;
        let times = times.finish()?;
        let order = Times::order(&times);
        let (Some(&first), Some(&last)) = (order.first(), order.last()) else {
            return Err(CoreError::NoRows.into());
        };
        let bin_of = |row: usize| {
            if times.len() <= MOST_IN_SERIES {
                return times[row];
            }
            let share = (times[row] - times[first]) / (times[last] - times[first]);
            ((share * GRID as f64) as usize).min(GRID - 1) as f64
        };
        let means = |values: ArrayView1<f64>| -> Vec<f64> {
            let bins = order.chunk_by(|&a, &b| bin_of(a) == bin_of(b));
            bins.map(|rows| {
                rows.iter()
                    .map(|&row| values[row] / rows.len() as f64)
                    .sum()
            })
            .collect()
        };

        let x = means(ArrayView1::from(&times));
        let mut plot = Plot::new()
            .title(&format!("Fit of {} over time", self.target()))
            .axes(name, self.target());
        if self.table.numbers(name).is_err() {
            plot = plot.x_ticks(named_ticks(&times, &self.table.text(name)?));
        }
        // The mean of several rows' intervals holds far fewer of them than its level, so each then keeps its own.
        let is_averaged = x.len() < times.len();
        if is_averaged {
            plot = self.with_bars(plot, ArrayView1::from(&times));
        } else if let Some(band) = self.predictions.band() {
            plot = plot.band(&self.band_label(), &times, &band.lower, &band.upper);
        }
        let label = if is_averaged {
            "fit, averaged at each time"
        } else {
            "fit"
        };
        Ok(self
            .with_observed(plot, times.iter().copied().map(Some).collect())?
            .line(label, &x, &means(self.values)))
    }

    /// Adds the error bars of evenly spaced rows at their `x`, if there are any.
    fn with_bars(&self, plot: Plot, x: ArrayView1<f64>) -> Plot {
        let Some(band) = self.predictions.band() else {
            return plot;
        };
        let step = x.len().div_ceil(MOST_BARS).max(1);
        let label = match step {
            1 => self.band_label(),
            _ => format!("{}, of 1 row in {step}", self.band_label()),
        };
        plot.bars(
            &label,
            x.iter().step_by(step),
            band.lower.iter().step_by(step),
            band.upper.iter().step_by(step),
        )
    }

    /// Adds the rows that have both an `x` and a target, if the table has the target's column.
    fn with_observed(&self, plot: Plot, x: Vec<Option<f64>>) -> Result<Plot, AutoError> {
        if !self.predictor.model().is_in(self.target(), self.table) {
            return Ok(plot);
        }
        let complete = x
            .into_iter()
            .zip(self.table.numbers(self.target())?)
            .filter_map(|(x, y)| x.zip(y));
        let (x, y): (Vec<_>, Vec<_>) = complete.unzip();
        Ok(plot.points("observed", &x, &y))
    }
}

/// The rows are coloured by their own labels if the table has them, and otherwise by the predicted ones.
fn regions(
    model: &Model,
    table: &Table,
    predictions: &Predictions,
    x_name: &str,
    y_name: &str,
) -> Result<Plot, AutoError> {
    let classes = model.classes().unwrap_or_default();
    let levels = Levels::new(classes);
    let x = table.numbers(x_name)?;
    let y = table.numbers(y_name)?;
    let x_grid = grid_over(&x, REGION_GRID);
    let y_grid = grid_over(&y, REGION_GRID);
    let plane = Table::from_columns([
        (
            x_name,
            Column::numbers(y_grid.iter().flat_map(|_| x_grid.to_vec())),
        ),
        (
            y_name,
            Column::numbers(y_grid.iter().flat_map(|&y| vec![y; x_grid.len()])),
        ),
    ])?;
    let colours = model
        .predict(&plane)?
        .into_labels()?
        .map(|label| levels.find(label).unwrap_or(0));
    let mut plot = Plot::new()
        .title("Predicted regions")
        .axes(x_name, y_name)
        .regions(&x_grid, &y_grid, colours.iter().copied());

    let labels = match model.targets() {
        [target] if model.is_in(target, table) => table.text(target)?,
        _ => predictions.clone().into_labels()?.to_vec(),
    };
    let mut points = vec![(Vec::new(), Vec::new()); classes.len()];
    for ((label, x), y) in labels.iter().zip(x).zip(y) {
        if let (Some(class), Some(point)) = (levels.find(label), x.zip(y)) {
            points[class].extend([point]);
        }
    }
    for (class, (x, y)) in points.iter().enumerate() {
        let label = if classes.len() <= MOST_IN_LEGEND {
            &classes[class]
        } else {
            ""
        };
        plot = plot.group(label, class, x, y);
    }
    // They come last, so that no crowd of rows hides them.
    Ok(plot.borders(&x_grid, &y_grid, colours))
}

/// Evenly spaced points from the least value to the greatest, or none if there are no values.
fn grid_over(values: &[Option<f64>], count: usize) -> Array1<f64> {
    let known = || values.iter().flatten().copied();
    match (known().reduce(f64::min), known().reduce(f64::max)) {
        (Some(least), Some(greatest)) => Array1::linspace(least, greatest, count),
        _ => Array1::zeros(0),
    }
}

/// A few ticks that lie well apart, each at one of the `positions` and with its name.
pub(super) fn named_ticks(positions: &[f64], names: &[String]) -> Vec<(f64, String)> {
    let span = grid_over(
        &positions.iter().copied().map(Some).collect::<Vec<_>>(),
        2 * NAMED_TICKS + 1,
    );
    let nearest = |goal: &f64| {
        (0..positions.len()).min_by(|&a, &b| {
            (positions[a] - goal)
                .abs()
                .total_cmp(&(positions[b] - goal).abs())
        })
    };
    let mut rows: Vec<_> = span.iter().skip(1).step_by(2).filter_map(nearest).collect();
    rows.dedup();
    rows.into_iter()
        .map(|row| (positions[row], names[row].clone()))
        .collect()
}

pub(super) fn band_label(kind: BandKind, level: f64) -> String {
    let name = match kind {
        BandKind::Pointwise => "confidence",
        BandKind::Simultaneous => "simultaneous confidence",
        BandKind::Prediction => "prediction",
        BandKind::Percentile => "percentile",
    };
    format!("{} {name} band", percent(level))
}
