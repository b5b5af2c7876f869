//! Every ridge solver reaches the same model, within its tolerance and its budget.

use mercer::features::AnyBasis;
use mercer::kernels::LinalgError;
use mercer::ndarray::{Array1, Array2, Axis, stack};
use mercer::prelude::*;
use mercer::ridge::{EstimatorError, Stop};
use proptest::prelude::*;

use crate::naive;
use crate::ridge::quadratic_features;
use crate::support::*;

const ITERATIVE: [Solver; 3] = [
    Solver::ConjugateGradient,
    Solver::MixedPrecision,
    Solver::GradientDescent(Stop::Converged),
];

/// The table with weights of 1, 2 and 3 in turn.
fn weighted(table: Table) -> Table {
    let rows = table.nsamples();
    table.with_weights(Array1::from_shape_fn(rows, |row| 1.0 + (row % 3) as f32))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn all_solvers_agree(table in tables(), lambda in decades(-1.0, 1.0), intercept: bool) {
        let targets = stack![
            Axis(1),
            table.targets,
            table.targets.cos(),
            Array1::zeros(table.nsamples())
        ];
        let table = table.with_targets(targets);
        let exact = KernelRidge::params(Rbf::default())
            .lambda(lambda)
            .intercept(intercept);
        for basis in [
            AnyBasis::Exact,
            AnyBasis::Fourier(Fourier::new(12)),
            AnyBasis::Nystroem(Nystroem::new(6)),
        ] {
            let ridge = exact.clone().basis(basis);
            let fit = |solver| ridge.clone().solver(solver).fit(&table).unwrap();
            let expected = fit(Solver::Direct).predict(&table);
            for solver in ITERATIVE {
                assert_close(&fit(solver).predict(&table), &expected, 1e-6);
            }
        }
    }

    #[test]
    fn dual_descent_follows_primal_descent_step_for_step(
        table in tables(),
        lambda in decades(-2.0, 0.0),
    ) {
        let ridge = KernelRidge::params(opaque(Polynomial::up_to_degree(2)))
            .lambda(lambda)
            .intercept(false);
        let after = |steps| {
            let descent = Solver::GradientDescent(Stop::After(steps));
            ridge.clone().solver(descent).fit(&table).unwrap()
        };
        let design = |x: &Array2<f64>| {
            let entries: Vec<_> = x.outer_iter().flat_map(quadratic_features).collect();
            Array2::from_shape_vec((x.nrows(), entries.len() / x.nrows()), entries).unwrap()
        };
        let at = uniform(5, table.nfeatures(), 3);
        let weights = table.weights.mapv(f64::from);
        let phi = design(table.records());
        let downhill = |beta: &Array1<f64>| {
            let residuals = &table.targets - phi.dot(beta);
            phi.t().dot(&(residuals * &weights)) - beta * lambda
        };

        // The first step reveals the step size, which must lie below 2 over the greatest curvature.
        let mut beta = Array1::zeros(phi.ncols());
        let step = after(1).predict(&at)[0] / design(&at).dot(&downhill(&beta))[0];
        let hessian = (&phi.t() * &weights).dot(&phi) + Array2::<f64>::eye(phi.ncols()) * lambda;
        let curvature_is_below = |bound| naive::is_psd(&-&hessian, bound);
        assert!(curvature_is_below(2.0 / step));
        assert!(!curvature_is_below(0.9 / step));

        for steps in 1..12 {
            beta += &(downhill(&beta) * step);
            assert_close(&after(steps).predict(&at), &design(&at).dot(&beta), 1e-10);
        }
    }
}

