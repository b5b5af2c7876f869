//! Schemes that are given a label for each row.

use std::hash::Hash;

use mercer_core::CoreError;
use mercer_core::dataset::{check_length, number_labels};

use super::plan::{Draw, KeepsRecords, Plan, Population, Scheme, Unit};
use crate::error::InputError;
use crate::random::uniform;
use crate::sample::Sample;

/// Draws rows with replacement within each stratum, so that every stratum keeps its size and no
/// class can go missing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stratified(Labels);

impl Stratified {
    /// Takes a label for each row, such as a classifier's targets. Equal labels make a stratum.
    pub fn by(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Self(Labels::new(labels))
    }
}

impl KeepsRecords for Stratified {}

impl<D: Sample> Scheme<D> for Stratified {
    fn plan<'a>(&'a self, _: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        let labels = self.0.among(population)?;
        let strata = labels.rows_by_label();
        CoreError::require(
            strata.len() < population.rows.len(),
            "the number of strata",
            strata.len() as f64,
            "below the number of rows",
        )?;

        let plan = Plan::new(move |generator| {
            let mut drawn = Vec::new();
            for rows in &strata {
                let places = uniform(rows.len(), rows.len(), generator);
                drawn.extend(places.into_iter().map(|place| rows[place]));
            }
            Draw::Rows(drawn)
        });
        let stratum_of_row = labels.numbers.into_iter().enumerate();
        Ok(plan.with_jackknife(stratum_of_row.map(|(number, stratum)| Unit { stratum, number })))
    }
}

/// Draws whole groups with replacement, for rows that are dependent within a patient, a school or a
/// day. It is also known as the cluster bootstrap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Groups(Labels);

impl Groups {
    /// Takes a label for each row. Equal labels make a group.
    pub fn by(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Self(Labels::new(labels))
    }
}

impl KeepsRecords for Groups {}

impl<D: Sample> Scheme<D> for Groups {
    fn plan<'a>(&'a self, _: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        let labels = self.0.among(population)?;
        let groups = labels.rows_by_label();
        CoreError::require(
            groups.len() > 1,
            "the number of groups",
            groups.len() as f64,
            "at least 2",
        )?;

        let plan = Plan::new(move |generator| {
            let mut drawn = Vec::new();
            for group in uniform(groups.len(), groups.len(), generator) {
                drawn.extend_from_slice(&groups[group]);
            }
            Draw::Rows(drawn)
        });
        let group_of_row = labels.numbers.into_iter();
        Ok(plan.with_jackknife(group_of_row.map(|number| Unit { stratum: 0, number })))
    }
}

/// The label of each row as a number. Labels are numbered from 0 in order of first appearance.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Labels {
    numbers: Vec<usize>,
}

impl Labels {
    fn new(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Self {
            numbers: number_labels(labels),
        }
    }

    /// The labels of the population's rows alone, numbered afresh.
    fn among(&self, population: &Population) -> Result<Self, CoreError> {
        check_length(population.given, "labels in the scheme", self.numbers.len())?;
        Ok(Self::new(
            population.rows.iter().map(|&row| self.numbers[row]),
        ))
    }

    /// For each label, the rows that have it.
    fn rows_by_label(&self) -> Vec<Vec<usize>> {
        let label_count = self.numbers.iter().max().map_or(0, |last| last + 1);
        let mut rows = vec![Vec::new(); label_count];
        for (row, &label) in self.numbers.iter().enumerate() {
            rows[label].push(row);
        }
        rows
    }
}
