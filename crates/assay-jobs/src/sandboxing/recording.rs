//! Storing a run, with the changes that it shows and the ratings that follow from it.

use assay_core::{
    Digest, Time,
    behaviour::{BuildLedger, Outcome, Run, RunMark},
    cadence,
    drift::{self, Circumstances, DriftClass},
    event::{Drifted, Happening},
    json,
    ledger::ListingMark,
    probe::Transport,
    record::Endpoint,
    release::SourceReport,
    surface::Surface,
};
use assay_sandbox::Observed;
use assay_store::{Body, Id, NewObservation, Result, Server, Session, SubjectUpdate};
use chrono::{TimeDelta, Utc};

use crate::{Context, earlier, rating, workshop::Unfetched};

const RETRY: TimeDelta = TimeDelta::hours(1);
/// Of each list in an event.
const MOST_TRAITS: usize = 10;

pub(super) enum Attempt {
    Unfetched(Unfetched),
    /// The same content was run before.
    Known {
        version: String,
        ran_at: Time,
        body: Digest,
    },
    New {
        version: String,
        key: Digest,
        observed: Box<Observed>,
        source: Option<SourceReport>,
    },
}

pub(super) async fn store(
    context: &Context,
    build: Id,
    server: &Server,
    artifact: &str,
    attempt: Attempt,
) -> Result<()> {
    let (mut session, now) = (context.store.write().await?, Utc::now());
    let mut ledger = session.subject::<BuildLedger>(build).await?.summary;
    artifact.clone_into(&mut ledger.artifact);
    let is_wanted = server.is_watched || server.viewed_until.is_some_and(|until| until > now);
    let mut wait = if is_wanted { cadence::FREQUENT_PROBE } else { cadence::BUILD_POLL };
    let (run, mark) = match attempt {
        Attempt::Unfetched(why) => {
            // A repository that is gone cannot be told from one that is away, so only a first failure is tried soon.
            wait = if matches!(why, Unfetched::Unreachable(_)) && ledger.failure.is_none() { RETRY } else { wait };
            ledger.failure = Some(format!("It was not run: {why}."));
            None
        }
        Attempt::Known { version, ran_at, body } => {
            let run: Run = session.document(body).await?;
            let mark = RunMark::new(&run, body, &version, ran_at, now);
            Some((run, mark))
        }
        Attempt::New { observed, .. }
            if observed.behaviour.outcome == Outcome::OurFailure && !is_alarming(&observed) =>
        {
            wait = if ledger.failure.is_none() { RETRY } else { wait };
            ledger.failure = observed.behaviour.gaps.first().cloned();
            None
        }
        Attempt::New { version, key, observed, source } => {
            let (run, body) = put_run(&mut session, *observed, source).await?;
            if run.behaviour.outcome != Outcome::OurFailure {
                session.put_run(key, now, body).await?;
            }
            let mark = RunMark::new(&run, body, &version, now, now);
            Some((run, mark))
        }
    }
    .unzip();

    let outcome = run.as_ref().map_or("failed", |run| run.behaviour.outcome.as_str());
    if let Some((run, mark)) = run.zip(mark) {
        if ledger.latest.as_ref().is_none_or(|latest| (latest.body, &latest.version) != (mark.body, &mark.version)) {
            let source = Some(mark.version.clone());
            session
                .observe(vec![NewObservation {
                    subject: build,
                    at: now,
                    source,
                    outcome,
                    body: Some(mark.body),
                    surface: run.surface,
                }])
                .await?;
        }
        let happenings = advance(&mut session, &mut ledger, &run, mark).await?;
        session.add_events(happenings.into_iter().map(|happening| (server.id, now, happening)).collect()).await?;
    }
    // A push or a new version during the run has made it due again.
    let due_at = if session.is_due(build, now).await? { now } else { now + cadence::jittered(wait, fastrand::f64()) };
    session
        .update_subjects(vec![SubjectUpdate { id: build, at: now, outcome, summary: json::compact(&ledger), due_at }])
        .await?;
    rating::rate(&mut session, &[server.id], now).await?;
    session.commit().await
}

