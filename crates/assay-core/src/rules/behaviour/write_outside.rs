use crate::{
    behaviour::{
        Access, Behaviour,
        places::{Place, place_of},
    },
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "write-outside",
    title: "It writes outside its own folders",
    layer: Layer::Behaviour,
    category: Category::WriteOutside,
    severity: Severity::Low,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::PRIVILEGE,
    explanation: "It wrote, or tried to, outside its working, cache and temporary folders. A hidden folder of its own in \
                  the home folder, or one under .config or .local, is shown in its profile and not reported. It is \
                  medium among other programs' files and credentials.",
    fix: "Check that you expect it to write there.",
};

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    let writes =
        behaviour.files.iter().filter(|it| it.access == Access::Write && place_of(&it.path) == Place::Elsewhere);
    let findings = writes.map(|event| {
        // Many files in one folder are one finding.
        let end = event.path.match_indices('/').nth(1).map_or(event.path.len(), |(at, _)| at);
        let folder = &event.path[..end];
        let is_shared = folder.starts_with("~/.") || ["/etc", "/usr", "/bin"].iter().any(|it| folder.starts_with(it));
        let message = format!("It {} {folder} {}.", event.verb(), event.phase.moment());
        let severity = if is_shared { Severity::Medium } else { RULE.severity };
        Finding::new(&RULE, folder, message).rated(severity, RULE.confidence).in_place(super::file_event(event))
    });
    findings.collect()
}
