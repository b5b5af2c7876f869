use crate::support::{Folder, wave};

#[test]
fn statistics_follow_their_definitions_without_rows_that_have_blanks() {
    let folder = Folder::with("t.csv", "a,b\n1,1\n2,3\n9,\n3,2\n,9\n6,6\n");
    let cases = [
        ("a --statistic mean", 4.2),
        ("a --statistic median", 3.0),
        ("a --statistic quantile:0.9", 7.8),
        ("a --statistic variance", 10.7),
        ("a --statistic std", 10.7_f64.sqrt()),
        ("a,b --statistic correlation", 13.0 / 14.0),
        ("a,b --statistic slope", 13.0 / 14.0),
        ("a,b --statistic difference", 0.0),
        ("a,b --statistic ratio", 1.0),
    ];
    for (options, expected) in cases {
        let row = &folder.numbers(&format!(
            "interval t.csv --method percentile --column {options}"
        ))[0];
        assert!(
            (row[0] - expected).abs() < 1e-12 && row[1] < row[2],
            "{options}: {row:?}"
        );
    }
}

#[test]
fn methods_and_schemes_give_the_widths_expected() {
    let folder = Folder::with("t.csv", wave());
    let width = |options: &str| {
        let row = &folder.numbers(&format!(
            "interval t.csv --column y --replicates 1999 {options}"
        ))[0];
        row[2] - row[1]
    };
    let plain = width("--plot h.svg");
    assert!(
        String::from_utf8(folder.read("h.svg"))
            .unwrap()
            .contains("95% interval")
    );
    for method in ["percentile", "basic", "normal", "studentised"] {
        assert!(
            (width(&format!("--method {method}")) / plain - 1.0).abs() < 0.1,
            "{method}"
        );
    }
    assert!(width("--strata site") < 0.7 * plain && width("--block 8") > 1.1 * plain);
    assert!(
        width("--statistic median --method studentised").is_finite()
            && width("--bound lower").is_infinite()
    );
}

#[test]
fn bad_requests_are_named() {
    let folder = Folder::with("t.csv", "a,b,g\n7,1,x\n7,2,\n7,4,y\n");
    assert!(
        folder
            .run("interval t.csv --column a")
            .1
            .contains("degenerate")
    );
    for (options, words) in [
        ("a,b --statistic correlation", "undefined"),
        ("a --statistic correlation", "takes 2 columns"),
        ("b --statistic mode", "expected mean"),
        ("b --level 95", "between 0 and 1"),
        ("b --level 0.99 --replicates 10", "199 replicates"),
        ("b --groups g", "line 3"),
        ("g", "not a number"),
    ] {
        folder.refuses(&format!("interval t.csv --column {options}"), words);
    }
}

#[test]
fn unpaired_arms_use_all_their_values() {
    let folder = Folder::with("wide.csv", "a,b\n1,2\n5,4\n3,0\n7,\n9,\n");
    folder.write(
        "long.csv",
        "v,arm\n2,old\n1,new\n5,new\n4,old\n3,new\n0,old\n7,new\n9,new\n",
    );
    folder.write("gaps.csv", "a,b\n1,2\n5,\n3,0\n7,4\n9,\n");
    for (options, expected) in [
        ("wide.csv --column a,b --statistic difference", 3.0),
        ("wide.csv --column a,b --statistic ratio", 2.5),
        ("wide.csv --column a,b --statistic difference --paired", 1.0),
        ("long.csv --column v --arms arm --statistic difference", 3.0),
        ("gaps.csv --column a,b --statistic difference", 5.0 / 3.0),
        (
            "gaps.csv --column a,b --statistic difference --unpaired",
            3.0,
        ),
    ] {
        let row = &folder.numbers(&format!("interval {options} --method percentile"))[0];
        assert!((row[0] - expected).abs() < 1e-12, "{options}: {row:?}");
    }

    // Each arm's mean varies by its own variance over its own size.
    let (output, notes) =
        folder.run("interval long.csv --column v --arms arm --statistic difference");
    let standard_error: f64 = output
        .lines()
        .nth(1)
        .unwrap()
        .split(',')
        .nth(4)
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        (standard_error - (8.0 / 5.0 + 8.0 / 9.0_f64).sqrt()).abs() < 0.04,
        "{output}"
    );
    assert!(
        notes.contains("\"new\" (5 values) with \"old\" (3 values)"),
        "{notes}"
    );
    folder.refuses(
        "interval wide.csv --column a --arms a --statistic difference",
        "two labels",
    );
    folder.refuses(
        "interval long.csv --column v --arms arm",
        "difference or ratio",
    );
}

#[test]
fn the_default_method_suits_the_statistic_and_the_ties() {
    let folder = Folder::with("t.csv", wave());
    for (options, method) in [
        ("y", "studentised"),
        ("x,y --statistic slope", "studentised"),
        ("y --statistic median", "bca"),
    ] {
        assert!(
            folder
                .run(&format!("interval t.csv --column {options}"))
                .1
                .contains(method),
            "{options}"
        );
    }
    // Every formula for a standard error must agree with the spread of the replicates.
    for options in [
        "y --statistic std",
        "y --statistic variance",
        "x,y --statistic correlation",
        "x,y --statistic slope",
        "y,x --statistic ratio",
        "y,x --statistic difference",
    ] {
        let row = &folder.numbers(&format!(
            "interval t.csv --replicates 1999 --column {options}"
        ))[0];
        assert!(
            ((row[2] - row[1]) / (2.0 * 1.96 * row[4]) - 1.0).abs() < 0.2,
            "{options}: {row:?}"
        );
    }

    folder.write("rare.csv", format!("a\n1\n{}", "0\n".repeat(20)));
    assert!(folder.run("interval rare.csv --column a").1.contains("bca"));
}

#[test]
fn too_few_groups_or_an_arm_of_one_row_are_refused() {
    let folder = Folder::with(
        "t.csv",
        "x,g,arm,odd\n1,a,p,p\n4,b,p,q\n2,c,q,q\n8,d,q,q\n5,a,p,q\n",
    );
    for (options, words) in [
        ("--groups arm", "the number of --groups"),
        (
            "--statistic difference --arms arm --groups g",
            "--groups in each arm",
        ),
        ("--statistic difference --arms odd", "rows in each arm"),
    ] {
        folder.refuses(&format!("interval t.csv --column x {options}"), words);
    }
}
