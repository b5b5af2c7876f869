use anyhow::{Result, ensure};
use mercer::kernels::AnyKernel;
use mercer::ndarray::Ix1;
use mercer::prelude::*;
use mercer::ridge::{KernelRidgeParams, Trial};

use crate::args::{FitArgs, KernelName, ModelName};
use crate::encoding::{Feature, encode};
use crate::model::{Estimator, Model, with_line};
use crate::model_file::Destination;
use crate::report::{count, note, with_progress};
use crate::table::Table;

/// The degrees tried when `--degree` is left out.
const DEGREES: std::ops::RangeInclusive<u32> = 1..=5;

type Ridge = KernelRidgeParams<f64, AnyKernel>;
type Data = Dataset<f64, f64, Ix1>;

pub fn run(args: &FitArgs) -> Result<()> {
    let ModelName::Ridge = args.model;
    let candidates = candidates(args)?;
    let destination = Destination::new(&args.out, &args.data)?;

    let wanted: Vec<_> =
        [&args.target].into_iter().chain(&args.features).map(String::as_str).collect();
    let mut table = Table::read(&args.data, &wanted)?;
    let targets = table.take_targets(&args.target)?;
    let target = table.column(&args.target)?;
    let features = learn_features(&table, target, args)?;
    let data = Dataset::new(encode(&features, &table)?, targets.into());
    note!("{}, {}", count(data.nsamples(), "row"), count(features.len(), "feature"));

    let estimator = choose(candidates, &data, args).and_then(|ridge| fit(ridge, &data, args));
    let estimator = estimator.map_err(|error| with_line(error, &table))?;
    destination.save(&Model { target: table.names()[target].clone(), features, estimator })?;
    note!("saved {}", args.out.display());
    Ok(())
}

/// One checked estimator for each kernel that the options leave open.
fn candidates(args: &FitArgs) -> Result<Vec<(AnyKernel, Ridge)>> {
    ensure!(
        args.sigma.is_none() || args.kernel == KernelName::Rbf,
        "--sigma applies only to --kernel rbf"
    );
    ensure!(
        args.degree.is_none() || args.kernel == KernelName::Polynomial,
        "--degree applies only to --kernel polynomial"
    );
    Bootstrap::params(()).replicates(args.bootstrap.unwrap_or(1)).check()?;
    let kernels: Vec<AnyKernel> = match args.kernel {
        KernelName::Rbf => vec![args.sigma.map_or_else(Rbf::default, Rbf::with_sigma).into()],
        KernelName::Polynomial => {
            let degrees = args.degree.map_or(DEGREES, |degree| degree..=degree);
            degrees.map(|degree| Polynomial::up_to_degree(degree).into()).collect()
        }
        KernelName::Sigmoid => vec![Sigmoid::default().into()],
        KernelName::Linear => vec![Linear::new().into()],
    };
    let budget = args.memory.map_or_else(Budget::default, |size| Budget::bytes(size.as_u64()));
    let ridge = |kernel: AnyKernel| {
        let ridge = KernelRidge::params(kernel.clone())
            .lambda(args.lambda.unwrap_or(1.0))
            .intercept(!args.no_intercept)
            .memory(budget);
        ridge.check_ref()?;
        Ok((kernel, ridge))
    };
    kernels.into_iter().map(ridge).collect()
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
fn choose(mut candidates: Vec<(AnyKernel, Ridge)>, data: &Data, args: &FitArgs) -> Result<Ridge> {
    let tune_sigma = args.kernel == KernelName::Rbf && args.sigma.is_none();
    if let (Some(lambda), false, 1) = (args.lambda, tune_sigma, candidates.len()) {
        let (kernel, ridge) = candidates.remove(0);
        note!("using {}", as_options(&kernel, None, lambda));
        return Ok(ridge);
    }
    let mut tuned: Vec<(AnyKernel, Ridge, Trial)> = Vec::new();
    for (kernel, ridge) in candidates {
        let (ridge, choice) = with_progress(|observer| {
            let tuner = ridge.observer(observer).tuned().seed(args.seed);
            let tuner = if tune_sigma { tuner } else { tuner.keep_sigma() };
            if args.lambda.is_some() { tuner.keep_lambda() } else { tuner }.choose(data)
        })?;
        tuned.push((kernel, ridge, choice.best));
    }
    let (kernel, ridge, best) = tuned
        .into_iter()
        .min_by(|a, b| a.2.error.total_cmp(&b.2.error))
        .expect("there is a candidate");
    note!("chose {}", as_options(&kernel, best.sigma, best.lambda));
    note!("leave-one-out RMSE {:.4e} on {}", best.error.sqrt(), count(best.rows, "distinct row"));
    Ok(ridge)
}

/// The options that would repeat the fit without tuning.
fn as_options(kernel: &AnyKernel, sigma: Option<f64>, lambda: f64) -> String {
    match kernel {
        AnyKernel::Rbf(rbf) => {
            format!("--sigma {:?} --lambda {lambda:?}", sigma.unwrap_or(rbf.sigma()))
        }
        AnyKernel::Polynomial(polynomial) => {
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
                Estimator::BootstrappedRidge(bootstrap.observer(observer).fit(data)?)
            }
        })
    })
}
