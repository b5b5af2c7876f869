//! The one-class SVM against libsvm, and the bounds that ν sets.

use mercer::ndarray::{Array1, Array2};
use mercer::prelude::*;
use proptest::prelude::*;

use crate::support::*;

#[test]
fn the_scores_are_those_of_libsvm() {
    let weights = Array1::<f32>::from_vec(oracle("/weights"));
    let data = DatasetBase::from(oracle_matrix("/one_class/records")).with_weights(weights);
    let queries = oracle_matrix("/one_class/queries");
    let expected = Array1::from_vec(oracle("/one_class/scores"));
    let params = OneClassSvm::params(Rbf::with_gamma(0.4))
        .nu(0.2)
        .tolerance(1e-8);
    assert_close(
        &params
            .fit(&data)
            .unwrap()
            .decision_scores(&queries)
            .unwrap(),
        &expected,
        1e-5,
    );
    let on_landmarks = params.basis(Nystroem::new(60)).fit(&data).unwrap();
    assert_close(
        &on_landmarks.decision_scores(&queries).unwrap(),
        &expected,
        1e-4,
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn nu_bounds_the_outliers_from_above_and_the_support_from_below(
        rows in 1..400_usize,
        nu in 0.01..0.99,
        sigma in decades(-1.0, 1.0),
        basis in prop::sample::select(vec![AnyBasis::Exact, Fourier::new(32).into(), Nystroem::new(20).into(), Knn::new(1).into()]),
        seed: u64,
    ) {
        let data = DatasetBase::from(normal(rows, 2, seed));
        let kernel = AnyKernel::from(Rbf::with_sigma(sigma));
        let model = OneClassSvm::params(kernel).nu(nu).basis(basis).fit(&data).unwrap();
        let outliers = model.predict(&data.records).iter().filter(|&&is_inlier| !is_inlier).count();
        prop_assert!(outliers as f64 <= nu * rows as f64 + 1e-9, "{outliers} outliers");
        prop_assert!(model.support().len() as f64 >= nu * rows as f64 - 0.01);
    }
}

#[test]
fn new_rows_far_from_the_others_are_outliers() {
    let params = OneClassSvm::params(Rbf::with_sigma(1.5));
    let model = params.fit(&DatasetBase::from(normal(3000, 3, 0))).unwrap();
    let inliers = |records: Array2<f64>| {
        model
            .predict(&records)
            .iter()
            .filter(|&&is_inlier| is_inlier)
            .count()
    };
    assert!((920..=975).contains(&inliers(normal(1000, 3, 1))));
    assert_eq!(inliers(normal(1000, 3, 2) + 5.0), 0);
    assert_refused(
        params.nu(1.0).fit(&DatasetBase::from(normal(9, 3, 0))),
        "nu is 1",
    );
}
