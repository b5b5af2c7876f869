//! The built-in kernels, their Gram matrices and operators, and bandwidths.

use mercer::kernels::testing::catalogue;
use mercer::kernels::{
    AnyKernel, BandwidthRange, GramOperator, Indices, Real, RecomputedGram, SharedGram, StoredGram,
    cross_gram_product, gram_product, unwatched,
};
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis, array, s};
use mercer::prelude::*;
use proptest::prelude::*;

use crate::naive;
use crate::support::*;

pub fn psd_kernels() -> impl Strategy<Value = AnyKernel> {
    prop_oneof![
        decades(-0.7, 0.7).prop_map(|sigma| Rbf::with_sigma(sigma).into()),
        Just(Linear::new().into()),
        (1..4_u32).prop_map(|degree| Polynomial::of_degree(degree).into()),
        (1..7_u32).prop_map(|degree| Polynomial::up_to_degree(degree).with_gamma(0.3).into()),
    ]
}

fn all_kernels() -> impl Strategy<Value = AnyKernel> {
    let sigmoid = (0.1..3.0, -1.0..1.0)
        .prop_map(|(gamma, offset)| Sigmoid::with_gamma(gamma).with_offset(offset).into());
    prop_oneof![3 => psd_kernels(), 4 => catalogue(), 1 => sigmoid]
}

/// Sizes on both sides of every threshold of the tile.
fn sizes() -> impl Strategy<Value = usize> {
    prop_oneof![1..6_usize, 40..60_usize, 235..250_usize, Just(500)]
}

/// The largest size of an entry, or 1 if that is more.
fn largest(matrix: &Array2<f64>) -> f64 {
    matrix.fold(1.0, |largest, entry| entry.abs().max(largest))
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn gram_is_symmetric_and_psd(kernel in psd_kernels(), table in tables()) {
        let k = gram(&kernel, table.records()).unwrap();
        assert_eq!(k, k.t());
        assert!(naive::is_psd(&k, 1e-13 * largest(&k)));
    }

    #[test]
    fn tile_equals_pointwise(
        kernel in all_kernels(),
        n in sizes(),
        m in sizes(),
        columns in 1..20_usize,
        seed: u64,
    ) {
        let x = uniform(n, columns, seed);
        let y = uniform(m, columns, !seed);
        let square = naive::gram(&kernel, &x, &x);
        let cross = naive::gram(&kernel, &y, &x);
        let scale = largest(&square).max(largest(&cross));
        assert_close(&gram(&kernel, &x).unwrap(), &square, 1e-14 * scale);
        assert_close(&cross_gram(&kernel, &y, &x).unwrap(), &cross, 1e-14 * scale);

        let v = uniform(n, 1 + seed as usize % 3, seed ^ 1);
        assert_close(&gram_product(&kernel, &x, &v).unwrap(), &square.dot(&v), 1e-12 * scale);
        let cross_product = cross_gram_product(&kernel, &y, &x, &v).unwrap();
        assert_close(&cross_product, &cross.dot(&v), 1e-12 * scale);

        let single = gram(&kernel, &x.mapv(|x| x as f32)).unwrap();
        assert_close(&single.mapv(f64::from), &square, 1e-5 * scale);
    }

    #[test]
    fn rbf_is_accurate_in_clumps_far_from_the_origin(
        columns in 1..20_usize,
        offset in decades(0.0, 12.0),
        seed: u64,
    ) {
        let mut x = uniform(120, columns, seed);
        x.slice_mut(s![..;2, ..]).mapv_inplace(|x| x + offset);
        let kernel = Rbf::with_sigma(1.0);
        assert_close(&gram(&kernel, &x).unwrap(), &naive::gram(&kernel, &x, &x), 1e-14);
    }
}

