//! What is known of a host's well-known documents.

use assay_core::{EVIDENCE_LIFETIME, Time, probe::HostDiscovery};
use serde::{Deserialize, Serialize};

/// It also reads as a [`HostDiscovery`].
#[derive(Default, Serialize, Deserialize)]
pub(super) struct HostSummary {
    #[serde(flatten)]
    discovery: HostDiscovery,
    /// Since when an earlier answer has stood in for one that did not come.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unanswered_since: Option<Time>,
}

impl HostSummary {
    /// A request without a clear answer takes nothing back, until the earlier answer is too old.
    pub(super) fn followed_by(self, new: HostDiscovery, at: Time) -> Self {
        let since = self.unanswered_since.unwrap_or(at);
        let merged = HostDiscovery {
            agent_card: new.agent_card.or(self.discovery.agent_card),
            x402: new.x402.or(self.discovery.x402),
        };
        match merged == new || at - since > EVIDENCE_LIFETIME {
            true => Self { discovery: new, unanswered_since: None },
            false => Self { discovery: merged, unanswered_since: Some(since) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unanswered_request_keeps_the_earlier_answer_for_a_while() {
        let (began, found) = (Time::UNIX_EPOCH, |x402| HostDiscovery { agent_card: None, x402 });
        let missed = || HostSummary::default().followed_by(found(Some(true)), began).followed_by(found(None), began);
        let stored = assay_core::json::compact(&missed());
        assert_eq!(assay_core::json::parse::<HostDiscovery>(&stored).unwrap().x402, Some(true));
        assert_eq!(missed().followed_by(found(Some(false)), began).discovery.x402, Some(false));
        assert_eq!(missed().followed_by(found(None), began + EVIDENCE_LIFETIME * 2).discovery.x402, None);
    }
}
