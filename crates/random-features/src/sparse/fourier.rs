//! Fourier features of sparse rows, for the RBF kernel.
//!
//! A frequency for each of a million columns would not fit in memory. So each column reads its frequencies, with a
//! sign, from a window of one long list of normal numbers. Two columns share a window once in 2²⁰ times, which is the
//! feature hashing of Weinberger, Dasgupta, Langford, Smola and Attenberg (2009), "Feature hashing for large scale
//! multitask learning".

use std::f64::consts::TAU;

use mercer_linalg::simd;
use ndarray::ArrayViewMut2;
use ndarray_rand::rand_distr::StandardNormal;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::landmarks::Row;

const WINDOW_BITS: u32 = 20;

#[derive(Debug)]
pub(super) struct HashedFourier {
    /// Normal numbers, in turns and not radians.
    turns: Vec<f32>,
    sigma: f64,
    frequencies: usize,
}

impl HashedFourier {
    pub(super) fn new(sigma: f64, frequencies: usize, seed: u64) -> Self {
        let numbers = ChaCha8Rng::seed_from_u64(seed).sample_iter(StandardNormal);
        let turns = numbers
            .take((1 << WINDOW_BITS) + frequencies)
            .map(|number: f64| (number / TAU) as f32)
            .collect();
        Self {
            turns,
            sigma,
            frequencies,
        }
    }

    /// Overwrites each row of `out` with the cosine and the sine of each frequency at one of the `rows`.
    pub(super) fn fill(&self, rows: &[Row], out: ArrayViewMut2<f64>) {
        let amplitude = (self.frequencies as f64).sqrt().recip();
        let mut angles = vec![0.0; self.frequencies];
        let mut rows = rows.iter();
        simd::for_each_row(out, |out| {
            let term = |&(column, value): &(usize, f64)| {
                let bits = scrambled(column as u64);
                let signed = if bits & 1 == 0 { value } else { -value };
                (
                    signed / self.sigma,
                    &self.turns[(bits >> (64 - WINDOW_BITS)) as usize..],
                )
            };
            angles.fill(0.0);
            simd::add_multiples(
                &mut angles,
                rows.next()
                    .expect("there is a row for each")
                    .iter()
                    .map(term),
            );
            let (pairs, _) = out.as_chunks_mut();
            simd::cos_sin_turns(&angles, amplitude, pairs);
        });
    }
}

/// The output function of SplitMix64. Saved models depend on it, so no library's hasher can stand in.
fn scrambled(number: u64) -> u64 {
    let mut bits = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
