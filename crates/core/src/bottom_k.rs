//! A sample of distinct rows that depends neither on their order nor on how they are sharded.
//!
//! It is the rows whose hashes are least: the bottom-k sketch of Cohen and Kaplan (2007),
//! "Summarizing data using bottom-k sketches".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Mixes a word into a hash that is the same on every platform. It does not resist forgery.
pub fn mix(hash: u64, word: u64) -> u64 {
    // The finaliser of SplitMix64, from Steele, Lea and Flood (2014).
    let mut bits = (hash.rotate_left(29) ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A sampled row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sampled {
    /// The hash of the row's cells.
    pub hash: u64,
    /// The number of times that the row occurs.
    pub count: usize,
}

/// The least hashes among the rows so far, with the number of times that each came.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BottomK {
    most: usize,
    counts: BTreeMap<u64, usize>,
    /// A greater hash cannot enter.
    threshold: u64,
}

impl BottomK {
    /// An empty sample that will hold at most so many distinct rows.
    pub fn new(most: usize) -> Self {
        Self {
            most,
            counts: BTreeMap::new(),
            threshold: u64::MAX,
        }
    }

    /// Offers a row, and returns whether it has entered the sample as a new member.
    pub fn offer(&mut self, hash: u64) -> bool {
        if hash > self.threshold {
            return false;
        }
        let count = self.counts.entry(hash).or_default();
        *count += 1;
        let is_new = *count == 1;
        if self.counts.len() > self.most {
            self.counts.pop_last();
            self.threshold = self.counts.last_key_value().map_or(0, |(&last, _)| last);
        }
        is_new
    }

    /// Whether a row that once entered the sample is still in it.
    pub fn still_holds(&self, hash: u64) -> bool {
        hash <= self.threshold
    }

    /// Combines the samples of some shards into the sample of all their rows, and shares it out: a
    /// row goes to the first shard that has it, with its count over all of them.
    pub fn pool(shards: &[Self]) -> Vec<Vec<Sampled>> {
        let mut owners = BTreeMap::new();
        for (shard, sample) in shards.iter().enumerate() {
            for (&hash, &count) in &sample.counts {
                let (_, total) = owners.entry(hash).or_insert((shard, 0));
                *total += count;
            }
        }
        let most = shards.first().map_or(0, |sample| sample.most);
        let mut shares = vec![Vec::new(); shards.len()];
        for (hash, (owner, count)) in owners.into_iter().take(most) {
            shares[owner].push(Sampled { hash, count });
        }
        shares
    }
}
