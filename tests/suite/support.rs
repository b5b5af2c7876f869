//! Data and assertions that the tests share.

use mercer::ndarray::{Array1, Array2, ArrayBase, ArrayView1, Axis, Data, Dimension, Ix1};
use mercer::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A regression dataset with one target.
pub type Table = Dataset<f64, f64, Ix1>;

/// Settings under which proptest runs the same `cases` every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A matrix whose entries are uniform on [-1, 1).
pub fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || generator.gen_range(-1.0..1.0))
}

/// A table of uniform records whose target is sin(3x₀), plus uniform noise of amplitude `noise`.
pub fn wave(rows: usize, columns: usize, noise: f64, seed: u64) -> Table {
    let x = uniform(rows, columns, seed);
    let y = x.column(0).mapv(|x| (3.0 * x).sin()) + &uniform(rows, 1, !seed).column(0) * noise;
    Dataset::new(x, y)
}

/// Small noisy tables in which about a quarter of the rows repeat an earlier record, with
/// weights of 1, 2 or 3.
pub fn tables() -> impl Strategy<Value = Table> {
    (8..30_usize, 1..7_usize, any::<u64>()).prop_map(|(rows, columns, seed)| {
        let mut table = wave(rows, columns, 0.5, seed);
        let dice = uniform(rows, 2, seed ^ 1);
        for row in (5..rows).filter(|&row| dice[[row, 0]] > 0.5) {
            let earlier = table.records.row(row / 3).to_owned();
            table.records.row_mut(row).assign(&earlier);
        }
        table.with_weights(dice.column(1).mapv(|die| (2.5 + 1.5 * die).floor() as f32))
    })
}

/// Numbers that are log-uniform from 10 to the power `low` to 10 to the power `high`.
pub fn decades(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low..high).prop_map(|exponent| 10_f64.powf(exponent))
}

/// The kernel as a closure, which hides its monomials and its definiteness.
pub fn opaque(kernel: impl Kernel<f64> + Clone) -> impl Kernel<f64> + Clone {
    move |x: ArrayView1<f64>, y: ArrayView1<f64>| kernel.eval(x, y)
}

/// The values as records of one column.
pub fn column(values: &[f64]) -> Array2<f64> {
    Array1::from(values.to_vec()).insert_axis(Axis(1))
}

/// A table with the one feature `x` and the target `y`.
pub fn line(x: &[f64], y: &[f64]) -> Table {
    Dataset::new(column(x), y.to_vec().into())
}

/// Those rows of a table, with their weights.
pub fn rows_of(table: &Table, rows: &[usize]) -> Table {
    Dataset::new(
        table.records.select(Axis(0), rows),
        table.targets.select(Axis(0), rows),
    )
    .with_weights(rows.iter().map(|&row| table.weight_for(row)).collect())
}

/// Each row as many times as its weight, unweighted.
pub fn copies(table: &Table) -> Table {
    let rows = (0..table.nsamples()).flat_map(|row| vec![row; table.weight_for(row) as usize]);
    rows_of(table, &rows.collect::<Vec<_>>()).with_weights(Array1::zeros(0))
}

/// The root mean square of the differences.
pub fn rmse(a: &Array1<f64>, b: &Array1<f64>) -> f64 {
    (a - b).pow2().mean().unwrap().sqrt()
}

/// Asserts equal shapes, and that every entry is within `tolerance`. NaN fails.
#[track_caller]
pub fn assert_close<D: Dimension>(
    actual: &ArrayBase<impl Data<Elem = f64>, D>,
    expected: &ArrayBase<impl Data<Elem = f64>, D>,
    tolerance: f64,
) {
    assert_eq!(actual.shape(), expected.shape());
    for (a, e) in actual.iter().zip(expected) {
        assert!(
            (a - e).abs() <= tolerance,
            "{a} is not within {tolerance:e} of {e}"
        );
    }
}

/// Asserts that the result is an error whose message contains `words`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T, impl std::error::Error>, words: &str) {
    let Err(error) = result else {
        panic!("expected an error that says {words:?}")
    };
    assert!(
        error.to_string().contains(words),
        "{error:?} does not say {words:?}: {error}"
    );
}

/// A matrix of standard normal entries.
pub fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || {
        generator.sample(rand_distr::StandardNormal)
    })
}

/// What `oracles/judging.py` wrote at this JSON pointer.
pub fn oracle<T: serde::de::DeserializeOwned>(pointer: &str) -> T {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../oracles/judging.json")).unwrap();
    serde_json::from_value(all.pointer(pointer).unwrap().clone()).unwrap()
}

/// The matrix that `oracles/judging.py` wrote at this JSON pointer.
pub fn oracle_matrix(pointer: &str) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = oracle(pointer);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}
