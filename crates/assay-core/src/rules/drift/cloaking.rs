use crate::{
    drift::Diff,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "cloaking",
    title: "A server tells another client something else",
    layer: Layer::Surface,
    category: Category::Cloaking,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "Asked under another client name, the server lists other tools or other text, every time, while its \
                  listings for the first name agree. So what was reviewed may not be what your agent gets. It is \
                  high when the difference is sensitive or poisoned. Extra tools that follow from the capabilities \
                  that a client declares are not reported.",
    fix: "Read the difference, and review what your own client is told. If the server is yours, give every client \
          the same text.",
};

pub(crate) fn cloaking(difference: &Diff) -> Finding {
    let severity = if difference.class.is_alarming() { Severity::High } else { RULE.severity };
    let message = format!("It tells a second client something else ({}).", difference.class);
    let finding = Finding::new(&RULE, difference.class.as_str(), message).rated(severity, RULE.confidence);
    finding.quoting(difference.headline())
}
