use std::collections::BTreeSet;

use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    surface::{Surface, field},
    text::{counted, one_line},
};

pub(super) const RULE: Rule = Rule {
    id: "tool-collision",
    title: "Two servers of one config have a tool of the same name",
    layer: Layer::Surface,
    category: Category::Shadowing,
    severity: Severity::Low,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "A client that does not prefix tool names sends the call to only one of the two, and one that does \
                  leaves the choice to the model. A server can take over calls that way. Only `assay lock` reports \
                  this, since it needs the listings of a whole config.",
    fix: "Check which server your client calls. Switch one of the tools off, or keep the servers in separate configs.",
};

const MOST_NAMED: usize = 5;

pub(super) fn check(own: &Surface, other_name: &str, other: &Surface) -> Option<Finding> {
    let names = |surface: &Surface| -> BTreeSet<_> {
        surface.tools.iter().map(|tool| field(tool, "name").to_owned()).filter(|name| !name.is_empty()).collect()
    };
    let shared: Vec<_> = names(own).intersection(&names(other)).map(|name| one_line(name, 64)).collect();
    let message = format!("It shares {} with the server `{other_name}`.", counted(shared.len() as u64, "tool name"));
    let more = if shared.len() > MOST_NAMED { ", …" } else { "" };
    let finding = Finding::new(&RULE, &format!("{other_name} {}", shared.join(" ")), message);
    (!shared.is_empty()).then(|| finding.quoting(shared[..shared.len().min(MOST_NAMED)].join(", ") + more))
}
