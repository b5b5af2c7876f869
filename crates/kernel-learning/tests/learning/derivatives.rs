//! Contractions against finite differences, and warps against their definition.

use mercer_kernels::parametric::{Contraction, Parameter, Role, Values, Wanted, contraction_of};
use mercer_kernels::testing::{
    Violation, check_gradient, check_gradient_on, check_kernel_on, expressions,
};
use mercer_kernels::*;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, array};
use proptest::prelude::*;

use crate::support::*;

fn warps(columns: usize, ends: Ends) -> Vec<Warp> {
    let sample = uniform(30, columns, 5) * 0.8;
    sample
        .columns()
        .into_iter()
        .map(|column| Warp::at_quantiles(column, 4).with_ends(ends))
        .collect()
}

#[test]
fn every_built_in_kernel_has_its_derivatives() {
    let kernels = "rbf(0.7); rbf(gamma=2); laplacian(1.3); matern12(0.8); matern32(0.8); matern52(0.8); cosine; \
        rational_quadratic(0.9, 1.7); periodic(1.3, 0.8); chi_squared(2); linear; constant(2); \
        polynomial(1); polynomial(3, 0.5, 2); polynomial(2, 0.5, 0); polynomial(2, 1, -1); sigmoid(0.6, -0.3); \
        wendland(2, 0); wendland(2, 1); wendland(2, 2)";
    for text in kernels.split(';') {
        let kernel: AnyKernel = text.parse().unwrap();
        assert_eq!(check_gradient(&kernel), Ok(()), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn so_has_every_expression(kernel in expressions(3), seed: u64) {
        let x = uniform(7, 3, seed);
        prop_assert_eq!(check_gradient_on(&kernel, &x), Ok(()));
        for ends in [Ends::Constant, Ends::Linear] {
            let warped = kernel.clone().warped(warps(3, ends));
            prop_assert_eq!(check_gradient_on(&warped, &x), Ok(()));
        }
    }

    #[test]
    fn a_warp_increases_and_gives_its_column_a_deviation_of_one(seed: u64, tail in 0.0..9.0_f64, unit in -30..30) {
        let values = (&uniform(200, 1, seed).column(0) * tail).exp().round() * 10_f64.powi(unit);
        let warp = Warp::at_quantiles(values.view(), 12);
        prop_assert_eq!(warp.check::<f64>(), Ok(()));

        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        prop_assert!(sorted.windows(2).all(|pair| warp.at(pair[0]) < warp.at(pair[1])));
        let expected = if sorted.len() > 1 { 1.0 } else { 0.0 };
        prop_assert!((values.mapv(|x| warp.at(x)).std(0.0) - expected).abs() < 1e-9);
    }
}

#[test]
fn many_tiles_give_the_sums_of_the_definition_in_both_precisions() {
    let x = uniform(430, 6, 1);
    let noise = uniform(430, 430, 2);
    let weights = (&noise + &noise.t()).as_standard_layout().into_owned();
    let kernel = (Laplacian::with_sigma(3.0)
        + Matern::three_halves(1.0) * Polynomial::up_to_degree(2))
    .with_length_scales([1.0, 2.0, 1.0, 0.5, 1.0, 3.0]);
    let wanted = Wanted::ParametersAndPoints;
    let found = contraction_of(&kernel, x.view(), weights.view(), wanted);

    // A closure hides the kernel, so that it is differentiated numerically.
    let hidden = |x: ArrayView1<f64>, y: ArrayView1<f64>| {
        let gaps = (&x - &y).abs();
        let r = (3.0 * gaps.dot(&gaps)).sqrt();
        (-gaps.sum() / 3.0).exp() + (1.0 + r) * (-r).exp() * (1.0 + x.dot(&y)).powi(2)
    };
    let hidden = Custom(hidden).with_length_scales([1.0, 2.0, 1.0, 0.5, 1.0, 3.0]);
    let expected = contraction_of(&hidden, x.view(), weights.view(), wanted);
    assert_within(found.sum, expected.sum, 1e-10);
    let single = contraction_of(
        &kernel,
        x.mapv(|x| x as f32).view(),
        weights.mapv(|w| w as f32).view(),
        wanted,
    );
    for (column, &expected) in expected.parameters.iter().enumerate() {
        assert_within(found.parameters[column], expected, 1e-4);
        assert_within(single.parameters[column], expected, 2e-3);
    }
}

/// 1 / (1 + |x - x'|² / σ²), whose derivative is multiplied by `slip`.
#[derive(Clone)]
struct Cauchy {
    sigma: f64,
    slip: f64,
}

impl Kernel<f64> for Cauchy {
    parametric!(f64);

    fn eval(&self, x: ArrayView1<f64>, y: ArrayView1<f64>) -> f64 {
        1.0 / (1.0 + (&x - &y).pow2().sum() / self.sigma.powi(2))
    }
}

impl Parametric<f64> for Cauchy {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "cauchy.sigma",
            Role::Bandwidth,
            self.sigma,
        )]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.sigma = values.take();
    }

    fn contract(
        &self,
        points: ArrayView2<f64>,
        weights: ArrayView2<f64>,
        _: Wanted,
    ) -> Contraction<f64> {
        let values = gram(self, &points).unwrap();
        Contraction {
            sum: (&weights * &values).sum(),
            parameters: vec![self.slip * (&weights * &values * (1.0 - &values) * 2.0).sum()],
            points: None,
        }
    }
}

