//! Neighbour searches, sparse Gram matrices, and the bases that are built on them.

use mercer::kernels::testing::{catalogue, points};
use mercer::kernels::{AnyKernel, Neighborhood, NeighbourIndex};
use mercer::ndarray::{Array2, ArrayView1, array, indices};
use mercer::prelude::*;
use proptest::prelude::*;

use crate::naive;
use crate::support::*;

/// A kernel for each kind of distance: Euclidean, Manhattan and the kernel's own.
fn kernels() -> impl Strategy<Value = AnyKernel> {
    prop_oneof![
        3 => Just(Rbf::default().into()),
        1 => Just(Laplacian::with_sigma(1.0).into()),
        1 => Just(Polynomial::up_to_degree(2).into()),
    ]
}

/// What each of those kernels ranks by. On a dyadic grid it is exact, so ties are true ones.
fn length(kernel: &AnyKernel, x: ArrayView1<f64>, y: ArrayView1<f64>) -> f64 {
    match kernel {
        AnyKernel::Rbf(_) => (&x - &y).pow2().sum(),
        AnyKernel::Laplacian(_) => (&x - &y).abs().sum(),
        _ => kernel.eval(x, x) + kernel.eval(y, y) - 2.0 * kernel.eval(x, y),
    }
}

/// All the rows of `x`, nearest to the query first. The sort is stable, so ties go to the lower row.
fn by_sorting(kernel: &AnyKernel, x: &Array2<f64>, query: ArrayView1<f64>) -> Vec<usize> {
    let lengths: Vec<_> = x.outer_iter().map(|y| length(kernel, query, y)).collect();
    let mut rows: Vec<_> = (0..x.nrows()).collect();
    rows.sort_by(|&i, &j| lengths[i].total_cmp(&lengths[j]));
    rows
}

fn check_thresholds(kernel: &AnyKernel, x: &Array2<f64>, k: usize) {
    const RADIUS: f64 = 0.625;
    let nearest_others = |i| {
        let others = by_sorting(kernel, x, x.row(i))
            .into_iter()
            .filter(|&j| j != i);
        others.take(k).collect()
    };
    let chosen: Vec<Vec<_>> = (0..x.nrows()).map(nearest_others).collect();

    for threshold in [
        Threshold::Nearest(k),
        Threshold::Mutual(k),
        Threshold::Radius(RADIUS),
    ] {
        let graph = sparse_gram(kernel, x, threshold).unwrap().into_matrix();
        for (i, j) in indices((x.nrows(), x.nrows())) {
            let are_joined = match threshold {
                Threshold::Nearest(_) => chosen[i].contains(&j) || chosen[j].contains(&i),
                Threshold::Mutual(_) => chosen[i].contains(&j) && chosen[j].contains(&i),
                _ => (&x.row(i) - &x.row(j)).pow2().sum() <= RADIUS * RADIUS,
            };
            let expected = (i == j || are_joined).then(|| kernel.eval(x.row(i), x.row(j)));
            assert_eq!(
                graph.get(i, j).copied(),
                expected,
                "{threshold:?} at {i}, {j}"
            );
        }
    }
}

fn check_new_queries(kernel: &AnyKernel, x: &Array2<f64>, k: usize) {
    let queries = x.mapv(|x| 0.25 - x);
    let index = NeighbourIndex::new(kernel.clone(), x.view()).unwrap();
    let found = index
        .search(queries.view(), Neighborhood::Nearest(k))
        .unwrap();
    for (query, neighbors) in queries.outer_iter().zip(found) {
        let rows: Vec<_> = neighbors.iter().map(|neighbor| neighbor.index).collect();
        let mut expected = by_sorting(kernel, x, query);
        expected.truncate(k);
        assert_eq!(rows, expected);
    }
}

/// Points on a dyadic grid, with rows on both sides of the size of a tile.
fn on_a_grid() -> impl Strategy<Value = Array2<f64>> {
    prop_oneof![points(1..=40, 1..=9), points(280..=330, 1..=9)]
        .prop_map(|x| x.mapv(|x: f64| ((x % 2e6) * 8.0).round() / 8.0))
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn thresholds_keep_what_sorting_keeps(kernel in kernels(), x in on_a_grid(), k in 1..12_usize) {
        // The polynomial's lengths are exact only for small values.
        let x = if matches!(kernel, AnyKernel::Polynomial(_)) { x % 64.0 } else { x };
        check_thresholds(&kernel, &x, k);
        check_new_queries(&kernel, &x, k);
    }
}

