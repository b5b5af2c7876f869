//! How a model represents its kernel.

pub(crate) mod choice;
pub(crate) mod combination;
pub(crate) mod dispatch;
pub(crate) mod exact;
pub(crate) mod explanation;
pub(crate) mod feature_rows;
pub(crate) mod features;
pub(crate) mod fitted;
pub(crate) mod knn;
pub(crate) mod landmarks;
pub(crate) mod local;
pub(crate) mod monomials;
pub(crate) mod pivot_features;
pub(crate) mod tapered;
pub(crate) mod whitening;
