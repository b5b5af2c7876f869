//! Kernels that learn their own parameters.

use std::f64::consts::TAU;

use mercer::gaussian_process::Quantity;
use mercer::learning::TargetUnits;
use mercer::ndarray::{Array1, Array2, s};
use mercer::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::Result;
use crate::curves::as_rows;

const PAST_MONTHS: usize = 72;
const FUTURE_MONTHS: usize = 36;

const SPECIES: [&str; 3] = ["setosa", "versicolor", "virginica"];
const WARP_PIECES: usize = 10;

/// Three years of a monthly series forecast from the six before, by two kernels.
pub fn forecast() -> Result<Panels> {
    let months = Array1::range(0.0, (PAST_MONTHS + FUTURE_MONTHS) as f64, 1.0);
    let values = monthly_series(&months);
    let past_months = months.slice(s![..PAST_MONTHS]).to_owned();
    let past = DatasetBase::new(as_rows(&past_months), values.slice(s![..PAST_MONTHS]));
    let future = s![PAST_MONTHS..];
    let grid = Array1::linspace(0.0, months[months.len() - 1], 400);

    let panel = |title: &str, learner: Learner| -> Result<Plot> {
        let model = learner.fit(&past)?;
        let band = model.band(&as_rows(&grid), 0.9, Quantity::Observation)?;
        Ok(Plot::new()
            .band("", &grid, &band.lower, &band.upper)
            .points("", &past_months, past.targets())
            .rings("", months.slice(future), values.slice(future))
            .line("", &grid, &band.estimate)
            .axes("month", "value")
            .title(title))
    };
    let smooth = GaussianProcess::params(Rbf::default().into()).learned();
    let seasonal = "1 * linear + 1 * periodic(12) * rbf".parse()?;
    let seasonal = GaussianProcess::params(seasonal)
        .learned()
        .learning(|learning| learning.fix("periodic.period"));
    let panels = [
        panel("rbf", smooth)?,
        panel("linear + periodic(12) * rbf", seasonal)?,
    ];
    Ok(Panels::new(panels, 2))
}

type Learner = mercer::gaussian_process::GaussianProcessLearner<f64, AnyKernel>;

/// A trend, a season that slowly grows, and noise.
fn monthly_series(months: &Array1<f64>) -> Array1<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(4);
    months.mapv(|month| {
        let angle = TAU * month / 12.0;
        let season = 6.0 * angle.sin() + 2.5 * (2.0 * angle).cos();
        let noise: f64 = generator.sample(StandardNormal);
        40.0 + 0.3 * month + (1.0 + month / 200.0) * season + 1.2 * noise
    })
}

/// The warps of the petals' length and width that tell three species of iris apart.
pub fn warps() -> Result<Panels> {
    let iris = linfa_datasets::iris();
    let petals = iris.records().slice(s![.., 2..]);
    let mut indicators = Array2::zeros((iris.nsamples(), SPECIES.len()));
    for (row, &species) in iris.targets().indexed_iter() {
        indicators[[row, species]] = 1.0;
    }

    let columns = petals.columns().into_iter();
    let first_warps = columns.map(|values| Warp::at_quantiles(values, WARP_PIECES));
    let learned = LearnedKernel::params(Matern::three_halves(1.0).warped(first_warps))
        .prior("rise", Prior::around_start(1.0))
        .target_units(TargetUnits::Common)
        .fit(&DatasetBase::new(petals, indicators))?;

    let mut panels = Vec::new();
    for (column, name) in ["petal length, cm", "petal width, cm"].iter().enumerate() {
        let warp = &learned.kernel().warps[column];
        let knots = Array1::from(warp.knots().to_vec());
        let mut plot = Plot::new()
            .line("", &knots, &knots.mapv(|knot| warp.at(knot)))
            .axes(name, "after its warp");
        for (species, label) in SPECIES.iter().enumerate() {
            let rows = (0..iris.nsamples()).filter(|&row| iris.targets()[row] == species);
            let values: Array1<f64> = rows.map(|row| petals[[row, column]]).collect();
            plot = plot.group(
                label,
                species,
                &values,
                &values.mapv(|value| warp.at(value)),
            );
        }
        panels.push(plot);
    }
    Ok(Panels::new(panels, 2))
}
