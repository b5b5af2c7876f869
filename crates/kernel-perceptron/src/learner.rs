//! The perceptron's rule. Rows are taken a block at a time, so that the kernel runs in tiles, but
//! each row still sees every update before it.

use std::collections::HashMap;

use mercer_core::CoreError;
use mercer_core::dataset::check_outputs;
use mercer_estimator::budget::matrix_bytes;
use mercer_kernels::Features;
use mercer_kernels::{Budget, Form, KernelError, Real};
use mercer_linalg::add_product;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, stack};

use crate::function::Similarity;
use crate::predictor::Predictor;
use crate::state::{BLOCK_ROWS, Mistake, State};

/// A [`State`] while it learns.
pub(crate) struct Learner<'a, F> {
    state: &'a mut State<F>,
    similarity: Similarity<'a, F>,
    /// The place in the support of each record, by its [`key`].
    places: HashMap<Vec<u64>, usize>,
}

/// A support vector that had to make room for another.
struct Evicted<F> {
    record: Array1<F>,
    place: usize,
    /// Its coefficients in the last function.
    last: Array1<f64>,
    /// Its coefficients in the stamped function.
    stamped: Array1<f64>,
}

/// A change in the last function, as coefficients on some records.
struct Change<F> {
    records: Array2<F>,
    coefficients: Array2<f64>,
}

impl<'a, F: Real> Learner<'a, F> {
    /// Gets ready to learn from so many `rows`, in blocks that take at most half of the budget.
    pub(crate) fn new(
        state: &'a mut State<F>,
        form: Form<'a, F>,
        rows: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let features = match form {
            Form::Primal(features) if features.as_sparse().is_none() => features.size(),
            _ => 0,
        };
        // A block has its own Gram matrix, two copies of its features, and a few values for each problem.
        let width = 2 * features + 4 * state.last.intercept.len();
        let needed = |block_rows: usize| {
            let held = block_rows.min(rows);
            matrix_bytes::<f64>(2 * held, held + width)
        };
        let mut block_rows = BLOCK_ROWS;
        while block_rows > 1 && budget.allow(needed(block_rows)).is_err() {
            block_rows /= 2;
        }
        budget.allow(needed(block_rows))?;

        let records = state.support.iter().flat_map(Array2::outer_iter);
        let places = records.map(key).zip(0..).collect();
        Ok(Self {
            state,
            similarity: Similarity {
                form,
                block_rows,
                budget,
            },
            places,
        })
    }

    /// The most rows that [`learn`](Self::learn) should be given at a time.
    pub(crate) fn block_rows(&self) -> usize {
        self.similarity.block_rows
    }

    /// Learns from a block, and returns the number of its rows that were mistaken.
    ///
    /// `steps` has wy for each row and problem. An error names a row of the block.
    pub(crate) fn learn(
        &mut self,
        x: ArrayView2<F>,
        steps: &Array2<f64>,
    ) -> Result<usize, KernelError> {
        if let (Form::Primal(features), None) = (self.similarity.form, &self.state.support)
            && features.as_sparse().is_none()
        {
            return self.learn_on_features(features, x, steps);
        }
        let support = self.state.support.as_ref();
        let mut margins = self.similarity.evaluate(&self.state.last, support, x)?;
        let gram = self.similarity.between(x, x)?;
        check_outputs(gram.view())?;

        let start = self.state.time;
        let mut updates = Array2::zeros(steps.dim());
        let mut mistaken = 0;
        for (i, steps) in steps.outer_iter().enumerate() {
            let update = Zip::from(steps)
                .and(margins.row(i))
                .map_collect(|&step, &margin| {
                    let is_wrong = step.signum() * margin <= 0.0;
                    if is_wrong { step } else { 0.0 }
                });
            if update.iter().any(|&step| step != 0.0) {
                mistaken += 1;
                updates.row_mut(i).assign(&update);
                let effect = (&gram.row(i) + self.bias()).insert_axis(Axis(1));
                let update_row = update.view().insert_axis(Axis(0));
                add_product(margins.view_mut(), 1.0, effect.view(), update_row);

                self.update_intercepts(update.view());
                if let Some(evicted) = self.update_support(x.row(i), gram[[i, i]], update.view()) {
                    let change = self.merge(evicted).map_err(|error| error.map_row(|_| i))?;
                    let effects = self.similarity.between(x, change.records.view())?;
                    add_product(
                        margins.view_mut(),
                        1.0,
                        effects.view(),
                        change.coefficients.view(),
                    );
                }
            }
            self.state.time = self.state.time.saturating_add(1);
        }
        self.update_weights(x, updates, start)?;

        // The state may take the half of the budget that the blocks leave.
        self.similarity.budget.allow(2 * self.state.bytes())?;
        Ok(mistaken)
    }

