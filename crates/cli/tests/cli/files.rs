use crate::support::{Folder, assert_close, wave};

const FIT: &str = "fit t.csv --target y --sigma 1 --lambda 0.1 --out m";

fn predictions(table: impl AsRef<[u8]>) -> String {
    let folder = Folder::with("t.csv", table);
    folder.run(FIT);
    folder.run("predict m t.csv").0
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let clean = wave();
    let each_line = |change: fn(&str) -> String| {
        clean
            .lines()
            .map(|line| change(line) + "\n")
            .collect::<String>()
    };
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace('-', "\u{2212}"),
        clean
            .replacen(",a,", ",a\u{a0}1,", 3)
            .replace(",a,", ",a 1,"),
        clean.replace("x,site,y", "X,Site,Y"),
        format!("Results for y, by site\n\n{clean}\n,,\n"),
        each_line(|line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(|line| format!("{line},")),
        each_line(|line| {
            format!(
                "{},{line}",
                if line.starts_with('x') {
                    String::new()
                } else {
                    line.len().to_string()
                }
            )
        }),
    ];
    let expected = predictions(&clean);
    for text in texts {
        assert_eq!(predictions(&text), expected, "{text}");
    }
    let utf16: Vec<_> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(predictions(utf16), expected);
}

#[test]
fn blank_cells_take_the_training_median() {
    let table = |cell: &str| format!("x,z,y\n1,0,1\n{cell},1,5\n2,2,2\n9,3,3\n");
    for blank in ["NA", "?", "#DIV/0!"] {
        assert_eq!(predictions(table(blank)), predictions(table("")));
    }
    let folder = Folder::with("t.csv", table(""));
    assert!(
        folder
            .run(FIT)
            .1
            .contains("\"x\": 1 blank cell filled with the training median, 2")
    );
    folder.write("one.csv", "x,y\n1,1\n2,2\n");
    folder.run("fit one.csv --target y --out one");
    folder.write("one.csv", "x\n1\n\"\"\n\n2\n");
    let (printed, notes) = folder.run("predict one one.csv");
    assert!(
        printed.lines().count() == 5 && notes.contains("2 blank cells"),
        "{printed}{notes}"
    );
    folder.write("t.csv", table("2"));
    folder.run(FIT);
    folder.write("new.csv", "z,note,x\n1,first,\n1,second,2\n1,third,100\n");
    let predicted = folder.numbers("predict m new.csv");
    assert!(predicted[0] == predicted[1] && predicted[1] != predicted[2]);
}

#[test]
fn text_is_one_hot_and_an_unseen_category_is_reported() {
    let folder = Folder::with("t.csv", "c,y\na,1\nb,5\na,1\nb,5\n");
    folder.run(&format!("{FIT} --task regress"));
    folder.write("new.csv", "c\na\nq\n");
    assert!(
        folder
            .run("predict m new.csv")
            .1
            .contains("not seen in training, encoded as none: \"q\"")
    );
    let predicted = folder.numbers("predict m new.csv");
    let k = (-1.0_f64).exp();
    assert!((predicted[0][0] - (3.0 - 2.0 * (1.0 - k) / (1.05 - k))).abs() < 1e-14);
    assert!((predicted[1][0] - 3.0).abs() < 1e-14);
}

#[test]
fn rows_with_no_target_and_constant_columns_do_no_harm() {
    let folder = Folder::with("t.csv", "x,k,y\n1,0.1,1\n50,0.1,\n2,0.1,4\n3,0.1,9\n");
    assert!(folder.run(FIT).1.contains("left out 1 row with no \"y\""));
    folder.write("new.csv", "x,k\n1,7\n2,7\n3,7\n");
    assert_eq!(
        folder.run("predict m new.csv").0,
        predictions("x,y\n1,1\n2,4\n3,9\n")
    );
}

