//! Quantile regression: the share of rows below the fit, and quantiles that are known.

use mercer::ndarray::Axis;
use mercer::prelude::*;
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn the_share_below_the_fit_is_the_quantile_to_within_the_rows_on_it(
        rows in 5..200_usize,
        quantile in 0.02..0.98,
        c in decades(-1.0, 2.0),
        basis in prop::sample::select(vec![AnyBasis::Exact, Nystroem::new(15).into()]),
        seed: u64,
    ) {
        let table = wave(rows, 2, 0.5, seed);
        let params = KernelQuantile::params(AnyKernel::from(Rbf::default())).basis(basis).quantile(quantile).c(c).tolerance(1e-6);
        let residuals = &table.targets - params.fit(&table).unwrap().predict(&table.records);
        let share_under = |bound: f64| residuals.iter().filter(|&&residual| residual < bound).count() as f64 / rows as f64;
        prop_assert!(share_under(-1e-5) <= quantile + 1e-6 && quantile <= share_under(1e-5) + 1e-6);
    }
}

#[test]
fn tuned_quantiles_follow_a_spread_that_grows_and_never_cross() {
    let x = uniform(1500, 1, 0);
    let train = Dataset::new(
        x.clone(),
        ((&x + 1.2) * normal(1500, 1, 1)).remove_axis(Axis(1)),
    );
    let grid = [0.01, 1.0].map(|sigma| {
        KernelQuantile::params(Rbf::with_sigma(sigma))
            .quantile(0.9)
            .c(5.0)
    });
    let search = Search::params(grid, pinball(0.9)).fit(&train).unwrap();
    assert_eq!(search.best().candidate, 1);
    let at = column(&[-0.8, 0.0, 0.8]);
    assert_close(
        &search.predict(&at),
        &((&at.column(0) + 1.2) * 1.2816),
        0.25,
    );

    // On so few rows, the fits themselves do cross.
    let few = rows_of(&train, &(0..40).collect::<Vec<_>>());
    let params = KernelQuantile::params(Rbf::with_sigma(0.2)).c(30.0);
    let model = params.clone().quantiles([0.3, 0.5, 0.7]).fit(&few).unwrap();
    let at = uniform(200, 1, 2) * 2.0;
    assert!(
        !model
            .function()
            .evaluate(at.view())
            .unwrap()
            .outer_iter()
            .all(|row| row.iter().is_sorted())
    );
    assert!(
        model
            .predict_quantiles(&at)
            .unwrap()
            .outer_iter()
            .all(|row| row.iter().is_sorted())
    );
    assert_refused(
        params.clone().quantiles([0.7, 0.3]).fit(&few),
        "rising order",
    );
    assert_refused(params.quantile(90.0).fit(&few), "the quantile is 90");
}