#[test]
fn stopping_early_by_validation_regularises() {
    let train = wave(200, 2, 1.0, 1);
    let test = wave(300, 2, 0.0, 2);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.25)).lambda(0.0);
    let error = |stop| {
        let descent = ridge.clone().solver(Solver::GradientDescent(stop));
        rmse(&descent.fit(&train).unwrap().predict(&test), test.targets())
    };
    let validated = error(Stop::Validated(0.25));
    assert!(validated < 0.7 * error(Stop::After(0)));
    assert!(validated < 0.7 * error(Stop::After(3000)));
    assert_refused(
        ridge
            .solver(Solver::GradientDescent(Stop::Validated(1.0)))
            .fit(&train),
        "between 0 and 1",
    );
}

/// |y - b - Kα - λα/w| / |y - ȳ| in the weighted norm, from the model's own parts.
fn relative_residual(model: &KernelRidge<f64, Rbf>, table: &Table, lambda: f64) -> f64 {
    let weights = table.weights.mapv(f64::from);
    let residuals =
        &table.targets - model.predict(table) - &model.coefficients().column(0) * lambda / &weights;
    let centred = &table.targets - weights.dot(&table.targets) / weights.sum();
    (weights.dot(&residuals.pow2()) / weights.dot(&centred.pow2())).sqrt()
}

#[test]
fn the_automatic_choice_reaches_its_tolerance() {
    // Few columns make a low rank, and many leave only the factorisations.
    for (columns, rows, expected) in [
        (2, 4000, Solver::ConjugateGradient),
        (12, 5500, Solver::MixedPrecision),
        (12, 1500, Solver::Direct),
    ] {
        let table = weighted(wave(rows, columns, 0.3, 1));
        let model = KernelRidge::params(Rbf::default())
            .lambda(0.01)
            .fit(&table)
            .unwrap();
        assert_eq!(model.solved().unwrap().solver, expected);
        assert!(relative_residual(&model, &table, 0.01) <= 1e-8);
    }
}

#[test]
fn an_exact_fit_needs_no_room_for_the_gram_matrix() {
    // Half the matrix would take 16 MB.
    let table = weighted(wave(2000, 4, 0.3, 1));
    let ridge = KernelRidge::params(Rbf::default()).lambda(0.1);
    let small = ridge.memory(Budget::bytes(4_000_000));
    let model = small.fit(&table).unwrap();
    assert_eq!(model.solved().unwrap().solver, Solver::ConjugateGradient);
    assert!(relative_residual(&model, &table, 0.1) <= 1e-8);
    assert_refused(
        small.clone().solver(Solver::Direct).fit(&table),
        "budget is 4.0 MB",
    );

    let single = Dataset::new(
        table.records.mapv(|x| x as f32),
        table.targets.mapv(|y| y as f32),
    )
    .with_weights(table.weights.clone());
    let in_f32 = KernelRidge::params(Rbf::default())
        .lambda(0.1)
        .memory(Budget::bytes(4_000_000))
        .fit(&single)
        .unwrap();
    assert_close(
        &in_f32.predict(&single).mapv(f64::from),
        &model.predict(&table),
        5e-3,
    );

    let replicates = Bootstrap::params(small).replicates(2).fit(&table).unwrap();
    assert_close(&replicates.predict(&table), &model.predict(&table), 1e-6);
}

#[test]
fn a_stalled_iteration_falls_back_or_says_so() {
    let table = wave(2500, 1, 0.3, 1);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.5)).lambda(1e-13);
    let forced = ridge.clone().solver(Solver::ConjugateGradient).fit(&table);
    assert!(
        matches!(
            forced,
            Err(EstimatorError::Linalg(
                LinalgError::NotConverged { .. } | LinalgError::NotPositiveDefinite
            ))
        ),
        "{forced:?}"
    );

    let model = ridge.fit(&table).unwrap();
    let test = wave(100, 1, 0.0, 2);
    assert_eq!(model.solved().unwrap().solver, Solver::Direct);
    assert!(rmse(&model.predict(&test), test.targets()) < 0.03);
    assert_refused(
        KernelRidge::params(Sigmoid::default())
            .solver(Solver::ConjugateGradient)
            .fit(&table),
        "not positive semidefinite",
    );
}

