//! The Adoption Index: how much a server is used. Snapshots store these types: see `assay_seal`.

pub mod method;

use std::collections::HashMap;

pub use method::{Component, Feed};
use serde::{Deserialize, Serialize};

use super::{
    Decimal, Evidence, RepositoryStanding,
    decimal::{log_share, ranks},
};
use crate::{Digest, Time};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    /// The snapshot that `earlier_rank` and `earlier_total` are from.
    pub baseline: Option<Baseline>,
    pub catalogs: Vec<Catalog>,
    pub servers: Vec<Usage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    pub at: Time,
    pub digest: Digest,
}

/// Here and below, `at` and `source` say when and where it was read. `at` is null if there was no answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    pub at: Option<Time>,
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// The places in `catalogs` of those that list it.
    pub catalogs: Vec<u32>,
    pub downloads: Vec<Count>,
    pub earlier_rank: Option<u32>,
    pub name: String,
    pub pulls: Vec<Count>,
    /// The hash of its record.
    pub record: Digest,
    pub released_at: Option<Time>,
    pub repository: Option<Repository>,
}

/// A week's downloads of a package, or all pulls of an image.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Count {
    pub at: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_total: Option<u64>,
    pub of: String,
    pub source: Option<String>,
    /// Null too if the service does not have it.
    pub value: Option<u64>,
}

