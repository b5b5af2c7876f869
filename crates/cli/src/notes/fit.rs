//! Words for what a job chose and found.

use mercer::auto::{AutoEvent, Hyperparameters, Settings, ValidationError};
use mercer::kernels::AnyKernel;
use mercer::ndarray::aview1;
use mercer::table::{counted, listed, quoted};

const IMPORTANCES_SHOWN: usize = 12;

pub fn describe(event: &AutoEvent) -> String {
    match event {
        AutoEvent::Read { rows, features } => format!(
            "{}, {}",
            counted(*rows, "row"),
            counted(*features, "feature")
        ),
        AutoEvent::TakenForClasses(target) => {
            format!("{}: taken for classes (see --task)", quoted(target))
        }
        AutoEvent::Classes(labels) => format!("{} classes: {}", labels.len(), listed(labels)),
        AutoEvent::TooLargeForExact { rows, landmarks } => format!(
            "{rows} rows are too many for an exact fit in the time or memory, so using --basis nystroem:{landmarks}"
        ),
        AutoEvent::LandmarksForShards(landmarks) => format!("using --basis nystroem:{landmarks}"),
        AutoEvent::KernelChosen(text) => {
            format!(
                "using --kernel '{}'",
                text.to_string().replace('\'', r"'\''")
            )
        }
        AutoEvent::Using(settings) => format!("using {}", as_options(settings)),
        AutoEvent::Chose {
            settings,
            error,
            rows,
        } => describe_choice(settings, *error, *rows),
        AutoEvent::Untuned(settings) => format!(
            "a class has a single row, so nothing can be tuned; using {}",
            as_options(settings)
        ),
        AutoEvent::PassedOver { settings, cause } => {
            format!("passed over {}: {cause}", as_options(settings))
        }
        AutoEvent::LambdaOnAllRows(lambda) => format!("on all the rows, chose --lambda {lambda:?}"),
        AutoEvent::MetricLearned {
            kernel,
            before,
            after,
            rounds,
        } => format!(
            "the metric with {} took the held-out RMSE from {before:.4e} to {after:.4e} in {}",
            kernel.name(),
            counted(*rounds, "round")
        ),
        AutoEvent::Importances(shares) => describe_importances(shares),
        AutoEvent::LandmarkRank(rank) => format!("the landmarks have rank {rank}"),
        AutoEvent::Iterations(count) => format!("solved in {}", counted(*count, "iteration")),
        AutoEvent::SupportVectors(count) => counted(*count, "support vector"),
        AutoEvent::Mistakes(mistakes) => format!("mistakes in each epoch: {mistakes:?}"),
        AutoEvent::FailedReplicates { count, cause } => {
            format!("left out {}: {cause}", counted(*count, "replicate"))
        }
        AutoEvent::ReusedSettings => "took the settings from an earlier run".into(),
        AutoEvent::ReusedSums(table) => format!("took the sums of {table} from an earlier run"),
        AutoEvent::UnseenLabels(labels) => format!(
            "labels not seen in training count as errors: {}",
            listed(labels)
        ),
        AutoEvent::ConstantTarget(target) => format!(
            "r2 is left out: it is undefined, since {} does not vary",
            quoted(target)
        ),
        AutoEvent::MedianBandwidth(sigma) => {
            format!("using --sigma {sigma:?}, the median distance")
        }
        AutoEvent::DefaultDegree(degree) => format!("using --degree {degree}"),
        AutoEvent::DefaultNeighbors(count) => {
            format!("too many rows to join all pairs, so using --neighbors {count}")
        }
        AutoEvent::Eigengap {
            eigenvalues,
            clusters,
        } => format!(
            "the least eigenvalues are {:.2e}, so using --clusters {clusters}",
            aview1(eigenvalues)
        ),
        AutoEvent::StillMoving => {
            "a few rows were still changing clusters at the last iteration".into()
        }
        AutoEvent::MoreReplicates(count) => {
            format!("the statistic is skewed, so drawing {count} replicates")
        }
    }
}

fn describe_choice(settings: &Settings, error: ValidationError, rows: usize) -> String {
    let error = match error {
        ValidationError::Rmse(rmse) => format!("RMSE {rmse:.4e}"),
        ValidationError::ErrorRate(rate) => format!("error {:.2}%", 100.0 * rate),
        ValidationError::Brier(score) => format!("Brier score {score:.4}"),
    };
    // Leave-one-out leaves out all the copies of a row together.
    let noun = match settings.hyperparameters {
        Hyperparameters::Ridge { .. } => "distinct row",
        _ => "row",
    };
    format!(
        "chose {}\ncross-validated {error} on {}",
        as_options(settings),
        counted(rows, noun)
    )
}

fn describe_importances(shares: &[(String, f64)]) -> String {
    let shown: Vec<_> = shares
        .iter()
        .take(IMPORTANCES_SHOWN)
        .map(|(name, share)| format!("{} {:.1}%", quoted(name), 100.0 * share))
        .collect();
    format!(
        "importances: {}\nthe metric has seen these rows, so errors on them are optimistic; score it on others",
        shown.join(", ")
    )
}

/// The options that would repeat the fit without tuning. An expression has a note of its own.
fn as_options(settings: &Settings) -> String {
    // The bandwidth does not change which rows are nearest.
    let uses_sigma = !matches!(settings.hyperparameters, Hyperparameters::Knn { .. });
    let of_kernel = match (&settings.kernel, settings.sigma()) {
        (AnyKernel::Rbf(_) | AnyKernel::Laplacian(_) | AnyKernel::Matern(_), Some(sigma))
            if uses_sigma =>
        {
            format!("--sigma {sigma:?} ")
        }
        (AnyKernel::Polynomial(polynomial), _) => format!("--degree {} ", polynomial.degree()),
        _ => String::new(),
    };
    let of_estimator = match settings.hyperparameters {
        Hyperparameters::Ridge { lambda }
        | Hyperparameters::Logistic { lambda }
        | Hyperparameters::Gp { lambda } => {
            format!("--lambda {lambda:?}")
        }
        Hyperparameters::Svm { c } => format!("--c {c:?}"),
        Hyperparameters::Svr { c, epsilon } => format!("--c {c:?} --epsilon {epsilon:?}"),
        Hyperparameters::Knn { neighbors } => format!("--neighbors {neighbors}"),
        Hyperparameters::Perceptron { epochs } => format!("--epochs {epochs}"),
    };
    of_kernel + &of_estimator
}
