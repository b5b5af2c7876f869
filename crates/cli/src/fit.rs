use anyhow::{Result, ensure};
use mercer::bootstrap::Rows;
use mercer::features::{AnyBasis, AnyFitted};
use mercer::kernels::AnyKernel;
use mercer::ndarray::Ix1;
use mercer::prelude::*;
use mercer::ridge::KernelRidgeParams;

use crate::args::{FitArgs, KernelName, ModelName};
use crate::basis::BasisName;
use crate::encoding::{Feature, encode};
use crate::model::{Estimator, Model, with_line};
use crate::model_file::Destination;
use crate::report::{count, note, with_progress};
use crate::table::Table;

/// The degrees tried when `--degree` is left out.
const DEGREES: std::ops::RangeInclusive<u32> = 1..=5;
/// The rows on which each of them is tried.
const ROWS_PER_DEGREE: usize = 5000;

type Ridge = KernelRidgeParams<f64, AnyKernel, AnyBasis>;
type Data = Dataset<f64, f64, Ix1>;

pub fn run(args: &FitArgs) -> Result<()> {
    let ModelName::Ridge = args.model;
    let kernels = kernels(args)?;
    let destination = Destination::new(&args.out, &args.data)?;

    let wanted: Vec<_> =
        [&args.target].into_iter().chain(&args.features).map(String::as_str).collect();
    let mut table = Table::read(&args.data, &wanted)?;
    let targets = table.take_targets(&args.target)?;
    let target = table.column(&args.target)?;
    let features = learn_features(&table, target, args)?;
    let data = Dataset::new(encode(&features, &table)?, targets.into());
    note!("{}, {}", count(data.nsamples(), "row"), count(features.len(), "feature"));

    let estimator = choose(&kernels, &data, args).and_then(|ridge| fit(ridge, &data, args));
    let estimator = estimator.map_err(|error| with_line(error, &table))?;
    describe(&estimator);
    destination.save(&Model { target: table.names()[target].clone(), features, estimator })?;
    note!("saved {}", args.out.display());
    Ok(())
}

/// The kernels that the options leave open. Whatever can be refused without the data is, here.
fn kernels(args: &FitArgs) -> Result<Vec<AnyKernel>> {
    ensure!(
        args.degree.is_none() || args.kernel == KernelName::Polynomial,
        "--degree applies only to --kernel polynomial"
    );
    Bootstrap::params(()).replicates(args.bootstrap.unwrap_or(1)).check()?;
    let sigma = args.sigma.unwrap_or(1.0);
    let kernels: Vec<AnyKernel> = match args.kernel {
        KernelName::Rbf => vec![Rbf::with_sigma(sigma).into()],
        KernelName::Laplacian => vec![Laplacian::with_sigma(sigma).into()],
        KernelName::Matern12 => vec![Matern::one_half(sigma).into()],
        KernelName::Matern32 => vec![Matern::three_halves(sigma).into()],
        KernelName::Matern52 => vec![Matern::five_halves(sigma).into()],
        KernelName::Polynomial => {
            let degrees = args.degree.map_or(DEGREES, |degree| degree..=degree);
            degrees.map(|degree| Polynomial::up_to_degree(degree).into()).collect()
        }
        KernelName::Sigmoid => vec![Sigmoid::default().into()],
        KernelName::Linear => vec![Linear::new().into()],
    };
    if bandwidth(&kernels[0]).is_none() {
        let those = "--kernel rbf, laplacian and the matern kernels";
        ensure!(args.sigma.is_none(), "--sigma applies only to {those}");
        ensure!(
            !matches!(args.basis, BasisName::Fourier(_)),
            "--basis fourier applies only to {those}"
        );
    }
    ridge(&kernels[0], AnyBasis::Exact, args).check()?;
    Ok(kernels)
}

fn bandwidth(kernel: &AnyKernel) -> Option<f64> {
    Kernel::<f64>::bandwidth(kernel)
}

fn budget(args: &FitArgs) -> Budget {
    args.memory.map_or_else(Budget::default, |size| Budget::bytes(size.as_u64()))
}

fn ridge(kernel: &AnyKernel, basis: AnyBasis, args: &FitArgs) -> Ridge {
    let ridge = KernelRidge::params(kernel.clone()).basis(basis).lambda(args.lambda.unwrap_or(1.0));
    ridge.intercept(!args.no_intercept).memory(budget(args))
}

