//! Pipelines, searches, folds and calibration, each against the same work done by hand.

use std::collections::HashSet;

use linfa_preprocessing::linear_scaling::LinearScaler;
use linfa_preprocessing::norm_scaling::NormScaler;
use mercer::compose::{Fixed, ScoreLoss};
use mercer::ndarray::{Array1, Array2, Axis, array};
use mercer::prelude::*;

use crate::conformance::reloaded;
use crate::support::*;

fn count_distinct(rows: impl IntoIterator<Item = usize>) -> usize {
    rows.into_iter().collect::<HashSet<_>>().len()
}

#[test]
fn a_pipeline_is_its_steps_by_hand() {
    let train = wave(60, 3, 0.1, 1);
    let test = uniform(9, 3, 2);
    let kernel = Rbf::with_sigma(1.0);
    let model = Pipeline::params(LinearScaler::standard(), Fixed(NormScaler::l2()))
        .then(KernelPca::params(kernel, 5))
        .then(linfa_linear::LinearRegression::new())
        .fit(&train)
        .unwrap();

    let scaler = LinearScaler::standard().fit(&train).unwrap();
    let scaled = |x: &Array2<f64>| NormScaler::l2().transform(scaler.transform(x.clone()));
    let pca = KernelPca::params(kernel, 5)
        .fit(&DatasetBase::from(scaled(train.records())))
        .unwrap();
    let scores = Dataset::new(
        pca.transform(scaled(train.records())),
        train.targets.clone(),
    );
    let linear = linfa_linear::LinearRegression::new().fit(&scores).unwrap();
    assert_close(
        &model.predict(&test),
        &linear.predict(&pca.transform(scaled(&test))),
        1e-12,
    );
    assert_refused(model.prepare(&uniform(2, 1, 0)), "1 columns where 3");
}

#[test]
fn a_pipeline_passes_on_weights_and_errors() {
    let pipeline = |lambda| {
        Pipeline::params(
            LinearScaler::standard(),
            KernelRidge::params(Rbf::default()).lambda(lambda),
        )
    };
    let outlier = line(&[0.0, 1.0, 2.0, 900.0], &[1.0, 3.0, 2.0, 9.0])
        .with_weights(array![2.0, 2.0, 2.0, 0.0]);
    let weighted = pipeline(1.0).fit(&outlier).unwrap();
    let plain = pipeline(0.5)
        .fit(&line(&[0.0, 1.0, 2.0], &[1.0, 3.0, 2.0]))
        .unwrap();
    assert_close(&weighted.predict(&outlier), &plain.predict(&outlier), 1e-12);
    assert_refused(pipeline(-1.0).fit(&outlier), "lambda is -1");
}

#[test]
fn a_search_scores_as_refits_do_and_goes_on_past_a_failure() {
    let data = wave(31, 1, 0.3, 1).with_weights(Array1::linspace(1.0, 3.0, 31));
    let candidate = |lambda| {
        let ridge = KernelRidge::params(Rbf::default()).lambda(lambda);
        Pipeline::params(LinearScaler::standard(), ridge)
    };
    let candidates = [100.0, f64::NAN, 0.1].map(candidate);
    let search = Search::params(candidates, squared_error)
        .fit(&data)
        .unwrap();
    assert_eq!(search.best().candidate, 2);
    let failure = search.scores()[1].loss.as_ref().unwrap_err();
    assert!(failure.contains("lambda"));

    let folds = Folds::shuffled(5).split(&data).unwrap();
    assert_eq!(count_distinct(folds.concat()), 31);
    let mut total_loss = 0.0;
    for held_out in &folds {
        let others: Vec<_> = (0..31).filter(|row| !held_out.contains(row)).collect();
        let model = candidate(0.1).fit(&rows_of(&data, &others)).unwrap();
        let test = rows_of(&data, held_out);
        let errors = model.predict(&test) - test.targets();
        total_loss += errors.pow2().dot(&test.weights.mapv(f64::from));
    }
    let mean_loss = total_loss / data.weights.mapv(f64::from).sum();
    assert!((search.best().loss.clone().unwrap() - mean_loss).abs() < 1e-12);

    let refitted = candidate(0.1).fit(&data).unwrap();
    assert_close(&search.predict(&data), &refitted.predict(&data), 0.0);
}

