//! Finding out what an entry is now: the releases that it would fetch, and what it declares.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::Context as _;
use assay_core::{
    Digest,
    launch::Requirement,
    probe::{Report, State},
    redact::{MASK, Secrets},
    rules::{self, Finding},
    secrets,
    surface::Surface,
    text::visible,
};
use assay_jobs::Packages;
use assay_lint::lock::{Invocation, LockedPackage, Route};
use assay_probe::{
    mcp::{self, Outcome, Program, Target},
    net::{Chooser, Net},
};
use http::{HeaderName, HeaderValue};
use serde_json::Value;

use super::configured::Configured;
use crate::{settings::Settings, terminal};

pub(super) struct Listed {
    pub(super) surface: Surface,
    pub(super) protocol_version: Option<String>,
    pub(super) host: Option<String>,
    /// What the rules found in it, before anything was masked, and in its messages.
    pub(super) findings: Vec<Finding>,
}

/// Here and below, the error says why the server could not be observed.
pub(super) async fn resolve(registries: &Packages, packages: Vec<Requirement>) -> Result<Vec<LockedPackage>, String> {
    let mut resolved = Vec::new();
    for package in packages {
        let Some((ecosystem, name)) = package.lookup() else { continue };
        let mut locked = LockedPackage::default();
        locked.package = format!("{ecosystem}:{name}");
        let release = registries.resolve(&package).await;
        let release =
            release.map_err(|trouble| format!("the registry of {} could not be asked: {trouble}", locked.package))?;
        (locked.version, locked.integrity) =
            release.map_or((None, None), |release| (Some(release.version), release.integrity));
        if !resolved.contains(&locked) {
            resolved.push(locked);
        }
    }
    Ok(resolved)
}

/// Names the command, and asks unless `is_allowed`.
pub(super) fn consent(server: &Configured, is_allowed: bool) -> Result<(), String> {
    let (name, command) = (&server.pin.name, server.line.describe());
    if is_allowed {
        terminal::say(&format!("Starting {name}: {command}"));
        return Ok(());
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(format!("listing it starts a command with your rights, which --run allows: {command}"));
    }
    let _ = write!(io::stderr(), "{}\nStart it, with your own rights? [y/N] ", visible(&format!("{name}: {command}")));
    let mut answer = String::new();
    let _ = io::stdin().read_line(&mut answer);
    let is_yes = ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes));
    if is_yes { Ok(()) } else { Err("you chose not to start it".to_owned()) }
}

pub(super) async fn list(
    settings: &Settings,
    net: &Net,
    server: &Configured,
    invocation: &Invocation,
    expects_tools: bool,
) -> Result<Listed, String> {
    let (mut secrets, mut host) = (invocation.secrets(), None);
    let outcome = match &invocation.route {
        Route::Endpoint { url, headers } => match target_of(url, headers) {
            Ok(mut target) => {
                secrets.consider_url(&target.url);
                (host, target.expects_tools) = (target.url.host_str().map(str::to_owned), expects_tools);
                Ok(mcp::probe_url(net, &target).await)
            }
            Err(error) => Err(error),
        },
        Route::Command { words, environment, folder } => {
            let mut program = Program::default();
            program.words = words.iter().map(Into::into).collect();
            // On Windows, `npx` is `npx.cmd`.
            if let Some(found) =
                words.first().and_then(|name| which::which_in(name, environment.get("PATH"), folder).ok())
            {
                program.words[0] = found.into();
            }
            program.environment = Some(environment.iter().map(|(name, value)| (name.into(), value.into())).collect());
            (program.folder, program.expects_tools) = (Some(folder.clone()), expects_tools);
            mcp::probe_program(&program, settings.timeout(), settings.limits())
                .await
                .context("its command cannot be started")
        }
    };
    let outcome = outcome.map_err(|error| error.chain().map(ToString::to_string).collect::<Vec<_>>().join(": "))?;
    listed(outcome, &secrets, host, server)
}

pub(super) fn listed(
    Outcome { mut report, listing, mut messages, .. }: Outcome,
    secrets: &Secrets,
    host: Option<String>,
    server: &Configured,
) -> Result<Listed, String> {
    report.scrub(secrets);
    let Some(listing) = listing.filter(|_| report.state == State::Live) else { return Err(why_unlisted(&report)) };

    let mut surface = listing.into_surface();
    surface.scrub(secrets);
    messages.iter_mut().for_each(|message| secrets.scrub(&mut message.text));
    let findings = rules::text::examine(&surface).into_iter().chain(rules::text::examine_messages(&messages)).collect();
    for value in surface.values_mut() {
        // The hash keeps a change behind the mask a change. Tokens of a known shape are too long to guess.
        secrets::mask_tokens(value, |token| format!("{MASK}-{}", Digest::of(token).short()));
        generalise(value, &server.workspace);
    }
    Ok(Listed { surface, protocol_version: report.protocol_version, host, findings })
}

/// Errors quote no value, since any of them may be a key.
fn target_of(url: &str, headers: &[(String, String)]) -> anyhow::Result<Target> {
    let mut target =
        Target::new(assay_core::web_url(url).context("its address is not an http or https URL")?, Chooser::User);
    for (name, value) in headers {
        let wrong = "one of its headers has characters that HTTP does not allow";
        let mut value = HeaderValue::from_str(value.trim()).context(wrong)?;
        value.set_sensitive(true);
        target.credentials.append(name.parse::<HeaderName>().context(wrong)?, value);
    }
    Ok(target)
}

fn why_unlisted(report: &Report) -> String {
    let cause = match (report.state, report.reason) {
        (State::SignIn, None) => "it asks for a sign-in",
        (_, reason) => reason.map_or("it was not listed", |reason| reason.meaning()),
    };
    let detail = report.detail.as_deref().map(|detail| format!(" ({})", secrets::masked(detail)));
    format!("{cause}{}", detail.unwrap_or_default())
}

/// Some servers name the project's folder, which is another on every machine.
fn generalise(value: &mut Value, workspace: &Path) {
    match value {
        // A path as short as `/app` is in ordinary text too.
        Value::String(text) if workspace.components().count() > 2 => {
            *text = text.replace(&*workspace.to_string_lossy(), "${workspaceFolder}");
        }
        Value::Array(items) => items.iter_mut().for_each(|item| generalise(item, workspace)),
        Value::Object(fields) => fields.values_mut().for_each(|field| generalise(field, workspace)),
        _ => {}
    }
}
