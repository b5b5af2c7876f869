//! The two-sample and independence tests: their statistics, their level and their power.

use mercer::ndarray::{Array2, array};
use mercer::prelude::*;

use crate::support::*;

#[test]
fn the_statistics_are_those_of_the_textbook() {
    let kernel = Rbf::with_sigma(0.9);
    let x = normal(30, 2, 0);
    let y = normal(19, 2, 1) + 0.5;
    let mean_within = |rows: &Array2<f64>| {
        (gram(&kernel, rows).unwrap().sum() / rows.nrows() as f64 - 1.0) / (rows.nrows() - 1) as f64
    };
    let expected = mean_within(&x) + mean_within(&y)
        - 2.0 * cross_gram(&kernel, &x, &y).unwrap().mean().unwrap();
    for mmd in [Mmd::default(), Mmd::default().features(49)] {
        assert!((mmd.kernel(kernel).test(&x, &y).unwrap().statistic - expected).abs() < 1e-8);
    }

    let z = x.pow2() + normal(30, 2, 2);
    let centring = Array2::<f64>::eye(30) - 1.0 / 30.0;
    let centred = |rows: &Array2<f64>| gram(&kernel, rows).unwrap().dot(&centring);
    let expected = centred(&x).dot(&centred(&z)).diag().sum() / 900.0;
    assert!(
        (Hsic::default()
            .kernels(kernel, kernel)
            .test(&x, &z)
            .unwrap()
            .statistic
            - expected)
            .abs()
            < 1e-8
    );
}

#[test]
fn the_level_holds_with_ties_and_unequal_sizes() {
    for step in [1e-9, 1.5] {
        let rounded = |rows, seed| normal(rows, 1, seed).mapv(|x| (x / step).round());
        let mut rejections = [0; 3];
        for seed in 0..300 {
            let permutations = Permutations::new(39).seed(seed);
            let mmd = Mmd::default().permutations(permutations);
            let p_values = [
                mmd.test(&rounded(7, seed), &rounded(33, !seed))
                    .unwrap()
                    .p_value,
                mmd.features(4)
                    .test(&rounded(7, seed), &rounded(33, !seed))
                    .unwrap()
                    .p_value,
                Hsic::default()
                    .permutations(permutations)
                    .test(&rounded(25, seed), &rounded(25, !seed))
                    .unwrap()
                    .p_value,
            ];
            for (count, p_value) in rejections.iter_mut().zip(p_values) {
                *count += usize::from(p_value <= 0.1);
            }
        }
        // Each should be 30, with a deviation of 5.2. Ties can only lower it.
        assert!(
            rejections.iter().all(|count| (12..=43).contains(count)),
            "{rejections:?}"
        );
    }
}

#[test]
fn differences_that_no_mean_or_correlation_shows_are_found() {
    let permutations = Permutations::new(199);
    let two_peaks =
        |rows| normal(rows, 1, 1).mapv(|x| 0.95 * x.signum()) + normal(rows, 1, 2) * 0.3;
    for rows in [300, 4000] {
        let outcome = Mmd::default()
            .permutations(permutations)
            .test(&normal(rows, 1, 0), &two_peaks(rows))
            .unwrap();
        assert_eq!(outcome.p_value, 0.005);
        let witness = outcome.witness(&array![[0.0], [0.95]]).unwrap();
        assert!(witness[0] > 0.0 && witness[1] < 0.0);
    }
    let x = uniform(300, 1, 0);
    let y = (&x * 12.0).cos() + normal(300, 1, 3) * 0.5;
    assert_eq!(
        Hsic::default()
            .permutations(permutations)
            .test(&(x * 1e6), &y)
            .unwrap()
            .p_value,
        0.005
    );
}

#[test]
fn a_general_test_has_the_p_value_of_counting() {
    // Of the 10 ways to deal five values into two and three, only this one gives the first so great a sum.
    let sum = |first: &[f64], _: &[f64]| first.iter().sum();
    let outcome = Permutations::new(20_000)
        .two_samples(&[0.4, 0.5], &[0.1, 0.2, 0.3], sum)
        .unwrap();
    assert!((outcome.p_value - 0.1).abs() < 0.007);
    assert_eq!(
        Permutations::default()
            .independence(&[1, 2, 3], &[7, 7, 7], |_, y| f64::from(y[0]))
            .unwrap()
            .p_value,
        1.0
    );
}

#[test]
fn bad_input_is_refused_and_constant_input_shows_nothing() {
    let x = normal(9, 2, 0);
    assert_refused(
        Mmd::default().test(&x, &normal(0, 2, 0)),
        "rows in a sample is 0",
    );
    assert_refused(
        Mmd::default().test(&x, &normal(9, 3, 0)),
        "3 columns where 2",
    );
    assert_refused(Mmd::default().test(&x, &(&x / 0.0)), "inf");
    assert_refused(
        Mmd::default()
            .permutations(Permutations::new(0))
            .test(&x, &x),
        "permutations",
    );
    assert_refused(Hsic::default().test(&x, &normal(8, 1, 0)), "8 rows to pair");
    let constant = Array2::<f64>::ones((9, 2));
    assert_eq!(
        Mmd::default().test(&constant, &constant).unwrap().p_value,
        1.0
    );
    assert_eq!(Hsic::default().test(&x, &constant).unwrap().p_value, 1.0);
}