#[test]
fn duplicates_choose_each_other() {
    let graph = sparse_gram(
        &Rbf::default(),
        &column(&[0.0, 0.0, 5.0]),
        Threshold::Nearest(1),
    )
    .unwrap();
    let far = (-12.5_f64).exp();
    assert_eq!(
        graph.matrix().to_dense(),
        array![[1.0, 1.0, far], [1.0, 1.0, 0.0], [far, 0.0, 1.0]]
    );

    // A tree that visited every tie would take 10¹⁰ steps.
    let same = sparse_gram(
        &Rbf::default(),
        &Array2::<f32>::zeros((100_000, 2)),
        Threshold::Mutual(3),
    )
    .unwrap();
    assert_eq!(same.matrix().nnz(), 100_000 + 12);
}

#[test]
fn neighbours_follow_the_kernel() {
    let x = column(&[0.0, 3.0, 23.0]);
    let index = NeighbourIndex::new(Periodic::with_period(24.0), x.view()).unwrap();
    let found = index
        .search(column(&[0.25]).view(), Neighborhood::Nearest(9))
        .unwrap();
    assert_eq!(
        found[0].iter().map(|near| near.index).collect::<Vec<_>>(),
        [0, 2, 1]
    );
}

#[test]
fn bad_searches_are_refused() {
    let rbf = Rbf::default();
    let x = uniform(500_000, 1, 1);
    assert_refused(
        sparse_gram(&rbf, &x, Threshold::Nearest(0)),
        "neighbours is 0",
    );
    assert_refused(
        sparse_gram(&rbf, &x, Threshold::Radius(f64::NAN)),
        "radius is NaN",
    );
    assert_refused(sparse_gram(&rbf, &x, Threshold::Nearest(400_000)), "budget");
    assert_refused(sparse_gram(&rbf, &x, Threshold::Radius(0.1)), "budget");
    assert_refused(
        sparse_gram(
            &Polynomial::of_degree(9),
            &column(&[1e20, 1.0]),
            Threshold::Nearest(1),
        ),
        "row 0",
    );
}

/// The catalogue, with extra weight on the kernels that a model with an intercept would centre.
fn kernels_with_linear_parts() -> impl Strategy<Value = AnyKernel> {
    prop_oneof![
        3 => catalogue(),
        1 => Just(Linear::new().into()),
        1 => catalogue().prop_map(|kernel| (kernel + 2.0 * Linear::new()).into()),
        1 => Just((Linear::new().on_columns([0]) + Constant::new(1.0)).into()),
    ]
}

/// The table moved off the origin, so that centring a linear kernel would change its values.
fn off_centre(table: Table) -> Table {
    let records = &table.records + 1.5;
    table.with_records(records)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_taper_multiplies_any_kernel_by_wendlands(
        kernel in kernels_with_linear_parts(),
        table in tables().prop_map(off_centre),
        lambda in decades(-1.0, 1.0),
        intercept: bool,
    ) {
        let at = uniform(5, table.nfeatures(), 0) + 1.5;
        let product = kernel.clone() * Wendland::with_radius(2.0);
        let expected = naive::kernel_ridge(&product, &table, lambda, intercept, &at);

        let ridge = KernelRidge::params(kernel).lambda(lambda).intercept(intercept);
        let model = ridge.basis(Tapered::new(2.0)).fit(&table).unwrap();
        assert_close(&model.predict(&at), &expected, 1e-6);
    }

    #[test]
    fn ridge_on_knn_is_ridge_on_the_features_of_its_map(
        kernel in prop_oneof![Just(Linear::new().into()), kernels_with_linear_parts()],
        table in tables().prop_map(off_centre),
        k in 1..6_usize,
        lambda in decades(-1.0, 1.0),
        intercept: bool,
    ) {
        let at = uniform(5, table.nfeatures(), 0) + 1.5;
        let map = FeatureMap::params(kernel.clone(), Knn::new(k)).fit(&table).unwrap();
        let features = map.transform(table.clone());
        let expected =
            naive::kernel_ridge(&Linear::new(), &features, lambda, intercept, &map.transform(&at));

        let ridge = KernelRidge::params(kernel).lambda(lambda).intercept(intercept);
        let model = ridge.basis(Knn::new(k)).fit(&table).unwrap();
        assert_close(&model.predict(&at), &expected, 1e-6);
    }
}

#[test]
fn many_correlated_columns_have_the_neighbours_that_sorting_finds() {
    let on_a_plane = |rows, seed| uniform(rows, 2, seed).dot(&uniform(2, 40, 0));
    let x = on_a_plane(4000, 1);
    let queries = on_a_plane(70, 2);
    for kernel in [
        AnyKernel::from(Rbf::default()),
        Laplacian::with_sigma(1.0).into(),
    ] {
        let index = NeighbourIndex::new(kernel.clone(), x.view()).unwrap();
        let found = index
            .search(queries.view(), Neighborhood::Nearest(5))
            .unwrap();
        for (query, neighbors) in queries.outer_iter().zip(found) {
            let rows: Vec<_> = neighbors.iter().map(|neighbor| neighbor.index).collect();
            assert_eq!(rows, by_sorting(&kernel, &x, query)[..5]);
        }
    }
}
