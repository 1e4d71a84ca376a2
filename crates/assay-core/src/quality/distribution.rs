//! How scores spread over many tools and servers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Dimension, Quality, Tier};
use crate::rounding::divide_half_up;

/// Counts and sums, which add up over servers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Distribution {
    /// Tools in each of [`Tier::ALL`].
    tiers: [u64; 4],
    tenths: u64,
    /// For each of [`Dimension::ALL`], the sum of its marks and their number.
    marks: [(u64, u64); 6],
}

/// To two decimals.
fn ratio(sum: u64, count: u64) -> Option<f64> {
    divide_half_up(100 * sum, count).map(|hundredths| hundredths as f64 / 100.0)
}

impl Distribution {
    pub fn of(quality: &Quality) -> Self {
        let mut all = Self::default();
        for tool in quality.tools.iter().filter(|tool| tool.judge == quality.judge) {
            all.tiers[tool.tier as usize] += 1;
            all.tenths += u64::from(tool.score.tenths());
            for ((sum, count), mark) in all.marks.iter_mut().zip(tool.dimensions.values()) {
                *sum += u64::from(mark.unwrap_or(0));
                *count += u64::from(mark.is_some());
            }
        }
        all
    }

    pub fn add(&mut self, other: &Self) {
        self.tenths += other.tenths;
        self.tiers.iter_mut().zip(other.tiers).for_each(|(own, other)| *own += other);
        self.marks.iter_mut().zip(other.marks).for_each(|(own, other)| *own = (own.0 + other.0, own.1 + other.1));
    }

    pub fn tools(&self) -> u64 {
        self.tiers.iter().sum()
    }

    pub fn tiers(&self) -> BTreeMap<Tier, u64> {
        Tier::ALL.iter().copied().zip(self.tiers).collect()
    }

    pub fn mean(&self) -> Option<f64> {
        ratio(self.tenths, self.tools() * 10)
    }

    pub fn dimension_means(&self) -> BTreeMap<Dimension, Option<f64>> {
        Dimension::ALL.iter().copied().zip(self.marks.map(|(sum, count)| ratio(sum, count))).collect()
    }
}