/// Its figures are null unless it counts for the server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub at: Option<Time>,
    pub forks: Option<u64>,
    /// `owner/name` on GitHub.
    pub of: String,
    pub pushed_at: Option<Time>,
    pub sharers: u32,
    pub source: Option<String>,
    pub stars: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outputs {
    pub completeness: Vec<Completeness>,
    pub maxima: Maxima,
    /// By rank, and then by name.
    pub servers: Vec<Ranked>,
    /// After voiding. A void component's is null.
    pub weights: Vec<(Component, Option<Decimal<2>>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Completeness {
    pub answered: u64,
    pub asked: u64,
    pub signal: Feed,
    pub void: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Maxima {
    pub downloads: Decimal<2>,
    pub forks: Decimal<2>,
    pub stars: Decimal<2>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ranked {
    /// Its points, in the order of `weights`. Null where it is void or was not measured.
    pub components: [Option<Decimal<2>>; 4],
    pub index: Decimal<2>,
    /// The places that it has risen. Null if it was not ranked before.
    pub movement: Option<i64>,
    pub name: String,
    pub rank: u32,
}

impl Usage {
    /// What is stored of a server. Its catalogs, its pulls and its past are the caller's to add.
    pub fn of(evidence: &Evidence, record: Digest) -> Self {
        let Evidence { now, profile, packages, .. } = evidence;
        let downloads = profile.packages.iter().zip(packages).filter_map(|(package, fetched)| {
            let ((ecosystem, name), answer) = (package.lookup()?, fetched.downloads.fresh(*now));
            let (at, source) = answer.map(|answer| (answer.at, answer.source.clone())).unzip();
            let value = answer.and_then(|answer| Some(answer.found?.weekly.min(u32::MAX.into())));
            Some(Count { at, earlier_total: None, of: format!("{ecosystem}:{name}"), source, value })
        });
        let repository = profile.repository.as_ref().and_then(|it| it.github_key()).map(|of| {
            let standing = evidence.repository_standing(&profile.publisher());
            let answer =
                evidence.repository.fresh(*now).filter(|_| !matches!(standing, RepositoryStanding::Unfetched { .. }));
            let facts = if let RepositoryStanding::Counted { facts, .. } = standing { Some(facts) } else { None };
            let (at, source) = answer.map(|answer| (answer.at, answer.source.clone())).unzip();
            let (stars, forks) = facts.map(|facts| (facts.stars, facts.forks)).unzip();
            Repository {
                at,
                forks,
                of,
                pushed_at: facts.and_then(|facts| facts.pushed_at),
                sharers: evidence.repository_sharers,
                source,
                stars,
            }
        });
        Self {
            catalogs: Vec::new(),
            downloads: downloads.collect(),
            earlier_rank: None,
            name: profile.name.clone(),
            pulls: Vec::new(),
            record,
            released_at: profile.updated_at,
            repository,
        }
    }
}

/// What counts of one server, after voiding.
struct Signals {
    downloads: Option<f64>,
    /// Its stars and forks.
    community: Option<[f64; 2]>,
    changed_at: Option<Time>,
}

impl Inputs {
    pub fn completeness(&self) -> [Completeness; 4] {
        let of = |signal, fetches: &mut dyn Iterator<Item = (&String, bool)>| {
            let mut distinct = HashMap::new();
            fetches.for_each(|(subject, is_answered)| *distinct.entry(subject).or_insert(true) &= is_answered);
            let (asked, answered) = (distinct.len() as u64, distinct.values().filter(|it| **it).count() as u64);
            Completeness { answered, asked, signal, void: answered * 100 < asked * method::LEAST_ANSWERED }
        };
        let servers = || self.servers.iter();
        [
            of(Feed::Downloads, &mut servers().flat_map(|it| &it.downloads).map(|it| (&it.of, it.at.is_some()))),
            of(Feed::Pulls, &mut servers().flat_map(|it| &it.pulls).map(|it| (&it.of, it.at.is_some()))),
            of(Feed::Repositories, &mut servers().flat_map(|it| &it.repository).map(|it| (&it.of, it.at.is_some()))),
            of(Feed::Catalogs, &mut self.catalogs.iter().map(|it| (&it.source, it.at.is_some()))),
        ]
    }

    /// The growth of `pulls` since the baseline, scaled to a week.
    pub fn weekly_growth(&self, pulls: &Count) -> Option<u64> {
        let seconds = u64::try_from((pulls.at? - self.baseline?.at).num_seconds()).ok()?;
        pulls.value?.saturating_sub(pulls.earlier_total?).saturating_mul(7 * 24 * 3600).checked_div(seconds)
    }

    fn signals(&self, server: &Usage, is_void: impl Fn(Feed) -> bool) -> Signals {
        let growth =
            server.pulls.iter().filter(|_| !is_void(Feed::Pulls)).filter_map(|pulls| self.weekly_growth(pulls));
        let downloads =
            server.downloads.iter().filter_map(|count| count.value).chain(growth).reduce(u64::saturating_add);
        let repository = server.repository.as_ref().filter(|_| !is_void(Feed::Repositories));
        Signals {
            downloads: downloads.filter(|_| !is_void(Feed::Downloads)).map(|count| count as f64),
            community: repository
                .and_then(|it| Some([it.stars?, it.forks?].map(|count| count as f64 / f64::from(it.sharers.max(1))))),
            changed_at: server.released_at.max(repository.and_then(|it| it.pushed_at)),
        }
    }

    pub fn rate(&self, at: Time) -> Outputs {
        let completeness = self.completeness();
        let is_void = |signal: Feed| completeness[signal as usize].void;
        let counts = [!is_void(Feed::Downloads), !is_void(Feed::Repositories), !is_void(Feed::Catalogs), true];
        let weights = || {
            Component::ALL
                .iter()
                .zip(counts)
                .map(|(component, counts)| (*component, counts.then(|| component.weight())))
        };
        let scale = 100.0 / weights().filter_map(|(_, weight)| weight).sum::<f64>();

        let measured = self.servers.iter().map(|server| (server, self.signals(server, is_void)));
        let measured: Vec<_> = measured.filter(|(_, it)| it.downloads.is_some() || it.community.is_some()).collect();
        let highest =
            |value: fn(&Signals) -> Option<f64>| measured.iter().filter_map(|(_, it)| value(it)).fold(0.0, f64::max);
        let (downloads, stars, forks) =
            (highest(|it| it.downloads), highest(|it| Some(it.community?[0])), highest(|it| Some(it.community?[1])));
        let answering: Vec<_> =
            (0..).zip(&self.catalogs).filter(|(_, it)| it.at.is_some()).map(|(place, _)| place).collect();

        let ranked = measured.iter().map(|(server, signals)| {
            let listing = answering.iter().filter(|place| server.catalogs.contains(place)).count();
            let days = signals.changed_at.map(|changed_at| (at - changed_at).num_days().max(0) as f64);
            let points = [
                signals.downloads.map(|count| Component::Downloads.weight() * log_share(count, downloads)),
                signals.community.map(|it| {
                    method::STARS_WEIGHT * log_share(it[0], stars) + method::FORKS_WEIGHT * log_share(it[1], forks)
                }),
                (!is_void(Feed::Catalogs))
                    .then(|| Component::Presence.weight() * listing as f64 / answering.len().max(1) as f64),
                days.map(|days| Component::Maintenance.weight() * libm::pow(0.5, days / method::HALF_LIFE_DAYS)),
            ];
            (
                Decimal::of(points.iter().flatten().sum::<f64>() * scale),
                points.map(|points| Some(Decimal::of(points? * scale))),
                *server,
            )
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.2.name.cmp(&b.2.name)));
        let indexes: Vec<_> = ranked.iter().map(|it| it.0).collect();
        let servers = ranked.iter().zip(ranks(&indexes)).map(|(&(index, components, server), (rank, _))| {
            let movement = server.earlier_rank.map(|earlier| i64::from(earlier) - i64::from(rank));
            Ranked { components, index, movement, name: server.name.clone(), rank }
        });
        Outputs {
            completeness: completeness.into(),
            maxima: Maxima { downloads: Decimal::of(downloads), forks: Decimal::of(forks), stars: Decimal::of(stars) },
            servers: servers.collect(),
            weights: weights()
                .map(|(component, weight)| (component, weight.map(|weight| Decimal::of(weight * scale))))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests;
