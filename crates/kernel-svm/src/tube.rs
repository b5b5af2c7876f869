//! What the regressions share: a loss that is 0 in a tube around the fit, and straight on either side of it.

use mercer_estimator::{EstimatorError, Intercept, Options, Training, TrainingRows};
use mercer_kernels::{Basis, Combination, Kernel, Real};
use ndarray::ArrayView1;

use crate::dual::{Dual, Variable};
use crate::problems::{Case, Problems, merge};
use crate::solve::solve;

/// Costs and ε are held to this many times the targets' spread, and costs to its reciprocal, so that sums
/// of them stay finite. Beyond that, they change no digit of the fit.
const LARGEST_RATIO: f64 = 1e200;

/// One loss, in the units of the targets.
#[derive(Clone, Copy)]
pub(crate) struct Tube {
    /// The greatest error that costs nothing.
    pub(crate) epsilon: f64,
    /// The cost of each unit by which a target is above the tube.
    pub(crate) cost_above: f64,
    /// The cost of each unit by which a target is below it.
    pub(crate) cost_below: f64,
}

/// A regression with an output for each of some losses.
pub(crate) struct TubeRegression<'a> {
    pub(crate) tubes: &'a [Tube],
    pub(crate) intercept: Intercept,
    /// It is in standard deviations of the targets.
    pub(crate) tolerance: f64,
    pub(crate) options: &'a Options,
}

impl TubeRegression<'_> {
    /// The fitted function, and the rows of the dataset that are support vectors.
    #[expect(clippy::type_complexity, reason = "a name would not say more")]
    pub(crate) fn fit<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>>(
        &self,
        kernel: &K,
        basis: &B,
        rows: TrainingRows<F>,
        targets: ArrayView1<F>,
    ) -> Result<(Combination<F, B::Fitted>, Vec<usize>), EstimatorError> {
        let cases = cases_of(&rows, targets);
        let training = Training::new(kernel, basis, rows, self.intercept, self.options.budget)?;
        let scale = TargetScale::of(&cases, self.intercept)?;
        let all_cases = 0..cases.len();
        let problems = Problems {
            cases: &cases,
            segments: vec![all_cases],
            rounds: (0..self.tubes.len()).map(|number| vec![number]).collect(),
            dual: &|number| self.dual(self.tubes[number], &cases, &scale),
        };
        let solution = solve(&training, &problems, self.options)?;
        let support = solution.support(&training.rows.first_rows);
        let function = training.finish(
            solution.coefficients * scale.unit,
            solution.intercept * scale.unit + scale.offset,
        )?;
        Ok((function, support))
    }

    fn dual(&self, tube: Tube, cases: &[Case], scale: &TargetScale) -> Dual {
        let scaled = |cost: f64| (cost / scale.unit).clamp(LARGEST_RATIO.recip(), LARGEST_RATIO);
        let epsilon = (tube.epsilon / scale.unit).min(LARGEST_RATIO);
        // One variable can pull the function up to the tube's floor, and one down to its ceiling.
        let mut variables = Vec::with_capacity(2 * cases.len());
        for (number, case) in cases.iter().enumerate() {
            let target = (case.target - scale.offset) / scale.unit;
            variables.push(Variable::new(
                number,
                target - epsilon,
                scaled(tube.cost_above) * case.weight,
            ));
            variables.push(Variable::new(
                number,
                target + epsilon,
                -scaled(tube.cost_below) * case.weight,
            ));
        }
        Dual {
            variables,
            segments: vec![0],
            has_intercept: self.intercept == Intercept::Free,
            tolerance: self.tolerance * (scale.spread / scale.unit),
        }
    }
}

fn cases_of<F: Real>(rows: &TrainingRows<F>, targets: ArrayView1<F>) -> Vec<Case> {
    let case = |row: usize| Case {
        site: rows.sites[row],
        target: targets[row].widen(),
        weight: rows.weights[row],
    };
    merge((0..targets.len()).map(case).collect())
}

/// The origin and the unit in which the solvers see the targets, so that squares stay in range.
struct TargetScale {
    /// A middle target if there is an intercept, and otherwise 0.
    offset: f64,
    /// The root mean square distance of the targets from the offset.
    spread: f64,
    /// A power of two near the spread. Dividing by it changes no digit.
    unit: f64,
}

impl TargetScale {
    /// The scale of cases that are sorted by target.
    fn of(cases: &[Case], intercept: Intercept) -> Result<Self, EstimatorError> {
        let offset = match intercept {
            Intercept::Free => cases[cases.len() / 2].target,
            Intercept::None => 0.0,
        };
        let total_weight: f64 = cases.iter().map(|case| case.weight).sum();
        let mut spread = 0.0_f64;
        for case in cases {
            spread = spread.hypot((case.target - offset) * (case.weight / total_weight).sqrt());
        }
        if !spread.is_finite() {
            return Err(EstimatorError::Overflow);
        }
        let unit = if spread > 0.0 {
            spread.log2().floor().exp2()
        } else {
            1.0
        };
        Ok(Self {
            offset,
            spread,
            unit,
        })
    }
}
