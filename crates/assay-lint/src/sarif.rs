//! SARIF 2.1.0, within what GitHub's code scanning takes.

use assay_core::{
    rules::{self, Confidence, Finding, Rule, Severity},
    text::shorten,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Position;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Log {
    results: Vec<(Severity, Value)>,
    errors: Vec<Value>,
}

impl Log {
    /// `subject` is the server that has the finding, and `region` its start and its end in `file`.
    pub fn add(&mut self, finding: &Finding, subject: &str, file: &str, region: Option<(Position, Position)>) {
        let quote = finding.evidence.as_ref().map(|evidence| format!(" “{evidence}”")).unwrap_or_default();
        let place = finding.places.first().map(|place| format!(" In {place}.")).unwrap_or_default();
        let text = format!("{subject}: {}{quote}{place} Fix: {}", finding.message, finding.fix);
        let result = json!({
            "ruleId": finding.rule,
            "ruleIndex": rules::all().position(|rule| rule.id == finding.rule),
            "level": level(finding.severity),
            "message": { "text": plain(&text) },
            "locations": [location(file, region)],
            "partialFingerprints": { "primaryLocationLineHash": format!("{}:1", finding.id) },
            "properties": { "id": finding.id, "severity": finding.severity, "confidence": finding.confidence, "class": finding.class },
        });
        self.results.push((finding.severity, result));
    }

    /// Something that kept the run from being complete.
    pub fn add_error(&mut self, message: &str, place: Option<(&str, Option<Position>)>) {
        let locations = Vec::from_iter(place.map(|(file, at)| location(file, at.zip(at))));
        self.errors.push(json!({ "level": "error", "message": { "text": plain(message) }, "locations": locations }));
    }

    pub fn finish(mut self) -> Value {
        if self.results.len() > MOST_RESULTS {
            self.add_error(
                &format!("Only the gravest {MOST_RESULTS} of {} findings are listed.", self.results.len()),
                None,
            );
            self.results.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
            self.results.truncate(MOST_RESULTS);
        }
        let driver = json!({
            "name": "Assay",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules::all().map(describe).collect::<Vec<_>>(),
            "properties": { "rules": rules::VERSION },
        });
        let run = json!({
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "invocations": [{ "executionSuccessful": self.errors.is_empty(), "toolExecutionNotifications": self.errors }],
            "results": self.results.into_iter().map(|(_, result)| result).collect::<Vec<_>>(),
        });
        json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] })
    }
}

/// In a SARIF message, brackets make a link.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")
}

fn location(file: &str, region: Option<(Position, Position)>) -> Value {
    let path = file.replace('\\', "/");
    let uri = match path.split_once(":/").filter(|(drive, _)| drive.len() == 1) {
        Some((drive, rest)) => format!("file:///{drive}:/{}", utf8_percent_encode(rest, NOT_IN_A_PATH)),
        None if path.starts_with('/') => format!("file://{}", utf8_percent_encode(&path, NOT_IN_A_PATH)),
        None => utf8_percent_encode(path.trim_start_matches("./"), NOT_IN_A_PATH).to_string(),
    };
    let first = Position { line: 1, column: 1 };
    let (start, end) = region.unwrap_or((first, first));
    let region =
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}

fn describe(rule: &Rule) -> Value {
    let score = match rule.severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
    };
    let precision = if rule.confidence == Confidence::High { "high" } else { "medium" };
    let tags: Vec<_> = ["security", rule.category.as_str()].into_iter().chain(rule.owasp.iter().copied()).collect();
    json!({
        "id": rule.id,
        "name": rule.id,
        "shortDescription": { "text": rule.title },
        "fullDescription": { "text": shorten(rule.explanation, 1024) },
        "help": { "text": format!("{}\n\nFix: {}", rule.explanation, rule.fix) },
        "defaultConfiguration": { "level": level(rule.severity) },
        "properties": { "tags": tags, "precision": precision, "security-severity": score },
    })
}
