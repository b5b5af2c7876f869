//! Saves what the models of an ensemble have in common only once.
//!
//! Each replicate of a kernel model holds most of the training rows. While a field that is marked
//! [`scope`] is written, a row of a matrix that is marked [`rows`] is written in full the first time,
//! and as its number after that. [`value`] does the same for a whole value, such as a kernel. Outside
//! a scope, both are written as usual.
//!
//! Serde passes no context down to a field, so the pool belongs to the thread.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

const UNKNOWN_NUMBER: &str = "a replicate refers to something that was not saved before it";

#[derive(Default)]
struct Pool {
    /// The number of each row that has been written, by its bytes.
    row_numbers: HashMap<Vec<u8>, usize>,
    /// The number of each value that has been written, by its bytes.
    value_numbers: HashMap<Vec<u8>, usize>,
    rows_read: Vec<Vec<f64>>,
    values_read: Vec<Box<dyn Any>>,
}

thread_local! {
    static POOL: RefCell<Option<Pool>> = const { RefCell::new(None) };
}

fn is_open() -> bool {
    POOL.with_borrow(Option::is_some)
}

fn with_pool<T>(work: impl FnOnce(&mut Pool) -> T) -> T {
    POOL.with_borrow_mut(|pool| work(pool.as_mut().expect("a scope is open")))
}

/// An open scope. When it is dropped, the scope around it takes over again.
struct Opened(Option<Pool>);

impl Opened {
    fn new() -> Self {
        Self(POOL.replace(Some(Pool::default())))
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        POOL.set(self.0.take());
    }
}

/// For `#[serde(with)]` on the field that holds the models.
pub mod scope {
    use super::{Deserialize, Deserializer, Opened, Serialize, Serializer};

    /// Writes the models with one pool.
    pub fn serialize<T: Serialize, S: Serializer>(models: &T, out: S) -> Result<S::Ok, S::Error> {
        let _scope = Opened::new();
        models.serialize(out)
    }

    /// Reads the models with one pool.
    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        let _scope = Opened::new();
        T::deserialize(input)
    }
}

/// For `#[serde(with)]` on a matrix of floats whose rows other models may have too.
pub mod rows {
    use ndarray::Array2;
    use serde::de::IntoDeserializer;

    use super::{
        Deserialize, Deserializer, Pool, Serialize, Serializer, UNKNOWN_NUMBER, de, is_open, ser,
        with_pool,
    };

    /// The `v` of a matrix whose rows are numbered. That of ndarray's own form is 1.
    const NUMBERED: u8 = 2;

    /// ndarray's form of a matrix, with the numbers of its rows.
    #[derive(Serialize, Deserialize)]
    struct Stored {
        v: u8,
        dim: (usize, usize),
        /// The rows that are new to the pool, in the order of their numbers.
        data: Vec<f64>,
        #[serde(default)]
        rows: Vec<usize>,
    }

    /// Writes the rows that are new to the pool, and the numbers of all.
    pub fn serialize<F: Serialize, S: Serializer>(
        matrix: &Array2<F>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        if !is_open() {
            return matrix.serialize(out);
        }
        let mut stored = Stored {
            v: NUMBERED,
            dim: matrix.dim(),
            data: Vec::new(),
            rows: Vec::new(),
        };
        for row in matrix.rows() {
            let cells: Vec<&F> = row.iter().collect();
            let bytes = rmp_serde::to_vec(&cells).map_err(ser::Error::custom)?;
            let known = with_pool(|pool| pool.row_numbers.get(&bytes).copied());
            if let Some(number) = known {
                stored.rows.push(number);
                continue;
            }
            let widened: Vec<f64> = rmp_serde::from_slice(&bytes).map_err(ser::Error::custom)?;
            stored.data.extend(widened);
            with_pool(|pool| {
                let number = pool.row_numbers.len();
                pool.row_numbers.insert(bytes, number);
                stored.rows.push(number);
            });
        }
        stored.serialize(out)
    }

