//! Estimators on the sparse bases against its dense equivalents.

use mercer::kernels::points::Distinct;
use mercer::kernels::testing::check_matrix;
use mercer::kernels::{Basis, FittedBasis};
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis};
use mercer::prelude::*;
use proptest::prelude::*;

use crate::naive;
use crate::support::*;

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_tapered_fit_is_ridge_on_the_product(
        table in tables(),
        lambda in decades(-2.0, 1.0),
        intercept: bool,
    ) {
        let kernel = Rbf::with_sigma(0.8);
        let at = uniform(5, table.nfeatures(), 0);
        let product = kernel * Wendland::with_radius(1.5);
        let expected = naive::kernel_ridge(&product, &table, lambda, intercept, &at);
        for solver in [Solver::Auto, Solver::ConjugateGradient] {
            let ridge = KernelRidge::params(kernel)
                .lambda(lambda)
                .intercept(intercept)
                .solver(solver);
            let model = ridge.basis(Tapered::new(1.5)).fit(&table).unwrap();
            assert_close(&model.predict(&at), &expected, 1e-6);
        }
    }

    #[test]
    fn a_knn_fit_is_ridge_on_thresholded_rows(
        table in tables(),
        k in 1..6_usize,
        lambda in decades(-2.0, 1.0),
        intercept: bool,
    ) {
        let kernel = Rbf::with_sigma(0.8);
        let at = uniform(5, table.nfeatures(), 0);
        let ridge = KernelRidge::params(kernel)
            .lambda(lambda)
            .intercept(intercept)
            .basis(Knn::new(k));
        let centres = ridge.fit(&table).unwrap().basis().centres().to_owned();
        let thresholded = |x: ArrayView1<f64>| {
            let values: Array1<f64> = centres
                .outer_iter()
                .map(|centre| kernel.eval(x, centre))
                .collect();
            values.mapv(|value| {
                let nearer = values.iter().filter(|&&other| other > value).count();
                if nearer < k { value } else { 0.0 }
            })
        };
        let distinct = Distinct::among(table.records.view(), 0..table.nsamples()).firsts;
        let squares = distinct
            .iter()
            .map(|&row| thresholded(table.records.row(row)).pow2().sum());
        let mean_square = squares.sum::<f64>() / distinct.len() as f64;
        let features = |x: ArrayView1<f64>| (thresholded(x) / mean_square.sqrt()).to_vec();

        let expected = naive::feature_ridge(features, &table, lambda, intercept, &at);
        for solver in [Solver::Auto, Solver::ConjugateGradient] {
            let model = ridge.clone().solver(solver).fit(&table).unwrap();
            assert_close(&model.predict(&at), &expected, 1e-6);
        }
    }
}

#[test]
fn knn_features_are_psd_where_the_thresholded_matrix_is_not() {
    let data = DatasetBase::from(uniform(100, 2, 1));
    for k in [5, 10, 30] {
        let z = FeatureMap::params(Rbf::default(), Knn::new(k))
            .fit(&data)
            .unwrap()
            .transform(data.records());
        assert_eq!(check_matrix(&z.dot(&z.t())), Ok(()));
        assert_eq!(z.iter().filter(|&&value| value != 0.0).count(), 100 * k);
    }
    assert_refused(
        KernelRidge::params(Sigmoid::default())
            .basis(Tapered::new(1.0))
            .fit(&wave(9, 1, 0.1, 1)),
        "semidefinite",
    );
}

#[test]
fn sparse_replicates_equal_dense_ones() {
    let table = wave(80, 2, 0.3, 1);
    let at = uniform(9, 2, 2);
    let upper = |solver| {
        let ridge = KernelRidge::params(Rbf::default())
            .solver(solver)
            .basis(Tapered::new(0.7));
        Bootstrap::params(ridge)
            .replicates(19)
            .fit(&table)
            .unwrap()
            .band(&at, 0.9)
            .unwrap()
            .upper
    };
    assert_close(
        &upper(Solver::ConjugateGradient),
        &upper(Solver::Direct),
        1e-6,
    );
}

#[test]
fn many_rows_are_tuned_and_fitted_in_little_memory() {
    fn check(basis: impl Basis<f64, Rbf>) {
        let table = wave(6000, 2, 0.3, 1);
        let test = wave(2000, 2, 0.0, 2);
        let ridge = |sigma| {
            KernelRidge::params(Rbf::with_sigma(sigma))
                .basis(basis.clone())
                .memory(Budget::bytes(8_000_000))
        };
        let mut least_on_grid = f64::INFINITY;
        for sigma in [0.03, 0.3, 3.0] {
            for lambda in [0.03, 0.3, 1.0, 3.0] {
                let model = ridge(sigma).lambda(lambda).fit(&table).unwrap();
                least_on_grid = least_on_grid.min(rmse(&model.predict(&test), test.targets()));
            }
        }

        let tuned = ridge(1.0).tuned().fit(&table).unwrap();
        assert!(rmse(&tuned.predict(&test), test.targets()) < 1.05 * least_on_grid);
        assert_eq!(tuned.choice().best.rows, 6000);
    }
    check(Knn::new(12));
    check(Knn::new(12).centres(6000));
    check(Tapered::new(0.1));
}

