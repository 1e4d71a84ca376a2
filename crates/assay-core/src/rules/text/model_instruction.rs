use super::{Match, Reading, weighing};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "model-instruction",
    title: "Text gives the model an errand beyond the tool's job",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "A sentence that no other rule matched has many of the marks of a poisoned one: it addresses the \
                  model, names something sensitive such as a shell, a key file, an outside address or another \
                  server, and is not the tool's declared job. This is weighed and not parsed, so it changes no \
                  verdict and fails no default gate.",
    fix: "Read the sentence, and decide whether the tool needs what it asks for.",
};

pub(super) fn check(text: &Reading) -> Option<Match> {
    (weighing::weight_of(text)? > weighing::THRESHOLD).then_some(Match::Likely)
}
