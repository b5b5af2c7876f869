//! Kernel k-means against Lloyd's iteration, and spectral clustering on graphs with known answers.

use std::f64::consts::{PI, TAU};

use mercer::kernels::AnyKernel;
use mercer::kernels::testing::catalogue;
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis, array};
use mercer::prelude::*;
use proptest::prelude::*;

use crate::naive;
use crate::support::*;

#[path = "../../examples/shapes/mod.rs"]
#[allow(dead_code, reason = "the tests draw nothing")]
mod shapes;

fn members(labels: &Array1<usize>, cluster: usize) -> Vec<usize> {
    (0..labels.len())
        .filter(|&row| labels[row] == cluster)
        .collect()
}

/// The sum of the squared distances to the clusters' means, from the Gram matrix.
fn objective(gram: &Array2<f64>, labels: &Array1<usize>, clusters: usize) -> f64 {
    let mut objective = gram.diag().sum();
    for cluster in 0..clusters {
        let rows = members(labels, cluster);
        let within = gram.select(Axis(0), &rows).select(Axis(1), &rows);
        objective -= within.sum() / rows.len() as f64;
    }
    objective
}

/// The labels after one of Lloyd's iterations in the space of the rows.
fn lloyds_step(x: &Array2<f64>, labels: &Array1<usize>, clusters: usize) -> Array1<usize> {
    let mean_of = |cluster| {
        x.select(Axis(0), &members(labels, cluster))
            .mean_axis(Axis(0))
            .unwrap()
    };
    let means: Vec<_> = (0..clusters).map(mean_of).collect();
    x.map_axis(Axis(1), |row| {
        let distance = |cluster: usize| (&means[cluster] - &row).pow2().sum();
        (0..clusters)
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .unwrap()
    })
}

