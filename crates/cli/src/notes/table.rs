//! Words for how a table was read and encoded.

use std::mem::discriminant;

use mercer::table::{ColumnEvent, ColumnNote, TableEvent, WildCell, counted, listed, quoted};

/// In a summary, more columns than this that were treated alike share one line.
const MOST_LINES_OF_A_KIND: usize = 3;

/// How much is said about the columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Summary,
    EveryColumn,
}

pub fn describe(event: &TableEvent, detail: Detail) -> Vec<String> {
    let line = match event {
        TableEvent::HeaderBelowTop { table, line } => {
            format!("{table}: the header is on line {line}; what is above it is not read")
        }
        TableEvent::EmptyRows {
            table,
            rows,
            first_line,
        } => format!(
            "{table}: skipped {}, from line {first_line}",
            counted(*rows, "empty row")
        ),
        TableEvent::MultilineRows {
            table,
            rows,
            first_line,
        } => format!(
            "{table}: a quoted cell runs over several lines in {}, from line {first_line}",
            counted(*rows, "row")
        ),
        TableEvent::RowsWithoutValue { columns, rows } => {
            let names: Vec<_> = columns.iter().map(|name| quoted(name)).collect();
            format!(
                "left out {} with no {}",
                counted(*rows, "row"),
                names.join(" or no ")
            )
        }
        TableEvent::RowsWithoutWeight(rows) => {
            format!("left out {} with a weight of 0", counted(*rows, "row"))
        }
        TableEvent::FarRows { rows, columns } => format!(
            "{} far outside the training data in {}; predictions there are less sure",
            counted(*rows, "row"),
            listed(columns)
        ),
        TableEvent::Columns(events) => return describe_columns(events, detail),
    };
    vec![line]
}

fn describe_columns(events: &[ColumnEvent], detail: Detail) -> Vec<String> {
    let mut groups: Vec<Vec<&ColumnEvent>> = Vec::new();
    for event in events {
        let kind = discriminant(&event.note);
        match groups
            .iter_mut()
            .find(|group| discriminant(&group[0].note) == kind)
        {
            Some(group) => group.push(event),
            None => groups.push(vec![event]),
        }
    }

    let mut lines = Vec::new();
    for group in groups {
        if detail == Detail::EveryColumn || group.len() <= MOST_LINES_OF_A_KIND {
            lines.extend(group.into_iter().map(describe_column));
        } else {
            let names = listed(group.iter().map(|event| &event.column));
            lines.push(format!(
                "{} columns {} (see --verbose): {names}",
                group.len(),
                in_brief(&group[0].note)
            ));
        }
    }
    lines
}

fn describe_column(event: &ColumnEvent) -> String {
    let what = match &event.note {
        ColumnNote::Unnamed => {
            return format!("column {} has no name, so it is not used", event.column);
        }
        ColumnNote::Nested => "lists or records, so it is not read".into(),
        ColumnNote::Empty => "no values, so it is not used".into(),
        ColumnNote::Constant => "constant, so it has no effect".into(),
        ColumnNote::OneHot(categories) => format!(
            "text, one-hot encoded as {}: {}",
            counted(categories.len(), "column"),
            listed(categories)
        ),
        ColumnNote::Pooled { kept, pooled } => format!(
            "text, one-hot encoded as its {kept} commonest categories and one column for the other {pooled}"
        ),
        ColumnNote::Ordered(words) => format!(
            "categories whose numbers keep their order, with a column for each of {}",
            listed(words)
        ),
        ColumnNote::Time(cycles) if cycles.is_empty() => "a time axis".into(),
        ColumnNote::Time(cycles) => {
            let names: Vec<_> = cycles.iter().map(|cycle| cycle.name()).collect();
            format!(
                "a time axis, with the cycles of the {}",
                names.join(", the ")
            )
        }
        ColumnNote::EqualAsNumbers(labels) => format!(
            "kept apart, although some are equal as numbers: {}",
            listed(labels)
        ),
        ColumnNote::MarkersAsClasses(labels) => format!(
            "{} kept as a class; if it means a blank, say so with --na",
            listed(labels)
        ),
        ColumnNote::ErrorValues(cells) => format!(
            "{} of a spreadsheet, such as #DIV/0!, taken for blanks",
            counted(*cells, "error value")
        ),
        ColumnNote::Wild { cells, first } => describe_wild(*cells, first),
        ColumnNote::Filled { cells, median } => format!(
            "{} filled with the training median, {median}",
            counted(*cells, "blank cell")
        ),
        ColumnNote::Unseen { rows, values } => format!(
            "{} with a category not seen in training, encoded as none: {}",
            counted(*rows, "row"),
            listed(values)
        ),
    };
    format!("{}: {what}", quoted(&event.column))
}

fn describe_wild(cells: usize, first: &[WildCell]) -> String {
    let mut named: Vec<_> = first
        .iter()
        .map(|cell| format!("{} ({})", cell.text, cell.place))
        .collect();
    if cells > first.len() {
        named.push(format!("and {} more", cells - first.len()));
    }
    format!(
        "{}, far from all the others, taken for blank: {}",
        counted(cells, "wild cell"),
        named.join(", ")
    )
}

/// What several columns have in common, to follow the words "5 columns".
fn in_brief(note: &ColumnNote) -> &'static str {
    match note {
        ColumnNote::Unnamed => "have no name, and are not used",
        ColumnNote::Nested => "hold lists or records, and are not read",
        ColumnNote::Empty => "have no values, and are not used",
        ColumnNote::Constant => "are constant, and have no effect",
        ColumnNote::OneHot(_) => "are text, one-hot encoded",
        ColumnNote::Pooled { .. } => "have their rare categories pooled",
        ColumnNote::Ordered(_) => "are categories whose numbers keep their order",
        ColumnNote::Time(_) => "are time axes",
        ColumnNote::EqualAsNumbers(_) => "keep apart categories that are equal as numbers",
        ColumnNote::MarkersAsClasses(_) => "have classes that look like blanks",
        ColumnNote::ErrorValues(_) => "have a spreadsheet's error values, taken for blanks",
        ColumnNote::Wild { .. } => "have wild cells, taken for blanks",
        ColumnNote::Filled { .. } => "have blank cells, filled with the training median",
        ColumnNote::Unseen { .. } => "have categories not seen in training, encoded as none",
    }
}
