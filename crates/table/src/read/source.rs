//! Where a table comes from, and reading it whole or a block at a time.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use super::csv::CsvBlocks;
use super::options::ReadOptions;
#[cfg(feature = "parquet")]
use super::parquet::ParquetBlocks;
use crate::error::TableError;
use crate::table::Table;

/// A table in memory is given out in blocks of about this many cells.
const BLOCK_CELLS: usize = 1 << 20;

/// A plain CSV file of up to so many bytes is held in memory, if it is to be read again.
const MOST_HELD_BYTES: u64 = 32 << 20;

const GZIP: &[u8] = b"\x1f\x8b";
const PARQUET: &[u8] = b"PAR1";

/// How other files that hold tables begin, so that a message can name them.
const OTHER_KINDS: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zX", "compressed with xz"),
    (b"BZh9", "compressed with bzip2"),
];

impl Table {
    /// Reads a whole CSV file or, with the features `gzip` and `parquet`, one of those. The path `-`
    /// is standard input. For [options](ReadOptions), or for a large file, use a [`Source`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, TableError> {
        Source::open(path)?.read()
    }
}

/// A table that can be read a block of rows at a time, so that it may be larger than memory.
///
/// ```no_run
/// use mercer_table::{DecimalMark, ReadOptions, Source, TableError};
///
/// let options = ReadOptions::default().decimal(DecimalMark::Comma).na(["-999"]);
/// let mut source = Source::open("readings.csv")?.options(options);
/// let mut rows = 0;
/// source.for_each_block(|block| {
///     rows += block.len();
///     Ok::<(), TableError>(())
/// })?;
/// # Ok::<(), TableError>(())
/// ```
pub struct Source {
    name: String,
    origin: Origin,
    options: ReadOptions,
}

enum Origin {
    /// An ordinary file, which can be read again from its start.
    File(File),
    Pipe(Box<dyn Read + Send>),
    Memory(Table),
}

impl From<Table> for Source {
    fn from(table: Table) -> Self {
        Self {
            name: table.name().into(),
            origin: Origin::Memory(table),
            options: ReadOptions::default(),
        }
    }
}

