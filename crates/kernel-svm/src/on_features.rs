//! Solving in the primal form: coordinate ascent, and other solvers where that stalls.
//!
//! Coordinate ascent is the fastest on well-scaled features, but it crawls on correlated ones with a
//! large C. It is given as much work as the proximal point method would take, whose cost does not
//! depend on the conditioning. A fit then takes at most about twice the time of the faster one.

use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{EstimatorError, KernelCost, Options};
use mercer_kernels::{
    Budget, FeatureRows, FeatureUse, Features, Linear, Real, RecomputedGram, points,
};
use ndarray::{Array1, ArrayView2};
use rayon::prelude::*;

use crate::coordinate::{self, Ascent};
use crate::dual::{Dual, Outcome};
use crate::kernel_rows::KernelRows;
use crate::problems::{Case, Problems, Solution};
use crate::{on_gram, proximal};

/// The most problems whose answers are held before they are copied into the solution.
const PROBLEMS_AT_ONCE: usize = 256;

/// Coordinate ascent seldom ends in fewer sweeps than this, so it is not begun with less to spend.
const FEWEST_SWEEPS: usize = 100;

/// The solution of one problem.
struct Hyperplane {
    weights: Array1<f64>,
    intercept: f64,
    /// The site and the β of each variable that is not 0.
    support: Vec<(usize, f64)>,
}

/// Fills in `solution`. An error names a site.
pub(crate) fn solve_all<'a, F: Real>(
    features: Features<'a, F>,
    sites: ArrayView2<'a, F>,
    problems: &Problems,
    solution: &mut Solution,
    options: &Options,
) -> Result<(), EstimatorError> {
    let solvers = Solvers {
        rows: FeatureRows::stored(features, sites, FeatureUse::Rows, options.budget)?,
        features: features.size(),
        cases: problems.cases,
        options,
    };
    let numbers: Vec<_> = (0..problems.count()).collect();
    for batch in numbers.chunks(PROBLEMS_AT_ONCE) {
        let attempts: Vec<_> = batch
            .par_iter()
            .map(|&number| solvers.first_attempt((problems.dual)(number)))
            .collect::<Result<_, _>>()?;

        // The other solvers hold large matrices, so they take one problem at a time.
        for (&number, attempt) in batch.iter().zip(attempts) {
            let hyperplane = match attempt {
                Some(hyperplane) => hyperplane,
                None => solvers.second_attempt((problems.dual)(number))?,
            };
            solution
                .coefficients
                .column_mut(number)
                .assign(&hyperplane.weights);
            solution.intercept[number] = hyperplane.intercept;
            for (site, beta) in hyperplane.support {
                solution.site_betas[site] += beta;
                solution.is_support[site] = true;
            }
        }
    }
    Ok(())
}

struct Solvers<'a, 'b, F> {
    rows: FeatureRows<'b, F>,
    features: usize,
    cases: &'a [Case],
    options: &'a Options,
}

impl<F: Real> Solvers<'_, '_, F> {
    /// Coordinate ascent. The result is `None` if another solver should take over.
    fn first_attempt(&self, mut dual: Dual) -> Result<Option<Hyperplane>, EstimatorError> {
        let Some(work) = self.work_of_second_attempt(&dual) else {
            return self.by_coordinate_ascent(dual).map(Some);
        };
        let steps = (work / coordinate::step_work(self.entries_per_row())) as usize;
        if steps < FEWEST_SWEEPS * dual.variables.len() {
            return Ok(None);
        }
        let step_limit = steps.min(coordinate::step_limit(&dual, self.entries_per_row()));
        let mut ascent = Ascent::new(&dual, self.cases, &self.rows, self.options.budget)?;
        match ascent.run(&mut dual, step_limit, self.options)? {
            Outcome::Solved => Ok(Some(self.hyperplane(
                &dual,
                ascent.weights,
                dual.intercept(),
            ))),
            Outcome::OutOfSteps => Ok(None),
        }
    }

    fn second_attempt(&self, dual: Dual) -> Result<Hyperplane, EstimatorError> {
        if self.suits_smo(&dual) {
            match self.by_smo(dual.clone()) {
                Err(EstimatorError::NotConverged { .. }) => {}
                result => return result,
            }
        }
        if self.suits_proximal_point(&dual)
            && let Some(hyperplane) = self.by_proximal_point(dual.clone())?
        {
            return Ok(hyperplane);
        }
        self.by_coordinate_ascent(dual)
    }

