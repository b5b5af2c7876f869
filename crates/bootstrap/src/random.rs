use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_xoshiro::Xoshiro256PlusPlus;

/// A replicate's source of randomness, for `rand` 0.8. It is the same on every platform.
pub type Generator = Xoshiro256PlusPlus;

/// Each replicate has its own stream, so that it does not depend on the others or on the threads.
pub(crate) fn generator(seed: u64, replicate: usize) -> Generator {
    let mut stream = ChaCha8Rng::seed_from_u64(seed);
    stream.set_stream(replicate as u64);
    Generator::from_rng(stream).expect("ChaCha cannot fail")
}

/// The rows of one replicate of the scheme [`Rows`](crate::Rows). Rows of weight 0 are removed
/// before the rest are numbered.
pub fn draw_rows(rows: usize, seed: u64, replicate: usize) -> Vec<usize> {
    uniform(rows, rows, &mut generator(seed, replicate))
}

/// `count` independent draws from `0..bound`.
pub(crate) fn uniform(bound: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    match bound as u64 {
        0 => Vec::new(),
        bound @ ..0x8000 => digits::<4>(bound, count, generator),
        bound @ ..0x4000_0000 => digits::<2>(bound, count, generator),
        bound => digits::<1>(bound, count, generator),
    }
}

/// Reads a random word as a fraction, and takes its first `K` digits in base `bound`. Rejecting by
/// what is left makes them exactly uniform (Brackett-Rozinsky and Lemire).
fn digits<const K: usize>(bound: u64, count: usize, generator: &mut Generator) -> Vec<usize> {
    let outcomes = bound.pow(K as u32);
    let (least_rest, mut local) = (outcomes.wrapping_neg() % outcomes, generator.clone());
    let mut batches = vec![[0; K]; count.div_ceil(K)];
    for batch in &mut batches {
        loop {
            let mut rest = local.next_u64();
            for digit in batch.iter_mut() {
                let product = u128::from(rest) * u128::from(bound);
                (*digit, rest) = ((product >> 64) as usize, product as u64);
            }
            if rest >= least_rest {
                break;
            }
        }
    }
    let mut draws = batches.into_flattened();
    *generator = local;
    draws.truncate(count);
    draws
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_draws_are_uniform_and_independent() {
        for bound in [3, 30_000, 3 << 20, 3 << 29] {
            let mut counts = [0.0; 9];
            for pair in uniform(bound, 90_001, &mut generator(1, bound)).windows(2) {
                counts[pair[0] / (bound / 3) * 3 + pair[1] / (bound / 3)] += 1.0;
            }
            assert!(counts.iter().all(|count: &f64| (count - 1e4).abs() < 450.0), "{counts:?}");
        }
    }
}
