use crate::support::{Folder, assert_close, long_wave, wave};

const FIT: &str = "fit t.csv --target y --sigma 1 --lambda 0.1 --out m";

#[test]
fn a_streamed_fit_on_every_landmark_is_the_exact_one() {
    let folder = Folder::with("t.csv", wave() + ",b,1\n3,a,\n");
    let [exact, streamed] = ["exact", "nystroem:100"].map(|basis| {
        folder.run(&format!("{FIT} --basis {basis}"));
        folder.numbers("predict m t.csv")
    });
    assert_close(&streamed, &exact, 1e-6);
}

#[test]
fn blocks_end_anywhere_and_notes_come_once() {
    // The first file is small enough to be held, and the second is read again for each pass.
    for lines_in_cell in [300, 1100] {
        check_cells_of_many_lines(lines_in_cell);
    }
}

fn check_cells_of_many_lines(lines_in_cell: usize) {
    let rows = 3000;
    let options = format!("{FIT} --basis fourier:32 --ignore note");
    // Cells of many lines make the file several blocks long.
    let with_notes = |note: &str| {
        let table = long_wave(rows).replace('\n', &format!(",\"{note}\"\r\n"));
        table.replacen(&format!("\"{note}\""), "note", 1)
    };
    let long = with_notes(&"é, \"\"and\"\"\n".repeat(lines_in_cell));
    let [(expected, _), (actual, notes)] = [&with_notes("-"), &long].map(|table| {
        let folder = Folder::with("t.csv", table);
        let notes = folder.run(&options).1;
        (folder.numbers("predict m t.csv"), notes)
    });
    assert_close(&actual, &expected, 1e-9);
    assert!(
        notes.matches("blank cell").count() == 1 && notes.contains("30 blank cells"),
        "{notes}"
    );
    let line = 2 + rows * (lines_in_cell + 1);
    Folder::with("t.csv", long + "one,a,1,\n")
        .refuses(&options, &format!("line {line}, column \"x\""));
}

#[test]
fn a_learned_metric_is_saved_and_names_what_matters() {
    let noise = |row: usize| {
        [2, 3, 5]
            .map(|k| format!("{:.3},", ((row * row * k) as f64).sin()))
            .concat()
    };
    let lines = long_wave(400);
    let table = lines.lines().enumerate().map(|(row, line)| {
        format!(
            "{}{line}\n",
            if row == 0 {
                "a,b,c,".into()
            } else {
                noise(row)
            }
        )
    });
    let table: Vec<_> = table.into_iter().collect();
    let folder = Folder::with("t.csv", table[..250].concat());
    folder.write("test.csv", table[0].clone() + &table[252..350].concat());
    let error = |options| {
        let notes = folder
            .run(&format!("fit t.csv --target y --out m {options}"))
            .1;
        (folder.numbers("score m test.csv")[0][0], notes)
    };
    let plain = error("--model ridge").0;
    for options in [
        "--learn-metric",
        "--learn-metric --basis nystroem:100",
        "--learn-metric --model svr --kernel rbf",
    ] {
        let (learned, notes) = error(options);
        assert!(learned < 0.8 * plain, "{learned} against {plain}: {notes}");
        let percent_of = |name: &str| -> f64 {
            let (_, importances) = notes.split_once("importances:").unwrap();
            let (_, rest) = importances.split_once(&format!("{name:?} ")).unwrap();
            rest.split_once('%').unwrap().0.parse().unwrap()
        };
        assert!(percent_of("x") > 5.0 && percent_of("site") > 5.0, "{notes}");
        assert!(
            percent_of("a") + percent_of("b") + percent_of("c") < 1.0,
            "{notes}"
        );
    }
}

#[test]
fn a_classifier_whose_rows_outgrow_the_budget_is_streamed() {
    let mut table = String::from("a,b,y\n");
    for row in 0..40_000_u64 {
        let a = (row * 7919 % 10_007) as f64 / 5000.0 - 1.0;
        let b = (row * 104_729 % 9973) as f64 / 5000.0 - 1.0;
        let is_inside = (a * a + b * b < 0.5) != (row % 19 == 0);
        table += &format!("{a},{b},{}\n", if is_inside { "in" } else { "out" });
    }
    let folder = Folder::with("t.csv", table);
    let log_loss = |memory: &str| -> f64 {
        folder.run(&format!("fit t.csv --target y --out m --model logistic --lambda 1 --kernel polynomial --degree 2 --intervals {memory}"));
        folder.run("predict m t.csv --level 0.9");
        let (output, _) = folder.run("score m t.csv");
        output
            .lines()
            .find_map(|line| line.strip_prefix("log_loss,"))
            .unwrap()
            .parse()
            .unwrap()
    };
    // Holding the rows, with the solver's vectors, would take more than this.
    assert!((log_loss("--memory 5MB") - log_loss("")).abs() < 1e-5);
}
