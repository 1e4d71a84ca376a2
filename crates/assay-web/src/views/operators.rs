//! A host's standing, its dossier and its findings.

use std::collections::BTreeMap;

use assay_core::{
    Time,
    drift::{Diff, DriftClass},
    event::Event,
    handshake,
    ledger::Ledger,
    probe::Transport,
    ratings::{
        Audience,
        operator::{Dimension, Host, HostFinding, Standing},
    },
    record::Origin,
    surface::List,
};
use assay_store::{Entry, Id, Session, SubjectKey};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    boards::{Operators, snapshot_path},
    error::Problem,
};

const MOST_STEPS: u32 = 200;

/// The sealed file that a figure is from.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct SnapshotView {
    /// Its place in the log.
    pub(crate) index: u64,
    pub(crate) kind: assay_seal::Kind,
    #[schema(value_type = String, format = DateTime)]
    pub(crate) at: Time,
    pub(crate) digest: String,
    /// The path of its file. Null once that is no longer kept.
    pub(crate) url: Option<String>,
}

impl From<&Entry> for SnapshotView {
    fn from(entry: &Entry) -> Self {
        let url = entry.is_kept.then(|| snapshot_path(entry.index));
        Self { index: entry.index, kind: entry.kind, at: entry.at, digest: entry.digest.to_string(), url }
    }
}

/// Its figures are null if it is unobserved.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct StandingView {
    host: String,
    /// The path of its dossier.
    url: String,
    score: Option<f64>,
    /// `A`, `B`, `C`, `D` or `F`.
    grade: Option<&'static str>,
    percentile: Option<f64>,
    rank: Option<u32>,
    /// The operators with this score, itself included.
    shared_by: Option<u32>,
    /// Whether it serves many publishers.
    platform: Option<bool>,
    #[schema(value_type = Option<BTreeMap<String, f64>>)]
    dimensions: Option<BTreeMap<Dimension, f64>>,
}

impl StandingView {
    pub(crate) fn new(host: &str, standing: Option<&Standing>) -> Self {
        let unobserved = Self { host: host.to_owned(), url: operator_path(host), ..Self::default() };
        let Some(standing) = standing else { return unobserved };
        Self {
            score: Some(standing.score.value()),
            grade: Some(standing.grade.as_str()),
            percentile: Some(standing.percentile.value()),
            rank: Some(standing.rank),
            shared_by: Some(standing.shared_by),
            platform: Some(standing.is_platform),
            dimensions: Some(Dimension::ALL.iter().copied().zip(standing.dimensions.map(|it| it.value())).collect()),
            ..unobserved
        }
    }
}

