//! Which variables SMO works on next.
//!
//! The worst violators of the KKT conditions lie far apart, and mend the broad shape of the function. Its
//! fine detail needs large βs that nearly cancel, and only neighbours can move that far together.

use mercer_kernels::Real;

use crate::dual::Dual;
use crate::kernel_rows::{Share, Term};

/// The usual size of a working set.
pub(crate) const SET_SIZE: usize = 512;
/// Up to this many variables, a full set's own Gram matrix costs more than the rounds that it saves.
const FEW_VARIABLES: usize = 4000;
/// With more than this many, updating their gradients is so dear that a neighbourhood is twice as large.
const MANY_VARIABLES: usize = 8000;
/// A variable may yet move if its bound holds it by less than this share of the gap.
const DOUBT: f64 = 0.1;
/// A multiplier that scatters consecutive numbers: 2³² over the golden ratio.
const SCATTER: u32 = 0x9e37_79b9;

/// The variables that are free, or break the KKT conditions, or nearly do.
pub(crate) fn unsettled(dual: &Dual, gap: f64) -> Vec<usize> {
    let intercept = dual.intercept();
    let is_unsettled = |&t: &usize| dual.variables[t].violation(intercept) > -DOUBT * gap;
    (0..dual.variables.len()).filter(is_unsettled).collect()
}

/// The worst violator, and the [`unsettled`] variables whose cases are nearest to its own.
pub(crate) fn neighborhood<F: Real>(dual: &Dual, share: &mut Share<F>, gap: f64) -> Vec<usize> {
    let intercept = dual.intercept();
    let mut members = unsettled(dual, gap);
    let size = if dual.variables.len() > MANY_VARIABLES {
        2 * SET_SIZE
    } else {
        SET_SIZE
    };
    if members.len() <= size {
        return members;
    }
    let violation = |&t: &usize| dual.variables[t].violation(intercept);
    let worst = members
        .iter()
        .max_by(|a, b| violation(a).total_cmp(&violation(b)));
    let case = dual.variables[*worst.expect("there are many")].case;

    let likeness = share.sum_rows(&[Term { case, amount: 1.0 }]);
    let likeness_of = |t: usize| likeness[dual.variables[t].case];
    members.select_nth_unstable_by(size, |&a, &b| likeness_of(b).total_cmp(&likeness_of(a)));
    members.truncate(size);
    members
}

/// Variables to join those that are `kept`: half of them the keenest to rise, and half to fall.
pub(crate) fn worst_violators(dual: &Dual, kept: &[usize]) -> Vec<usize> {
    let count = dual.variables.len();
    let mut is_taken = vec![false; count];
    for &t in kept {
        is_taken[t] = true;
    }
    if count <= SET_SIZE {
        return (0..count).filter(|&t| !is_taken[t]).collect();
    }

    let quota = if count <= FEW_VARIABLES {
        SET_SIZE / 8
    } else {
        SET_SIZE / 4
    };
    let mut chosen = keenest(dual, Direction::Up, quota, &is_taken);
    for &t in &chosen {
        is_taken[t] = true;
    }
    chosen.extend(keenest(dual, Direction::Down, quota, &is_taken));
    chosen
}

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
}

struct Candidate {
    number: usize,
    /// The rate at which the objective would fall if the variable moved.
    cost: f64,
    /// Scatters ties, since neighbouring cases are often alike.
    tie_break: u32,
}

/// The `quota` variables that gain most by moving in a direction, of those that can.
fn keenest(dual: &Dual, direction: Direction, quota: usize, is_taken: &[bool]) -> Vec<usize> {
    let mut candidates = Vec::new();
    for (number, variable) in dual.variables.iter().enumerate() {
        let cost = match direction {
            _ if is_taken[number] => continue,
            Direction::Up if variable.can_rise() => -variable.gradient,
            Direction::Down if variable.can_fall() => variable.gradient,
            _ => continue,
        };
        candidates.push(Candidate {
            number,
            cost,
            tie_break: (number as u32).wrapping_mul(SCATTER),
        });
    }
    if candidates.len() > quota {
        candidates.select_nth_unstable_by(quota, |a, b| {
            a.cost
                .total_cmp(&b.cost)
                .then(a.tie_break.cmp(&b.tie_break))
        });
        candidates.truncate(quota);
    }
    candidates
        .iter()
        .map(|candidate| candidate.number)
        .collect()
}
