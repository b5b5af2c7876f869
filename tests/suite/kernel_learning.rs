//! Learned kernels against scikit-learn, in other estimators, and in a Gaussian process.

use std::ops::ControlFlow;

use mercer::auto::{Auto, Job, KernelChoice, KernelKind, ModelKind};
use mercer::gaussian_process::Quantity::{Function, Observation};
use mercer::kernels::InputMap;
use mercer::ndarray::{Array1, Array2, Axis, array, stack};
use mercer::prelude::*;
use serde::Deserialize;

use crate::support::*;

/// The part of what `tests/oracles/gaussian_process.py` wrote that learning needs.
#[derive(Deserialize)]
struct Oracle {
    constant: f64,
    length_scales: Vec<f64>,
    noise: f64,
    records: Vec<[f64; 3]>,
    targets: Vec<f64>,
    plain: OracleFit,
}

#[derive(Deserialize)]
struct OracleFit {
    log_likelihood: f64,
    /// By the logarithms of the constant, each length scale and the noise.
    gradient: Vec<f64>,
}

/// The repeated records have targets of their own, so they are observations and not copies.
#[test]
fn the_likelihood_and_its_gradient_equal_scikit_learns() {
    let oracle: Oracle =
        serde_json::from_str(include_str!("../oracles/gaussian_process.json")).unwrap();
    let table = Dataset::new(Array2::from(oracle.records), Array1::from(oracle.targets));
    let matern = Matern::three_halves(1.0).with_length_scales(&oracle.length_scales);
    let found = LearnedKernel::params(AnyKernel::from(matern * oracle.constant))
        .lambda(oracle.noise)
        .amplitude(1.0)
        .intercept(false)
        .evaluate(&table)
        .unwrap();
    assert!((found.log_likelihood - oracle.plain.log_likelihood).abs() < 1e-10);

    // scikit-learn has no bandwidth beside the length scales. It moves them all together.
    let mut gradient = found.gradient;
    let by_bandwidth = gradient.remove(4);
    assert!((by_bandwidth - gradient[1..4].iter().sum::<f64>()).abs() < 1e-10);
    assert_close(
        &Array1::from(gradient),
        &Array1::from(oracle.plain.gradient),
        1e-10,
    );
}

fn with_scales(columns: usize) -> AnyKernel {
    Rbf::default().with_length_scales(vec![1.0; columns]).into()
}

#[test]
fn a_learned_kernel_is_saved_and_serves_other_estimators() {
    // Only one column in eight matters.
    let train = wave(150, 8, 0.1, 1);
    let test = wave(400, 8, 0.0, 2);
    let learned = LearnedKernel::params(with_scales(8)).fit(&train).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.mercer");
    learned.save(&path).unwrap();
    let loaded = LearnedKernel::<AnyKernel>::load(&path).unwrap();
    assert_eq!(loaded, learned);

    let on_landmarks = |kernel: &AnyKernel| {
        let ridge = KernelRidge::params(kernel.clone())
            .lambda(loaded.lambda())
            .basis(AnyBasis::from(Nystroem::new(20)));
        rmse(
            &ridge.fit(&train).unwrap().predict(&test.records),
            &test.targets,
        )
    };
    assert!(on_landmarks(loaded.kernel()) < 0.04);
    assert!(on_landmarks(&with_scales(8)) > 0.3);

    let sign_of = |y: &f64| usize::from(*y > 0.0);
    let signs = train.clone().map_targets(sign_of);
    let svm = KernelSvm::params(loaded.kernel().clone())
        .c(10.0)
        .fit(&signs)
        .unwrap();
    let predicted = svm.predict(&test.records);
    let pairs = predicted.iter().zip(&test.targets);
    let mistakes = pairs.filter(|(label, y)| **label != sign_of(y)).count();
    assert!(mistakes < 20, "{mistakes}");
}

#[test]
fn a_learned_process_finds_the_noise_of_each_target_on_any_basis() {
    // Noise that is uniform on ±0.3 has this deviation.
    let deviation = 0.3 / 3_f64.sqrt();
    let table = wave(300, 2, 0.3, 3);
    let second = (wave(300, 2, 0.0, 3).targets + &uniform(300, 1, 9).column(0) * 0.3) * 1000.0;
    let table = Dataset::new(table.records, stack![Axis(1), table.targets, second]);
    let at = array![[0.2, -0.4]];

    for basis in [AnyBasis::Exact, Nystroem::new(40).into()] {
        let params = GaussianProcess::params(with_scales(2)).basis(basis);
        let model = params.learned().fit(&table).unwrap();
        let units = array![[1.0, 1000.0]];
        let mean = model.predict(&at) / &units;
        assert_close(&mean, &Array2::from_elem((1, 2), 0.6_f64.sin()), 0.06);
        let spread = model.standard_deviation(&at, Observation).unwrap() / &units;
        assert_close(&spread, &Array2::from_elem((1, 2), deviation), 0.02);
    }
}

