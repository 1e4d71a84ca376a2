//! Checking a package, an image, a repository or a folder: its files are read, and then it runs in the sandbox.

use std::path::Path;

use anyhow::{Context as _, bail};
use assay_core::{
    behaviour::{Outcome, Start, placeholder},
    launch::{Origin, Requirement, plain_package},
    probe::{Reason, Report, State},
    redact::{self, Secrets},
    rules,
};
use assay_jobs::{Unfetched, Workshop};
use assay_probe::{mcp, net::Chooser};
use assay_sandbox::{Content, Repository, Subject, Tree};

use super::{report::CheckReport, source};
use crate::{cli::CheckArguments, settings::Settings, terminal};

pub(super) fn is_code(target: &str) -> bool {
    ["npm:", "pypi:", "git:", "oci:"].iter().any(|prefix| target.starts_with(prefix)) || Path::new(target).is_dir()
}

pub(super) async fn observe(
    settings: &Settings,
    target: &str,
    arguments: &CheckArguments,
    secrets: &mut Secrets,
) -> anyhow::Result<CheckReport> {
    let (workshop, (kind, rest)) = (settings.workshop()?, target.split_once(':').unwrap_or_default());
    let launcher = [("npm", &["npx"][..]), ("pypi", &["uvx"]), ("oci", &["docker", "run"])]
        .into_iter()
        .find(|(it, _)| *it == kind);
    if let Some((_, launcher)) = launcher {
        let words: Vec<_> = launcher.iter().chain([&rest]).map(|word| word.to_string()).collect();
        let (package, start) =
            plain_package(&words).context("expected npm:NAME[@VERSION], pypi:NAME[==VERSION] or oci:IMAGE[:TAG]")?;
        if package.origin == Origin::Oci && arguments.is_static {
            bail!("--static cannot read an image: it is unpacked only in the sandbox");
        }
        return of_package(settings, &workshop, (target, &package), start, arguments, secrets).await;
    }
    let (shown, fetched) = if kind == "git" {
        let repository = Repository::parse(rest, None, Chooser::User);
        let repository = repository.context(
            "expected git:URL or git:FOLDER, and then perhaps #REVISION, #REVISION:SUBFOLDER or #:SUBFOLDER",
        )?;
        secrets.consider_url(&repository.url);
        terminal::progress("Fetching its history");
        let fragment = rest.find('#').map_or("", |at| &rest[at..]);
        (format!("git:{}{fragment}", repository.shown()), workshop.repository(&repository).await)
    } else {
        let tree = Tree::of_folder(Path::new(target), None, settings.archive_limits())
            .with_context(|| format!("{target} is refused"))?;
        (target.to_owned(), Ok(Subject::new(Content::Tree(tree, None))))
    };
    run(&workshop, &shown, fetched, arguments, secrets).await
}

async fn of_package(
    settings: &Settings,
    workshop: &Workshop,
    (target, package): (&str, &Requirement),
    start: Start,
    arguments: &CheckArguments,
    secrets: &mut Secrets,
) -> anyhow::Result<CheckReport> {
    let running = async {
        let (fetched, _) = tokio::join!(workshop.package(package, Chooser::User), workshop.sandbox());
        let with_start = |mut subject: Subject| {
            subject.start = start;
            subject
        };
        run(workshop, target, fetched.map(with_start), arguments, secrets).await
    };
    let packages = std::slice::from_ref(package);
    let (mut report, read) =
        tokio::try_join!(running, source::read_packages(settings, workshop.packages(), packages, true))?;
    read.add_to(&mut report);
    // An archive that is refused is then only among what was not examined.
    report.is_refused = false;
    Ok(report)
}

/// The report on what was `fetched`. A project's files are read here; a package's are the caller's to add.
pub(super) async fn run(
    workshop: &Workshop,
    target: &str,
    fetched: Result<Subject, Unfetched>,
    arguments: &CheckArguments,
    secrets: &mut Secrets,
) -> anyhow::Result<CheckReport> {
    let unrun = |why: String| mcp::Outcome::from(Report::unobserved(Reason::NotProbed, why));
    let mut subject = match fetched {
        Ok(subject) => subject,
        Err(why) => return Ok(CheckReport::new(target, unrun(format!("It was not run: {why}.")), secrets)),
    };
    apply(arguments, &mut subject.start, secrets)?;
    let observed = match arguments.is_static {
        true => Err(Report::new(State::Local).into()),
        false => {
            async { workshop.sandbox().await?.observe(&subject, &terminal::progress).await }.await.map_err(|why| {
                unrun(format!("It was not run, since there is no sandbox: {why}. `assay doctor` says more."))
            })
        }
    };
    let (outcome, behaviour) = observed.map_or_else(|outcome| (outcome, None), |it| (it.outcome, Some(it.behaviour)));
    let mut report = CheckReport::new(target, outcome, secrets);
    if let Content::Tree(tree, commit) = &subject.content {
        tree.examine().into_iter().for_each(|found| report.add_source(target, commit.clone(), found));
    }
    if let Some(behaviour) = behaviour {
        let mut fields = serde_json::to_value(behaviour)?;
        secrets.scrub_json(&mut fields);
        let behaviour: assay_core::behaviour::Behaviour = serde_json::from_value(fields)?;
        let gap = behaviour.gaps.first().map(String::as_str);
        report.found.add_run("it", behaviour.isolation, gap, rules::behaviour::examine(&behaviour));
        if behaviour.outcome != Outcome::Listed {
            report.judgement.reasons = vec![format!("The sandbox could not list it: {}.", behaviour.outcome.meaning())];
        }
        report.behaviour = Some(super::report::RunReport { version: subject.version(), profile: behaviour });
    }
    Ok(report)
}

/// Adds the user's own arguments and settings to `start`.
fn apply(
    CheckArguments { arg, env, with, program, .. }: &CheckArguments,
    start: &mut Start,
    secrets: &mut Secrets,
) -> anyhow::Result<()> {
    if !arg.is_empty() {
        start.arguments.clone_from(arg);
    }
    arg.windows(2).for_each(|pair| secrets.consider(&pair[0], &pair[1]));
    arg.iter().filter_map(|word| word.split_once('=')).for_each(|(name, value)| secrets.consider(name, value));
    for setting in env {
        let (name, value) = setting
            .split_once('=')
            .map_or((&**setting, placeholder(setting)), |(name, value)| (name, value.to_owned()));
        if setting.contains('=') {
            secrets.consider(name, &value);
        }
        start.set(name, &value);
        if start.variables.iter().all(|(known, _)| known != name) {
            bail!(
                "--env cannot set {}: it would change what is run, or hide the decoys",
                if redact::looks_like_token(name) { "that" } else { name }
            );
        }
    }
    let values = arg.iter().chain(start.variables.iter().map(|(_, value)| value));
    values.filter_map(|value| url::Url::parse(value).ok()).for_each(|url| secrets.consider_url(&url));
    start.with.extend_from_slice(with);
    start.program = program.clone().or(start.program.take());
    Ok(())
}
