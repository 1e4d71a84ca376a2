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

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let severity = if entry.is_private { Severity::Medium } else { RULE.severity };
    let (mut findings, mut seen) = (Vec::new(), Vec::<&str>::new());
    for Setting { name, value } in &entry.settings {
        for secret in secrets::find(name, &value.text) {
            // Secrets are told apart by their order, since an id must not be a hash of one.
            let text = &value.text[secret.range];
            let number = seen.iter().position(|known| *known == text).unwrap_or(seen.len());
            if number == seen.len() {
                seen.push(text);
            }
            let name = one_line(&secrets::masked(name), 60);
            let confidence = if secret.is_certain { Confidence::High } else { Confidence::Medium };
            let finding = Finding::new(&RULE, &number.to_string(), format!("`{name}` holds {}.", secret.kind));
            findings.push(finding.rated(severity, confidence).at(&value.span));
        }
    }
    findings
}
