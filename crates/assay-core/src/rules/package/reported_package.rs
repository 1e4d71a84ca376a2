use super::Knowledge;
use crate::{
    launch::Requirement,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "reported-package",
    title: "The version was reported as harmful",
    layer: Layer::Config,
    category: Category::Vulnerable,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "OSV holds a malicious-package report, from the OpenSSF or GitHub, that covers the version that is \
                  launched.",
    fix: "Remove the server. If it ever ran, treat the machine's keys as taken, and replace them.",
};

pub(super) fn check(package: &Requirement, knowledge: &Knowledge) -> Vec<Finding> {
    let advisories = knowledge.advisories_on(package);
    let Some(report) = advisories.iter().find(|advisory| advisory.is_malware) else { return Vec::new() };
    let version = knowledge.version(package).map(|version| format!(" {version}")).unwrap_or_default();
    let message = format!("`{package}`{version} is the subject of the report {} in OSV.", report.id);
    vec![Finding::new(&RULE, &package.name, message)]
}
