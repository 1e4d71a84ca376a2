//! Checking a server by its registry name.

use std::ops::ControlFlow;

use anyhow::Context as _;
use assay_core::{
    behaviour::Artifact,
    probe::{Reason, Report, State},
    ratings::verdict,
    record::{self, Origin, Profile, Record},
    redact::Secrets,
    rules::{self, Layer},
};
use assay_jobs::RegistrySource;
use assay_probe::{
    mcp::{self, Outcome, Target},
    net::Chooser,
    sources::{dump, registry::Registry},
};
use chrono::Utc;

use super::{report::CheckReport, sandboxed, source};
use crate::{cli::CheckArguments, settings::Settings};

pub(super) async fn observe(
    settings: &Settings,
    name: &str,
    arguments: &CheckArguments,
    secrets: &mut Secrets,
) -> anyhow::Result<CheckReport> {
    let (net, registry) = (settings.net()?, settings.registry()?);
    let mut versions = Vec::new();
    match &registry {
        RegistrySource::Api(url) => {
            match Registry::new(&net, url, settings.registry_token.as_deref()).latest(name).await {
                Ok(text) => {
                    let record = text.as_deref().map(Record::parse).transpose().context("its record is malformed")?;
                    versions.extend(record.zip(text));
                }
                Err(trouble) => {
                    let detail = format!("{} could not be asked for its record: {trouble}", registry.label());
                    return Ok(CheckReport::new(name, Report::unobserved(Reason::NotProbed, detail).into(), secrets));
                }
            }
        }
        RegistrySource::Dump(path) => dump::read(path, |entry| {
            versions.extend(
                Record::parse(&entry.text)
                    .ok()
                    .filter(|record| record.manifest.name == name)
                    .map(|record| (record, entry.text)),
            );
            ControlFlow::Continue(())
        })?,
    }
    let (record, text) = record::current_version(&versions, |(record, _)| record.standing).with_context(|| {
        format!("{} has no server called {name}. If that is an address, begin it with https://", registry.label())
    })?;
    let profile = Profile::new(record, Origin::Registry, &registry.label(), Utc::now());

    let mut outcomes: Vec<(String, Outcome)> = Vec::new();
    for endpoint in &profile.endpoints {
        let outcome = match Target::of_endpoint(endpoint, Chooser::Stranger) {
            Ok(target) => mcp::probe_url(&net, &target).await,
            Err(report) => (*report).into(),
        };
        outcomes.push((format!("{name} at {}", profile.shown_url(&endpoint.url)), outcome));
    }
    let without_endpoint = || match profile.packages.is_empty() {
        true => Report::unobserved(Reason::NotProbed, "its record has neither a package nor a remote endpoint"),
        false => Report::new(State::Local),
    };
    let best = outcomes.into_iter().min_by_key(|(_, outcome)| outcome.report.state);
    let (workshop, mut run) = (settings.workshop()?, None);
    let artifact = Artifact::all_of(&profile).into_iter().next().filter(|_| best.is_none() && !arguments.is_static);
    if let Some((label, artifact)) = artifact {
        let package = if let Artifact::Package(package) = artifact { Some(package) } else { None };
        let fetched = workshop.of_record(&profile, &record.manifest, package).await;
        run = Some((sandboxed::run(&workshop, name, fetched, arguments, secrets).await?, label));
    }
    let was_to_run = run.is_some();
    let (mut report, label) = match run {
        Some((report, label)) if report.behaviour.is_some() => (report, label),
        unrun => {
            let (target, outcome) = best.unwrap_or_else(|| (name.to_owned(), without_endpoint().into()));
            let mut report = CheckReport::new(&target, outcome, secrets);
            if let Some((unrun, _)) = unrun {
                (report.found, report.sources, report.is_unrun) = (unrun.found, unrun.sources, true);
                report.probe.notes.extend(unrun.probe.detail);
            }
            (report, String::new())
        }
    };
    report.judgement = verdict::with_run_record(report.judgement, &profile, &[&label]);
    if let Some(entry) =
        assay_lint::config::read_record(text).filter(|_| !profile.endpoints.is_empty() || !profile.packages.is_empty())
    {
        report.found.add_layer(Layer::Config, "its record", rules::config::examine(&entry));
        let reads_source = arguments.is_static || was_to_run;
        source::read_packages(settings, workshop.packages(), &entry.launch.packages, reads_source)
            .await?
            .add_to(&mut report);
        report.is_refused &= arguments.is_static;
    }
    report.profile = Some(profile);
    Ok(report)
}
