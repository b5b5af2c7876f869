//! `mercer predict` and `mercer score`, which use a saved model.

use std::io;

use anyhow::{Result, ensure};
use mercer::auto::{BandKind, Model};
use mercer::table::CsvWriter;

use crate::args::{PredictArgs, ScoreArgs};
use crate::notes::Notes;
use crate::plot;

pub fn predict(args: &PredictArgs, notes: &Notes) -> Result<()> {
    let model = Model::load(&args.model)?;
    let is_classifier = model.classes().is_some();
    ensure!(
        is_classifier || !args.scores,
        "--scores applies only to a classifier"
    );

    let mut predictor = model
        .predictor()
        .ids(&args.id)
        .observer(notes.observer_without_progress());
    if let Some(level) = args.level {
        let band = args.band_for(&model);
        predictor = predictor.level(level).band(band);
        if model.is_gaussian_process() {
            note_interval(band, notes);
        }
    }
    if args.scores {
        predictor = predictor.scores();
    }

    let source = args.reading.open(&args.data)?;
    let Some(path) = &args.plot else {
        return Ok(predictor.write_csv(source, io::stdout())?);
    };
    ensure!(
        !is_classifier,
        "--plot draws a regression, and this model is a classifier"
    );
    ensure!(
        model.targets().len() == 1,
        "--plot draws one target, and this model has several"
    );
    let table = source.expecting(model.encoding().feature_names()).read()?;
    let predictions = predictor.predict(&table)?;
    plot::regression(&model, &table, &predictions, args)?.save(path)?;
    Ok(predictions.write_csv(io::stdout())?)
}

/// A Gaussian process has another default band than a bootstrap, so it says which it gives.
fn note_interval(band: BandKind, notes: &Notes) {
    match band {
        BandKind::Prediction => notes.print(
            "the interval is that of a new observation; --band pointwise gives that of the function",
        ),
        BandKind::Pointwise => notes.print(
            "the interval is that of the function; --band prediction gives that of a new observation",
        ),
        BandKind::Simultaneous => {}
    }
}

pub fn score(args: &ScoreArgs, notes: &Notes) -> Result<()> {
    let model = Model::load(&args.model)?;
    let source = args.reading.open(&args.data)?;
    let table = source.expecting(model.encoding().feature_names()).read()?;
    let metrics = model
        .predictor()
        .observer(notes.observer_without_progress())
        .score(&table)?;

    let mut writer = CsvWriter::new(io::stdout());
    writer.text_row(["metric", "value"])?;
    for metric in metrics {
        writer.text(&metric.name)?;
        writer.number(metric.value)?;
        writer.end_row()?;
    }
    Ok(writer.finish()?)
}
