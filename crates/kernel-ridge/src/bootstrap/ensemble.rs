//! The compact form in which a bootstrap holds its ridge models.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::sync::Arc;

use linfa::dataset::TargetDim;
use mercer_bootstrap::{Bootstrap, Ensemble, InputError, PredictEnsemble};
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_kernels::{Basis, Exact, FittedBasis, Real};
use ndarray::{Array, Array1, Array2, ArrayView1, ArrayView2, Dimension, Ix1, Ix2, Slice, s};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::arrays::{is_near, leading_shape};
use crate::model::{KernelRidge, suits_dimension};
use crate::solution::Solution;

const MISMATCHED: CoreError = CoreError::Damaged("its coefficients do not match its replicates");

/// A bootstrapped ridge regression, which is what `Bootstrap::params(ridge).fit(&data)` returns.
pub type RidgeBootstrap<F, K, B = Exact, I = Ix1> = Bootstrap<RidgeEnsemble<F, K, B, I>>;

/// The models of a bootstrapped ridge, held as one model with a column for each member and target.
///
/// The basis is held once, and the predictions of all the members are one matrix product.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct RidgeEnsemble<F: Real, K, B: Basis<F, K> = Exact, I = Ix1> {
    /// Member m has the columns m, m + `members`, and so on.
    stacked: KernelRidge<F, K, B, Ix2>,
    members: NonZeroUsize,
    #[serde(skip)]
    targets: PhantomData<I>,
}

/// What one member has of its own.
struct MemberView<'a, F> {
    coefficients: ArrayView2<'a, F>,
    intercept: ArrayView1<'a, F>,
}

impl<F: Real, K, B: Basis<F, K>, I> RidgeEnsemble<F, K, B, I> {
    /// `solutions` has the original fit and then the replicates.
    pub(crate) fn new(basis: Arc<B::Fitted>, solutions: &[Solution<F>]) -> Self {
        let views: Vec<_> = solutions
            .iter()
            .map(|solution| MemberView {
                coefficients: solution.coefficients.view(),
                intercept: solution.intercept.view(),
            })
            .collect();
        Self::stack(basis, &views)
    }

    fn stack(basis: Arc<B::Fitted>, views: &[MemberView<F>]) -> Self {
        let members = NonZeroUsize::new(views.len()).expect("the original fit is a member");
        let width = views.len() * views[0].intercept.len();
        let mut coefficients = Array2::zeros((basis.size(), width));
        let mut intercept = Array1::zeros(width);
        for (member, view) in views.iter().enumerate() {
            let columns = member_columns(member, members);
            coefficients
                .slice_mut(s![.., columns])
                .assign(&view.coefficients);
            intercept.slice_mut(s![columns]).assign(&view.intercept);
        }
        Self {
            stacked: KernelRidge::from_parts(basis, coefficients, intercept),
            members,
            targets: PhantomData,
        }
    }

    fn view_of(&self, member: usize) -> MemberView<'_, F> {
        let columns = member_columns(member, self.members);
        MemberView {
            coefficients: self.stacked.coefficients().slice_move(s![.., columns]),
            intercept: self.stacked.intercept().slice_move(s![columns]),
        }
    }

    fn shared_basis(&self) -> Arc<B::Fitted> {
        Arc::clone(&self.stacked.function.basis)
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> RidgeEnsemble<F, K, B, I> {
    /// Whether the shapes of the parts fit together, as they may not after loading.
    fn is_consistent(&self) -> bool {
        let width = self.stacked.intercept().len();
        suits_dimension::<I>(width / self.members)
            && width % self.members == 0
            && self.stacked.coefficients().dim() == (self.stacked.basis().size(), width)
    }
}

fn member_columns(member: usize, members: NonZeroUsize) -> Slice {
    Slice::from(member..).step_by(members.get() as isize)
}

/// Whether two sets of coefficients are one fit, which another processor may have rounded otherwise.
fn is_same_fit<F: Real>(ours: ArrayView2<F>, theirs: ArrayView2<F>) -> bool {
    let tolerance = F::epsilon().widen().powf(0.25);
    is_near(
        ours.mapv(F::widen).view(),
        theirs.mapv(F::widen).view(),
        tolerance,
    )
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Ensemble for RidgeEnsemble<F, K, B, I> {
    type Model = KernelRidge<F, K, B, I>;

    fn members(&self) -> usize {
        // A damaged ensemble has no members, which the bootstrap reports.
        if self.is_consistent() {
            self.members.get()
        } else {
            0
        }
    }

    fn member(&self, index: usize) -> impl Deref<Target = Self::Model> {
        if !self.is_consistent() {
            // A model with no targets reports the damage when it is asked to predict.
            return Box::new(KernelRidge::from_parts(
                self.shared_basis(),
                Array2::zeros((0, 0)),
                Array1::zeros(0),
            ));
        }
        let view = self.view_of(index);
        Box::new(KernelRidge::from_parts(
            self.shared_basis(),
            view.coefficients.to_owned(),
            view.intercept.to_owned(),
        ))
    }

    fn append(&mut self, more: Self) -> Result<(), InputError> {
        let is_same_run = self.is_consistent()
            && more.is_consistent()
            && is_same_fit(self.view_of(0).coefficients, more.view_of(0).coefficients);
        if !is_same_run {
            return Err(InputError::OtherRun);
        }
        let ours = (0..self.members()).map(|member| self.view_of(member));
        let theirs = (1..more.members()).map(|member| more.view_of(member));
        let views: Vec<_> = ours.chain(theirs).collect();
        *self = Self::stack(self.shared_basis(), &views);
        Ok(())
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> PredictEnsemble<F, F, I>
    for RidgeEnsemble<F, K, B, I>
{
    fn predict_members(&self, records: &Array2<F>) -> Result<Array<F, I::Larger>, InputError> {
        if !self.is_consistent() {
            return Err(MISMATCHED.into());
        }
        let predictions = self
            .stacked
            .try_predict(records)
            .map_err(|error| CoreError::inside(&error))?;

        // The shape is [rows, members] for one target, and [rows, targets, members] for several.
        let members = self.members.get();
        let targets = predictions.ncols() / members;
        let mut shape: I::Larger = leading_shape(&[records.nrows(), targets, members]);
        let last_axis = shape.ndim() - 1;
        shape[last_axis] = members;
        predictions
            .into_shape_with_order(shape)
            .map_err(|_| MISMATCHED.into())
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Persist for RidgeEnsemble<F, K, B, I>
where
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        if !self.is_consistent() {
            return Err(MISMATCHED);
        }
        self.stacked.check_parts()
    }
}
