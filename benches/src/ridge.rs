//! Each job does what its namesake in `peers/ridge.py` does. The peers' kernel ridge has no
//! intercept, so ours has one only on features.

use anyhow::{Result, bail};
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis, Ix1};
use mercer::prelude::*;
use ndarray_rand::{RandomExt, rand_distr::StandardNormal};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::case::Case;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    let train: Dataset<f64, f64, Ix1> = Dataset::new(case.load("x")?, case.load("y")?);
    let test: Array2<f64> = case.load("test")?;
    let rbf = Rbf::with_gamma(case.gamma);
    let budget = case.budget();
    let with_intercept = KernelRidge::params(rbf)
        .lambda(case.lambdas[0])
        .memory(budget);
    let ridge = with_intercept.clone().intercept(false);

    Ok(match job {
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
        "predict_singly" => {
            let model = ridge.fit(&train)?;
            case.time(|| {
                let rows = test.axis_chunks_iter(Axis(0), 1);
                Ok(rows.map(|row| model.predict(&row)[0]).collect())
            })?
        }
        "choose_lambda" => {
            let choose = || {
                let errors = ridge.leave_one_out(&train, &case.lambdas)?;
                let best = (0..errors.len())
                    .min_by(|&i, &j| errors[i].total_cmp(&errors[j]))
                    .unwrap_or(0);
                Ok(ridge.clone().lambda(case.lambdas[best]).fit(&train)?)
            };
            case.time(choose)?.predict(&test)
        }
        "fourier" => {
            let ridge = with_intercept.basis(Fourier::new(case.features));
            case.time(|| Ok(ridge.fit(&train)?))?.predict(&test)
        }
        "nystroem" => {
            let ridge = with_intercept.basis(Nystroem::new(case.features));
            case.time(|| Ok(ridge.fit(&train)?))?.predict(&test)
        }
        "nystroem_in_f32" => {
            let train = Dataset::new(
                train.records.mapv(|x| x as f32),
                train.targets.mapv(|y| y as f32),
            );
            let ridge = KernelRidge::params(rbf)
                .lambda(case.lambdas[0])
                .memory(budget)
                .basis(Nystroem::new(case.features));
            let model = case.time(|| Ok(ridge.fit(&train)?))?;
            if let Some(solved) = model.solved() {
                println!("# {} iterations", solved.iterations);
            }
            model.predict(&test.mapv(|x| x as f32)).mapv(f64::from)
        }
        "knn" => {
            let ridge = with_intercept.basis(Knn::new(case.neighbors).centres(case.features));
            case.time(|| Ok(ridge.fit(&train)?))?.predict(&test)
        }
        "batches" => {
            let ridge = with_intercept.basis(Fourier::new(case.features));
            let stream = || {
                let mut sums = ridge.normal_equations(&batch(0))?;
                for seed in 0..case.batches {
                    sums.add(&batch(seed))?;
                }
                Ok(sums.model()?.clone())
            };
            case.time(stream)?.predict(&test)
        }
        "one_hot" => classify_digits(case, &train, &test)?,
        _ => bail!("there is no job {job:?}"),
    })
}

/// Times a fit in `f32` to one-hot digits, and returns the digit of highest score at each test row.
fn classify_digits(
    case: &Case,
    train: &Dataset<f64, f64, Ix1>,
    test: &Array2<f64>,
) -> Result<Array1<f64>> {
    const DIGITS: usize = 10;
    let mut one_hot = Array2::<f32>::zeros((train.nsamples(), DIGITS));
    for (row, &digit) in train.targets.iter().enumerate() {
        one_hot[[row, digit as usize]] = 1.0;
    }
    let train = Dataset::new(train.records.mapv(|x| x as f32), one_hot);
    let ridge = KernelRidge::params(Rbf::with_gamma(case.gamma)).lambda(case.lambdas[0]);
    let model = case.time(|| Ok(ridge.fit(&train)?))?;

    let scores = model.predict(&test.mapv(|x| x as f32));
    Ok(scores.map_axis(Axis(1), |scores: ArrayView1<f32>| {
        let best = (0..DIGITS).max_by(|&i, &j| scores[i].total_cmp(&scores[j]));
        best.unwrap_or(0) as f64
    }))
}

/// 20,000 fresh rows from the distribution of `generated` in `tables.py`.
pub fn batch(seed: u64) -> Dataset<f64, f64, Ix1> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    let x = Array2::<f64>::random_using((20_000, 32), StandardNormal, &mut generator);
    let noise = Array1::<f64>::random_using(20_000, StandardNormal, &mut generator);
    let y = x.column(0).sin() + &x.column(1) * &x.column(2) * 0.5 + noise * 0.3;
    Dataset::new(x, y)
}
