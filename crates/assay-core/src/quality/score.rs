//! Scores in tenths, so that every platform rounds them alike.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::rounding::divide_half_up;

named_enum! {
    pub enum Tier {
        A = "A",
        B = "B",
        C = "C",
        D = "D",
    }
}

impl Tier {
    pub const fn lowest_score(self) -> Score {
        Score(match self {
            Self::A => 35,
            Self::B => 30,
            Self::C => 20,
            Self::D => 10,
        })
    }
}

/// From 1.0 to 5.0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(into = "f64", try_from = "f64")]
#[schema(value_type = f64, as = QualityScore)]
pub struct Score(u8);

impl Score {
    pub fn from_tenths(tenths: u8) -> Option<Self> {
        (10..=50).contains(&tenths).then_some(Self(tenths))
    }

    pub(super) fn whole(mark: u8) -> Self {
        Self(mark.clamp(1, 5) * 10)
    }

    pub fn tenths(self) -> u8 {
        self.0
    }

    pub fn tier(self) -> Tier {
        Tier::ALL.iter().copied().find(|tier| self >= tier.lowest_score()).unwrap_or(Tier::D)
    }

    /// The mean of scores with their weights, rounded half up. Nothing has no mean.
    pub fn weighted(parts: impl IntoIterator<Item = (Self, u64)>) -> Option<Self> {
        let (sum, weights) = parts
            .into_iter()
            .fold((0, 0), |(sum, weights), (score, weight)| (sum + u64::from(score.0) * weight, weights + weight));
        divide_half_up(sum, weights).map(|tenths| Self(tenths as u8))
    }
}

impl From<Score> for f64 {
    fn from(score: Score) -> Self {
        f64::from(score.0) / 10.0
    }
}

const EXPECTED: &str = "expected a score from 1.0 to 5.0, with one decimal at most";

impl TryFrom<f64> for Score {
    type Error = &'static str;

    fn try_from(score: f64) -> Result<Self, Self::Error> {
        Self::from_tenths(libm::round(score * 10.0) as u8).filter(|exact| f64::from(*exact) == score).ok_or(EXPECTED)
    }
}

/// A number, or a tier for its lowest score.
impl FromStr for Score {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = || text.trim().parse::<f64>().map_err(|_| EXPECTED).and_then(Self::try_from);
        text.parse().map(Tier::lowest_score).or_else(|_| number())
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}
