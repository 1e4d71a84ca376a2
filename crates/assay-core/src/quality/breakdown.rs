//! A score of a whole tool set, with the marks behind it.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Score, reading::Definition};

const MOST_NAMED: usize = 3;

named_enum! {
    /// The first four make up coherence, and the rest cohesiveness.
    pub enum Aspect {
        Disambiguation = "disambiguation",
        Naming = "naming_consistency",
        ToolCount = "tool_count",
        Lifecycle = "completeness",
        Fit = "fit",
        Restraint = "restraint",
        Disclosure = "disclosure",
    }
}

impl Aspect {
    pub fn label(self) -> &'static str {
        ["Disambiguation", "Naming", "Tool count", "Lifecycle", "Fit", "Restraint", "Disclosure"][self as usize]
    }
}

/// Always by the rules judge.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Breakdown {
    /// The mean of the dimensions that were measured.
    pub score: Score,
    /// From 1 to 5; null for one that cannot be assessed.
    #[schema(value_type = Object)]
    pub dimensions: BTreeMap<Aspect, Option<u8>>,
    #[schema(value_type = Object)]
    pub evidence: BTreeMap<Aspect, String>,
}

/// A mark, if one can be given, and its evidence.
pub(super) type Finding = (Option<u8>, String);

impl Breakdown {
    /// One of `findings` has a mark.
    pub(super) fn of<const N: usize>(findings: [(Aspect, Finding); N]) -> Self {
        let marks = findings.iter().filter_map(|(_, (mark, _))| Some((Score::whole((*mark)?), 1)));
        Self {
            score: Score::weighted(marks).expect("a tool count or a disclosure is always marked"),
            dimensions: findings.iter().map(|(aspect, (mark, _))| (*aspect, *mark)).collect(),
            evidence: findings.into_iter().map(|(aspect, (_, evidence))| (aspect, evidence)).collect(),
        }
    }
}

/// 5 when none of `all` is `wrong`, and one less past each of three percentages.
pub(super) fn mark_by_share(wrong: usize, all: usize, percents: [usize; 3]) -> u8 {
    let passed = percents.into_iter().filter(|percent| wrong * 100 > all * percent).count();
    if wrong == 0 { 5 } else { 4 - passed as u8 }
}

pub(super) fn names(tools: &[&Definition]) -> String {
    listed(tools.iter().map(|tool| tool.name.shown()), MOST_NAMED)
}

/// "`a`, `b`, `c` and 2 more".
pub(super) fn listed(mut names: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let shown: Vec<_> = names.by_ref().take(most).map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
