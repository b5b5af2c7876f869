//! The intervals of `mercer interval`, by each of its main methods.

use mercer::auto::{ColumnStatistic, IntervalJob, Resampling};
use mercer::bootstrap::Generator;

use mercer::ndarray::Array1;
use mercer::prelude::*;
use mercer::table::{Column, Table};
use rand::Rng;

use crate::study::{LEVEL, Outcome, Score, autoregression, normal, print_header, print_row};

const DATA_SETS: u64 = 2000;
const REPLICATES: usize = 1999;

pub fn print() -> Outcome<()> {
    print_header(&["what is estimated", "percentile", "BCa", "studentised"]);
    let of_a = |statistic| IntervalJob::new(statistic, ["a"]);
    let of_both = |statistic| IntervalJob::new(statistic, ["a", "b"]);
    let log_normal_mean = 0.5_f64.exp();

    study(
        "normal mean, n = 30",
        of_a(ColumnStatistic::Mean),
        0.0,
        |generator| vec![normal(30, generator)],
    )?;
    study(
        "log-normal mean, n = 30",
        of_a(ColumnStatistic::Mean),
        log_normal_mean,
        |generator| vec![normal(30, generator).exp()],
    )?;
    study(
        "normal median, n = 31",
        of_a(ColumnStatistic::Quantile(0.5)),
        0.0,
        |generator| vec![normal(31, generator)],
    )?;
    let upper_decile = 1.281_551_565_544_6;
    study(
        "normal 0.9 quantile, n = 60",
        of_a(ColumnStatistic::Quantile(0.9)),
        upper_decile,
        |generator| vec![normal(60, generator)],
    )?;
    study(
        "normal deviation, n = 30",
        of_a(ColumnStatistic::Std),
        1.0,
        |generator| vec![normal(30, generator)],
    )?;
    study(
        "variance of a squared normal, n = 60",
        of_a(ColumnStatistic::Variance),
        2.0,
        |generator| vec![normal(60, generator).pow2()],
    )?;
    study(
        "correlation of 0.6, n = 20",
        of_both(ColumnStatistic::Correlation),
        0.6,
        |generator| {
            let a = normal(20, generator);
            vec![&a * 0.6 + normal(20, generator) * 0.8, a]
        },
    )?;
    study(
        "slope under uneven noise, n = 30",
        of_both(ColumnStatistic::Slope),
        1.0,
        |generator| {
            let a = normal(30, generator);
            let b = &a + normal(30, generator) * (a.abs() + 0.5);
            vec![a, b]
        },
    )?;
    study(
        "ratio of paired log-normal means, n = 30",
        of_both(ColumnStatistic::Ratio),
        log_normal_mean,
        |generator| {
            let b = normal(30, generator).exp();
            vec![&b * (normal(30, generator) * 0.5 + 0.375).exp(), b]
        },
    )?;
    study(
        "difference of unpaired means, n = 12 and 20",
        of_both(ColumnStatistic::Difference),
        1.0,
        |generator| vec![normal(12, generator) * 2.0 + 1.0, normal(20, generator)],
    )?;

    let in_groups = IntervalJob {
        resampling: Resampling::Groups("b".into()),
        ..of_a(ColumnStatistic::Mean)
    };
    study(
        "mean of 12 groups of 10, with `--groups`",
        in_groups,
        0.0,
        |generator| {
            let effects = normal(12, generator);
            let values =
                Array1::from_shape_fn(120, |row| effects[row % 12]) + normal(120, generator);
            vec![values, Array1::from_shape_fn(120, |row| (row % 12) as f64)]
        },
    )?;
    let in_blocks = IntervalJob {
        resampling: Resampling::Blocks {
            length: None,
            time: None,
        },
        ..of_a(ColumnStatistic::Mean)
    };
    study(
        "AR(1) mean, φ = 0.6, n = 400, with `--block`",
        in_blocks,
        0.0,
        |generator| vec![autoregression(generator)],
    )
}

/// Prints the row of one job. `draw` gives its column `a`, and perhaps `b`.
fn study(
    title: &str,
    job: IntervalJob,
    truth: f64,
    draw: fn(&mut Generator) -> Vec<Array1<f64>>,
) -> Outcome<()> {
    print_row(title, DATA_SETS, |generator| {
        let table = table_of(&draw(generator))?;
        let seed = generator.r#gen();
        let mut scores = Vec::new();
        for method in [Method::Percentile, Method::Bca, Method::Studentised] {
            let job = IntervalJob {
                method: Some(method),
                level: LEVEL,
                replicates: Some(REPLICATES),
                seed,
                ..job.clone()
            };
            let is_in_blocks = matches!(job.resampling, Resampling::Blocks { .. });
            let is_quantile = matches!(job.statistic, ColumnStatistic::Quantile(_));
            // Blocks have no jackknife, and a quantile has no formula for its standard error.
            if (is_in_blocks && method == Method::Bca)
                || (is_quantile && method == Method::Studentised)
            {
                scores.push(None);
                continue;
            }
            scores.push(Some(match job.run(&table, &Observer::default()) {
                Ok(outcome) => {
                    Score::of_interval(outcome.interval.lower, outcome.interval.upper, truth)
                }

                // A refusal counts as a miss.
                Err(_) => Score::default(),
            }));
        }
        Ok(scores)
    })
}

/// A shorter column ends in blanks.
fn table_of(columns: &[Array1<f64>]) -> Outcome<Table> {
    let rows = columns.iter().map(Array1::len).max().unwrap_or(0);
    let padded = |values: &Array1<f64>| {
        Column::numbers((0..rows).map(|row| values.get(row).copied().unwrap_or(f64::NAN)))
    };
    Ok(Table::from_columns(
        ["a", "b"].into_iter().zip(columns.iter().map(padded)),
    )?)
}
