//! From the options to kernels and learners, and back.

use anyhow::{Result, ensure};
use mercer::features::AnyBasis;
use mercer::kernels::AnyKernel;
use mercer::prelude::*;

use crate::args::{FitArgs, KernelName, ModelName};
use crate::basis::BasisName;
use crate::learner::Learner;

/// The degrees tried when `--degree` is left out.
const DEGREES: std::ops::RangeInclusive<u32> = 1..=5;

/// The kernels that the options leave open. Whatever can be refused without the data is, here.
pub fn kernels(args: &FitArgs) -> Result<Vec<AnyKernel>> {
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
    KernelRidge::<f64, _>::params(kernels[0].clone()).lambda(args.lambda.unwrap_or(1.0)).check()?;
    Ok(kernels)
}

pub fn bandwidth(kernel: &AnyKernel) -> Option<f64> {
    Kernel::<f64>::bandwidth(kernel)
}

pub fn budget(args: &FitArgs) -> Budget {
    args.memory.map_or_else(Budget::default, |size| Budget::bytes(size.as_u64()))
}

/// Refuses options that the model would ignore.
pub fn check_model(args: &FitArgs) -> Result<()> {
    use ModelName::{Knn, Logistic, Perceptron, Ridge, Svm, Svr};
    let has_basis = &[Ridge, Perceptron, Logistic, Svm, Svr];
    let options: [(&str, bool, &[ModelName]); _] = [
        ("--lambda", args.lambda.is_some(), &[Ridge, Logistic]),
        ("--c", args.c.is_some(), &[Svm, Svr]),
        ("--epsilon", args.epsilon.is_some(), &[Svr]),
        ("--neighbors", args.neighbors.is_some(), &[Knn]),
        ("--epochs", args.epochs.is_some(), &[Perceptron]),
        ("--basis", !matches!(args.basis, BasisName::Auto | BasisName::Exact), has_basis),
        ("--no-intercept", args.no_intercept, has_basis),
    ];
    for (option, is_given, models) in options {
        let name = format!("{:?}", args.model).to_lowercase();
        ensure!(
            !is_given || models.contains(&args.model),
            "{option} does not apply to --model {name}"
        );
    }
    Ok(())
}

/// λ, C or the number of neighbours, if it was given.
pub fn strength(args: &FitArgs) -> Option<f64> {
    args.lambda.or(args.c).or(args.neighbors.map(|count| count as f64))
}

/// The options that would repeat the fit without tuning.
pub fn as_options(Learner { model, kernel, strength, epsilon, .. }: &Learner) -> String {
    let of_kernel = match (kernel, bandwidth(kernel)) {
        (_, Some(sigma)) if *model != ModelName::Knn => format!("--sigma {sigma:?}"),
        (AnyKernel::Polynomial(polynomial), _) => format!("--degree {}", polynomial.degree()),
        _ => String::new(),
    };
    let of_model = match model {
        ModelName::Ridge | ModelName::Logistic => format!("--lambda {strength:?}"),
        ModelName::Svm => format!("--c {strength:?}"),
        ModelName::Svr => format!("--c {strength:?} --epsilon {epsilon:?}"),
        ModelName::Knn => format!("--neighbors {strength}"),
        ModelName::Perceptron => String::new(),
    };
    format!("{of_kernel} {of_model}").trim().into()
}

/// The settings as given, with stand-ins for those to be tuned.
pub fn learner(kernel: &AnyKernel, basis: AnyBasis, args: &FitArgs) -> Learner {
    Learner {
        model: args.model,
        kernel: kernel.clone(),
        basis,
        strength: strength(args).unwrap_or(1.0),
        epsilon: args.epsilon.unwrap_or(0.0),
        epochs: args.epochs.unwrap_or(10),
        intercept: !args.no_intercept,
        seed: args.seed,
        budget: budget(args),
        observer: Observer::default(),
    }
}
