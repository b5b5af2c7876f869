//! What learning finds.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use linfa::prelude::*;
use mercer_core::{ErrorExt, Observer, Persist};
use mercer_kernel_learning::{LearnedKernel, Objective, Prior, Start};
use mercer_kernels::*;
use ndarray::{Array1, ArrayView1, Axis, array};

use crate::support::*;

const OBJECTIVES: [Objective; 2] = [Objective::MarginalLikelihood, Objective::LeaveOneOut];

fn values<K: Kernel<f64>>(learned: &LearnedKernel<K>) -> Vec<f64> {
    learned
        .parameters()
        .iter()
        .map(|parameter| parameter.value)
        .collect()
}

fn with_scales(columns: usize) -> Mapped<Matern> {
    Matern::five_halves(1.0).with_length_scales(vec![1.0; columns])
}

#[test]
fn data_from_a_known_kernel_gives_its_parameters_back() {
    let units = array![1.0, 1000.0, 0.01];
    let scales = array![0.3, 0.6, 1.5] * &units;
    let truth = 9.0 * Matern::five_halves(1.0).with_length_scales(&scales);
    let likelihood = |kernel: AnyKernel, lambda: f64, amplitude: f64, data: &Table| {
        let params = LearnedKernel::params(kernel)
            .lambda(lambda)
            .amplitude(amplitude);
        params.evaluate(data).unwrap().log_likelihood
    };

    let on_all_rows = LearnedKernel::params(with_scales(3));
    let on_batches = on_all_rows.clone().max_rows(0).batch_rows(288);
    for (params, least_gain) in [(on_all_rows, 0.0), (on_batches, -5.0)] {
        // One draw fixes a length scale to about a tenth, so four are averaged.
        let mut means = Array1::zeros(5);
        for seed in 1..=4 {
            let data = drawn_from(&truth, 0.09, uniform(1300, 3, seed) * &units, seed);
            let learned = params.fit(&data).unwrap();
            let amplitude = learned.amplitudes()[0];
            let found = values(&learned);
            means += &(array![
                found[0],
                found[1],
                found[2],
                amplitude,
                amplitude * learned.lambda().sqrt()
            ] / 4.0);

            // Twice the gain of the maximum is χ² with 5 degrees of freedom, and so is under 20.
            let gain = likelihood(
                learned.kernel().clone().into(),
                learned.lambda(),
                amplitude,
                &data,
            ) - likelihood(truth.clone().into(), 0.09, 1.0, &data);
            assert!((least_gain..10.0).contains(&gain), "{gain}");
        }
        for (&found, &scale) in means.iter().zip(&scales) {
            assert_within(found, scale, 0.15);
        }
        assert_within(means[3], 3.0, 0.2);
        assert_within(means[4], 0.3, 0.1);
    }
}

#[test]
fn the_gradient_vanishes_at_the_answer() {
    let data = wave(120, 1, 0.2, 1);
    for objective in OBJECTIVES {
        let kernel = RationalQuadratic::with_sigma(1.0);
        let learned = LearnedKernel::params(kernel)
            .objective(objective)
            .fix("rational_quadratic.alpha")
            .fit(&data)
            .unwrap();
        let there = LearnedKernel::params(*learned.kernel())
            .objective(objective)
            .lambda(learned.lambda());
        let gradient = there.evaluate(&data).unwrap().gradient;
        assert!(
            gradient[0].abs() < 0.05 && gradient[2].abs() < 0.05,
            "{gradient:?}"
        );
        assert_eq!(learned.kernel().alpha(), 1.0);
    }
}

#[test]
fn a_period_is_refined_and_each_part_gets_its_own_bandwidth() {
    let truth = Periodic::with_period(0.21) * Rbf::with_sigma(1.0);
    let data = drawn_from(&truth, 0.01, uniform(250, 1, 1), 2);
    for sigma in [1e-3, 1.0, 1e3] {
        let kernel = Periodic::with_period(0.2).with_sigma(sigma) * Rbf::with_sigma(1.0 / sigma);
        let found = values(&LearnedKernel::params(kernel).fit(&data).unwrap());
        assert_within(found[0], 0.21, 0.01);
        assert_within(found[1], 1.0, 0.3);
        assert_within(found[2], 1.0, 0.3);
    }
}

