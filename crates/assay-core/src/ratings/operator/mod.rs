//! The operator rating: how a host stands among all hosts. Snapshots store these types: see `assay_seal`.

mod identity;
pub mod method;

pub use identity::goes_backwards;
pub use method::{Dimension, Grade, Signal};
use serde::{Deserialize, Serialize};

use super::{
    Decimal,
    decimal::{log_share, ranks},
};
use crate::{Digest, Time, drift::DriftClass};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub hosts: Vec<Host>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    /// Whether it serves an A2A agent card. Null if it was not asked, or did not say.
    pub agent_card: Option<bool>,
    pub findings: Vec<HostFinding>,
    pub host: String,
    /// Its endpoints with a current, complete listing. Without any it is unobserved.
    pub listed: Vec<Listed>,
    pub publishers: u32,
    /// The servers whose records name it.
    pub servers: Vec<String>,
    /// The distinct names among the tools of `listed`.
    pub tools: u32,
    pub x402: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub first_listed_at: Time,
    /// Whether its handshake has a title or a website.
    pub has_title: bool,
    /// As its handshake gives it.
    pub name: Option<String>,
    /// Of consecutive listings, within [`method::STABILITY_WINDOW`].
    pub pairs: u32,
    pub servers: Vec<String>,
    /// Among those pairs.
    pub silent_changes: u32,
    pub surface: Digest,
    pub url: String,
    pub version: Option<String>,
    /// A version that it once served, and the lower one that followed.
    pub went_back: Option<[String; 2]>,
}

