//! Intervals and sets, on data whose noise is known.

use mercer_conformal::{
    ConformalError, Coverage, Ends, HeldOut, LabelSets, Predicted, PredictionIntervals,
    conformal_rank,
};
use ndarray::{Array1, Array2, array};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

struct Rows {
    records: Array2<f64>,
    predictions: Array1<f64>,
    residuals: Array1<f64>,
}

impl Rows {
    /// Three uniform columns. The model predicts 10 times the first, and `error` is given the second.
    fn new(count: usize, seed: u64, error: impl Fn(f64, &mut ChaCha8Rng) -> f64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let records = Array2::from_shape_simple_fn((count, 3), || generator.r#gen::<f64>());
        Self {
            predictions: &records.column(0) * 10.0,
            residuals: records.column(1).mapv(|x| error(x, &mut generator)),
            records,
        }
    }

    fn predicted(&self) -> Predicted<'_> {
        Predicted::new(self.records.view(), self.predictions.view())
    }

    fn held_out(&self) -> HeldOut<'_> {
        HeldOut::new(self.predicted(), self.residuals.view())
    }

    /// The share that is covered of the rows that `is_counted` picks by their second column.
    fn coverage(&self, ends: &[Ends], is_counted: impl Fn(f64) -> bool) -> f64 {
        let counted: Vec<_> = (0..ends.len())
            .filter(|&row| is_counted(self.records[[row, 1]]))
            .collect();
        let is_covered = |&&row: &&usize| {
            (ends[row].lower..=ends[row].upper)
                .contains(&(self.predictions[row] + self.residuals[row]))
        };
        counted.iter().filter(is_covered).count() as f64 / counted.len() as f64
    }
}

fn uneven(x: f64, generator: &mut ChaCha8Rng) -> f64 {
    (0.2 + 2.0 * x) * generator.sample::<f64, _>(StandardNormal)
}

fn at(intervals: &PredictionIntervals, record: [f64; 3], prediction: f64) -> Ends {
    let records = array![record];
    let predictions = array![prediction];
    intervals
        .at(Predicted::new(records.view(), predictions.view()), 0.9)
        .unwrap()[0]
}

#[test]
fn intervals_hold_their_level_where_the_noise_is_small_and_where_it_is_large() {
    let intervals = PredictionIntervals::new(&Rows::new(3000, 1, uneven).held_out()).unwrap();
    let new = Rows::new(20_000, 2, uneven);
    for level in [0.5, 0.9, 0.98] {
        let ends = intervals.at(new.predicted(), level).unwrap();
        for part in [0.0..0.2, 0.4..0.6, 0.8..1.0] {
            let coverage = new.coverage(&ends, |x| part.contains(&x));
            assert!(
                (coverage - level).abs() < 0.04,
                "{coverage} at {level} in {part:?}"
            );
        }
    }
}

#[test]
fn a_few_rows_hold_the_level_on_average() {
    let new = Rows::new(1000, 0, uneven);
    let coverage_of = |seed| {
        let intervals = PredictionIntervals::new(&Rows::new(29, seed, uneven).held_out()).unwrap();
        new.coverage(&intervals.at(new.predicted(), 0.9).unwrap(), |_| true)
    };
    let mean = (1..=200).map(coverage_of).sum::<f64>() / 200.0;
    assert!((0.885..0.93).contains(&mean), "{mean}");
}

#[test]
fn skewed_noise_gets_its_own_quantiles_and_a_positive_target_its_floor() {
    let rows = Rows::new(3000, 1, |_, generator| {
        generator.sample::<f64, _>(Exp1) - 1.0
    });
    let ends = at(
        &PredictionIntervals::new(&rows.held_out()).unwrap(),
        [0.5; 3],
        5.0,
    );
    // The 5% and 95% quantiles of an exponential are 0.05 and 3.
    assert!(
        (ends.lower - 4.05).abs() < 0.2 && (ends.upper - 7.0).abs() < 0.4,
        "{ends:?}"
    );

    let mut amounts = rows;
    amounts.residuals = (&amounts.predictions + &amounts.residuals).mapv(|target| target.max(0.0))
        - &amounts.predictions;
    let ends = at(
        &PredictionIntervals::new(&amounts.held_out()).unwrap(),
        [0.01, 0.5, 0.5],
        -3.0,
    );
    assert!(ends.lower == 0.0 && ends.upper > 1.0, "{ends:?}");
}

#[test]
fn intervals_widen_beyond_the_rows_and_in_a_gap_among_them() {
    let mut rows = Rows::new(2000, 1, |_, generator| {
        0.1 * generator.sample::<f64, _>(StandardNormal)
    });
    rows.records
        .column_mut(0)
        .mapv_inplace(|x| if x > 0.5 { x + 1.0 } else { x });
    rows.predictions = &rows.records.column(0) * 10.0 - 5.0;
    let intervals = PredictionIntervals::new(&rows.held_out()).unwrap();
    let width = |x: f64| {
        let ends = at(&intervals, [x, 0.5, 0.5], 10.0 * x - 5.0);
        ends.upper - ends.lower
    };
    assert!(width(0.25) < 0.4 && width(1.75) < 0.4);
    // Half a unit from the rows, the target may have changed by 5.
    for x in [1.0, 2.5, -0.5] {
        assert!(
            (width(x) / (2.0 * 1.645 * 5.0) - 1.0).abs() < 0.3,
            "{} at {x}",
            width(x)
        );
    }
    assert!(width(1e300).is_finite());
}