#[test]
fn a_warp_learns_a_step() {
    let x = uniform(300, 1, 1);
    let y = x.column(0).mapv(|x| if x > 0.3 { 1.0 } else { 0.0 }) + normal(300, 1) * 0.05;
    let knots = Array1::linspace(-1.0, 1.0, 41).to_vec();
    let kernel = Laplacian::with_sigma(1.0).warped([Warp::new(knots, vec![0.05; 40])]);
    let learned = LearnedKernel::params(kernel)
        .prior("rise", Prior::around_start(1.5))
        .fit(&Dataset::new(x, y))
        .unwrap();
    let warp = &learned.kernel().warps[0];
    assert!(warp.at(0.35) - warp.at(0.25) > 0.9 * (warp.at(1.0) - warp.at(-1.0)));
}

#[test]
fn bounds_and_priors_hold_the_parameters() {
    let data = wave(80, 3, 0.1, 1);
    let params = LearnedKernel::params(with_scales(3));
    let free = values(&params.fit(&data).unwrap());
    assert!(free[1] > 30.0 && free[3] == 1.0, "{free:?}");

    for params in [params.clone(), params.clone().max_rows(0)] {
        let bounded = params
            .clone()
            .bound("length_scale", 0.1..=5.0)
            .bound("lambda", 0.5..=0.7)
            .fit(&data)
            .unwrap();
        assert_within(values(&bounded)[1], 5.0, 1e-9);
        assert_within(bounded.lambda(), 0.5, 1e-9);

        let held = params
            .clone()
            .prior("length_scale[1]", Prior::around(2.0, 0.01))
            .fit(&data)
            .unwrap();
        assert_within(values(&held)[1], 2.0, 0.01);

        let pooled = params
            .start(Start::AsGiven)
            .prior(0..3, Prior::around_start(0.001))
            .shared_prior(0..3, 3.0);
        let pooled = values(&pooled.fit(&data).unwrap());
        assert_within(pooled[0], pooled[1], 0.001);
        assert!((pooled[0] - 1.0).abs() > 0.2, "{pooled:?}");
    }
}

#[test]
fn repeated_records_show_the_noise() {
    // Five sites alone could not tell noise from signal.
    let x = Array1::from_shape_fn(2000, |row| (row % 5) as f64);
    let y = (&x * 2.0).sin() * 4.0 + normal(2000, 1) * 0.5;
    let learned = LearnedKernel::params(Rbf::default())
        .fit(&Dataset::new(x.insert_axis(Axis(1)), y))
        .unwrap();
    assert_within(learned.amplitudes()[0] * learned.lambda().sqrt(), 0.5, 0.05);
}

#[test]
fn it_survives_matrices_that_are_not_positive_definite() {
    // Without noise the search runs towards a singular matrix, and in `f32` it gets there.
    let data = wave(150, 1, 0.0, 1);
    let single = Dataset::new(
        data.records.mapv(|x| x as f32),
        data.targets.mapv(|y| y as f32),
    );
    let params = LearnedKernel::params(1.0 * Rbf::default())
        .fix("lambda")
        .lambda(1e-4);
    for params in [params.clone(), params.max_rows(0).batch_rows(96)] {
        let sigma = params.fit(&single).unwrap().kernel().kernel.sigma();
        assert!((0.2..2.0).contains(&sigma), "{sigma}");
    }

    let sigmoid = LearnedKernel::params(Sigmoid::default());
    assert_refused(sigmoid.fit(&data), "not positive semidefinite");
    assert!(
        sigmoid
            .objective(Objective::LeaveOneOut)
            .fit(&wave(60, 2, 0.1, 1))
            .unwrap()
            .lambda()
            > 0.0
    );
}

