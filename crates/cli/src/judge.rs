//! `mercer score`, `mercer validate` and `mercer explain`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use mercer::auto::{Auto, BandKind, Model, Report, Scoring};
use mercer::pictures;
use mercer::table::quoted;

use crate::args::{ExplainArgs, ResamplingArgs, ScoreArgs, ValidateArgs};
use crate::notes::Notes;

impl ResamplingArgs {
    fn scoring(&self, notes: &Notes) -> Scoring {
        Scoring {
            level: self.level,
            replicates: self.replicates,
            observer: notes.observer(),
            ..Scoring::default()
        }
    }
}

pub fn score(args: &ScoreArgs, notes: &Notes) -> Result<()> {
    let model = Model::load(&args.model)?;
    let table = args.reading.read_for(&model, &args.data)?;
    let scoring = Scoring {
        coverage: args.coverage,
        ..args.rows.applied_to(args.resampling.scoring(notes))
    };
    let report = match &args.against {
        Some(path) => {
            let report = scoring.compare(&model, &Model::load(path)?, &table)?;
            notes.print(format!(
                "each value is that of {} less that of {}",
                args.model.display(),
                path.display()
            ));
            report
        }
        None => scoring.score(&model, &table)?,
    };
    finish(&report, args.coverage, args.plot.as_deref(), notes)
}

pub fn validate(args: &ValidateArgs, notes: &Notes) -> Result<()> {
    let mut job = args.job.job();
    // Without a threshold, the positive class bears only on the metrics.
    let positive = job.positive.take_if(|_| job.threshold.is_none());
    job.check()?;
    if let Some(path) = &args.predictions {
        check_replaceable(path, &args.job.input.data)?;
    }
    let table = args
        .reading
        .open(&args.job.input.data)?
        .expecting(job.columns.names())
        .read()?;
    let scoring = Scoring {
        seed: job.seed,
        positive,
        ..args.resampling.scoring(notes)
    };
    let validation = scoring.validate(
        &Auto::from(job).memory(args.job.kernel.budget()),
        &table,
        args.folds,
    )?;
    if args.job.job().columns.time.is_some() {
        notes.print("the folds go forward in time, so only the later half of the rows is scored");
    }
    // Both are tried, so that a failure of one does not lose the other.
    let written = args.predictions.as_ref().map_or(Ok(()), |path| {
        let written = File::create(path).and_then(|file| validation.predictions.write_csv(file));
        written.map_err(|cause| anyhow!("cannot write {}: {cause}", path.display()))
    });
    finish(&validation.report, None, args.plot.as_deref(), notes)?;
    written
}

/// Refuses to write predictions over the `data`, or over any file but earlier predictions.
fn check_replaceable(path: &Path, data: &Path) -> Result<()> {
    const HEADER: &str = "row,fold,";
    let has_folder = std::path::absolute(path)?
        .parent()
        .is_some_and(Path::is_dir);
    ensure!(
        has_folder && !path.is_dir(),
        "cannot write {}: name a file in a folder that exists",
        path.display()
    );
    if !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)?
        .take(HEADER.len() as u64)
        .read_to_end(&mut start)?;
    let is_data = path.canonicalize().ok() == data.canonicalize().ok();
    ensure!(
        !is_data && (start.is_empty() || start == HEADER.as_bytes()),
        "--predictions would replace {}, which is not a file of earlier predictions",
        path.display()
    );
    Ok(())
}

/// Prints the metrics, and then draws them, so that a bad path loses nothing.
fn finish(
    report: &Report,
    coverage: Option<f64>,
    plot: Option<&Path>,
    notes: &Notes,
) -> Result<()> {
    if report
        .metrics
        .iter()
        .any(|metric| metric.name.starts_with("coverage"))
    {
        let level = pictures::percent(coverage.unwrap_or(Scoring::DEFAULT_COVERAGE));
        let bars = if report.classes.is_empty() {
            "prediction intervals"
        } else {
            "sets of labels"
        };
        notes.print(format!(
            "coverage and width are those of the {level} {bars}"
        ));
    }
    if let ([_, _], Ok(curves)) = (&report.classes[..], report.evaluations[0].roc_curves()) {
        let label = quoted(&report.classes[curves[0].class]);
        notes.print(format!("the positive class is {label} (see --positive)"));
    }
    notes.end_progress();
    report.write_csv(io::stdout())?;
    if let Some(path) = plot {
        pictures::report(report)?.save(path)?;
    }
    Ok(())
}

pub fn explain(args: &ExplainArgs, notes: &Notes) -> Result<()> {
    let model = Model::load(&args.model)?;
    ensure!(
        !model.takes_sparse_rows(),
        "explain needs a model of a table, and this one is of sparse rows"
    );
    let table = args.reading.read_for(&model, &args.data)?;
    let picture = if let Some(column) = &args.column {
        table.report(&notes.observer());
        let effect = model.effect(
            &table,
            column,
            args.resampling.level.unwrap_or(Scoring::DEFAULT_COVERAGE),
        )?;
        if let Some((kind, level, _)) = &effect.band {
            let band = match kind {
                BandKind::Prediction => {
                    "prediction interval; for a band of the fit itself, add --bootstrap 200 to the fit"
                }
                BandKind::Percentile => "percentile band of the refits",
                BandKind::Pointwise | BandKind::Simultaneous => "confidence band",
            };
            notes.print(format!(
                "lower and upper are the mean ends of the {} {band}",
                pictures::percent(*level)
            ));
        }
        effect.write_csv(io::stdout())?;
        pictures::effect(&effect)
    } else {
        let importances = args
            .rows
            .applied_to(args.resampling.scoring(notes))
            .importances(&model, &table, args.metric)?;
        notes.print(format!(
            "an importance is how much worse {} gets when the column is shuffled",
            importances.metric
        ));
        importances.write_csv(io::stdout())?;
        pictures::table_importances(&importances)
    };
    if let Some(path) = &args.plot {
        picture.save(path)?;
    }
    Ok(())
}