pub(crate) fn operator_path(host: &str) -> String {
    format!("/operators/{}", url::form_urlencoded::byte_serialize(host.as_bytes()).collect::<String>())
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Dossier {
    #[serde(flatten)]
    standing: StandingView,
    /// For each dimension, the operators that have the same value, itself included.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub(crate) dimensions_shared_by: BTreeMap<Dimension, u32>,
    /// On the board.
    pub(crate) operators: usize,
    servers: Vec<String>,
    x402: bool,
    agent_card: Option<bool>,
    pub(crate) findings: Vec<FindingLink>,
    /// Each census in which its score or grade was new, the newest first.
    pub(crate) history: Vec<StandingStep>,
    snapshot: SnapshotView,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct StandingStep {
    #[schema(value_type = String, format = DateTime)]
    pub(crate) at: Time,
    pub(crate) score: Option<f64>,
    pub(crate) grade: Option<&'static str>,
    /// The path of that census's file.
    pub(crate) snapshot: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct FindingLink {
    /// The path of its page.
    pub(crate) url: String,
    pub(crate) endpoint: String,
    pub(crate) class: DriftClass,
    /// When the old surface was last seen,
    #[schema(value_type = String, format = DateTime)]
    pub(crate) since: Time,
    /// and the new one first.
    #[schema(value_type = String, format = DateTime)]
    pub(crate) at: Time,
}

impl From<&HostFinding> for FindingLink {
    fn from(HostFinding { at, class, endpoint, id, since, .. }: &HostFinding) -> Self {
        Self { url: format!("/findings/{id}"), endpoint: endpoint.clone(), class: *class, since: *since, at: *at }
    }
}

impl Dossier {
    pub(crate) fn find<'a>(
        board: &'a Option<Operators>,
        host: &str,
    ) -> Result<(&'a Operators, &'a Host, Option<&'a Standing>), Problem> {
        let board = board.as_ref().ok_or_else(|| Problem::not_found("No operator census has been taken here yet."))?;
        let host = board.host(&host.trim_end_matches('.').to_lowercase());
        let host = host.ok_or_else(|| Problem::not_found("The latest census has no host of that name."))?;
        Ok((board, host, board.snapshot.outputs.operators.iter().find(|it| it.host == host.host)))
    }

    pub(crate) async fn load(
        session: &mut Session,
        board: &Operators,
        host: &Host,
        standing: Option<&Standing>,
    ) -> Result<Self, Problem> {
        let all = &board.snapshot.outputs.operators;
        let sharing = Dimension::ALL.iter().enumerate().filter_map(|(place, dimension)| {
            let own = standing?.dimensions[place];
            Some((*dimension, all.iter().filter(|it| it.dimensions[place] == own).count() as u32))
        });
        let steps = session.standings(&host.host, MOST_STEPS).await?.into_iter().map(|(index, at, mark)| {
            let (score, grade) = mark.map(|(score, grade)| (score.value(), grade.as_str())).unzip();
            StandingStep { at, score, grade, snapshot: snapshot_path(index) }
        });
        Ok(Self {
            standing: StandingView::new(&host.host, standing),
            dimensions_shared_by: sharing.collect(),
            operators: all.len(),
            servers: host.servers.clone(),
            x402: host.x402,
            agent_card: host.agent_card,
            findings: host.findings.iter().rev().map(FindingLink::from).collect(),
            history: steps.collect(),
            snapshot: (&board.entry).into(),
        })
    }
}

/// A silent change of class `breaking` or above. It states what was served, and nothing of intent.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct FindingView {
    pub(crate) host: String,
    pub(crate) server: String,
    #[serde(flatten)]
    pub(crate) link: FindingLink,
    /// The path of the two listings side by side.
    pub(crate) diff_url: String,
    pub(crate) diff: Diff,
    /// A line for a POSIX shell that lists the endpoint now.
    pub(crate) curl: String,
}

impl FindingView {
    /// It is read from the events, so it outlives the host's place on the board.
    pub(crate) async fn load(session: &mut Session, id: &str, audience: Audience) -> Result<Self, Problem> {
        let absent = || Problem::not_found("There is no finding with that number.");
        let event: Event = session.public_event(id.parse().map_err(|_| absent())?).await?.ok_or_else(absent)?;
        let drifted =
            event.happening.drift().filter(|it| it.silent && it.class >= DriftClass::Breaking).ok_or_else(absent)?;
        let url = assay_core::web_url(&drifted.endpoint).ok_or_else(absent)?;
        let diff = super::changes::shown_to(session.document(drifted.diff).await?, audience);

        let ids = subjects_shown_as(session, &drifted.endpoint, &event).await?;
        let transport =
            session.subjects::<Ledger>(&ids).await?.into_values().find_map(|it| it.summary.shortcut?.transport);
        let revision = session.conduct(&ids).await?.into_values().find_map(|(conduct, _)| conduct.revision);
        let is_changed = |list: &List| {
            diff.changes.iter().any(|change| {
                change.path.replace('_', "").split('/').next().is_some_and(|it| it.eq_ignore_ascii_case(list.as_str()))
            })
        };
        let lists: Vec<_> = List::ALL.iter().copied().filter(|list| *list == List::Tools || is_changed(list)).collect();
        let (endpoint, class, since) = (drifted.endpoint.clone(), drifted.class, drifted.since);
        Ok(Self {
            host: assay_core::host_of(&url).unwrap_or_default(),
            link: FindingLink { url: format!("/findings/{}", event.id), endpoint, class, since, at: event.at },
            diff_url: event.path(),
            curl: handshake::with_curl(
                &url,
                transport.unwrap_or(Transport::StreamableHttp),
                revision.as_deref(),
                &lists,
            ),
            server: event.server,
            diff,
        })
    }
}

/// The endpoints that `event` may be of. A key in `shown` is masked, so the server's own addresses are asked first.
async fn subjects_shown_as(session: &mut Session, shown: &str, event: &Event) -> Result<Vec<Id>, Problem> {
    let servers = Vec::from_iter(session.server_named(&event.server).await?);
    let own = session.servers(&servers, event.at).await?.into_iter().find_map(|server| {
        let profile = server.evidence.profile;
        let endpoint = profile.endpoints.iter().find(|it| profile.shown_url(&it.url) == shown)?;
        Some(vec![SubjectKey::endpoint_of(&endpoint.url, profile.origin)])
    });
    let keys =
        own.unwrap_or_else(|| [Origin::Registry, Origin::Added].map(|it| SubjectKey::endpoint_of(shown, it)).into());
    Ok(session.find_subjects(&keys).await?.into_values().collect())
}
