/// Writes the diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004) to `train.csv` and `test.csv`.
/// Every fourth patient is a test row.
pub fn write_tables(folder: &std::path::Path) -> std::io::Result<()> {
    let data = linfa_datasets::diabetes();
    let header =
        "age,sex,bmi,pressure,cholesterol,ldl,hdl,ratio,triglycerides,glucose,progression\n";
    let mut train = String::from(header);
    let mut test = String::from(header);
    for (row, (record, target)) in data.records.outer_iter().zip(&data.targets).enumerate() {
        let table = if row % 4 == 3 { &mut test } else { &mut train };
        for value in record {
            *table += &format!("{value:.5},");
        }
        *table += &format!("{target}\n");
    }
    std::fs::write(folder.join("train.csv"), train)?;
    std::fs::write(folder.join("test.csv"), test)
}