/// A silent change of class `breaking` or above.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostFinding {
    /// When the new surface was first seen.
    pub at: Time,
    pub class: DriftClass,
    /// The hash of the stored diff.
    pub diff: Digest,
    pub endpoint: String,
    pub id: i64,
    /// When the old one was last seen.
    pub since: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outputs {
    pub coverage: Coverage,
    pub dimensions: Vec<Spread>,
    /// How many operators have each grade, from A.
    pub grades: Vec<(Grade, u32)>,
    /// From the highest score, and then by host.
    pub operators: Vec<Standing>,
    /// The count of tools that gives full reach.
    pub reference_tools: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Coverage {
    /// Hosts that said whether they serve an A2A agent card.
    pub a2a_asked: u32,
    pub a2a_serving: u32,
    /// Hosts with a finding that are unobserved now.
    pub findings_off_board: u32,
    pub findings_on_board: u32,
    /// Hosts that a record names, on the board or not.
    pub hosts: u32,
    pub observed: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spread {
    pub dimension: Dimension,
    pub distinct: u32,
    pub median: Option<Decimal<4>>,
    pub signal: Signal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    /// In the order of the board's `dimensions`.
    pub dimensions: [Decimal<4>; 5],
    pub grade: Grade,
    pub host: String,
    pub is_platform: bool,
    pub percentile: Decimal<2>,
    pub rank: u32,
    pub score: Decimal<4>,
    /// The operators with this score, itself included.
    pub shared_by: u32,
}

impl Host {
    pub fn is_observed(&self) -> bool {
        !self.listed.is_empty()
    }

    pub fn days_observed(&self, at: Time) -> i64 {
        self.listed.iter().map(|listed| (at - listed.first_listed_at).num_days()).max().unwrap_or(0).max(0)
    }

    /// Its silent changes, and the pairs of listings that they are among.
    pub fn changes(&self) -> (u64, u64) {
        let sum = |count: fn(&Listed) -> u32| self.listed.iter().map(|listed| u64::from(count(listed))).sum();
        (sum(|listed| listed.silent_changes.min(listed.pairs)), sum(|listed| listed.pairs))
    }

    /// Each term of a mean is a multiple of a quarter, so no order of summing rounds.
    fn dimensions(&self, reference_tools: u32, at: Time) -> [f64; 5] {
        let mean =
            |value: &dyn Fn(&Listed) -> f64| self.listed.iter().map(value).sum::<f64>() / self.listed.len() as f64;
        let (silent, pairs) = self.changes();
        let age = self.days_observed(at).min(method::MATURE_DAYS) as f64 / method::MATURE_DAYS as f64;
        [
            log_share(self.tools.into(), reference_tools.into()),
            f64::from(u8::from(self.x402)),
            1.0 - silent as f64 / pairs.max(1) as f64,
            (mean(&Listed::version_marks) + age) / 3.0,
            mean(&|listed| listed.identification(&self.host)),
        ]
    }
}

impl Inputs {
    pub fn rate(&self, at: Time) -> Outputs {
        let observed: Vec<_> = self.hosts.iter().filter(|host| host.is_observed()).collect();
        let mut counts: Vec<_> = observed.iter().map(|host| host.tools).collect();
        counts.sort_unstable();
        let nearest_rank = (counts.len() * method::REFERENCE_PERCENTILE).div_ceil(100);
        let reference_tools = nearest_rank.checked_sub(1).map_or(0, |index| counts[index]);

        let scored = observed.iter().map(|host| {
            let values = host.dimensions(reference_tools, at);
            let weighted =
                Dimension::ALL.iter().zip(values).map(|(dimension, value)| f64::from(dimension.weight()) * value);
            (Decimal::of(weighted.sum::<f64>() / 100.0), values.map(Decimal::of), *host)
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.2.host.cmp(&b.2.host)));
        let (scores, all): (Vec<_>, _) = (scored.iter().map(|it| it.0).collect(), scored.len() as u64);
        let standings = scored.iter().zip(ranks(&scores)).map(|(&(score, dimensions, host), (rank, shared_by))| {
            // The operators below it and half of its equals, doubled so as to stay whole.
            let midrank = 2 * (all - u64::from(rank - 1)) - u64::from(shared_by);
            let grade = Grade::ALL
                .iter()
                .copied()
                .find(|grade| 50 * midrank > u64::from(grade.threshold()) * all)
                .unwrap_or(Grade::F);
            let (percentile, is_platform) =
                (Decimal::of(50.0 * midrank as f64 / all as f64), host.publishers >= method::PLATFORM_PUBLISHERS);
            Standing { dimensions, grade, host: host.host.clone(), is_platform, percentile, rank, score, shared_by }
        });
        let operators: Vec<_> = standings.collect();
        let with_grade = |grade: &Grade| (*grade, operators.iter().filter(|it| it.grade == *grade).count() as u32);
        Outputs {
            coverage: self.coverage(),
            dimensions: Dimension::ALL.iter().map(|dimension| Spread::of(*dimension, &operators)).collect(),
            grades: Grade::ALL.iter().map(with_grade).collect(),
            operators,
            reference_tools,
        }
    }

    fn coverage(&self) -> Coverage {
        let count = |is_counted: fn(&Host) -> bool| self.hosts.iter().filter(|host| is_counted(host)).count() as u32;
        Coverage {
            a2a_asked: count(|host| host.agent_card.is_some()),
            a2a_serving: count(|host| host.agent_card == Some(true)),
            findings_off_board: count(|host| !host.findings.is_empty() && !host.is_observed()),
            findings_on_board: count(|host| !host.findings.is_empty() && host.is_observed()),
            hosts: count(|host| !host.servers.is_empty()),
            observed: count(Host::is_observed),
        }
    }
}

impl Spread {
    fn of(dimension: Dimension, operators: &[Standing]) -> Self {
        let mut values: Vec<_> = operators.iter().map(|operator| operator.dimensions[dimension as usize]).collect();
        values.sort_unstable();
        let middle =
            values.len().checked_sub(1).map(|last| values[last / 2].value() + values[values.len() / 2].value());
        values.dedup();
        let signal = match values.len() {
            0 | 1 => Signal::Constant,
            2 => Signal::Binary,
            _ => Signal::Graded,
        };
        Self { dimension, distinct: values.len() as u32, median: middle.map(|sum| Decimal::of(sum / 2.0)), signal }
    }
}

#[cfg(test)]
mod tests;
