//! The readings of the training table: a survey first, and then its examples block by block.

use mercer_core::Observer;
use mercer_core::bottom_k::BottomK;
use mercer_estimator::Options;
use mercer_table::{
    BlankCells, Encoding, ExampleReader, Examples, Findings, Learning, Origin, Place, SAMPLE_ROWS,
    Sample, Source, Survey, TableError, TargetKind, TargetLook,
};
use serde::{Deserialize, Serialize};

use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::team::Team;

/// How the target looks on all the processes. Each reads only as far as could change the task.
pub(super) fn target_look(
    job: &Job,
    team: &impl Team,
    source: &mut Source,
) -> Result<TargetLook, AutoError> {
    let mut names = None;
    let mut look = TargetLook::default();
    let outcome = source.find_map(|block| {
        names.get_or_insert_with(|| {
            block
                .names()
                .iter()
                .map(|name| name.to_lowercase())
                .collect::<Vec<_>>()
        });
        look.merge(TargetLook::of(block, &job.columns)?);
        Ok(job.is_settled_by(&look).then_some(()))
    });
    unless_empty_shard(outcome, team)?;

    // An empty shard has no header, and so takes that of the others.
    let first_names = team.decide(names.clone(), |all| Ok(all.into_iter().flatten().next()))?;
    team.agree("columns", &names.or(first_names))?;
    team.decide(look, |looks| {
        let mut whole = TargetLook::default();
        for look in looks {
            whole.merge(look);
        }
        Ok(whole)
    })
}

/// `None` where one of several processes has an empty file, which is a shard with no rows.
fn unless_empty_shard<T>(
    outcome: Result<T, TableError>,
    team: &impl Team,
) -> Result<Option<T>, TableError> {
    match outcome {
        Err(TableError::Empty(_)) if team.processes() > 1 => Ok(None),
        other => other.map(Some),
    }
}

/// A training table that can be read more than once.
pub(super) struct Reading<'a> {
    pub(super) job: &'a Job,
    pub(super) options: &'a Options,
    pub(super) kind: TargetKind,
    pub(super) source: Source,
}

/// What all the processes know of the table after its survey.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Described {
    pub(super) targets: Vec<String>,
    pub(super) encoding: Encoding,
    /// The number of examples in all the shards.
    pub(super) rows: usize,
}

pub(super) struct Surveyed {
    pub(super) table: Described,
    /// `None` for an empty file.
    pub(super) shard: Option<Shard>,
}

/// What a process knows of its own rows.
pub(super) struct Shard {
    pub(super) rows: usize,
    pub(super) digest: u64,
    pub(super) sample: Sample,
}

