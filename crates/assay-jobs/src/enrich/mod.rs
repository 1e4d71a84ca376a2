//! Fetching repository and package metadata, advisories and published source, each source within its own budget.

mod providers;
mod recording;
mod standing;

use assay_core::{Time, record::Ecosystem, status::Source};
use assay_probe::sources::{
    Trouble,
    github::GitHub,
    npm::NpmDownloads,
    osv::Osv,
    pypi::{self, PyPiDownloads},
};
use assay_store::{Due, Id, Result, SubjectKind};
use chrono::{TimeDelta, Utc};
use serde::Serialize;

use crate::{Context, Scope};
use providers::{Provider, Releases};

/// The sources of the Trust score that [`enrich`] asks,
pub const SOURCES: [Source; 5] =
    [Source::GitHub, Source::Npm, Source::NpmDownloads, Source::PyPi, Source::PyPiDownloads];
/// and those of the security rules.
pub const RULE_SOURCES: [Source; 3] = [Source::Osv, Source::NpmArchives, Source::PyPiArchives];

/// Without a contact URL, an instance is someone's laptop, and reads the registry's packages slowly.
pub(crate) const UNWANTED_ARCHIVES_PER_HOUR: usize = 60;
/// A scheduled turn takes this many batches, and then looks again for what is wanted first.
const TURN_BATCHES: usize = 4;
/// Without a token, the schedule leaves a part of each hour's requests for servers that someone views.
const UNWANTED_REPOSITORIES_PER_HOUR: usize = 30;
/// A service that fails this many requests in a row is left alone.
const MOST_FAILURES_IN_A_ROW: usize = 10;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct EnrichReport {
    pub source: Source,
    pub fetched: u64,
    pub failed: u64,
    /// What is still due.
    pub waiting: u64,
    /// Why the work stopped early, and what to try.
    pub problem: Option<String>,
    pub notice: Option<String>,
    #[serde(skip)]
    pub(crate) trouble: Option<Trouble>,
}

/// Asks one of [`SOURCES`] or [`RULE_SOURCES`] about its subjects: those of added, watched and viewed servers first.
pub async fn enrich(context: &Context, source: Source, scope: Scope) -> Result<EnrichReport> {
    let mut report =
        EnrichReport { source, fetched: 0, failed: 0, waiting: 0, problem: None, notice: None, trouble: None };
    let Some(kind) =
        SubjectKind::asked_of(source).filter(|_| SOURCES.contains(&source) || RULE_SOURCES.contains(&source))
    else {
        return Ok(report);
    };
    let mut session = context.store.read().await?;
    let pause = session.status(source).await?.paused_until.and_then(|until| (until - Utc::now()).to_std().ok());
    let has_subjects = session.is_any_due(kind, Time::MAX_UTC).await?;
    drop(session);

    let (config, net) = (&context.config, &context.net);
    let mut run = Run { context, kind, scope, report: &mut report };
    let trouble = match source {
        _ if !has_subjects => None,
        _ if pause.is_some() => pause.map(Trouble::Throttled),
        Source::GitHub => run.with(GitHub::new(net, &config.github, config.github_token.as_deref())).await?,
        Source::NpmDownloads => run.with(NpmDownloads::new(net, &config.npm_downloads)).await?,
        Source::PyPiDownloads => run.with(PyPiDownloads::new(net, &config.pypi_downloads)).await?,
        Source::Osv => run.with(Osv::new(net, &config.osv)).await?,
        Source::Npm | Source::NpmArchives => match context.packages.npm().await {
            Ok(npm) if source == Source::Npm => run.with(npm).await?,
            Ok(_) => run.with(Releases(Ecosystem::Npm)).await?,
            Err(trouble) => Some(trouble),
        },
        _ => match context.packages.pypi().await {
            Ok(pypi) if source == Source::PyPi => run.with(pypi).await?,
            Ok(_) => run.with(Releases(Ecosystem::PyPi)).await?,
            Err(trouble) => Some(trouble),
        },
    };
    report.trouble = trouble;
    standing::publish(context, &mut report).await?;
    Ok(report)
}

struct Run<'a> {
    context: &'a Context,
    kind: SubjectKind,
    scope: Scope,
    report: &'a mut EnrichReport,
}

impl Run<'_> {
    /// Works through the subjects, and returns the trouble that ended the run early, if any did.
    async fn with<P: Provider>(&mut self, mut provider: P) -> Result<Option<Trouble>> {
        let ids = self.choose(provider.batch_size()).await?;
        let mut failures_in_a_row = 0;
        for batch in ids.chunks(provider.batch_size()) {
            let mut subjects = self.context.store.read().await?.subjects(batch).await?;
            let subjects: Vec<_> = batch.iter().filter_map(|id| subjects.remove(id)).collect();
            let mut results = provider.fetch(self.context, &subjects).await?;

            let mut stop = None;
            for (_, result) in &results {
                failures_in_a_row = if result.is_ok() { 0 } else { failures_in_a_row + 1 };
                match result {
                    Err(Trouble::Failed(_)) if failures_in_a_row < MOST_FAILURES_IN_A_ROW => {}
                    Err(trouble) => stop = Some(trouble.clone()),
                    Ok(_) => {}
                }
            }
            // What was never asked stays due.
            results.retain(|(_, result)| !matches!(result, Err(Trouble::Offline | Trouble::Throttled(_))));
            let fetched = results.iter().filter(|(_, result)| result.is_ok()).count();
            self.report.fetched += fetched as u64;
            self.report.failed += (results.len() - fetched) as u64;
            recording::store(self.context, results).await?;
            if let Some(trouble) = stop.or_else(|| provider.pause().map(Trouble::Throttled)) {
                return Ok(Some(trouble));
            }
        }
        Ok(None)
    }

    async fn choose(&self, batch_size: usize) -> Result<Vec<Id>> {
        let now = Utc::now();
        let is_anonymous = self.context.config.github_token.is_none();
        let (by, limit) = match (self.scope, self.kind) {
            (Scope::Due, _) => (now, batch_size * TURN_BATCHES),
            // PyPI Stats asks that no package be looked up more than once a day.
            (Scope::All, SubjectKind::PyPiDownloads) => (now, usize::MAX),
            (Scope::All, _) => (Time::MAX_UTC, usize::MAX),
        };
        let quota = match (self.scope, self.kind) {
            (_, SubjectKind::PyPiDownloads) => Some((pypi::DOWNLOADS_PER_DAY, TimeDelta::days(1))),
            (Scope::Due, SubjectKind::Repository) if is_anonymous => {
                Some((UNWANTED_REPOSITORIES_PER_HOUR, TimeDelta::hours(1)))
            }
            (Scope::Due, SubjectKind::NpmRelease | SubjectKind::PyPiRelease)
                if self.context.net.config().contact.is_none() =>
            {
                Some((UNWANTED_ARCHIVES_PER_HOUR, TimeDelta::hours(1)))
            }
            _ => None,
        };
        let mut session = self.context.store.read().await?;
        let left = match quota {
            Some((count, window)) => {
                count.saturating_sub(session.count_observed_since(self.kind, now - window).await? as usize)
            }
            None => usize::MAX,
        };
        let due = session.due(self.kind, by, now, limit).await?.into_iter().enumerate();
        Ok(due.filter(|(index, Due { wanted, .. })| *wanted || *index < left).map(|(_, due)| due.id).collect())
    }
}
