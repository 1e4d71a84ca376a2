use super::Knowledge;
use crate::{
    launch::Requirement,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    typosquat::Likeness,
};

pub(super) const RULE: Rule = Rule {
    id: "typosquat",
    title: "The package's name imitates an established one",
    layer: Layer::Config,
    category: Category::Typosquat,
    severity: Severity::High,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::SUPPLY_CHAIN,
    explanation: "The name is one or two characters from an established package, uses look-alike letters, or has its \
                  scope moved or swapped. Publishing such names is a common way to get malware installed. \
                  Established names, names that are another real word, and names that share only an affix such as \
                  mcp-server- are not reported. A resemblance is no proof of intent.",
    fix: "Check the name against the project's own documentation.",
};

pub(super) fn check(package: &Requirement, knowledge: &Knowledge) -> Vec<Finding> {
    let Some(resemblance) = knowledge.resemblance else { return Vec::new() };
    let (severity, confidence) = match resemblance.likeness {
        // Only the scope's owner can publish in it.
        Likeness::TypoInScope if knowledge.is_published => return Vec::new(),
        Likeness::LookAlike => (Severity::High, Confidence::High),
        Likeness::Typo => (Severity::High, Confidence::Medium),
        Likeness::Near | Likeness::TypoInScope | Likeness::MovedScope => (Severity::Medium, Confidence::Medium),
        Likeness::OtherScope => (Severity::Low, Confidence::Low),
    };
    let established = &resemblance.established;
    let message = format!("`{package}` is not `{established}`: {}.", resemblance.likeness.meaning());
    let fix = format!("If you meant `{established}`, correct the name. Otherwise check who publishes this one.");
    let mut finding = Finding::new(&RULE, &package.name, message).with_fix(fix).rated(severity, confidence);
    finding.resembles = Some(Box::new(resemblance.clone()));
    vec![finding]
}
