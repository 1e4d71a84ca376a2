use super::Knowledge;
use crate::{
    launch::Requirement,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "stale-pin",
    title: "The pin is not the version in the registry's record",
    layer: Layer::Config,
    category: Category::Unpinned,
    severity: Severity::Low,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "The server's current record in the MCP registry names another version of the package. What is \
                  known of the server, its verdict included, is about that version and not yours. This needs an \
                  instance's data.",
    fix: "Review the recorded version, and move the pin to it.",
};

pub(super) fn check(package: &Requirement, knowledge: &Knowledge) -> Vec<Finding> {
    let differing = package.version().zip(knowledge.recorded_version).filter(|(pinned, recorded)| pinned != recorded);
    let findings = differing.map(|(pinned, recorded)| {
        let (pinned, recorded) = (one_line(pinned, 40), one_line(recorded, 40));
        Finding::new(
            &RULE,
            &package.name,
            format!("`{package}` is pinned to {pinned}, but the server's record names {recorded}."),
        )
    });
    findings.into_iter().collect()
}
