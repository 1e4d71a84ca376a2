//! The Trust score: is the server alive, accountable and looked after?

pub mod board;
mod factors;
mod measures;
pub mod method;
mod points;

use serde::Serialize;
use utoipa::ToSchema;

pub use measures::{Measures, Openness, Reach, Tools, Use};
pub use method::{FactorId, Grade};
pub use points::Points;

use super::{Citation, Evidence};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Trust {
    /// 100 x `earned` / `measured`, rounded half up.
    pub score: u8,
    /// Absent while a server that is not a package has no conclusive probe in the last 7 days.
    pub grade: Option<Grade>,
    /// Whether a probe or fetch that applies to the server is still missing.
    pub provisional: bool,
    pub earned: Points,
    /// The points that could be measured, of `possible`.
    pub measured: u32,
    pub possible: u32,
    pub method: &'static str,
    pub factors: Vec<Factor>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Factor {
    pub name: FactorId,
    /// Absent when the factor is left out; `explanation` says why.
    pub points: Option<Points>,
    /// The points that could be measured, of `max`.
    pub measured: u32,
    pub max: u32,
    /// Whether a probe or fetch that it needs is still missing.
    pub pending: bool,
    pub explanation: String,
    pub evidence: Vec<Citation>,
}

pub fn rate(evidence: &Evidence) -> Trust {
    let publisher = evidence.profile.publisher();
    let reading = measures::Reading::new(evidence, &publisher);
    let measures = reading.measures();
    let points = measures.factors(evidence.now);
    let ((score, grade), factors) = (measures.score(&points), reading.explain(&measures, points));
    let earned = factors.iter().filter_map(|factor| factor.points).sum();
    let measured = factors.iter().map(|factor| factor.measured).sum();
    Trust {
        score,
        grade,
        provisional: measures.pending,
        earned,
        measured,
        possible: method::possible_points(),
        method: method::VERSION,
        factors,
    }
}
