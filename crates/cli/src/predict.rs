use std::io::{self, BufWriter, Write};

use anyhow::Result;
use mercer::ndarray::{Array1, Array2};

use crate::args::{BandName, PredictArgs};
use crate::encoding::encode;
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
        let band = band.map(|band| estimator.band(records, band)).transpose()?;
        // Not the band's own estimate, whose last digit can differ: --level should change nothing.
        Ok(Self {
            prediction: estimator.predict(records)?,
            band: band.map(|band| [band.lower, band.upper]),
        })
    }
}

pub fn run(args: &PredictArgs) -> Result<()> {
    let model = model_file::load(&args.model)?;
    let table = Table::read(&args.data, &model.feature_names())?;
    let records = encode(&model.features, &table)?;
    let band = args.level.map(|level| (args.band, level));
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
