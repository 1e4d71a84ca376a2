use super::Knowledge;
use crate::{
    launch::Requirement,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "withdrawn-version",
    title: "The version was yanked, deprecated or removed",
    layer: Layer::Config,
    category: Category::Unpinned,
    severity: Severity::Medium,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "The package registry says that the publisher has withdrawn this version, or no longer has it. It \
                  gets no fixes, and the name of a removed package can be taken by someone else. This needs the \
                  registry's answer, so a scan reports it only with --online or an instance's data.",
    fix: "Move to a version that is still supported, or to the successor that the publisher names.",
};

pub(super) fn check(package: &Requirement, knowledge: &Knowledge) -> Vec<Finding> {
    let message = match knowledge.release {
        Some(Some(release)) => {
            let Some(note) = &release.withdrawn else { return Vec::new() };
            format!("`{package}` {} was withdrawn by its publisher: “{note}”", release.version)
        }
        // A private package is missing from a public registry too.
        Some(None) => {
            let version = package.version().map(|version| format!(" {version}")).unwrap_or_default();
            let message = format!("`{package}`{version} is not in the package registry that was asked.");
            return vec![Finding::new(&RULE, &package.name, message).rated(Severity::Low, Confidence::Medium)];
        }
        None => return Vec::new(),
    };
    vec![Finding::new(&RULE, &package.name, message)]
}
