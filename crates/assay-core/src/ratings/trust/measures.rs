//! What the Trust score is computed from, and the computation. Snapshots store these types: see `assay_seal`.

use serde::{Deserialize, Serialize};

use super::{FactorId, Grade, Points, method};
use crate::{
    Time,
    ledger::{Ledger, Uptime},
    probe::State,
    publisher::{Publisher, PublisherKind},
    ratings::{Evidence, RepositoryStanding, decimal::log_share},
    record::Endpoint,
    text::is_real_description,
};

/// A factor whose measure is null is left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measures {
    pub adoption: Option<Use>,
    pub archived: bool,
    /// Its first publication, or its repository's creation.
    pub began_at: Option<Time>,
    /// Its last registry update or code push.
    pub changed_at: Option<Time>,
    /// Whether a probe or fetch that applies to it is still missing.
    pub pending: bool,
    pub publisher: PublisherKind,
    pub reachability: Option<Reach>,
    pub tools: Option<Tools>,
    pub transparency: Openness,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Use {
    pub downloads: Option<u64>,
    /// The servers among which the stars are split.
    pub sharers: u32,
    pub stars: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    pub probes: u32,
    pub state: State,
    pub up: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub count: u32,
    pub described: u32,
    pub hinted: u32,
}

/// Each check that applies, and whether it is met.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Openness {
    pub description: bool,
    pub license: Option<bool>,
    pub repository: Option<bool>,
    pub website: Option<bool>,
}

impl Reach {
    fn points(self) -> Points {
        Points::share(method::reachability_points(self.state), self.up.min(self.probes), self.probes)
    }
}

impl Use {
    /// Before any floor.
    pub(super) fn points(self) -> Points {
        let stars = self.stars.unwrap_or(0) as f64 / f64::from(self.sharers.max(1));
        let downloads = log_share(self.downloads.unwrap_or(0) as f64, method::FULL_WEEKLY_DOWNLOADS as f64);
        Points::from(
            f64::from(FactorId::Adoption.max_points()) * log_share(stars, method::FULL_STARS as f64).max(downloads),
        )
    }
}

pub(super) fn days_between(then: Time, now: Time) -> i64 {
    (now - then).num_days().max(0)
}

impl Measures {
    /// For each factor in the method's order, its points and the points that could be measured.
    pub(super) fn factors(&self, now: Time) -> [Option<(Points, u32)>; 7] {
        let by_step = |step: Option<&(i64, u32)>| Points::whole(step.map_or(method::BEYOND_STEPS, |step| step.1));
        let maintenance = self
            .changed_at
            .map(|at| by_step(method::MAINTENANCE_STEPS.iter().find(|step| days_between(at, now) < step.0)));
        let track_record = self
            .began_at
            .map(|at| by_step(method::TRACK_RECORD_STEPS.iter().find(|step| days_between(at, now) >= step.0)));
        let floor =
            Points::whole(if self.publisher == PublisherKind::Vendor { method::VENDOR_ADOPTION_FLOOR } else { 0 });
        let tools = self.tools.map(|Tools { count, described, hinted }| {
            let weigh = |weight: u32, part: u32| weight.saturating_mul(part.min(count));
            Points::share(
                1,
                weigh(method::DESCRIBED_TOOLS, described).saturating_add(weigh(method::HINTED_TOOLS, hinted)),
                count,
            )
        });
        let Openness { description, license, repository, website } = self.transparency;
        let checks = [
            (Some(description), method::DESCRIPTION),
            (repository, method::PUBLIC_REPOSITORY),
            (license, method::LICENSE),
            (website, method::WEBSITE),
        ];
        let sum =
            |counts: fn(Option<bool>) -> bool| checks.iter().filter(|check| counts(check.0)).map(|check| check.1).sum();
        let whole = |factor: FactorId, points: Option<Points>| Some((points?, factor.max_points()));
        [
            whole(FactorId::Reachability, self.reachability.map(Reach::points)),
            whole(FactorId::Publisher, Some(Points::whole(method::publisher_points(self.publisher)))),
            whole(FactorId::Maintenance, if self.archived { Some(Points::whole(0)) } else { maintenance }),
            whole(FactorId::TrackRecord, track_record),
            whole(FactorId::Adoption, self.adoption.map(|it| it.points().max(floor))),
            Some((Points::whole(sum(|met| met == Some(true))), sum(|met| met.is_some()))),
            whole(FactorId::ToolQuality, tools),
        ]
    }

    /// The score of these `factors`. Hiding from probes must not pay, so without reachability there is no grade.
    pub(super) fn score(&self, factors: &[Option<(Points, u32)>]) -> (u8, Option<Grade>) {
        let earned: Points = factors.iter().flatten().map(|factor| factor.0).sum();
        // Never zero: the publisher is always measured.
        let score = earned.percent_of(factors.iter().flatten().map(|factor| factor.1).sum());
        (score, self.reachability.map(|_| Grade::of(score)))
    }