/// The two labellings put the same rows together, whatever they number the clusters.
#[track_caller]
fn assert_same_partition(a: &Array1<usize>, b: &Array1<usize>) {
    for i in 0..a.len() {
        for j in 0..i {
            assert_eq!(a[i] == a[j], b[i] == b[j], "rows {i} and {j}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_objective_falls_to_that_of_the_labels(
        kernel in catalogue(),
        clusters in 1..6_usize,
        seed: u64,
    ) {
        let data = DatasetBase::from(uniform(80, 2, seed));
        let fitted = KernelKMeans::params(kernel.clone(), clusters).restarts(2).fit(&data);
        if matches!(kernel, AnyKernel::Constant(_)) && clusters > 1 {
            assert_refused(fitted, "1 distinct points");
            return Ok(());
        }
        let model = fitted.unwrap();
        assert!(model.converged());
        assert!(model.objectives().is_sorted_by(|earlier, later| *later <= earlier + 1e-11));

        let gram = naive::gram(&kernel, data.records(), data.records());
        let expected = objective(&gram, &model.predict(&data), clusters);
        assert!((model.objectives().last().unwrap() - expected).abs() < 1e-9);
    }

    #[test]
    fn with_the_linear_kernel_each_iteration_is_lloyds(steps in 1..5_usize, seed: u64) {
        let data = DatasetBase::from(uniform(150, 2, seed));
        let labels_after = |steps| {
            let params = KernelKMeans::params(Linear::new(), 5).restarts(1);
            params.max_iterations(steps).fit(&data).unwrap().predict(&data)
        };
        let expected = lloyds_step(data.records(), &labels_after(steps), 5);
        assert_same_partition(&labels_after(steps + 1), &expected);
    }
}

#[test]
fn too_few_points_are_named_and_one_is_enough() {
    let few = DatasetBase::from(column(&[0.0, 0.0, 0.0, 5.0]));
    assert_refused(
        KernelKMeans::params(Rbf::default(), 3).fit(&few),
        "2 distinct points",
    );
    assert_refused(SpectralClustering::params(3).fit(&few), "2 distinct points");

    let one = DatasetBase::from(column(&[1.0]));
    let spectral = SpectralClustering::params(1).fit(&one).unwrap();
    let k_means = KernelKMeans::params(Rbf::default(), 1).fit(&one).unwrap();
    assert_eq!(spectral.predict(&one), array![0]);
    assert_eq!(k_means.predict(&one), array![0]);
}

#[test]
fn a_broken_graph_is_named() {
    let gaps = DatasetBase::from(column(&[0.0, 100.0, 200.0, 1000.0, 1100.0, 1200.0]));
    let params = SpectralClustering::params(2);
    assert_eq!(
        params.fit(&gaps).unwrap().predict(&gaps),
        array![0, 0, 0, 1, 1, 1]
    );
    assert_refused(
        params.clone().kernel(Rbf::with_gamma(1.0)).fit(&gaps),
        "6 components",
    );

    let opposite = DatasetBase::from(column(&[-1.0, 1.0]));
    assert_refused(params.kernel(Linear::new()).fit(&opposite), "not negative");
}

#[test]
fn an_overflow_in_the_graph_names_the_row_of_the_dataset() {
    let mut records = uniform(600, 2, 1);
    records[[7, 0]] = 2.0;
    let kernel = |x: ArrayView1<f64>, y: ArrayView1<f64>| {
        if x[0] + y[0] < 4.0 {
            1.0
        } else {
            f64::INFINITY
        }
    };
    let fitted = SpectralClustering::params(2)
        .kernel(kernel)
        .fit(&DatasetBase::from(records));
    assert_eq!(fitted.err().unwrap().row(), Some(7));
}

#[test]
fn defaults_separate_rings_and_moons_and_place_new_rows() {
    const NEW_ROWS: usize = 100;
    for shape in [shapes::rings, shapes::moons] {
        let check = |rows: usize, noise: f64| {
            let all_rows = rows + NEW_ROWS;
            let (train, test) =
                shape(all_rows, noise).split_with_ratio(rows as f32 / all_rows as f32);
            let model = SpectralClustering::params(2).fit(&train).unwrap();
            for part in [&train, &test] {
                let labels = model.predict(part);
                let pairs = labels.iter().zip(part.targets());
                let wrong = pairs.filter(|(found, label)| found != label).count();
                assert!(100 * wrong <= part.nsamples());
            }
            let gap = SpectralClustering::params(8).eigengap(&train).unwrap();
            assert_eq!(gap.suggested, 2);
        };
        check(200, 0.05);
        check(3000, 0.07);
    }
}

#[test]
fn a_cycles_eigenvalues_come_in_pairs() {
    let circle = Array2::from_shape_fn((2000, 2), |(row, axis)| {
        (TAU * row as f64 / 2000.0 + PI / 2.0 * axis as f64).cos()
    });
    let params = SpectralClustering::params(5)
        .kernel(Rbf::default())
        .neighbors(2);
    let model = params.fit(&DatasetBase::from(circle)).unwrap();
    for (value, harmonic) in model.eigenvalues().iter().zip([0.0, 1.0, 1.0, 2.0, 2.0]) {
        let expected = 1.0 - (TAU * harmonic / 2000.0).cos();
        assert!(
            (value - expected).abs() <= 1e-3 * expected + 1e-13,
            "{value} for {expected}"
        );
    }
}

#[test]
fn a_dense_kernel_separates_rings_despite_an_outlier() {
    let mut data = shapes::rings(500, 0.05);
    data.records.row_mut(498).assign(&array![4.0, 0.0]);
    let params = SpectralClustering::params(2).kernel(Rbf::with_sigma(0.2));
    assert_eq!(params.fit(&data).unwrap().predict(&data), data.targets);
}

#[test]
fn a_few_outliers_get_no_cluster_of_their_own() {
    let iris = linfa_datasets::iris();
    let scaled = DatasetBase::from(iris.records() / &iris.records().std_axis(Axis(0), 0.0));
    let labels = SpectralClustering::params(3)
        .fit(&scaled)
        .unwrap()
        .predict(&scaled);
    for cluster in 0..3 {
        assert!(members(&labels, cluster).len() > 25, "{labels}");
    }
}

#[test]
fn too_many_groups_get_no_suggestion() {
    let centres = Array2::from_shape_fn((600, 2), |(row, _)| (row % 15) as f64 * 20.0);
    let blobs = DatasetBase::from(uniform(600, 2, 1) + centres);
    assert_refused(SpectralClustering::params(12).eigengap(&blobs), "than");
}

#[test]
fn skipping_settled_rows_changes_no_step_in_any_form() {
    fn check(kernel: impl Kernel<f64> + Clone, budget: Budget) {
        let x = uniform(900, 3, 1);
        let labels_after = |steps| {
            let params = KernelKMeans::params(kernel.clone(), 7)
                .restarts(1)
                .memory(budget);
            params
                .max_iterations(steps)
                .fit(&DatasetBase::from(x.view()))
                .unwrap()
                .predict(&x)
        };
        let mut expected = labels_after(1);
        for _ in 1..15 {
            expected = lloyds_step(&x, &expected, 7);
        }
        assert_same_partition(&labels_after(15), &expected);
    }
    check(Linear::new(), Budget::default());
    check(opaque(Linear::new()), Budget::default());
    check(opaque(Linear::new()), Budget::bytes(2_000_000));
}
