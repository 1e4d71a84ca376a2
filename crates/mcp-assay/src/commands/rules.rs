//! `rules`, `feedback` and `waive`.

use std::fmt::Write as _;

use anyhow::{Context as _, bail};
use assay_core::{
    rules::{self, Rule, owasp},
    secrets,
};
use assay_lint::waivers::{self, Waiver};
use chrono::Utc;
use serde_json::json;
use url::Url;

use crate::{
    Exit,
    cli::WaiveArguments,
    findings,
    settings::Settings,
    terminal::{self, BOLD, DIM},
};

/// A build that names no repository has no tracker, and says so.
const NO_TRACKER: &str = "https://tracker.example/issues/new";

fn find(id: &str) -> anyhow::Result<&'static Rule> {
    rules::find(id).with_context(|| format!("there is no rule `{id}`; `assay rules` lists them"))
}

pub(crate) fn show(settings: &Settings, id: Option<&str>) -> anyhow::Result<Exit> {
    match id.map(find).transpose()? {
        Some(rule) => terminal::print(settings.format, rule, || explain(rule))?,
        None => terminal::print(
            settings.format,
            &json!({ "version": rules::VERSION, "rules": rules::all().collect::<Vec<_>>() }),
            list,
        )?,
    }
    Ok(Exit::Passed)
}

fn list() -> String {
    let mut text = String::new();
    for Rule { id, layer, severity, title, .. } in rules::all() {
        let style = findings::severity_style(*severity);
        let _ = writeln!(text, "{id:<24} {DIM}{layer:<8}{DIM:#}{style}{severity:<9}{style:#}{title}");
    }
    text + &format!("\nThese are {}. `assay rules ID` explains one.", rules::VERSION)
}

fn explain(
    Rule { id, title, layer, category, severity, confidence, class, owasp, explanation, fix, .. }: &Rule,
) -> String {
    let mut text = format!("{BOLD}{id}: {title}{BOLD:#}\n\n{explanation}\n\n{BOLD}Fix:{BOLD:#} {fix}\n\n");
    let _ = writeln!(
        text,
        "Severity {severity}, confidence {confidence}, class {class}, layer {layer}, category {category}"
    );
    for code in *owasp {
        let _ = writeln!(text, "OWASP {code} {}", owasp::title(code).unwrap_or_default());
    }
    text
}

pub(crate) fn feedback(settings: &Settings, id: &str, note: Option<&str>) -> anyhow::Result<Exit> {
    let rule = find(id)?;
    let built_in = Url::parse(concat!(env!("CARGO_PKG_REPOSITORY"), "/issues/new")).ok();
    let mut url = match settings.scanning.tracker_url.clone().or(built_in) {
        Some(url) => url,
        None => {
            terminal::warn("this build knows no issue tracker, so the link's address is a stand-in; set --tracker-url");
            Url::parse(NO_TRACKER)?
        }
    };
    let note = secrets::masked(note.unwrap_or("What did the rule get wrong?"));
    let body = format!("Rule: {}\nAssay: {} ({})\n\n{note}", rule.id, env!("CARGO_PKG_VERSION"), rules::VERSION);
    url.query_pairs_mut().extend_pairs([
        ("title", &*format!("False alarm: {}", rule.id)),
        ("labels", "false-alarm"),
        ("body", &body),
    ]);
    terminal::print(settings.format, &json!({ "url": url }), || url.to_string())?;
    Ok(Exit::Passed)
}

pub(crate) fn waive(
    settings: &Settings,
    WaiveArguments { finding, reason, expires, owner }: WaiveArguments,
) -> anyhow::Result<Exit> {
    if finding.len() != 12 || !finding.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        bail!("a waiver is for one finding, and takes the id of 12 hexadecimal digits that is printed with it");
    }
    if expires < Utc::now().date_naive() {
        bail!("--expires {expires} has already passed");
    }
    let (path, waiver) = (findings::waiver_file(settings), Waiver::new(finding, reason, expires, owner));
    waivers::append(&path, waiver.clone()).with_context(|| format!("cannot add the waiver to {}", path.display()))?;
    terminal::print(settings.format, &waiver, || {
        format!("Waived {} until {expires}, in {}.", waiver.finding, path.display())
    })?;
    Ok(Exit::Passed)
}
