//! Repeats a trial on many data sets, and prints its mean scores as a row of a table.

use mercer::bootstrap::Generator;
use mercer::ndarray::{Array1, ArrayView1, Axis};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const LEVEL: f64 = 0.9;

/// How an interval or a band did on one data set.
#[derive(Clone, Copy, Default)]
pub struct Score {
    /// The share of the true values that it covers.
    coverage: f64,
    width: f64,
}

impl Score {
    pub fn of_interval(lower: f64, upper: f64, truth: f64) -> Self {
        Self {
            coverage: f64::from(lower <= truth && truth <= upper),
            width: upper - lower,
        }
    }

    pub fn of_band(lower: ArrayView1<f64>, upper: ArrayView1<f64>, truth: &Array1<f64>) -> Self {
        let at_point = |point: usize| Self::of_interval(lower[point], upper[point], truth[point]);
        Self::mean(&(0..truth.len()).map(at_point).collect::<Vec<_>>())
    }

    /// The same band, counted as a miss unless it covers every point.
    pub fn all_at_once(self) -> Self {
        Self {
            coverage: self.coverage.floor(),
            ..self
        }
    }

    fn mean(scores: &[Self]) -> Self {
        let count = scores.len() as f64;
        Self {
            coverage: scores.iter().map(|score| score.coverage).sum::<f64>() / count,
            width: scores.iter().map(|score| score.width).sum::<f64>() / count,
        }
    }
}

pub fn print_header(cells: &[&str]) {
    println!(
        "\n| {} |\n{}|",
        cells.join(" | "),
        "|---".repeat(cells.len())
    );
}

/// Prints each interval's coverage and mean width. `trial` scores them on one data set, and gives `None`
/// for any that does not apply.
pub fn print_row(
    title: &str,
    data_sets: u64,
    trial: impl Fn(&mut Generator) -> Outcome<Vec<Option<Score>>> + Sync,
) -> Outcome<()> {
    let trials: Vec<_> = (0..data_sets)
        .into_par_iter()
        .map(|seed| trial(&mut Generator::seed_from_u64(seed)))
        .collect::<Outcome<_>>()?;
    let cell_of = |interval: usize| {
        let scores: Option<Vec<_>> = trials.iter().map(|scores| scores[interval]).collect();
        scores.map_or(String::new(), |scores| {
            let mean = Score::mean(&scores);
            format!("{:.1}% ({:.3})", 100.0 * mean.coverage, mean.width)
        })
    };
    let cells: Vec<_> = (0..trials[0].len()).map(cell_of).collect();
    println!("| {title} | {} |", cells.join(" | "));
    Ok(())
}

pub fn normal(count: usize, generator: &mut Generator) -> Array1<f64> {
    Array1::from_shape_simple_fn(count, || generator.sample(StandardNormal))
}

/// A stationary AR(1) series of 400 values, with mean 0 and φ = 0.6.
pub fn autoregression(generator: &mut Generator) -> Array1<f64> {
    const PHI: f64 = 0.6;
    let mut x = normal(400, generator);
    x[0] /= (1.0 - PHI * PHI).sqrt();
    x.accumulate_axis_inplace(Axis(0), |last, next| *next += PHI * last);
    x
}
