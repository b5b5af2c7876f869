use std::io::Write;
use std::process::Stdio;

use crate::support::{Folder, assert_close, wave};

#[test]
fn tunes_bootstraps_predicts_and_scores() {
    let folder = Folder::with("t.csv", wave());
    let (printed, notes) = folder.run("fit t.csv --target y --model ridge --bootstrap 200 --out m");
    assert!(printed.is_empty() && notes.contains("one-hot"), "{notes}");

    assert!(
        folder
            .run("predict m t.csv --level 0.9")
            .0
            .starts_with("prediction,lower,upper\n")
    );
    let plain = folder.numbers("predict m t.csv");
    let banded = folder.numbers("predict m t.csv --level 0.9");
    assert_eq!(banded.len(), 60);
    for (plain, banded) in plain.iter().zip(&banded) {
        assert!(
            plain[0] == banded[0] && banded[1] < banded[2] && banded[2] - banded[1] < 0.6,
            "{banded:?}"
        );
    }
    let scores = folder.numbers("score m t.csv");
    assert!(scores[0][0] < 0.08 && scores[1][0] > 0.99, "{scores:?}");

    // The options that it reports repeat the fit.
    let chosen = notes
        .lines()
        .find_map(|line| line.strip_prefix("chose "))
        .unwrap();
    folder.run(&format!("fit t.csv --target y --out again {chosen}"));
    assert_eq!(folder.numbers("predict again t.csv"), plain);
}

#[test]
fn given_settings_are_used_as_given() {
    // x = 0 and 2 standardise to -1 and 1, and α = ±1 / (1 + λ - k) about the mean of 1.
    let folder = Folder::with("t.csv", "x,y\n0,0\n2,2\n");
    let rbf = |k: f64| 1.0 + (1.0 - k) / (1.5 - k);
    let cases = [
        ("--sigma 2", rbf((-0.5_f64).exp())),
        ("--sigma 1 --no-scale", rbf((-2.0_f64).exp())),
        ("--kernel laplacian --sigma 4", rbf((-0.5_f64).exp())),
        ("--kernel matern12 --sigma 2", rbf((-1_f64).exp())),
        (
            "--kernel matern32 --sigma 2",
            rbf((1.0 + 3_f64.sqrt()) / 3_f64.sqrt().exp()),
        ),
        (
            "--kernel matern52 --sigma 2",
            rbf((8.0 / 3.0 + 5_f64.sqrt()) / 5_f64.sqrt().exp()),
        ),
        ("--kernel linear", 1.0 + 2.0 / 2.5),
        ("--kernel linear --no-scale --no-intercept", 8.0 / 4.5),
        ("--kernel polynomial --degree 2", 1.0 + 4.0 / 4.5),
        (
            "--kernel sigmoid",
            1.0 + 2.0 * 1_f64.tanh() / (2.0 * 1_f64.tanh() + 0.5),
        ),
    ];
    for (options, expected) in cases {
        folder.run(&format!(
            "fit t.csv --target y --lambda 0.5 --out m {options}"
        ));
        let prediction = folder.numbers("predict m t.csv")[1][0];
        assert!(
            (prediction - expected).abs() < 1e-14,
            "{options}: {prediction} for {expected}"
        );
    }
}

#[test]
fn a_degree_left_out_is_tuned() {
    let rows = (-10..=10).map(|x: i32| format!("{x},{}\n", x.pow(3) + 30 * (x % 2).abs()));
    let folder = Folder::with("t.csv", format!("x,y\n{}", rows.collect::<String>()));
    let notes = folder
        .run("fit t.csv --target y --kernel polynomial --out m")
        .1;
    assert!(notes.contains("chose --degree 3"), "{notes}");
}

#[test]
fn scores_follow_their_definitions_in_any_unit() {
    let folder = Folder::with("t.csv", "x,y\n0,0\n1,0\n2,3e-9\n");
    folder.run("fit t.csv --target y --task regress --kernel linear --lambda 0 --out m");
    let scores = folder.numbers("score m t.csv");
    assert!(
        (scores[0][0] / 0.5_f64.sqrt() - 1e-9).abs() < 1e-20 && (scores[1][0] - 0.75).abs() < 1e-12,
        "{scores:?}"
    );
}

#[test]
fn plots_one_feature_or_several_with_names_as_text() {
    let folder = Folder::with("t.csv", wave().replace("x,site,y", "<x>,site,y"));
    for (features, axis) in [("<x>", "&lt;x&gt;"), ("<x>,site", "predicted y")] {
        folder.run(&format!(
            "fit t.csv --target y --features {features} --bootstrap 50 --out m"
        ));
        folder.run("predict m t.csv --level 0.9 --plot p.svg");
        let svg = String::from_utf8(folder.read("p.svg")).unwrap();
        assert!(svg.contains(axis) && svg.contains("90% prediction band"));
        assert_eq!(
            svg.contains("<polygon"),
            features == "<x>",
            "a shaded band only along a feature"
        );
        assert_eq!(
            svg.matches("<circle").count(),
            61,
            "a mark per row, and one in the legend"
        );
    }
}

