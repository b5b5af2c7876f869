//! Metrics, their intervals, and explanations.

use std::collections::BTreeMap;

use mercer::compose::{ScoreCalibration, ThresholdRule};
use mercer::ndarray::{Array1, Array2, Axis, array, s, stack};
use mercer::prelude::*;

use crate::support::*;

fn of_margins(margins: Array1<f64>, observed: Vec<usize>) -> Evaluation {
    Evaluation::of_scores(stack![Axis(1), -&margins, margins], observed).unwrap()
}

#[test]
fn metrics_are_those_of_scikit_learn_with_ties_and_weights() {
    let vector = |pointer: &str| Array1::from_vec(oracle(pointer));
    let regression = Evaluation::of_values(
        vector("/regression/predicted"),
        vector("/regression/observed"),
    )
    .unwrap();
    let mut cases = vec![("/regression".to_owned(), regression)];
    for path in ["/classifications/0", "/classifications/1"] {
        let evaluation = Evaluation::of_scores(
            oracle_matrix(&format!("{path}/scores")),
            oracle(&format!("{path}/observed")),
        );
        cases.push((path.into(), evaluation.unwrap()));
    }
    for (path, evaluation) in cases {
        let evaluation = evaluation.weights(vector("/weights")).unwrap();
        let expected: BTreeMap<String, f64> = oracle(&format!("{path}/metrics"));
        assert_eq!(evaluation.metrics().len(), expected.len());
        for metric in evaluation.metrics() {
            assert!(
                (evaluation.value(metric).unwrap() - expected[metric.name()]).abs() < 1e-12,
                "{path} {metric}"
            );
        }
        if let Ok(pinball) = evaluation.value(Metric::Pinball(0.8)) {
            assert!((pinball - oracle::<f64>("/regression/pinball")).abs() < 1e-12);
        }
    }
}

#[test]
fn the_interval_of_the_auc_covers() {
    // Two normal classes whose means are √2 apart have an AUC of Φ(1).
    let truth = 0.841_344_746;
    let observed: Vec<_> = (0..120).map(|row| usize::from(row % 4 == 0)).collect();
    let shifts: Array1<f64> = observed
        .iter()
        .map(|&class| class as f64 * 2_f64.sqrt())
        .collect();
    let covers = |&seed: &u64| {
        let evaluation = of_margins(&normal(120, 1, seed).column(0) + &shifts, observed.clone());
        let resampling = Resampling::default().level(0.9).replicates(300).seed(seed);
        let estimate = resampling.estimates(&evaluation, &[Metric::Auc]).unwrap()[0];
        (estimate.lower..=estimate.upper).contains(&truth)
    };
    let covered = (0..400).filter(covers).count();
    assert!((344..=376).contains(&covered), "{covered} of 400");
}

#[test]
fn groups_of_copies_give_the_interval_of_the_originals() {
    let errors = normal(40, 1, 0).remove_axis(Axis(1));
    let copied: Array1<f64> = errors.iter().flat_map(|&error| [error; 5]).collect();
    let estimate = |errors: Array1<f64>, resampling: Resampling| {
        let evaluation = Evaluation::of_values(Array1::zeros(errors.len()), errors).unwrap();
        let estimate = resampling.estimates(&evaluation, &[Metric::Mae]).unwrap()[0];
        array![estimate.lower, estimate.value, estimate.upper]
    };
    let grouped = Resampling::default().groups((0..200).map(|row| row / 5));
    assert_close(
        &estimate(copied, grouped),
        &estimate(errors, Resampling::default()),
        1e-9,
    );
}

#[test]
fn a_paired_difference_sees_what_separate_intervals_cannot() {
    let observed = normal(200, 1, 0).remove_axis(Axis(1));
    let better = Evaluation::of_values(&observed * 0.02, observed.clone()).unwrap();
    let worse = Evaluation::of_values(Array1::zeros(200), observed).unwrap();
    let resampling = Resampling::default();
    let difference = resampling
        .differences(&better, &worse, &[Metric::Rmse])
        .unwrap()[0];
    let rmse = worse.value(Metric::Rmse).unwrap();
    assert!((difference.value + 0.02 * rmse).abs() < 1e-12 && difference.upper < 0.0);
    assert!(resampling.estimates(&better, &[Metric::Rmse]).unwrap()[0].upper > rmse);
}

