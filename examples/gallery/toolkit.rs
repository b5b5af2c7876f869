//! Outliers, quantiles, tests, sparse rows, and a penalty for each target.

use mercer::kernels::sprs::TriMat;
use mercer::ndarray::{Array1, Array2, Axis, stack};
use mercer::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::Result;
use crate::curves::as_rows;

fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || generator.sample(StandardNormal))
}

/// The region of a one-class SVM around a bent cloud, at two values of ν.
pub fn outliers() -> Result<Panels> {
    let mut cloud = normal(300, 2, 0);
    for mut point in cloud.outer_iter_mut() {
        point[1] = 0.4 * point[1] + 0.6 * point[0] * point[0] - 1.5;
    }
    let ticks = Array1::linspace(-3.5, 3.5, 120);
    let plane = Array2::from_shape_fn((120 * 120, 2), |(cell, axis)| {
        ticks[[cell % 120, cell / 120][axis]]
    });
    let mut plots = Vec::new();
    for nu in [0.05, 0.3] {
        let model = OneClassSvm::params(Rbf::with_sigma(1.0))
            .nu(nu)
            .fit(&DatasetBase::from(cloud.view()))?;
        let colours = model
            .predict(&plane)
            .mapv(|is_inlier| usize::from(!is_inlier));
        let plot = Plot::new()
            .title(&format!("Inliers in blue, at ν = {nu}"))
            .axes("x₁", "x₂");
        plots.push(plot.regions(&ticks, &ticks, colours).points(
            "",
            cloud.column(0),
            cloud.column(1),
        ));
    }
    Ok(Panels::new(plots, 2))
}

/// Three quantiles of a wave whose noise is skewed, and grows.
pub fn quantiles() -> Result<Panels> {
    let x = Array1::linspace(0.0, 6.0, 500);
    let y = x.sin() + (normal(500, 1, 1).remove_axis(Axis(1)) * 0.5).exp() * &x * 0.3;
    let params = KernelQuantile::params(Rbf::with_sigma(1.5))
        .quantiles([0.1, 0.5, 0.9])
        .c(5.0);
    let model = params.fit(&Dataset::new(as_rows(&x).to_owned(), y.clone()))?;
    let mut plot = Plot::new()
        .title("Quantile regression")
        .axes("x", "y")
        .points("", &x, &y);
    for (quantile, curve) in model
        .quantiles()
        .iter()
        .zip(model.predict_quantiles(&as_rows(&x))?.columns())
    {
        plot = plot.line(&format!("{quantile} quantile"), &x, curve);
    }
    Ok(Panels::new([plot], 1))
}

/// Two samples with the same mean and variance, and the witness function that tells them apart.
pub fn witness() -> Result<Panels> {
    let one_peak = normal(500, 1, 2);
    let two_peaks = normal(500, 1, 3).signum() * 0.9 + normal(500, 1, 4) * 0.436;
    let outcome = Mmd::default().test(&one_peak, &two_peaks)?;
    let grid = Array1::linspace(-3.5, 3.5, 300);
    let histogram = |title, sample: &Array2<f64>| {
        Plot::new()
            .title(title)
            .axes("x", "rows")
            .histogram("", sample)
            .guide(&[-3.5, 3.5], &[0.0; 2])
    };
    let witness = Plot::new()
        .title(&format!("p = {}", outcome.p_value))
        .axes("x", "witness function")
        .line("", &grid, &outcome.witness(&as_rows(&grid))?);
    Ok(Panels::new(
        [
            histogram("First sample", &one_peak),
            histogram("Second sample", &two_peaks),
            witness,
        ],
        3,
    ))
}

/// Documents on three topics, in a vocabulary of a million words, on two components of their features.
pub fn documents() -> Result<Panels> {
    let mut generator = ChaCha8Rng::seed_from_u64(5);
    let mut counts = TriMat::new((600, 1_000_000));
    for document in 0..600 {
        for _ in 0..25 {
            counts.add_triplet(
                document,
                100 * (document / 200) + generator.gen_range(0..150),
                1.0,
            );
            counts.add_triplet(document, generator.gen_range(0..1_000_000), 1.0_f64);
        }
    }
    let rows = counts.to_csr::<usize>();
    let features = SparseFeatures::nystroem(SparseKernel::Cosine, 200)
        .fit(rows.view())?
        .transform(rows.view())?;
    let scores = KernelPca::params(Linear::new(), 2)
        .fit(&DatasetBase::from(features.view()))?
        .transform(&features);
    let mut plot = Plot::new()
        .title("600 documents in a million columns")
        .axes("component 1", "component 2");
    for (topic, scores) in scores.axis_chunks_iter(Axis(0), 200).enumerate() {
        plot = plot.group(
            &format!("topic {}", topic + 1),
            topic,
            scores.column(0),
            scores.column(1),
        );
    }
    Ok(Panels::new([plot], 1))
}

/// A clean target with fine detail and a noisy one, under one λ and under one for each.
pub fn penalties() -> Result<Panels> {
    let x = Array1::linspace(0.0, 6.0, 80);
    let noise = normal(80, 2, 6);
    let targets = stack![
        Axis(1),
        (&x * 5.0).sin() + &noise.column(0) * 0.02,
        x.sin() + &noise.column(1) * 0.8
    ];
    let data = Dataset::new(as_rows(&x).to_owned(), targets);
    let tuner = KernelRidge::params(Rbf::with_sigma(0.3))
        .tuned()
        .keep_sigma();
    let shared = tuner.fit(&data)?.predict(&data.records);
    let own = tuner.lambda_per_target().fit(&data)?.predict(&data.records);
    let plot_of = |(target, title): (usize, &str)| {
        let plot =
            Plot::new()
                .title(title)
                .axes("x", "y")
                .points("", &x, data.targets.column(target));
        plot.line("its own λ", &x, own.column(target)).line(
            "one λ for both",
            &x,
            shared.column(target),
        )
    };
    Ok(Panels::new(
        ["A clean target", "A noisy target"]
            .into_iter()
            .enumerate()
            .map(plot_of),
        2,
    ))
}