#[test]
fn kernels_follow_their_formulas() {
    #[track_caller]
    fn check(kernel: impl Into<AnyKernel>, expected: f64) {
        let value = cross_gram(&kernel.into(), &array![[1.0, 2.0]], &array![[3.0, -0.5]]);
        assert_close(&value.unwrap(), &array![[expected]], 1e-15);
    }

    // Between those rows the squared distance is 10.25, the Manhattan distance 4.5 and the product 2.
    check(Rbf::with_sigma(2.0), (-10.25_f64 / 8.0).exp());
    check(Rbf::with_gamma(0.1), (-1.025_f64).exp());
    check(Laplacian::with_gamma(0.5), (-2.25_f64).exp());
    check(
        RationalQuadratic::with_sigma(2.0).with_alpha(0.5),
        3.5625_f64.powf(-0.5),
    );
    check(
        ChiSquared::with_sigma(2.0).on_columns([0]),
        (-0.5_f64).exp(),
    );

    let r = 10.25_f64.sqrt() / 2.0;
    let r3 = 3_f64.sqrt() * r;
    let r5 = 5_f64.sqrt() * r;
    check(Matern::one_half(2.0), (-r).exp());
    check(Matern::three_halves(2.0), (1.0 + r3) * (-r3).exp());
    check(
        Matern::five_halves(2.0),
        (1.0 + r5 + 5.0 * r * r / 3.0) * (-r5).exp(),
    );

    // sin² 2π/6 + sin² 5π/12 = (5 + √3) / 4.
    check(
        Periodic::with_period(6.0).with_sigma(2.0),
        (-(5.0 + 3_f64.sqrt()) / 8.0).exp(),
    );

    // From Wendland's own table for two and three dimensions.
    let wendland = Wendland::with_radius(8.0);
    let q = r / 4.0;
    check(wendland.with_smoothness(0), (1.0 - q).powi(2));
    check(wendland, (1.0 - q).powi(4) * (4.0 * q + 1.0));
    check(
        wendland.with_smoothness(2),
        (1.0 - q).powi(6) * (35.0 * q * q + 18.0 * q + 3.0) / 3.0,
    );
    check(Wendland::with_radius(3.2), 0.0);

    check(Constant::new(3.0), 3.0);
    check(Linear::new(), 2.0);
    check(Cosine, 2.0 / 46.25_f64.sqrt());
    check(Polynomial::of_degree(5), 32.0);
    check(Polynomial::up_to_degree(3), 27.0);
    check(
        Polynomial::of_degree(3).with_gamma(0.5).with_offset(-3.0),
        -8.0,
    );
    check(Sigmoid::with_gamma(0.25).with_offset(1.0), 1.5_f64.tanh());
}

#[test]
fn timestamps_keep_their_distances() {
    let x = column(&[1.7e9, 1.7e9 + 1.0, 1.7e9 + 2.0, 1.7e9 + 3.0, 0.0, 1.0]);
    let k = gram(&Rbf::with_gamma(0.5), &x).unwrap();
    assert_close(
        &k.row(0),
        &array![1.0, 0.60653, 0.13534, 0.01111, 0.0, 0.0],
        5e-6,
    );
    assert_close(&k.row(4), &array![0.0, 0.0, 0.0, 0.0, 1.0, 0.60653], 5e-6);
}

