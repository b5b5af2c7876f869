//! Each job does what its namesake in `peers/judging.py` does.

use anyhow::{Result, bail};
use mercer::ndarray::{Array1, Array2, Axis, Ix1, array, s, stack};
use mercer::prelude::*;

use crate::case::Case;

/// The rows that the ridge is fitted to, and the shuffles of each column.
const TRAINING_ROWS: usize = 2000;
const SHUFFLES: usize = 5;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    let x: Array2<f64> = case.load("x")?;
    let y: Array1<f64> = case.load("y")?;
    match job {
        "auc" => case.time(|| {
            let scores = stack![Axis(1), -&x.column(0), x.column(0)];
            let evaluation =
                Evaluation::of_scores(scores, y.iter().map(|&y| usize::from(y > 0.0)).collect())?;
            let auc = Resampling::default()
                .replicates(case.replicates)
                .estimates(&evaluation, &[Metric::Auc])?[0];
            Ok(array![auc.lower, auc.upper] - auc.value)
        }),
        "importance" => {
            let train = DatasetBase::new(
                x.slice(s![..TRAINING_ROWS, ..]),
                y.slice(s![..TRAINING_ROWS]),
            );
            let model = KernelRidge::params(Rbf::with_gamma(case.gamma))
                .lambda(case.lambdas[0])
                .intercept(false)
                .fit(&train)?;
            let data: Dataset<f64, f64, Ix1> = Dataset::new(x.clone(), y.clone());
            let importance = PermutationImportance::by(Metric::Rmse).repeats(SHUFFLES);
            case.time(|| {
                Ok(importance
                    .of(Values, &model, &data)?
                    .iter()
                    .map(|estimate| estimate.value)
                    .collect())
            })
        }
        _ => bail!("there is no job {job:?}"),
    }
}
