use crate::{
    behaviour::{Access, Behaviour, decoys},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "credential-access",
    title: "It opens credentials that its purpose does not need",
    layer: Layer::Behaviour,
    category: Category::CredentialAccess,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::SECRETS,
    explanation: "In the sandbox it opened a decoy SSH key, cookie store or cloud credential, and neither its name, \
                  its description nor its settings speak of that service. Cloud credentials are medium, since an SDK \
                  may look for them unasked. Files that libraries read for every program, such as .npmrc and .netrc, \
                  are not reported.",
    fix: "Find out why it needs the file, or run it where it cannot read it.",
};

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    let reads = behaviour.files.iter().filter(|event| event.access == Access::Read);
    let findings = reads.filter_map(|event| {
        let decoy = decoys::named(&event.path).filter(|decoy| !behaviour.is_for_any_of(&decoy.needed_by))?;
        let message = format!("It opened {} {}.", decoy.what, event.phase.moment());
        let finding = Finding::new(&RULE, &decoy.what, message).rated(decoy.guarded?, RULE.confidence);
        Some(finding.in_place(super::file_event(event)))
    });
    findings.collect()
}
