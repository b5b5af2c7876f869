use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use mercer::ndarray::{Array1, Array2};
use mercer::prelude::Classifier;

use crate::args::{BandName, PredictArgs};
use crate::encoding::encode;
use crate::learner::AnyClassifier;
use crate::model::{Estimator, with_line};
use crate::table::Table;
use crate::{model_file, plot};

/// The predictions, and the lower and upper curves if a level was given.
pub struct Curves {
    pub prediction: Array1<f64>,
    pub band: Option<[Array1<f64>; 2]>,
}

impl Curves {
    pub fn at(
        estimator: &Estimator,
        records: &Array2<f64>,
        band: Option<(BandName, f64)>,
    ) -> Result<Self> {
        let prediction = estimator.predict(records)?;
        let band = band.map(|band| estimator.band(records, band)).transpose()?;
        // Not the band's own estimate, whose last digit can differ: --level should change nothing.
        Ok(Self { prediction, band: band.map(|band| [band.lower, band.upper]) })
    }
}

pub fn run(args: &PredictArgs) -> Result<()> {
    let model = model_file::load(&args.model)?;
    let table = Table::read(&args.data, &model.feature_names())?;
    let records = encode(&model.features, &table)?;
    let band = args.level.map(|level| (args.band, level));
    if let Some(classifier) = model.estimator.classifier() {
        ensure!(args.plot.is_none(), "--plot draws a regression, and this model is a classifier");
        return classify(&model.estimator, &classifier, &records, band, args.scores)
            .map_err(|error| with_line(error, &table));
    }
    ensure!(!args.scores, "--scores applies only to a classifier");
    let curves =
        Curves::at(&model.estimator, &records, band).map_err(|error| with_line(error, &table))?;
    if let Some(path) = &args.plot {
        plot::draw(&model, &table, &curves, band)?.save(path)?;
    }

    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "prediction{}", if curves.band.is_some() { ",lower,upper" } else { "" })?;
    for (row, prediction) in curves.prediction.iter().enumerate() {
        match &curves.band {
            Some([lower, upper]) => {
                writeln!(out, "{prediction:?},{:?},{:?}", lower[row], upper[row])?
            }
            None => writeln!(out, "{prediction:?}")?,
        }
    }
    Ok(out.flush()?)
}

/// The band is that of the predicted class's score.
fn classify(
    estimator: &Estimator,
    classifier: &AnyClassifier,
    records: &Array2<f64>,
    band: Option<(BandName, f64)>,
    with_scores: bool,
) -> Result<()> {
    let (scores, classes) = (classifier.decision_scores(records)?, classifier.classes());
    let band = band.map(|band| estimator.score_band(records, band)).transpose()?;
    let measure =
        if matches!(classifier, AnyClassifier::Logistic(_)) { "probability" } else { "score" };

    let mut header = vec!["prediction".to_owned()];
    header.extend(band.iter().flat_map(|_| ["lower", "upper", measure].map(String::from)));
    header.extend(
        classes.labels().iter().filter(|_| with_scores).map(|label| format!("{measure}:{label}")),
    );
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(header)?;
    for (row, label) in classes.best(scores.view()).into_iter().enumerate() {
        let at = [row, classes.labels().partition_point(|other| *other < label)];
        let ends = band.iter().flat_map(|band| [band.lower[at], band.upper[at], scores[at]]);
        let numbers = ends.chain(scores.row(row).into_iter().copied().filter(|_| with_scores));
        out.write_record([label].into_iter().chain(numbers.map(|number| format!("{number:?}"))))?;
    }
    Ok(io::stdout().write_all(&out.into_inner()?)?)
}
