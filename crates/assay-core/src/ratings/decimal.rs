use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A figure that is rounded half up to `PLACES` decimals, so that equal ones compare equal on every platform.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const PLACES: u32>(u64);

impl<const PLACES: u32> Decimal<PLACES> {
    const ONE: u64 = 10_u64.pow(PLACES);

    pub fn of(value: f64) -> Self {
        Self(libm::floor(value * Self::ONE as f64 + 0.5) as u64)
    }

    pub fn value(self) -> f64 {
        self.0 as f64 / Self::ONE as f64
    }
}

impl<const PLACES: u32> fmt::Display for Decimal<PLACES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02$}", self.0 / Self::ONE, self.0 % Self::ONE, PLACES as usize)
    }
}

/// As RFC 8785 writes numbers: a whole one has no point.
impl<const PLACES: u32> Serialize for Decimal<PLACES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % Self::ONE {
            0 => serializer.serialize_u64(self.0 / Self::ONE),
            _ => serializer.serialize_f64(self.value()),
        }
    }
}

impl<'de, const PLACES: u32> Deserialize<'de> for Decimal<PLACES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(deserializer)?;
        let wrong = || serde::de::Error::custom(format!("{value} is not a figure of {PLACES} decimals"));
        Some(Self::of(value)).filter(|it| it.value() == value).ok_or_else(wrong)
    }
}

/// ln(1 + `value`) / ln(1 + `full`), from 0 to 1.
pub(super) fn log_share(value: f64, full: f64) -> f64 {
    if full > 0.0 { (libm::log(1.0 + value) / libm::log(1.0 + full)).min(1.0) } else { 0.0 }
}

/// For scores from the highest down: each one's rank, and how many have that score. Equals share a rank: 1, 2, 2, 4.
pub(super) fn ranks<T: PartialEq>(scores: &[T]) -> impl Iterator<Item = (u32, u32)> {
    let groups = scores.chunk_by(|a, b| a == b).scan(0, |above, group| {
        *above += group.len();
        Some(std::iter::repeat_n(((*above - group.len() + 1) as u32, group.len() as u32), group.len()))
    });
    groups.flatten()
}
