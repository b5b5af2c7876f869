//! Each job does what its namesake in `peers/process.py` does. The prior mean is 0, as the peers' is.

use anyhow::{Result, bail};
use mercer::gaussian_process::Quantity;
use mercer::kernels::InputMap;
use mercer::ndarray::{Array1, Array2, Ix1};
use mercer::prelude::*;

use crate::case::Case;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    let train = Dataset::new(case.load("x")?, case.load("y")?);
    match job {
        "learn" => learn(case, &train),
        "variance" => variance(case, &train),
        _ => bail!("there is no job {job:?}"),
    }
}

/// The variance of the function, each length scale, and the variance of the noise.
fn learn(case: &Case, train: &Dataset<f64, f64, Ix1>) -> Result<Array1<f64>> {
    let kernel = Matern::three_halves(1.0).with_length_scales(vec![1.0; train.nfeatures()]);
    let learner = GaussianProcess::params(kernel).intercept(false).learned();
    let model = case.time(|| Ok(learner.fit(train)?))?;

    let InputMap::LengthScales(scales) = &model.kernel().map else {
        bail!("the kernel has lost its length scales");
    };
    let variance = model.amplitudes()[0].powi(2);
    let mut answer = vec![variance];
    answer.extend(scales);
    answer.push(variance * model.noise());
    Ok(answer.into())
}

/// scikit-learn gives no variance without the mean, so both are timed.
fn variance(case: &Case, train: &Dataset<f64, f64, Ix1>) -> Result<Array1<f64>> {
    let test: Array2<f64> = case.load("test")?;
    let model = GaussianProcess::params(Rbf::with_gamma(case.gamma))
        .noise(case.lambdas[0])
        .intercept(false)
        .fit(train)?;
    case.time(|| {
        std::hint::black_box(model.try_predict(&test)?);
        Ok(model.variance(&test, Quantity::Function)?)
    })
}