    /// With a weight for each dense feature, a row's margin is one inner product, which is cheaper than the
    /// block's Gram matrix.
    fn learn_on_features(
        &mut self,
        features: Features<F>,
        x: ArrayView2<F>,
        steps: &Array2<f64>,
    ) -> Result<usize, KernelError> {
        let rows = features.to_dense::<f64>(x, self.similarity.budget)?;
        let bias = self.bias();
        let state = &mut *self.state;
        let mut is_mistaken = vec![false; x.nrows()];
        for (problem, steps) in steps.columns().into_iter().enumerate() {
            let mut last = state.last.coefficients.column(problem).to_owned();
            let mut stamped = state.stamped.coefficients.column(problem).to_owned();
            for (i, (row, &step)) in rows.outer_iter().zip(steps).enumerate() {
                let margin = row.dot(&last) + state.last.intercept[problem];
                let is_wrong = step != 0.0 && step.signum() * margin <= 0.0;
                if !margin.is_finite() || (is_wrong && !row.dot(&row).is_finite()) {
                    return Err(CoreError::Overflow { row: i }.into());
                }
                if is_wrong {
                    let time = state.time.saturating_add(i as u64) as f64;
                    is_mistaken[i] = true;
                    last.scaled_add(step, &row);
                    stamped.scaled_add(time * step, &row);
                    state.last.intercept[problem] += bias * step;
                    state.stamped.intercept[problem] += bias * time * step;
                }
            }
            state.last.coefficients.column_mut(problem).assign(&last);
            state
                .stamped
                .coefficients
                .column_mut(problem)
                .assign(&stamped);
        }
        state.time = state.time.saturating_add(x.nrows() as u64);
        self.similarity.budget.allow(2 * state.bytes())?;
        Ok(is_mistaken
            .into_iter()
            .filter(|&is_mistaken| is_mistaken)
            .count())
    }

    /// The value of the constant feature whose weight is the intercept.
    fn bias(&self) -> f64 {
        if self.state.has_intercept { 1.0 } else { 0.0 }
    }

    fn update_intercepts(&mut self, update: ArrayView1<f64>) {
        let bias = self.bias();
        let state = &mut *self.state;
        state.last.intercept.scaled_add(bias, &update);
        state
            .stamped
            .intercept
            .scaled_add(bias * state.time as f64, &update);
    }

    /// Adds a block's updates to the weights of the features, if the state holds weights. The
    /// block's first row was seen at the time `start`.
    fn update_weights(
        &mut self,
        x: ArrayView2<F>,
        updates: Array2<f64>,
        start: u64,
    ) -> Result<(), KernelError> {
        let state = &mut *self.state;
        if let (Form::Primal(features), None) = (self.similarity.form, &state.support) {
            let time_of = |(i, _)| start.saturating_add(i as u64) as f64;
            let stamped = &updates * Array2::from_shape_fn((x.nrows(), 1), time_of);
            let both = [
                (updates.view(), &mut state.last.coefficients),
                (stamped.view(), &mut state.stamped.coefficients),
            ];
            self.similarity.add_features(features, x, both)?;
        }
        Ok(())
    }

    /// Adds an update to the support, if the state has one. Returns what had to make room for the
    /// record, whose k(x, x) is `norm`.
    fn update_support(
        &mut self,
        record: ArrayView1<F>,
        norm: f64,
        update: ArrayView1<f64>,
    ) -> Option<Evicted<F>> {
        let bias = self.bias();
        let state = &mut *self.state;
        let support = state.support.as_mut()?;
        let has_room = state.max_support.is_none_or(|most| support.nrows() < most);

        let mut evicted = None;
        let place = match self.places.get(&key(record)) {
            Some(&place) => place,
            None if has_room => {
                support.push_row(record).expect("the widths agree");
                state.last.push_row();
                state.stamped.push_row();
                state.norms.push(norm);
                support.nrows() - 1
            }
            None => {
                let place = state.oldest;
                evicted = Some(Evicted {
                    record: support.row(place).to_owned(),
                    place,
                    last: state.last.take_row(place),
                    stamped: state.stamped.take_row(place),
                });
                self.places.remove(&key(support.row(place)));
                support.row_mut(place).assign(&record);
                state.norms[place] = norm;
                state.oldest = (place + 1) % support.nrows();
                place
            }
        };
        self.places.insert(key(record), place);

        let time = state.time;
        state
            .last
            .coefficients
            .row_mut(place)
            .scaled_add(1.0, &update);
        state
            .stamped
            .coefficients
            .row_mut(place)
            .scaled_add(time as f64, &update);
        if state.predictor == Predictor::Voted {
            for (problem, &step) in update.iter().enumerate() {
                if step != 0.0 {
                    state.mistakes.push(Mistake {
                        support: place,
                        problem,
                        step,
                        bias: bias * step,
                        time,
                    });
                }
            }
        }
        evicted
    }

    /// Projects an evicted support vector onto its heir, which is the one that keeps most of it.
    fn merge(&mut self, evicted: Evicted<F>) -> Result<Change<F>, KernelError> {
        let state = &mut *self.state;
        let support = state
            .support
            .as_ref()
            .expect("a vector was evicted from it");
        let record = evicted.record.view().insert_axis(Axis(0));
        let overlaps = self
            .similarity
            .between(record, support.view())?
            .remove_axis(Axis(0));

        let projection_on = |j: usize| {
            let norm = state.norms[j];
            if norm > 0.0 { overlaps[j] / norm } else { 0.0 }
        };
        let kept_by = |j: usize| projection_on(j) * overlaps[j];
        let heir = (0..overlaps.len())
            .max_by(|&a, &b| kept_by(a).total_cmp(&kept_by(b)))
            .unwrap_or(0);
        let share = projection_on(heir);

        state
            .last
            .coefficients
            .row_mut(heir)
            .scaled_add(share, &evicted.last);
        state
            .stamped
            .coefficients
            .row_mut(heir)
            .scaled_add(share, &evicted.stamped);
        for mistake in &mut state.mistakes {
            // The newest mistakes at that place belong to the record that took it.
            if mistake.support == evicted.place && mistake.time < state.time {
                mistake.support = heir;
                mistake.step *= share;
            }
        }
        Ok(Change {
            records: stack![Axis(0), evicted.record, support.row(heir)],
            coefficients: stack![Axis(0), -&evicted.last, &evicted.last * share],
        })
    }
}

/// A record in a form that can be hashed.
fn key<F: Real>(record: ArrayView1<F>) -> Vec<u64> {
    record.iter().map(|value| value.widen().to_bits()).collect()
}
