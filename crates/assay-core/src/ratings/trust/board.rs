//! Every server's Trust score at one moment. Snapshots store these types: see `assay_seal`.

use serde::{Deserialize, Serialize};

use super::{FactorId, Grade, Measures};
use crate::{
    Digest, Time,
    ratings::{Decimal, Evidence},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub servers: Vec<Measured>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measured {
    /// The hashes of its record, and of any probe's report and listing.
    pub evidence: Vec<Digest>,
    pub measures: Measures,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outputs {
    /// The order of each server's `points`.
    pub factors: Vec<FactorId>,
    /// By name.
    pub servers: Vec<Scored>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scored {
    pub grade: Option<Grade>,
    pub name: String,
    pub points: [Option<Decimal<2>>; 7],
    pub provisional: bool,
    pub score: u8,
}

impl Measured {
    pub fn of(evidence: &Evidence, record: Digest) -> Self {
        let reports =
            evidence.ledgers.iter().filter_map(|ledger| ledger.latest.as_ref().filter(|mark| mark.was_sent()));
        let listing = evidence.fresh_listing().map(|(_, listing)| listing.surface);
        let hashes = [record].into_iter().chain(reports.map(|mark| mark.report)).chain(listing);
        Self { evidence: hashes.collect(), measures: Measures::of(evidence), name: evidence.profile.name.clone() }
    }
}

impl Inputs {
    pub fn rate(&self, at: Time) -> Outputs {
        let scored = self.servers.iter().map(|Measured { measures, name, .. }| {
            let factors = measures.factors(at);
            let ((score, grade), points) =
                (measures.score(&factors), factors.map(|factor| Some(Decimal::of(factor?.0.into()))));
            Scored { grade, name: name.clone(), points, provisional: measures.pending, score }
        });
        let mut servers: Vec<_> = scored.collect();
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Outputs { factors: FactorId::ALL.into(), servers }
    }
}
