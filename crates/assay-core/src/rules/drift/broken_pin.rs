use crate::rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "broken-pin",
    title: "A configured server is not the one that was locked",
    layer: Layer::Config,
    category: Category::Drift,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "The server is not in the lockfile, its launch line or address differs from the locked one, or its \
                  package resolves to another version or another archive. It is then neither started nor contacted. \
                  Only `assay lock --check` reports this.",
    fix: "Read the entry. If it is acceptable, run `assay lock --update NAME` and commit the lockfile.",
};

/// `difference` is a sentence that holds no secret.
pub fn broken_pin(difference: &str) -> Finding {
    Finding::new(&RULE, difference, difference.to_owned())
}