#[test]
fn intervals_follow_the_units_and_shrug_off_a_wild_target() {
    let plain = at(
        &PredictionIntervals::new(&Rows::new(500, 1, uneven).held_out()).unwrap(),
        [0.5; 3],
        5.0,
    );
    for unit in [1e-170, 1e160] {
        let mut rows = Rows::new(500, 1, uneven);
        rows.predictions *= unit;
        rows.residuals *= unit;
        let ends = at(
            &PredictionIntervals::new(&rows.held_out()).unwrap(),
            [0.5; 3],
            5.0 * unit,
        );
        assert!(
            (ends.upper / unit - plain.upper).abs() < 1e-9
                && (ends.lower / unit - plain.lower).abs() < 1e-9
        );
    }
    let mut rows = Rows::new(500, 1, uneven);
    rows.residuals[7] = 1e9;
    let ends = at(
        &PredictionIntervals::new(&rows.held_out()).unwrap(),
        [0.5; 3],
        5.0,
    );
    assert!(
        (ends.upper - plain.upper).abs() < 0.3,
        "{ends:?} for {plain:?}"
    );
}

#[test]
fn weights_say_which_rows_the_level_is_of() {
    // Which rows are noisy cannot be told from their records.
    let mut rows = Rows::new(4000, 1, |_, generator| generator.sample(StandardNormal));
    let is_noisy = Array1::from_shape_fn(4000, |row| f64::from(row % 2 == 0));
    rows.residuals *= &(&is_noisy * 4.0 + 1.0);
    let weights = is_noisy * 999.0 + 1.0;
    let intervals =
        PredictionIntervals::new(&rows.held_out().with_weights(weights.view())).unwrap();
    let ends = at(&intervals, [0.5; 3], 5.0);
    assert!(
        ((ends.upper - ends.lower) / (2.0 * 1.645 * 5.0) - 1.0).abs() < 0.2,
        "{ends:?}"
    );
}

#[test]
fn bad_input_is_named() {
    let mut rows = Rows::new(9, 1, uneven);
    let intervals = PredictionIntervals::new(&rows.held_out()).unwrap();
    assert!(intervals.at(rows.predicted(), 0.9).is_ok());
    let refusal = intervals.at(rows.predicted(), 0.95).unwrap_err();
    assert_eq!(
        refusal,
        ConformalError::TooFewRows {
            level: 0.95,
            needed: 19,
            found: 9
        }
    );
    assert_eq!(conformal_rank(0.9, 99), Ok(90));
    assert!(
        intervals
            .at(rows.predicted(), 90.0)
            .unwrap_err()
            .to_string()
            .contains("between 0 and 1")
    );
    let with_deviations = rows.predicted().with_deviations(rows.predictions.view());
    assert!(
        intervals
            .at(with_deviations, 0.5)
            .unwrap_err()
            .to_string()
            .contains("deviations")
    );

    rows.residuals[3] = f64::NAN;
    assert!(
        PredictionIntervals::new(&rows.held_out())
            .unwrap_err()
            .to_string()
            .contains("residuals")
    );
    assert!(PredictionIntervals::new(&Rows::new(0, 1, uneven).held_out()).is_err());
}

#[test]
fn sets_hold_a_rare_class_only_when_asked_to() {
    let draw = |count: usize, seed: u64| {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let chances =
            Array1::from_shape_simple_fn(count, || 0.6 * generator.r#gen::<f64>().powi(3));
        let classes: Vec<_> = chances
            .iter()
            .map(|&chance| usize::from(generator.gen_bool(chance)))
            .collect();
        (
            Array2::from_shape_fn((count, 2), |(row, class)| {
                if class == 1 {
                    chances[row]
                } else {
                    1.0 - chances[row]
                }
            }),
            classes,
        )
    };
    let (scores, classes) = draw(5000, 1);
    let sets = LabelSets::new(scores.view(), &classes, Array1::ones(5000).view()).unwrap();
    let (scores, classes) = draw(30_000, 2);
    let coverage = |coverage, among: &[usize]| {
        let is_in = sets.at(scores.view(), 0.9, coverage).unwrap();
        let rows: Vec<_> = (0..classes.len())
            .filter(|&row| among.contains(&classes[row]))
            .collect();
        rows.iter()
            .filter(|&&row| is_in[[row, classes[row]]])
            .count() as f64
            / rows.len() as f64
    };
    assert!((coverage(Coverage::Overall, &[0, 1]) - 0.9).abs() < 0.015);
    assert!(coverage(Coverage::Overall, &[1]) < 0.6);
    assert!((coverage(Coverage::PerClass, &[1]) - 0.9).abs() < 0.03);
    assert!(coverage(Coverage::PerClass, &[0]) > 0.885);
}
