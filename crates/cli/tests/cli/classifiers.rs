use crate::support::{Folder, assert_close, wave};

/// Three bands along x, with labels that need quoting, and one row with none.
fn bands() -> Folder {
    let labels = ["low", "\"mid, or so\"", "high"];
    let rows = (0..90).map(|row| format!("{},{}\n", row + 6 * (row / 30), labels[row / 30]));
    Folder::with("t.csv", format!("x,y\n{}5,\n", rows.collect::<String>()))
}

#[test]
fn every_classifier_is_tuned_saved_and_scored() {
    let folder = bands();
    folder.write("new.csv", "x\n50\n95\n");
    for model in [
        "ridge",
        "perceptron",
        "logistic",
        "svm",
        "knn",
        "svm --basis nystroem:20",
        "logistic --basis fourier:50",
    ] {
        let notes = folder
            .run(&format!("fit t.csv --target y --model {model} --out m"))
            .1;
        assert!(
            notes.contains("left out 1 row") && notes.contains("3 classes"),
            "{notes}"
        );
        assert_eq!(
            folder.run("predict m new.csv").0,
            "prediction\n\"mid, or so\"\nhigh\n",
            "{model}"
        );
        assert!(folder.numbers("score m t.csv")[0][0] < 0.03, "{model}");

        let chosen = notes
            .lines()
            .find_map(|line| line.strip_prefix("chose "))
            .unwrap();
        folder.run(&format!(
            "fit t.csv --target y --model {model} --out again --intervals {chosen}"
        ));
        assert_eq!(folder.read("again"), folder.read("m"), "{model}");
    }
}

#[test]
fn probabilities_come_with_bands() {
    let folder = bands();
    folder
        .run("fit t.csv --target y --model logistic --sigma 1 --lambda 0.1 --bootstrap 30 --out m");
    assert!(
        folder
            .run("predict m t.csv --level 0.9 --band pointwise --scores")
            .0
            .starts_with("prediction,lower,upper,probability,probability:high,")
    );
    for row in folder
        .numbers("predict m t.csv --level 0.9 --band pointwise --scores")
        .iter()
        .step_by(10)
    {
        assert!(
            0.0 < row[0]
                && row[0] < row[1]
                && row[1] < 1.0
                && (row[3..].iter().sum::<f64>() - 1.0).abs() < 1e-12
        );
        assert_eq!(row[2], row[3..].iter().copied().fold(0.0, f64::max));
    }
}

#[test]
fn a_label_is_scored_as_the_class_that_it_equals() {
    let folder = Folder::with("t.csv", "x,y\n0,0\n1,0\n2,0\n7,1.0\n8,1.0\n9,1.0\n");
    folder.write("test.csv", "x,y\n0,0.00\n1,0\n2,1\n9,1e0\n8,7\n");
    for model in ["svm", "knn"] {
        folder.run(&format!("fit t.csv --target y --model {model} --out m"));
        assert_eq!(folder.numbers("score m test.csv").concat()[..2], [0.4, 0.5]);
    }
    folder.run("fit t.csv --target y --model knn --task regress --neighbors 6 --out m");
    assert!((folder.numbers("predict m t.csv")[0][0] - 0.5).abs() < 1e-15);
}

#[test]
fn other_regressions_are_tuned_and_bootstrapped() {
    let folder = Folder::with("t.csv", wave());
    for model in ["svr", "knn"] {
        folder.run(&format!(
            "fit t.csv --target y --model {model} --bootstrap 40 --out m"
        ));
        assert!(folder.numbers("score m t.csv")[0][0] < 0.15, "{model}");
        assert!(
            folder
                .numbers("predict m t.csv --level 0.8 --band prediction")
                .iter()
                .all(|row| row[1] < row[2])
        );
    }
    for (options, words) in [
        ("--model svm", "no classes"),
        (
            "--model svr --lambda 1",
            "--lambda does not apply to --model svr",
        ),
        ("--model svr --c 0", "C is 0"),
        ("--model knn --neighbors 61", "neighbours is 61"),
        ("--model svr --task classify", "cannot do"),
    ] {
        folder.refuses(&format!("fit t.csv --target y --out m {options}"), words);
    }
}

#[test]
fn a_class_of_one_row_is_fitted_without_tuning() {
    let folder = Folder::with("t.csv", "x,y\n0,a\n1,a\n2,a\n9,b\n");
    assert!(
        folder
            .run("fit t.csv --target y --model svm --out m")
            .1
            .contains("single row")
    );
    assert_eq!(folder.run("predict m t.csv").0, "prediction\na\na\na\nb\n");
    folder.write("near.csv", "x\n8.5\n10\n3\n");
    assert_eq!(folder.run("predict m near.csv").0, "prediction\nb\nb\na\n");
}

#[test]
fn labels_that_are_equal_as_numbers_stay_apart_with_a_note() {
    let folder = Folder::with("t.csv", "x,y\n0,0\n1,0\n5,0.0\n6,0.0\n10,1\n11,1\n");
    let notes = folder.run("fit t.csv --target y --model svm --out m").1;
    assert!(
        notes.contains("equal as numbers: \"0\", \"0.0\""),
        "{notes}"
    );
    assert_eq!(
        folder.run("predict m t.csv").0,
        "prediction\n0\n0\n0.0\n0.0\n1\n1\n"
    );
}

#[test]
fn a_marker_in_a_text_target_is_a_class_unless_it_is_named() {
    let folder = Folder::with("t.csv", "x,y\n0,EU\n1,EU\n5,NA\n6,NA\n10,SA\n11,SA\n");
    let notes = folder.run("fit t.csv --target y --out m").1;
    assert!(
        notes.contains("3 classes") && notes.contains("--na"),
        "{notes}"
    );
    assert_eq!(
        folder.run("predict m t.csv").0,
        "prediction\nEU\nEU\nNA\nNA\nSA\nSA\n"
    );
    assert_eq!(folder.numbers("score m t.csv")[0], [0.0]);

    let notes = folder.run("fit t.csv --target y --na NA --out m").1;
    assert!(
        notes.contains("2 classes") && notes.contains("left out 2 rows"),
        "{notes}"
    );
    assert!(folder.run("score m t.csv").1.contains("left out 2 rows"));
}

#[test]
fn class_weights_move_the_probabilities_as_copies_would() {
    let folder = Folder::with("t.csv", "x,y\n0,no\n1,no\n2,no\n1.5,yes\n");
    folder.write(
        "copies.csv",
        "x,y\n0,no\n1,no\n2,no\n1.5,yes\n1.5,yes\n1.5,yes\n",
    );
    let probabilities = |options: &str| {
        folder.run(&format!(
            "fit {options} --target y --model logistic --no-scale --sigma 1 --out m"
        ));
        folder.numbers("predict m t.csv --scores")
    };
    let copied = probabilities("copies.csv --lambda 0.3");
    assert_close(
        &probabilities("t.csv --lambda 0.3 --class-weights yes=3"),
        &copied,
        1e-6,
    );
    // Balancing keeps the total weight at 4, which is two thirds of that of the copies.
    assert_close(
        &probabilities("t.csv --lambda 0.2 --class-weights balanced"),
        &copied,
        1e-6,
    );
    folder.refuses(
        "fit t.csv --target y --class-weights no=2,NO=3 --out m",
        "twice",
    );
    folder.refuses(
        "fit t.csv --target y --class-weights maybe=2 --out m",
        "\"maybe\"",
    );
}
