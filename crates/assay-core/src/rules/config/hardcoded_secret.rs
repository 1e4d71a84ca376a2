use std::collections::HashMap;

use super::{Entry, Setting};
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    secrets,
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "hardcoded-secret",
    title: "A secret is written into the config",
    layer: Layer::Config,
    category: Category::Secret,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SECRETS,
    explanation: "A key, token or password stands in the file: in a variable, a header, an argument, a URL, the \
                  default of a reference, or any other field. Whoever can read the file or its history can use it. \
                  It is medium in a user's own config, which is not shared. References such as ${VAR}, and blanks \
                  such as <YOUR_KEY>, are not reported.",
    fix: "Move it to an environment variable or your client's secret store, and refer to it by name. If the file was \
          ever shared or committed, revoke the secret.",
};

/// A shorter one could be guessed from a hash of it, so it is told apart by its order instead.
const SHORTEST_HASHED: usize = 20;

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let severity = if entry.is_private { Severity::Medium } else { RULE.severity };
    let (mut findings, mut seen) = (Vec::new(), HashMap::new());
    for Setting { name, value } in &entry.settings {
        for secret in secrets::find(name, &value.text) {
            let (text, next) = (&value.text[secret.range], seen.len());
            let number = *seen.entry(text).or_insert(next);
            let matched = if text.len() >= SHORTEST_HASHED { text.to_owned() } else { number.to_string() };
            let (severity, confidence) = match secret.is_certain {
                true => (severity, Confidence::High),
                false if secrets::is_made_up(text) => (Severity::Medium, Confidence::Low),
                false => (severity, Confidence::Medium),
            };
            let message = format!("`{}` holds {}.", one_line(&secrets::masked(name), 60), secret.kind);
            findings.push(Finding::new(&RULE, &matched, message).rated(severity, confidence).at(&value.span));
        }
    }
    findings
}
