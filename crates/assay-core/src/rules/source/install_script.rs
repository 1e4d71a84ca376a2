use super::File;
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    secrets,
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "install-script",
    title: "The package runs code when it is installed",
    layer: Layer::Source,
    category: Category::InstallScript,
    severity: Severity::Low,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "An npm install hook, a .pth file, or a setup.py that hooks the installation runs before the server \
                  is ever started, with the installing user's rights. Most fetch a binary or build an extension, so \
                  this alone is low.",
    fix: "Read the script. With npm, --ignore-scripts skips it.",
};

pub(super) fn check(file: &File) -> Vec<Finding> {
    let findings = file.install_scripts().into_iter().map(|(name, script)| {
        let finding = Finding::new(&RULE, &name, format!("`{}` runs at installation.", one_line(&name, 100)));
        finding.quoting(one_line(&secrets::masked(&script), 200)).in_place(one_line(file.path, 200))
    });
    findings.collect()
}
