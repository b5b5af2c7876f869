//! Wild cells in training, and far rows afterwards.

use std::sync::{Arc, Mutex};

use mercer_core::Observer;
use mercer_table::{ColumnNote, Encoder, Encoding, Selection, Table, TableEvent};
use ndarray::Array2;

use crate::support::{encode, read, with_cells};

/// Values that fill the interval from 0 to 1 evenly, in no order.
fn even(count: usize) -> Vec<f64> {
    (1..=count)
        .map(|row| (row as f64 * 0.618_033_988_75).fract())
        .collect()
}

fn table_of(values: &[f64]) -> Table {
    with_cells(values.iter().map(|value| format!("{value:e}")))
}

fn standardise(table: &Table) -> (Array2<f64>, Encoding) {
    let (dataset, encoding) = table.regression(&Selection::target("y")).unwrap();
    (dataset.records, encoding)
}

fn events(encoding: &Encoding, table: &Table) -> Vec<TableEvent> {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let listener = Arc::clone(&heard);
    let observer = Observer::default()
        .on(move |event: &TableEvent| listener.lock().unwrap().push(event.clone()));
    let mut encoder = Encoder::new(encoding);
    encoder.encode(table).unwrap();
    encoder.report(&observer);
    heard.lock().unwrap().clone()
}

#[test]
fn wild_cells_are_named_and_leave_the_others_standardised() {
    let mut values = even(100);
    values[3] = 1e200;
    values[40] = -9999.0;
    let table = table_of(&values);
    let (records, encoding) = standardise(&table);

    let others: Vec<_> = (0..100).filter(|&row| row != 3 && row != 40).collect();
    let scaled = records.column(0).select(ndarray::Axis(0), &others);
    assert!(scaled.mean().unwrap().abs() < 1e-12 && (scaled.std(0.0) - 1.0).abs() < 1e-12);
    assert!(records[[3, 0]].abs() < 0.1 && records[[3, 1]] == 1.0);

    let TableEvent::Columns(notes) = &events(&encoding, &table)[0] else {
        panic!("the column has a note")
    };
    let ColumnNote::Wild { cells: 2, first } = &notes[0].note else {
        panic!("{notes:?}")
    };
    assert_eq!(first[0].text, "1e200");
    assert_eq!(first[0].place.line, Some(5));
    assert_eq!(first[1].place.line, Some(42));

    let (as_given, _) = encode(&table).unwrap();
    assert_eq!(as_given[[40, 0]], -9999.0);
}

#[test]
fn a_wild_cell_is_found_whether_or_not_it_is_sampled() {
    // The sample holds half of these rows.
    for wild_row in 0..6 {
        let mut values = even(60_000);
        values[wild_row] = 1e9;
        let (records, _) = standardise(&table_of(&values));
        assert!((records.column(0).std(0.0) - 1.0).abs() < 0.02);
        assert_eq!(records.column(1).sum(), 1.0);
    }
}

#[test]
fn a_date_that_means_unknown_is_wild() {
    let dates = (0..56).map(|row| format!("2024-0{}-{:02}", 1 + row / 28, 1 + row % 28));
    let (records, encoding) = standardise(&with_cells(dates.chain(["1900-01-01".into()])));
    assert!(records[[55, 0]] - records[[0, 0]] > 3.0);
    assert_eq!(encoding.column_names().last().unwrap(), "x is blank");
}

#[test]
fn long_tails_and_rare_values_keep_their_scaling() {
    let pareto = |share: f64| 1.0 / (1.0 - share);
    let columns: [&dyn Fn(f64) -> f64; 4] = [
        &pareto,
        &|share| (15.0 * share).exp(),
        &|share| if share > 0.998 { 1.0 } else { 0.0 },
        &|share| {
            if share > 0.995 {
                pareto(share).powi(4)
            } else {
                0.0
            }
        },
    ];
    for value_of in columns {
        let values: Vec<_> = even(1000).into_iter().map(value_of).collect();
        let (records, _) = standardise(&table_of(&values));
        assert_eq!(records.ncols(), 1);
        assert!((records.std(0.0) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_far_row_is_counted_once_and_its_columns_are_named() {
    let train = read("a,b,when,y\n0,0,2024-01-01,1\n10,1,2024-01-11,2\n");
    let (_, encoding) = standardise(&train);
    assert_eq!(events(&encoding, &train), []);

    let new = read("a,b,when\n10.9,0,2024-01-05\n12,1,2024-03-01\n-2,1,2024-01-05\n");
    let expected = TableEvent::FarRows {
        rows: 2,
        columns: vec!["a".into(), "when".into()],
    };
    assert_eq!(events(&encoding, &new), [expected]);
}
