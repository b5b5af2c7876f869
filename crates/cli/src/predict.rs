//! `mercer predict`.

use std::io;

use anyhow::{Result, ensure};
use mercer::auto::{BandKind, Model};
use mercer::table::quoted;

use crate::args::PredictArgs;
use crate::notes::Notes;
use mercer::pictures;

pub fn predict(args: &PredictArgs, notes: &Notes) -> Result<()> {
    let model = Model::load(&args.model)?;
    let is_classifier = model.classes().is_some();
    ensure!(
        is_classifier || !args.scores,
        "--scores applies only to a classifier"
    );

    let mut predictor = args
        .predictor(&model)
        .ids(&args.id)
        .observer(notes.observer_without_progress());
    if args.scores {
        predictor = predictor.scores();
    }

    let source = args.reading.source_for(&model, &args.data)?;
    let note_band = || {
        if let Some(level) = args.level {
            notes.print(describe_band(&model, predictor.band_kind(), level, args));
        }
    };
    let Some(path) = &args.plot else {
        predictor.write_csv(source, io::stdout())?;
        note_band();
        return Ok(());
    };

    let table = source.expecting(model.encoding().feature_names()).read()?;
    let predictions = predictor.predict(&table)?;
    pictures::predictions(&predictor, &table, &predictions, args.time.as_deref())?.save(path)?;
    predictions.write_csv(io::stdout())?;
    note_band();
    Ok(())
}

/// Says what the columns that `--level` adds are, since the kinds of band are easy to mistake.
fn describe_band(model: &Model, kind: BandKind, level: f64, args: &PredictArgs) -> String {
    let level = pictures::percent(level);
    if model.classes().is_some() {
        return match (kind, &args.class) {
            (BandKind::Prediction, _) if args.per_class => format!(
                "labels is a prediction set: it holds the true label for at least {level} of the rows of each class"
            ),
            (BandKind::Prediction, _) => format!(
                "labels is a prediction set: it holds the true label for at least {level} of all the rows (see --per-class)"
            ),
            (_, Some(label)) => format!(
                "lower and upper are a {level} percentile band of the refits' scores for {}",
                quoted(label)
            ),
            (_, None) => format!(
                "lower and upper are a {level} percentile band of the refits' scores for each row's predicted class (see --class)"
            ),
        };
    }
    let covered = if model.bands_cover_bias() {
        "the true function"
    } else {
        "the refits, without their bias"
    };
    match kind {
        BandKind::Prediction => format!(
            "lower and upper are a {level} prediction interval, for a new observation (see --band)"
        ),
        BandKind::Pointwise => format!(
            "lower and upper are a {level} pointwise confidence band for {covered}; it does not hold new observations"
        ),
        BandKind::Simultaneous => format!(
            "lower and upper are a {level} simultaneous confidence band for {covered}; it does not hold new observations"
        ),
        BandKind::Percentile => format!(
            "lower and upper are a {level} percentile band of the refits; it holds neither their bias nor new observations"
        ),
    }
}