#[test]
fn what_is_wrong_or_ambiguous_is_named() {
    let identifiers = (0..12).map(|row| format!("id{row},{row}\n"));
    let cases = [
        ("", "t.csv is empty"),
        ("x,y\n", "no row with a value"),
        ("y\n1\n2\n", "no column to predict"),
        ("1,2\n3,4\n", "no column \"y\""),
        (
            "x,y\r\n1,1\r\n\r\n2,2\r\nthree,3\r\n",
            "line 5, column \"x\": \"three\" is not a number",
        ),
        (
            "x,y\n1,1\ninf,2\n",
            "line 3, column \"x\": \"inf\" is not a finite number",
        ),
        ("x,y\n1,a\n2,2\n3,3\n", "line 2, column \"y\""),
        ("x,y\n\"1,200\",1\n900,2\n", "thousands or decimals"),
        (
            "x;y\n980;1\n1.200;2\n",
            "line 3, column \"x\": \"1.200\" has a mark",
        ),
        ("x;y\n980;1\n1,200;2\n", "thousands or decimals"),
        (
            &format!(
                "x,y\n{}",
                (0..60)
                    .map(|row| format!("{} Jan 2024,{row}\n", row % 20))
                    .collect::<String>()
            ),
            "looks like dates",
        ),
        (
            "x,y\n01/02/2024,1\n03/04/2024,2\n",
            "its day or its month first",
        ),
        ("x,y\n1,1\n2\n", "line 3 has 1 cell where the header has 2"),
        ("x,y\n1,1\n2,5,3\n", "line 3 has 3 cells"),
        ("x,x,y\n1,2,3\n", "more than one column named \"x\""),
        ("y,x\n1,a\n2,\"b\n3,c\n", "line 3 opens a quote"),
        (
            "y,x\n1,a\n2,\"b\n3,b\n4,\"c\"\n5,c\n",
            "line 3 opens a quote",
        ),
        (
            "x,z,y\n\"1,200\",\"1,2\",1\n900,\"3,4\",2\n",
            "thousands or decimals",
        ),
        (
            &format!("x,y\n{}", identifiers.collect::<String>()),
            "identifier",
        ),
    ];
    for (table, words) in cases {
        Folder::with("t.csv", table).refuses(FIT, words);
    }
    Folder::with("t.csv", b"x,y\n\xe9,1\n").refuses(FIT, "line 2 is not UTF-8");
    Folder::with("t.csv", "x,y\n1,1\n\n1e200,2\n").refuses(
        "fit t.csv --target y --kernel polynomial --degree 2 --lambda 1 --no-scale --out m",
        "line 4",
    );
}

#[test]
fn numerals_can_be_read_as_categories() {
    let folder = Folder::with("t.csv", "age,y\n20-29,1\n30-39,2\n");
    folder.run(&format!("{FIT} --categorical age"));
    assert_eq!(
        folder.run("predict m t.csv").0,
        predictions("age,y\na,1\nb,2\n")
    );
}

#[test]
fn a_model_learns_what_a_blank_means() {
    let rows = (0..40).map(|row| match row % 4 {
        0 => ",50\n".to_owned(),
        _ => format!("{row},{row}\n"),
    });
    let folder = Folder::with("t.csv", format!("x,y\n{}", rows.collect::<String>()));
    folder.run("fit t.csv --target y --kernel linear --lambda 0 --out m");
    folder.write("new.csv", "x\nNA\n20\n");
    assert_close(
        &folder.numbers("predict m new.csv"),
        &[vec![50.0, 20.0]],
        1e-9,
    );
}

#[test]
fn every_command_takes_the_options_of_reading() {
    let clean = Folder::with("t.csv", "é,y\n1200,1\n,3\n900,2\n2500,8\n");
    let messy = Folder::with("t.csv", b"from:to\n\xe9:y\n1.200:1\n-9:3\n900:2\n2.500:8\n");
    for line in [
        FIT,
        "predict m t.csv",
        "score m t.csv",
        "interval t.csv --column é",
        "embed t.csv",
        "cluster t.csv --method kmeans --clusters 2",
    ] {
        let options = "--delimiter : --decimal , --header-row 2 --na -9 --encoding latin1";
        assert_eq!(
            messy.run(&format!("{line} {options}")).0,
            clean.run(line).0,
            "{line}"
        );
    }
}

