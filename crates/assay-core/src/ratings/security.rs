//! The Security score: what the rules found, in the layers that were examined.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::rules::{self, Confidence, Finding, Layer, Severity};

/// With no layer examined there is no score. Scores compare only over the same layers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Security {
    pub score: Option<u8>,
    pub layers: Vec<String>,
    /// The version of the rules that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
}

/// In hundredths.
pub fn severity_weight(severity: Severity) -> u32 {
    match severity {
        Severity::Critical => 55,
        Severity::High => 35,
        Severity::Medium => 15,
        Severity::Low => 5,
    }
}

/// In hundredths.
pub fn confidence_weight(confidence: Confidence) -> u32 {
    match confidence {
        Confidence::High => 100,
        Confidence::Medium => 70,
        Confidence::Low => 40,
    }
}

/// 100, times (1 - severity x confidence) for each distinct finding, rounded half up.
pub fn score(findings: impl IntoIterator<Item = (Severity, Confidence)>) -> u8 {
    const ONE: u128 = 10u128.pow(32);
    const WHOLE: u128 = 100 * 100;
    let loss = |(severity, confidence)| u128::from(severity_weight(severity) * confidence_weight(confidence));
    let mut losses: Vec<_> = findings.into_iter().map(loss).collect();
    // Each step drops digits past the 32nd, so the order is fixed.
    losses.sort_unstable();
    let remaining = losses.into_iter().fold(ONE, |remaining, loss| remaining * (WHOLE - loss) / WHOLE);
    ((remaining * 100 + ONE / 2) / ONE) as u8
}

impl Security {
    /// `findings` are distinct, and come from today's rules.
    pub fn of<'a>(layers: impl IntoIterator<Item = Layer>, findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut layers: Vec<_> = layers.into_iter().collect();
        layers.sort_unstable();
        layers.dedup();
        if layers.is_empty() {
            return Self::default();
        }
        Self {
            score: Some(score(findings.into_iter().map(|finding| (finding.severity, finding.confidence)))),
            layers: layers.iter().map(Layer::to_string).collect(),
            rules: Some(rules::VERSION.to_owned()),
        }
    }
}