#[test]
fn halving_spends_rows_on_the_best() {
    let candidates = (0..9).map(|k| {
        KernelRidge::params(Rbf::with_sigma(0.5))
            .basis(Fourier::new(32))
            .lambda(10_f64.powi(6 - k))
    });
    let search = Search::params(candidates, squared_error)
        .halving()
        .fit(&wave(1500, 1, 0.3, 1))
        .unwrap();
    let rows: Vec<_> = search.scores().iter().map(|score| score.rows).collect();
    assert_eq!(rows, [vec![500; 9], vec![1500; 3]].concat());
    assert!(search.best().candidate >= 6);
}

#[test]
fn folds_keep_copies_and_groups_together() {
    // Each record occurs three times, with different targets.
    let records: Vec<_> = (0..90).map(|row| f64::from(row / 3)).collect();
    let targets: Vec<_> = (0..90).map(f64::from).collect();
    let table = line(&records, &targets);
    let drawn: Vec<_> = uniform(90, 1, 1)
        .iter()
        .map(|u| (45.0 * (u + 1.0)) as usize)
        .collect();
    let resample = rows_of(&table, &drawn);

    let assert_no_origin_is_split = |folds: Vec<Vec<usize>>| {
        assert_eq!(folds.concat().len(), 90);
        let origins_in = |fold: &Vec<usize>| count_distinct(fold.iter().map(|&row| drawn[row]));
        let origins_by_fold: usize = folds.iter().map(origins_in).sum();
        assert_eq!(origins_by_fold, count_distinct(drawn.clone()));
    };
    assert_no_origin_is_split(Folds::shuffled(5).split(&resample).unwrap());
    assert_no_origin_is_split(Folds::grouped(5, &drawn).split(&table).unwrap());

    let by_original_record = Folds::grouped(5, (0..90).map(|row| row / 3));
    assert_refused(by_original_record.split(&resample), "bootstrap");
}

#[test]
fn stratified_folds_spread_a_rare_class() {
    let records: Vec<_> = (0..90).map(f64::from).collect();
    let is_rare = Array1::from_shape_fn(90, |row| row % 18 == 0);
    let data = Dataset::new(column(&records), is_rare);
    for fold in Folds::stratified(5).split(&data).unwrap() {
        assert_eq!(fold.iter().filter(|&&row| data.targets[row]).count(), 1);
    }
}

#[test]
fn wrappers_nest_and_are_saved_and_no_copy_leaks() {
    let candidate = |sigma, lambda| {
        let features = FeatureMap::params(Rbf::with_sigma(sigma), Fourier::new(256));
        let ridge = KernelRidge::params(Linear::new()).lambda(lambda);
        Pipeline::params(LinearScaler::standard(), features).then(ridge)
    };
    // On noise, the rough candidate can win only by recalling rows that it has seen.
    let rough = candidate(0.02, 1e-6);
    let smooth = candidate(5.0, 1e3);
    let noise = Dataset::new(uniform(200, 2, 1), uniform(200, 1, 2).remove_axis(Axis(1)));
    let search = Search::params([rough, smooth], squared_error);
    let bootstrap = Bootstrap::params(search)
        .replicates(20)
        .fit(&noise)
        .unwrap();
    let rough_wins = bootstrap
        .replicates()
        .filter(|search| search.best().candidate == 0)
        .count();
    assert!(rough_wins <= 2);

    let before = bootstrap.band(noise.records(), 0.8).unwrap();
    let after = reloaded(&bootstrap).band(noise.records(), 0.8).unwrap();
    assert_eq!(before, after);
}