#[test]
fn a_hidden_indefinite_kernel_is_still_solved() {
    let table = wave(2100, 2, 0.3, 1);
    let kernel = Sigmoid::with_gamma(2.0).with_offset(-0.5);
    let known = KernelRidge::params(kernel).lambda(0.3).fit(&table).unwrap();
    let hidden = KernelRidge::params(opaque(kernel))
        .lambda(0.3)
        .fit(&table)
        .unwrap();
    assert_close(&hidden.predict(&table), &known.predict(&table), 1e-6);
}

#[test]
fn a_sample_preconditions_many_landmarks() {
    let table = weighted(wave(6000, 5, 0.3, 1));
    let ridge = KernelRidge::params(Rbf::default())
        .lambda(0.01)
        .basis(Nystroem::new(150));
    let model = ridge
        .clone()
        .solver(Solver::ConjugateGradient)
        .fit(&table)
        .unwrap();
    assert!(
        (5..40).contains(&model.solved().unwrap().iterations),
        "{:?}",
        model.solved()
    );
    let direct = ridge.solver(Solver::Direct).fit(&table).unwrap();
    assert_close(&model.predict(&table), &direct.predict(&table), 1e-5);
}

#[test]
fn replicates_are_the_same_on_any_number_of_threads() {
    // The iteration would choose another rank or storage if each thread had a share of this budget.
    let table = wave(900, 2, 0.3, 1);
    let ridge = KernelRidge::params(Rbf::default())
        .solver(Solver::ConjugateGradient)
        .memory(Budget::bytes(16_000_000));
    let predictions_on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let bootstrap = pool.install(|| {
            Bootstrap::params(ridge.clone())
                .replicates(4)
                .fit(&table)
                .unwrap()
        });
        bootstrap
            .replicates()
            .map(|model| model.predict(&table))
            .collect::<Vec<_>>()
    };
    assert_eq!(predictions_on(1), predictions_on(4));
}

#[test]
fn a_smaller_budget_changes_no_bit_of_the_sums() {
    let table = wave(10_000, 2, 0.3, 1);
    let ridge = KernelRidge::params(Rbf::default()).basis(Fourier::new(16));
    let small = ridge.clone().memory(Budget::bytes(400_000));
    assert_eq!(
        small.fit(&table).unwrap().coefficients(),
        ridge.fit(&table).unwrap().coefficients()
    );
}

#[test]
fn thousands_of_landmarks_precondition_their_own_fit() {
    // So many landmarks span this kernel's functions nearly whole, though they are far from independent.
    let table = weighted(wave(6000, 3, 0.3, 1));
    let new = uniform(200, 3, 2) * 0.9;
    let ridge = KernelRidge::params(Rbf::with_sigma(0.45)).lambda(0.5);
    let exact = ridge.fit(&table).unwrap().predict(&new);

    let ridge = ridge
        .basis(Nystroem::new(4100))
        .solver(Solver::ConjugateGradient);
    let model = ridge.fit(&table).unwrap();
    assert_eq!(model.basis().rank(), 4100);
    assert!(model.solved().unwrap().iterations < 40);
    assert_close(&model.predict(&new), &exact, 1e-5);
}

#[test]
fn rough_preconditioners_give_the_direct_fit() {
    let table = wave(1500, 6, 0.2, 8);
    let at = uniform(30, 6, 9);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.7)).lambda(0.3);
    let exact = |solver| {
        ridge
            .clone()
            .solver(solver)
            .fit(&table)
            .unwrap()
            .predict(&at)
    };
    assert_close(&exact(Solver::MixedPrecision), &exact(Solver::Direct), 1e-6);

    let on_landmarks = |solver| {
        ridge
            .clone()
            .basis(Nystroem::new(250))
            .solver(solver)
            .fit(&table)
            .unwrap()
            .predict(&at)
    };
    assert_close(
        &on_landmarks(Solver::MixedPrecision),
        &on_landmarks(Solver::Direct),
        1e-6,
    );
}
