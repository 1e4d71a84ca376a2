//! Telling people how a source stands: what stopped it, and how long the rest will take.

use assay_core::{status::Source, text::counted};
use assay_probe::sources::{Trouble, github::ANONYMOUS_REQUESTS_PER_HOUR, pypi::DOWNLOADS_PER_DAY};
use assay_store::Result;
use chrono::{TimeDelta, Utc};

use super::{EnrichReport, UNWANTED_ARCHIVES_PER_HOUR};
use crate::Context;

/// Completes `report`, and stores the same for the site.
pub(super) async fn publish(context: &Context, report: &mut EnrichReport) -> Result<()> {
    let now = Utc::now();
    let waiting = context.store.read().await?.progress(report.source, now).await?.due;
    let mut paused_until = None;
    report.waiting = waiting;
    report.notice = budget_notice(context, report.source, waiting);
    match &report.trouble {
        None => {}
        Some(Trouble::Offline) => report.notice = Some("Not fetched, because of --offline.".to_owned()),
        Some(Trouble::Throttled(wait)) => {
            let until = now + TimeDelta::from_std(*wait).unwrap_or(TimeDelta::hours(1));
            let resumes = format!("Its request budget is spent until {} UTC.", until.format("%H:%M"));
            report.notice = Some(report.notice.take().map_or(resumes.clone(), |notice| format!("{resumes} {notice}")));
            paused_until = Some(until);
        }
        Some(trouble) => {
            report.problem =
                Some(format!("Nothing is new from there: {trouble}. What was fetched before still counts."));
        }
    }
    context
        .update_status(report.source, |status| {
            status.succeeded_at = if report.fetched > 0 { Some(now) } else { status.succeeded_at };
            status.problem.clone_from(&report.problem);
            status.notice.clone_from(&report.notice);
            status.paused_until = paused_until;
        })
        .await
}

fn budget_notice(context: &Context, source: Source, waiting: u64) -> Option<String> {
    match source {
        _ if waiting == 0 => None,
        Source::GitHub if context.config.github_token.is_none() => Some(format!(
            "Without a token GitHub allows {ANONYMOUS_REQUESTS_PER_HOUR} requests an hour, so the {} still waiting would \
             take at least {}. Set GITHUB_TOKEN (it needs no scopes) to fetch them in batches. Watched and viewed \
             servers go first.",
            counted(waiting, "repository"),
            duration(waiting.div_ceil(ANONYMOUS_REQUESTS_PER_HOUR))
        )),
        Source::PyPiDownloads if waiting > DOWNLOADS_PER_DAY as u64 => Some(format!(
            "PyPI Stats is asked about {DOWNLOADS_PER_DAY} packages a day, so the {} still waiting take about {}. \
             Watched and viewed servers go first.",
            counted(waiting, "package"),
            counted(waiting.div_ceil(DOWNLOADS_PER_DAY as u64), "day")
        )),
        Source::NpmArchives | Source::PyPiArchives if context.net.config().contact.is_none() => Some(format!(
            "Without --contact, {UNWANTED_ARCHIVES_PER_HOUR} packages an hour are read, so the {} still waiting take about {}. \
             Watched and viewed servers go first, and `assay enrich --archives` reads them all now.",
            counted(waiting, "package"),
            duration(waiting.div_ceil(UNWANTED_ARCHIVES_PER_HOUR as u64))
        )),
        _ => None,
    }
}

fn duration(hours: u64) -> String {
    if hours < 48 { counted(hours, "hour") } else { counted(hours / 24, "day") }
}
