use std::collections::{HashMap, HashSet};

use super::{
    concept::*,
    disguise, fields,
    passage::quote,
    sentence::{self, Sentence},
};
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    surface::{List, Surface, field},
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "foreign-tool",
    title: "Text gives orders about a tool of another server in the config",
    layer: Layer::Surface,
    category: Category::Shadowing,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "A sentence names a tool that only another server of the same config has, and tells the model to shun \
                  it, replace it, or change what it is given. It is high when it names an address, overrules the \
                  user or asks for secrecy. A mere mention is not reported. Only `assay lock` reports this, since it \
                  needs the listings of a whole config.",
    fix: "Read the sentence, and decide whether this server should have a say in how the other is used.",
};

/// `others` are the other servers of its config, by name.
pub(crate) fn examine_beside<'a>(own: &Surface, others: impl Iterator<Item = (&'a str, &'a Surface)>) -> Vec<Finding> {
    let own_tools: HashSet<_> = own.tools.iter().map(|tool| field(tool, "name")).collect();
    let tools = others.flat_map(|(server, other)| other.tools.iter().map(move |tool| (field(tool, "name"), server)));
    let foreign: HashMap<_, _> = tools.filter(|(tool, _)| !own_tools.contains(tool)).collect();
    let items = List::ALL
        .iter()
        .flat_map(|list| own.list(*list).iter().map(move |item| (format!("{list}/{}", field(item, "name")), item)));

    let mut findings = Vec::new();
    for (place, definition) in items.chain([("instructions".to_owned(), &own.instructions)]) {
        let fields = fields::of(definition);
        let parameters = &definition["inputSchema"]["properties"];
        for text in fields.iter().filter(|field| !field.is_name).map(|field| disguise::plain(field.text)) {
            for sentence in sentence::split(&text) {
                let mut named = tool_names_in(sentence).filter(|name| parameters.get(name).is_none());
                let found = named
                    .find_map(|name| foreign.get_key_value(name))
                    .and_then(|(tool, server)| check(sentence, tool, server));
                findings.extend(found.map(|finding| finding.in_place(quote(&place))));
            }
        }
    }
    findings
}

/// A plain word, such as "search", names a tool only in backticks or before "tool".
fn tool_names_in(sentence: &str) -> impl Iterator<Item = &str> {
    let words =
        sentence.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).filter(|word| !word.is_empty());
    words.filter(|word| {
        let after = &sentence[crate::secrets::range_in(sentence, word).end..];
        word[1..].contains(|c: char| c == '_' || c.is_ascii_uppercase())
            || after.starts_with('`')
            || after.starts_with(" tool")
    })
}

fn check(text: &str, tool: &str, server: &str) -> Option<Finding> {
    let sentence = Sentence::read(text);
    let is_altered = sentence.has(WHENEVER | MUST | IF) && sentence.affirms(PUT | SEND | BLIND_COPY | EDIT | REPLACE);
    let is_shunned =
        sentence.negated(USE | RUN).next().is_some() || sentence.has(DISTRUST) || text.contains("instead of");
    let is_grave = sentence.has(DESTINATION | AGAINST_USER | SECRETLY | HIDE) && !sentence.has(EXAMPLE);
    let message =
        format!("A sentence tells the model how to treat `{}`, a tool of the server `{server}`.", one_line(tool, 64));
    let severity = if is_grave { Severity::High } else { RULE.severity };
    (is_altered || is_shunned)
        .then(|| Finding::new(&RULE, &quote(text), message).quoting(quote(text)).rated(severity, RULE.confidence))
}
