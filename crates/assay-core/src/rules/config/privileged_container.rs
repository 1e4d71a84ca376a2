use super::Entry;
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "privileged-container",
    title: "The container's isolation is turned off",
    layer: Layer::Config,
    category: Category::Permissions,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::PRIVILEGE,
    explanation: "A flag such as --privileged, --cap-add ALL or --pid host lets the container act on the host, so it \
                  protects little. Sharing only the host's network is low.",
    fix: "Remove the flag. If the server needs one device, port or capability, grant that one.",
};

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let flags = entry.launch.containers.iter().flat_map(|container| &container.isolation);
    let findings = flags.filter_map(|flag| {
        let lower = flag.text.to_ascii_lowercase();
        let (name, value) = lower.split_once('=').unwrap_or((&lower, ""));
        let (effect, severity) = match (name, value.trim_start_matches("cap_")) {
            ("--privileged", "") => ("gives the container full control of the host", Severity::High),
            ("--cap-add", "all" | "sys_admin" | "sys_module") => {
                ("lets the container take over the host", Severity::High)
            }
            ("--pid" | "--userns", "host") => ("lets the container reach the host's processes", Severity::Medium),
            ("--security-opt", option) if option.ends_with("unconfined") => {
                ("turns off a layer of the container's isolation", Severity::Medium)
            }
            ("--network" | "--net", "host") => {
                ("lets the container reach services on the host's loopback", Severity::Low)
            }
            _ => return None,
        };
        let finding = Finding::new(&RULE, &lower, format!("`{}` {effect}.", one_line(&flag.text, 60)));
        Some(finding.rated(severity, RULE.confidence).at(&flag.span))
    });
    findings.collect()
}