impl Source {
    /// Opens a file. The path `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TableError> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::from_reader("standard input", io::stdin()));
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| TableError::Read {
            table: name.clone(),
            cause,
        })?;
        if !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Ok(Self::from_reader(name, file));
        }
        Ok(Self {
            name,
            origin: Origin::File(file),
            options: ReadOptions::default(),
        })
    }

    /// Takes the bytes of a file from anywhere, such as a socket. `name` is what messages call it.
    pub fn from_reader(name: impl Into<String>, bytes: impl Read + Send + 'static) -> Self {
        Self {
            name: name.into(),
            origin: Origin::Pipe(Box::new(bytes)),
            options: ReadOptions::default(),
        }
    }

    /// Sets how the file is read.
    pub fn options(mut self, options: ReadOptions) -> Self {
        self.options = options;
        self
    }

    /// Adds names that the header should have, as [`ReadOptions::expecting`] does.
    pub fn expecting(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.options = self.options.expecting(names);
        self
    }

    /// What messages call the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes the source readable more than once, by copying a pipe to a temporary file. A small CSV file is read now, so
    /// set any options first.
    pub fn repeatable(mut self) -> Result<Self, TableError> {
        self.spool(&[])?;
        // A fault in the file is left for its first reader, which may know what to do about it.
        if self.is_small_text()?
            && let Ok(table) = self.read()
        {
            self.origin = Origin::Memory(table);
        }
        Ok(self)
    }

    fn is_small_text(&mut self) -> Result<bool, TableError> {
        let Origin::File(file) = &self.origin else {
            return Ok(false);
        };
        let is_small = file
            .metadata()
            .is_ok_and(|metadata| metadata.len() <= MOST_HELD_BYTES);
        let signature = self.signature()?;
        Ok(is_small && !signature.starts_with(GZIP) && !signature.starts_with(PARQUET))
    }

    /// Reads all the rows.
    pub fn read(&mut self) -> Result<Table, TableError> {
        let empty = TableError::Empty(self.name.clone());
        let mut blocks = self.blocks()?;
        let mut whole = blocks().and_then(|first| first.ok_or(empty))?;
        while let Some(block) = blocks()? {
            whole.append(block);
        }
        Ok(whole)
    }

    /// Calls `work` on each block of rows in turn, while another thread reads the next. There is at
    /// least one block, even if there are no rows.
    pub fn for_each_block<E: From<TableError> + Send>(
        &mut self,
        mut work: impl FnMut(Table) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let mut blocks = self.blocks()?;
        let mut next = blocks()?;
        while let Some(block) = next {
            let (outcome, following) = rayon::join(|| work(block), &mut blocks);
            outcome?;
            next = following?;
        }
        Ok(())
    }

    /// The first thing that `look` finds in a block. No more of the file is read.
    pub fn find_map<T>(
        &mut self,
        mut look: impl FnMut(&Table) -> Result<Option<T>, TableError>,
    ) -> Result<Option<T>, TableError> {
        let mut blocks = self.blocks()?;
        while let Some(block) = blocks()? {
            if let Some(found) = look(&block)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Starts a reading, as a function that gives the next block.
    fn blocks(&mut self) -> Result<NextBlock<'_>, TableError> {
        let signature = self.signature()?;
        if signature.starts_with(PARQUET) {
            // Parquet keeps its index at its end.
            self.spool(&signature)?;
        }
        let rest: Box<dyn Read + Send> = match &mut self.origin {
            Origin::Memory(table) => return Ok(blocks_in_memory(table)),
            Origin::File(file) if signature.starts_with(PARQUET) => {
                return parquet_blocks(file, &self.name, &self.options);
            }
            Origin::File(file) => Box::new(file),
            Origin::Pipe(pipe) => Box::new(pipe),
        };
        if let Some(&(_, kind)) = OTHER_KINDS
            .iter()
            .find(|(start, _)| signature.starts_with(start))
        {
            return Err(unsupported(
                &self.name,
                kind,
                "unpack it, or save it as CSV",
            ));
        }
        let is_compressed = signature.starts_with(GZIP);
        let mut bytes: Box<dyn Read + Send> = Box::new(Cursor::new(signature).chain(rest));
        if is_compressed {
            bytes = decompressed(bytes, &self.name)?;
        }
        let mut blocks = CsvBlocks::new(bytes, &self.name, &self.options)?;
        Ok(Box::new(move || blocks.next_block()))
    }

    /// Takes the first bytes of the file, which tell its kind.
    fn signature(&mut self) -> Result<Vec<u8>, TableError> {
        let mut signature = Vec::new();
        let length = PARQUET.len() as u64;
        let outcome = match &mut self.origin {
            Origin::File(file) => file
                .rewind()
                .and_then(|()| file.take(length).read_to_end(&mut signature)),
            Origin::Pipe(pipe) => pipe.take(length).read_to_end(&mut signature),
            Origin::Memory(_) => Ok(0),
        };
        outcome.map_err(|cause| TableError::Read {
            table: self.name.clone(),
            cause,
        })?;
        Ok(signature)
    }

    /// Copies a pipe to a temporary file, behind the bytes that were `taken` from it.
    fn spool(&mut self, taken: &[u8]) -> Result<(), TableError> {
        let Origin::Pipe(pipe) = &mut self.origin else {
            return Ok(());
        };
        let copy = tempfile::tempfile().and_then(|mut file| {
            io::copy(&mut taken.chain(pipe), &mut file)?;
            Ok(file)
        });
        let table = format!("{} into a temporary file", self.name);
        self.origin = Origin::File(copy.map_err(|cause| TableError::Read { table, cause })?);
        Ok(())
    }
}

type NextBlock<'a> = Box<dyn FnMut() -> Result<Option<Table>, TableError> + Send + 'a>;

fn blocks_in_memory(table: &Table) -> NextBlock<'static> {
    let mut blocks = table.pieces(BLOCK_CELLS / table.names().len().max(1));
    blocks[0].events = table.events.clone();
    let mut blocks = blocks.into_iter();
    Box::new(move || Ok(blocks.next()))
}

fn unsupported(table: &str, kind: &'static str, remedy: &'static str) -> TableError {
    TableError::Unsupported {
        table: table.into(),
        kind,
        remedy,
    }
}

#[cfg(feature = "gzip")]
fn decompressed<'a>(
    bytes: Box<dyn Read + Send + 'a>,
    _: &str,
) -> Result<Box<dyn Read + Send + 'a>, TableError> {
    Ok(Box::new(flate2::read::MultiGzDecoder::new(bytes)))
}

#[cfg(not(feature = "gzip"))]
fn decompressed<'a>(
    _: Box<dyn Read + Send + 'a>,
    table: &str,
) -> Result<Box<dyn Read + Send + 'a>, TableError> {
    Err(unsupported(
        table,
        "compressed with gzip",
        "turn on Mercer's feature gzip",
    ))
}

#[cfg(feature = "parquet")]
fn parquet_blocks(
    file: &File,
    table: &str,
    options: &ReadOptions,
) -> Result<NextBlock<'static>, TableError> {
    let mut blocks = ParquetBlocks::new(file, table, options)?;
    Ok(Box::new(move || blocks.next_block()))
}

#[cfg(not(feature = "parquet"))]
fn parquet_blocks(
    _: &File,
    table: &str,
    _: &ReadOptions,
) -> Result<NextBlock<'static>, TableError> {
    Err(unsupported(
        table,
        "a Parquet file",
        "turn on Mercer's feature parquet",
    ))
}