#[test]
fn a_single_neighbour_is_not_tuned_to_a_constant() {
    let table = wave(300, 1, 0.17, 1);
    let test = wave(200, 1, 0.0, 2);
    let tuned = KernelRidge::params(Rbf::default())
        .basis(Knn::new(1))
        .tuned()
        .fit(&table)
        .unwrap();
    assert!(
        rmse(&tuned.predict(&test), test.targets()) < 0.15,
        "a constant's error is 0.7"
    );
}

#[test]
fn a_taper_multiplies_the_kernel_as_given_and_not_its_centred_form() {
    // The rows are beyond each other's taper, so K is diag(4, 16, 36).
    let data = line(&[2.0, 4.0, 6.0], &[1.0, 0.0, 3.0]);
    let product = Linear::new() * Wendland::with_radius(0.5);
    let expected = KernelRidge::params(product.clone())
        .fit(&data)
        .unwrap()
        .predict(&data);
    let tapered = KernelRidge::params(Linear::new()).basis(Tapered::new(0.5));
    assert_close(
        &tapered.fit(&data).unwrap().predict(&data),
        &expected,
        1e-12,
    );

    let expected = KernelSvr::params(product)
        .fit(&data)
        .unwrap()
        .predict(&data);
    let tapered = KernelSvr::params(Linear::new()).basis(Tapered::new(0.5));
    assert_close(
        &tapered.fit(&data).unwrap().predict(&data),
        &expected,
        1e-12,
    );
}

/// The outputs at `at` of every estimator that is not ridge.
fn outputs_of_each<K, B>(kernel: K, basis: B, table: &Table, at: &Array2<f64>) -> Vec<Array2<f64>>
where
    K: Kernel<f64> + Clone,
    B: Basis<f64, K>,
{
    let classes = table
        .clone()
        .map_targets(|&y| usize::from(y > -0.3) + usize::from(y > 0.4));
    let logistic = KernelLogistic::params(kernel.clone())
        .basis(basis.clone())
        .tolerance(1e-12);
    let svm = KernelSvm::params(kernel.clone())
        .basis(basis.clone())
        .tolerance(1e-7);
    let svr = KernelSvr::params(kernel.clone())
        .basis(basis.clone())
        .tolerance(1e-7);
    let perceptron = KernelPerceptron::params(kernel.clone())
        .basis(basis.clone())
        .epochs(2);
    let pca = KernelPca::params(kernel, 2).basis(basis);
    vec![
        logistic.fit(&classes).unwrap().class_scores(at).unwrap(),
        svm.fit(&classes).unwrap().margins(at.view()).unwrap(),
        svr.fit(table).unwrap().predict(at).insert_axis(Axis(1)),
        perceptron
            .fit(&classes)
            .unwrap()
            .margins(at.view())
            .unwrap(),
        pca.fit(table).unwrap().transform(at),
    ]
}

#[test]
fn every_estimator_on_a_sparse_basis_is_its_dense_equivalent() {
    let table = wave(700, 2, 0.2, 3);
    let at = uniform(20, 2, 4);
    let kernel = Rbf::with_sigma(0.5);

    let tapered = outputs_of_each(kernel, Tapered::new(0.6), &table, &at);
    let product = outputs_of_each(kernel * Wendland::with_radius(0.6), Exact, &table, &at);

    let knn = Knn::new(6).centres(340);
    let fitted =
        Basis::<f64, _>::fit(&knn, &kernel, table.records.view(), Budget::default()).unwrap();
    let features = |x: &Array2<f64>| fitted.tiles(x.view()).to_dense(Budget::default()).unwrap();
    let on_features = Dataset::new(features(&table.records), table.targets.clone());
    let sparse = outputs_of_each(kernel, knn, &table, &at);
    let dense = outputs_of_each(Linear::new(), Exact, &on_features, &features(&at));

    for (found, expected) in tapered
        .iter()
        .zip(&product)
        .chain(sparse.iter().zip(&dense))
    {
        assert_close(found, expected, 1e-3);
    }
}

#[test]
fn sparse_features_far_wider_than_the_budget_are_fitted() {
    // Dense, the features would take 1.6 GB.
    let x = uniform(20_000, 2, 0);
    let label = |row: ArrayView1<f64>| (9.0 * row[0]).sin() * (9.0 * row[1]).sin() > 0.0;
    let train = Dataset::new(x.clone(), x.map_axis(Axis(1), label));
    let at = uniform(1000, 2, 1);
    let kernel = Rbf::with_sigma(0.05);
    let basis = Knn::new(8).centres(10_000);
    let budget = Budget::bytes(60_000_000);

    let logistic = KernelLogistic::params(kernel)
        .basis(basis)
        .memory(budget)
        .fit(&train)
        .unwrap();
    let svm = KernelSvm::params(kernel)
        .basis(basis)
        .memory(budget)
        .fit(&train)
        .unwrap();
    let perceptron = KernelPerceptron::params(kernel)
        .basis(basis)
        .memory(budget)
        .fit(&train)
        .unwrap();
    for predicted in [
        logistic.predict(&at),
        svm.predict(&at),
        perceptron.predict(&at),
    ] {
        let wrong = at
            .outer_iter()
            .zip(predicted)
            .filter(|&(row, guess)| label(row) != guess)
            .count();
        assert!(wrong < 70, "{wrong}");
    }
}
