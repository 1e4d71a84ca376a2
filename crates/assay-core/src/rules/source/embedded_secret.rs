use super::File;
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    secrets,
};

pub(super) const RULE: Rule = Rule {
    id: "embedded-secret",
    title: "A secret is published in the package",
    layer: Layer::Source,
    category: Category::Secret,
    severity: Severity::High,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::SECRETS,
    explanation: "A file of the package has a token of a known form, a private key, or a filled-in .env or .npmrc. \
                  Anyone who downloads the package has it. Tests, examples, documentation and keys that are made to \
                  be public are left out. A public page says only that there is one, never where.",
    fix: "If the package is yours, revoke the secret first, then publish a version without it.",
};

/// Google's browser keys and signed tokens are often public by design, and a test key moves no money.
const OFTEN_PUBLIC: &[&str] = &["a Google API key", "a Google client secret", "a signed token", "a Stripe test key"];

pub(super) fn check(file: &File) -> Vec<Finding> {
    if file.is_aside() {
        return Vec::new();
    }
    let name = file.name();
    let is_settings = matches!(name, ".env" | ".npmrc" | ".pypirc" | ".env.local" | ".env.production");
    let found = if is_settings { secrets::find("", file.text) } else { secrets::by_shape(file.text) };
    let real = found.into_iter().filter(|secret| {
        !OFTEN_PUBLIC.contains(&secret.kind) && !secrets::is_made_up(&file.text[secret.range.clone()])
    });
    let findings = real.take(super::MOST_MATCHES).map(|secret| {
        let finding = Finding::new(
            &RULE,
            &format!("{} {}", file.path, secret.kind),
            format!("The package holds {}.", secret.kind),
        );
        // A key in code, beside its certificate, is nearly always for a development server on localhost.
        let is_for_localhost =
            secret.kind == "a private key" && file.is_code() && file.text.contains("BEGIN CERTIFICATE");
        file.locate(if is_for_localhost { finding.doubtful() } else { finding }, secret.range.start)
    });
    findings.collect()
}