#[test]
fn no_mistake_in_twenty_rows_is_no_certainty() {
    let evaluation = of_margins(
        Array1::linspace(-1.0, 1.0, 20),
        (0..20).map(|row| row / 10).collect(),
    );
    let estimates = Resampling::default()
        .estimates(&evaluation, &[Metric::Error, Metric::Auc])
        .unwrap();
    // This is the upper end of Clopper and Pearson's interval.
    assert!((estimates[0].upper - 0.168_433_5).abs() < 1e-6);
    assert!(estimates[1].lower < 0.9);
}

#[test]
fn bad_input_is_refused() {
    assert_refused(Evaluation::of_values(array![], array![]), "no rows");
    assert_refused(
        Evaluation::of_values(array![1.0], array![1.0, 2.0]),
        "1 predictions",
    );
    assert_refused(Evaluation::of_values(array![f64::NAN], array![1.0]), "NaN");
    let one_class = of_margins(array![0.3, -0.2, 0.4, 0.1], vec![1; 4]);
    assert_refused(one_class.value(Metric::Auc), "one class");
    assert_refused(one_class.roc_curves(), "one class");
    assert_refused(one_class.value(Metric::LogLoss), "probabilities");
    assert_refused(one_class.value(Metric::Rmse), "regression");
    assert_refused(
        Resampling::default()
            .level(95.0)
            .estimates(&one_class, &[Metric::Error]),
        "level",
    );
    assert_refused(
        Resampling::default()
            .groups([1, 2])
            .estimates(&one_class, &[Metric::Error]),
        "groups",
    );
}

#[test]
fn thresholds_and_curves_are_those_found_by_hand() {
    let chances = array![0.9, 0.8, 0.6, 0.4, 0.4, 0.3, 0.2, 0.1];
    let evaluation = Evaluation::of_scores(
        stack![Axis(1), 1.0 - &chances, chances],
        vec![1, 0, 0, 1, 1, 0, 0, 0],
    )
    .unwrap();
    assert!((evaluation.threshold(ThresholdRule::F1).unwrap() - 0.35).abs() < 1e-12);
    assert_eq!(
        evaluation.roc_curves().unwrap()[0].false_positive_rates,
        [0.0, 0.0, 0.2, 0.4, 0.4, 0.6, 0.8, 1.0]
    );
    let reliability = &evaluation.reliability_curves(2).unwrap()[0];
    assert_close(
        &Array1::from(reliability.predicted.clone()),
        &array![0.28, 2.3 / 3.0],
        1e-12,
    );
    assert_close(
        &Array1::from(reliability.observed.clone()),
        &array![0.4, 1.0 / 3.0],
        1e-12,
    );
}

#[test]
fn calibration_recovers_known_odds() {
    let log_odds = normal(4000, 1, 0).remove_axis(Axis(1)) * 2.0;
    let chances = log_odds.mapv(|odds| 1.0 / (1.0 + (-odds).exp()));
    let drawn = chances
        .iter()
        .zip(uniform(4000, 1, 1))
        .map(|(chance, draw)| usize::from(draw.abs() < *chance));
    let margins = log_odds * 0.1 + 3.0;
    let scores = stack![Axis(1), -&margins, margins];
    let calibration = ScoreCalibration::fit(
        scores.view(),
        &drawn.collect::<Vec<_>>(),
        Array1::ones(4000).view(),
    )
    .unwrap();
    assert_close(
        &calibration
            .probabilities(scores.view())
            .unwrap()
            .column(1)
            .to_owned(),
        &chances,
        0.04,
    );
}

