use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Digest, Time,
    behaviour::{BuildLedger, Outcome},
    ledger::{Ledger, ListingMark},
    metadata::{Downloads, Fetched, PackageFacts, RepositoryFacts},
    probe::{Reason, State},
    record::{Endpoint, Profile},
};

/// The whole input of the ratings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub now: Time,
    pub profile: Profile,
    /// One for each of the profile's endpoints.
    pub ledgers: Vec<Ledger>,
    /// One for each of the profile's packages.
    pub packages: Vec<PackageEvidence>,
    pub repository: Fetched<RepositoryFacts>,
    /// How many servers, this one included, are tied to its repository.
    pub repository_sharers: u32,
    /// One for each of its packages, or its repository, that the sandbox has tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds: Vec<BuildLedger>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PackageEvidence {
    pub facts: Fetched<PackageFacts>,
    pub downloads: Fetched<Downloads>,
}

/// Where and when something was seen.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Citation {
    pub label: String,
    pub source: String,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
    /// The hash of the stored bytes, where they are kept apart from the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub body: Option<Digest>,
}

impl Citation {
    pub(super) fn new(label: &str, source: impl Into<String>, at: Time) -> Self {
        Self { label: label.to_owned(), source: source.into(), at: Some(at), body: None }
    }
}

impl Evidence {
    /// The evidence of a server of which only the record is known.
    pub fn new(profile: Profile, now: Time) -> Self {
        Self {
            now,
            ledgers: vec![Ledger::default(); profile.endpoints.len()],
            packages: vec![PackageEvidence::default(); profile.packages.len()],
            repository: Fetched::default(),
            repository_sharers: 1,
            builds: Vec::new(),
            profile,
        }
    }

    pub fn endpoints(&self) -> impl Iterator<Item = (&Endpoint, &Ledger)> {
        self.profile.endpoints.iter().zip(&self.ledgers)
    }

    /// The endpoint that gives the server its state.
    pub fn best_endpoint(&self) -> Option<(&Endpoint, &Ledger)> {
        self.endpoints().min_by_key(|(_, ledger)| ledger.state(self.now).0)
    }

    pub fn state(&self) -> (State, Option<Reason>) {
        match self.best_endpoint() {
            Some((endpoint, _)) if endpoint.is_template() => (State::Unobserved, Some(Reason::UrlTemplate)),
            Some((_, ledger)) => ledger.state(self.now),
            None if self.profile.packages.is_empty() && !self.has_built() => {
                (State::Unobserved, Some(Reason::NotProbed))
            }
            None => (State::Local, None),
        }
    }

    /// The listing that stands for the server, however old: a current one before an expired one, one
    /// with something in it before an empty one, then the healthiest endpoint's, then the first.
    pub fn listing(&self) -> Option<(&Endpoint, &ListingMark)> {
        let rank = |(_, listing, state): &(_, &ListingMark, State)| {
            (self.now - listing.at > crate::EVIDENCE_LIFETIME, listing.tally.is_empty(), *state)
        };
        self.listings().min_by_key(rank).map(|(endpoint, listing, _)| (endpoint, listing))
    }

    /// The newest listing of each endpoint, with its state, and of each thing that was run in the sandbox.
    pub fn listings(&self) -> impl Iterator<Item = (&Endpoint, &ListingMark, State)> {
        let remote = self
            .endpoints()
            .filter_map(|(endpoint, ledger)| Some((endpoint, ledger.listing.as_ref()?, ledger.state(self.now).0)));
        let local = self.builds.iter().filter_map(|build| build.listing.as_ref());
        remote.chain(local.map(|(place, listing)| (place, listing, State::Local)))
    }

    fn has_built(&self) -> bool {
        self.builds.iter().any(|build| build.has_built)
    }

    /// Whether it is only source that has never built, through a fault of its own. An endpoint that we cannot
    /// observe may be live.
    pub fn is_withheld(&self) -> bool {
        let has_failed =
            |build: &BuildLedger| build.latest.as_ref().is_some_and(|it| it.outcome == Outcome::BuildFailed);
        self.profile.packages.is_empty()
            && self.ledgers.iter().all(Ledger::is_confirmed_down)
            && !self.has_built()
            && self.builds.iter().any(has_failed)
    }

    /// A week's downloads of all its packages, as last counted.
    pub fn weekly_downloads(&self) -> Option<u64> {
        self.packages.iter().filter_map(|it| Some(it.downloads.found()?.weekly)).reduce(u64::saturating_add)
    }

    pub fn fresh_listing(&self) -> Option<(&Endpoint, &ListingMark)> {
        self.listing().filter(|(_, listing)| self.now - listing.at <= crate::EVIDENCE_LIFETIME)
    }

    /// When any endpoint or run last gave a result that was not our own failure.
    pub fn last_scanned(&self) -> Option<Time> {
        let marks = self.ledgers.iter().filter_map(|ledger| ledger.latest.as_ref());
        let runs = self.builds.iter().filter_map(|build| Some(build.latest.as_ref()?.ran_at));
        marks.filter(|mark| mark.was_sent()).map(|mark| mark.at).chain(runs).max()
    }

    pub(super) fn cite_record(&self) -> Citation {
        Citation::new("Record", &self.profile.source, self.profile.read_at)
    }
}