#[test]
fn a_search_chooses_settings_from_a_view() {
    let data = wave(40, 1, 0.1, 1);
    let ridges = [100.0, 0.1].map(|lambda| KernelRidge::params(Rbf::default()).lambda(lambda));
    let search = Search::params(ridges, squared_error);
    let fitted = search.fit(&data).unwrap();

    let (ridge, choice) = search.choose(&data.view()).unwrap();
    assert_eq!(choice.best.candidate, 1);
    assert_eq!(choice.scores, fitted.scores());
    assert_eq!(
        ridge.fit(&data).unwrap().predict(&data),
        fitted.predict(&data)
    );
}

#[test]
fn settings_are_checked_without_data() {
    let svm = KernelSvm::<f64, Rbf, usize>::params(Rbf::default());
    let search = Search::params([svm.clone()], zero_one::<usize>);
    assert_eq!(search.clone().max_rows(7).check().unwrap().max_rows(), 7);
    assert_refused(search.clone().max_rows(1).check(), "max_rows is 1");
    assert_refused(search.folds(Folds::shuffled(1)).check(), "folds is 1");
    assert_refused(
        Calibrated::params(svm).folds(Folds::shuffled(0)).check(),
        "folds is 0",
    );
}

#[test]
fn wrappers_around_a_classifier_are_classifiers_and_are_saved() {
    type Scaled = Pipeline<LinearScaler<f64>, KernelSvm<f64, Rbf, usize>>;

    let iris = linfa_datasets::iris();
    let scaled = |c| {
        Pipeline::params(
            LinearScaler::standard(),
            KernelSvm::params(Rbf::default()).c(c),
        )
    };
    let search = Search::params([0.01, 1.0].map(scaled), zero_one);
    let calibrated = Calibrated::params(search).fit(&iris).unwrap();

    let pipeline = calibrated.model().model();
    let prepared = pipeline.first().transform(iris.records.clone());
    assert_eq!(
        calibrated.model().class_scores(&iris.records).unwrap(),
        pipeline.last().class_scores(&prepared).unwrap()
    );
    let wrong = calibrated
        .predict(&iris)
        .iter()
        .zip(&iris.targets)
        .filter(|(label, target)| label != target)
        .count();
    assert!(wrong < 10, "{wrong}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    calibrated.save(&path).unwrap();
    let loaded = Calibrated::<Search<Scaled>>::load(&path).unwrap();
    assert_eq!(
        loaded.probabilities(&iris.records).unwrap(),
        calibrated.probabilities(&iris.records).unwrap()
    );
    loaded.model().validate().unwrap();
    loaded.model().model().validate().unwrap();
}

#[test]
fn a_search_chooses_alike_at_any_scale_or_says_why_it_cannot() {
    let scaled = |unit: f64| wave(40, 1, 0.1, 1).map_targets(|target| target * unit);
    let ridges = [100.0, 0.1].map(|lambda| KernelRidge::params(Rbf::default()).lambda(lambda));
    let search = Search::params(ridges.clone(), squared_error);
    for unit in [1e-150, 1.0, 1e150] {
        let (_, choice) = search.choose(&scaled(unit)).unwrap();
        assert_eq!(choice.best.candidate, 1);
    }
    assert_refused(search.choose(&scaled(1e-170)), "underflows");
    assert_refused(search.choose(&scaled(1e-160)), "underflows");
    assert_refused(search.choose(&scaled(1e160)), "overflows");

    // A loss that forgives small errors may truly be 0.
    let forgiving = |predicted: &f64, target: &f64| ((predicted - target).abs() - 0.7).max(0.0);
    let (_, choice) = Search::params(ridges, forgiving)
        .choose(&scaled(1.0))
        .unwrap();
    assert_eq!(choice.best.loss, Ok(0.0));
}

#[test]
fn a_failed_fit_names_the_row_of_the_dataset() {
    let records =
        Array2::from_shape_fn((60, 2), |(row, column)| ((row * row + column) as f64).sin());
    let mut data = Dataset::new(records.clone(), records.column(0).to_owned());
    data.targets[37] = f64::NAN;
    data.weights = (0..60)
        .map(|row| if row == 2 { 0.0 } else { 1.0 })
        .collect();
    let ridge = KernelRidge::params(Rbf::default());

    let search = Search::params([ridge.clone()], squared_error);
    assert_eq!(search.fit(&data).err().unwrap().row(), Some(37));
    let pipeline = Pipeline::params(KernelPca::params(Rbf::default(), 2), ridge.clone());
    assert_eq!(pipeline.fit(&data).err().unwrap().row(), Some(37));
    let nested = Bootstrap::params(Search::params([pipeline], squared_error));
    assert_eq!(nested.fit(&data).err().unwrap().row(), Some(37));
    let scaled = Pipeline::params(LinearScaler::standard(), ridge);
    assert_eq!(scaled.fit(&data).err().unwrap().erased().row(), Some(37));
}

#[test]
fn a_model_does_not_load_as_another_float() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ridge.mercer");
    let model = KernelRidge::params(Rbf::default())
        .fit(&linfa_datasets::diabetes())
        .unwrap();
    model.save(&path).unwrap();
    assert!(KernelRidge::<f64, Rbf>::load(&path).is_ok());
    let message = KernelRidge::<f32, Rbf>::load(&path)
        .unwrap_err()
        .to_string();
    assert!(message.contains("KernelRidge<f64, Rbf"), "{message}");
}

