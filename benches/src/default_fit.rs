//! The fit that `mercer fit` makes with no options, on `train.csv`, and its predictions.

use anyhow::{Context, Result, bail};
use mercer::auto::{Auto, Model};
use mercer::ndarray::Array1;
use mercer::table::{Source, Table};

use crate::case::Case;

/// Runs one of these jobs, and returns its answer.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    match job {
        "fit" => fit(case),
        "predict" => predict(case),
        "intervals" => intervals(case),
        _ => bail!("there is no job {job:?}"),
    }
}

/// The answer is each test row's prediction, or its probability for each class.
fn fit(case: &Case) -> Result<Array1<f64>> {
    let model = case.time(|| {
        let source = Source::open(case.folder.join("train.csv"))?;
        Ok(Auto::target("y").fit_source(source)?)
    })?;
    model.save(case.folder.join("model.mercer"))?;

    let predictions = model.predict(&Table::read(case.folder.join("test.csv"))?)?;
    let numbers = predictions.values().or(predictions.scores());
    Ok(numbers.context("no predictions")?.iter().copied().collect())
}

/// The answer is the test rows' predictions, and then the lower and the upper ends of their 90% intervals.
fn intervals(case: &Case) -> Result<Array1<f64>> {
    let model = Auto::target("y").fit(&Table::read(case.folder.join("train.csv"))?)?;
    let test = Table::read(case.folder.join("test.csv"))?;
    let predictions = case.time(|| Ok(model.predictor().level(0.9).predict(&test)?))?;
    let values = predictions.values().context("no predictions")?;
    let band = predictions.band().context("no intervals")?;
    Ok(values
        .iter()
        .chain(&band.lower)
        .chain(&band.upper)
        .copied()
        .collect())
}

/// Times one row of `many.csv`, and then all of them, under the model that `fit` saved.
fn predict(case: &Case) -> Result<Array1<f64>> {
    let model = Model::load(case.folder.join("model.mercer"))?;
    let many = Table::read(case.folder.join("many.csv"))?;
    let one = many.filter(|row| row == 0);
    // A loaded model prepares its rows when it first predicts.
    model.predict(&one)?;
    case.time(|| Ok(model.predict(&one)?))?;
    case.time_next(|| Ok(model.predict(&many)?))?;
    Ok(Array1::zeros(0))
}
