//! Rules for what a server did in the sandbox. A finding's places are its events.

mod credential_access;
mod exfiltration;
mod persistence;
mod unnamed_host;
mod unrelated_process;
mod write_outside;

pub(crate) use unrelated_process::is_routine;

use super::{Finding, Rule, distinct};
use crate::behaviour::{Behaviour, Contact, FileEvent, places};

type Check = fn(&Behaviour) -> Vec<Finding>;

const CHECKS: &[(&Rule, Check)] = &[
    (&exfiltration::RULE, exfiltration::check),
    (&persistence::RULE, persistence::check),
    (&credential_access::RULE, credential_access::check),
    (&unnamed_host::RULE, unnamed_host::check),
    (&unrelated_process::RULE, unrelated_process::check),
    (&write_outside::RULE, write_outside::check),
];

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKS.iter().map(|(rule, _)| *rule)
}

pub fn examine(behaviour: &Behaviour) -> Vec<Finding> {
    distinct(CHECKS.iter().flat_map(|(_, check)| check(behaviour)))
}

fn file_event(event: &FileEvent) -> String {
    format!("{}: {} {} {}", event.phase, places::file_name(&event.program), event.verb(), event.path)
}

fn contact_event(contact: &Contact) -> String {
    let request = contact.requests.first().map(|line| format!(" {line}")).unwrap_or_default();
    let unseen = if contact.body_seen { "" } else { " (body not seen)" };
    format!("{}: {} {}{request}{unseen}", contact.phase, contact.protocol, contact.address())
}