#[test]
fn each_input_row_has_one_output_row_with_its_ids() {
    let folder = Folder::with("t.csv", "order,x,y\n007,1,1\n,,\n=A1,2,4\n\"a,b\",3,9\n");
    folder.run("fit t.csv --target y --ignore order --kernel linear --lambda 1 --out m");
    let printed = folder.run("predict m t.csv --id order,x").0;
    let starts = [
        "order,x,prediction",
        "007,1,",
        ",,",
        "'=A1,2,",
        "\"a,b\",3,",
    ];
    assert_eq!(printed.lines().count(), starts.len());
    for (line, start) in printed.lines().zip(starts) {
        assert!(line.starts_with(start), "{printed}");
    }
    for line in ["embed t.csv", "cluster t.csv --method kmeans --clusters 2"] {
        assert_eq!(folder.numbers(&format!("{line} --ignore order")).len(), 4);
    }
}

#[test]
fn notes_on_many_columns_are_a_summary_unless_asked_for() {
    let names: Vec<_> = (0..30).map(|column| format!("c{column}")).collect();
    let folder = Folder::with(
        "t.csv",
        format!(
            "{},y\n{}1\n{}2\n",
            names.join(","),
            "p,".repeat(30),
            "q,".repeat(30)
        ),
    );
    let notes = folder.run(FIT).1;
    assert!(
        notes.lines().count() == 4 && notes.contains("30 columns are text"),
        "{notes}"
    );
    let notes = folder.run(&format!("{FIT} --verbose")).1;
    assert_eq!(notes.matches("one-hot encoded as 2 columns").count(), 30);
}

#[test]
fn a_weight_counts_as_copies_of_its_row() {
    let folder = Folder::with("t.csv", "x,n,y\n1,2,1\n2,1,5\n7,0,100\n4,3,2\n");
    folder.write("copies.csv", "x,y\n1,1\n1,1\n2,5\n4,2\n4,2\n4,2\n");
    for model in [
        "--lambda 0.1 --sigma 1",
        "--lambda 0.1 --sigma 1 --basis fourier:16",
        "--model svr --c 1 --sigma 1",
        "--model knn --task regress --neighbors 3",
    ] {
        let [weighted, copied] = ["t.csv --weights n", "copies.csv"].map(|table| {
            folder.run(&format!("fit {table} --target y {model} --out m"));
            folder.numbers("predict m t.csv")
        });
        assert_close(&weighted, &copied, 1e-8);
    }
}

#[test]
fn several_targets_are_each_fitted_as_if_alone() {
    let folder = Folder::with("t.csv", "x,a,b\n1,1,30\n2,5,10\n3,4,20\n5,2,80\n");
    let fit = |targets: &str| {
        folder.run(&format!(
            "fit t.csv --target {targets} --features x --sigma 1 --lambda 0.1 --out m"
        ));
        folder.numbers("predict m t.csv")
    };
    let apart: Vec<_> = fit("a")
        .into_iter()
        .zip(fit("b"))
        .map(|(a, b)| [a, b].concat())
        .collect();
    assert_close(&fit("a,b"), &apart, 1e-10);
    assert!(
        folder
            .run("predict m t.csv")
            .0
            .starts_with("prediction:a,prediction:b\n")
    );
    assert!(folder.run("score m t.csv").0.contains("\nrmse:b,"));
    folder.refuses(
        "fit t.csv --target a,b --model svr --out m",
        "only --model ridge",
    );
}

#[test]
fn tuning_suits_weights_of_any_size() {
    for model in ["knn", "svr"] {
        let [plain, light, heavy] = [1.0, 1.0 / 64.0, 4096.0].map(|weight| {
            let table = wave().replace('\n', &format!(",{weight}\n")).replacen(
                &format!("y,{weight}"),
                "y,w",
                1,
            );
            let folder = Folder::with("t.csv", table);
            folder.run(&format!(
                "fit t.csv --target y --weights w --model {model} --out m"
            ));
            folder.numbers("predict m t.csv")
        });
        assert_close(&light, &plain, 1e-6);
        assert_close(&heavy, &plain, 1e-6);
    }
}

#[test]
fn the_whole_target_decides_whether_it_holds_classes() {
    // The first block of the file has only zeros.
    let padding = "-".repeat(10_000);
    let rows = (0..1200).map(|row| format!("{row},{padding},{}\n", row.max(1100) - 1100));
    let folder = Folder::with("t.csv", format!("x,note,y\n{}", rows.collect::<String>()));
    folder.run("fit t.csv --target y --features x --model knn --neighbors 2 --out m");
    folder.write("new.csv", "x\n1150.5\n");
    assert_eq!(folder.run("predict m new.csv").0, "prediction\n50.5\n");
}
