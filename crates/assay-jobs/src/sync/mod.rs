//! One pass over a registry or a dump of one.

pub(crate) mod feed;
mod ingest;
mod settle;
mod source;

use assay_core::{cadence, status::Source};
use assay_store::{Result, SetAside};
use chrono::{TimeDelta, Utc};
use serde::Serialize;
use tokio::sync::mpsc;

pub(crate) use ingest::{Ingest, Parsed};
pub(crate) use settle::settle;
pub(crate) use source::{RecordSource, SYNCED};

use crate::{Context, RegistrySource};

/// Pages come in name order, not time order, and the registry's clock is not ours.
const WATERMARK_MARGIN: TimeDelta = TimeDelta::minutes(10);
/// Pages that may wait, and that are then stored in one transaction.
const PAGES_AT_ONCE: usize = 10;
const SETTLE_BATCH: u32 = 512;
pub const DROPPING_SKIPPED: &str =
    "A record without a name was set aside. It could be any server's, so none was delisted.";

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    pub source: String,
    /// Whether every record was asked for, and not only the updated ones.
    pub full: bool,
    /// Usable records that were read: one for each version.
    pub records: u64,
    /// Those that were new or different.
    pub changed: u64,
    /// Versions that the source no longer has.
    pub dropped: u64,
    pub set_aside: u64,
    /// Whether nothing was dropped because a record without a name could be any server's.
    pub dropping_skipped: bool,
    /// The first few records that were set aside.
    #[serde(skip)]
    pub examples: Vec<SetAside>,
    /// Servers in the store afterwards.
    pub servers: u64,
    /// Why the pass did not reach the end. Then nothing was dropped, and the next one starts as this did.
    pub failure: Option<String>,
    #[serde(skip)]
    pub(crate) retry_after: Option<std::time::Duration>,
}

/// Reads what is new. The pass is a full one if `force_full` is set, or if the last was a day ago.
pub async fn sync(context: &Context, force_full: bool) -> Result<SyncReport> {
    let started = Utc::now();
    let mut source = RecordSource::of_registry(context).await?;
    let is_full_due = force_full || source.state.full_at.is_none_or(|at| started - at >= cadence::FULL_SYNC);
    let since =
        source.state.watermark.filter(|_| !is_full_due && matches!(context.config.registry, RegistrySource::Api(_)));

    let (sender, mut pages) = mpsc::channel(PAGES_AT_ONCE);
    let (registry, token) = (context.config.registry.clone(), context.config.registry_token.clone());
    let reading = tokio::spawn(feed::read(context.net.clone(), registry, token, since, sender));
    let mut ingest = Ingest::new(source.id, &source.state.label, since.is_none());
    let mut batch = Vec::new();
    while pages.recv_many(&mut batch, PAGES_AT_ONCE).await > 0 {
        let mut session = context.store.write().await?;
        let complete = ingest.store(&mut session, batch.drain(..).flatten()).await?;
        settle(&mut session, &complete).await?;
        session.commit().await?;
    }
    let broken = reading.await.unwrap_or_else(|error| Err(error.into())).err();
    ingest.report.retry_after = broken.as_ref().and_then(|broken| broken.retry_after);
    let mut failure = broken.map(|broken| broken.message);
    if since.is_none() && ingest.report.records == 0 {
        failure = failure.or_else(|| Some(format!("{} holds no usable record", source.state.label)));
    }

    if failure.is_none() && since.is_none() {
        let mut session = context.store.write().await?;
        ingest.drop_unseen(&mut session).await?;
        session.commit().await?;
    }
    // After a broken walk, the last server may have versions that we did not reach.
    settle_the_rest(context, ingest.last_server.filter(|_| failure.is_some())).await?;

    let mut report = ingest.report;
    if failure.is_none() {
        source.state.watermark = Some(started - WATERMARK_MARGIN);
        source.state.full_at = if since.is_none() { Some(started) } else { source.state.full_at };
        let mut session = context.store.write().await?;
        source.save(&mut session).await?;
        session.commit().await?;
    }
    let problem = failure.as_ref().map(|failure| format!("Nothing is new from the registry: {failure}."));
    context
        .update_status(Source::Registry, |status| {
            status.succeeded_at = if problem.is_none() { Some(started) } else { status.succeeded_at };
            status.problem = problem;
            if report.full {
                status.notice = report.dropping_skipped.then(|| DROPPING_SKIPPED.to_owned());
            }
        })
        .await?;
    report.servers = context.store.read().await?.figures(true).await?.servers;
    report.failure = failure;
    Ok(report)
}

async fn settle_the_rest(context: &Context, except: Option<assay_store::Id>) -> Result<()> {
    let mut after = 0;
    loop {
        let mut session = context.store.write().await?;
        let mut ids = session.unsettled(after, SETTLE_BATCH).await?;
        let Some(&last) = ids.last() else { return Ok(()) };
        after = last;
        ids.retain(|id| Some(*id) != except);
        settle(&mut session, &ids).await?;
        session.commit().await?;
    }
}
