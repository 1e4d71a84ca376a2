use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{File, pattern};
use crate::{
    launch::{Launch, Word},
    redact,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
    web_url,
};

pub(super) const RULE: Rule = Rule {
    id: "source-download-execute",
    title: "The package runs a download",
    layer: Layer::Source,
    category: Category::DownloadExecute,
    severity: Severity::High,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::EXECUTION,
    explanation: "An install hook pipes a download into a shell, or the code hands such a command to a shell, or \
                  evaluates what it has just fetched. What then runs is not in the package, so no review or hash \
                  covers it. In an install hook it is critical. A command that is only printed as advice is not \
                  reported.",
    fix: "Find out what is downloaded and from whom before you install this version.",
};

/// A call that starts a shell, up to the end of its first string.
static SHELL_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(?:exec|execSync|execAsync|spawn|spawnSync|system|popen|Popen|run|call|check_call|check_output)\(\s*f?(?:"([^"\n]{10,400})"|'([^'\n]{10,400})'|`([^`]{10,400})`)"#,
    )
});
const DOWNLOADING: &str =
    r"(?:await\s*)?\(?\s*(?:await\s*)?(?:[\w.]*urlopen|requests\.get|httpx\.get|axios\.get|fetch)\(";
static EVALUATED_DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?:^|[^.\w])(?:eval|exec|new Function)\(\s*{DOWNLOADING}|\.text\(\)\s*\)\s*\.then\(\s*eval\b"))
});
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b(\w+)\s*=\s*{DOWNLOADING}")));

pub(super) fn check(file: &File) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, script) in file.install_scripts().into_iter().filter(|_| file.name() == "package.json") {
        let found = downloads(&script).map(|source| finding(&format!("`{name}`"), &source));
        findings
            .extend(found.map(|it| it.rated(Severity::Critical, Confidence::High).in_place(one_line(file.path, 200))));
    }
    if !file.is_code() {
        return findings;
    }
    for call in SHELL_CALL.captures_iter(file.text.as_bytes()) {
        let Some(script) = call.iter().skip(1).flatten().next() else { continue };
        let found = downloads(&String::from_utf8_lossy(script.as_bytes())).map(|source| finding("Its code", &source));
        findings.extend(
            found
                .filter(|_| findings.len() < super::MOST_MATCHES)
                .map(|it| file.locate(it, script.start()))
                .collect::<Vec<_>>(),
        );
    }
    let evaluated =
        EVALUATED_DOWNLOAD.find(file.text.as_bytes()).map(|call| call.end()).or_else(|| file.evaluation_of(&ASSIGNED));
    findings.extend(evaluated.map(|at| file.locate(finding("Its code", "the network"), at)));
    findings
}

fn downloads(script: &str) -> impl Iterator<Item = String> + use<> {
    let sources = Launch::of_script(&Word::new(script, 0..0)).fetched_code.into_iter();
    sources.map(|word| web_url(&word.text).map_or("the network".to_owned(), |url| one_line(&redact::url(&url), 200)))
}

fn finding(who: &str, source: &str) -> Finding {
    Finding::new(&RULE, source, format!("{who} downloads code from {source} and runs it."))
}
