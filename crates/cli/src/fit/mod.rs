mod options;
mod ridge;
mod search;

use anyhow::{Result, ensure};
use mercer::bootstrap::{BootstrapParams, Failure, Rows, Stratified};
use mercer::compose::{Classes, Coding};
use mercer::ndarray::{Array2, Axis, Ix1};
use mercer::prelude::*;

use crate::args::{FitArgs, ModelName, Task};
use crate::basis::{self, Work};
use crate::encoding::encode;
use crate::features::learn_features;
use crate::kernel::kernels;
use crate::learner::{AnyClassifier, Learner};
use crate::model::{Estimator, Model, with_line};
use crate::model_file::Destination;
use crate::report::{count, list, note, with_progress};
use crate::table::Table;
use crate::target;

enum Targets {
    Quantities(Vec<f64>),
    Labels(Vec<String>),
}

pub fn run(args: &FitArgs) -> Result<()> {
    options::check_model(args)?;
    let kernels = kernels(&args.kernel)?;
    let destination = Destination::new(&args.out, &args.input.data)?;

    let wanted: Vec<_> =
        [&args.target].into_iter().chain(&args.input.features).map(String::as_str).collect();
    let mut table = Table::read(&args.input.data, &wanted)?;
    let targets = match target::task(&table, args)? {
        Task::Regress => Targets::Quantities(table.take_targets(&args.target)?),
        Task::Classify => Targets::Labels(target::take_labels(&mut table, &args.target, &[])?),
    };
    let target = table.column(&args.target)?;
    let features = learn_features(&table, Some(target), &args.input)?;
    let records = encode(&features, &table)?;
    note!("{}, {}", count(records.nrows(), "row"), count(features.len(), "feature"));

    let work = match args.model {
        ModelName::Ridge => Work::Solve,
        ModelName::Logistic => Work::Iterate,
        ModelName::Perceptron | ModelName::Svm | ModelName::Svr => Work::Select,
        ModelName::Knn => Work::Nothing,
    };
    let basis = basis::resolve(
        kernels.last().expect("there is a kernel"),
        records.dim(),
        work,
        &args.kernel,
    );
    let learners =
        kernels.iter().map(|kernel| options::learner(kernel, basis.clone(), args)).collect();
    let estimator = match targets {
        Targets::Quantities(targets) => {
            regress(learners, &Dataset::new(records, targets.into()), args)
        }
        Targets::Labels(labels) => classify(learners, &Dataset::new(records, labels.into()), args),
    };
    let estimator = estimator.map_err(|error| with_line(error, &table))?;
    destination.save(&Model { target: table.names()[target].clone(), features, estimator })?;
    note!("saved {}", args.out.display());
    Ok(())
}

fn regress(
    mut learners: Vec<Learner>,
    data: &Dataset<f64, f64, Ix1>,
    args: &FitArgs,
) -> Result<Estimator> {
    if args.model == ModelName::Ridge {
        let ridge = ridge::params(&ridge::choose(
            learners,
            data.records(),
            data.targets.clone().insert_axis(Axis(1)),
            args,
        )?);
        let Some(replicates) = args.bootstrap else {
            let model = with_progress(|observer| ridge.observer(observer).fit(data))?;
            ridge::describe(&model);
            return Ok(Estimator::Ridge(model));
        };
        let replicates =
            with_progress(|observer| bootstrap(ridge, replicates, observer, args).fit(data))?;
        report_failures(replicates.failures());
        ridge::describe(&replicates.estimate());
        let calibration = replicates.calibrate(data, &Rows)?.into();
        return Ok(Estimator::BootstrappedRidge(replicates, calibration));
    }

    let unit = Some(data.targets.std(0.0)).filter(|unit| unit.is_normal()).unwrap_or(1.0);
    learners.iter_mut().for_each(|learner| learner.epsilon = args.epsilon.unwrap_or(0.1 * unit));
    let grid = search::grid(&learners, data.records(), unit, args)?;
    let learner = search::choose(grid, data, Folds::shuffled, squared_error, |loss| {
        format!("RMSE {:.4e}", loss.sqrt())
    })?;
    let Some(replicates) = args.bootstrap else {
        return Ok(Estimator::Regressor(with_progress(|observer| {
            Learner { observer, ..learner }.fit(data)
        })?));
    };
    let replicates =
        with_progress(|observer| bootstrap(shared(learner), replicates, observer, args).fit(data))?;
    report_failures(replicates.failures());
    let calibration = replicates.calibrate(data, &Rows)?.into();
    Ok(Estimator::BootstrappedRegressor(replicates, calibration))
}

fn classify(
    learners: Vec<Learner>,
    data: &Dataset<f64, String, Ix1>,
    args: &FitArgs,
) -> Result<Estimator> {
    let (classes, labelled) = Classes::of(data, &ClassWeights::Equal, Coding::OneVsRest)?;
    let (labels, problems) = (classes.labels(), classes.problems());
    ensure!(
        data.nsamples() < 20 || 2 * labels.len() <= data.nsamples(),
        "{:?} has {} different values in {} rows, which are no classes; choose another target, or a regression",
        args.target,
        labels.len(),
        data.nsamples()
    );
    note!("{} classes: {}", labels.len(), list(labels));

    let learner = if args.model == ModelName::Ridge {
        let signs = Array2::from_shape_fn((data.nsamples(), problems.len()), |(row, k)| {
            problems[k].sign(labelled.classes[row])
        });
        ridge::choose(learners, data.records(), signs, args)?
    } else {
        let grid = search::grid(&learners, data.records(), 1.0, args)?;
        search::choose(grid, data, Folds::stratified, zero_one, |loss| {
            format!("error {:.2}%", 100.0 * loss)
        })?
    };
    let Some(replicates) = args.bootstrap else {
        let model = with_progress(|observer| Learner { observer, ..learner }.fit(data))?;
        match &model {
            AnyClassifier::Svm(svm) => note!("{}", count(svm.support().len(), "support vector")),
            AnyClassifier::Perceptron(perceptron) => {
                note!("mistakes in each epoch: {:?}", perceptron.mistakes())
            }
            _ => {}
        }
        return Ok(Estimator::Classifier(model));
    };
    let replicates = with_progress(|observer| {
        bootstrap(shared(learner), replicates, observer, args)
            .scheme(Stratified::by(data.targets()))
            .fit(data)
    })?;
    report_failures(replicates.failures());
    Ok(Estimator::BootstrappedClassifier(replicates))
}

fn bootstrap<P>(
    estimator: P,
    replicates: usize,
    observer: Observer,
    args: &FitArgs,
) -> BootstrapParams<P> {
    Bootstrap::params(estimator).replicates(replicates).seed(args.kernel.seed).observer(observer)
}

/// With its part of the budget, for fits that run side by side.
fn shared(learner: Learner) -> Learner {
    Learner {
        budget: Budget::bytes(learner.budget.limit() / rayon::current_num_threads() as u64),
        ..learner
    }
}

fn report_failures(failures: &[Failure]) {
    if let Some(first) = failures.first() {
        note!("left out {}: {}", count(failures.len(), "replicate"), first.cause);
    }
}
