use anyhow::Result;
use mercer::ndarray::{Array1, Axis};
use mercer::prelude::BandPlot;

use crate::encoding::{Encoding, Feature};
use crate::model::Model;
use crate::predict::Curves;
use crate::table::Table;

const GRID: usize = 300;

/// With one numeric feature, the fit along it. Otherwise, everything against the prediction.
pub fn draw(
    model: &Model,
    table: &Table,
    at_rows: &Curves,
    level: Option<f64>,
) -> Result<BandPlot> {
    let (plot, x, x_name) = match &model.features[..] {
        [Feature { name, encoding: Encoding::Number(scaling) }] => {
            let x = table.numbers(table.column(name)?)?;
            let known = || x.iter().flatten().copied();
            let ends = known().reduce(f64::min).zip(known().reduce(f64::max));
            let grid =
                ends.map_or(Array1::zeros(0), |(low, high)| Array1::linspace(low, high, GRID));
            let records = grid.mapv(|x| scaling.apply(x)).insert_axis(Axis(1));
            (curves(&grid, &Curves::at(&model.estimator, &records, level)?, level), x, name.clone())
        }
        _ => {
            let x = &at_rows.prediction;
            (
                curves(x, at_rows, level).band_as_bars(),
                x.iter().copied().map(Some).collect(),
                format!("predicted {}", model.target),
            )
        }
    };
    let plot = plot.axes(&x_name, &model.target);
    if !model.has_target(table) {
        return Ok(plot);
    }
    let y = table.numbers(table.column(&model.target)?)?;
    let (x, y): (Vec<_>, Vec<_>) = x.into_iter().zip(y).filter_map(|(x, y)| x.zip(y)).unzip();
    Ok(plot.points("observed", &x, &y))
}

fn curves(x: &Array1<f64>, curves: &Curves, level: Option<f64>) -> BandPlot {
    let plot = BandPlot::new(x, &curves.prediction);
    match curves.band.as_ref().zip(level) {
        Some(([lower, upper], level)) => {
            plot.band(&format!("{}% confidence band", (level * 100.0) as f32), lower, upper)
        }
        None => plot,
    }
}