#[test]
fn a_learned_process_obeys_its_rules_and_can_be_cancelled() {
    let table = wave(60, 2, 0.3, 4);
    let params = GaussianProcess::params(with_scales(2))
        .basis(AnyBasis::Exact)
        .noise(0.25);
    let model = params
        .clone()
        .learned()
        .learning(|learning| learning.fix("lambda").bound("length_scale[1]", 0.5..=2.0))
        .fit(&table)
        .unwrap();
    let AnyKernel::Mapped(mapped) = model.kernel() else {
        panic!("the kernel keeps its form")
    };
    let InputMap::LengthScales(scales) = &mapped.map else {
        panic!("the kernel keeps its form")
    };
    assert!((model.noise() * model.amplitudes()[0].powi(2) - 0.25).abs() < 1e-12);
    assert!((scales[1] - 2.0).abs() < 1e-9, "{scales:?}");

    let unknown = params
        .clone()
        .learned()
        .learning(|learning| learning.fix("period"));
    assert_refused(unknown.fit(&table), "period");
    let cancelling = params.observer(Observer::new(|_| ControlFlow::Break(())));
    assert!(cancelling.learned().fit(&table).unwrap_err().is_cancelled());
}

#[test]
fn known_noise_stays_known_while_the_rest_is_learned() {
    let clean = wave(60, 1, 0.0, 5);
    let deviations = uniform(60, 1, 6).column(0).mapv(|draw| 60.0 + 50.0 * draw);
    let errors = &deviations * &uniform(60, 1, 7).column(0) * 3_f64.sqrt();
    let table = Dataset::new(clean.records, clean.targets * 1000.0 + errors);
    let given = |kernel: AnyKernel| {
        GaussianProcess::params(kernel)
            .basis(AnyBasis::Exact)
            .noise(4.0)
            .row_noise(deviations.pow2())
    };
    let model = given(Rbf::default().into()).learned().fit(&table).unwrap();
    let factor = model.amplitudes()[0].powi(2);
    let sigma = Kernel::<f64>::bandwidth(model.kernel()).unwrap();
    let at_fixed = |factor: f64, sigma: f64| {
        let kernel = Rbf::with_sigma(sigma) * factor;
        given(kernel.into()).fit(&table).unwrap()
    };

    // It is the process that has the given noise and the learned kernel.
    let same = at_fixed(factor, sigma);
    let at = column(&[-0.5, 0.1, 2.0]);
    assert_close(&model.predict(&at), &same.predict(&at), 1e-6);
    for quantity in [Function, Observation] {
        let found = model.standard_deviation(&at, quantity).unwrap();
        assert_close(
            &found,
            &same.standard_deviation(&at, quantity).unwrap(),
            1e-6,
        );
    }

    // No kernel nearby is likelier.
    let best = model.log_marginal_likelihood();
    for change in [0.8, 1.25] {
        assert!(at_fixed(factor * change, sigma).log_marginal_likelihood() < best);
        assert!(at_fixed(factor, sigma * change).log_marginal_likelihood() < best);
    }

    let too_few = given(Rbf::default().into()).row_noise([1.0]).learned();
    assert_refused(too_few.fit(&table), "noise variances");
}

#[test]
fn a_job_keeps_its_expression() {
    let family: KernelChoice = " Matern32".parse().unwrap();
    assert_eq!(family, KernelKind::Matern32.into());

    let kernel: KernelChoice = "linear[1] + rbf[0]".parse().unwrap();
    let auto = Auto::default().model(ModelKind::Gp).kernel(kernel);
    let job: Job = serde_json::from_str(&serde_json::to_string(auto.job()).unwrap()).unwrap();
    assert_eq!(&job, auto.job());

    let model = Auto::from(job).fit(&wave(80, 2, 0.1, 8)).unwrap();
    let test = wave(50, 2, 0.0, 9);
    assert!(rmse(&model.predict(&test.records), &test.targets) < 0.04);
}
