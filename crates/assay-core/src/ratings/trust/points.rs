use std::fmt;

use serde::{Deserialize, Serialize};

use crate::rounding::divide_half_up;

/// Points in hundredths, so that every platform adds and rounds them alike.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(into = "f64", from = "f64")]
#[schema(value_type = f64)]
pub struct Points(u32);

impl Points {
    pub const fn whole(points: u32) -> Self {
        Self(points * 100)
    }

    /// `points` x `part` / `total`, rounded half up.
    pub(super) fn share(points: u32, part: u32, total: u32) -> Self {
        Self(divide_half_up(u64::from(points) * 100 * u64::from(part), total.into()).unwrap_or(0) as u32)
    }

    /// As a whole percentage of `total` points, rounded half up.
    pub fn percent_of(self, total: u32) -> u8 {
        divide_half_up(self.0.into(), total.into()).unwrap_or(0) as u8
    }
}

impl From<f64> for Points {
    fn from(points: f64) -> Self {
        Self(libm::floor(points * 100.0 + 0.5) as u32)
    }
}

impl From<Points> for f64 {
    fn from(points: Points) -> Self {
        f64::from(points.0) / 100.0
    }
}

impl std::iter::Sum for Points {
    fn sum<I: Iterator<Item = Self>>(points: I) -> Self {
        Self(points.map(|points| points.0).sum())
    }
}

impl fmt::Display for Points {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&f64::from(*self), f)
    }
}
