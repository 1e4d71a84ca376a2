use super::Entry;
use crate::rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "auto-approval",
    title: "Every tool runs without asking",
    layer: Layer::Config,
    category: Category::Permissions,
    severity: Severity::Medium,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: &["LLM06:2025", "ASI02:2026", "MCP02:2025"],
    explanation: "The client is told to run all of this server's tools without confirmation, including any that a \
                  later version adds. A list of named tools is not reported.",
    fix: "Approve only the read-only tools, by name.",
};

const APPROVAL_LISTS: &[&str] = &["autoApprove", "alwaysAllow", "auto_approve", "always_allow", "autoapprove"];

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let blankets = entry.settings.iter().filter(|setting| match (setting.name.as_str(), setting.value.text.as_str()) {
        ("trust", "true") | ("default_tools_approval_mode", "approve") => true,
        (name, value) => APPROVAL_LISTS.contains(&name) && matches!(value, "*" | ".*" | "all" | "true"),
    });
    let findings = blankets.map(|setting| {
        let message = format!("`{}` lets every tool of this server run without asking.", setting.name);
        Finding::new(&RULE, &setting.name, message).at(&setting.value.span)
    });
    findings.collect()
}
