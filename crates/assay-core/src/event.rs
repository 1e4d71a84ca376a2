//! The things that happen to a server, which timelines, feeds and webhooks tell of.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Digest, Time,
    drift::{Diff, DriftClass},
    ledger::ListingMark,
    probe::{Reason, State},
    ratings::{Assessment, Audience},
    rules::{Finding, Severity},
};

/// A server that is poisoned throughout is one piece of news, and not two hundred.
const MOST_FINDINGS_AT_ONCE: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    Drift(Drifted),
    Finding {
        finding: Box<Finding>,
    },
    State {
        from: State,
        to: State,
        reason: Option<Reason>,
    },
    /// What `artifact` does in the sandbox at `version` and did not before, and the reverse.
    Behaviour {
        artifact: String,
        version: String,
        began: Vec<String>,
        ceased: Vec<String>,
    },
    /// `of` is a repository or a package.
    Maintainer {
        of: String,
        from: String,
        to: String,
    },
}

/// A change between two listings in a row of one endpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Drifted {
    pub endpoint: String,
    pub class: DriftClass,
    pub silent: bool,
    pub headline: String,
    /// When the earlier surface was last seen.
    #[schema(value_type = String, format = DateTime)]
    pub since: Time,
    /// The hashes of the two surfaces.
    #[schema(value_type = String)]
    pub before: Digest,
    #[schema(value_type = String)]
    pub after: Digest,
    /// The hash of the stored diff.
    #[schema(value_type = String)]
    pub diff: Digest,
}

impl Drifted {
    pub fn new(endpoint: String, before: &ListingMark, after: Digest, diff: &Diff, stored: Digest) -> Self {
        let Diff { class, silent, .. } = *diff;
        Self {
            endpoint,
            class,
            silent,
            headline: diff.headline(),
            since: before.at,
            before: before.surface,
            after,
            diff: stored,
        }
    }
}

impl Happening {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Drift(_) => "drift",
            Self::Finding { .. } => "finding",
            Self::State { .. } => "state",
            Self::Behaviour { .. } => "behaviour",
            Self::Maintainer { .. } => "maintainer",
        }
    }

    pub fn drift(&self) -> Option<&Drifted> {
        if let Self::Drift(drifted) = self { Some(drifted) } else { None }
    }

    /// Whether it is worth a feed's entry or an alert.
    pub fn is_news(&self) -> bool {
        self.drift().is_none_or(|drifted| drifted.class > DriftClass::Volatile)
    }

    /// A few words, none of them the server's.
    pub fn title(&self) -> String {
        match self {
            Self::Drift(Drifted { class, silent: true, .. }) => format!("Silent {class} change"),
            Self::Drift(Drifted { class, .. }) => format!("New version, {class} change"),
            Self::Finding { finding } => format!("New {} finding: {}", finding.severity, finding.rule),
            Self::State { from, to, .. } => format!("State {from} → {to}"),
            Self::Behaviour { .. } => "Its behaviour changed".to_owned(),
            Self::Maintainer { .. } => "Its maintainer changed".to_owned(),
        }
    }

    pub fn detail(&self) -> String {
        match self {
            Self::Drift(drifted) => drifted.headline.clone(),
            Self::Finding { finding } if finding.under_review => format!("{} This is under review.", finding.message),
            Self::Finding { finding } => finding.message.clone(),
            Self::State { reason: Some(reason), .. } => format!("Why: {}.", reason.meaning()),
            Self::State { to, .. } => to.meaning().to_owned(),
            Self::Behaviour { artifact, version, began, ceased } => {
                let lists = [("now", began), ("no longer", ceased)].into_iter().filter(|(_, list)| !list.is_empty());
                let sentences = lists.map(|(when, list)| format!(" It {when} {}.", list.join(", ")));
                format!("{artifact} {version}.{}", sentences.collect::<String>())
            }
            Self::Maintainer { of, from, to } => format!("{of}: {from} → {to}."),
        }
    }

    pub fn shown_to(mut self, audience: Audience) -> Self {
        if let (Self::Finding { finding }, Audience::Public) = (&mut self, audience) {
            finding.publish();
        }
        self
    }
}

/// A happening of one server, as it was stored.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Event {
    pub id: i64,
    pub at: Time,
    pub server: String,
    pub slug: String,
    pub happening: Happening,
}

impl Event {
    pub fn new(id: i64, at: Time, server: String, slug: String, happening: Happening) -> Self {
        Self { id, at, server, slug, happening }
    }

    /// The same each time that it is told, and unlike any other instance's.
    pub fn key(&self) -> String {
        let parts = [&self.id.to_be_bytes(), &self.at.timestamp_millis().to_be_bytes(), self.server.as_bytes()];
        Digest::of_parts(parts).to_string()[..32].to_owned()
    }

    /// The path of the page that shows it.
    pub fn path(&self) -> String {
        match &self.happening {
            Happening::Drift(Drifted { before, after, .. }) => {
                format!("/servers/{}/diff?from={before}&to={after}", self.slug)
            }
            Happening::Finding { .. } => format!("/servers/{}#findings", self.slug),
            Happening::Behaviour { .. } => format!("/servers/{}#behaviour", self.slug),
            Happening::State { .. } | Happening::Maintainer { .. } => format!("/servers/{}", self.slug),
        }
    }
}

/// What has been told of a server's state and findings, so that each is news once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// The last conclusive state. Our own failure to observe is no change in the server.
    state: Option<State>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<String>,
}

impl Told {
    /// What is told once `assessment` is, and the news in it.
    pub fn after(&self, assessment: &Assessment) -> (Self, Vec<Happening>) {
        let state = Some(assessment.state).filter(|state| state.is_conclusive()).or(self.state);
        let moved = self.state.zip(state).filter(|(from, to)| from != to);
        let moved = moved.map(|(from, to)| Happening::State { from, to, reason: assessment.reason });
        let notable = assessment.findings.list.iter().filter(|it| it.is_credible() && it.severity >= Severity::Medium);
        let new = notable.clone().filter(|finding| !self.findings.contains(&finding.id)).take(MOST_FINDINGS_AT_ONCE);
        let news =
            moved.into_iter().chain(new.map(|finding| Happening::Finding { finding: Box::new(finding.clone()) }));
        (Self { state, findings: notable.map(|finding| finding.id.clone()).collect() }, news.collect())
    }
}