#[test]
fn bad_options_are_named() {
    let folder = Folder::with("t.csv", wave());
    let cases = [
        ("--lambda -1", "lambda is -1"),
        ("--sigma nan", "sigma is NaN"),
        ("--kernel linear --sigma 1", "--sigma applies only"),
        ("--degree 2", "--degree applies only"),
        ("--bootstrap 0", "0 replicates"),
        ("--threads 0", "--threads"),
        ("--basis fourier", "fourier:D"),
        ("--basis nystroem:0", "1 or more"),
        ("--basis fourier:64 --kernel linear", "only to --kernel rbf"),
        (
            "--basis nystroem:9 --kernel sigmoid",
            "not positive semidefinite",
        ),
        ("--basis fourier:99999999999", "features"),
        ("--basis exact --memory 1kB", "budget is 1.0 kB"),
        ("--features x,y", "is the target"),
        (
            "--features x,z",
            "no column \"z\"; its columns are \"x\", \"site\", \"y\"",
        ),
    ];
    for (options, words) in cases {
        folder.refuses(&format!("fit t.csv --target y --out m {options}"), words);
    }
    folder.run("fit t.csv --target y --out m");
    folder.refuses(
        "predict m t.csv --level 0.9 --band pointwise",
        "--bootstrap",
    );
    folder.refuses("predict m t.csv --plot p.pdf", ".svg or .png");
    folder.run("fit t.csv --target y --bootstrap 10 --out m");
    folder.refuses(
        "predict m t.csv --level 0.99 --band percentile",
        "199 replicates",
    );
    folder.refuses("predict m t.csv --level 90", "between 0 and 1");
}

#[test]
fn reads_standard_input_and_ends_quietly_on_a_closed_pipe() {
    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target y --out m");
    let mut child = folder
        .command("predict m -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    child
        .stdin
        .take()
        .unwrap()
        .write_all(wave().as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn another_basis_changes_nothing_else() {
    let folder = Folder::with("t.csv", wave());
    for basis in [
        "exact",
        "fourier:400",
        "nystroem:30",
        "knn:4",
        "fourier:400 --kernel matern52",
    ] {
        let notes = folder
            .run(&format!(
                "fit t.csv --target y --basis {basis} --bootstrap 20 --out m"
            ))
            .1;
        assert_eq!(
            notes.contains("the landmarks have rank"),
            basis.starts_with("nystroem")
        );
        assert!(folder.numbers("score m t.csv")[0][0] < 0.08, "{basis}");
        assert!(
            folder
                .numbers("predict m t.csv --level 0.9")
                .iter()
                .all(|row| row[1] < row[2])
        );
    }
}

#[test]
fn auto_is_exact_while_it_can_be_and_otherwise_says_so() {
    let rows = (0..1500)
        .map(|row| f64::from(row) / 250.0)
        .map(|x| format!("{x},{}\n", x.sin()));
    let folder = Folder::with("t.csv", format!("x,y\n{}", rows.collect::<String>()));
    let fit = |options| {
        let notes = folder
            .run(&format!(
                "fit t.csv --target y --sigma 0.5 --lambda 0.001 --out m {options}"
            ))
            .1;
        (notes, folder.numbers("predict m t.csv"))
    };
    let (notes, exact) = fit("");
    assert!(
        !notes.contains("nystroem") && !notes.contains("iteration"),
        "{notes}"
    );
    for (options, words) in [
        ("--memory 4MB", "using --basis nystroem:250"),
        ("--memory 4MB --basis exact", "iteration"),
    ] {
        let (notes, predictions) = fit(options);
        assert!(notes.contains(words), "{notes}");
        assert_close(&predictions, &exact, 1e-4);
    }
}

#[test]
fn each_kind_of_band_is_wider_than_the_last() {
    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target y --features x --bootstrap 200 --out m");
    let width = |kind| {
        folder
            .numbers(&format!("predict m t.csv --level 0.9 --band {kind}"))
            .iter()
            .map(|row| row[2] - row[1])
            .sum::<f64>()
    };
    let widths = ["pointwise", "simultaneous", "prediction"].map(width);
    assert!(widths.is_sorted_by(|a, b| a < b), "{widths:?}");
    folder.refuses("predict m t.csv --band prediction", "--level");
}