#[test]
fn units_of_the_targets_and_of_the_weights_change_only_the_amplitude_and_lambda() {
    let data = wave(60, 1, 0.2, 1);
    for objective in OBJECTIVES {
        let params = LearnedKernel::params(Rbf::default()).objective(objective);
        let plain = params.fit(&data).unwrap();
        for unit in [1e-170, 1e160] {
            let scaled = data
                .clone()
                .map_targets(|y| y * unit)
                .with_weights(Array1::from_elem(60, 1024.0));
            let scaled = params.fit(&scaled).unwrap();
            assert_within(scaled.kernel().sigma(), plain.kernel().sigma(), 1e-3);
            assert_within(scaled.lambda(), 1024.0 * plain.lambda(), 1e-3);
            assert_within(scaled.amplitudes()[0], unit * plain.amplitudes()[0], 1e-3);
        }
    }
}

#[test]
fn a_closure_gets_length_scales() {
    let cauchy = |x: ArrayView1<f64>, y: ArrayView1<f64>| 1.0 / (1.0 + (&x - &y).pow2().sum());
    let kernel = Custom(cauchy).with_length_scales([1.0, 1.0]);
    let found = values(
        &LearnedKernel::params(kernel)
            .fit(&wave(50, 2, 0.1, 1))
            .unwrap(),
    );
    assert!(found[1] > 10.0 * found[0], "{found:?}");
}

#[test]
fn batches_are_seeded_and_do_not_depend_on_the_threads_or_grow_with_the_rows() {
    let learn = |rows: usize, threads: usize, seed: u64| {
        let steps = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&steps);
        let observer = Observer::new(move |_| {
            counter.fetch_add(1, Relaxed);
            ControlFlow::Continue(())
        });
        let params = LearnedKernel::params(with_scales(2))
            .max_rows(0)
            .batch_rows(250)
            .steps(12)
            .seed(seed);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let learned = pool.install(|| {
            params
                .observer(observer)
                .fit(&wave(rows, 2, 0.1, 1))
                .unwrap()
        });
        (learned, steps.load(Relaxed))
    };
    let (learned, steps) = learn(1000, 1, 0);
    assert_eq!(learn(1000, 3, 0).0, learned);
    assert_ne!(learn(1000, 1, 1).0, learned);
    assert_eq!(learn(100_000, 2, 0).1, steps);
}

