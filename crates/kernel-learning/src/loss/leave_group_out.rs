//! The squared error of a ridge at each group of rows, when the whole group is left out.
//!
//! With A the inverse of the Gram matrix plus the noise, and α = Ay, the errors at a group G are
//! r = (A_GG)⁻¹ α_G. Source: An, Liu and Venkatesh (2007), *Fast Cross-Validation Algorithms for Least
//! Squares Support Vector Machine and Kernel Ridge Regression*.

use std::collections::BTreeMap;

use mercer_kernels::{Budget, LinalgError, Real, points};
use mercer_linalg::{product, solve_indefinite};
use ndarray::{Array2, Axis};

use super::batch::{Batch, Derivative, Loss, Order, SumOfSquares};
use super::ridge::Inverted;
use crate::sites::Sites;

/// The likelihood of normal errors of the size that leaving each group out gives. `groups` has the group
/// of each site.
pub(super) fn loss<F: Real>(
    sites: &Sites<F>,
    groups: &[usize],
    batch: Batch,
    inverted: &Inverted<F>,
    squared_amplitude: f64,
    order: Order,
    budget: Budget,
) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
    let inverse = inverted
        .inverse
        .as_ref()
        .expect("groups need the whole inverse");
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (place, &site) in batch.sites.iter().enumerate() {
        members.entry(groups[site]).or_default().push(place);
    }

    let mut squares = SumOfSquares {
        sum: 0.0,
        terms: 0.0,
    };
    let mut by_coefficients = Array2::zeros(inverted.coefficients.dim());
    // HA, where H is the derivative by the blocks of A, with its sign changed.
    let mut pulled = budget.zeros::<F>(inverse.nrows(), inverse.ncols())?;
    for places in members.values() {
        let rows = points::select(inverse.view(), places);
        let block = rows.select(Axis(1), places).mapv(F::widen);
        let errors = solve_indefinite(
            block.clone(),
            points::select(inverted.coefficients.view(), places),
            budget,
        )?;

        let mut by_errors = Array2::zeros(errors.dim());
        for (member, &place) in places.iter().enumerate() {
            for observation in sites.observations(batch.sites[place]) {
                let weight = observation.weight / sites.mean_weight;
                let own = &observation.deviations + &errors.row(member);
                squares.sum += weight * own.dot(&own);
                squares.terms += own.len() as f64;
                by_errors.row_mut(member).scaled_add(2.0 * weight, &own);
            }
        }
        if order == Order::Value {
            continue;
        }

        let slopes = solve_indefinite(block, by_errors, budget)?;
        let outer = product(slopes.view(), errors.t());
        let by_block = (&outer + &outer.t()).mapv(|slope| F::cast(slope / 2.0));
        let own_rows = product(by_block.view(), rows.view());
        for (member, &place) in places.iter().enumerate() {
            by_coefficients.row_mut(place).assign(&slopes.row(member));
            pulled.row_mut(place).assign(&own_rows.row(member));
        }
    }

    let loss = Loss::of_errors(&squares, batch, squared_amplitude);
    if order == Order::Value {
        return Ok((loss, None));
    }
    let mut weights = product(inverse.view(), pulled.view());
    inverted.subtract_through_coefficients(&mut weights, &by_coefficients);
    let derivative = Derivative {
        weights,
        factor: 0.5 / loss.variance,
        by_lambda: 0.0,
    };
    Ok((loss, Some(derivative)))
}