#[test]
fn a_users_kernel_joins_expressions_and_a_wrong_derivative_is_caught() {
    let right = Cauchy {
        sigma: 0.7,
        slip: 1.0,
    };
    assert_eq!(check_gradient(&right), Ok(()));
    let expression = Custom(right).with_length_scales([1.0, 2.0]) * Rbf::default();
    assert_eq!(check_gradient(&expression), Ok(()));

    assert_refused(
        check_gradient(&Cauchy {
            sigma: 0.7,
            slip: 1.01,
        }),
        "the derivative by cauchy.sigma",
    );
    let closure = |x: ArrayView1<f64>, y: ArrayView1<f64>| x.dot(&y);
    assert_eq!(check_gradient(&closure), Err(Violation::NotParametric));
}

#[test]
fn a_warped_kernel_is_its_kernel_on_the_warped_rows() {
    let constant = Warp::new(vec![0.0, 1.0, 3.0], vec![2.0, 1.0]);
    let linear = constant.clone().with_ends(Ends::Linear);
    let x = array![[-1.0, -1.0], [0.5, 0.5], [2.0, 2.0], [5.0, 5.0]];
    let image = array![[-2.0, -3.0], [-1.0, -1.0], [0.5, 0.5], [1.0, 3.0]];

    let inner = Laplacian::with_sigma(2.0) + Linear::new();
    let kernel = inner.clone().warped([constant, linear]);
    let gap = gram(&kernel, &x).unwrap() - gram(&inner, &image).unwrap();
    assert!(gap.abs().sum() < 1e-12);
    assert_eq!(
        check_kernel_on(&kernel, &(uniform(300, 2, 1) * 4.0)),
        Ok(())
    );
}

#[test]
fn a_bad_warp_is_refused() {
    let gram_with = |knots: &[f64], rises: &[f64]| {
        let kernel = Rbf::default().warped([Warp::new(knots.into(), rises.into())]);
        gram(&AnyKernel::from(kernel), &array![[1.0]])
    };
    assert_refused(gram_with(&[], &[]), "one more than");
    assert_refused(gram_with(&[1.0, 1.0], &[1.0]), "above the one before");
    assert_refused(gram_with(&[0.0, f64::NAN], &[1.0]), "finite");
    assert_refused(gram_with(&[0.0, 1.0], &[0.0]), "rise is 0");
    assert_refused(
        gram(
            &Rbf::default().warped(warps(2, Ends::Linear)),
            &Array2::<f64>::ones((2, 3)),
        ),
        "3 columns",
    );
    assert_eq!(
        Warp::at_quantiles(Array1::<f64>::zeros(0).view(), 5).at(3.0),
        0.0
    );
}
