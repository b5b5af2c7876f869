//! Features of sparse rows against the kernels on the same rows written out.

use mercer::features::SparseFeatureMap;
use mercer::kernels::sprs::CsMat;
use mercer::ndarray::Array2;
use mercer::prelude::*;

use crate::support::*;

/// Four entries in five are 0, and so is all of the first row.
fn mostly_zeros(rows: usize, seed: u64) -> Array2<f64> {
    let mut dense = uniform(rows, 30, seed).mapv(|x| if x.abs() > 0.8 { x } else { 0.0 });
    dense.row_mut(0).fill(0.0);
    dense
}

fn sparse(dense: &Array2<f64>) -> CsMat<f64> {
    CsMat::csr_from_dense(dense.view(), 0.0)
}

#[test]
fn inner_products_of_features_are_the_kernel() {
    let train = mostly_zeros(50, 0);
    let new = mostly_zeros(10, 1);
    let rbf = SparseKernel::Rbf { sigma: Some(2.0) };
    let cases: [(_, AnyKernel, _); 5] = [
        (
            SparseFeatures::nystroem(SparseKernel::Linear, 50),
            Linear::new().into(),
            1e-6,
        ),
        (
            SparseFeatures::nystroem(SparseKernel::Cosine, 50),
            Cosine.into(),
            1e-6,
        ),
        (
            SparseFeatures::nystroem(SparseKernel::Polynomial { degree: 2 }, 50),
            Polynomial::up_to_degree(2).into(),
            1e-6,
        ),
        (
            SparseFeatures::nystroem(rbf, 50),
            Rbf::with_sigma(2.0).into(),
            1e-6,
        ),
        (
            SparseFeatures::fourier(rbf, 20_000),
            Rbf::with_sigma(2.0).into(),
            0.03,
        ),
    ];
    for (features, kernel, tolerance) in cases {
        let fitted = features.fit(sparse(&train).view()).unwrap();
        let map: SparseFeatureMap =
            serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
        let of_new = map.transform(sparse(&new).to_csc().view()).unwrap();
        let products = of_new.dot(&fitted.transform(sparse(&train).view()).unwrap().t());
        assert_close(
            &products,
            &cross_gram(&kernel, &new, &train).unwrap(),
            tolerance,
        );
    }
}

#[test]
fn bad_input_is_refused() {
    let mut dense = mostly_zeros(9, 0);
    let linear = SparseFeatures::nystroem(SparseKernel::Linear, 5);
    let map = linear.fit(sparse(&dense).view()).unwrap();
    assert_refused(
        map.transform(sparse(&uniform(2, 3, 0)).view()),
        "3 columns where 30",
    );
    assert_refused(
        SparseFeatures::fourier(SparseKernel::Linear, 8).fit(sparse(&dense).view()),
        "only RBF",
    );
    assert_refused(
        SparseFeatures::nystroem(SparseKernel::Linear, 0).fit(sparse(&dense).view()),
        "features is 0",
    );
    assert_refused(linear.fit(CsMat::<f64>::zero((0, 4)).view()), "no rows");
    dense[[4, 7]] = f64::INFINITY;
    assert_refused(map.transform(sparse(&dense).view()), "row 4, column 7");
}