fn learn_features(table: &Table, target: usize, args: &FitArgs) -> Result<Vec<Feature>> {
    let columns_of =
        |names: &[String]| names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>();
    let mut columns = columns_of(&args.features)?;
    ensure!(
        !columns.contains(&target),
        "{:?} is the target, so it cannot be a feature too",
        args.target
    );
    ensure!(
        (1..columns.len()).all(|i| !columns[..i].contains(&columns[i])),
        "--features names a column twice"
    );
    if args.features.is_empty() {
        for (column, name) in
            table.names().iter().enumerate().filter(|&(column, _)| column != target)
        {
            if !name.is_empty() {
                columns.push(table.column(name)?);
            } else if table.cells(column).any(|cell| !cell.is_empty()) {
                note!("column {} has no name, so it is not used", column + 1);
            }
        }
    }
    let categorical = columns_of(&args.categorical)?;
    ensure!(
        categorical.iter().all(|column| columns.contains(column)),
        "--categorical names a column that is not a feature"
    );

    let learn = |column| {
        Feature::learn(table, column, categorical.contains(&column), !args.no_scale).transpose()
    };
    let features: Vec<_> = columns.into_iter().filter_map(learn).collect::<Result<_>>()?;
    ensure!(!features.is_empty(), "there is no column to predict {:?} from", args.target);
    Ok(features)
}

/// Tunes what was left out, and says what will be used.
fn choose(kernels: &[AnyKernel], data: &Data, args: &FitArgs) -> Result<Ridge> {
    let dearest = kernels.last().expect("there is a kernel");
    let basis =
        args.basis.resolve(dearest, data.nsamples(), data.nfeatures(), budget(args), args.seed);
    let tune_sigma = bandwidth(dearest).is_some() && args.sigma.is_none();
    if let (Some(lambda), false, [kernel]) = (args.lambda, tune_sigma, kernels) {
        note!("using {}", as_options(kernel, None, lambda));
        return Ok(ridge(kernel, basis, args));
    }
    let tune = |kernel| {
        let (ridge, choice) = with_progress(|observer| {
            let tuner =
                ridge(kernel, basis.clone(), args).observer(observer).tuned().seed(args.seed);
            // Errors compare only on the same rows, and the default number depends on the kernel.
            let tuner = if kernels.len() > 1 { tuner.max_rows(ROWS_PER_DEGREE) } else { tuner };
            let tuner = if tune_sigma { tuner } else { tuner.keep_sigma() };
            if args.lambda.is_some() { tuner.keep_lambda() } else { tuner }.choose(data)
        })?;
        Ok((kernel, ridge.observer(Observer::default()), choice.best))
    };
    let tuned: Vec<_> = kernels.iter().map(tune).collect::<Result<_>>()?;
    let (kernel, ridge, best) = tuned
        .into_iter()
        .min_by(|a, b| a.2.error.total_cmp(&b.2.error))
        .expect("there is a kernel");
    note!("chose {}", as_options(kernel, best.sigma, best.lambda));
    note!("cross-validated RMSE {:.4e} on {}", best.error.sqrt(), count(best.rows, "distinct row"));
    Ok(ridge)
}

/// The options that would repeat the fit without tuning.
fn as_options(kernel: &AnyKernel, sigma: Option<f64>, lambda: f64) -> String {
    match (kernel, sigma.or(bandwidth(kernel))) {
        (_, Some(sigma)) => format!("--sigma {sigma:?} --lambda {lambda:?}"),
        (AnyKernel::Polynomial(polynomial), _) => {
            format!("--degree {} --lambda {lambda:?}", polynomial.degree())
        }
        _ => format!("--lambda {lambda:?}"),
    }
}

fn fit(ridge: Ridge, data: &Data, args: &FitArgs) -> Result<Estimator> {
    with_progress(|observer| {
        Ok(match args.bootstrap {
            None => Estimator::Ridge(ridge.observer(observer).fit(data)?),
            Some(replicates) => {
                let bootstrap = Bootstrap::params(ridge).replicates(replicates).seed(args.seed);
                let replicates = bootstrap.observer(observer).fit(data)?;
                if let Some(first) = replicates.failures().first() {
                    note!(
                        "left out {}: {}",
                        count(replicates.failures().len(), "replicate"),
                        first.cause
                    );
                }
                let calibration = replicates.calibrate(data, &Rows)?;
                Estimator::BootstrappedRidge(replicates, Box::new(calibration))
            }
        })
    })
}

fn describe(estimator: &Estimator) {
    let describe = |model: &KernelRidge<f64, AnyKernel, AnyBasis>| {
        if let AnyFitted::Nystroem(landmarks) = model.basis() {
            note!("the landmarks have rank {}", landmarks.rank());
        }
        if let Some(solved) = model.solved().filter(|solved| solved.iterations > 0) {
            note!("solved in {}", count(solved.iterations, "iteration"));
        }
    };
    match estimator {
        Estimator::Ridge(model) => describe(model),
        Estimator::BootstrappedRidge(replicates, _) => describe(&replicates.estimate()),
    }
}
