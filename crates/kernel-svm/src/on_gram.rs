//! Solving in the dual form: SMO, which the proximal point method restarts if it stalls.

use mercer_estimator::budget::{matrix_bytes, remaining};
use mercer_estimator::{EstimatorError, GramSubset, KernelCost, Options};
use mercer_kernels::{GramOperator, SparseBasis, SparseGram};
use mercer_kernels::{Kernel, PivotFeatures, Real, RecomputedGram, points};
use mercer_linalg::LowRank;
use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::dual::{Dual, Outcome};
use crate::kernel_rows::{KernelRows, Share};
use crate::problems::{Problems, Solution};
use crate::proximal;
use crate::smo::{self, Smo};

/// SMO gives up after this many steps, and `STEPS_PER_VARIABLE` more for each variable.
const BASE_STEP_LIMIT: usize = 20_000_000;
/// An ordinary problem needs far fewer steps than this for each variable.
const STEPS_PER_VARIABLE: usize = 200;
/// A last attempt, in place of an error, may take this many times the work that SMO has done.
const LAST_RESORT: f64 = 30.0;

/// Fills in `solution`. `sparse` is the basis, if its Gram matrix is mostly zeros. An error names a site.
pub(crate) fn solve_all<F: Real>(
    kernel: &dyn Kernel<F>,
    sparse: Option<&dyn SparseBasis<F>>,
    sites: ArrayView2<F>,
    problems: &Problems,
    solution: &mut Solution,
    options: &Options,
) -> Result<(), EstimatorError> {
    // With the points in the order of the cases, the columns of a class lie together.
    let case_sites: Vec<_> = problems.cases.iter().map(|case| case.site).collect();
    let copy_bytes = matrix_bytes::<F>(case_sites.len(), sites.ncols());
    let budget = remaining(options.budget, copy_bytes)?;
    let case_points = points::select(sites, &case_sites);
    let recomputed = RecomputedGram::new(kernel, case_points.view());
    let (gram, cost): (Box<dyn GramOperator<F>>, _) = match sparse {
        Some(basis) => {
            let by_site = basis.rows(sites, budget)?;
            let by_case = by_site
                .select(&case_sites)
                .transposed(budget)?
                .select(&case_sites);
            (
                Box::new(SparseGram::new(recomputed, by_case)),
                KernelCost::Sparse,
            )
        }
        None => (Box::new(recomputed), KernelCost::of(kernel, sites.ncols())),
    };
    let mut kernel_rows = KernelRows::new(&*gram, &problems.segments, cost, budget)?;
    let options = options.with_budget(budget);

    for round in &problems.rounds {
        let mut duals: Vec<_> = round
            .iter()
            .map(|&number| (problems.dual)(number))
            .collect();
        let shares = kernel_rows.share(&duals);
        shares
            .into_par_iter()
            .zip(&mut duals)
            .try_for_each(|(mut share, dual)| solve_one(dual, &mut share, &options))
            .map_err(|error| error.map_row(|case| case_sites[case]))?;

        for (&number, dual) in round.iter().zip(&duals) {
            solution.intercept[number] = dual.intercept();
            for variable in dual
                .variables
                .iter()
                .filter(|variable| variable.beta != 0.0)
            {
                solution.coefficients[[case_sites[variable.case], number]] += variable.beta;
            }
        }
    }

    for (site, betas) in solution.coefficients.outer_iter().enumerate() {
        solution.is_support[site] = betas.iter().any(|&beta| beta != 0.0);
        solution.site_betas[site] = betas.sum();
    }
    Ok(())
}

/// Solves one problem. An error names a case.
///
/// SMO crawls where the Gram matrix is ill-conditioned and C is large. So each time that its steps
/// have doubled, the proximal point method is tried, if it would cost no more than they did.
pub(crate) fn solve_one<F: Real>(
    dual: &mut Dual,
    share: &mut Share<F>,

    options: &Options,
) -> Result<(), EstimatorError> {
    let mut step_limit = STEPS_PER_VARIABLE * dual.variables.len();
    let last_limit = BASE_STEP_LIMIT + step_limit;
    let mut may_restart = share.gram.is_psd() != Some(false);
    let mut smo = Smo::default();
    while smo.run(dual, share, step_limit, options)? == Outcome::OutOfSteps {
        let is_last = step_limit >= last_limit;
        if is_last && !may_restart {
            return Err(smo.failure(dual));
        }
        if may_restart {
            let mut work = smo.steps as f64 * smo::step_work(dual);
            if is_last {
                work *= LAST_RESORT;
            }

            let was_tried = restart(dual, share, work, &options.with_budget(share.spare_budget))?;
            may_restart = !was_tried && !is_last;
        }
        step_limit = if is_last {
            smo.steps + BASE_STEP_LIMIT / 10
        } else {
            last_limit.min(2 * step_limit)
        };
    }
    Ok(())
}

/// Moves `dual` to the proximal point method's answer on a factorisation of the Gram matrix, if that
/// is better. Returns false if the matrix has too high a rank for the `work` and the budget.
fn restart<F: Real>(
    dual: &mut Dual,
    share: &mut Share<F>,
    work: f64,
    options: &Options,
) -> Result<bool, EstimatorError> {
    let cases = dual.cases();
    let is_affordable = |rank: usize| {
        let bytes = proximal::bytes(dual, rank) + matrix_bytes::<f64>(cases.len(), 2 * rank);
        proximal::work(cases.len(), rank) <= work && options.budget.allow(bytes).is_ok()
    };
    let Some(max_rank) = (1..=cases.len())
        .take_while(|&rank| is_affordable(rank))
        .last()
    else {
        return Ok(false);
    };

    let gram = GramSubset::new(share.gram, &cases);
    let factor = gram.factorise(max_rank, LowRank::<F>::rounding(), options.budget)?;
    if factor.remaining_trace() > 0.0 && max_rank < cases.len() {
        return Ok(false);
    }
    let pivots = factor.pivots().to_vec();
    drop(factor);
    // A kernel that is indefinite after all has no features, and is left to SMO.
    let Ok(features) = PivotFeatures::new(&gram, &pivots, options.budget) else {
        return Ok(true);
    };

    let select = |rows: &[usize]| Ok(points::select(features.values.view(), rows));
    let Some(answer) = proximal::solve(dual.renumbered(), &select, pivots.len(), options)? else {
        return Ok(true);
    };
    let mut moved = dual.clone();
    let everyone: Vec<_> = (0..dual.variables.len()).collect();
    smo::move_variables(&mut moved, &everyone, &answer.betas, share);
    if moved.objective() > dual.objective() {
        *dual = moved;
    }
    Ok(true)
}
