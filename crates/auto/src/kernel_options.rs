//! What a job says of its kernel, and the kernels that this leaves open.

use std::ops::RangeInclusive;

use mercer_core::CoreError;
use mercer_kernels::{AnyKernel, Kernel, KernelError};
use serde::{Deserialize, Serialize};

use crate::basis::BasisChoice;
use crate::kernel::KernelKind;

/// The degrees that are tried where none is given.
const DEGREES: RangeInclusive<u32> = 1..=5;

/// What is said of the kernel. Whatever is left out is tuned or, with no target, has a default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelOptions {
    /// The family of the kernel. The default is RBF.
    pub kind: Option<KernelKind>,
    /// The bandwidth σ, in the units of the encoded columns.
    pub sigma: Option<f64>,
    /// The degree of a polynomial kernel.
    pub degree: Option<u32>,
    /// How the kernel is represented.
    pub basis: BasisChoice,
}

impl KernelOptions {
    pub(crate) fn family(&self) -> KernelKind {
        self.kind.unwrap_or_default()
    }

    /// Whether the kernel has a bandwidth that was not given.
    pub(crate) fn leaves_sigma_open(&self) -> bool {
        self.sigma.is_none() && self.family().has_bandwidth()
    }

    /// Refuses options that the kernel would ignore, or that are out of range.
    pub(crate) fn check(&self) -> Result<(), KernelError> {
        let has_bandwidth = self.family().has_bandwidth();
        let has_spectrum = has_bandwidth && self.family() != KernelKind::RbfLinear;
        let refusal = if self.degree.is_some() && self.family() != KernelKind::Polynomial {
            "`degree` applies only to `kernel` polynomial"
        } else if self.sigma.is_some() && !has_bandwidth {
            "`sigma` applies only to `kernel` rbf, rbf-linear, laplacian and the matern kernels"
        } else if matches!(self.basis, BasisChoice::Fourier(_)) && !has_spectrum {
            "`basis` fourier applies only to `kernel` rbf, laplacian and the matern kernels"
        } else {
            return Kernel::<f64>::check(&self.candidates()[0]);
        };
        Err(CoreError::Unsuited(refusal).into())
    }

    /// The kernels that the options leave open, the simplest first. There is at least one, and a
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
