//! Running each server's packages, or its repository, in the sandbox: once for each content.

mod recording;

use std::collections::BTreeMap;

use assay_core::{
    Time,
    behaviour::{Artifact, BuildLedger, Outcome},
    record::Record,
    status::Source,
};
use assay_sandbox::{Content, Progress, Unavailable};
use assay_store::{Error, Id, Result, Server, SubjectKey};
use chrono::{TimeDelta, Utc};
use futures::{StreamExt, stream};
use recording::Attempt;
use serde::Serialize;

use crate::{Context, Scope, workshop::Unfetched};

/// A build whose worker was killed waits this long, so that it cannot hold up the others.
const CLAIM: TimeDelta = TimeDelta::hours(1);
/// Runs in one turn of the schedule, for each that may be in progress.
const TURN: usize = 8;

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SandboxReport {
    /// The new runs, by how far each came.
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Those whose content had been run before.
    pub unchanged: u64,
    /// Those that could not be fetched, or are private.
    pub skipped: u64,
    /// Why there is no sandbox.
    pub problem: Option<String>,
}

/// What was asked for by name. It is run whether or not it is due, and though it is private.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Asked {
    No,
    IfChanged,
    Again,
}

/// Runs the builds that are due: a few, or with [`Scope::All`] every one.
pub async fn run_due(context: &Context, scope: Scope, progress: Progress<'_>) -> Result<SandboxReport> {
    let limit =
        if scope == Scope::All { u32::MAX } else { (TURN * context.config.sandboxing.concurrency.max(1)) as u32 };
    let due = context.store.read().await?.due_builds(Utc::now(), limit).await?;
    run_all(context, due, Asked::No, progress).await
}

/// Runs what has changed of these servers, or with `is_again` all of them.
pub async fn run_servers(
    context: &Context,
    ids: &[Id],
    is_again: bool,
    progress: Progress<'_>,
) -> Result<SandboxReport> {
    let (mut session, mut builds) = (context.store.write().await?, Vec::new());
    let servers = session.servers(ids, Utc::now()).await?;
    session.link_missing(&servers).await?;
    for Server { id, evidence, .. } in &servers {
        let artifacts = Artifact::all_of(&evidence.profile);
        let keys: Vec<_> =
            artifacts.iter().map(|(name, _)| SubjectKey::build_of(name, &evidence.profile.name)).collect();
        builds.extend(session.find_subjects(&keys).await?.into_values().map(|build| (build, *id)));
    }
    session.commit().await?;
    run_all(context, builds, if is_again { Asked::Again } else { Asked::IfChanged }, progress).await
}

async fn run_all(
    context: &Context,
    builds: Vec<(Id, Id)>,
    asked: Asked,
    progress: Progress<'_>,
) -> Result<SandboxReport> {
    let mut report = SandboxReport {
        problem: context.workshop.prepared(progress).await.err().map(|why| why.to_string()),
        ..Default::default()
    };
    let builds = if report.problem.is_some() { Vec::new() } else { builds };
    let runs = stream::iter(builds).map(|(build, server)| run_one(context, build, server, asked, progress));
    let mut runs = runs.buffer_unordered(context.config.sandboxing.concurrency.max(1));
    while let Some(step) = runs.next().await {
        match step? {
            Step::Ran(outcome) => *report.outcomes.entry(outcome).or_default() += 1,
            Step::Unchanged => report.unchanged += 1,
            Step::Skipped => report.skipped += 1,
            Step::NoSandbox(why) => {
                report.problem = Some(why.to_string());
                break;
            }
        }
    }
    drop(runs);
    let noting = context.update_status(Source::Sandbox, |status| {
        status.problem =
            report.problem.as_ref().map(|why| format!("There is no sandbox: {why}. `assay doctor` says more."));
        status.succeeded_at = report.problem.is_none().then(Utc::now).or(status.succeeded_at);
    });
    noting.await.map(|()| report)
}

enum Step {
    Ran(Outcome),
    Unchanged,
    Skipped,
    NoSandbox(Unavailable),
}

async fn run_one(context: &Context, build: Id, server: Id, asked: Asked, progress: Progress<'_>) -> Result<Step> {
    let (mut session, now) = (context.store.write().await?, Utc::now());
    let is_claimed =
        session.claim_build(build, if asked == Asked::No { now } else { Time::MAX_UTC }, now + CLAIM).await?;
    let Some(server) = session.server(server, now).await?.filter(|_| is_claimed) else { return Ok(Step::Skipped) };
    let (stored, record) = (session.subject::<BuildLedger>(build).await?, session.text(server.record).await?);
    session.commit().await?;

    let (profile, manifest) =
        (&server.evidence.profile, Record::parse(&record).map_err(|bad| Error::Damaged(bad.reason))?.manifest);
    let mut artifacts = Artifact::all_of(profile).into_iter();
    let own = artifacts.find(|(name, _)| SubjectKey::build_of(name, &profile.name).name == stored.name);
    let Some((name, artifact)) = own else { return Ok(Step::Skipped) };
    let progress = |doing: &str| progress(&format!("{}: {doing}", profile.name));
    let fetched = match artifact {
        Artifact::Package(_) if server.is_private && asked == Asked::No && stored.summary.latest.is_none() => {
            Err(Unfetched::Absent(
                "it is private, so no registry is asked for it until `assay sandbox NAME` has run it".to_owned(),
            ))
        }
        Artifact::Package(package) => context.workshop.of_record(profile, &manifest, Some(package)).await,
        Artifact::Repository => context.workshop.of_record(profile, &manifest, None).await,
    };
    let mut subject = match fetched {
        Ok(subject) => subject,
        Err(why) => {
            return recording::store(context, build, &server, &name, Attempt::Unfetched(why))
                .await
                .map(|()| Step::Skipped);
        }
    };
    subject.is_private = server.is_private;
    let (key, version) = (subject.key(), subject.version());
    let known = context.store.read().await?.run_with_key(key).await?;
    if let Some((ran_at, body)) = known.filter(|_| asked != Asked::Again) {
        return recording::store(context, build, &server, &name, Attempt::Known { version, ran_at, body })
            .await
            .map(|()| Step::Unchanged);
    }
    let observed = match async { context.workshop.sandbox().await?.observe(&subject, &progress).await }.await {
        Ok(observed) => Box::new(observed),
        Err(why) => return Ok(Step::NoSandbox(why)),
    };
    let source = match subject.content {
        Content::Tree(tree, _) => tokio::task::spawn_blocking(move || tree.examine()).await.ok().flatten(),
        _ => None,
    };
    let outcome = observed.behaviour.outcome;
    recording::store(context, build, &server, &name, Attempt::New { version, key, observed, source })
        .await
        .map(|()| Step::Ran(outcome))
}
