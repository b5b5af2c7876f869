//! Bands around a fitted curve, with the tuning done afresh on each data set.

use mercer::auto::{Auto, BandKind, ModelKind};
use mercer::bootstrap::{Generator, Rows};
use mercer::ndarray::{Array1, Axis};
use mercer::prelude::*;
use mercer::table::{Column, Table};
use rand::Rng;

use crate::study::{LEVEL, Outcome, Score, normal, print_header, print_row};

const ROWS: usize = 150;
const POINTS: usize = 50;
const REPLICATES: usize = 199;

type Curve = fn(f64) -> f64;

const CURVES: [(&str, Curve); 3] = [
    ("a wave with a bump", |x| {
        (9.0 * x).sin() + 1.5 * (-(x - 0.6).powi(2) / 0.01).exp()
    }),
    ("a sine", |x| (6.0 * x).sin()),
    ("a kink", |x| 3.0 * (x - 0.5).abs()),
];

/// Noisy values of a curve to fit, and the truth at an even grid.
struct Simulation {
    x: Array1<f64>,
    y: Array1<f64>,
    grid: Array1<f64>,
    truth: Array1<f64>,
    /// A new observation at each point of the grid.
    observed: Array1<f64>,
}

pub fn print() -> Outcome<()> {
    print_header(&["curve and model", "pointwise", "simultaneous", "prediction"]);
    for (name, curve) in CURVES {
        print_row(
            &format!("{name}: refits of a tuned ridge"),
            1000,
            |generator| refits(curve, generator),
        )?;
        for (model, data_sets) in [(ModelKind::Ridge, 1000), (ModelKind::Auto, 400)] {
            print_row(
                &format!("the same: `--model {}`", model.name()),
                data_sets,
                |generator| command(model, curve, generator),
            )?;
        }
    }
    Ok(())
}

impl Simulation {
    fn new(curve: Curve, generator: &mut Generator) -> Self {
        let x = Array1::from_shape_simple_fn(ROWS, || generator.r#gen());
        let grid = Array1::linspace(0.02, 0.98, POINTS);
        let mut observe =
            |x: &Array1<f64>| x.mapv(curve) + normal(x.len(), generator) * (0.2 + 0.3 * x);
        Self {
            y: observe(&x),
            observed: observe(&grid),
            truth: grid.mapv(curve),
            x,
            grid,
        }
    }
}

/// The bootstrap's own `band`, `simultaneous_band` and `prediction_band`.
fn refits(curve: Curve, generator: &mut Generator) -> Outcome<Vec<Option<Score>>> {
    let Simulation {
        x,
        y,
        grid,
        truth,
        observed,
    } = Simulation::new(curve, generator);
    let train = Dataset::new(x.insert_axis(Axis(1)), y);
    let grid = grid.insert_axis(Axis(1));
    let (ridge, _) = KernelRidge::params(Rbf::default()).tuned().choose(&train)?;
    let replicates = Bootstrap::params(ridge)
        .replicates(REPLICATES)
        .seed(generator.r#gen())
        .fit(&train)?;
    let calibration = replicates.calibrate(&train, &Rows)?;

    let score =
        |band: Band<f64>, truth| Score::of_band(band.lower.view(), band.upper.view(), truth);
    Ok(vec![
        Some(score(replicates.band(&grid, LEVEL)?, &truth)),
        Some(score(replicates.simultaneous_band(&grid, LEVEL)?, &truth).all_at_once()),
        Some(score(
            replicates.prediction_band(&calibration, &grid, LEVEL)?,
            &observed,
        )),
    ])
}

/// The bands of `mercer predict`, after `mercer fit --intervals`.
fn command(
    kind: ModelKind,
    curve: Curve,
    generator: &mut Generator,
) -> Outcome<Vec<Option<Score>>> {
    let Simulation {
        x,
        y,
        grid,
        truth,
        observed,
    } = Simulation::new(curve, generator);
    let train = Table::from_columns([("x", Column::numbers(x)), ("y", Column::numbers(y))])?;
    let grid = Table::from_columns([("x", Column::numbers(grid))])?;
    let model = Auto::target("y").model(kind).intervals().fit(&train)?;

    let score = |kind, truth| -> Outcome<Score> {
        let predictions = model.predictor().level(LEVEL).band(kind).predict(&grid)?;
        let band = predictions.band().ok_or("a level gives a band")?;
        Ok(Score::of_band(
            band.lower.column(0),
            band.upper.column(0),
            truth,
        ))
    };
    Ok(vec![
        Some(score(BandKind::Pointwise, &truth)?),
        Some(score(BandKind::Simultaneous, &truth)?.all_at_once()),
        Some(score(BandKind::Prediction, &observed)?),
    ])
}
