//! The names of the catalogue's kernels and of their arguments.

/// A family of built-in kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Rbf,
    Laplacian,
    Matern12,
    Matern32,
    Matern52,
    RationalQuadratic,
    Periodic,
    Wendland,
    ChiSquared,
    Linear,
    Cosine,
    Polynomial,
    Sigmoid,
    Constant,
}

impl Family {
    pub(super) const ALL: [Self; 14] = [
        Self::Rbf,
        Self::Laplacian,
        Self::Matern12,
        Self::Matern32,
        Self::Matern52,
        Self::RationalQuadratic,
        Self::Periodic,
        Self::Wendland,
        Self::ChiSquared,
        Self::Linear,
        Self::Cosine,
        Self::Polynomial,
        Self::Sigmoid,
        Self::Constant,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Rbf => "rbf",
            Self::Laplacian => "laplacian",
            Self::Matern12 => "matern12",
            Self::Matern32 => "matern32",
            Self::Matern52 => "matern52",
            Self::RationalQuadratic => "rational_quadratic",
            Self::Periodic => "periodic",
            Self::Wendland => "wendland",
            Self::ChiSquared => "chi_squared",
            Self::Linear => "linear",
            Self::Cosine => "cosine",
            Self::Polynomial => "polynomial",
            Self::Sigmoid => "sigmoid",
            Self::Constant => "constant",
        }
    }

    /// The arguments that can be given by position, in their order.
    pub(super) fn positional(self) -> &'static [&'static str] {
        match self {
            Self::Rbf | Self::Laplacian | Self::ChiSquared => &["sigma"],
            Self::Matern12 | Self::Matern32 | Self::Matern52 => &["sigma"],
            Self::RationalQuadratic => &["sigma", "alpha"],
            Self::Periodic => &["period", "sigma"],
            Self::Wendland => &["radius", "smoothness"],
            Self::Linear => &["origin"],
            Self::Cosine => &[],
            Self::Polynomial => &["degree", "gamma", "offset"],
            Self::Sigmoid => &["gamma", "offset"],
            Self::Constant => &["value"],
        }
    }

    /// The arguments that can be given by name.
    pub(super) fn arguments(self) -> &'static [&'static str] {
        if self.has_two_bandwidths() {
            &["sigma", "gamma"]
        } else {
            self.positional()
        }
    }

    /// Whether `gamma` is another way to give `sigma`.
    pub(super) fn has_two_bandwidths(self) -> bool {
        matches!(self, Self::Rbf | Self::Laplacian | Self::ChiSquared)
    }
}

/// Whether `written` is this `name`, but for letter case, spaces, `-` and `_`.
pub(super) fn spells(written: &str, name: &str) -> bool {
    letters(written).eq(letters(name))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|&c| c != '_' && c != '-' && !c.is_whitespace())
        .map(|c| c.to_ascii_lowercase())
}