#[test]
fn it_can_be_cancelled_saved_and_kept_within_a_budget() {
    let data = wave(400, 2, 0.1, 1);
    let params = LearnedKernel::params(AnyKernel::from(with_scales(2)));
    let stop = Observer::new(|progress| {
        if progress.done < 50 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    assert!(
        params
            .clone()
            .observer(stop)
            .fit(&data)
            .unwrap_err()
            .is_cancelled()
    );

    let learned = params
        .clone()
        .memory(Budget::bytes(400_000))
        .fit(&data)
        .unwrap();
    assert!(values(&learned)[1] > 10.0 * values(&learned)[0]);
    assert_refused(params.memory(Budget::bytes(1000)).fit(&data), "budget");

    let text = serde_json::to_string(&learned).unwrap();
    assert_eq!(
        serde_json::from_str::<LearnedKernel<AnyKernel>>(&text).unwrap(),
        learned
    );
    let damaged: LearnedKernel<AnyKernel> =
        serde_json::from_str(&text.replace("\"lambda\":", "\"lambda\":-")).unwrap();
    assert!(damaged.validate().unwrap_err().is_damaged());
}

#[test]
fn bad_input_is_refused_and_constants_do_no_harm() {
    let data = wave(20, 2, 0.1, 1);
    let params = LearnedKernel::params(with_scales(2));
    assert_refused(
        params.clone().fix("sigma").fit(&data),
        "it has lambda, length_scale, matern.sigma",
    );
    assert_refused(params.clone().fix(3..5).fit(&data), "at position 4");
    assert_refused(
        params.clone().bound("lambda", 2.0..=1.0).fit(&data),
        "upper bound",
    );
    assert_refused(
        params.clone().bound("length_scale", -2.0..=-1.0).fit(&data),
        "positive",
    );
    assert_refused(
        params
            .clone()
            .prior("lambda", Prior::around(-1.0, 1.0))
            .fit(&data),
        "median",
    );
    assert_refused(
        params
            .clone()
            .prior("lambda", Prior::around_start(f64::NAN))
            .fit(&data),
        "deviation",
    );
    assert_refused(params.clone().rate(0.0).fit(&data), "rate");
    assert_refused(params.fit(&wave(1, 2, 0.1, 1)), "at least 2 distinct rows");
    assert_refused(params.fit(&wave(20, 3, 0.1, 1)), "3 columns");
    assert_refused(params.fit(&data.clone().map_targets(|_| f64::NAN)), "NaN");

    let mut flat = data.map_targets(|_| 7.0);
    flat.records.column_mut(1).fill(3.0);
    params.fit(&flat).unwrap().validate().unwrap();
}

#[test]
fn the_probit_objective_finds_the_latent_function_behind_some_labels() {
    let truth = 4.0 * Rbf::default().with_length_scales([0.4, 1e3]);
    // Noise of variance 1 on the latent function is what makes the link a probit.
    let labels = drawn_from(&truth, 1.0, uniform(900, 2, 1), 3)
        .map_targets(|&latent| f64::from(latent > 0.0));
    let params = LearnedKernel::params(1.0 * Rbf::default().with_length_scales([1.0, 1.0]))
        .objective(Objective::Probit);
    let found = values(
        &params
            .clone()
            .batch_rows(288)
            .steps(100)
            .fit(&labels)
            .unwrap(),
    );
    assert!(
        (0.2..0.8).contains(&found[1]) && found[2] > 5.0 * found[1],
        "{found:?}"
    );

    assert_refused(params.fit(&wave(20, 2, 0.1, 1)), "from 0 to 1");
    assert_refused(params.evaluate(&labels), "no value");
}

#[test]
fn the_noise_survives_one_row_with_many_copies_a_constant_target_and_a_fixed_amplitude() {
    let noise_of = |learned: LearnedKernel<_>| learned.amplitudes()[0] * learned.lambda().sqrt();
    let params = LearnedKernel::params(1.0 * Rbf::default());
    let data = wave(150, 1, 0.1, 1);
    let plain = noise_of(params.fit(&data).unwrap());
    assert_within(plain, 0.1, 0.15);

    let rows: Vec<_> = (0..150).chain([7; 300]).collect();
    let copied = Dataset::new(
        data.records.select(Axis(0), &rows),
        data.targets.select(Axis(0), &rows),
    );
    assert_within(noise_of(params.fit(&copied).unwrap()), plain, 0.05);

    let with_constant = ndarray::stack![Axis(1), data.targets, Array1::from_elem(150, 3.0)];
    assert_within(
        noise_of(
            params
                .fit(&Dataset::new(data.records.clone(), with_constant))
                .unwrap(),
        ),
        plain,
        1e-6,
    );

    for unit in [1e-6, 1e5] {
        let learned = params
            .clone()
            .amplitude(1.0)
            .fit(&data.clone().map_targets(|y| y * unit));
        assert_within(noise_of(learned.unwrap()), unit * plain, 1e-2);
    }
}

#[test]
fn a_linear_map_starts_from_the_scale_of_the_data() {
    let noise_in = |unit: f64| {
        let mut data = wave(100, 2, 0.1, 1);
        data.records *= unit;
        let kernel = Rbf::default().after_linear_map(&ndarray::Array2::<f64>::eye(2));
        let learned = LearnedKernel::params(kernel).fit(&data).unwrap();
        learned.amplitudes()[0] * learned.lambda().sqrt()
    };
    assert_within(noise_in(1e4), noise_in(1.0), 0.02);
    assert_within(noise_in(1e-2), noise_in(1.0), 0.02);
}
