use super::Entry;
use crate::{
    launch::{Origin, Requirement},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "unpinned-version",
    title: "The package is not pinned to one version",
    layer: Layer::Config,
    category: Category::Unpinned,
    severity: Severity::Low,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "The launcher fetches whichever release is newest, so a start can run code that nobody has looked \
                  at. A range, a tag such as latest, a major version alone and a git branch all count. An image tag \
                  that names a whole version counts as pinned.",
    fix: "Name the exact version that you reviewed.",
};

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    entry.launch.packages.iter().filter(|package| !package.is_exact).map(finding).collect()
}

fn finding(package: &Requirement) -> Finding {
    let message = match &package.wanted {
        Some(wanted) => {
            format!("`{package}` is asked for as `{}`, which can change between starts.", one_line(wanted, 40))
        }
        None => format!("`{package}` has no version, so each start may run new code."),
    };
    let pinned = match package.origin {
        Origin::PyPi => "==VERSION",
        Origin::Oci => "@sha256:DIGEST",
        Origin::Git | Origin::Url => {
            return Finding::new(&RULE, &package.to_string(), message)
                .with_fix("Name the commit or the release that you reviewed.".to_owned())
                .at(&package.span);
        }
        _ => "@VERSION",
    };
    let fix = format!("Name the exact release that you reviewed: {package}{pinned}");
    Finding::new(&RULE, &package.name, message).with_fix(fix).at(&package.span)
}