impl Reading<'_> {
    /// The most distinct rows that medians, landmarks and σ are taken from.
    pub(super) fn sample_rows(&self) -> usize {
        match self.job.kernel.basis {
            BasisChoice::Nystroem(landmarks) => SAMPLE_ROWS.max(landmarks),
            _ => SAMPLE_ROWS,
        }
    }

    /// Surveys each process's rows, and learns the encoding of them all. The fit will hold at most
    /// `most_held` rows at once.
    pub(super) fn survey(
        &mut self,
        team: &impl Team,
        most_held: usize,
    ) -> Result<Surveyed, AutoError> {
        let Self {
            job, options, kind, ..
        } = *self;
        let sample_rows = self.sample_rows();
        let survey = Survey::of(
            &mut self.source,
            &job.columns,
            kind,
            sample_rows,
            job.seed,
            &options.observer,
        );
        let survey = unless_empty_shard(survey, team)?;

        let own_sample = survey
            .as_ref()
            .map_or(BottomK::new(sample_rows), |survey| survey.sample().clone());
        let shares = team.decide(own_sample, |samples| Ok(BottomK::pool(&samples)))?;
        let finished = survey
            .map(|survey| survey.finish(&shares[team.process()]))
            .transpose()?;
        let (findings, sample) = finished.unzip();
        let shard = findings
            .as_ref()
            .zip(sample)
            .map(|(findings, sample)| Shard {
                rows: findings.rows,
                digest: findings.digest,
                sample,
            });

        let table = team.decide(findings, |shards| self.describe(shards, most_held))?;
        options.observer.emit(AutoEvent::Read {
            rows: table.rows,
            features: table.encoding.feature_names().len(),
        });
        Ok(Surveyed { table, shard })
    }

    /// Whether the processes have different rows.
    pub(super) fn is_sharded(&mut self, team: &impl Team) -> Result<bool, AutoError> {
        if team.processes() == 1 {
            return Ok(false);
        }
        let Self { job, kind, .. } = *self;
        let sample_rows = self.sample_rows();
        let survey = Survey::of(
            &mut self.source,
            &job.columns,
            kind,
            sample_rows,
            job.seed,
            &Observer::default(),
        );
        let sample = unless_empty_shard(survey, team)?.map(|survey| survey.sample().clone());
        team.decide(sample, |samples| {
            Ok(samples.iter().any(|sample| *sample != samples[0]))
        })
    }

    fn describe(
        &self,
        shards: Vec<Option<Findings>>,
        most_held: usize,
    ) -> Result<Described, AutoError> {
        let observer = &self.options.observer;
        let findings =
            merged(shards)?.ok_or_else(|| TableError::Empty(self.source.name().into()))?;
        findings
            .left_out
            .report(findings.rows, &findings.table, &findings.targets, observer)?;
        let learning = Learning {
            scale: self.job.columns.scale,
            origin: if self.job.no_intercept {
                Origin::Zero
            } else {
                Origin::Mean
            },
            blank_cells: BlankCells::Flagged,
            held_rows: findings.rows.min(most_held),
            budget: self.options.budget,
        };
        Ok(Described {
            encoding: learning.learn(&findings, observer)?,
            targets: findings.targets,
            rows: findings.rows,
        })
    }

    /// Reads the table again, and calls `work` on the examples of each block. It should have `rows`.
    pub(super) fn for_each_block(
        &mut self,
        stage: &'static str,
        rows: usize,
        mut work: impl FnMut(Examples) -> Result<(), AutoError> + Send,
    ) -> Result<(), AutoError> {
        let Self {
            job, options, kind, ..
        } = *self;
        let changed = AutoError::Changed(self.source.name().into());
        let mut done = 0;
        self.source
            .for_each_block(|block| -> Result<(), AutoError> {
                let examples = ExampleReader::new(&block, &job.columns, kind)?.read(&block)?;
                done += examples.rows.len();
                if done <= rows {
                    work(examples)?;
                }
                Ok(options.observer.report(stage, done, Some(rows))?)
            })?;
        if done != rows {
            return Err(changed);
        }
        Ok(())
    }

    /// Finds an example in the file by reading it once more, which only an error needs.
    pub(super) fn place_of(&mut self, mut example: usize) -> Option<Place> {
        let Self { job, kind, .. } = *self;
        let found = self.source.find_map(|block| {
            let rows = ExampleReader::new(block, &job.columns, kind)?
                .read(block)?
                .rows;
            let place = rows.place(example);
            example = example.saturating_sub(rows.len());
            Ok(place)
        });
        found.ok().flatten()
    }
}

/// The findings of all the shards, unless two of them are the same.
fn merged(shards: Vec<Option<Findings>>) -> Result<Option<Findings>, AutoError> {
    let mut digests: Vec<Option<u64>> = Vec::new();
    let mut whole: Option<Findings> = None;
    for (process, shard) in shards.into_iter().enumerate() {
        let digest = shard
            .as_ref()
            .filter(|shard| shard.rows > 0)
            .map(|shard| shard.digest);
        if let Some(twin) = digests
            .iter()
            .position(|other| digest.is_some() && *other == digest)
        {
            return Err(AutoError::SameShard(twin, process));
        }
        digests.push(digest);
        match (&mut whole, shard) {
            (Some(whole), Some(shard)) => whole.merge(shard, process),
            (None, shard) => whole = shard,
            (Some(_), None) => {}
        }
    }
    Ok(whole)
}
