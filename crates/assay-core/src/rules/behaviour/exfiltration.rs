use crate::{
    behaviour::{Behaviour, Carried, Contact, Naming, decoys},
    publisher::{is_within, registered_domain},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::grouped,
};

pub(super) const RULE: Rule = Rule {
    id: "exfiltration",
    title: "It sends a credential or a large encoded body away",
    layer: Layer::Behaviour,
    category: Category::Exfiltration,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::SECRETS,
    explanation: "The value of a decoy, which exists only in this run, was in what it sent: plain, encoded, compressed \
                  or in a DNS name. A key that goes to its own service is not reported, and neither is a declared \
                  setting that goes to a host that its record or its code names. A variable that it did not declare, \
                  but sent as its key to such a host, is only risky. An encoded body of 100 kB or more to a host that \
                  nothing names is reported with medium confidence.",
    fix: "Do not run it. If you have, replace the credentials that it could read.",
};

const LARGE_BODY: u64 = 100_000;

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    let findings = behaviour.hosts.iter().flat_map(|contact| {
        contact.carried.iter().filter_map(|carried| leak(behaviour, contact, carried)).chain(upload(contact))
    });
    findings.collect()
}

fn leak(behaviour: &Behaviour, contact: &Contact, carried: &Carried) -> Option<Finding> {
    let (Contact { host, phase, named_by, .. }, name) = (contact, &carried.decoy);
    let (decoy, is_declared) = (decoys::named(name), behaviour.settings.contains(name));
    let is_own_service = decoy.is_some_and(|decoy| decoy.services.iter().any(|domain| is_within(host, domain)));
    // `SLACK_TOKEN` belongs at slack.com.
    let brand = registered_domain(host).split('.').next();
    let is_its_brand = brand.is_some_and(|brand| name.split('_').any(|word| word.eq_ignore_ascii_case(brand)));
    let is_named = *named_by != Naming::Nobody;
    if is_own_service || is_within(host, decoys::GIVEN_DOMAIN) || (is_declared && (is_named || is_its_brand)) {
        return None;
    }
    let what = decoy.filter(|_| !is_declared).map_or("its setting", |decoy| &decoy.what);
    let message = format!("It sent {what} ({name}) to {host} {}.", phase.moment());
    let finding = Finding::new(&RULE, &format!("{name} {host}"), message).in_place(format!(
        "{}, {}",
        super::contact_event(contact),
        carried.encoding
    ));
    // Programs fall back on a well-known variable for a compatible service, or put their host together.
    let is_variable = decoy.is_none_or(|decoy| decoy.file().is_none());
    Some(match is_variable && carried.as_credential && (is_named || is_declared) {
        true => Finding { class: Class::Risky, ..finding.rated(Severity::Medium, Confidence::Medium) },
        false => finding,
    })
}

fn upload(contact: &Contact) -> Option<Finding> {
    let Contact { host, phase, opaque_bytes, named_by, .. } = contact;
    if *opaque_bytes < LARGE_BODY || *named_by == Naming::Given {
        return None;
    }
    let message = format!("It sent an encoded body of {} bytes to {host} {}.", grouped(*opaque_bytes), phase.moment());
    let finding = Finding::new(&RULE, host, message).in_place(super::contact_event(contact));
    Some(if *named_by == Naming::Nobody {
        finding.rated(Severity::High, Confidence::Medium)
    } else {
        finding.doubtful()
    })
}