#[test]
fn cross_validation_is_a_loop_over_the_folds_and_a_search_ranks_by_any_metric() {
    let table = wave(90, 2, 0.3, 1);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.6)).lambda(0.1);
    let folds = Folds::shuffled(3);
    let mut errors = 0.0;
    for split in folds.splits(&table).unwrap() {
        let test = rows_of(&table, &split.held_out);
        errors += (ridge
            .fit(&rows_of(&table, &split.train))
            .unwrap()
            .predict(&test.records)
            - &test.targets)
            .abs()
            .sum();
    }
    let found = cross_validate(Values, &ridge, &table, &folds).unwrap();
    assert!((found.evaluation.value(Metric::Mae).unwrap() - errors / 90.0).abs() < 1e-12);

    let classes = table.map_targets(|&y| y > 0.0);
    let grid = [0.001, 0.5].map(|sigma| KernelSvm::params(Rbf::with_sigma(sigma)));
    let search = Search::params(grid, Metric::Auc.of(Scores))
        .fit(&classes)
        .unwrap();
    assert_eq!(search.best().candidate, 1);
    assert!(*search.best().loss.as_ref().unwrap() < 0.05);

    let tree = cross_validate(
        PredictedLabels,
        &linfa_trees::DecisionTree::params(),
        &classes,
        &folds,
    )
    .unwrap();
    assert!(tree.evaluation.value(Metric::Error).unwrap() < 0.25);
}

#[test]
fn the_importances_and_effects_of_a_linear_model_have_a_closed_form() {
    let x = normal(3000, 3, 0);
    let data = Dataset::new(x.clone(), x.dot(&array![2.0, -1.0, 0.0]));
    let model = linfa_linear::LinearRegression::new().fit(&data).unwrap();

    // Shuffling leaves an error of the weight times the difference of two normal numbers.
    let found = PermutationImportance::by(Metric::Rmse)
        .of(Values, &model, &data)
        .unwrap();
    for (estimate, expected) in found.iter().zip([8_f64.sqrt(), 2_f64.sqrt(), 0.0]) {
        assert!(
            (estimate.value - expected).abs() < 0.08 && estimate.lower <= estimate.value,
            "{estimate:?}"
        );
    }
    let together = PermutationImportance::by(Metric::R2)
        .together([[0, 1]])
        .of(Values, &model, &data)
        .unwrap();
    assert!((together[0].value - 2.0).abs() < 0.1);
    assert_refused(
        PermutationImportance::by(Metric::Mae)
            .together([[3]])
            .of(Values, &model, &data),
        "column is 3",
    );

    let curve = EffectCurve::of(&x, 1, |x| {
        Ok::<_, mercer::core::CoreError>(model.predict(x))
    })
    .unwrap();
    assert_close(
        &(&curve.outputs.column(0) - curve.outputs[[0, 0]]),
        &(curve.values[0] - &curve.values),
        1e-9,
    );
}

#[test]
fn the_gradient_is_that_of_the_kernel_at_any_scale() {
    for (sigma, origin) in [(0.7, 0.0), (1e-6, 0.0), (1e4, 0.0), (1.0, 1e6)] {
        let table = wave(40, 2, 0.1, 2);
        let train = Dataset::new(&table.records * sigma + origin, table.targets);
        let kernel = Rbf::with_sigma(sigma);
        let model = KernelRidge::params(kernel).lambda(0.1).fit(&train).unwrap();
        let at = uniform(5, 2, 3) * sigma + origin;

        let terms =
            cross_gram(&kernel, &at, &train.records).unwrap() * model.coefficients().column(0);
        let slope = |(row, column): (usize, usize)| {
            terms
                .row(row)
                .dot(&(&train.records.column(column) - at[[row, column]]))
                / sigma
        };
        let gradient = model.function().gradient(&at).unwrap();
        assert_close(
            &(&gradient.slice(s![.., .., 0]) * sigma),
            &Array2::from_shape_fn((5, 2), slope),
            1e-6,
        );
    }
}

#[test]
fn contributions_sum_to_the_prediction_and_name_training_rows() {
    let table = wave(80, 2, 0.2, 4);
    let kernel = Rbf::with_sigma(0.4);
    let model = KernelSvr::params(kernel).fit(&table).unwrap();
    let point = array![0.2, -0.1];
    let contributions = model
        .function()
        .contributions(&table.records, point.view(), 0)
        .unwrap();
    let sum: f64 = contributions.iter().map(|part| part.amount).sum();
    assert!(
        (sum + model.function().intercept[0] - model.predict_one(&point).unwrap()).abs() < 1e-12
    );
    let mut rows: Vec<_> = contributions.iter().map(|part| part.row).collect();
    rows.sort_unstable();
    assert_eq!(rows, model.support());
    assert_refused(
        model
            .function()
            .contributions(&uniform(9, 2, 9), point.view(), 0),
        "not the records",
    );
}
