//! How a fit's bootstrap draws its rows.

use mercer_bootstrap::{
    Blocks, Groups, InputError, KeepsRecords, Plan, Population, Rows, Sample, Scheme, Stratified,
};
use mercer_core::Observer;

use super::calibration::Calibrating;
use super::targets::{Targets, Training};
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;

#[derive(Clone)]
pub(super) enum AnyScheme {
    Rows,
    /// Each resample has as many rows of each class as the table.
    Stratified(Stratified),
    Groups(Groups),
    Blocks(Blocks),
}

impl AnyScheme {
    /// The scheme that suits the rows. The blocks of a series suit the errors that `calibrating` has.
    pub(super) fn new(
        job: &Job,
        training: &Training,
        calibrating: Option<&Calibrating>,
        observer: &Observer,
    ) -> Result<Self, AutoError> {
        Ok(match (&training.dependence, &training.targets) {
            (Dependence::Independent, Targets::Quantities(_)) => Self::Rows,
            (Dependence::Independent, Targets::Labels(labels)) => {
                Self::Stratified(Stratified::by(labels))
            }
            (Dependence::Groups(groups), _) => Self::Groups(Groups::by(groups)),
            (Dependence::Time(times), _) => {
                let length = match job.block {
                    Some(length) => length,
                    None => {
                        let length = block_length(calibrating, times.len())?;
                        observer.emit(AutoEvent::BlockLength(length));
                        length
                    }
                };
                Self::Blocks(Blocks::stationary(length))
            }
        })
    }
}

/// The best length grows as the cube root of the `rows`, of which only some were held out.
fn block_length(calibrating: Option<&Calibrating>, rows: usize) -> Result<usize, AutoError> {
    let unknown = AutoError::unsuited(
        "no rows could be held out to choose the length of the blocks; give `block`",
    );
    let errors = calibrating.ok_or(unknown)?.errors_in_order();
    let growth = (rows as f64 / errors.len() as f64).cbrt();
    let length = (Blocks::suited_to(&errors)?.length() as f64 * growth) as usize;
    Ok(length.min(rows / 3).max(1))
}

impl KeepsRecords for AnyScheme {}

impl<D: Sample> Scheme<D> for AnyScheme {
    fn plan<'a>(&'a self, data: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        match self {
            Self::Rows => Rows.plan(data, population),
            Self::Stratified(scheme) => scheme.plan(data, population),
            Self::Groups(scheme) => scheme.plan(data, population),
            Self::Blocks(scheme) => scheme.plan(data, population),
        }
    }
}