#[test]
fn the_periodic_kernel_is_psd_and_keeps_timestamps() {
    let x = array![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    assert_close(
        &gram(&Periodic::with_period(1.0), &x).unwrap(),
        &Array2::ones((3, 3)),
        1e-15,
    );
    let daily = Periodic::with_period(86_400.0);
    let day = uniform(9, 1, 1).mapv(|x| (x * 4e4).round());
    assert_eq!(gram(&daily, &(&day + 86_400.0 * 2e7)), gram(&daily, &day));
}

#[test]
fn zeros_and_extremes_give_no_nan() {
    let x = array![[0.0, 0.0], [1e-200, 0.0], [1e200, 1e200]];
    let half = 0.5_f64.sqrt();
    assert_close(
        &gram(&Cosine, &x).unwrap(),
        &array![[0.0; 3], [0.0, 1.0, half], [0.0, half, 1.0]],
        1e-15,
    );
    let stationary: [AnyKernel; _] = [
        ChiSquared::with_gamma(1.0).into(),
        Matern::five_halves(1.0).into(),
        RationalQuadratic::with_sigma(1.0).into(),
        Wendland::with_radius(1.0).into(),
    ];
    for kernel in stationary {
        assert_close(
            &gram(&kernel, &x).unwrap().row(0),
            &array![1.0, 1.0, 0.0],
            1e-15,
        );
    }
}

#[test]
fn sigmoid_is_not_psd() {
    let k = gram(&Sigmoid::default(), &column(&[1.0, 2.0, 3.0])).unwrap();
    // The least eigenvalue is -0.139.
    assert!(!naive::is_psd(&k, 0.138));
    assert!(naive::is_psd(&k, 0.140));
}

#[test]
fn bandwidths_ignore_the_origin() {
    let x = array![[0.0, 0.0], [1.0, 1.0], [2.0, 0.0], [3.0, 1.0]];
    // The six distances are √2, √2, √2, 2, 2 and √10.
    for x in [&x + &array![0.0, 1000.0], x] {
        assert_eq!(median_distance(&x).unwrap(), (2_f64.sqrt() + 2.0) / 2.0);
        let range = BandwidthRange::of(&Rbf::default(), &x).unwrap();
        assert_eq!(range.narrowest, 2_f64.sqrt() / 2.0);
    }
    assert_refused(median_distance(&column(&[3.0, 3.0])), "two rows");
}

#[test]
fn bad_input_is_named() {
    let x = uniform(5, 3, 0);
    for sigma in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-200] {
        assert_refused(gram(&Rbf::with_sigma(sigma), &x), "sigma");
    }
    assert_refused(
        gram(&Rbf::with_sigma(1e-30), &x.mapv(|x| x as f32)),
        "sigma",
    );
    assert_refused(
        gram(&ChiSquared::with_gamma(1.0), &column(&[1.0, -2.0])),
        "row 1, column 0 of the records is -2",
    );
    assert_refused(
        gram(&Wendland::with_radius(1.0).with_smoothness(3), &x),
        "smoothness is 3",
    );
    assert_refused(gram(&Periodic::with_period(0.0), &x), "period is 0");
    assert_refused(gram(&Polynomial::of_degree(0), &x), "degree");
    assert_refused(gram(&Polynomial::of_degree(1001), &x), "at most 1,000");
    assert_refused(
        gram(&Sigmoid::default().with_offset(f64::NAN), &x),
        "offset",
    );
    assert_refused(
        cross_gram(&Linear::new(), &uniform(5, 1, 0), &x),
        "1 columns where 3",
    );
    assert_refused(
        gram_product(&Linear::new(), &x, &uniform(4, 1, 0)),
        "4 rows where 5",
    );
    assert_refused(
        gram(&Linear::new(), &column(&[0.0, f64::NAN])),
        "row 1, column 0",
    );
    assert_refused(
        gram(&Polynomial::of_degree(9), &column(&[1.0, 1e20])),
        "at row 1",
    );
    assert_refused(
        gram_product(&|_: ArrayView1<f64>, _: ArrayView1<f64>| f64::NAN, &x, &x),
        "NaN",
    );
    assert_refused(
        gram(&Linear::new(), &Array2::<f64>::zeros((2_000_000, 1))),
        "32.0 TB",
    );
}

#[test]
fn bandwidths_are_measured_as_the_kernel_measures() {
    #[track_caller]
    fn check(kernel: impl Kernel<f64>, median_to_nearest: f64, median: f64) {
        // The repeated row must not count as a neighbour at distance 0.
        let x = array![[0.0, 0.0], [3.0, 4.0], [3.0, 4.0], [9.0, 12.0]];
        let range = BandwidthRange::of(&kernel, &x).unwrap();
        assert_eq!(range.narrowest, median_to_nearest / 2.0);
        assert_eq!(range.median, median);
        assert_eq!(range.widest, 4.0 * median);
    }
    let laplacian = Laplacian::with_sigma(9.0);
    // The Euclidean distances are 5, 10 and 15, and the Manhattan ones 7, 14 and 21.
    check(Rbf::default(), 5.0, 10.0);
    check(laplacian, 7.0, 14.0);
    // The length scales turn the rows into (0, 0), (1, 2) and (3, 6).
    check(laplacian.with_length_scales([3.0, 2.0]), 3.0, 6.0);
    check(
        Rbf::default().with_length_scales([3.0, 2.0]),
        5_f64.sqrt(),
        20_f64.sqrt(),
    );
    check(Linear::new() + Rbf::default().on_columns([1]), 4.0, 8.0);

    assert_refused(
        BandwidthRange::of(&laplacian, &column(&[3.0, 3.0])),
        "two rows",
    );
    assert_refused(
        BandwidthRange::of(&laplacian, &uniform(0, 2, 0)),
        "two rows",
    );
    assert_refused(
        BandwidthRange::of(&laplacian, &column(&[3.0, f64::NAN])),
        "row 1",
    );
}

