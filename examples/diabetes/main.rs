//! Writes the tables of the tutorial to the current folder.

mod tables;

fn main() -> std::io::Result<()> {
    tables::write_tables(".".as_ref())?;
    println!("wrote train.csv and test.csv");
    Ok(())
}