#[test]
fn a_search_by_scores_is_the_scoring_rule_by_hand() {
    let data = wave(60, 2, 0.5, 3).map_targets(|&y| y > 0.0);
    let logistic = KernelLogistic::params(Rbf::with_sigma(1.0));
    let factor_of = |label: bool| if label { 3.0 } else { 1.0 };

    let mut total_weight = 0.0;
    let mut log_loss = 0.0;
    let mut brier = 0.0;
    let mut wrong = 0.0;
    for fold in 0..2 {
        let others: Vec<_> = (0..60).filter(|row| row % 2 != fold).collect();
        let train = Dataset::new(
            data.records.select(Axis(0), &others),
            data.targets.select(Axis(0), &others),
        );
        let scores = logistic
            .fit(&train)
            .unwrap()
            .class_scores(&data.records)
            .unwrap();
        for row in (fold..60).step_by(2) {
            let weight = factor_of(data.targets[row]);
            let probability: f64 = scores[[row, usize::from(data.targets[row])]];
            total_weight += weight;
            log_loss -= weight * probability.ln();
            brier += weight * 2.0 * (1.0 - probability).powi(2);
            if probability < 0.5 {
                wrong += weight;
            }
        }
    }

    for (loss, expected) in [(ScoreLoss::log(), log_loss), (ScoreLoss::brier(), brier)] {
        let loss = loss.class_weights(ClassWeights::Given(vec![(true, 3.0)]));
        let folds = Folds::grouped(2, (0..60).map(|row| row % 2).collect::<Vec<_>>());
        let (_, choice) = Search::params([logistic.clone()], loss)
            .folds(folds)
            .choose(&data)
            .unwrap();
        assert!((choice.best.loss.unwrap() - expected / total_weight).abs() < 1e-9);
        assert!((choice.best.error_rate.unwrap() - wrong / total_weight).abs() < 1e-12);
    }
}

#[test]
fn an_earlier_candidate_wins_only_within_noise() {
    let data = wave(80, 1, 0.3, 5);
    let lambdas = (0..40).map(|step| 1e3 * 0.7_f64.powi(step));
    let candidates = lambdas.map(|lambda| KernelRidge::params(Rbf::with_sigma(0.5)).lambda(lambda));
    let search = Search::params(candidates, squared_error).prefer_earlier();
    let (_, choice) = search.choose(&data).unwrap();

    let losses: Vec<_> = choice
        .scores
        .iter()
        .map(|score| score.loss.clone().unwrap())
        .collect();
    let least = (0..40)
        .min_by(|&first, &second| losses[first].total_cmp(&losses[second]))
        .unwrap();
    assert!(choice.best.candidate < least);
    assert!(losses[choice.best.candidate] < 1.1 * losses[least] && losses[0] > 1.5 * losses[least]);
}
