//! What a job says of its kernel, and the kernels that this leaves open.

use std::ops::RangeInclusive;

use mercer_core::CoreError;
use mercer_kernels::{AnyKernel, Expression, Kernel, KernelError};
use serde::{Deserialize, Serialize};

use crate::basis::BasisChoice;
use crate::kernel::{KernelChoice, KernelKind};

/// The degrees that are tried where none is given.
const DEGREES: RangeInclusive<u32> = 1..=5;

/// What is said of the kernel. Whatever is left out is tuned or, with no target, has a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelOptions {
    /// The family of the kernel. The default is RBF.
    pub kind: Option<KernelKind>,
    /// The bandwidth σ, in the units of the encoded columns.
    pub sigma: Option<f64>,
    /// The degree of a polynomial kernel.
    pub degree: Option<u32>,
    /// How the kernel is represented.
    pub basis: BasisChoice,
    /// The kernel as an expression, in place of the family, the bandwidth and the degree.
    /// [`KernelChoice`] says how it is read.
    #[serde(default)]
    pub expression: Option<Expression>,
}

impl KernelOptions {
    /// Sets the family or the expression, and clears the other.
    pub fn set_kernel(&mut self, kernel: impl Into<KernelChoice>) {
        self.kind = None;
        self.expression = None;
        match kernel.into() {
            KernelChoice::Family(kind) => self.kind = Some(kind),
            KernelChoice::Expression(expression) => self.expression = Some(expression),
        }
    }

    /// Whether nothing is said of the kernel itself.
    pub(crate) fn is_unnamed(&self) -> bool {
        self.kind.is_none() && self.expression.is_none() && self.sigma.is_none()
    }

    pub(crate) fn family(&self) -> KernelKind {
        self.kind.unwrap_or_default()
    }

    /// Whether the kernel is a family with a bandwidth that was not given.
    pub(crate) fn leaves_sigma_open(&self) -> bool {
        self.expression.is_none() && self.sigma.is_none() && self.family().has_bandwidth()
    }

    /// Refuses options that the kernel would ignore, or that are out of range.
    pub(crate) fn check(&self) -> Result<(), KernelError> {
        let has_bandwidth = self.family().has_bandwidth();
        let has_family_options =
            self.kind.is_some() || self.sigma.is_some() || self.degree.is_some();
        let refusal = if self.expression.is_some() && has_family_options {
            "`sigma` and `degree` go with a `kernel` that is only named; in an expression, write rbf(2) or polynomial(3)"
        } else if self.degree.is_some() && self.family() != KernelKind::Polynomial {
            "`degree` applies only to `kernel` polynomial"
        } else if self.sigma.is_some() && !has_bandwidth {
            "`sigma` applies only to `kernel` rbf, laplacian and the matern kernels"
        } else if matches!(self.basis, BasisChoice::Fourier(_)) && !has_bandwidth {
            "`basis` fourier applies only to `kernel` rbf, laplacian and the matern kernels"
        } else {
            return Kernel::<f64>::check(&self.candidates()[0]);
        };
        Err(CoreError::Unsuited(refusal).into())
    }

    /// The kernels of the family that the options leave open, the simplest first. There is at least one, and a
    /// bandwidth that is still to be tuned is 1.
    pub(crate) fn candidates(&self) -> Vec<AnyKernel> {
        let degrees = match (self.family(), self.degree) {
            (KernelKind::Polynomial, None) => DEGREES,
            (_, degree) => degree.unwrap_or(1)..=degree.unwrap_or(1),
        };
        degrees
            .map(|degree| self.family().kernel(self.sigma.unwrap_or(1.0), degree))
            .collect()
    }
}