/// What it did before the sandbox failed still counts.
fn is_alarming(observed: &Observed) -> bool {
    !assay_core::rules::behaviour::examine(&observed.behaviour).is_empty()
}

async fn put_run(
    session: &mut Session,
    Observed { behaviour, outcome, .. }: Observed,
    source: Option<SourceReport>,
) -> Result<(Run, Digest)> {
    let listing = outcome.listing.filter(|_| behaviour.outcome == Outcome::Listed);
    let surface = listing.map(|listing| Body::new(listing.into_surface().canonical()));
    let run = Run {
        behaviour,
        report: Some(outcome.report),
        surface: surface.as_ref().map(Body::digest),
        messages: outcome.messages,
        source,
    };
    let body = Body::new(json::compact(&run));
    let digest = body.digest();
    session.put_bodies(surface.into_iter().chain([body]).collect()).await.map(|()| (run, digest))
}

/// Makes `run` the ledger's latest, and returns what differs from the one before.
async fn advance(session: &mut Session, ledger: &mut BuildLedger, run: &Run, mark: RunMark) -> Result<Vec<Happening>> {
    let mut happenings = Vec::new();
    let earlier = match ledger.latest.as_ref().filter(|latest| latest.body != mark.body) {
        Some(latest) => earlier::document::<Run>(session, latest.body).await?,
        None => None,
    };
    // An incomplete run may simply not have come as far.
    if let Some(before) =
        earlier.as_ref().map(|run| &run.behaviour).filter(|it| it.complete && it.method == run.behaviour.method)
    {
        let (before, after) = (before.traits(), run.behaviour.traits());
        let began: Vec<_> = after.difference(&before).take(MOST_TRAITS).cloned().collect();
        let ceased: Vec<_> =
            before.difference(&after).take(if mark.complete { MOST_TRAITS } else { 0 }).cloned().collect();
        let (artifact, version) = (ledger.artifact.clone(), mark.version.clone());
        happenings.extend((began.len() + ceased.len() > 0).then_some(Happening::Behaviour {
            artifact,
            version,
            began,
            ceased,
        }));
    }
    if let Some(digest) = run.surface {
        let place =
            Endpoint { url: format!("{} {}", ledger.artifact, mark.short_version()), declared: Transport::Stdio };
        let tally = match &ledger.listing {
            Some((_, listed)) if listed.surface == digest => listed.tally,
            listed => {
                let surface: Surface = session.document(digest).await?;
                if let Some((former, listed)) = listed {
                    let revisions =
                        [earlier.as_ref(), Some(run)].map(|run| run?.report.as_ref()?.protocol_version.as_deref());
                    let circumstances = Circumstances::default().spoken_in(revisions[0], revisions[1]);
                    happenings
                        .extend(drift_of(session, (former, listed), (&place, &surface, digest), circumstances).await?);
                }
                surface.tally()
            }
        };
        ledger.listing =
            Some((place, ListingMark { at: mark.confirmed_at, surface: digest, fingerprint: digest, tally }));
    }
    ledger.has_built |= mark.outcome.is_built();
    (ledger.latest, ledger.failure) = (Some(mark), None);
    Ok(happenings)
}

async fn drift_of(
    session: &mut Session,
    (former, listed): (&Endpoint, &ListingMark),
    (place, surface, digest): (&Endpoint, &Surface, Digest),
    circumstances: Circumstances<'_>,
) -> Result<Option<Happening>> {
    let Some(old) = earlier::document(session, listed.surface).await? else { return Ok(None) };
    let mut diff = drift::diff(&old, surface, circumstances).abridged();
    // Many servers give their SDK's version as their own, but the release or the commit is another.
    diff.silent &= former == place;
    let body = Body::new(json::compact(&diff));
    let drifted = Drifted::new(place.url.clone(), listed, digest, &diff, body.digest());
    session.put_bodies(vec![body]).await?;
    Ok((diff.class != DriftClass::None).then_some(Happening::Drift(drifted)))
}
