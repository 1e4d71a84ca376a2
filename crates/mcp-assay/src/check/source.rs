//! `check --static`: reading a package's files, and running none of them.

use std::path::Path;

use anyhow::Context as _;
use assay_core::{
    launch::Requirement,
    probe::{Reason, Report, State},
    ratings::verdict,
    record::Ecosystem,
    redact::Secrets,
    release::{Release, SourceReport, Wanted},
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
        report.add_source(target, None, source);
        return Ok(report);
    };
    let wanted = Wanted::parse(ecosystem, text)
        .context("expected npm:NAME[@VERSION] or pypi:NAME[==VERSION], with an exact version or a tag")?;
    let package = Requirement::of_record(ecosystem.as_str(), &wanted.name, wanted.version.as_deref(), 0..0);
    let registries = Packages::new(&settings.net()?, &settings.packages());
    read_packages(settings, &registries, &Vec::from_iter(package), true).await?.add_to(&mut report);
    if report.sources.is_empty() {
        let why = report.found.not_examined.first().cloned().unwrap_or_default();
        report.probe = Report::unobserved(Reason::NotProbed, why);
        report.judgement = verdict::of_probe(target, report.probe.state, report.probe.reason, None);
    }
    Ok(report)
}

/// What is known of some packages without running them.
#[derive(Default)]
pub(super) struct Read {
    packages: Vec<Requirement>,
    knowledge: PackageKnowledge,
    /// Each by its label.
    releases: Vec<(String, Release)>,
    not_examined: Vec<String>,
}

/// Looks up the advisories, and with `reads_source` runs the source rules.
pub(super) async fn read_packages(
    settings: &Settings,
    registries: &Packages,
    packages: &[Requirement],
    reads_source: bool,
) -> anyhow::Result<Read> {
    if packages.is_empty() {
        return Ok(Read::default());
    }
    let net = Some(settings.net()?).filter(|_| reads_source);
    let knowledge = PackageKnowledge::with_advisories(settings, net.as_ref(), &Vec::from_iter(packages)).await;
    let mut read = Read { packages: packages.to_vec(), knowledge, ..Read::default() };
    for wanted in packages.iter().filter_map(Wanted::of).filter(|_| reads_source) {
        let label = format!("{}:{}", wanted.ecosystem, wanted.name);
        let release = match registries.examine(&wanted, None).await.map(|lookup| lookup.found) {
            Ok(Found::New(release)) => Some(release),
            Ok(_) => {
                read.not_examined
                    .push(format!("The source of {}:{wanted}: its registry has no such release.", wanted.ecosystem));
                None
            }
            Err(trouble) => {
                read.not_examined.push(format!("The source of {label}: it could not be fetched: {trouble}."));
                continue;
            }
        };
        read.releases.extend(release.clone().map(|release| (label, release)));
        read.knowledge.releases.insert(wanted, release);
    }
    if !reads_source {
        read.not_examined.push("The source of its packages: --static reads it.".to_owned());
    }
    Ok(read)
}

impl Read {
    pub(super) fn add_to(self, report: &mut CheckReport) {
        let Self { packages, knowledge, releases, not_examined } = self;
        if packages.is_empty() {
            return;
        }
        report.found.not_examined.extend(not_examined);
        for (package, release) in releases {
            report.found.add_release(&package, Some(&release));
            report.is_refused |= release.source.is_none();
            let (version, integrity) = (Some(release.version), release.integrity);
            report.sources.extend(release.source.map(|source| ReadSource {
                package,
                version,
                integrity,
                report: without_findings(source),
            }));
        }
        report.found.add(packages.iter().flat_map(|package| knowledge.examine(package, false, None)));
        let lines = if knowledge.age.source.is_some() {
            &mut report.judgement.examined
        } else {
            &mut report.judgement.not_examined
        };
        lines.push(knowledge.age.describe());
        report.probe.notes.extend(knowledge.trouble);
    }
}

/// They are listed with the report's others.
fn without_findings(mut source: SourceReport) -> SourceReport {
    source.findings.clear();
    source
}