    /// The work of the solver that would take over, or `None` if none fits in the budget.
    fn work_of_second_attempt(&self, dual: &Dual) -> Option<f64> {
        let cases = dual.cases().len();
        if self.suits_smo(dual) {
            Some(proximal::work(cases, cases))
        } else if self.suits_proximal_point(dual) {
            Some(proximal::work(cases, self.features))
        } else {
            None
        }
    }

    fn entries_per_row(&self) -> usize {
        let (sites, features) = self.rows.dim();
        self.rows
            .sparse()
            .map_or(features, |sparse| sparse.entries() / sites)
    }

    /// With more features than cases, the Gram matrix is the smaller description of the problem.
    fn suits_smo(&self, dual: &Dual) -> bool {
        let cases = dual.cases().len();
        // A copy of the features, and as much again for the cache.
        cases < self.features && self.has_room_for(matrix_bytes::<f64>(2 * cases, self.features))
    }

    fn suits_proximal_point(&self, dual: &Dual) -> bool {
        self.has_room_for(proximal::bytes(dual, self.features))
    }

    /// The stored features may hold half of the budget.
    fn has_room_for(&self, bytes: u64) -> bool {
        self.options.budget.allow(bytes.saturating_mul(2)).is_ok()
    }

    fn by_coordinate_ascent(&self, mut dual: Dual) -> Result<Hyperplane, EstimatorError> {
        let step_limit = coordinate::step_limit(&dual, self.entries_per_row());
        let mut ascent = Ascent::new(&dual, self.cases, &self.rows, self.options.budget)?;
        match ascent.run(&mut dual, step_limit, self.options)? {
            Outcome::Solved => Ok(self.hyperplane(&dual, ascent.weights, dual.intercept())),
            Outcome::OutOfSteps => Err(EstimatorError::NotConverged {
                steps: ascent.steps,
                gap: dual.gap(),
            }),
        }
    }

    fn by_proximal_point(&self, mut dual: Dual) -> Result<Option<Hyperplane>, EstimatorError> {
        let sites = self.sites_of(&dual);
        let select = |rows: &[usize]| {
            let chosen: Vec<_> = rows.iter().map(|&row| sites[row]).collect();
            self.rows.select(&chosen)
        };
        let answer = proximal::solve(dual.renumbered(), &select, self.features, self.options)?;
        let Some(answer) = answer else {
            return Ok(None);
        };
        for (variable, beta) in dual.variables.iter_mut().zip(answer.betas) {
            variable.beta = beta;
        }
        Ok(Some(self.hyperplane(
            &dual,
            answer.weights,
            answer.intercept,
        )))
    }

    /// SMO on the linear kernel between the features.
    fn by_smo(&self, mut dual: Dual) -> Result<Hyperplane, EstimatorError> {
        let sites = self.sites_of(&dual);
        let mut features = self.rows.select(&sites)?;
        let mut centre = Array1::zeros(self.features);
        if dual.has_intercept {
            centre = points::mean(features.view());
            features -= &centre;
        }

        let kernel = Linear::new();
        let gram = RecomputedGram::new(&kernel, features.view());
        let budget = Budget::bytes(self.options.budget.limit() / 4);
        let all_cases = 0..sites.len();
        let mut kernel_rows = KernelRows::new(
            &gram,
            &[all_cases],
            KernelCost::of::<f64>(&kernel, self.features),
            budget,
        )?;
        let mut local = dual.renumbered();
        let mut share = kernel_rows.share(std::slice::from_ref(&local)).remove(0);
        on_gram::solve_one(&mut local, &mut share, &self.options.with_budget(budget))
            .map_err(|error| error.map_row(|case| sites[case]))?;

        let mut weights = Array1::zeros(self.features);
        for (variable, solved) in dual.variables.iter_mut().zip(&local.variables) {
            variable.beta = solved.beta;
            weights.scaled_add(solved.beta, &features.row(solved.case));
        }
        let intercept = local.intercept() - centre.dot(&weights);
        Ok(self.hyperplane(&dual, weights, intercept))
    }

    /// The site of each of the problem's cases.
    fn sites_of(&self, dual: &Dual) -> Vec<usize> {
        let cases = dual.cases().into_iter();
        cases.map(|case| self.cases[case].site).collect()
    }

    fn hyperplane(&self, solved: &Dual, weights: Array1<f64>, intercept: f64) -> Hyperplane {
        let support = solved
            .variables
            .iter()
            .filter(|variable| variable.beta != 0.0)
            .map(|variable| (self.cases[variable.case].site, variable.beta))
            .collect();
        Hyperplane {
            weights,
            intercept,
            support,
        }
    }
}
