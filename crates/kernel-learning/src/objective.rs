//! What kernel learning optimises.

/// What kernel learning optimises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// The marginal likelihood of a Gaussian process. It overfits less, and gives the variances that
    /// intervals need. With an intercept it is the restricted likelihood.
    #[default]
    MarginalLikelihood,
    /// The mean squared leave-one-out error of a ridge. It often predicts better where the kernel is
    /// not that of the process behind the data. Against priors, it counts as the likelihood of normal
    /// errors of that size.
    ///
    /// Source: Sundararajan and Keerthi (2001), *Predictive Approaches for Choosing Hyperparameters in
    /// Gaussian Processes*.
    LeaveOneOut,
    /// The leave-one-out log loss of a probit classifier, by expectation propagation. Each target is 1
    /// for the rows of a class and 0 for the others, and a weight counts observations. The kernel is the
    /// covariance of the latent function, so it needs a factor, and λ plays no part. It always learns on
    /// batches, from the values that suit the data or those given.
    ///
    /// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, sections 3.6
    /// and 5.5.
    Probit,
}
