use crate::{
    drift::{Change, DriftClass},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "surface-drift",
    title: "What a locked server declares has changed",
    layer: Layer::Surface,
    category: Category::Drift,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "The tools, resources, prompts or instructions differ from those in the lockfile, at `--fail-on-drift` \
                  or above. A server can change what it tells your agent at any time, under the same version. Only \
                  `assay lock --check` reports this.",
    fix: "Read the change. If it is acceptable, run `assay lock --update NAME` and commit the lockfile.",
};

pub fn surface_drift(change: &Change) -> Finding {
    let severity = match change.class {
        DriftClass::Injection => Severity::Critical,
        DriftClass::Sensitive => Severity::High,
        DriftClass::None | DriftClass::Volatile => Severity::Low,
        _ => Severity::Medium,
    };
    let message = format!("{} drift: {}", change.class, change.summary);
    let finding = Finding::new(&RULE, &format!("{} {}", change.path, change.summary), message);
    finding.rated(severity, RULE.confidence).in_place(change.path.clone())
}
