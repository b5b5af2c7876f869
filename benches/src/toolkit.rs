//! Each job does what its namesake in `peers/toolkit.py` does.

use anyhow::{Result, bail};
use mercer::kernels::sprs::CsMat;
use mercer::ndarray::{Array1, Array2, ArrayView2, Axis, Ix1, array};
use mercer::prelude::*;

use crate::case::Case;

const SPARSE_COLUMNS: usize = 1_000_000;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    if job == "sparse" {
        return sparse_ridge(case);
    }
    let x: Array2<f64> = case.load("x")?;
    let test: Array2<f64> = case.load("test")?;
    let permutations = Permutations::new(case.replicates);
    let at_median = |rows: &ArrayView2<f64>| anyhow::Ok(Rbf::with_sigma(median_distance(rows)?));
    // The study of power has a pair of samples for each trial, one after another.
    let trials = case.batches.max(1) as usize;
    let pairs = || {
        x.axis_chunks_iter(Axis(0), x.nrows() / trials)
            .zip(test.axis_chunks_iter(Axis(0), test.nrows() / trials))
    };
    match job {
        "one_class" => case.time(|| {
            let model = OneClassSvm::params(Rbf::with_gamma(case.gamma))
                .nu(0.1)
                .fit(&DatasetBase::from(x.view()))?;
            Ok(model.decision_scores(&test)?)
        }),
        "mmd" => case.time(|| {
            let (first, second) = x.view().split_at(Axis(0), x.nrows() / 2);
            let mmd = Mmd::default()
                .kernel(at_median(&x.view())?)
                .permutations(permutations);
            Ok(array![mmd.test(&first, &second)?.p_value])
        }),
        "hsic" => case.time(|| {
            let (first, second) = x.view().split_at(Axis(1), x.ncols() / 2);
            let hsic = Hsic::default()
                .kernels(at_median(&first)?, at_median(&second)?)
                .permutations(permutations);
            Ok(array![hsic.test(&first, &second)?.p_value])
        }),
        "same" => pairs()
            .map(|(a, b)| {
                Ok(Mmd::default()
                    .permutations(permutations)
                    .test(&a, &b)?
                    .p_value)
            })
            .collect(),
        "independent" => pairs()
            .map(|(a, b)| {
                Ok(Hsic::default()
                    .permutations(permutations)
                    .test(&a, &b)?
                    .p_value)
            })
            .collect(),
        _ => bail!("there is no job {job:?}"),
    }
}

fn sparse_ridge(case: &Case) -> Result<Array1<f64>> {
    let train = words(case.load("x")?);
    let test = words(case.load("test")?);
    let y = case.load::<Ix1>("y")?;
    let kernel = SparseKernel::Rbf {
        sigma: Some((2.0 * case.gamma).sqrt().recip()),
    };
    let (map, model) = case.time(|| {
        // Both sides take the first rows as their landmarks, so that their answers can be compared.
        let landmarks = train.slice_outer(..case.features);
        let map = SparseFeatures::nystroem(kernel, case.features).fit(landmarks)?;
        let data = DatasetBase::new(map.transform(train.view())?, y.view());
        let model = KernelRidge::params(Linear::new())
            .lambda(case.lambdas[0])
            .fit(&data)?;
        Ok((map, model))
    })?;
    Ok(model.predict(&map.transform(test.view())?))
}

/// The sparse matrix that is 1 at the columns that each row lists, in rising order.
fn words(columns: Array2<f64>) -> CsMat<f64> {
    let starts = (0..=columns.nrows())
        .map(|row| row * columns.ncols())
        .collect();
    let indices = columns.iter().map(|&column| column as usize).collect();
    CsMat::new(
        (columns.nrows(), SPARSE_COLUMNS),
        starts,
        indices,
        vec![1.0; columns.len()],
    )
}
