//! `score`, `validate` and `explain`, calibration, and their pictures.

use crate::support::{Folder, scattered};

/// The price is 3 × area, plus 2 for gas, plus noise of deviation 0.29. The dearest fifth or so are sold.
fn houses(rows: usize, seed: u64) -> String {
    let mut draw = scattered(seed);
    let mut table = String::from("area,heating,luck,street,day,price,sold\n");
    for row in 0..rows {
        let area = draw();
        let heating = ["gas", "oil", "wood"][row % 3];
        let price = 3.0 * area + if heating == "gas" { 2.0 } else { 0.0 } + 0.5 * draw();
        let sold = if price + draw() > 2.5 { "yes" } else { "no" };
        table += &format!(
            "{area},{heating},{},s{},2020-{:02}-{:02},{price},{sold}\n",
            draw(),
            row % 20,
            1 + row * 7 % 12,
            1 + row % 28
        );
    }
    table
}

fn folder() -> Folder {
    let folder = Folder::with("t.csv", houses(400, 1));
    folder.write("new.csv", houses(600, 2));
    folder
}

const PRICE: &str = "t.csv --target price --features area,heating,luck --kernel linear";
const SOLD: &str =
    "t.csv --target sold --features area,heating,luck --model svm --kernel linear --c 0.1";

#[test]
fn a_regression_is_scored_compared_and_explained() {
    let folder = folder();
    folder.run(&format!("fit {PRICE} --intervals --out m"));
    folder.run("fit t.csv --target price --features area --kernel linear --out plain");

    let metrics = folder.named("score m new.csv --level 0.95 --groups street --plot p.svg");
    assert!(
        metrics["rmse"][1] < 0.29 && 0.28 < metrics["rmse"][2] && metrics["rmse"][2] < 0.32,
        "{metrics:?}"
    );
    assert!((metrics["coverage"][0] - 0.9).abs() < 0.05 && (metrics["width"][0] - 0.9).abs() < 0.1);
    let difference = &folder.named("score m new.csv --against plain")["rmse"];
    assert!(
        (difference[0] - (metrics["rmse"][0] - folder.named("score plain new.csv")["rmse"][0]))
            .abs()
            < 1e-12
    );
    assert!(difference[2] < 0.0);

    let importances = folder.named("explain m new.csv --plot p.png");
    assert!(importances["area"][1] > importances["heating"][2] && importances["heating"][1] > 0.8);
    assert!(importances["luck"][0].abs() < 0.01);
    let effects = folder.named("explain m new.csv --column Heating --plot p.svg");
    assert!(
        (effects["gas"][0] - effects["oil"][0] - 2.0).abs() < 0.1
            && effects["gas"][1] < effects["gas"][0]
    );

    folder.refuses(
        "explain m new.csv --column street",
        "not among the model's features",
    );
    folder.refuses("explain m new.csv --metric auc", "needs a classifier");
    folder.refuses("score m new.csv --level 0.9 --groups town", "town");
    folder.refuses("score m new.csv --level 90", "level");
    folder.write("none.csv", "area,heating,luck,price\n");
    folder.refuses("score m none.csv", "no row");
}

#[test]
fn validation_predicts_each_row_from_the_others() {
    let folder = folder();
    let metrics = folder.named(&format!("validate {PRICE} --folds 4 --predictions out.csv"));
    let written = String::from_utf8(folder.read("out.csv")).unwrap();
    let rows: Vec<Vec<f64>> = written
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect();
    assert!(
        written.starts_with("row,fold,price,prediction")
            && rows.len() == 400
            && rows[399][0] == 400.0
    );
    let mae = rows.iter().map(|row| (row[2] - row[3]).abs()).sum::<f64>() / 400.0;
    assert!((metrics["mae"][0] - mae).abs() < 1e-12 && (mae - 0.25).abs() < 0.03);

    for folds in ["--groups street", "--time day"] {
        assert!((folder.named(&format!("validate {PRICE} {folds}"))["mae"][0] - 0.25).abs() < 0.03);
    }
    // On these rows, the price without its noise has an AUC of 0.971.
    let auc = &folder.named(&format!("validate {SOLD} --calibrate --plot p.svg"))["auc"];
    assert!(0.95 < auc[0] && auc[1] < 0.971 && 0.971 < auc[2], "{auc:?}");
    folder.refuses(&format!("validate {PRICE} --folds 1"), "folds");
    assert!(
        folder
            .run(&format!(
                "validate {SOLD} --positive no --predictions out.csv"
            ))
            .1
            .contains("positive class is \"no\"")
    );
    folder.refuses(
        &format!("validate {PRICE} --predictions t.csv"),
        "would replace t.csv",
    );
    folder.refuses(
        &format!("validate {PRICE} --predictions new.csv"),
        "would replace new.csv",
    );
    folder.refuses(
        &format!("validate {PRICE} --predictions nowhere/out.csv"),
        "a folder that exists",
    );
}

#[test]
fn a_classifier_is_calibrated_and_given_a_threshold() {
    let folder = folder();
    folder.run(&format!("fit {SOLD} --out raw"));
    folder.run(&format!("fit {SOLD} --calibrate --out calibrated"));
    folder.run(&format!(
        "fit {SOLD} --threshold 0.05 --positive yes --out eager"
    ));
    let raw = folder.named("score raw new.csv");
    let calibrated = folder.named("score calibrated new.csv --plot p.svg");
    assert!(!raw.contains_key("log_loss") && calibrated["log_loss"][0] < 0.2);
    assert!((raw["auc"][0] - calibrated["auc"][0]).abs() < 1e-9);

    let (output, _) = folder.run("predict eager new.csv --scores");
    for line in output.lines().skip(1) {
        let chance: f64 = line.rsplit(',').next().unwrap().parse().unwrap();
        assert_eq!(line.starts_with("yes"), chance >= 0.05);
    }
    folder.refuses(
        &format!("fit {PRICE} --calibrate --out m"),
        "only to a classifier",
    );
    folder.refuses(
        "fit t.csv --target heating --threshold f1 --out m",
        "two classes",
    );

    folder.write(
        "one.csv",
        "area,heating,luck,sold\n0,gas,0,no\n1,oil,0,no\n",
    );
    assert!(folder.run("score raw one.csv").1.contains("one class"));
    folder.refuses("explain raw one.csv", "one class");
}

#[test]
fn regions_and_series_are_drawn() {
    let folder = folder();
    let picture = |line: &str| {
        folder.run(line);
        String::from_utf8(folder.read("p.svg")).unwrap()
    };
    folder.run(
        "fit t.csv --target sold --features area,luck --model logistic --kernel linear --out m",
    );
    assert!(picture("predict m new.csv --plot p.svg").contains("Predicted regions"));
    folder.run(&format!("fit {PRICE} --time day --out m"));
    assert!(picture("predict m new.csv --level 0.9 --plot p.svg").contains("2020-0"));
}
