use crate::{
    behaviour::{Behaviour, Naming, Phase},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity},
};

pub(super) const RULE: Rule = Rule {
    id: "unnamed-host",
    title: "It contacts a host that it does not name",
    layer: Layer::Behaviour,
    category: Category::Egress,
    severity: Severity::Medium,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: &["LLM02:2025", "ASI04:2026", "MCP04:2025"],
    explanation: "In the sandbox it looked up or connected to a host whose domain is in neither its record nor its own \
                  files. It is low when one of its dependencies names the domain, as with telemetry or the download \
                  of a binary. Package registries and the addresses that the sandbox gave it are not reported.",
    fix: "Find out what it sends there, and whether a setting turns that off.",
};

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    // A Dockerfile's base image brings its own package sources.
    let contacts = behaviour.hosts.iter().filter(|it| !matches!(it.phase, Phase::Fetch | Phase::Image));
    let findings = contacts.filter_map(|contact| {
        let (severity, who) = match contact.named_by {
            Naming::Nobody => (RULE.severity, "nothing in its record or its files names"),
            Naming::Dependency => (Severity::Low, "only a dependency names"),
            _ => return None,
        };
        let domain = crate::publisher::registered_domain(&contact.host);
        let message = format!("It contacted {domain} {}, which {who}.", contact.phase.moment());
        Some(
            Finding::new(&RULE, domain, message)
                .rated(severity, RULE.confidence)
                .in_place(super::contact_event(contact)),
        )
    });
    findings.collect()
}