/// Compares everything that an operator offers with the dense matrix `expected`. Its entries and
/// its products may each be held in a precision of their own.
fn check_operator<F: Real>(
    operator: &dyn GramOperator<F>,
    expected: &Array2<f64>,
    product_epsilon: f64,
) {
    let tolerance = 100.0 * F::epsilon().widen();
    let order = expected.nrows();
    let budget = Budget::default();
    assert_eq!(operator.order(), order);
    assert_eq!(operator.is_psd(), Some(true));
    assert_close(
        &operator.diagonal().mapv(F::widen),
        &expected.diag(),
        tolerance,
    );

    let rows = [order - 1, 0, 5];
    let columns = [7, 7, 2, order - 2];
    let expected_columns = expected.select(Axis(1), &columns);
    assert_close(
        &operator.columns(&columns, budget).unwrap(),
        &expected_columns,
        tolerance,
    );
    let block = operator.submatrix(Indices::Only(&rows), Indices::Only(&columns));
    assert_close(
        &block.cast().to_dense(budget).unwrap(),
        &expected_columns.select(Axis(0), &rows),
        tolerance,
    );

    // The second and third sizes are outside the range of `f32`.
    let v = uniform(order, 3, 5);
    for size in [1.0, 1e-60, 1e60] {
        let product = operator.times(&(&v * size)) / size;
        assert_close(&product, &expected.dot(&v), 1000.0 * product_epsilon);
    }

    let shift = Array1::linspace(0.5, 2.0, order);
    let rhs = v.slice(s![.., ..1]);
    let solution = naive::solve(
        expected + Array2::from_diag(&shift),
        rhs.column(0).to_owned(),
    );
    let factor = operator.cholesky(shift.view(), budget, &unwatched).unwrap();
    assert_close(
        &factor.solve(rhs.mapv(F::cast)).column(0).mapv(F::widen),
        &solution,
        10.0 * tolerance,
    );
    let factor = operator
        .cholesky_in_f32(shift.view(), budget, &unwatched)
        .unwrap();
    assert_close(
        &factor
            .solve(rhs.mapv(|x| x as f32))
            .column(0)
            .mapv(f64::from),
        &solution,
        1e-4,
    );

    let scales = Array1::linspace(2.0, 0.5, order);
    let scaled = expected * &scales * scales.view().insert_axis(Axis(1));
    for (scales, matrix) in [(None, expected), (Some(scales.view()), &scaled)] {
        let mut factor = operator.low_rank(scales, 8, budget).unwrap();
        while factor.grow().unwrap() {}
        assert_eq!(factor.pivots().len(), 8);
        let remainder = unexplained_trace(matrix, factor.pivots());
        assert!((factor.remaining_trace() - remainder).abs() < tolerance * matrix.diag().sum());
    }
}

/// The trace of a matrix less its Nyström approximation at `pivots`.
fn unexplained_trace(matrix: &Array2<f64>, pivots: &[usize]) -> f64 {
    let at_pivots = matrix.select(Axis(1), pivots);
    let among_pivots = at_pivots.select(Axis(0), pivots);
    let explained = at_pivots
        .outer_iter()
        .map(|row| row.dot(&naive::solve(among_pivots.clone(), row.to_owned())));
    matrix.diag().sum() - explained.sum::<f64>()
}

#[test]
fn every_gram_operator_agrees_with_the_dense_matrix() {
    fn check<F: Real>() {
        // More rows than one tile holds, and a diagonal that varies.
        let kernel = Matern::one_half(1.0) + Linear::new();
        let x = uniform(260, 3, 1).mapv(F::cast);
        let wide = x.mapv(F::widen);
        let expected = naive::gram(&kernel, &wide, &wide);
        let epsilon = F::epsilon().widen();

        let recomputed = RecomputedGram::new(&kernel, x.view());
        check_operator(&recomputed, &expected, epsilon);
        let stored = StoredGram::<_, F>::new(&recomputed, Budget::default()).unwrap();
        check_operator(&stored, &expected, epsilon);
        let stored_in_f32 =
            StoredGram::<_, f32>::new(recomputed.clone(), Budget::default()).unwrap();
        check_operator(&stored_in_f32, &expected, f32::EPSILON.into());
        assert_refused(
            StoredGram::<_, F>::new(recomputed, Budget::bytes(1000)),
            "budget",
        );

        let whole = gram(&kernel, &x).unwrap();
        let members: Vec<_> = (0..250).map(|i| i * 7 % 260).collect();
        let among_members = expected.select(Axis(0), &members).select(Axis(1), &members);
        check_operator(
            &SharedGram::new(&whole, &members, Some(true)),
            &among_members,
            epsilon,
        );
    }
    check::<f32>();
    check::<f64>();
}
