//! `check --static`: reading a package's files, and running none of them.

use std::path::Path;

use anyhow::Context as _;
use assay_core::{
    launch::Requirement,
    probe::{Reason, Report, State},
    ratings::verdict,
    record::Ecosystem,
    redact::Secrets,
    release::{SourceReport, Wanted},
};
use assay_jobs::Packages;
use assay_lint::archive;
use assay_probe::sources::Found;

use super::report::{CheckReport, ReadSource};
use crate::{packages::PackageKnowledge, settings::Settings};

const ARCHIVE_ENDINGS: [&str; 4] = [".tgz", ".tar.gz", ".whl", ".zip"];

fn as_package(target: &str) -> Option<(Ecosystem, &str)> {
    let (registry, rest) = target.split_once(':')?;
    Some((registry.parse().ok()?, rest))
}

pub(super) fn can_read(target: &str) -> bool {
    as_package(target).is_some()
        || Path::new(target).is_dir()
        || ARCHIVE_ENDINGS.iter().any(|ending| target.ends_with(ending) && !target.contains("://"))
}

pub(super) async fn read(settings: &Settings, target: &str) -> anyhow::Result<CheckReport> {
    let mut report = CheckReport::new(target, Report::new(State::Local).into(), &Secrets::default());
    let Some((ecosystem, text)) = as_package(target) else {
        let (path, limits) = (Path::new(target), settings.archive_limits());
        let source = match path.is_dir() {
            true => archive::examine_folder(path, limits),
            false => archive::examine(&std::fs::read(path).with_context(|| format!("cannot read {target}"))?, limits),
        };
        let source = source.with_context(|| format!("{target} is refused"))?;
        report.found.add_source(target, &source);
        report.sources.push(ReadSource {
            package: target.to_owned(),
            version: None,
            integrity: None,
            report: without_findings(source),
        });
        return Ok(report);
    };
    let wanted = Wanted::parse(ecosystem, text)
        .context("expected npm:NAME[@VERSION] or pypi:NAME[==VERSION], with an exact version or a tag")?;
    let package = Requirement::of_record(ecosystem.as_str(), &wanted.name, wanted.version.as_deref(), 0..0);
    add_packages(settings, &Vec::from_iter(package), true, &mut report).await?;
    if report.sources.is_empty() {
        let why = report.found.not_examined.first().cloned().unwrap_or_default();
        report.probe = Report::unobserved(Reason::NotProbed, why);
        report.judgement = verdict::of_probe(target, report.probe.state, report.probe.reason, None);
    }
    Ok(report)
}

/// Adds what the package rules find, and with `reads_source` what the source rules do.
pub(super) async fn add_packages(
    settings: &Settings,
    packages: &[Requirement],
    reads_source: bool,
    report: &mut CheckReport,
) -> anyhow::Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let net = settings.net()?;
    let mut knowledge =
        PackageKnowledge::with_advisories(settings, Some(&net).filter(|_| reads_source), &Vec::from_iter(packages))
            .await;
    let registries = Packages::new(&net, &settings.packages());
    for wanted in packages.iter().filter_map(Wanted::of).filter(|_| reads_source) {
        let label = format!("{}:{}", wanted.ecosystem, wanted.name);
        let release = match registries.examine(&wanted, None).await.map(|lookup| lookup.found) {
            Ok(Found::New(release)) => Some(release),
            Ok(_) => {
                report
                    .found
                    .not_examined
                    .push(format!("The source of {}:{wanted}: its registry has no such release.", wanted.ecosystem));
                None
            }
            Err(trouble) => {
                report.found.not_examined.push(format!("The source of {label}: it could not be fetched: {trouble}."));
                continue;
            }
        };
        if let Some(release) = &release {
            report.found.add_release(&label, Some(release));
            report.is_refused |= release.source.is_none();
            let (version, integrity) = (Some(release.version.clone()), release.integrity.clone());
            report.sources.extend(release.source.clone().map(|source| ReadSource {
                package: label,
                version,
                integrity,
                report: without_findings(source),
            }));
        }
        knowledge.releases.insert(wanted, release);
    }
    if !reads_source {
        report.found.not_examined.push("The source of its packages: --static reads it.".to_owned());
    }
    report.found.add(packages.iter().flat_map(|package| knowledge.examine(package, false, None)));
    let lines = if knowledge.age.source.is_some() {
        &mut report.judgement.examined
    } else {
        &mut report.judgement.not_examined
    };
    lines.push(knowledge.age.describe());
    report.probe.notes.extend(knowledge.trouble);
    Ok(())
}

/// They are listed with the report's others.
fn without_findings(mut source: SourceReport) -> SourceReport {
    source.findings.clear();
    source
}
