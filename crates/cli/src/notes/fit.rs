//! Words for what a job chose and found.

use mercer::auto::{
    AutoEvent, EstimatedError, Hyperparameters, Settings, Summary, ValidationError,
};
use mercer::features::SparseKernel;
use mercer::kernels::AnyKernel;
use mercer::learning::Objective;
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
        AutoEvent::WildTargets { target, values } => format!(
            "{}: {} far from all the others, such as {:?}, will dominate the fit; if that is a marker or a slip, blank it with --na",
            quoted(target),
            counted(values.len(), "value"),
            values[0]
        ),
        AutoEvent::WrittenOut(rows) => {
            format!("the weights count cases, so the table is fitted as {rows} rows")
        }
        AutoEvent::Classes(labels) => format!("{} classes: {}", labels.len(), listed(labels)),
        AutoEvent::TooLargeForExact { rows, landmarks } => format!(
            "{rows} rows are too many for an exact fit in the time or memory, so using --basis nystroem:{landmarks}"
        ),
        AutoEvent::Blended(summary) => describe_blend(summary),
        AutoEvent::TooLargeForAuto(rows) => {
            format!("{rows} rows are too many to hold in the memory, so using --model ridge")
        }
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
        AutoEvent::OneClassScored => {
            "the rows are all of one class, so there is no auc or average_precision".into()
        }
        AutoEvent::Threshold { label, probability } => format!(
            "predicts {} from a probability of {probability:.4}",
            quoted(label)
        ),
        AutoEvent::SampledForImportances(rows) => {
            format!("using {} drawn at random", counted(*rows, "row"))
        }
        AutoEvent::HalfMedianBandwidth(sigma) => {
            format!("using --sigma {sigma:?}, half the median distance")
        }
        AutoEvent::LambdaPerTarget(lambdas) => format!(
            "that was with one lambda for all; the targets' own, in their order, are {lambdas:?}"
        ),
        AutoEvent::SparseRows { kernel, features } => format!(
            "the model is linear in {} of {}",
            counted(*features, "feature"),
            describe_sparse(*kernel)
        ),
        AutoEvent::ReusedSettings => "took the settings from an earlier run".into(),
        AutoEvent::ReusedSums(table) => format!("took the sums of {table} from an earlier run"),
        AutoEvent::UnseenLabels(labels) => format!(
            "labels not seen in training count as errors: {}; with them there is no log_loss or brier",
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
        AutoEvent::NotCalibrated(cause) => {
            format!("the model is not calibrated for --level: {cause}")
        }
        AutoEvent::NoConfidenceBands(cause) => {
            format!("the model has no confidence bands that allow for bias: {cause}")
        }
        AutoEvent::BlockLength(length) => format!("chose --block {length}"),
        AutoEvent::TakenForPairs => {
            "each row is taken for a pair; for independent samples, add --unpaired".into()
        }
        AutoEvent::UnpairedArms { names, sizes } => format!(
            "comparing {} ({}) with {} ({}), as independent samples",
            quoted(&names[0]),
            counted(sizes[0], "value"),
            quoted(&names[1]),
            counted(sizes[1], "value")
        ),
        AutoEvent::MoreReplicates(count) => {
            format!("the statistic is skewed, so drawing {count} replicates")
        }
    }
}

fn describe_choice(settings: &Settings, error: ValidationError, rows: usize) -> String {
    let error = match error {
        ValidationError::Rmse(rmse) => format!("RMSE {rmse:.4e}"),
        ValidationError::Pinball(loss) => format!("pinball loss {loss:.4e}"),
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

fn describe_blend(summary: &Summary) -> String {
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let mut lines = vec![match summary.cells {
        1 => "chose a blend of learned kernels, fitted exactly".into(),
        cells => format!("chose a blend of learned kernels, fitted on {cells} overlapping cells"),
    }];
    for (place, member) in summary.members.iter().enumerate() {
        let root = if summary.fits_root && place == 1 {
            " on the target's square root"
        } else {
            ""
        };
        let objective = match member.objective {
            Objective::MarginalLikelihood => "marginal likelihood",
            Objective::Probit => "leave-one-out log loss",
            _ => "leave-one-out squared error",
        };
        let parts: Vec<_> = ["laplacian", "matern32", "linear"]
            .iter()
            .zip(&member.parts)
            .map(|(name, &share)| format!("{name} {}", percent(share)))
            .collect();
        lines.push(format!(
            "{} learned by {objective}{root}: {}",
            percent(member.weight),
            parts.join(", ")
        ));
    }

    let describe_error = |error: &EstimatedError| match error.name {
        "error" => format!(
            "error {:.1}% ± {:.1}%",
            100.0 * error.value,
            100.0 * error.standard_error
        ),
        "rmse" => format!("RMSE {:.3e} ± {:.1e}", error.value, error.standard_error),
        _ => format!("log loss {:.3} ± {:.3}", error.value, error.standard_error),
    };
    let weighted = if summary.is_weighted {
        ", weighted"
    } else {
        ""
    };
    let errors: Vec<_> = summary.errors.iter().map(describe_error).collect();
    lines.push(format!(
        "estimated {}{weighted} (one standard error), from {}, each held out from the kernels that predicted it",
        errors.join(" and "),
        counted(summary.held_out_rows, "row")
    ));
    lines.join("\n")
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
        Hyperparameters::Quantile { c, quantile } => format!("--c {c:?} --quantile {quantile:?}"),
        Hyperparameters::Knn { neighbors } => format!("--neighbors {neighbors}"),
        Hyperparameters::Perceptron { epochs } => format!("--epochs {epochs}"),
    };
    of_kernel + &of_estimator
}

fn describe_sparse(kernel: SparseKernel) -> String {
    match kernel {
        SparseKernel::Rbf { sigma: Some(sigma) } => format!("--kernel rbf --sigma {sigma:?}"),
        SparseKernel::Polynomial { degree } => format!("--kernel polynomial --degree {degree}"),
        SparseKernel::Cosine => "--kernel cosine".into(),
        _ => "--kernel linear".into(),
    }
}