    pub fn of(evidence: &Evidence) -> Self {
        let publisher = evidence.profile.publisher();
        Reading::new(evidence, &publisher).measures()
    }
}

/// A server's evidence, as the factors ask about it.
pub(super) struct Reading<'a> {
    pub(super) evidence: &'a Evidence,
    pub(super) publisher: &'a Publisher,
    pub(super) repository: RepositoryStanding<'a>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(evidence: &'a Evidence, publisher: &'a Publisher) -> Self {
        Self { evidence, publisher, repository: evidence.repository_standing(publisher) }
    }

    pub(super) fn measures(&self) -> Measures {
        let Evidence { profile, .. } = self.evidence;
        let facts = if let RepositoryStanding::Counted { facts, .. } = self.repository { Some(facts) } else { None };
        let reachability = match self.evidence.state().0 {
            State::Local => Some(Reach { probes: 1, state: State::Local, up: 1 }),
            _ => self.best_probed().map(|(reach, ..)| reach),
        };
        let downloads = self.downloads();
        let is_uncountable = !profile.packages.is_empty() || self.repository == RepositoryStanding::Unsupported;
        let adoption = downloads.filter(|_| !self.awaits_repository()).and_then(|downloads| {
            let (stars, sharers) = (facts.map(|facts| facts.stars), self.evidence.repository_sharers.max(1));
            (stars.or(downloads).is_some() || !is_uncountable).then_some(Use { downloads, sharers, stars })
        });
        let tally = self.evidence.fresh_listing().map(|(_, listing)| listing.tally).filter(|tally| tally.tools > 0);
        Measures {
            adoption,
            archived: facts.is_some_and(|facts| facts.archived),
            began_at: profile.first_published_at.into_iter().chain(facts.and_then(|facts| facts.created_at)).min(),
            changed_at: profile
                .updated_at
                .max(facts.and_then(|facts| facts.pushed_at))
                .filter(|_| !self.hides_its_code()),
            pending: self.awaits_repository()
                || downloads.is_none()
                || (reachability.is_none() && !profile.endpoints.is_empty()),
            publisher: self.publisher.kind,
            reachability,
            tools: tally.map(|tally| Tools { count: tally.tools, described: tally.described, hinted: tally.hinted }),
            transparency: self.openness(),
        }
    }

    /// The endpoint that counts, and when it was last probed.
    pub(super) fn best_probed(&self) -> Option<(Reach, &Endpoint, &Ledger, Time)> {
        let now = self.evidence.now;
        let probed = self.evidence.endpoints().filter_map(|(endpoint, ledger)| {
            let ((at, state), Uptime { up, conclusive }) = (ledger.last_conclusive(now)?, ledger.uptime(now)?);
            Some((Reach { probes: conclusive, state, up }, endpoint, ledger, at))
        });
        let best = probed.min_by_key(|(reach, ..)| (reach.state, std::cmp::Reverse(reach.points())));
        // An endpoint that we could not see may be the one that works.
        best.filter(|(reach, ..)| {
            reach.state != State::Down || self.evidence.ledgers.iter().all(|ledger| ledger.uptime(now).is_some())
        })
    }

    /// `None` while a count is missing, and `Some(None)` if it has no package that is counted.
    fn downloads(&self) -> Option<Option<u64>> {
        let Evidence { now, profile, packages, .. } = self.evidence;
        let mut counted = profile.packages.iter().zip(packages).filter(|(package, _)| package.lookup().is_some());
        counted.try_fold(None, |sum: Option<u64>, (_, fetched)| {
            let weekly = fetched.downloads.fresh(*now)?.found.map_or(0, |found| found.weekly);
            Some(Some(weekly.saturating_add(sum.unwrap_or(0))))
        })
    }

    fn openness(&self) -> Openness {
        use RepositoryStanding::{Counted, Unfetched, Unsupported};
        let profile = &self.evidence.profile;
        let (repository, license, website) = match self.repository {
            Counted { facts, .. } => (Some(true), Some(facts.recognised_license().is_some()), None),
            Unfetched { owned: true } => (Some(true), None, None),
            Unfetched { owned: false } | Unsupported => (None, None, None),
            _ if profile.endpoints.is_empty() => (Some(false), Some(false), None),
            _ => (None, None, Some(profile.website.is_some())),
        };
        let description = profile.description.as_deref().is_some_and(|text| is_real_description(text, &profile.name));
        Openness { description, license, repository, website }
    }

    /// Whether it is a hosted server without confirmed public code.
    pub(super) fn hides_its_code(&self) -> bool {
        let has_code = matches!(
            self.repository,
            RepositoryStanding::Counted { .. } | RepositoryStanding::Unfetched { owned: true }
        );
        !has_code && !self.evidence.profile.endpoints.is_empty() && self.evidence.profile.packages.is_empty()
    }

    pub(super) fn awaits_repository(&self) -> bool {
        matches!(self.repository, RepositoryStanding::Unfetched { .. })
    }
}
