//! Each job does what its namesake in `peers.py` does. The peers fit no intercept, so neither do we.

use anyhow::{Result, bail};
use linfa_kernel::{KernelInner, KernelMethod};
use mercer::bootstrap::draw_rows;
use mercer::ndarray::{Array1, Array2, Ix1, s};
use mercer::prelude::*;

use crate::Case;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    let train: Dataset<f64, f64, Ix1> = Dataset::new(case.load("x")?, case.load("y")?);
    let test: Array2<f64> = case.load("test")?;
    let rbf = Rbf::with_gamma(case.gamma);
    let ridge = KernelRidge::params(rbf).lambda(case.lambdas[0]).intercept(false);
    let some_entries = |gram: Array2<f64>| gram.slice(s![..;97, ..;89]).iter().copied().collect();

    Ok(match job {
        "gram" => some_entries(case.time(|| Ok(gram(&rbf, train.records())?))?),
        "linfa_gram" => {
            let params =
                linfa_kernel::Kernel::params().method(KernelMethod::Gaussian(1.0 / case.gamma));
            match case.time(|| Ok(params.transform(train.records().view())))?.inner {
                KernelInner::Dense(gram) => some_entries(gram),
                KernelInner::Sparse(_) => bail!("a dense kernel was asked for"),
            }
        }
        "fit" => case.time(|| Ok(ridge.fit(&train)?))?.predict(&test),
        "save_model" => {
            let model = ridge.fit(&train)?;
            std::fs::write(case.folder.join("model.json"), serde_json::to_vec(&model)?)?;
            model.coefficients().column(0).to_owned()
        }
        "predict" => {
            let model: KernelRidge<f64, Rbf> =
                serde_json::from_slice(&std::fs::read(case.folder.join("model.json"))?)?;
            case.time(|| Ok(model.predict(&test)))?
        }
        "choose_lambda" => {
            let choose = || {
                let errors = ridge.leave_one_out(&train, &case.lambdas)?;
                let best =
                    (0..errors.len()).min_by(|&i, &j| errors[i].total_cmp(&errors[j])).unwrap_or(0);
                Ok(ridge.clone().lambda(case.lambdas[best]).fit(&train)?)
            };
            case.time(choose)?.predict(&test)
        }
        "draws" => (0..case.replicates)
            .flat_map(|index| draw_rows(train.nsamples(), 0, index))
            .map(|row| row as f64)
            .collect(),
        "band" => {
            let bootstrap = Bootstrap::params(ridge).replicates(case.replicates);
            let band = case.time(|| Ok(bootstrap.fit(&train)?.band(&test, 0.9)?))?;
            band.lower.into_iter().chain(band.upper).collect()
        }
        _ => bail!("there is no job {job:?}"),
    })
}
