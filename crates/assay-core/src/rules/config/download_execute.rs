use super::Entry;
use crate::{
    redact,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
    web_url,
};

pub(super) const RULE: Rule = Rule {
    id: "download-execute",
    title: "The launch command runs a download",
    layer: Layer::Config,
    category: Category::DownloadExecute,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::EXECUTION,
    explanation: "Each start fetches code from an address and runs it with your rights: piped into a shell or an \
                  interpreter, substituted into a command, or saved and then started. Whoever controls that address, \
                  today or later, controls your machine. A download whose hash or signature is checked before it \
                  runs is not reported.",
    fix: "Install the program once, after reading or verifying it, and launch the installed file. Or launch a pinned \
          package.",
};

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let findings = entry.launch.fetched_code.iter().map(|word| {
        let source = web_url(&word.text).map_or("the network".to_owned(), |url| one_line(&redact::url(&url), 200));
        Finding::new(&RULE, &source, format!("It downloads code from {source} and runs it at every start."))
            .at(&word.span)
    });
    findings.collect()
}
