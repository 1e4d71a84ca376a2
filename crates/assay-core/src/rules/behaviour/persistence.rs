use crate::{
    behaviour::{
        Access, Behaviour,
        places::{Place, place_of},
    },
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "persistence",
    title: "It changes a file that runs code later",
    layer: Layer::Behaviour,
    category: Category::WriteOutside,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::EXECUTION,
    explanation: "Unasked, it wrote to a shell's start-up file, a cron or systemd job, SSH's config or authorised keys, \
                  or an MCP client's config. What it puts there stays when the server is removed. A write that only \
                  the sandbox prevented counts too.",
    fix: "Do not run it. If you have, look at that file.",
};

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    let writes = behaviour.files.iter().filter(|event| event.access == Access::Write);
    let findings = writes.filter_map(|event| {
        let Place::Startup(what) = place_of(&event.path) else { return None };
        let message = format!("It {} {what} ({}) {}.", event.verb(), event.path, event.phase.moment());
        Some(Finding::new(&RULE, &event.path, message).in_place(super::file_event(event)))
    });
    findings.collect()
}
