//! Monomials as the functions of a model.

use std::ops::Range;

use mercer_linalg::{Real, simd};
use ndarray::{Array1, ArrayView2, ArrayViewMut2, Axis, s};

use crate::basis::fitted::{Features, FittedBasis, Form};
use crate::error::{KernelError, require_sound};
use crate::monomials::{HIGHEST_DEGREE, Monomials};

impl<F: Real> Monomials<F> {
    /// Whether each of these functions is the column of its own number less the origin, as under a
    /// linear kernel.
    fn are_columns(&self, mut functions: Range<usize>) -> bool {
        let is_column = |number: usize| {
            self.terms[number].weight == 1.0 && self.terms[number].powers == [(number, 1)]
        };
        !self.is_damped && self.scale == F::one() && functions.all(is_column)
    }

    /// Overwrites `out` with some `columns` of `x`, less the origin.
    fn copy_columns(&self, x: ArrayView2<F>, columns: Range<usize>, mut out: ArrayViewMut2<F>) {
        let origin = self.origin.slice(s![columns.clone()]).to_vec();
        let x = x.slice_move(s![.., columns]);
        simd::widest(
            #[inline(always)]
            || {
                let subtract = |((out, &x), &origin): ((&mut F, &F), &F)| *out = x - origin;
                for (point, mut out) in x.outer_iter().zip(out.outer_iter_mut()) {
                    match (point.to_slice(), out.as_slice_mut()) {
                        (Some(point), Some(out)) => {
                            out.iter_mut().zip(point).zip(&origin).for_each(subtract)
                        }
                        _ => out.iter_mut().zip(point).zip(&origin).for_each(subtract),
                    }
                }
            },
        );
    }
}

impl<F: Real> FittedBasis<F> for Monomials<F> {
    fn columns(&self) -> usize {
        self.origin.len()
    }

    fn size(&self) -> usize {
        self.terms.len()
    }

    fn block(&self, x: ArrayView2<F>, functions: Range<usize>, mut out: ArrayViewMut2<F>) {
        if self.are_columns(functions.clone()) {
            return self.copy_columns(x, functions, out);
        }

        // In f64 and a column to a row, so that each factor is one pass over contiguous values.
        let scaled = (&x - &self.origin) * self.scale;
        let u = scaled.t().as_standard_layout().mapv(F::widen);
        let damping = if self.is_damped {
            u.map_axis(Axis(0), |point| (-point.dot(&point) / 2.0).exp())
        } else {
            Array1::ones(x.nrows())
        };

        let mut values = damping.clone();
        for (term, mut out) in self.terms[functions].iter().zip(out.columns_mut()) {
            values.zip_mut_with(&damping, |value, damping| *value = term.weight * damping);
            for &(column, power) in &term.powers {
                for _ in 0..power {
                    values *= &u.row(column);
                }
            }
            out.zip_mut_with(&values, |out, &value| *out = F::cast(value));
        }
    }

    fn form(&self) -> Result<Form<'_, F>, KernelError> {
        Ok(Form::Primal(Features::new(self)))
    }

    fn check(&self) -> Result<(), KernelError> {
        require_sound(
            self.columns() > 0 && self.size() > 0,
            "it has no columns or no monomials",
        )?;
        let mut powers = self.terms.iter().flat_map(|term| &term.powers);
        let are_in_range =
            powers.all(|&(column, power)| column < self.columns() && power <= HIGHEST_DEGREE);
        require_sound(are_in_range, "a monomial is out of range")
    }

    fn check_values(&self) -> Result<(), KernelError> {
        let is_sound = self.scale > F::zero()
            && self.scale.is_finite()
            && self.origin.iter().all(|value| value.is_finite())
            && self
                .terms
                .iter()
                .all(|term| term.weight >= 0.0 && term.weight.is_finite());
        require_sound(is_sound, "a monomial is out of range")
    }
}
