//! Probing endpoints, storing what they said, and rating their servers again.

mod history;
mod host_summary;
mod plan;
mod probing;
mod recording;
mod vantage;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use assay_core::{
    drift::DriftClass,
    probe::{Reason, State},
    status::Source,
    text::counted,
};
use assay_store::{Id, Result};
use chrono::Utc;
use serde::Serialize;
use tokio::sync::mpsc;

use crate::{Context, Scope};
use probing::{Finding, Probed};
use recording::Batch;

/// Results are stored when this many have gathered, or this long after the first of them.
const BATCH: usize = 512;
const BATCH_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SweepReport {
    pub endpoints: u64,
    pub states: BTreeMap<State, u64>,
    pub reasons: BTreeMap<Reason, u64>,
    /// Endpoints whose listing changed, by the class of the change.
    pub drift: BTreeMap<DriftClass, u64>,
    /// Hosts that were tried.
    pub hosts: u64,
    /// Whether our own network was the likely cause of the failures, which therefore do not count.
    pub void: bool,
}

impl SweepReport {
    fn count(&mut self, probes: &[Probed]) {
        for Probed { report, .. } in probes {
            self.endpoints += 1;
            *self.states.entry(report.state).or_default() += 1;
            if let Some(reason) = report.reason {
                *self.reasons.entry(reason).or_default() += 1;
            }
        }
    }

    fn with_reason(&self, reason: Reason) -> u64 {
        self.reasons.get(&reason).copied().unwrap_or(0)
    }
}

/// Probes endpoints. `progress` hears how many are done, and of how many.
pub async fn sweep(context: &Context, scope: Scope, progress: impl Fn(u64, u64)) -> Result<SweepReport> {
    let hosts = plan::plan(context, scope, None).await?;
    run(context, scope, hosts, progress).await
}

/// Probes the endpoints of one server now.
pub async fn sweep_server(context: &Context, server: Id) -> Result<SweepReport> {
    let hosts = plan::plan(context, Scope::All, Some(server)).await?;
    run(context, Scope::All, hosts, |_, _| {}).await
}

async fn run(
    context: &Context,
    scope: Scope,
    hosts: Vec<plan::HostPlan>,
    progress: impl Fn(u64, u64),
) -> Result<SweepReport> {
    let total = hosts.iter().map(|host| host.endpoints.len() as u64).sum();
    let (sender, mut findings) = mpsc::channel(2 * BATCH);
    let deadline = (scope == Scope::Due).then(|| Instant::now() + 2 * plan::TURN);
    let _probes = probing::start(context, hosts, deadline, sender);

    let states = State::ALL.iter().filter(|state| **state != State::Local).map(|state| (*state, 0)).collect();
    let mut report =
        SweepReport { endpoints: 0, states, reasons: BTreeMap::new(), drift: BTreeMap::new(), hosts: 0, void: false };
    let (mut held, mut tally) = (Vec::new(), vantage::Tally::default());
    while let Some(first) = findings.recv().await {
        let (mut batch, mut next) = (Batch::default(), Some(first));
        let mut batch_wait = std::pin::pin!(tokio::time::sleep(BATCH_WAIT));
        while let Some(finding) = next {
            match finding {
                // Silence may be our own network's, which only the whole sweep can tell.
                Finding::Endpoint(probed) if probed.is_silent_failure() => held.push(*probed),
                Finding::Endpoint(probed) => batch.probes.push(*probed),
                Finding::Host(visited) => {
                    tally.add(&visited, scope);
                    batch.hosts.extend(visited.discovered);
                }
            }
            progress(report.endpoints + (held.len() + batch.probes.len()) as u64, total);
            next = tokio::select! {
                finding = findings.recv(), if batch.probes.len() < BATCH => finding,
                () = &mut batch_wait, if batch.probes.len() < BATCH => None,
                else => None,
            };
        }
        report.count(&batch.probes);
        batch.store(context).await?.into_iter().for_each(|class| *report.drift.entry(class).or_default() += 1);
    }

    report.hosts = tally.hosts.tried as u64;
    let is_all_ours_already = scope == Scope::All && tally.hosts.all_silent() && held.is_empty();
    report.void = is_all_ours_already || tally.is_our_fault(context).await?;
    if report.void {
        held.iter_mut().for_each(Probed::void);
    }
    report.count(&held);
    while !held.is_empty() {
        Batch { probes: held.split_off(held.len().saturating_sub(BATCH)), hosts: Vec::new() }.store(context).await?;
    }
    update_status(context, &report).await?;
    Ok(report)
}

async fn update_status(context: &Context, report: &SweepReport) -> Result<()> {
    let problem = report.void.then(|| {
        format!(
            "{} gave no answer, and this machine's network is the likely cause. None of them was marked down. \
             Check the network, HTTPS_PROXY and --ca-file.",
            counted(report.with_reason(Reason::Vantage), "endpoint")
        )
    });
    let left_out = "Endpoints beyond loopback and the --allow-net ranges are not probed, because of --offline.";
    let is_offline = context.net.config().guard.offline;
    context
        .update_status(Source::Endpoints, |status| {
            if report.hosts > 0 {
                status.succeeded_at = if report.void { status.succeeded_at } else { Some(Utc::now()) };
                status.problem = problem;
            }
            if report.with_reason(Reason::NotProbed) > 0 || !is_offline {
                status.notice = is_offline.then(|| left_out.to_owned());
            }
        })
        .await
}
