//! Each job fits and predicts, as its namesake in `peers/sweep.py` does.

use anyhow::{Result, bail};
use mercer::kernels::{Real, cross_gram_product};
use mercer::ndarray::{Array1, Array2, Axis, Ix1, array};
use mercer::prelude::*;

use crate::case::Case;

/// Runs a job, and returns the numbers by which it is checked.
pub fn run(job: &str, case: &Case) -> Result<Array1<f64>> {
    match case.precision.as_str() {
        "float32" => Inputs::<f32>::of(case)?.run(job, case),
        _ => Inputs::<f64>::of(case)?.run(job, case),
    }
}

fn solver(case: &Case) -> Solver {
    match case.solver.as_str() {
        "direct" => Solver::Direct,
        "conjugate gradient" => Solver::ConjugateGradient,
        "mixed precision" => Solver::MixedPrecision,
        _ => Solver::Auto,
    }
}

struct Inputs<F: Real> {
    quantities: Dataset<F, F, Ix1>,
    classes: Dataset<F, usize, Ix1>,
    test: Array2<F>,
    kernel: AnyKernel,
    basis: AnyBasis,
}

impl<F: Real> Inputs<F> {
    fn of(case: &Case) -> Result<Self> {
        let records: Array2<F> = case.load("x")?.mapv(F::cast);
        let targets: Array1<f64> = case.load("y")?;
        Ok(Self {
            quantities: Dataset::new(records.clone(), targets.mapv(F::cast)),
            classes: Dataset::new(records, targets.mapv(|label| label as usize)),
            test: case.load("test")?.mapv(F::cast),
            kernel: match case.kernel.as_str() {
                "linear" => Linear::new().into(),
                _ => Rbf::with_gamma(case.gamma).into(),
            },
            basis: match case.basis.as_str() {
                "fourier" => Fourier::new(case.features).into(),
                "nystroem" => Nystroem::new(case.features).into(),
                _ => Exact.into(),
            },
        })
    }

    fn run(&self, job: &str, case: &Case) -> Result<Array1<f64>> {
        case.time(|| match job.split_once('_') {
            Some(("regress", model)) => Ok(self.regress(model, case)?.mapv(F::widen)),
            Some(("interval", statistic)) => self.interval(statistic, case),
            Some(("classify", model)) => Ok(self.classify(model, case)?.mapv(|label| label as f64)),
            _ => self.explore(job, case),
        })
    }

    fn regress(&self, model: &str, case: &Case) -> Result<Array1<F>> {
        let kernel = self.kernel.clone();
        let basis = self.basis.clone();
        let train = &self.quantities;
        Ok(match model {
            "ridge" => {
                let ridge = KernelRidge::params(kernel)
                    .basis(basis)
                    .lambda(case.lambdas[0])
                    .solver(solver(case));
                ridge.fit(train)?.predict(&self.test)
            }
            "tuned_ridge" => {
                let tuner = KernelRidge::params(kernel)
                    .basis(basis)
                    .tuned()
                    .keep_sigma();
                tuner.fit(train)?.predict(&self.test)
            }
            "svr" => {
                let svr = KernelSvr::params(kernel)
                    .basis(basis)
                    .c(case.c)
                    .epsilon(0.1);
                svr.fit(train)?.predict(&self.test)
            }
            "neighbours" => {
                let neighbors = KernelNeighborsRegressor::params(kernel).neighbors(case.neighbors);
                neighbors.fit(train)?.predict(&self.test)
            }
            _ => bail!("there is no regressor {model:?}"),
        })
    }

    fn classify(&self, model: &str, case: &Case) -> Result<Array1<usize>> {
        let kernel = self.kernel.clone();
        let basis = self.basis.clone();
        let train = &self.classes;
        Ok(match model {
            "svm" => {
                let svm = KernelSvm::params(kernel).basis(basis).c(case.c);
                svm.fit(train)?.predict(&self.test)
            }
            "perceptron" => {
                let perceptron = KernelPerceptron::params(kernel)
                    .basis(basis)
                    .epochs(case.epochs);
                perceptron.fit(train)?.predict(&self.test)
            }
            "logistic" => {
                let logistic = KernelLogistic::params(kernel)
                    .basis(basis)
                    .lambda(case.lambdas[0]);
                logistic.fit(train)?.predict(&self.test)
            }
            "neighbours" => {
                let neighbors = KernelNeighbors::params(kernel).neighbors(case.neighbors);
                neighbors.fit(train)?.predict(&self.test)
            }
            _ => bail!("there is no classifier {model:?}"),
        })
    }

    fn interval(&self, statistic: &str, case: &Case) -> Result<Array1<f64>> {
        let values = self.quantities.targets.mapv(F::widen);
        let bootstrap = Bootstrap::of(&values)
            .replicates(case.replicates)
            .without_jackknife();
        let replicates = match statistic {
            "mean" => bootstrap.statistic(|x| x.mean())?,
            "std" => bootstrap.statistic(|x| x.std(0.0))?,
            "median" => bootstrap.statistic(|x| {
                let mut values = x.to_vec();
                let (_, &mut median, _) =
                    values.select_nth_unstable_by(x.len() / 2, f64::total_cmp);
                median
            })?,
            _ => bail!("there is no statistic {statistic:?}"),
        };
        let interval = replicates.interval(Method::Percentile, 0.95)?;
        Ok(array![interval.lower, interval.upper])
    }

    fn explore(&self, job: &str, case: &Case) -> Result<Array1<f64>> {
        let kernel = self.kernel.clone();
        let basis = self.basis.clone();
        let records = &self.quantities.records;
        let rows = DatasetBase::from(records.view());
        Ok(match job {
            "product" => {
                let v = self.quantities.targets.view().insert_axis(Axis(1));
                cross_gram_product(&kernel, &self.test, records, &v)?
                    .column(0)
                    .mapv(F::widen)
            }
            "pca" => {
                let model = KernelPca::params(kernel, case.components)
                    .basis(basis)
                    .fit(&rows)?;
                model.explained_variance().to_owned()
            }
            "means" => {
                let model = KernelKMeans::params(kernel, case.components)
                    .basis(basis)
                    .fit(&rows)?;
                model.predict(records).mapv(|label| label as f64)
            }
            _ => bail!("there is no job {job:?}"),
        })
    }
}
