//! The pictures that `--plot` draws.

use anyhow::{Context, Result};
use mercer::auto::{BandKind, Clustering, IntervalOutcome, Model, Plane, Predictions};
use mercer::ndarray::{Array1, ArrayView1, Axis};
use mercer::plot::Plot;
use mercer::table::{Column, Table};

use crate::args::{IntervalArgs, PredictArgs};

/// The number of points at which a curve is drawn.
const GRID: usize = 300;

/// More clusters than this are drawn without a legend.
const MOST_IN_LEGEND: usize = 10;

pub fn points(plane: &Plane) -> Plot {
    Plot::new()
        .points("", &plane.x, &plane.y)
        .axes(&plane.x_name, &plane.y_name)
}

pub fn clusters(plane: &Plane, clustering: &Clustering) -> Plot {
    let labels = &clustering.labels;
    let count = clustering.sizes().len();
    let mut plot = Plot::new().axes(&plane.x_name, &plane.y_name);
    for cluster in 0..count {
        let rows: Vec<_> = (0..labels.len())
            .filter(|&row| labels[row] == cluster)
            .collect();
        let name = if count <= MOST_IN_LEGEND {
            cluster.to_string()
        } else {
            String::new()
        };
        plot = plot.group(
            &name,
            cluster,
            &plane.x.select(Axis(0), &rows),
            &plane.y.select(Axis(0), &rows),
        );
    }
    plot
}

/// The histogram of the replicates, with the estimate and the interval's ends.
pub fn replicates(outcome: &IntervalOutcome, args: &IntervalArgs) -> Plot {
    let interval = &outcome.interval;
    let ends = [interval.lower, interval.upper];
    Plot::new()
        .histogram("replicates", outcome.distribution.values())
        .rules("estimate", &[interval.estimate])
        .rules(
            &format!("{} interval", percent(args.level)),
            ends.iter().filter(|end| end.is_finite()),
        )
        .axes(
            &format!("statistic of {}", args.column.join(", ")),
            "replicates",
        )
}

/// With one numeric feature, the fit along it. Otherwise, everything against the prediction.
pub fn regression(
    model: &Model,
    table: &Table,
    predictions: &Predictions,
    args: &PredictArgs,
) -> Result<Plot> {
    let names: Vec<_> = model.encoding().feature_names().collect();
    match names[..] {
        [feature] if model.encoding().is_numeric() => along_feature(model, table, feature, args),
        _ => against_prediction(model, table, predictions, args),
    }
}

fn along_feature(model: &Model, table: &Table, feature: &str, args: &PredictArgs) -> Result<Plot> {
    let x = table.numbers(feature)?;
    let lowest = x.iter().flatten().copied().reduce(f64::min);
    let highest = x.iter().flatten().copied().reduce(f64::max);
    let grid = match (lowest, highest) {
        (Some(lowest), Some(highest)) => Array1::linspace(lowest, highest, GRID),
        _ => Array1::zeros(0),
    };
    let curve = args.predictor(model).predict(&Table::from_columns([(
        feature,
        Column::numbers(grid.to_vec()),
    )])?)?;

    let mut plot = Plot::new().axes(feature, &model.targets()[0]);
    if let (Some(band), Some(label)) = (curve.band(), band_label(model, args)) {
        plot = plot.band(&label, &grid, &band.lower, &band.upper);
    }
    Ok(with_observed(plot, model, table, x)?.line("fit", &grid, values(&curve)?))
}

fn against_prediction(
    model: &Model,
    table: &Table,
    predictions: &Predictions,
    args: &PredictArgs,
) -> Result<Plot> {
    let target = &model.targets()[0];
    let predicted = values(predictions)?;
    let mut plot = Plot::new().axes(&format!("predicted {target}"), target);
    if let (Some(band), Some(label)) = (predictions.band(), band_label(model, args)) {
        plot = plot.bars(&label, predicted, &band.lower, &band.upper);
    }
    let x = predicted.iter().copied().map(Some).collect();
    Ok(with_observed(plot, model, table, x)?.line("fit", predicted, predicted))
}

/// Adds the rows that have both an `x` and a target, if the table has the target's column.
fn with_observed(plot: Plot, model: &Model, table: &Table, x: Vec<Option<f64>>) -> Result<Plot> {
    let target = &model.targets()[0];
    if !model.is_in(target, table) {
        return Ok(plot);
    }
    let complete = x
        .into_iter()
        .zip(table.numbers(target)?)
        .filter_map(|(x, y)| x.zip(y));
    let (x, y): (Vec<_>, Vec<_>) = complete.unzip();
    Ok(plot.points("observed", &x, &y))
}

fn values(predictions: &Predictions) -> Result<ArrayView1<'_, f64>> {
    let matrix = predictions.values().context("--plot draws a regression")?;
    Ok(matrix.index_axis_move(Axis(1), 0))
}

fn band_label(model: &Model, args: &PredictArgs) -> Option<String> {
    let kind = match args.predictor(model).band_kind() {
        BandKind::Pointwise => "confidence",
        BandKind::Simultaneous => "simultaneous confidence",
        BandKind::Prediction => "prediction",
        BandKind::Percentile => "percentile",
    };
    Some(format!("{} {kind} band", percent(args.level?)))
}

/// Rounding to `f32` makes 0.07 read as 7% and not as 7.000000000000001%.
pub fn percent(level: f64) -> String {
    format!("{}%", (level * 100.0) as f32)
}