    /// Reads a matrix in either form.
    pub fn deserialize<'de, F: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Array2<F>, D::Error> {
        if !is_open() {
            return Array2::deserialize(input);
        }
        let stored = Stored::deserialize(input)?;
        let dim = stored.dim;
        let cells = if stored.v == NUMBERED {
            with_pool(|pool| look_up(&stored, pool))
                .ok_or_else(|| de::Error::custom(UNKNOWN_NUMBER))?
        } else {
            stored.data
        };
        let narrowed: Result<Vec<F>, D::Error> = cells
            .into_iter()
            .map(|cell| F::deserialize(cell.into_deserializer()))
            .collect();
        Array2::from_shape_vec(dim, narrowed?).map_err(de::Error::custom)
    }

    /// The cells of the numbered rows, or `None` if they are not what a pool could have written.
    fn look_up(stored: &Stored, pool: &mut Pool) -> Option<Vec<f64>> {
        let (_, width) = stored.dim;
        let mut cells = Vec::new();
        cells
            .try_reserve_exact(stored.rows.len().checked_mul(width)?)
            .ok()?;
        let mut unread = &stored.data[..];
        for &number in &stored.rows {
            if number == pool.rows_read.len() {
                pool.rows_read.push(unread.split_off(..width)?.to_vec());
            }
            let row = pool
                .rows_read
                .get(number)
                .filter(|row| row.len() == width)?;
            cells.extend_from_slice(row);
        }
        unread.is_empty().then_some(cells)
    }
}

/// As [`rows`], for a matrix that may be absent.
pub mod optional_rows {
    use ndarray::Array2;

    use super::{Deserialize, Deserializer, Serialize, Serializer, rows};

    #[derive(Serialize)]
    #[serde(transparent, bound = "F: Serialize")]
    struct Borrowed<'a, F>(#[serde(with = "rows")] &'a Array2<F>);

    #[derive(Deserialize)]
    #[serde(transparent, bound = "F: Deserialize<'de>")]
    struct Owned<F>(#[serde(with = "rows")] Array2<F>);

    /// Writes the matrix, if there is one.
    pub fn serialize<F: Serialize, S: Serializer>(
        matrix: &Option<Array2<F>>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        matrix.as_ref().map(Borrowed).serialize(out)
    }

    /// Reads the matrix, if there is one.
    pub fn deserialize<'de, F: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<Array2<F>>, D::Error> {
        Ok(Option::deserialize(input)?.map(|Owned(matrix)| matrix))
    }
}

/// For `#[serde(with)]` on a value that other models may have too.
pub mod value {
    use super::{
        Deserialize, Deserializer, Serialize, Serializer, UNKNOWN_NUMBER, de, is_open, ser,
        with_pool,
    };

    #[derive(Serialize, Deserialize)]
    enum Stored<T> {
        New(T),
        Seen(usize),
    }

    /// Writes the value, or its number if it is in the pool.
    pub fn serialize<T: Serialize, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        if !is_open() {
            return value.serialize(out);
        }
        let bytes = rmp_serde::to_vec(value).map_err(ser::Error::custom)?;
        let stored = with_pool(|pool| {
            let next = pool.value_numbers.len();
            match *pool.value_numbers.entry(bytes).or_insert(next) {
                number if number == next => Stored::New(value),
                number => Stored::Seen(number),
            }
        });
        stored.serialize(out)
    }

    /// Reads the value, or takes it from the pool.
    pub fn deserialize<'de, T, D>(input: D) -> Result<T, D::Error>
    where
        T: Deserialize<'de> + Clone + 'static,
        D: Deserializer<'de>,
    {
        if !is_open() {
            return T::deserialize(input);
        }
        match Stored::<T>::deserialize(input)? {
            Stored::New(value) => {
                with_pool(|pool| pool.values_read.push(Box::new(value.clone())));
                Ok(value)
            }
            Stored::Seen(number) => {
                with_pool(|pool| pool.values_read.get(number)?.downcast_ref().cloned())
                    .ok_or_else(|| de::Error::custom(UNKNOWN_NUMBER))
            }
        }
    }
}
