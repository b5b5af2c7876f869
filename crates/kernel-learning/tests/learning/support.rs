//! Data for the tests.

use linfa::Dataset;
use mercer_kernels::{Budget, GramOperator, Kernel, RecomputedGram, gram, unwatched};
use ndarray::{Array1, Array2, Axis, Ix1};
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

pub type Table = Dataset<f64, f64, Ix1>;

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || generator.gen_range(-1.0..1.0))
}

pub fn normal(rows: usize, seed: u64) -> Array1<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(!seed);
    Array1::from_shape_simple_fn(rows, || generator.sample(StandardNormal))
}

/// sin 3x in the first column, with noise of this deviation.
pub fn wave(rows: usize, columns: usize, noise: f64, seed: u64) -> Table {
    let x = uniform(rows, columns, seed);
    let y = (&x.column(0) * 3.0).sin() + normal(rows, seed) * noise;
    Dataset::new(x, y)
}

/// A draw from the Gaussian process with covariance K + `noise`·I. If UᵀU is that matrix, then the
/// matrix times U⁻¹z has it as its covariance.
pub fn drawn_from(kernel: &impl Kernel<f64>, noise: f64, x: Array2<f64>, seed: u64) -> Table {
    let shift = Array1::from_elem(x.nrows(), noise);
    let factor = RecomputedGram::new(kernel, x.view())
        .cholesky(shift.view(), Budget::default(), &unwatched)
        .unwrap();
    let mut solved = normal(x.nrows(), seed).insert_axis(Axis(1));
    factor.solve_upper(solved.view_mut());
    let y = gram(kernel, &x).unwrap().dot(&solved) + solved * noise;
    Dataset::new(x, y.remove_axis(Axis(1)))
}

#[track_caller]
pub fn assert_within(found: f64, expected: f64, share: f64) {
    assert!(
        (found - expected).abs() <= share * expected.abs(),
        "{found} for {expected}"
    );
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, impl std::error::Error>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}
