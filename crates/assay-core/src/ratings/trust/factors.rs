//! The seven factors in words, each with the evidence behind it.

use super::{
    Factor, FactorId, Points,
    measures::{Measures, Openness, Reading, Use, days_between},
    method,
};
use crate::{
    Time,
    ledger::UPTIME_WINDOW,
    probe::{Reason, State},
    ratings::{Citation, Evidence, RepositoryStanding},
    text::{counted, grouped},
};

/// What is said of one factor.
#[derive(Default)]
struct Account {
    explanation: String,
    pending: bool,
    evidence: Vec<Citation>,
}

impl Account {
    fn new(explanation: impl Into<String>) -> Self {
        Self { explanation: explanation.into(), ..Self::default() }
    }

    fn pending_if(self, pending: bool) -> Self {
        Self { pending, ..self }
    }

    fn citing(mut self, citations: impl IntoIterator<Item = Citation>) -> Self {
        self.evidence.extend(citations);
        self
    }
}

impl Reading<'_> {
    pub(super) fn explain(&self, measures: &Measures, points: [Option<(Points, u32)>; 7]) -> Vec<Factor> {
        let accounts = [
            self.reachability(),
            self.publisher(),
            self.maintenance(measures),
            self.track_record(measures),
            self.adoption(measures),
            self.transparency(measures),
            self.tool_quality(),
        ];
        let factors = FactorId::ALL.iter().zip(accounts).zip(points).map(|((&name, account), scored)| {
            let (Account { explanation, pending, evidence }, (points, measured)) = (account, scored.unzip());
            Factor {
                name,
                points,
                measured: measured.unwrap_or(0),
                max: name.max_points(),
                pending,
                explanation,
                evidence,
            }
        });
        factors.collect()
    }

    fn reachability(&self) -> Account {
        let (profile, (state, reason), days) =
            (&self.evidence.profile, self.evidence.state(), UPTIME_WINDOW.num_days());
        if state == State::Local {
            return Account::new("A package with no public endpoint.").citing([self.evidence.cite_record()]);
        }
        if profile.endpoints.is_empty() {
            return Account::new("It has neither an endpoint nor a package.");
        }
        let Some((reach, endpoint, ledger, at)) = self.best_probed() else {
            let cause = reason.filter(|reason| reason.is_inconclusive()).unwrap_or(Reason::NotProbed);
            return Account::new(format!("No conclusive probe in {days} days: {}.", cause.meaning())).pending_if(true);
        };
        let body = ledger.latest.as_ref().filter(|mark| mark.state == reach.state).map(|mark| mark.report);
        let probes = counted(reach.probes.into(), "conclusive probe");
        Account::new(format!(
            "{} at the last probe; up in {} of {probes} in {days} days.",
            reach.state.label(),
            reach.up
        ))
        .citing([Citation { body, ..Citation::new("Probe", profile.shown_url(&endpoint.url), at) }])
    }

    fn publisher(&self) -> Account {
        let listed = self.publisher.vendor.map(|vendor| Citation {
            label: "Vendor list".to_owned(),
            source: vendor.source.clone(),
            at: None,
            body: None,
        });
        Account::new(self.publisher.describe()).citing([self.evidence.cite_record()]).citing(listed)
    }

    fn maintenance(&self, measures: &Measures) -> Account {
        if measures.archived {
            return Account::new("Its repository is archived.").citing(self.cite_repository());
        }
        if self.hides_its_code() {
            let explanation = format!("A hosted server without confirmed public code. {}", self.repository.describe());
            return Account::new(explanation).pending_if(self.awaits_repository());
        }
        let is_a_release = measures.changed_at == self.evidence.profile.updated_at;
        self.by_age(measures.changed_at, if is_a_release { "Updated in the registry" } else { "Code was pushed" })
    }

    fn track_record(&self, measures: &Measures) -> Account {
        let is_a_release = measures.began_at == self.evidence.profile.first_published_at;
        self.by_age(measures.began_at, if is_a_release { "First published" } else { "Its repository was created" })
    }

    fn by_age(&self, at: Option<Time>, what: &str) -> Account {
        let account = match at {
            None => Account::new("No registry or repository gives a date."),
            Some(at) => {
                let days = counted(days_between(at, self.evidence.now) as u64, "day");
                Account::new(format!("{what} on {}, {days} ago.", at.date_naive()))
                    .citing([self.evidence.cite_record()])
                    .citing(self.cite_repository())
            }
        };
        account.pending_if(self.awaits_repository())
    }

    fn adoption(&self, measures: &Measures) -> Account {
        let Evidence { now, profile, packages, .. } = self.evidence;
        if self.awaits_repository() {
            return Account::new(self.repository.describe()).pending_if(true);
        }
        let mut citations = Vec::new();
        for (package, fetched) in
            profile.packages.iter().zip(packages).filter(|(package, _)| package.lookup().is_some())
        {
            let Some(answer) = fetched.downloads.fresh(*now) else {
                return Account::new(format!("The downloads of {package} have not been fetched in the last 30 days."))
                    .pending_if(true);
            };
            citations.push(Citation::new("Downloads", &answer.source, answer.at));
        }
        let Some(usage @ Use { downloads, sharers, stars }) = measures.adoption else {
            return Account::new("It is published only where Assay cannot count its use.");
        };
        let split = if sharers > 1 { format!(", split among {sharers} servers") } else { String::new() };
        let mut signals = Vec::from_iter(stars.map(|stars| format!("{}{split}.", counted(stars, "star"))));
        signals.extend(downloads.map(|weekly| match weekly {
            0 => "No downloads on record for last week.".to_owned(),
            _ => format!("{} a week.", counted(weekly, "download")),
        }));
        if signals.is_empty() {
            signals.push(format!("No package. {}", self.repository.describe()));
        }
        let floor = Points::whole(method::VENDOR_ADOPTION_FLOOR);
        if self.publisher.vendor.is_some() && usage.points() < floor {
            signals.push(format!("An official vendor gets at least {floor}."));
        }
        Account::new(signals.join(" ")).citing(self.cite_repository()).citing(citations)
    }

    fn transparency(&self, measures: &Measures) -> Account {
        let Openness { description, license, repository, website } = measures.transparency;
        let id = if let RepositoryStanding::Counted { facts, .. } = self.repository {
            facts.recognised_license()
        } else {
            None
        };
        let licence = format!("recognised licence{}", id.map(|id| format!(" ({id})")).unwrap_or_default());
        let checks = [
            ("real description", Some(description)),
            ("public repository", repository),
            (&licence, license),
            ("website", website),
        ];
        let found: Vec<_> = checks
            .iter()
            .filter_map(|(what, met)| Some(format!("{} {what}", if (*met)? { "a" } else { "no" })))
            .collect();
        Account::new(format!("It has {}. {}", found.join(", "), self.repository.describe()))
            .pending_if(self.awaits_repository())
            .citing([self.evidence.cite_record()])
            .citing(self.cite_repository())
    }

    fn tool_quality(&self) -> Account {
        let Some((endpoint, listing)) = self.evidence.fresh_listing() else {
            return Account::new("Its tools were not listed.");
        };
        let (url, tally) = (self.evidence.profile.shown_url(&endpoint.url), listing.tally);
        let explanation = match tally.tools {
            0 => "It has no public tools.".to_owned(),
            tools => format!(
                "Of {}, {} with a real description and {} with a read-only or destructive hint.",
                counted(tools.into(), "tool"),
                grouped(tally.described.into()),
                grouped(tally.hinted.into())
            ),
        };
        Account::new(explanation)
            .citing([Citation { body: Some(listing.surface), ..Citation::new("Listing", url, listing.at) }])
    }

    fn cite_repository(&self) -> Option<Citation> {
        let answer = self.evidence.repository.fresh(self.evidence.now)?;
        Some(Citation::new("Repository", &answer.source, answer.at))
    }
}
