//! Cases in which the scheme matters more than the method.

use mercer::bootstrap::{Blocks, Generator, Rows, Scheme, Subsample};
use mercer::ndarray::Array1;
use mercer::prelude::*;
use rand::Rng;

use crate::study::{LEVEL, Outcome, Score, autoregression, normal, print_header, print_row};

const DATA_SETS: u64 = 2000;
const REPLICATES: usize = 1999;

/// A statistic, and a way to draw samples for which its true value is known.
struct Experiment {
    draw: fn(&mut Generator) -> Array1<f64>,
    statistic: fn(&Array1<f64>) -> f64,
    truth: f64,
}

pub fn print() -> Outcome<()> {
    print_header(&["what is estimated", "percentile", "basic", "normal"]);
    let mean = |x: &Array1<f64>| x.sum() / x.len() as f64;
    let skewed = Experiment {
        draw: |generator| normal(30, generator).exp(),
        statistic: mean,
        truth: 0.5_f64.exp(),
    };
    skewed.study("log-normal mean, n = 30: rows", Rows)?;

    let series = Experiment {
        draw: autoregression,
        statistic: mean,
        truth: 0.0,
    };
    series.study("AR(1) mean, φ = 0.6, n = 400: rows", Rows)?;
    series.study("the same: circular blocks of 15", Blocks::circular(15))?;
    series.study("the same: stationary blocks of 15", Blocks::stationary(15))?;

    let maximum = Experiment {
        draw: |generator| Array1::from_shape_simple_fn(500, || generator.gen_range(0.0..100.0)),
        statistic: |x| x.fold(0.0, |greatest, &value| value.max(greatest)),
        truth: 100.0,
    };
    maximum.study("uniform maximum of 100, n = 500: rows", Rows)?;
    maximum.study(
        "the same: subsamples of 20, rate 1",
        Subsample::without_replacement(20).rate(1.0),
    )
}

impl Experiment {
    fn study(&self, title: &str, scheme: impl Scheme<Array1<f64>> + Clone) -> Outcome<()> {
        print_row(title, DATA_SETS, |generator| {
            let replicates = Bootstrap::of((self.draw)(generator))
                .scheme(scheme.clone())
                .replicates(REPLICATES)
                .without_jackknife()
                .seed(generator.r#gen())
                .statistic(self.statistic)?;
            // Subsamples have no percentile interval.
            let score_of = |method| {
                let interval = replicates.interval(method, LEVEL).ok()?;
                Some(Score::of_interval(
                    interval.lower,
                    interval.upper,
                    self.truth,
                ))
            };
            Ok([Method::Percentile, Method::Basic, Method::Normal]
                .map(score_of)
                .to_vec())
        })
    }
}
